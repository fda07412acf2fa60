"""Reading a picture's stored views, and putting others in their place."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from sqlite3 import Connection

from seenit.codes.model import Model
from seenit.codes.rating import Rating
from seenit.codes.views import View
from seenit.collection.rereading.readings import NewViews
from seenit.store.items import update_picture
from seenit.store.sql import scalar
from seenit.store.views import insert_views
from seenit.video.filmstrips import write_filmstrip
from seenit.video.storage import read_video_record, write_video_record

_UNRATED = Rating(0.0, "")  # only a picture's rating is stored
_VIEWS = """
    SELECT id, width, height, fingerprint, time_s, start_s, end_s, page,
        region_x, region_y, picture_width, picture_height
    FROM views WHERE picture = ? ORDER BY id
"""


def last_view(connection: Connection, picture: int) -> int | None:
    """Return an id that changes whenever the picture's views do."""
    return scalar(connection, "SELECT max(id) FROM views WHERE picture = ?", [picture])


def stored_views(connection: Connection, picture: int) -> Iterator[View]:
    """Yield a picture's views, without any code or thumbnail that is damaged."""
    for view_id, width, height, fingerprint, *times, page, x, y, across, down in connection.execute(
        _VIEWS, [picture]
    ).fetchall():
        codes = connection.execute("SELECT channel, checksum, data FROM codes WHERE view = ?", [view_id])
        channels = {name: data for name, checksum, data in codes if zlib.crc32(data) == checksum}
        found = connection.execute("SELECT checksum, data FROM thumbnails WHERE view = ?", [view_id])
        thumbnail = next((data for checksum, data in found if zlib.crc32(data) == checksum), None)
        view = View((width, height), channels, thumbnail, _UNRATED, fingerprint, *times)
        part = (None, None) if x is None else ((x, y, width, height), (across, down))
        yield replace(view, page=page, region=part[0], picture_size=part[1])


def stored_pages(connection: Connection, picture: int) -> set[int]:
    query = "SELECT DISTINCT page FROM views WHERE picture = ? AND page IS NOT NULL"
    return {page for (page,) in connection.execute(query, [picture])}


def is_stored(connection: Connection, item_id: int, picture: int, reading: NewViews) -> bool:
    """Say whether a reading would change nothing. A video of format 1 lacks its filmstrip."""
    if reading.filmstrip and not scalar(connection, "SELECT 1 FROM filmstrips WHERE item = ?", [item_id]):
        return False
    return all(
        old and new and (old.channels, old.thumbnail) == (new.channels, new.thumbnail)
        for old, new in zip_longest(stored_views(connection, picture), reading.views)
    )


def replace_views(connection: Connection, last: int, reading: NewViews, model: Model) -> bool:
    """Replace the views of the picture whose last one is `last`, unless it has been changed or removed."""
    row = connection.execute("SELECT item, picture FROM views WHERE id = ?", [last]).fetchone()
    if row is None or last_view(connection, row[1]) != last:
        return False
    item_id, picture = row
    insert_views(connection, item_id, reading.views, model, picture)
    if reading.columns:
        update_picture(connection, picture, **reading.columns)
    if reading.video and (record := read_video_record(connection, item_id)):
        for table in ("shots", "filmstrips"):
            connection.execute(f"DELETE FROM {table} WHERE item = ?", [item_id])
        write_video_record(connection, replace(record, **reading.video), reading.cuts)
        write_filmstrip(connection, item_id, reading.filmstrip)
    connection.execute("DELETE FROM views WHERE picture = ? AND id <= ?", (picture, last))
    return True
