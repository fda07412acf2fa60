"""A rate limit for each visitor, as token buckets. All of it is changed on the event loop only.

A visitor is an address, since all share the key to search and anyone can begin any number of sessions.
"""

import math
import time
from collections import OrderedDict
from dataclasses import dataclass

from fastapi import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from seenit.server.addresses import Address, Addresses
from seenit.server.problems import refusal

SEARCHES_A_MINUTE = 600
SEARCH_S = 0.1  # work that takes longer counts as several searches, so the default allows a visitor one core
READS_A_SEARCH = 10
MAX_OPEN = 64  # of one visitor's uploads and searches, and as many streams: a quarter of the server's places
MAX_VISITORS = 50_000  # that are remembered. The one seen longest ago starts afresh


class TokenBucket:
    """It holds a minute's tokens. Work is measured when it is done, so it can run into debt."""

    __slots__ = ("_full_at", "_token_s")

    def __init__(self, a_minute: float) -> None:
        self._token_s, self._full_at = 60 / a_minute, -math.inf

    def wait_s(self, tokens: float = 0) -> float:
        """Return how long it will take until there are this many."""
        return round(max(0.0, self._full_at + tokens * self._token_s - 60 - time.monotonic()), 6)

    def take(self, tokens: float) -> None:
        self._full_at = max(self._full_at, time.monotonic()) + tokens * self._token_s


@dataclass(slots=True)
class Allowance:
    """What one visitor may still do. Reads are apart, so that the last search still gets its thumbnails."""

    searches: TokenBucket
    reads: TokenBucket
    uploads: int = 0  # that are open
    streams: int = 0
    held_bytes: int = 0


def allowance_of(connection: HTTPConnection) -> Allowance | None:
    """None for the owner, and if there is no limit."""
    return getattr(connection.state, "allowance", None)


def too_fast(wait_s: float) -> HTTPException:
    seconds = math.ceil(wait_s)
    message = f"Too many requests have come from your address: try again in {seconds} s."
    return HTTPException(429, message, {"Retry-After": str(seconds)})


class RateLimit:
    """Counts the requests that the guard has let in, unless they are the owner's or a health check."""

    def __init__(self, app: ASGIApp, searches_a_minute: int, addresses: Addresses) -> None:
        self._app, self._rate, self._addresses = app, searches_a_minute, addresses
        self._allowances: OrderedDict[bytes, Allowance] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("state", {}).get("role", "manage") == "manage" or scope["path"].endswith("/v1/health"):
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        self._addresses.warn_if_shared(connection)
        allowance = connection.state.allowance = self._allowance(self._addresses.of(connection))
        is_stream, is_upload = scope["type"] == "websocket", scope.get("method") == "POST"
        # An owner who shares an address with a busy visitor must still be able to sign in.
        is_search = is_upload and not scope["path"].endswith("/v1/session")
        bucket = allowance.searches if is_search else allowance.reads
        is_full = is_upload * allowance.uploads + is_stream * allowance.streams >= MAX_OPEN
        if wait_s := max(bucket.wait_s(1), is_full):
            error = too_fast(wait_s)
            return await refusal(error.status_code, error.detail, error.headers)(scope, receive, send)
        bucket.take(1)
        allowance.uploads += is_upload
        allowance.streams += is_stream
        try:
            return await self._app(scope, receive, send)
        finally:
            allowance.uploads -= is_upload
            allowance.streams -= is_stream

    def _allowance(self, address: Address | None) -> Allowance:
        name = address.packed[:8] if address else b""  # one IPv6 subscriber has a whole /64
        allowance = self._allowances.pop(name, None) or Allowance(
            TokenBucket(self._rate), TokenBucket(READS_A_SEARCH * self._rate)
        )
        self._allowances[name] = allowance
        if len(self._allowances) > MAX_VISITORS:
            self._allowances.popitem(last=False)
        return allowance
