"""The collection's model names the extractor that made its codes. Format 1 had only one."""

import io
import zlib
from sqlite3 import Connection

import numpy as np


def upgrade(connection: Connection) -> None:
    for checksum, data in connection.execute("SELECT checksum, CAST(data AS BLOB) FROM model").fetchall():
        if data and zlib.crc32(data) == checksum:  # a new checksum would hide damage from `check`
            name = {"extractor/name": np.array("seenit-rootsift"), "extractor/version": np.array(1, "<i8")}
            np.savez(named := io.BytesIO(), allow_pickle=False, **{**np.load(io.BytesIO(data)), **name})
            data = named.getvalue()
            connection.execute("UPDATE model SET checksum = ?, data = ?", (zlib.crc32(data), data))
