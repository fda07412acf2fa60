"""Turns the files, folders and CSV lists that a user names into one entry a file, and writes such lists."""

import json
import math
import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO

from seenit.errors import InputError
from seenit.media.animations import is_animation
from seenit.media.crops import Points, crop_cells, read_crop
from seenit.media.files import path_of, printable, unreadable
from seenit.media.formats import starts_video
from seenit.media.moments import Moment
from seenit.system.folders import DATABASE_FILE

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
_LIST_SUFFIXES = {".csv", ".tsv", ".tab", ".txt"}
_SPREADSHEET_SUFFIXES = {".xlsx", ".xls", ".ods", ".numbers"}
_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".heic"}  # too common to be worth opening in `is_video`
_LITTER = {
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "recycler", "system volume information"),
    *("__macosx", "icon\r", "network trash folder", "lost+found"),
    *("@eadir", "#recycle", "#snapshot", "@sharesnap", "@tmp"),  # Synology
    *("@recycle", "@recently-snapshot", "@__thumb", "@transcode"),  # QNAP
    *("~snapshot", "~snapsht", "network recycle bin"),  # NetApp, and older NAS boxes
}
_SHADOW_COPY = re.compile(r"@GMT-\d{4}(\.\d\d){2}-\d\d(\.\d\d){2}")  # Windows' "previous versions"


@dataclass(frozen=True)
class Entry:
    """A file that should hold a photo or a video."""

    path: Path  # as it was named, so perhaps relative
    label: str | None = None
    position: tuple[float, float] | None = None  # latitude and longitude, from a list
    metadata: dict[str, Any] = field(default_factory=dict)  # a list's other columns, without empty cells
    uid: str | None = None
    outline: Points | None = None  # round the thing, or its box's corners


@dataclass(frozen=True)
class ListColumn:
    """How one column of a list is read."""

    heading: str
    role: str  # "file", "uid", "label", "lat", "lon", "box", "outline" or "metadata"
    samples: tuple[str, ...]  # its first values


@dataclass(frozen=True)
class Skipped:
    """Something that was named or found, but is no file to read."""

    path: Path
    cause: str  # a sentence that starts with the path


def expand(
    paths: Paths, label_from: LabelFrom | None = None, uid_column: str | None = None
) -> Iterator[Entry | Skipped]:
    """Yield the files in the order given: a folder's by name, to any depth, and a list's by row.

    Hidden files, system litter, recycle bins and snapshots in folders are left out without a word.
    `label_from` labels the files that have no label after their own name or their folder's. A list that
    cannot be read raises `InputError`.
    """
    check_label_from(label_from)
    for path in paths_in(paths):
        for named in read_list(path, uid_column) if is_list(path) else [Entry(path)]:
            for found in _walk(named) if isinstance(named, Entry) else [named]:
                yield labelled(found, label_from) if isinstance(found, Entry) else found


def paths_in(paths: Paths) -> list[Path]:
    """Take one path, or any number. Text is one path, never a run of one-letter ones."""
    several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    named: list[Any] = list(paths) if several else [paths]  # type: ignore[arg-type]
    for path in named:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):  # "" would be the current folder
            raise InputError(f"{path!r:.80} is not a path.")
    return [Path(path) for path in named]


def check_label_from(label_from: object) -> None:
    if label_from not in (None, "name", "folder"):
        raise InputError(f"Labels can be taken from 'name' or 'folder', not from {label_from!r}.")


def is_list(path: Path) -> bool:
    return path.suffix.lower() in _LIST_SUFFIXES | _SPREADSHEET_SUFFIXES and not path.is_dir()


def is_video(path: str | os.PathLike[str]) -> bool:
    """Tell by its first bytes whether a file is a video. One that cannot be read is not."""
    path = Path(path)
    try:
        if path.suffix.lower() in _PHOTO_SUFFIXES or not path.is_file():
            return False
        with path.open("rb") as file:
            return starts_video(file.read(400)) or is_animation(file)
    except OSError:
        return False


def read_list(path: Path, uid_column: str | None = None) -> Iterator[Entry | Skipped]:
    """Yield the rows of a CSV list. Its files are relative to the list's own folder."""
    from seenit.media.tables import open_table

    _refuse_workbook(path)
    names = _column_names({"uid": uid_column})
    with open_table(path, _sought(names), ["file", *filter(None, [uid_column])]) as table:
        for batch in table:
            for row in _entries(batch, names):
                yield (
                    replace(row, path=_located(str(row.path), path.parent)) if isinstance(row, Entry) else row
                )


