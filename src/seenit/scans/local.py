"""The scan log of a collection in a folder."""

import builtins
import threading
import time
from collections.abc import Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any, Protocol

from seenit.errors import CollectionError, InputError, NotFoundError
from seenit.records.items import AddReport, CheckReport, Item
from seenit.records.options import SearchRequest
from seenit.records.results import Result
from seenit.scans import storage
from seenit.scans.base import AssignRequest, BaseScans
from seenit.scans.recording import ScanRecorder
from seenit.scans.records import (
    Scan,
    ScanAssignment,
    ScanGroup,
    ScanKind,
    ScannedItem,
    ScanSettings,
    ScanState,
    ScanSummary,
)
from seenit.store.database import Database
from seenit.system.threads import Lazy

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.scans.grouping import ScanGrouper

_REVIEWED, _COMPARED = 5000, 200  # the newest open scans that a review lists, and whose pictures it compares
_SUGGESTED = 3


class Catalogue(Protocol):
    """What the log needs of its collection."""

    @property
    def model(self) -> "Model": ...
    def add(self, sources: bytes, **options: Any) -> AddReport: ...
    def get(self, item_id: int) -> Item: ...
    def lookup(self, *, ids: Sequence[int] = (), uids: Sequence[str] = ()) -> list[Item]: ...
    def run_search(self, photo: bytes, request: SearchRequest) -> Result: ...
    def run_packet(self, packet: bytes, request: SearchRequest) -> Result: ...


