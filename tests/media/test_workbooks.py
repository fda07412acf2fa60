"""Workbooks give what a person sees in them."""

import datetime
import io
import sys
import zipfile

import pytest

from seenit.errors import InputError, LimitError
from seenit.media.entries import Entry
from seenit.media.list_rows import read_uploaded_list
from seenit.media.listing import expand
from seenit.tracks.files import TrackFile
from seenit.tracks.tables import read_table
from tests.stores import ods, ods_cell, workbook, zipped


def rows_of(content, name="stock.xlsx"):
    rows = read_uploaded_list(content, name, {}).rows
    return [(str(each.path), each.uid, each.metadata) for each in rows if isinstance(each, Entry)]


def test_cells_of_an_xlsx():
    def finish(book):
        sheet = book.get_worksheet_by_name("Stock")
        sheet.write(5, 1, 731, book.add_format({"num_format": "00000"}))
        sheet.write_formula(6, 1, '="LP-"&7', None, "LP-7")
        sheet.write_formula(6, 2, "=0.1+0.2", None, 0.1 + 0.2)
        sheet.write_formula(7, 1, "=NA()", None, "#N/A")
        sheet.merge_range(8, 1, 9, 1, "both", book.add_format())
        book.get_worksheet_by_name("Old").hide()

    rows = [["Our stock"], [], ["File", "UID", "Fact\n(any)"], ["a", 731, datetime.date(1965, 8, 1)], []]
    rows += [["b", None, True], ["c"], ["d", None, "007"], ["e"], ["f"], ["g", 4006381333931]]
    content = workbook(finish, Notes=[["Ask Kim"]], Old=[["file"], ["z"]], Stock=rows, Next=[["file"]])
    assert [(file, uid, *facts.values()) for file, uid, facts in rows_of(content)] == [
        ("a", "731", "1965-08-01"),
        ("b", "00731", "TRUE"),
        ("c", "LP-7", "0.3"),
        ("d", None, "007"),
        ("e", "both"),
        ("f", "both"),
        ("g", "4006381333931"),
    ]


def test_cells_of_an_ods():
    cell = ods_cell
    rows = [cell("file") + cell("uid"), cell("a") + cell("731", 731), "<table:table-cell/>"]
    content = ods([*rows, cell("b") + cell("00732", 732, 'table:number-rows-spanned="2"'), cell("c")])
    assert rows_of(content, "stock.ods") == [("a", "731", {}), ("b", "00732", {}), ("c", "00732", {})]


def test_of_several_sheets_one_must_be_named(tmp_path):
    (tmp_path / "s.xlsx").write_bytes(workbook(Books=[["file"], ["a"]], Films=[["file"], ["b"]]))
    with pytest.raises(InputError, match=r"Books, Films: name one, as .*s\.xlsx#Books"):
        list(expand(tmp_path / "s.xlsx"))
    assert [each.path for each in expand(tmp_path / "s.xlsx#Films")] == [tmp_path / "b"]
    content = workbook(Books=[["file", "SKU"], ["a", 1]], Films=[["file"], ["b"]])
    assert read_uploaded_list(content, "s.xlsx", {"uid": "SKU"}).sheets == ("Books", "Films")


@pytest.mark.parametrize(
    ("uid", "cause"), [("=1+1", "row 2: a formula was saved without"), (12345678901234567, "lost digits")]
)
def test_uids_that_would_join_different_things_are_refused(uid, cause):
    with pytest.raises(InputError, match=cause):
        rows_of(workbook(A=[["file", "uid"], ["a", uid]]))


def test_so_are_those_that_a_spreadsheet_spoiled_in_csv():
    with pytest.raises(InputError, match=r"line 2: the uid 4\.00638E\+12 has lost digits"):
        rows_of(b"file,uid\na,4.00638E+12", "stock.csv")
    assert rows_of(b"file,uid\na,#N/A", "stock.csv") == [("a", None, {})]


def test_whole_numbers_that_pandas_wrote_with_a_point():
    assert rows_of(b"```\nfile,uid\na,731.0\nb,\n```", "s.csv") == [("a", "731", {}), ("b", None, {})]
    assert [uid for _, uid, _ in rows_of(b"file,uid\na,1995.0\nb,1995.10", "s.csv")] == ["1995.0", "1995.10"]


def test_a_damaged_workbook():
    with pytest.raises(InputError, match=r"stock\.xlsx is damaged"):
        rows_of(workbook(A=[["file"]])[:-40])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to its limit of memory")
def test_a_cell_in_the_far_corner_does_not_end_the_program():
    with zipfile.ZipFile(io.BytesIO(workbook(A=[["file"], ["a"]]))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b'r="A2"', b'r="XFD1048576"').replace(b'r="2"', b'r="1048576"')
    with pytest.raises(LimitError, match="far from the rest"):
        rows_of(zipped(parts))


def test_tracks_with_dates_that_start_at_midnight():
    start = datetime.datetime(2024, 5, 31)
    rows = [[7, start + datetime.timedelta(seconds=step / 2), 1.234, "2,5"] for step in range(2)]
    content = workbook(Notes=[["Date"], ["today"]], Walk=[["id", "time", "x", "y"], *rows])
    (read,) = read_table(TrackFile("walk.xlsx", content))
    assert read.objects == ["7", "7"]
    assert read.samples.tolist() == [[1717113600, 1.234, 2.5], [1717113600.5, 1.234, 2.5]]
