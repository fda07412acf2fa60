"""A place's score as a weighted sum of the log-likelihoods of all pictures, its own and its rivals'.

The published model answers with the one likeliest picture, or pools a place's pictures blindly. Here ridge
regression finds the weights that best tell places apart, with the likelihood as its kernel. Scores are linear
in the query's events, so the result is one table, and a query's time does not depend on the pictures learned.
"""

from dataclasses import dataclass

import numpy as np

from seenit.arrays import F32, F64, I64
from seenit.places.corpus import Corpus, summed_gains
from seenit.places.graph import N_DENSE_SETS, STARTS
from seenit.places.language import Estimates

_LEAST_PICTURES = 3  # of a place that is to have a column
_RIDGE = 0.3


@dataclass(frozen=True, eq=False)
class Readout:
    """Scores of about 1 for the right place and 0 for others, for the C places with several pictures."""

    places: I64  # (C,)
    table: F32  # (dense events + 1, C); the last row is the constant
    held_out: F32  # (N, C) each picture's scores, had it not been learned
    unseen: F32  # (N, C) and had its whole place not been


def fit_readout(corpus: Corpus, smoothing: F64, wanted: bool = True) -> Readout:
    """Fit on N pictures, with each set's λ. It has no columns unless `wanted`."""
    places = np.flatnonzero(np.bincount(corpus.places) >= _LEAST_PICTURES)
    places = places if wanted and len(places) > 1 else places[:0]
    table = np.zeros((STARTS[N_DENSE_SETS] + 1, len(places)), np.float32)
    targets = (corpus.places[:, None] == places).astype(np.float32)
    if not len(places):
        return Readout(places, table, targets, targets)
    sets = {n: each for n, each in enumerate(corpus.estimates()) if n < N_DENSE_SETS and each.documents.nnz}
    kernels = [_kernel(each, smoothing[number]) for number, each in sets.items()]
    weights, inverse = _weigh(kernels, targets)
    coefficients = inverse @ targets
    for weight, (number, each) in zip(weights, sets.items(), strict=True):
        gains = each.gains(smoothing[number]).T @ (coefficients - coefficients.mean(axis=0))
        # A query's shares sum to 1, so this centres it. One that lacks the set then counts as average.
        table[STARTS[number] : STARTS[number + 1]] = weight * (gains - _mean_shares(each) @ gains)
    table[-1] = coefficients.sum(axis=0)
    held_out = targets - coefficients / np.diag(inverse)[:, None]
    unseen = held_out.copy()
    for own in map(np.flatnonzero, targets.T):
        unseen[own] = targets[own] - np.linalg.solve(inverse[np.ix_(own, own)], coefficients[own])
    return Readout(places, table, held_out, unseen)


def _mean_shares(estimates: Estimates) -> F32:
    totals = estimates.documents.sum(axis=0)
    return totals / totals.sum()


def _kernel(estimates: Estimates, smoothing: float) -> F32:
    """Return the (N, N) gains of each picture from each, centred both ways."""
    gains = estimates.gains(smoothing)
    kernel = summed_gains(estimates.documents, gains)
    kernel -= estimates.documents.sum(axis=1)[:, None] * (gains @ _mean_shares(estimates))
    return kernel - kernel.mean(axis=1, keepdims=True)


def _weigh(kernels: list[F32], targets: F32) -> tuple[F32, F32]:
    """Return a weight for each kernel, from one round of trying more and less, and the fit's inverse matrix."""
    sizes = np.array([max(np.diag(kernel).mean(), 1e-3) for kernel in kernels], np.float32)
    weights = 1 / (len(kernels) * sizes)
    total = sum(weight * kernel for weight, kernel in zip(weights, kernels, strict=True))
    least, inverse = _error(total, targets)
    for number, kernel in enumerate(kernels):
        for change in (4 * weights[number], -0.8 * weights[number]):
            error, tried = _error(total + change * kernel, targets)
            if error < least:
                least, inverse, total = error, tried, total + change * kernel
                weights[number] += change
                break
    return weights, inverse


def _error(kernel: F32, targets: F32) -> tuple[float, F32]:
    """Return ridge regression's leave-one-out squared error, which has a closed form, and its inverse matrix."""
    inverse = np.linalg.inv(kernel + 1 + np.diag(np.full(len(kernel), _RIDGE, np.float32)))
    return float(((inverse @ targets / np.diag(inverse)[:, None]) ** 2).sum()), inverse
