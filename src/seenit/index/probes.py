"""What a query asks of the inverted file, which depends on how large the collection is.

Each feature reads the lists of several nearest words: multiple assignment, on the query's side only (Jégou,
Douze and Schmid 2010). In a large collection it also *trusts* some of the low bits of its residual, by which
lists are split, and reads only the postings that agree in them. Each trusted bit halves the cost, and loses
the true match if that has the bit the other way. This is likelier the nearer the feature's own coordinate is
to zero, so the surest bits are trusted first, for as long as the postings saved outweigh the risk (compare
multi-probe hashing, Lv et al. 2007).

A probe plan knows nothing of segments or shards, so a view gets the same votes wherever it lies.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from seenit.codes.query import Query
from seenit.codes.vocabulary import VECTOR_SIZE, Vocabulary
from seenit.index.postings import MAX_SPLIT_BITS, UNSPLIT, poses_of
from seenit.jit.arrays import F32, F64, I32, I64, U16, U32, U64
from seenit.jit.kernels import kernel

SAME = 0.8  # the usual cosine between an offset and its own signs, at which a vote weighs 1
_WORDS = 6  # multiple assignment: the words read for each of the query's features
_WORDS_AMONG_FEW, _FEW_POSTINGS = 4, UNSPLIT // 2  # in a small index, more words add no recall
_FEW_FEATURES = 500  # a query with fewer cannot afford to lose matches, so it reads more for each
_CELLS = 3  # of the vocabulary, in which those are looked for
_MAX_DISTANCE = 23  # the Hamming threshold: bits in which residuals may differ
LEAST = 0.25  # cosine between residuals at which a vote starts to count
_CROWDED_LIST, _LEAST_MEAN = 6, 85  # times the mean list, which counts as at least so many postings
_CROWDED_FLOOR = 0.65  # for lists that are four times longer still

# The rest takes effect as a collection doubles beyond `UNSPLIT` postings.
_MAX_DOUBLINGS = 8  # about two million photos; beyond that, time grows with the collection and recall is kept
_FLOOR = 0.3  # votes with a smaller cosine are left out
_FLOOR_STEP = 0.027  # and this is added for each doubling
_PRICE = 0.38  # the cost of reading a usual list, as a share of the matches that a nearest word finds
_PRICE_GROWTH = 0.47  # the power of the collection's size by which that grows
_EASING = 4  # doublings over which the price rises from 0, since a small index is quick anyway
_RANK_DECAY = 1.3  # the power of a word's rank by which the chance of a match falls
_CROWDING = 1.0  # the logarithm of a list's length grows by this for each unit of its word's commonness
_STEADINESS = 18.0  # log odds that a match keeps a sign, for each unit of the offset's coordinate


@dataclass(frozen=True, eq=False)
class ProbePlan:
    """A query's N features as M probes, in the features' order. A probe is a feature in one of its words."""

    features: I32  # (M,)
    words: U16  # (M,)
    residuals: U64  # (M,)
    offsets: Annotated[F32, 2]  # (M, 64) the residuals before they were cut to signs
    trusted: I64  # (M,) masks of the low bits in which a posting must agree
    poses: U32  # (N,)
    floors: F32  # (M,) the least cosine of a vote

    @classmethod
    def of(cls, query: Query, vocabulary: Vocabulary, n_postings: int = 0) -> "ProbePlan":
        """Plan the search of a collection that has `n_postings` in all."""
        easy = n_postings < _FEW_POSTINGS and len(query.vectors) >= _FEW_FEATURES
        n_words = _WORDS_AMONG_FEW if easy else _WORDS
        nearest = vocabulary.nearest_words(query.vectors, n_words, _CELLS)
        residuals, offsets = vocabulary.residuals(query.vectors, nearest)
        trusted, floor = np.zeros(nearest.size, np.int64), LEAST
        if n_postings >= UNSPLIT:
            doublings = min(math.log2(n_postings / UNSPLIT), _MAX_DOUBLINGS)
            trusted = _trusted_bits(offsets, vocabulary.commonness[nearest.ravel()], doublings)
            floor = _FLOOR + _FLOOR_STEP * doublings
        features = np.repeat(np.arange(len(nearest)).astype(np.int32), n_words)
        probes = features, nearest.ravel(), residuals.ravel(), offsets.reshape(-1, VECTOR_SIZE), trusted
        if len(trusted) and trusted.min() < 0:
            kept = np.flatnonzero(trusted >= 0)
            probes = features[kept], probes[1][kept], probes[2][kept], probes[3][kept], trusted[kept]
        floors = np.full(len(probes[0]), floor, np.float32)
        return cls(*probes, poses_of(query.keypoints, max(query.region[2:])), floors)

    def wary_of_crowds(self, lengths: I64, mean_length: float) -> "ProbePlan":
        """Ask more of a vote from a list with one of the longest (M,) `lengths`.

        All print falls into a few words, whose chance votes would drown the right page, and be slow.
        """
        ratios = np.maximum(lengths / (_CROWDED_LIST * max(mean_length, _LEAST_MEAN)), 1)
        shares = np.minimum(np.log2(ratios) / 2, 1).astype(np.float32)
        return replace(self, floors=self.floors + shares * np.maximum(_CROWDED_FLOOR - self.floors, 0))

    @property
    def max_distances(self) -> I64:
        """The (M,) Hamming distances beyond which few postings reach the floor."""
        return np.minimum(np.rint(VECTOR_SIZE / 2 * (1 - SAME * self.floors)), _MAX_DISTANCE).astype(np.int64)


def _trusted_bits(offsets: F32, commonness: F32, doublings: float) -> I64:
    """Return a mask for each of (N, k) words, in a row, or -1 for one that is not worth reading at all."""
    price = _PRICE * 2 ** (_PRICE_GROWTH * doublings) * min(1, doublings / _EASING)
    price *= min(1, len(offsets) / _FEW_FEATURES)  # a short query thus reads as much in all
    prices = (
        price * np.exp(_CROWDING * commonness.reshape(-1, _WORDS)) * np.arange(1, _WORDS + 1) ** _RANK_DECAY
    )
    losses = 1 / (1 + np.exp(_STEADINESS * np.abs(offsets[:, :, :MAX_SPLIT_BITS])))
    return _choose_bits(losses.astype(np.float32).reshape(-1, MAX_SPLIT_BITS).view(np.int32), prices.ravel())


@kernel
def _choose_bits(losses: I32, prices: F64) -> I64:
    """Choose trusted bits greedily. `losses` (M, bits) is the risk that each loses the match, as float bits.

    `prices` (M,) is the cost of a probe's whole list, over the chance that it holds the match.
    """
    masks = np.empty(len(prices), np.int64)
    for probe, price in enumerate(prices):
        mask = 0
        for _ in range(MAX_SPLIT_BITS):
            surest = 1 << 31
            for bit in range(MAX_SPLIT_BITS):  # with the bit written into its loss, this is a plain minimum
                surest = min(surest, (mask >> bit & 1) << 31 | losses[probe, bit] & -MAX_SPLIT_BITS | bit)
            loss = np.int32(surest).view(np.float32)
            if loss >= price / 2:
                break
            mask |= 1 << (surest & MAX_SPLIT_BITS - 1)
            price /= 2 * (1 - loss)
        masks[probe] = mask if price <= 1 else -1
    return masks
