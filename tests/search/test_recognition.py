"""What users photograph, and what they must be told."""

import io

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

import seenit
from seenit.evaluation.scenes import cluttered_scene
from seenit.search.rehearsal import find_itself
from tests.pictures import cover, sample


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with seenit.open(tmp_path_factory.mktemp("shop") / "db") as db:
        for seed in range(40):
            db.add(cover(seed), label=f"cover-{seed}")
        yield db


@pytest.fixture
def db(tmp_path):
    with seenit.open(tmp_path / "db", create=True) as db:
        yield db


def scene(*pictures, seed=0, **options):
    return cluttered_scene(pictures, np.random.default_rng(seed), **options)


def labels(result):
    return [hit.label for hit in result.hits]


@pytest.mark.parametrize("seed", range(5))
def test_a_cover_among_clutter_is_named_and_outlined(shop, seed):
    photo = scene(cover(seed), seed=seed)

    result = shop.search(photo.rgb, points=True)

    assert (result.verdict, labels(result)) == ("match", [f"cover-{seed}"])
    assert result.confidence > 0.95 and not result.hits[0].mirrored
    assert np.abs(result.hits[0].outline - photo.outlines[0]).max() < 3
    assert len(result.hits[0].points) == result.hits[0].inliers > 50


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_gives_the_same_outline(shop, orientation):
    photo = scene(cover(3))
    turns = Image.Transpose
    undo = {2: turns.FLIP_LEFT_RIGHT, 3: turns.ROTATE_180, 4: turns.FLIP_TOP_BOTTOM, 5: turns.TRANSPOSE}
    undo |= {6: turns.ROTATE_90, 7: turns.TRANSVERSE, 8: turns.ROTATE_270}
    picture, exif, file = Image.fromarray(photo.rgb), Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = orientation
    (picture.transpose(undo[orientation]) if orientation > 1 else picture).save(
        file, "JPEG", exif=exif, dpi=(1, 1)
    )

    (hit,) = shop.search(file.getvalue()).hits

    assert not hit.mirrored and np.abs(hit.outline - photo.outlines[0]).max() < 3


def test_a_wall_a_black_frame_and_a_stranger_match_nothing(shop):
    wall = np.random.default_rng(0).normal(200, 2, (480, 640)).astype(np.uint8)

    for photo in (
        wall,
        np.zeros_like(wall),
        sample("coffee"),
        *(scene(cover(s), seed=s).rgb for s in range(90, 95)),
    ):
        result = shop.search(photo)
        assert (result.verdict, result.hits) == ("none", ()) and result.confidence < 0.5


def test_small_collections_give_no_padding(db):
    db.add([cover(0), cover(1), cover(2)])

    hits = db.search(scene(cover(1)).rgb, unverified=True).hits

    assert [hit.verified for hit in hits] == [True, False, False]
    assert hits[0].id == 2 and {hit.id for hit in hits} == {1, 2, 3}
    db.remove(1, 2, 3)
    assert db.search(cover(0), unverified=True).hits == ()


def with_banner(picture):
    picture[:90] = cover(500)[:90]
    return picture


def with_qr_code(picture):
    code = cv2.QRCodeEncoder.create().encode("9780000000002")
    picture[350:482, 215:347] = cv2.resize(code, (132, 132), interpolation=cv2.INTER_NEAREST)[..., None]
    return picture


def with_barcode(picture):
    picture[410:490, 20:200] = 255
    picture[415:465, 25:195] = np.random.default_rng(0).integers(0, 2, 85).repeat(2)[:, None] * 255
    return cv2.putText(picture, "9 780262 510875", (28, 484), 0, 0.55, (0, 0, 0), 1)


def with_watermark(picture):
    marked = cv2.putText(picture.copy(), "STOCKPHOTO", (15, 260), 0, 1.6, (255, 255, 255), 4)
    return cv2.addWeighted(marked, 0.7, picture, 0.3, 0)


@pytest.mark.parametrize("mark", [with_banner, with_qr_code, with_barcode, with_watermark])
def test_a_shared_mark_alone_is_no_match(db, mark):
    db.add(mark(cover(1)), label="stocked")

    assert not any(db.search(scene(mark(cover(seed)), seed=seed).rgb) for seed in (2, 3, 4))
    assert labels(db.search(scene(mark(cover(1))).rgb)) == ["stocked"]


def test_a_box_round_a_logo_finds_the_items_that_bear_it(db):
    logo, item, photo = cover(7, (110, 110)), cover(1), cover(2, (900, 700))
    item[30:140, 200:310] = photo[400:510, 500:610] = logo
    db.add(item)

    (hit,) = db.search(photo, box=(500, 400, 110, 110)).hits

    assert np.abs(np.array(hit.outline_in_item) - [(200, 30), (310, 30), (310, 140), (200, 140)]).max() < 2
    assert not db.search(photo)


