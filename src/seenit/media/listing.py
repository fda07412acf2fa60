"""Turns the files, folders, archives and lists that a user names into one entry a file, and writes lists."""

import json
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO

from seenit.errors import InputError, LimitError
from seenit.media.animations import is_animation
from seenit.media.bombs import MAX_MEMBERS
from seenit.media.crops import Points, crop_cells, read_crop
from seenit.media.dataframes import DATAFRAME, PictureCell, is_dataframe
from seenit.media.files import printable
from seenit.media.formats import starts_video
from seenit.media.headers import HeaderError, heading_key
from seenit.media.locating import as_written, locate, locate_row
from seenit.media.virtual import AnyPath, HeldFile, VirtualPath
from seenit.media.walking import Skipped, walk
from seenit.media.workbooks import split_sheet

if TYPE_CHECKING:  # tables bring numpy, which sending a photo to a server does not need
    from seenit.media.tables import RowBatch, Table

LabelFrom = Literal["name", "folder"]
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_COLUMNS = {
    "file": ["filename", "filepath", "path", "image", "photo", "picture"],
    "label": [],
    "lat": ["latitude"],
    "lon": ["longitude", "lng", "long"],
}
_FURTHER_COLUMNS = ("uid", "box", "outline")  # which are written only where they are used
_SAMPLES = 3
_METADATA_PREFIX = "metadata."  # on a heading, keeps a key such as "label" apart from our own columns
_LIST_SUFFIXES = {
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".parquet",
    ".xlsx",
    ".xlsm",
    ".xlsb",
    ".xls",
    ".ods",
    ".numbers",
}
_VIDEO_SUFFIXES = re.compile(
    r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|flv|ogv|wmv|asf|mpe?g|vob|m?2?ts|mxf|y4m)", re.IGNORECASE
)
# What a spreadsheet saves for a formula that failed, and for a number with more digits than it shows.
_FAILED = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!|NAME\?)")
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+[1-9]\d")
_WHOLE = re.compile(r"(0|[1-9]\d*)[.,]0")
_MOST_LISTS_TRIED = 20  # in an archive
_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".heic"}  # too common to be worth opening in `is_video`


@dataclass(frozen=True)
class Entry:
    """A file that should hold a photo or a video."""

    path: AnyPath  # as it was named, so perhaps relative
    label: str | None = None
    position: tuple[float, float] | None = None  # latitude and longitude, from a list
    metadata: dict[str, Any] = field(default_factory=dict)  # a list's other columns, without empty cells
    uid: str | None = None
    outline: Points | None = None  # round the thing, or its box's corners
    listed_in: AnyPath | None = field(default=None, compare=False)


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


def expand(
    paths: Paths,
    label_from: LabelFrom | None = None,
    uid_column: str | None = None,
    root: AnyPath | None = None,
) -> Iterator[Entry | Skipped]:
    """Yield the files in the order given: a folder's by name, to any depth, and a list's by row.

    Hidden files, system litter, recycle bins and snapshots in folders are left out without a word.
    `label_from` labels the files that have no label after their own name or their folder's. A list that
    cannot be read raises `InputError`. Its files are relative to `root`, or else to its own folder.
    `paths` may also be a DataFrame.
    """
    check_label_from(label_from)
    for source in [paths] if is_dataframe(paths) else paths_in(paths):
        for found in _entries_at(source, uid_column, root):
            yield labelled(found, label_from) if isinstance(found, Entry) else found


def _entries_at(source: Any, uid_column: str | None, root: AnyPath | None) -> Iterable[Entry | Skipped]:
    if not isinstance(source, AnyPath) or is_list(source):
        return (found for row in read_list(source, uid_column, root) for found in _walked(row))
    found = _walked(Entry(source))
    return _with_own_list(source, list(found), uid_column) if is_archive(source) else found


def _walked(row: Entry | Skipped) -> Iterator[Entry | Skipped]:
    if isinstance(row, Skipped):
        yield row
        return
    for found in walk(row.path):
        yield found if isinstance(found, Skipped) else row if found is row.path else replace(row, path=found)


