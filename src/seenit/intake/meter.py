"""Telling a caller how far an `add` has come, from any of its threads, one call at a time."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError

from seenit.records import Outcome, Progress

_QUIET_S = 0.2  # between two reports from within videos


class Meter:
    def __init__(self, total: int, progress: Callable[[Progress], None] | None) -> None:
        self._done, self._total, self._progress = 0, total, progress
        self._shares: dict[str | None, float] = {}  # of the videos that are not yet counted, by source
        self._lock = threading.RLock()
        self._stopped = False
        self.tell()

    def count(self, outcomes: tuple[Outcome, ...]) -> None:
        with self._lock:
            self._done += len(outcomes)
            self._total = max(self._total, self._done)
            for outcome in outcomes:
                self._shares.pop(outcome.source, None)
            self.tell(outcomes)

    def watch(self, source: str | None, share: float) -> None:
        """Note how much of a video is done. After `stop`, this ends the work on it."""
        if self._stopped:
            raise CancelledError
        with self._lock:
            self._shares[source] = share
            if time.monotonic() - self._told >= _QUIET_S:
                self.tell()

    def tell(self, outcomes: tuple[Outcome, ...] = ()) -> None:
        self._told = time.monotonic()
        if self._progress:
            self._progress(Progress(self._done, self._total, outcomes, sum(self._shares.values())))

    def stop(self) -> None:
        self._stopped = True
