"""Reading and writing items: what users know about their photos."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from seenit.errors import NotFoundError
from seenit.records.items import Item, Page
from seenit.records.options import MAX_TEXT_CHARACTERS, PageRequest, checked_id, checked_list, texts_of
from seenit.store.sql import AMONG, as_list, checksum_of, scalar
from seenit.store.text_search import text_condition

_WRITTEN = (
    "label, source, metadata, latitude, longitude, kind, rating, rating_reason, digest, stamp, uploaded,"
    " history, replaced_source, replaced_digest"
)
_SELECT = f"""
    SELECT items.id, {_WRITTEN}, added, views.id, width, height FROM items
    LEFT JOIN views ON views.id = (SELECT min(id) FROM views WHERE item = items.id)
"""


def find_items(connection: Connection, column: str, values: Sequence[int | str]) -> list[Item]:
    """Return the items whose `column`, which has an index, is among `values`, oldest first."""
    query = f"{_SELECT} WHERE items.{column} {AMONG} ORDER BY items.id"
    return [_item(*row) for row in connection.execute(query, [as_list(values)])] if len(values) else []


def require_items(connection: Connection, ids: Sequence[int]) -> list[Item]:
    ids = [checked_id(each) for each in checked_list(ids, "The ids")]
    found = find_items(connection, "id", ids)
    if missing := set(ids) - {item.id for item in found}:
        raise NotFoundError(f"There is no item {min(missing)}.")
    return found


def read_page(connection: Connection, request: PageRequest) -> Page:
    condition, parameters = _conditions(connection, request)
    total = None
    if request.after is None:
        counting = (
            f"SELECT count(*) FROM items WHERE {condition}" if parameters else "SELECT items FROM state"
        )
        total = scalar(connection, counting, parameters)
    else:
        condition += " AND items.id < ?" if request.newest_first else " AND items.id > ?"
        parameters.append(request.after)
    query = f"{_SELECT} WHERE {condition} ORDER BY items.id {'DESC' if request.newest_first else ''} LIMIT ?"
    items = tuple(_item(*row) for row in connection.execute(query, [*parameters, request.limit + 1]))
    return Page(items[: request.limit], items[-2].id if len(items) > request.limit else None, total)


def insert_item(connection: Connection, item: Item) -> Item:
    """Store `item` under a new id, unless it is a copy that brings its own."""
    values = (item.id or None, *_values(item), _checksum(item), item.added or time.time())
    query = f"INSERT INTO items (id, {_WRITTEN}, checksum, added) VALUES ({', '.join('?' * len(values))})"
    item = replace(item, id=connection.execute(query, values).lastrowid or 0, added=values[-1])
    _retag(connection, set(), tags_of(item))
    return item


def update_item(connection: Connection, old: Item, new: Item) -> None:
    values = _values(new)
    query = f"UPDATE items SET ({_WRITTEN}) = ({', '.join('?' * len(values))}) WHERE id = ?"
    connection.execute(query, (*values, old.id))
    if _checksum(new) != _checksum(old):  # or any edit would give damage a fresh checksum
        connection.execute("UPDATE items SET checksum = ? WHERE id = ?", (_checksum(new), old.id))
    _retag(connection, tags_of(old), tags_of(new))


def delete_items(connection: Connection, items: Sequence[Item]) -> None:
    """Delete items with all their views, codes and thumbnails."""
    _retag(connection, {tag for item in items for tag in tags_of(item)}, set())
    connection.execute(f"DELETE FROM items WHERE id {AMONG}", [as_list(item.id for item in items)])


def tags_of(item: Item) -> set[tuple[str, str, int]]:
    """Return the rows by which filters find an item. What is too long to ask for is left out."""
    fields: dict[str, Any] = item.metadata | {"label": item.label or []}
    pairs = ((key, text) for key, value in fields.items() for text in texts_of(value))
    return {(key, text, item.id) for key, text in pairs if len(text) <= MAX_TEXT_CHARACTERS}


def is_intact(connection: Connection, item: Item) -> bool:
    """Compare an item's label, path and metadata with their second copies, and test its numbers."""
    if scalar(connection, "SELECT checksum FROM items WHERE id = ?", [item.id]) != _checksum(item):
        return False
    if item.source and scalar(connection, "SELECT id FROM items WHERE source = ?", [item.source]) != item.id:
        return False
    query = "SELECT 1 FROM tags WHERE key = ? AND value = ? AND item = ?"
    return all(scalar(connection, query, tag) for tag in tags_of(item))


def all_items(connection: Connection) -> Iterator[Item]:
    return (_item(*row) for row in connection.execute(_SELECT))


def _retag(connection: Connection, old: set[tuple[str, str, int]], new: set[tuple[str, str, int]]) -> None:
    if old - new:
        connection.executemany("DELETE FROM tags WHERE key = ? AND value = ? AND item = ?", old - new)
    if new - old:
        connection.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)", new - old)


def _conditions(connection: Connection, request: PageRequest) -> tuple[str, list[Any]]:
    conditions: list[str] = ["1"]
    parameters: list[Any] = []
    for key, values in request.filter.where.items():
        conditions.append(f"items.id IN (SELECT item FROM tags WHERE key = ? AND value {AMONG})")
        parameters += [key, as_list(values)]
    if request.filter.near is not None:
        from seenit.store.positions import near_condition  # brings numpy

        condition, bounds = near_condition(connection, request.filter.near, request.filter.radius_m)
        conditions.append(condition)
        parameters += bounds
    if request.kind:
        conditions.append("kind = ?")
        parameters.append(request.kind)
    if request.text:
        condition, texts = text_condition(connection, request.text, request.in_sources)
        conditions.append(condition)
        parameters += texts
    return " AND ".join(conditions), parameters


def _checksum(item: Item) -> int:
    return checksum_of(*(item.position or (None, None)), item.rating)


def _values(item: Item) -> tuple[Any, ...]:
    latitude, longitude = item.position or (None, None)
    described = (item.label, item.source, json.dumps(item.metadata, ensure_ascii=False), latitude, longitude)
    content = (item.kind, item.rating, item.rating_reason, item.digest, item.stamp, item.uploaded)
    history = json.dumps(item.history, separators=(",", ":"))
    return (*described, *content, history, item.replaced_source, item.replaced_digest)


def _item(item_id: int, label: str | None, source: str | None, metadata: str, *others: Any) -> Item:
    latitude, longitude, kind, rating, reason, digest, stamp, uploaded = others[:8]
    history, replaced_source, replaced_digest, added, view, width, height = others[8:]
    position = None if latitude is None else (latitude, longitude)
    size = None if view is None else (width, height)
    described = (item_id, label, source, json.loads(metadata), position, kind, size, view, rating, reason)
    read = json.loads(history)
    return Item(*described, digest, stamp, added, bool(uploaded), read, replaced_source, replaced_digest)
