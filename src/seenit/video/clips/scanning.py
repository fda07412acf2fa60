"""Finding the time before a fixed camera, where every keyframe looks like every other."""

import heapq
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from seenit.jit.arrays import F32, F64
from seenit.video.clips.reels import ScaledReel
from seenit.video.clips.timing import ALIKE, FASTEST, Line
from seenit.video.filmstrips import RATE, FilmstripChunk

_REACH_S = 1.25  # of the query on both sides of the guess, beside the lag
_LAG = 3  # eighths of a second
_SPEEDS = FASTEST ** (np.arange(-3, 4) / 3)
_BATCH = 1024  # pictures at a time
_FAINT = 0.5  # grey levels of change, at each pixel, that may be noise
_LEAST = 0.3  # the mean correlation of changes that is worth a closer look
_GUESSES = 3


def scan(scaled: ScaledReel, template: F32, guess: Line, chunks: Iterable[FilmstripChunk]) -> list[Line]:
    """Return the times at which the picture changes most as the query's does round a guess, best first."""
    reel = scaled.reel
    times = np.arange(
        max(guess.query_s - _REACH_S, reel.times[0]),
        min(guess.query_s + _REACH_S + 0.4, reel.end_s),
        1 / RATE,
    )
    frames, warp = [], guess.warp
    for column in reel.nearest(times):
        fit = scaled.register(template, column, warp, guess.warp)  # which steadies a hand-held copy
        warp = fit.warp if fit.similarity >= ALIKE else guess.warp
        frames.append(scaled.resampled(column, warp, template.shape, grey=True))
    if len(frames) <= _LAG:
        return []
    seen = np.isfinite(frames).all(0)
    asked, offsets = _changes(np.array(frames)[:, seen]), times[:-_LAG] - guess.query_s
    nearness = 1 / (1 + np.square(2 * offsets))  # further off, the query may be cut to another time
    weights = nearness / max(nearness @ np.square(asked).sum(1), 0.5)  # where it is still, nothing can agree
    asked *= weights[:, None].astype(np.float32)
    found: list[tuple[float, float]] = []
    for clock, pictures in _runs(chunks, template.shape):
        if len(clock) > _LAG:
            stored = _changes(pictures[:, seen].astype(np.float32))
            found += _peaks(np.pad(asked @ stored.T, ((0, 0), (1, 1))), clock, offsets)
    best = heapq.nlargest(_GUESSES, found)
    return [Line(guess.query_s, time_s, guess.warp) for score, time_s in best if score > 0.7 * best[0][0]]


def _changes(pictures: F32) -> F32:
    """Return the differences of (N, P) pictures over the lag, without flicker, at a length of about 1."""
    changes = pictures[_LAG:] - pictures[:-_LAG]
    changes -= changes.mean(1, keepdims=True)
    energies = np.einsum("np,np->n", changes, changes) + _FAINT**2 * (changes.shape[1] + 1)
    return changes / np.sqrt(energies)[:, None]


def _peaks(cosines: F32, clock: F64, offsets: F64) -> Iterator[tuple[float, float]]:
    """Yield the score and time of the best lines through weighted cosines, which have a margin of zeros."""
    steps = np.rint(np.outer(_SPEEDS, offsets) * RATE).astype(int)
    places = (np.arange(len(clock))[:, None, None] + steps + 1).clip(0, cosines.shape[1] - 1)
    best = cosines[np.arange(len(offsets)), places].sum(2).max(1)
    tops = cv2.dilate(best[None], np.ones((1, 2 * RATE + 1), np.uint8))[0]
    for at in np.flatnonzero((best == tops) & (best > _LEAST)):
        yield float(best[at]), float(clock[at])


def _runs(chunks: Iterable[FilmstripChunk], shape: tuple[int, ...]) -> Iterator[tuple[F64, np.ndarray]]:
    """Join chunks that follow each other, and yield them at an even rate, in batches that overlap."""
    times: list[float] = []
    pictures: list[np.ndarray] = []

    def batch() -> tuple[F64, np.ndarray]:
        clock = np.arange(times[0], times[-1] + 0.01, 1 / RATE)
        return clock, np.array(pictures)[np.rint(np.interp(clock, times, np.arange(len(times)))).astype(int)]

    end_s = 0.0
    for chunk in chunks:
        some, decoded = chunk.decoded()
        if decoded.shape[1:] != shape:
            continue
        apart = abs(chunk.start_s - end_s) > 1
        if times and (apart or times[-1] - times[0] > _BATCH / RATE):
            yield batch()
            kept = len(times) if apart else int(np.searchsorted(times, times[-1] - 4))
            times, pictures = times[kept:], pictures[kept:]
        times += some.tolist()
        pictures += list(decoded)
        end_s = chunk.end_s
    if times:
        yield batch()
