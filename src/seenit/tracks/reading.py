"""Reads the files of one recording or query into tracks, a stretch at a time, in bounded memory."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F64
from seenit.records.options import checked_text
from seenit.tracks import midnight
from seenit.tracks.files import DEFAULT_FPS, ReadOptions, Rows, TrackFile
from seenit.tracks.markup import read_markup
from seenit.tracks.records import MAX_MAGNITUDE, Space, Track, TrackQuery, qualified
from seenit.tracks.tables import read_table

_BATCHES_A_STRETCH = 32  # about 130,000 rows
_MOST_CLASHES = 0.1  # the share of samples that may put an object in a second place at one time


class Chunk(NamedTuple):
    """Some of the samples of one track."""

    file: int  # its place among the files
    object: str
    camera: str
    samples: F64  # (N, 3) in time order


class Reading:
    """Iterate over it, once, for the chunks. `space` and `independent` are known from the first one on."""

    space: Space
    independent: bool

    def __init__(self, files: Sequence[TrackFile], options: ReadOptions) -> None:
        for given, what in ((options.offsets, "clock offsets"), (options.cameras, "camera names")):
            if len(given) not in (0, len(files)):
                raise InputError(f"There are {len(given)} {what} for {len(files)} files: give one for each.")
        self.sources = [checked_text(file.source, "A path") for file in files]
        if len(set(self.sources)) < len(files):
            raise InputError("The same file cannot be two cameras.")
        self.files, self.options = files, options
        self.shared_ids = options.shared_ids or len(files) == 1
        self._cameras = options.cameras or _camera_names(self.sources)

    def __iter__(self) -> Iterator[Chunk]:
        for number, (file, times) in enumerate(zip(self.files, self._undated_times(), strict=True)):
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
            batches = _read(file)
            if (first := next(batches, None)) and first.turn_s:
                found[number] = midnight.unwrapped(itertools.chain([first], batches), file.source)
        offsets = self.options.offsets or [0] * len(self.files)
        spans = [(times.min() + offsets[at], times.max() + offsets[at]) for at, times in found.items()]
        for times, days in zip(found.values(), midnight.days_behind(spans), strict=True):
            times += days * midnight.DAY_S
        return [found.get(number) for number in range(len(self.files))]

    def _note_space(self, number: int, rows: Rows) -> None:
        if rows.cameras and self.options.cameras and len(self.files) == 1:
            raise InputError(f"{self.sources[0]} names its cameras in a column, so it takes no camera name.")
        fps = (self.options.fps or DEFAULT_FPS) if rows.clock == "frames" else None
        space = Space(
            rows.clock != "order", rows.geographic, None if rows.geographic else self.options.frame_size, fps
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
        samples[:, 0] += self.options.offsets[number] if self.options.offsets else 0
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
    reading, found = Reading(files, options), dict[tuple[str, str], list[F64]]()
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
