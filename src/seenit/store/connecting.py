"""Opening a connection to a collection's SQLite file."""

import os
import sqlite3
from pathlib import PurePath
from urllib.parse import quote

from seenit.errors import CollectionError

BUSY_TIMEOUT_S = 60.0
_OLDEST_SQLITE = (3, 35)
_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA trusted_schema = OFF;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 3000;
    PRAGMA journal_size_limit = 8000000;
"""


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed = ".".join(map(str, _OLDEST_SQLITE))
        raise CollectionError(
            f"Collections need SQLite {needed} or later, and this Python has {sqlite3.sqlite_version}: "
            "use a newer build of Python."
        )


def uri_of(path: PurePath) -> str:
    """Name an absolute path. `as_uri` would make a UNC path's server the URI's host, which SQLite refuses."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


def connect(path: PurePath, options: str = "", timeout_s: float = BUSY_TIMEOUT_S) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{uri_of(path)}?{options}",
        uri=True,
        timeout=timeout_s,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        connection.executescript(_SETTINGS)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def checkpoint(connection: sqlite3.Connection, mode: str, wait_s: float) -> bool:
    """Move the log into the file, and say whether the readers let go of it in time."""
    connection.execute(f"PRAGMA busy_timeout = {round(1000 * wait_s)}")
    try:
        return not connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()[0][0]
    finally:
        connection.execute(f"PRAGMA busy_timeout = {round(1000 * BUSY_TIMEOUT_S)}")


def vacuum(connection: sqlite3.Connection) -> None:
    """Rewrite the file from its rows. The copy that this takes goes to disk, since it may be large."""
    try:
        connection.executescript("PRAGMA temp_store = FILE; VACUUM;")
    finally:
        connection.execute("PRAGMA temp_store = MEMORY")
