import json
import re

import httpx
import numpy as np
import pytest
from PIL import Image, ImageOps

import seenit
from tests.groups.piles import photo, saved, written
from tests.pictures import jpeg

WORD = 200, 250, 60, 22  # where `changed` has one


def changed():
    return written(photo("astronaut"), WORD[:2], "SOLD", 24, "white")


def is_the_word(box, mirrored=False):
    x = 360 - WORD[0] - WORD[2] if mirrored else WORD[0]
    return np.allclose(box, (x, *WORD[1:]), atol=20)


def test_groups_filter_and_tell_their_progress(db, location, cli):
    assert db.groups() == []
    first, second, small = db.add([jpeg(1), jpeg(1), jpeg(1, (240, 180))], metadata={"shelf": "A"}).ids
    db.edit(first, metadata={"shelf": "B"})
    told = []

    assert db.groups(progress=told.append) == [
        seenit.ItemGroup((first, second, small), "resaved", ("identical", "identical", "resaved"))
    ]
    assert (told[0].done, told[-1].done, told[-1].total) == (0, 2, 2)
    (line,) = cli("groups", location, "--where", "shelf=A", "--json").lines
    assert (line["ids"], line["relation"]) == ([second, small], "resaved")
    assert "best copy" in cli("groups", location).out
    assert "No items" in cli("groups", location, "--where", "shelf=B").out


def test_a_failure_in_the_middle_of_an_answer_is_raised(local, serve, monkeypatch):
    def failing(wanted):
        yield seenit.records.groups.GroupingProgress(0, 9)
        raise seenit.CollectionError("The disk has gone.")

    monkeypatch.setattr(local, "run_groups", failing)
    with seenit.open(serve()) as db, pytest.raises(seenit.CollectionError, match="disk has gone"):
        db.groups()


def test_two_items_are_aligned(db):
    first, second, other = db.add([saved(photo("astronaut")), saved(ImageOps.mirror(changed())), jpeg(1)]).ids
    aligned = db.align(first, second)
    assert np.allclose(aligned.outline, [(360, 0), (0, 0), (0, 360), (360, 360)], atol=2)
    assert [is_the_word(box, mirrored=True) for box in aligned.differences] == [True]
    for absent in (other, 99):
        with pytest.raises(seenit.NotFoundError):
            db.align(first, absent)


def test_compare_marks_a_word_and_nothing_in_a_copy():
    assert [is_the_word(box) for box in seenit.compare(photo("astronaut"), changed()).differences] == [True]
    assert (
        seenit.compare(photo("astronaut"), saved(photo("astronaut").resize((250, 250)), 50)).differences == ()
    )


def test_differences_are_saved_as_a_picture_and_never_over_a_users_file(cli, tmp_path):
    first, second, other, target = (tmp_path / name for name in ("a.png", "b.png", "c.jpg", "out.png"))
    photo("astronaut").rotate(90).save(first)
    changed().save(second)
    other.write_bytes(jpeg(1))

    assert cli("compare", first, other, "--differences", target).status == 1
    assert not target.exists()
    cli("compare", first, second, "--differences", target)
    left, right = np.hsplit(np.array(Image.open(target), int)[80:-20, 10:-10], 2)
    assert np.median(np.abs(left - right)) < 4
    (tmp_path / "mine.html").write_text("mine")
    for refused in (first, tmp_path / "mine.html", tmp_path / "out.txt"):
        assert cli("compare", first, second, "--differences", refused).status == 2


def test_compare_over_http(serve):
    url, files = f"{serve()}/v1/compare", {"first": saved(photo("astronaut")), "second": saved(changed())}
    (box,) = httpx.post(url, files=files).json()["differences"]
    page = httpx.post(url, files=files, params={"form": "html"}).text
    assert json.loads(re.search("const shown = ({.*});", page)[1])["differences"] == [box]
    assert httpx.post(url, files=files, params={"form": "jpeg"}).content.startswith(b"\xff\xd8")
    assert httpx.post(url, files=files | {"second": b"no photo"}).status_code == 400
