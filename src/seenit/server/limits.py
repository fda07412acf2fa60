"""Limits on request size and load. Past these, it refuses at once with 413 or 429."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seenit.server.problems import refusal
from seenit.server.rates import allowance_of, too_fast

MAX_JSON_BYTES = 16_000_000
MAX_UPLOAD_BYTES = 256_000_000  # a 200-megapixel phone writes JPEGs of 30 to 100 MB
MAX_WAITING = 256  # requests that carry work, being received, queued or answered
MAX_WAITING_BYTES = 1_000_000_000
MAX_VISITORS_BYTES = 300_000_000  # of those, for one visitor
MAX_STREAMS = 256  # WebSockets, each of which polls for replies twice a second
MAX_STREAM_MESSAGE_BYTES = 1_000_000
STALL_S = 60.0  # an upload that sends nothing for this long gives up its place


class Admission:
    """Counts the requests that carry work. It is used on the event loop only, so it needs no lock."""

    def __init__(self, max_waiting: int = MAX_WAITING) -> None:
        self.max_waiting = max_waiting
        self.waiting = 0
        self.waiting_bytes = 0

    @contextmanager
    def admit(self, request: Request, max_bytes: int) -> Iterator[Request]:
        """Hold a place for a request, and yield it with a body that cannot grow past `max_bytes`."""
        if int(request.headers.get("content-length", 0)) > max_bytes:
            raise _too_large(max_bytes)
        if self.waiting >= self.max_waiting:
            raise _busy()
        received = held = 0
        complete, allowance = False, allowance_of(request)

        async def receive() -> Message:
            nonlocal received, held, complete
            try:
                async with asyncio.timeout(None if complete else STALL_S):
                    message = await request.receive()
            except TimeoutError:
                raise HTTPException(408, "The upload stalled: check the connection and retry.") from None
            complete = not message.get("more_body")
            received += len(message.get("body", b""))
            growth = min(received, MAX_UPLOAD_BYTES) - held  # what is larger goes to disk
            held += growth
            self.waiting_bytes += growth
            if allowance:
                allowance.held_bytes += growth
            if received > max_bytes:
                raise _too_large(max_bytes)
            if growth and allowance and allowance.held_bytes > MAX_VISITORS_BYTES:
                raise too_fast(1)
            if growth and self.waiting_bytes > MAX_WAITING_BYTES:
                raise _busy()
            return message

        self.waiting += 1
        try:
            yield Request(request.scope, receive)
        finally:
            self.waiting -= 1
            self.waiting_bytes -= held
            if allowance:
                allowance.held_bytes -= held


class StreamLimit:
    """Refuses a WebSocket while too many are open."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._open = app, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            return await self._app(scope, receive, send)
        if self._open >= MAX_STREAMS:
            message = f"The server has {MAX_STREAMS} streams open already: try again later."
            return await refusal(429, message, {"Retry-After": "1"})(scope, receive, send)
        self._open += 1
        try:
            return await self._app(scope, receive, send)
        finally:
            self._open -= 1


def _too_large(max_bytes: int) -> HTTPException:
    return HTTPException(413, f"The upload is larger than this server's limit of {max_bytes / 1e6:,g} MB.")


def _busy() -> HTTPException:
    return HTTPException(429, "The server has too much work queued: try again soon.", {"Retry-After": "1"})
