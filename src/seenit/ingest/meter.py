"""Telling a caller how far an `add` has come, from any of its threads, one call at a time."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from seenit.records.items import Outcome, Progress

_QUIET_S = 0.2  # between two reports from within videos


class Meter:
    def __init__(self, total: int, progress: Callable[[Progress], None] | None) -> None:
        self._done, self._total, self._progress = 0, total, progress
        self._efforts: dict[str | None, float] = {}  # of the files that are not yet counted, by source
        self._all_effort = self._spent = 0.0
        self._shares: dict[str | None, float] = {}  # of the videos that are not yet counted
        self._lock = threading.RLock()
        self._stopped = False
        self._failure: Exception | None = None  # what `progress` raised in the middle of a video
        self.tell()

    def weigh(self, efforts: dict[str | None, float]) -> None:
        """Say what each file will take. Otherwise all count the same."""
        self._efforts, self._all_effort = efforts, sum(efforts.values())

    def count(self, outcomes: tuple[Outcome, ...]) -> None:
        with self._lock:
            self._done += len(outcomes)
            self._total = max(self._total, self._done)
            for outcome in outcomes:
                self._shares.pop(outcome.source, None)
                self._spent += self._efforts.pop(outcome.source, 0)
            self.tell(outcomes)

    def watch(self, source: str | None, share: float) -> None:
        """Note how much of a video is done. After `stop`, this ends the work on it."""
        if self._stopped:
            raise CancelledError
        with self._lock:
            self._shares[source] = share
            if time.monotonic() - self._told >= _QUIET_S:
                try:
                    self.tell()
                except Exception as error:  # it must end the run, not pass for a fault of the file
                    self._failure = error
                    raise CancelledError from error

    def tell(self, outcomes: tuple[Outcome, ...] = ()) -> None:
        self._told = time.monotonic()
        if self._progress:
            self._progress(Progress(self._done, self._total, outcomes, self._share()))

    @contextmanager
    def raising_failures(self) -> Iterator[None]:
        """Raise what `progress` did, in place of the cancellation that it caused."""
        try:
            yield
        except CancelledError:
            if self._failure is None:
                raise
            raise self._failure from None

    def stop(self) -> None:
        self._stopped = True

    def _share(self) -> float:
        if not self._all_effort or self._done == self._total:
            return min((self._done + sum(self._shares.values())) / max(self._total, 1), 1.0)
        underway = sum(share * self._efforts.get(source, 0) for source, share in self._shares.items())
        return min((self._spent + underway) / self._all_effort, 1.0)
