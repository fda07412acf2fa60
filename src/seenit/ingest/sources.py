"""Turning whatever a user gives to `add` or `places.learn` into uploads."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seenit.errors import InputError
from seenit.media.files import printable, source_of, unreadable
from seenit.media.formats import photo_format, starts_video
from seenit.media.listing import Entry, LabelFrom, check_label_from, expand, is_list, is_video, labelled
from seenit.records.items import Outcome, Upload
from seenit.records.options import checked_label, checked_metadata, checked_position, checked_text

_HEAD_BYTES = 512


@dataclass(frozen=True)
class Gathered:
    """The files and pictures of one call. An entry that is already an outcome has been skipped."""

    entries: list[Upload | Outcome]
    later: Iterator[Upload | Outcome] | None  # the rest of a stream of pictures, too large to hold at once
    origins: list[tuple[Path, range]]  # the numbers of the entries from each folder or list
    alone: bool  # one photo was given, so its error is raised, not reported


def gather(sources: Any, defaults: Upload, label_from: LabelFrom | None, prefix: str) -> Gathered:
    """List the files first, so that a list with a bad row fails before any photo is added."""
    single = str | bytes | bytearray | memoryview | np.ndarray | io.IOBase
    several = isinstance(sources, Iterable) and not isinstance(sources, single)
    origins: list[tuple[Path, range]] = []
    defaults = checked(defaults)
    check_label_from(label_from)
    if label_from and defaults.label:
        raise InputError("Give one label for all, or say where labels come from, but not both.")
    if isinstance(sources, Mapping):
        raise InputError("Give the photos as a list: of a mapping, only the keys would be read.")
    listed = partial(_listed, defaults=defaults, label_from=label_from, prefix=prefix)
    stream = _entries(sources if several else [sources], defaults, listed, origins)
    entries = []
    if label_from and not several and not isinstance(sources, str | os.PathLike):
        raise InputError("A picture that comes from no file has no name to be labelled after: give `label`.")
    for entry in stream:
        entries.append(entry)
        if several and not isinstance(sources, Sized) and entry.source is None:
            return Gathered(entries, stream, origins, alone=False)
    return Gathered(entries, None, origins, alone=not several and not origins)


def _entries(
    sources: Iterable[Any],
    defaults: Upload,
    listed: Callable[[Path], Iterable[Upload | Outcome]],
    origins: list[tuple[Path, range]],
) -> Iterator[Upload | Outcome]:
    count = 0
    for source in sources:
        if isinstance(source, str | os.PathLike):
            if not (name := os.fspath(source)) or "\0" in name:  # Path takes "" for the current folder
                raise InputError(f"{name!r} is not a path.")
            entries = _with_rows_joined(list(listed(path := Path(source))))
            if os.path.isdir(path) or is_list(path):  # noqa: PTH112 (Path.is_dir can raise)
                origins.append((path, range(count, count + len(entries))))
        else:  # None would mean "keep the content", so read_photo is given something that it refuses
            entries = [replace(defaults, photo=b"" if source is None else source)]
        count += len(entries)
        yield from entries


def _listed(
    path: Path, defaults: Upload, label_from: LabelFrom | None, prefix: str
) -> Iterator[Upload | Outcome]:
    origin = replace(defaults.origin, listed_in=prefix + source_of(path) if is_list(path) else None)
    for found in expand([path]):
        source = prefix + source_of(found.path)
        if not isinstance(found, Entry):
            yield Outcome("skipped", source, cause=printable(found.cause))
            continue
        label = labelled(found, label_from).label or defaults.label
        metadata, position = defaults.metadata | found.metadata, found.position or defaults.position
        own = replace(origin, label_from_path=True) if label_from and not found.label else origin
        yield Upload(found.path, source, label and label.strip(), metadata, position, origin=own)


def _with_rows_joined(entries: list[Upload | Outcome]) -> list[Upload | Outcome]:
    """Let the rows that name one file all say the same, or each rerun would take them for changes."""
    joined: dict[str | None, Upload] = {}
    for entry in entries:
        if isinstance(entry, Upload):
            joined[entry.source] = (
                _laid_over(joined[entry.source], entry) if entry.source in joined else entry
            )
    return [joined[entry.source] if isinstance(entry, Upload) else entry for entry in entries]


def _laid_over(earlier: Upload, later: Upload) -> Upload:
    naming = later if later.label and not later.origin.label_from_path else earlier
    metadata = earlier.metadata | later.metadata
    return replace(naming, metadata=metadata, position=later.position or earlier.position)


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


def holds_video(upload: Upload) -> bool:
    if isinstance(upload.photo, str | os.PathLike):
        return is_video(upload.photo)
    return upload.video is not None or (isinstance(upload.photo, bytes) and starts_video(upload.photo))


def with_digest(upload: Upload) -> Upload:
    """Hash an upload's file or bytes, if that has not been done."""
    photo = upload.photo
    if upload.digest is None and isinstance(photo, bytes):
        return replace(upload, digest=hashlib.sha256(photo).hexdigest())
    if upload.digest is None and isinstance(photo, str | os.PathLike):
        try:
            with open(photo, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs more than a small file)
                # What is neither photo nor video will be refused, and may be huge.
                if not (photo_format(head := file.read(_HEAD_BYTES)) or starts_video(head)):
                    return upload
                return replace(
                    upload, digest=hashlib.file_digest(file, lambda: hashlib.sha256(head)).hexdigest()
                )
        except OSError as error:
            raise unreadable(photo, error) from None
    return upload
