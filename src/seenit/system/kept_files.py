"""Where a collection keeps uploaded videos, and how a backup gets them. A client needs this too."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from seenit.system.folders import DATABASE_FILE

FOOTAGE_FOLDER = "footage"  # holds a file for each row of the table `footage`, named by its SHA-256


def kept_path(folder: Path, digest: str) -> Path | None:
    """Return where a kept video belongs, or None for a name that is no digest and might lead elsewhere."""
    is_digest = len(digest) == 64 and not digest.strip("0123456789abcdef")
    return folder / FOOTAGE_FOLDER / digest if is_digest else None


def referrers(connection: sqlite3.Connection) -> list[tuple[str, str]]:
    """Return each table and column that refers to `footage`, quoted for SQL."""
    query = """SELECT printf('"%w"', name), printf('"%w"', "from")
        FROM sqlite_master, pragma_foreign_key_list(name) WHERE type = 'table' AND "table" = 'footage'"""
    return connection.execute(query).fetchall()


def copy_kept(backup: Path, fetch: Callable[[str, Path], bool]) -> None:
    """Give a backup the videos that its database names. `fetch(digest, target)` says if it had the file.

    One that was removed since the database was copied, or was lost, is struck from the copy.
    """
    with closing(sqlite3.connect(backup / DATABASE_FILE)) as connection, connection:
        if not (columns := referrers(connection)):  # a server of an older version made it
            return
        for (digest,) in connection.execute("SELECT digest FROM footage").fetchall():
            (backup / FOOTAGE_FOLDER).mkdir(exist_ok=True)
            if not ((target := kept_path(backup, digest)) and fetch(digest, target)):
                for table, column in columns:
                    connection.execute(f"UPDATE {table} SET {column} = NULL WHERE {column} = ?", [digest])
                connection.execute("DELETE FROM footage WHERE digest = ?", [digest])
