"""The keys and values by which filters find items, whatever their letter case and the space round them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any

from seenit.records.items import Item
from seenit.records.keeping import Facet, FacetValue
from seenit.records.options import MAX_TEXT_CHARACTERS, texts_of
from seenit.store.sql import AMONG, as_list, scalar

Tag = tuple[str, str, int]  # a key, a value and an item

_MOST_KEYS = 200
_ONE_FACET = "(folded_key, folded, key, value) = (?, ?, ?, ?)"


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def tags_of(item: Item) -> set[Tag]:
    """Return the rows by which filters find an item. What is too long to ask for is left out."""
    fields: dict[str, Any] = (
        item.metadata | {"label": item.label or []} | ({"uid": item.uid} if item.uid else {})
    )
    pairs = ((key, text) for key, value in fields.items() for text in texts_of(value))
    return {(key, text, item.id) for key, text in pairs if len(text) <= MAX_TEXT_CHARACTERS}


def retag(connection: Connection, old: set[Tag], new: set[Tag]) -> None:
    if gone := old - new:
        connection.executemany("DELETE FROM tags WHERE key = ? AND value = ? AND item = ?", gone)
        facets = _facets_of(gone)
        connection.executemany(f"UPDATE facets SET items = items - 1 WHERE {_ONE_FACET}", facets)
        connection.executemany(f"DELETE FROM facets WHERE {_ONE_FACET} AND items < 1", facets)
    if come := new - old:
        connection.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)", come)
        query = "INSERT INTO facets VALUES (?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET items = items + 1"
        connection.executemany(query, _facets_of(come))


def _facets_of(tags: Iterable[Tag]) -> list[tuple[str, str, str, str]]:
    return [(folded(key), folded(value), key, value) for key, value, _ in tags]


def tagged(key: str, values: Iterable[str]) -> tuple[str, list[str]]:
    """Return a query for the items that have any of these values, with its parameters."""
    query = f"""SELECT item AS id FROM facets CROSS JOIN tags USING (key, value)
        WHERE folded_key = ? AND folded {AMONG}"""
    return query, [folded(key), as_list(map(folded, values))]


def read_facets(connection: Connection, key: str | None, text: str | None, limit: int) -> list[Facet]:
    """Return each key, or the one asked for, with those of its values that hold `text`."""
    keys = _keys(connection) if key is None else [folded(key)]
    return list(filter(None, (_facet(connection, each, folded(text or ""), limit) for each in keys)))


def _keys(connection: Connection) -> list[str]:
    keys = [""]
    query = "SELECT min(folded_key) FROM facets WHERE folded_key > ? AND folded_key != 'uid'"
    while len(keys) <= _MOST_KEYS and (key := scalar(connection, query, keys[-1:])) is not None:
        keys.append(key)
    return keys[1:]


def _facet(connection: Connection, key: str, text: str, limit: int) -> Facet | None:
    """Shared values come from an index in order of count, and the rest in alphabetical order."""
    holding = "WHERE folded_key = ? AND folded != '' AND instr(folded, ?)"
    most = 2 * limit + 2  # several may be spellings of one
    found = [
        value
        for query in (
            f"SELECT folded FROM facets INDEXED BY shared_facets {holding} AND items > 1"
            " ORDER BY items DESC LIMIT ?",
            f"SELECT DISTINCT folded FROM facets {holding} ORDER BY folded LIMIT ?",
        )
        for (value,) in connection.execute(query, (key, text, most))
    ]
    counts, spellings, keys = Counter[str](), dict[str, str](), Counter[str]()
    query = (
        f"SELECT folded, key, value, items FROM facets WHERE folded_key = ? AND folded {AMONG} ORDER BY items"
    )
    for value, key_as_typed, as_typed, n_items in connection.execute(query, (key, as_list(found))):
        counts[value] += n_items
        keys[key_as_typed.strip()] += n_items
        spellings[value] = as_typed.strip()  # the commonest comes last
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    values = tuple(FacetValue(spellings[value], counts[value]) for value in ranked[:limit])
    return Facet(keys.most_common(1)[0][0], values, len(ranked) > limit) if values else None
