"""Tracks in SQLite. See store/schema/tracks.sql."""

import hashlib
import itertools
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import PureWindowsPath
from sqlite3 import Connection

import numpy as np

from seenit.errors import CollectionError, InputError, LimitError, NotFoundError
from seenit.jit.arrays import F64
from seenit.records.options import checked_text
from seenit.store.sql import AMONG, LAST_ID, as_list, scalar
from seenit.tracks.reading import Reading
from seenit.tracks.records import MAX_READ_POINTS, CameraVideo, Recording, Selection, Space, Track, TrackName

_SAMPLE_BYTES = 24
_TOLERANCE_S = 1e-6  # hits round their times to this
_POINTS_A_THINNED_TRACK = 24
_TRACKS = "track_files CROSS JOIN tracks ON file = track_files.id"
_SAMPLES = f"{_TRACKS} CROSS JOIN track_samples ON track = tracks.id"


def insert(
    connection: Connection, reading: Reading, videos: Mapping[int, tuple[str | None, int]]
) -> Recording:
    """Store a recording, in place of those that came from its files or hold the same tracks.

    `videos` has, by the number of each file that is one, the digest of its kept copy and its length in bytes.
    """
    for old in recordings(
        connection,
        f"id IN (SELECT recording FROM track_files WHERE source {AMONG})",
        as_list(reading.sources),
    ):
        if not set(old.sources) <= set(reading.sources):
            raise InputError(
                f"Recording {old.id} ({old.name}) holds more files than these: "
                "give all of them, or remove it first."
            )
        connection.execute("DELETE FROM recordings WHERE id = ?", (old.id,))
    name = " + ".join(PureWindowsPath(source).name for source in reading.sources)
    recording = scalar(connection, "INSERT INTO recordings (name) VALUES (?) RETURNING id", (name,))
    add_file = "INSERT INTO track_files (recording, source, kept, bytes) VALUES (?, ?, ?, ?) RETURNING id"
    files = [
        scalar(connection, add_file, (recording, source, *videos.get(number, (None, None))))
        for number, source in enumerate(reading.sources)
    ]
    for chunk in reading:
        key, data = (files[chunk.file], chunk.object, chunk.camera), chunk.samples.astype("<f8").tobytes()
        track = scalar(connection, "SELECT id FROM tracks WHERE (file, object, camera) = (?, ?, ?)", key)
        track = track or connection.execute("INSERT INTO tracks VALUES (NULL, ?, ?, ?)", key).lastrowid
        span = float(chunk.samples[0, 0]), float(chunk.samples[-1, 0])
        boxes = None if chunk.boxes is None else chunk.boxes.astype("<f4").tobytes()
        connection.execute(
            "INSERT INTO track_samples VALUES (?, ?, ?, ?, ?, ?)",
            (track, *span, _checksum(data, boxes), data, boxes),
        )
    blank = Recording(
        recording, name, tuple(reading.sources), reading.independent, reading.shared_ids, reading.space
    )
    added = _sum_up(connection, replace(blank, videos=reading.videos))
    if not reading.options.keep_copies:
        for old in recordings(connection, "points = ? AND id != ?", added.points, added.id):
            if _is_copy(connection, old, added):
                connection.execute("DELETE FROM recordings WHERE id = ?", (old.id,))
    return added


def _is_copy(connection: Connection, old: Recording, new: Recording) -> bool:
    """Compare what was read, so that neither a file's name nor its line endings count."""
    named_after_files = len(new.sources) > 1

    def contents(recording: Recording) -> list[tuple[str, str, bytes]]:
        return sorted(
            (name.object, "" if named_after_files else name.camera, hashlib.sha256(samples.data).digest())
            for name, samples in read_tracks(connection, recording)
        )

    renamed = replace(old, id=new.id, name=new.name, sources=new.sources, cameras=new.cameras)
    if len(old.videos) != len(new.videos) or replace(renamed, videos=new.videos) != new:
        return False
    try:
        return contents(old) == contents(new)
    except CollectionError:  # `check` reports the damaged one, which must not stop this from being added
        return False


