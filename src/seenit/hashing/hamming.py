"""Distances between binary codes that lie row by row.

A code is a row of bytes; bit j is bit j % 8 of byte j // 8, as in Faiss. For many searches of the same
codes, `HammingIndex` keeps them in a faster layout.
"""

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F32, I32, U8, U64, read_only
from seenit.jit.kernels import kernel, popcount


def pack_signs(values: F32) -> U8:
    """Turn (..., bits) values into (..., bits / 8) codes, with a 1 for each value that is not negative."""
    return np.packbits(values >= 0, axis=-1, bitorder="little")


def as_words(codes: U8) -> U64:
    """Return (..., n_bytes) codes as read-only 64-bit words, padded with zeros. Copies only to pad."""
    if padding := -codes.shape[-1] % 8:
        codes = np.concatenate([codes, np.zeros((*codes.shape[:-1], padding), np.uint8)], axis=-1)
    return read_only(np.ascontiguousarray(codes).view(np.uint64))


def hamming_distances(query: U8, codes: U8) -> I32:
    """Count the bits in which each of the (N, n_bytes) `codes` differs from the (n_bytes,) `query`."""
    if codes.ndim != 2 or query.shape != codes.shape[1:] or not query.dtype == codes.dtype == np.uint8:
        raise InputError(f"Codes of shapes {query.shape} and {codes.shape} are not bytes of one length.")
    return _hamming_distances(as_words(query), as_words(codes))


@kernel
def _hamming_distances(query: U64, codes: U64) -> I32:
    distances = np.empty(len(codes), np.int32)
    for row in range(len(codes)):
        distance = np.uint64(0)
        for word in range(len(query)):
            distance += popcount(query[word] ^ codes[row, word])
        distances[row] = distance
    return distances


def weighted_distances(projected: F32, codes: U8) -> F32:
    """Return (Q, C) asymmetric distances from (Q, bits) unquantised queries to (Q, C, n_bytes) codes.

    Each differing bit costs the size of the query's value, so a bit that nearly flipped costs nearly nothing.
    """
    differing = np.unpackbits(codes ^ pack_signs(projected)[:, None], axis=-1, bitorder="little")
    return np.einsum("qcb,qb->qc", differing, np.abs(projected))
