"""The collection's end of one stream: it turns a device's reports into candidates to verify."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Protocol

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import CELLS_AT, REVV
from seenit.errors import LimitError
from seenit.index.snapshot import IndexSegment, IndexSnapshot, Reference
from seenit.jit.arrays import U32
from seenit.live.sketching import showing_at, sketch_of
from seenit.records.options import Filter
from seenit.records.results import Hit, StoredView
from seenit.search.compact import chance_votes, signature_votes
from seenit.wire.serving import Report, decode_hello, decode_report, encode_reply
from seenit.wire.stream import (
    KEPT_SKETCHES,
    LONGEST_SKETCH,
    MAX_HELD,
    Download,
    Sketch,
    StreamReply,
    Style,
    Want,
)
from seenit.wire.view_records import download_of, stamp_of_view

CHECK_EVERY_S = 1.0  # how often `news` should be called
_CANDIDATES = 50  # views whose votes are carried from one report to the next
_FADING = 0.5  # the share of those votes that is kept at each report
_WORTH_SENDING = 0.31  # the least total of votes for which a view is sent to the device
_WORTH_SKETCHING = 0.19  # and for which a sketch of it is
_NAMED, _DOWNLOADS, _SKETCHES = 4, 2, 3  # at most, in one reply
_POOLED = 8  # of the best views, whose votes are added up by thing
_RIVALS, _RELATED = 5, 3.0  # relatives that go with a wanted view, and the votes that make one
_SKETCHED = 12, 24  # features in a sketch, and in that of a likely view
_AGAIN = 5  # reports before another picture of the same thing is sent
_FEW, _MANY = 115, 400  # features of a view that is wanted, and of one that must be told from relatives
_DOWNLOADED_FEATURES = 350  # of a view that the device has not asked for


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
        self._in_full: set[int] = set()  # those of them that came with their relatives
        self._handed: dict[Hashable, int] = {}  # the report at which each thing was sent lately
        self._n_reports = 0
        self._newest = 0  # the highest view id seen in the collection
        self._signature: U32 | None = None
        self._votes: dict[int, float] = {}
        self._sketched: dict[int, set[int]] = {}  # the features sent of the views that were sketched last

    def answer(self, message: bytes) -> bytes:
        model = self._library.model
        if self._style is None:
            self._style, self._held = decode_hello(message, model)
            reply = replace(self._changes(self._style), answers=True, changed=False)
            return encode_reply(reply, self._style, model, {})
        style = self._style
        report = decode_report(message, style, self._signature, model)
        self._signature = report.signature
        for view in report.forgotten:
            self._held.pop(view, None)
        self._in_full &= self._held.keys()
        with self._library.snapshot(self._wanted) as snapshot:
            reply = self._reply(report, snapshot, style)
            signed = reply.downloads if style.coding == "sfp-local" and style.edition == 1 else []
            signatures = {each.view: _signature_of(each.view, snapshot, style.level) for each in signed}
            return encode_reply(reply, style, model, signatures)

    def news(self) -> bytes | None:
        """Return a message if views have been added, or any in the device's cache removed or edited."""
        if self._style is None or not (reply := self._changes(self._style)).changed:
            return None
        return encode_reply(reply, self._style, self._library.model, {})

    def _told(self, view: StoredView) -> StoredView:
        hit = self._shown(view.to_hit())
        return replace(
            view,
            label=hit.label,
            source=hit.source,
            metadata=hit.metadata,
            position=hit.position,
            uid=hit.uid,
        )

    def _changes(self, style: Style) -> StreamReply:
        with self._library.snapshot(self._wanted) as snapshot:
            present = [view for view in self._held if _row_of(view, snapshot) is not None]
            stamps = {
                each.view.id: stamp_of_view(self._told(each.view), style.edition)
                for each in snapshot.references(present)
            }
            newest = max(
                (view for part in snapshot.segments for view in part.postings.view_ids[-1:]), default=0
            )
        stale = [view for view, stamp in self._held.items() if stamps.get(view) != stamp]
        for view in stale:
            del self._held[view]
        grown, self._newest = newest > self._newest, newest
        return StreamReply(False, grown or bool(stale), stale, [], [], [])

    def _reply(self, report: Report, snapshot: IndexSnapshot, style: Style) -> StreamReply:
        reply, vocabulary = StreamReply(True, False, [], [], [], []), snapshot.model.vocabulary
        if report.signature is not None:
            found = signature_votes(report.signature, snapshot, _NAMED)
            views = [each.view_id for each in found if each.score >= chance_votes(report.signature)]
        elif report.features is None:
            return replace(reply, downloads=self._wanted_views(report.wants, snapshot, style))
        else:
            asked = Query.from_codes(report.features, vocabulary)
            self._n_reports += 1
            fresh = self._count_votes(asked, snapshot)
            views = [view for view, score in self._votes.items() if score >= _WORTH_SENDING]
        reply.named.extend([view for view in views if view in self._held][:_NAMED])
        if report.features is not None and style.edition > 1:
            reply.sketches.extend(self._sketches(asked, fresh, snapshot))
        else:
            for each in snapshot.references([view for view in views if view not in self._held][:_DOWNLOADS]):
                reply.downloads.append(self._hand_over(each.view, each.codes[:_DOWNLOADED_FEATURES], style))
        return reply

    def _count_votes(self, asked: Query, snapshot: IndexSnapshot) -> dict[int, float]:
        """Return this report's own votes. Few features say little, so they add to those of earlier ones."""
        fresh = {each.view_id: each.score for each in snapshot.shortlist(asked, _CANDIDATES)}
        votes = {view: _FADING * score for view, score in self._votes.items() if _row_of(view, snapshot)}
        votes |= {view: votes.get(view, 0) + score for view, score in fresh.items()}
        self._votes = dict(sorted(votes.items(), key=lambda pair: -pair[1])[:_CANDIDATES])
        return fresh

    def _sketches(self, asked: Query, fresh: dict[int, float], snapshot: IndexSnapshot) -> list[Sketch]:
        """The pictures of one thing share its votes, and one of them is sketched."""
        best = [view for view in self._votes if view in fresh and view not in self._held][:_POOLED]
        things: dict[Hashable, list[Reference]] = {}
        for each in snapshot.references(best):
            things.setdefault(_thing_of(each.view), []).append(each)
        ranked = [(self._pooled_votes(pictures), pictures) for pictures in things.values()]
        sketches: list[Sketch] = []
        for votes, pictures in sorted(ranked, key=lambda pair: -pair[0])[:_SKETCHES]:
            if votes < _WORTH_SKETCHING:
                break
            each = max(
                pictures, key=lambda one: self._votes[one.view.id] * (1 + (one.view.id in self._sketched))
            )
            view, vocabulary = each.view.id, snapshot.model.vocabulary
            sent = self._sketched.pop(view, set())
            self._sketched[view] = sent = sent if len(sent) < LONGEST_SKETCH else set()
            count = _SKETCHED[votes >= _WORTH_SENDING and not sketches]
            sketches.append(Sketch(view, sketch_of(each.codes, asked, count, sent, vocabulary)))
        self._sketched = dict(list(self._sketched.items())[-KEPT_SKETCHES:])
        return sketches

    def _pooled_votes(self, pictures: list[Reference]) -> float:
        best, *others = (self._votes[each.view.id] for each in pictures)
        return best + _FADING * sum(others)

    def _wanted_views(self, wants: list[Want], snapshot: IndexSnapshot, style: Style) -> list[Download]:
        """One picture of each thing will do. A view that is wanted again comes with its relatives."""
        zooms = {want.view: want.zoom for want in wants if _row_of(want.view, snapshot)}
        vocabulary, things = snapshot.model.vocabulary, dict[Hashable, Download]()
        for wanted in snapshot.references(list(zooms)):
            view, zoom = wanted.view, zooms[wanted.view.id]
            self._sketched.pop(view.id, None)
            if _thing_of(view) in things or len(things) > _RIVALS:
                continue
            family = _family_of(wanted, snapshot)
            if view.id in self._held:
                for each in family:
                    if each.view.id not in self._in_full and _thing_of(each.view) not in things:
                        codes = showing_at(each.codes, zoom, _MANY, vocabulary)
                        things[_thing_of(each.view)] = self._hand_over(each.view, codes, style)
                        self._in_full.add(each.view.id)
            elif self._handed.get(_thing_of(view), -_AGAIN) <= self._n_reports - _AGAIN:
                download = self._hand_over(view, showing_at(wanted.codes, zoom, _FEW, vocabulary), style)
                things[_thing_of(view)] = replace(download, has_rivals=len(family) > 1)
        recent = {thing: at for thing, at in self._handed.items() if at > self._n_reports - _AGAIN}
        self._handed = recent | dict.fromkeys(things, self._n_reports)
        return list(things.values())

    def _hand_over(self, view: StoredView, codes: LocalCodes, style: Style) -> Download:
        if len(self._held) >= MAX_HELD:
            raise LimitError(f"A device may hold {MAX_HELD:,} views: it must report those that it forgets.")
        download = download_of(self._told(view), codes, style.edition)
        self._held[view.id] = download.stamp
        return download


def _family_of(wanted: Reference, snapshot: IndexSnapshot) -> list[Reference]:
    """Return a view, and the closest picture of each other thing that shares a part with it."""
    own = Query.from_codes(wanted.codes[:_MANY], snapshot.model.vocabulary)
    near = [each.view_id for each in snapshot.shortlist(own, 4 * _RIVALS) if each.score >= _RELATED]
    family = {_thing_of(wanted.view): wanted}
    for each in snapshot.references(near):
        family.setdefault(_thing_of(each.view), each)
    return list(family.values())[: _RIVALS + 1]


def _thing_of(view: StoredView) -> Hashable:
    """Return a key that the pictures of one thing share."""
    if view.label is not None and view.uid is None and view.page is None and view.time_s is None:
        return view.label
    return view.item_id, view.page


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
