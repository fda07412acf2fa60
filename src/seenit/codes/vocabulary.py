"""The model's "local" part: from a descriptor to a vector, a word and a binary residual, and back.

A *vector* is a descriptor whitened by its noise, cut to 64 dimensions and scaled to unit length. Its *word*
is the nearest centroid of a two-level tree. Its *residual* has the sign of each coordinate of the vector
less that centroid: the binary signature of Hamming embedding (Jégou, Douze and Schmid 2008). The axes are
turned by ITQ (Gong and Lazebnik 2011), not at random, so that the signs lose little.
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from seenit.codes.products import BLOCK, aligned, multiply, multiply_pair
from seenit.errors import InputError
from seenit.features.patches import DIMENSIONS
from seenit.jit.arrays import F32, I32, U8, U16, U64, aligned_floats, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, add_up, greater, load, signs, splat, store

VECTOR_SIZE = 64
HASH_BITS = 256
ARRAYS = "mean", "projection", "mirror", "hashing", "cells", "words", "spreads"  # of the model's part
_CENTROID_UNIT = np.float32(1 / 254)  # centroids are stored as int8; no coordinate comes near 0.5


class Vocabulary:
    """Words are numbered cell by cell, so `word // words_per_cell` is a coarser word."""

    n_words: int
    words_per_cell: int
    commonness: F32  # about 0 for a usual word and 1 for a very common one, such as a straight edge
    _mean: F32
    _projection: Annotated[F32, 2]
    _mirror: Annotated[F32, 2]
    _hashing: Annotated[F32, 3]
    _centroids: Annotated[F32, 2]
    _spreads: F32
    _cells: Annotated[F32, 3]
    _words: Annotated[F32, 3]
    _kind_marks: Annotated[F32, 2] | None  # (2, 64), along an axis that descriptors leave free

    def __init__(
        self,
        mean: F32,
        projection: F32,
        mirror: F32,
        hashing: F32,
        cells: F32,
        words: np.ndarray,
        spreads: F32,
        kind_marks: F32 | None = None,
    ) -> None:
        n_cells, self.words_per_cell, _ = words.shape
        self.n_words = n_cells * self.words_per_cell
        self._mean, self._spreads = mean.astype(np.float32), spreads.astype(np.float32)
        self._projection, self._mirror, self._kind_marks = aligned(projection), aligned(mirror), kind_marks
        self._hashing = aligned(hashing.reshape(VECTOR_SIZE, -1, BLOCK).transpose(1, 0, 2))
        self._centroids = aligned(words.reshape(-1, VECTOR_SIZE))
        self._centroids *= _CENTROID_UNIT
        self.commonness = (4 * (1 - self._spreads / np.median(self._spreads))).astype(np.float32)
        self._cells = _distance_form(cells.astype(np.float32).reshape(1, n_cells, VECTOR_SIZE))
        self._words = _distance_form(self._centroids.reshape(n_cells, -1, VECTOR_SIZE))

    @classmethod
    def of(cls, part: Mapping[str, np.ndarray]) -> "Vocabulary":
        _check_shapes(part)
        return cls(**{name: part[name] for name in (*ARRAYS, "kind_marks") if name in part})

    @staticmethod
    def pack_centroids(centroids: F32) -> np.ndarray:
        return np.clip(np.rint(centroids / _CENTROID_UNIT), -127, 127).astype(np.int8)

    def project(self, descriptors: F32, kinds: U8 | None = None) -> F32:
        """Turn (N, 128) descriptors into (N, 64) vectors. (N,) `kinds`, 0 or 1, choose half of the words."""
        vectors = multiply(descriptors - self._mean, self._projection)
        _normalise(vectors)
        if kinds is not None and self._kind_marks is not None:
            vectors += self._kind_marks[kinds]
            _normalise(vectors)
        return vectors

    def mirror(self, vectors: F32) -> F32:
        """Return the vectors that the same keypoints have in the mirrored picture."""
        return multiply(vectors, self._mirror)

    def nearest_words(self, vectors: F32, count: int = 1, n_cells: int = 3) -> U16:
        """Return the (N, count) nearest words, nearest first, among those of the nearest `n_cells`."""
        if vectors.shape[1:] != (VECTOR_SIZE,) or not (0 < count <= BLOCK and 0 < n_cells <= 16):
            raise ValueError(f"cannot find {count} words in {n_cells} cells for {vectors.shape} vectors")
        rows = np.ones((len(vectors), VECTOR_SIZE + 1), np.float32)
        rows[:, :VECTOR_SIZE] = vectors
        cells = _smallest(multiply(rows, self._cells[0]).view(np.int32), n_cells)
        distances = aligned_floats(cells.size * self.words_per_cell).reshape(cells.size, self.words_per_cell)
        _distances_in_cells(rows, cells, np.argsort(cells.ravel(), kind="stable"), self._words, distances)
        best = _smallest(distances.view(np.int32).reshape(len(rows), n_cells * self.words_per_cell), count)
        per_cell = np.uint16(self.words_per_cell)
        return (np.take_along_axis(cells, best // per_cell, 1) * per_cell + best % per_cell).astype(np.uint16)

    def residuals(self, vectors: F32, words: U16) -> tuple[U64, F32]:
        """For (N, k) `words`, return the (N, k) residuals and the (N, k, 64) unit offsets behind them.

        Bit i of a residual, counted from the least significant, is set if coordinate i is positive.
        """
        if vectors.shape != (len(words), VECTOR_SIZE) or words.max(initial=0) >= self.n_words:
            raise ValueError(f"words {words.shape} do not fit vectors {vectors.shape} or the vocabulary")
        offsets = aligned_floats(words.size * VECTOR_SIZE).reshape(words.size, VECTOR_SIZE)
        _subtract(
            for_kernel(vectors, np.float32),
            for_kernel(words, np.uint16),
            self._centroids,
            offsets,
        )
        _normalise(offsets)
        return _sign_bits(offsets).reshape(words.shape), offsets.reshape(*words.shape, VECTOR_SIZE)

    def reconstruct(self, words: U16, residuals: U64, n_bits: int = VECTOR_SIZE) -> F32:
        """Estimate (N, 64) vectors from (N,) words and the lowest `n_bits` of their residuals."""
        if words.shape != residuals.shape or (len(words) and words.max() >= self.n_words):
            raise InputError("These codes were made with another model.")
        vectors = aligned_floats(len(words) * VECTOR_SIZE).reshape(-1, VECTOR_SIZE)
        known = (np.arange(VECTOR_SIZE) < n_bits).astype(np.float32)
        words, residuals = for_kernel(words, np.uint16), for_kernel(residuals, np.uint64)
        _reconstruct(words, residuals, known, self._centroids, self._spreads, vectors)
        _normalise(vectors)
        return vectors

    def hash(self, vectors: F32) -> U64:
        """Return ITQ codes for matching by brute force, as (HASH_BITS / 64, N) planes."""
        if vectors.shape[1:] != (VECTOR_SIZE,):
            raise ValueError(f"cannot hash {vectors.shape} vectors")
        return _hash(for_kernel(vectors, np.float32), self._hashing)


def _check_shapes(part: Mapping[str, np.ndarray]) -> None:
    """Kernels trust these shapes, and a model may come from a file or a server."""
    n_cells, per_cell = (*np.shape(part.get("words", ())), 0, 0)[:2]
    shapes = {
        "mean": (DIMENSIONS,),
        "projection": (DIMENSIONS, VECTOR_SIZE),
        "mirror": (VECTOR_SIZE, VECTOR_SIZE),
        "hashing": (VECTOR_SIZE, HASH_BITS),
        "cells": (n_cells, VECTOR_SIZE),
        "words": (n_cells, per_cell, VECTOR_SIZE),
        "spreads": (n_cells * per_cell,),
    }
    fits = all(name in part and part[name].shape == shape for name, shape in shapes.items())
    fits &= "kind_marks" not in part or part["kind_marks"].shape == (2, VECTOR_SIZE)
    if not fits or n_cells % BLOCK or per_cell not in (64, 128, 256) or not 0 < n_cells <= 256:
        raise InputError("The model's vocabulary is damaged; make the model again with `seenit train`.")


def _distance_form(centroids: F32) -> F32:
    """Rewrite (C, k, d) centroids so that (vector, 1) times one of the C matrices gives squared distances."""
    n_sets, count, size = centroids.shape
    form = aligned_floats(n_sets * (size + 1) * count).reshape(n_sets, size + 1, count)
    form[:, :size] = centroids.transpose(0, 2, 1)
    form[:, size] = (form[:, :size] ** 2).sum(1) + 1.01  # kept above 0, for `_smallest`
    form[:, :size] *= np.float32(-2)
    return form


@kernel
def _normalise(vectors: F32) -> None:
    for start in range(0, vectors.size, VECTOR_SIZE):
        squares = splat(1e-12)
        for at in range(start, start + VECTOR_SIZE, WIDTH):
            squares += load(vectors, at) * load(vectors, at)
        gain = splat(np.float32(1) / np.sqrt(add_up(squares)))
        for at in range(start, start + VECTOR_SIZE, WIDTH):
            store(vectors, at, gain * load(vectors, at))


@kernel
def _smallest(distances: I32, count: int) -> U16:
    """Return the columns of each row's `count` smallest positive floats, which are given as their bits.

    With the column written into the lowest bits, finding one is a plain minimum, and that vectorises.
    """
    n_rows, n_columns = distances.shape
    columns = np.empty((n_rows, count), np.uint16)
    keys = np.empty(n_columns, np.uint32)
    for row in range(n_rows):
        for column in range(n_columns):
            keys[column] = np.uint32(distances[row, column] & ~0xFFF | column)
        floor = np.uint32(0)
        for rank in range(count):
            gap = np.uint32(0xFFFFFFFF)
            for column in range(n_columns):
                gap = min(gap, np.uint32(keys[column] - floor))  # keys below the floor wrap round
            columns[row, rank] = (floor + gap) & 0xFFF
            floor = np.uint32(floor + gap + 1)
    return columns


@kernel
def _distances_in_cells(rows: F32, cells: U16, order: np.ndarray, words: F32, distances: F32) -> None:
    """Visit the (row, cell) pairs cell by cell, so that a cell's words are read from memory once."""
    flat, per_row = cells.ravel(), cells.shape[1]
    at = 0
    while at < len(order):
        first = second = order[at]
        if at + 1 < len(order) and flat[order[at + 1]] == flat[first]:
            at += 1
            second = order[at]
        pair = first // per_row, second // per_row
        for column in range(0, words.shape[2], BLOCK):
            multiply_pair(rows, pair, words[flat[first]], column, distances, (first, second))
        at += 1


