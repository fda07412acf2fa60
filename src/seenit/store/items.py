"""Reading and writing items and their pictures: what users know about their things."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from sqlite3 import Connection
from typing import Any

from seenit.errors import InputError, NotFoundError
from seenit.records.items import FILE_FIELDS, Item, Page, Picture, Polygon
from seenit.records.options import MAX_PAGE, PageRequest, checked_ids
from seenit.store.sql import AMONG, as_list, checksum_of, marks, scalar
from seenit.store.tags import retag, tagged, tags_of
from seenit.store.text_search import text_condition, write_texts

_FACTS = "uid, label, metadata, latitude, longitude, history"
_STORED = [each.name for each in fields(Picture) if each.name not in ("id", "size", "view")]
_OF_FILE = [name for name in FILE_FIELDS if name in _STORED]
_POLYGONS = ("outline", "corners")
_PICTURES = f"""
    SELECT pictures.item, pictures.id, views.id, width, height, {", ".join(_STORED)} FROM pictures
    LEFT JOIN views ON views.id = (SELECT min(id) FROM views WHERE picture = pictures.id AND region_x IS NULL)
    WHERE pictures.item {AMONG} ORDER BY pictures.item, rank
"""


def find_items(connection: Connection, column: str, values: Sequence[int | str]) -> list[Item]:
    """Return the items whose `column`, which has an index, is among `values`, oldest first."""
    if not len(values):
        return []
    query = f"SELECT id, added, {_FACTS} FROM items WHERE {column} {AMONG} ORDER BY id"
    pictures: dict[int, list[Picture]] = {}
    if rows := connection.execute(query, [as_list(values)]).fetchall():
        for item_id, *row in connection.execute(_PICTURES, [as_list(row[0] for row in rows)]):
            pictures.setdefault(item_id, []).append(_picture(*row))
    return [_item(pictures.get(row[0], []), *row) for row in rows]


def find_pictures(connection: Connection, column: str, values: Sequence[int | str]) -> list[Item]:
    """The same for a column of pictures. Each comes as its item, showing it."""
    query = f"SELECT id, item FROM pictures WHERE {column} {AMONG}"
    owners = dict(connection.execute(query, [as_list(values)])) if len(values) else {}
    found = find_items(connection, "id", list(owners.values()))
    return [item.showing(picture) for item in found for picture in item.pictures if picture.id in owners]


def look_up(
    connection: Connection, ids: list[int], sources: list[str], digests: list[str], uids: list[str]
) -> list[Item]:
    """Return the items that have any of these, or have a picture that does."""
    found = list(ids)
    for query, values in (
        ("item FROM pictures WHERE source", sources),
        ("item FROM pictures WHERE digest", digests),
        ("item FROM pictures WHERE replaced_digest", digests),
        ("id FROM items WHERE uid", uids),
        ("item FROM former_uids WHERE uid", uids),
    ):
        if values:
            found += (each for (each,) in connection.execute(f"SELECT {query} {AMONG}", [as_list(values)]))
    return find_items(connection, "id", found)


def holder_of(connection: Connection, uid: str) -> Item | None:
    """Return the item that has a uid, or into which the one that had it was merged."""
    return next(iter(look_up(connection, [], [], [], [uid])), None)


def require_items(connection: Connection, ids: Sequence[int]) -> list[Item]:
    ids = checked_ids(ids)
    found = find_items(connection, "id", ids)
    if missing := set(ids) - {item.id for item in found}:
        raise NotFoundError(f"There is no item {min(missing)}.")
    return found


def require_pictures(connection: Connection, ids: Sequence[int]) -> list[Item]:
    found = find_pictures(connection, "id", ids)
    if missing := set(ids) - {item.picture for item in found}:
        raise NotFoundError(f"There is no picture {min(missing)}.")
    return found


def read_page(connection: Connection, request: PageRequest) -> Page:
    table = "texts" if request.text or request.filter.text else "items"  # either has a row for each item
    where, source = dict(request.filter.where), list[Any]()
    if where and table == "items" and request.after is None:  # tags are quicker to run through than to test
        query, source = tagged(*where.popitem())
        table = f"({query})"
    condition, parameters = _conditions(
        connection, replace(request, filter=replace(request.filter, where=where))
    )
    total: int | None
    if request.after is None and (source or parameters):  # one pass both counts them and finds the first
        query = f"SELECT json_group_array(id) FROM {table} WHERE {condition}"
        passing = set(json.loads(scalar(connection, query, source + parameters)))
        total, ids = len(passing), sorted(passing, reverse=request.newest_first)[: request.limit + 1]
    else:
        total = scalar(connection, "SELECT items FROM state") if request.after is None else None
        if request.after is not None:
            condition += " AND id < ?" if request.newest_first else " AND id > ?"
            parameters.append(request.after)
        order = "DESC" if request.newest_first else "ASC"
        query = f"SELECT id FROM {table} WHERE {condition} ORDER BY id {order} LIMIT ?"
        ids = [each for (each,) in connection.execute(query, [*parameters, request.limit + 1])]
    items = find_items(connection, "id", ids[: request.limit])
    following = ids[-2] if len(ids) > request.limit else None
    return Page(tuple(reversed(items) if request.newest_first else items), following, total)


def all_items(connection: Connection) -> Iterator[Item]:
    ids = connection.execute("SELECT id FROM items")
    while some := ids.fetchmany(MAX_PAGE):
        yield from find_items(connection, "id", [each for (each,) in some])


def insert_item(connection: Connection, item: Item) -> Item:
    """Store `item` and its pictures under new ids, unless they are copies that bring their own."""
    values = (item.id or None, *_facts(item), _checksum(item), item.added or time.time())
    query = f"INSERT INTO items (id, {_FACTS}, checksum, added) VALUES ({marks(values)})"
    item_id = connection.execute(query, values).lastrowid or 0
    own = {name: getattr(item, name) for name in _OF_FILE}
    pictures = tuple(
        insert_picture(connection, item_id, replace(each, **own) if each.id == item.picture else each)
        for each in item.pictures
    )
    first = pictures[0].id if pictures else None
    item = replace(item, id=item_id, added=values[-1], picture=first, pictures=pictures)
    retag(connection, set(), tags_of(item))
    write_texts(connection, item, (each.source for each in pictures))
    return item


def insert_picture(connection: Connection, item_id: int, picture: Picture) -> Picture:
    """Append a picture to an item, under a new id unless it brings its own."""
    stored = (_stored(name, getattr(picture, name)) for name in _STORED)
    values = (
        picture.id or None,
        item_id,
        next_rank(connection, item_id),
        checksum_of(picture.rating),
        *stored,
    )
    query = f"INSERT INTO pictures (id, item, rank, checksum, {', '.join(_STORED)}) VALUES ({marks(values)})"
    return replace(picture, id=connection.execute(query, values).lastrowid or 0)


def next_rank(connection: Connection, item_id: int) -> int:
    return scalar(connection, "SELECT ifnull(max(rank) + 1, 0) FROM pictures WHERE item = ?", [item_id])


def update_item(connection: Connection, old: Item, new: Item) -> None:
    """Write what differs: of the item's facts, and of the picture that `old` shows."""
    if new.uid != old.uid and new.uid is not None:
        if (holder := scalar(connection, "SELECT id FROM items WHERE uid = ?", [new.uid])) is not None:
            raise InputError(
                f"Item {holder} has the uid {new.uid!r} already: merge the two if they are one thing."
            )
        connection.execute("DELETE FROM former_uids WHERE uid = ?", [new.uid])
    values = _facts(new)
    if edited := values != _facts(old):
        connection.execute(f"UPDATE items SET ({_FACTS}) = ({marks(values)}) WHERE id = ?", (*values, old.id))
        retag(connection, tags_of(old), tags_of(new))
    if _checksum(new) != _checksum(old):  # or any edit would give damage a fresh checksum
        connection.execute("UPDATE items SET checksum = ? WHERE id = ?", (_checksum(new), old.id))
    changed = {name: getattr(new, name) for name in _OF_FILE if getattr(new, name) != getattr(old, name)}
    if changed:
        update_picture(connection, old.picture or 0, **changed)
    if edited or "source" in changed:
        rewrite_texts(connection, new)


