"""What a collection says about its items. The field names are those of `--json` and of the HTTP API."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, TypedDict

from seenit.records.merging import (
    FILE,
    METADATA,
    OPTIONS,
    History,
    fields_of,
    fingerprint,
    list_source,
    merge,
)

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource

Position = tuple[float, float]  # latitude and longitude in degrees
Status = Literal["added", "replaced", "moved", "updated", "unchanged", "skipped", "pruned"]


def display_name(item_id: int, label: str | None, source: str | None) -> str:
    """Return what to call an item: its label, or else its file's name."""
    # A Windows path splits at both kinds of slash, and the source may come from either system.
    return label or (PureWindowsPath(source).name if source else f"item {item_id}")


@dataclass(frozen=True)
class Item:
    """A photo or a video in a collection."""

    id: int  # never reused, and kept when the item is replaced, moved or edited
    label: str | None = None
    source: str | None = None  # the absolute path of its file, after `MACHINE:` if that is another machine
    metadata: dict[str, Any] = field(default_factory=dict)
    position: Position | None = None
    kind: str = "photo"
    size: tuple[int, int] | None = None  # width and height in pixels
    view: int | None = None  # the id of its first view, which names its thumbnail
    rating: float | None = None  # 0 to 1: how readily it will be recognised
    rating_reason: str | None = None
    digest: str | None = None  # the SHA-256 of its content, in hex
    stamp: str | None = None  # its file's size, times and disk when last read
    added: float | None = None  # seconds since 1970
    uploaded: bool = False  # its source is only a name that a client sent: a server must never open it
    history: History = field(default_factory=dict, repr=False)  # fingerprints of what its sources last gave
    replaced_source: str | None = None  # the file whose picture `replace` took the place of
    replaced_digest: str | None = None  # that file's SHA-256, or the start of it

    @property
    def name(self) -> str:
        return display_name(self.id, self.label, self.source)

    @property
    def fields(self) -> dict[str, Any]:
        """Its label, position and metadata, by the names that an `Outcome` uses."""
        return fields_of(self.label, self.position, self.metadata)

    def holds(self, digest: str | None) -> bool:
        """Tell whether this content is the item's: as it is shown, or as it was before `replace`."""
        return digest is not None and (digest == self.digest or self.was_replaced(self.source, digest))

    def was_replaced(self, source: str | None, digest: str | None) -> bool:
        if digest is None or self.replaced_digest is None:
            return False
        return source == self.replaced_source and digest.startswith(self.replaced_digest)

    def edited(self, changes: "Changes") -> "Item":
        metadata = changes.get("metadata", {})
        laid_over = {} if metadata is None else self.metadata | metadata
        return replace(
            self,
            label=changes.get("label", self.label),
            metadata={key: value for key, value in laid_over.items() if value is not None},
            position=changes.get("position", self.position),
        )


@dataclass(frozen=True)
class Page:
    """Part of a listing."""

    items: tuple[Item, ...]
    next: int | None = None  # pass this as `after` for the next page; None on the last
    total: int | None = None  # the items on all pages; counted for the first page only


class Changes(TypedDict, total=False):
    """An edit. What is left out is kept, and None clears."""

    label: str | None
    metadata: dict[str, Any] | None  # laid over the item's own; a value of None deletes its key
    position: Position | None


@dataclass(frozen=True)
class Origin:
    """Where an upload's label, metadata and position come from. An item remembers what each origin gave."""

    listed_in: str | None = None  # the name of a list; None for the options of `add`
    label_from_path: bool = False  # the label is the name of the file, or of its folder
    overwrite: bool = False  # take all that is given, though it undoes edits


