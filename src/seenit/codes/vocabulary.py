"""The model's "local" part: from a descriptor to a vector, a word and a binary residual, and back.

A *vector* is a descriptor whitened by its noise, cut to 64 dimensions and scaled to unit length. Its *word*
is the nearest centroid of a two-level tree. Its *residual* has the sign of each coordinate of the vector
less that centroid: the binary signature of Hamming embedding (Jégou, Douze and Schmid 2008). The axes are
turned by ITQ (Gong and Lazebnik 2011), not at random, so that the signs lose little.
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from seenit.codes.fixed_point import ONE, fixed_columns, fixed_products, in_fixed_point
from seenit.codes.products import ROWS, aligned, multiply, run_of_rows
from seenit.errors import InputError
from seenit.features.patches import DIMENSIONS
from seenit.jit.arrays import F32, U8, U16, U32, U64, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, add_up, greater, load, prefetch, signs, splat, store, whole_numbers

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
    _cell_lengths: F32
    _word_lengths: F32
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
        self._hashing = fixed_columns(hashing.T.astype(np.float32))
        self._centroids = aligned(words.reshape(-1, VECTOR_SIZE))
        self._centroids *= _CENTROID_UNIT
        self.commonness = (4 * (1 - self._spreads / np.median(self._spreads))).astype(np.float32)
        self._cells = fixed_columns(cells.astype(np.float32))
        self._words = fixed_columns(self._centroids)
        self._cell_lengths = _squared_lengths(for_kernel(cells, np.float32))
        self._word_lengths = _squared_lengths(self._centroids)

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
        if vectors.shape[1:] != (VECTOR_SIZE,) or not (0 < count <= 64 and 0 < n_cells <= 16):
            raise ValueError(f"cannot find {count} words in {n_cells} cells for {vectors.shape} vectors")
        rows = in_fixed_point(vectors)
        whole = np.zeros((len(rows), 1), np.uint16)
        cells = _nearest(rows, whole, len(self._cell_lengths), self._cells, self._cell_lengths, n_cells)
        return _nearest(rows, cells, self.words_per_cell, self._words, self._word_lengths, count)

    def residuals(self, vectors: F32, words: U16) -> tuple[U64, F32]:
        """For (N, k) `words`, return the (N, k) residuals and the (N, k, 64) unit offsets behind them.

        Bit i of a residual, counted from the least significant, is set if coordinate i is positive.
        """
        if vectors.shape != (len(words), VECTOR_SIZE) or words.max(initial=0) >= self.n_words:
            raise ValueError(f"words {words.shape} do not fit vectors {vectors.shape} or the vocabulary")
        return _residuals(for_kernel(vectors, np.float32), for_kernel(words, np.uint16), self._centroids)

    def reconstruct(self, words: U16, residuals: U64, n_bits: int = VECTOR_SIZE) -> F32:
        """Estimate (N, 64) vectors from (N,) words and the lowest `n_bits` of their residuals."""
        if words.shape != residuals.shape or (len(words) and words.max() >= self.n_words):
            raise InputError("These codes were made with another model.")
        words, residuals = for_kernel(words, np.uint16), for_kernel(residuals, np.uint64)
        return _reconstruct(words, residuals, n_bits, self._centroids, self._spreads)

    def hash(self, vectors: F32) -> U64:
        """Return ITQ codes for matching by brute force, as (HASH_BITS / 64, N) planes."""
        if vectors.shape[1:] != (VECTOR_SIZE,):
            raise ValueError(f"cannot hash {vectors.shape} vectors")
        return _hash(in_fixed_point(vectors), self._hashing)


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
    if not fits or n_cells % 64 or per_cell not in (64, 128, 256) or not 0 < n_cells <= 256:
        raise InputError("The model's vocabulary is damaged; make the model again with `seenit train`.")


@kernel(borrows=True)
def _normalise(vectors: F32) -> None:
    for start in range(0, vectors.size, VECTOR_SIZE):
        _normalise_at(vectors, start)


@kernel(inline=True, borrows=True)
def _normalise_at(vectors: F32, start: int) -> None:
    gain = splat(np.float32(1) / np.sqrt(_squared_length(vectors, start)))
    for at in range(start, start + VECTOR_SIZE, WIDTH):
        store(vectors, at, gain * load(vectors, at))


@kernel(inline=True, borrows=True)
def _squared_length(vectors: F32, start: int) -> float:
    squares = splat(1e-12)
    for at in range(start, start + VECTOR_SIZE, WIDTH):
        squares += load(vectors, at) * load(vectors, at)
    return add_up(squares)


@kernel
def _squared_lengths(vectors: F32) -> F32:
    lengths = np.empty(len(vectors), np.float32)
    for row in range(len(vectors)):
        lengths[row] = _squared_length(vectors, row * VECTOR_SIZE)
    return lengths


@kernel
def _nearest(rows: F32, sets: U16, size: int, centroids: F32, lengths: F32, count: int) -> U16:
    """Return each row's `count` nearest centroids, among those of its (N, k) `sets` of `size` each.

    Rows are visited set by set, so that a set is read from memory once.
    """
    n_sets, per_row, flat = len(lengths) // size, sets.shape[1], sets.reshape(-1)
    ends, order = np.zeros(n_sets + 1, np.int64), np.empty(len(flat), np.int64)
    for at in range(len(flat)):
        ends[flat[at] + 1] += 1
    for number in range(n_sets):
        ends[number + 1] += ends[number]
    for at in range(len(flat)):
        order[ends[flat[at]]] = at
        ends[flat[at]] += 1
    owners = (order // per_row).astype(np.uint64)
    distances, start = np.empty(len(flat) * size, np.float32), 0
    for number in range(n_sets):
        for first in range(start, ends[number], ROWS):
            a, b, c, d, e, f = places = run_of_rows(first, ends[number])
            run = owners[a], owners[b], owners[c], owners[d], owners[e], owners[f]
            for column in range(0, size, WIDTH):
                products = fixed_products(rows, run, centroids, (number * size + column) // WIDTH)
                # A little over a unit vector's squared distance, which keeps it above 0.
                squares = load(lengths, number * size + column) + splat(1.01)
                for at in range(ROWS):
                    distance = squares - splat(2 / ONE**2) * whole_numbers(products[at])
                    store(distances, order[places[at]] * size + column, distance)
        start = ends[number]
    nearest = np.empty((len(rows), count), np.uint16)
    _smallest(distances.view(np.uint32), per_row * size, nearest)
    for row in range(len(rows)):
        for rank in range(count):
            place = np.uint32(nearest[row, rank])
            nearest[row, rank] = sets[row, place // np.uint32(size)] * size + place % np.uint32(size)
    return nearest


@kernel(borrows=True)
def _smallest(bits: U32, n_columns: int, columns: U16) -> None:
    """Write the `columns` of each row's smallest positive floats, which are given as their `bits`.

    With the column written into the lowest bits, finding one is a plain minimum, and that vectorises.
    """
    for row in range(len(columns)):
        keys = bits[row * n_columns : (row + 1) * n_columns]
        for column in range(n_columns):
            keys[column] = np.uint32(keys[column] & ~0xFFF | column)
        floor = np.uint32(0)
        for rank in range(columns.shape[1]):
            gap = np.uint32(0xFFFFFFFF)
            for column in range(n_columns):
                gap = min(gap, np.uint32(keys[column] - floor))  # keys below the floor wrap round
            columns[row, rank] = (floor + gap) & 0xFFF
            floor = np.uint32(floor + gap + 1)


@kernel
def _residuals(vectors: F32, words: U16, centroids: F32) -> tuple[U64, F32]:
    n_rows, count = words.shape
    bits, offsets = np.empty((n_rows, count), np.uint64), np.empty((n_rows, count, VECTOR_SIZE), np.float32)
    for row in range(n_rows):
        for rank in range(count):
            start, positive = (row * count + rank) * VECTOR_SIZE, 0
            for at in range(0, VECTOR_SIZE, WIDTH):
                prefetch(centroids, words[min(row + 4, n_rows - 1), rank] * VECTOR_SIZE + at)
                offset = load(vectors, row * VECTOR_SIZE + at) - load(
                    centroids, words[row, rank] * VECTOR_SIZE + at
                )
                store(offsets, start + at, offset)
                positive |= greater(offset, splat(0)) << at
            _normalise_at(offsets, start)
            bits[row, rank] = positive
    return bits, offsets


@kernel
def _hash(rows: F32, planes: F32) -> U64:
    bits = np.zeros((HASH_BITS // 64, len(rows)), np.uint64)
    for first in range(0, len(rows), ROWS):
        run = run_of_rows(first, len(rows))
        for side in range(HASH_BITS // WIDTH):
            products = fixed_products(rows, run, planes, side)
            for at in range(ROWS):
                positive = greater(whole_numbers(products[at]), splat(0))
                bits[side // 4, run[at]] |= np.uint64(positive << side % 4 * WIDTH)
    return bits


@kernel
def _reconstruct(words: U16, residuals: U64, n_bits: int, centroids: F32, spreads: F32) -> F32:
    vectors, known = np.empty((len(words), VECTOR_SIZE), np.float32), np.empty(VECTOR_SIZE, np.float32)
    for bit in range(VECTOR_SIZE):
        known[bit] = bit < n_bits
    for row, word in enumerate(words):
        for at in range(0, VECTOR_SIZE, WIDTH):
            prefetch(centroids, words[min(row + 8, len(words) - 1)] * VECTOR_SIZE + at)
            offset = (
                splat(spreads[word]) * load(known, at) * signs(np.uint16(residuals[row] >> np.uint64(at)))
            )
            store(vectors, row * VECTOR_SIZE + at, load(centroids, word * VECTOR_SIZE + at) + offset)
        _normalise_at(vectors, row * VECTOR_SIZE)
    return vectors
