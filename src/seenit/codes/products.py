"""Small matrix products. BLAS would start threads of its own under ours, and round differently by CPU."""

import numpy as np

from seenit.jit.arrays import F32, aligned_floats, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, load, splat, store

ROWS = 6  # that are multiplied at once, by 16 columns: AVX2 has the registers for no more sums
Run = tuple[np.uint64, ...]


def aligned(array: np.ndarray) -> F32:
    """Return a float32 copy that is quick as the right-hand side of a product."""
    copy = aligned_floats(array.size).reshape(array.shape)
    copy[:] = array
    return copy


def multiply(rows: F32, matrix: F32) -> F32:
    """Return (N, K) `rows` times the `aligned` (K, M) `matrix`. M is a multiple of 16."""
    if rows.ndim != 2 or rows.shape[1] != len(matrix) or matrix.shape[1] % WIDTH:
        raise ValueError(f"cannot multiply {rows.shape} by {matrix.shape}")
    products = aligned_floats(len(rows) * matrix.shape[1]).reshape(len(rows), matrix.shape[1])
    _multiply(for_kernel(rows, np.float32), matrix, products)
    return products


@kernel(inline=True)
def run_of_rows(first: int, end: int) -> Run:
    """Return `ROWS` numbers from `first` on. The last before `end` fills any spare places."""
    at, last = (
        np.uint64(first),
        np.uint64(end - 1),
    )  # numba tests no unsigned index for being negative
    return (
        at,
        min(np.uint64(first + 1), last),
        min(np.uint64(first + 2), last),
        min(np.uint64(first + 3), last),
        min(np.uint64(first + 4), last),
        min(np.uint64(first + 5), last),
    )


@kernel(borrows=True)
def _multiply(rows: F32, matrix: F32, products: F32) -> None:
    width = matrix.shape[1]
    for block in range(0, width, 2 * WIDTH):  # one block of the matrix fits the fastest cache
        for first in range(0, len(rows), ROWS):
            run = run_of_rows(first, len(rows))
            for column in range(block, min(block + 2 * WIDTH, width), WIDTH):
                sums = multiply_run(rows, run, matrix, column)
                for at in range(ROWS):
                    store(products, np.int64(run[at]) * width + column, sums[at])


@kernel(inline=True, borrows=True)
def multiply_run(rows: F32, run: Run, matrix: F32, column: int) -> tuple[Lanes, ...]:
    a = b = c = d = e = f = splat(0)
    for k in range(len(matrix)):
        weights = load(matrix, k * matrix.shape[1] + column)
        a, b = a + splat(rows[run[0], k]) * weights, b + splat(rows[run[1], k]) * weights
        c, d = c + splat(rows[run[2], k]) * weights, d + splat(rows[run[3], k]) * weights
        e, f = e + splat(rows[run[4], k]) * weights, f + splat(rows[run[5], k]) * weights
    return a, b, c, d, e, f
