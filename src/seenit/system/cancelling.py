"""Cooperative cancellation. A thread cannot be stopped from outside, so long loops ask whether to go on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from seenit.errors import SeenitError

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class WorkCancelled(SeenitError):
    """It is no `InputError`, so that nothing mistakes it for a damaged file."""


@contextmanager
def cancelled_by(stop: threading.Event) -> Iterator[None]:
    """Make `check_cancelled` raise in this thread once `stop` is set."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def check_cancelled() -> None:
    if (stop := _stop.get()) is not None and stop.is_set():
        raise WorkCancelled("The work was stopped, as nobody waits for its answer.")
