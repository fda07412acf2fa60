"""Turns frames into blobs, and leaves out those in which the camera does not show its usual view."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from seenit.jit.arrays import F64, U8
from seenit.tracks.tracker.background import (
    Background,
    Blob,
    changed_share,
    gain_of,
    lit,
    median_of,
    stirred_share,
)
from seenit.tracks.tracker.steadying import Steadier, displacement, steadied

MOST_SHAKE = 0.04  # of the frame's longer side
OPENING = 300  # frames that are read ahead, to learn the empty scene from
_SAMPLES = 21  # of those
_MOST_CHANGED = 0.5  # of a frame's pixels
_MOST_STIRRED = 0.25  # where no corners vouch for the view
_RELEARN_S = 3.0  # of frames that do not fit, after which the light may have changed for good
_CORNERS_S = 10.0
_UNMOVED = np.eye(2, 3)

Timed = tuple[float, U8]


class Sight(NamedTuple):
    """What one frame shows."""

    time_s: float
    frame_from_scene: F64 | None  # None if the frame was left out
    blobs: list[Blob]


class _Fitted(NamedTuple):
    frame: U8  # steadied
    expected: U8
    gain: F64
    frame_from_scene: F64


def watch(frames: Iterator[Timed]) -> Iterator[Sight]:
    """Yield a sight for each frame."""
    ahead: deque[Timed] = deque()
    background, relearn_s, corners_s = None, np.inf, -np.inf
    while True:
        if not ahead:
            ahead.extend(itertools.islice(frames, 1))
        if not ahead:
            return
        if background is None or ahead[0][0] > relearn_s:
            ahead.extend(itertools.islice(frames, OPENING - len(ahead)))
            learned = _learn([frame for _, frame in ahead])
            if learned and (background is None or _same_view(learned.scene, background.scene)):
                background, corners_s = learned, -np.inf
            relearn_s = ahead[len(ahead) // 2][0]  # until then, it would learn much the same
            if background is None:
                yield from (Sight(ahead.popleft()[0], None, []) for _ in range((len(ahead) + 1) // 2))
                continue
        time_s, frame = ahead.popleft()
        if time_s - corners_s > _CORNERS_S:
            steadier, corners_s = Steadier(background.scene), time_s
        if fit := _fitted(frame, background.scene, steadier):
            relearn_s = np.inf
            blobs = background.blobs(fit.frame, fit.expected, fit.gain, time_s)
            yield Sight(time_s, fit.frame_from_scene, blobs)
        else:
            relearn_s = time_s + _RELEARN_S if relearn_s == np.inf else relearn_s
            yield Sight(time_s, None, [])


def _learn(frames: Sequence[U8]) -> Background | None:
    """Learn the scene that most of these frames show, if they show one."""
    samples = [frames[at] for at in np.unique(np.linspace(0, len(frames) - 1, _SAMPLES).astype(int))]
    samples.sort(key=lambda frame: frame[::8, ::8].mean())
    samples.insert(0, samples.pop(len(samples) // 2))  # it sets the light
    rough = median_of(samples)
    steadier = Steadier(rough)
    steady = [fit.frame for frame in samples if (fit := _fitted(frame, rough, steadier))]
    return Background(steady) if 2 * len(steady) > len(samples) else None


def _fitted(frame: U8, scene: U8, steadier: Steadier) -> _Fitted | None:
    gain = gain_of(frame, scene)
    if not 0.25 < gain.mean() < 4:
        return None
    transform, expected = steadier.frame_from_scene(frame, float(gain.mean())), lit(scene, gain)
    if transform is None:
        return (
            _Fitted(frame, expected, gain, _UNMOVED)
            if stirred_share(frame, expected) < _MOST_STIRRED
            else None
        )
    if displacement(transform, frame) > MOST_SHAKE * max(frame.shape):
        return None
    frame = steadied(frame, transform, expected)
    return (
        _Fitted(frame, expected, gain, transform) if changed_share(frame, expected) < _MOST_CHANGED else None
    )


def _same_view(first: U8, second: U8) -> bool:
    """Tell whether two scenes have their edges in the same places, whatever the light."""
    greys = (np.log(cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY) + np.float32(8)) for scene in (first, second))
    ours, theirs = (np.abs(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1.5), -1)) for grey in greys)
    return bool(cv2.matchTemplate(ours, theirs, cv2.TM_CCOEFF_NORMED)[0, 0] > 0.6)
