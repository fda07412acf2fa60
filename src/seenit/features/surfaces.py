"""Homographies from points: the one through four corners, and the one that most of a flow follows."""

from typing import Annotated

import numpy as np

from seenit.jit.arrays import F32, F64, Bool
from seenit.jit.kernels import kernel

Homography = Annotated[F64, 2]

_TRIES = 24  # pairs of points that each propose a similarity
_BENDING = 0.05  # how far a surface may stray from that, as a share of the distance from the pair
_RIGIDITY = 0.02  # the weight, in points, that holds back shear and perspective where points say little


@kernel
def product(a: F64, b: F64) -> F64:
    """Return the 3×3 map that applies `b` and then `a`."""
    both = np.zeros((3, 3))
    for row in range(3):
        for column in range(3):
            for k in range(3):
                both[row, column] += a[row, k] * b[k, column]
    return both


@kernel
def inverted(h: F64) -> F64:
    inverse = np.empty((3, 3))
    for row in range(3):
        for column in range(3):
            a, b, c, d = (column + 1) % 3, (column + 2) % 3, (row + 1) % 3, (row + 2) % 3
            inverse[row, column] = h[a, c] * h[b, d] - h[a, d] * h[b, c]
    gain = 1 / (h[0, 0] * inverse[0, 0] + h[0, 1] * inverse[1, 0] + h[0, 2] * inverse[2, 0])
    for entry in range(9):
        inverse[entry // 3, entry % 3] *= gain
    return inverse


@kernel
def moved(xy: F32, h: F64) -> F32:
    """Carry (N, 2) points."""
    after = np.empty((len(xy), 2), np.float32)
    for row in range(len(xy)):
        x, y = xy[row, 0], xy[row, 1]
        depth = h[2, 0] * x + h[2, 1] * y + h[2, 2]
        for axis in range(2):
            after[row, axis] = (h[axis, 0] * x + h[axis, 1] * y + h[axis, 2]) / depth
    return after


def affine(xx: float, xy: float, x: float, yx: float, yy: float, y: float) -> Homography:
    return np.array([float(xx), float(xy), float(x), float(yx), float(yy), float(y), 0.0, 0.0, 1.0]).reshape(
        3, 3
    )


def through_corners(corners: Annotated[F64, 2]) -> Homography:
    """Return the map from the unit square to (4, 2) corners, from the top left, clockwise (Heckbert 1989)."""
    x, y = corners[:, 0], corners[:, 1]
    ax, ay, bx, by = x[1] - x[2], y[1] - y[2], x[3] - x[2], y[3] - y[2]
    sx, sy, area = x[0] - x[1] + x[2] - x[3], y[0] - y[1] + y[2] - y[3], ax * by - bx * ay
    area = area if abs(area) > 1e-12 else 1e-12
    g, k = (sx * by - bx * sy) / area, (ax * sy - sx * ay) / area
    across, down = corners[1] * (1 + g) - corners[0], corners[3] * (1 + k) - corners[0]
    h = affine(across[0], down[0], x[0], across[1], down[1], y[0])
    h[2, 0], h[2, 1] = g, k
    return h


@kernel
def solve(system: F64) -> bool:
    """Solve a positive definite (N, N + 1) system into its last column. Return false if it is singular."""
    size = len(system)
    for pivot in range(size):
        if not system[pivot, pivot] > 1e-14:
            return False
        for row in range(size):
            factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(size + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        system[row, size] /= system[row, row]
    return True


@kernel
def fit_surface(before: F32, after: F32, found: Bool, tolerance: float, rigidity: float) -> tuple[F64, Bool]:
    """Return the homography that most `found` points follow to within `tolerance`, and which do.

    A `rigidity` of 1 suits a flat surface, and a very large one gives a similarity.
    """
    rows, count, centre_x, centre_y = np.empty(len(found), np.int64), 0, 0.0, 0.0
    for row in range(len(found)):
        if found[row]:
            rows[count], centre_x, centre_y = row, centre_x + before[row, 0], centre_y + before[row, 1]
            count += 1
    following, h = np.zeros(len(found), np.bool_), np.zeros((3, 3))
    h[0, 0] = h[1, 1] = h[2, 2] = 1
    if count < 2:
        return h, following
    centre_x, centre_y, spread = centre_x / count, centre_y / count, 1e-6
    for row in rows[:count]:
        spread += ((before[row, 0] - centre_x) ** 2 + (before[row, 1] - centre_y) ** 2) / count
    spread, points = np.sqrt(spread), np.empty((count, 4))
    for at in range(count):
        points[at, 0], points[at, 1] = before[rows[at], 0] - centre_x, before[rows[at], 1] - centre_y
        points[at, 2], points[at, 3] = after[rows[at], 0] - centre_x, after[rows[at], 1] - centre_y
        for column in range(4):
            points[at, column] /= spread
    radius = tolerance / spread
    _propose(points, radius, h)
    for reach in (2 * radius + 2 * _BENDING, 2 * radius + _BENDING / 2, 2 * radius, 1.5 * radius, radius):
        _refit(points, reach, _RIGIDITY * rigidity, h)
    for at in range(count):
        following[rows[at]] = _miss(points, at, h) < radius**2
    full = np.zeros((3, 3))
    full[0, 0], full[1, 1], full[0, 2], full[1, 2], full[2, 2] = spread, spread, centre_x, centre_y, 1
    return product(full, product(h, inverted(full))), following


@kernel(inline=True, borrows=True)
def _miss(points: F64, at: int, h: F64) -> float:
    x, y = points[at, 0], points[at, 1]
    depth = h[2, 0] * x + h[2, 1] * y + 1
    u, v = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) / depth, (h[1, 0] * x + h[1, 1] * y + h[1, 2]) / depth
    return (u - points[at, 2]) ** 2 + (v - points[at, 3]) ** 2


@kernel(borrows=True)
def _propose(points: F64, radius: float, h: F64) -> None:
    """Write the best similarity through two points. They are picked by rule, so runs repeat."""
    count, most = len(points), 0.0
    for attempt in range(_TRIES):
        a = attempt * 7919 % count
        b = (a + 1 + (attempt * 104729 + count // 2) % (count - 1)) % count
        dx, dy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
        du, dv = points[b, 2] - points[a, 2], points[b, 3] - points[a, 3]
        length = dx * dx + dy * dy + 1e-12
        real, imaginary, support = (dx * du + dy * dv) / length, (dx * dv - dy * du) / length, 0.0
        x = points[a, 2] - real * points[a, 0] + imaginary * points[a, 1]
        y = points[a, 3] - imaginary * points[a, 0] - real * points[a, 1]
        for at in range(count):
            miss = (real * points[at, 0] - imaginary * points[at, 1] + x - points[at, 2]) ** 2
            miss += (imaginary * points[at, 0] + real * points[at, 1] + y - points[at, 3]) ** 2
            support += 1 / (1 + miss / radius**2)
        if support > most:
            most, h[0, 0], h[0, 1], h[0, 2] = support, real, -imaginary, x
            h[1, 0], h[1, 1], h[1, 2] = imaginary, real, y


@kernel
def _refit(points: F64, radius: float, rigidity: float, h: F64) -> None:
    """Fit `h` again to the points that it brings within `radius`, with Tukey's weights."""
    system, equation = np.zeros((8, 9)), np.zeros(9)
    for at in range(len(points)):
        miss = _miss(points, at, h) / radius**2
        for axis in range(2 if miss < 1 else 0):
            x, y, to = points[at, 0], points[at, 1], points[at, 2 + axis]
            for entry in range(6):
                equation[entry] = 0
            equation[3 * axis], equation[3 * axis + 1], equation[3 * axis + 2] = x, y, 1
            equation[6], equation[7], equation[8] = -to * x, -to * y, to
            for row in range(8):
                for column in range(9):
                    system[row, column] += (1 - miss) ** 2 * equation[row] * equation[column]
    for a, b, sign in ((0, 4, -1), (1, 3, 1)):  # a similarity has h00 = h11 and h01 = -h10
        system[a, a], system[b, b] = system[a, a] + rigidity, system[b, b] + rigidity
        system[a, b], system[b, a] = system[a, b] + sign * rigidity, system[b, a] + sign * rigidity
    system[6, 6], system[7, 7] = system[6, 6] + 10 * rigidity, system[7, 7] + 10 * rigidity
    if solve(system):
        for entry in range(8):
            h[entry // 3, entry % 3] = system[entry, 8]
