"""How the page stays signed in without holding a key.

Browsers send a cookie to every port of a host, and scripts can read what the page stores. So a session has
two halves, each useless alone: a token, which the page keeps for its own origin and puts in its requests'
addresses, and the token's signature, in a cookie that scripts cannot read.
"""

import hmac
import logging
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

from starlette.requests import HTTPConnection

from seenit.server.keys import PRIVATE_FOLDER, KeyFile, Keys, Role, write_secret

LIFE_S = 12 * 3600
TOKEN_PARAMETER = "session"

_TOKEN = re.compile(r"(search|manage)\.([0-9]{1,12})\.[\w-]{16}", re.ASCII)  # role, expiry and a random part
_MOST_ENDED = 100_000  # of each role, so that no visitor can fill the memory or revive an owner's session

_log = logging.getLogger(__name__)


def cookie_name(connection: HTTPConnection) -> str:
    """Each server on a host names its own."""
    return f"seenit-session-{connection.scope['server'][1]}"


class Sessions:
    """A session is signed with the key that began it, and ends if that key changes.

    It outlasts a restart only where the collection's `folder` can keep the tokens that were signed out.
    """

    def __init__(self, keys: Keys | KeyFile, folder: Path | None) -> None:
        self._keys = keys
        self._ended = _SignedOut(folder and folder / PRIVATE_FOLDER / "signed-out")

    def begin(self, role: Role, key: str) -> tuple[str, str]:
        """Return the token and the cookie."""
        token = f"{role}.{int(time.time()) + LIFE_S}.{secrets.token_urlsafe(12)}"
        return token, self._signature(key, token)

    def key_of(self, connection: HTTPConnection) -> str | None:
        """Return the key that began a request's session, if both still hold."""
        token = connection.query_params.get(TOKEN_PARAMETER, "")
        if not _is_current(token) or token in self._ended:
            return None
        cookie = connection.cookies.get(cookie_name(connection), "").encode(errors="replace")
        keys = self._keys.current().valid(_role_in(token))
        return next(
            (key for key in keys if hmac.compare_digest(cookie, self._signature(key, token).encode())), None
        )

    def end(self, connection: HTTPConnection) -> None:
        """Refuse a request's session from now on, even if someone has copied both halves."""
        if self.key_of(connection):
            self._ended.add(connection.query_params[TOKEN_PARAMETER])

    def _signature(self, key: str, token: str) -> str:
        return hmac.new(key.encode(), f"{token}{self._ended.salt}".encode(), "sha256").hexdigest()


class _SignedOut:
    """The tokens that were ended early. Its file holds a salt, and then one token a line.

    Signatures depend on the salt, so if the file is lost or cannot be written, a restart ends all sessions.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._lines, self.salt = path, 0, secrets.token_hex(16)
        self._tokens: dict[Role, dict[str, None]] = {"search": {}, "manage": {}}  # oldest first
        if path is None:
            return
        try:
            salt, *tokens = (path.read_text(errors="replace").split() if path.exists() else ()) or [self.salt]
            for token in filter(_is_current, tokens):
                self._remember(token)
            self._rewrite(path, salt)
            self.salt = salt
        except OSError:
            self._path = None

    def __contains__(self, token: str) -> bool:
        return token in self._tokens[_role_in(token)]

    def add(self, token: str) -> None:
        self._remember(token)
        if (path := self._path) is None:
            return
        try:
            if self._lines >= 4 * _MOST_ENDED:
                self._rewrite(path, self.salt)
            else:
                with path.open("r+") as file:  # which, unlike "a", makes no file without its salt
                    file.seek(0, 2)
                    file.write(f"{token}\n")
                self._lines += 1
        except OSError as error:
            self._path = None
            _log.warning(
                "A sign-out could not be saved (%s), so a restart ends all sessions.", error.strerror
            )
            with suppress(OSError):
                path.unlink()

    def _remember(self, token: str) -> None:
        tokens = self._tokens[_role_in(token)]
        tokens[token] = None
        if len(tokens) > _MOST_ENDED:
            del tokens[next(iter(tokens))]

    def _rewrite(self, path: Path, salt: str) -> None:
        lines = [salt, *self._tokens["search"], *self._tokens["manage"]]
        write_secret(path, "\n".join([*lines, ""]).encode())
        self._lines = len(lines)


def _is_current(token: str) -> bool:
    return (parts := _TOKEN.fullmatch(token)) is not None and int(parts[2]) > time.time()


def _role_in(token: str) -> Role:
    return "manage" if token.startswith("manage.") else "search"
