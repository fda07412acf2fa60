"""Other ways to rank a region's landmarks, for comparison with the learned codebooks."""

from collections.abc import Sequence

import numpy as np

from seenit.hashing.itq import learn_rotation
from seenit.jit.arrays import F32, F64, I64
from seenit.landmarks.boosting import rate_of, weights_of
from seenit.landmarks.decoding import word_evidence
from seenit.landmarks.records import WORD_BOOK_BITS
from seenit.landmarks.terms import mean_bags
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.codebooks import WordBook


class Baselines:
    """Each method scores a region's N photos for a query's bag, in a code of so many bits."""

    def __init__(self, bags: F32, labels: Sequence[str | None], rng: np.random.Generator) -> None:
        self._landmarks = np.unique(np.array(labels), return_inverse=True)[1]
        self._means = mean_bags(bags, self._landmarks)
        self._rng, self._rotations = rng, {}
        frequencies = np.count_nonzero(bags, axis=0)
        self._idf = np.log((len(bags) + 1) / np.maximum(frequencies, 1)).astype(np.float32)
        self._vectors = _unit(bags * self._idf)
        count = WordBook.capacity(WORD_BOOK_BITS, bags.shape[1])
        self._random = rng.choice(np.flatnonzero(frequencies), count, replace=False)
        self._frequent = np.argsort(-bags.sum(0))[:count]
        self._centred = self._vectors - self._vectors.mean(0)
        values, axes = np.linalg.eigh(self._centred @ self._centred.T)
        self._principal = (axes[:, 1:] / np.sqrt(np.maximum(values[1:], 1e-9)))[:, ::-1].T @ self._centred

    def whole_vocabulary(self, bag: F32, bits: int) -> F32:
        """The tf-idf cosine, in no limit of bits."""
        return self._vectors @ (bag * self._idf)

    def random_words(self, bag: F32, bits: int) -> F64:
        return self._by_words(self._random, bag, bits)

    def frequent_words(self, bag: F32, bits: int) -> F64:
        return self._by_words(self._frequent, bag, bits)

    def itq(self, bag: F32, bits: int) -> F64:
        """Hamming distances of tf-idf vectors. The device would need megabytes of projections."""
        directions = self._principal[:bits]
        if bits not in self._rotations:
            projected = self._centred @ directions.T
            rotation = learn_rotation(projected, bits, self._rng)
            self._rotations[bits] = rotation, projected @ rotation > 0
        rotation, codes = self._rotations[bits]
        code = directions @ (_unit(bag * self._idf) - self._vectors.mean(0)) @ rotation > 0
        return (codes == code).sum(1).astype(np.float64)

    def _by_words(self, terms: I64, bag: F32, bits: int) -> F64:
        """These get the entropy coder and the decoder that boosted words have."""
        weights, writer = weights_of(self._means, terms), BitWriter()
        book = WordBook(terms, rate_of(weights), bits)
        book.write_code(writer, bag, bits)
        return word_evidence(book.read_code(BitReader.of(writer.to_bytes()), bits), weights)[self._landmarks]


def _unit(rows: F32) -> F32:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
