"""A file that is to be read, with what a list or its own path says of it."""

import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from seenit.errors import InputError
from seenit.media.crops import Points
from seenit.media.files import printable
from seenit.media.virtual import AnyPath

LabelFrom = Literal["name", "folder"]


@dataclass(frozen=True)
class Entry:
    """A file that should hold a photo or a video."""

    path: AnyPath  # as it was named, so perhaps relative
    label: str | None = None
    position: tuple[float, float] | None = None  # latitude and longitude, from a list
    metadata: dict[str, Any] = field(default_factory=dict)  # a list's other columns, without empty cells
    uid: str | None = None
    outline: Points | None = None  # round the thing, or its box's corners
    listed_in: AnyPath | None = field(default=None, compare=False)


def check_label_from(label_from: object) -> None:
    if label_from not in (None, "name", "folder"):
        raise InputError(f"Labels can be taken from 'name' or 'folder', not from {label_from!r}.")


def labelled(entry: Entry, label_from: LabelFrom | None) -> Entry:
    if entry.label is not None or label_from is None:
        return entry
    return replace(entry, label=name_from(entry.path, label_from))


def name_from(path: AnyPath, part: str) -> str | None:
    """Return a file's "name", without its suffix, or else that of its folder."""
    folder = path.parent.resolve() if isinstance(path, Path) and part != "name" else path.parent
    return as_typed(printable(path.stem if part == "name" else folder.name)) or None


def as_typed(text: str) -> str:
    """Spell accents and spaces as keyboards do, so that labels that look the same are the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "")
