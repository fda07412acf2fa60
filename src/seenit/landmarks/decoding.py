"""From short codes to the posterior of each landmark, and of a building that the collection lacks."""

from collections.abc import Sequence

import numpy as np

from seenit.jit.arrays import F32, F64, I64, Bool
from seenit.landmarks.boosting import firing
from seenit.landmarks.records import FOLDS

UNKNOWN = 0.2  # the chance, before any code, that a photo shows none of the landmarks
_CLARITIES = (0.3, 1.0, 2.0)  # a photo may show its landmark's words much less, or more, than is usual

# Linear calibration: the slope and offset that turn each form's scores into log likelihood ratios.
# `python -m benchmarks.landmark_calibration` fits them.
Line = tuple[float, float]
WORD_LINE: Line = 0.64, -0.21
POOL_LINE: Line = 1.89, -2.20
# Strangers' scores have a long tail, so the log odds x that a photo shows any of the landmarks count only as
# slope * arcsinh(x) + offset.
TRUST: dict[str, Line] = {"words": (1.09, 0.0), "pools": (1.16, 0.0)}


def word_evidence(fired: Bool, weights: F32, line: Line = WORD_LINE) -> F64:
    """Return (L,) Bernoulli naive Bayes log ratios against an unknown building. See `weights_of`."""
    means, clutter = weights[:-1, : len(fired)], weights[-1, : len(fired)]
    chances = firing(np.multiply.outer((0, *_CLARITIES), means), clutter)
    unknown, *known = np.log(np.where(fired, chances, 1 - chances)).sum(-1)
    return line[0] * (np.logaddexp.reduce(known) - np.log(len(known)) - unknown) + line[1]


def pool_evidence(scores: F64, owners: I64, line: Line = POOL_LINE) -> F64:
    """Return the same from the pools' scores, if any, and their landmarks. All aspects are equally likely."""
    ratios = np.exp(line[0] * (scores if len(scores) else np.zeros(len(owners))) + line[1])
    return np.log(np.bincount(owners, ratios) * (owners.max() + 1) / len(owners))


def posterior(evidence: Sequence[F64], trust: Line = TRUST["pools"]) -> list[F64]:
    """Weigh the landmarks of some regions against each other. What is left of 1 is an unknown building's."""
    joined = np.concatenate(evidence)
    odds = joined + np.log((1 - UNKNOWN) / UNKNOWN / len(joined))
    any_odds = np.logaddexp.reduce(odds)
    chances = np.exp(odds - any_odds) / (1 + np.exp(-trust[0] * np.arcsinh(any_odds) - trust[1]))
    by_region = np.split(chances, np.cumsum([len(each) for each in evidence])[:-1])
    # With so few landmarks, a region has not learned what sets its own apart from buildings at large.
    return [each if len(each) >= FOLDS else each * (1 - UNKNOWN) for each in by_region]
