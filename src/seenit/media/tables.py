"""Reads tables as spreadsheets and people save them, and writes CSV. Only a workbook is held in memory.

with open_table("shop.csv", {"file": ["path"], "lat": ["latitude"]}, required=["file"]) as table:
    for batch in table:
        files, latitudes = batch.texts("file"), batch.numbers("lat", optional=True)
"""

import contextlib
import csv
import io
import itertools
import logging
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F64
from seenit.media.dataframes import DATAFRAME, Rows, dataframe_rows, parquet_rows
from seenit.media.files import check_named_as_text, unreadable, writing
from seenit.media.headers import Columns, HeaderError, Split, find_header, heading_key, recognised
from seenit.media.numbers import decimal_marks, readings
from seenit.media.virtual import VirtualPath, open_file
from seenit.media.workbooks import Worksheet, read_sheets, split_sheet, starts_workbook

__all__ = ["RowBatch", "Table", "csv_of", "heading_key", "open_table", "without_sheet", "write_table"]

_SEPARATORS = "\t,;|"  # a table of one column gets the first, which leaves its cells whole
_HEADER_WITHIN_LINES = 100
_BATCH_ROWS = 4096
# What Excel writes. With more code pages to choose from, a short Western list would be taken for another.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_SAMPLE_BYTES = 16 * 2**20  # from which the encoding is told
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # what a spreadsheet would run, and that behind our own quote marks


class Table:
    """An open table. Iterate over it, once, for its rows in batches."""

    name: str
    header: list[str]  # as written
    columns: dict[str, int]  # where each column that was looked for, and found, stands
    others: dict[str, int]  # the remaining columns, by their headings as written

    sheets: tuple[str, ...] = ()  # of a workbook: those that hold such a table
    sheet: str | None = None  # the one that is read

    def __init__(
        self, name: str, header: list[str], rows: Rows, columns: Columns, separator: str = ""
    ) -> None:
        self.name, self.header, self._rows, self._separator = name, header, rows, separator
        self.columns = recognised(self.header, columns)
        unclaimed = [index for index in range(len(self.header)) if index not in self.columns.values()]
        self.others = {self.header[index]: index for index in unclaimed if self.header[index]}
        counts = Counter(self.header)
        if twice := next((each for each in self.others if counts[each] > 1), None):
            raise InputError(f"{name} has two columns called {twice!r}: rename or delete one.")

    def __iter__(self) -> Iterator["RowBatch"]:
        # Without a separator, the cells were numbers, and prove nothing about those that were text.
        rows, mark, width = self._filled(), None if self._separator else "", len(self.header)
        while True:
            lines, cells = [], []  # flat, as a list kept for each row sets off the garbage collector
            for line, row in itertools.islice(rows, _BATCH_ROWS):
                lines.append(line)
                cells += row
            if not lines:
                return
            columns = [cells[index::width] for index in range(width)]
            if mark is None:
                mark = self._decimal_mark(cell for index in self.columns.values() for cell in columns[index])
            yield RowBatch(self, lines, columns, mark)

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {'line' if self._separator else 'row'} {line}: {problem}.")

    def _filled(self) -> Rows:
        header, width = self.header, len(self.header)
        for line, cells in self._rows:
            if not "".join(cells).strip() or cells == header:
                continue
            if len(cells) != width:
                if cells[0].startswith(("#", "```")):  # a comment, or the fence of text pasted from a chat
                    continue
                if "".join(cells[width:]).strip():
                    problem = f"there are {len(cells)} cells under {width} headings"
                    raise self.error(line, f"{problem}; quote any cell that holds {self._separator!r}")
                cells = [*cells, *[""] * width][:width]
            yield line, cells

    def _decimal_mark(self, cells: Iterable[str]) -> str:
        """Return the table's decimal mark, or "" if its cells do not settle it."""
        marks = decimal_marks(cells)
        return marks.pop() if len(marks) == 1 else ""

    def doubtful_marks(self, mark: str) -> str:
        """Return the marks that might group thousands. Semicolons between cells suggest a decimal comma."""
        return {".": ",", ",": "."}.get(mark) or (",." if self._separator == ";" else ",")


