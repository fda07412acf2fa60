"""How much it means that some of a view's features agree with a query.

A count of agreeing features is no verdict: a straight edge or a row of windows agrees in a hundred places
at once, and a shared banner agrees perfectly while the rest does not.
"""

import numpy as np

from seenit.codes.vocabulary import HASH_BITS
from seenit.jit.arrays import F32, I64, U64
from seenit.jit.kernels import kernel, popcount

_CHANCE, _CERTAIN = 0.45, 0.75  # cosines between vectors at which agreement starts to count, and is full
_UNLIKE_BITS, _ALIKE_BITS = 0.37 * HASH_BITS, 0.2 * HASH_BITS  # hash distances, for cosines 0.4 and 0.8
_OVERLAP = 4  # patches overlap when nearer than this many times their summed scales
_GRID = 8
_WITNESS = 0.4  # the share of a cell that one witness vouches for


def agreement_of(cosines: F32, commonness: F32) -> F32:
    """Map cosines to 0..1. A common kind of feature, which is close to many others, must be closer."""
    return np.clip((cosines - _CHANCE - 0.1 * commonness) / (_CERTAIN - _CHANCE), 0, 1)


def independent_evidence(agreement: F32, rows: I64, keypoints: F32, hashes: U64) -> float:
    """Count the agreeing features among `rows`, sharing one count among those that overlap or look alike."""
    rows, agreement = rows[agreement > 0], agreement[agreement > 0]
    return _independent(agreement, np.ascontiguousarray(keypoints[rows].T), hashes.take(rows, axis=1))


def coverage_of(agreement: F32, xy: F32, witnesses: F32 | None = None) -> float:
    """Return the share of the area with features, at (N, 2) `xy`, in which they agree.

    `witnesses` are (M, 2) further places that are known to agree.
    """
    witnesses = xy[:0] if witnesses is None else witnesses
    return _coverage(agreement, xy.copy(), witnesses.copy()) if len(xy) else 0.0


@kernel(fastmath=True)
def _independent(agreement: F32, keypoints: F32, hashes: U64) -> float:
    x, y, scale = keypoints[0], keypoints[1], keypoints[2]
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


@kernel
def _coverage(agreement: F32, xy: F32, witnesses: F32) -> float:
    left = top = np.inf
    right = bottom = -np.inf
    for row in range(len(xy)):
        left, right = min(left, xy[row, 0]), max(right, xy[row, 0])
        top, bottom = min(top, xy[row, 1]), max(bottom, xy[row, 1])
    counts, sums, witnessed = np.zeros(_GRID**2), np.zeros(_GRID**2), np.zeros(_GRID**2)
    for row in range(len(xy) + len(witnesses)):
        place = xy[row] if row < len(xy) else witnesses[row - len(xy)]
        across, down = (place[0] - left) / (right - left + 1), (place[1] - top) / (bottom - top + 1)
        cell = int(down * _GRID) * _GRID + int(across * _GRID)
        if row < len(xy):
            counts[cell] += 1
            sums[cell] += agreement[row]
        elif 0 <= across < 1 and 0 <= down < 1:
            witnessed[cell] += 1
    covered = area = 0.0
    for cell in range(len(counts)):
        weight = min(counts[cell] / 3, 1)  # one or two features do not speak for a whole cell
        covered += weight * min(2 * sums[cell] / max(counts[cell], 1) + _WITNESS * witnessed[cell], 1)
        area += weight
    return covered / area