class Scans(BaseScans):
    """See `BaseScans`."""

    def __init__(self, database: Database, collection: Catalogue) -> None:
        self._database, self._collection = database, collection
        self._recorder = ScanRecorder(database)
        self._grouper, self._reviewing = Lazy(self._make_grouper), threading.Lock()

    def _make_grouper(self) -> "ScanGrouper":
        from seenit.scans.grouping import ScanGrouper

        return ScanGrouper(self._collection.model)

    def start(self) -> None:
        self._recorder.start()

    def note(self, kind: ScanKind, sent: bytes, request: SearchRequest, answer: Result | bytes) -> None:
        if not (request.unlogged or request.similar):
            self._recorder.note(kind, sent, request, answer)

    def close(self) -> None:
        self._recorder.close()

    def _read(self) -> AbstractContextManager[Connection]:
        """The owner sees every scan so far, and none that is past the limits."""
        self._recorder.flush()
        return self._database.read()

    def settings(self) -> ScanSettings:
        with self._database.read() as connection:
            return storage.read_settings(connection)

    def run_configure(self, changes: Mapping[str, Any]) -> ScanSettings:
        self._database.make()
        self._recorder.flush()  # under the settings that held when those were made
        with self._database.write() as connection:
            settings = replace(storage.read_settings(connection), **changes)
            storage.write_settings(connection, settings)
            storage.trim(connection, time.time())
        return settings

    def page(self, before: int | None, limit: int) -> builtins.list[Scan]:
        with self._read() as connection:
            return storage.read_page(connection, before, limit)

    def run_content(self, scan_id: int) -> bytes:
        with self._database.read() as connection:
            return storage.read_content(connection, scan_id)

    def run_summary(self, top: int) -> ScanSummary:
        with self._read() as connection:
            settings, stored = storage.read_settings(connection), storage.stored_bytes(connection)
            scans, misses, ambiguous, waiting, since = storage.count(connection)
            counts = storage.count_by_item(connection, top)
        most = tuple(ScannedItem(item, counts[item.id]) for item in self._items(builtins.list(counts)))
        share = misses / scans if scans else None
        return ScanSummary(settings, scans, misses, ambiguous, share, waiting, stored, since, most)

    def run_review(self, limit: int) -> builtins.list[ScanGroup]:
        with self._reviewing:
            scans, alike = self._compared()
        groups: dict[Hashable, builtins.list[Scan]] = {}
        for scan in scans:  # with nothing to compare, those that came close to the same items are alike
            key = alike.get(scan.id) or (scan.id if scan.kept else (scan.verdict, frozenset(scan.items)))
            groups.setdefault(key, []).append(scan)
        # Scans of which nothing at all is known cannot be acted on, however many they are.
        ranked = sorted(
            groups.values(), key=lambda group: (not (group[0].kept or group[0].items), -len(group))
        )
        return [self._group_of(group) for group in ranked[:limit]]

    def _compared(self) -> tuple[builtins.list[Scan], dict[int, int]]:
        """Return the open scans, newest first, and the group of each that has been compared with others."""
        with self._read() as connection:
            scans = {scan.id: scan for scan in storage.read_open(connection, _REVIEWED)}
            alike = storage.read_groups(connection, scans)
            kept = [scan for scan in scans.values() if scan.kept][:_COMPARED]
            if all(scan.id in alike for scan in kept):
                return builtins.list(scans.values()), alike
        contents = {scan.id: content for scan in kept if (content := self._sound_content(scan))}
        placed = self._grouper().place([scan for scan in kept if scan.id in contents], alike, contents)
        for scan, first in placed:
            scans[scan.id], alike[scan.id] = scan, first
        if not self._database.read_only:
            with self._database.write() as connection:
                for scan, first in placed:
                    storage.write_group(connection, scan.id, first, scan.outline)
        return builtins.list(scans.values()), alike

    def _group_of(self, scans: Sequence[Scan]) -> ScanGroup:
        """The collection has changed since, so a kept scan is searched for again."""
        ids, matches = [item for scan in scans for item in scan.items], False
        kept = next((scan for scan in scans if scan.kept), None)
        if kept and (content := self._sound_content(kept)):
            search = self._collection.run_search if kept.kind == "photo" else self._collection.run_packet
            result = search(content, SearchRequest(top=_SUGGESTED, unverified=True, quick=True))
            close = [hit.id for hit in (*result.hits, *result.related) if hit.verified]
            ids, matches = [*close, *ids, *(hit.id for hit in result.hits)], result.verdict == "match"
        suggestions = [item for item in self._items(ids[:100]) if item.kind != "video"][:_SUGGESTED]
        return ScanGroup(tuple(scans), tuple(suggestions), matches and bool(suggestions))

    def _sound_content(self, scan: Scan) -> bytes | None:
        """One that is damaged, has just expired or is a packet of an earlier model must not stop a review."""
        from seenit.wire.queries import decode_query

        try:
            content = self.run_content(scan.id)
            if scan.kind == "packet":
                decode_query(content, self._collection.model)
        except (CollectionError, InputError, NotFoundError):
            return None
        return content

    def _items(self, ids: Sequence[int]) -> builtins.list[Item]:
        found = {item.id: item for item in self._collection.lookup(ids=ids)}
        return [found[each] for each in dict.fromkeys(ids) if each in found]

    def run_assign(self, request: AssignRequest) -> ScanAssignment:
        with self._read() as connection:
            scans = storage.require(connection, request.scans)
        photo = next((scan for scan in scans if scan.size), None) if request.learn else None
        if photo is None and request.item is None:
            raise InputError("A new item needs a photo, and the log has kept none of these scans.")
        if request.uid and self._collection.lookup(uids=[request.uid]):
            raise InputError(f"An item has the uid {request.uid!r} already: assign the scans to that item.")
        item_id, picture = (request.item or 0, None) if photo is None else self._learn(photo, request)
        item, ids = self._collection.get(item_id), tuple(scan.id for scan in scans)
        with self._database.write() as connection:
            storage.mark(connection, ids, "assigned", item, photo.id if photo else None)
        return ScanAssignment(item, ids, request.item is None, picture)

    def _learn(self, scan: Scan, request: AssignRequest) -> tuple[int, int | None]:
        """Add a scan's photo, and return the ids of its item and of the picture, if that is new."""
        from seenit.scans.grouping import outlined

        content = self.run_content(scan.id)
        part = {"box": request.box} if request.box else {"outline": outlined(scan, content).outline}
        about = {"label": request.label, "uid": request.uid, "metadata": request.metadata or None}
        (outcome,) = self._collection.add(content, item=request.item, jobs=1, **part, **about).outcomes
        if outcome.id is None:
            raise InputError(outcome.cause)
        return outcome.id, None if outcome.status == "unchanged" else outcome.picture

    def run_mark(self, ids: Sequence[int], state: ScanState) -> builtins.list[Scan]:
        with self._database.write() as connection:
            storage.mark(connection, ids, state)
            return storage.require(connection, ids)

    def run_remove(self, ids: Sequence[int] | None) -> int:
        self._recorder.flush()
        with self._database.write() as connection:
            removed = storage.delete(connection, ids)
        self._grouper = Lazy(self._make_grouper)  # it remembers their thumbnails
        self._database.give_back_space()
        return removed

    def check(self, report: CheckReport) -> CheckReport:
        """Add the damaged pictures to what a check of the rest found."""
        problems = [*report.problems]
        with self._read() as connection:
            for scan_id in storage.kept_ids(connection):
                try:
                    storage.read_content(connection, scan_id)
                except CollectionError as error:
                    problems.append(str(error))
        return replace(report, problems=tuple(problems))
