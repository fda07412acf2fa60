"""Turns the files, folders and CSV lists that a user names into one entry a file, and writes such lists."""

import json
import math
import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO

from seenit.errors import InputError
from seenit.media.files import path_of, printable, unreadable
from seenit.media.formats import starts_video
from seenit.media.moments import Moment
from seenit.system.folders import DATABASE_FILE

if TYPE_CHECKING:  # tables bring numpy, which sending a photo to a server does not need
    from seenit.media.tables import RowBatch

LabelFrom = Literal["name", "folder"]
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_COLUMNS = {
    "file": ["filename", "filepath", "path", "image", "photo", "picture"],
    "label": [],
    "lat": ["latitude"],
    "lon": ["longitude", "lng", "long"],
}
_METADATA_PREFIX = "metadata."  # on a heading, keeps a key such as "label" apart from our own columns
_LIST_SUFFIXES = {".csv", ".tsv", ".tab", ".txt"}
_SPREADSHEET_SUFFIXES = {".xlsx", ".xls", ".ods", ".numbers"}
_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".heic", ".webp"}  # too common to be worth opening in `is_video`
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


@dataclass(frozen=True)
class Skipped:
    """Something that was named or found, but is no file to read."""

    path: Path
    cause: str  # a sentence that starts with the path


def expand(paths: Paths, label_from: LabelFrom | None = None) -> Iterator[Entry | Skipped]:
    """Yield the files in the order given: a folder's by name, to any depth, and a list's by row.

    Hidden files, system litter, recycle bins and snapshots in folders are left out without a word.
    `label_from` labels the files that have no label after their own name or their folder's. A list that
    cannot be read raises `InputError`.
    """
    check_label_from(label_from)
    for path in paths_in(paths):
        for named in read_list(path) if is_list(path) else [Entry(path)]:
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
            return starts_video(file.read(400))
    except OSError:
        return False


def read_list(path: Path) -> Iterator[Entry | Skipped]:
    """Yield the rows of a CSV list. Its files are relative to the list's own folder."""
    if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
        raise InputError(f'{path} is a workbook: save its sheet as "CSV UTF-8" and give that file.')
    from seenit.media.tables import open_table

    with open_table(path, _COLUMNS, required=["file"]) as table:
        keys = [heading.removeprefix(_METADATA_PREFIX) for heading in table.others]
        for batch in table:
            columns = [batch.texts("file"), batch.texts("label"), *map(batch.texts, table.others.values())]
            for line, position, file, label, *values in zip(
                batch.lines, _positions(batch), *columns, strict=True
            ):
                if not file or "\0" in file:
                    yield Skipped(path, str(table.error(line, "the row names no file")))
                    continue
                metadata = {key: _as_typed(value) for key, value in zip(keys, values, strict=True) if value}
                yield Entry(_located(file, path.parent), _as_typed(label) or None, position, metadata)


def write_list(target: str | os.PathLike[str] | TextIO, entries: Sequence[Entry]) -> None:
    """Write a list that `read_list` reads back. Metadata that is not text is written as JSON."""
    from seenit.media.tables import write_table

    keys = list(dict.fromkeys(key for entry in entries for key in entry.metadata))
    header = [*_COLUMNS, *(_METADATA_PREFIX * _needs_prefix(key) + key for key in keys)]
    rows = (
        [str(entry.path), entry.label, *(entry.position or (None, None))]
        + [_cell(entry.metadata.get(key)) for key in keys]
        for entry in entries
    )
    write_table(target, header, rows)


def _needs_prefix(key: str) -> bool:
    return key in _COLUMNS or key.startswith(_METADATA_PREFIX) or not key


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
    label = entry.path.stem if label_from == "name" else entry.path.parent.resolve().name
    return replace(entry, label=_as_typed(printable(label)) or None)


def _as_typed(text: str) -> str:
    """Spell accents and spaces as keyboards do, so that labels that look the same are the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "")
