"""A collection in a folder here, whose extraction and index search run on a Dask cluster.

The folder stays complete and authoritative: it assigns the ids, and holds what verification and listing read.
Shards are copies of its items, partitioned by id. They split the inverted file, which is what has to be in
memory and what a search spends its time on.
"""

import os
from collections.abc import Callable, Iterator
from collections.abc import Collection as Several
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, Literal

from distributed import Client

from seenit.client.photos import naming, open_photo, renamed
from seenit.cluster.journal import last_step
from seenit.cluster.readers import RemoteKeyframeReader
from seenit.cluster.shard import Poll
from seenit.cluster.shards import Shards
from seenit.cluster.workers import LOCAL, Workers, connect
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.collection.describing import Seen, describe_if_plain
from seenit.collection.local import Collection
from seenit.errors import CollectionError, InputError, LimitError
from seenit.index.shortlist import CandidateView, count_postings, elect
from seenit.ingest.preparing import Preparer
from seenit.media.files import path_text
from seenit.media.photos import PhotoSource
from seenit.records.items import AddReport, Upload
from seenit.records.options import Filter, SearchRequest
from seenit.records.results import Result
from seenit.store.snapshots import StoredSnapshot
from seenit.store.views import removed_among
from seenit.system.threads import Lazy, usable_cores
from seenit.video.keyframes import KeyframeReader

MAX_SHARDS = 1024
_MAX_SENT_BYTES = 64 * 2**20  # a larger photo is read here, to keep it out of the scheduler's memory
_TASKS_A_THREAD = 4  # under way at once, so that no worker waits for its next one


@dataclass(frozen=True, eq=False)
class ShardedSnapshot(StoredSnapshot):
    """A snapshot whose shortlists come from the shards. Unless `lenient`, a missing shard is an error."""

    shards: Shards
    filter: Filter
    lenient: bool = False
    missing: set[int] = field(default_factory=set)
    unknown: set[int] = field(default_factory=set)  # views that were added since the snapshot

    def shortlist(self, query: Query, count: int, without: Several[int] = ()) -> list[CandidateView]:
        features = replace(query, pyramid=None, photo=None)
        poll = Poll(
            features, self.filter, count, list(without), count_postings(self.segments), self.shards.count
        )
        votes, missing = self.shards.poll(poll, last_step(self.connection))
        self.missing.update(missing)
        if not self.lenient:
            self.require_all()
        candidates = elect(votes, count)
        self.unknown.update(removed_among(self.connection, [each.view_id for each in candidates]))
        return [each for each in candidates if each.view_id not in self.unknown]

    def require_all(self) -> None:
        if self.missing:
            share = f"{len(self.missing)} of its {self.shards.count} shards"
            raise CollectionError(f"The collection cannot be searched in {share} just now: try again soon.")


class ClusterCollection(Collection):
    """See `seenit.open`. `progress` is called with (done, total) while the shards load."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        cluster: str | Client,
        shards: int | Literal["auto"] | None = None,
        *,
        create: bool | None = None,
        model: Model | str | os.PathLike[str] | None = None,
        progress: Callable[[float, float], None] | None = None,
    ) -> None:
        cores = max(usable_cores(), 2)
        n_local = min(_checked_count(shards), cores) if shards not in (None, "auto") else cores
        self.shards: Shards | None = None
        self._held = ExitStack()

        def start() -> Workers:
            workers = Workers(client, self.model)
            if shards is not None:
                count = len(workers.wait_for_any()) if shards == "auto" else shards
                self.shards = Shards(self.database, workers, count, beside=cluster == LOCAL)
                self._held.callback(self.shards.close)
                self.shards.wait(progress)
            return workers

        self._workers = Lazy(start)  # they need the model, which a collection has only once it is made
        try:
            # First, so that a bad address makes no folder.
            client = self._held.enter_context(connect(cluster, n_local))
            super().__init__(folder, create=create, model=model)
            self._held.callback(super().close)
            if self.database.exists:
                self._workers()
        except BaseException:
            self.close()
            raise

    def add(self, sources: Any, *, jobs: int | None = None, **options: Any) -> AddReport:
        """As for a folder, but `jobs` is the number of files under way, by default four for each thread."""
        self.database.make()
        threads = sum(self._workers().wait_for_any().values())
        return super().add(sources, jobs=_TASKS_A_THREAD * threads if jobs is None else jobs, **options)

    def preparer(self, jobs: int, expected: int = 0) -> Preparer:
        return Preparer(self)

    @contextmanager
    def snapshot(self, wanted: Filter | None = None) -> Iterator[StoredSnapshot]:
        self._workers()
        with super().snapshot(wanted) as snapshot:
            if self.shards is not None:
                snapshot = ShardedSnapshot(
                    snapshot.model, snapshot.segments, snapshot.connection, self.shards, wanted or Filter()
                )
            yield snapshot

    def _recognise_on(
        self, snapshot: StoredSnapshot, query: Query, request: SearchRequest, again: bool = True
    ) -> Result:
        """With shards missing, a match is marked incomplete, and no match is an error."""
        if not isinstance(snapshot, ShardedSnapshot):
            return super()._recognise_on(snapshot, query, request)
        result = super()._recognise_on(replace(snapshot, lenient=True), query, request)
        if not result:
            snapshot.require_all()
            if snapshot.unknown and again:  # the right item may have been replaced since the snapshot
                with self.snapshot(request.filter) as newer:
                    return self._recognise_on(newer, query, request, again=False)
        return replace(result, complete=result.complete and not snapshot.missing)

    def _describe(self, photo: PhotoSource, upload: Upload) -> Seen:
        # Without a digest, it is pixels or a file that is about to be refused.
        if upload.digest is None or upload.outline or upload.detail:
            return super()._describe(photo, upload)
        with open_photo(photo) as file:
            content = file.read(_MAX_SENT_BYTES + 1)
        if len(content) > _MAX_SENT_BYTES:
            return super()._describe(photo, upload)
        with naming(name := path_text(photo)):
            seen: Seen | None = self._workers().run(describe_if_plain, content)
        if seen is None:
            return super()._describe(photo, upload)
        return replace(seen, note=seen.note and renamed(seen.note, name))

    def _open_reader(
        self, source: str | os.PathLike[str] | BinaryIO, name: str | None, threads: int, model: Model
    ) -> KeyframeReader:
        return RemoteKeyframeReader(self._workers(), source, name)

    def close(self) -> None:
        self._held.close()


def _checked_count(shards: object) -> int:
    if not isinstance(shards, int) or shards < 1:
        raise InputError(f'`shards` must be a whole number from 1, or "auto", not {shards!r}.')
    if shards > MAX_SHARDS:
        raise LimitError(f"A collection can have up to {MAX_SHARDS} shards, not {shards}.")
    return shards
