"""Whose disk a file is on, so that one which is only out of reach is never taken for deleted.

A source is a plain path if the file is on the collection's own machine, and `MACHINE:path` if it came from
another. A stamp is `SIZE:MODIFIED~CHANGED`, and then `@VOLUME:MOUNT_POINT` unless the file is on the root
file system. Those of format 1 lack `~CHANGED` and `@VOLUME`. A member of an archive has the archive's disk.
"""

import functools
import os
import platform
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from seenit.errors import InputError
from seenit.ingest.destination import Destination, pictures_in
from seenit.ingest.volumes import volume_id
from seenit.media.files import is_url, path_of, printable, source_of, stamp_of
from seenit.media.locating import is_archive_name, locate
from seenit.media.virtual import AnyPath, VirtualPath
from seenit.records.items import Item

_STAMP = re.compile(r"(?P<file>\d+:-?\d+)(~-?\d+)?(@(?P<volume>[0-9a-f]+))?(:(?P<mount>.+))?", re.DOTALL)
_NEIGHBOURS, _NEIGHBOUR_S = 32, 10.0  # items this close in id and in time came from the same `add`


def machine_name() -> str:
    if not (name := os.environ.get("SEENIT_MACHINE")):
        return _given_name()
    if not re.fullmatch(r"[\w.-]{2,100}", name):  # one letter would be a Windows drive
        raise InputError(f"SEENIT_MACHINE must be 2 to 100 letters, digits, dots or dashes, not {name!r}.")
    return name


@functools.cache
def _given_name() -> str:
    """Many machines share a host name, and clones share an id, but few share both."""
    import machineid

    # A Mac's host name changes with its network.
    host = "mac" if sys.platform == "darwin" else printable(platform.node()).partition(".")[0]
    with suppress(machineid.MachineIdNotFound):
        return f"{host}-{machineid.hashed_id('seenit')[:6]}"
    return f"{host}-0"


class Disks:
    """What is mounted where, for the length of one `add`. No host is asked but those of the `named` files."""

    def __init__(self, collection: Destination, named: Iterable[object] = ()) -> None:
        self._collection = collection
        stores = {each.store for each in named if isinstance(each, VirtualPath) and each.store.is_lasting}
        self._tops = {source_of(top): top for top in map(VirtualPath, stores)}
        self._archive_at = functools.cache(_archive_at)
        self._mount_of = functools.cache(_mount_of)
        self._volume_at = functools.cache(volume_id)

    def stamp(self, path: str | os.PathLike[str]) -> str | None:
        """Return what changes when a file does, or is renamed, or None if the file cannot be reached."""
        if isinstance(path, VirtualPath):
            if (stamp := stamp_of(path)) is None or path.store.on_disk is None:
                return stamp
            path = path.store.on_disk
        else:
            try:
                status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
            except (OSError, ValueError):
                return None
            stamp = f"{status.st_size}:{status.st_mtime_ns}~{status.st_ctime_ns}"
        if (mount := self._mount_of(os.path.dirname(path))) is None:  # noqa: PTH120 (ten times faster)
            return stamp
        return f"{stamp}@{self._volume_at(mount) or 0}:{printable(str(mount))}"

    def file_of(self, item: Item) -> AnyPath | None:
        """Return where an item's file was read: on this machine, in an archive here, or on a named host."""
        if item.source and item.stamp and is_url(item.source):
            cuts = (found.start() for found in re.finditer("/", item.source))
            tops = [(cut, self._tops[top]) for cut in cuts if (top := item.source[:cut]) in self._tops]
            return VirtualPath(tops[-1][1].store, item.source[tops[-1][0] + 1 :]) if tops else None
        if (path := own_file(item, self._collection.source_prefix)) is None:
            return None
        for archive in (each for each in path.parents if is_archive_name(each.name)):
            if inside := self._archive_at(archive):
                return inside / path.relative_to(archive).as_posix()
        return path

    def lacks(self, item: Item) -> bool:
        """Tell whether an item's file is known not to exist."""
        if isinstance(file := self.file_of(item), VirtualPath):
            return file.store.lacks(file.key) and not _passes_an_archive(file)
        return left_of(item, self._collection.source_prefix) is not None

    def has(self, item: Item) -> bool:
        """Tell whether the path of an item's file leads to the disk that the file was read from."""
        stamp, path = _STAMP.fullmatch(item.stamp or ""), own_file(item, self._collection.source_prefix)
        if stamp is None or path is None:
            return True
        then, now = mount_point(item), self._mount_of(str(path.parent))
        if then is not None and not os.path.isdir(path.parent):  # noqa: PTH112 (a link may have gone with it)
            now = then if os.path.ismount(then) else None
        if now is None or then is None:  # format 1 noted no drive of Windows
            return now == then or (now == Path(path.anchor) and "~" not in stamp[0])
        if stamp["volume"]:
            return stamp["volume"] == self._volume_at(now)
        return now == then and self._has_a_neighbour(item, then)

    def _has_a_neighbour(self, item: Item, mount: Path) -> bool:
        """Know the disk of an item of format 1 by an unchanged file that was added along with it."""
        ids = range(max(1, item.id - _NEIGHBOURS), item.id + _NEIGHBOURS)
        for other in pictures_in(self._collection.lookup(ids=ids)):
            stamp, path = _STAMP.fullmatch(other.stamp or ""), own_file(other, self._collection.source_prefix)
            along = abs((other.added or 0) - (item.added or 0)) < _NEIGHBOUR_S and mount_point(other) == mount
            if not (along and stamp and path):
                continue
            if (
                stamp["volume"] == self._volume_at(mount)
                if stamp["volume"]
                else stamp_of(path) == stamp["file"]
            ):
                return True
        return False


