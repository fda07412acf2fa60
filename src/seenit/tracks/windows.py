"""The Tucker index of evenly timed runs, and the cost of laying a piece of a query over one of them.

The runs are cut into windows on their recording's clock, which gives a tensor X[window, xy, time]. It is
decomposed along time alone, Z = X ×_time Uᵀ: objects and cameras stay unmixed, so that any subset of them, in
any order, can be asked for. U has orthonormal columns, so distances in Z never exceed those in X.
"""

from typing import NamedTuple

import numpy as np

from seenit.jit.arrays import F32, F64, I64
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, greater, load, splat
from seenit.tracks.pruning import bounding_boxes, quarter_means
from seenit.tracks.sampling import bounds_of, by_time
from seenit.tracks.tucker import mode_factor

WINDOW = WIDTH  # ticks. Each lane tries one of the start times within a window.
RANK = 3  # the mean, and the two strongest shapes of motion about it
MIN_OVERLAP = 0.6  # of a piece with a run. Beyond its ends, a run counts as standing still.
_FITTED_WINDOWS = 2048
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)


class Runs(NamedTuple):
    """R stored runs, sampled at every tick."""

    starts: I64  # (R,) first tick
    bounds: I64  # (R + 1,) into `points`
    points: F32  # (2, P), with a window of padding at each end
    boxes: F32  # (R, 4)
    window_bounds: I64  # (R + 1,) into `core`; a run has only the windows that it fills
    core: F32  # (W, 2 * RANK): Z
    basis: F32  # (WINDOW, RANK): U
    longest: int  # ticks


class Pieces(NamedTuple):
    """The runs of a query, sampled at the ticks of what it is compared with. The earliest starts at 0."""

    starts: I64  # (pieces,) first tick
    bounds: I64  # (pieces + 1,) into `points` and `weights`
    points: F32  # (2, P)
    weights: F32  # (P,) 0 in gaps, otherwise 1
    overhangs: I64  # (pieces,) how many ticks may lie outside a run
    means: F32  # (pieces, 4, 3), see quarter_means
    window_bounds: I64  # (pieces + 1,) into `core`
    core: F32  # (W, 2 * RANK + 1, WINDOW): Z for each start time and, last, 1 if the piece fills the window
    shiftable: bool  # position is ignored


