"""Families of look-alikes: an absent relative is no match, and a poor view of the thing itself is."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

import seenit
from seenit.codes.model import SHIPPED, VERDICT, Model, read_part
from seenit.evaluation.scenes import cluttered_scene
from tests.pictures import cover, sample

LEXICON = "a an by of to it is on the and for with from that quay tide rope hull mast cargo berth pilot"


def printed(pixels, at, text, size, ink="black"):
    picture = Image.fromarray(pixels)
    ImageDraw.Draw(picture).multiline_text(at, text, ink, ImageFont.load_default(size), spacing=size // 3)
    return np.array(picture)


def prose(seed, lines, words):
    return "\n".join(map(" ".join, np.random.default_rng(seed).choice(LEXICON.split(), (lines, words))))


def page(seed):
    return printed(np.full((900, 700, 3), 255, np.uint8), (50, 50), prose(seed, 30, 14), 20)


def form(seed):
    sheet = np.full((900, 700, 3), 255, np.uint8)
    sheet[40:200, 40:170] = cover(1, (130, 160))
    sheet = printed(sheet, (200, 50), "DELIVERY NOTE\nNorth Quay Chandlers\nKeep for your records", 34)
    sheet = printed(sheet, (40, 790), "Check the goods before you sign.\nReturns within fourteen days.", 26)
    return printed(sheet, (40, 300), prose(seed, 6, 7), 26)


def small_print(seed):
    """Lines of small type, which look alike as dark bands."""
    sheet = form(0)
    sheet[280:700] = 255
    return printed(sheet, (40, 300), "\n\n".join(line[:22] for line in prose(seed, 5, 12).splitlines()), 21)


def code(seed):
    modules = cv2.QRCodeEncoder.create().encode(f"berth {seed * 104729}, bay {seed}")
    return cv2.resize(modules, None, fx=14, fy=14, interpolation=cv2.INTER_NEAREST)[..., None].repeat(3, 2)


def carton(seed):
    """One brand's pack. The flavour, a picture and a word, lies within FLAVOUR."""
    pack = cover(200)
    pack[290:470, 30:330] = 245
    pack[300:400, 110:250] = cover(seed, (140, 100))
    return printed(pack, (60, 410), "".join(np.random.default_rng(seed).choice(list("ABDEGKMORSTZ"), 7)), 44)


FLAVOUR = (30, 290, 300, 180)


def photo_of(picture, seed=0):
    return cluttered_scene([picture], np.random.default_rng(seed)).rgb


def labels(hits):
    return [hit.label for hit in hits]


@pytest.fixture
def db(local):
    return local


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("design", [page, form, small_print, code, carton])
def test_a_member_of_a_family_is_named_and_an_absent_one_is_not(db, design, labelled):
    for seed in range(5):
        db.add(design(seed), label=f"item-{seed}" if labelled else None)

    for seed in range(2):
        known = db.search(photo_of(design(seed), seed))
        assert (known.verdict, [hit.id for hit in known.hits]) == ("match", [seed + 1])
        for query in (design(50 + seed), photo_of(design(50 + seed), seed)):
            absent = db.search(query)
            assert (absent.verdict, absent.hits) == ("none", ()) and absent.confidence < 0.57


@pytest.mark.parametrize(
    ("stored", "asked"),
    [(page(0), page(1)), (form(0), form(1)), (code(1), code(2)), (cover(1), cover(1)[..., [2, 0, 1]])],
    ids=["text", "form", "code", "colour"],
)
def test_a_lone_item_refuses_other_text_other_codes_and_other_colours(stored, asked):
    assert seenit.compare(stored, stored) and not seenit.compare(stored, asked)


def test_an_absent_relative_is_told_what_it_is_like_and_where_it_differs(location):
    with seenit.open(location) as db:
        for seed in range(3):
            db.add(carton(seed), label=f"flavour-{seed}")

        result = db.search(carton(9))

    assert not result and sorted(labels(result.related)) == ["flavour-0", "flavour-1", "flavour-2"]
    assert result.differences == result.related[0].differences != ()
    assert all(hit.outline for hit in result.related)
    for x, y, width, height in result.differences:
        assert (
            FLAVOUR[0] < x + width / 2 < FLAVOUR[0] + FLAVOUR[2]
            and FLAVOUR[1] < y + height / 2 < FLAVOUR[1] + FLAVOUR[3]
        )
    assert sum(width * height for *_, width, height in result.differences) > 140 * 100 / 2


def test_the_very_picture_has_no_differences_and_a_stranger_no_relatives(db):
    db.add(carton(0))

    assert db.search(carton(0)).hits[0].differences == ()
    assert db.search(sample("coffee")).related == ()


