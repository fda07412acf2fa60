"""Choosing each set's smoothing and weight, so that held-out pictures find their own places."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from seenit.jit.arrays import F32, F64, Bool
from seenit.places.corpus import Corpus, summed_gains
from seenit.places.graph import SETS
from seenit.places.language import LanguageModel
from seenit.places.records import Normalisation

_SMOOTHINGS = (0.5, 0.05, 0.2, 0.8, 0.95)  # the first is kept when nothing can be held out
_SHARPNESSES = (1.0, 3.0, 9.0)
_PRIOR_QUERIES = 40  # the strength of the prior of equal weights, in held-out pictures


@dataclass(frozen=True, eq=False)
class Mixture:
    """A λ and a weight for each set of events."""

    smoothing: F64
    weights: F64  # summing to 1; 0 for a set that is not in use

    def index(self, documents: Corpus, normalisation: Normalisation) -> LanguageModel:
        sets = zip(documents.estimates(normalisation), self.smoothing, self.weights, strict=True)
        return LanguageModel.of(sets)


def tune(documents: Corpus, queries: Corpus, normalisation: Normalisation) -> Mixture:
    """Cross-validate. A query that is also one of the documents never counts as its own answer."""
    others = queries.rows[:, None] != documents.rows
    right = documents.right_for(queries)
    useful = np.flatnonzero(right.any(axis=1) & (others & ~right).any(axis=1))
    queries, others, right = queries[useful], others[useful], right[useful]
    smoothing, weights = np.full(len(SETS), _SMOOTHINGS[0]), np.zeros(len(SETS))
    tried, scores = [], []
    pairs = zip(documents.estimates(normalisation), queries.estimates(), strict=True)
    for number, (estimates, asked) in enumerate(pairs):
        weights[number] = estimates.documents.nnz > 0
        if weights[number] and asked.documents.nnz:
            trials = [
                _standardised(summed_gains(asked.documents, estimates.gains(each)), others)
                for each in _SMOOTHINGS
            ]
            losses = [
                min(_loss(sharp * trial, right, others)[0] for sharp in _SHARPNESSES) for trial, _ in trials
            ]
            best = int(np.argmin(losses))
            smoothing[number], weights[number] = _SMOOTHINGS[best], 1 / trials[best][1]
            tried.append(number)
            scores.append(trials[best][0])
    if tried:
        weights[tried] *= _best_weights(np.stack(scores), right, others)
    return Mixture(smoothing, weights / weights.sum())


def _standardised(scores: F32, others: Bool) -> tuple[F32, float]:
    """Return (M, N) scores centred on each query's mean and scaled to unit spread, and that spread."""
    centred = (scores - scores.mean(axis=1, where=others, keepdims=True)) * others
    spread = max(float(centred.std()), 1e-3)
    return centred / np.float32(spread), spread


def _loss(logits: F32, right: Bool, others: Bool) -> tuple[float, F32]:
    """Return -log P(a right document), summed over queries, when P follows the logits; and its gradient."""
    chances = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -50)) * others
    total, correct = chances.sum(axis=1, keepdims=True), (chances * right).sum(axis=1, keepdims=True)
    return float(np.log(total / correct).sum()), chances * (1 / total - right / correct)


def _best_weights(scores: F32, right: Bool, others: Bool) -> F64:
    """Weigh (sets, M, N) scores as in neighbourhood components analysis (Goldberger et al. 2004)."""
    flat, equal = scores.reshape(len(scores), -1), np.full(len(scores), 3 / len(scores))

    def cost(weights: F64) -> tuple[float, F64]:
        loss, gradient = _loss((weights.astype(np.float32) @ flat).reshape(right.shape), right, others)
        pull = weights - equal
        return loss + _PRIOR_QUERIES * pull @ pull, flat @ gradient.ravel() + 2 * _PRIOR_QUERIES * pull

    bounds = [(each / 10, None) for each in equal]
    return minimize(cost, equal, jac=True, bounds=bounds, options={"maxiter": 30, "ftol": 1e-4}).x
