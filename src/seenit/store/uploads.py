"""Deciding what a described upload is to the collection: new, replaced, moved, updated or unchanged."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from sqlite3 import Connection
from typing import Any

from seenit.codes.model import Model
from seenit.codes.views import View
from seenit.errors import CollectionError, InputError, NotFoundError
from seenit.media.files import is_older_stamp
from seenit.records.items import Item, Outcome, Picture, Polygon, Position, Upload, file_name, is_upload_name
from seenit.records.merging import FILE, fingerprint
from seenit.store.duplicates import find_twin
from seenit.store.grouping import refuse_videos, regrouped
from seenit.store.items import (
    find_pictures,
    holder_of,
    insert_item,
    insert_picture,
    require_items,
    require_pictures,
    update_item,
    update_picture,
)
from seenit.store.views import delete_views, insert_views


@dataclass(frozen=True, eq=False)
class Described:
    """An upload whose picture has been turned into views."""

    upload: Upload
    views: Iterable[View] | None  # None if the picture keeps those that it has
    kind: str = "photo"
    recorded_position: Position | None = None  # where the file itself says that it was taken
    pages: int | None = None
    corners: Polygon | None = None  # of the thing, in what was cut out along the upload's outline
    note: str | None = None
    model: Model | None = None  # that made the views, if the collection's may have been replaced since


def store_upload(connection: Connection, described: Described, model: Model) -> Outcome:
    """Write one upload. If it is refused with an `InputError` or `NotFoundError`, nothing was written."""
    upload = described.upload
    if described.model and described.model.digests != model.digests:
        raise CollectionError("The collection was given another model meanwhile: add the rest again.")
    old = target_of(connection, upload)
    if described.views is not None and not (old and with_content_of(old, upload)):
        return _store_content(connection, old, described, described.views, model)
    digest = upload.digest
    if old is None and upload.uid and not (upload.source or digest):
        return _store_facts(connection, upload, upload.uid)
    if old is None or not (
        with_content_of(old, upload)
        or digest is None
        or old.holds(digest)
        or old.was_replaced(upload.source, digest)
    ):
        raise NotFoundError(f"No item holds the content of {upload.source or 'the upload'}: add it again.")
    held = regrouped(connection, old, upload)
    new = upload.applied_to(with_content_of(held, upload) or held)
    if new != held:
        update_item(connection, held, new)
    return upload.outcome(old, new)


def _store_facts(connection: Connection, upload: Upload, uid: str) -> Outcome:
    """Apply an upload that brings no picture to the item with its uid."""
    if (old := holder_of(connection, uid)) is None:
        raise NotFoundError(f"No item has the uid {uid!r}, and a new one needs a picture.")
    bare = replace(old, picture=None)  # whether its first picture is a guest does not matter
    new = replace(upload.applied_to(bare), picture=old.picture) if old.uid == uid else old
    update_item(connection, old, new)
    return upload.outcome(old, new)


def with_content_of(item: Item, upload: Upload) -> Item | None:
    """Return the item if an upload's content is no news to it, so that it keeps the picture that it has."""
    if upload.digest is None:
        return None
    if upload.digest == item.digest:
        if upload.redescribes(item):
            return None
        caught_up = upload.item is None and item.replaced_source == item.source
        return replace(item, replaced_source=None, replaced_digest=None) if caught_up else item
    if upload.item is not None or upload.origin.overwrite:
        return None
    if is_older_stamp(item.stamp, upload.stamp):  # the file has not changed, so the picture was replaced
        return replace(item, replaced_source=item.source, replaced_digest=upload.digest)
    return item if item.holds(upload.digest) else None


def target_of(connection: Connection, upload: Upload) -> Item | None:
    """Return the item with the picture that an upload is to become, if there is one yet."""
    at_source = next(
        iter(find_pictures(connection, "source", [upload.source] if upload.source else [])), None
    )
    if upload.item is None and upload.picture is None:
        return at_source or _sent_before(connection, upload)
    if upload.picture is None:
        (item,) = require_items(connection, [upload.item or 0])
    else:  # an earlier upload of this batch may have merged its item into another
        (item,) = require_pictures(connection, [upload.picture])
    if at_source and at_source.picture != item.picture:
        raise InputError(f"{upload.source} is already item {at_source.id}: remove that first.")
    return item


