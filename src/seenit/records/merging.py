"""The three-way merge that lets `add` run again without undoing edits.

An item remembers a fingerprint of what each source last gave for each field. A field is "label", "position"
or "metadata.KEY". A source is a list, the options of `add`, or the file itself.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

History = dict[str, dict[str, str]]  # field -> source -> fingerprint, with the latest source last

OPTIONS = "options"
FILE = "file"  # a label made of its path, or the position that it records
EARLIER = "earlier"  # whichever gave an item its values before sources were remembered
UNKNOWN = "*"  # as a field: the item was edited before then. It holds the sources seen since
METADATA = "metadata."

_LIST = "list "
_MOST_LISTS = 8  # remembered for one field


def fingerprint(value: Any) -> str:
    """A list holds only text, so 3 and "3" have the same one."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def list_source(path: str) -> str:
    return _LIST + fingerprint(path)


def fields_of(label: str | None, position: Any, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that have a value. In metadata, None is a value: it deletes the key."""
    own = {name: value for name, value in (("label", label), ("position", position)) if value}
    return own | {METADATA + key: value for key, value in metadata.items()}


def merge(
    held: Mapping[str, Any], history: History, source: str, given: Mapping[str, Any], overwrite: bool
) -> tuple[dict[str, Any], History]:
    """Return those of the `given` fields that should replace the `held` ones, and the new history."""
    unseen = UNKNOWN in history and (source == FILE or source not in history[UNKNOWN])
    taken, history = {}, dict(history)
    for name, value in given.items():
        said, new, own = history.get(name, {}), fingerprint(value), fingerprint(held.get(name))
        if name in held and new == own:
            take = not isinstance(value, str)  # an exported list must not turn 3 into "3"
        elif overwrite or not said:
            take = overwrite or not (unseen or (source == FILE and name in held))
        else:
            take = _has_changed(said, source, new, own) and not (unseen and source not in said)
        if take:
            taken[name] = value
        if said.get(source) != new:
            history[name] = _with_latest(said, source, new)
    if given and unseen and source != FILE:
        history[UNKNOWN] = _with_latest(history[UNKNOWN], source, "")
    return taken, history


def _has_changed(said: dict[str, str], source: str, new: str, own: str) -> bool:
    latest = next(reversed(said))
    before = said.get(source, said[latest])
    if source != FILE:
        return new != before
    # A value derived from the file ranks below an edit and below a list.
    return own == before and (FILE in said or latest in (OPTIONS, EARLIER))


def _with_latest(said: Mapping[str, str], source: str, new: str) -> dict[str, str]:
    lists = [each for each in said if each.startswith(_LIST) and each != source]
    forgotten = {source, *lists[: 1 - _MOST_LISTS]}
    return {each: value for each, value in said.items() if each not in forgotten} | {source: new}
