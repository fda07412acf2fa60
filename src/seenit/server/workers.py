"""Searching in processes of their own.

Threads take turns at the Python between the kernels, which costs a fifth of two cores and more of many.
A decoder that crashes on an upload also takes only its worker with it.
"""

import gc
import os
import queue
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from seenit.collection import Collection
from seenit.errors import KINDS, SeenitError, kind_of
from seenit.options import SearchRequest
from seenit.processes import Message, Worker, serve
from seenit.search.results import Result
from seenit.threads import usable_cores

_MOST_BY_DEFAULT = 8  # each holds its own copy of numba and of the model


@dataclass(frozen=True)
class _Reply:
    result: Result | None = None
    kind: str = ""  # or else the name of an error, and its message
    message: str = ""


_REQUEST, _REPLY = TypeAdapter(SearchRequest), TypeAdapter(_Reply)


class SearchWorkers:
    """Warm processes that search a folder, by default one a core. Threads may share them."""

    def __init__(self, folder: Path, count: int | None = None) -> None:
        count = count or min(usable_cores(), _MOST_BY_DEFAULT)
        self._folder = folder
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()  # the last one used has the warmest caches
        with ThreadPoolExecutor(count) as pool:
            for worker in pool.map(self._warmed, [Worker(__name__) for _ in range(count)]):
                self._idle.put(worker)

    def run_search(self, photo: bytes, request: SearchRequest) -> Result:
        worker = self._idle.get()
        try:
            if worker.process.poll() is not None:
                worker = self._warmed(Worker(__name__))
            (answer,) = worker.ask([_REQUEST.dump_json(request), photo])
        finally:
            self._idle.put(worker)
        if (reply := _REPLY.validate_json(answer)).result is None:
            raise KINDS[reply.kind](reply.message)
        return reply.result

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
                yield [_REPLY.dump_json(_answer(collection, photo, _REQUEST.validate_json(request)))]


def _answer(collection: Collection, photo: bytes, request: SearchRequest) -> _Reply:
    try:
        return _Reply(collection.run_search(photo, request))
    except SeenitError as error:
        return _Reply(kind=kind_of(error), message=str(error))
    except Exception:
        traceback.print_exc()
        return _Reply(kind="RemoteError", message="The search failed: the server's log has the details.")


if __name__ == "__main__":
    serve(_work)
