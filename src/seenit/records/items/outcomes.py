"""What `add` tells of its work."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from seenit.records.items.stored import Item

Status = Literal["added", "replaced", "moved", "updated", "unchanged", "skipped", "pruned"]


@dataclass(frozen=True)
class Outcome:
    """What `add` did with one file. By the time that it is reported, it is on disk and searchable."""

    status: Status
    source: str | None = None
    id: int | None = None
    label: str | None = None
    cause: str | None = None  # why it was skipped, or what part of a video could not be read
    rating: float | None = None
    rating_reason: str | None = None
    duplicate_of: int | None = None  # an item that already showed the same picture
    duplicate_name: str | None = None  # that item's file, or else its name
    changed: tuple[str, ...] = ()  # what an existing item took: "uid", "label", "position" or "metadata.KEY"
    kept: tuple[str, ...] = ()  # the same, or "picture", where an edit stays in place of what was given
    lookalike_of: int | None = None  # if it is no duplicate: an item whose picture is much like it
    lookalike_name: str | None = None  # that item's file, or else its name
    confusable: bool = False  # a search is unlikely to tell it from that look-alike, and they share no label
    uid: str | None = None
    picture: int | None = None  # the id of the item's picture that the file is
    note: str | None = None  # that the picture holds much more than was kept

    @classmethod
    def of(
        cls, status: Status, item: Item, changed: tuple[str, ...] = (), kept: tuple[str, ...] = ()
    ) -> "Outcome":
        about = item.source, item.id, item.label, None, item.rating, item.rating_reason
        return cls(status, *about, changed=changed, kept=kept, uid=item.uid, picture=item.picture)


@dataclass(frozen=True, repr=False)
class AddReport:
    """Everything that one `add` did."""

    outcomes: tuple[Outcome, ...]

    @property
    def ids(self) -> list[int]:
        """The items that now hold the given photos, in the order given."""
        return [each.id for each in self.outcomes if each.id is not None and each.status != "pruned"]

    @property
    def counts(self) -> Counter[Status]:
        return Counter(each.status for each in self.outcomes)

    @property
    def skipped(self) -> list[Outcome]:
        return [each for each in self.outcomes if each.status == "skipped"]

    @property
    def duplicates(self) -> list[Outcome]:
        return [each for each in self.outcomes if each.duplicate_of is not None]

    @property
    def lookalikes(self) -> list[Outcome]:
        return [each for each in self.outcomes if each.lookalike_of is not None]

    @property
    def confusable(self) -> list[Outcome]:
        """The look-alikes that a search is unlikely to tell apart."""
        return [each for each in self.outcomes if each.confusable]

    @property
    def kept(self) -> list[Outcome]:
        """The files whose items keep an edit in place of what was given."""
        return [each for each in self.outcomes if each.kept]

    def __repr__(self) -> str:
        return f"<AddReport: {', '.join(f'{n} {status}' for status, n in self.counts.items()) or 'nothing'}>"


@dataclass(frozen=True)
class Progress:
    """How far an `add` has come: sent once before the first file, after each commit, and during a video."""

    done: int  # files
    total: int
    outcomes: tuple[Outcome, ...] = ()  # those since the last call
    share: float = 0.0  # of the work that is done, from 0 to 1. Videos count by their length and resolution
