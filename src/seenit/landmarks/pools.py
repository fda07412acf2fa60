"""Pooled terms: for each landmark, the terms with the largest weights in a ridge regression.

A landmark that was photographed from many sides gets a pool for each *aspect*, a cluster of its photos.
"""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from seenit.jit.arrays import F32, F64, I64
from seenit.landmarks.records import FOLDS
from seenit.landmarks.survey import groups_of
from seenit.landmarks.terms import mean_bags
from seenit.wire.codebooks import Layer, PoolBook

_RIDGE = 1.0
_ASPECT_PHOTOS = 6.5
_ASPECTS = 32  # in a region, beyond which pools get too small to be worth dividing
_KIN = 0.3  # the target for a landmark's photos in the pools of its other aspects
_PRIOR_IMPOSTORS = np.array([-3.0, 3.0] * 4)  # a prior on impostor scores, for a small region


def learn_pools(bags: F32, landmarks: I64, means: F32, bits: int) -> tuple[PoolBook, I64]:
    """Learn from (N, T) bags, their (N,) landmarks and those L landmarks' (L, T) mean bags.

    Cross-validation over landmarks gives impostor scores, whose mean and spread z-normalise a query's.
    Return the codebook, and the landmark of each pool.
    """
    trainer, impostors = _Trainer(bags, landmarks, means.mean(0), bits), [_PRIOR_IMPOSTORS]
    for fold in range(FOLDS if len(means) >= FOLDS else 0):
        kept = landmarks % FOLDS != fold
        impostors.append(trainer.book(np.flatnonzero(kept)).scores(bags[~kept]).ravel())
    scores = np.concatenate(impostors)
    centre, spread = np.clip(np.rint([8 * scores.mean(), 16 * scores.std()]), (-128, 16), (127, 256))
    return replace(trainer.book(np.arange(len(bags))), centre=int(centre), spread=int(spread)), trainer.owners


class _Trainer:
    def __init__(self, bags: F32, landmarks: I64, usual: F32, bits: int) -> None:
        self._floor = usual.mean() + np.float32(1e-9)
        self._rarity = (usual + self._floor) ** -0.5
        self._vectors = bags * self._rarity
        self._vectors /= np.sqrt(np.einsum("nt,nt->n", self._vectors, self._vectors))[:, None] + 1e-9
        self._gram = self._vectors @ self._vectors.T
        self._aspects = _aspects(landmarks, _centred(self._gram))
        self._means = mean_bags(bags, self._aspects)
        self.owners = landmarks[np.unique(self._aspects, return_index=True)[1]]
        self._sizes = PoolBook.layer_sizes(len(self.owners), bits, bags.shape[1])

    def book(self, rows: I64) -> PoolBook:
        """Learn the pools of some of the photos. Raw scores are left as they are."""
        pools, count = np.unique(self._aspects[rows]), sum(self._sizes)
        worth = self._coefficients(rows, pools) @ self._vectors
        terms = np.argpartition(worth, -count, axis=1)[:, -count:]
        weights = np.take_along_axis(worth, terms, 1) * self._rarity[terms]
        order, ends = np.argsort(-weights, axis=1), np.cumsum(self._sizes)[:-1]
        terms_by_layer = np.split(np.take_along_axis(terms, order, 1), ends, axis=1)
        levels = [some.mean(1) for some in np.split(np.take_along_axis(weights, order, 1), ends, axis=1)]
        layers = (
            Layer.of(some, level / (abs(levels[0]) + 1e-12), self._shares(pools, some))
            for some, level in zip(terms_by_layer, levels, strict=True)
        )
        return PoolBook(len(pools), 0, 16, tuple(layers))

    def _coefficients(self, rows: I64, pools: I64) -> F32:
        """Return (pools, N): each pool's direction as a sum of the photos' vectors."""
        aspects, products = self._aspects[rows, None], self._gram[np.ix_(rows, rows)]
        targets = np.where(aspects == pools, 1, _KIN * (self.owners[aspects] == self.owners[pools]))
        if len(pools) > 1:  # one alone has nothing to stand out from
            targets, products = targets - targets.mean(0), _centred(products)
        coefficients = np.zeros((len(pools), len(self._vectors)), np.float32)
        coefficients[:, rows] = np.linalg.solve(products + _RIDGE * np.eye(len(rows)), targets).T
        return coefficients

    def _shares(self, pools: I64, terms: I64) -> F32:
        """Return how much of a strange building's bag each pool's (pools, k) `terms` should take.

        That is halfway between an even share and theirs in the other aspects, which they were chosen to miss.
        """
        taken = self._means.take(terms, axis=1).sum(-1)[pools]  # (aspect, pool)
        others = (taken.sum(0) - taken.diagonal()) / max(1, len(pools) - 1)
        return (others / self._floor + terms.shape[1]) / (2 * self._means.shape[1])


def _centred(products: F32) -> F64:
    """Centre a Gram matrix, as if the mean had been taken off its vectors."""
    means = products.mean(0, dtype=np.float64)
    return products - means - means[:, None] + means.mean()


def _aspects(landmarks: I64, products: F64) -> I64:
    """Number each photo's aspect, by Ward's clustering within each landmark."""
    groups, aspects, first = groups_of(landmarks), np.zeros_like(landmarks), 0
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-9))
    distances = np.sqrt(np.maximum(2 - 2 * products / np.outer(lengths, lengths), 0))
    for rows in groups:
        room = 1 + max(0, _ASPECTS - len(groups)) * len(rows) // len(landmarks)
        if (count := max(1, min(room, round(len(rows) / _ASPECT_PHOTOS)))) > 1:
            tree = linkage(squareform(distances[np.ix_(rows, rows)], checks=False), "ward")
            aspects[rows] = cut_tree(tree, count).ravel()
        aspects[rows] += first
        first = aspects[rows].max() + 1
    return aspects
