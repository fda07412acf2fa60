"""Reading and writing sets of vectors. All that is read is first held against its checksum."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from sqlite3 import Connection

import numpy as np

from seenit.errors import CollectionError
from seenit.hashing.itq_encoder import ITQ
from seenit.jit.arrays import I64, U8
from seenit.store.sql import scalar
from seenit.vectors.records import VectorSet

_BLOCK_BYTES = 1 << 18  # of codes
_BLOCKS_AT_ONCE = 64


@dataclass(frozen=True)
class SetRecord:
    """A row of the table `vector_sets`."""

    id: int
    name: str
    bits: int
    dimensions: int | None
    count: int = 0
    largest_id: int = -1
    removals: int = 0

    @property
    def public(self) -> VectorSet:
        return VectorSet(self.name, self.count, self.bits, self.dimensions)

    @property
    def checksum(self) -> int:
        return zlib.crc32(json.dumps(astuple(self), default=repr).encode())

    def damaged(self) -> CollectionError:
        return CollectionError(
            f"The set of vectors {self.name!r} is damaged: restore a backup, or drop it and add it again."
        )


def read_sets(connection: Connection) -> Iterator[tuple[SetRecord, bool]]:
    """Yield each set, and whether its row is intact."""
    for *values, checksum in connection.execute("SELECT * FROM vector_sets ORDER BY id").fetchall():
        yield (record := SetRecord(*values)), record.checksum == checksum


def create(connection: Connection, name: str, bits: int, encoder: ITQ | None) -> SetRecord:
    dimensions = None if encoder is None else len(encoder.mean_)
    query = "INSERT INTO vector_sets VALUES (NULL, ?, ?, ?, 0, -1, 0, 0)"
    record = SetRecord(
        connection.execute(query, (name, bits, dimensions)).lastrowid or 0, name, bits, dimensions
    )
    if encoder is not None:
        data = np.append(encoder.mean_, encoder.projection_).astype("<f4").tobytes()
        connection.execute(
            "INSERT INTO vector_encoders VALUES (?, ?, ?)", (record.id, zlib.crc32(data), data)
        )
    return record


def read_encoder(connection: Connection, record: SetRecord) -> ITQ | None:
    if record.dimensions is None:
        return None
    query = "SELECT checksum, CAST(data AS BLOB) FROM vector_encoders WHERE vector_set = ?"
    row = connection.execute(query, [record.id]).fetchone()
    if row is None or zlib.crc32(row[1] or b"") != row[0]:
        raise record.damaged()
    encoder = ITQ(record.bits)
    encoder.mean_, projection = np.split(np.frombuffer(row[1], "<f4"), [record.dimensions])
    encoder.projection_ = projection.reshape(-1, record.bits)
    return encoder


def first_id_of_file(connection: Connection, record: SetRecord, digest: bytes) -> int | None:
    query = "SELECT first_id FROM vector_files WHERE (vector_set, digest) = (?, ?)"
    return scalar(connection, query, (record.id, digest))


def note_file(connection: Connection, record: SetRecord, digest: bytes, first_id: int) -> None:
    connection.execute("INSERT OR IGNORE INTO vector_files VALUES (?, ?, ?)", (record.id, digest, first_id))


def last_block(connection: Connection, record: SetRecord) -> int:
    return scalar(connection, "SELECT max(id) FROM vector_blocks WHERE vector_set = ?", [record.id]) or 0


def read_codes(connection: Connection, record: SetRecord, after: int = 0) -> Iterator[tuple[U8, I64]]:
    """Yield the codes and ids of the blocks that follow the block `after`, many blocks at a time."""
    cursor = connection.execute(f"{_BLOCKS} vector_set = ? AND id > ? ORDER BY id", (record.id, after))
    while blocks := cursor.fetchmany(_BLOCKS_AT_ONCE):
        yield _unpacked(record, blocks)


def append(connection: Connection, record: SetRecord, codes: U8, ids: I64) -> SetRecord:
    step = max(_BLOCK_BYTES // codes.shape[1], 1)
    spans = (slice(start, start + step) for start in range(0, len(ids), step))
    blocks = ((record.id, *_packed(codes[span], ids[span])) for span in spans)
    connection.executemany("INSERT INTO vector_blocks VALUES (NULL, ?, ?, ?, ?)", blocks)
    largest_id = int(ids.max(initial=record.largest_id))
    return _updated(connection, replace(record, count=record.count + len(ids), largest_id=largest_id))


def remove(connection: Connection, record: SetRecord, unwanted: I64) -> SetRecord:
    """Rewrite only the blocks that hold any of these ids."""
    unwanted, count = np.sort(unwanted), record.count
    query = "SELECT id FROM vector_blocks WHERE vector_set = ?"
    for (block,) in connection.execute(query, [record.id]).fetchall():
        codes, ids = _unpacked(record, connection.execute(f"{_BLOCKS} id = ?", [block]).fetchall())
        kept = unwanted.searchsorted(ids) == unwanted.searchsorted(ids, "right")
        count -= len(ids) - int(kept.sum())
        if not kept.any():
            connection.execute("DELETE FROM vector_blocks WHERE id = ?", [block])
        elif not kept.all():
            change = "UPDATE vector_blocks SET checksum = ?, ids = ?, codes = ? WHERE id = ?"
            connection.execute(change, (*_packed(codes[kept], ids[kept]), block))
    return _updated(connection, replace(record, count=count, removals=record.removals + 1))


def drop(connection: Connection, record: SetRecord) -> None:
    connection.execute("DELETE FROM vector_sets WHERE id = ?", [record.id])


_BLOCKS = "SELECT checksum, CAST(ids AS BLOB), CAST(codes AS BLOB) FROM vector_blocks WHERE"


def _updated(connection: Connection, record: SetRecord) -> SetRecord:
    query = "UPDATE vector_sets SET count = ?, largest_id = ?, removals = ?, checksum = ? WHERE id = ?"
    connection.execute(query, (record.count, record.largest_id, record.removals, record.checksum, record.id))
    return record


def _packed(codes: U8, ids: I64) -> tuple[int, bytes, bytes]:
    id_bytes, code_bytes = ids.astype("<i8").tobytes(), codes.tobytes()
    return zlib.crc32(code_bytes, zlib.crc32(id_bytes)), id_bytes, code_bytes


def _unpacked(record: SetRecord, blocks: list[tuple[int, bytes, bytes]]) -> tuple[U8, I64]:
    for checksum, ids, codes in blocks:
        fits = ids and codes and 64 * len(codes) == record.bits * len(ids)
        if not fits or zlib.crc32(codes, zlib.crc32(ids)) != checksum:
            raise record.damaged()
    _, all_ids, all_codes = zip(*blocks, strict=True)
    rows = np.frombuffer(b"".join(all_codes), np.uint8).reshape(-1, record.bits // 8)
    return rows, np.frombuffer(b"".join(all_ids), "<i8")
