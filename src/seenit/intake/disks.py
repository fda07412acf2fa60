"""Whose disk a file is on, so that one which is only out of reach is never taken for deleted.

A source is a plain path if the file is on the collection's own machine, and `MACHINE:path` if it came from
another. A stamp ends with the file's mount point, unless that is the root.
"""

import functools
import os
import platform
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from seenit.errors import InputError
from seenit.media.files import path_of, printable, stamp_of
from seenit.records import Item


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


def stamper() -> Callable[[str | os.PathLike[str]], str | None]:
    """Return a function like `stamp_of` that also notes the file's disk. It remembers each folder's."""
    disk_of = functools.cache(_disk_of)

    def stamp(path: str | os.PathLike[str]) -> str | None:
        plain = stamp_of(path)
        return plain and plain + disk_of(os.path.dirname(path))  # noqa: PTH120 (ten times faster)

    return stamp


def _disk_of(folder: str) -> str:
    real = Path(os.path.realpath(folder))
    mounts = (each for each in (real, *real.parents) if each != each.parent and os.path.ismount(each))
    return next((f":{printable(str(mount))}" for mount in mounts), "")


def absent_disk(item: Item) -> Path | None:
    """Return the mount point of an item's file, if nothing is mounted there now."""
    mount = re.fullmatch(r"\d+:-?\d+:(.+)", item.stamp or "", re.DOTALL)
    return path_of(mount[1]) if mount and not os.path.ismount(path_of(mount[1])) else None


def own_file(item: Item, prefix: str) -> Path | None:
    """Return the path of an item's file, if it was read on the machine whose sources have this `prefix`."""
    if item.source is None or item.stamp is None or not item.source.startswith(prefix):
        return None
    return path if (path := path_of(item.source.removeprefix(prefix))).is_absolute() else None


def left_of(item: Item, prefix: str) -> Path | None:
    """Return the part of the path of an item's file that still exists, if the file is known not to.

    Behind a broken link or a locked folder, or on another machine, it may.
    """
    if (path := own_file(item, prefix)) is None:
        return None
    for nearest in (path, *path.parents):
        try:
            nearest.lstat()
            return nearest if nearest is not path and nearest.exists() else None
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError):
            return None
    return None  # not even its drive is there
