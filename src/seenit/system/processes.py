"""Worker processes, for work that holds the GIL too much to scale on threads.

A worker is `python -m MODULE`, so the caller's script is not run again and needs no `__main__` guard. A
message is a line of lengths and then that many parts. A worker ends with its input, so none outlives the
process that started it, however that stops.
"""

import contextlib
import itertools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, cast

from seenit.errors import RemoteError

Message = Sequence[bytes]

_PIPE_BYTES = 2**20
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


def start_module(module: str, *arguments: str, **streams: Any) -> "subprocess.Popen[bytes]":
    """Run `python -m MODULE` with this process's import path."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        process_group=0,  # so that Ctrl+C reaches only its parent, which then finishes in good order
        **streams,
    )


class Worker:
    """A process whose module calls `serve`. It is for one thread at a time."""

    def __init__(self, module: str) -> None:
        self.process = start_module(module, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._jobs, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        for pipe in (self._jobs, self._replies):
            _widen(pipe)

    def ask(self, job: Message) -> Message:
        with contextlib.suppress(OSError):  # a worker that has stopped gives no reply either
            _write(self._jobs, job)
        if (reply := _read(self._replies)) is None:
            raise RemoteError(f"A worker process stopped, with status {self.process.wait()}: try again.")
        return reply

    def close(self) -> None:
        """Let it finish, and wait for it."""
        self.process.communicate()


def serve(work: Callable[[Iterator[Message]], Iterator[Message]]) -> None:
    """Be a worker. `work` yields a reply to each job."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply
    with contextlib.suppress(BrokenPipeError), replies:
        for reply in work(iter(lambda: _read(sys.stdin.buffer), None)):
            _write(replies, reply)


def _widen(pipe: IO[bytes]) -> None:
    """Let a message pass in one go, and not 64 KB at a time with a change of process for each."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):  # past the user's quota
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _write(pipe: IO[bytes], message: Message) -> None:
    lengths = b" ".join(b"%d" % len(part) for part in message)
    pipe.write(b"".join([lengths, b"\n", *message]))
    pipe.flush()


def _read(pipe: IO[bytes]) -> Message | None:
    """Return the next message, or None if the other end has stopped."""
    if not (line := pipe.readline()).endswith(b"\n"):
        return None
    bounds = list(itertools.accumulate(map(int, line.split()), initial=0))
    body = pipe.read(bounds[-1])
    return [body[start:end] for start, end in itertools.pairwise(bounds)] if len(body) == bounds[-1] else None
