"""Finds a path along stored routes at any speed: subsequence dynamic time warping, point to segment.

Both have a point every `step` of distance. Each point of the path takes one segment of the route: the same as
the point before it, the next, or the one after that. So a row of the table depends only on the row above, and
a vector of segments stays in registers while the whole path passes by.
"""

import math
from typing import NamedTuple

import numpy as np

from seenit.jit.arrays import F32, F64, I64, Bool, aligned_floats
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, add_up, greater, load, splat, store
from seenit.tracks.pruning import SLACK, bounding_boxes, box_bound, quarter_means, replace_worst
from seenit.tracks.sampling import by_distance
from seenit.tracks.warp_lanes import cheapest_of_three
from seenit.tracks.windows import LANE_NUMBERS

MAX_PATH_POINTS = 16_384
MIN_COVER = 0.25  # of the distance between the path's extremes
PACE_WEIGHT = 0.01  # going e times as fast counts like straying by this share of the path's length
_HEADINGS = 64
_STANDING = 2  # segments that a pass may cover without getting anywhere


class RouteIndex(NamedTuple):
    """R stored routes. Each point but a route's last starts a segment."""

    bounds: I64  # (R + 1,)
    segments: F32  # (5, Q + padding): x, y, dx, dy, 1 / squared length
    times: F64  # (Q,) seconds
    boxes: F32  # (R, 4)
    headings: I64  # (R,) a bit for each of the 64 directions in which a route goes somewhere
    longest: int  # points


class Path(NamedTuple):
    """One track of a query."""

    points: F32  # (2, n)
    means: F32  # (1, 4, 3), see quarter_means
    headings: int  # the directions that lie within a right angle of some step of the path
    least_segments: int  # that a pass must cover: a route that runs the other way gives only one
    duration_s: float  # 0 if pace does not count
    pace_cost: float  # of a squared log ratio of durations
    shiftable: bool  # position is ignored


class Passes(NamedTuple):
    """K stretches of routes that are near a path."""

    costs: F64  # (K,) sums of squared distances
    routes: I64  # (K,)
    spans: F64  # (K, 2) start and end in seconds
    shifts: F64  # (K, 2) how far the path was moved
    n_points: int  # of the path

    @classmethod
    def empty(cls, count: int, n_points: int, ceiling: float) -> "Passes":
        """Make room for passes that are within the distance `ceiling`."""
        spans, shifts = np.zeros((2, count, 2))
        return cls(np.full(count, n_points * ceiling**2), np.full(count, -1), spans, shifts, n_points)


def index_routes(samples: F64, runs: I64, step: float) -> RouteIndex:
    bounds, route = by_distance(samples, runs, step)
    segments = np.zeros((5, len(route) + WIDTH), np.float32)
    segments[:2, : len(route)] = route[:, 1:].T
    segments[2:4, :-1] = np.diff(segments[:2])
    segments[2:4, bounds[1:] - 1] = 0
    segments[4] = 1 / np.maximum(segments[2] ** 2 + segments[3] ** 2, 1e-30)
    boxes = bounding_boxes(segments[:2, : len(route)], bounds)
    return RouteIndex(
        bounds, segments, route[:, 0].copy(), boxes, _headings(route, bounds, 0), int(np.diff(bounds).max())
    )


