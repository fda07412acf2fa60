"""One record for each request. It holds no text that a caller chose: no header, query or body."""

import http
import logging
import re
import time
from collections.abc import Iterable

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seenit.server.addresses import Addresses

_ID = re.compile(r"[0-9]{0,12}")  # shorter than any key
_MOST_PARTS = 10

_log = logging.getLogger("seenit.requests")


class RequestLog:
    """A part of a path is shown if it is an id or occurs in one of `paths`, and is otherwise `*`."""

    def __init__(self, app: ASGIApp, paths: Iterable[str], addresses: Addresses) -> None:
        self._app, self._addresses = app, addresses
        self._words = {word for path in paths for word in path.split("/")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not _log.isEnabledFor(logging.INFO):
            return await self._app(scope, receive, send)
        started, status, received, sent = time.perf_counter(), 0, 0, 0

        async def count_received() -> Message:
            nonlocal received
            received += _size(message := await receive())
            return message

        async def count_sent(message: Message) -> None:
            nonlocal status, sent
            status = 101 if message["type"] == "websocket.accept" else message.get("status", status)
            sent += _size(message)
            await send(message)

        try:
            await self._app(scope, count_received, count_sent)
        except Exception:
            status = status or 500
            raise
        finally:
            if not (status == 200 and scope["path"].endswith("/v1/health")):
                self._write(scope, status or 503, received, sent, time.perf_counter() - started)

    def _write(self, scope: Scope, status: int, received: int, sent: int, seconds: float) -> None:
        parts = scope["path"].split("/", _MOST_PARTS)
        method = scope.get("method", "WS")
        fields = {
            "client": str(self._addresses.of(HTTPConnection(scope)) or "-"),
            "role": scope.get("state", {}).get("role") or "-",
            "method": method if method == "WS" or method in http.HTTPMethod.__members__ else "*",
            "path": "/".join(part if part in self._words or _ID.fullmatch(part) else "*" for part in parts),
            "status": status,
            "received": received,
            "sent": sent,
            "ms": round(1000 * seconds, 1),
        }
        _log.info("%s %s %s %s %d in=%d out=%d %.1fms", *fields.values(), extra={"fields": fields})


def _size(message: Message) -> int:
    return len(message.get("body") or message.get("bytes") or message.get("text") or b"")
