"""Whether two pictures show the same things in the same arrangement: the check behind the graph's shortlist.

The query's layout slides over each candidate's. The score adds the agreement at the best single shift to that
of blocks which each take their own best shift, as near and far things do when the camera moves sideways.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seenit.arrays import F32, I64, U64, read_only
from seenit.kernels import kernel, popcount

_REACH_X, _REACH_Y = 8, 3  # cells of 8 pixels: about a fifth of the width and an eighth of the height
_BLOCK = 6  # cells a side, of which every second is compared: neighbours overlap by three quarters
_RADIUS = 28  # of 64 bits; codes that differ in more are no nearer than chance
_BATCH = 64  # candidates laid side by side, so that the innermost loop is over them and vectorises


@dataclass(frozen=True, eq=False)
class Layouts:
    """The layouts of N pictures, end to end."""

    codes: U64
    table: I64  # (N, 3) start, rows, columns

    @classmethod
    def of(cls, layouts: Sequence[U64]) -> Self:
        starts = np.cumsum([0] + [layout.size for layout in layouts[:-1]])
        table = np.column_stack([starts, [layout.shape for layout in layouts]]).astype(np.int64)
        return cls(np.concatenate([layout.ravel() for layout in layouts]), table)

    def __getitem__(self, picture: int) -> U64:
        start, rows, columns = self.table[picture]
        return self.codes[start : start + rows * columns].reshape(rows, columns)

    def agreement(self, query: U64, pictures: I64) -> F32:
        """Return how well the (h, w) `query` agrees with each of `pictures`: 1 for a copy, 0 if blank."""
        query, codes = np.array(query, np.uint64), read_only(self.codes)
        scores = np.zeros(len(pictures), np.float32)
        for start in range(0, len(pictures), _BATCH):
            batch = self.table[pictures[start : start + _BATCH]]
            canvas = _side_by_side(codes, batch, len(query) + 2 * _REACH_Y, query.shape[1] + 2 * _REACH_X)
            scores[start : start + _BATCH] = _slide(query, canvas)[: len(batch)]
        return scores / np.float32(2 * _RADIUS * query[::2, ::2].size)


@kernel
def _side_by_side(codes: U64, table: I64, height: int, width: int) -> U64:
    """Centre each layout on a blank (height, width, _BATCH) canvas."""
    canvas = np.zeros((height, width, _BATCH), np.uint64)
    for y in range(height):
        for picture in range(len(table)):
            start, rows, columns = table[picture, 0], table[picture, 1], table[picture, 2]
            row, left = y - (height - rows) // 2, (width - columns) // 2
            if 0 <= row < rows:
                for x in range(max(0, left), min(width, left + columns)):
                    canvas[y, x, picture] = codes[start + row * columns + x - left]
    return canvas


@kernel
def _slide(query: U64, canvas: U64) -> I64:
    count, across = canvas.shape[2], 2 * _REACH_X + 1
    rigid = np.zeros(((2 * _REACH_Y + 1) * across, count), np.int64)
    loose, best, block = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count, np.int64)
    for top in range(0, query.shape[0], _BLOCK):
        for left in range(0, query.shape[1], _BLOCK):
            for shift in range(len(rigid)):
                for y in range(top, min(top + _BLOCK, query.shape[0]), 2):
                    for x in range(left, min(left + _BLOCK, query.shape[1]), 2):
                        code, row, column = query[y, x], y + shift // across, x + shift % across
                        for picture in range(count if code else 0):
                            other = canvas[row, column, picture]
                            nearness = max(0, _RADIUS - np.int64(popcount(code ^ other)))
                            block[picture] += nearness if other else 0
                for picture in range(count):
                    rigid[shift, picture] += block[picture]
                    best[picture] = max(best[picture], block[picture])
                    block[picture] = 0
            for picture in range(count):
                loose[picture] += best[picture]
                best[picture] = 0
    for shift in range(len(rigid)):
        for picture in range(count):
            best[picture] = max(best[picture], rigid[shift, picture])
    return loose + best
