"""What the failures of SQLite and of the file system mean for a collection, in words."""

import errno
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seenit.errors import CollectionError

READ_ONLY = "is read-only: change a copy of it instead"
DAMAGED = "is damaged ({}): restore it from a backup, or add the photos to a new one"
_FULL = "cannot grow, because its disk is full: free some space and run the command again"
_GARBLED = DAMAGED.format("some of its text is garbled")


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn such a failure into a `CollectionError`."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        if (trouble := _trouble(error)) is None:
            raise
        raise CollectionError(f"The collection {folder} {trouble}.") from error
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise CollectionError(f"The collection {folder} {_GARBLED}.") from error


def code_of(error: sqlite3.DatabaseError) -> int:
    """Return SQLite's primary result code, or 0 for an error that comes from Python."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _trouble(error: sqlite3.DatabaseError | OSError) -> str | None:
    """Finish the sentence "The collection ...", or return None for a mistake in our own SQL."""
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return _FULL
        return f"cannot be used: {error.strerror or error}"
    if str(error).startswith("Could not decode"):  # this comes from Python, so it has no code
        return _GARBLED
    return {
        sqlite3.SQLITE_FULL: _FULL,
        sqlite3.SQLITE_IOERR: "cannot be read or written: its disk is full, failing or gone",
        sqlite3.SQLITE_CORRUPT: DAMAGED.format(error),
        sqlite3.SQLITE_NOTADB: DAMAGED.format(error),
        sqlite3.SQLITE_READONLY: READ_ONLY,
        sqlite3.SQLITE_CANTOPEN: "cannot be opened: check that it is still there, and its permissions",
        sqlite3.SQLITE_BUSY: "is locked by another program",
        sqlite3.SQLITE_PROTOCOL: "cannot be locked: keep it on a local disk, not a network one",
    }.get(code_of(error))
