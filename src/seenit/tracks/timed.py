"""Slides a query along the clock of each scene, comparing positions moment by moment.

A scene is the runs that one hit may draw on: those of a recording or, for a query of one object, those of one
stored object. Its clock is cut into cells as long as the query, and each cell offers its best start time.
"""

from typing import NamedTuple

import numpy as np

from seenit.jit.arrays import F32, F64, I64
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, greater, splat, store
from seenit.tracks.assignment import Grouping, best_maps, copy_into, disagreement
from seenit.tracks.pruning import SLACK, box_bound, replace_worst
from seenit.tracks.windows import WINDOW, Pieces, Runs, lay_over

_FRACTIONS = 5  # start times are refined to a tenth of a tick, five either way


class Scenes(NamedTuple):
    """A grouping of R runs."""

    order: I64  # (R,) runs, by scene and then by first tick
    bounds: I64  # (scenes + 1,) into `order`
    objects: I64  # (R,) each run's object
    cameras: I64  # (R,) each run's camera, numbered through the whole part
    largest: int  # the most runs in a scene
    crowd: int  # and in one window of a scene


class Found(NamedTuple):
    """The K best cells. A slot is unused while its first run is -1."""

    costs: F64  # (K,) sums of squared distances
    ticks: F64  # (K,) where the query starts
    runs: I64  # (K, pieces)
    heap: I64  # (K,) see replace_worst

    @classmethod
    def empty(cls, count: int, n_pieces: int, ceiling: float) -> "Found":
        return cls(np.full(count, ceiling), np.zeros(count), np.full((count, n_pieces), -1), np.arange(count))


class Sweep(NamedTuple):
    """Room for the work on one window of start times."""

    active: I64  # (crowd,) the runs that the query can touch
    costs: F32  # (crowd, pieces, 1 or 3, WIDTH): see lay_over
    floors: F32  # (WIDTH,) a lower bound for each start time: the sum of every piece's best cost
    chosen: I64  # (pieces,) the runs of the current cell's best start time


