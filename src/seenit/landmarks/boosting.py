"""Ranking-sensitive boosting: the few terms that best keep each pseudo-query's landmark above its rivals.

Unlike the published loss, this one sees wrong answers: it sums exp(-margin / 2) over triples of a
pseudo-query, its landmark and a rival, where the margin is the log likelihood ratio that the decoder will
use. A pseudo-query stands for all views of a stored photo, so each term's effect is taken in expectation.
"""

import math

import numpy as np

from seenit.jit.arrays import F32, I64
from seenit.landmarks.records import MAX_CODE_BITS
from seenit.wire.codebooks import WordBook, flag_bits

# How a term's chance of firing depends on its weight in the landmark, the region and all terms.
# `python -m benchmarks.landmark_calibration` fits them.
FIRING = _OWN, _REGION, _ANY = 0.33, 0.06, 1.49
_CANDIDATES = 768
_PSEUDO_QUERIES = 256
_FIRST_LOSS, _LAST_LOSS = 0.5, 0.02  # bounds on the chance of error, at which a first code and the book end


def firing(bags: F32, clutter: F32) -> F32:
    """Return the chances that terms fire in a view of what has these `bags`."""
    return np.clip(1 - np.exp(-_OWN * bags - clutter), 1e-3, 0.97)


def learn_words(bags: F32, landmarks: I64, means: F32, capacity: int) -> tuple[WordBook, F32]:
    """Learn from (N, T) bags, their (N,) landmarks and those L landmarks' (L, T) mean bags.

    Return the codebook, and `weights_of` its terms.
    """
    candidates = candidate_terms(means)
    weights = weights_of(means, candidates)
    rows = np.linspace(0, len(bags) - 1, min(len(bags), _PSEUDO_QUERIES)).astype(np.int64)
    asked = firing(bags[np.ix_(rows, candidates)], weights[-1])
    # A building that is not in the collection is one more rival, which has none of the terms.
    known = firing(np.vstack([weights[:-1], np.zeros(len(candidates), np.float32)]), weights[-1])
    chosen, losses = boost(asked, landmarks[rows], known, capacity)
    rate, first = rate_of(weights[:, chosen]), 1 + np.count_nonzero(losses > _FIRST_LOSS)
    first_bits = min(MAX_CODE_BITS, 3 + math.ceil(first * flag_bits(rate / 256)))
    return WordBook(candidates[chosen], rate, first_bits), weights[:, chosen]


def weights_of(means: F32, terms: I64) -> F32:
    """Return (L + 1, n) what decodes n `terms`: their weights in each landmark, and then in clutter."""
    return np.vstack([means[:, terms], _REGION * means[:, terms].mean(0) + _ANY * means.mean()])


def rate_of(weights: F32) -> int:
    """Return how often, in 256ths, terms with these `weights` fire."""
    return int(np.clip(np.rint(256 * firing(weights[:-1], weights[-1]).mean()), 8, 248))


def boost(asked: F32, right: I64, known: F32, capacity: int) -> tuple[I64, F32]:
    """Choose columns greedily, until the loss is small. Return them, and the loss after each.

    Row i of `asked` (Q, C) has the chances that terms fire in pseudo-query i, whose answer is row `right[i]`
    of `known` (L, C).
    """
    present, absent = np.sqrt(known), np.sqrt(1 - known)
    if_present, if_absent = asked / present[right], (1 - asked) / absent[right]
    weights = np.full((len(asked), len(known)), 0.5 / len(asked), np.float32)  # of each triple
    weights[np.arange(len(asked)), right] = 0
    chosen: list[int] = []
    losses: list[float] = []
    while len(chosen) < min(capacity, known.shape[1]) and weights.sum() > _LAST_LOSS:
        loss = ((weights.T @ if_present) * present + (weights.T @ if_absent) * absent).sum(0)
        loss[chosen] = np.inf
        chosen.append(term := int(loss.argmin()))
        losses.append(loss[term])
        factors = np.outer(if_present[:, term], present[:, term])
        weights *= factors + np.outer(if_absent[:, term], absent[:, term])
    return np.array(chosen, np.int64), np.array(losses, np.float32)


def candidate_terms(means: F32) -> I64:
    """Return the terms that stand out most in each landmark."""
    usual = means.mean(0)
    floor, count = usual.mean(), _CANDIDATES // len(means)
    others = (len(means) * usual - means) / max(1, len(means) - 1)
    contrast = np.sqrt(means + floor) - np.sqrt(np.maximum(others, 0) + floor)
    return np.unique(np.argpartition(contrast, -count, axis=1)[:, -count:])
