"""From features to a bag of terms. A term is a visual word with its feature's angle, in quarter turns.

People hold cameras upright, so the angle separates chance agreements from true ones for two bits a word.
A feature is first placed in the whole vocabulary; a codebook only selects from the result.
"""

import numpy as np

from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.jit.arrays import F32, F64, I64
from seenit.wire.codebooks import SECTORS

_NEARNESS = np.array([1, 0.7, 0.5, 0.4, 0.3, 0.3, 0.2, 0.2], np.float32)  # soft assignment, by rank
_QUERY_WORDS = 4
_HALF_WEIGHT_RANK = 300  # the detector's best features are found again more often
_TILTS = ((-0.2, 0.25), (0.0, 0.5), (0.2, 0.25))  # radians by which a query may be turned, and their chances


def terms_of(query: Query, vocabulary: Vocabulary) -> I64:
    """Return the (N, 4) terms that each of a query's features fires."""
    return _terms(vocabulary.nearest_words(query.vectors, _QUERY_WORDS), query.keypoints.angle)


def bag_of(terms: I64, vocabulary: Vocabulary) -> F32:
    """Return the (T,) bag of a query's `terms`."""
    return _bag(terms, _weights(terms.shape[0], terms.shape[1]), vocabulary)


def expected_bag(photo: Query, vocabulary: Vocabulary) -> F32:
    """Return the (T,) bag of a stored photo, soft-assigned to the words and angles of other views."""
    words = vocabulary.nearest_words(photo.vectors, len(_NEARNESS))
    terms = np.stack([_terms(words, photo.keypoints.angle + tilt) for tilt, _ in _TILTS])
    weights = np.multiply.outer([chance for _, chance in _TILTS], _weights(*words.shape))
    return _bag(terms, weights, vocabulary)


def mean_bags(bags: F32, groups: I64) -> F32:
    """Return the mean of the (N, T) `bags` in each of the (N,) `groups`, which are numbered from 0."""
    members = (groups == np.arange(groups.max() + 1)[:, None]).astype(np.float32)
    return members / members.sum(1, keepdims=True) @ bags


def _terms(words: np.ndarray, angles: F32) -> I64:
    sectors = np.rint(angles * (SECTORS / (2 * np.pi))).astype(np.int64) % SECTORS
    return words.astype(np.int64) * SECTORS + sectors.reshape(-1, 1)


def _weights(n_features: int, n_words: int) -> F64:
    return (2 / (1 + np.arange(n_features) / _HALF_WEIGHT_RANK)).reshape(-1, 1) * _NEARNESS[:n_words]


def _bag(terms: I64, weights: F64, vocabulary: Vocabulary) -> F32:
    """The logarithm damps burstiness: a row of like windows must not outvote all else."""
    counts = np.bincount(terms.ravel(), weights.ravel(), SECTORS * vocabulary.n_words)
    return np.log1p(counts.astype(np.float32))
