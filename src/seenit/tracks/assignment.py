"""Chooses, for one start time, which stored object and camera stands for each of the query's.

One assignment of objects holds across all cameras, so the order of neither matters.
"""

from typing import NamedTuple

import numpy as np

from seenit.jit.arrays import F32, F64, I64, Bool
from seenit.jit.kernels import kernel


class Grouping(NamedTuple):
    """Whose each piece of a query is."""

    objects: I64  # (pieces,) from 0 to n_objects - 1
    cameras: I64  # (pieces,) from 0 to n_cameras - 1
    weights: F64  # (pieces,) how many of its points count
    allowed: Bool  # (n_cameras, stored cameras): which may stand for which
    n_objects: int
    n_cameras: int
    shiftable: bool


@kernel
def assign(costs: F64, chosen: I64) -> float:
    """Give each row its own column at the least total cost, which is infinite if that cannot be done.

    This is the Hungarian method by shortest augmenting paths. scipy's cannot be called from a kernel.
    """
    n_rows, n_columns = costs.shape
    row_prices, prices, distances = np.zeros(n_rows), np.zeros(n_columns + 1), np.zeros(n_columns + 1)
    owners, came_from = np.full(n_columns + 1, -1), np.full(n_columns + 1, -1)
    reached = np.full(n_columns + 1, -1)  # by the search for which row
    for row in range(n_rows):
        column = n_columns  # a spare column, where the new row waits
        owners[column] = row
        for other in range(n_columns):
            distances[other] = np.inf
        while owners[column] >= 0:
            reached[column] = row
            owner, nearest, gap = owners[column], -1, np.inf
            for other in range(n_columns):
                if reached[other] != row:
                    reduced = costs[owner, other] - row_prices[owner] - prices[other]
                    if reduced < distances[other]:
                        distances[other], came_from[other] = reduced, column
                    if distances[other] < gap:
                        nearest, gap = other, distances[other]
            if nearest < 0:
                return np.inf
            for other in range(n_columns + 1):
                if reached[other] == row:
                    row_prices[owners[other]] += gap
                    prices[other] -= gap
                else:
                    distances[other] -= gap
            column = nearest
        while column != n_columns:
            owners[column] = owners[came_from[column]]
            column = came_from[column]
    total = 0.0
    for column in range(n_columns):
        if owners[column] >= 0:
            chosen[owners[column]] = column
            total += costs[owners[column], column]
    return total


@kernel
def best_maps(grouping: Grouping, table: F32, limit: float, cameras: I64, objects: I64) -> float:
    """Find the cheapest one-to-one maps of cameras and of objects, by branch and bound over the cameras.

    `table` is (3, pieces, stored cameras, stored objects): costs, then the shifts in x and y. Returns the
    cost and fills `cameras` and `objects`, or returns `limit` if nothing is cheaper.
    """
    _, n_pieces, n_cameras, n_objects = table.shape
    sums = np.zeros((grouping.n_cameras + 1, grouping.n_objects, n_objects))  # over the cameras mapped so far
    trying, chosen = np.full(grouping.n_cameras, -1), np.full(grouping.n_objects, -1)
    floors = _camera_floors(grouping, table)
    depth = 0
    while depth >= 0:
        trying[depth] += 1
        camera = trying[depth]
        if camera == n_cameras:
            trying[depth] = -1
            depth -= 1
            continue
        taken, least = False, floors[depth, camera] + floors[depth + 1, n_cameras]
        for earlier in range(depth):
            taken |= trying[earlier] == camera
            least += floors[earlier, trying[earlier]]
        if taken or least >= limit:
            continue
        for row in range(grouping.n_objects):
            for column in range(n_objects):
                sums[depth + 1, row, column] = sums[depth, row, column]
        for piece in range(n_pieces):
            if grouping.cameras[piece] == depth:
                row = grouping.objects[piece]
                for column in range(n_objects):
                    sums[depth + 1, row, column] += table[0, piece, camera, column]
        if _row_minima(sums, depth + 1) + floors[depth + 1, n_cameras] >= limit:
            continue
        if depth + 1 < grouping.n_cameras:
            depth += 1
            continue
        if grouping.shiftable:
            cost = _assign_in_formation(grouping, table, trying, sums[depth + 1], limit, chosen)
        else:
            cost = assign(sums[depth + 1], chosen)
        if cost < limit:
            limit = cost
            copy_into(cameras, trying)
            copy_into(objects, chosen)
    return limit


