"""Deciding what a described upload is to the collection: new, replaced, moved, updated or unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection

from seenit.codes.model import Model
from seenit.errors import InputError, NotFoundError
from seenit.records import Item, Outcome, Position, Status, Upload
from seenit.search.views import View
from seenit.store.duplicates import find_duplicate
from seenit.store.items import find_items, insert_item, update_item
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
    same_content = old is not None and upload.digest is not None and upload.digest == old.digest
    if described.views is not None and not same_content:
        return _store_content(connection, old, described, described.views, model)
    if old is None or (upload.digest is not None and not same_content):
        raise NotFoundError(f"No item holds the content of {upload.source or 'the upload'}: add it again.")
    new = upload.applied_to(old)
    if new != old:
        update_item(connection, old, new)
    return Outcome.of(_change(old, new), new)


def target_of(connection: Connection, upload: Upload) -> Item | None:
    """Return the item that an upload is to become, if there is one yet."""
    at_source = find_items(connection, "source", [upload.source] if upload.source else [])
    if upload.item is None:
        return at_source[0] if at_source else None
    if at_source and at_source[0].id != upload.item:
        raise InputError(f"{upload.source} is already item {at_source[0].id}: remove that first.")
    for item in find_items(connection, "id", [upload.item]):
        return item
    raise NotFoundError(f"There is no item {upload.item}.")


def _store_content(
    connection: Connection, old: Item | None, described: Described, views: Sequence[View], model: Model
) -> Outcome:
    upload, first = described.upload, views[0] if views else None
    if old is not None:
        delete_views(connection, old.id)
        if old.kind == "video":
            connection.execute("DELETE FROM videos WHERE item = ?", [old.id])
    duplicate = find_duplicate(connection, upload.digest, first)
    base = old or Item(id=0)
    new = replace(
        upload.applied_to(base),
        position=upload.position or described.recorded_position or base.position,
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
    return with_duplicate(Outcome.of("added" if old is None else "replaced", new), duplicate)


def with_duplicate(outcome: Outcome, duplicate: Item | None) -> Outcome:
    if duplicate is None:
        return outcome
    return replace(outcome, duplicate_of=duplicate.id, duplicate_name=duplicate.source or duplicate.name)


def _change(old: Item, new: Item) -> Status:
    if new.source != old.source:
        return "moved"
    same = (new.label, new.metadata, new.position) == (old.label, old.metadata, old.position)
    return "unchanged" if same else "updated"
