"""Who gets in. Every request and WebSocket passes here first, before its body is read."""

import ipaddress
from collections.abc import Collection

from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seenit.server.keys import Keys, Role
from seenit.server.problems import refusal

API_PREFIX = "/v1"
_KEYLESS = {("GET", f"{API_PREFIX}/health"), ("POST", f"{API_PREFIX}/session")}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def cookie_name(connection: HTTPConnection) -> str:
    """Browsers share cookies among a host's ports, so each server names its own."""
    return f"seenit-key-{connection.scope['server'][1]}"


def _safety_headers(image_origins: Collection[str]) -> list[tuple[bytes, bytes]]:
    policy = (
        f"default-src 'self'; img-src {' '.join(['blob:', 'data:', *image_origins])} 'self'; "
        "media-src blob: 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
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
        self, app: ASGIApp, keys: Keys | None, origins: Collection[str], image_origins: Collection[str]
    ) -> None:
        self._app = app
        self._keys = keys
        self._origins = origins
        self._headers = _safety_headers(image_origins)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *self._headers]
            await send(message)

        answer = self._refusal(HTTPConnection(scope)) or self._app
        return await answer(scope, receive, send_safely)

    def _refusal(self, connection: HTTPConnection) -> Response | None:
        host = connection.headers.get("host", "")
        # A site can point its own name at 127.0.0.1 and so become our origin. It cannot know a key, though.
        if self._keys is None and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            return refusal(403, "Without keys this server answers to localhost only: start it with --keys.")
        path = connection.scope["path"]
        if not path.startswith(API_PREFIX):
            return None  # the page and the API's description hold nothing of the collection
        if self._is_foreign(connection, host):
            return refusal(403, "Other sites may not use this server, unless --allow-origin names them.")
        connection.state.role = self._role(connection)
        if connection.state.role is None and (connection.scope.get("method"), path) not in _KEYLESS:
            advice = "This server needs one of the keys that it printed: set SEENIT_KEY, or pass `key`."
            return refusal(401, advice, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_foreign(self, connection: HTTPConnection, host: str) -> bool:
        """Tell whether a browser sent this for a page of another origin."""
        if (origin := connection.headers.get("origin")) is not None:
            return origin not in self._origins and origin.partition("://")[2].lower() != host.lower()
        return connection.headers.get("sec-fetch-site") in ("cross-site", "same-site")  # as from an <img>

    def _role(self, connection: HTTPConnection) -> Role | None:
        if self._keys is None:
            return "manage"
        scheme, _, key = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            key = connection.cookies.get(cookie_name(connection), "")
        return self._keys.role_of(key.strip())
