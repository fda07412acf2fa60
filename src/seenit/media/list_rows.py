"""What the columns of a list mean: its rows as entries, and entries as its rows."""

import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from seenit.errors import InputError
from seenit.media.crops import crop_cells, read_crop
from seenit.media.dataframes import DATAFRAME, PictureCell
from seenit.media.entries import Entry, as_typed
from seenit.media.headers import HeaderError, heading_key
from seenit.media.locating import as_written, locate_row
from seenit.media.virtual import AnyPath, HeldFile, VirtualPath
from seenit.media.walking import Skipped

if TYPE_CHECKING:  # tables bring numpy, which sending a photo to a server does not need
    from seenit.media.tables import RowBatch, Table


_COLUMNS = {
    "file": ["filename", "filepath", "path", "image", "photo", "picture"],
    "label": [],
    "lat": ["latitude"],
    "lon": ["longitude", "lng", "long"],
}
_FURTHER_COLUMNS = ("uid", "box", "outline")  # which are written only where they are used
_SAMPLES = 3
_METADATA_PREFIX = "metadata."  # on a heading, keeps a key such as "label" apart from our own columns
# What a spreadsheet saves for a formula that failed, and for a number with more digits than it shows.
_FAILED = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!|NAME\?)")
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+[1-9]\d")
_WHOLE = re.compile(r"(0|[1-9]\d*)[.,]0")


@dataclass(frozen=True)
class ListColumn:
    """How one column of a list is read."""

    heading: str
    role: str  # "file", "uid", "label", "lat", "lon", "box", "outline" or "metadata"
    samples: tuple[str, ...]  # its first values


@dataclass(frozen=True)
class UploadedList:
    """A list that came without its folder. Its rows have their files as written."""

    columns: tuple[ListColumn, ...]
    rows: list[Entry | Skipped]  # none, if no column names files
    sheets: tuple[str, ...]  # of a workbook: those that hold a list
    sheet: str | None


def read_list(
    source: Any, uid_column: str | None = None, root: AnyPath | None = None
) -> Iterator[Entry | Skipped]:
    """Yield the rows of a list or a DataFrame. Its files are relative to `root`, or else to its folder."""
    from seenit.media.tables import open_table

    path = source if isinstance(source, AnyPath) else HeldFile.of(DATAFRAME, b"")
    _refuse_unread(path.name)
    is_loose = isinstance(path, VirtualPath) and isinstance(path.store, HeldFile)
    find = partial(locate_row, folder=root or (Path() if is_loose else path.parent))
    names = _column_names({"uid": uid_column})
    with open_table(source, _sought(names), ["file", *filter(None, [uid_column])]) as table:
        for batch in table:
            yield from _entries(batch, names, find, path)


def read_uploaded_list(content: bytes, name: str, headings: Mapping[str, str | None]) -> UploadedList:
    """`headings` gives, by role, the columns that a person has chosen."""
    from seenit.media.tables import open_table

    _refuse_unread(name)
    names, chosen = _column_names(headings), list(filter(None, headings.values()))
    opening = partial(open_table, content, name=name, any_sheet=True)
    with ExitStack() as stack:
        # The column of files alone says which sheets are lists. At worst, no heading is one of ours.
        for columns, required in ((_sought(names), [names["file"]]), (_sought(names), chosen), ({}, [])):
            try:
                table = stack.enter_context(opening(columns, required))
                break
            except HeaderError:
                if required == chosen != [] or not columns:
                    raise
        if missing := [each for each in chosen if each not in table.columns]:
            raise InputError(f"{table.name} has no column {missing[0]!r}.")
        batches = list(table)
        rows = (row for batch in batches for row in _entries(batch, names, as_written))
        named = list(rows) if names["file"] in table.columns else []
        return UploadedList(_columns(table, batches[:1], names), named, table.sheets, table.sheet)


def _refuse_unread(name: str) -> None:
    if name.lower().endswith(".numbers"):
        raise HeaderError(f"{name} is in a format that only Numbers reads: export it as Excel or CSV.")


def _column_names(headings: Mapping[str, str | None]) -> dict[str, str]:
    """Return the name under which the table knows each role's column."""
    return {role: headings.get(role) or role for role in (*_COLUMNS, *_FURTHER_COLUMNS)}


def _sought(names: Mapping[str, str]) -> dict[str, list[str]]:
    return {name: _COLUMNS.get(name, []) for name in names.values()}


