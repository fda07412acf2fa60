"""Runs the tracker's steps over a video, in one pass. Only a few hundred frames are held at a time."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F64
from seenit.media.video import Video
from seenit.tracks.tracker.background import Blob
from seenit.tracks.tracker.detection import COLUMNS, detect
from seenit.tracks.tracker.linking import beat_of, link
from seenit.tracks.tracker.shapes import UsualShape, learn_shape
from seenit.tracks.tracker.smoothing import smoothed, travels
from seenit.tracks.tracker.tracklets import tracklets
from seenit.tracks.tracker.watching import OPENING, Sight, Timed, watch

SIDE = 480  # frames are reduced to this
MOST_FPS = 15.5  # and thinned to this
_MOST_ENLARGED = 1.5  # a small one is enlarged, so that cleaning its mask does not wear away thin limbs
_BATCH_BLOBS = 4000  # are collected before their shape is learned again
_BATCH_FRAMES = 3000
_SAMPLE_BLOBS = 4000  # of earlier batches are remembered
_HOPELESS_FRAMES = 2 * OPENING  # without a steady view among these, the rest is not read
_MOST_LEFT_OUT = 4  # times the frames that were used, if those are enough to be worth keeping
_WORTH_A_NOTE_S = 1.0


@dataclass(frozen=True)
class FollowedObject:
    """Both are in pixels of the full, upright video."""

    samples: F64  # (N, 3): seconds, and the middle of the box's lower edge, with the camera's shake taken out
    boxes: F64  # (N, 4): left, top, width and height, in the frame of that time


@dataclass(frozen=True)
class TrackedVideo:
    objects: list[FollowedObject]  # in the order in which they appear
    size: tuple[int, int]
    duration_s: float
    note: str | None  # on what could not be used


def track_video(video: Video, progress: Callable[[Video], None] = lambda _: None) -> TrackedVideo:
    """Follow whatever moves before a fixed camera. `progress` is called for each frame, and may raise."""
    run = _Run(video, progress)
    pieces = [piece for piece in tracklets(run.detections()) if len(piece) > 1]
    if run.n_left_out > len(run.clock) * (1 if len(run.clock) < OPENING else _MOST_LEFT_OUT):
        raise run.refusal()
    beat_s = beat_of(pieces)
    linked = link(pieces, beat_s, run.shape, run.reduced) if run.shape else []
    clock, shakes, scale = np.array(run.clock), np.array(run.shakes), np.divide(run.size, run.reduced)
    objects = []
    for track in sorted(filter(travels, linked), key=lambda track: track[0, 0]):
        rows = smoothed(track, clock, beat_s)
        times, centres, sizes = rows[:, 0], rows[:, 1:3], rows[:, 3:]
        shake = shakes[np.searchsorted(clock, times)]
        shown = np.einsum("nij,nj->ni", shake[:, :, :2], centres) + shake[:, :, 2]
        feet, corners = centres + sizes * (0, 0.5), shown - sizes / 2
        samples = np.column_stack([times, (feet * scale).round(2)])
        objects.append(FollowedObject(samples, np.hstack([corners * scale, sizes * scale]).round(2)))
    return TrackedVideo(objects, run.size, video.reached_s, run.note())


class _Run:
    """What is learned about one video while its detections are made."""

    size: tuple[int, int]
    reduced: tuple[int, int]
    shape: UsualShape | None = None

    def __init__(self, video: Video, progress: Callable[[Video], None]) -> None:
        self._video, self._progress = video, progress
        self.clock: list[float] = []  # of the frames that were used
        self.shakes: list[F64] = []
        self.n_left_out, self._first_left_out_s = 0, math.inf

    def detections(self) -> Iterator[F64]:
        sights, known = self._sights(), list[Blob]()
        while batch := _next_batch(sights):
            known = known[:: _load(known) // _SAMPLE_BLOBS + 1] + _travellers(batch)
            self.shape = learn_shape(known or [blob for each in batch for blob in each.blobs], self.reduced)
            for sight in batch:
                yield detect(sight.time_s, sight.blobs, self.shape) if self.shape else np.empty((0, COLUMNS))

    def refusal(self) -> InputError:
        return InputError(
            f"The camera of {self._video.name} moves too much, or its picture keeps changing: "
            "tracks need one view from a fixed camera, such as one on a wall or a tripod."
        )

    def note(self) -> str | None:
        lost_s = self._video.reached_s * self.n_left_out / (self.n_left_out + len(self.clock))
        moved = (
            f"{lost_s:.0f} s of {self._video.name} were left out, "
            f"the first at {self._first_left_out_s:.1f} s: the camera moved too much, or was blocked."
        )
        return " ".join(filter(None, [self._video.damage, moved * (lost_s >= _WORTH_A_NOTE_S)])) or None

    def _sights(self) -> Iterator[Sight]:
        for sight in watch(self._frames()):
            self._progress(self._video)
            if sight.frame_from_scene is None:
                self.n_left_out += 1
                self._first_left_out_s = min(self._first_left_out_s, sight.time_s)
                if self.n_left_out > _HOPELESS_FRAMES and len(self.clock) < OPENING:
                    raise self.refusal()
            else:
                self.clock.append(sight.time_s)
                self.shakes.append(sight.frame_from_scene)
            yield sight

    def _frames(self) -> Iterator[Timed]:
        due_s = -math.inf
        for frame in self._video.frames():
            if frame.time_s < due_s:
                continue
            photo = frame.photo(SIDE)
            if due_s == -math.inf:
                height, width = photo.rgb.shape[:2]
                scale = min(SIDE / max(width, height), _MOST_ENLARGED)
                self.size, self.reduced = photo.size, (round(width * scale), round(height * scale))
            due_s = frame.time_s + 1 / MOST_FPS
            self._progress(self._video)
            resized = photo.rgb.shape[1::-1] != self.reduced  # also if a stream changes its size midway
            yield frame.time_s, cv2.resize(photo.rgb, self.reduced) if resized else photo.rgb  # type: ignore[misc]


def _next_batch(sights: Iterator[Sight]) -> list[Sight]:
    batch, n_blobs = [], 0
    for sight in itertools.islice(sights, _BATCH_FRAMES):
        batch.append(sight)
        if (n_blobs := n_blobs + _load(sight.blobs)) >= _BATCH_BLOBS:
            break
    return batch


def _load(blobs: list[Blob]) -> int:
    """Count blobs by the memory that they take: a large one counts as several."""
    return sum(1 + blob.mask.size // 4000 for blob in blobs)


def _travellers(batch: list[Sight]) -> list[Blob]:
    """Return the blobs that go somewhere, so that leaves in the wind do not set the size of an object."""
    blobs = [blob for sight in batch for blob in sight.blobs]
    boxes = np.array([blob.box for blob in blobs], float).reshape(-1, 4)
    counts = [len(sight.blobs) for sight in batch]
    times = np.repeat([sight.time_s for sight in batch], counts)
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    rows = np.c_[times, centres, sizes, np.sqrt([blob.area for blob in blobs]), np.arange(len(blobs))]
    runs = tracklets(np.split(rows, np.cumsum(counts)[:-1]))
    return [blobs[int(number)] for run in runs if travels(run) for number in run[:, -1]]
