"""Removing with a way back.

What is discarded leaves the catalogue as anything removed does, so no search, listing or shard has to know of
it. Its rows wait in a table of their own until they are restored or erased.
"""

import json
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from itertools import chain
from sqlite3 import Connection
from typing import Any

from seenit.errors import NotFoundError
from seenit.records.items import Item
from seenit.records.keeping import GRACE_S, Removal
from seenit.store.items import delete_pictures, find_items, find_pictures, holder_of, next_rank, rewrite_texts
from seenit.store.rows import Row, insert_rows, rows_of, view_rows
from seenit.store.sql import AMONG, as_list, scalar
from seenit.store.tags import retag, tags_of

_UNDER_VIDEOS = """SELECT name FROM sqlite_master, pragma_foreign_key_list(name)
    WHERE type = 'table' AND "table" = 'videos' AND on_delete = 'CASCADE'"""


def discard(connection: Connection, item_ids: Sequence[int], picture_ids: Sequence[int]) -> Removal:
    items, pictures = find_items(connection, "id", item_ids), find_pictures(connection, "id", picture_ids)
    missing = {*item_ids} - {each.id for each in items} | {*picture_ids} - {each.picture for each in pictures}
    shown = {each.shown.id: each for each in chain(pictures, *(item.by_picture() for item in items))}
    erase_at = time.time() + GRACE_S
    removal = connection.execute("INSERT INTO removals VALUES (NULL, ?)", [erase_at]).lastrowid or 0
    for picture_id, item in shown.items():
        for table, values in _rows(connection, item):
            row = removal, picture_id, table, values.get("kept"), json.dumps(values, default=_encoded)
            connection.execute("INSERT INTO discarded_rows VALUES (?, ?, ?, ?, ?)", row)
    emptied = delete_pictures(connection, list(shown.values()))
    return Removal(removal, tuple(emptied), tuple(sorted(shown)), tuple(sorted(missing)), erase_at)


def _rows(connection: Connection, item: Item) -> Iterator[Row]:
    """The item's row comes with each picture, since the rest of it may have gone before an undo."""
    yield from rows_of(connection, "items", "id", item.id)
    yield from rows_of(connection, "former_uids", "item", item.id)
    yield from rows_of(connection, "pictures", "id", item.shown.id)
    for table in _video_tables(connection) if item.kind == "video" else ():
        yield from rows_of(connection, table, "item", item.id)
    yield from view_rows(connection, item.shown.id)


def _video_tables(connection: Connection) -> list[str]:
    return ["videos", *(name for (name,) in connection.execute(_UNDER_VIDEOS))]


def restore(connection: Connection, removal: int) -> list[Item]:
    """Put back all but the pictures whose files have been added again since. Return their items."""
    query = f"SELECT 1 FROM removals WHERE id {AMONG} AND erase_at > ?"
    if not scalar(connection, query, (as_list([removal]), time.time())):
        raise NotFoundError(f"Removal {removal} cannot be undone: it has been erased, or undone already.")
    query = "SELECT DISTINCT picture FROM discarded_rows WHERE removal = ?"
    pictures = connection.execute(query, [removal]).fetchall()
    ids = [_restore_picture(connection, removal, picture) for (picture,) in pictures]
    erase(connection, removal)
    restored = find_items(connection, "id", ids)
    for item in restored:
        rewrite_texts(connection, item)
    return restored


def _restore_picture(connection: Connection, removal: int, picture_id: int) -> int:
    def stored(*tables: str) -> Iterator[Row]:
        query = f"""SELECT origin, fields FROM discarded_rows
            WHERE removal = ? AND picture = ? AND origin {AMONG} ORDER BY rowid"""
        for table, values in connection.execute(query, (removal, picture_id, as_list(tables))):
            yield table, {name: _decoded(value) for name, value in json.loads(values).items()}

    (_, item), (_, picture) = stored("items", "pictures")
    if again := scalar(connection, "SELECT item FROM pictures WHERE source = ?", [picture["source"]]):
        return again
    home = next(iter(find_items(connection, "id", [item["id"]])), None)
    home = home or (holder_of(connection, item["uid"]) if item["uid"] else None)
    if home is not None and "video" in (home.kind, picture["kind"]):  # it cannot share an item
        item.update(id=None if home.id == item["id"] else item["id"], uid=None)
        home = None
    if home is None:
        insert_rows(connection, [("items", item)], 0)
        (home,) = find_items(connection, "id", [scalar(connection, "SELECT last_insert_rowid()")])
        retag(connection, set(), tags_of(home))
        for _, former in stored("former_uids"):
            if holder_of(connection, former["uid"]) is None:
                insert_rows(connection, [("former_uids", former | {"item": home.id})], home.id)
    taken = scalar(
        connection, "SELECT 1 FROM pictures WHERE item = ? AND rank = ?", (home.id, picture["rank"])
    )
    picture.update(item=home.id, rank=next_rank(connection, home.id) if taken else picture["rank"])
    of_video = ((table, values | {"item": home.id}) for table, values in stored(*_video_tables(connection)))
    insert_rows(
        connection, chain([("pictures", picture)], of_video, stored("views", "codes", "thumbnails")), home.id
    )
    return home.id


def erase(connection: Connection, removal: int | None = None) -> int:
    """Erase one removal, or all. Return the number of pictures."""
    which, value = ("?", 1) if removal is None else (f"id {AMONG}", as_list([removal]))
    query = f"SELECT count(DISTINCT picture) FROM removals JOIN discarded_rows ON removal = id WHERE {which}"
    count = scalar(connection, query, [value])
    connection.execute(f"DELETE FROM removals WHERE {which}", [value])
    return count


def erase_items(connection: Connection, item_ids: Sequence[int]) -> None:
    """Erase what was discarded of items that are now removed for good."""
    of_items = (
        f"SELECT picture FROM discarded_rows WHERE origin = 'items' AND json_extract(fields, '$.id') {AMONG}"
    )
    connection.execute(f"DELETE FROM discarded_rows WHERE picture IN ({of_items})", [as_list(item_ids)])


def _encoded(blob: bytes) -> list[str]:
    return [b64encode(blob).decode()]


def _decoded(value: Any) -> Any:
    return b64decode(value[0]) if isinstance(value, list) else value
