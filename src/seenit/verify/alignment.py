"""Finding the homography that lays a view on a query.

Each likely pair of features proposes a similarity from its scales and angles. The best proposal is then
grown: pair features near where it predicts them, fit again, and repeat.
Kernels take patch frames, in coordinates scaled so that each picture is about one unit wide.
"""

import numpy as np

from seenit.features.geometry import local_affine
from seenit.jit.arrays import F32, F64, I64, Bool
from seenit.jit.kernels import kernel, lowest_bit
from seenit.jit.lanes import WIDTH, greater, load, splat
from seenit.verify.pairs import cosine

_PROPOSALS = 48  # of the surest pairs
_LEAST_COSINE = 0.45  # between vectors that may be paired by place
_WIDE, _NARROW = (
    0.035,
    0.012,
)  # how far from its predicted place a feature may lie: while growing, and at last
_MAX_ROUNDS = 6
_BANDS = 64
_ENOUGH_PAIRS, _PAIRS_WITH_AXES = 300, 24  # for one fit
_AXIS_LENGTH = 0.004  # in a fit, a pair's axes weigh as much as two more points this far from it


@kernel
def propose(query: F32, item: F32, weights: F32, query_rows: I64, item_rows: I64) -> tuple[F64, F32]:
    """Return the affine map that most pairs support, and the weights of its supporters, 0 for the others.

    Pairs come surest first.
    """
    count = len(weights)
    pairs = np.zeros((7, count + WIDTH), np.float32)  # item x, y; query x, y; the complex gain; weight
    for pair in range(count):
        a, b = item[item_rows[pair]], query[query_rows[pair]]
        gain = complex(b[2], b[3]) / complex(a[2], a[3])
        pairs[0, pair], pairs[1, pair], pairs[2, pair], pairs[3, pair] = a[0], a[1], b[0], b[1]
        pairs[4, pair], pairs[5, pair], pairs[6, pair] = gain.real, gain.imag, weights[pair]
    supporters, taken = np.empty(count, np.int64), np.zeros(len(item), np.int64)
    best, most = 0, 0.0
    for seed in range(min(count, _PROPOSALS)):
        support = 0.0
        for pair in supporters[: _supporters(pairs, seed, supporters)]:
            if taken[item_rows[pair]] != seed + 1:  # a repeated pattern supports once
                taken[item_rows[pair]] = seed + 1
                support += weights[pair]
        if support > most:
            best, most = seed, support
    chosen = supporters[: _supporters(pairs, best, supporters)]
    backing = np.zeros(count, np.float32)
    for pair in chosen:
        backing[pair] = weights[pair] if taken[item_rows[pair]] >= 0 else 1e-6
        taken[item_rows[pair]] = -1
    homography = np.zeros((3, 3))
    homography[2, 2] = 1
    fit(homography, query, item, query_rows, item_rows, backing, np.inf, 1e3)
    for radius in (0.05, 0.03, 0.02):
        fit(homography, query, item, query_rows, item_rows, weights, radius, 1e-1)
    return homography, backing


@kernel(borrows=True)
def _supporters(pairs: F32, seed: int, supporters: I64) -> int:
    """List the pairs that agree with the `seed` pair, more loosely the farther they lie from it."""
    pitch, count = pairs.shape[1], 0
    real, imaginary = splat(pairs[4, seed]), splat(pairs[5, seed])
    for start in range(0, len(supporters), WIDTH):
        dx, dy = (
            load(pairs, start) - splat(pairs[0, seed]),
            load(pairs, pitch + start) - splat(pairs[1, seed]),
        )
        du, dv = real * dx - imaginary * dy, imaginary * dx + real * dy
        miss_u = load(pairs, 2 * pitch + start) - splat(pairs[2, seed]) - du
        miss_v = load(pairs, 3 * pitch + start) - splat(pairs[3, seed]) - dv
        reach = min(splat(0.015**2) + splat(0.3**2) * (du * du + dv * dv), splat(0.1**2))
        off_real, off_imaginary = (
            load(pairs, 4 * pitch + start) - real,
            load(pairs, 5 * pitch + start) - imaginary,
        )
        turned = off_real * off_real + off_imaginary * off_imaginary
        agree = greater(reach, miss_u * miss_u + miss_v * miss_v)
        agree &= greater(splat(0.5**2) * (real * real + imaginary * imaginary), turned)
        while agree:
            supporters[count] = start + lowest_bit(agree)
            agree &= agree - 1
            count += 1
    return count


@kernel
def guided_match(
    homography: F64, query: F32, query_vectors: F32, free: Bool, item: F32, item_vectors: F32
) -> tuple[I64, I64, F32]:
    """Refine `homography` in place. Return its one-to-one pairs: `free` query rows, item rows, cosines."""
    columns, starts = _by_band(query, free)
    radius, before, rounds = _WIDE, 0.0, 0
    while True:
        query_rows, item_rows, cosines = _pair_by_place(
            homography, columns, starts, query_vectors, item, item_vectors, radius
        )
        weights, total = np.empty(len(cosines), np.float32), 0.0
        for pair in range(len(cosines)):
            weights[pair] = ((cosines[pair] - _LEAST_COSINE) / (1 - _LEAST_COSINE)) ** 2
            total += weights[pair]
        for share in (1.0, 0.5):
            fit(homography, query, item, query_rows, item_rows, weights, max(radius * share, _NARROW), 1e-4)
        if radius == _NARROW:
            return query_rows, item_rows, cosines
        rounds += 1
        if total < 1.1 * before or rounds == _MAX_ROUNDS:
            radius = _NARROW
        before = total


