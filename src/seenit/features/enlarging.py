"""Enlarging a small picture, so that the detector can reach its finest detail."""

import numpy as np

from seenit.jit.arrays import F32, I64, U8, for_kernel
from seenit.jit.kernels import kernel

_SHARPNESS = -0.75  # of Keys's cubic


def enlarge(grey: U8, size: tuple[int, int]) -> U8:
    """Return (h, w) `grey` at a larger width and height, by bicubic interpolation."""
    enlarged = np.empty((size[1], size[0]), np.uint8)
    across, down = _taps(grey.shape[1], size[0]), _taps(grey.shape[0], size[1])
    _enlarge(for_kernel(grey, np.uint8), across, down, enlarged)
    return enlarged


def _taps(length: int, new_length: int) -> tuple[I64, F32]:
    """Return the (new_length, 4) pixels that make each new one, and their weights."""
    places = ((np.arange(new_length) + 0.5) * (length / new_length) - 0.5).reshape(-1, 1)
    pixels = np.floor(places) + np.arange(-1, 3)
    apart = np.abs(pixels - places)
    near = ((_SHARPNESS + 2) * apart - (_SHARPNESS + 3)) * apart**2 + 1
    far = _SHARPNESS * (((apart - 5) * apart + 8) * apart - 4)
    return np.clip(pixels, 0, length - 1).astype(np.int64), np.where(apart <= 1, near, far).astype(np.float32)


@kernel
def _enlarge(grey: U8, across: tuple[I64, F32], down: tuple[I64, F32], enlarged: U8) -> None:
    (columns, column_weights), (rows, row_weights) = across, down
    wide = np.empty((len(grey), len(columns)), np.float32)
    for y in range(len(grey)):
        for x in range(len(columns)):
            total = np.float32(0)
            for tap in range(4):
                total += column_weights[x, tap] * np.float32(grey[y, np.uint64(columns[x, tap])])
            wide[y, x] = total
    for y in range(len(rows)):
        a, b, c, d = wide[rows[y, 0]], wide[rows[y, 1]], wide[rows[y, 2]], wide[rows[y, 3]]
        wa, wb, wc, wd = row_weights[y, 0], row_weights[y, 1], row_weights[y, 2], row_weights[y, 3]
        for x in range(len(columns)):
            total = wa * a[x] + wb * b[x] + wc * c[x] + wd * d[x]
            enlarged[y, x] = np.int32(min(max(np.rint(total), np.float32(0)), np.float32(255)))
