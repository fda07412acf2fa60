"""Whether two pictures show the same things in the same arrangement: the check behind the graph's shortlist.

The query's layout slides over each candidate's. The score adds the agreement at the best single shift to that
of blocks which each take their own best shift, as near and far things do when the camera moves.
On a route the camera stays *level*: it may move sideways, which leaves things at their height. Blocks then
share one vertical shift, and columns of blocks have a say too. That tells how far along a corridor it is.
The mean agreement over all shifts is taken off, since a floor, a hedge or the sky agrees at any shift.
A block that agrees strongly with many candidates, like the end of a corridor, is given less weight.
A cell may also match as its negative, since at night the sky is darker than the walls, and windows brighter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seenit.jit.arrays import F32, I64, U8, U64, read_only
from seenit.jit.kernels import kernel, popcount

_REACH_X, _REACH_Y = 12, 3  # cells of 8 pixels: about a third of the width and an eighth of the height
_HEIGHT, _WIDTH = 8, 4  # of a block, in cells. Every second is compared: neighbours overlap by three quarters
_RIGID = 0.5  # the weight of the whole picture's shift, beside a block's and a column's
_NEGATIVE = 2  # bits that are added to the distance of a cell's negative
_RADIUS = 28  # of 64 bits; codes that differ in more are no nearer than chance
_STEADIEST = 4  # added to the deviation of a block's peaks, so that a nearly blank one weighs no more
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

    def agreement(self, query: U64, pictures: I64, negative: U64 | None = None, level: bool = True) -> F32:
        """Return how the (h, w) `query` agrees with each of `pictures`: near 1 for a copy, 0 if blank."""
        both = np.array([query, query if negative is None else negative], np.uint64)
        height, width, batches = len(query) + 2 * _REACH_Y, query.shape[1] + 2 * _REACH_X, []
        for start in range(0, len(pictures), _BATCH):
            batch = self.table[pictures[start : start + _BATCH]]
            canvas = _side_by_side(read_only(self.codes), batch, height, width)
            batches.append((_level_peaks if level else _free_peaks)(_slide(both, canvas))[:, : len(batch)])
        peaks = np.hstack(batches)
        weighed = (peaks / (peaks.std(axis=1, keepdims=True) + _STEADIEST)).sum(axis=0)
        return weighed * (peaks.sum() / max(weighed.sum(), 1e-6) / (_RADIUS * query[::2, ::2].size))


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
    """Return how near each block of the (2, h, w) query and its negative is to what lies under it.

    The axes are the blocks' rows and columns, the shifts down and across, and the pictures.
    """
    _, height, width = query.shape
    count, downs, acrosses = canvas.shape[2], 2 * _REACH_Y + 1, 2 * _REACH_X + 1
    blocks = np.zeros((-(-height // _HEIGHT), -(-width // _WIDTH), downs, acrosses * count), np.uint8)
    rows = canvas.reshape(len(canvas), -1)
    for y in range(0, height, 2):
        for x in range(0, width, 2):
            code, negative = query[0, y, x], query[1, y, x]
            for down in range(downs if code else 0):
                sums, under = blocks[y // _HEIGHT, x // _WIDTH, down], rows[y + down, x * count :]
                for at in range(len(sums)):  # over all shifts across, and all pictures
                    other = under[at]
                    straight, opposite = (
                        np.int64(popcount(code ^ other)),
                        np.int64(popcount(negative ^ other)),
                    )
                    nearness: int = max(0, int(_RADIUS - min(straight, opposite + _NEGATIVE)))
                    sums[at] += np.uint8(nearness if other else 0)  # 8 cells of up to 28 fit a byte
    return blocks.reshape(blocks.shape[0], blocks.shape[1], downs, acrosses, count)


def _free_peaks(blocks: U8) -> F32:
    """Return (blocks, pictures) how far nearness peaks: at a block's best shift, and at the picture's."""
    blocks = blocks.reshape(-1, blocks.shape[2] * blocks.shape[3], blocks.shape[4])
    rigid = blocks.sum(axis=0, dtype=np.uint16).argmax(axis=0)
    means = blocks.sum(axis=1, dtype=np.uint16) / np.float32(blocks.shape[1])
    return ((blocks.max(axis=1) - means) + (blocks[:, rigid, np.arange(len(rigid))] - means)) / 2


def _level_peaks(blocks: U8) -> F32:
    """Return (blocks, pictures) how far nearness peaks: at the shift of a block, its column and all."""
    columns = blocks.sum(axis=0, dtype=np.uint16)
    wholes, own = columns.sum(axis=0, dtype=np.uint16), blocks.max(axis=3)
    totals = own.sum(axis=(0, 1), dtype=np.uint16) + columns.max(axis=2).sum(axis=0, dtype=np.uint16)
    down, pictures = (totals + _RIGID * wholes.max(axis=1)).argmax(axis=0), np.arange(blocks.shape[-1])
    by_column = columns[:, down, :, pictures].argmax(axis=2).T
    peaks = own[:, :, down, pictures].astype(np.float32)
    peaks += blocks[:, np.arange(len(columns))[:, None], down, by_column, pictures]
    peaks += np.float32(_RIGID) * blocks[:, :, down, wholes[down, :, pictures].argmax(axis=1), pictures]
    shifts = blocks.shape[2] * blocks.shape[3]
    peaks -= blocks.sum(axis=(2, 3), dtype=np.uint16) * np.float32((2 + _RIGID) / shifts)
    return peaks.reshape(-1, len(pictures)) / np.float32(2 + _RIGID)
