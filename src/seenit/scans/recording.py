"""Writing scans to the log on a thread of its own, so that no search waits for the log or fails with it."""

import functools
import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from seenit.records.options import SearchRequest
from seenit.records.results import Box, Hit, Result
from seenit.scans import storage
from seenit.scans.records import Scan, ScanKind
from seenit.store.database import Database

if TYPE_CHECKING:
    from pydantic import TypeAdapter

KEPT_SIDE, _KEPT_QUALITY = 1024, 82  # an object of two thirds of the frame still has the engine's 640 pixels
MAX_QUEUED, MAX_QUEUED_BYTES = 10_000, 64_000_000  # past these, scans and their photos are left out
_LEAST_AREA, _MOST_AREA = (
    0.02,
    0.9,
)  # of the photo: an item placed otherwise says little of where the object is
_GATHER_S = 1.0  # scans of this long share one commit
_TIDY_S = 600.0  # how often an idle server erases what has grown too old

_log = logging.getLogger("seenit")


@dataclass(frozen=True)
class NotedSearch:
    time: float
    kind: ScanKind
    sent: bytes | None
    request: SearchRequest
    answer: Result | bytes


class ScanRecorder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._queued: list[NotedSearch] = []
        self._queued_bytes = 0
        self._queue_lock, self._writing = threading.Lock(), threading.Lock()
        self._arrived, self._closing = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        with self._queue_lock:
            if self._thread is None and not self._database.read_only:
                self._closing = threading.Event()  # its own, as the thread before it may still be ending
                self._thread = threading.Thread(
                    target=self._work, args=[self._closing], name="seenit-scans", daemon=True
                )
                self._thread.start()

    def note(self, kind: ScanKind, sent: bytes, request: SearchRequest, answer: Result | bytes) -> None:
        self.start()
        with self._queue_lock:
            if self._thread is None or len(self._queued) >= MAX_QUEUED:
                return
            fits = self._queued_bytes + len(sent) <= MAX_QUEUED_BYTES
            self._queued.append(NotedSearch(time.time(), kind, sent if fits else None, request, answer))
            self._queued_bytes += fits * len(sent)
        self._arrived.set()

    def flush(self) -> None:
        """Write what is queued, and erase what is past the limits. A failure loses those scans only."""
        with self._writing:
            with self._queue_lock:
                batch, self._queued, self._queued_bytes = self._queued, [], 0
            try:
                if self._database.exists and not self._database.read_only:
                    self._write(batch)
            except Exception as error:
                _log.warning(
                    "The scan log could not be written, and leaves out %d scans. %s", len(batch), error
                )

    def close(self) -> None:
        with self._queue_lock:
            thread, closing, self._thread = self._thread, self._closing, None
        if thread is not None:
            closing.set()
            self._arrived.set()
            thread.join()

    def _work(self, closing: threading.Event) -> None:
        while not closing.is_set():
            self._arrived.wait(_TIDY_S)
            closing.wait(_GATHER_S)
            self._arrived.clear()
            self.flush()
        self.flush()

    def _write(self, batch: list[NotedSearch]) -> None:
        with self._database.read() as connection:
            settings, over = (
                storage.read_settings(connection),
                storage.is_over_limits(connection, time.time()),
            )
        rows = [_row_of(each, settings.pictures) for each in batch if settings.enabled]
        if rows or over:
            with self._database.write() as connection:
                for row in rows:
                    storage.insert(connection, *row)
                storage.trim(connection, time.time())


def _row_of(noted: NotedSearch, with_content: bool) -> tuple[Scan, Sequence[Hit], bytes | None]:
    result = noted.answer if isinstance(noted.answer, Result) else _reader().validate_json(noted.answer)
    hits = [hit for hit in result.hits if hit.verified or result.verdict == "likely"] or result.related
    about = noted.time, noted.kind, result.verdict, result.confidence, (), bool(noted.request.filter)
    scan = Scan(0, *about, "open" if result.verdict in ("none", "ambiguous") else "answered")
    content = noted.sent if with_content else None
    if content is not None and noted.kind == "photo":
        scan, content = _with_photo(scan, content, noted.request.box, hits[0] if hits else None)
    return scan, hits, content


def _with_photo(scan: Scan, sent: bytes, box: Box | None, closest: Hit | None) -> tuple[Scan, bytes]:
    """Keep only the part that was asked about. Encoding it anew also leaves out its position and camera."""
    import numpy as np

    from seenit.features.geometry import area_of, corners_of
    from seenit.media.photos import read_photo, thumbnail

    photo = read_photo(sent, KEPT_SIDE, box)
    height, width = photo.rgb.shape[:2]
    corners = corners_of((0, 0, width, height)) if box else None
    if closest and closest.outline and closest.start_s is None:
        placed = (np.array(closest.outline) - photo.region[:2]) * (width / photo.region[2])
        inside = placed.clip(0, (width, height))
        if _LEAST_AREA < area_of(inside) / (width * height) < _MOST_AREA:
            corners = inside
    outline = None if corners is None else tuple(map(tuple, corners.astype(float).round(1).tolist()))
    return replace(scan, size=(width, height), outline=outline), thumbnail(photo, KEPT_SIDE, _KEPT_QUALITY)


@functools.cache
def _reader() -> "TypeAdapter[Result]":
    from pydantic import TypeAdapter

    return TypeAdapter(Result)
