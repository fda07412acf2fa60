"""What a job costs: the CPU time of every process that works on it, or the time that passes."""

import os
import resource
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

Clock = Callable[[], float]  # in milliseconds


def wall_clock() -> float:
    return 1000 * time.perf_counter()


def cpu_clock(others: Iterable[psutil.Process] = (), own: bool = True) -> Clock:
    """Count `others` with their descendants and, if `own`, this process with its workers and its commands."""
    others = list(others)

    def read() -> float:
        seconds = sum(map(_with_descendants, others))
        if own:
            workers = (each for each in psutil.Process().children() if _is_worker(each))
            ended = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds += sum(map(_with_descendants, workers)) + ended.ru_utime + ended.ru_stime
        return 1000 * seconds

    return _with_own_time(read) if own else read


def _with_own_time(read: Clock) -> Clock:
    """Add this process's time, but not what reading the clock takes."""
    reading_s = 0.0

    def total() -> float:
        nonlocal reading_s
        started = time.process_time()
        ms = read() + 1000 * (started - reading_s)
        reading_s += time.process_time() - started
        return ms

    return total


def _is_worker(child: psutil.Process) -> bool:
    """The benchmark's other children are the server and Playwright's driver."""
    with suppress(psutil.Error):
        return not {"serve", "run-driver"} & set(child.cmdline())
    return False


def _with_descendants(root: psutil.Process) -> float:
    seconds = 0.0
    with suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error, OSError):  # it has just ended, and its parent is charged for it
                times = process.cpu_times()
                exact = time.clock_gettime(~process.pid << 3 | 2)  # Linux's clock_getcpuclockid
                seconds += exact + times.children_user + times.children_system
    return seconds


def browser_processes() -> list[psutil.Process]:
    """Return what Playwright's driver has started."""
    children = psutil.Process(os.getpid()).children()
    return [each for child in children if "run-driver" in child.cmdline() for each in child.children()]