def test_the_command_line_says_and_draws_what_an_absent_relative_is_like(cli, tmp_path):
    for seed in (0, 1, 9):
        Image.fromarray(carton(seed)).save(tmp_path / f"{seed}.png")
    cli("add", tmp_path / "db", tmp_path / "0.png", tmp_path / "1.png", "--label-from", "name")

    ran = cli("search", tmp_path / "db", tmp_path / "9.png", "--draw", tmp_path / "drawn.png")

    assert ran.status == 1 and "no match" in ran.out and "like 0, but differs in" in ran.out
    assert (np.array(Image.open(tmp_path / "drawn.png").convert("RGB")) == (255, 84, 84)).all(2).sum() > 300
    assert cli("compare", tmp_path / "0.png", tmp_path / "9.png", "--json").lines[0]["differences"]


def grey(pixels):
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def warm_light(pixels):
    return (pixels * np.array([1, 0.8, 0.55])).astype(np.uint8)


def thumb(pixels):
    return cv2.line(pixels.copy(), (-40, 330), (150, 250), (205, 150, 125), 75, cv2.LINE_AA)


def sticker(pixels):
    return printed(cv2.circle(pixels.copy(), (280, 90), 50, (255, 230, 40), -1), (245, 72), "9.99", 34)


def handwriting(pixels):
    turns = np.linspace(0, 60, 400)
    stroke = np.c_[40 + 4.5 * turns + 12 * np.cos(turns), 400 + 20 * np.sin(1.3 * turns)]
    return cv2.polylines(pixels.copy(), [stroke.astype(np.int32)], False, (20, 30, 140), 2, cv2.LINE_AA)


def glare(pixels):
    spot = cv2.GaussianBlur(
        cv2.circle(np.zeros_like(pixels), (220, 180), 70, (255, 255, 255), -1), (0, 0), 30
    )
    return cv2.add(pixels, spot)


def round_a_bottle(pixels):
    x, y = np.meshgrid(np.linspace(-0.85, 0.85, 300, dtype=np.float32), np.arange(500, dtype=np.float32))
    return cv2.remap(pixels, 180 + 177 * np.arcsin(x), y - 20 * x**2, cv2.INTER_LINEAR)


@pytest.mark.parametrize("change", [grey, warm_light, thumb, sticker, handwriting, glare, round_a_bottle])
def test_the_thing_itself_still_matches(change):
    stored = cv2.resize(sample("astronaut"), (360, 500))
    changed = change(stored)
    asked = changed if changed.ndim == 2 else photo_of(changed)

    assert seenit.compare(stored, asked).verdict == "match"


def test_a_logo_is_found_light_on_dark(db):
    def logo(word, ink, ground):
        return printed(
            np.array(ImageOps.colorize(Image.new("L", (600, 220)), ground, ground)), (30, 40), word, 120, ink
        )

    words = ["Marlix 7", "Gudwyk", "Zephra&"]
    for word in words:
        db.add(logo(word, "black", "white"), label=word)

    assert [labels(db.search(logo(word, "white", "darkgreen")).hits) for word in words] == [
        [word] for word in words
    ]
    assert not db.search(logo("Tolban 3", "white", "darkgreen"))


def test_another_thing_on_the_same_desk_is_no_match(db):
    def on_desk(seed):
        scene, (x, y) = (
            cv2.resize(sample("coffee"), (960, 720)),
            np.random.default_rng(seed).integers((280, 120), (380, 200)),
        )
        scene[y : y + 400, x : x + 290] = cover(seed, (290, 400))
        return scene

    for seed in range(5):
        db.add(on_desk(seed), label=f"book-{seed}")

    assert labels(db.search(on_desk(1)).hits) == ["book-1"]
    assert not any(db.search(on_desk(seed)) for seed in (20, 21, 22))


@pytest.mark.parametrize("label", ["one", None])
def test_pictures_of_one_thing_do_not_cancel_each_other(db, label):
    db.add([photo_of(cover(3), seed) for seed in range(1, 5)], label=label)

    result = db.search(photo_of(cover(3), 9))

    assert (result.verdict, len(result.hits)) == ("match", 4)


def test_a_collection_uses_the_verdict_of_its_own_model_unless_that_is_of_another_edition(tmp_path):
    shipped = read_part(SHIPPED, VERDICT)
    doubter = {
        **shipped,
        "pixels_among_rivals.output": np.append(0 * shipped["pixels_among_rivals.output"][:-1], -9),
    }

    for number, (part, verdict) in enumerate(
        [(doubter, "none"), ({**doubter, "edition": np.array(0)}, "match")]
    ):
        with seenit.open(tmp_path / str(number), model=Model({**Model.shipped().parts, VERDICT: part})) as db:
            db.add(cover(0))
            assert db.search(cover(0)).verdict == verdict
    with pytest.raises(seenit.InputError, match="verdict is damaged"):
        seenit.compare(
            cover(0),
            cover(0),
            Model({**Model.shipped().parts, VERDICT: {**shipped, "detector": np.zeros(3)}}),
        )
