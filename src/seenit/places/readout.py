"""A place's score as a weighted sum of the log-likelihoods of all pictures, its own and its rivals'.

The published model answers with the one likeliest picture, or pools a place's pictures with equal weight.
Here one-versus-rest kernel ridge regression, with the likelihood as its kernel, finds the weights that best
tell places apart. Scores are linear in the query's events, so the result is one table, the *readout*, and a
query's time does not depend on the number of pictures learned.
"""

from dataclasses import dataclass

import numpy as np

from seenit.jit.arrays import F32, F64, I64
from seenit.places.corpus import Corpus, summed_gains
from seenit.places.familiarity import cross_validated
from seenit.places.graph import N_DENSE_SETS, SETS, STARTS
from seenit.places.index import RIDGE
from seenit.places.language import Estimates


@dataclass(frozen=True, eq=False)
class Readout:
    """Scores of about 1 for the right place and 0 for others, for C places."""

    table: F32  # (dense events + 1, C); the last row is the constant
    held_out: F32  # (N, C) each picture's scores, had it not been learned
    unseen: F32  # (N, C) its scores, had no picture of its place been learned
    weights: F32  # (sets,) of each set's kernel
    mean_gains: F32  # (dense events,) of all pictures


def fit_readout(corpus: Corpus, smoothing: F64, places: I64) -> Readout:
    """Fit on N pictures, with each set's λ, for the C `places`."""
    table = np.zeros((STARTS[N_DENSE_SETS] + 1, len(places)), np.float32)
    targets = (corpus.places[:, None] == places).astype(np.float32)
    weights, mean_gains = np.zeros(len(SETS), np.float32), np.zeros(len(table) - 1, np.float32)
    if not len(places):
        return Readout(table, targets, targets, weights, mean_gains)
    sets = {n: each for n, each in enumerate(corpus.estimates()) if n < N_DENSE_SETS and each.documents.nnz}
    kernels = [_kernel(each, smoothing[number]) for number, each in sets.items()]
    weights[list(sets)], inverse = _weigh(kernels, targets)
    coefficients = inverse @ targets
    for number, each in sets.items():
        events, gains = slice(*STARTS[number : number + 2]), each.gains(smoothing[number])
        rows = gains.T @ (coefficients - coefficients.mean(axis=0))
        # A query's shares sum to 1, so this centres it. One that lacks the set then counts as average.
        table[events] = weights[number] * (rows - _mean_shares(each) @ rows)
        mean_gains[events] = gains.mean(axis=0)
    table[-1] = coefficients.sum(axis=0)
    return Readout(table, *cross_validated(inverse, targets), weights, mean_gains)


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
    """Return a weight for each kernel, from one round of coordinate search, and the fit's inverse."""
    sizes = np.array([max(np.diag(kernel).mean(), 1e-3) for kernel in kernels], np.float32)
    weights: F32 = np.reciprocal(sizes * np.float32(len(kernels)))
    total = sum(map(np.multiply, weights, kernels), np.zeros_like(kernels[0]))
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
    """Return ridge regression's leave-one-out squared error, in closed form, and its inverse matrix."""
    inverse = np.linalg.inv(kernel + 1 + np.diag(np.full(len(kernel), RIDGE, np.float32)))
    return float(((inverse @ targets / np.diag(inverse)[:, None]) ** 2).sum()), inverse
