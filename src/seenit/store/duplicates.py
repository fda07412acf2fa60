"""Finding the item that already shows a picture, or one much like it, through indexes alone."""

from dataclasses import dataclass, replace
from sqlite3 import Connection

import cv2

from seenit.codes.copies import difference, same_shape, sketch_of
from seenit.codes.local import LOCAL
from seenit.codes.perceptual_hash import share_layout
from seenit.codes.views import View
from seenit.errors import CollectionError
from seenit.jit.arrays import U8
from seenit.media.thumbnails import decode_thumbnail
from seenit.records.items import Item, Outcome
from seenit.store.items import find_pictures
from seenit.store.sql import AMONG, as_list, scalar
from seenit.store.views import read_local_codes, read_thumbnail

# Fingerprints are indexed by three bands. If two differ in at most 5 bits, then in one band they differ in
# at most one, so it is enough to look up each band as it is and with each bit flipped.
_BAND_BITS = 21
_BAND_MASK = 2**_BAND_BITS - 1
_FLIPS = [0, *(1 << bit for bit in range(_BAND_BITS))]
_MOST_NEIGHBOURS = 1000  # this bounds what a photo costs in a family of any size
_NEIGHBOURS = " UNION ".join(
    f"""SELECT * FROM (
        SELECT id, fingerprint FROM views WHERE time_s IS NULL AND region_x IS NULL AND ifnull(page, 1) = 1
        AND {condition} LIMIT {_MOST_NEIGHBOURS}
    )"""
    for condition in (
        f"fingerprint & {_BAND_MASK} = ? AND fingerprint = ?",  # which a crowded band must not cut off
        *(
            f"{band} & {_BAND_MASK} IN ({', '.join('?' * len(_FLIPS))})"
            for band in ("fingerprint", "fingerprint >> 21", "fingerprint >> 42")
        ),
    )
)
_MAX_DIFFERING_BITS = 12
_MOST_COMPARED = 3
_MOST_SKETCHES = 4096

# By view and thumbnail checksum, so that each member of a family is decoded once, not once for each relative.
_sketches: dict[tuple[int, int], U8] = {}


@dataclass(frozen=True)
class Twin:
    """An item that is like a new picture."""

    item: Item
    same: bool = True  # it is that very picture, and no mere look-alike
    told_apart: bool = False  # by a search

    def noted_in(self, outcome: Outcome) -> Outcome:
        item, name = self.item, self.item.source or self.item.name
        if self.same:
            return replace(outcome, duplicate_of=item.id, duplicate_name=name)
        one_thing = item.id == outcome.id or (item.label is not None and item.label == outcome.label)
        confusable = not self.told_apart and not one_thing
        return replace(outcome, lookalike_of=item.id, lookalike_name=name, confusable=confusable)


def find_twin(
    connection: Connection, digest: str | None, view: View | None, apart_from: int | None = None
) -> Twin | None:
    """Return the oldest item with the same content, or else with the same picture, or else a look-alike.

    `apart_from` is the picture that is being replaced.
    """
    query = "SELECT min(id) FROM pictures WHERE digest = ? AND outline IS NULL AND id IS NOT ?"
    if (picture := scalar(connection, query, [digest, apart_from])) is not None:
        return Twin(find_pictures(connection, "id", [picture])[0])
    if view is None or view.time_s is not None or view.thumbnail is None or LOCAL not in view.channels:
        return None
    if not (near := neighbours(connection, view.fingerprint)):
        return None
    if (pixels := decode_thumbnail(view.thumbnail)) is None:
        return None
    twins = []
    for view_id in _closest(connection, near, pixels):
        codes = read_local_codes(connection, view_id)
        if codes is None or not share_layout(view.channels[LOCAL], codes):
            continue
        if (other := _pixels(connection, view_id)) is None:
            continue
        query = "SELECT picture, width, height FROM views WHERE id = ?"
        picture, width, height = connection.execute(query, [view_id]).fetchone()
        found = difference(pixels, other, resized=view.size != (width, height))
        same = found.is_none and same_shape(view.size, (width, height))
        twins.append(Twin(find_pictures(connection, "id", [picture])[0], same, found.is_telling))
        if same:
            break
    return min(twins, key=lambda twin: (not twin.same, twin.told_apart), default=None)


def neighbours(connection: Connection, fingerprint: int) -> list[int]:
    """Return the views whose fingerprints are near this one, the nearest first."""
    bands = [fingerprint >> shift & _BAND_MASK for shift in (0, _BAND_BITS, 2 * _BAND_BITS)]
    flipped = [band ^ flip for band in bands for flip in _FLIPS]
    rows = connection.execute(_NEIGHBOURS, [bands[0], fingerprint, *flipped])
    ranked = sorted((((other ^ fingerprint) % 2**64).bit_count(), view_id) for view_id, other in rows)
    return [view_id for bits, view_id in ranked[:_MOST_NEIGHBOURS] if bits <= _MAX_DIFFERING_BITS]


def _closest(connection: Connection, view_ids: list[int], pixels: U8) -> list[int]:
    """Return the few views that look most like `pixels`. A fingerprint is too coarse to order a family."""
    sketch, ranked = sketch_of(pixels), []
    query = f"SELECT view, checksum FROM thumbnails WHERE view {AMONG}"
    for view_id, checksum in connection.execute(query, [as_list(view_ids)]).fetchall():
        if (known := _sketches.get((view_id, checksum))) is None:
            if (other := _pixels(connection, view_id)) is None:
                continue
            if len(_sketches) >= _MOST_SKETCHES:
                _sketches.clear()
            known = _sketches[view_id, checksum] = sketch_of(other)
        ranked.append((cv2.norm(sketch, known, cv2.NORM_L2SQR), view_id))
    return [view_id for _, view_id in sorted(ranked)[:_MOST_COMPARED]]


def _pixels(connection: Connection, view_id: int) -> U8 | None:
    try:
        return decode_thumbnail(read_thumbnail(connection, view_id))
    except CollectionError:  # another item's damage, which `check` reports, must not stop an add
        return None
