"""What both scans use to skip work: the best costs so far, and a lower bound from a run's bounding box."""

import numpy as np

from seenit.jit.arrays import F32, F64, I64
from seenit.jit.kernels import kernel

QUARTERS = 4
SLACK = 1.001  # bounds are summed in another order than costs, and must not win by rounding


@kernel(borrows=True)
def replace_worst(heap: I64, costs: F64, cost: float) -> int:
    """Give the worst slot a lower `cost`, and return that slot. `heap[0]` is always the worst slot."""
    slot, parent = heap[0], 0
    costs[slot] = cost
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and costs[heap[child + 1]] > costs[heap[child]]:
            child += 1
        if costs[heap[child]] <= cost:
            break
        heap[parent], parent = heap[child], child
    heap[parent] = slot
    return slot


@kernel
def quarter_means(points: F32, weights: F32, bounds: I64) -> F32:
    """Sum up each path of `points`, (2, P), as the weight, mean x and mean y of its quarters."""
    means = np.zeros((len(bounds) - 1, QUARTERS, 3), np.float32)
    for path in range(len(bounds) - 1):
        first, length = bounds[path], bounds[path + 1] - bounds[path]
        for quarter in range(QUARTERS):
            weight = x = y = 0.0
            for i in range(first + quarter * length // QUARTERS, first + (quarter + 1) * length // QUARTERS):
                weight += weights[i]
                x += weights[i] * points[0, i]
                y += weights[i] * points[1, i]
            means[path, quarter, 0] = weight
            means[path, quarter, 1] = x / max(weight, 1.0)
            means[path, quarter, 2] = y / max(weight, 1.0)
    return means


@kernel(inline=True)
def box_bound(means: F32, path: int, boxes: F32, run: int) -> float:
    """Bound from below the squared distances from a path to any points of a run.

    The squared distance to a box is convex, so a quarter's points are no nearer than their mean.
    """
    bound = 0.0
    for quarter in range(QUARTERS):
        x, y = means[path, quarter, 1], means[path, quarter, 2]
        dx = max(boxes[run, 0] - x, x - boxes[run, 2], np.float32(0))
        dy = max(boxes[run, 1] - y, y - boxes[run, 3], np.float32(0))
        bound += means[path, quarter, 0] * (dx * dx + dy * dy)
    return bound


def bounding_boxes(points: F32, bounds: I64) -> F32:
    """Return the left, top, right and bottom of each path of `points`, (2, P)."""
    corners = [extreme.reduceat(points, bounds[:-1], axis=1) for extreme in (np.minimum, np.maximum)]
    return np.ascontiguousarray(np.concatenate(corners).T)
