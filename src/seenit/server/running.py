"""Listening on an address, with the keys and the certificate that it calls for."""

import asyncio
import errno
import ipaddress
import os
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import ifaddr
import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seenit.errors import InputError
from seenit.server.limits import MAX_STREAM_MESSAGE_BYTES
from seenit.server.problems import refusal
from seenit.server.stopping import STOP_TIMEOUT_S

DEFAULT_PORT = 8000
_SPARE_PORTS = 20


class Tls(NamedTuple):
    certificate: Path
    private_key: Path | None = None  # None if the certificate's file holds it too


def listen(host: str, port: int | None) -> socket.socket:
    """Bind a port, or if none is named the first free one from 8000."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    ports = range(DEFAULT_PORT, DEFAULT_PORT + _SPARE_PORTS) if port is None else range(port, port + 1)
    for candidate in ports:
        try:
            listener = socket.create_server((host, candidate), family=family)
            # Connections inherit this. asyncio would not set it, and each reply would wait 40 ms for an ACK.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                code = error.errno or 0  # negative if the name could not be looked up
                cause = os.strerror(code).lower() if code > 0 else "unknown host"
                raise InputError(f"seenit cannot listen on {host}, port {candidate}: {cause}.") from None
    raise InputError(f"Port {ports[0]} is in use: stop what uses it, or choose another with --port.")


def reachable_hosts(host: str) -> list[str]:
    """Return the addresses at which others can reach a server bound to `host`, the likeliest first."""
    if host not in ("0.0.0.0", "::"):
        return [host]
    found = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    own = (ipaddress.ip_address(ip if isinstance(ip, str) else ip[0]) for ip in found)
    usable = [ip for ip in own if (ip.version == 6) == (host == "::") and not ip.is_link_local]
    # Home networks use 192.168 and offices 10, while 172 is mostly a bridge to containers.
    usable.sort(
        key=lambda ip: (ip.is_loopback, not str(ip).startswith("192.168."), str(ip).startswith("172."))
    )
    return [str(ip) for ip in usable] or ["localhost"]


def url_of(host: str, listener: socket.socket, secure: bool) -> str:
    return f"http{'s' * secure}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


class _Server(uvicorn.Server):
    on_signal: Callable[[], None] | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.on_signal:
            self.on_signal()
        super().handle_exit(sig, frame)


class _Interruptible:
    """Explains a request that a stop has cancelled, for which uvicorn has a 500 and a traceback."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answered = scope["type"] != "http"

        async def note_answer(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        try:
            await self.app(scope, receive, note_answer)
        except asyncio.CancelledError:
            if not answered:
                message = (
                    "The server stopped before it could answer, so a change may or may not have been made."
                )
                await refusal(503, message)(scope, receive, send)


def server_for(
    app: ASGIApp,
    tls: Tls | None = None,
    stop_timeout_s: int = STOP_TIMEOUT_S,
    on_signal: Callable[[], None] | None = None,
) -> uvicorn.Server:
    """Return a server to `run([listener])`. `on_signal` is called when a signal tells it to stop."""
    for path in filter(None, tls or ()):
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
    config = uvicorn.Config(
        _Interruptible(app),
        loop="asyncio",
        log_config=None,
        log_level="warning",
        access_log=False,  # its lines hold the query, and so the session's token
        proxy_headers=False,  # see `Addresses`
        server_header=False,
        timeout_keep_alive=75,  # longer than clients keep an idle connection, so none writes to a closing one
        timeout_graceful_shutdown=stop_timeout_s,
        ws_max_size=MAX_STREAM_MESSAGE_BYTES,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.private_key if tls else None,
    )
    try:
        config.load()
    except ssl.SSLError:
        raise InputError("The certificate cannot be used: it and its key must be in PEM form.") from None
    server = _Server(config)
    server.on_signal = on_signal
    return server
