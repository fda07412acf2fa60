"""Comparing a query with a whole block of codes at once.

A block has shape (words, LANES): first word 0 of 64 codes, then their word 1, and so on. One vector
instruction then serves many codes, and no sum runs across a register. The comparison is written as LLVM
vectors, so that the sums stay in registers at any code length; LLVM fits them to the CPU at hand.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from seenit.jit.arrays import U64
from seenit.jit.intrinsics import emit_call, emit_prefetch, emit_shuffle, emit_spread, intrinsic
from seenit.jit.kernels import kernel

LANES = 64  # codes in a block
LINE_BYTES = 64  # of the cache
_AHEAD_BYTES = 4096  # the hardware's own prefetching stops at the end of each page
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_ROW = ir.VectorType(_I64, LANES)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    """Call an LLVM intrinsic whose arguments and result are vectors of one type."""
    kind = vectors[0].type
    return emit_call(builder, f"{name}.v{kind.count}{kind.element}", kind, *vectors)


def _below(builder: Any, distances: Any, limit: Any) -> Any:
    """Return an integer with one bit a lane, set where the distance is under the limit."""
    count = distances.type.count
    below = builder.icmp_signed("<", distances, emit_spread(builder, limit, count))
    return builder.bitcast(below, ir.IntType(count))


def _eight_minima(builder: Any, distances: Any) -> Any:
    """Fold the lanes down to eight. Their upper halves are zero, and AVX2 has only a 32-bit minimum."""
    halves = builder.bitcast(distances, ir.VectorType(_I32, 2 * LANES))
    while (count := halves.type.count) > 16:
        first, second = range(count // 2), range(count // 2, count)
        halves = _call(
            builder, "umin", emit_shuffle(builder, halves, first), emit_shuffle(builder, halves, second)
        )
    return builder.bitcast(halves, ir.VectorType(_I64, 8))


def _prefetch_beyond(builder: Any, row: Any) -> None:
    """Ask for a later row to be cached."""
    start = builder.bitcast(row, cgutils.voidptr_t)
    for offset in range(_AHEAD_BYTES, _AHEAD_BYTES + 8 * LANES, LINE_BYTES):
        emit_prefetch(builder, builder.gep(start, [_I64(offset)]))


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    blocks, queries = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2))
    _, block, _, query, limit = arguments
    n_words = builder.extract_value(queries.shape, 1)
    rows = builder.gep(builder.bitcast(blocks.data, _ROW.as_pointer()), [builder.mul(block, n_words)])
    words = builder.gep(queries.data, [builder.mul(query, n_words)])

    def differing(index: Any) -> Any:
        row, word = builder.gep(rows, [index]), builder.load(builder.gep(words, [index]))
        with builder.if_then(cgutils.is_null(builder, query)):  # later queries find the block cached
            _prefetch_beyond(builder, row)
        return _call(
            builder, "ctpop", builder.xor(builder.load(row, align=8), emit_spread(builder, word, LANES))
        )

    total = cgutils.alloca_once_value(builder, differing(_I64(0)))
    with cgutils.for_range(builder, n_words, start=_I64(1)) as loop:
        builder.store(builder.add(differing(loop.index), builder.load(total)), total)
    distances, lanes = builder.load(total), cgutils.alloca_once_value(builder, _I64(0))
    any_below = cgutils.is_true(builder, _below(builder, _eight_minima(builder, distances), limit))
    with builder.if_then(any_below, likely=False):
        builder.store(_below(builder, distances, limit), lanes)
    return builder.load(lanes)


@intrinsic
def _lanes_below(typing_context: Any, blocks: Any, block: Any, queries: Any, query: Any, limit: Any) -> Any:
    return types.uint64(blocks, types.int64, queries, types.int64, types.int64), _generate


@kernel(inline=True)
def lanes_below(blocks: U64, block: int, queries: U64, query: int, limit: int) -> np.uint64:
    """Return a mask of the codes of `blocks[block]` that are under `limit` bits from `queries[query]`."""
    return _lanes_below(blocks, block, queries, query, limit)
