"""Finding the item that already shows a picture, through indexes alone."""

from sqlite3 import Connection

from seenit.codes.local import LOCAL
from seenit.codes.perceptual_hash import is_duplicate
from seenit.codes.views import View
from seenit.records.items import Item
from seenit.store.items import find_items
from seenit.store.sql import scalar
from seenit.store.views import owner, read_local_codes

# Fingerprints are indexed by three bands. If two differ in at most 5 bits, then in one band they differ in
# at most one, so it is enough to look up each band as it is and with each bit flipped.
_BAND_BITS = 21
_BAND_MASK = 2**_BAND_BITS - 1
_FLIPS = [0, *(1 << bit for bit in range(_BAND_BITS))]
_NEIGHBOURS = " UNION ALL ".join(
    f"""SELECT * FROM (
        SELECT id, fingerprint FROM views
        WHERE time_s IS NULL AND {band} & {_BAND_MASK} IN ({", ".join("?" * len(_FLIPS))}) LIMIT 200
    )"""
    for band in ("fingerprint", "fingerprint >> 21", "fingerprint >> 42")
)
_MAX_DIFFERING_BITS = 12
_MAX_CONFIRMED = 4


def find_duplicate(connection: Connection, digest: str | None, view: View | None) -> Item | None:
    """Return the oldest item with the same content, or else one that shows the same picture as `view`."""
    item_id = scalar(connection, "SELECT min(id) FROM items WHERE digest = ?", [digest])
    if item_id is None and view is not None and view.time_s is None and LOCAL in view.channels:
        item_id = _same_picture(connection, view)
    return None if item_id is None else find_items(connection, "id", [item_id])[0]


def _same_picture(connection: Connection, view: View) -> int | None:
    bands = [view.fingerprint >> shift & _BAND_MASK for shift in (0, _BAND_BITS, 2 * _BAND_BITS)]
    rows = connection.execute(_NEIGHBOURS, [band ^ flip for band in bands for flip in _FLIPS])
    distances = {view_id: ((other ^ view.fingerprint) % 2**64).bit_count() for view_id, other in rows}
    close = sorted((bits, view_id) for view_id, bits in distances.items() if bits <= _MAX_DIFFERING_BITS)
    for _, view_id in close[:_MAX_CONFIRMED]:
        codes = read_local_codes(connection, view_id)
        if codes is not None and is_duplicate(view.channels[LOCAL], codes):
            return owner(connection, view_id)
    return None
