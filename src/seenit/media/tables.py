"""Reads and writes CSV tables as spreadsheets and people save them, in constant memory.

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
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TextIO

import chardet
import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F64
from seenit.media.files import unreadable, writing
from seenit.media.numbers import decimal_marks, readings

Columns = Mapping[str, Sequence[str]]  # the name of each column that is looked for -> its other names
_Split = tuple[int, str, list[str]]  # a line's number, a separator, and the cells that it gives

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

    def __init__(
        self, file: TextIO, name: str, columns: Columns, required: Sequence[str], headerless: Sequence[str]
    ) -> None:
        self.name = name
        start = list(itertools.islice(file, _HEADER_WITHIN_LINES))
        self._skipped, self._separator, self.header = self._find_header(start, columns, required, headerless)
        self._lines = itertools.chain(start[self._skipped :], file)
        self.columns = _recognised(self.header, columns)
        unclaimed = [index for index in range(len(self.header)) if index not in self.columns.values()]
        self.others = {self.header[index]: index for index in unclaimed if self.header[index]}
        counts = Counter(self.header)
        if twice := next((each for each in self.others if counts[each] > 1), None):
            raise InputError(f"{name} has two columns called {twice!r}: rename or delete one.")

    def __iter__(self) -> Iterator["RowBatch"]:
        rows, mark, width = self._rows(), None, len(self.header)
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
        return InputError(f"{self.name}, line {line}: {problem}.")

    def _find_header(
        self, start: list[str], columns: Columns, required: Sequence[str], headerless: Sequence[str]
    ) -> _Split:
        """Return the number of lines before the data, the separator and the headings."""
        splits = [
            (number, separator, [_unquoted(cell) for cell in next(_reader([line[:65536]], separator))])
            for number, line in enumerate(start, 1)
            if line.strip()
            for separator in _SEPARATORS
        ]
        if not splits:
            raise InputError(f"{self.name} is empty.")
        best = max(splits, key=lambda split: (len(_recognised(split[2], columns)), -split[0], len(split[2])))
        found = _recognised(best[2], columns)
        if not (missing := [column for column in required if column not in found]) and (found or not columns):
            return best
        if headerless and not found and (first := _first_numbers(splits, len(headerless))):
            number, separator, cells = first
            return number - 1, separator, [*headerless, *[""] * (len(cells) - len(headerless))]
        wanted = " and ".join(map(repr, missing)) or f"such as {' or '.join(map(repr, list(columns)[:3]))}"
        raise InputError(
            f"{self.name} needs a header with a column {wanted}, between commas, semicolons or tabs, "
            f"but has {start[best[0] - 1].strip()[:80]!r}."
        )

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = _reader(self._lines, self._separator, strict=True)
        header, width, line = self.header, len(self.header), self._skipped
        try:
            for cells in reader:
                line = self._skipped + reader.line_num  # type: ignore[attr-defined]
                if not "".join(cells).strip() or cells == header:
                    continue
                if len(cells) != width:
                    if cells[0].startswith("#"):
                        continue
                    if "".join(cells[width:]).strip():
                        problem = f"there are {len(cells)} cells under {width} headings"
                        raise self.error(line, f"{problem}; quote any cell that holds {self._separator!r}")
                    cells = [*cells, *[""] * width][:width]
                yield line, cells
        except csv.Error as error:
            problem = "a quote mark is not closed where its cell ends"
            if "field limit" in str(error):
                problem = f"a cell has over {csv.field_size_limit():,} characters, or {problem}"
            raise self.error(line + 1, problem) from error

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
        return [_unquoted(cell) if "'" in cell else cell.strip() for cell in self._cells(column)]

    def numbers(self, column: str, optional: bool = False, limit: float = math.inf) -> F64:
        """Return a column's finite numbers, at most `limit` from zero. If `optional`, gaps are NaN."""
        cells = self._cells(column)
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

    def _cells(self, column: str | int) -> Sequence[str]:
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
    source: str | os.PathLike[str] | bytes,
    columns: Columns,
    required: Sequence[str] = (),
    *,
    headerless: Sequence[str] = (),
    name: str | None = None,
) -> Iterator[Table]:
    """Open a table, from a file or its bytes, and find its header below any title.

    Headings match `columns` whatever their letter case, spacing and bracketed units. A table of numbers
    with no header gets the headings `headerless`, if given. `name` is what messages call the table.
    """
    name = name or ("The table" if isinstance(source, bytes) else os.fspath(source))
    try:
        raw = io.BytesIO(source) if isinstance(source, bytes) else io.FileIO(source)
    except OSError as error:
        raise unreadable(name, error) from error
    refusal = InputError(f'{name} is not UTF-8, UTF-16 or Windows-1252 text: save it again as "CSV UTF-8".')
    with io.BufferedReader(raw, _SAMPLE_BYTES) as binary:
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
                yield Table(file, name, columns, required, headerless)
        except UnicodeError as error:
            raise refusal from error


def write_table(
    target: str | os.PathLike[str] | TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write CSV in which text stays text: =1+1 is saved as '=1+1, and `open_table` reads it as =1+1."""
    if isinstance(target, str | os.PathLike):
        with (
            writing(target) as path,
            path.open("w", encoding="utf-8-sig", newline="") as file,
        ):  # Excel needs a BOM
            write_table(file, header, rows)
        return
    csv.writer(target).writerows(map(_quoted, row) for row in itertools.chain([header], rows))


def _first_numbers(splits: Sequence[_Split], width: int) -> _Split | None:
    """Return the first row that is mostly numbers, unless what is above it could be an unknown header."""
    wide = [split for split in splits if sum(map(bool, split[2])) > width // 2 and len(split[2]) >= width]
    for row in wide:
        if 2 * sum(bool(cell and readings(cell)) for cell in row[2]) > sum(map(bool, row[2])):
            headed = any(above[0] < row[0] and above[1] == row[1] for above in wide)
            return None if headed else row
    return None


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _recognised(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """Find each column, under its own name if possible."""
    keys = [heading_key(heading) for heading in header]
    found = {}
    for column, other_names in columns.items():
        if (
            key := next((key for key in map(heading_key, [column, *other_names]) if key in keys), None)
        ) is not None:
            found[column] = keys.index(key)
    return found


def heading_key(heading: str) -> str:
    """Make "Latitude (°)" and "latitude" the same."""
    return re.sub(
        r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", unicodedata.normalize("NFKC", heading[:80]).casefold()
    )


def _quoted(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
