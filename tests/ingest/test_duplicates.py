"""A duplicate is the same picture. Anything else that is much like an item is a look-alike."""

import csv
import io

import numpy as np
import pytest
from PIL import Image

from tests.pictures import cover
from tests.search.test_verdict import carton, form, grey, photo_of, printed


def copy_of(pixels, scale=1.0, quality=80):
    picture, buffer = Image.fromarray(pixels), io.BytesIO()
    picture.resize([round(side * scale) for side in picture.size]).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def total(amount):
    return printed(form(0), (60, 620), f"Total {amount}", 26)


def lidded(colour):
    pack = carton(0)
    pack[:60] = colour
    return pack


@pytest.mark.parametrize(
    ("first", "second", "confusable"),
    [
        (form(0), form(1), False),
        (lidded((200, 60, 60)), lidded((40, 150, 50)), False),  # equally bright
        (total(1417), total(1447), True),
        (carton(0), np.dstack([grey(carton(0))] * 3), True),
    ],
    ids=["form", "colour", "digit", "grey"],
)
def test_a_lookalike_is_no_duplicate_and_is_confusable_if_a_search_finds_it_so(db, first, second, confusable):
    (item,) = db.add(first, label="first").ids

    report = db.add(second, label="second")

    assert report.duplicates == []
    assert [(each.lookalike_of, each.lookalike_name) for each in report.lookalikes] == [(item, "first")]
    assert bool(report.confusable) == confusable
    assert db.search(photo_of(first)).verdict == ("ambiguous" if confusable else "match")


def test_copies_are_found_among_many_lookalikes(local):
    report = local.add([form(seed) for seed in range(24)])
    assert (len(report.duplicates), len(report.lookalikes)) == (0, 23)

    again = local.add([copy_of(form(23), 0.5), copy_of(form(11)), copy_of(form(17), 1.3)])

    assert [each.duplicate_of for each in again.outcomes] == [report.ids[seed] for seed in (23, 11, 17)]
    assert again.lookalikes == []


def test_one_small_digit_counts_when_all_else_agrees(local):
    sheets = [printed(form(0), (60, 620), f"Total 14{digit}7", 20) for digit in "0358"]

    assert local.add(sheets).duplicates == []


def test_pictures_of_one_label_need_not_be_told_apart(local):
    report = local.add([total(1417), total(1447), cover(7)], label="one")

    assert [each.lookalike_of for each in report.outcomes] == [None, report.ids[0], None]
    assert report.confusable == []


def test_a_damaged_thumbnail_does_not_stop_the_adding_of_its_copy(local):
    local.add(carton(0))
    with local.database.write() as connection:
        connection.execute("UPDATE thumbnails SET data = x'00'")

    assert local.add(copy_of(carton(0))).counts == {"added": 1}


def test_the_command_line_and_its_report_name_each_kind(cli, tmp_path):
    (folder := tmp_path / "forms").mkdir()
    for name, pixels in {
        "a.png": total(1417),
        "b.jpg": total(1417),
        "c.png": total(1447),
        "d.png": form(1),
    }.items():
        Image.fromarray(pixels).save(folder / name)

    ran = cli("add", tmp_path / "db", folder, "--report", tmp_path / "report.csv")

    assert [ran.out.count(kind) for kind in ("Duplicate", "Confusable", "Look-alike")] == [1, 1, 1]
    with (tmp_path / "report.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [
            (row["duplicate_of"], bool(row["lookalike_of"]), row["confusable"])
            for row in csv.DictReader(file)
        ]
    assert rows == [("", False, "False"), ("1", False, "False"), ("", True, "True"), ("", True, "False")]
