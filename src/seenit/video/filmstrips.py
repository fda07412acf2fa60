"""A video in very small grey pictures, eight a second. Keyframes say what it shows, and these say when.

They are stored in chunks of a few seconds. Each picture is coded as its difference from the one before, so
what stands still costs next to nothing.
"""

import math
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sqlite3 import Connection

import cv2
import numpy as np

from seenit.errors import CollectionError
from seenit.jit.arrays import F64, U8
from seenit.store.views import damage_text

RATE = 8  # pictures a second
_PIXELS = 64 * 36
_STEP = 2  # grey levels between two stored values
_DEAD_ZONE = 0.8  # steps by which a pixel must move to be coded anew, or noise would make it flicker
_CHUNK_S = 8.0
_HEADER = struct.Struct("<HHH")  # pictures, height, width


@dataclass(frozen=True, eq=False)
class FilmstripChunk:
    start_s: float
    end_s: float
    data: bytes

    def decoded(self) -> tuple[F64, U8]:
        """Return the (N,) times and the (N, h, w) pictures."""
        raw = zlib.decompress(self.data)
        shape = _HEADER.unpack_from(raw)
        offsets_ms = np.frombuffer(raw, "<u2", shape[0], _HEADER.size)
        levels = np.frombuffer(raw, np.uint8, offset=_HEADER.size + offsets_ms.nbytes).reshape(shape).copy()
        for number in range(1, len(levels)):  # several times as fast as `cumsum` along this axis
            levels[number] += levels[number - 1]
        return self.start_s + offsets_ms / 1000, levels * np.uint8(_STEP)


def shrunk(grey: U8) -> U8:
    """Reduce a frame to the size of a filmstrip's pictures."""
    scale = math.sqrt(_PIXELS / grey.size)
    size = max(round(grey.shape[1] * scale), 8), max(round(grey.shape[0] * scale), 8)
    twice = cv2.resize(grey, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(twice, (3, 3), 0)  # or fine detail would shimmer as the camera moves
    return cv2.resize(smooth, size, interpolation=cv2.INTER_AREA)  # type: ignore[return-value]


class FilmstripWriter:
    """Takes the frames of one stretch, and keeps its first, and the first in each eighth of a second."""

    def __init__(self) -> None:
        self._chunks: list[FilmstripChunk] = []
        self._times: list[float] = []
        self._levels: list[np.ndarray] = []
        self._end_s = 0.0

    def add(self, time_s: float, end_s: float, grey: U8) -> None:
        if not self._times or _slot(time_s) > _slot(self._times[-1]):
            wanted = shrunk(grey) / np.float32(_STEP)
            if self._times and (time_s - self._times[0] >= _CHUNK_S or wanted.shape != self._levels[0].shape):
                self._flush()
            levels = np.minimum(np.rint(wanted), 255 // _STEP)
            if self._levels:
                levels = np.where(np.abs(wanted - self._levels[-1]) < _DEAD_ZONE, self._levels[-1], levels)
            self._times.append(time_s)
            self._levels.append(levels)
        self._end_s = end_s

    def chunks(self) -> list[FilmstripChunk]:
        if self._times:
            self._flush()
        return self._chunks

    def _flush(self) -> None:
        levels = np.stack(self._levels).astype(np.uint8)
        offsets_ms = np.rint(1000 * (np.array(self._times) - self._times[0])).astype("<u2")
        differences = np.diff(levels, axis=0, prepend=np.uint8(0))
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        raw = _HEADER.pack(*levels.shape) + offsets_ms.tobytes() + differences.tobytes()
        self._chunks.append(
            FilmstripChunk(self._times[0], self._end_s, packer.compress(raw) + packer.flush())
        )
        self._times, self._levels = [], []


def _slot(time_s: float) -> int:
    return math.floor(time_s * RATE + 0.01)


def write_filmstrip(connection: Connection, item_id: int, chunks: Iterable[FilmstripChunk]) -> None:
    rows = ((item_id, each.start_s, each.end_s, zlib.crc32(each.data), each.data) for each in chunks)
    connection.executemany("INSERT INTO filmstrips VALUES (?, ?, ?, ?, ?)", rows)


def read_filmstrip(
    connection: Connection, item_id: int, start_s: float, end_s: float
) -> Iterator[FilmstripChunk]:
    """Yield, in order, the chunks that have pictures between two times."""
    query = """SELECT start_s, end_s, checksum, data FROM filmstrips
        WHERE item = ? AND start_s BETWEEN ? AND ? AND end_s > ? ORDER BY start_s"""
    for first_s, last_s, checksum, data in connection.execute(
        query, (item_id, start_s - _CHUNK_S, end_s, start_s)
    ):
        if zlib.crc32(data) != checksum:
            raise CollectionError(damage_text(f"Item {item_id}", "filmstrip"))
        yield FilmstripChunk(first_s, last_s, data)
