"""The exact scan behind `HammingIndex`, for nearest and radius searches alike.

There is no heap. Each query counts its candidates by distance and lowers its limit whenever k lie below it,
and the same counts sort the candidates at the end.
"""

import numpy as np

from seenit.hashing.hamming_lanes import LANES, lanes_below
from seenit.jit.arrays import I32, I64, U64
from seenit.jit.kernels import kernel, popcount

UNLIMITED = 2**63 - 1
_TILE_WORDS = 48  # 24 KB of blocks, which every query reads while they are in the first-level cache
_POSITION_BITS = 40  # a candidate is slot << 40 | position, where slot = query * (radius + 1) + distance


@kernel
def scan(
    blocks: U64, first: int, end: int, queries: U64, k: int, radius: int, most: int
) -> tuple[I64, I32, I64]:
    """Find, for each (Q, words) query, the `k` nearest within `radius` bits among the codes `first:end`.

    Returns (Q + 1,) offsets into the distances and positions, which are nearest first, with ties by position.
    `first` must start a block. Gives up, with a single offset, once it holds more than `most` candidates.
    """
    n_queries, n_words = queries.shape
    n_blocks, tile, levels = -(-end // LANES), max(_TILE_WORDS // n_words, 1), radius + 1
    limits, n_below = np.full(n_queries, levels), np.full(n_queries, 0)
    if first + LANES <= end:
        for query in range(n_queries):
            limits[query] = _first_limit(blocks, first // LANES, queries, query, k, levels)
        levels = 1
        for limit in limits:
            levels = max(levels, limit)
    histogram = np.full(n_queries * levels, 0)
    found, n_found = np.empty(2 * tile * LANES, np.int64), 0
    for start in range(first // LANES, n_blocks, tile):
        for query in range(n_queries):
            if n_found + tile * LANES > len(found):
                if n_found > most:
                    return _sorted(found[:0], histogram[:0], levels, k)
                found = _doubled(found)
            limit = limits[query]
            for block in range(start, min(start + tile, n_blocks)):
                lanes = lanes_below(blocks, block, queries, query, limit)
                while lanes:
                    lane = np.int64(popcount(~lanes & (lanes - np.uint64(1))))
                    lanes &= lanes - np.uint64(1)
                    distance, position = np.int64(0), block * LANES + lane
                    for word in range(n_words):
                        distance += np.int64(popcount(blocks[block, word, lane] ^ queries[query, word]))
                    if distance < limit and position < end:
                        found[n_found] = (query * levels + distance) << _POSITION_BITS | position
                        n_found += 1
                        histogram[query * levels + distance] += 1
                        n_below[query] += 1
                        while n_below[query] >= k:
                            limit -= 1
                            n_below[query] -= histogram[query * levels + limit]
            limits[query] = limit
    return _sorted(found[:n_found], histogram, levels, k)


@kernel
def nearest(blocks: U64, ids: I64, end: int, packed: bytes, distances: I32, found: I64) -> None:
    """Fill (Q, k) `distances` and `found` ids for the Q codes in `packed`. `end` must be k or more.

    This is all of a small search in one call, as each step in Python would cost more than the scan.
    """
    n_queries, k = distances.shape
    n_bytes = len(packed) // n_queries
    queries = np.zeros((n_queries, blocks.shape[1]), np.uint64)
    for query in range(n_queries):
        for byte in range(n_bytes):
            queries[query, byte >> 3] |= np.uint64(packed[query * n_bytes + byte]) << np.uint64(
                8 * (byte & 7)
            )
    first, most = np.int64(0), np.int64(UNLIMITED)  # numba would compile `scan` again for literals
    _, near, positions = scan(blocks, first, end, queries, k, 8 * n_bytes, most)  # type: ignore[arg-type]
    for query in range(n_queries):
        for rank in range(k):
            distances[query, rank] = near[query * k + rank]
            found[query, rank] = ids[positions[query * k + rank]]


@kernel(borrows=True)
def _first_limit(blocks: U64, block: int, queries: U64, query: int, k: int, limit: int) -> int:
    """Lower `limit` as far as leaves `k` codes of one full block below it, which spares many candidates."""
    too_low = 0
    while too_low + 1 < limit:
        middle = (too_low + limit) // 2
        enough = np.int64(popcount(lanes_below(blocks, block, queries, query, middle))) >= k
        too_low, limit = (too_low, middle) if enough else (middle, limit)
    return limit


@kernel
def _doubled(found: I64) -> I64:
    larger = np.empty(2 * len(found), np.int64)
    for index in range(len(found)):
        larger[index] = found[index]
    return larger


@kernel
def _sorted(found: I64, histogram: I64, levels: int, k: int) -> tuple[I64, I32, I64]:
    """Sort the candidates by counting, and keep each query's first `k`. Uses up the histogram."""
    offsets = np.full(len(histogram) // levels + 1, 0)
    for query in range(len(offsets) - 1):
        place = offsets[query]
        for slot in range(query * levels, (query + 1) * levels):
            if histogram[slot]:  # from here on: the slot's next place, and how many of its places are free
                free = min(histogram[slot], offsets[query] + k - place)
                histogram[slot] = place << 32 | free
                place += free
        offsets[query + 1] = place
    distances, positions = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int64)
    for candidate in found:
        slot = candidate >> _POSITION_BITS
        if histogram[slot] & 0xFFFFFFFF:
            place = histogram[slot] >> 32
            distances[place], positions[place] = slot % levels, candidate & ((1 << _POSITION_BITS) - 1)
            histogram[slot] += (1 << 32) - 1
    return offsets, distances, positions