def _columns(table: "Table", first: Sequence["RowBatch"], names: Mapping[str, str]) -> tuple[ListColumn, ...]:
    roles = {
        table.columns[name]: role for role, name in reversed(list(names.items())) if name in table.columns
    }
    columns = []
    for index, heading in enumerate(table.header):
        cells = (cell for batch in first for cell in batch.texts(index) if cell)
        samples, role = tuple(islice(cells, _SAMPLES)), roles.get(index, "metadata")
        if role in ("box", "outline") and samples and not read_crop(samples[0], role == "box"):
            role = "metadata"
        columns += [ListColumn(heading, role, samples)] * bool(heading)
    return tuple(columns)


def _entries(
    batch: "RowBatch",
    names: Mapping[str, str],
    find: Callable[[str], AnyPath],
    listed_in: AnyPath | None = None,
) -> Iterator[Entry | Skipped]:
    table = batch.table
    keys = [heading.removeprefix(_METADATA_PREFIX) for heading in table.others]
    own = {role: batch.texts(names[role]) for role in ("file", "label", *_FURTHER_COLUMNS)}
    if all(map(_WHOLE.fullmatch, filter(None, own["uid"]))):  # as pandas writes numbers, if one is missing
        own["uid"] = [each[:-2] for each in own["uid"]]
    columns = *own.values(), *map(batch.texts, table.others.values())
    for line, position, picture, *cells in zip(
        batch.lines, _positions(batch), _pictures(batch), *columns, strict=True
    ):
        file, label, uid, box, polygon, *values = ("" if _FAILED.fullmatch(each) else each for each in cells)
        if not picture and (not file or "\0" in file):
            yield Skipped(as_written(table.name), str(table.error(line, "the row names no file")))
            continue
        if _ROUNDED.fullmatch(uid):  # things whose numbers differ further on would become one item
            raise table.error(line, f"the uid {uid} has lost digits: format its column as text")
        metadata = {key: as_typed(value) for key, value in zip(keys, values, strict=True) if value}
        outline = None
        for role, cell in (("box", box), ("outline", polygon)):
            try:
                crop = read_crop(cell, role == "box")
            except InputError as error:
                raise table.error(line, str(error)) from None
            outline = crop or outline
            if cell and crop is None:
                metadata[table.header[table.columns[role]]] = as_typed(cell)
        try:
            path = picture or find(file)
        except InputError as error:
            yield Skipped(as_written(file), str(error))
            continue
        label, uid = as_typed(label), as_typed(uid)
        yield Entry(path, label or None, position, metadata, uid or None, outline, listed_in)


def _pictures(batch: "RowBatch") -> list[VirtualPath | None]:
    """Return the picture that each row holds itself, under any heading that means its file."""
    headings = ["file", *_COLUMNS["file"]]
    columns = (batch.cells(at) for at, each in enumerate(batch.table.header) if heading_key(each) in headings)
    rows = zip(batch.lines, *columns, strict=True)
    return [next((cell.file for cell in row if isinstance(cell, PictureCell)), None) for row in rows]


def write_list(target: str | os.PathLike[str] | TextIO, entries: Sequence[Entry]) -> None:
    """Write a list that `read_list` reads back. Metadata that is not text is written as JSON."""
    from seenit.media.tables import write_table

    def heading(key: str) -> str:
        is_ours = key in _COLUMNS or heading_key(key) in _FURTHER_COLUMNS
        return _METADATA_PREFIX * (is_ours or key.startswith(_METADATA_PREFIX) or not key) + key

    keys = list(dict.fromkeys(key for entry in entries for key in entry.metadata))
    further = [(entry.uid, *crop_cells(entry.outline)) for entry in entries]
    used = [any(cells[column] for cells in further) for column in range(len(_FURTHER_COLUMNS))]
    rows = (
        [str(entry.path), entry.label, *(entry.position or (None, None)), *compress(cells, used)]
        + [_cell(entry.metadata.get(key)) for key in keys]
        for entry, cells in zip(entries, further, strict=True)
    )
    write_table(target, [*_COLUMNS, *compress(_FURTHER_COLUMNS, used), *map(heading, keys)], rows)


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value


def _positions(batch: "RowBatch") -> Iterator[tuple[float, float] | None]:
    latitudes = batch.numbers("lat", optional=True, limit=90).tolist()
    longitudes = batch.numbers("lon", optional=True, limit=180).tolist()
    for line, latitude, longitude in zip(batch.lines, latitudes, longitudes, strict=True):
        if math.isnan(latitude) != math.isnan(longitude):
            raise batch.table.error(line, "a position needs both lat and lon, but one is missing")
        yield None if math.isnan(latitude) else (latitude, longitude)
