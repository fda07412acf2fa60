"""The one bit coder: plain fields, sets without their order, and range-coded flags, in any mix.

Bits run from the most significant of each byte, and zeros fill the last byte. Each method of `BitReader`
undoes the method of `BitWriter` that has its name, and raises `InputError` if the bytes end too soon.
"""

from collections.abc import Sequence

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import I64, U64, Bool

CERTAIN = 1 << 16  # chances are whole numbers from 1 to CERTAIN - 1

_TOP, _HALF, _QUARTER = (1 << 32) - 1, 1 << 31, 1 << 30
_LONGEST_PREFIX = 63  # zeros before a number


def chances_of(probabilities: np.ndarray) -> I64:
    """Turn the probabilities that flags are set into the whole numbers that both ends must hold."""
    return np.clip(np.rint(np.asarray(probabilities, np.float64) * CERTAIN), 1, CERTAIN - 1).astype(np.int64)


def sorted_bits(count: int, limit: int) -> int:
    """Return the size of `count` sorted values below `limit`, which does not depend on what they are."""
    low_bits = _low_bits(count, limit)
    return count * (low_bits + 1) + (limit - 1 >> low_bits) if count else 0


def _low_bits(count: int, limit: int) -> int:
    return max(0, (limit // max(count, 1)).bit_length() - 1)


class _Range:
    """The interval of a binary arithmetic coder (Witten, Neal and Cleary 1987), the same at both ends.

    Without given chances it learns them as it goes, by Krichevsky and Trofimov's rule.
    """

    def __init__(self, chances: Sequence[int] | I64 | None, count: int) -> None:
        self._chances = None if chances is None else np.asarray(chances, np.int64).tolist()
        if self._chances is not None and (
            len(self._chances) != count or not all(0 < chance < CERTAIN for chance in self._chances)
        ):
            raise ValueError(f"expected {count} chances between 0 and {CERTAIN}")
        self.low, self.high = 0, _TOP
        self._seen = self._set = 0

    def boundary(self) -> int:
        """Return where the part for a set flag starts."""
        if self._chances is None:
            chance = max(1, CERTAIN * (2 * self._set + 1) // (2 * self._seen + 2))
        else:
            chance = self._chances[self._seen]
        return self.low + (self.high - self.low + 1) * (CERTAIN - chance) // CERTAIN

    def narrow(self, flag: bool, boundary: int) -> list[int]:
        """Keep the flag's part, and double it until it is wide. Return what was taken off each time."""
        self.low, self.high = (boundary, self.high) if flag else (self.low, boundary - 1)
        self._seen, self._set = self._seen + 1, self._set + flag
        offsets: list[int] = []
        while True:
            if self.high < _HALF:
                offsets.append(0)
            elif self.low >= _HALF:
                offsets.append(_HALF)
            elif self.low >= _QUARTER and self.high < _HALF + _QUARTER:
                offsets.append(_QUARTER)
            else:
                return offsets
            self.low, self.high = 2 * (self.low - offsets[-1]), 2 * (self.high - offsets[-1]) + 1


class BitWriter:
    """Collects bits. `len` counts them."""

    def __init__(self) -> None:
        self._bits = bytearray()  # one a byte

    def __len__(self) -> int:
        return len(self._bits)

    def to_bytes(self) -> bytes:
        return np.packbits(np.frombuffer(self._bits, np.uint8)).tobytes()

    def extend(self, other: "BitWriter") -> None:
        self._bits += other._bits

    def field(self, value: int, width: int) -> None:
        """Write a whole number in `width` bits."""
        if not 0 <= value < 1 << width:
            raise ValueError(f"{value} does not fit in {width} bits")
        self._bits.extend(value >> place & 1 for place in reversed(range(width)))

    def fields(self, values: np.ndarray, width: int) -> None:
        """Write (N,) whole numbers in `width` bits each, at most 64."""
        bits = np.unpackbits(np.asarray(values).astype(">u8").reshape(-1, 1).view(np.uint8), axis=1)
        if bits[:, : 64 - width].any():
            raise ValueError(f"some values do not fit in {width} bits")
        self._bits += bits[:, 64 - width :].tobytes()

    def number(self, value: int, order: int = 0) -> None:
        """Write a whole number of any size (Exp-Golomb). Those below 2**order take order + 1 bits."""
        shifted = value + (1 << order)
        self.field(shifted, 2 * shifted.bit_length() - order - 1)

    def data(self, data: bytes) -> None:
        """Write bytes, after their count."""
        self.number(len(data), 4)
        self._bits += np.unpackbits(np.frombuffer(data, np.uint8)).tobytes()

    def sorted(self, values: np.ndarray, limit: int) -> None:
        """Write (N,) ascending values below `limit`, in about 2 + log2(limit / N) bits each (Elias-Fano)."""
        values, low_bits = np.asarray(values, np.int64), _low_bits(len(values), limit)
        if (np.diff(values, prepend=0, append=limit - 1) < 0).any():
            raise ValueError(f"the values must ascend and be below {limit}")
        marks = np.zeros(sorted_bits(len(values), limit) - len(values) * low_bits, np.uint8)
        marks[(values >> low_bits) + np.arange(len(values))] = 1
        self._bits += marks.tobytes()
        self.fields(values & (1 << low_bits) - 1, low_bits)

    def flags(self, flags: Bool, chances: Sequence[int] | I64 | None = None) -> None:
        """Range-code (N,) flags, in at most 2 bits more than their information. See `chances_of`."""
        if not len(flags):
            return
        interval, offsets = _Range(chances, len(flags)), []
        for flag in np.asarray(flags, np.bool_).tolist():
            offsets += interval.narrow(flag, interval.boundary())
        undecided = 0
        for offset in [*offsets, _QUARTER, 0 if interval.low < _QUARTER else _HALF]:
            if offset == _QUARTER:
                undecided += 1
            else:
                self._bits.extend([offset == _HALF] + [offset != _HALF] * undecided)
                undecided = 0


class BitReader:
    """Takes bits from untrusted bytes. No method allocates more than the bytes could hold."""

    def __init__(self, packet: bytes) -> None:
        self._bits = np.unpackbits(np.frombuffer(packet, np.uint8))
        self.position = 0  # bits read

    def _take(self, count: int) -> np.ndarray:
        if self.position + count > len(self._bits):
            raise InputError("The packet is cut short or damaged.")
        self.position += count
        return self._bits[self.position - count : self.position]

    def finish(self) -> None:
        """Check that only the zeros that fill the last byte are left."""
        if len(self._bits) - self.position >= 8 or self._bits[self.position :].any():
            raise InputError("The packet is damaged: it goes on past its end.")

    def field(self, width: int) -> int:
        return int.from_bytes(np.packbits(self._take(width)).tobytes()) >> -width % 8

    def fields(self, count: int, width: int) -> U64:
        taken = self._take(count * width).reshape(count, width)
        bits = np.zeros((count, 64), np.uint8)
        bits[:, 64 - width :] = taken
        return np.packbits(bits).view(">u8").astype(np.uint64)

    def number(self, order: int = 0, most: int = 2**63 - 1) -> int:
        """Read a number, and refuse one above `most`."""
        ones = np.flatnonzero(self._bits[self.position :][: _LONGEST_PREFIX + 1])
        zeros = int(ones[0]) if len(ones) else len(self._bits)
        value = self.field(2 * zeros + order + 1) - (1 << order)
        if value > most:
            raise InputError(f"The packet is damaged: it has {value} where at most {most} may stand.")
        return value

    def data(self) -> bytes:
        return np.packbits(self._take(8 * self.number(4))).tobytes()

    def sorted(self, count: int, limit: int) -> I64:
        low_bits = _low_bits(count, limit)
        marks = np.flatnonzero(self._take(sorted_bits(count, limit) - count * low_bits))
        if len(marks) == count:
            values = marks - np.arange(count) << low_bits | self.fields(count, low_bits).astype(np.int64)
            if (np.diff(values, append=limit - 1) >= 0).all():
                return values
        raise InputError("The packet is damaged: a list in it is out of order.")

    def flags(self, count: int, chances: Sequence[int] | I64 | None = None) -> Bool:
        interval, flags = _Range(chances, count), np.zeros(count, np.bool_)
        ahead = iter(self._bits[self.position :][: 32 + 18 * count].tolist())  # a flag takes under 18 bits
        value, used = sum(next(ahead, 0) << place for place in reversed(range(32))), 2 if count else 0
        for index in range(count):
            boundary = interval.boundary()
            flags[index] = value >= boundary
            for offset in interval.narrow(value >= boundary, boundary):
                value, used = 2 * (value - offset) + next(ahead, 0), used + 1
        self._take(used)
        return flags