def _sent_before(connection: Connection, upload: Upload) -> Item | None:
    """Find the same picture, where it came another way: from a file, from the page or from memory."""
    has_path = _is_path(upload.source)
    home = _home_of(connection, upload) if upload.digest else None
    if upload.digest is None or not (home or upload.source):
        return None
    query = "SELECT id FROM pictures WHERE digest = ? AND (? OR ifnull(source GLOB 'uploads/*', 1))"
    ids = [each for (each,) in connection.execute(query, (upload.digest, not has_path))]
    for twin in find_pictures(connection, "id", ids):
        if has_path and _is_path(twin.source):
            continue
        if home and home.id == twin.id and upload.outline == twin.shown.outline:
            return twin
        path, sent = (upload.source, twin.source) if has_path else (twin.source, upload.source)
        if _is_path(path) and is_upload_name(sent, upload.digest) and file_name(path) == file_name(sent):
            return twin
    return None


def _is_path(source: str | None) -> bool:
    return source is not None and not is_upload_name(source)


def _home_of(connection: Connection, upload: Upload) -> Item | None:
    """Return the item that a new picture joins."""
    if upload.into is not None:
        return require_items(connection, [upload.into])[0]
    return holder_of(connection, upload.uid) if upload.uid else None


def _store_content(
    connection: Connection, old: Item | None, described: Described, views: Iterable[View], model: Model
) -> Outcome:
    upload, rest = described.upload, iter(views)
    first = next(rest, None)
    before = old or _home_of(connection, upload)
    if before is not None and (old is None or len(old.pictures) > 1):
        refuse_videos(upload.source or "The upload", described.kind, before)
    if old is None:
        held = _with_new_picture(connection, before, upload)
    else:
        held = regrouped(connection, old, upload, described.kind)
        delete_views(connection, held.picture)
        if held.kind == "video":
            connection.execute("DELETE FROM videos WHERE item = ?", [held.id])
    twin = find_twin(connection, None if upload.outline else upload.digest, first, held.picture)
    replaced_source, replaced_digest = _replaced_file(held, upload)
    base = replace(held, replaced_digest=None)
    if old is not None and upload.digest != old.digest and described.recorded_position is None:
        base = _without_recorded_position(base)
    new = replace(
        upload.applied_to(base, described.recorded_position),
        replaced_source=replaced_source,
        replaced_digest=replaced_digest,
        kind=described.kind,
        digest=upload.digest,
        rating=float(first.rating.score) if first and not first.page else None,
        rating_reason=first.rating.reason if first and not first.page else None,
        pages=described.pages,
    )
    cut: dict[str, Any] = {"outline": upload.outline, "corners": described.corners, "detail": upload.detail}
    if before is None:
        new = insert_item(connection, replace(new, pictures=(replace(new.shown, **cut),)))
    else:
        update_picture(connection, held.shown.id, **cut)
        update_item(connection, held, new)
    insert_views(connection, new.id, chain([first] if first else [], rest), model, new.picture)
    outcome = upload.outcome(before or held, new, "added" if old is None else "replaced")
    outcome = replace(outcome, note=described.note)
    return twin.noted_in(outcome) if twin else outcome


def _with_new_picture(connection: Connection, home: Item | None, upload: Upload) -> Item:
    """Give an item an empty picture. Without an item, return one that is yet to be stored."""
    picture = Picture(0, given_uid=upload.uid, guest=home is not None and upload.uid not in (None, home.uid))
    if home is None:
        return Item(id=0, uid=upload.uid, picture=0, pictures=(picture,))
    picture = insert_picture(connection, home.id, picture)
    return replace(home, pictures=(*home.pictures, picture)).showing(picture)


def _without_recorded_position(item: Item) -> Item:
    """Forget a position that was only read from the file which is being replaced."""
    if not item.shows_first or item.history.get("position") != {FILE: fingerprint(item.position)}:
        return item
    history = {name: said for name, said in item.history.items() if name != "position"}
    return replace(item, position=None, history=history)


def _replaced_file(old: Item, upload: Upload) -> tuple[str | None, str | None]:
    """Return the source and digest of the file that must not bring its picture back, once this is stored."""
    remembered = old.replaced_source, old.replaced_digest
    if upload.digest is not None and upload.digest == old.digest:  # it is only described anew
        return remembered
    if upload.item is None:  # the item's own file has changed
        return (None, None) if old.replaced_source == old.source else remembered
    if old.was_replaced(upload.source or old.source, upload.digest):  # it is given that picture again
        return None, None
    if old.source is None or old.source == upload.source:
        return (None, None) if old.replaced_source == old.source else remembered
    if old.replaced_digest and (upload.source or old.replaced_source == old.source):
        return remembered
    return (old.source, old.digest) if old.digest else remembered
