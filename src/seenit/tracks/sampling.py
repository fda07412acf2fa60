"""Turns raw samples into the two even forms that are searched: by time, and by distance along the route.

Many tracks travel together as `samples`, (N, 3) seconds, x and y, and `bounds`, (tracks + 1,), where each
track starts. A run is a stretch of one track without a long gap.
"""

import math
from typing import NamedTuple

import numpy as np

from seenit.jit.arrays import F32, F64, I64
from seenit.jit.kernels import kernel

LONG_GAP_S = 10.0  # a gap ends a run if it is longer than this and than so many of the track's own intervals
LONG_GAP_INTERVALS = 20.0
MAX_TICKS = 2**50  # on one clock, so that they stay whole numbers
MAX_POINTS_A_LEG = 1024  # so that one wild sample cannot fill the memory with its route
_MOST_TRACKS_ACROSS = 8  # a scene that is wider than so many of its tracks is really several


class Scale(NamedTuple):
    """The lengths that are usual in a recording."""

    scene: float  # the diagonal of the ground that it covers
    stride: float  # from one sample to the next


def time_step(samples: F64, bounds: I64) -> float:
    """Choose the seconds between a recording's even samples: its own interval, if it has one."""
    intervals = _legs(samples, bounds)[:, 0]
    intervals = intervals[intervals > 0]
    if not len(intervals):
        return 1.0
    typical = float(np.median(intervals))
    regular = intervals[np.abs(intervals - typical) < 0.05 * typical]
    # Slow loggers beside fast ones would otherwise be blown up to the fast rate.
    runs = find_runs(samples, bounds)
    least = float((samples[runs[1:] - 1, 0] - samples[runs[:-1], 0]).sum()) / (4 * len(samples))
    least = max(least, np.ptp(samples[:, 0]) / MAX_TICKS)
    if 2 * len(regular) > len(intervals) and typical >= least:
        digits = 6 if np.ptp(regular) < 1e-3 * typical else 2  # loggers that jitter alike should share a step
        return 1 / float(f"{1 / regular.mean():.{digits}g}")
    return 2.0 ** round(math.log2(max(typical, least)))


def route_step(samples: F64, bounds: I64) -> float:
    """Choose the distance between the points of a recording's routes: a few samples, well above jitter."""
    moves = np.hypot(*_legs(samples, bounds)[:, 1:].T)
    if not moves.any():
        return 1.0
    extent = _usual_extent(samples, bounds)
    step = np.clip(3 * np.median(moves[moves > 0]), extent / 256, extent / 32)
    least = np.minimum(moves, MAX_POINTS_A_LEG * step).mean() / 16  # bounds the points of very long tracks
    return 2.0 ** round(math.log2(max(step, least)))


