"""Searching in processes of their own.

Threads take turns at the Python between the kernels, which costs a fifth of two cores and more of many.
A decoder that crashes on an upload also takes only its worker with it.

A job is a line of JSON and then the photo's bytes; the reply is a line of JSON. A worker ends with its input,
so none outlives the server, however that stops.
"""

import contextlib
import gc
import os
import queue
import subprocess
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, cast

from pydantic import TypeAdapter

from seenit.collection import Collection
from seenit.errors import KINDS, RemoteError, SeenitError, kind_of
from seenit.options import SearchRequest
from seenit.search.results import Result
from seenit.threads import usable_cores

_MOST_BY_DEFAULT = 8  # each holds its own copy of numba and of the model


@dataclass(frozen=True)
class _Job:
    request: SearchRequest
    photo_bytes: int


@dataclass(frozen=True)
class _Reply:
    result: Result | None = None
    kind: str = ""  # or else the name of an error, and its message
    message: str = ""


_JOB, _REPLY = TypeAdapter(_Job), TypeAdapter(_Reply)


class _Worker:
    def __init__(self, folder: Path) -> None:
        command = [sys.executable, "-P", "-m", __name__, str(folder)]
        # In a group of its own, so that Ctrl+C reaches only the server, which then finishes its searches.
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
        )
        self._jobs, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)

    def wait_until_warm(self) -> Self:
        self._read_line()
        return self

    def search(self, photo: bytes, request: SearchRequest) -> Result:
        with contextlib.suppress(OSError):  # a worker that has stopped gives no reply either
            self._jobs.writelines([_JOB.dump_json(_Job(request, len(photo))), b"\n", photo])
            self._jobs.flush()
        reply = _REPLY.validate_json(self._read_line())
        if reply.result is None:
            raise KINDS[reply.kind](reply.message)
        return reply.result

    def close(self) -> None:
        self.process.communicate()

    def _read_line(self) -> bytes:
        if not (line := self._replies.readline()).endswith(b"\n"):
            raise RemoteError(f"A search process stopped, with status {self.process.wait()}: try again.")
        return line


class SearchWorkers:
    """Warm processes that search a folder, by default one a core. Threads may share them."""

    def __init__(self, folder: Path, count: int | None = None) -> None:
        count = count or min(usable_cores(), _MOST_BY_DEFAULT)
        self._folder = folder
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()  # the last one used has the warmest caches
        for worker in [_Worker(folder) for _ in range(count)]:
            self._idle.put(worker.wait_until_warm())

    def run_search(self, photo: bytes, request: SearchRequest) -> Result:
        worker = self._idle.get()
        try:
            if worker.process.poll() is not None:
                worker = _Worker(self._folder).wait_until_warm()
            return worker.search(photo, request)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


def _work(folder: str) -> None:
    jobs, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply

    def send(line: bytes) -> None:
        replies.write(line + b"\n")
        replies.flush()

    with contextlib.suppress(BrokenPipeError), replies, Collection(folder, create=False) as collection:
        collection.warm()
        gc.freeze()
        send(b"")
        for job in map(_JOB.validate_json, jobs):
            send(_REPLY.dump_json(_answer(collection, jobs.read(job.photo_bytes), job.request)))


def _answer(collection: Collection, photo: bytes, request: SearchRequest) -> _Reply:
    try:
        return _Reply(collection.run_search(photo, request))
    except SeenitError as error:
        return _Reply(kind=kind_of(error), message=str(error))
    except Exception:
        traceback.print_exc()
        return _Reply(kind="RemoteError", message="The search failed: the server's log has the details.")


if __name__ == "__main__":
    _work(sys.argv[1])
