"""Each item gives its file to one picture, which has its id.

SQLite cannot drop a unique column, so `items` is made anew.
"""

import json
from contextlib import suppress
from sqlite3 import Connection

from seenit.records.items import Item
from seenit.store.sql import checksum_of, scalar
from seenit.store.tags import folded
from seenit.store.text_search import write_texts

_ITEMS = """
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT,
    label TEXT,
    metadata TEXT NOT NULL,
    latitude REAL,
    longitude REAL,
    added REAL NOT NULL,
    checksum INTEGER NOT NULL,
    edited INTEGER,
    history TEXT NOT NULL
)
"""
_CHANGED = {
    "items_by_digest": "",
    "items_by_uid": "CREATE UNIQUE INDEX items_by_uid ON items (uid) WHERE uid IS NOT NULL",
    "item_edited": """
CREATE TRIGGER item_edited AFTER UPDATE OF uid, label, metadata, latitude, longitude ON items
WHEN (old.uid, old.label, old.metadata, old.latitude, old.longitude)
    IS NOT (new.uid, new.label, new.metadata, new.latitude, new.longitude)
BEGIN
    UPDATE state SET generation = generation + 1, edits = edits + 1;
    UPDATE items SET edited = (SELECT edits FROM state) WHERE id = new.id;
END;
""",
}
_FILE = "source, kind, rating, rating_reason, digest, stamp, uploaded"
_SOUND = "checksum = checksum_of(latitude, longitude, rating)"  # a new checksum must not hide damage


def upgrade(connection: Connection) -> None:
    connection.create_function("checksum_of", -1, checksum_of)
    connection.create_function("folded", 1, lambda text: folded(_text(text)))
    attached = dict(
        connection.execute("SELECT name, sql FROM sqlite_master WHERE tbl_name = 'items' AND name != 'items'")
    )
    last_id = scalar(connection, "SELECT seq FROM sqlite_sequence WHERE name = 'items'") or 0
    for statement in (
        f"INSERT INTO pictures (id, item, rank, checksum, {_FILE})"
        f" SELECT id, id, 0, checksum_of(rating), {_FILE} FROM items",
        "UPDATE views SET picture = item",
        "CREATE TABLE old_items AS SELECT id, NULL, label, metadata, latitude, longitude, added,"
        f" iif({_SOUND}, checksum_of(latitude, longitude), -1), edited, '{{}}' FROM items",
        "DROP TABLE items",
        _ITEMS,
        "INSERT INTO items SELECT * FROM old_items",
        "DROP TABLE old_items",
        "DELETE FROM sqlite_sequence WHERE name IN ('items', 'pictures')",
        f"INSERT INTO sqlite_sequence VALUES ('items', {last_id:d}), ('pictures', {last_id:d})",
        *filter(None, (attached | _CHANGED).values()),
        "INSERT INTO facets SELECT folded(CAST(key AS BLOB)), folded(CAST(value AS BLOB)), "
        "key, value, count(*) FROM tags GROUP BY key, value",
    ):
        connection.execute(statement)
    query = """SELECT id, CAST(label AS BLOB), CAST(metadata AS BLOB), CAST(source AS BLOB)
        FROM items JOIN pictures USING (id)"""
    for item_id, label, metadata, source in connection.execute(query):
        fields = {}
        with suppress(ValueError):  # damage is left for `check` to name
            fields = json.loads(_text(metadata))
        write_texts(connection, Item(item_id, _text(label), metadata=fields), [_text(source)])


def _text(stored: bytes | None) -> str:
    return (stored or b"").decode(errors="replace")
