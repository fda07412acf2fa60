"""The model part and channel "revv": a Residual Enhanced Visual Vector (Chen et al. 2013) for each view.

Its first two stages, the power law and PCA, are those that make every local vector. The vectors then fall
into 190 cells, and each visited cell gives 32 bits: the signs of its mean residual along its own LDA axes.

A *signature* is (190,) uint32: a code for each cell, or 0 for one that was not visited. A *level* keeps the
first 190, 95 or 48 cells, so that a coarser one is a prefix of a finer.
"""

import functools

import numpy as np

from seenit.codes.model import Model, ModelPart
from seenit.codes.products import aligned, multiply
from seenit.codes.vocabulary import VECTOR_SIZE
from seenit.errors import InputError
from seenit.jit.arrays import F32, I64, U8, U32
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, greater, load, splat

REVV = "revv"
N_CELLS, CELL_BITS = 190, 32
SIGNED_FEATURES = 250  # of a picture's best
CELLS_AT = {1: 190, 2: 95, 3: 48}  # by level


class Revv:
    """Makes signatures. `weights[h]` is the chance that two codes h bits apart show the same thing."""

    def __init__(self, part: ModelPart) -> None:
        shapes = {
            "cells": (N_CELLS, VECTOR_SIZE),
            "axes": (N_CELLS, VECTOR_SIZE, CELL_BITS),
            "weights": (CELL_BITS // 2,),
        }
        if any(np.shape(part.get(name, ())) != shape for name, shape in shapes.items()):
            raise InputError("The model's REVV part is damaged; make the model again with `seenit train`.")
        self._cells = Cells(part["cells"])
        self._axes = aligned(part["axes"])
        self.weights = part["weights"].astype(np.float32)

    @staticmethod
    @functools.lru_cache(maxsize=4)
    def of(model: Model) -> "Revv":
        return Revv(model.part(REVV))

    def sign(self, vectors: F32) -> U32:
        """Return the signature of a picture's (N, 64) vectors, which come best first."""
        return self.binarise(*self._cells.residuals(vectors[:SIGNED_FEATURES]))

    def binarise(self, visited: I64, residuals: F32) -> U32:
        signature = np.zeros(N_CELLS, np.uint32)
        _binarise(visited, residuals, self._axes, signature)
        return signature


class Cells:
    """The 190 centroids."""

    def __init__(self, centroids: np.ndarray) -> None:
        self._centroids = centroids.astype(np.float32)
        self._columns = aligned(np.pad(self._centroids.T, ((0, 0), (0, -N_CELLS % WIDTH))))
        self._halves = 0.5 * (self._centroids**2).sum(1)

    def residuals(self, vectors: F32) -> tuple[I64, F32]:
        """Return the cells that (N, 64) vectors visit, and the (190, 64) mean residuals, at unit length."""
        nearest = (multiply(vectors, self._columns)[:, :N_CELLS] - self._halves).argmax(1)
        sums = _sum_by_cell(vectors - self._centroids[nearest], nearest)
        return np.flatnonzero(np.bincount(nearest, minlength=N_CELLS)), sums


def plane_of(stored: U8) -> U32:
    """Lay (V, 760) stored signatures out as (V, 191), column by column, so that a scan skips unvisited cells.

    Byte L of the last column counts the cells that the view visits at level L.
    """
    signatures = stored.view("<u4")
    plane = np.empty((len(stored), N_CELLS + 1), np.uint32, order="F")
    plane[:, :N_CELLS] = signatures
    plane[:, N_CELLS] = sum((signatures[:, :n] > 0).sum(1) << 8 * level for level, n in CELLS_AT.items())
    return plane


@kernel(fastmath=True)
def _sum_by_cell(offsets: F32, cells: I64) -> F32:
    sums = np.zeros((N_CELLS, VECTOR_SIZE), np.float32)
    for row in range(len(cells)):
        for axis in range(VECTOR_SIZE):
            sums[cells[row], axis] += offsets[row, axis]
    for cell in range(N_CELLS):
        squares = np.float32(1e-12)
        for axis in range(VECTOR_SIZE):
            squares += sums[cell, axis] * sums[cell, axis]
        for axis in range(VECTOR_SIZE):
            sums[cell, axis] /= np.sqrt(squares)
    return sums


@kernel
def _binarise(visited: I64, residuals: F32, axes: F32, signature: U32) -> None:
    for cell in visited:
        low = high = splat(0)
        for axis in range(VECTOR_SIZE):
            at = (cell * VECTOR_SIZE + axis) * CELL_BITS
            low += splat(residuals[cell, axis]) * load(axes, at)
            high += splat(residuals[cell, axis]) * load(axes, at + WIDTH)
        signature[cell] = max(greater(low, splat(0)) | greater(high, splat(0)) << WIDTH, 1)
