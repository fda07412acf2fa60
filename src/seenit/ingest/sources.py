"""Turning whatever a user gives to `add` or `places.learn` into uploads."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from seenit.errors import InputError
from seenit.media.animations import is_animation
from seenit.media.dataframes import DATAFRAME, is_dataframe
from seenit.media.entries import Entry, LabelFrom, check_label_from, labelled, name_from
from seenit.media.files import printable, source_after, source_of, unreadable
from seenit.media.formats import starts_picture, starts_video
from seenit.media.given import given_in, is_one, located_root
from seenit.media.listing import Skipped, expand, is_archive, is_list, is_video
from seenit.media.virtual import START_BYTES, AnyPath, VirtualPath, is_lasting
from seenit.media.walking import is_photo_name
from seenit.records.items import Outcome, Upload
from seenit.records.options import (
    checked_id,
    checked_label,
    checked_metadata,
    checked_position,
    checked_text,
    checked_uid,
)
from seenit.records.outlines import checked_detail, checked_outline


@dataclass(frozen=True)
class Gathered:
    """The files and pictures of one call. An entry that is already an outcome has been skipped."""

    entries: list[Upload | Outcome]
    later: Iterator[Upload | Outcome] | None  # the rest of a stream of pictures, too large to hold at once
    origins: list[tuple[AnyPath, range]]  # the numbers of the entries from each folder, archive or list
    alone: bool  # one photo was given, so its error is raised, not reported


def gather(
    sources: Any,
    defaults: Upload,
    label_from: LabelFrom | None,
    prefix: str,
    uid_from: str | None = None,
    root: str | os.PathLike[str] | None = None,
) -> Gathered:
    """List the files first, so that a list with a bad row fails before any photo is added."""
    several, origins = not is_one(sources), list[tuple[AnyPath, range]]()
    defaults = checked(defaults)
    check_label_from(label_from)
    if label_from and defaults.label:
        raise InputError("Give one label for all, or say where labels come from, but not both.")
    if uid_from is not None and not checked_text(uid_from, "`uid_from`").strip():
        raise InputError("Uids come from 'name', 'folder' or a column of a list: say which.")
    if sum(each is not None for each in (defaults.uid, uid_from, defaults.into)) > 1:
        raise InputError("Give one uid for all, or say where uids come from, or name an item, but only one.")
    folder = located_root(root)
    listed = partial(_listed, defaults, label_from, uid_from, prefix, folder)
    stream = _entries(given_in(sources), defaults, listed, origins, folder or Path())
    entries = []
    for entry in stream:
        if label_from and not several and entry.source is None:
            raise InputError(
                "A picture that comes from no file has no name to be labelled after: give `label`."
            )
        if uid_from and entry.source is None:
            raise InputError("A picture that comes from no file has nothing to take a uid from: give `uid`.")
        entries.append(entry)
        if several and not isinstance(sources, Sized) and _is_in_memory(entry):
            return Gathered(entries, stream, origins, alone=False)
    return Gathered(entries, None, origins, alone=not several and not origins)


def _is_in_memory(entry: Upload | Outcome) -> bool:
    return isinstance(entry, Upload) and not is_lasting(entry.photo)


def _entries(
    sources: Iterable[Any],
    defaults: Upload,
    listed: Callable[[Any], Iterable[Upload | Outcome]],
    origins: list[tuple[AnyPath, range]],
    root: AnyPath,
) -> Iterator[Upload | Outcome]:
    count = 0
    for source in sources:
        if isinstance(source, InputError):
            raise source
        if isinstance(source, AnyPath) or is_dataframe(source):
            entries = list(listed(source))
            place = source if isinstance(source, AnyPath) else root / f"{DATAFRAME}.csv"
            if _holds_files(place):
                origins.append((place, range(count, count + len(entries))))
        else:  # None would mean "keep the content", so read_photo is given something that it refuses
            entries = [replace(defaults, photo=b"" if source is None else source)]
        count += len(entries)
        yield from entries


def _holds_files(place: AnyPath) -> bool:
    if isinstance(place, Path):
        return os.path.isdir(place) or is_list(place)  # noqa: PTH112 (Path.is_dir can raise)
    return not is_photo_name(place.name) and (place.is_dir() or is_list(place))


def _listed(
    defaults: Upload,
    label_from: LabelFrom | None,
    uid_from: str | None,
    prefix: str,
    root: AnyPath | None,
    given: Any,
) -> Iterator[Upload | Outcome]:
    from_path = uid_from if uid_from in ("name", "folder") else None
    if uid_from == "label" and label_from:
        from_path = label_from
    elif (
        uid_from
        and not from_path
        and isinstance(given, AnyPath)
        and not (is_list(given) or is_archive(given))
    ):
        raise InputError(f"{given} is no list, so it has no column {uid_from!r} to take uids from.")
    column = None if from_path else uid_from

    def source_at(path: AnyPath) -> str:
        return source_after(prefix, path) if is_lasting(path) else printable(str(path))

    def with_uid(entry: Entry) -> Entry:
        uid = entry.label if uid_from == "label" else entry.uid
        return replace(entry, uid=uid or (from_path and name_from(entry.path, from_path)) or defaults.uid)

    rows = [with_uid(each) if isinstance(each, Entry) else each for each in expand(given, None, column, root)]
    origin_of = cache(lambda path: replace(defaults.origin, listed_in=path and source_at(path)))
    for found in with_rows_joined(rows):
        source = source_at(found.path)
        if not isinstance(found, Entry):
            yield Outcome("skipped", source, cause=printable(found.cause))
            continue
        label, origin = labelled(found, label_from).label or defaults.label, origin_of(found.listed_in)
        yield replace(
            defaults,
            photo=found.path,
            source=source,
            label=label and label.strip(),
            metadata=defaults.metadata | found.metadata,
            position=found.position or defaults.position,
            origin=replace(origin, label_from_path=True) if label_from and not found.label else origin,
            uid=None if defaults.into is not None else found.uid and found.uid.strip(),
            outline=tuple((round(x, 2), round(y, 2)) for x, y in found.outline)
            if found.outline
            else defaults.outline,
        )


def with_rows_joined(rows: Sequence[Entry | Skipped]) -> list[Entry | Skipped]:
    """Let the rows of one file, or of one uid, all say the same, or a rerun would take them for changes."""
    sources = [source_of(row.path) for row in rows]
    files: dict[str, Entry] = {}
    kept = list(rows)
    for number, (source, row) in enumerate(zip(sources, rows, strict=True)):
        if isinstance(row, Entry):
            earlier = files.get(source, row)
            if any(a and b and a != b for a, b in ((earlier.uid, row.uid), (earlier.outline, row.outline))):
                cause = (
                    "is listed again with another uid, box or outline, but a file is one picture: use a copy"
                )
                kept[number] = Skipped(row.path, f"{row.path} {cause}.")
            else:
                files[source] = _laid_over(earlier, row)
    things: dict[str | None, Entry] = {}
    for file in (each for each in files.values() if each.uid):
        things[file.uid] = _laid_over(things.get(file.uid, file), file)

    def joined(row: Entry, file: Entry) -> Entry:
        return replace(
            things.get(file.uid, file), path=row.path, outline=file.outline, listed_in=file.listed_in
        )

    return [
        joined(row, files[source]) if isinstance(row, Entry) else row
        for source, row in zip(sources, kept, strict=True)
    ]


def _laid_over(earlier: Entry, later: Entry) -> Entry:
    if earlier is later:
        return later
    own = {
        name: getattr(later, name) or getattr(earlier, name)
        for name in ("label", "position", "uid", "outline")
    }
    return replace(later, metadata=earlier.metadata | later.metadata, **own)


def checked(upload: Upload) -> Upload:
    """Refuse what cannot be stored, and tidy the rest."""
    for text, what in ((upload.source, "A path"), (upload.digest, "A digest"), (upload.stamp, "A stamp")):
        checked_text(text or "", what)
    if upload.outline is not None and holds_video(upload):
        raise InputError(
            f"{upload.source or 'The upload'} is a video, which cannot have a box or an outline."
        )
    return replace(
        upload,
        source=upload.source or None,
        label=checked_label(upload.label),
        metadata=checked_metadata(upload.metadata),
        position=checked_position(upload.position),
        uid=checked_uid(upload.uid),
        picture=None if upload.picture is None else checked_id(upload.picture),
        into=None if upload.into is None else checked_id(upload.into),
        outline=checked_outline(upload.outline),
        detail=checked_detail(upload.detail),
    )


def holds_video(upload: Upload) -> bool:
    if isinstance(upload.photo, str | os.PathLike):
        return is_video(upload.photo)
    return upload.video is not None or (
        isinstance(upload.photo, bytes) and (starts_video(upload.photo) or is_animation(upload.photo))
    )


def with_digest(upload: Upload) -> Upload:
    """Hash an upload's file or bytes, if that has not been done. Pixels need it only within an item."""
    photo = upload.photo
    if upload.digest is None and isinstance(photo, bytes | bytearray | memoryview):
        return replace(upload, digest=hashlib.sha256(photo).hexdigest())
    if upload.digest is None and (upload.uid or upload.into) and isinstance(photo, np.ndarray | Image.Image):
        with suppress(OSError):  # a damaged image is refused when it is described
            kind = (
                (photo.shape, photo.dtype.str) if isinstance(photo, np.ndarray) else (photo.size, photo.mode)
            )
            return replace(upload, digest=hashlib.sha256(repr(kind).encode() + photo.tobytes()).hexdigest())
    if upload.digest is None and isinstance(photo, str | os.PathLike):
        try:
            # A Path costs more than a small file.
            with photo.copy(starts_picture) if isinstance(photo, VirtualPath) else io.FileIO(photo) as file:
                # What is neither photo nor video will be refused, and may be huge.
                if not starts_picture(head := file.read(START_BYTES)):
                    return upload
                digest = hashlib.file_digest(file, lambda: hashlib.sha256(head))  # type: ignore[call-overload]
                return replace(upload, digest=digest.hexdigest())
        except OSError as error:
            raise unreadable(photo, error) from None
    return upload