def delete(connection: Connection, recording: Recording, objects: list[str]) -> Recording:
    """Remove some objects, or with none named the whole recording. Returns what is left."""
    _require_tracks(connection, recording, "object", objects)
    ours = "file IN (SELECT id FROM track_files WHERE recording = ?)"
    connection.execute(
        f"DELETE FROM tracks WHERE {ours} AND object {AMONG}", (recording.id, as_list(objects))
    )
    if objects and scalar(connection, f"SELECT 1 FROM tracks WHERE {ours}", (recording.id,)):
        return _sum_up(connection, recording)
    connection.execute("DELETE FROM recordings WHERE id = ?", (recording.id,))
    return replace(recording, cameras=(), objects=0, points=0, videos=())


def _sum_up(connection: Connection, recording: Recording) -> Recording:
    owner = "object" if recording.shared_ids else "file || ' ' || object"
    figures = f"count(DISTINCT {owner}), sum(length(data)) / {_SAMPLE_BYTES}, min(start_s), max(end_s)"
    row = connection.execute(
        f"SELECT {figures} FROM {_SAMPLES} WHERE recording = ?", (recording.id,)
    ).fetchone()
    cameras = connection.execute(
        f"SELECT DISTINCT camera FROM {_TRACKS} WHERE recording = ?", (recording.id,)
    )
    names = tuple(
        sorted((name for (name,) in cameras), key=lambda name: name.zfill(20) if name.isdecimal() else name)
    )
    recording = replace(recording, cameras=names, objects=row[0], points=row[1], start_s=row[2], end_s=row[3])
    connection.execute(
        "UPDATE recordings SET revision = revision + 1, points = ?, about = ? WHERE id = ?",
        (recording.points, json.dumps(asdict(recording)), recording.id),
    )
    return recording


def recordings(connection: Connection, condition: str = "true", *values: object) -> list[Recording]:
    found = []
    for (about,) in connection.execute(f"SELECT about FROM recordings WHERE {condition} ORDER BY id", values):
        fields = json.loads(about, object_hook=_with_tuples)
        try:
            videos = tuple(CameraVideo(**video) for video in fields.get("videos", ()))
            found.append(Recording(**fields | {"space": Space(**fields["space"]), "videos": videos}))
        except (KeyError, TypeError):
            raise CollectionError("The list of recordings is damaged: restore a backup.") from None
    return found


def _with_tuples(fields: dict[str, object]) -> dict[str, object]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def find(connection: Connection, reference: int | str) -> Recording:
    """Return the recording with this id, source or name."""
    text = checked_text(str(reference), "A recording's name")
    found = (
        recordings(connection, "id = ?", min(int(text), LAST_ID))
        if text.isdecimal() and len(text) < 30
        else []
    )
    if not isinstance(reference, int):
        found = found or recordings(
            connection, "id IN (SELECT recording FROM track_files WHERE source = ?)", text
        )
        found = found or recordings(connection, "name = ?", text)
    if len(found) > 1:
        raise InputError(f"Several recordings are called {text!r}: give the id, such as {found[0].id}.")
    if not found:
        raise NotFoundError(f"No recording has the id, name or file {text!r}.")
    return found[0]


def video_file(connection: Connection, recording: int, source: str) -> tuple[str | None, int]:
    """Return what `insert` was told of a video."""
    query = "SELECT kept, bytes FROM track_files WHERE (recording, source) = (?, ?)"
    return connection.execute(query, (recording, source)).fetchone()


def _require_tracks(connection: Connection, recording: Recording, column: str, names: list[str]) -> None:
    query = f"SELECT {column} FROM {_TRACKS} WHERE recording = ? AND {column} {AMONG}"
    known = (
        {name for (name,) in connection.execute(query, (recording.id, as_list(names)))} if names else set()
    )
    if (unknown := next((name for name in names if name not in known), None)) is not None:
        raise NotFoundError(f"{recording.name} has no {column} {unknown!r}.")


