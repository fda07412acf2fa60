"""A photo or a video on its way in, and what it changes in an item."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, BinaryIO

from seenit.records.items.names import is_upload_name
from seenit.records.items.outcomes import Outcome, Status
from seenit.records.items.stored import Changes, Item, Polygon, Position
from seenit.records.merging import FILE, METADATA, OPTIONS, fields_of, fingerprint, list_source, merge

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource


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

    def outcome(self, old: Item, new: Item, status: Status | None = None) -> Outcome:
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
