"""The commands for Undo, outlines, previews, replacing a picture and aligning two items."""

import numpy as np
from PIL import Image

import seenit
from tests.pictures import picture, save, write_video


def test_a_discard_can_be_restored_until_it_is_erased(cli, local, location, tmp_path):
    local.add(
        [save(tmp_path / f"{seed}.jpg", seed) for seed in range(2)], label_from="name", metadata={"a": "Dune"}
    )
    said = cli("discard", location, "label:0").out
    assert f"`seenit restore {location} 1`" in said and len(local) == 1
    assert [item["id"] for item in cli("restore", location, 1, "--json").lines] == [1]

    (removal,) = cli("discard", location, "id:2", "--json").lines
    assert cli("erase", location).status == 2
    assert cli("erase", location, removal["id"], "--json").lines == [{"erased": 1}]
    assert "cannot be undone" in cli("restore", location, removal["id"]).err
    assert [facet["key"] for facet in cli("facets", location, "--text", "dun", "--json").lines] == ["a"]


def test_suggested_outlines_make_a_list_that_add_reads(cli, local, tmp_path):
    desk = np.full((480, 640, 3), 200, np.uint8)
    Image.fromarray(desk).save(tmp_path / "bare.png")
    desk[120:360, 160:480] = picture(0) // 2
    Image.fromarray(desk).save(tmp_path / "book.png")
    assert cli("outline", tmp_path / "bare.png").status == 1
    assert cli("outline", tmp_path / "none.png").status == 2
    (guess,) = cli("outline", tmp_path / "book.png", "--json").lines
    assert np.allclose(guess["box"], (160, 120, 320, 240), atol=12)

    (tmp_path / "cuts.csv").write_text(
        cli("outline", tmp_path / "bare.png", tmp_path / "book.png", "--csv").out
    )
    local.add(tmp_path / "cuts.csv")
    assert np.allclose([item.size for item in local], [(640, 480), (320, 240)], atol=12)


def test_a_picture_is_replaced_and_two_items_are_aligned(cli, local, tmp_path):
    first, second, shop = save(tmp_path / "a.jpg", 0), save(tmp_path / "b.jpg", 1), local.database.folder
    local.add([first, second], label_from="name")
    assert "too little detail" in cli("align", shop, "a", "b").err

    Image.fromarray(picture(0)).save(tmp_path / "c.png")
    ran = cli(
        "pictures", "replace", shop, "b", tmp_path / "c.png", "--picture", second, "--box", "20,10,280,220"
    )
    assert ran.status == 0 and (local.get(2).label, local.get(2).size) == ("b", (280, 220))
    assert np.allclose(cli("align", shop, "b", "a", "--json").lines[0]["outline"][0], (20, 10), atol=2)
    assert "no plain difference" in cli("align", shop, "b", "a").out


def test_a_preview_tells_what_add_then_does(cli, local, tmp_path):
    front, back, spare = (save(tmp_path / "photos" / f"{name}.jpg", 0) for name in ("front", "back", "spare"))
    (path := tmp_path / "stock.csv").write_text(
        "File,SKU,price\nfront.jpg,B-1,9\nback.jpg,B-1,\nlost.jpg,B-2,4\n"
    )
    options = {"uid_from": "SKU", "root": front.parent}

    found, added = seenit.preview_list(path, **options), local.add(path, **options)
    assert [each.role for each in found.columns] == ["file", "uid", "metadata"]
    assert [(each.name, each.uid, each.metadata) for each in found.entries] == [
        (str(each), "B-1", {"price": "9"}) for each in (front, back)
    ]
    assert (found.problems, found.unlisted) == ((added.skipped[0].cause,), (str(spare),))
    said = cli("preview", path, "--uid-from", "SKU", "--root", front.parent).out
    assert "3 rows would give 2 files of 1 item." in said and "spare.jpg" in said
    assert "is not a list" in cli("preview", front).err


def test_a_box_for_a_video_is_refused_by_a_folder_and_a_server_alike(cli, local, location, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [picture(0)] * 2)
    assert "cannot have a box" in cli("add", location, clip, "--box", "0,0,99,99").err
    assert len(local) == 0
