"""Learning the model's "local" part from descriptors."""

import numpy as np

from seenit.codes.kmeans import kmeans, nearest_centroids
from seenit.codes.model import ModelPart
from seenit.codes.vocabulary import HASH_BITS, VECTOR_SIZE, Vocabulary
from seenit.features.patches import DIMENSIONS, MIRROR
from seenit.hashing.itq import learn_rotation, principal_directions
from seenit.jit.arrays import F32, U8

_N_CELLS = 128
_KIND_MARKS = np.array([-0.125, 0.125], np.float32)  # as large as any other coordinate of a unit vector
_SAMPLE = 60_000  # descriptors that suffice for the steps with few parameters
_RIDGE = 0.2  # of the mean noise variance


def learn_vocabulary(
    descriptors: F32, noise: F32, rng: np.random.Generator, kinds: U8 | None = None, words_per_cell: int = 128
) -> ModelPart:
    """Learn from (N, 128) `descriptors`, and (M, 128) differences between views of the same feature.

    With (N,) `kinds`, 0 or 1, each kind of region gets its own half of the words.
    """
    mean, projection = _learn_projection(_sample(descriptors, rng, 4 * _SAMPLE), noise)
    if kinds is not None:
        projection[:, -1] = 0
    vectors = (descriptors - mean) @ projection
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    if kinds is None:
        cells = kmeans(_sample(vectors, rng, 2 * _SAMPLE), _N_CELLS, rng)
    else:
        vectors, cells = _cells_by_kind(vectors, kinds, rng)
    centroids, words = _learn_words(vectors, cells, words_per_cell, rng)
    offsets = vectors - centroids.reshape(-1, VECTOR_SIZE)[words]
    rotation = learn_rotation(_sample(offsets, rng), VECTOR_SIZE, rng)
    projection = projection @ rotation
    # A word's spread is the mean size of its offsets' coordinates, drawn towards that of all words.
    sizes, n_words = np.abs(offsets @ rotation).mean(1), _N_CELLS * words_per_cell
    spreads = (np.bincount(words, sizes, n_words) + 5 * sizes.mean()) / (
        np.bincount(words, None, n_words) + 5
    )
    part = {
        "mean": mean,
        "projection": projection,
        "mirror": (np.linalg.pinv(projection) @ projection[MIRROR]).astype(np.float32),
        "hashing": learn_rotation(_sample(vectors, rng) @ rotation, HASH_BITS, rng, iterations=20),
        "cells": cells @ rotation,
        "words": Vocabulary.pack_centroids(centroids @ rotation),
        "spreads": spreads.astype(np.float16),
    }
    if kinds is not None:
        part["kind_marks"] = _KIND_MARKS[:, None] * rotation[-1]
        part["mirror"] += np.outer(rotation[-1], rotation[-1])
    return part


def _cells_by_kind(vectors: F32, kinds: U8, rng: np.random.Generator) -> tuple[F32, F32]:
    """Mark each vector's kind on the last axis. Cells lie far out on it, so that kinds never mix."""
    vectors[:, -1] = _KIND_MARKS[kinds]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    halves = [kmeans(_sample(vectors[kinds == kind], rng), _N_CELLS // 2, rng) for kind in (0, 1)]
    halves[0][:, -1], halves[1][:, -1] = 3 * np.sign(_KIND_MARKS)
    return vectors, np.concatenate(halves)


def _sample(rows: F32, rng: np.random.Generator, count: int = _SAMPLE) -> F32:
    return rows[rng.choice(len(rows), min(count, len(rows)), replace=False)]


def _learn_projection(descriptors: F32, noise: F32) -> tuple[F32, F32]:
    """Whiten the noise, so that distances are Mahalanobis ones, and keep the directions that vary most.

    Both steps see each descriptor mirrored too, so that mirroring stays a linear map of the vectors.
    """
    descriptors = np.concatenate([descriptors, descriptors[:, MIRROR]])
    covariance = (noise.T @ noise).astype(np.float64)
    covariance += covariance[MIRROR][:, MIRROR]
    variances, axes = np.linalg.eigh(covariance * (DIMENSIONS / np.trace(covariance)))
    whitening = (axes / np.sqrt(variances + _RIDGE)).astype(np.float32)
    mean = descriptors.mean(0, dtype=np.float64).astype(np.float32)
    return mean, whitening @ principal_directions((descriptors - mean) @ whitening, VECTOR_SIZE)


def _learn_words(vectors: F32, cells: F32, per_cell: int, rng: np.random.Generator) -> tuple[F32, np.ndarray]:
    """Return the (cells, words a cell, 64) centroids and each vector's word."""
    cell_of = nearest_centroids(vectors, cells)
    centroids = np.repeat(cells[:, None], per_cell, axis=1)
    words = cell_of * per_cell
    for cell in np.unique(cell_of):
        rows = np.flatnonzero(cell_of == cell)
        centroids[cell] = kmeans(vectors[rows], per_cell, rng, iterations=12)
        words[rows] += nearest_centroids(vectors[rows], centroids[cell])
    return centroids, words
