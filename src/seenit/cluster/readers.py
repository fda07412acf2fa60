"""A video that is decoded and described on a worker, which need not share the file."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from distributed import get_worker

from seenit.cluster.workers import Hosted, WorkerLostError, Workers
from seenit.codes.model import Model
from seenit.errors import InputError
from seenit.media.files import unreadable
from seenit.video.keyframes import KeyframeBatch, KeyframeReader, Watch

Answer = TypeVar("Answer")

_CHUNK_BYTES = 16 * 2**20
_MAX_LOSSES = 4  # of workers, with no progress in between


class Spool:
    """The worker's end: a copy of the file, which is gone with this object or its process."""

    def __init__(self, model: Model) -> None:
        self._model, self._share, self._held = model, 0.0, ExitStack()
        self._batches: Iterator[KeyframeBatch] | None = None
        copy = tempfile.TemporaryFile(dir=get_worker().local_directory)  # noqa: SIM115
        self._file: Any = self._held.enter_context(copy)

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)

    def open(self, name: str | None) -> tuple[str, float | None, tuple[float, float] | None]:
        self._file.seek(0)
        self._reader = self._held.enter_context(KeyframeReader(self._file, name, 1, self._model))
        return self._reader.name, self._reader.duration_s, self._reader.position

    def next_batch(self, start_s: float) -> tuple[KeyframeBatch, float]:
        """Return the next keyframes, from `start_s` on if they are the first, and the share that is read."""
        self._batches = self._batches or self._reader.batches(start_s, self._watch)
        return next(self._batches), self._share

    def _watch(self, share: float) -> None:
        self._share = share

    def __del__(self) -> None:
        self._held.close()


class RemoteKeyframeReader(KeyframeReader):
    """If its worker dies, the file goes to another, which carries on after the last batch that came back."""

    def __init__(self, workers: Workers, source: str | os.PathLike[str] | BinaryIO, name: str | None) -> None:
        self._workers, self._held = workers, ExitStack()
        self._spool: Hosted | None = None
        self._given_name = os.fspath(source) if isinstance(source, str | os.PathLike) else name
        with ExitStack() as held:
            held.callback(self._release)
            try:
                named = isinstance(source, str | os.PathLike)
                self._file: Any = held.enter_context(Path(source).open("rb")) if named else source  # type: ignore[arg-type]
            except OSError as error:
                raise unreadable(str(source), error) from error
            self._with_retries(lambda spool: None)
            self._held = held.pop_all()

    def batches(self, start_s: float = 0.0, watch: Watch | None = None) -> Iterator[KeyframeBatch]:
        while True:
            batch, share = self._with_retries(lambda spool: spool.call("next_batch", start_s))  # noqa: B023
            if watch:
                watch(share)
            yield batch
            if batch.last:
                return
            start_s = batch.reached_s

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def _with_retries(self, work: Callable[[Hosted], Answer]) -> Answer:
        for _ in range(_MAX_LOSSES):
            try:
                return work(self._spool or self._send())
            except WorkerLostError:
                self._release()
        raise InputError(f"{self._given_name or 'The video'} stopped each worker that tried to read it.")

    def _send(self) -> Hosted:
        self._spool = spool = self._workers.host(None, Spool)
        self._file.seek(0)
        while chunk := self._file.read(_CHUNK_BYTES):
            spool.call("write", chunk)
        self.name, self.duration_s, self.position = spool.call("open", self._given_name)
        return spool

    def _release(self) -> None:
        if self._spool:
            self._spool.release()
        self._spool = None
