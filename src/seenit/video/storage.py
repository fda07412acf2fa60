"""Reading and writing what is stored of videos beside their items and views."""

import functools
import hashlib
import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from sqlite3 import Connection

from seenit.errors import InputError
from seenit.media.files import path_of, stamp_of, stamped_size
from seenit.media.listing import is_video
from seenit.media.pixels import Box
from seenit.media.timecodes import Timebase
from seenit.records.items import Item
from seenit.store.footage import kept_file
from seenit.store.sql import AMONG, as_list, scalar
from seenit.video.records import Keyframe, Shot, Timeline

_KEYFRAMES = "SELECT id, time_s, start_s, end_s FROM views WHERE time_s IS NOT NULL AND item = ?"


@dataclass(frozen=True)
class VideoRecord:
    """A row of the table `videos`."""

    item: int
    digest: str
    indexed_s: float = 0.0
    duration_s: float | None = None
    overlays: Sequence[Box] = ()  # in shares of the frame's sides
    damage: str | None = None


def read_video_record(connection: Connection, item_id: int) -> VideoRecord | None:
    query = "SELECT digest, indexed_s, duration_s, overlays, damage FROM videos WHERE item = ?"
    for digest, indexed_s, duration_s, overlays, damage in connection.execute(query, [item_id]):
        return VideoRecord(item_id, digest, indexed_s, duration_s, json.loads(overlays), damage)
    return None


def write_video_record(connection: Connection, record: VideoRecord, new_shots: Iterable[float]) -> None:
    connection.execute(
        """INSERT INTO videos VALUES (:item, :digest, :indexed_s, :duration_s, :overlays, :damage)
        ON CONFLICT DO UPDATE SET
            indexed_s = :indexed_s, duration_s = :duration_s, overlays = :overlays, damage = :damage""",
        vars(record) | {"overlays": json.dumps(record.overlays)},
    )
    connection.executemany("INSERT INTO shots VALUES (?, ?)", [(record.item, start) for start in new_shots])


def has_videos(connection: Connection) -> bool:
    return scalar(connection, "SELECT 1 FROM videos LIMIT 1") is not None


def unfinished_videos(connection: Connection) -> list[int | None]:
    """Return a view of each video that is not indexed to its end, or None for one that has no view yet."""
    query = """SELECT (SELECT min(id) FROM views WHERE views.item = videos.item)
        FROM videos CROSS JOIN pictures USING (item) WHERE pictures.digest IS NULL"""
    return [view_id for (view_id,) in connection.execute(query)]


def keyframes_among(connection: Connection, view_ids: Iterable[int]) -> set[int]:
    query = f"SELECT id FROM views WHERE id {AMONG} AND time_s IS NOT NULL"
    return {view_id for (view_id,) in connection.execute(query, [as_list(view_ids)])}


def keyframes_from(connection: Connection, item_id: int, start_s: float, later: bool) -> Iterator[Keyframe]:
    """Yield the keyframes after, or before, the one whose stretch starts at `start_s`, nearest first."""
    side = "start_s > ? ORDER BY start_s" if later else "start_s < ? ORDER BY start_s DESC"
    while row := connection.execute(f"{_KEYFRAMES} AND {side} LIMIT 1", (item_id, start_s)).fetchone():
        yield (keyframe := Keyframe(*row))
        start_s = keyframe.start_s


def keyframe_at(connection: Connection, item: Item, time_s: float) -> Keyframe:
    query = f"{_KEYFRAMES} AND start_s <= ? ORDER BY start_s DESC LIMIT 1"
    for row in connection.execute(query, (item.id, time_s)):
        if time_s <= (keyframe := Keyframe(*row)).end_s:
            return keyframe
    raise InputError(f"{item.name} has no keyframe at {time_s:g} s.")


def is_cut_between(connection: Connection, item_id: int, early_s: float, late_s: float) -> bool:
    query = "SELECT 1 FROM shots WHERE item = ? AND start_s > ? AND start_s <= ?"
    return scalar(connection, query, (item_id, early_s, late_s)) is not None


def read_timeline(connection: Connection, item: Item) -> Timeline:
    if (record := read_video_record(connection, item.id)) is None:
        raise InputError(f"{item.name} is not a video.")
    query = "SELECT start_s FROM shots WHERE item = ? ORDER BY start_s"
    cuts = [start_s for (start_s,) in connection.execute(query, [item.id])]
    keyframes = (Keyframe(*row) for row in connection.execute(f"{_KEYFRAMES} ORDER BY start_s", [item.id]))
    groups = (tuple(group) for _, group in groupby(keyframes, lambda each: bisect_right(cuts, each.start_s)))
    width, height = item.size or (0, 0)
    return Timeline(
        id=item.id,
        size=item.size,
        duration_s=record.duration_s,
        indexed_s=record.indexed_s,
        complete=item.digest is not None,
        playable=bool(_kept_digest(connection, item.id) or original_of(item)),
        damage=record.damage,
        overlays=tuple(
            (round(x * width), round(y * height), round(across * width), round(down * height))
            for x, y, across, down in record.overlays
        ),
        shots=tuple(Shot(group[0].start_s, group[-1].end_s, group) for group in groups),
    )


def read_timebase(connection: Connection, item_id: int) -> Timebase | None:
    query = "SELECT frame_rate, first_s, timecode FROM video_files WHERE item = ?"
    return next((Timebase(*row) for row in connection.execute(query, [item_id])), None)


def write_video_file(connection: Connection, item_id: int, timebase: Timebase, kept: str | None) -> None:
    connection.execute(
        "INSERT INTO video_files VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET kept = coalesce(excluded.kept, kept)",
        (item_id, kept, timebase.frame_rate, timebase.first_s, timebase.first_timecode),
    )


def _kept_digest(connection: Connection, item_id: int) -> str | None:
    return scalar(connection, "SELECT kept FROM video_files WHERE item = ?", [item_id])


def video_file(connection: Connection, folder: Path, item: Item) -> str | None:
    """Return the file that a video is played from: the copy that was kept of it, or else its own."""
    kept = kept_file(folder, _kept_digest(connection, item.id))
    return str(kept) if kept else original_of(item)


def original_of(item: Item) -> str | None:
    """Return a video's own file, if it may be opened and is what was indexed."""
    if (
        item.kind != "video"
        or item.uploaded
        or item.source is None
        or not is_video(path := path_of(item.source))
    ):
        return None
    then, now = re.split("[~@]", item.stamp or "")[0], stamp_of(path)
    if item.digest is None or then == now:
        return str(path)
    # A copy has only the size, and so has the next recording of a camera that writes files of one length.
    return (
        str(path)
        if stamped_size(then) == stamped_size(now) and _digest_of(path, now) == item.digest
        else None
    )


@functools.lru_cache(maxsize=1024)
def _digest_of(path: Path, stamp: str | None) -> str | None:
    """It is read once for each `stamp`."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None
