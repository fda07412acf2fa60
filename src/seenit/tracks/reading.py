"""Reads the files of one recording or query into tracks, a stretch at a time, in bounded memory."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F64
from seenit.records.options import checked_text
from seenit.tracks import footage, midnight
from seenit.tracks.files import DEFAULT_FPS, OnShare, ReadOptions, Rows, TrackFile
from seenit.tracks.markup import read_markup
from seenit.tracks.records import (
    MAX_MAGNITUDE,
    MAX_QUERY_VIDEO_S,
    CameraVideo,
    Space,
    Track,
    TrackQuery,
    qualified,
)
from seenit.tracks.tables import read_table
from seenit.tracks.wording import file_name

if TYPE_CHECKING:
    from seenit.tracks.tracker.pipeline import TrackedVideo

_BATCHES_A_STRETCH = 32  # about 130,000 rows
_MOST_CLASHES = 0.1  # the share of samples that may put an object in a second place at one time


class Chunk(NamedTuple):
    """Some of the samples of one track."""

    file: int  # its place among the files
    object: str
    camera: str
    samples: F64  # (N, 3) in time order
    boxes: F64 | None = None


class Reading:
    """Iterate over it, once, for the chunks. `space` and `independent` are known from the first one on.

    Videos are tracked when it is made, so that no lock need be held meanwhile. `progress` hears what share
    of that is done.
    """

    space: Space
    independent: bool

    def __init__(
        self,
        files: Sequence[TrackFile],
        options: ReadOptions,
        progress: OnShare | None = None,
        longest_video_s: float = math.inf,
    ) -> None:
        for given, what in ((options.offsets, "clock offsets"), (options.cameras, "camera names")):
            if len(given) not in (0, len(files)):
                raise InputError(f"There are {len(given)} {what} for {len(files)} files: give one for each.")
        self.sources = [checked_text(file.source, "A path") for file in files]
        if len(set(self.sources)) < len(files):
            raise InputError("The same file cannot be two cameras.")
        self.files, self.options = files, options
        self.shared_ids = options.shared_ids or len(files) == 1
        self._cameras = options.cameras or _camera_names(self.sources)
        self._offsets = options.offsets or [0.0] * len(files)
        self._tracked = self._track_videos(progress or (lambda _: None), longest_video_s)
        self.videos = tuple(
            CameraVideo(
                self._cameras[at], at, each.size, each.duration_s, float(self._offsets[at]), each.note
            )
            for at, each in self._tracked.items()
        )
        self._frame_size = options.frame_size
        if len(self.videos) == len(files):
            sizes = {video.size for video in self.videos}
            self._frame_size = sizes.pop() if len(sizes) == 1 else None

    def _track_videos(self, progress: OnShare, longest_s: float) -> dict[int, "TrackedVideo"]:
        numbers = [number for number, file in enumerate(self.files) if file.is_video()]
        if numbers and len(self.files) > 1:
            if self.options.shared_ids:
                raise InputError("Videos have no ids to share: give them as cameras, without shared ids.")
            if len(set(self._cameras)) < len(self.files):
                raise InputError("Each video is a camera of its own, so no two may have one name.")
        found: dict[int, TrackedVideo] = {}
        for at in numbers:
            found[at] = footage.tracked(
                self.files[at], lambda share: progress((len(found) + share) / len(numbers)), longest_s
            )
        if len(found) == len(self.files) and not any(each.objects for each in found.values()):
            raise InputError(f"Nothing was seen to move across {file_name(' + '.join(self.sources))}.")
        return found

    def __iter__(self) -> Iterator[Chunk]:
        ids = map(str, itertools.count(1))  # no two objects of a scene's videos have one id
        for number, (file, times) in enumerate(zip(self.files, self._undated_times(), strict=True)):
            if number in self._tracked:
                self._note_space(number, Rows((), None, np.empty((0, 3)), "seconds"))
                for each in self._tracked[number].objects:
                    samples = np.add(each.samples, (self._offsets[number], 0, 0))
                    camera = checked_text(self._cameras[number], "A camera")
                    yield Chunk(number, next(ids), camera, samples, each.boxes)
                continue
            batches, empty = _read(file) if times is None else _retimed(_read(file), times), True
            while stretch := list(itertools.islice(batches, _BATCHES_A_STRETCH)):
                self._note_space(number, stretch[0])
                for chunk in self._chunks(number, stretch):
                    empty = False
                    yield chunk
            if empty:
                raise InputError(f"{file.source} holds no tracks.")

    def _undated_times(self) -> list[F64 | None]:
        """Read ahead the times of files whose clocks have no date, as only all of them show a midnight."""
        found: dict[int, F64] = {}
        for number, file in enumerate(self.files):
            batches = iter(()) if number in self._tracked else _read(file)
            if (first := next(batches, None)) and first.turn_s:
                found[number] = midnight.unwrapped(itertools.chain([first], batches), file.source)
        offsets = self._offsets
        spans = [(times.min() + offsets[at], times.max() + offsets[at]) for at, times in found.items()]
        for times, days in zip(found.values(), midnight.days_behind(spans), strict=True):
            times += days * midnight.DAY_S
        return [found.get(number) for number in range(len(self.files))]

    def _note_space(self, number: int, rows: Rows) -> None:
        if rows.cameras and self.options.cameras and len(self.files) == 1:
            raise InputError(f"{self.sources[0]} names its cameras in a column, so it takes no camera name.")
        fps = (self.options.fps or DEFAULT_FPS) if rows.clock == "frames" else None
        space = Space(
            rows.clock != "order", rows.geographic, None if rows.geographic else self._frame_size, fps
        )
        if number == 0:
            self.space = space
            self.independent = (
                rows.independent if self.options.independent is None else self.options.independent
            )
        elif replace(space, fps=self.space.fps) != self.space:
            raise InputError(
                f"{self.sources[number]} cannot be a camera beside {self.sources[0]}: "
                "only one of them has times, or latitudes and longitudes."
            )

    def _chunks(self, number: int, stretch: list[Rows]) -> Iterator[Chunk]:
        samples = np.concatenate([rows.samples for rows in stretch])
        if stretch[0].clock == "frames":
            samples[:, 0] /= self.options.fps or DEFAULT_FPS
        samples[:, 0] += self._offsets[number]
        if np.abs(samples[:, 0]).max() >= MAX_MAGNITUDE:
            raise InputError(
                f"{self.sources[number]} has times past {MAX_MAGNITUDE:g} s: check the frame rate."
            )
        keys: dict[tuple[str, str], int] = {}
        pairs = (
            zip(rows.objects, rows.cameras or itertools.repeat(self._cameras[number]), strict=False)
            for rows in stretch
        )
        tracks = np.array([keys.setdefault(key, len(keys)) for key in itertools.chain.from_iterable(pairs)])
        order = np.lexsort((samples[:, 0], tracks))
        order = order[~np.isnan(samples[order]).any(axis=1)]  # a row without a position is a gap
        samples, tracks, names = samples[order], tracks[order], list(keys)
        clashes = np.flatnonzero((np.diff(tracks) == 0) & (np.diff(samples[:, 0]) == 0))
        moved = clashes[(samples[clashes] != samples[clashes + 1]).any(axis=1)]
        if len(moved) > max(_MOST_CLASHES * len(samples), 1):
            raise InputError(
                f"{self.sources[number]} has object {names[tracks[moved[0]]][0]} in two places at once, at "
                f"{samples[moved[0], 0]:.12g} s and often after: "
                "it needs a column 'id' or 'camera', or finer times."
            )
        samples, tracks = np.delete(samples, clashes + 1, axis=0), np.delete(tracks, clashes + 1)
        bounds = [*np.flatnonzero(np.diff(tracks, prepend=-1)).tolist(), len(tracks)]
        for start, end in itertools.pairwise(bounds):
            name, camera = names[tracks[start]]
            yield Chunk(
                number, checked_text(name, "An id"), checked_text(camera, "A camera"), samples[start:end]
            )


def read_queries(files: Sequence[TrackFile], options: ReadOptions) -> list[TrackQuery]:
    """Read the cameras of one query. If its objects are independent, each is a query of its own."""
    reading, found = Reading(files, options, None, MAX_QUERY_VIDEO_S), dict[tuple[str, str], list[F64]]()
    for chunk in reading:
        name = chunk.object if reading.shared_ids else qualified(chunk.object, chunk.camera)
        found.setdefault((name, chunk.camera), []).append(chunk.samples)
    events: dict[str, list[Track]] = {}
    for (name, camera), chunks in found.items():
        events.setdefault(name if reading.independent else "", []).append(
            Track(name, np.concatenate(chunks), camera)
        )
    label = " + ".join(reading.sources)
    return [
        TrackQuery(
            tracks,
            reading.space,
            f"{label}#{name}" if len(events) > 1 else label,
            fps_assumed=options.fps is None,
        )
        for name, tracks in events.items()
    ]


def _read(file: TrackFile) -> Iterator[Rows]:
    with file.open() as stream:
        is_markup = stream.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    return read_markup(file) if is_markup else read_table(file)


def _retimed(batches: Iterator[Rows], times: F64) -> Iterator[Rows]:
    """Rows that a tracker has written since the `times` were read are left for the next add."""
    for rows in batches:
        if not (count := min(len(times), len(rows.samples))):
            return
        samples, times = np.column_stack([times[:count], rows.samples[:count, 1:]]), times[count:]
        yield rows._replace(
            objects=rows.objects[:count], cameras=rows.cameras and rows.cameras[:count], samples=samples
        )


def _camera_names(sources: Sequence[str]) -> list[str]:
    """Name each of several files' cameras after the file or, if those are alike, the folders above it."""
    if len(sources) == 1:
        return [""]
    paths = [PureWindowsPath(source) for source in sources]  # which splits at both kinds of slash
    for names in zip(*([path.stem, *reversed(path.parts)] for path in paths), strict=False):
        if len(set(names)) == len(sources):
            return list(names)
    return list(sources)
