"""How many threads to use, and what they share."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Made = TypeVar("Made")


class Lazy(Generic[Made]):
    """Call it for a thing that is made at the first call, and only once however many threads ask."""

    def __init__(self, make: Callable[[], Made]) -> None:
        self._make, self._lock, self.made = make, threading.Lock(), False

    def __call__(self) -> Made:
        with self._lock:
            if not self.made:
                self._thing, self.made = self._make(), True
            return self._thing


def usable_cores() -> int:
    """Count the cores that this process may run on, which in a container may be few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
