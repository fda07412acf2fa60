"""Whether two pictures show the same things in the same arrangement: the check behind the graph's shortlist.

The query's layout slides over each candidate's. The score adds the agreement at the best single shift to that
of blocks which each take their own best shift, as near and far things do when the camera moves sideways.
The mean agreement over all shifts is taken off both, since a floor, a hedge or the sky agrees at any shift.
A block that agrees strongly with many candidates, like the end of a corridor, is given less weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seenit.jit.arrays import F32, I64, U8, U64, read_only
from seenit.jit.kernels import kernel, popcount

_REACH_X, _REACH_Y = 8, 3  # cells of 8 pixels: about a fifth of the width and an eighth of the height
_BLOCK = 6  # cells a side, of which every second is compared: neighbours overlap by three quarters
_RADIUS = 28  # of 64 bits; codes that differ in more are no nearer than chance
_STEADIEST = 10  # added to the deviation of a block's peaks, so that a nearly blank one weighs no more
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

    def joined(self, other: "Layouts", order: I64) -> "Layouts":
        """Return these layouts and then the `other` ones, rearranged into `order`."""
        table = np.vstack([self.table, other.table + np.array([len(self.codes), 0, 0])])
        return Layouts(np.append(self.codes, other.codes), table[order])

    def agreement(self, query: U64, pictures: I64) -> F32:
        """Return how the (h, w) `query` agrees with each of `pictures`: near 1 for a copy, 0 if blank."""
        query, codes = np.array(query, np.uint64), read_only(self.codes)
        height, width, batches = len(query) + 2 * _REACH_Y, query.shape[1] + 2 * _REACH_X, []
        for start in range(0, len(pictures), _BATCH):
            batch = self.table[pictures[start : start + _BATCH]]
            batches.append(_peaks(_slide(query, _side_by_side(codes, batch, height, width)))[:, : len(batch)])
        peaks = np.hstack(batches)
        weighed = (peaks / (peaks.std(axis=1, keepdims=True) + _STEADIEST)).sum(axis=0)
        return weighed * (peaks.sum() / max(weighed.sum(), 1e-6) / (2 * _RADIUS * query[::2, ::2].size))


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
def _slide(query: U64, canvas: U64) -> U8:
    """Return (blocks, shifts, _BATCH) how near each block of the query is to what lies under it."""
    count, across = canvas.shape[2], 2 * _REACH_X + 1
    rows, columns = -(-query.shape[0] // _BLOCK), -(-query.shape[1] // _BLOCK)
    blocks = np.empty((rows * columns, (2 * _REACH_Y + 1) * across, count), np.uint8)
    sums = np.zeros(count, np.int64)
    for block in range(len(blocks)):
        top, left = block // columns * _BLOCK, block % columns * _BLOCK
        for shift in range(blocks.shape[1]):
            for y in range(top, min(top + _BLOCK, query.shape[0]), 2):
                for x in range(left, min(left + _BLOCK, query.shape[1]), 2):
                    code, row, column = query[y, x], y + shift // across, x + shift % across
                    for picture in range(count if code else 0):
                        other = canvas[row, column, picture]
                        nearness = max(0, _RADIUS - np.int64(popcount(code ^ other)))
                        sums[picture] += nearness if other else 0
            for picture in range(count):
                blocks[block, shift, picture] = sums[picture]  # 9 cells of up to 28 fit a byte
                sums[picture] = 0
    return blocks


def _peaks(blocks: U8) -> F32:
    """Return (blocks, pictures) how far nearness peaks: at a block's best shift, and at the picture's."""
    rigid = blocks.sum(axis=0, dtype=np.uint16).argmax(axis=0)
    means = blocks.sum(axis=1, dtype=np.uint16) / np.float32(blocks.shape[1])
    return (blocks.max(axis=1) - means) + (blocks[:, rigid, np.arange(len(rigid))] - means)
