"""The two kinds of landmark codebook, and the short codes that each makes. docs/landmarks.md has the bits.

A *term* is a visual word together with the quarter turn nearest its feature's angle. A *bag* holds a photo's
weight for each of the T terms. Any first part of a codebook's packet is itself a codebook.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np

from seenit.codes.model import Model
from seenit.errors import InputError
from seenit.jit.arrays import F32, F64, I64, Bool
from seenit.wire.bits import BitReader, BitWriter, bit_length, chances_of, sorted_bits
from seenit.wire.header import HEADER_BITS, Kind, read_header, write_header

SECTORS = 4
TAG_BITS = 32
MAX_POOLS = 64
LAYERS = 4
_FRAME_BITS = HEADER_BITS + TAG_BITS + 1
_SIZE_BITS, _WEIGHT_BITS, _SHARE_BITS = 12, 6, 14
_SHARE_STEPS = 512  # an octave
_SCORE_BITS, _LOWEST_SCORE, _SCORE_RANGE = 5, -3.0, 16.0


def n_terms(model: Model) -> int:
    return SECTORS * model.n_words


@dataclass(frozen=True, eq=False)
class WordBook:
    """The published form: a code says which of a few terms a photo has."""

    form = "words"
    terms: I64  # (n,) the most useful first
    rate: int  # the chance that one of them fires, in 256ths
    first_bits: int  # what the first code may take

    @staticmethod
    def capacity(bits: int, limit: int) -> int:
        """Return how many terms below `limit` fit in a packet of `bits`."""
        return (bits // 8 * 8 - _FRAME_BITS - 24) // _width(limit)

    def write(self, writer: BitWriter, limit: int) -> None:
        for value in (len(self.terms), self.rate, self.first_bits):
            writer.field(value, 8)
        writer.fields(self.terms, _width(limit))

    @classmethod
    def read(cls, reader: BitReader, end: int, limit: int) -> "WordBook":
        count, rate, first_bits = (reader.field(8) for _ in range(3))
        count = min(count, (end - reader.position) // _width(limit))
        terms = reader.fields(count, _width(limit)).astype(np.int64)
        if not rate or terms.max(initial=0) >= limit:
            raise InputError("The codebook is damaged.")
        return cls(terms, rate, first_bits)

    def worth(self, bag: F32) -> F64:
        """Return (T,) how much each term counts: the first words most."""
        worth = np.zeros(len(bag))
        worth[self.terms] = np.linspace(2, 1, len(self.terms))
        return worth

    def write_code(self, writer: BitWriter, bag: F32, bits: int) -> None:
        """Write which terms fire, for as many terms as fit in `bits`."""
        fired, expected = bag[self.terms] > 0, self._expected(bits)
        if expected <= bits:  # too few for range coding to pay
            return writer.fields(np.pad(fired, (0, expected))[:expected], 1)
        for count in range(min(expected, len(fired)), 0, -1):
            self._write_flags(trial := BitWriter(), fired[:count], expected)
            if len(trial) <= bits:
                return self._write_flags(writer, fired[:count], expected)
        return self._write_flags(writer, fired[:0], expected)

    def read_code(self, reader: BitReader, bits: int) -> Bool:
        """Return which of the first terms fired."""
        expected = self._expected(bits)
        if expected <= bits:
            return reader.fields(expected, 1) > 0
        count = expected - reader.number(most=expected)
        return reader.flags(count, self._chances(count))[: len(self.terms)]

    def _write_flags(self, writer: BitWriter, fired: Bool, expected: int) -> None:
        writer.number(expected - len(fired))
        writer.flags(fired, self._chances(len(fired)))

    def _expected(self, bits: int) -> int:
        """Return how many terms a code of `bits` usually covers."""
        coded = int((bits - 3) / flag_bits(self.rate / 256))
        return min(len(self.terms), coded if coded > 1.25 * bits else bits)

    def _chances(self, count: int) -> I64:
        return chances_of(np.full(count, self.rate / 256))


def flag_bits(rate: float) -> float:
    """Return the entropy of a flag."""
    return -rate * math.log2(rate) - (1 - rate) * math.log2(1 - rate)


@dataclass(frozen=True, eq=False)
class Layer:
    """The next k terms of each of L pools."""

    terms: Annotated[I64, 2]  # (L, k) each row ascending
    weights: I64  # (L,) from 0 to 63
    rarities: I64  # (L,) -log2 of the share of a usual photo's bag that they take, in 512ths

    @classmethod
    def of(cls, terms: I64, weights: F32, shares: F32) -> "Layer":
        """Round what a packet cannot hold. `weights` are from 0 to 1."""
        rarities = np.clip(np.rint(-np.log2(shares) * _SHARE_STEPS), 1, 2**_SHARE_BITS - 1)
        levels = np.rint(np.clip(weights, 0, 1) * (2**_WEIGHT_BITS - 1))
        return cls(np.sort(terms, axis=1), levels.astype(np.int64), rarities.astype(np.int64))

    @classmethod
    def bits(cls, n_pools: int, size: int, limit: int) -> int:
        return _SIZE_BITS + n_pools * (_WEIGHT_BITS + _SHARE_BITS + sorted_bits(size, limit))


@dataclass(frozen=True, eq=False)
class PoolBook:
    """The richer form: each landmark has one or more pools of terms, and a code names the best."""

    form = "pools"
    n_pools: int
    centre: int  # the mean of the raw scores that photos of other things get, in 8ths
    spread: int  # their standard deviation, in 16ths
    layers: Sequence[Layer]  # the weightiest terms first

    @staticmethod
    def layer_sizes(n_pools: int, bits: int, limit: int) -> list[int]:
        """Return sizes that double from layer to layer, as large as fit in a packet of `bits`."""
        unit, room = 200, bits // 8 * 8 - _FRAME_BITS - 22
        while sum(Layer.bits(n_pools, unit << layer, limit) for layer in range(LAYERS)) > room:
            unit -= 1
        return [unit << layer for layer in range(LAYERS)]

    @property
    def first_bits(self) -> int:
        """The two best pools settle most queries."""
        return min(2, self.n_pools) * (_width(self.n_pools) + _SCORE_BITS)

    def write(self, writer: BitWriter, limit: int) -> None:
        writer.field(self.n_pools - 1, 6)
        writer.field(self.centre + 128, 8)
        writer.field(self.spread - 1, 8)
        for layer in self.layers:
            writer.field(layer.terms.shape[1], _SIZE_BITS)
            writer.fields(layer.weights, _WEIGHT_BITS)
            writer.fields(layer.rarities, _SHARE_BITS)
            for terms in layer.terms:
                writer.sorted(terms, limit)

    @classmethod
    def read(cls, reader: BitReader, end: int, limit: int) -> "PoolBook":
        n_pools, centre, spread = reader.field(6) + 1, reader.field(8) - 128, reader.field(8) + 1
        layers: list[Layer] = []
        while len(layers) < LAYERS and end - reader.position >= _SIZE_BITS:
            left, size = end - reader.position, reader.field(_SIZE_BITS)
            if Layer.bits(n_pools, size, limit) > left:
                break
            weights = reader.fields(n_pools, _WEIGHT_BITS).astype(np.int64)
            rarities = reader.fields(n_pools, _SHARE_BITS).astype(np.int64)
            terms = np.empty((n_pools, size), np.int64)
            for pool in range(n_pools):
                terms[pool] = reader.sorted(size, limit)
            layers.append(Layer(terms, weights, rarities))
        if not layers:
            raise InputError("So few bits of a codebook hold no pool: allow more, or use single words.")
        return cls(n_pools, centre, spread, layers)

    def scores(self, bags: F32) -> F64:
        """For (..., T) bags, return (..., L) how far each pool stands above chance, in `spread`s."""
        rows = [self.scores_of(bag) for bag in bags.reshape(-1, bags.shape[-1])]
        return np.reshape(rows, (*bags.shape[:-1], self.n_pools))

    def scores_of(self, bag: F32) -> F64:
        total = bag.astype(np.float64).sum()
        found, mean, square = np.zeros(self.n_pools), np.zeros(self.n_pools), np.zeros(self.n_pools)
        for layer in self.layers:
            shares = np.exp2(-layer.rarities / _SHARE_STEPS)
            found += layer.weights * bag[layer.terms.ravel()].reshape(layer.terms.shape).sum(1)
            mean += layer.weights * shares
            square += layer.weights**2 * shares
        deviation = np.sqrt(np.maximum(total * (square - mean**2), 1e-9))
        return ((found - total * mean) / deviation - self.centre / 8) / (self.spread / 16)

    def worth(self, bag: F32) -> F64:
        """Return (T,) how much each term counts: its weight in the pools that score well on this bag."""
        worth, odds = np.zeros(len(bag)), np.exp(np.clip(self.scores_of(bag), -50, 50))
        for layer in self.layers:
            for pool in range(self.n_pools):
                worth[layer.terms[pool]] += odds[pool] * layer.weights[pool]
        return worth

    def write_code(self, writer: BitWriter, bag: F32, bits: int) -> None:
        """Write the number and the score of as many pools as fit in `bits`, best first."""
        scores, (count, width) = self.scores_of(bag), self._entries(bits)
        best = np.argsort(-scores, kind="stable")[:count]
        levels = np.clip((scores[best] - _LOWEST_SCORE) / _SCORE_RANGE * (1 << width), 1, (1 << width) - 1)
        levels *= int(bag.max() > 0)
        writer.fields(best << width | levels.astype(np.int64), _width(self.n_pools) + width)

    def read_code(self, reader: BitReader, bits: int) -> F64:
        """Return all (L,) scores, or none if the photo had no features.

        A pool that the code leaves out may be nearly as good as the last that it names.
        """
        count, width = self._entries(bits)
        entries = reader.fields(count, _width(self.n_pools) + width).astype(np.int64)
        pools, levels = np.divmod(entries, 1 << width)
        if pools.max() >= self.n_pools or len(set(pools.tolist())) < count:
            raise InputError("The packet is damaged: it does not fit its codebook.")
        named = (levels + 0.5) * _SCORE_RANGE / (1 << width) + _LOWEST_SCORE
        scores = np.full(self.n_pools, named[-1] if count > 1 else min(named[0], 0.0))
        scores[pools] = named + 1e-3 * np.arange(count, 0, -1)  # their order survives the rounding
        return scores if levels.any() else scores[:0]

    def _entries(self, bits: int) -> tuple[int, int]:
        """Return how many pools a code names, and the bits of each one's score."""
        width = max(1, min(_SCORE_BITS, bits - _width(self.n_pools)))
        return max(1, min(self.n_pools, bits // (_width(self.n_pools) + width))), width


Codebook: TypeAlias = WordBook | PoolBook


def encode_codebook(book: Codebook, tag: int, model: Model) -> bytes:
    writer = BitWriter()
    write_header(writer, Kind.LANDMARK_CODEBOOK, model)
    writer.field(tag, TAG_BITS)
    writer.field(isinstance(book, PoolBook), 1)
    book.write(writer, n_terms(model))
    return writer.to_bytes()


def decode_codebook(packet: bytes, tag: int, model: Model) -> Codebook:
    """Read the codebook that `tag` names, or any first part of it."""
    reader = BitReader.of(packet)
    read_header(reader, Kind.LANDMARK_CODEBOOK, model)
    if reader.field(TAG_BITS) != tag:
        raise InputError("This is not the codebook that was asked for.")
    return (PoolBook if reader.field(1) else WordBook).read(reader, 8 * len(packet), n_terms(model))


def _width(limit: int) -> int:
    return bit_length(limit - 1)
