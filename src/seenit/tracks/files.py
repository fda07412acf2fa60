"""Track files, the options for reading them, and the rows that every format's reader yields."""

import configparser
import hashlib
import io
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from seenit.errors import InputError
from seenit.jit.arrays import F64
from seenit.media.dataframes import is_dataframe
from seenit.media.files import source_of, unreadable
from seenit.media.tables import csv_of, without_sheet
from seenit.media.virtual import open_file
from seenit.records.items import upload_name
from seenit.records.options import check_flags, checked_list, is_several
from seenit.tracks.records import MAX_MAGNITUDE, FrameSize, Space

DEFAULT_FPS = 25.0
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".ods", ".parquet", ".xml", ".gpx")


class TrackFile(NamedTuple):
    source: str  # the name by which a collection knows it
    content: Path | bytes

    def open(self) -> BinaryIO:
        try:
            return (
                open_file(without_sheet(self.content))
                if isinstance(self.content, Path)
                else io.BytesIO(self.content)
            )
        except OSError as error:
            raise unreadable(self.source, error) from error

    def is_video(self) -> bool:
        from seenit.media.formats import starts_video

        with self.open() as stream:
            head = stream.read(1024)
        # Some containers are marked by words, with which a table may begin too. Text has no such low bytes.
        return head.startswith(b"YUV4MPEG2") or (min(head, default=255) < ord("\t") and starts_video(head))


Files: TypeAlias = str | os.PathLike[str] | TrackFile | Iterable[str | os.PathLike[str] | TrackFile]
OnShare: TypeAlias = Callable[[float], None]  # hears how much of some videos has been tracked, from 0 to 1


@dataclass(frozen=True)
class ReadOptions:
    """What the files of one recording, or of one query, do not say themselves."""

    fps: float | None = None  # turns frame numbers into seconds
    frame_size: FrameSize | None = None  # lets tracks of another resolution be compared with these
    offsets: Sequence[float] = ()  # seconds to add to each file's clock
    cameras: Sequence[str] = ()  # a name for each file's camera; of several files, by default the file's own
    independent: bool | None = None  # each object is an event of its own; by default so for GPX only
    shared_ids: bool = False  # an id means the same object in all the files
    keep_copies: bool = False  # do not replace a recording that has the same tracks under another name

    def __post_init__(self) -> None:
        check_flags(independent=self.independent, shared_ids=self.shared_ids, keep_copies=self.keep_copies)
        object.__setattr__(self, "cameras", tuple(map(str, checked_list(self.cameras, "`cameras`"))))
        object.__setattr__(self, "offsets", tuple(checked_list(self.offsets, "`offsets`")))
        Space(frame_size=self.frame_size, fps=self.fps)
        if not all(
            isinstance(offset, Real) and abs(float(offset)) < MAX_MAGNITUDE for offset in self.offsets
        ):
            raise InputError(f"Clock offsets must be seconds, not {list(self.offsets)}.")

    def completed_for(self, files: Sequence[TrackFile]) -> "ReadOptions":
        """Take the frame rate and size from the seqinfo.ini of a MOTChallenge sequence, if there is one."""
        if not isinstance(path := files[0].content, Path) or path.suffix != ".txt":
            return self
        settings = configparser.ConfigParser()
        try:
            if not settings.read(
                [path.absolute().parent.parent / "seqinfo.ini", path.with_name("seqinfo.ini")]
            ):
                return self
            fps, *size = (settings.getfloat("Sequence", key) for key in ("frameRate", "imWidth", "imHeight"))
        except (configparser.Error, ValueError) as error:
            raise InputError(
                f"The seqinfo.ini of {path} cannot be read: {str(error).splitlines()[0]}"
            ) from None
        return replace(self, fps=self.fps or fps, frame_size=self.frame_size or (size[0], size[1]))


class Rows(NamedTuple):
    """Some samples of one file, in any order."""

    objects: Sequence[str]
    cameras: Sequence[str] | None  # None if the file names none
    samples: F64  # (N, 3): the clock, x and y
    clock: str  # "seconds", "frames" counted from 0, or "order" where there is no time
    geographic: bool = False
    independent: bool = False  # what the format implies
    turn_s: float = 0.0  # for a clock without a date: a day, or an hour if it shows only two numbers


def track_files(files: Files) -> list[TrackFile]:
    """List the files that are meant. A folder stands for the track files below it, or else its videos."""
    found = []
    alone = isinstance(files, TrackFile) or is_dataframe(files) or not is_several(files)
    given: Iterable[Any] = [files] if alone else files  # type: ignore[assignment]
    for file in given:
        if isinstance(file, TrackFile):
            found.append(file)
        elif is_dataframe(file):
            content = csv_of(file)
            found.append(
                TrackFile(upload_name(hashlib.sha256(content).hexdigest(), "DataFrame.csv"), content)
            )
        elif not isinstance(file, str | os.PathLike) or not os.fspath(file) or "\0" in os.fspath(file):
            raise InputError(f"{file!r:.80} is not the path of a track file.")
        else:
            paths = _below(Path(file)) if os.path.isdir(file) else [Path(file)]  # noqa: PTH112
            found += [TrackFile(source_of(path), path) for path in paths]
    if not found:
        raise InputError("No track files were given.")
    return found


def _below(folder: Path) -> list[Path]:
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    tables = [path for path in paths if path.suffix.lower() in SUFFIXES]
    if not (paths := tables or [path for path in paths if TrackFile(str(path), path).is_video()]):
        raise InputError(f"{folder} holds no track files ({', '.join(SUFFIXES)}) and no videos.")
    return paths


def timestamp(text: str) -> float:
    """Return an ISO 8601 date and time as seconds since 1970, or else NaN. Without a zone, it is UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        return math.nan
