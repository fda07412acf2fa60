"""Pooled terms: for each landmark, the terms that a ridge regression finds to speak most for it."""

from dataclasses import replace

import numpy as np

from seenit.arrays import F32, I64
from seenit.wire.codebooks import Layer, PoolBook

FOLDS = 3  # a region with fewer landmarks cannot learn how a strange building scores
_RIDGE = 1.0
_USUAL_SPREAD, _USUAL_WEIGHT = 2.0, 4  # a region's own spread is drawn towards this, as if by so many scores


def learn_pools(bags: F32, landmarks: I64, means: F32, bits: int) -> PoolBook:
    """Learn from (N, T) bags, their (N,) landmarks and those L landmarks' (L, T) mean bags.

    Some landmarks at a time are then left out, to see how far their photos stray in the others' pools.
    """
    trainer = _Trainer(bags, means, PoolBook.layer_sizes(len(means), bits, bags.shape[1]))
    squares, count = _USUAL_WEIGHT * _USUAL_SPREAD**2, _USUAL_WEIGHT
    for fold in range(FOLDS if len(means) >= FOLDS else 0):
        kept = landmarks % FOLDS != fold
        book = trainer.book(np.flatnonzero(kept), np.unique(landmarks[kept], return_inverse=True)[1])
        strays = book.scores(bags[~kept])
        squares, count = squares + (strays**2).sum(), count + strays.size
    spread = int(np.clip(np.rint(16 * np.sqrt(squares / count)), 16, 256))
    return replace(trainer.book(np.arange(len(bags)), landmarks), spread=spread)


class _Trainer:
    def __init__(self, bags: F32, means: F32, sizes: list[int]) -> None:
        usual = means.mean(0) + np.float32(1e-9)
        self._rarity = (usual + usual.mean()) ** -0.5
        self._shares = (usual + 0.3 * usual.mean()) / (1.3 * usual.sum())
        self._vectors = bags * self._rarity
        self._vectors /= np.sqrt(np.einsum("nt,nt->n", self._vectors, self._vectors))[:, None] + 1e-9
        self._products = self._vectors @ self._vectors.T
        self._sizes = sizes

    def book(self, rows: I64, landmarks: I64) -> PoolBook:
        """Learn from some of the photos. Raw scores are left as they are."""
        worth, count = self._coefficients(rows, landmarks) @ self._vectors, sum(self._sizes)
        terms = np.argpartition(worth, -count, axis=1)[:, -count:]
        weights = np.take_along_axis(worth, terms, 1) * self._rarity[terms]
        order, ends = np.argsort(-weights, axis=1), np.cumsum(self._sizes)[:-1]
        terms_by_layer = np.split(np.take_along_axis(terms, order, 1), ends, axis=1)
        levels = [some.mean(1) for some in np.split(np.take_along_axis(weights, order, 1), ends, axis=1)]
        layers = (
            Layer.of(some, level / (abs(levels[0]) + 1e-12), self._shares[some].sum(1))
            for some, level in zip(terms_by_layer, levels, strict=True)
        )
        return PoolBook(len(worth), 16, tuple(layers))

    def _coefficients(self, rows: I64, landmarks: I64) -> F32:
        """Return (L, N): each pool's direction as a sum of the photos' vectors."""
        targets, identity = np.eye(landmarks.max() + 1)[landmarks], np.eye(len(rows))
        centring = identity - 1 / len(rows) if landmarks.any() else identity  # one alone has no contrast
        products = centring @ self._products[np.ix_(rows, rows)] @ centring
        coefficients = np.zeros((targets.shape[1], len(self._vectors)), np.float32)
        coefficients[:, rows] = np.linalg.solve(products + _RIDGE * identity, centring @ targets).T
        return coefficients