def scale_of(samples: F64, bounds: I64) -> Scale:
    """Measure a recording, leaving out its wildest samples."""
    some = samples[:: len(samples) // 20_000 | 1, 1:]
    scene = math.hypot(*np.ptp(np.quantile(some, [0.005, 0.995], axis=0), axis=0))
    moves = np.hypot(*_legs(samples, bounds)[:, 1:].T)
    if not moves.any():
        return Scale(scene or 1.0, 0.0)
    extent = _usual_extent(samples, bounds)
    scene = min(scene or extent, _MOST_TRACKS_ACROSS * extent)
    # The legs of a planned route or a slow logger say nothing of how exact it is.
    return Scale(scene, min(float(np.median(moves)), scene / 100))


def _usual_extent(samples: F64, bounds: I64) -> float:
    """Return the diagonal of a fairly long track. Some track must move."""
    corners = [extreme.reduceat(samples[:, 1:], bounds[:-1]) for extreme in (np.minimum, np.maximum)]
    extents = np.hypot(*(corners[1] - corners[0]).T)
    return float(np.quantile(extents[extents > 0], 0.75))


def _legs(samples: F64, bounds: I64) -> F64:
    """Return the differences between neighbouring samples of a track: up to about 100,000, evenly spread."""
    ends = np.arange(1, len(samples), len(samples) // 100_000 | 1)
    ends = ends[~np.isin(ends, bounds)]
    return samples[ends] - samples[ends - 1]


@kernel
def usual_interval(samples: F64, first: int, last: int) -> float:
    """Return about the median interval of a track, as the geometric mean of a few, which needs no sort."""
    total, count = 0.0, 0
    for i in range(first + 1, last, (last - first) // 32 + 1):
        if samples[i, 0] > samples[i - 1, 0]:
            total += math.log(samples[i, 0] - samples[i - 1, 0])
            count += 1
    return math.exp(total / max(count, 1))


@kernel
def find_runs(samples: F64, bounds: I64) -> I64:
    """Return finer bounds, which also cut each track at its long gaps."""
    runs = np.empty(len(samples) + 1, np.int64)
    count = 0
    for track in range(len(bounds) - 1):
        first, last = bounds[track], bounds[track + 1]
        longest = max(LONG_GAP_S, LONG_GAP_INTERVALS * usual_interval(samples, first, last))
        for i in range(first, last):
            if i == first or samples[i, 0] - samples[i - 1, 0] > longest:
                runs[count] = i
                count += 1
    runs[count] = len(samples)
    return runs[: count + 1].copy()


def by_time(samples: F64, runs: I64, zero_s: F64, step_s: float) -> tuple[I64, I64, F32, F32]:
    """Interpolate each run at the ticks `zero_s[run] + k * step_s`.

    Returns each run's first tick, (R,); the runs' bounds, (R + 1,); x and y, (2, P); and a weight, (P,), that
    is 0 past a run's ends and inside gaps of more than three usual intervals, and 1 elsewhere.
    """
    starts, bounds = np.empty(len(runs) - 1, np.int64), np.zeros(len(runs), np.int64)
    _count_ticks(samples, runs, zero_s, step_s, starts, bounds)
    points, weights = np.empty((2, bounds[-1]), np.float32), np.empty(bounds[-1], np.float32)
    _interpolate(samples, runs, zero_s + starts * step_s, step_s, bounds, points, weights)
    return starts, bounds, points, weights


@kernel(borrows=True)
def _count_ticks(samples: F64, runs: I64, zero_s: F64, step_s: float, starts: I64, bounds: I64) -> None:
    for run in range(len(starts)):
        starts[run] = np.rint((samples[runs[run], 0] - zero_s[run]) / step_s)
        last = np.int64(np.rint((samples[runs[run + 1] - 1, 0] - zero_s[run]) / step_s))
        bounds[run + 1] = bounds[run] + last + 1 - starts[run]


def bounds_of(lengths: I64 | list[int]) -> I64:
    bounds = np.zeros(len(lengths) + 1, np.int64)
    bounds[1:] = lengths
    return np.add.accumulate(bounds, out=bounds)


@kernel
def _interpolate(
    samples: F64, runs: I64, start_s: F64, step_s: float, bounds: I64, points: F32, weights: F32
) -> None:
    for run in range(len(runs) - 1):
        i, last = runs[run], runs[run + 1] - 1
        usual = usual_interval(samples, i, last + 1)
        for out in range(bounds[run], bounds[run + 1]):
            time = start_s[run] + (out - bounds[run]) * step_s
            while i < last and samples[i + 1, 0] <= time:
                i += 1
            after = min(i + 1, last)
            gap = samples[after, 0] - samples[i, 0]
            share = max(time - samples[i, 0], 0.0) / gap if gap > 0 else 0.0
            for axis in range(2):
                before = samples[i, axis + 1]
                points[axis, out] = before + share * (samples[after, axis + 1] - before)
            weights[out] = gap <= 3 * usual or min(share, 1 - share) * gap <= 0.51 * step_s
        if weights[bounds[run] : bounds[run + 1]].sum() > 2:
            slack_s, length_s = 0.01 * step_s, (bounds[run + 1] - bounds[run] - 1) * step_s
            weights[bounds[run]] = start_s[run] >= samples[runs[run], 0] - slack_s
            weights[bounds[run + 1] - 1] = start_s[run] + length_s <= samples[last, 0] + slack_s


def by_distance(samples: F64, runs: I64, step: float) -> tuple[I64, F64]:
    """Resample each run at chords of length `step`, which removes pauses and smaller jitter.

    Returns the routes' bounds and their (Q, 3) samples. Each has its run's first and last sample.
    """
    bounds = np.zeros(len(runs), np.int64)
    _walk(samples, runs, step, bounds, np.empty((0, 3)))
    route = np.empty((bounds[-1], 3))
    _walk(samples, runs, step, bounds, route)
    return bounds, route


@kernel(borrows=True)
def _walk(samples: F64, runs: I64, step: float, bounds: I64, route: F64) -> None:
    """Fill `bounds`, and `route` too unless it is empty."""
    count = 0
    for run in range(len(runs) - 1):
        first, last = runs[run], runs[run + 1] - 1
        x, y = samples[first, 1], samples[first, 2]
        count = _put(route, count, samples, first, first, 0.0)
        for i in range(first, last):
            dx, dy = samples[i + 1, 1] - samples[i, 1], samples[i + 1, 2] - samples[i, 2]
            leg = dx * dx + dy * dy
            reach = max(step * step, leg / MAX_POINTS_A_LEG**2)  # squared, like `leg`
            while leg > 0 and (samples[i + 1, 1] - x) ** 2 + (samples[i + 1, 2] - y) ** 2 >= reach:
                # Where the leg leaves the circle around the last point.
                along = ((x - samples[i, 1]) * dx + (y - samples[i, 2]) * dy) / leg
                aside = ((x - samples[i, 1]) * dy - (y - samples[i, 2]) * dx) ** 2 / leg
                share = along + math.sqrt(max(reach - aside, 0.0) / leg)
                before = x, y
                x, y = samples[i, 1] + share * dx, samples[i, 2] + share * dy
                if (x, y) == before:  # the step is below the coordinates' precision
                    break
                count = _put(route, count, samples, i, i + 1, share)
        count = _put(route, count, samples, last, last, 0.0)
        bounds[run + 1] = count


@kernel(borrows=True)
def _put(route: F64, count: int, samples: F64, before: int, after: int, share: float) -> int:
    if len(route):
        for column in range(3):
            start = samples[before, column]
            route[count, column] = start + share * (samples[after, column] - start)
    return count + 1
