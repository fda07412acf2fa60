"""What a filter's `text` is looked for in: the words that a person gave an item."""

import re
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any

from seenit.records.items import Item
from seenit.store.tags import folded

# What seenit itself puts round a path: an upload's folder, a machine's name, or why it was set aside.
_OURS = re.compile(
    r"^uploads/[0-9a-f]{12}/|^[\w.-]{2,}:(?!//)(?=[/\\]|[A-Za-z]:)"
    r"| \((?:on disk [0-9a-z]+|formerly, item [\d.]+)\)$"
)
_SLASH = re.compile(r"[/\\]")


def text_condition(text: str, in_sources: bool) -> tuple[str, list[str]]:
    """Return the test as SQL over `texts`, with its parameters."""
    # The folders further up are the same for nearly all items, so only a slash asks for them.
    columns = ["facts", "paths" if _SLASH.search(text) else "files"] if in_sources else ["facts"]
    return f"({' OR '.join(f'instr({column}, ?)' for column in columns)})", [folded(text)] * len(columns)


def write_texts(connection: Connection, item: Item, sources: Iterable[str | None]) -> None:
    paths = [_OURS.sub("", source) for source in sources if source]
    files = ("/".join(_SLASH.split(path)[-2:]) for path in paths)
    facts = _values([item.uid, item.label, item.metadata])
    row = ["\n".join(map(folded, texts)) for texts in (facts, files, paths)]
    connection.execute("INSERT OR REPLACE INTO texts VALUES (?, ?, ?, ?)", [item.id, *row])


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
