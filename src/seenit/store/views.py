"""Reading and writing views: what the engine knows about an item."""

import json
import zlib
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from seenit.codes.local import LOCAL, LocalCodes
from seenit.codes.model import Model
from seenit.codes.views import View
from seenit.errors import CollectionError
from seenit.index.snapshot import Reference
from seenit.records.items import Item
from seenit.records.results import StoredView
from seenit.store.items import is_intact
from seenit.store.sql import AMONG, as_list, checksum_of, integers, scalar


def insert_views(connection: Connection, item_id: int, views: Iterable[View], model: Model) -> list[int]:
    """Append views that `model` described to an item, and return their ids."""
    ids = []
    for view in views:
        times = view.time_s, view.start_s, view.end_s
        row = (item_id, *view.size, view.fingerprint, *times, checksum_of(item_id, *view.size, *times))
        view_id = connection.execute("INSERT INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        for name, data in view.channels.items():
            if scalar(connection, "SELECT 1 FROM channels WHERE name = ?", [name]) is None:
                digest = model.digest(name) if name in model else None
                connection.execute("INSERT INTO channels (name, digest) VALUES (?, ?)", (name, digest))
            connection.execute(
                "INSERT INTO codes VALUES (?, ?, ?, ?)", (view_id, name, zlib.crc32(data), data)
            )
        if (jpeg := view.thumbnail) is not None:
            connection.execute("INSERT INTO thumbnails VALUES (?, ?, ?)", (view_id, zlib.crc32(jpeg), jpeg))
        ids.append(view_id or 0)
    return ids


def delete_views(connection: Connection, item_id: int) -> None:
    connection.execute("DELETE FROM views WHERE item = ?", [item_id])


def owner(connection: Connection, view_id: int) -> int | None:
    """Return the id of a view's item, if there is such a view."""
    return scalar(connection, f"SELECT item FROM views WHERE id {AMONG}", [as_list([view_id])])


def read_thumbnail(connection: Connection, view_id: int) -> bytes | None:
    row = connection.execute(
        "SELECT data, checksum FROM thumbnails WHERE view = ?", [int(view_id)]
    ).fetchone()
    if row and zlib.crc32(row[0]) != row[1]:
        raise _damaged(owner(connection, view_id), "thumbnail")
    return row[0] if row else None


def read_local_codes(connection: Connection, view_id: int) -> bytes | None:
    """Return a view's local codes, unless it has none or they are damaged."""
    query = f"SELECT data, checksum FROM codes WHERE view = ? AND channel = '{LOCAL}'"
    row = connection.execute(query, [view_id]).fetchone()
    return row[0] if row and zlib.crc32(row[0]) == row[1] else None


def removed_among(connection: Connection, view_ids: Sequence[int]) -> set[int]:
    present = integers(connection, f"SELECT id FROM views WHERE id {AMONG}", [as_list(view_ids)])
    return set(view_ids) - set(present.tolist())


_COMPARED_CHARACTERS = 2000  # longer metadata would slow a search, so only `check` tests it
_REFERENCES = f"""
    SELECT views.id, items.id, label, source, metadata, latitude, longitude, rating,
        width, height, start_s, end_s, time_s, views.checksum, codes.checksum, data
    FROM views JOIN items ON items.id = item JOIN codes ON view = views.id AND channel = '{LOCAL}'
    WHERE views.id {AMONG}
"""


def read_references(connection: Connection, view_ids: Sequence[int]) -> list[Reference]:
    """Return what verification needs of each view, in the order asked."""
    found = {}
    for row in connection.execute(_REFERENCES, [as_list(view_ids)]):
        view, item, label, source, metadata, latitude, longitude, rating = row[:8]
        width, height, start_s, end_s, time_s, view_checksum, checksum, data = row[8:]
        if zlib.crc32(data) != checksum:
            raise _damaged(item, "codes")
        if checksum_of(item, width, height, time_s, start_s, end_s) != view_checksum:
            raise _damaged(item, "size or times")
        fields = json.loads(metadata) if metadata != "{}" else {}
        position = None if latitude is None else (latitude, longitude)
        compared = fields if len(metadata) <= _COMPARED_CHARACTERS else {}
        if not is_intact(connection, Item(item, label, source, compared, position, rating=rating)):
            raise _damaged(item, "description")
        stored = StoredView(
            view, item, (width, height), label, source, fields, position, start_s, end_s, time_s
        )
        found[view] = Reference(stored, LocalCodes.from_bytes(data))
    if any(view not in found for view in view_ids):
        raise CollectionError("The index names a view that the database lacks: run `seenit check`.")
    return [found[view] for view in view_ids]


def _damaged(item_id: int | None, what: str) -> CollectionError:
    return CollectionError(damage_text(f"Item {item_id}", what))


def damage_text(name: str, what: str) -> str:
    return f"{name} has damage in its stored {what}: remove it and add it again."
