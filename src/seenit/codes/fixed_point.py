"""Products of vectors in 16-bit fixed point, where only their order or their signs matter.

Two coordinates share the place of one float32, so that `Lanes` can carry them.
"""

import numpy as np

from seenit.codes.products import Run, aligned
from seenit.jit.arrays import F32, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, add_pair_products, load, splat

ONE = 2**13  # so coordinates lie within ±4


def in_fixed_point(vectors: F32) -> F32:
    """Return (N, K) vectors as (N, K / 2) pairs."""
    return (
        _rounded(for_kernel(vectors, np.float32).reshape(-1))
        .view(np.float32)
        .reshape(len(vectors), vectors.shape[1] // 2)
    )


def fixed_columns(vectors: F32) -> F32:
    """Lay (16 * S, K) vectors out as S right-hand sides of a product, each (K / 2, 16)."""
    return aligned(in_fixed_point(vectors).reshape(len(vectors) // WIDTH, WIDTH, -1).transpose(0, 2, 1))


@kernel
def _rounded(values: F32) -> np.ndarray:
    rounded = np.empty(len(values), np.int16)
    for at in range(len(values)):
        rounded[at] = np.int32(np.rint(values[at] * np.float32(ONE)))
    return rounded


@kernel(inline=True, borrows=True)
def fixed_products(rows: F32, run: Run, columns: F32, side: int) -> tuple[Lanes, ...]:
    """Multiply a run of rows by one `side` of the columns. The products are int32, in units of `ONE**-2`."""
    a = b = c = d = e = f = splat(0)
    for k in range(rows.shape[1]):
        weights = load(columns, (side * rows.shape[1] + k) * WIDTH)
        a = add_pair_products(a, splat(rows[run[0], k]), weights)
        b = add_pair_products(b, splat(rows[run[1], k]), weights)
        c = add_pair_products(c, splat(rows[run[2], k]), weights)
        d = add_pair_products(d, splat(rows[run[3], k]), weights)
        e = add_pair_products(e, splat(rows[run[4], k]), weights)
        f = add_pair_products(f, splat(rows[run[5], k]), weights)
    return a, b, c, d, e, f
