"""Compiling on several cores. Processes share the work through the cache, where each claims what it makes."""

import gc
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numba.core.errors import NumbaError

from seenit.errors import SeenitError
from seenit.jit import compiling
from seenit.jit.cache_files import CacheFile
from seenit.jit.listing import ListedKernel, listed_kernels, name_of
from seenit.system.folders import is_locked
from seenit.system.processes import start_module
from seenit.system.threads import usable_cores

_HERE = Path(__file__).parent
_MOST_PROCESSES = 8  # each takes 300 MB, and more would only wait for the largest kernels
_MOST_UNASKED = 4
_LIKELY_NEXT = {"add": ["search"]}

_helped: set[str] = set()  # the jobs for which this process has started helpers
_thread = threading.local()


@dataclass(frozen=True)
class _Task:
    dispatcher: Any
    signature: tuple[Any, ...]

    @property
    def file(self) -> CacheFile | None:
        """On numba's public path, where numba keeps the cache, this is None."""
        return self.dispatcher.file_of(self.signature) if compiling.internals else None

    def is_free(self) -> bool:
        return (file := self.file) is not None and not file.exists() and not file.is_claimed()

    def run(self) -> bool:
        """Compile or load it, and say whether its listed types still fit it."""
        with _following_the_list(), suppress(NumbaError, TypeError):
            self.dispatcher.compile(self.signature)
            return True
        return False


def compile_listed(processes: int, progress: Callable[[int, int], None]) -> tuple[int, int]:
    """Return how many kernels are ready, and how many of those were missing."""
    compiling.notice.given = True
    tasks = list(_tasks(listed_kernels()))
    missing = {task: file for task in tasks if (file := task.file) and not file.exists()}
    if not all(file.folder for file in missing.values()):
        raise SeenitError("No folder can keep the kernels: name a writable one in NUMBA_CACHE_DIR.")
    helpers = [_start_helper() for _ in range(1, min(processes, _MOST_PROCESSES, len(missing)))]
    try:
        for task in filter(_Task.is_free, missing):
            progress(sum(file.exists() for file in missing.values()), len(missing))
            task.run()
        ready = [task for task in tasks if task.run()]  # waits for the helpers, and mends damaged files
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()
    made = [missing[task] for task in ready if task in missing]
    if unsaved := next((file for file in made if not file.exists()), None):
        raise SeenitError(f"The kernels could not be saved in {unsaved.folder}: make room on its disk.")
    return len(ready), len(made)


def share_compiling(function: Callable[..., Any], file: CacheFile) -> None:
    """A kernel is missing. Set the other cores to the rest of its job, and join in while another has it."""
    job = next((each.job for each in listed_kernels() if each.name == name_of(function)), None)
    if job is None or file.folder is None or getattr(_thread, "following", False):
        return
    if job not in _helped:
        _helped.add(job)
        with suppress(OSError, NotImplementedError):  # with no locks or no more processes, it works alone
            _start_unasked_helpers([job, *_LIKELY_NEXT.get(job, [])], replace(file, source=_HERE).folder)
    for task in _tasks(_needed_by([job])):
        if not file.is_claimed():
            break
        if task.is_free():
            task.run()


def _start_unasked_helpers(jobs: list[str], seats: Path | None) -> None:
    """They finish even if this process ends first, so that the next command finds its kernels ready.

    Each holds a seat, which bounds their number however many processes miss a kernel at once.
    """
    if seats:
        for number in range(1, min(usable_cores(), _MOST_UNASKED)):
            if not is_locked(seat := seats / f"helper-{number}.lock"):
                threading.Thread(target=_start_helper(str(seat), *jobs).wait, daemon=True).start()


def _start_helper(*arguments: str) -> "subprocess.Popen[bytes]":
    nowhere = subprocess.DEVNULL  # whoever reads our output must not have to wait for a helper's end
    return start_module(__name__, *arguments, stdin=nowhere, stdout=nowhere, stderr=nowhere)


def _needed_by(jobs: Sequence[str]) -> list[ListedKernel]:
    return [each for job in jobs for each in listed_kernels() if each.job == job]


def _tasks(kernels: Sequence[ListedKernel]) -> Iterator[_Task]:
    for each in kernels:
        with suppress(ImportError, AttributeError, NumbaError):  # the list is older than the source
            yield _Task(each.dispatcher, each.signature)


@contextmanager
def _following_the_list() -> Iterator[None]:
    _thread.following = True
    try:
        yield
    finally:
        _thread.following = False


def _help(seat: str | None = None, *jobs: str) -> None:
    import filelock

    with filelock.FileLock(seat, timeout=0) if seat else nullcontext():
        for task in filter(_Task.is_free, _tasks(_needed_by(jobs) if jobs else listed_kernels())):
            task.run()


if __name__ == "__main__":
    from seenit.jit import warming  # the one that `compiling` knows

    gc.set_threshold(200_000)  # numba makes many objects and little garbage
    warming._help(*sys.argv[1:])
    os._exit(0)  # taking LLVM down is slow
