"""What a collection says about its items. The field names are those of `--json` and of the HTTP API."""

import re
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
Polygon = tuple[tuple[float, float], ...]  # x and y in the upright picture's pixels
Status = Literal["added", "replaced", "moved", "updated", "unchanged", "skipped", "pruned"]


def file_name(source: str | None) -> str:
    # A Windows path splits at both kinds of slash, and the source may come from either system.
    return PureWindowsPath(source or "").name


def display_name(item_id: int, label: str | None, source: str | None) -> str:
    """Return what to call an item: its label, or else its file's name."""
    return label or (file_name(source) if source else f"item {item_id}")


def is_upload_name(source: str | None, digest: str | None = None) -> bool:
    """Tell whether a source is one that a server made up for a file, with this content if that is given."""
    found = re.match(r"uploads/([0-9a-f]{12})/", source or "")
    return found is not None and (digest is None or digest.startswith(found[1]))


@dataclass(frozen=True)
class Picture:
    """One of an item's pictures: a photo, a document or a video. `Item` explains the shared fields."""

    id: int  # never reused, and kept when the picture is replaced or goes to another item
    source: str | None = None
    kind: str = "photo"
    size: tuple[int, int] | None = None
    view: int | None = None
    rating: float | None = None
    rating_reason: str | None = None
    digest: str | None = None
    stamp: str | None = None
    uploaded: bool = False
    replaced_source: str | None = None
    replaced_digest: str | None = None
    pages: int | None = None
    outline: Polygon | None = None  # along which it was cut out of its file
    corners: Polygon | None = None  # the thing's four corners in what was cut out, unless that is a box
    detail: int | None = None  # the smallest part that must be found, in pixels
    given_uid: str | None = None  # what `add` last gave for it
    guest: bool = False  # it was moved or merged here, so what is given with its file is about another item


# What an item shows of one of its pictures.
FILE_FIELDS = (
    *("source", "kind", "size", "view", "rating", "rating_reason", "digest", "stamp", "uploaded"),
    *("replaced_source", "replaced_digest", "pages"),
)


@dataclass(frozen=True)
class Item:
    """A thing in a collection. The fields that describe a file are those of its first picture."""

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
    uid: str | None = None  # the user's own unique name for it
    pages: int | None = None  # of a document
    picture: int | None = None  # the id of the picture that the fields above describe
    pictures: tuple[Picture, ...] = field(default=(), repr=False)

    def showing(self, picture: Picture) -> "Item":
        """Return the item with the fields of one of its pictures."""
        return replace(self, picture=picture.id, **{name: getattr(picture, name) for name in FILE_FIELDS})

    def by_picture(self) -> list["Item"]:
        """Return the item once for each of its pictures, with that one's fields."""
        return [self if each.id == self.picture else self.showing(each) for each in self.pictures]

    @property
    def shown(self) -> Picture:
        """The picture whose fields it has."""
        return next((each for each in self.pictures if each.id == self.picture), Picture(0))

    @property
    def shows_first(self) -> bool:
        return not self.pictures or self.pictures[0].id == self.picture

    @property
    def name(self) -> str:
        return display_name(self.id, self.label or self.uid, self.source)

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
            uid=changes.get("uid", self.uid),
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

    uid: str | None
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

    It takes the place of `picture`, or of the first picture of `item`, or else of the picture with this
    `source`. Otherwise it is a new picture: of the item `into`, of the one with this `uid`, or of a new one.
    The item takes only what differs from the last upload of this `origin`. A value of None changes nothing.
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
    uid: str | None = None
    picture: int | None = None  # it is followed to whichever item has it
    into: int | None = None
    outline: Polygon | None = None  # only what lies inside is learned
    detail: int | None = None

    def redescribes(self, item: Item) -> bool:
        """Tell whether it asks for another cut or detail than the picture that `item` shows was given."""
        shown, exactly = item.shown, self.origin.overwrite
        recut = self.outline != shown.outline and (
            self.outline is not None or exactly or self.item is not None
        )
        refined = self.detail != shown.detail and (self.detail is not None or exactly)
        return item.kind != "video" and (recut or refined)

    def regroups(self, item: Item) -> bool:
        """Tell whether it has news of which item the picture that `item` shows belongs to."""
        if self.into is not None:
            return self.into != item.id
        stale = self.origin.overwrite and (self.uid != item.uid or item.shown.guest)
        return self.uid is not None and (stale or self.uid != item.shown.given_uid)

    def applied_to(self, item: Item, recorded_position: Position | None = None) -> Item:
        """Give an item this upload's path, and the values that differ from its origin's last upload."""
        if self.source and (self.source != item.source or self.stamp is not None):
            item = self._located(item)
        if item.shown.guest and self.into is None:
            return item
        given_by = OPTIONS if self.origin.listed_in is None else list_source(self.origin.listed_in)
        named, chosen = (self.label, None) if self.origin.label_from_path else (None, self.label)
        derived = fields_of(named, None if self.position else recorded_position, {})
        if not item.shows_first:  # a further picture's name and position only fill gaps
            derived = {name: derived[name] for name in derived.keys() - item.fields - item.history.keys()}
        for source, given in (
            (given_by, fields_of(chosen, self.position, self.metadata)),
            (FILE, derived),
        ):
            if given:
                taken, history = merge(item.fields, item.history, source, given, self.origin.overwrite)
                if taken or history != item.history:
                    item = replace(item.edited(changes_of(taken)), history=history)
        return item

    def _located(self, item: Item) -> Item:
        if (self.source, self.stamp) == (item.source, item.stamp):
            return item
        if self.source != item.source and item.was_replaced(self.source, self.digest):
            return item  # its picture, and so its path, are now another file's
        if (
            self.item is None
            and item.source
            and not is_upload_name(item.source)
            and is_upload_name(self.source)
        ):
            return item  # a copy of its file has come from the page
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
        if old.id and (old.id, old.uid) != (new.id, new.uid):
            changed = ("uid", *(changed if old.id == new.id else ()))
        kept = [
            name
            for name, value in fields_of(self.label, self.position, self.metadata).items()
            if value != after.get(name) and fingerprint(value) != fingerprint(after.get(name))
        ]
        kept += ["uid"] * (self.uid not in (None, new.uid))
        if status is None:
            if new.replaced_digest and new.replaced_source == self.source:
                kept.append("picture")
            status = "moved" if new.source != old.source else "updated" if changed else "unchanged"
        return Outcome.of(status, new, changed if old.id else (), tuple(kept))


def changes_of(fields: dict[str, Any]) -> Changes:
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


@dataclass(frozen=True)
class Info:
    """A collection in figures."""

    items: int
    views: int  # a photo has one, a video or a document many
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
    pictures: int = 0  # of the items
    kept_videos: int = 0  # uploaded ones, whose files are in the collection
    kept_bytes: int = 0


@dataclass(frozen=True)
class CheckReport:
    """What `check` found, a sentence each. It is true if no problem remains."""

    items: int
    problems: tuple[str, ...] = ()  # damage that remains
    repairs: tuple[str, ...] = ()  # damage that was put right

    def __bool__(self) -> bool:
        return not self.problems
