"""The two keys of a server: one to search and read, one to change the collection too."""

import json
import logging
import os
import re
import secrets
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self, get_args

from seenit.errors import InputError, NotFoundError
from seenit.system.folders import locked, sync_folder

Role = Literal["search", "manage"]
ROLES: tuple[Role, ...] = get_args(Role)
PRIVATE_FOLDER = "server"  # in the collection's. Backups leave it out

_WELL_FORMED = re.compile(r"[A-Za-z0-9._~+/=-]{16,200}")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class RetiringKey:
    """A key that has been replaced, and works a little longer."""

    role: Role
    key: str
    until: float  # seconds since 1970


@dataclass(frozen=True, repr=False)
class Keys:
    search: str
    manage: str
    retiring: tuple[RetiringKey, ...] = ()

    def __post_init__(self) -> None:
        if not all(map(_WELL_FORMED.fullmatch, (self.search, self.manage, *(k.key for k in self.retiring)))):
            raise InputError("A key must be 16 to 200 letters, digits or signs among . _ ~ + / = -")
        if self.search in self.valid("manage"):
            raise InputError("The key to search and the key to manage must differ.")

    def current(self) -> Self:
        """These never change, unlike those of a `KeyFile`."""
        return self

    def valid(self, role: Role) -> list[str]:
        lasting = (each.key for each in self.retiring if each.role == role and each.until > time.time())
        return [getattr(self, role), *lasting]

    def role_of(self, key: str) -> Role | None:
        offered = key.encode(errors="replace")
        for role in ROLES:
            if any(secrets.compare_digest(offered, each.encode()) for each in self.valid(role)):
                return role
        return None


def variable_of(role: Role) -> str:
    return f"SEENIT_{role.upper()}_KEY"


class KeyFile:
    """The keys that a collection's folder keeps. A running server follows their changes.

    The file is a JSON object with `search` and `manage`, and perhaps `retiring` and `overridden`. The last
    lists the roles whose keys the server took from its environment, where nothing here can replace them.
    """

    def __init__(self, collection: str | os.PathLike[str]) -> None:
        self.path = Path(collection, PRIVATE_FOLDER, "keys.json")
        self._given: dict[Role, str] = {}
        self._read: tuple[object, Keys] | None = None  # with the file's stamp

    @classmethod
    def for_server(cls, collection: str | os.PathLike[str]) -> Self:
        """Keys in the environment come first. The others are made if the folder has none."""
        file = cls(collection)
        file._given = {role: key for role in ROLES if (key := os.environ.get(variable_of(role)))}
        try:
            file.current()
        except OSError as error:
            raise InputError(
                f"The keys cannot be kept in {file.path} ({error.strerror}): "
                "set SEENIT_SEARCH_KEY and SEENIT_MANAGE_KEY."
            ) from None
        with suppress(OSError, NotFoundError, InputError):  # it may be read-only, or not needed at all
            if file._load().get("overridden", []) != [*file._given]:
                with file._editing() as stored:
                    stored["overridden"] = [*file._given]
        return file

    def current(self) -> Keys:
        """A file that cannot be used raises an error: its last keys may be the ones being withdrawn."""
        stamp = None if len(self._given) == len(ROLES) else self._stamp()
        if self._read is None or self._read[0] != stamp:
            keys = self._keys_in({} if stamp is None else self._load())
            if self._read is not None:
                _log.info("The keys were read again, as their file has changed.")
            self._read = stamp, keys
        return self._read[1]

    def stored(self) -> dict[Role, str | None]:
        """A key that the server takes from its environment is None."""
        keys = self._keys_in(stored := self._load())
        return {role: None if role in stored.get("overridden", ()) else getattr(keys, role) for role in ROLES}

    def replace(self, roles: Sequence[Role], grace_s: float = 0) -> None:
        """Make new keys. Those that they replace, and any older ones, end after `grace_s` at the latest."""
        for role, key in self.stored().items():
            if key is None and role in roles:
                raise InputError(
                    f"The server takes the key to {role} from {variable_of(role)}: "
                    "change it there, or unset it, and restart the server."
                )
        with self._editing() as stored:
            keys, now = self._keys_in(stored), time.time()
            old = [*keys.retiring, *(RetiringKey(role, getattr(keys, role), now + grace_s) for role in roles)]
            stored["retiring"] = [
                asdict(each) | {"until": until}
                for each in old
                if (until := min(each.until, now + grace_s) if each.role in roles else each.until) > now
            ]
            stored |= {role: _new_key() for role in roles}

    def _stamp(self) -> object:
        if not self.path.exists():
            made = {role: _new_key() for role in ROLES} | {"overridden": [*self._given]}
            write_secret(self.path, json.dumps(made, indent=2).encode())
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _load(self) -> dict[str, Any]:
        try:
            stored = json.loads(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise NotFoundError(
                f"{self.path.parents[1]} keeps no keys: "
                "`seenit serve --keys` makes them, unless its environment has both."
            ) from None
        except ValueError:
            raise self._damaged() from None
        if not (isinstance(stored, dict) and isinstance(stored.get("overridden", []), list)):
            raise self._damaged()
        return stored

    def _keys_in(self, stored: dict[str, Any]) -> Keys:
        try:
            retiring = tuple(
                RetiringKey(each["role"], each["key"], float(each["until"]))
                for each in stored.get("retiring", ())
                if each["role"] not in self._given
            )
            search, manage = (self._given.get(role) or stored[role] for role in ROLES)
            return Keys(search, manage, retiring)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError):
            raise self._damaged() from None

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """Without the lock, one of two changes at once could bring a withdrawn key back."""
        with locked(self.path.with_suffix(".lock")):
            yield (stored := self._load())
            write_secret(self.path, json.dumps(stored, indent=2).encode())

    def _damaged(self) -> InputError:
        return InputError(f"{self.path} is damaged: delete it to get new keys.")


def _new_key() -> str:
    return secrets.token_urlsafe(18)


def write_secret(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, which only the owner of its folder can read."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if os.name == "posix" and os.geteuid() == 0:  # or `sudo seenit keys` would lock the service out
                with suppress(PermissionError):
                    os.fchown(descriptor, path.parent.stat().st_uid, -1)
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)
