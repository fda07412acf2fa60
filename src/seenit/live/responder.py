"""The collection's end of one stream: it turns a device's reports into candidates to verify."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Protocol

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import CELLS_AT, REVV
from seenit.errors import LimitError
from seenit.index.snapshot import IndexSegment, IndexSnapshot, Reference
from seenit.jit.arrays import U32
from seenit.records.options import Filter
from seenit.records.results import Hit, StoredView
from seenit.search.compact import chance_votes, signature_votes
from seenit.wire.stream import (
    MAX_HELD,
    Download,
    Report,
    StreamReply,
    Style,
    decode_hello,
    decode_report,
    encode_reply,
    stamp_of_view,
)

CHECK_EVERY_S = 1.0  # how often `news` should be called
_CANDIDATES = 50  # views whose votes are carried from one report to the next
_FADING = 0.5  # the share of those votes that is kept at each report
_WORTH_SENDING = 0.31  # the least total of votes for which a view is sent to the device
_NAMED, _DOWNLOADS = 4, 2  # at most, in one reply
_DOWNLOADED_FEATURES = 350


class Library(Protocol):
    """What a responder needs of a collection."""

    @property
    def model(self) -> Model: ...

    def snapshot(self, wanted: Filter) -> AbstractContextManager[IndexSnapshot]: ...


class Responder:
    """Serves one connection, from one thread at a time. Any message that is not valid raises `InputError`."""

    def __init__(
        self, library: Library, wanted: Filter, shown: Callable[[Hit], Hit] = lambda hit: hit
    ) -> None:
        """`shown` leaves of a hit what this device may know."""
        self._library, self._wanted, self._shown = library, wanted, shown
        self._style: Style | None = None  # until the hello
        self._held: dict[int, int] = {}  # the stamp of each view in the device's cache
        self._newest = 0  # the highest view id seen in the collection
        self._signature: U32 | None = None
        self._votes: dict[int, float] = {}

    def answer(self, message: bytes) -> bytes:
        model = self._library.model
        if self._style is None:
            self._style, self._held = decode_hello(message, model)
            return encode_reply(StreamReply(True, dropped=self._changes().dropped), self._style, model)
        report = decode_report(message, self._style, self._signature, model)
        self._signature = report.signature
        for view in report.forgotten:
            self._held.pop(view, None)
        with self._library.snapshot(self._wanted) as snapshot:
            reply = self._reply(self._nominate(report, snapshot), snapshot, self._style)
        return encode_reply(reply, self._style, model)

    def news(self) -> bytes | None:
        """Return a message if views have been added, or any in the device's cache removed or edited."""
        if self._style is None or not (reply := self._changes()).changed:
            return None
        return encode_reply(reply, self._style, self._library.model)

    def _told(self, view: StoredView) -> StoredView:
        hit = self._shown(view.to_hit())
        return replace(view, label=hit.label, source=hit.source, metadata=hit.metadata, position=hit.position)

    def _changes(self) -> StreamReply:
        with self._library.snapshot(self._wanted) as snapshot:
            present = [view for view in self._held if _row_of(view, snapshot) is not None]
            stamps = {
                each.view.id: stamp_of_view(self._told(each.view)) for each in snapshot.references(present)
            }
            newest = max(
                (view for part in snapshot.segments for view in part.postings.view_ids[-1:]), default=0
            )
        stale = [view for view, stamp in self._held.items() if stamps.get(view) != stamp]
        for view in stale:
            del self._held[view]
        grown, self._newest = newest > self._newest, newest
        return StreamReply(changed=grown or bool(stale), dropped=stale)

    def _nominate(self, report: Report, snapshot: IndexSnapshot) -> list[int]:
        """Return the views worth verifying, best first. Few features say little, so their votes add up."""
        if report.features is None:
            assert report.signature is not None
            found = signature_votes(report.signature, snapshot, _NAMED)
            return [each.view_id for each in found if each.score >= chance_votes(report.signature)]
        votes = {view: _FADING * score for view, score in self._votes.items() if _row_of(view, snapshot)}
        for each in snapshot.shortlist(
            Query.from_codes(report.features, snapshot.model.vocabulary), _CANDIDATES
        ):
            votes[each.view_id] = votes.get(each.view_id, 0) + each.score
        self._votes = dict(sorted(votes.items(), key=lambda pair: -pair[1])[:_CANDIDATES])
        return [view for view, score in self._votes.items() if score >= _WORTH_SENDING]

    def _reply(self, views: list[int], snapshot: IndexSnapshot, style: Style) -> StreamReply:
        reply = StreamReply(True, named=[view for view in views if view in self._held][:_NAMED])
        for reference in snapshot.references([view for view in views if view not in self._held][:_DOWNLOADS]):
            view = self._told(reference.view)
            if len(self._held) >= MAX_HELD:
                raise LimitError(
                    f"A device may hold {MAX_HELD:,} views: it must report those that it forgets."
                )
            self._held[view.id] = stamp_of_view(view)
            signature = _signature_of(view.id, snapshot, style.level) if style.coding == "sfp-local" else None
            reply.downloads.append(
                Download(Reference(view, reference.codes[:_DOWNLOADED_FEATURES]), signature)
            )
        return reply


def _row_of(view: int, snapshot: IndexSnapshot) -> tuple[IndexSegment, int] | None:
    """Find a view, unless it has been removed or does not pass the filter."""
    for part in snapshot.segments:
        row = int(np.searchsorted(part.postings.view_ids, view))
        if row < len(part.allowed) and part.postings.view_ids[row] == view and part.allowed[row]:
            return part, row
    return None


def _signature_of(view: int, snapshot: IndexSnapshot, level: int) -> U32 | None:
    found = _row_of(view, snapshot)
    return found[0].planes[REVV][found[1], : CELLS_AT[level]] if found and REVV in found[0].planes else None
