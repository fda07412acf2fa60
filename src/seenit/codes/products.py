"""Small matrix products. BLAS would start threads of its own under ours, and round differently by CPU."""

import numpy as np

from seenit.jit.arrays import F32, aligned_floats, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, load, splat, store

BLOCK = 4 * WIDTH  # a right-hand matrix has a multiple of this many columns


def aligned(array: np.ndarray) -> F32:
    """Return a float32 copy that is quick as the right-hand side of a product."""
    copy = aligned_floats(array.size).reshape(array.shape)
    copy[:] = array
    return copy


def multiply(rows: F32, matrix: F32) -> F32:
    """Return (N, K) `rows` times the `aligned` (K, M) `matrix`."""
    if rows.ndim != 2 or rows.shape[1] != len(matrix) or matrix.shape[1] % BLOCK:
        raise ValueError(f"cannot multiply {rows.shape} by {matrix.shape}")
    products = aligned_floats(len(rows) * matrix.shape[1]).reshape(len(rows), matrix.shape[1])
    _multiply(for_kernel(rows, np.float32), matrix, products)
    return products


@kernel(borrows=True)
def _multiply(rows: F32, matrix: F32, products: F32) -> None:
    for column in range(0, matrix.shape[1], BLOCK):  # one block of the matrix fits the fastest cache
        for first in range(0, len(rows), 2):
            second = min(first + 1, len(rows) - 1)
            multiply_pair(rows, (first, second), matrix, column, products, (first, second))


@kernel(inline=True, borrows=True)
def multiply_pair(
    rows: F32, pair: tuple[int, int], matrix: F32, column: int, out: F32, to: tuple[int, int]
) -> None:
    """Multiply a `pair` of rows by a block of columns, `to` two rows of `out`: eight sums keep a CPU busy."""
    depth, width = matrix.shape
    first, second = rows[pair[0]], rows[pair[1]]
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0)
    for k in range(depth):
        a, b, at = splat(first[k]), splat(second[k]), k * width + column
        m0, m1 = load(matrix, at), load(matrix, at + WIDTH)
        m2, m3 = load(matrix, at + 2 * WIDTH), load(matrix, at + 3 * WIDTH)
        a0, a1, a2, a3 = a0 + a * m0, a1 + a * m1, a2 + a * m2, a3 + a * m3
        b0, b1, b2, b3 = b0 + b * m0, b1 + b * m1, b2 + b * m2, b3 + b * m3
    _store_block(out, to[0] * width + column, a0, a1, a2, a3)
    _store_block(out, to[1] * width + column, b0, b1, b2, b3)


@kernel(inline=True, borrows=True)
def _store_block(out: F32, at: int, first: Lanes, second: Lanes, third: Lanes, fourth: Lanes) -> None:
    store(out, at, first)
    store(out, at + WIDTH, second)
    store(out, at + 2 * WIDTH, third)
    store(out, at + 3 * WIDTH, fourth)
