"""Authentication. Every request and WebSocket passes here first, before its body is read."""

import functools
import ipaddress
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seenit.errors import InputError, SeenitError
from seenit.server.addresses import ReverseProxy
from seenit.server.keys import KeyFile, Keys, Role
from seenit.server.problems import refusal
from seenit.server.sessions import Sessions

API_PREFIX = "/v1"
SCANNER_PREFIX = "/scanner"  # its pages can change nothing, so the sites that may search may frame them
_SUBPROTOCOL = "seenit"
_KEYLESS = {
    ("GET", f"{API_PREFIX}/health"),
    *((method, f"{API_PREFIX}/session") for method in ("POST", "DELETE")),
}
_NOBODY = "'none'"
_PROXY_HEADERS = {"forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"}
_CHALLENGE = {"WWW-Authenticate": "Bearer"}

_log = logging.getLogger(__name__)


def origin_of(url: str) -> str:
    """Return a site's address as browsers send it in `Origin`."""
    parts = urlsplit(url.lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or "*" in url:
        raise InputError(f"--allow-origin takes one site, such as https://shop.example, not {url!r}.")
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"


@functools.lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _safety_headers(
    image_origins: Collection[str], framers: Collection[str] = ()
) -> list[tuple[bytes, bytes]]:
    policy = (
        f"default-src 'self'; img-src {' '.join(['blob:', 'data:', *image_origins])} 'self'; "
        "media-src blob: 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; "
        f"script-src 'self' 'wasm-unsafe-eval'; frame-ancestors {' '.join(framers) or _NOBODY}"
    )
    return [
        (b"content-security-policy", policy.encode()),
        (b"x-content-type-options", b"nosniff"),
        (b"cross-origin-resource-policy", b"same-origin"),
        (b"cross-origin-opener-policy", b"same-origin"),
        (b"referrer-policy", b"strict-origin"),
    ]


class Guard:
    """Checks the host, the origin and the key, and leaves the caller's role in `connection.state.role`."""

    def __init__(
        self,
        app: ASGIApp,
        keys: Keys | KeyFile | None,
        sessions: Sessions | None,
        origins: Collection[str],
        image_origins: Collection[str],
        proxy: ReverseProxy | None,
    ) -> None:
        self._app = app
        self._keys = keys
        self._sessions = sessions
        self._origins = origins
        self._own_origin = origin_of(proxy.url) if proxy else None
        self._complaint = ""
        self._headers = _safety_headers(image_origins)
        self._scanner_headers = _safety_headers(image_origins, origins)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        path = _route_path(scope)
        headers = self._scanner_headers if path.startswith(f"{SCANNER_PREFIX}/") else self._headers

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *headers]
                if path.startswith(API_PREFIX):  # a cache in front would hand it out without asking for a key
                    MutableHeaders(scope=message).setdefault("cache-control", "no-store")
            elif message["type"] == "websocket.accept" and _SUBPROTOCOL in scope.get("subprotocols", ()):
                message["subprotocol"] = _SUBPROTOCOL
            await send(message)

        connection = HTTPConnection(scope)
        try:
            answer = self._refusal(connection) or self._app
            self._complaint = ""
        except (SeenitError, OSError) as error:
            if self._complaint != str(error):
                self._complaint = str(error)
                _log.error("Every request is refused until the keys can be read. %s", error)
            answer = refusal(503, "The server cannot read its keys: its log tells the owner why.")
        if getattr(connection.state, "key", None):
            receive = functools.partial(self._receive_while_allowed, connection, receive)
        return await answer(scope, receive, send_safely)

    async def _receive_while_allowed(self, connection: HTTPConnection, receive: Receive) -> Message:
        """A stream or an upload ends with its key. An idle stream is checked each time that it polls."""
        self._require_key(connection)
        message = await receive()
        self._require_key(connection)
        return message

    def _require_key(self, connection: HTTPConnection) -> None:
        with suppress(SeenitError, OSError):
            role = self._keys and self._keys.current().role_of(connection.state.key)
            if role in ("manage", connection.state.role):
                return
        raise HTTPException(
            401, "That key has been withdrawn: ask the server's owner for the new one.", _CHALLENGE
        )

    def _refusal(self, connection: HTTPConnection) -> Response | None:
        if self._keys is None and not _is_local(connection):
            return refusal(403, "Without keys this server answers to localhost only: start it with --keys.")
        path = _route_path(connection.scope)
        if not path.startswith(API_PREFIX):
            return None  # the page and the API's description hold nothing of the collection
        foreign = _is_foreign(connection, self._own_origin)
        if foreign and connection.headers.get("origin") not in self._origins:
            return refusal(403, "Other sites may not use this server, unless --allow-origin names them.")
        connection.state.role = self._role(connection, foreign)
        if connection.state.role is None and (connection.scope.get("method"), path) not in _KEYLESS:
            advice = (
                "This server needs one of the keys that `seenit keys` shows: set SEENIT_KEY, or pass `key`."
            )
            return refusal(401, advice, _CHALLENGE)
        return None

    def _role(self, connection: HTTPConnection, foreign: bool) -> Role | None:
        """Another site may change the collection only with its own key, never with the page's session."""
        if self._keys is None or self._sessions is None:
            return "search" if foreign else "manage"
        keys, own_key = self._keys.current(), _key_in(connection)
        key = self._sessions.key_of(connection) if own_key is None else own_key
        if key is None or (role := keys.role_of(key)) is None:
            return None
        connection.state.key = key
        return "search" if foreign and own_key is None else role


def _key_in(connection: HTTPConnection) -> str | None:
    """A browser's WebSocket can set no header, so it offers the subprotocols `seenit` and `key.HEX`."""
    scheme, _, key = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return key.strip()
    for offered in connection.scope.get("subprotocols", ()):
        if parts := re.fullmatch(r"key\.((?:[0-9a-f]{2})+)", offered):
            return bytes.fromhex(parts[1]).decode(errors="replace")
    return None


def _is_local(connection: HTTPConnection) -> bool:
    """Tell whether a request comes straight from this machine, and is meant for it."""
    host, client = connection.headers.get("host", ""), connection.client
    return (
        # Against DNS rebinding: a site can point its own name at 127.0.0.1, and so become our origin.
        is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0])
        and (client is None or is_loopback(client.host.removeprefix("::ffff:")))
        and _PROXY_HEADERS.isdisjoint(connection.headers)
    )


def _is_foreign(connection: HTTPConnection, own_origin: str | None) -> bool:
    """Tell whether a browser sent this for a page of another origin. A proxy may have changed `Host`."""
    headers = connection.headers
    if (origin := headers.get("origin")) is not None:
        return origin != own_origin and origin.partition("://")[2].lower() != headers.get("host", "").lower()
    return headers.get("sec-fetch-site") in ("cross-site", "same-site")  # as from an <img>


def _route_path(scope: Scope) -> str:
    """Return the path that the routes see, which leaves out where the application is mounted."""
    path, root = scope["path"], scope.get("root_path", "")
    return path.removeprefix(root) if path.startswith(f"{root}/") else path
