"""Stopping on SIGTERM or Ctrl+C: in good order, and within a bound."""

import logging
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import FrameType
from typing import Self

STOP_TIMEOUT_S = 10  # for requests in flight, which are then cancelled
TIDY_S = 5.0  # and then for what cannot be cancelled, and for closing the collection

_log = logging.getLogger(__name__)


class Shutdown:
    """Within it, either signal ends the block quietly. It is for the main thread.

    If the block outlasts the bound, the process exits. That is as safe as a kill: commits are atomic, and
    whoever opens the collection next finishes its upkeep.
    """

    def __init__(self, timeout_s: float = STOP_TIMEOUT_S) -> None:
        self._bound_s = timeout_s + TIDY_S
        self._events: queue.SimpleQueue[bool] = queue.SimpleQueue()  # the one that a signal handler may use
        self._begun = False
        self._last_steps = ExitStack()

    def begin(self) -> None:
        """Start the clock. It runs on after the block, as Python waits for threads at its exit."""
        self._begun = True
        self._events.put(True)

    def before_forced_exit(self, step: Callable[[], object]) -> None:
        self._last_steps.callback(step)

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, name="seenit-shutdown", daemon=True).start()
        self._before = signal.signal(signal.SIGTERM, self._interrupt)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> bool:
        self._events.put(False)
        if not self._begun:  # or a second signal could still change the exit status
            signal.signal(signal.SIGTERM, self._before)
        return kind is KeyboardInterrupt

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        """uvicorn has its own handler while it serves, and raises the signal again when it has stopped."""
        if not self._begun:
            self.begin()
            raise KeyboardInterrupt

    def _watch(self) -> None:
        if not self._events.get():
            return
        time.sleep(self._bound_s)
        _log.warning("Work was still under way after %g s, and is broken off.", self._bound_s)
        with suppress(Exception):
            self._last_steps.close()
        os._exit(0)
