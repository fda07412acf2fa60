"""What a search reads: the segments, and the views that wait outside them, as of one moment."""

import logging
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from sqlite3 import Connection

import numpy as np

from seenit.codes.model import Model
from seenit.errors import CollectionError
from seenit.options import Filter
from seenit.search.query import Query
from seenit.search.seals import BrokenSealError, Seal, SealedArrays
from seenit.search.shelf import Part, Reference
from seenit.search.shortlist import Candidate, shortlist
from seenit.store.database import Database
from seenit.store.filters import SegmentFilter
from seenit.store.segment_files import (
    DamagedSegmentError,
    SegmentRecord,
    map_arrays,
    read_records,
    seal_of,
)
from seenit.store.segments import Segment, gaps, removed_ids, view_ids
from seenit.store.sql import restart, scalar
from seenit.store.upkeep import BUILD_VIEWS, Upkeep
from seenit.store.views import read_references, read_thumbnail


@dataclass(frozen=True, eq=False)
class StoredShelf:
    """A `Shelf` over one snapshot of a collection."""

    model: Model
    parts: Sequence[Part]
    connection: Connection

    def shortlist(self, query: Query, count: int, without: Collection[int] = ()) -> list[Candidate]:
        return shortlist(query, self.parts, self.model.vocabulary, count, without)

    def references(self, view_ids: Sequence[int]) -> list[Reference]:
        return read_references(self.connection, view_ids)

    def thumbnail(self, view_id: int) -> bytes | None:
        return read_thumbnail(self.connection, view_id)


@dataclass(frozen=True, eq=False)
class _Opened:
    """A segment, ready to search."""

    filter: SegmentFilter
    part: Part  # allows the views that have not been removed
    removed: int = 0

    @classmethod
    def of(cls, segment: Segment, seal: Seal | None = None) -> "_Opened":
        postings, planes, has = segment.postings, segment.planes, segment.has
        if seal:
            planes, has = SealedArrays(planes, seal), SealedArrays(has, seal)
            seal.verify_whole(postings.view_ids, postings.sizes)
        return cls(
            SegmentFilter(segment), Part(postings, np.ones(len(segment.items), bool), planes, has, seal)
        )

    @property
    def damaged(self) -> bool:
        return self.part.seal is not None and self.part.seal.broken


@dataclass(frozen=True, eq=False)
class _Snapshot:
    generation: int = -1
    edits: int = 0
    opened: dict[Hashable, _Opened] = field(default_factory=dict)  # by file name, or by view ids if in memory

    def serves(self, generation: int) -> bool:
        return generation == self.generation and not any(each.damaged for each in self.opened.values())


class Snapshots:
    """Hands out shelves. After a commit by any process, only what it changed is loaded again."""

    def __init__(self, database: Database, model: Callable[[], Model], upkeep: Upkeep) -> None:
        self._database = database
        self._model = model
        self._upkeep = upkeep
        self._latest = _Snapshot()
        self._lock = threading.Lock()

    @contextmanager
    def shelf(self, wanted: Filter) -> Iterator[StoredShelf]:
        model = self._model()
        with self._database.read() as connection:
            snapshot = self._latest
            if not snapshot.serves(_generation(connection)):
                with self._lock:
                    snapshot = self._latest = self._refreshed(connection, model.n_words)
            parts = []
            for opened in snapshot.opened.values():
                part = opened.part
                if wanted:
                    if part.seal:
                        part.seal.verify_whole(opened.filter.segment.items, opened.filter.segment.positions)
                    passing = opened.filter.passing(connection, snapshot.edits, wanted)
                    part = replace(part, allowed=part.allowed & passing)
                parts.append(part)
            yield StoredShelf(model, parts, connection)

    def release(self) -> None:
        """Let go of the mapped files."""
        self._latest = _Snapshot()

    def _refreshed(self, connection: Connection, n_words: int) -> _Snapshot:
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
            return _Snapshot(generation, edits, named | self._in_memory(connection, [*opened], n_words))

    def _merged_since(self, records: Sequence[SegmentRecord]) -> bool:
        with self._database.read() as newer:
            return not {record.id for record in records} <= {record.id for record in read_records(newer)}

    def _open(self, connection: Connection, record: SegmentRecord) -> _Opened | None:
        if (opened := self._latest.opened.get(record.name)) is None:
            try:
                arrays = map_arrays(self._database.folder, record, verify=not record.sealed)
                opened = _Opened.of(Segment.from_arrays(arrays, record.edits), seal_of(arrays))
            except (DamagedSegmentError, BrokenSealError):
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
