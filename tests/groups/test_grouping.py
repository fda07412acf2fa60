import itertools
import os

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from seenit.groups import candidates, finding
from seenit.groups.clustering import Things, Versions
from seenit.groups.ties import Tie
from tests.groups.piles import captioned, groups_of, invoice, photo, saved, watermarked
from tests.pictures import cover, jpeg, picture, write_video


@pytest.mark.parametrize("postings", [2**21, 2**7], ids=["whole lists", "narrowed as in a large index"])
def test_every_kind_of_edit_joins_its_original_which_comes_first(local, monkeypatch, postings):
    monkeypatch.setattr(candidates, "_POSTINGS", postings)
    original = photo("astronaut")
    edits = {
        "cropped and enlarged": original.crop((40, 20, 300, 260)).resize((390, 360)),
        "grey": original.convert("L"),
        "captioned": captioned(original),
        "framed": ImageOps.expand(original, 30, "white"),
        "original": original,
        "mirrored": ImageOps.mirror(original),
        "turned": original.rotate(90),
        "tilted": original.rotate(9, Image.Resampling.BICUBIC),
        "recoloured": Image.merge("RGB", original.split()[::-1]),
        "smaller": original.resize((200, 200)),
    }
    ((names, relation),) = groups_of(local, edits | {"stranger": photo("coffee")})
    assert (names[0], set(names), relation) == ("original", set(edits), "edited")


def test_a_group_is_named_after_its_loosest_tie(local):
    scene = cv2.warpPerspective(
        cover(1),
        np.array([[0.8, 0.1, 60], [-0.05, 0.9, 70], [0.0004, 0.0002, 1]]),
        (420, 520),
        cover(2, (420, 520)),
        borderMode=cv2.BORDER_TRANSPARENT,
    )
    pile = {"a": jpeg(1), "a again": jpeg(1), "b": photo("coffee"), "b worse": saved(photo("coffee"), 40)}
    pile |= {"cover": Image.fromarray(cover(1)), "scene": Image.fromarray(scene)}
    found = groups_of(local, pile)
    assert found[:2] == [(["a", "a again"], "identical"), (["b", "b worse"], "resaved")]
    assert [(set(names), relation) for names, relation in found[2:]] == [({"cover", "scene"}, "same-thing")]


def test_the_larger_file_is_the_better_copy_and_the_earlier_the_original(local, tmp_path):
    files = (
        saved(photo("coffee"), 40),
        saved(photo("coffee")),
        saved(photo("rocket").rotate(180)),
        saved(photo("rocket")),
    )
    for number, content in enumerate(files):
        (path := tmp_path / f"{number}.jpg").write_bytes(content)
        os.utime(path, (1e9, 1e9 - number))
    ids = local.add([tmp_path / f"{number}.jpg" for number in range(4)]).ids
    assert [group.ids for group in local.groups()] == [(ids[1], ids[0]), (ids[3], ids[2])]


def test_templates_watermarks_and_backgrounds_join_nothing(local):
    pile = {f"invoice {number}": invoice(number) for number in range(5)}
    pile |= {name: watermarked(photo(name)) for name in ("coffee", "rocket", "chelsea")}
    for number in range(2):
        pile[f"faint {number}"] = Image.blend(invoice(9 + number), Image.new("RGB", (420, 540), "teal"), 0.8)
        pile[f"desk {number}"] = desk = photo("camera")
        desk.paste(Image.fromarray(cover(number)).resize((120, 160)), (120, 100))
    pile |= {"bare desk": photo("camera"), "invoice 3 again": saved(invoice(3), 70)}
    assert groups_of(local, pile) == [(["invoice 3", "invoice 3 again"], "resaved")]


