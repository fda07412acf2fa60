"""How many threads to use, and what they share."""

import functools
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

Made = TypeVar("Made")

_ROOT = Path("/")


class Lazy(Generic[Made]):
    """Thread-safe lazy initialisation: the first call makes the value, and later calls return it."""

    def __init__(self, make: Callable[[], Made]) -> None:
        self._make, self._lock, self.made = make, threading.Lock(), False

    def __call__(self) -> Made:
        with self._lock:
            if not self.made:
                self._thing, self.made = self._make(), True
            return self._thing


def usable_cores() -> int:
    """Count the cores that this process can keep busy, which in a container may be few of the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, _cpu_quota(_ROOT)))


@functools.cache
def _cpu_quota(root: Path) -> float:
    """Return the cores' worth of time that Linux's control groups allow, as `docker run --cpus` sets it."""
    least = math.inf
    for files in _quota_files(root):
        with suppress(OSError, ValueError):  # no quota is no file, "max" or -1
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            least = min(least, quota / period) if quota > 0 else least
    return least


def _quota_files(root: Path) -> Iterator[list[Path]]:
    """A quota binds all groups below it. A container sees its own group as the top one."""
    with suppress(OSError):
        for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
            _, controllers, group = line.split(":", 2)
            own = PurePosixPath(group.lstrip("/"))
            for level in (own, *own.parents):
                if not controllers:  # version 2
                    yield [root / "sys/fs/cgroup" / level / "cpu.max"]
                elif "cpu" in controllers.split(","):
                    folder = root / "sys/fs/cgroup/cpu" / level
                    yield [folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"]
