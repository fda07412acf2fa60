"""Iterative quantization (Gong and Lazebnik, 2011): the projections whose signs make good binary codes."""

from typing import Any

import numpy as np

from seenit.jit.arrays import F32, F64, I64, Bool
from seenit.jit.kernels import kernel

_BLOCK_ROWS = 1024  # a block's rotated values stay in the cache until their signs are read
_RIDGE = 1e-4  # as a share of the mean variance


def principal_directions(centred: F32 | F64, count: int) -> F32:
    """Return the (d, count) orthonormal directions along which the (n, d) rows vary most, largest first."""
    _, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return _with_fixed_signs(directions[:, ::-1][:, :count])


def canonical_directions(centred: F32, tags: Any) -> F32:
    """Return the (d, c) directions of the (n, d) rows that best predict their (n, t) tags, dense or sparse.

    This is canonical correlation analysis, with each direction scaled by its correlation as in the paper.
    """
    n, d = centred.shape
    covariance = (centred.T @ centred).astype(np.float64) / n
    # The paper's fixed ridge overfits few rows of many dimensions, so ours grows with d / n.
    covariance += np.eye(d) * (_RIDGE + d / n) * np.trace(covariance) / d
    shares = np.asarray(tags.sum(axis=0), np.float64) / n
    tag_covariance = np.asarray(tags.T @ tags / n - np.outer(shares, shares))
    tag_covariance += np.eye(len(shares)) * _RIDGE * np.trace(tag_covariance) / len(shares)
    cross = np.asarray(tags.T @ centred, np.float64) / n - np.outer(shares, centred.mean(axis=0))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    whitened = np.linalg.solve(np.linalg.cholesky(tag_covariance), cross @ whitening.T)
    _, correlations, directions = np.linalg.svd(whitened, full_matrices=False)
    return _with_fixed_signs(whitening.T @ directions.T * correlations)


def learn_rotation(projected: F32 | F64, bits: int, rng: np.random.Generator, iterations: int = 50) -> F32:
    """Return the (d, bits) rotation R that brings the centred (n, d) rows V nearest to B = sign(VR).

    R has orthonormal columns, or orthonormal rows when bits > d. With no iterations it is a random rotation.
    """
    rows = np.ascontiguousarray(projected, np.float32)
    rotation = _nearest_orthonormal(rng.standard_normal((rows.shape[1], bits)))
    positive = np.zeros((len(rows), bits), np.bool_)  # B, which starts as all -1
    correlation = np.tile(-rows.sum(axis=0, dtype=np.float64), (bits, 1))  # BᵀV, (bits, d)
    for _ in range(iterations):
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            now_positive = rows[block] @ rotation >= 0
            flips = np.flatnonzero(now_positive != positive[block])
            _apply_flips(flips, rows[block], positive[block], correlation)
        rotation = _nearest_orthonormal(correlation.T)
    return rotation


@kernel
def _apply_flips(flips: I64, rows: F32, positive: Bool, correlation: F64) -> None:
    """Flip these flat positions of B and keep BᵀV up to date. Few bits flip, so this beats a product."""
    bits = positive.shape[1]
    for flip in flips:
        row, bit = flip // bits, flip % bits
        step = -2.0 if positive[row, bit] else 2.0
        positive[row, bit] = not positive[row, bit]
        for column in range(rows.shape[1]):
            correlation[bit, column] += step * rows[row, column]


def _nearest_orthonormal(matrix: F64) -> F32:
    """Solve the orthogonal Procrustes problem: the R that maximises trace(Rᵀ matrix)."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return (left @ right).astype(np.float32)


def _with_fixed_signs(directions: F64) -> F32:
    """Make each column's largest entry positive, because LAPACK builds differ in the signs they choose."""
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=0)[None], axis=0)
    return np.ascontiguousarray(np.where(largest < 0, -directions, directions), np.float32)
