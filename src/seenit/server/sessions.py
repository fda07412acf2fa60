"""How the page stays signed in without holding a key.

Browsers send a cookie to every port of a host, and scripts can read what the page stores. So a session has
two halves, each useless alone: a token, which the page keeps for its own origin and puts in its requests'
addresses, and the token's signature, in a cookie that scripts cannot read.
"""

import hmac
import re
import secrets
import time

from starlette.requests import HTTPConnection

from seenit.server.keys import KeyFile, Keys, Role

LIFE_S = 12 * 3600
TOKEN_PARAMETER = "session"

_TOKEN = re.compile(r"(search|manage)\.([0-9]{1,12})\.[\w-]{16}", re.ASCII)  # role, expiry and a random part
_MOST_ENDED = 100_000  # of each role, so that no visitor can fill the memory or revive an owner's session


def cookie_name(connection: HTTPConnection) -> str:
    """Each server on a host names its own."""
    return f"seenit-session-{connection.scope['server'][1]}"


class Sessions:
    """A session is signed with the key that began it: it outlasts a restart, and ends if that key changes."""

    def __init__(self, keys: Keys | KeyFile) -> None:
        self._keys = keys
        self._ended: dict[Role, dict[str, None]] = {"search": {}, "manage": {}}  # oldest first

    def begin(self, role: Role, key: str) -> tuple[str, str]:
        """Return the token and the cookie."""
        token = f"{role}.{int(time.time()) + LIFE_S}.{secrets.token_urlsafe(12)}"
        return token, _signature(key, token)

    def key_of(self, connection: HTTPConnection) -> str | None:
        """Return the key that began a request's session, if both still hold."""
        token = connection.query_params.get(TOKEN_PARAMETER, "")
        if not (parts := _TOKEN.fullmatch(token)) or int(parts[2]) <= time.time():
            return None
        if token in self._ended[role := _role_in(token)]:
            return None
        cookie = connection.cookies.get(cookie_name(connection), "").encode(errors="replace")
        keys = self._keys.current().valid(role)
        return next(
            (key for key in keys if hmac.compare_digest(cookie, _signature(key, token).encode())), None
        )

    def end(self, connection: HTTPConnection) -> None:
        """Refuse a request's session from now on, even if someone has copied both halves."""
        if self.key_of(connection):
            token = connection.query_params[TOKEN_PARAMETER]
            ended = self._ended[_role_in(token)]
            ended[token] = None
            if len(ended) > _MOST_ENDED:
                del ended[next(iter(ended))]


def _role_in(token: str) -> Role:
    return "manage" if token.startswith("manage.") else "search"


def _signature(key: str, token: str) -> str:
    return hmac.new(key.encode(), token.encode(), "sha256").hexdigest()
