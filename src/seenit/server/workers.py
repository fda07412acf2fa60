"""Searching in processes of their own.

Threads contend for the GIL between kernels, which costs a fifth of two cores' throughput, and more of many.
A decoder that crashes on an upload also takes only its worker with it.
"""

import gc
import logging
import os
import queue
import signal
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import TypeAdapter

from seenit.collection.local import Collection
from seenit.errors import KINDS, RemoteError, SeenitError, kind_of
from seenit.records.options import SearchRequest
from seenit.server.answers import Answered
from seenit.system.processes import Message, Worker, serve
from seenit.system.threads import usable_cores

_MOST_BY_DEFAULT = 8  # each holds its own copy of numba and of the model
_REQUEST = TypeAdapter(SearchRequest)
_FAULT = b"fault"

_log = logging.getLogger(__name__)


class SearchWorkers:
    """Warm processes that search a folder, by default one a core. Threads may share them."""

    def __init__(self, folder: Path, count: int | None = None) -> None:
        count = count or min(usable_cores(), _MOST_BY_DEFAULT)
        self._folder = folder
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()  # the last one used has the warmest caches
        self._workers = {Worker(__name__) for _ in range(count)}
        with ThreadPoolExecutor(count) as pool:
            try:
                for worker in pool.map(self._warmed, [*self._workers]):
                    self._idle.put(worker)
            except BaseException:  # such as a stop, which would otherwise wait for all of them to warm up
                self.kill()
                raise

    def run_search(self, photo: bytes, request: SearchRequest) -> Answered:
        worker = self._idle.get()
        try:
            if worker.process.poll() is not None:
                _log.warning("A worker stopped with status %d, and is replaced.", worker.process.returncode)
                self._workers.discard(worker)
                self._workers.add(worker := Worker(__name__))
                self._warmed(worker)
            word, body = worker.ask([_REQUEST.dump_json(request), photo])
        finally:
            self._idle.put(worker)
        if word == _FAULT:
            _log.error("A search failed.", extra={"trace": body.decode()})
            raise RemoteError("The search failed: the server's log has the details.")
        if (name := word.decode()) in KINDS:
            raise KINDS[name](body.decode())
        return Answered(name, body)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def kill(self) -> None:
        """End them even in the middle of a search."""
        for worker in [*self._workers]:
            worker.process.kill()

    def _warmed(self, worker: Worker) -> Worker:
        worker.ask([os.fsencode(self._folder)])
        return worker


def _work(jobs: Iterator[Message]) -> Iterator[Message]:
    """The first job names the folder. Each of the others is a request and a photo."""
    for (folder,) in jobs:
        with Collection(os.fsdecode(folder), create=False) as collection:
            collection.warm()
            gc.freeze()
            yield []
            for request, photo in jobs:
                yield _answer(collection, photo, _REQUEST.validate_json(request))


def _answer(collection: Collection, photo: bytes, request: SearchRequest) -> Message:
    """Return the verdict and the result, or else the kind of an error and its message."""
    try:
        verdict, result = Answered.by(collection.run_search, photo, request)
        return verdict.encode(), result
    except SeenitError as error:
        return kind_of(error).encode(), str(error).encode(errors="backslashreplace")
    except Exception:
        return _FAULT, traceback.format_exc().encode(errors="backslashreplace")


if __name__ == "__main__":
    # A service manager may signal every process, while the server still needs these to finish its requests.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    serve(_work)