def _with_own_list(
    archive: AnyPath, found: list[Entry | Skipped], uid_column: str | None
) -> list[Entry | Skipped]:
    """Let the list that lies nearest to an archive's top describe its files. The others follow its rows."""
    tables = [each.path for each in found if isinstance(each, Entry) and is_list(each.path)]
    tables = sorted((each for each in tables if each.suffix.lower() != ".txt"), key=_depth)
    lists: dict[AnyPath, list[Entry | Skipped]] = {}
    for table in tables[:_MOST_LISTS_TRIED]:
        if any(_depth(each) < _depth(table) for each in lists):
            break
        with suppress(HeaderError):
            lists[table] = list(islice(_entries_at(table, uid_column, None), MAX_MEMBERS + 1))
        if len(lists.get(table, ())) > MAX_MEMBERS:
            raise LimitError(
                f"{table} has more rows than the {MAX_MEMBERS:,} files that an archive may hold."
            )
    if len(lists) > 1:
        first, second = (each.name for each in islice(lists, 2))
        raise InputError(
            f"{archive} holds several lists, such as {first} and {second}: name one, as {next(iter(lists))}."
        )
    if uid_column and not lists:
        raise InputError(f"{archive} holds no list with the columns 'file' and {uid_column!r}.")
    rows = [row for each in lists.values() for row in each]
    named = {*lists, *(row.path for row in rows)}
    return rows + [each for each in found if each.path not in named]


def _depth(path: AnyPath) -> int:
    return str(path).count("/")


def paths_in(paths: Paths) -> list[AnyPath]:
    """Take one path or URL, or any number. Text is one path, never a run of one-letter ones."""
    several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    named: list[Any] = list(paths) if several else [paths]  # type: ignore[arg-type]
    for path in named:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):  # "" would be the current folder
            raise InputError(f"{path!r:.80} is not a path.")
    return [locate(path) for path in named]


def check_label_from(label_from: object) -> None:
    if label_from not in (None, "name", "folder"):
        raise InputError(f"Labels can be taken from 'name' or 'folder', not from {label_from!r}.")


def is_list(path: AnyPath) -> bool:
    suffix = os.path.splitext(split_sheet(path.name)[0])[1]  # noqa: PTH122 (a Path costs more)
    return suffix.lower() in _LIST_SUFFIXES and not path.is_dir()


def is_archive(path: AnyPath) -> bool:
    """Tell whether a path is the top of an archive."""
    return isinstance(path, VirtualPath) and not path.key and not path.store.is_remote and path.is_dir()


def is_video(path: str | os.PathLike[str]) -> bool:
    """Tell by its first bytes whether a file is a video. One that cannot be read is not.

    One that would have to be fetched is judged by its name.
    """
    if isinstance(path, VirtualPath):
        return _VIDEO_SUFFIXES.fullmatch(path.suffix) is not None
    path = Path(path)
    try:
        if path.suffix.lower() in _PHOTO_SUFFIXES or not path.is_file():
            return False
        with path.open("rb") as file:
            return starts_video(file.read(400)) or is_animation(file)
    except OSError:
        return False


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
        metadata = {key: _as_typed(value) for key, value in zip(keys, values, strict=True) if value}
        outline = None
        for role, cell in (("box", box), ("outline", polygon)):
            try:
                crop = read_crop(cell, role == "box")
            except InputError as error:
                raise table.error(line, str(error)) from None
            outline = crop or outline
            if cell and crop is None:
                metadata[table.header[table.columns[role]]] = _as_typed(cell)
        try:
            path = picture or find(file)
        except InputError as error:
            yield Skipped(as_written(file), str(error))
            continue
        label, uid = _as_typed(label), _as_typed(uid)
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


def labelled(entry: Entry, label_from: LabelFrom | None) -> Entry:
    if entry.label is not None or label_from is None:
        return entry
    return replace(entry, label=name_from(entry.path, label_from))


def name_from(path: AnyPath, part: str) -> str | None:
    """Return a file's "name", without its suffix, or else that of its folder."""
    folder = path.parent.resolve() if isinstance(path, Path) and part != "name" else path.parent
    return _as_typed(printable(path.stem if part == "name" else folder.name)) or None


def _as_typed(text: str) -> str:
    """Spell accents and spaces as keyboards do, so that labels that look the same are the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "")
