"""The one bit coder: plain fields, sets without their order, and range-coded flags, in any mix.

Bits run from the most significant of each byte, and zeros fill the last byte. Each method of `BitReader`
undoes the method of `BitWriter` that has its name, and raises `InputError` if the bytes end too soon.
"""

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import I64, U8, U64, Bool
from seenit.jit.kernels import kernel

CERTAIN = 1 << 16  # chances are whole numbers from 1 to CERTAIN - 1

_TOP, _HALF, _QUARTER = (1 << 32) - 1, 1 << 31, 1 << 30
_WIDEST = 63  # bits of one field or number


def chances_of(probabilities: np.ndarray) -> I64:
    """Turn the probabilities that flags are set into the whole numbers that both ends must hold."""
    return np.minimum(np.maximum(np.rint(probabilities * float(CERTAIN)), 1), CERTAIN - 1).astype(np.int64)


def bit_length(value: int) -> int:
    length = 0
    while value >> length > 0:
        length += 1
    return length


def sorted_bits(count: int, limit: int) -> int:
    """Return the size of `count` sorted values below `limit`, which does not depend on what they are."""
    low_bits = _low_bits(count, limit)
    return count * (low_bits + 1) + (limit - 1 >> low_bits) if count else 0


def _low_bits(count: int, limit: int) -> int:
    return max(0, bit_length(limit // max(count, 1)) - 1)


class _Range:
    """The interval of a binary arithmetic coder (Witten, Neal and Cleary 1987), the same at both ends.

    Without given chances it learns them as it goes, by Krichevsky and Trofimov's rule.
    """

    low: int
    high: int
    n_seen: int
    n_set: int

    def __init__(self) -> None:
        self.low, self.high, self.n_seen, self.n_set = 0, _TOP, 0, 0

    def boundary(self, chances: I64 | None) -> int:
        """Return where the part for a set flag starts."""
        chance = max(1, CERTAIN * (2 * self.n_set + 1) // (2 * self.n_seen + 2))
        if chances is not None:
            chance = int(chances[self.n_seen])
        if not 0 < chance < CERTAIN:
            raise ValueError("a chance must lie between 0 and CERTAIN")
        return self.low + (self.high - self.low + 1) * (CERTAIN - chance) // CERTAIN

    def narrow(self, flag: bool, boundary: int) -> None:
        if flag:
            self.low, self.n_set = boundary, self.n_set + 1
        else:
            self.high = boundary - 1
        self.n_seen += 1

    def widen(self) -> int:
        """Double the interval if it is narrow. Return what was taken off first, or else -1."""
        if self.high < _HALF:
            offset = 0
        elif self.low >= _HALF:
            offset = _HALF
        elif self.low >= _QUARTER and self.high < _HALF + _QUARTER:
            offset = _QUARTER
        else:
            return -1
        self.low, self.high = 2 * (self.low - offset), 2 * (self.high - offset) + 1
        return offset


class BitWriter:
    """Collects bits."""

    buffer: U8
    position: int  # bits written

    def __init__(self) -> None:
        self.buffer, self.position = np.zeros(64, np.uint8), 0

    def __len__(self) -> int:
        return self.position

    def packed(self) -> U8:
        return self.buffer[: (self.position + 7) // 8].copy()

    def to_bytes(self) -> bytes:
        return self.packed().tobytes()

    def extend(self, other: "BitWriter") -> None:
        whole, spare = other.position // 8, other.position % 8
        self.fields(other.buffer[:whole], 8)
        if spare:
            self.field(int(other.buffer[whole]) >> 8 - spare, spare)

    def field(self, value: int, width: int) -> None:
        """Write a whole number in `width` bits, at most 63."""
        if int(value) < 0:
            raise ValueError("a value does not fit in its bits")
        self.fields(np.full(1, int(value), np.int64), width)

    def fields(self, values: np.ndarray, width: int) -> None:
        """Write (N,) whole numbers in `width` bits each, at most 64."""
        end = self.position + len(values) * width
        if end > 8 * len(self.buffer):
            self.buffer = np.concatenate((self.buffer, np.zeros(end // 8, np.uint8)))
        fits = _put(self.buffer, self.position, values.astype(np.uint64), int(width))
        if not fits:
            raise ValueError("a value does not fit in its bits")
        self.position = end

    def number(self, value: int, order: int = 0) -> None:
        """Write a whole number of any size (Exp-Golomb). Those below 2**order take order + 1 bits."""
        shifted = int(value) + (1 << order)
        self.field(0, bit_length(shifted) - order - 1)
        self.field(shifted, bit_length(shifted))

    def data(self, data: U8) -> None:
        """Write bytes, after their count."""
        self.number(len(data), 4)
        self.fields(data, 8)

    def sorted(self, values: np.ndarray, limit: int) -> None:
        """Write (N,) ascending values below `limit`, in about 2 + log2(limit / N) bits each (Elias-Fano)."""
        whole, count = values.astype(np.int64), len(values)
        if not _ascend(whole, limit):
            raise ValueError("the values must ascend and be below their limit")
        low_bits = _low_bits(count, limit)
        marks = np.zeros(sorted_bits(count, limit) - count * low_bits, np.uint8)
        marks[(whole >> low_bits) + np.arange(count)] = 1
        self.fields(marks, 1)
        self.fields(whole & (1 << low_bits) - 1, low_bits)

    def flags(self, flags: Bool, chances: I64 | None = None) -> None:
        """Range-code (N,) flags, in at most 2 bits more than their information. See `chances_of`."""
        interval, bits, undecided = _Range(), np.zeros(18 * len(flags) + 2, np.uint8), 0
        count = 0  # of `bits`; a flag takes under 18
        for flag in flags:
            interval.narrow(bool(flag), interval.boundary(chances))
            offset = interval.widen()
            while offset >= 0:
                if offset == _QUARTER:
                    undecided += 1
                else:
                    count, undecided = _settle(bits, count, offset == _HALF, undecided), 0
                offset = interval.widen()
        if len(flags):
            self.fields(bits[: _settle(bits, count, interval.low >= _QUARTER, undecided + 1)], 1)


def _settle(bits: U8, count: int, bit: bool, undecided: int) -> int:
    bits[count] = 1 if bit else 0
    bits[count + 1 : count + 1 + undecided] = 0 if bit else 1
    return count + 1 + undecided


class BitReader:
    """Takes bits from untrusted bytes. No method allocates more than the bytes could hold."""

    packet: U8
    position: int  # bits read

    def __init__(self, packet: U8) -> None:
        self.packet, self.position = packet, 0

    @classmethod
    def of(cls, packet: bytes) -> "BitReader":
        return cls(as_array(packet))

    @property
    def left(self) -> int:
        return 8 * len(self.packet) - self.position

    def _skip(self, count: int) -> None:
        if count > self.left:
            raise InputError("The packet is cut short or damaged.")
        self.position += count

    def _peek(self, at: int) -> int:
        return int(self.packet[at // 8]) >> 7 - at % 8 & 1 if at < 8 * len(self.packet) else 0

    def finish(self) -> None:
        """Check that only the zeros that fill the last byte are left."""
        if self.left >= 8 or self.field(self.left):
            raise InputError("The packet is damaged: it goes on past its end.")

    def field(self, width: int) -> int:
        return int(self.fields(1, width).view(np.int64)[0])

    def fields(self, count: int, width: int) -> U64:
        start = self.position
        self._skip(count * width)
        return _get(self.packet, start, int(count), int(width))

    def number(self, order: int = 0, most: int = 2**63 - 1) -> int:
        """Read a number, and refuse one above `most`."""
        width = order + 1
        while width <= _WIDEST and self._peek(self.position) == 0:
            self._skip(1)
            width += 1
        value = self.field(width) - (1 << order) if width <= _WIDEST else -1
        if not 0 <= value <= most:
            raise InputError("The packet is damaged: a number in it is too large.")
        return value

    def data(self) -> U8:
        return self.fields(self.number(4, 1 << 40), 8).astype(np.uint8)

    def sorted(self, count: int, limit: int) -> I64:
        low_bits = _low_bits(count, limit)
        marks = np.flatnonzero(self.fields(sorted_bits(count, limit) - count * low_bits, 1)).astype(np.int64)
        if len(marks) == count:
            values = marks - np.arange(count) << low_bits | self.fields(count, low_bits).view(np.int64)
            if _ascend(values, limit):
                return values
        raise InputError("The packet is damaged: a list in it is out of order.")

    def flags(self, count: int, chances: I64 | None = None) -> Bool:
        interval, flags, value, used = _Range(), np.zeros(count, np.bool_), 0, 0
        for place in range(32):
            value = 2 * value + self._peek(self.position + place)
        for index in range(count):
            boundary = interval.boundary(chances)
            flags[index] = value >= boundary
            interval.narrow(value >= boundary, boundary)
            offset = interval.widen()
            while offset >= 0:
                value, used = 2 * (value - offset) + self._peek(self.position + 32 + used), used + 1
                offset = interval.widen()
        self._skip(used + 2 if count else 0)
        return flags


def as_array(data: bytes) -> U8:
    return np.frombuffer(bytearray(data), np.uint8)


def _ascend(values: I64, limit: int) -> bool:
    return len(values) == 0 or bool(
        values[0] >= 0 and values[-1] < limit and np.all(values[1:] >= values[:-1])
    )


@kernel(borrows=True)
def _put(buffer: U8, at: int, values: U64, width: int) -> bool:
    """Return false, and write nothing, if a value is too wide."""
    for value in values:
        if width < 64 and value >> np.uint64(width):
            return False
    for value in values:
        for place in range(width - 1, -1, -1):
            buffer[at >> 3] |= np.int64(value >> np.uint64(place) & np.uint64(1)) << 7 - (at & 7)
            at += 1
    return True


@kernel
def _get(packet: U8, at: int, count: int, width: int) -> U64:
    values = np.empty(count, np.uint64)
    for row in range(count):
        value = 0
        for _ in range(width):
            value, at = value << 1 | np.int64(packet[at >> 3]) >> 7 - (at & 7) & 1, at + 1  # type: ignore[assignment]
        values[row] = value
    return values
