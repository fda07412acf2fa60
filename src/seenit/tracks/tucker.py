"""The higher-order singular value decomposition (De Lathauwer, De Moor and Vandewalle, 2000)."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from seenit.errors import InputError
from seenit.jit.arrays import F64


@dataclass(frozen=True, eq=False)
class Tucker:
    """A tensor written as a core, multiplied along each mode by that mode's factor."""

    core: F64  # (r_1, ..., r_N)
    factors: tuple[F64, ...]  # (n_i, r_i) each, with orthonormal columns, strongest first
    singular_values: tuple[F64, ...]  # of each mode's unfolding, the discarded ones included

    def reconstruct(self, *indices: slice | Sequence[int]) -> F64:
        """Return the tensor, or only the part with these `indices` along its first modes."""
        if len(indices) > self.core.ndim:
            raise InputError(f"The tensor has {self.core.ndim} modes, but {len(indices)} were indexed.")
        tensor = self.core
        for mode, factor in enumerate(self.factors):
            rows = indices[mode] if mode < len(indices) else slice(None)
            tensor = _multiply(tensor, factor[rows if isinstance(rows, slice) else list(rows)], mode)
        return tensor

    def project(self, tensor: ArrayLike, modes: Sequence[int]) -> F64:
        """Express another tensor in the factors of `modes`. Its other modes may have any size."""
        projected = _checked(tensor)
        for mode in modes:
            known = 0 <= mode < min(projected.ndim, self.core.ndim)
            if not known or projected.shape[mode] != len(self.factors[mode]):
                shape = tuple(len(factor) for factor in self.factors)
                raise InputError(f"A tensor of shape {projected.shape} differs from {shape} in mode {mode}.")
            projected = _multiply(projected, self.factors[mode].T, mode)
        return projected


def hosvd(tensor: ArrayLike, ranks: Sequence[int | None] | None = None, energy: float = 1.0) -> Tucker:
    """Decompose a real tensor of any order.

    Each mode keeps as many vectors as `ranks` says or, where that is None, the fewest that hold the share
    `energy` of the sum of squares. The squared error is at most the sum of the discarded squared singular
    values.
    """
    whole = _checked(tensor)
    ranks = [None] * whole.ndim if ranks is None else ranks
    if (
        not isinstance(ranks, Sized)
        or len(ranks) != whole.ndim
        or any(rank is not None and rank < 1 for rank in ranks)
    ):
        raise InputError(f"ranks must be {whole.ndim} positive numbers, one for each mode, not {ranks}.")
    if not 0 < energy <= 1:
        raise InputError(f"energy must be above 0 and at most 1, not {energy}.")
    core, factors, spectra = whole, [], []
    for mode, rank in enumerate(ranks):
        vectors, values = mode_factor(whole, mode)
        factors.append(vectors[:, : rank or _rank_holding(values, energy)])
        spectra.append(values)
        core = _multiply(core, factors[-1].T, mode)
    return Tucker(core, tuple(factors), tuple(spectra))


def mode_factor(tensor: F64, mode: int) -> tuple[F64, F64]:
    """Return the left singular vectors and the singular values of one mode's unfolding."""
    unfolding = np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1)
    if unfolding.shape[1] > len(unfolding):  # the small triangle has the same vectors and values
        unfolding = np.transpose(np.linalg.qr(unfolding.T, mode="r"))
    vectors, values, _ = np.linalg.svd(unfolding, full_matrices=False)
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))]
    return vectors * np.sign(largest), values  # LAPACK's signs are arbitrary


def _rank_holding(singular_values: F64, energy: float) -> int:
    if energy == 1:
        return len(singular_values)
    held = np.cumsum(singular_values**2)
    return int(np.searchsorted(held, energy * held[-1])) + 1


def _multiply(tensor: F64, matrix: F64, mode: int) -> F64:
    return np.moveaxis(np.tensordot(matrix, tensor, (1, mode)), 0, mode)


def _checked(tensor: ArrayLike) -> F64:
    array = np.asarray(tensor)
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise InputError(f"A tensor must hold real numbers, but this one is {array.shape} {array.dtype}.")
    if not np.isfinite(array).all():
        raise InputError("The tensor holds NaN or infinity: fill in the missing values first.")
    return array.astype(np.float64, copy=False)