def trace_path(samples: F64, step: float, paced: bool, shiftable: bool) -> Path:
    """Prepare the (N, 3) samples of one track."""
    runs, step = np.array([0, len(samples)]), max(step, _length_and_extent(samples)[0] / MAX_PATH_POINTS)
    bounds, route = by_distance(samples, runs, step)
    points = route[:, 1:].T.astype(np.float32, "C")
    means = quarter_means(points, np.ones(len(route), np.float32), bounds)
    duration_s = float(samples[-1, 0] - samples[0, 0]) if paced else 0.0
    pace_cost = len(route) * (PACE_WEIGHT * len(route) * step) ** 2
    least_segments = math.ceil(MIN_COVER * _length_and_extent(route)[1] / step)
    headings = int(_headings(route, bounds, _HEADINGS // 4)[0])
    return Path(points, means, headings, least_segments, duration_s, pace_cost, shiftable)


@kernel(borrows=True)
def _length_and_extent(samples: F64) -> tuple[float, float]:
    """Return the length of a track, and the diagonal of its bounding box."""
    left, top = right, bottom = samples[0, 1], samples[0, 2]
    length = 0.0
    for i in range(1, len(samples)):
        x, y = samples[i, 1], samples[i, 2]
        length += math.sqrt((x - samples[i - 1, 1]) ** 2 + (y - samples[i - 1, 2]) ** 2)
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return length, math.hypot(right - left, bottom - top)


@kernel
def _headings(samples: F64, bounds: I64, reach: int) -> I64:
    """Return for each track a bit for every direction within `reach` of one of its steps."""
    marks = np.zeros(len(bounds) - 1, np.int64)
    for track in range(len(marks)):
        for i in range(bounds[track] + 1, bounds[track + 1]):
            dx, dy = samples[i, 1] - samples[i - 1, 1], samples[i, 2] - samples[i - 1, 2]
            heading = int((math.atan2(dy, dx) / math.tau + 1) * _HEADINGS)
            for near in range(heading - reach, heading + reach + 1 if dx or dy else 0):
                marks[track] |= 1 << near % _HEADINGS
    return marks


def nearest_passes(
    path: Path, routes: RouteIndex, allowed: Bool, once: bool, prune: bool, passes: Passes
) -> Passes:
    """Fill `passes` from the `allowed` routes, (R,). Unless `once`, a route may pass along the path often."""
    # Rounded up to whole vectors, a route runs into the next one, which cannot affect the cells before it.
    ends = np.empty((2, (routes.longest // WIDTH + 1) * WIDTH), np.float32)
    edge = aligned_floats(passes.n_points * 2 * WIDTH)
    _scan(path, routes, allowed, once, prune, edge, ends, passes, np.arange(len(passes.costs)))
    used = (passes.routes >= 0).nonzero()[0]
    return Passes._make([*(column.take(used, 0) for column in passes[:-1]), passes.n_points])


@kernel(borrows=True)
def _scan(
    path: Path,
    routes: RouteIndex,
    allowed: Bool,
    once: bool,
    prune: bool,
    edge: F32,
    ends: F32,
    passes: Passes,
    heap: I64,
) -> None:
    for route in range(len(allowed)):
        # A route that nowhere goes the path's way has no pass: its cheapest warp stays on one spot.
        if path.least_segments > _STANDING and not path.headings & routes.headings[route]:
            continue
        budget = passes.costs[heap[0]] * SLACK if prune else np.inf
        if not allowed[route] or not (
            path.shiftable or box_bound(path.means, 0, routes.boxes, route) <= budget
        ):
            continue
        first, count = routes.bounds[route], routes.bounds[route + 1] - routes.bounds[route] - 1
        x, y = _best_shift(path.points, routes.segments, first, count) if path.shiftable else (0.0, 0.0)
        if _warp(path.points, x, y, routes.segments, first, count, budget, edge, ends):
            _collect(path, x, y, routes, route, once, ends, passes, heap)


@kernel(inline=True)
def _warp(
    points: F32,
    x: float,
    y: float,
    segments: F32,
    first: int,
    count: int,
    budget: float,
    edge: F32,
    ends: F32,
) -> bool:
    """Fill `ends` with the cost and origin of ending on each segment, and say if any is within `budget`.

    `edge` hands the cells of one vector of segments to the next, down to the row at which it was abandoned.
    """
    n_points, handed, within = points.shape[1], 0, False
    shift_x, shift_y = splat(x), splat(y)
    for j in range(0, count, WIDTH):
        some = _segments_from(segments, first + j)
        costs, origins, row = splat(0.0), load(LANE_NUMBERS, 0) + splat(j), 0
        while row < n_points and (row < handed or greater(splat(budget), costs)):
            at, left = 2 * WIDTH * row, (splat(np.inf), splat(0.0))
            if row < handed:
                left = load(edge, at), load(edge, at + WIDTH)
            if j + WIDTH < count:
                store(edge, at, costs)
                store(edge, at + WIDTH, origins)
            costs, origins = cheapest_of_three(left, (costs, origins))
            point = np.uint64(row)
            costs += _project(splat(points[0, point]) + shift_x, splat(points[1, point]) + shift_y, some)[1]
            row += 1
        store(ends, j, costs if row == n_points else splat(np.inf))
        store(ends, ends.shape[1] + j, origins)
        handed, within = row, within or row == n_points
    return within


@kernel(inline=True)
def _segments_from(segments: F32, first: int) -> tuple[Lanes, ...]:
    stride = segments.shape[1]
    x, y = load(segments, first), load(segments, stride + first)
    along_x, along_y = load(segments, 2 * stride + first), load(segments, 3 * stride + first)
    return x, y, along_x, along_y, load(segments, 4 * stride + first)


@kernel(inline=True)
def _project(x: Lanes, y: Lanes, segments: tuple[Lanes, ...]) -> tuple[Lanes, Lanes]:
    """Return how far along each segment its point nearest to (x, y) lies, and the squared distance to it."""
    start_x, start_y, along_x, along_y, inverse = segments
    dx, dy = x - start_x, y - start_y
    share = (dx * along_x + dy * along_y) * inverse
    share = min(max(share, splat(0.0)), splat(1.0))
    dx, dy = dx - share * along_x, dy - share * along_y
    return share, dx * dx + dy * dy


@kernel(inline=True)
def _collect(
    path: Path,
    x: float,
    y: float,
    routes: RouteIndex,
    route: int,
    once: bool,
    ends: F32,
    passes: Passes,
    heap: I64,
) -> None:
    """Offer the cheapest pass, then the cheapest that does not overlap it, and so on."""
    first, count = routes.bounds[route], routes.bounds[route + 1] - routes.bounds[route] - 1
    while True:
        last, least = 0, np.float32(np.inf)
        for j in range(count):
            here = ends[0, np.uint64(j)]
            last, least = j if here < least else last, min(here, least)
        cost = np.float64(least)
        if cost >= passes.costs[heap[0]]:
            return
        start = int(ends[1, last])
        if once and last - start + 1 < path.least_segments:
            return
        start_s = _time_near(path.points[0, 0] + x, path.points[1, 0] + y, routes, first + start)
        end_s = max(_time_near(path.points[0, -1] + x, path.points[1, -1] + y, routes, first + last), start_s)
        if path.duration_s > 0:
            cost += path.pace_cost * math.log(max((end_s - start_s) / path.duration_s, 0.01)) ** 2
        if cost < passes.costs[heap[0]] and last - start + 1 >= path.least_segments:
            slot = replace_worst(heap, passes.costs, cost)
            passes.routes[slot] = route
            passes.spans[slot, 0], passes.spans[slot, 1] = start_s, end_s
            passes.shifts[slot, 0], passes.shifts[slot, 1] = x, y
        if once:
            return
        margin = path.points.shape[1] // 2  # non-maximum suppression: an adjoining pass is the same one
        for j in range(max(start - margin, 0), count):
            if ends[1, j] <= last + margin // 2:
                ends[0, j] = np.inf


@kernel(inline=True)
def _time_near(x: float, y: float, routes: RouteIndex, segment: int) -> float:
    shares, _ = _project(splat(x), splat(y), _segments_from(routes.segments, segment))
    share = add_up(shares * max(splat(1.0) - load(LANE_NUMBERS, 0), splat(0.0)))  # lane 0
    return routes.times[segment] + share * (routes.times[segment + 1] - routes.times[segment])


@kernel(fastmath=True, borrows=True)
def _best_shift(points: F32, segments: F32, first: int, count: int) -> tuple[float, float]:
    """Slide the path along a route without warping, and return the shift that fits best anywhere."""
    n_points = points.shape[1]
    best, shift = np.inf, (0.0, 0.0)
    for lead in range(min(count + 1 - n_points, 0) - 1, max(count + 1 - n_points, 0) + 2):
        squares = x = y = 0.0
        for i in range(n_points):
            j = np.uint64(first + min(max(lead + i, 0), count))
            dx, dy = np.float64(segments[0, j]) - points[0, i], np.float64(segments[1, j]) - points[1, i]
            squares, x, y = squares + dx * dx + dy * dy, x + dx, y + dy
        cost = squares - (x * x + y * y) / n_points
        if cost < best:
            best, shift = cost, (x / n_points, y / n_points)
    return shift
