"""Checksums of a mapped file by block, each tested when a search first reads it.

A large segment thus opens at once, and damage to it still cannot change an answer.
"""

import hashlib
from collections import UserDict
from collections.abc import Callable, Mapping

import numpy as np
from numpy.lib.array_utils import byte_bounds

from seenit.errors import CollectionError
from seenit.jit.arrays import I64, U64, Bool, read_only
from seenit.jit.kernels import kernel

BLOCK_BYTES = 4096  # a page, which the system reads whole anyway
_BLOCK_WORDS = BLOCK_BYTES // 8
# Scattered blocks cost about four times as much as those of a file that is read in order. So once a quarter
# have been requested, the system's own reading ahead takes over, and soon has the whole file in memory.
_REQUESTED_SHARE = 4
_MOST_REQUESTS = 1000  # each counts for this part of the file too, so that a process stops looking
_KEYS = np.frombuffer(hashlib.shake_128(b"seenit seal").digest(BLOCK_BYTES), "<u8")  # one for each word


class ChecksumError(CollectionError):
    """A block is not what was written."""

    def __init__(self) -> None:
        super().__init__("A part of the index was damaged, and will be rebuilt: search again.")


def block_checksums(words: U64, first_block: int = 0) -> U64:
    """Return the checksum of each whole block in `words`, of which the first has this number in its file."""
    checksums = np.empty(len(words) // _BLOCK_WORDS, np.uint64)
    _fill_checksums(read_only(words), _KEYS, first_block, checksums)
    return checksums


class BlockChecksums:
    """Vouches for the arrays that lie in `words`, which are whole blocks. Threads may share it.

    It knows which blocks have not been read yet, and tells `request` their offsets before they are.
    """

    def __init__(self, words: U64, sums: U64, request: Callable[[I64], None] | None = None) -> None:
        self.broken = False
        self._words, self._sums = words, sums
        self._address = byte_bounds(words)[0]
        self._tested = np.zeros(len(sums), np.bool_)
        self._request, self._allowance = request, len(sums) // _REQUESTED_SHARE

    def expect(self, array: np.ndarray, starts: I64, ends: I64, extra: int = 0) -> None:
        """Say that each `array[start : end + extra]` is about to be read."""
        if self._request and self._allowance > 0:
            offset, wanted = byte_bounds(array)[0] - self._address, np.zeros_like(self._tested)
            _mark_untested(self._tested, offset, array.itemsize, starts, ends, extra, wanted)
            blocks = np.flatnonzero(wanted)
            self._allowance -= len(blocks) + len(wanted) // _MOST_REQUESTS
            self._request(blocks * BLOCK_BYTES)

    def verify(
        self, array: np.ndarray, starts: I64, ends: I64, extra: int = 0, expected: bool = False
    ) -> None:
        """Test the blocks that hold each `array[start : end + extra]`, with items in the file's order."""
        if not expected:
            self.expect(array, starts, ends, extra)
        offset = byte_bounds(array)[0] - self._address
        if not _blocks_hold(
            self._words, _KEYS, self._sums, self._tested, offset, array.itemsize, starts, ends, extra
        ):
            self.broken = True
            raise ChecksumError

    def verify_whole(self, *arrays: np.ndarray) -> None:
        for array in arrays:
            spans = np.array([[0, array.size], [0, 0]])  # strided columns, like a scan's: one kernel serves
            self.verify(array, spans[:, 0], spans[:, 1], expected=True)  # the system reads ahead by itself


class CheckedArrays(UserDict[str, np.ndarray]):
    """Arrays that are verified, whole, when first asked for."""

    def __init__(self, arrays: Mapping[str, np.ndarray], checksums: BlockChecksums) -> None:
        super().__init__(arrays)
        self._checksums, self._untested = checksums, set(arrays)

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self._untested:
            self._checksums.verify_whole(self.data[name])
            self._untested.discard(name)
        return self.data[name]


@kernel(inline=True)
def _checksum(words: U64, keys: U64, block: int, number: int) -> np.uint64:
    """The NH hash: add its own key to each word, and sum the products of the halves, so that order matters.

    The block's number in its file is added, so that a block in another's place is noticed too.
    """
    total = np.uint64(number)
    for at in range(_BLOCK_WORDS):
        word = words[np.uint64(block * _BLOCK_WORDS + at)] + keys[at]
        total += (word & np.uint64(0xFFFFFFFF)) * (word >> np.uint64(32))
    return total


@kernel
def _fill_checksums(words: U64, keys: U64, first_block: int, checksums: U64) -> None:
    for block in range(len(checksums)):
        checksums[block] = _checksum(words, keys, block, first_block + block)


@kernel(inline=True)
def _blocks_of(offset: int, itemsize: int, start: int, end: int, n_blocks: int) -> tuple[int, int]:
    first, last = offset + start * itemsize, offset + end * itemsize
    return first // BLOCK_BYTES, min(-(-last // BLOCK_BYTES), n_blocks)


@kernel
def _mark_untested(
    tested: Bool, offset: int, itemsize: int, starts: I64, ends: I64, extra: int, wanted: Bool
) -> None:
    for span in range(len(starts)):
        for block in range(*_blocks_of(offset, itemsize, starts[span], ends[span] + extra, len(tested))):
            wanted[block] = not tested[block]


@kernel
def _blocks_hold(
    words: U64,
    keys: U64,
    sums: U64,
    tested: Bool,
    offset: int,
    itemsize: int,
    starts: I64,
    ends: I64,
    extra: int,
) -> bool:
    for span in range(len(starts)):
        for block in range(*_blocks_of(offset, itemsize, starts[span], ends[span] + extra, len(sums))):
            if not tested[block]:
                if _checksum(words, keys, block, block) != sums[block]:
                    return False
                tested[block] = True
    return True