def select(connection: Connection, selection: Selection, max_points: int | None) -> list[Track]:
    """Return the selected samples, or about `max_points` of them, from tracks and times spread evenly."""
    recording = find(connection, selection.recording)
    start_s = -np.inf if selection.start_s is None else selection.start_s - _TOLERANCE_S
    end_s = np.inf if selection.end_s is None else selection.end_s + _TOLERANCE_S
    condition = "recording = ? AND end_s >= ? AND start_s <= ?"
    values: list[object] = [recording.id, start_s, end_s]
    for column, given in (("object", selection.objects), ("camera", selection.cameras)):
        if names := [str(name) for name in given]:
            _require_tracks(connection, recording, column, names)
            condition, values = f"{condition} AND {column} {AMONG}", [*values, as_list(names)]
    query = f"SELECT DISTINCT tracks.id FROM {_SAMPLES} WHERE {condition} ORDER BY 1"
    ids, most = [track for (track,) in connection.execute(query, values)], None
    if max_points is not None and ids:
        ids = ids[:: -(-len(ids) * _POINTS_A_THINNED_TRACK // max_points)]
        most = max(max_points // len(ids), 2)
    tracks, n_points = [], 0
    for name, samples in read_tracks(
        connection,
        recording,
        f"tracks.id {AMONG} AND end_s >= ? AND start_s <= ?",
        as_list(ids),
        start_s,
        end_s,
        boxes=True,
    ):
        samples = samples[(samples[:, 0] >= start_s) & (samples[:, 0] <= end_s)]
        if most is not None and len(samples) > most:
            samples = samples[np.linspace(0, len(samples) - 1, most).round().astype(int)]
        if (n_points := n_points + len(samples)) > MAX_READ_POINTS:
            raise LimitError(
                f"More than {MAX_READ_POINTS:,} points are selected: choose fewer objects or less time."
            )
        if len(samples):
            boxes = samples[:, 3:].round(2) if samples.shape[1] > 3 else None
            tracks.append(Track(name.object, samples[:, :3], name.camera, boxes))
    return tracks


def read_tracks(
    connection: Connection,
    recording: Recording,
    condition: str = "true",
    *values: object,
    boxes: bool = False,
) -> Iterator[tuple[TrackName, F64]]:
    """Yield tracks with their samples in time order, those of one object together.

    With `boxes`, the samples of a track that has them get four more columns.
    """
    rows = connection.execute(
        f"""SELECT object, camera, source, track_samples.rowid FROM {_SAMPLES}
        WHERE recording = ? AND {condition}
        ORDER BY {"object, file" if recording.shared_ids else "file, object"}, camera, start_s""",
        (recording.id, *values),
    )
    sources = {source: source for source in recording.sources}  # one copy of each, for all the names
    for (name, camera, source), group in itertools.groupby(rows, lambda row: row[:3]):
        chunks = [_samples(connection, recording, row[3], boxes) for row in group]
        samples = chunks[0]
        if len(chunks) > 1:
            samples = np.concatenate(chunks)
            samples = samples[samples[:, 0].argsort(kind="stable")]
        owner = (name,) if recording.shared_ids else (name, sources[source])
        yield TrackName(recording.id, owner, name, camera, sources[source]), samples


def _samples(connection: Connection, recording: Recording, row: int, with_boxes: bool) -> F64:
    checksum, data, boxes = connection.execute(
        "SELECT checksum, data, boxes FROM track_samples WHERE rowid = ?", (row,)
    ).fetchone()
    if _checksum(data, boxes) != checksum:
        raise CollectionError(
            f"Recording {recording.id} ({recording.name}) is damaged: remove it and add it again."
        )
    samples = np.frombuffer(data, "<f8").reshape(-1, 3)
    return (
        np.hstack([samples, np.frombuffer(boxes, "<f4").reshape(-1, 4)]) if with_boxes and boxes else samples
    )


def _checksum(data: bytes, boxes: bytes | None) -> int:
    return zlib.crc32(boxes or b"", zlib.crc32(data))
