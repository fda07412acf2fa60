import gc
import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seenit.errors import InputError
from seenit.media.tables import open_table, write_table

COLUMNS = {"id": ["track"], "x": [], "y": []}
CLEAN = "id,x,y\na,1.5,-20\nb é,1234.25,3\n"
ROWS = [("a", 1.5, -20), ("b é", 1234.25, 3)]


def read(text, **options):
    with open_table(
        text if isinstance(text, bytes) else text.encode(), COLUMNS, ["id", "x"], **options
    ) as table:
        return [
            row
            for batch in table
            for row in zip(batch.texts("id"), batch.numbers("x"), batch.numbers("y"), strict=True)
        ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n", "\n , ,\n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("id,x,y", " Track ,X (px),Y [px]"),
        CLEAN.replace("-", "−"),
        CLEAN + "id,x,y\n# the end\n",
        'Tracks of "Monday\nid,7\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"y","note","id","x"\n-2e1,"two\nlines",a,"1,5"\n3,,b é,"1.234,25"\n',
        'id,x,y\na,1.5,-20\nb é,"1,234.25",3\n',
        "id;x;y\na;1,5;-20\nb é;1\xa0234,25;3\n",
    ],
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(text):
    assert read(text) == ROWS


def test_other_cells_settle_what_a_comma_or_point_means():
    assert read("id;x;y\na;1,500;1.500\nb;0,5;2\n")[0] == ("a", 1.5, 1500)
    assert read('id,x,y\na,"1,500",1.500\nb,0.5,2\n')[0] == ("a", 1500, 1.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("id,z\na,1\n", "needs a header with a column 'x'"),
        (CLEAN.encode("utf-16")[:-1], "not UTF-8, UTF-16 or Windows-1252"),
        ("id,x,y\n東京タワー,1,2".encode("shift_jis"), "not UTF-8, UTF-16 or Windows-1252"),
        (bytes(range(256)), "not UTF-8, UTF-16 or Windows-1252"),
        ('id,x,y\na,"1,500",2\n', "line 2: x '1,500' could be 1500 or 1.5"),
        ("id;x;y\na;1.500;2\n", "line 2: x '1.500' could be 1.5 or 1500"),
        ("Title\nid,x,y\n\na,1,5,2,5\n", "line 4: there are 5 cells under 3 headings"),
        ('id,x,y\na,1,2\n"b,1,2\nc,1,2\n', "line 3: a quote mark"),
        pytest.param("id,x,y\n" + "a" * 131_073, "line 2: a cell has over 131,072", id="long cell"),
        ("id,x,y,n,n\na,1,2,3,4\n", "two columns called 'n'"),
        ("id,x,y,x\na,1,2,3\n", "two columns called 'x'"),
        *(
            (f"id,x,y\na,{x},2\n", "line 2: x must be a plain number")
            for x in ("", "nan", "inf", "1_0", "3 px", "1e999")
        ),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_table_of_numbers_may_have_no_header():
    assert read("1,2.5,3,9\n2,4,5,9\n", headerless=["id", "x", "y"]) == [("1", 2.5, 3), ("2", 4, 5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1,#DIV/0!,3,9\n2,4,5,9\n", "line 1: x must be"), ("nr,breite,höhe\n2,4,5\n", "needs a header")],
)
def test_a_bad_first_row_or_an_unknown_header_is_not_taken_for_a_title(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, headerless=["id", "x", "y"])


def test_memory_does_not_grow_with_the_table(tmp_path):
    def peak(rows):
        write_table(tmp_path / "table.csv", ["id", "x"], ((row, row / 2) for row in range(rows)))
        tracemalloc.start()
        with open_table(tmp_path / "table.csv", COLUMNS) as table:
            assert sum(batch.numbers("x").sum() for batch in table) == np.arange(rows).sum() / 2
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(36_000) < 1.5 * peak(12_500)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text("=+-@'\",;\t\n#1é", max_size=6).map(str.strip))
def test_text_is_never_a_formula_and_is_read_back_unchanged(text):
    file = io.StringIO()
    write_table(file, ["id", "x", "y"], [[text, -1.5, 2]])
    assert not file.getvalue().splitlines()[1].lstrip('"').startswith(
        ("=", "+", "-", "@")
    ) or text.startswith('"')
    assert read(file.getvalue()) == [(text, -1.5, 2)]


def test_a_long_table_gives_the_garbage_collector_no_work():
    text = "id,x,y\n" + "".join(f"a,{number},0\n" for number in range(50_000))
    with open_table(text.encode(), COLUMNS) as table:
        before = gc.get_stats()[0]["collections"]
        numbers = np.concatenate([batch.numbers("x") for batch in table])
        assert gc.get_stats()[0]["collections"] - before < 5
    assert np.array_equal(numbers, np.arange(50_000))
