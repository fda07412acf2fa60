"""Small ways to get values into and out of SQLite quickly."""

import json
import math
import struct
import zlib
from collections.abc import Iterable, Sequence, Sized
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seenit.jit.arrays import I64

AMONG = "IN (SELECT value FROM json_each(?))"  # takes a list of any length, made by `as_list`
LAST_ID = 2**63 - 1


def as_list(values: Iterable[int | str]) -> str:
    return json.dumps(list(values), default=int)


def marks(values: Sized) -> str:
    """Return a placeholder for each value."""
    return ", ".join("?" * len(values))


def scalar(connection: Connection, query: str, parameters: Sequence[Any] = ()) -> Any:
    """Return the first value of the first row, or None if there is no row."""
    row = connection.execute(query, parameters).fetchone()
    return None if row is None else row[0]


def has_table(connection: Connection, name: str) -> bool:
    return scalar(connection, "SELECT 1 FROM sqlite_master WHERE name = ?", [name]) is not None


def integers(connection: Connection, query: str, parameters: Sequence[Any] = ()) -> "I64":
    """Return a query's one column, sorted. It travels as one text, ten times faster than as rows."""
    import numpy as np

    joined = scalar(connection, f"WITH rows (n) AS ({query}) SELECT group_concat(n) FROM rows", parameters)
    return np.sort(np.fromstring(joined or "", np.int64, sep=","))


def checksum_of(*numbers: float | None) -> int:
    """Return the CRC-32 of a row's numbers, as little-endian float64 with infinity for NULL."""
    # Adding zero turns -0.0 into 0.0, as SQLite may. Damage can turn a number into text or bytes.
    values = [math.inf if each is None or isinstance(each, str | bytes) else each + 0.0 for each in numbers]
    return zlib.crc32(struct.pack(f"<{len(values)}d", *values))


def restart(connection: Connection) -> None:
    """Move a reading connection on to the newest snapshot."""
    connection.execute("ROLLBACK")
    connection.execute("BEGIN")
