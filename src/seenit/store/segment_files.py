"""A segment on disk: named arrays laid end to end, each aligned, in a file that never changes."""

import functools
import json
import math
import mmap
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from seenit.index.checksums import BLOCK_BYTES, BlockChecksums, block_checksums
from seenit.store.sql import AMONG, as_list
from seenit.system.paging import request_pages

FOLDER_NAME = "segments"
SMALL_BYTES = (
    16_000_000  # a file up to this size is verified as it is opened; a larger one has block checksums
)
WRONG_LAYOUT = "was not laid out as the database says"
_WORDS, _SUMS = "seal.words", "seal.checksums"
_ALIGNMENT = 64
_CHUNK_BYTES = 1 << 20


class DamagedSegmentError(Exception):
    """A segment's file is not what was written. Users never see this: the segment is rebuilt."""


@dataclass(frozen=True)
class SegmentRecord:
    """A row of the table `segments`."""

    id: int
    first_view: int
    last_view: int
    views: int
    removed: int
    edits: int
    size: int
    checksum: int
    layout: str

    @property
    def name(self) -> str:
        return f"{self.id}-{self.checksum:08x}.segment"

    @property
    def checked_by_block(self) -> bool:
        return f'"{_SUMS}"' in self.layout

    @property
    def live(self) -> int:
        return self.views - self.removed

    @property
    def live_bytes(self) -> int:
        return self.size * self.live // self.views


def read_records(connection: Connection) -> list[SegmentRecord]:
    return [SegmentRecord(*row) for row in connection.execute("SELECT * FROM segments ORDER BY first_view")]


def stale_ids(connection: Connection) -> set[int]:
    """Return the segments that are to be rewritten although they have lost no view."""
    return {segment for (segment,) in connection.execute("SELECT segment FROM stale_segments")}


def forget(connection: Connection, records: Sequence[SegmentRecord]) -> None:
    connection.execute(f"DELETE FROM segments WHERE id {AMONG}", [as_list(record.id for record in records)])


def map_arrays(folder: Path, record: SegmentRecord, verify: bool) -> dict[str, np.ndarray]:
    """Map a segment's arrays, read-only. `verify` reads the whole file first, to test its checksum."""
    try:
        with (folder / FOLDER_NAME / record.name).open("rb") as file:
            if os.fstat(file.fileno()).st_size != record.size:
                raise DamagedSegmentError("had the wrong size")
            if verify and _checksum(file) != record.checksum:
                raise DamagedSegmentError("had the wrong checksum")
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (FileNotFoundError, NotADirectoryError):
        raise DamagedSegmentError("was missing") from None
    try:
        return dict(_laid_out(mapping, record.layout))
    except (ValueError, TypeError, SyntaxError):
        raise DamagedSegmentError(WRONG_LAYOUT) from None


def _laid_out(mapping: mmap.mmap, layout: str) -> Iterator[tuple[str, np.ndarray]]:
    """The layout has no checksum, but its arrays must follow each other to the end of the file."""
    end = 0
    for name, (offset, dtype, shape) in json.loads(layout).items():
        array = np.frombuffer(mapping, dtype, math.prod(shape), offset).reshape(shape)
        if offset != (0 if name == _WORDS else end + -end % _ALIGNMENT) or not array.dtype.isnative:
            raise ValueError(name)
        end = offset + array.nbytes
        yield name, array
    if end != len(mapping):
        raise ValueError(end)


def checksums_of(arrays: Mapping[str, np.ndarray]) -> BlockChecksums | None:
    if _SUMS not in arrays:
        return None
    return BlockChecksums(arrays[_WORDS], arrays[_SUMS], functools.partial(request_pages, arrays[_WORDS]))


class SegmentWriter:
    """Writes a segment into an open file. Large arrays are filled in place, so that memory stays bounded."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._layout: dict[str, tuple[int, str, tuple[int, ...]]] = {}
        self._maps: list[np.memmap] = []

    def allocate(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """Return a zeroed array that is part of the file."""
        offset = self._begin(name, shape, np.dtype(dtype))
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        if n_bytes == 0:
            return np.zeros(shape, dtype)
        # Writing claims the space now. A full disk found later, through the map, would kill the process.
        zeros = memoryview(bytes(_CHUNK_BYTES))
        for start in range(0, n_bytes, _CHUNK_BYTES):
            self._file.write(zeros[: n_bytes - start])
        self._file.flush()
        self._maps.append(np.memmap(self._file, np.dtype(dtype), "r+", offset, shape))
        return np.asarray(self._maps[-1])

    def finish(self, arrays: Mapping[str, np.ndarray]) -> tuple[int, int, str]:
        """Write the arrays that were not allocated here, and sync. Return the size, checksum and layout."""
        for name, array in arrays.items():
            if name not in self._layout:
                self._begin(name, array.shape, array.dtype)
                self._file.write(np.ascontiguousarray(array).reshape(-1).data)
        while self._maps:
            self._maps.pop().flush()
        if self._file.seek(0, os.SEEK_END) > SMALL_BYTES:
            self._write_checksums()
        size = self._file.seek(0, os.SEEK_END)
        self._file.flush()
        os.fsync(self._file.fileno())
        return size, _checksum(self._file), json.dumps(self._layout)

    def _write_checksums(self) -> None:
        """Fill the last block, and append the checksum of each."""
        self._file.write(bytes(-self._file.tell() % BLOCK_BYTES))
        self._layout[_WORDS] = (0, "<u8", (self._file.tell() // 8,))
        self._file.seek(0)
        chunks = enumerate(iter(lambda: self._file.read(_CHUNK_BYTES), b""))
        step = _CHUNK_BYTES // BLOCK_BYTES
        sums = np.concatenate([block_checksums(np.frombuffer(data, "<u8"), n * step) for n, data in chunks])
        self._begin(_SUMS, sums.shape, sums.dtype)
        self._file.write(sums.data)

    def _begin(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> int:
        self._file.write(bytes(-self._file.seek(0, os.SEEK_END) % _ALIGNMENT))
        self._layout[name] = (self._file.tell(), dtype.str, shape)
        return self._file.tell()


def _checksum(file: BinaryIO) -> int:
    file.seek(0)
    checksum = 0
    while chunk := file.read(_CHUNK_BYTES):
        checksum = zlib.crc32(chunk, checksum)
    return checksum
