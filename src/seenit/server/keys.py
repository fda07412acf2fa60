"""The two keys of a server: one to search and read, one to change the collection too."""

import json
import os
import re
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

from seenit.errors import InputError

Role = Literal["search", "manage"]

_WELL_FORMED = re.compile(r"[A-Za-z0-9._~+/=-]{16,200}")


@dataclass(frozen=True, repr=False)
class Keys:
    search: str
    manage: str

    def __post_init__(self) -> None:
        if not all(_WELL_FORMED.fullmatch(key) for key in (self.search, self.manage)):
            raise InputError("A key must be 16 to 200 letters, digits or signs among . _ ~ + / = -")
        if self.search == self.manage:
            raise InputError("The key to search and the key to manage must differ.")

    @classmethod
    def kept_in(cls, folder: Path) -> Self:
        """Return the keys in the environment, or else those in `folder`, which are made on first use."""
        given = {role: os.environ.get(f"SEENIT_{role.upper()}_KEY") for role in ("search", "manage")}
        path = folder / "keys.json"
        if not all(given.values()) and not path.exists():
            made = cls(secrets.token_urlsafe(18), secrets.token_urlsafe(18))
            write_secret(path, json.dumps(asdict(made), indent=2).encode())
        try:
            return cls(**{role: key or json.loads(path.read_bytes())[role] for role, key in given.items()})
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise InputError(f"{path} is damaged: delete it to get new keys.") from None

    def role_of(self, key: str) -> Role | None:
        offered = key.encode(errors="replace")
        if secrets.compare_digest(offered, self.manage.encode()):
            return "manage"
        return "search" if secrets.compare_digest(offered, self.search.encode()) else None


def write_secret(path: Path, content: bytes) -> None:
    """Write a file that only this user can read."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