class RowBatch:
    """Some rows of a table, by column."""

    def __init__(self, table: Table, lines: Sequence[int], columns: list[list[str]], mark: str) -> None:
        self.table, self.lines = table, lines  # each row's line in the file, for messages
        self._columns, self._mark, self._grouping = columns, mark, table.doubtful_marks(mark)

    def __len__(self) -> int:
        return len(self.lines)

    def texts(self, column: str | int) -> list[str]:
        """Return the cells of a column, by name or index, trimmed. They are empty if the table lacks it."""
        return [_unquoted(cell) if "'" in cell else cell.strip() for cell in self.cells(column)]

    def numbers(self, column: str, optional: bool = False, limit: float = math.inf) -> F64:
        """Return a column's finite numbers, at most `limit` from zero. If `optional`, gaps are NaN."""
        cells = self.cells(column)
        text = "\0".join(cells)
        if "_" not in text and not ("." in self._grouping and "." in text):
            with contextlib.suppress(ValueError):  # the quick way, for plain numbers
                values = np.array(
                    text.replace(",", ".").split("\0") if self._mark == "," else cells, np.float64
                )
                if len(values) == len(cells) and (np.abs(values) < limit).all():
                    return values
        rows = zip(self.texts(column), self.lines, strict=True)
        return np.array([self._number(cell, line, column, optional, limit) for cell, line in rows])

    def cells(self, column: str | int) -> Sequence[str]:
        """Return a column as it was read."""
        index = self.table.columns.get(column) if isinstance(column, str) else column
        return [""] * len(self) if index is None else self._columns[index]

    def _number(self, cell: str, line: int, column: str, optional: bool, limit: float) -> float:
        meanings = readings(cell)
        if optional and any(map(math.isnan, meanings.values())):
            return math.nan
        valid = {
            mark: value for mark, value in meanings.items() if math.isfinite(value) and abs(value) <= limit
        }
        if len(set(valid.values())) == 1:
            return valid.popitem()[1]
        if valid and (self._mark or not any(mark in cell for mark in self._grouping)):
            return valid[self._mark or "."]
        if valid:
            problem = f"{column} {cell!r} could be {valid['.']:.12g} or {valid[',']:.12g}; write one of these"
        else:
            bounds = f" from -{limit:g} to {limit:g}" if limit < math.inf and cell and meanings else ""
            problem = f"{column} must be a plain number{bounds}, not {cell[:40]!r}"
        raise self.table.error(line, problem)


@contextlib.contextmanager
def open_table(
    source: Any,
    columns: Columns,
    required: Sequence[str] = (),
    *,
    headerless: Sequence[str] = (),
    name: str | None = None,
    any_sheet: bool = False,
) -> Iterator[Table]:
    """Open a DataFrame, or the path or bytes of CSV, a workbook or Parquet. Find the header below any title.

    Headings match `columns` whatever their letter case, spacing and bracketed units. A table of numbers
    with no header gets the headings `headerless`, if given. `name` is what messages call the table.
    It or the path may name a sheet, as `stock.xlsx#Books`. Otherwise only one sheet may hold such a table,
    unless `any_sheet` will do.
    """
    wanted = columns, required, headerless
    if not isinstance(source, str | os.PathLike | bytes):
        yield _typed_table(name or DATAFRAME, *dataframe_rows(source), columns, required)
        return
    name = name or ("The table" if isinstance(source, bytes) else os.fspath(source))
    try:
        raw = io.BytesIO(source) if isinstance(source, bytes) else open_file(without_sheet(source))
    except OSError as error:
        raise unreadable(split_sheet(name)[0], error) from error
    with io.BufferedReader(raw, _SAMPLE_BYTES) as binary:  # type: ignore[type-var]
        if starts_workbook(head := binary.peek()[:8]):
            yield _sheet_table(read_sheets(binary.read(), split_sheet(name)[0]), name, any_sheet, *wanted)
        elif head.startswith(b"PAR1"):
            yield _typed_table(name, *parquet_rows(binary, name), columns, required)
        else:
            with _decoded(binary, name) as file:
                yield _text_table(file, name, *wanted)


def without_sheet(path: str | os.PathLike[str]) -> Path | VirtualPath:
    """Return the file of a path that may end in the name of a sheet."""
    if isinstance(path, VirtualPath):
        sheet = split_sheet(path.name)[1]
        return VirtualPath(path.store, path.key.rpartition("#")[0]) if sheet else path
    return Path(path if os.path.lexists(path) else split_sheet(os.fspath(path))[0])


def _typed_table(
    name: str, header: list[str], rows: Rows, columns: Columns, required: Sequence[str]
) -> Table:
    find_header(name, [(0, "", header)], columns, required, ())
    return Table(name, header, rows, columns)