@kernel
def _subtract(vectors: F32, words: U16, centroids: F32, offsets: F32) -> None:
    for row in range(words.shape[0]):
        for rank in range(words.shape[1]):
            for at in range(0, VECTOR_SIZE, WIDTH):
                centroid = load(centroids, words[row, rank] * VECTOR_SIZE + at)
                offset = load(vectors, row * VECTOR_SIZE + at) - centroid
                store(offsets, (row * words.shape[1] + rank) * VECTOR_SIZE + at, offset)


@kernel
def _sign_bits(values: F32) -> U64:
    bits = np.empty(len(values), np.uint64)
    for row in range(len(values)):
        bits[row] = _signs_of(values, row)
    return bits


@kernel
def _hash(vectors: F32, planes: F32) -> U64:
    """The `planes` lie apart: as columns of one matrix, they would evict each other from the cache."""
    bits, products = np.empty((len(planes), len(vectors)), np.uint64), np.empty((2, BLOCK), np.float32)
    for plane in range(len(planes)):
        for first in range(0, len(vectors), 2):
            second = min(first + 1, len(vectors) - 1)
            multiply_pair(vectors, (first, second), planes[plane], 0, products, (0, 1))
            bits[plane, first], bits[plane, second] = _signs_of(products, 0), _signs_of(products, 1)
    return bits


@kernel(inline=True, borrows=True)
def _signs_of(values: F32, row: int) -> int:
    bits = 0
    for at in range(0, 64, WIDTH):
        bits |= greater(load(values, row * 64 + at), splat(0)) << at
    return bits


@kernel
def _reconstruct(words: U16, residuals: U64, known: F32, centroids: F32, spreads: F32, vectors: F32) -> None:
    for row, word in enumerate(words):
        for at in range(0, VECTOR_SIZE, WIDTH):
            offset = (
                splat(spreads[word]) * load(known, at) * signs(np.uint16(residuals[row] >> np.uint64(at)))
            )
            store(vectors, row * VECTOR_SIZE + at, load(centroids, word * VECTOR_SIZE + at) + offset)
