"""What a device talks through: a WebSocket, or a direct line to a collection in a folder."""

import time
from typing import Protocol

from seenit.live.responder import CHECK_EVERY_S, Responder


class Link(Protocol):
    """Carries whole messages, in order. It mends itself, and loses what was under way when it broke."""

    def connection(self) -> int | None:
        """Return a number that differs for each connection, or None while there is none. It does not wait."""

    def send(self, message: bytes) -> None: ...

    def receive(self, wait: bool) -> bytes | None:
        """Return the next message. With `wait`, return None only if the connection has been lost."""

    def close(self) -> None: ...


class LocalLink:
    """Answers at once."""

    def __init__(self, responder: Responder) -> None:
        self._responder = responder
        self._replies: list[bytes] = []
        self._checked = time.monotonic()

    def connection(self) -> int:
        return 1

    def send(self, message: bytes) -> None:
        self._replies.append(self._responder.answer(message))

    def receive(self, wait: bool) -> bytes | None:
        if self._replies:
            return self._replies.pop(0)
        if time.monotonic() - self._checked < CHECK_EVERY_S:
            return None
        self._checked = time.monotonic()
        return self._responder.news()

    def close(self) -> None:
        self._replies.clear()
