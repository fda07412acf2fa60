"""Scanning every view's REVV signature for those that correlate best with a query's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from seenit.codes.revv import CELL_BITS, CELLS_AT, N_CELLS, REVV
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSegment
from seenit.jit.arrays import F32, I64, U32, Bool, aligned_floats, read_only
from seenit.jit.intrinsics import emit_call, emit_spread
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, greater, load, prefetch, splat, store

_BLOCK = 131_072  # views, whose sums stay in the cache
_AHEAD = 1024  # views


def nearest_signatures(
    signature: U32, segments: Sequence[IndexSegment], weights: F32, count: int
) -> list[CandidateView]:
    """Return up to `count` views, best first. `signature` is cut to its level's cells."""
    candidates: list[CandidateView] = []
    for segment in (segment for segment in segments if REVV in segment.planes):
        rows, scores = best_correlated(signature, segment.planes[REVV], segment.allowed, weights, count)
        candidates += map(CandidateView, segment.postings.view_ids[rows].tolist(), scores.tolist())
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.view_id))[:count]


def best_correlated(signature: U32, plane: U32, allowed: Bool, weights: F32, count: int) -> tuple[I64, F32]:
    """Return the rows and correlations, above 0, of the best `count` of a `plane_of` V views, best first.

    A cell that both visit adds w(H)(32 - 2H), if their codes are H < 16 bits apart. The sum is divided by 32
    times the geometric mean of the numbers of cells that each visits at the signature's level.
    """
    levels = [level for level, n_cells in CELLS_AT.items() if signature.shape == (n_cells,)]
    if not levels or plane.shape != (len(allowed), N_CELLS + 1) or weights.shape != (WIDTH,) or count < 1:
        raise ValueError(f"cannot find {count} signatures of {signature.shape} in a plane of {plane.shape}")
    if len(plane) < WIDTH:
        plane, allowed = np.pad(plane, ((0, WIDTH), (0, 0))), np.pad(allowed, (0, WIDTH))
    columns = read_only(np.ascontiguousarray(plane.T, np.uint32))
    cells = np.flatnonzero(signature)
    codes = signature[cells].astype(np.uint32)
    gains = (weights * (1 - 2 * np.arange(WIDTH) / CELL_BITS) / np.sqrt(max(len(cells), 1))).astype(
        np.float32
    )
    rows, scores = np.zeros(min(count, len(plane)), np.int64), np.zeros(min(count, len(plane)), np.float32)
    block = aligned_floats(min(_BLOCK, len(plane)) + WIDTH)
    for start in range(0, len(plane), _BLOCK):
        _correlate(cells, codes, levels[0], columns, gains, start, block)
        _keep_best(block, read_only(allowed), start, rows, scores)
    return rows[scores > 0], scores[scores > 0]


@kernel(borrows=True)
def _correlate(cells: I64, codes: U32, level: int, columns: U32, gains: F32, start: int, block: F32) -> None:
    """Fill `block` with the correlations of the views from `start` on."""
    n_views, table = columns.shape[1], load(gains, 0)
    count = min(_BLOCK, n_views - start)
    for row in range(len(block)):
        block[row] = 0
    for first in range(0, len(cells), 2):  # two columns at once keep the memory busiest
        second = min(first + 1, len(cells) - 1)
        second_table = table * splat(second - first)
        a, b = cells[first] * n_views + start, cells[second] * n_views + start
        code_a, code_b = codes[first], codes[second]
        for row in range(0, count, WIDTH):  # the last lanes may run on into the next column
            prefetch(columns, a + row + _AHEAD)
            prefetch(columns, b + row + _AHEAD)
            gain: Lanes = _gains(code_a, columns, a + row, table) + _gains(
                code_b, columns, b + row, second_table
            )
            store(block, row, load(block, row) + gain)
    counts = columns[N_CELLS, start : start + count]
    for row in range(count):
        block[row] /= np.sqrt(np.float32(max(np.int32(counts[row] >> 8 * level & 255), np.int32(1))))


@kernel(borrows=True)
def _keep_best(block: F32, allowed: Bool, start: int, rows: I64, scores: F32) -> None:
    """Insert a block's views among the best so far, whose `scores` descend. Soon few beat the last."""
    count = min(_BLOCK, len(allowed) - start)
    for first in range(0, count, WIDTH):
        if not greater(load(block, first), splat(scores[-1])):
            continue
        for row in range(first, min(first + WIDTH, count)):
            if block[row] > scores[-1] and allowed[start + row]:
                place = len(scores) - 1
                while place and scores[place - 1] < block[row]:
                    rows[place], scores[place] = rows[place - 1], scores[place - 1]
                    place -= 1
                rows[place], scores[place] = start + row, block[row]


@intrinsic
def _gains(
    typing_context: Any, code: Any = None, codes: Any = None, at: Any = None, table: Any = None
) -> Any:
    """For 16 `codes` from `at` on, return `table[distance to code]`, or 0 where far or unvisited."""
    lanes = [ir.IntType(32)(lane) for lane in range(WIDTH)]
    words = ir.VectorType(ir.IntType(32), WIDTH)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(context.make_array(codes)(context, builder, values[1]).data, [values[2]])
        stored = builder.load(builder.bitcast(address, words.as_pointer()), align=4, typ=words)
        differing = builder.xor(stored, emit_spread(builder, values[0]))
        distances = emit_call(builder, f"ctpop.v{WIDTH}i32", words, differing)
        near = builder.icmp_unsigned("<", distances, words([WIDTH] * WIDTH))
        counted = builder.and_(near, builder.icmp_unsigned("!=", stored, words(None)))
        indices, found = builder.and_(distances, words([WIDTH - 1] * WIDTH)), values[3]
        for lane in lanes:  # LLVM makes one permutation of these
            gain = builder.extract_element(values[3], builder.extract_element(indices, lane))
            found = builder.insert_element(found, gain, lane)
        return builder.select(counted, found, found.type(None))

    return table(types.uint32, codes, types.intp, table), generate
