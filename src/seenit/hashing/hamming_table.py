"""The codes and ids of a `HammingIndex`, in memory and on disk."""

import functools
import os
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seenit.errors import InputError
from seenit.hashing.hamming import as_words
from seenit.hashing.hamming_lanes import LANES, LINE_BYTES
from seenit.hashing.vector_checks import MAX_BITS
from seenit.jit.arrays import I64, U8, U64, read_only
from seenit.media.files import unreadable
from seenit.media.saving import replacing

_MAGIC, _VERSION = b"seenitHI", 1
_HEADER = struct.Struct("<8sIIQqI28x")  # magic, version, bits, count, largest id, CRC-32: one cache line
_STEP_BLOCKS = 256  # are rearranged at a time, within the cache


@dataclass(frozen=True, eq=False)
class CodeTable:
    """One state of an index. Later states write only past `count`, so a search needs no lock."""

    bits: int
    count: int
    largest_id: int  # of all that were ever added, or -1
    blocks: U64  # (capacity / LANES, words, LANES)
    ids: I64  # (capacity,)
    stored: tuple[str, int] | None = None  # the file that it was loaded from, and the checksum there

    @classmethod
    def empty(cls, bits: int, capacity: int = 0, largest_id: int = -1) -> "CodeTable":
        shape = _shape(bits, capacity)
        size = shape[0] * shape[1] * LANES
        spare = np.zeros(size + LINE_BYTES // 8, np.uint64)
        start = -spare.ctypes.data % LINE_BYTES // 8  # a load across two cache lines costs double
        blocks = spare[start : start + size].reshape(shape)
        return cls(bits, 0, largest_id, blocks, np.zeros(shape[0] * LANES, np.int64))

    @functools.cached_property
    def read_only_blocks(self) -> U64:
        return self._verified[0]

    @functools.cached_property
    def read_only_ids(self) -> I64:
        return self._verified[1]

    @functools.cached_property
    def _verified(self) -> tuple[U64, I64]:
        """Arrays in memory look like mapped ones, so that the scan is compiled once.

        A loaded table is verified here, when it is first read, so that it opens at once.
        """
        if self.stored:
            (path, checksum), ids = self.stored, self.ids[: self.count]
            if checksum != _checksum(self.blocks, ids) or ids.max(initial=-1) > self.largest_id:
                raise _damaged(path)
        return read_only(self.blocks), read_only(self.ids)

    def ids_for(self, count: int, given: I64 | None) -> I64:
        """Return the ids of `count` new codes: the `given` ones if they are free, or else the next ones."""
        if given is None:
            if self.largest_id + count > np.iinfo(np.int64).max:
                raise InputError(f"No ids are left after {self.largest_id}: give the codes ids of your own.")
            return self.largest_id + np.arange(1, count + 1)
        ordered = np.sort(given)
        if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
            raise InputError(f"The id {repeated[0]} is given twice.")
        if len(ordered) and ordered[0] <= self.largest_id:
            present = self.read_only_ids[: self.count]
            if len(taken := present[np.isin(present, ordered)]):
                raise InputError(f"The id {taken[0]} is already in the index: remove it first.")
        if len(given) != count:
            raise InputError(f"There are {count:,} codes but {len(given):,} ids.")
        return given

    def extended(self, codes: U8, ids: I64) -> "CodeTable":
        """Return a table with these (N, n_bytes) codes at its end. Room grows by half when it runs out."""
        count, table = self.count + len(codes), self
        if count > len(self.ids):
            table = self.empty(self.bits, max(count, self.count * 3 // 2))
            table.blocks[: len(self.blocks)] = self.read_only_blocks
            table.ids[: self.count] = self.ids[: self.count]
        table.ids[self.count : count] = ids
        done = 0
        while done < len(codes):
            block, lane = divmod(self.count + done, LANES)
            width = min(LANES - lane, len(codes) - done)
            n_blocks = min((len(codes) - done) // LANES, _STEP_BLOCKS) if width == LANES else 1
            words = as_words(codes[done : done + n_blocks * width]).reshape(n_blocks, width, -1)
            table.blocks[block : block + n_blocks, :, lane : lane + width] = words.swapaxes(1, 2)
            done += n_blocks * width
        return CodeTable(self.bits, count, int(ids.max(initial=self.largest_id)), table.blocks, table.ids)

    def only(self, positions: I64) -> "CodeTable":
        """Return a new table of the codes at these positions."""
        table, step = self.empty(self.bits, len(positions), self.largest_id), _STEP_BLOCKS * LANES
        for start in range(0, len(positions), step):
            some = positions[start : start + step]
            table = table.extended(self.codes(some), self.ids[some])
        return table

    def codes(self, positions: I64) -> U8:
        """Return the (..., n_bytes) codes at these (...) positions."""
        words = self.read_only_blocks[positions // LANES, :, positions % LANES]
        return np.ascontiguousarray(words).view(np.uint8)[..., : self.bits // 8]

    def save(self, path: str | os.PathLike[str]) -> None:
        blocks, ids = self.read_only_blocks[: _shape(self.bits, self.count)[0]], self.ids[: self.count]
        last = blocks[-1:].copy()  # another thread may be adding to it
        parts = blocks[:-1], last, ids
        with replacing(path) as file:
            file.write(
                _HEADER.pack(_MAGIC, _VERSION, self.bits, self.count, self.largest_id, _checksum(*parts))
            )
            file.writelines(part.data for part in parts)

    @classmethod
    def load(cls, path: str | os.PathLike[str], mmap: bool) -> "CodeTable":
        try:
            with Path(path).open("rb") as file:
                bits, count, largest_id, checksum = _read_header(file.read(_HEADER.size), path)
                data = np.asarray(np.memmap(file, "<u8", "r", shape=os.fstat(file.fileno()).st_size // 8))
        except OSError as error:
            raise unreadable(path, error) from error
        shape, body = _shape(bits, count), data[_HEADER.size // 8 :]
        size = shape[0] * shape[1] * LANES
        if len(body) != size + count:
            raise _damaged(path)
        blocks, ids = body[:size].reshape(shape), body[size:].view(np.int64)
        mapped = cls(bits, count, largest_id, blocks, ids, (os.fspath(path), checksum))
        if mmap:
            return mapped
        copy = cls.empty(bits, count)
        copy.blocks[:], copy.ids[:count] = mapped.read_only_blocks, ids
        return cls(bits, count, largest_id, copy.blocks, copy.ids)


def _checksum(*arrays: np.ndarray) -> int:
    return functools.reduce(lambda so_far, array: zlib.crc32(array.data, so_far), arrays, 0)


def _damaged(path: str | os.PathLike[str]) -> InputError:
    return InputError(f"{path} is cut short or damaged: build the index again.")


def _shape(bits: int, capacity: int) -> tuple[int, int, int]:
    return -(-capacity // LANES), -(-bits // 64), LANES


def _read_header(header: bytes, path: str | os.PathLike[str]) -> tuple[int, int, int, int]:
    magic, version, bits, count, largest_id, checksum = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
    if magic == _MAGIC and version > _VERSION:
        raise InputError(f"{path} was saved by a newer seenit: upgrade to read it.")
    if magic != _MAGIC or len(header) < _HEADER.size or bits % 8 or not 0 < bits <= MAX_BITS:
        raise InputError(f"{path} is not a file that HammingIndex.save wrote.")
    return bits, count, largest_id, checksum