@dataclass(frozen=True, eq=False)
class Upload:
    """One photo or video on its way in.

    It becomes `item`, or else the item with this `source`, or else a new one. That item takes only what
    differs from the last upload of this `origin`. A label or position of None changes nothing.
    """

    photo: "PhotoSource | None"  # None if the item already has this content
    source: str | None = None  # only a name: it is never opened
    label: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    position: Position | None = None
    item: int | None = None
    digest: str | None = None  # worked out from `photo` if left out
    stamp: str | None = None
    uploaded: bool = False  # a server sets this on all that it receives
    video: BinaryIO | None = None  # in place of `photo`: an open video, which comes with its `digest`
    threads: int = 1  # for decoding a video
    watch: Callable[[float], None] | None = None  # called with the share of a video that is done
    origin: Origin = Origin()

    def applied_to(self, item: Item, recorded_position: Position | None = None) -> Item:
        """Give an item this upload's path, and the values that differ from its origin's last upload."""
        if self.source and (self.source != item.source or self.stamp is not None):
            item = self._located(item)
        given_by = OPTIONS if self.origin.listed_in is None else list_source(self.origin.listed_in)
        named, chosen = (self.label, None) if self.origin.label_from_path else (None, self.label)
        for source, given in (
            (given_by, fields_of(chosen, self.position, self.metadata)),
            (FILE, fields_of(named, None if self.position else recorded_position, {})),
        ):
            if given:
                taken, history = merge(item.fields, item.history, source, given, self.origin.overwrite)
                if taken or history != item.history:
                    item = replace(item.edited(_changes(taken)), history=history)
        return item

    def _located(self, item: Item) -> Item:
        if (self.source, self.stamp) == (item.source, item.stamp):
            return item
        if self.source != item.source and item.was_replaced(self.source, self.digest):
            return item  # its picture, and so its path, are now another file's
        # A file added on this machine stays a local file, even if a client then uploads under its path.
        uploaded = self.uploaded and (item.uploaded or self.source != item.source)
        follows = item.replaced_source is not None and item.replaced_source == item.source
        replaced = self.source if follows else item.replaced_source
        return replace(
            item, source=self.source, stamp=self.stamp, uploaded=uploaded, replaced_source=replaced
        )

    def outcome(self, old: Item, new: Item, status: Status | None = None) -> "Outcome":
        """Say what this upload did to an item, and in what the item still differs from it."""
        before, after = old.fields, new.fields
        changed = tuple(name for name in before | after if before.get(name) != after.get(name))
        kept = [
            name
            for name, value in fields_of(self.label, self.position, self.metadata).items()
            if value != after.get(name) and fingerprint(value) != fingerprint(after.get(name))
        ]
        if status is None:
            if new.replaced_digest and new.replaced_source == self.source:
                kept.append("picture")
            status = "moved" if new.source != old.source else "updated" if changed else "unchanged"
        return Outcome.of(status, new, () if status == "added" else changed, tuple(kept))


def _changes(fields: dict[str, Any]) -> Changes:
    metadata = {name.removeprefix(METADATA): value for name, value in fields.items() if METADATA in name}
    changes = Changes(metadata=metadata)
    if "label" in fields:
        changes["label"] = fields["label"]
    if "position" in fields:
        changes["position"] = fields["position"]
    return changes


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
    changed: tuple[str, ...] = ()  # what an existing item took: "label", "position" or "metadata.KEY"
    kept: tuple[str, ...] = ()  # the same, or "picture", where an edit stays in place of what was given
    lookalike_of: int | None = None  # if it is no duplicate: an item whose picture is much like it
    lookalike_name: str | None = None  # that item's file, or else its name
    confusable: bool = False  # a search is unlikely to tell it from that look-alike, and they share no label

    @classmethod
    def of(
        cls, status: Status, item: Item, changed: tuple[str, ...] = (), kept: tuple[str, ...] = ()
    ) -> "Outcome":
        about = item.source, item.id, item.label, None, item.rating, item.rating_reason
        return cls(status, *about, changed=changed, kept=kept)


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


@dataclass(frozen=True)
class Info:
    """A collection in figures."""

    items: int
    views: int  # a photo has one, a video many
    labels: int  # different ones
    positioned: int  # items with a position
    channels: dict[str, int]  # views that have each channel; the others are absent from that kind of search
    model: dict[str, str]  # the digest of each part
    segments: int
    disk_bytes: int  # everything, thumbnails included
    thumbnail_bytes: int
    format_version: int
    read_only: bool
    places: int = 0
    place_pictures: int = 0
    recordings: int = 0  # of tracks
    track_points: int = 0
    vector_sets: int = 0
    vector_codes: int = 0
    videos: int = 0  # among the items


@dataclass(frozen=True)
class CheckReport:
    """What `check` found, a sentence each. It is true if no problem remains."""

    items: int
    problems: tuple[str, ...] = ()  # damage that remains
    repairs: tuple[str, ...] = ()  # damage that was put right

    def __bool__(self) -> bool:
        return not self.problems
