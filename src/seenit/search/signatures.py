"""Scanning every view's REVV signature for those that correlate best with a query's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from seenit.arrays import F32, I64, U32, read_only
from seenit.codes.revv import CELL_BITS, CELLS_AT, N_CELLS, REVV
from seenit.intrinsics import emit_call, emit_spread
from seenit.kernels import kernel
from seenit.lanes import WIDTH, Lanes, load, prefetch, splat, store
from seenit.search.shelf import Part
from seenit.search.shortlist import Candidate

_BLOCK = 131_072  # views, whose sums stay in the cache
_SAMPLED = 256  # one view in this many tells what score the best must have
_AHEAD = 1024  # views


def nearest_signatures(signature: U32, parts: Sequence[Part], weights: F32, count: int) -> list[Candidate]:
    """Return up to `count` views, best first. `signature` is cut to its level's cells."""
    candidates: list[Candidate] = []
    for part in (part for part in parts if REVV in part.planes):
        scores = correlate(signature, part.planes[REVV], weights)
        sample = np.sort(scores[::_SAMPLED] * part.allowed[::_SAMPLED])  # spares sorting all the others
        rows = np.flatnonzero(scores >= max(sample[-count] if len(sample) >= count else 0, 1e-9))
        rows = rows[part.allowed[rows]]
        if len(rows) > count:
            rows = rows[np.argpartition(-scores[rows], count)[:count]]
        candidates += map(Candidate, part.postings.view_ids[rows].tolist(), scores[rows].tolist())
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.view_id))[:count]


def correlate(signature: U32, plane: U32, weights: F32) -> F32:
    """Return the (V,) weighted correlations of a signature with those in a `plane_of` V views, at its level.

    A cell that both visit adds w(H)(32 - 2H), if their codes are H < 16 bits apart. The sum is divided by 32
    times the geometric mean of the numbers of cells that each visits.
    """
    levels = [level for level, n_cells in CELLS_AT.items() if signature.shape == (n_cells,)]
    if not levels or plane.shape[1:] != (N_CELLS + 1,) or weights.shape != (WIDTH,):
        raise ValueError(f"cannot compare a signature of {signature.shape} with a plane of {plane.shape}")
    if len(plane) < WIDTH:
        return correlate(signature, np.pad(plane, ((0, WIDTH), (0, 0))), weights)[: len(plane)]
    columns = read_only(np.ascontiguousarray(plane.T, np.uint32))
    cells = np.flatnonzero(signature)
    gains = weights * (1 - 2 * np.arange(WIDTH) / CELL_BITS) / np.sqrt(max(len(cells), 1))
    return _correlate(cells, signature[cells].astype(np.uint32), levels[0], columns, gains.astype(np.float32))


@kernel
def _correlate(cells: I64, codes: U32, level: int, columns: U32, gains: F32) -> F32:
    n_views, table = columns.shape[1], load(gains, 0)
    scores, sums = np.empty(n_views, np.float32), np.empty(_BLOCK + WIDTH, np.float32)
    for start in range(0, n_views, _BLOCK):
        count = min(_BLOCK, n_views - start)
        sums[:] = 0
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
                store(sums, row, load(sums, row) + gain)
        counts, block = columns[N_CELLS, start : start + count], scores[start : start + count]
        for row in range(count):
            block[row] = sums[row] / np.sqrt(np.float32(max(counts[row] >> 8 * level & 255, 1)))
    return scores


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
