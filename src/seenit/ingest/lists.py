"""A list that travels without its folder: matching its rows to photos by name, and writing one from items."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Generic, TypeVar

from seenit.ingest.destination import Destination
from seenit.ingest.sources import with_rows_joined
from seenit.media.entries import Entry
from seenit.media.list_rows import ListColumn, read_uploaded_list
from seenit.media.locating import as_written
from seenit.media.virtual import AnyPath
from seenit.records.items import Item, Polygon, Position, is_upload_name
from seenit.records.options import checked_uid

Named = TypeVar("Named")


@dataclass(frozen=True)
class ListedPhoto:
    """What a list says of one photo: the fields of its entry in a batch."""

    name: str | None  # as it was given; None for a row about what the collection has already
    uid: str | None
    label: str | None
    metadata: dict[str, Any]
    position: Position | None
    outline: Polygon | None = None
    item: int | None = None
    picture: int | None = None


@dataclass(frozen=True)
class ListPreview:
    """A list as it would be added."""

    rows: int
    columns: tuple[ListColumn, ...]
    entries: tuple[ListedPhoto, ...]
    problems: tuple[str, ...]  # why each other row is left out
    unlisted: tuple[str, ...]  # the photos that no row names
    sheets: tuple[str, ...] = ()  # of a workbook: those that hold a list
    sheet: str | None = None  # the one that was read


def match_list(
    collection: Destination,
    content: bytes,
    name: str,
    names: Sequence[str],
    headings: Mapping[str, str | None],
) -> ListPreview:
    """Match a list's rows to the `names` of photos, or else to what the collection holds."""
    uploaded = read_uploaded_list(content, name, headings)
    rows = uploaded.rows
    given = _ByName(dict.fromkeys(names), str)
    matches = {row.path: given.find(str(row.path)) for row in rows if isinstance(row, Entry)}
    # Two spellings of one photo's name are rows of one file.
    named = [
        replace(row, path=Path(found[0]))
        if isinstance(row, Entry) and len(found := matches[row.path]) == 1
        else row
        for row in rows
    ]
    taken: dict[AnyPath, str] = {Path(found[0]): found[0] for found in matches.values() if len(found) == 1}
    entries: dict[object, ListedPhoto] = {}
    problems, waiting = [], []
    for row in with_rows_joined(named):
        if not isinstance(row, Entry):
            problems.append(row.cause)
        elif row.path in taken:
            entries[row.path] = _listed(row, taken[row.path])
        elif matches[row.path]:
            problems.append(
                f"{row.path} could be any of {len(matches[row.path])} photos: name its folder too."
            )
        else:
            waiting.append(row)
    for row, entry in zip(waiting, _among_items(collection, waiting), strict=True):
        if entry is None:
            problems.append(f"{row.path} is not among the photos.")
        else:
            entries[entry.picture or entry.uid] = entry
    used = {each for found in matches.values() for each in found}
    unlisted = tuple(each for each in dict.fromkeys(names) if each not in used)
    matched = tuple(entries.values()), tuple(problems), unlisted
    return ListPreview(len(rows), uploaded.columns, *matched, uploaded.sheets, uploaded.sheet)


def _listed(row: Entry, name: str | None) -> ListedPhoto:
    outline = None if name is None else row.outline  # only the photo itself can be cut again
    return ListedPhoto(name, checked_uid(row.uid), row.label, row.metadata, row.position, outline)


def _among_items(collection: Destination, rows: Sequence[Entry]) -> Iterable[ListedPhoto | None]:
    """A row that comes without its photo is about the item with its uid, or with a file of its name."""
    if not rows:
        return
    items = list(collection.items())
    uids = {item.uid for item in items if item.uid}
    stored = _ByName((each for item in items for each in item.by_picture() if each.source), _file_of)
    for row in rows:
        entry = _listed(row, None)
        if entry.uid in uids:
            yield entry
        elif len(found := stored.find(str(row.path), strictly=True)) == 1 and not (
            entry.uid and found[0].uid
        ):
            yield replace(entry, item=found[0].id, picture=found[0].picture)
        else:
            yield None


class _ByName(Generic[Named]):
    """Finds files as people name them: in any letter case, from any folder above, even without a suffix."""

    def __init__(self, files: Iterable[Named], path_of: Callable[[Named], str]) -> None:
        self._named: dict[str, list[tuple[list[str], Named]]] = {}
        self._stems: dict[str, list[tuple[list[str], Named]]] = {}
        for file in files:
            *folders, name = _parts(path_of(file))
            self._named.setdefault(name, []).append((folders, file))
            self._stems.setdefault(PurePosixPath(name).stem, []).append((folders, file))

    def find(self, path: str, strictly: bool = False) -> list[Named]:
        """Return the files that share most of the path's end. If `strictly`, none whose folder is another."""
        *folders, name = _parts(path)
        ranked = []
        for other, file in self._named.get(name) or self._stems.get(name) or []:
            same = [a == b for a, b in zip(reversed(folders), reversed(other), strict=False)]
            if all(same) or not strictly:
                ranked.append(((all(same), [*same, False].index(False), folders == other), file))
        best = max((rank for rank, _ in ranked), default=None)
        # Where folders differ, a name that several have, such as front.jpg, says nothing.
        found = [file for rank, file in ranked if rank == best]
        return found if best and (best[0] or best[1]) else []


def _parts(path: str) -> list[str]:
    parts = re.split(r"[/\\]+", unicodedata.normalize("NFC", path).casefold())
    return [part for part in parts if part not in ("", ".", "..")] or [""]


def _file_of(item: Item) -> str:
    source = item.source or ""
    return source.split("/", 2)[2] if is_upload_name(source) else source


def entries_of(items: Iterable[Item], prefix: str) -> list[Entry]:
    """Return a row for each picture that has a file. An item of several gets a uid, to hold them together."""
    entries: list[Entry] = []
    for item in items:
        uid = item.uid or (f"item-{item.id}" if len(item.pictures) > 1 else None)
        entries += (
            Entry(
                as_written(_file_of(each).removeprefix(prefix)),
                item.label,
                item.position,
                item.metadata,
                uid,
                each.shown.outline,
            )
            for each in item.by_picture()
            if each.source
        )
    return entries
