"""Scoring views as text is scored: the cosine of tf-idf vectors, with a stop list (Sivic and Zisserman 2003).

The statistics are those of all views in the postings. They take one pass, and are kept until those change.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seenit.index.postings import POSE_BITS, Postings
from seenit.index.snapshot import IndexSegment
from seenit.jit.arrays import F64, I64, U16, U32, Bool
from seenit.jit.kernels import kernel

_MOST_COMMON, _RAREST = 0.05, 0.10  # shares of the words in use that the stop list holds


@dataclass(frozen=True, eq=False)
class Weighting:
    """What W words count for in some segments of an index."""

    weights: F64  # (W,) 0 for a stopped word
    stopped: Bool  # (W,)
    lengths: list[F64]  # for each segment, the (V,) lengths of its views' vectors


_known: weakref.WeakKeyDictionary[Postings, tuple[object, Weighting]] = weakref.WeakKeyDictionary()


def weighting_of(segments: Sequence[IndexSegment], n_words: int, idf: bool, stop_list: bool) -> Weighting:
    postings = [segment.postings for segment in segments]
    key = [weakref.ref(each) for each in postings], idf, stop_list
    if (known := _known.get(postings[0])) is None or known[0] != key:
        for segment in segments:
            if segment.checksums:
                segment.checksums.verify_whole(segment.postings.starts, segment.postings.entries)
        known = _known[postings[0]] = key, _weigh(postings, n_words, idf, stop_list)
    return known[1]


def _weigh(postings: Sequence[Postings], n_words: int, idf: bool, stop_list: bool) -> Weighting:
    words, ones = np.arange(n_words), np.ones(n_words)
    documents = np.sum([_pass(each, n_words, words, ones, squared=True)[1] for each in postings], axis=0)
    n_views = sum(len(each.view_ids) for each in postings)
    weights = np.log(max(n_views, 1) / np.maximum(documents, 1)) if idf else ones
    stopped = np.zeros(n_words, np.bool_)
    if stop_list:
        occurrences = np.sum([np.diff(_word_starts(each, n_words)) for each in postings], axis=0)
        ranked = np.argsort(occurrences, kind="stable")[n_words - np.count_nonzero(occurrences) :]
        stopped[ranked[: int(_RAREST * len(ranked))]] = True
        stopped[ranked[len(ranked) - int(_MOST_COMMON * len(ranked)) :]] = True
    weights = np.where(stopped | (documents == 0), 0, weights)
    lengths = [np.sqrt(_pass(each, n_words, words, weights**2, squared=True)[0]) for each in postings]
    return Weighting(weights, stopped, lengths)


def cosines(words: U16, segments: Sequence[IndexSegment], weighting: Weighting) -> tuple[I64, F64]:
    """Return the ids of the allowed views, and the cosine of each with a query's (N,) words."""
    distinct, counts = np.unique(words.astype(np.int64), return_counts=True)
    weights = weighting.weights[distinct]
    length = np.linalg.norm(counts * weights)
    ids, scores = [], []
    for segment, lengths in zip(segments, weighting.lengths, strict=True):
        products = _pass(
            segment.postings, len(weighting.weights), distinct, counts * weights**2, squared=False
        )[0]
        ids.append(segment.postings.view_ids[segment.allowed])
        scores.append((products / np.maximum(length * lengths, 1e-12))[segment.allowed])
    return np.concatenate(ids), np.concatenate(scores)


def _word_starts(postings: Postings, n_words: int) -> I64:
    """Return where each word's postings start, however its list is split."""
    return np.clip(postings.starts[:: (len(postings.starts) - 1) // n_words], 0, len(postings.entries))


def _pass(postings: Postings, n_words: int, words: I64, weights: F64, squared: bool) -> tuple[F64, I64]:
    starts = _word_starts(postings, n_words)
    return _sum_counts(
        starts[words], starts[words + 1], weights, postings.entries, len(postings.view_ids), squared
    )


@kernel
def _sum_counts(
    starts: I64, ends: I64, weights: F64, entries: U32, n_views: int, squared: bool
) -> tuple[F64, I64]:
    """Return each view's weighted sum of word counts, or of their squares, and each word's views."""
    sums, documents = np.zeros(n_views), np.zeros(len(starts), np.int64)
    counts, counted = np.zeros(n_views, np.int32), np.full(n_views, -1, np.int32)
    for word in range(len(starts)):
        if weights[word] == 0:
            continue
        for posting in range(starts[word], ends[word]):
            row = np.int64(entries[posting] >> POSE_BITS)
            if row >= n_views:
                continue
            if counted[row] != word:
                counted[row], counts[row] = word, 0
                documents[word] += 1
            sums[row] += weights[word] * (2 * counts[row] + 1 if squared else 1)
            counts[row] += 1
    return sums, documents