def _sheet_table(
    sheets: Sequence[Worksheet],
    name: str,
    any_sheet: bool,
    columns: Columns,
    required: Sequence[str],
    headerless: Sequence[str],
) -> Table:
    """Of the visible sheets, take the one that has rows under the header that is looked for."""
    file, named = split_sheet(name)
    found: list[tuple[Worksheet, Table, bool]] = []
    failures = {}
    for sheet in (each for each in sheets if each.is_visible or each.name == named):
        start = sheet.rows[:_HEADER_WITHIN_LINES]
        splits: list[Split] = [(number, "", list(map(_unquoted, cells))) for number, cells in start]
        where = f"{file}#{sheet.name}" if len(sheets) > 1 else file
        try:
            last, _, header = find_header(where, splits, columns, required, headerless)
            rows = [row for row in sheet.rows if row[0] > last]
            found.append((sheet, Table(where, header, iter(rows), columns), bool(rows)))
        except InputError as error:
            failures[sheet.name] = error

    def rank(table: Table, has_rows: bool) -> tuple[bool, int]:
        return has_rows, 0 if required else min(len(table.columns), 2)  # a sheet of notes may have a "Date"

    top = max((rank(*each[1:]) for each in found), default=None)
    fitting = tuple(sheet.name for sheet, *rest in found if rank(*rest) == top)  # type: ignore[arg-type]
    if named and named not in (each.name for each in sheets):
        raise InputError(f"{file} has no sheet {named!r}, but has {', '.join(each.name for each in sheets)}.")
    if named in failures or not found:
        clearest = min(failures.values(), key=lambda each: isinstance(each, HeaderError), default=None)
        raise failures.get(named or "") or clearest or HeaderError(f"{file} is empty.")
    if len(fitting) > 1 and not (named or any_sheet):
        raise InputError(
            f"{file} has such a table on the sheets {', '.join(fitting)}: name one, as {file}#{fitting[0]}."
        )
    sheet, table, _ = next(each for each in found if each[0].name == (named or fitting[0]))
    table.sheets, table.sheet = fitting, sheet.name
    problem = "a formula was saved without its value: open the workbook in a spreadsheet and save it again"
    for row, column in sheet.uncalculated:
        if column in table.columns.values():
            raise table.error(row, problem)
    if sheet.uncalculated:
        logging.getLogger("seenit").warning("%s", table.error(sheet.uncalculated[0][0], problem))
    return table


@contextlib.contextmanager
def _decoded(binary: "io.BufferedReader[Any]", name: str) -> Iterator[TextIO]:
    import chardet

    refusal = InputError(f'{name} is not UTF-8, UTF-16 or Windows-1252 text: save it again as "CSV UTF-8".')
    encoding = chardet.detect(
        binary.peek(), max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    )["encoding"]
    if encoding is None:
        raise refusal
    if encoding == "Windows-1252":  # the plain CSV of other regions cannot be told from it
        logging.getLogger("seenit").warning(
            '%s is read as Western European text: if it is not, save it again as "CSV UTF-8".', name
        )
    try:
        # ASCII is UTF-8, which may show only after the sample.
        with io.TextIOWrapper(binary, encoding.replace("ascii", "utf-8"), newline="") as file:
            yield file
    except UnicodeError as error:
        raise refusal from error


def _text_table(
    file: TextIO, name: str, columns: Columns, required: Sequence[str], headerless: Sequence[str]
) -> Table:
    start = list(itertools.islice(file, _HEADER_WITHIN_LINES))
    splits = [
        (number, separator, [_unquoted(cell) for cell in next(_reader([line[:65536]], separator))])
        for number, line in enumerate(start, 1)
        if line.strip()
        for separator in _SEPARATORS
    ]
    skipped, separator, header = find_header(name, splits, columns, required, headerless)

    def rows() -> Rows:
        reader, line = _reader(itertools.chain(start[skipped:], file), separator, strict=True), skipped
        try:
            for cells in reader:
                yield (line := skipped + reader.line_num), cells  # type: ignore[attr-defined]
        except csv.Error as error:
            problem = "a quote mark is not closed where its cell ends"
            if "field limit" in str(error):
                problem = f"a cell has over {csv.field_size_limit():,} characters, or {problem}"
            raise table.error(line + 1, problem) from error

    table = Table(name, header, rows(), columns, separator)
    return table


def csv_of(frame: Any) -> bytes:
    """Return a DataFrame as a file that `open_table` reads as it would the DataFrame."""
    header, rows = dataframe_rows(frame)
    write_table(text := io.StringIO(), header, (cells for _, cells in rows))
    return text.getvalue().encode("utf-8-sig")


def write_table(
    target: str | os.PathLike[str] | TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write CSV in which text stays text: =1+1 is saved as '=1+1, and `open_table` reads it as =1+1."""
    if isinstance(target, str | os.PathLike):
        check_named_as_text(target)
        with (
            writing(target) as path,
            path.open("w", encoding="utf-8-sig", newline="") as file,
        ):  # Excel needs a BOM
            write_table(file, header, rows)
        return
    csv.writer(target).writerows(map(_quoted, row) for row in itertools.chain([header], rows))


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _quoted(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
