"""Turns the files, folders, archives and lists that a user names into one entry a file."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from seenit.errors import InputError, LimitError
from seenit.media.animations import is_animation
from seenit.media.bombs import MAX_MEMBERS
from seenit.media.dataframes import is_dataframe
from seenit.media.entries import Entry, LabelFrom, check_label_from, labelled
from seenit.media.formats import starts_video
from seenit.media.headers import HeaderError
from seenit.media.list_rows import read_list
from seenit.media.locating import locate
from seenit.media.virtual import AnyPath, VirtualPath
from seenit.media.walking import Skipped, walk
from seenit.media.workbooks import split_sheet

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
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
_MOST_LISTS_TRIED = 20  # in an archive
_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".heic"}  # too common to be worth opening in `is_video`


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