def update_picture(connection: Connection, picture_id: int, **columns: Any) -> None:
    if "rating" in columns:
        columns["checksum"] = checksum_of(columns["rating"])
    values = [_stored(name, value) for name, value in columns.items()]
    query = f"UPDATE pictures SET ({', '.join(columns)}) = ({marks(values)}) WHERE id = ?"
    connection.execute(query, (*values, picture_id))


def rewrite_texts(connection: Connection, item: Item) -> None:
    sources = connection.execute("SELECT source FROM pictures WHERE item = ?", [item.id]).fetchall()
    write_texts(connection, item, (source for (source,) in sources))


def delete_items(connection: Connection, items: Sequence[Item]) -> None:
    """Delete items with all their pictures, views, codes and thumbnails."""
    retag(connection, {tag for item in items for tag in tags_of(item)}, set())
    connection.execute(f"DELETE FROM items WHERE id {AMONG}", [as_list(item.id for item in items)])


def delete_pictures(connection: Connection, shown: Sequence[Item]) -> list[int]:
    """Delete the pictures that these items show, and each item that is left with none. Return those."""
    connection.execute(f"DELETE FROM pictures WHERE id {AMONG}", [as_list(item.shown.id for item in shown)])
    left = find_items(connection, "id", [item.id for item in shown])
    for item in left:
        rewrite_texts(connection, item)
    delete_items(connection, emptied := [item for item in left if not item.pictures])
    return [item.id for item in emptied]


