"""Keeps the index in step with the database, whichever process changed it."""

import threading
from collections.abc import Sequence
from sqlite3 import Connection

import numpy as np

from seenit.store.database import Database
from seenit.tracks import storage
from seenit.tracks.index import Layout, Loaded, Part
from seenit.tracks.sampling import bounds_of

PART_POINTS = 1_000_000  # smaller recordings are indexed together, up to about this many

_Members = tuple[tuple[int, int], ...]  # the id and revision of each recording in a part


class Indexer:
    """Only the parts whose recordings have changed are built again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._state: object = None
        self._parts: dict[_Members, Part] = {}

    def parts(self) -> Sequence[Part]:
        with self._lock, self._database.read() as connection:
            # Ids are never reused, so every change moves one of these.
            state = connection.execute("SELECT count(*), max(id), total(revision) FROM recordings").fetchone()
            if state != self._state:
                self._catch_up(connection)
                self._state = state
            return list(self._parts.values())

    def _catch_up(self, connection: Connection) -> None:
        current = set(connection.execute("SELECT id, revision FROM recordings"))
        self._parts = {members: part for members, part in self._parts.items() if current.issuperset(members)}
        waiting: dict[Layout, dict[tuple[int, int], Loaded]] = {}
        sizes: dict[Layout, int] = {}
        for member in sorted(current.difference(*self._parts)):
            loaded = _load(connection, member[0])
            waiting.setdefault(loaded.layout, {})[member] = loaded
            sizes[loaded.layout] = sizes.get(loaded.layout, 0) + len(loaded.samples)
            if sizes[loaded.layout] >= PART_POINTS:
                self._build(connection, waiting.pop(loaded.layout), sizes.pop(loaded.layout))
        for layout, group in waiting.items():
            self._build(connection, group, sizes[layout])

    def _build(self, connection: Connection, group: dict[tuple[int, int], Loaded], n_points: int) -> None:
        """Index a group, taking in parts that are no more than twice its size, so that few parts pile up."""
        layout = next(iter(group.values())).layout
        for members, part in reversed(list(self._parts.items())):
            if part.layout == layout and part.n_points <= min(2 * n_points, PART_POINTS - n_points):
                group = {member: _load(connection, member[0]) for member in members} | group
                n_points += self._parts.pop(members).n_points
        self._parts[tuple(group)] = Part(list(group.values()))


def _load(connection: Connection, recording_id: int) -> Loaded:
    recording = storage.find(connection, recording_id)
    samples, names, lengths, filled = np.empty((recording.points, 3)), [], [], 0
    for name, track in storage.read_tracks(connection, recording):
        samples[filled : filled + len(track)] = track
        filled += len(track)
        names.append(name)
        lengths.append(len(track))
    return Loaded.of(names, samples[:filled], bounds_of(lengths), recording.space, recording.independent)
