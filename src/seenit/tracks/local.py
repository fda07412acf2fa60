"""The tracks of a collection in a folder."""

import builtins
import functools
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from seenit.errors import InputError
from seenit.records.items import CheckReport
from seenit.store.database import Database
from seenit.tracks import storage
from seenit.tracks.base import BaseTracks
from seenit.tracks.files import ReadOptions, TrackFile
from seenit.tracks.reading import Reading
from seenit.tracks.records import Recording, Selection, Track, TrackOptions, TrackQuery, TrackResult

if TYPE_CHECKING:
    from seenit.tracks.indexer import Indexer


class Tracks(BaseTracks):
    """See `BaseTracks`. Only searching loads numba."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @functools.cached_property
    def indexer(self) -> "Indexer":
        from seenit.tracks.indexer import Indexer

        return Indexer(self._database)

    def warm(self) -> None:
        for part in self.indexer.parts()[:1]:
            self.run_search(TrackQuery([Track("", [[0, 0, 0]])], part.layout.space), TrackOptions())

    def put(self, files: Sequence[TrackFile], options: ReadOptions) -> Recording:
        reading = Reading(files, options)
        self._database.make()
        with self._database.write() as connection:
            return storage.insert(connection, reading)

    def run_search(self, query: TrackQuery, options: TrackOptions) -> TrackResult:
        from seenit.tracks.search import search

        started = time.perf_counter()
        result = search(self.indexer.parts(), query, options)
        return replace(result, ms=1000 * (time.perf_counter() - started))

    def list(self) -> builtins.list[Recording]:
        with self._database.read() as connection:
            return storage.recordings(connection)

    def find(self, recording: int | str) -> Recording:
        with self._database.read() as connection:
            return storage.find(connection, recording)

    def read(self, selection: Selection, max_points: int | None = None) -> builtins.list[Track]:
        if max_points is not None and max_points < 1:
            raise InputError(f"max_points must be at least 1, not {max_points}.")
        with self._database.read() as connection:
            return storage.select(connection, selection, max_points)

    def delete(self, recording_id: int, objects: Sequence[str]) -> Recording:
        with self._database.write() as connection:
            left = storage.delete(connection, storage.find(connection, recording_id), [*objects])
        self._database.give_back_space()
        return left

    def check(self, report: CheckReport) -> CheckReport:
        """Raise if the list of recordings is damaged. Samples are checked with the rest of the database."""
        self.list()
        return report
