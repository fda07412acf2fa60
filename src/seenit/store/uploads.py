"""Deciding what a described upload is to the collection: new, replaced, moved, updated or unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection

from seenit.codes.model import Model
from seenit.codes.views import View
from seenit.errors import InputError, NotFoundError
from seenit.media.files import is_older_stamp
from seenit.records.items import Item, Outcome, Position, Upload
from seenit.store.duplicates import find_twin
from seenit.store.items import find_items, insert_item, require_items, update_item
from seenit.store.views import delete_views, insert_views


@dataclass(frozen=True, eq=False)
class Described:
    """An upload whose picture has been turned into views."""

    upload: Upload
    views: Sequence[View] | None  # None if the item keeps those that it has
    kind: str = "photo"
    recorded_position: Position | None = None  # where the file itself says that it was taken


def store_upload(connection: Connection, described: Described, model: Model) -> Outcome:
    """Write one upload. If it is refused with an `InputError` or `NotFoundError`, nothing was written."""
    upload = described.upload
    old = target_of(connection, upload)
    known = old and with_content_of(old, upload)
    if described.views is not None and known is None:
        return _store_content(connection, old, described, described.views, model)
    digest = upload.digest
    if old and (digest is None or old.holds(digest) or old.was_replaced(upload.source, digest)):
        known = known or old
    if old is None or known is None:
        raise NotFoundError(f"No item holds the content of {upload.source or 'the upload'}: add it again.")
    new = upload.applied_to(known)
    if new != old:
        update_item(connection, old, new)
    return upload.outcome(old, new)


def with_content_of(item: Item, upload: Upload) -> Item | None:
    """Return the item if an upload's content is no news to it, so that it keeps the picture that it has."""
    if upload.digest is None:
        return None
    if upload.digest == item.digest:
        caught_up = upload.item is None and item.replaced_source == item.source
        return replace(item, replaced_source=None, replaced_digest=None) if caught_up else item
    if upload.item is not None or upload.origin.overwrite:
        return None
    if is_older_stamp(item.stamp, upload.stamp):  # the file has not changed, so the picture was replaced
        return replace(item, replaced_source=item.source, replaced_digest=upload.digest)
    return item if item.holds(upload.digest) else None


def target_of(connection: Connection, upload: Upload) -> Item | None:
    """Return the item that an upload is to become, if there is one yet."""
    at_source = find_items(connection, "source", [upload.source] if upload.source else [])
    if upload.item is None:
        return at_source[0] if at_source else None
    if at_source and at_source[0].id != upload.item:
        raise InputError(f"{upload.source} is already item {at_source[0].id}: remove that first.")
    return require_items(connection, [upload.item])[0]


def _store_content(
    connection: Connection, old: Item | None, described: Described, views: Sequence[View], model: Model
) -> Outcome:
    upload, first = described.upload, views[0] if views else None
    if old is not None:
        delete_views(connection, old.id)
        if old.kind == "video":
            connection.execute("DELETE FROM videos WHERE item = ?", [old.id])
    twin = find_twin(connection, upload.digest, first)
    base = old or Item(id=0)
    replaced_source, replaced_digest = _replaced_file(base, upload)
    new = replace(
        upload.applied_to(replace(base, replaced_digest=None), described.recorded_position),
        replaced_source=replaced_source,
        replaced_digest=replaced_digest,
        kind=described.kind,
        digest=upload.digest,
        rating=float(first.rating.score) if first else None,
        rating_reason=first.rating.reason if first else None,
    )
    if old is None:
        new = insert_item(connection, new)
    else:
        update_item(connection, old, new)
    insert_views(connection, new.id, views, model)
    outcome = upload.outcome(base, new, "added" if old is None else "replaced")
    return twin.noted_in(outcome) if twin else outcome


def _replaced_file(old: Item, upload: Upload) -> tuple[str | None, str | None]:
    """Return the source and digest of the file that must not bring its picture back, once this is stored."""
    remembered = old.replaced_source, old.replaced_digest
    if upload.item is None:  # the item's own file has changed
        return (None, None) if old.replaced_source == old.source else remembered
    if old.was_replaced(upload.source or old.source, upload.digest):  # it is given that picture again
        return None, None
    if old.source is None or old.source == upload.source:
        return (None, None) if old.replaced_source == old.source else remembered
    if old.replaced_digest and (upload.source or old.replaced_source == old.source):
        return remembered
    return (old.source, old.digest) if old.digest else remembered
