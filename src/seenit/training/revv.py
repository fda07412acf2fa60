"""Learning the "revv" part, from pictures paired with imitation photos of themselves and with each other."""

from collections.abc import Sequence

import numpy as np

from seenit.codes.kmeans import kmeans
from seenit.codes.model import Model, ModelPart
from seenit.codes.revv import CELL_BITS, N_CELLS, SIGNED_FEATURES, Cells, Revv
from seenit.features.extract import extract
from seenit.features.warps import random_view
from seenit.jit.arrays import F32, F64, U32
from seenit.media.photos import PhotoSource, read_photo

_VIEWS = 3  # imitation photos of each picture
_SAMPLE = 100_000  # vectors, for k-means
_SHRINKAGE = 100  # pairs: the weight of all cells' average in each cell's scatter
_RIDGE = 1.0  # as a share of the mean variance


def train_revv(pictures: Sequence[PhotoSource], model: Model, rng: np.random.Generator) -> ModelPart:
    studies = [_study(picture, model, rng) for picture in pictures]
    vectors = np.concatenate([vectors for study in studies for vectors in study])
    centroids = kmeans(rng.permutation(vectors)[:_SAMPLE], N_CELLS, rng)
    cells = Cells(centroids)
    aggregates = [[cells.residuals(vectors) for vectors in study] for study in studies]
    residuals = np.array([[residuals for _, residuals in study] for study in aggregates])
    part = {"cells": centroids, "axes": _learn_axes(residuals), "weights": np.ones(CELL_BITS // 2)}
    revv = Revv(part)
    signatures = np.array([[revv.binarise(*aggregate) for aggregate in study] for study in aggregates])
    return part | {"weights": _learn_weights(signatures)}


def _study(picture: PhotoSource, model: Model, rng: np.random.Generator) -> list[F32]:
    """Return the vectors of a picture, then those of each view of it."""
    grey = read_photo(picture).grey
    views = [grey, *(random_view(grey, rng)[0] for _ in range(_VIEWS))]
    return [model.vocabulary.project(extract(view, count=SIGNED_FEATURES).descriptors) for view in views]


def _learn_axes(residuals: F32) -> np.ndarray:
    """From (pictures, views, cells, 64), find where in each cell strangers differ more than matches do."""
    from scipy.linalg import eigh

    matching, others = (_scatters(np.roll(residuals[:, :1], shift, 0), residuals[:, 1:]) for shift in (0, 1))
    axes = [
        eigh(other, match)[1][:, ::-1][:, :CELL_BITS] for other, match in zip(others, matching, strict=True)
    ]
    return (np.array(axes) / np.linalg.norm(axes, axis=1, keepdims=True)).astype(np.float16)


def _scatters(first: F32, second: F32) -> F64:
    """Return each cell's (64, 64) mean outer product of differences, over the pairs that both visit it."""
    both = np.logical_and(first.any(-1), second.any(-1))
    differences = ((first - second) * both[..., None]).reshape(-1, *first.shape[2:]).swapaxes(0, 1)
    sums, counts = (differences.swapaxes(1, 2) @ differences).astype(np.float64), both.sum((0, 1))
    average = sums.sum(0) / max(counts.sum(), 1)
    ridge = (_RIDGE * average.diagonal().mean() + 1e-9) * np.eye(len(average))
    return (sums + _SHRINKAGE * average) / (counts + _SHRINKAGE)[:, None, None] + ridge


def _learn_weights(signatures: U32) -> F32:
    """From (pictures, views, 190), return p(h | match) / (p(h | match) + p(h | no match)), never rising."""
    densities = []
    for shift in (0, 1):
        first, second = np.roll(signatures[:, :1], shift, 0), signatures[:, 1:]
        distances = np.bitwise_count(first ^ second)[(first > 0) & (second > 0)]
        counts = np.convolve(np.bincount(distances, minlength=CELL_BITS + 1), (1, 2, 1), "same")
        densities.append(counts / max(counts.sum(), 1) + 1e-9)
    weights = (densities[0] / sum(densities))[: CELL_BITS // 2]
    return np.maximum.accumulate(weights[::-1])[::-1].astype(np.float32)