def test_a_half_hidden_cover_still_matches(shop):
    hidden = cover(5)
    hidden[250:] = cv2.resize(sample("chelsea"), (360, 250))

    assert labels(shop.search(scene(hidden).rgb)) == ["cover-5"]


@pytest.mark.parametrize("seed", range(2))
def test_nine_cards_two_of_them_the_same_are_nine_outlines(shop, seed):
    cards = [10, 11, 12, 13, 14, 15, 16, 17, 12]
    photo = scene(*map(cover, cards), seed=seed, size=(1600, 1200))

    result = shop.search(photo.rgb)

    assert result.verdict == "match" and len(result.hits) == 9
    for card, outline in zip(cards, photo.outlines, strict=True):
        assert any(
            hit.label == f"cover-{card}" and np.abs(hit.outline - outline).max() < 5 for hit in result.hits
        )


def test_the_rehearsal_matches_and_so_loads_every_kernel(shop):
    assert find_itself(shop.model)


def test_a_selfie_matches_and_is_flagged(shop):
    photo = scene(cover(6))

    (hit,) = shop.search(photo.rgb[:, ::-1]).hits

    assert (hit.label, hit.mirrored) == ("cover-6", True)
    assert np.abs(hit.outline - (photo.outlines[0] * (-1, 1) + (960, 0))).max() < 3


def edition(symbol):
    picture = cv2.rectangle(cover(1), (270, 20), (340, 100), (250, 250, 250), -1)
    return cv2.putText(picture, symbol, (283, 85), 0, 2.2, (0, 0, 0), 5)


@pytest.mark.parametrize("editions", [(edition("1"), edition("2")), (cover(1), cover(1)[..., [1, 2, 0]])])
@pytest.mark.parametrize("labelled", [True, False])
def test_editions_that_differ_by_a_symbol_or_colour_are_told_apart(db, editions, labelled):
    for number, picture in enumerate(editions):
        db.add(picture, label=f"edition-{number}" if labelled else None)

    for seed in range(4):
        result = db.search(scene(editions[seed % 2], seed=seed).rgb)
        assert (result.verdict, result.hits[0].id) == ("match", 1 + seed % 2)
        assert len(result.hits) == 1 or not labelled


def test_editions_whose_difference_is_hidden_are_ambiguous(db):
    for symbol in "12":
        db.add(edition(symbol), label=symbol)

    result = db.search(edition("1")[130:])

    assert result.verdict == "ambiguous" and sorted(labels(result)) == ["1", "2"]
    assert result.confidence <= 0.5


def card(seed):
    frame = cover(300)
    frame[70:330, 40:320] = cover(seed, (280, 260))
    return frame


def test_cards_that_share_a_frame_are_not_taken_for_each_other(db):
    for seed in range(4):
        db.add(card(seed), label=f"card-{seed}")

    for seed in range(3):
        known = db.search(scene(card(seed), seed=seed).rgb)
        assert (known.verdict, labels(known)) == ("match", [f"card-{seed}"])
        assert db.search(scene(card(50 + seed), seed=seed).rgb).verdict == "none"


@pytest.mark.parametrize("background", [0, 255])
def test_a_transparent_sticker_is_found_on_black_and_on_white(db, background):
    alpha = cv2.circle(np.zeros((300, 300), np.uint8), (150, 150), 140, 255, -1)
    db.add(np.dstack([cover(1, (300, 300)), alpha]), label="sticker")
    stuck = np.where(alpha[..., None], cover(1, (300, 300)), np.uint8(background))

    assert labels(db.search(scene(stuck).rgb)) == ["sticker"]


def test_flat_shapes_with_sharp_edges_are_plain_and_not_blurred(db):
    db.add(cv2.circle(np.full((480, 400), 240, np.uint8), (200, 240), 60, 40, -1, cv2.LINE_AA))

    assert next(iter(db)).rating_reason.startswith("plain")


def test_ratings_name_what_is_wrong_with_a_picture(db):
    logo = cv2.circle(np.full((400, 400, 3), 255, np.uint8), (200, 200), 120, (200, 0, 0), -1)
    logo = cv2.rectangle(logo, (150, 180), (250, 220), (255, 255, 255), -1)
    pictures = {
        "plenty": sample("astronaut"),
        "plain": logo,
        "blurred": cv2.GaussianBlur(sample("chelsea"), (0, 0), 9),
        "faint": sample("astronaut") // 14 + 100,
        "blank": np.zeros((300, 300), np.uint8),
    }
    db.add(list(pictures.values()))

    for word, item in zip(pictures, db, strict=True):
        assert item.rating_reason.startswith(word)
        assert item.rating > 0.8 if word == "plenty" else item.rating < 0.4
