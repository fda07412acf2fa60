"""A collection in a folder. Methods import what they need, so that listing it loads not even numpy."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from seenit.collection.base import CAPABILITIES, BaseCollection, Clip, construct
from seenit.collection.grace import Eraser
from seenit.errors import InputError, NotFoundError
from seenit.media.moments import Moment
from seenit.records.forecasts import Forecast
from seenit.records.groups import GroupingProgress, ItemAlignment, ItemGroup
from seenit.records.items import Changes, CheckReport, Info, Item, Outcome, Page, Upload
from seenit.records.keeping import Facet, MergeReport, Removal
from seenit.records.options import (
    Filter,
    PageRequest,
    SearchRequest,
    checked_changes,
    checked_id,
    checked_ids,
    checked_lookup,
)
from seenit.records.packs import OnPacked
from seenit.records.rereading import RereadReport, RereadRequest
from seenit.records.results import Result
from seenit.records.steps import Steps
from seenit.store import items, removals, tags
from seenit.store.database import Database
from seenit.store.summary import read_info, read_model, write_model
from seenit.system.threads import Lazy

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.codes.query import Query
    from seenit.codes.views import View
    from seenit.collection.describing import Seen
    from seenit.ingest.preparing import Preparer
    from seenit.live.links import LocalLink
    from seenit.media.photos import PhotoSource
    from seenit.packing.layout import PackedFile
    from seenit.store.snapshots import Snapshots, StoredSnapshot
    from seenit.store.upkeep import Upkeep
    from seenit.store.uploads import Described
    from seenit.video.keyframes import KeyframeReader
    from seenit.video.records import Timeline
    from seenit.video.report_records import ReportPage, ReportRequest

_MOST_REBUILDS = 8  # in one search
Found = TypeVar("Found")

_FEW = 8  # a larger commit is probably part of a bulk import, so indexing it can wait for the next ones


class Collection(BaseCollection):
    """A folder that any number of threads and processes can search and change. See `seenit.open`."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        create: bool | None = None,
        model: Model | str | os.PathLike[str] | None = None,
    ) -> None:
        wanted = None if model is None else _loaded(model)
        if wanted is not None and create is None:  # at once, or the choice of a model could be lost
            create = True
        self.database = Database(folder, create, lambda new: write_model(new, wanted or _loaded(None)))
        self._eraser = Eraser(self.database)
        self._model = Lazy(lambda: read_model(self.database))
        self._upkeep, self._snapshots = Lazy(self._make_upkeep), Lazy(self._make_snapshots)
        if wanted is not None and wanted.digests != self.model.digests:
            self.close()
            raise InputError(f"{folder} was made with another model: use a new collection for this one.")
        if self.database.upgraded:  # segments of an older format may hold what was removed
            self.settle()
        if self.database.exists:
            self._eraser.erase_due()

    def _begin_adding(self) -> None:
        self.database.make()

    def __repr__(self) -> str:
        return f"Collection({str(self.database.folder)!r})"

    @property
    def model(self) -> Model:
        return self._model()

    def _make_upkeep(self) -> Upkeep:
        from seenit.store.upkeep import Upkeep

        return Upkeep(self.database, lambda: self.model.n_words)

    def _make_snapshots(self) -> Snapshots:
        from seenit.store.snapshots import Snapshots

        return Snapshots(self.database, self._model, self._upkeep())

    def _open_capability(self, name: str) -> Any:
        offered = {
            "database": self.database,
            "model": self._model,
            "recognise": self.recognise,
            "collection": self,
        }
        return construct(f"seenit.{name}.local", name.title(), **offered)

    def preparer(self, jobs: int, expected: int = 0) -> Preparer:
        from seenit.collection.extraction import ExtractionPool

        return ExtractionPool(self, jobs, expected)

    def prepare(self, upload: Upload, seen: Seen | None = None) -> Described | Outcome:
        """`seen` is the photo as a worker process has described it."""
        from seenit.ingest.sources import checked, holds_video, with_digest
        from seenit.store.uploads import Described

        self.database.require_writable()
        upload = with_digest(checked(upload))
        if holds_video(upload):
            from seenit.video.indexing import add_video

            outcome = add_video(
                self.database,
                self.model,
                upload,
                lambda: self._upkeep().catch_up(busy=True),
                self._open_reader,
            )
            self._upkeep().catch_up()
            return outcome
        if upload.photo is None:
            return Described(upload, None)
        model = self.model
        seen = seen or self._describe(upload.photo, upload)
        about = seen.kind, seen.position, seen.pages, seen.corners, seen.note
        return Described(replace(upload, photo=None), seen.views, *about, model)

    # The two slow parts of adding, which a cluster does on its workers.

    def _describe(self, photo: PhotoSource, upload: Upload) -> Seen:
        from seenit.collection.describing import describe_photo

        return describe_photo(self.model, photo, upload.outline, upload.detail, upload.watch)

    def _open_reader(
        self, source: str | os.PathLike[str] | BinaryIO, name: str | None, threads: int, model: Model
    ) -> KeyframeReader:
        from seenit.video.keyframes import KeyframeReader

        return KeyframeReader(source, name, threads, model)

    def commit(self, prepared: Sequence[Described]) -> list[Outcome]:
        """Store uploads in one transaction. This is also the bulk path, for views described elsewhere."""
        from seenit.store.uploads import store_upload

        self.database.make()
        model, outcomes = self.model, []
        with self.database.write() as connection:
            for described in prepared:
                try:
                    outcomes.append(store_upload(connection, described, model))
                except (InputError, NotFoundError) as error:
                    outcomes.append(Outcome("skipped", described.upload.source, cause=str(error)))
        self._upkeep().catch_up(busy=len(prepared) > _FEW)
        return outcomes

    def put(self, upload: Upload) -> Outcome:
        from seenit.store.uploads import store_upload

        described, model = self.prepare(upload), self.model
        if isinstance(described, Outcome):
            return described
        with self.database.write() as connection:
            outcome = store_upload(connection, described, model)
        self._upkeep().catch_up()
        return outcome

    def append_views(self, item_id: int, more: Iterable[View]) -> list[int]:
        """Give an item more views in one transaction, such as a video's next keyframes. Return their ids."""
        from seenit.store import views

        model = self.model
        with self.database.write() as connection:
            items.require_items(connection, [item_id])
            ids = views.insert_views(connection, item_id, more, model)
        self._upkeep().catch_up(busy=True)
        return ids

    def settle(self, wait: bool = False) -> None:
        """Write the last commits into segments. `wait` also waits for the merges that follow."""
        self._upkeep().catch_up()
        if wait:
            self._upkeep().wait()

    def run_search(self, photo: PhotoSource, request: SearchRequest) -> Result:
        from seenit.codes.query import Query
        from seenit.media.photos import read_photo

        started = time.perf_counter()
        opened = read_photo(photo, box=request.box)
        query = Query.without_features(opened) if request.similar else Query.in_colour(opened, self.model)
        result = self.recognise(query, request)
        ms = 1000 * (time.perf_counter() - started)
        return replace(result, query=opened.name, sent_bytes=_file_bytes(photo), ms=ms)

    def recognise(self, query: Query, request: SearchRequest) -> Result:
        """Search with a query that has already been described, or decoded from a packet."""
        return self._with_snapshot(
            request.filter, lambda snapshot: self._recognise_on(snapshot, query, request)
        )

    def _with_snapshot(self, wanted: Filter, work: Callable[[StoredSnapshot], Found]) -> Found:
        from seenit.index.checksums import ChecksumError

        for _ in range(_MOST_REBUILDS):  # a segment that proves damaged is rebuilt for the next snapshot
            with suppress(ChecksumError), self.snapshot(wanted) as snapshot:
                return work(snapshot)
        raise ChecksumError

    def _recognise_on(self, snapshot: StoredSnapshot, query: Query, request: SearchRequest) -> Result:
        from seenit.video.appearances import recognise_stored

        return recognise_stored(query, snapshot, request, request.filter)

    def run_packet(self, packet: bytes, request: SearchRequest) -> Result:
        from seenit.wire.queries import decode_query

        started = time.perf_counter()
        result = self.recognise(decode_query(packet, self.model), request)
        return replace(result, sent_bytes=len(packet), ms=1000 * (time.perf_counter() - started))

    def link(self, wanted: Filter) -> LocalLink:
        from seenit.live.links import LocalLink
        from seenit.live.responder import Responder

        return LocalLink(Responder(self, wanted))

    def run_moment(self, item_id: int, time_s: float, request: SearchRequest) -> Result:
        from seenit.video.moments import stored_query

        started = time.perf_counter()
        query = stored_query(self.database, self.model, self.get(item_id), time_s, request.box)
        result = self.recognise(query, request)
        return replace(result, query=str(Moment(item_id, time_s)), ms=1000 * (time.perf_counter() - started))

    def run_clip(
        self,
        video: Clip,
        request: SearchRequest,
        longest_s: float | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Result:
        from seenit.video.clips.searching import search_clip

        return search_clip(video, request, self.model, self._with_snapshot, longest_s, progress)

    def run_report(self, request: ReportRequest) -> ReportPage:
        from seenit.video.report import report_page

        return report_page(request, self.page, self.lookup, self._with_snapshot)

    def run_groups(self, wanted: Filter) -> Iterator[GroupingProgress | ItemGroup]:
        from seenit.groups.finding import find_groups

        return find_groups(lambda: self.snapshot(wanted))

    def run_forecast(self, wanted: Filter, jobs: int | None = None) -> Iterator[Steps | Forecast]:
        from seenit.forecast.running import forecast

        return forecast(lambda: self.snapshot(wanted), jobs)

    def run_reread(self, request: RereadRequest) -> Iterator[Steps | RereadReport]:
        from seenit.collection.rereading.running import Rereader

        is_plain = type(self) is Collection  # the workers of a cluster hold the model too
        return Rereader(self, request, self._upkeep(), self._reopen if is_plain else None).run()

    def _reopen(self) -> Upkeep:
        """Forget all that was made with the model that has just been replaced."""
        self.close()
        for name in CAPABILITIES:
            vars(self).pop(name, None)
        Collection.__init__(self, self.database.folder, create=False)
        return self._upkeep()

    def run_pack(self, wanted: Filter, name: str | None, progress: OnPacked | None) -> Iterator[PackedFile]:
        from seenit.packing.site import site_files

        with self.snapshot(wanted) as snapshot:
            yield from site_files(snapshot, name or self.database.folder.resolve().name, progress)

    def align(self, first: int, second: int) -> ItemAlignment:
        from seenit.groups.aligning import align_items

        with self.snapshot() as snapshot:
            return align_items(snapshot, checked_id(first), checked_id(second))

    def timeline(self, item_id: int) -> Timeline:
        from seenit.video.storage import read_timeline

        with self.database.read() as connection:
            return read_timeline(connection, *items.require_items(connection, [item_id]))

    def warm(self, similar: bool = False) -> None:
        from seenit.search.rehearsal import find_itself, made_up_picture

        if not self.database.exists:  # a program may warm up before its first `add`
            return
        if not similar:
            find_itself(self.model)
        self.run_search(made_up_picture()[:32, :32], SearchRequest(similar=similar))  # few features

    def snapshot(self, wanted: Filter | None = None) -> AbstractContextManager[StoredSnapshot]:
        """Open a snapshot of the index. Close it soon, as it holds a read transaction."""
        return self._snapshots().snapshot(wanted or Filter())

    def lookup(
        self,
        *,
        ids: Sequence[int] = (),
        sources: Sequence[str] = (),
        digests: Sequence[str] = (),
        uids: Sequence[str] = (),
    ) -> list[Item]:
        asked = checked_lookup(ids, sources, digests, uids)
        with self.database.read() as connection:
            return items.look_up(connection, **asked)

    def read_facets(self, key: str | None, text: str | None, limit: int) -> list[Facet]:
        with self.database.read() as connection:
            return tags.read_facets(connection, key, text, limit)

    def page(self, request: PageRequest) -> Page:
        with self.database.read() as connection:
            return items.read_page(connection, request)

    def edit_ids(self, ids: Sequence[int], changes: Changes) -> list[Item]:
        changes = checked_changes(changes)
        with self.database.write() as connection:
            edits = [(old, old.edited(changes)) for old in items.require_items(connection, ids)]
            for old, new in edits:
                items.update_item(connection, old, new)
        if "position" in changes:  # the old one must leave the segments too
            self._upkeep().catch_up()
        return [new for _, new in edits]

    def remove_ids(self, ids: Sequence[int]) -> list[Item]:
        with self._removing() as connection:
            removed = items.require_items(connection, ids)
            removals.erase_items(connection, [item.id for item in removed])
            items.delete_items(connection, removed)
        return removed

    def remove_pictures(self, ids: Sequence[int]) -> list[Item]:
        with self._removing() as connection:
            removed = items.require_pictures(connection, checked_ids(ids))
            removals.erase_items(connection, items.delete_pictures(connection, removed))
        return removed

    def move_pictures(self, ids: Sequence[int], to: int | None = None) -> Item:
        from seenit.store.grouping import move_pictures

        with self._removing() as connection:
            return move_pictures(connection, checked_ids(ids), to)

    def merge_ids(self, keep: int, others: Sequence[int]) -> MergeReport:
        from seenit.store.grouping import merge_items

        with self._removing() as connection:
            return merge_items(connection, keep, others)

    def discard(self, items: Sequence[int] = (), pictures: Sequence[int] = ()) -> Removal:
        with self._removing() as connection:
            removal = removals.discard(connection, checked_ids(items), checked_ids(pictures))
        self._eraser.erase_due()
        return removal

    def restore(self, removal: int) -> list[Item]:
        with self._removing() as connection:
            return removals.restore(connection, checked_id(removal))

    def erase(self, removal: int | None = None) -> int:
        with self._removing() as connection:
            return removals.erase(connection, None if removal is None else checked_id(removal))

    @contextmanager
    def _removing(self) -> Iterator[Connection]:
        """Lend a transaction that deletes rows, and then tidy the file and the segments."""
        with self.database.write() as connection:
            yield connection
        self._upkeep().give_back_space()
        self._upkeep().catch_up()

    def thumbnail(self, item_id: int, view: int | None = None) -> bytes:
        from seenit.store import views

        with self.database.read() as connection:
            (item,) = items.require_items(connection, [item_id])
            view = (item.view or 0) if view is None else checked_id(view)
            is_its_own = views.owner(connection, view) == item.id
            jpeg = views.read_thumbnail(connection, view) if is_its_own else None
        if jpeg is None:
            raise NotFoundError(f"Item {item_id} has no such thumbnail.")
        return jpeg

    def info(self) -> Info:
        return read_info(self.database, self.model)

    def check(self) -> CheckReport:
        from seenit.store.checking import check

        return check(self.database, self._upkeep(), *(getattr(self, name).check for name in CAPABILITIES))

    def backup(self, destination: str | os.PathLike[str], *, footage: bool = True) -> None:
        from seenit.store.backup import back_up

        back_up(self.database, destination, footage)

    def close(self) -> None:
        """Finish any merge that this process has begun, and release the files."""
        self._eraser.stop()
        if self._upkeep.made:
            self._upkeep().wait()
        if self._snapshots.made:
            self._snapshots().release()
        self.database.close()


def _loaded(model: Model | str | os.PathLike[str] | None) -> Model:
    from seenit.codes.model import Model

    return Model.shipped() if model is None else model if isinstance(model, Model) else Model.load(model)


def _file_bytes(photo: PhotoSource) -> int:
    if isinstance(photo, str | os.PathLike):
        with suppress(OSError):  # it has been deleted since it was read
            return Path(photo).stat().st_size
    return len(photo) if isinstance(photo, bytes) else 0