def _archive_at(path: Path) -> VirtualPath | None:
    with suppress(InputError):
        return top if isinstance(top := locate(path), VirtualPath) else None
    return None


def _passes_an_archive(file: VirtualPath) -> bool:
    """A host knows nothing of what its archives hold."""
    folder = file.parent
    while file.store.is_remote and folder.key:
        if is_archive_name(folder.name) and not folder.store.lacks(folder.key):
            return True
        folder = folder.parent
    return False


def _mount_of(folder: str) -> Path | None:
    """Return None for the root file system. The root of a Windows drive is a mount point like any other."""
    real = Path(os.path.realpath(folder))
    mounts = (each for each in (real, *real.parents) if each.drive or each != each.parent)
    return next(filter(os.path.ismount, mounts), None)


def mount_point(item: Item) -> Path | None:
    stamp = _STAMP.fullmatch(item.stamp or "")
    return path_of(stamp["mount"]) if stamp and stamp["mount"] else None


def name_on_disk(source: str, stamp: str | None) -> str:
    """Return what an item's source is while a file of another disk has its path."""
    found = _STAMP.fullmatch(stamp or "")
    volume = found and (found["volume"] or ("unknown" if found["mount"] else None))
    return f"{source} (on disk {volume or 'root'})"


def own_file(item: Item, prefix: str) -> Path | None:
    """Return the path of an item's file, if it was read on the machine whose sources have this `prefix`."""
    if item.source is None or item.stamp is None or not item.source.startswith(prefix):
        return None
    return path if (path := path_of(item.source.removeprefix(prefix))).is_absolute() else None


def left_of(item: Item, prefix: str) -> Path | None:
    """Return the part of the path of an item's file that still exists, if the file is known not to.

    Behind a broken link or a locked folder, in an archive, or on another machine, it may.
    """
    if (path := own_file(item, prefix)) is None:
        return None
    for nearest in (path, *path.parents):
        try:
            nearest.lstat()
            is_archive = is_archive_name(nearest.name) and nearest.is_file()
            return nearest if nearest is not path and nearest.exists() and not is_archive else None
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError):
            return None
    return None  # not even its drive is there
