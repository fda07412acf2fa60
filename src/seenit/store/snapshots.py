"""What a search reads: the segments, and the views that wait outside them, as of one moment."""

import logging
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from sqlite3 import Connection

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import CollectionError
from seenit.index.checksums import BlockChecksums, CheckedArrays, ChecksumError
from seenit.index.shortlist import CandidateView, shortlist
from seenit.index.snapshot import IndexSegment, Reference
from seenit.records.options import Filter
from seenit.store.database import Database
from seenit.store.filters import SegmentFilter
from seenit.store.segment_files import (
    DamagedSegmentError,
    SegmentRecord,
    checksums_of,
    map_arrays,
    read_records,
)
from seenit.store.segments import Segment, gaps, removed_ids, view_ids
from seenit.store.sql import restart, scalar
from seenit.store.upkeep import BUILD_VIEWS, Upkeep
from seenit.store.views import read_references, read_thumbnail


@dataclass(frozen=True, eq=False)
class StoredSnapshot:
    """An `IndexSnapshot` over one read transaction of a collection."""

    model: Model
    segments: Sequence[IndexSegment]
    connection: Connection

    def shortlist(self, query: Query, count: int, without: Collection[int] = ()) -> list[CandidateView]:
        return shortlist(query, self.segments, self.model.vocabulary, count, without)

    def references(self, view_ids: Sequence[int]) -> list[Reference]:
        return read_references(self.connection, view_ids)

    def thumbnail(self, view_id: int) -> bytes | None:
        return read_thumbnail(self.connection, view_id)


@dataclass(frozen=True, eq=False)
class _Opened:
    """A segment, ready to search."""

    filter: SegmentFilter
    part: IndexSegment  # allows the views that have not been removed
    removed: int = 0

    @classmethod
    def of(cls, segment: Segment, checksums: BlockChecksums | None = None) -> "_Opened":
        postings, planes, has = segment.postings, segment.planes, segment.has
        if checksums:
            planes, has = CheckedArrays(planes, checksums), CheckedArrays(has, checksums)
            checksums.verify_whole(postings.view_ids, postings.sizes)
        return cls(
            SegmentFilter(segment),
            IndexSegment(postings, np.ones(len(segment.items), bool), planes, has, checksums),
        )

    @property
    def damaged(self) -> bool:
        return self.part.checksums is not None and self.part.checksums.broken


@dataclass(frozen=True, eq=False)
class _Generation:
    generation: int = -1
    edits: int = 0
    opened: dict[Hashable, _Opened] = field(default_factory=dict)  # by file name, or by view ids if in memory

    def serves(self, generation: int) -> bool:
        return generation == self.generation and not any(each.damaged for each in self.opened.values())


class Snapshots:
    """Hands out snapshots. After a commit by any process, only what it changed is loaded again."""

    def __init__(self, database: Database, model: Callable[[], Model], upkeep: Upkeep) -> None:
        self._database = database
        self._model = model
        self._upkeep = upkeep
        self._latest = _Generation()
        self._lock = threading.Lock()

    @contextmanager
    def snapshot(self, wanted: Filter) -> Iterator[StoredSnapshot]:
        model = self._model()
        with self._database.read() as connection:
            loaded = self._latest
            if not loaded.serves(_generation(connection)):
                with self._lock:
                    loaded = self._latest = self._refreshed(connection, model.n_words)
            parts = []
            for opened in loaded.opened.values():
                part = opened.part
                if wanted:
                    if part.checksums:
                        part.checksums.verify_whole(
                            opened.filter.segment.items, opened.filter.segment.positions
                        )
                    passing = opened.filter.passing(connection, loaded.edits, wanted)
                    part = replace(part, allowed=part.allowed & passing)
                parts.append(part)
            yield StoredSnapshot(model, parts, connection)

    def release(self) -> None:
        """Let go of the mapped files."""
        self._latest = _Generation()

    def _refreshed(self, connection: Connection, n_words: int) -> _Generation:
        """Move `connection` on to the newest snapshot, and load that."""
        may_rebuild = not self._database.read_only
        while True:
            restart(connection)
            generation, edits = connection.execute("SELECT generation, edits FROM state").fetchone()
            if self._latest.serves(generation):
                return self._latest
            records = read_records(connection)
            opened = {record: each for record in records if (each := self._open(connection, record))}
            unusable = [record for record in records if record not in opened]
            if unusable and self._merged_since(unusable):
                continue
            if may_rebuild and (unusable or _unindexed_views(connection, records) > BUILD_VIEWS):
                may_rebuild = False
                if unusable:
                    logging.getLogger("seenit").warning("Rebuilding a lost or damaged part of the index.")
                connection.execute("ROLLBACK")  # or the log could not be emptied during a long rebuild
                with suppress(CollectionError):  # on a full disk, the views are indexed in memory
                    self._upkeep.rebuild(unusable)
                connection.execute("BEGIN")
                continue
            named: dict[Hashable, _Opened] = {record.name: each for record, each in opened.items()}
            return _Generation(generation, edits, named | self._in_memory(connection, [*opened], n_words))

    def _merged_since(self, records: Sequence[SegmentRecord]) -> bool:
        with self._database.read() as newer:
            return not {record.id for record in records} <= {record.id for record in read_records(newer)}

    def _open(self, connection: Connection, record: SegmentRecord) -> _Opened | None:
        if (opened := self._latest.opened.get(record.name)) is None:
            try:
                arrays = map_arrays(self._database.folder, record, verify=not record.checked_by_block)
                opened = _Opened.of(Segment.from_arrays(arrays, record.edits), checksums_of(arrays))
            except (DamagedSegmentError, ChecksumError):
                return None
        if opened.damaged:
            return None
        if opened.removed == record.removed:
            return opened
        allowed = ~np.isin(opened.part.postings.view_ids, removed_ids(connection, record))
        return _Opened(opened.filter, replace(opened.part, allowed=allowed), record.removed)

    def _in_memory(
        self, connection: Connection, records: Sequence[SegmentRecord], n_words: int
    ) -> dict[Hashable, _Opened]:
        """Index the views that lie in none of these segments."""
        opened: dict[Hashable, _Opened] = {}
        for gap in gaps(records):
            waiting = view_ids(connection, *gap)
            for start in range(0, len(waiting), BUILD_VIEWS):
                ids = waiting[start : start + BUILD_VIEWS]
                opened[ids.tobytes()] = self._latest.opened.get(ids.tobytes()) or _Opened.of(
                    Segment.build(connection, int(ids[0]), int(ids[-1]), n_words)
                )
        return opened


def _unindexed_views(connection: Connection, records: Sequence[SegmentRecord]) -> int:
    return scalar(connection, "SELECT views FROM state") - sum(record.live for record in records)


def _generation(connection: Connection) -> int:
    return scalar(connection, "SELECT generation FROM state")
