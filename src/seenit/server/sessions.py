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

from seenit.server.keys import Keys, Role

LIFE_S = 12 * 3600
TOKEN_PARAMETER = "session"

_TOKEN = re.compile(r"(search|manage)\.([0-9]{1,12})\.[\w-]{16}", re.ASCII)  # role, expiry and a random part
_MOST_ENDED = 100_000  # of each role, so that no visitor can fill the memory or revive an owner's session


def cookie_name(connection: HTTPConnection) -> str:
    """Each server on a host names its own."""
    return f"seenit-session-{connection.scope['server'][1]}"


class Sessions:
    """A session is signed with the key that began it: it outlasts a restart, and ends if that key changes."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._ended: dict[Role, dict[str, None]] = {"search": {}, "manage": {}}  # oldest first

    def begin(self, role: Role) -> tuple[str, str]:
        """Return the token and the cookie."""
        token = f"{role}.{int(time.time()) + LIFE_S}.{secrets.token_urlsafe(12)}"
        return token, self._signature(role, token)

    def role_of(self, connection: HTTPConnection) -> Role | None:
        token = connection.query_params.get(TOKEN_PARAMETER, "")
        if not (parts := _TOKEN.fullmatch(token)) or int(parts[2]) <= time.time():
            return None
        role: Role = "manage" if parts[1] == "manage" else "search"
        cookie = connection.cookies.get(cookie_name(connection), "").encode(errors="replace")
        signed = hmac.compare_digest(cookie, self._signature(role, token).encode())
        return role if signed and token not in self._ended[role] else None

    def end(self, connection: HTTPConnection) -> None:
        """Refuse a request's session from now on, even if someone has copied both halves."""
        if role := self.role_of(connection):
            ended = self._ended[role]
            ended[connection.query_params[TOKEN_PARAMETER]] = None
            if len(ended) > _MOST_ENDED:
                del ended[next(iter(ended))]

    def _signature(self, role: Role, token: str) -> str:
        return hmac.new(getattr(self._keys, role).encode(), token.encode(), "sha256").hexdigest()