def is_intact(connection: Connection, item: Item) -> bool:
    """Compare an item's label, path and metadata with their second copies, and test its numbers."""
    query = (
        "SELECT items.checksum, pictures.checksum FROM items, pictures WHERE items.id = ? AND pictures.id = ?"
    )
    if connection.execute(query, (item.id, item.picture)).fetchone() != (
        _checksum(item),
        checksum_of(item.rating),
    ):
        return False
    if (
        item.source
        and scalar(connection, "SELECT id FROM pictures WHERE source = ?", [item.source]) != item.picture
    ):
        return False
    query = "SELECT 1 FROM tags WHERE key = ? AND value = ? AND item = ?"
    return all(scalar(connection, query, tag) for tag in tags_of(item))


def polygon_of(stored: str | None) -> Polygon | None:
    return None if stored is None else tuple((x, y) for x, y in json.loads(stored))


def _conditions(connection: Connection, request: PageRequest) -> tuple[str, list[Any]]:
    found: list[tuple[str, Sequence[Any]]] = [("1", [])]
    for key, values in request.filter.where.items():
        query, parameters = tagged(key, values)
        found.append((f"id IN ({query})", parameters))
    if request.filter.near is not None:
        from seenit.store.positions import near_condition  # brings numpy

        condition, bounds = near_condition(connection, request.filter.near, request.filter.radius_m)
        found.append((f"id IN (SELECT id FROM items WHERE {condition})", bounds))
    if request.kind:
        found.append(("id IN (SELECT item FROM pictures WHERE kind = ?)", [request.kind]))
    found += (
        text_condition(text, request.in_sources) for text in (request.text, request.filter.text) if text
    )
    return " AND ".join(condition for condition, _ in found), [each for _, some in found for each in some]


def _checksum(item: Item) -> int:
    return checksum_of(*(item.position or (None, None)))


def _facts(item: Item) -> tuple[Any, ...]:
    metadata, history = (
        json.dumps(item.metadata, ensure_ascii=False),
        json.dumps(item.history, separators=(",", ":")),
    )
    return item.uid, item.label, metadata, *(item.position or (None, None)), history


def _stored(name: str, value: Any) -> Any:
    return json.dumps(value) if name in _POLYGONS and value is not None else value


def _picture(picture_id: int, view: int | None, width: int, height: int, *values: Any) -> Picture:
    stored = dict(zip(_STORED, values, strict=True))
    stored |= {name: polygon_of(stored[name]) for name in _POLYGONS}
    stored |= {"uploaded": bool(stored["uploaded"]), "guest": bool(stored["guest"])}
    return Picture(picture_id, size=None if view is None else (width, height), view=view, **stored)


def _item(pictures: list[Picture], item_id: int, added: float, uid: str | None, *facts: Any) -> Item:
    label, metadata, latitude, longitude, history = facts
    first = {name: getattr(pictures[0], name) for name in FILE_FIELDS} if pictures else {}
    return Item(
        item_id,
        label,
        metadata=json.loads(metadata),
        position=None if latitude is None else (latitude, longitude),
        added=added,
        history=json.loads(history),
        uid=uid,
        picture=pictures[0].id if pictures else None,
        pictures=tuple(pictures),
        **first,
    )