@kernel
def _by_band(query: F32, free: Bool) -> tuple[F32, I64]:
    """Sort the free features into bands by y. Return their x, y, first axis and row, and bands' starts."""
    starts = np.zeros(_BANDS + 2, np.int64)
    for row in range(len(query)):
        starts[_band(query[row, 1]) + 2] += free[row]
    for band in range(_BANDS + 1):
        starts[band + 1] += starts[band]
    columns = np.full((5, len(query) + WIDTH), np.inf, np.float32)
    for row in range(len(query)):
        if free[row]:
            place = starts[_band(query[row, 1]) + 1]
            starts[_band(query[row, 1]) + 1] += 1
            for column in range(4):
                columns[column, place] = query[row, column]
            columns[4, place] = row
    return columns, starts


@kernel(inline=True)
def _band(y: float) -> int:
    return int(min((y + 0.5) * _BANDS, _BANDS - 1)) if y > -0.5 else 0


@kernel
def _pair_by_place(
    homography: F64,
    columns: F32,
    starts: I64,
    query_vectors: F32,
    item: F32,
    item_vectors: F32,
    radius: float,
) -> tuple[I64, I64, F32]:
    pitch = columns.shape[1]
    partner, closest = np.empty(len(query_vectors), np.int64), np.zeros(len(query_vectors), np.float32)
    for row in range(len(item)):
        x, y, xx, xy, yx, yy = local_affine(homography, item[row, 0], item[row, 1])
        ux, uy = xx * item[row, 2] + xy * item[row, 3], yx * item[row, 2] + yy * item[row, 3]
        slack = 0.5**2 * (ux * ux + uy * uy)
        reach = np.sqrt(radius**2 + slack)
        best, most = -1, _LEAST_COSINE
        for start in range(starts[_band(y - reach)], starts[_band(y + reach) + 1], WIDTH):
            dx, dy = load(columns, start) - splat(x), load(columns, pitch + start) - splat(y)
            du, dv = (
                load(columns, 2 * pitch + start) - splat(ux),
                load(columns, 3 * pitch + start) - splat(uy),
            )
            close = greater(splat(reach**2), dx * dx + dy * dy) & greater(splat(slack), du * du + dv * dv)
            while close:
                other = int(columns[4, start + lowest_bit(close)])
                close &= close - 1
                likeness = cosine(query_vectors, other, item_vectors, row)
                if likeness > most:
                    best, most = other, likeness
        if best >= 0 and most > closest[best]:
            partner[best], closest[best] = row, most
    query_rows, count = np.empty(len(closest), np.int64), 0
    for row in range(len(closest)):
        if closest[row]:
            query_rows[count], partner[count], closest[count] = row, partner[row], closest[row]
            count += 1
    return query_rows[:count], partner[:count], closest[:count]


@kernel
def fit(
    h: F64,
    query: F32,
    item: F32,
    query_rows: I64,
    item_rows: I64,
    weights: F32,
    radius: float,
    stiffness: float,
) -> None:
    """Fit `h` again, in place, to the pairs that it already brings within about `radius`.

    The pairs' axes count a little too, so that a few pairs, or pairs along one line, still give a sane map.
    `stiffness` holds back perspective. `h` stays as it is if no pair is near.
    """
    system = np.zeros((8, 9))  # normal equations for the first eight entries of h
    equation = np.zeros(9)
    n_used = 0
    for pair in range(0, len(weights), 1 + len(weights) // _ENOUGH_PAIRS):
        a, b = item[item_rows[pair]], query[query_rows[pair]]
        u, v, _, _, _, _ = local_affine(h, a[0], a[1])
        miss = ((u - b[0]) ** 2 + (v - b[1]) ** 2) / (radius**2 + b[2] ** 2 + b[3] ** 2)
        if miss >= 1 or weights[pair] == 0:
            continue
        n_used += 1
        weight = weights[pair] * (1 - miss) ** 2
        arm_weight = weight * _AXIS_LENGTH**2 / (b[2] ** 2 + b[3] ** 2)
        depth = h[2, 0] * a[0] + h[2, 1] * a[1] + 1
        for axis in range(2):
            _add(system, equation, axis, a[0], a[1], 1.0, b[axis], b[axis], weight)
            for arm in range(2, 6 if n_used <= _PAIRS_WITH_AXES else 2, 2):
                _add(
                    system,
                    equation,
                    axis,
                    a[arm],
                    a[arm + 1],
                    0.0,
                    b[axis],
                    b[arm + axis] * depth,
                    arm_weight,
                )
    system[6, 6] += stiffness
    system[7, 7] += stiffness
    if _solve(system):
        for entry in range(8):
            h[entry // 3, entry % 3] = system[entry, 8]


@kernel(inline=True, borrows=True)
def _add(
    system: F64,
    equation: F64,
    axis: int,
    x: float,
    y: float,
    w: float,
    at: float,
    value: float,
    weight: float,
) -> None:
    """Ask that `h[axis] @ (x, y, w) - at * h[2, :2] @ (x, y)` be `value`."""
    for entry in range(6):
        equation[entry] = 0
    equation[3 * axis], equation[3 * axis + 1], equation[3 * axis + 2] = x, y, w
    equation[6], equation[7], equation[8] = -at * x, -at * y, value
    for row in (3 * axis, 3 * axis + 1, 3 * axis + 2, 6, 7):
        for column in range(9):
            system[row, column] += weight * equation[row] * equation[column]


@kernel
def _solve(system: F64) -> bool:
    """Solve a positive definite augmented system in place, by elimination. Return false if it is singular."""
    for pivot in range(len(system)):
        if not system[pivot, pivot] > 1e-14:
            return False
        for row in range(len(system)):
            factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(system.shape[1]):
                system[row, column] -= factor * system[pivot, column]
    for row in range(len(system)):
        system[row, -1] /= system[row, row]
    return True