@kernel(inline=True, borrows=True)
def copy_into(target: I64, source: I64) -> None:
    """Like `target[:] = source`, which takes numba seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@kernel(inline=True, borrows=True)
def _row_minima(sums: F64, depth: int) -> float:
    total = 0.0
    for row in range(sums.shape[1]):
        least = np.inf
        for column in range(sums.shape[2]):
            least = min(least, sums[depth, row, column])
        total += least
    return total


@kernel
def _camera_floors(grouping: Grouping, table: F32) -> F64:
    """Bound the cost of each query camera in each stored one; the last column, of all from that one on."""
    _, n_pieces, n_cameras, n_objects = table.shape
    floors = np.zeros((grouping.n_cameras + 1, n_cameras + 1))
    for piece in range(n_pieces):
        for camera in range(n_cameras):
            least = np.float32(np.inf)
            for column in range(n_objects):
                least = min(least, table[0, piece, camera, column])
            floors[grouping.cameras[piece], camera] += least
    for depth in range(grouping.n_cameras - 1, -1, -1):
        best = np.inf
        for camera in range(n_cameras):
            best = min(best, floors[depth, camera])
        floors[depth, n_cameras] = best + floors[depth + 1, n_cameras]
    return floors


@kernel
def _assign_in_formation(
    grouping: Grouping, table: F32, cameras: I64, sums: F64, limit: float, best: I64
) -> float:
    """Assign objects that must share a shift, by trying the shift of each candidate for the first piece."""
    costs, chosen = sums.copy(), best.copy()
    shifts = np.zeros((len(grouping.objects), 2))
    camera = cameras[grouping.cameras[0]]
    for anchor in range(sums.shape[1]):
        if sums[grouping.objects[0], anchor] >= limit:
            continue
        for row in range(grouping.n_objects):
            for column in range(sums.shape[1]):
                costs[row, column] = (
                    np.inf if row == grouping.objects[0] and column != anchor else sums[row, column]
                )
        for piece in range(1, len(grouping.objects)):
            if grouping.cameras[piece] == grouping.cameras[0]:
                for column in range(sums.shape[1]):
                    dx = table[1, piece, camera, column] - table[1, 0, camera, anchor]
                    dy = table[2, piece, camera, column] - table[2, 0, camera, anchor]
                    costs[grouping.objects[piece], column] += grouping.weights[piece] * (dx * dx + dy * dy)
        if assign(costs, chosen) == np.inf:
            continue
        cost = 0.0
        for piece in range(len(grouping.objects)):
            seen_by, column = cameras[grouping.cameras[piece]], chosen[grouping.objects[piece]]
            cost += table[0, piece, seen_by, column]
            shifts[piece, 0], shifts[piece, 1] = (
                table[1, piece, seen_by, column],
                table[2, piece, seen_by, column],
            )
        cost += disagreement(grouping, shifts)
        if cost < limit:
            limit = cost
            copy_into(best, chosen)
    return limit


@kernel
def disagreement(grouping: Grouping, shifts: F64) -> float:
    """Return what it costs the pieces of each camera to share one shift, given their own, (pieces, 2)."""
    cost = 0.0
    for camera in range(grouping.n_cameras):
        weight = x = y = 0.0
        for piece in range(len(shifts)):
            if grouping.cameras[piece] == camera:  # Welford's update
                dx, dy, share = shifts[piece, 0] - x, shifts[piece, 1] - y, grouping.weights[piece]
                cost += (dx * dx + dy * dy) * weight * share / (weight + share)
                weight += share
                x, y = x + dx * share / weight, y + dy * share / weight
    return cost
