"""Describing the photos of a long `add` in worker processes.

About a millisecond of each photo is Python between kernels, and threads hand the GIL over some 40 times in
it. A worker takes most of a second to start, so this process carries on until it is ready. Whatever a worker
fails at is done here again, so workers never change the outcome.
"""

import gc
import json
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from seenit.codes.model import Model
from seenit.codes.rating import Rating
from seenit.codes.views import View
from seenit.collection.describing import Seen, describe_if_plain
from seenit.errors import InputError, RemoteError
from seenit.ingest.preparing import Preparer, attempt, bytes_of
from seenit.ingest.sources import holds_video
from seenit.records.items import Outcome, Upload
from seenit.system.processes import Message, Worker, serve

if TYPE_CHECKING:
    from seenit.collection.local import Collection

LONG_RUN = 300  # photos: workers start once this many have been described, or sooner if as many are expected
IDLE_S = 30.0  # after which they end
_EARLY_START = 16  # photos to describe before that early start, since most files may prove unchanged
_MOST_WORKERS = 7  # each holds its own copy of numba and of the model
_TINY_BYTES = 4000  # such a file is nearly all Python, so two threads are slower than one


class ExtractionPool(Preparer):
    """Prepares for `jobs` threads. In a long run, all but one of them hand their photos to a worker."""

    _collection: "Collection"

    def __init__(self, collection: "Collection", jobs: int, expected: int) -> None:
        super().__init__(collection)
        can_start = bool(sys.executable) and not getattr(sys, "frozen", False)  # a frozen app has no `-m`
        self._count = min(jobs - 1, _MOST_WORKERS) * can_start
        self._enough = _EARLY_START if expected >= LONG_RUN else LONG_RUN
        self._described, self._starting = 0, False
        self._workers: list[Worker] = []
        self._idle: deque[Worker] = deque()
        self._keeper: threading.Thread | None = None
        self._closed = threading.Event()
        self._lock, self._turn = threading.Lock(), threading.Lock()

    def prepare_all(self, chunk: Sequence[Upload | Outcome]) -> list[Any]:
        uploads = [each for each in chunk if isinstance(each, Upload) and _can_be_sent(each)]
        self._count_in(len(uploads))
        seen = dict(zip(uploads, self._ask_a_worker(uploads), strict=False)) if uploads else {}
        tiny = sum(map(bytes_of, uploads)) < _TINY_BYTES * len(uploads)
        in_turn = uploads and not seen and (tiny or self._starting)  # leave the cores to starting workers
        with self._turn if in_turn else nullcontext():
            return [attempt(partial(self._prepare, seen), each) for each in chunk]

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            keeper = self._keeper
        for worker in list(self._workers):
            worker.process.kill()  # it holds nothing, and may still be starting
        if keeper is not None:
            keeper.join()
        while self._workers:
            self._workers.pop().close()

    def _prepare(self, seen: dict[Upload, Seen | None], upload: Upload) -> Any:
        return self._collection.prepare(upload, seen.get(upload))

    def _ask_a_worker(self, uploads: Sequence[Upload]) -> list[Seen | None]:
        with suppress(IndexError, RemoteError):  # none is idle, or it has stopped
            worker = self._idle.pop()
            reply = worker.ask(_job([upload.photo for upload in uploads]))
            self._idle.append(worker)
            return _seen_in(reply)
        return []

    def _count_in(self, photos: int) -> None:
        with self._lock:
            self._described += photos
            due = self._count and self._described >= self._enough
            if due and self._keeper is None and not self._closed.is_set():
                before, self._starting = len(self._workers), True
                with suppress(OSError):
                    self._workers.extend(Worker(__name__) for _ in range(self._count))
                self._keeper = threading.Thread(target=self._keep, args=[self._workers[before:]], daemon=True)
                self._keeper.start()

    def _keep(self, started: Sequence[Worker]) -> None:
        """Warm the workers, and end them when the photos stop coming."""
        model = self._collection.model.to_bytes()
        for worker in started:
            with suppress(RemoteError):
                worker.ask([model])
                self._idle.append(worker)
        before, self._starting = None, False
        while before != self._described:
            before = self._described
            self._closed.wait(IDLE_S)
        with self._lock, suppress(IndexError):
            self._keeper, self._described = None, 0
            while worker := self._idle.pop():
                self._workers.remove(worker)
                worker.close()


def _can_be_sent(upload: Upload) -> bool:
    is_plain = upload.outline is None and upload.detail is None
    return is_plain and isinstance(upload.photo, bytes | os.PathLike) and not holds_video(upload)


def _job(photos: Sequence[Any]) -> Message:
    """Two parts for each photo: its path, or else nothing and then its bytes."""
    pairs = ((b"", photo) if isinstance(photo, bytes) else (os.fsencode(photo), b"") for photo in photos)
    return [part for pair in pairs for part in pair]


def _reply(seen: Sequence[Seen | None]) -> Message:
    """JSON with a row for each photo, and then each one's thumbnail and channels."""
    rows: list[Any] = []
    parts: list[bytes] = []
    for each in seen:
        (view,) = each.views if each else (None,)
        about = each and (each.position, each.note)
        rows.append(view and (view.size, [*view.channels], vars(view.rating), view.fingerprint, about))
        parts += [view.thumbnail or b"", *view.channels.values()] if view else []
    return [json.dumps(rows).encode(), *parts]


def _seen_in(reply: Message) -> list[Seen | None]:
    parts = iter(reply[1:])

    def seen(size: Any, names: list[str], rating: Any, fingerprint: int, about: Any) -> Seen:
        thumbnail, channels = next(parts), {name: next(parts) for name in names}
        view = View(tuple(size), channels, thumbnail, Rating(**rating), fingerprint)
        position, note = about
        return Seen([view], position and tuple(position), note)

    return [row and seen(*row) for row in json.loads(reply[0])]


def _work(jobs: Iterator[Message]) -> Iterator[Message]:
    """The first job is the model."""

    def seen(path: bytes, content: bytes) -> Seen | None:
        with suppress(InputError):
            photo = os.fsdecode(path) or content
            return describe_if_plain(model, photo)
        return None

    for (stored,) in jobs:
        model = Model.from_bytes(stored)
        describe_if_plain(model, np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8))
        gc.freeze()
        yield []
        yield from (_reply(list(map(seen, job[::2], job[1::2]))) for job in jobs)


if __name__ == "__main__":
    logging.disable()  # the parent process logs the same warnings
    serve(_work)
