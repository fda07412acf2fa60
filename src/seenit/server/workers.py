"""Searching in processes of their own.

Threads contend for the GIL between kernels, which costs a fifth of two cores' throughput, and more of many.
A decoder that crashes on an upload also takes only its worker with it.
"""

import gc
import os
import queue
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import TypeAdapter

from seenit.collection.local import Collection
from seenit.errors import KINDS, SeenitError, kind_of
from seenit.records.options import SearchRequest
from seenit.server.answers import Answered
from seenit.system.processes import Message, Worker, serve
from seenit.system.threads import usable_cores

_MOST_BY_DEFAULT = 8  # each holds its own copy of numba and of the model
_REQUEST = TypeAdapter(SearchRequest)


class SearchWorkers:
    """Warm processes that search a folder, by default one a core. Threads may share them."""

    def __init__(self, folder: Path, count: int | None = None) -> None:
        count = count or min(usable_cores(), _MOST_BY_DEFAULT)
        self._folder = folder
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()  # the last one used has the warmest caches
        with ThreadPoolExecutor(count) as pool:
            for worker in pool.map(self._warmed, [Worker(__name__) for _ in range(count)]):
                self._idle.put(worker)

    def run_search(self, photo: bytes, request: SearchRequest) -> Answered:
        worker = self._idle.get()
        try:
            if worker.process.poll() is not None:
                worker = self._warmed(Worker(__name__))
            word, body = worker.ask([_REQUEST.dump_json(request), photo])
        finally:
            self._idle.put(worker)
        if (name := word.decode()) in KINDS:
            raise KINDS[name](body.decode())
        return Answered(name, body)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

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
        traceback.print_exc()
        return b"RemoteError", b"The search failed: the server's log has the details."


if __name__ == "__main__":
    serve(_work)
