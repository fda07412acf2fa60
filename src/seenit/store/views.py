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
from seenit.store.items import is_intact, polygon_of
from seenit.store.rows import VIEW_NUMBERS, view_checksum
from seenit.store.sql import AMONG, as_list, integers, marks, scalar


def insert_views(
    connection: Connection, item_id: int, views: Iterable[View], model: Model, picture: int | None = None
) -> list[int]:
    """Append views that `model` described to an item's picture, by default its first. Return their ids."""
    ids = []
    picture = picture or scalar(connection, "SELECT id FROM pictures WHERE item = ? ORDER BY rank", [item_id])
    columns = f"{VIEW_NUMBERS.removeprefix('views.')}, checksum, fingerprint, picture"
    for view in views:
        part = (*view.region[:2], *(view.picture_size or ())) if view.region else (None,) * 4
        numbers = item_id, *view.size, view.time_s, view.start_s, view.end_s, view.page, *part
        row = *numbers, view_checksum(*numbers), view.fingerprint, picture
        view_id = connection.execute(f"INSERT INTO views ({columns}) VALUES ({marks(row)})", row).lastrowid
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


def delete_views(connection: Connection, picture: int | None) -> None:
    connection.execute("DELETE FROM views WHERE picture = ?", [picture])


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
    SELECT views.id, picture, uid, label, source, metadata, latitude, longitude, rating, corners,
        iif(region_x IS NULL, views.id, (
            SELECT max(id) FROM views AS whole
            WHERE whole.picture = views.picture AND whole.region_x IS NULL AND whole.id < views.id
        )),
        codes.checksum, data, views.checksum, {VIEW_NUMBERS}
    FROM views JOIN items ON items.id = views.item JOIN pictures ON pictures.id = picture
    JOIN codes ON view = views.id AND channel = '{LOCAL}'
    WHERE views.id {AMONG}
"""


def read_references(connection: Connection, view_ids: Sequence[int]) -> list[Reference]:
    """Return what verification needs of each view, in the order asked."""
    found = {}
    for row in connection.execute(_REFERENCES, [as_list(view_ids)]):
        view, picture, uid, label, source, metadata, latitude, longitude, rating, corners, whole = row[:11]
        checksum, data, numbers_checksum, *numbers = row[11:]
        item, width, height, time_s, start_s, end_s, page, x, y, picture_width, picture_height = numbers
        if zlib.crc32(data) != checksum:
            raise _damaged(item, "codes")
        if view_checksum(*numbers) != numbers_checksum:
            raise _damaged(item, "size or times")
        fields = json.loads(metadata) if metadata != "{}" else {}
        position = None if latitude is None else (latitude, longitude)
        compared = fields if len(metadata) <= _COMPARED_CHARACTERS else {}
        described = Item(item, label, source, compared, position, rating=rating, uid=uid, picture=picture)
        if not is_intact(connection, described):
            raise _damaged(item, "description")
        stored = StoredView(
            *(view, item, (width, height), label, source, fields, position, start_s, end_s, time_s),
            uid=uid,
            picture=picture,
            page=page,
            region=None if x is None else (x, y, width, height),
            picture_size=(width, height) if x is None else (picture_width, picture_height),
            whole=whole,
            outline=polygon_of(corners),
        )
        found[view] = Reference(stored, LocalCodes.from_bytes(data))
    if any(view not in found for view in view_ids):
        raise CollectionError("The index names a view that the database lacks: run `seenit check`.")
    return [found[view] for view in view_ids]


def _damaged(item_id: int | None, what: str) -> CollectionError:
    return CollectionError(damage_text(f"Item {item_id}", what))


def damage_text(name: str, what: str) -> str:
    return f"{name} has damage in its stored {what}: remove it and add it again."
