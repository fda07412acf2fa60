"""Turning whatever a user gives to `add` into uploads."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seenit.errors import InputError
from seenit.media.files import unreadable
from seenit.media.listing import Entry, LabelFrom, expand, is_list
from seenit.options import checked_label, checked_metadata, checked_position, checked_text
from seenit.records import Outcome, Upload

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource


@dataclass(frozen=True)
class Gathered:
    """The work of one `add`."""

    entries: list[Upload | Outcome] = field(default_factory=list)  # an outcome for what is already skipped
    places: dict[Path, range] = field(default_factory=dict)  # each folder or list that was named: its entries
    alone: bool = False  # one photo was given, so its error is raised, not reported


def gather(sources: Any, defaults: Upload, label_from: LabelFrom | None) -> Gathered:
    """List everything first, so that a list with a bad row fails before any photo is added."""
    defaults = checked(defaults)
    several = isinstance(sources, Iterable) and not isinstance(
        sources, str | bytes | bytearray | memoryview | np.ndarray
    )
    entries: list[Upload | Outcome] = []
    places: dict[Path, range] = {}
    for source in sources if several else [sources]:
        if not isinstance(source, str | os.PathLike):
            entries.append(replace(defaults, photo=source))
            continue
        if source == "":  # Path would take it for the current folder
            raise InputError("A path to add is empty.")
        path, start = Path(source), len(entries)
        entries += _listed(path, defaults, label_from)
        if os.path.isdir(path) or is_list(path):  # noqa: PTH112 (Path.is_dir can raise)
            places[path] = range(start, len(entries))
    return Gathered(entries, places, alone=not several and not places)


def _listed(path: Path, defaults: Upload, label_from: LabelFrom | None) -> Iterator[Upload | Outcome]:
    for found in expand([path], None if defaults.label else label_from):
        source = source_of(found.path)
        if not isinstance(found, Entry):
            yield Outcome("skipped", source, cause=printable(found.cause))
            continue
        label = printable(found.label) if found.label else defaults.label
        metadata = defaults.metadata | found.metadata
        yield Upload(found.path, source, label, metadata, found.position or defaults.position)


def upload_of(photo: "PhotoSource") -> Upload:
    if isinstance(photo, str | os.PathLike):
        return with_digest(Upload(photo, source_of(photo), stamp=stamp_of(photo)))
    return Upload(photo)


def checked(upload: Upload) -> Upload:
    """Refuse what cannot be stored, and tidy the rest."""
    for text, what in ((upload.source, "A path"), (upload.digest, "A digest"), (upload.stamp, "A stamp")):
        checked_text(text or "", what)
    return replace(
        upload,
        source=upload.source or None,
        label=checked_label(upload.label),
        metadata=checked_metadata(upload.metadata),
        position=checked_position(upload.position),
    )


def source_of(path: str | os.PathLike[str]) -> str:
    """Return the name by which a collection knows a file: its absolute path, with links left as they are."""
    return printable(os.path.abspath(path))  # noqa: PTH100 (Path.absolute keeps "..")


def stamp_of(path: str | os.PathLike[str]) -> str | None:
    """Return what changes when a file does, or None if the file cannot be reached."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return f"{status.st_size}:{status.st_mtime_ns}"


def with_digest(upload: Upload) -> Upload:
    """Hash an upload's file or bytes, if that has not been done."""
    photo = upload.photo
    if upload.digest is None and isinstance(photo, bytes):
        return replace(upload, digest=hashlib.sha256(photo).hexdigest())
    if upload.digest is None and isinstance(photo, str | os.PathLike):
        try:
            with Path(photo).open("rb") as file:
                return replace(upload, digest=hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise unreadable(photo, error) from None
    return upload


def printable(text: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, which neither SQLite nor JSON can hold."""
    return text.encode(errors="backslashreplace").decode()