def scan(
    pieces: Pieces, grouping: Grouping, runs: Runs, scenes: Scenes, cell: int, prune: bool, found: Found
) -> None:
    """Fill `found` from cells of `cell` ticks."""
    n_pieces, lead = len(pieces.starts), int((pieces.starts + pieces.overhangs).max())
    crowd = min(scenes.largest, scenes.crowd * (lead // WINDOW + 3))
    costs = np.empty((crowd, n_pieces, 3 if pieces.shiftable else 1, WIDTH), np.float32)
    sweep = Sweep(np.empty(crowd, np.int64), costs, np.empty(WIDTH, np.float32), np.empty(n_pieces, np.int64))
    _scan(pieces, grouping, runs, scenes, lead, cell, prune, sweep, found)


@kernel(borrows=True)
def _scan(
    pieces: Pieces,
    grouping: Grouping,
    runs: Runs,
    scenes: Scenes,
    lead: int,
    cell: int,
    prune: bool,
    sweep: Sweep,
    found: Found,
) -> None:
    """`lead` is how many ticks before a run's start the query may start, and still touch it."""
    order, starts, active = scenes.order, runs.starts, sweep.active
    first_overhang = 0
    for piece in range(len(pieces.starts)):
        if pieces.starts[piece] == 0:
            first_overhang = pieces.overhangs[piece]
    for scene in range(len(scenes.bounds) - 1):
        waiting, end, count = scenes.bounds[scene], scenes.bounds[scene + 1], 0
        tick, current, best, best_tick = -lead // WINDOW * WINDOW, -1, np.inf, 0
        while waiting < end or count:
            # Skip the times when the query's earliest piece would have nothing under it.
            earliest = starts[active[0] if count else order[waiting]]
            tick = max(tick, (earliest - first_overhang) // WINDOW * WINDOW)
            budget = found.costs[found.heap[0]] if prune else np.inf
            while waiting < end and starts[order[waiting]] - lead < tick + WINDOW:
                active[count] = order[waiting]
                count += _within_reach(pieces, grouping, runs, scenes, order[waiting], budget)
                waiting += 1
            if count >= grouping.n_objects and _cost_window(
                pieces, grouping, runs, scenes, sweep, count, tick, budget
            ):
                for lane in range(WIDTH):
                    if (tick + lane + lead) // cell != current:
                        _offer(found, best, best_tick, sweep.chosen)
                        current, best = (tick + lane + lead) // cell, np.inf
                    limit = min(best, found.costs[found.heap[0]])
                    if sweep.floors[lane] < limit:
                        if len(pieces.starts) == 1:
                            cost = _nearest_run(sweep, count, lane)
                        else:
                            cost = _assign_lane(grouping, scenes, sweep, count, lane, limit)
                        if cost < limit:
                            best, best_tick = cost, tick + lane
            tick += WINDOW
            count = _retire(runs, active, count, tick)
        if best < np.inf:
            _offer(found, best, best_tick, sweep.chosen)


@kernel(inline=True)
def _retire(runs: Runs, active: I64, count: int, tick: int) -> int:
    """Drop the runs that ended before `tick`, and return how many remain."""
    kept = 0
    for slot in range(count):
        run = active[kept] = active[slot]
        kept += runs.starts[run] + runs.bounds[run + 1] - runs.bounds[run] >= tick
    return kept


@kernel(borrows=True)
def _offer(found: Found, cost: float, tick: int, chosen: I64) -> None:
    if cost < found.costs[found.heap[0]]:
        slot = replace_worst(found.heap, found.costs, cost)
        found.ticks[slot] = tick
        copy_into(found.runs[slot], chosen)


@kernel(inline=True)
def _within_reach(
    pieces: Pieces, grouping: Grouping, runs: Runs, scenes: Scenes, run: int, budget: float
) -> bool:
    reach = False
    for piece in range(len(pieces.starts)):
        near = pieces.shiftable | (box_bound(pieces.means, piece, runs.boxes, run) <= budget * SLACK)
        reach |= near & grouping.allowed[grouping.cameras[piece], scenes.cameras[run]]
    return reach


@kernel(inline=True)
def _cost_window(
    pieces: Pieces,
    grouping: Grouping,
    runs: Runs,
    scenes: Scenes,
    sweep: Sweep,
    count: int,
    tick: int,
    budget: float,
) -> bool:
    """Cost every piece against the first `count` active runs, unless no start time can be within `budget`."""
    floors = splat(0.0)
    for piece in range(len(pieces.starts)):
        least = splat(np.inf)
        for slot in range(count):
            run = sweep.active[slot]
            costs, x, y = splat(np.inf), splat(0.0), splat(0.0)
            if grouping.allowed[grouping.cameras[piece], scenes.cameras[run]]:
                costs, x, y = lay_over(pieces, piece, runs, run, tick, splat(budget * SLACK) - floors)
            at = (slot * len(pieces.starts) + piece) * sweep.costs.shape[2] * WIDTH
            store(sweep.costs, at, costs)
            if pieces.shiftable:
                store(sweep.costs, at + WIDTH, x)
                store(sweep.costs, at + 2 * WIDTH, y)
            least = min(least, costs)
        floors += least
        if not greater(splat(budget), floors):
            return False
    store(sweep.floors, 0, floors)
    return True


@kernel(inline=True)
def _nearest_run(sweep: Sweep, count: int, lane: int) -> float:
    """Assign a query of one piece, whose floor is its cost."""
    for slot in range(count):
        if sweep.costs[slot, 0, 0, lane] == sweep.floors[lane]:
            sweep.chosen[0] = sweep.active[slot]
    return sweep.floors[lane]


@kernel
def _assign_lane(
    grouping: Grouping, scenes: Scenes, sweep: Sweep, count: int, lane: int, limit: float
) -> float:
    """Return the best cost of one start time, and put its runs in `sweep.chosen` if that is below `limit`."""
    active, costs, _, chosen = sweep
    n_pieces = len(chosen)
    places = np.full((count, 2), -1)  # a slot's camera and object in the table
    known = np.full((2, count), -1)
    n_cameras = n_objects = 0
    for slot in range(count):
        useful = False
        for piece in range(n_pieces):
            useful |= costs[slot, piece, 0, lane] < limit
        if useful:
            places[slot, 0] = _place(known, 0, n_cameras, scenes.cameras[active[slot]])
            places[slot, 1] = _place(known, 1, n_objects, scenes.objects[active[slot]])
            n_cameras, n_objects = max(n_cameras, places[slot, 0] + 1), max(n_objects, places[slot, 1] + 1)
    if n_cameras < grouping.n_cameras or n_objects < grouping.n_objects:
        return limit
    table = np.full((3 if grouping.shiftable else 1, n_pieces, n_cameras, n_objects), np.float32(np.inf))
    for slot in range(count):
        camera, column = places[slot, 0], places[slot, 1]
        for piece in range(n_pieces if camera >= 0 else 0):
            if costs[slot, piece, 0, lane] < table[0, piece, camera, column]:
                for row in range(len(table)):
                    table[row, piece, camera, column] = costs[slot, piece, row, lane]
    cameras, objects = np.full(grouping.n_cameras, -1), np.full(grouping.n_objects, -1)
    cost = best_maps(grouping, table, limit, cameras, objects)
    for piece in range(n_pieces if cost < limit else 0):
        camera, column = cameras[grouping.cameras[piece]], objects[grouping.objects[piece]]
        for slot in range(count):
            here = places[slot, 0] == camera and places[slot, 1] == column
            if here and costs[slot, piece, 0, lane] == table[0, piece, camera, column]:
                chosen[piece] = active[slot]
    return cost


@kernel(inline=True, borrows=True)
def _place(known: I64, row: int, count: int, value: int) -> int:
    """Return where `value` is among the first `count` of a row, appending it if need be."""
    place = count - 1
    while place >= 0 and known[row, place] != value:
        place -= 1
    if place < 0:
        place = count
        known[row, place] = value
    return place


@kernel
def refine(pieces: Pieces, grouping: Grouping, runs: Runs, found: Found) -> None:
    """Move each start time by up to half a tick, since the query's samples may fall between stored ones."""
    shifts = np.zeros((len(pieces.starts), 2))
    for slot in range(len(found.costs)):
        if found.runs[slot, 0] < 0:
            continue
        tick, found.costs[slot] = found.ticks[slot], np.inf
        for attempt in range(2 * _FRACTIONS + 1):  # outwards, so that a tie keeps the whole tick
            start = tick + (attempt + 1) // 2 * (0.5 if attempt % 2 else -0.5) / _FRACTIONS
            cost = 0.0
            for piece in range(len(pieces.starts)):
                cost += _cost_at(pieces, piece, runs, found.runs[slot, piece], start, shifts)
            if pieces.shiftable:
                cost += disagreement(grouping, shifts)
            if cost < found.costs[slot]:
                found.costs[slot], found.ticks[slot] = cost, start


@kernel(inline=True, borrows=True)
def _cost_at(pieces: Pieces, piece: int, runs: Runs, run: int, start: float, shifts: F64) -> float:
    ours, theirs, weights = pieces.points, runs.points, pieces.weights
    first, low, high = pieces.bounds[piece], runs.bounds[run], runs.bounds[run + 1] - 1
    whole = int(np.floor(start))
    ahead, share = low + whole + pieces.starts[piece] - runs.starts[run] - first, start - whole
    cost = weight = x = y = 0.0
    for i in range(first, pieces.bounds[piece + 1]):
        before, after = min(max(i + ahead, low), high), min(max(i + ahead + 1, low), high)
        dx = (1 - share) * theirs[0, before] + share * theirs[0, after] - ours[0, i]
        dy = (1 - share) * theirs[1, before] + share * theirs[1, after] - ours[1, i]
        cost += weights[i] * (dx * dx + dy * dy)
        weight, x, y = weight + weights[i], x + weights[i] * dx, y + weights[i] * dy
    shifts[piece, 0], shifts[piece, 1] = x / weight, y / weight
    return max(cost - (x * x + y * y) / weight, 0.0) if pieces.shiftable else cost
