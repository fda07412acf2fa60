"""The tracks of a collection in a folder."""

import builtins
import functools
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from seenit.errors import InputError, NotFoundError
from seenit.media.files import path_of, stamp_of, stamped_size
from seenit.records.items import CheckReport
from seenit.store.database import Database
from seenit.store.footage import kept_file, staged
from seenit.tracks import storage
from seenit.tracks.base import BaseTracks
from seenit.tracks.files import OnShare, ReadOptions, TrackFile
from seenit.tracks.footage import digest_of, stays_in_place
from seenit.tracks.reading import Reading
from seenit.tracks.records import Recording, Selection, Track, TrackOptions, TrackQuery, TrackResult
from seenit.tracks.wording import file_name

if TYPE_CHECKING:
    from seenit.media.playback import FootageFile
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

    def put(
        self, files: Sequence[TrackFile], options: ReadOptions, progress: OnShare | None = None
    ) -> Recording:
        if self._database.exists:  # so that no video is tracked in vain
            self._database.require_writable()
        reading = Reading(files, options, progress)
        self._database.make()
        with ExitStack() as stack:
            videos, copies = {}, []
            for video in reading.videos:
                file = files[video.number]
                stream = stack.enter_context(file.open())
                digest = None if stays_in_place(file) else digest_of(file)
                if digest:
                    copies.append(stack.enter_context(staged(self._database, stream, digest)))
                videos[video.number] = digest, stream.seek(0, os.SEEK_END)
            with self._database.write() as connection:
                for copy in copies:
                    copy.keep(connection)
                return storage.insert(connection, reading, videos)

    def video_file(self, recording_id: int, number: int) -> "FootageFile":
        from seenit.media.playback import FootageFile

        with self._database.read() as connection:
            recording = storage.find(connection, recording_id)
            if (video := next((each for each in recording.videos if each.number == number), None)) is None:
                raise NotFoundError(f"{recording.name} has no video {number}.")
            source = recording.sources[number]
            kept, size = storage.video_file(connection, recording.id, source)
        path = kept_file(self._database.folder, kept) if kept else path_of(source)
        if path is None or stamped_size(stamp_of(path)) != size:
            raise NotFoundError(f"{file_name(source)} has been moved or changed: add it again to play it.")
        return FootageFile(path, file_name(source), video.duration_s)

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
