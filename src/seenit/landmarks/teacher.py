"""The teacher: rankings by the whole vocabulary, which tell which nearby photos show one landmark."""

from collections.abc import Sequence

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.index.shortlist import shortlist
from seenit.index.snapshot import IndexSegment
from seenit.jit.arrays import F32, I64

_FEATURES = 250  # of a pseudo-query
_RANKS = 10
_SAME_THING = 0.01  # two photos show one thing above this share of the best score, usually a photo's own


def likeness(codes: Sequence[LocalCodes], vocabulary: Vocabulary) -> F32:
    """Return (N, N) symmetric weights: above 0 where two photos show one thing, and more at top ranks."""
    parts = [IndexSegment.of(np.arange(len(codes)), codes, vocabulary.n_words)]
    weights = np.zeros((len(codes), len(codes)), np.float32)
    for row, photo in enumerate(codes):
        ranking = shortlist(Query.from_codes(photo[:_FEATURES], vocabulary), parts, vocabulary, _RANKS + 1)
        others = (candidate for candidate in ranking if candidate.view_id != row)
        for rank, candidate in enumerate(others, 1):
            if candidate.score >= _SAME_THING * ranking[0].score:
                weights[row, candidate.view_id] = 1 / rank
    return np.maximum(weights, weights.T)


def landmarks_of(labels: Sequence[str | None], alike: F32) -> I64:
    """Number what each photo shows: its label, or else that of a photo like it, or else a group of its own.

    A group is a well-linked photo and those like it. Following links further would chain a street together.
    """
    numbers = {label: number for number, label in enumerate(dict.fromkeys(filter(None, labels)))}
    landmarks = np.array([numbers.get(label or "", -1) for label in labels], np.int64)
    anchors = landmarks >= 0
    for row in np.argsort(-alike.sum(1), kind="stable"):
        if not anchors[row] and not alike[row, anchors].any():
            landmarks[row], anchors[row] = landmarks.max() + 1, True
    followers = np.flatnonzero(~anchors)
    landmarks[followers] = landmarks[(alike[followers] * anchors).argmax(1)]
    return landmarks
