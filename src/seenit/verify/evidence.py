"""How much it means that some of a view's features agree with a query.

A count of agreeing features is no verdict: a straight edge or a row of windows agrees in a hundred places
at once (burstiness, Jégou et al. 2009), and a shared banner agrees perfectly while the rest does not.
"""

import numpy as np

from seenit.codes.vocabulary import HASH_BITS
from seenit.features.geometry import local_affine
from seenit.jit.arrays import F32, F64, I64, U64, Bool
from seenit.jit.kernels import kernel, popcount
from seenit.verify.measures import AGAINST, EITHER, FOR, Measures, prefixed

_CHANCE, _CERTAIN = 0.45, 0.75  # cosines between vectors at which agreement starts to count, and is full
_UNLIKE_BITS, _ALIKE_BITS = 0.37 * HASH_BITS, 0.2 * HASH_BITS  # hash distances, for cosines 0.4 and 0.8
_OVERLAP = 4  # patches overlap when nearer than this many times their summed scales
_GRID = 8  # cells a side, over which coverage is counted

SPREAD: Measures = {  # of agreement over one picture's features, counting those that the other could show
    "features": EITHER,
    "counted": EITHER,
    "agreeing": FOR,
    "coverage": FOR,
    "worst_cell": FOR,
    "breadth": FOR,  # across the narrowest direction, which is small for a banner
    "extent": EITHER,
    "off_centre": AGAINST,
    "at_centre": FOR,
}
N_SPREAD = len(SPREAD)
PAIRS: Measures = {
    "evidence": FOR,
    "pairs": FOR,
    "independence": EITHER,
    "mean_cosine": FOR,
    "crisp_pairs": EITHER,
    "ratio_tested": FOR,
    "off_plane": FOR,  # sure pairs near their predicted place but not at it, as depth gives
    "residual": EITHER,
    "slant": EITHER,
    "zoom": EITHER,
    **prefixed("query", SPREAD),
    **prefixed("item", SPREAD),
}
N_PAIRS = len(PAIRS)


@kernel
def agreement_of(cosines: F32, commonness: F32) -> F32:
    """Map cosines to 0..1. A common kind of feature, which is close to many others, must be closer."""
    agreement = np.empty(len(cosines), np.float32)
    for pair in range(len(cosines)):
        agreement[pair] = min(
            max((cosines[pair] - _CHANCE - 0.1 * commonness[pair]) / (_CERTAIN - _CHANCE), 0), 1
        )
    return agreement


@kernel(fastmath=True)
def independent_evidence(agreements: F32, rows: I64, keypoints: F32, all_hashes: U64) -> float:
    """Count the agreeing features among `rows`, sharing one count among those that overlap or look alike."""
    columns, hashes, count = np.empty((4, len(rows)), np.float32), np.empty((4, len(rows)), np.uint64), 0
    for pair, row in enumerate(rows):
        for at in range(4):
            columns[at, count] = keypoints[row, at] if at < 3 else agreements[pair]
            hashes[at, count] = all_hashes[at, row]
        count += agreements[pair] > 0
    x, y, scale, agreement = columns[0], columns[1], columns[2], columns[3][:count]
    one, total = np.float32(1), 0.0
    for i in range(len(agreement)):
        company = one - agreement[i]  # the loop adds this feature's own agreement back
        for j in range(len(agreement)):
            bits = popcount(hashes[0, i] ^ hashes[0, j]) + popcount(hashes[1, i] ^ hashes[1, j])
            bits += popcount(hashes[2, i] ^ hashes[2, j]) + popcount(hashes[3, i] ^ hashes[3, j])
            alike = (np.float32(_UNLIKE_BITS) - np.float32(np.int32(bits))) / np.float32(
                _UNLIKE_BITS - _ALIKE_BITS
            )
            dx, dy = x[i] - x[j], y[i] - y[j]
            overlap = one - np.sqrt(dx * dx + dy * dy) / (np.float32(_OVERLAP) * (scale[i] + scale[j]))
            overlap *= min(scale[i], scale[j]) / max(scale[i], scale[j])
            company += agreement[j] * min(max(max(alike, overlap), np.float32(0)), one)
        total += agreement[i] / company
    return total


Side = tuple[F32, I64, F64]
"""One picture: its (N, 6) frames about its centre, the paired rows, and half its width and height."""


