"""Pairing the features of a query with those of one view, by their descriptors alone."""

import numpy as np

from seenit.codes.vocabulary import HASH_BITS, VECTOR_SIZE
from seenit.jit.arrays import F32, I64, U64
from seenit.jit.kernels import kernel, popcount
from seenit.jit.lanes import WIDTH, add_up, load, splat

_ROW_BITS = 20


def nearest_pairs(query_hashes: U64, item_hashes: U64) -> tuple[I64, F32]:
    """Return each query feature's nearest item feature, and how sure that pairing is, from 0 to 1."""
    planes = HASH_BITS // 64
    if not len(query_hashes) == len(item_hashes) == planes or not 0 < item_hashes.shape[1] < 1 << _ROW_BITS:
        raise ValueError(f"hashes must be ({planes}, N), got {query_hashes.shape} and {item_hashes.shape}")
    return _nearest_pairs(query_hashes, item_hashes)


@kernel
def _nearest_pairs(query: U64, item: U64) -> tuple[I64, F32]:
    rows, sureness = np.empty(query.shape[1], np.int64), np.empty(query.shape[1], np.float32)
    keys = np.empty(item.shape[1], np.uint32)
    for feature in range(query.shape[1]):
        a, b, c, d = query[0, feature], query[1, feature], query[2, feature], query[3, feature]
        best = np.uint32(0xFFFFFFFF)
        for row in range(len(keys)):  # with the row in its low bits, the nearest is a plain minimum
            distance = popcount(a ^ item[0, row]) + popcount(b ^ item[1, row])
            distance += popcount(c ^ item[2, row]) + popcount(d ^ item[3, row])
            keys[row] = np.uint32(distance << np.uint64(_ROW_BITS) | np.uint64(row))
            best = min(best, keys[row])
        gap = np.uint32(HASH_BITS // 2 << _ROW_BITS)
        for row in range(len(keys)):
            gap = min(gap, np.uint32(keys[row] - best - np.uint32(1)))  # the best itself wraps round
        rows[feature] = best & (1 << _ROW_BITS) - 1
        first, second = best >> _ROW_BITS, (best + gap + 1) >> _ROW_BITS
        # Lowe's ratio test, made gradual, with some credit for closeness so that repeated patterns count.
        sureness[feature] = 1 - first / (0.7 * second + 0.3 * 0.3 * HASH_BITS)
    return rows, sureness


@kernel(inline=True, borrows=True)
def cosine(first: F32, first_row: int, second: F32, second_row: int) -> float:
    """Return the dot product of two rows of (N, 64) unit vectors."""
    total = splat(0)
    for at in range(0, VECTOR_SIZE, WIDTH):
        total += load(first, first_row * VECTOR_SIZE + at) * load(second, second_row * VECTOR_SIZE + at)
    return add_up(total)
