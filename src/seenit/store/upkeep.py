"""Keeping segments in step with SQLite: writing new views into them, merging, and rebuilding the lost.

A segment is written from a snapshot, outside the writer's lock, and takes effect in one short transaction.
Until then searches use what it replaces, and a kill leaves only a stray file, which the next change clears.
"""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

import numpy as np

from seenit.errors import CollectionError
from seenit.index.postings import Allocate
from seenit.store.database import WRITER_TIMEOUT_S, Database
from seenit.store.locks import FolderLock
from seenit.store.merge_policy import next_merge
from seenit.store.segment_files import (
    FOLDER_NAME,
    DamagedSegmentError,
    SegmentRecord,
    SegmentWriter,
    forget,
    map_arrays,
    read_records,
    stale_ids,
)
from seenit.store.segments import Segment, gaps, read_edits, read_owners, view_ids
from seenit.store.sql import LAST_ID, as_list, scalar
from seenit.system.folders import sync_folder

TAIL_VIEWS = 32  # at rest, fewer views than this wait outside segments, and readers index them in memory
BUSY_TAIL_VIEWS = 256  # the same while more are on their way
BUILD_VIEWS = 1024  # views indexed in memory at a time
_SPARE_PAGES = 512
_INDEX_DRAFT, _MERGE_DRAFT = "index.partial", "merge.partial"


class Upkeep:
    """The one thing that changes segments. Any number of threads and processes may each have a go."""

    def __init__(self, database: Database, n_words: Callable[[], int]) -> None:
        self._database = database
        self._n_words = n_words
        self._folder = database.folder / FOLDER_NAME
        # New views are indexed even while a long merge runs, or every reader would have to index them.
        self._indexing = FolderLock(database.folder / "index.lock")
        self._merging = FolderLock(database.folder / "merge.lock")
        self._merger: threading.Thread | None = None
        self._merger_lock = threading.Lock()
        self._busy = False
        self._last_failure: str | None = None

    def catch_up(self, busy: bool = False) -> None:
        """Follow a commit: index what waits, then merge in the background. A failure here loses nothing."""
        if self._database.read_only:
            return
        self._busy = busy
        with self._warning():
            self._index(BUSY_TAIL_VIEWS if busy else TAIL_VIEWS, timeout_s=0)
            if not busy:
                self._clear_leftovers()
            self._start_merging()

    def wait(self) -> None:
        """Return when this process has no merge left to do."""
        if (merger := self._merger) is not None:
            merger.join()

    def rebuild(self, damaged: Sequence[SegmentRecord]) -> None:
        """Forget segments, and index their views again."""
        with self._database.write() as connection:
            forget(connection, damaged)
            self._clear_strays(connection)
        self._index(TAIL_VIEWS, WRITER_TIMEOUT_S)

    def give_back_space(self) -> None:
        with self._database.read() as connection:
            spare = scalar(connection, "PRAGMA freelist_count")
        if spare > _SPARE_PAGES:
            with self._warning():
                self._database.give_back_space()

    @contextmanager
    def _warning(self) -> Iterator[None]:
        """Log a failure and carry on. One that follows every commit, as on a full disk, is logged once."""
        try:
            yield
        except CollectionError as error:
            if str(error) != self._last_failure:
                logging.getLogger("seenit").warning("Nothing is lost, but tidying up failed. %s", error)
            self._last_failure = str(error)

    def _clear_leftovers(self) -> None:
        """Delete what a killed process left, which may hold views that have since been removed."""
        with self._database.read() as connection:
            names = {path.name for path in self._folder.glob("*")}
            names -= {record.name for record in read_records(connection)}
        for draft, lock in ((_INDEX_DRAFT, self._indexing), (_MERGE_DRAFT, self._merging)):
            if draft in names:
                with self._database.explained(), lock.held(0) as held:
                    if held:
                        (self._folder / draft).unlink(missing_ok=True)
        if any(name.endswith(".segment") for name in names):
            with self._database.write() as connection:
                self._clear_strays(connection)

    def _clear_strays(self, writing: Connection) -> None:
        """Delete the files that no segment names. Searches that have mapped one keep it until they end."""
        named = {record.name for record in read_records(writing)}
        for path in self._folder.glob("*.segment"):
            if path.name not in named:
                with suppress(OSError):  # Windows refuses while it is mapped; a later call will succeed
                    path.unlink()

    def _index(self, tail_views: int, timeout_s: float) -> None:
        """Write segments for the views that have none, but for a tail shorter than `tail_views`."""
        with self._database.read() as connection:
            if _next_range(connection, tail_views) is None:
                return
        with self._database.explained(), self._indexing.held(timeout_s) as held:
            while held and self._index_once(tail_views):
                self._start_merging()  # or a long rebuild would leave more files than a process can map

    def _index_once(self, tail_views: int) -> bool:
        n_words = self._n_words()
        with self._database.read() as connection:
            if (span := _next_range(connection, tail_views)) is None:
                return False
            segment = Segment.build(connection, *span, n_words)
        self._write(_INDEX_DRAFT, span, [], lambda allocate: segment)
        return True

    def _start_merging(self) -> None:
        with self._merger_lock:
            if self._merger is None and self._planned():
                self._merger = threading.Thread(target=self._merge_all, name="seenit-merge", daemon=False)
                self._merger.start()

    def _planned(self) -> Sequence[SegmentRecord]:
        with self._database.read() as connection:
            stale = stale_ids(connection)
            merges = (next_merge(records, self._busy, stale) for records in _unbroken_runs(connection))
            run = next(filter(None, merges), [])
            needed = sum(record.live_bytes for record in run)
            # A merge can wait. One that filled the disk would make other writers fail.
            return run if run and needed <= 0.9 * shutil.disk_usage(self._database.folder).free else []

    def _merge_all(self) -> None:
        try:
            with self._warning(), self._database.explained(), self._merging.held(0) as held:
                while held:
                    with self._merger_lock:  # so that no commit slips between the last look and the end
                        if not (run := self._planned()):
                            self._merger = None
                            return
                    self._merge(run)
        finally:
            if self._merger is threading.current_thread():
                self._merger = None

    def _merge(self, run: Sequence[SegmentRecord]) -> None:
        parts = []
        for record in (record for record in run if record.live):
            try:  # verified, or the merge would give damage a fresh checksum
                parts.append(Segment.from_arrays(map_arrays(self._database.folder, record, True), 0))
            except DamagedSegmentError:
                self.rebuild([record])
                return
        span = run[0].first_view, run[-1].last_view
        with self._database.read() as connection:
            owners, edits = read_owners(connection, *span), read_edits(connection)
        if len(owners):
            self._write(
                _MERGE_DRAFT, span, run, lambda allocate: Segment.merge(parts, owners, edits, allocate)
            )
        else:
            self.rebuild(run)

    def _write(
        self,
        draft_name: str,
        span: tuple[int, int],
        replaced: Sequence[SegmentRecord],
        make: Callable[[Allocate], Segment],
    ) -> None:
        """Write the segment for a range of view ids, and put it in the place of those that were there."""
        self._folder.mkdir(exist_ok=True)
        draft = self._folder / draft_name
        try:
            with draft.open("w+b") as file:
                writer = SegmentWriter(file)
                segment = make(writer.allocate)
                held, edits = np.array(segment.postings.view_ids), segment.edits
                size, checksum, layout = writer.finish(segment.arrays())
                record = SegmentRecord(0, *span, len(held), 0, edits, size, checksum, layout)
            del segment  # Windows cannot rename a mapped file
            with self._database.write() as connection:
                _install(connection, draft, record, held, replaced)
            if replaced:
                with self._database.write() as connection:
                    self._clear_strays(connection)
        finally:
            draft.unlink(missing_ok=True)


