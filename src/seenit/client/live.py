"""A live stream's WebSocket, which reconnects by itself."""

import queue
import random
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from seenit.client.transport import ANSWER_S, CONNECT_S, Transport, error_in
from seenit.errors import RemoteError, SeenitError

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 3.0  # between attempts to connect again
_MAX_REPLY_BYTES = 16 * 2**20  # a dozen views, each with the most metadata that an item may have
_PING_S = 20.0
_PASSING = (429, 503)  # refusals after which a broken stream goes on trying


class SocketLink:
    """A `Link` to a server. Only the first connection must succeed; a refusal ends the stream at any time."""

    def __init__(self, transport: Transport, parameters: Mapping[str, Any]) -> None:
        given = urlencode({name: value for name, value in parameters.items() if value is not None})
        self._address = f"ws{transport.url[4:]}/v1/stream{'?' if given else ''}{given}"
        self._transport = transport
        self._closed = threading.Event()
        self._arrived: queue.SimpleQueue[ClientConnection | SeenitError] = queue.SimpleQueue()
        self._socket: ClientConnection | None = None
        self._connections = 0
        try:
            self._arrived.put(self._connect())
        except (OSError, WebSocketException) as error:
            if isinstance(error, InvalidStatus) and (said := error_in(bytes(error.response.body))):
                raise said from None
            raise RemoteError(
                f"{transport.url} cannot be reached for a stream ({error}): is `seenit serve` running there?"
            ) from None

    def connection(self) -> int | None:
        if self._socket is None and not self._arrived.empty():
            if isinstance(arrived := self._arrived.get(), SeenitError):
                raise arrived
            self._socket, self._connections = arrived, self._connections + 1
        return None if self._socket is None else self._connections

    def send(self, message: bytes) -> None:
        if self._socket is not None:
            with suppress(ConnectionClosed):  # `receive` finds out why
                self._socket.send(message)

    def receive(self, wait: bool) -> bytes | None:
        if self._socket is None:
            return None
        try:
            message = self._socket.recv(ANSWER_S if wait else 0)
        except (TimeoutError, ConnectionClosed) as error:
            if wait or isinstance(error, ConnectionClosed):
                lost, self._socket = self._socket, None
                threading.Thread(target=self._reconnect, args=[lost], name="seenit-link", daemon=True).start()
            return None
        if isinstance(message, str):
            raise error_in(message) or RemoteError(f"{self._transport.url} is not a seenit server.")
        return message

    def close(self) -> None:
        self._closed.set()
        if self._socket is not None:
            self._socket.close()
        self._close_unused()

    def _connect(self) -> ClientConnection:
        try:
            return connect(
                self._address,
                additional_headers=self._transport.headers,
                compression=None,
                proxy=self._transport.proxy,
                open_timeout=CONNECT_S,
                close_timeout=1,
                ping_interval=_PING_S,
                max_size=_MAX_REPLY_BYTES,
            ).__enter__()
        except InvalidStatus as refusal:
            if refusal.response.status_code in _PASSING:
                raise
            raise error_in(bytes(refusal.response.body)) or refusal from None

    def _reconnect(self, lost: ClientConnection) -> None:
        lost.close()
        pause_s = _FIRST_PAUSE_S
        while not self._closed.wait(pause_s * random.uniform(0.7, 1.3)):
            try:
                self._arrived.put(self._connect())
            except (OSError, WebSocketException):
                pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
                continue
            except SeenitError as error:
                self._arrived.put(error)
            break
        self._close_unused()

    def _close_unused(self) -> None:
        with suppress(queue.Empty):
            if self._closed.is_set() and isinstance(arrived := self._arrived.get_nowait(), ClientConnection):
                arrived.close()
