"""From short codes to the chance of each landmark, and of a building that the collection does not have."""

from collections.abc import Sequence

import numpy as np

from seenit.arrays import F32, F64, I64, Bool
from seenit.landmarks.boosting import firing
from seenit.landmarks.pools import FOLDS

UNKNOWN = 0.2  # the chance, before any code, that a photo shows none of the landmarks
_CLARITIES = (0.3, 1.0, 2.0)  # a photo may show its landmark's words much less, or more, than is usual

# Slopes and offsets that turn scores into log likelihood ratios. Fitted by likelihood to warps of held-out
# photos, of landmarks both in and out of the region.
_WORD_SLOPE, _WORD_OFFSET = 0.6, 0.0
_POOL_SLOPE, _POOL_OFFSET = 2.0, -3.0


def word_evidence(fired: Bool, weights: F32) -> F64:
    """Return (L,) log likelihood ratios against an unknown building. `weights` are those of `learn_words`."""
    means, clutter = weights[:-1, : len(fired)].astype(np.float64), weights[-1, : len(fired)]
    chances = firing(np.multiply.outer((0, *_CLARITIES), means), clutter)
    unknown, *known = np.log(np.where(fired, chances, 1 - chances)).sum(-1)
    return _WORD_SLOPE * (np.logaddexp.reduce(known) - np.log(len(known)) - unknown) + _WORD_OFFSET


def pool_evidence(pools: I64, scores: F64, n_pools: int) -> F64:
    """Return (L,) log likelihood ratios. A pool that was not sent may be as good as the last that was."""
    full = np.full(n_pools, scores[-1] if len(pools) > 1 else 0.0)
    full[pools] = scores + 1e-3 * np.arange(len(pools), 0, -1)  # the order says more than the rounded scores
    return _POOL_SLOPE * full + _POOL_OFFSET


def chances_of(evidence: Sequence[F64]) -> list[F64]:
    """Weigh the landmarks of some regions against each other. What is left of 1 is an unknown building's."""
    joined = np.concatenate(evidence)
    odds = joined + np.log((1 - UNKNOWN) / UNKNOWN / len(joined))
    chances = np.exp(odds - np.logaddexp(np.logaddexp.reduce(odds), 0))
    by_region = np.split(chances, np.cumsum([len(each) for each in evidence])[:-1])
    # With so few landmarks, a region has not learned what sets its own apart from buildings at large.
    return [each if len(each) >= FOLDS else each * (1 - UNKNOWN) for each in by_region]