def _next_range(connection: Connection, tail_views: int) -> tuple[int, int] | None:
    """Return the first and last id of the next views to write as a segment."""
    for first, last in gaps(read_records(connection)):
        ids = view_ids(connection, first, last, BUILD_VIEWS)
        if len(ids) >= (tail_views if last == LAST_ID else 1):
            return first, int(ids[-1])
    return None


def _unbroken_runs(connection: Connection) -> list[list[SegmentRecord]]:
    """Split the segments where one has been lost: a merge across its range would hide its views."""
    runs: list[list[SegmentRecord]] = []
    for record in read_records(connection):
        if not runs or len(view_ids(connection, runs[-1][-1].last_view + 1, record.first_view - 1, limit=1)):
            runs.append([])
        runs[-1].append(record)
    return runs


def _install(
    connection: Connection,
    draft: Path,
    record: SegmentRecord,
    held: np.ndarray,
    replaced: Sequence[SegmentRecord],
) -> None:
    first, last = record.first_view, record.last_view
    there = [old.id for old in read_records(connection) if old.first_view <= last and old.last_view >= first]
    if there != [old.id for old in replaced]:
        return  # someone has rebuilt part of this range meanwhile
    forget(connection, replaced)
    removed = np.setdiff1d(held, view_ids(connection, first, last), assume_unique=True)  # since the snapshot
    connection.execute("INSERT INTO removed_views SELECT value FROM json_each(?)", [as_list(removed)])
    row = (first, last, record.views, len(removed), record.edits, record.size, record.checksum, record.layout)
    new_id = connection.execute("INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
    if scalar(connection, "SELECT last_move FROM erasures") > record.edits:  # perhaps of one of these views
        connection.execute("INSERT INTO stale_segments VALUES (?)", [new_id])
    draft.replace(draft.with_name(SegmentRecord(new_id or 0, *row).name))
    sync_folder(draft.parent)