def read_uploaded_list(
    content: bytes, name: str, headings: Mapping[str, str | None]
) -> tuple[tuple[ListColumn, ...], list[Entry | Skipped]]:
    """Return a list's columns, and its rows with their files as written. Without a column of files, no rows.

    `headings` gives, by role, the columns that a person has chosen.
    """
    from seenit.media.tables import open_table

    _refuse_workbook(Path(name))
    names, chosen = _column_names(headings), list(filter(None, headings.values()))
    with ExitStack() as stack:
        try:
            table = stack.enter_context(open_table(content, _sought(names), chosen, name=name))
        except InputError:
            if chosen:
                raise
            table = stack.enter_context(open_table(content, {}, name=name))  # no heading is one of ours
        batches = list(table)
        rows = (row for batch in batches for row in _entries(batch, names))
        return _columns(table, batches[:1], names), list(rows) if names["file"] in table.columns else []


def _refuse_workbook(path: Path) -> None:
    if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
        raise InputError(f'{path} is a workbook: save its sheet as "CSV UTF-8" and give that file.')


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


def _entries(batch: "RowBatch", names: Mapping[str, str]) -> Iterator[Entry | Skipped]:
    table = batch.table
    keys = [heading.removeprefix(_METADATA_PREFIX) for heading in table.others]
    own = (batch.texts(names[role]) for role in ("file", "label", *_FURTHER_COLUMNS))
    for line, position, file, label, uid, box, polygon, *values in zip(
        batch.lines, _positions(batch), *own, *map(batch.texts, table.others.values()), strict=True
    ):
        if not file or "\0" in file:
            yield Skipped(Path(table.name), str(table.error(line, "the row names no file")))
            continue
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
        yield Entry(Path(file), _as_typed(label) or None, position, metadata, _as_typed(uid) or None, outline)


def write_list(target: str | os.PathLike[str] | TextIO, entries: Sequence[Entry]) -> None:
    """Write a list that `read_list` reads back. Metadata that is not text is written as JSON."""
    from seenit.media.tables import heading_key, write_table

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


def _located(file: str, folder: Path) -> Path:
    """Find a listed file, though the list was made on Windows, or on a Mac, which stores accents apart."""
    forward = str(path_of(file)).replace("\\", "/") if "\\" in file else file
    spellings = dict.fromkeys(
        [file, forward, *(unicodedata.normalize(form, forward) for form in ("NFC", "NFD"))]
    )
    paths = [folder / spelling for spelling in spellings]
    return next(filter(os.path.exists, paths), paths[0]) if len(paths) > 1 else paths[0]


def _walk(top: Entry) -> Iterator[Entry | Skipped]:
    waiting, visited = [top], set[object]()
    while waiting:
        yield from _visit(waiting.pop(), waiting, visited)


def _visit(entry: Entry, waiting: list[Entry], visited: set[object]) -> Iterator[Entry | Skipped]:
    """Yield a file, or put a folder's contents on the stack `waiting`."""
    path = entry.path
    try:
        status = path.stat()
        names = [child.name for child in path.iterdir()] if stat.S_ISDIR(status.st_mode) else None
    except OSError as error:
        moment = Moment.named(path)
        yield (
            entry
            if moment and Path(str(moment.video)).is_file()
            else Skipped(path, str(unreadable(path, error)))
        )
        return
    if names is None:
        yield entry if stat.S_ISREG(status.st_mode) else Skipped(path, f"{path} is not an ordinary file.")
    elif DATABASE_FILE in names:  # opening its files would drop the locks that SQLite holds on them
        yield from [] if visited else [Skipped(path, f"{path} is a collection, not a folder of photos.")]
    elif (identity := _identity(path, status)) in visited:
        yield Skipped(path, f"{path} leads, through a link, to a folder that was already read.")
    else:
        visited.add(identity)
        shown = (name for name in names if not _is_litter(name))
        waiting += (replace(entry, path=path / name) for name in sorted(shown, key=_by_number, reverse=True))


def _identity(folder: Path, status: os.stat_result) -> object:
    """Some network and FUSE file systems give every folder the inode 0."""
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER or _SHADOW_COPY.fullmatch(name) is not None


def _by_number(name: str) -> tuple[str, str]:
    """Put frame9 before frame10, as file managers do: a folder's order may be that of a route."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name), name


def labelled(entry: Entry, label_from: LabelFrom | None) -> Entry:
    if entry.label is not None or label_from is None:
        return entry
    return replace(entry, label=name_from(entry.path, label_from))


def name_from(path: Path, part: str) -> str | None:
    """Return a file's "name", without its suffix, or else that of its folder."""
    return _as_typed(printable(path.stem if part == "name" else path.parent.resolve().name)) or None


def _as_typed(text: str) -> str:
    """Spell accents and spaces as keyboards do, so that labels that look the same are the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "")