@kernel
def measure_pairs(
    query: Side, item: Side, homography: F64, cosines: F32, agreement: F32, nearest: I64, sureness: F32
) -> F32:
    """Return the `PAIRS` measures, leaving the two that depend on independent evidence to the caller.

    `homography` carries the item to the query. `nearest` and `sureness` are those of every query feature.
    """
    measures, paired = np.zeros(N_PAIRS, np.float32), np.zeros(len(nearest), np.bool_)
    total, x, y = 1e-3, 0.0, 0.0
    for pair in range(len(agreement)):
        weight, row = agreement[pair], query[1][pair]
        a, b = item[0][item[1][pair]], query[0][row]
        u, v, _, _, _, _ = local_affine(homography, a[0], a[1])
        total, x, y, paired[row] = total + weight, x + weight * a[0], y + weight * a[1], True
        measures[3] += weight * cosines[pair]
        measures[4] += weight * (cosines[pair] > _CERTAIN)
        measures[5] += max(sureness[row], 0) * (nearest[row] == item[1][pair])
        measures[7] += weight * np.sqrt((u - b[0]) ** 2 + (v - b[1]) ** 2)
    for row in range(len(nearest)):
        if sureness[row] > 0.15 and not paired[row]:
            a, b = item[0][nearest[row]], query[0][row]
            u, v, xx, xy, yx, yy = local_affine(homography, a[0], a[1])
            turned = (xx * a[2] + xy * a[3] - b[2]) ** 2 + (yx * a[2] + yy * a[3] - b[3]) ** 2
            measures[6] += (u - b[0]) ** 2 + (v - b[1]) ** 2 < 0.1**2 and turned < 0.2 * (
                b[2] ** 2 + b[3] ** 2
            )
    _, _, xx, xy, yx, yy = local_affine(homography, x / total, y / total)
    area = max(abs(xx * yy - xy * yx), 1e-6)
    measures[1], measures[3], measures[4] = total, measures[3] / total, measures[4] / total
    measures[6], measures[7] = measures[6] / (len(agreement) + 5), 100 * measures[7] / total
    measures[8], measures[9] = (xx * xx + xy * xy + yx * yx + yy * yy) / area - 2, np.log2(area) / 2
    at = N_PAIRS - 2 * N_SPREAD
    _measure_side(query, agreement, within(query[0], _adjugate(homography), item[2]), measures[at:])
    _measure_side(item, agreement, within(item[0], homography, query[2]), measures[at + N_SPREAD :])
    return measures


@kernel
def _measure_side(side: Side, agreement: F32, counted: Bool, measures: F32) -> None:
    everywhere = np.zeros(len(counted), np.float32)
    for pair in range(len(agreement)):
        everywhere[side[1][pair]], counted[side[1][pair]] = agreement[pair], True
    measure_spread(side[0], side[2], everywhere, counted, measures)


@kernel
def _adjugate(h: F64) -> F64:
    """Return the inverse of a homography that does not mirror, up to a positive factor."""
    inverse = np.empty((3, 3))
    for row in range(3):
        for column in range(3):
            a, b, c, d = (column + 1) % 3, (column + 2) % 3, (row + 1) % 3, (row + 2) % 3
            inverse[row, column] = 1e3 * (h[a, c] * h[b, d] - h[a, d] * h[b, c])
    return inverse


@kernel
def within(frames: F32, homography: F64, halves: F64) -> Bool:
    """Say which frames the homography carries into a centred picture of twice `halves`."""
    inside = np.empty(len(frames), np.bool_)
    for row in range(len(frames)):
        x, y, xx, xy, _, _ = local_affine(homography, frames[row, 0], frames[row, 1])
        inside[row] = abs(x) < halves[0] and abs(y) < halves[1] and (xx != 0 or xy != 0)
    return inside


@kernel
def measure_spread(frames: F32, halves: F64, agreement: F32, counted: Bool, measures: F32) -> None:
    """Write the `SPREAD` measures of the features that are `counted`, of which there is at least one."""
    moments = np.zeros((2, 6))  # of all, and of those that agree: 1, x, y, xx, xy, yy
    left = top = np.inf
    right = bottom = -np.inf
    central, central_agreement = 0.5, 0.0
    for row in range(len(frames)):
        if counted[row]:
            x, y = frames[row, 0] / halves[0], frames[row, 1] / halves[1]
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
            for which, weight in enumerate((1.0, agreement[row] + 1e-4)):
                for power, value in enumerate((1.0, x, y, x * x, x * y, y * y)):
                    moments[which, power] += weight * value
            nearness = max(1 - 3 * (x * x + y * y), 0)
            central, central_agreement = central + nearness, central_agreement + nearness * agreement[row]
    cells = np.zeros((_GRID**2, 2))
    for row in range(len(frames)):
        if counted[row]:
            across = (frames[row, 0] / halves[0] - left) / (right - left + 1e-3)
            down = (frames[row, 1] / halves[1] - top) / (bottom - top + 1e-3)
            cell = int(down * _GRID) * _GRID + int(across * _GRID)
            cells[cell, 0] += 1
            cells[cell, 1] += agreement[row]
    mean, covered, area, worst = moments[1, 0] / moments[0, 0], 0.0, 0.0, 1.0
    for cell in range(len(cells)):
        count, agreeing = cells[cell, 0], cells[cell, 1]
        weight = min(count / 3, 1)  # one or two features do not speak for a whole cell
        covered, area = covered + weight * min(2 * agreeing / max(count, 1), 1), area + weight
        worst = min(worst, (agreeing / mean + 4) / (count + 4))
    _, _, a, b, c = _covariance(moments[0])
    x, y, d, e, f = _covariance(moments[1])
    half_trace, ratio = (a * f + c * d - 2 * b * e) / 2 / (a * c - b * b), (d * f - e * e) / (a * c - b * b)
    measures[0], measures[1], measures[2] = len(frames), moments[0, 0] / len(frames), mean
    measures[3], measures[4] = covered / area, worst
    measures[5] = np.sqrt(max(half_trace - np.sqrt(max(half_trace**2 - ratio, 0)), 0))
    measures[6], measures[7] = (d * f - e * e) ** 0.25, max(abs(x), abs(y))
    measures[8] = (central_agreement + 0.5 * mean) / central / (mean + 0.02)


@kernel(inline=True, borrows=True)
def _covariance(moments: F64) -> tuple[float, float, float, float, float]:
    """Return the mean x and y, and the variance along x, the covariance and the variance along y."""
    x, y = moments[1] / moments[0], moments[2] / moments[0]
    xx, xy, yy = moments[3] / moments[0], moments[4] / moments[0], moments[5] / moments[0]
    return x, y, xx - x * x + 1e-4, xy - x * y, yy - y * y + 1e-4