def test_a_collage_does_not_join_the_pictures_in_it(local):
    left, right = (ImageOps.fit(photo(name), (300, 300)) for name in ("astronaut", "coffee"))
    pile = {"left": left, "right": right, "collage": Image.fromarray(np.hstack([left, right]))}
    found = groups_of(local, pile | {"left grey": left.convert("L"), "right grey": right.convert("L")})
    assert sorted(sorted(set(names) - {"collage"}) for names, _ in found) == [
        ["left", "left grey"],
        ["right", "right grey"],
    ]


def test_overlapping_stretches_of_a_panorama_make_no_chain(local):
    panorama = cover(3, (1200, 300))
    found = groups_of(local, {x: Image.fromarray(panorama[:, x : x + 300]) for x in range(0, 901, 100)})
    assert found
    assert all(abs(x - names[0]) < 300 for names, _ in found for x in names)


def test_pictures_without_features_are_grouped_by_their_pixels(local):
    smooth = Image.fromarray(cv2.resize(picture(4)[::80, ::80], (320, 240), interpolation=cv2.INTER_CUBIC))
    pile = {"smooth": smooth, "again": saved(smooth, 70), "other": smooth.rotate(180)}
    assert groups_of(local, pile) == [(["smooth", "again"], "resaved")]


def test_items_need_most_of_their_pictures_in_common(local, tmp_path):
    def document(name, seeds, quality):
        first, *rest = (Image.fromarray(picture(seed)) for seed in seeds)
        first.save(tmp_path / name, save_all=True, append_images=rest, compression="jpeg", quality=quality)
        return local.add(tmp_path / name).ids[0]

    for uid, front in (("shirt", 1), ("coat", 2)):
        local.add([jpeg(front), jpeg(3)], uid=uid)  # the second is a size chart
    report, again = document("a.tif", (4, 5, 6), 95), document("b.tif", (4, 5, 6), 80)
    document("same cover sheet.tif", (4, 7, 8), 95)
    local.add(jpeg(5))
    (front,), (shirt,) = local.add(jpeg(1)).ids, local.lookup(uids=["shirt"])
    found = {group.ids: group.relation for group in local.groups()}
    assert found == {(shirt.id, front): "same-thing", (report, again): "resaved"}


def test_only_identical_videos_are_grouped(local, tmp_path):
    paths = [write_video(tmp_path / f"{name}.mp4", [picture(1)] * 3) for name in "ab"]
    ids = local.add([*paths, jpeg(1)]).ids
    assert [({*group.ids}, group.relation) for group in local.groups()] == [({*ids[:2]}, "identical")]


def test_an_item_removed_during_a_run_is_left_out(local, monkeypatch):
    monkeypatch.setattr(finding, "_TURN_S", -1)
    best, *others = local.add([jpeg(1), jpeg(1, (240, 180)), jpeg(1, (200, 150)), jpeg(2)]).ids
    (group,) = local.groups(progress=lambda now: now.done == 2 and local.remove(best))
    assert group.ids == tuple(others[:2])


@pytest.mark.parametrize("seed", range(10))
def test_no_order_of_ties_makes_a_chain(seed):
    """Pictures lie along a line, and only near ones are tied."""
    rng = np.random.default_rng(seed)
    place, merit = rng.uniform(0, 12, 12), rng.uniform(0, 100, 12)
    pairs = [tuple(pair) for pair in rng.permutation(list(itertools.combinations(range(12), 2))).tolist()]

    def near(a, b):
        return abs(place[a] - place[b]) < 1.5

    versions = Versions(
        lambda a, b, _: Tie("edited" if near(a, b) else "none", merit[a] - merit[b]), lambda a, _: (a,)
    )
    for pair in pairs:
        versions.join(*pair, False)
    things = Things(lambda a, b: 5 if near(a, b) else -5)
    list(things.join(pairs))

    originals = [versions.of(each).original for each in range(12)]
    assert len(set(originals)) < 12 > len(set(map(things.of, range(12))))
    assert all(near(each, best) and merit[best] >= merit[each] - 0.1 for each, best in enumerate(originals))
    assert all(near(a, b) for a, b in pairs if things.of(a) == things.of(b))
