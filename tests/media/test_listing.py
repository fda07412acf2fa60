import inspect
import os
import sys
import unicodedata
from pathlib import Path

import pytest

from seenit.errors import InputError
from seenit.media.entries import Entry
from seenit.media.list_rows import write_list
from seenit.media.listing import Skipped, expand


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(folder, text):
    (folder / "list.csv").write_text(text, encoding="utf-8")
    return list(expand([folder / "list.csv"]))


def test_a_folder_is_read_in_order_without_litter(tmp_path):
    touch(
        tmp_path, "b.jpg", "a/封面 é.png", ".DS_Store", "._b.jpg", "Thumbs.db", "__MACOSX/b.jpg", ".git/HEAD"
    )
    assert list(expand([tmp_path])) == [Entry(tmp_path / "a/封面 é.png"), Entry(tmp_path / "b.jpg")]


def test_a_collection_is_never_read_as_photos(tmp_path):
    touch(tmp_path, "a.jpg", "shop/seenit.sqlite", "shop/segments/1")
    assert list(expand([tmp_path])) == [Entry(tmp_path / "a.jpg")]
    assert "is a collection" in next(expand([tmp_path / "shop"])).cause


def test_loops_dead_links_and_pipes_are_skipped_with_their_cause(tmp_path):
    touch(tmp_path, "z.jpg")
    (tmp_path / "dead").symlink_to("gone")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "self").symlink_to("self")

    *skipped, photo = expand([tmp_path])

    for each, cause in zip(skipped, ["not exist", "already read", "not an ordinary", "links"], strict=True):
        assert cause in each.cause
    assert photo == Entry(tmp_path / "z.jpg")


def test_labels_come_from_the_list_or_else_the_name_or_folder(tmp_path, monkeypatch):
    touch(tmp_path, "dune/front.v2.jpg")
    (tmp_path / "list.csv").write_text("file,label\ndune/front.v2.jpg,Given\ndune/front.v2.jpg,\n")
    monkeypatch.chdir(tmp_path / "dune")
    assert [each.label for each in expand(["../list.csv"], "name")] == ["Given", "front.v2"]
    assert [each.label for each in expand(["."], "folder")] == ["dune"]


@pytest.mark.parametrize(
    "text",
    [
        "file,label,lat,lon,Shelf\nin/é.jpg,007,59.328,-18.072,A\n",
        "\ufeffStock, May;;\r\n\r\nFile name;Label;Latitude;Longitude (°);Shelf\r\n"
        "in\\é.jpg;007;59,328;-18,072;A\r\n;;;;",
        unicodedata.normalize(
            "NFD", "Shelf\tPATH\tlabel\tlat\tlng\tEmpty\nA\tin/é.jpg\t 007 \t59.328°\t-18.072\n"
        ),
    ],
)
def test_a_list_saved_by_a_spreadsheet_reads_as_a_clean_one(text, tmp_path):
    touch(tmp_path, "in/é.jpg")
    assert listed(tmp_path, text) == [Entry(tmp_path / "in/é.jpg", "007", (59.328, -18.072), {"Shelf": "A"})]


def test_a_list_of_one_column_keeps_commas_in_names(tmp_path):
    touch(tmp_path, "a, b.jpg")
    found = listed(tmp_path, "file\na, b.jpg\ngone.jpg\n")
    assert [(type(each), each.path.name) for each in found] == [(Entry, "a, b.jpg"), (Skipped, "gone.jpg")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.jpg,Dune\n", "needs a header with a column 'file'"),
        ("file,lat,lon\na.jpg,118.2,34\n", "line 2: lat must be a plain number from -90 to 90"),
        ("file,lat\na.jpg,59\n", "line 2: a position needs both"),
    ],
)
def test_an_unclear_list_is_refused_with_its_cause(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        listed(tmp_path, text)


def test_a_row_without_a_file_is_skipped_with_its_line(tmp_path):
    (skipped,) = listed(tmp_path, "file,label\n,Dune\n")
    assert "line 2: the row names no file" in skipped.cause


def test_a_file_of_numbers_is_refused_with_the_cure():
    with pytest.raises(InputError, match="export it as Excel"):
        list(expand([Path("stock.numbers")]))


def test_a_written_list_is_read_back(tmp_path):
    touch(tmp_path, "a.jpg", "b.jpg")
    metadata = {"label": "=A1", "Latitude": "north", "metadata.x": "1", "note": 'two\n"lines"; here'}
    entries = [Entry(tmp_path / "a.jpg", "=1+1", (-1.234, 5.678), metadata), Entry(tmp_path / "b.jpg")]
    write_list(tmp_path / "list.csv", entries)
    assert list(expand([tmp_path / "list.csv"])) == entries


def test_folders_are_read_deeper_than_python_recurses(tmp_path):
    folder = tmp_path.joinpath(*"d" * 150)
    folder.mkdir(parents=True)
    (folder / "a.jpg").touch()
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 100)
    try:
        found = list(expand([tmp_path]))
    finally:
        sys.setrecursionlimit(limit)
    assert [entry.path for entry in found] == [folder / "a.jpg"]


def test_numbered_files_come_in_the_order_of_their_numbers(tmp_path):
    names = ["frame.jpg", "frame2.jpg", "frame09.jpg", "frame10.jpg", "g1.jpg"]
    for name in names:
        (tmp_path / name).touch()
    assert [entry.path.name for entry in expand([tmp_path])] == names
