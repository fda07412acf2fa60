"""Which item a picture belongs to: moving pictures, merging items, and following a uid that has changed."""

from collections.abc import Sequence
from dataclasses import replace
from sqlite3 import Connection

from seenit.errors import InputError
from seenit.records.items import Item, Picture, Upload, changes_of
from seenit.records.keeping import DroppedValue, MergeReport
from seenit.records.merging import fingerprint
from seenit.store.items import (
    delete_items,
    find_items,
    holder_of,
    insert_item,
    next_rank,
    require_items,
    require_pictures,
    rewrite_texts,
    update_item,
    update_picture,
)
from seenit.store.rows import insert_rows, view_rows


def refuse_videos(name: str, kind: str, item: Item) -> None:
    """Refuse to make a file of this `kind` one of an item's several pictures, if either is a video."""
    if "video" in (kind, item.kind):
        raise InputError(f"{name} cannot join item {item.id}, since a video is an item by itself.")


def merge_items(connection: Connection, keep_id: int, other_ids: Sequence[int]) -> MergeReport:
    """Give one item the pictures of others, and those of their facts that it lacks."""
    (keep,) = require_items(connection, [keep_id])
    found = {item.id: item for item in require_items(connection, other_ids)}
    if not (others := [found[each] for each in dict.fromkeys(other_ids) if each != keep_id]):
        raise InputError(f"Name at least one other item to merge into item {keep_id}.")
    dropped: list[DroppedValue] = []
    for other in others:
        refuse_videos(other.name, other.kind, keep)
        held = keep.fields
        dropped += (
            DroppedValue(other.id, name, value)
            for name, value in other.fields.items()
            if name in held and fingerprint(held[name]) != fingerprint(value)
        )
        keep = _absorb(connection, keep, other)
    return MergeReport(keep, tuple(dropped))


def _absorb(connection: Connection, keep: Item, other: Item) -> Item:
    new = keep.edited(
        changes_of({name: each for name, each in other.fields.items() if name not in keep.fields})
    )
    # The rows of a uid go on describing the item that has it, and the other pictures are its guests.
    if takes_uid := keep.uid is None and other.uid is not None:
        new = replace(new, uid=other.uid, history=other.history)
        for picture in keep.pictures:
            update_picture(connection, picture.id, guest=True)
    for picture in other.pictures:
        _hand_over(connection, picture, keep.id, picture.guest if takes_uid else _is_guest(picture, keep))
    connection.execute("UPDATE former_uids SET item = ? WHERE item = ?", (keep.id, other.id))
    delete_items(connection, [other])
    if other.uid and not takes_uid:
        connection.execute("INSERT OR REPLACE INTO former_uids VALUES (?, ?)", (other.uid, keep.id))
    update_item(connection, keep, new)
    rewrite_texts(connection, new)
    return require_items(connection, [keep.id])[0]


def move_pictures(connection: Connection, picture_ids: Sequence[int], to: int | None) -> Item:
    """Give pictures to an item, or to a new one. An item that would be left with none is merged into it."""
    if not (shown := require_pictures(connection, picture_ids)):
        raise InputError("Name at least one picture to move.")
    moving = set(picture_ids)
    if to is None and {each.id for each in shown[0].pictures} == moving:
        return require_items(connection, [shown[0].id])[0]  # they are an item by themselves already
    target = insert_item(connection, Item(0)) if to is None else require_items(connection, [to])[0]
    for item in {each.id: each for each in shown if each.id != target.id}.values():
        refuse_videos(item.name, item.kind, target)
        if all(picture.id in moving for picture in item.pictures):
            target = _absorb(connection, target, item)
            continue
        for picture in (each for each in item.pictures if each.id in moving):
            is_founder = to is None and picture.given_uid is None and not next_rank(connection, target.id)
            _hand_over(connection, picture, target.id, _is_guest(picture, target) and not is_founder)
        rewrite_texts(connection, item)
        (target,) = require_items(connection, [target.id])
    rewrite_texts(connection, target)
    return target


def regrouped(connection: Connection, item: Item, upload: Upload, kind: str | None = None) -> Item:
    """Put the picture that `item` shows where an upload says that it belongs, and return its item.

    `kind` is what the picture is about to become.
    """
    if not upload.regroups(item):
        return item
    picture, uid = item.shown, upload.uid or ""
    home = holder_of(connection, uid) if upload.into is None else require_items(connection, [upload.into])[0]
    if home is not None and home.id != item.id:
        refuse_videos(upload.source or item.name, kind or item.kind, home)
    if upload.into is not None:
        move_pictures(connection, [picture.id], upload.into)
        return require_pictures(connection, [picture.id])[0]
    if home is None and (item.uid is None or len(item.pictures) == 1):
        update_item(connection, item, home := replace(item, uid=uid))
    elif home is not None and home.id != item.id and item.uid is None and len(item.pictures) == 1:
        _absorb(connection, home, item)  # so far it was taken for a thing of its own
    elif home is None or home.id != item.id:
        home = home or insert_item(connection, Item(0, uid=uid))
        _hand_over(connection, picture, home.id, guest=False)
        for each in find_items(connection, "id", [item.id, home.id]):
            rewrite_texts(connection, each)
            delete_items(connection, [] if each.pictures else [each])
    update_picture(connection, picture.id, given_uid=uid, guest=home.uid != uid)
    return require_pictures(connection, [picture.id])[0]


def _is_guest(picture: Picture, item: Item) -> bool:
    return picture.given_uid is None or picture.given_uid != item.uid


def _hand_over(connection: Connection, picture: Picture, item_id: int, guest: bool) -> None:
    insert_rows(connection, view_rows(connection, picture.id), item_id)
    connection.execute("DELETE FROM views WHERE picture = ? AND item != ?", (picture.id, item_id))
    update_picture(connection, picture.id, item=item_id, rank=next_rank(connection, item_id), guest=guest)
