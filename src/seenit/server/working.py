"""Running a request's work on a thread: it stops if the caller goes, and counts against their rate limit."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import ContextVar
from typing import TypeVar

from starlette.requests import ClientDisconnect, HTTPConnection, Request

from seenit.server.rates import SEARCH_S, allowance_of, too_fast
from seenit.system.cancelling import cancelled_by

Made = TypeVar("Made")

caller: ContextVar[HTTPConnection | None] = ContextVar("caller", default=None)

_LISTEN_S = 0.25
_FORGIVEN_S = 1.0  # of debt, so that a search which was let in is not refused for a slightly slow one


async def run_for_caller(threads: Executor, work: Callable[[], Made], shared: bool = False) -> Made:
    """The request's body must have been read. `shared` work goes on, since others may wait for it."""
    connection, stop, took_s = caller.get(), threading.Event(), 0.0
    request = connection if isinstance(connection, Request) else None
    allowance = allowance_of(connection) if connection else None

    def run() -> Made:
        nonlocal took_s
        # A visitor may have queued many long jobs before the first was counted.
        if request and allowance and (wait_s := allowance.searches.wait_s()) > _FORGIVEN_S:
            raise too_fast(wait_s)
        started = time.perf_counter()
        try:
            with cancelled_by(stop):
                return work()
        finally:
            took_s = time.perf_counter() - started

    queued = threads.submit(run)
    done = asyncio.wrap_future(queued)
    try:
        while (await asyncio.wait([done], timeout=_LISTEN_S))[1]:
            if request and not shared and await request.is_disconnected():
                stop.set()
                queued.cancel()
                await asyncio.gather(done, return_exceptions=True)  # it may be reading the request's files
                raise ClientDisconnect
        return done.result()
    finally:
        stop.set()
        done.cancel()
        if allowance:
            paid = request is not None and request.method == "POST"
            allowance.searches.take(max(0, took_s / SEARCH_S - paid))
