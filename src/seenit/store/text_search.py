"""What a listing's `text` is looked for in: the words that a person gave an item."""

import json
import re
from collections.abc import Iterator
from sqlite3 import Connection
from typing import Any

# What seenit itself puts round a path: an upload's folder, a machine's name, or why it was set aside.
_OURS = re.compile(
    r"^uploads/[0-9a-f]{12}/|^[\w.-]{2,}:(?=[/\\]|[A-Za-z]:)| \((?:on disk [0-9a-z]+|formerly, item \d+)\)$"
)
_SLASH = re.compile(r"[/\\]")


def text_condition(connection: Connection, text: str, in_sources: bool) -> tuple[str, list[str]]:
    """Return the test as SQL over `items`, with its parameters."""
    connection.create_function("has_text", 4, _has_text, deterministic=True)
    source = "source" if in_sources else "NULL"
    condition, folded = f"has_text(?, label, {source}, metadata)", text.casefold()
    if not text.isascii() or json.dumps(text) != f'"{text}"':
        return condition, [folded]
    # SQLite rules most items out much faster, but it folds only ASCII, and sees JSON's escapes.
    stored = f"ifnull(label, '') || ifnull({source}, '') || metadata"
    return f"CASE WHEN instr(lower({stored}), ?) THEN {condition} END", [folded, folded]


def _has_text(text: str, label: str | None, source: str | None, metadata: str) -> bool:
    path = _OURS.sub("", source or "")
    if not _SLASH.search(text):  # the folders further up are the same for nearly all items
        path = "/".join(_SLASH.split(path)[-2:])
    return any(text in each.casefold() for each in (label or "", path, *_values(json.loads(metadata))))


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
