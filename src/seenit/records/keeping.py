"""The answers of merging, of removing with a way back, and of asking which values a catalogue has."""

from dataclasses import dataclass
from typing import Any

from seenit.records.items import Item

GRACE_S = 300.0  # for which what is discarded can be restored


@dataclass(frozen=True)
class DroppedValue:
    """What an item had in a field, where the item that it was merged into has something else."""

    item: int
    field: str  # "label", "position" or "metadata.KEY"
    value: Any


@dataclass(frozen=True)
class MergeReport:
    item: Item  # as it is now
    dropped: tuple[DroppedValue, ...] = ()


@dataclass(frozen=True)
class Removal:
    """What one `discard` took out of the collection."""

    id: int  # for `restore` and `erase`
    items: tuple[int, ...]  # those that went whole
    pictures: tuple[int, ...]
    missing: tuple[int, ...]  # the items and pictures that had gone already
    erase_at: float  # seconds since 1970


@dataclass(frozen=True)
class FacetValue:
    value: str
    items: int  # that have it


@dataclass(frozen=True)
class Facet:
    """A key that a filter can name, with its commonest values."""

    key: str
    values: tuple[FacetValue, ...]
    more: bool = False  # it has further values