def index_runs(samples: F64, runs: I64, zero_s: F64, step_s: float) -> Runs:
    starts, bounds, points, _ = by_time(samples, runs, zero_s, step_s)
    boxes = bounding_boxes(points, bounds)
    bounds, points = bounds + WINDOW, np.pad(points, ((0, 0), (WINDOW, WINDOW)))
    first_windows = -(-starts // WINDOW)
    counts = np.maximum((starts + np.diff(bounds)) // WINDOW - first_windows, 0)
    window_bounds = bounds_of(counts)
    firsts = bounds[:-1] + (first_windows - window_bounds[:-1]) * WINDOW - starts
    positions = np.repeat(firsts, counts) + np.arange(window_bounds[-1]) * WINDOW
    basis = _fit_basis(points, positions[:: len(positions) // _FITTED_WINDOWS + 1])
    core = np.empty((len(positions), 2 * RANK), np.float32)
    _project_runs(points, positions, basis, core)
    return Runs(starts, bounds, points, boxes, window_bounds, core, basis, int(np.diff(bounds).max()))


def _fit_basis(points: F32, positions: I64) -> F32:
    """Return the constant vector, which alone holds position, and the time factor of the motion about it."""
    ticks = np.arange(WINDOW)
    cosines = np.cos(np.outer(ticks + 0.5, ticks) * np.pi / WINDOW)
    cosines /= np.linalg.norm(cosines, axis=0)
    motion = points[:, positions[:, None] + ticks].reshape(-1, WINDOW) @ cosines[:, 1:]
    # Faint cosines, the slowest strongest, fill in where there is too little motion to learn from.
    shapes, _ = mode_factor(np.vstack([motion, np.diag(1e-9 / ticks[1:])]), 1)
    return np.column_stack([cosines[:, 0], cosines[:, 1:] @ shapes[:, : RANK - 1]]).astype(np.float32, "C")


def cut_pieces(samples: F64, runs: I64, step_s: float, basis: F32, shiftable: bool) -> Pieces:
    """Prepare a query whose first sample is at time 0."""
    starts, bounds, points, weights = by_time(samples, runs, np.zeros(len(runs) - 1), step_s)
    lengths = bounds[1:] - bounds[:-1]
    overhangs = (lengths * (1 - MIN_OVERLAP)).astype(np.int64) + 1
    window_bounds = bounds_of((starts + lengths + WINDOW - 1) // WINDOW - starts // WINDOW)
    core = np.zeros((window_bounds[-1], 2 * RANK + 1, WINDOW), np.float32)
    means = quarter_means(points, weights, bounds)
    pieces = Pieces(starts, bounds, points, weights, overhangs, means, window_bounds, core, shiftable)
    _project_pieces(pieces, basis)
    return pieces


@kernel(fastmath=True, inline=True)
def _coefficient(points: F32, position: int, basis: F32, index: int) -> float:
    """Coefficients 0 and 1 are the window's mean x and y, scaled; the rest go on alternating."""
    total = 0.0
    for tick in range(WINDOW):
        total += np.float64(points[index % 2, position + tick]) * basis[tick, index // 2]
    return total


@kernel(borrows=True)
def _project_runs(points: F32, positions: I64, basis: F32, core: F32) -> None:
    for window in range(len(positions)):
        for index in range(2 * RANK):
            core[window, index] = _coefficient(points, positions[window], basis, index)


@kernel(borrows=True)
def _project_pieces(pieces: Pieces, basis: F32) -> None:
    points, weights, core = pieces.points, pieces.weights, pieces.core
    for piece in range(len(pieces.starts)):
        first, filled = pieces.bounds[piece], 0
        for end in range(first, pieces.bounds[piece + 1]):
            filled = filled + 1 if weights[end] else 0
            if filled < WINDOW:
                continue
            tick = pieces.starts[piece] % WINDOW + end + 1 - WINDOW - first
            lane = -tick % WINDOW  # the start time that puts this stretch on a window
            window = pieces.window_bounds[piece] + (tick + lane) // WINDOW
            core[window, 2 * RANK, lane] = 1
            for index in range(2 * RANK):
                core[window, index, lane] = _coefficient(points, end + 1 - WINDOW, basis, index)


@kernel(inline=True)
def lay_over(
    pieces: Pieces, piece: int, runs: Runs, run: int, tick: int, limit: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Cost a piece against a run, for the start times of the window that begins at `tick`.

    Returns the sums of squared distances and, if the piece is shiftable, the x and y of its best shifts.
    A sum is infinite where the overlap is too short, and all are once none can be below `limit`.
    """
    length = pieces.bounds[piece + 1] - pieces.bounds[piece]
    lead = tick + pieces.starts[piece] - runs.starts[run]  # how far into the run lane 0 puts the piece
    first_lane = -pieces.overhangs[piece] - lead
    last_lane = runs.bounds[run + 1] - runs.bounds[run] - length + pieces.overhangs[piece] - lead
    costs, x, y = splat(np.inf), splat(0.0), splat(0.0)
    if max(first_lane, 0) <= min(last_lane, WIDTH - 1):
        before, after = _outside(first_lane, last_lane)
        ruled_out = (before + after) * splat(1e38) * splat(1e38)  # 0, or infinite
        if greater(limit, _bound_in_core(pieces, piece, runs, run, tick, ruled_out, limit)):
            costs, x, y = _compare_points(pieces, piece, runs, run, lead, ruled_out, limit)
    return costs, x, y


@kernel(inline=True)
def _outside(first_lane: int, last_lane: int) -> tuple[Lanes, Lanes]:
    """Return 1 in the lanes before the first, and 1 in those after the last."""
    numbers, zero, one = load(LANE_NUMBERS, 0), splat(0.0), splat(1.0)
    return min(max(splat(first_lane) - numbers, zero), one), min(max(numbers - splat(last_lane), zero), one)


@kernel(inline=True)
def _bound_in_core(
    pieces: Pieces, piece: int, runs: Runs, run: int, tick: int, bound: Lanes, limit: Lanes
) -> Lanes:
    """Add the squared distances in Z of the windows that both fill, until every lane is past `limit`."""
    ours, theirs = pieces.window_bounds[piece], runs.window_bounds[run]
    ahead = (tick + pieces.starts[piece]) // WINDOW + -runs.starts[run] // WINDOW
    window = max(-ahead, 0)
    end = min(pieces.window_bounds[piece + 1] - ours, runs.window_bounds[run + 1] - theirs - ahead)
    while window < end and greater(limit, bound):
        row, cost = (ours + window) * (2 * RANK + 1), splat(0.0)
        for index in range(2 if pieces.shiftable else 0, 2 * RANK):
            stored = splat(runs.core[theirs + window + ahead, index])
            difference = load(pieces.core, (row + index) * WIDTH) - stored
            cost += difference * difference
        bound += cost * load(pieces.core, (row + 2 * RANK) * WIDTH)
        window += 1
    return bound


@kernel(inline=True)
def _compare_points(
    pieces: Pieces, piece: int, runs: Runs, run: int, lead: int, costs: Lanes, limit: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    low, high = runs.bounds[run], runs.bounds[run + 1] - 1
    i, end = pieces.bounds[piece], pieces.bounds[piece + 1]
    ahead, weight, mean_x, mean_y = low + lead - i, 0.0, splat(0.0), splat(0.0)
    while i < end and greater(limit, costs):
        if pieces.weights[i]:
            x, y = _load_held(runs.points, i + ahead, low, high)
            dx, dy = x - splat(pieces.points[0, i]), y - splat(pieces.points[1, i])
            if pieces.shiftable:  # Welford's update, which a large shift cannot drown in rounding
                weight += 1
                dx, dy, share = dx - mean_x, dy - mean_y, splat(1 / weight)
                mean_x, mean_y = mean_x + dx * share, mean_y + dy * share
                costs += (dx * dx + dy * dy) * (splat(1.0) - share)
            else:
                costs += dx * dx + dy * dy
        i += 1
    return costs if i == end else splat(np.inf), mean_x, mean_y


@kernel(inline=True)
def _load_held(points: F32, position: int, low: int, high: int) -> tuple[Lanes, Lanes]:
    """Return the x and y from `position` on, holding those at `low` and `high` beyond them."""
    start = min(max(position, low - WIDTH), high)
    x, y = load(points, start), load(points, points.shape[1] + start)
    if position < low or position + WIDTH > high + 1:
        before, after = _outside(low - position, high - position)
        inside = splat(1.0) - before - after
        x = x * inside + before * splat(points[0, low]) + after * splat(points[0, high])
        y = y * inside + before * splat(points[1, low]) + after * splat(points[1, high])
    return x, y
