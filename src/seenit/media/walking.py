"""The files in a folder, be that on a disk, in an archive or at a URL."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seenit.errors import InputError
from seenit.media.files import unreadable
from seenit.media.locating import is_archive_name
from seenit.media.moments import Moment
from seenit.media.virtual import AnyPath, VirtualPath
from seenit.system.folders import DATABASE_FILE

_LITTER = {
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "recycler", "system volume information"),
    *("__macosx", "icon\r", "network trash folder", "lost+found"),
    *("@eadir", "#recycle", "#snapshot", "@sharesnap", "@tmp"),  # Synology
    *("@recycle", "@recently-snapshot", "@__thumb", "@transcode"),  # QNAP
    *("~snapshot", "~snapsht", "network recycle bin"),  # NetApp, and older NAS boxes
}
_SHADOW_COPY = re.compile(r"@GMT-\d{4}(\.\d\d){2}-\d\d(\.\d\d){2}")  # Windows' "previous versions"
_DEEPEST_URL = 40  # folders: a server may follow a link in a circle


@dataclass(frozen=True)
class Skipped:
    """Something that was named or found, but is no file to read."""

    path: AnyPath
    cause: str  # a sentence that starts with the path


def walk(top: AnyPath) -> Iterator[AnyPath | Skipped]:
    """Yield a file, or those of a folder by name, to any depth. Litter is left out without a word."""
    waiting, visited = [top], set[object]()
    while waiting:
        path = waiting.pop()
        found = _on_disk(path, visited) if isinstance(path, Path) else _in_store(path, path is top)
        if isinstance(found, list):
            shown = (each for each in found if not _is_litter(each.name))
            waiting += sorted(shown, key=lambda each: _by_number(each.name), reverse=True)
        elif found:
            yield Skipped(path, found)
        elif is_archive_name(path.name):
            within = isinstance(path, VirtualPath) and not path.store.is_remote
            cure = "inside another: unpack the outer one" if within else "in a folder: name it by itself"
            yield Skipped(path, f"{path} is an archive {cure}.")
        else:
            yield path


def _on_disk(path: Path, visited: set[object]) -> list[AnyPath] | str | None:
    """Return what a folder holds, why a path is skipped, or None for a file."""
    try:
        status = path.stat()
        children: list[AnyPath] | None = list(path.iterdir()) if stat.S_ISDIR(status.st_mode) else None
    except OSError as error:
        moment = Moment.named(path)
        return None if moment and Path(str(moment.video)).is_file() else str(unreadable(path, error))
    if children is None:
        return None if stat.S_ISREG(status.st_mode) else f"{path} is not an ordinary file."
    if any(each.name == DATABASE_FILE for each in children):  # opening its files would drop SQLite's locks
        return [] if visited else f"{path} is a collection, not a folder of photos."
    if (identity := _identity(path, status)) in visited:
        return f"{path} leads, through a link, to a folder that was already read."
    visited.add(identity)
    return children


def _in_store(path: VirtualPath, is_top: bool) -> list[AnyPath] | str | None:
    if is_top and path.store.is_remote and is_photo_name(path.name):
        return None  # to ask about each row of a list in turn would take long
    try:
        keys = path.store.children(path.key)
    except InputError as error:
        return str(error)
    if keys and path.store.is_remote and path.key.count("/") > _DEEPEST_URL:
        return f"{path} lies more than {_DEEPEST_URL} folders deep."
    return None if keys is None else [VirtualPath(path.store, key) for key in keys]


def is_photo_name(name: str) -> bool:
    return name.lower().endswith((".jpg", ".jpeg", ".heic", ".png", ".webp", ".tif", ".tiff"))


def _identity(folder: Path, status: os.stat_result) -> object:
    """Some network and FUSE file systems give every folder the inode 0."""
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER or _SHADOW_COPY.fullmatch(name) is not None


def _by_number(name: str) -> tuple[str, str]:
    """Put frame9 before frame10, as file managers do: a folder's order may be that of a route."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name), name
