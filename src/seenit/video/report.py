"""Looking for many photo items in many videos, with nothing but what is stored of both."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from seenit.codes.query import Query
from seenit.errors import InputError, NotFoundError
from seenit.features.keypoints import Keypoints
from seenit.index.scoring import candidates_for
from seenit.index.snapshot import Reference
from seenit.media.photos import read_photo
from seenit.records.items import Item, Page
from seenit.records.options import Filter, PageRequest, SearchOptions
from seenit.records.results import Hit
from seenit.store.snapshots import StoredSnapshot
from seenit.store.sql import integers
from seenit.store.views import owner
from seenit.verify.placing import Placer, ViewFeatures
from seenit.video.appearances import recognise_stored
from seenit.video.kinds import keyframe_ids, narrowed
from seenit.video.report_records import Interval, Presence, ReportPage, ReportRequest
from seenit.video.storage import unfinished_videos

_PAGE_ITEMS, _PAGE_S = 200, 2.0  # a page ends with whichever comes first
_LEAST_SCORE = 3.0  # a thousand searches add up the chances of a doubtful hit, and no one looks at each
_VOTERS, _MIRRORED_VOTERS = 500, 250  # the features of a photo that ask whether it may appear at all
_SHORTLIST, _TRIES = 30, 4  # keyframes; the last of a full shortlist shows what chance scores
_STANDS_OUT, _MIRRORED_STANDS_OUT = 1.6, 2.5  # times that
_KEPT_KEYFRAMES = 128  # decoded, at about 250 KB each
_EVERY_HIT = SearchOptions(top=10**6)


def report_page(
    request: ReportRequest,
    page_of: Callable[[PageRequest], Page],
    lookup: Callable[..., list[Item]],
    with_snapshot: Callable[[Filter, Callable[[StoredSnapshot], ReportPage]], ReportPage],
) -> ReportPage:
    if not request.after:
        _check(request, lookup)
    things, total, last = _things(request, page_of, lookup)

    def search(snapshot: StoredSnapshot) -> ReportPage:
        keyframes, started = narrowed(snapshot, keyframe_ids(snapshot, request.videos)), time.monotonic()
        presences, sieve = list[Presence](), _Sieve(keyframes)
        for count, thing in enumerate(things if keyframes.segments else (), 1):
            presences += _presences_of(thing, keyframes, sieve)
            if time.monotonic() - started > _PAGE_S and count < len(things):
                return ReportPage(tuple(presences), count, total, thing.id)
        return ReportPage(tuple(presences), len(things), total, last if keyframes.segments else None)

    return with_snapshot(Filter(), search)


def _check(request: ReportRequest, lookup: Callable[..., list[Item]]) -> None:
    known = {item.id: item for item in lookup(ids=[*request.items, *request.videos])}
    for ids, are_videos in ((request.items, False), (request.videos, True)):
        for item_id in ids:
            if item_id not in known:
                raise NotFoundError(f"There is no item {item_id}.")
            if (known[item_id].kind == "video") != are_videos:
                problem = "is not a video" if are_videos else "is a video, not a thing to look for"
                raise InputError(f"Item {item_id} {problem}.")


def _things(
    request: ReportRequest, page_of: Callable[[PageRequest], Page], lookup: Callable[..., list[Item]]
) -> tuple[list[Item], int | None, int | None]:
    """Return the next photo items, their number in all if this is the first page, and where to go on."""
    wanted = PageRequest(request.filter, after=request.after or None, limit=_PAGE_ITEMS)
    if request.items and not request.filter:
        ids = sorted(each for each in set(request.items) if each > request.after)
        last = ids[_PAGE_ITEMS - 1] if len(ids) > _PAGE_ITEMS else None
        return lookup(ids=ids[:_PAGE_ITEMS]), None if request.after else len(ids), last
    page, total = page_of(wanted), None
    if not request.after:
        total = len(request.items) or (page.total or 0) - (page_of(replace(wanted, kind="video")).total or 0)
    chosen = (item for item in page.items if not request.items or item.id in request.items)
    return [item for item in chosen if item.kind != "video"], total, page.next


def _presences_of(thing: Item, keyframes: StoredSnapshot, sieve: "_Sieve") -> Iterator[Presence]:
    connection = keyframes.connection
    views = integers(connection, "SELECT id FROM views WHERE item = ? AND region_x IS NULL", [thing.id])
    hits = [
        hit
        for reference in (keyframes.references([view])[0] for view in views.tolist())
        if sieve.may_appear(reference)
        for hit in recognise_stored(stored_photo(reference, keyframes), keyframes, _EVERY_HIT, Filter()).hits
        if hit.verified and hit.score >= _LEAST_SCORE
    ]
    hits.sort(key=lambda hit: (hit.id, hit.start_s))
    for video, some in ((video, list(group)) for video, group in groupby(hits, lambda hit: hit.id)):
        intervals = _united(some)
        total_s = round(sum(each.end_s - each.start_s for each in intervals), 3)
        complete = all(owner(connection, view) != video for view in unfinished_videos(connection) if view)
        about = thing.id, thing.uid, thing.label, thing.source, video, some[0].label, some[0].source
        yield Presence(*about, total_s, intervals, complete)


class _Sieve:
    """Most photos are in no video, which their best features show at a fraction of a search's cost."""

    def __init__(self, keyframes: StoredSnapshot) -> None:
        self._keyframes, self._model = keyframes, keyframes.model
        self._decoded = lru_cache(_KEPT_KEYFRAMES)(self._decode)  # the same few lead for most photos

    def may_appear(self, reference: Reference) -> bool:
        query = Query.from_codes(reference.codes, self._model.vocabulary)
        # What is in view for long fills the shortlist, so the first is tried even if it does not stand out.
        if self._is_placed(query, self._leads(query.best(_VOTERS), _STANDS_OUT, 1)):
            return True
        mirrored = query.best(_MIRRORED_VOTERS).in_mirror(self._model)
        return self._is_placed(mirrored, self._leads(mirrored, _MIRRORED_STANDS_OUT, 0))

    def _leads(self, query: Query, stands_out: float, least: int) -> list[int]:
        candidates = candidates_for(query, self._keyframes, _SHORTLIST)
        count = sum(each.score > stands_out * candidates[-1].score for each in candidates[:_TRIES])
        return [each.view_id for each in candidates[: max(count, least + (len(candidates) < _SHORTLIST))]]

    def _is_placed(self, query: Query, leads: list[int]) -> bool:
        """A hit's score is at most its evidence, and that needs no pixels."""
        if not leads:
            return False
        placer = Placer(query, self._model.vocabulary)
        placements = (each for lead in leads for each in placer.place(self._decoded(lead)))
        return any(each.evidence >= _LEAST_SCORE for each in placements)

    def _decode(self, view_id: int) -> ViewFeatures:
        return ViewFeatures.of(self._keyframes.references([view_id])[0], self._model.vocabulary)


def stored_photo(reference: Reference, snapshot: StoredSnapshot) -> Query:
    """Return a stored photo as a query: its own features, laid on its thumbnail for the pixels."""
    coded = Query.from_codes(reference.codes, snapshot.model.vocabulary)
    if (jpeg := snapshot.thumbnail(reference.view.id)) is None:
        return coded
    small = Query.in_colour(read_photo(jpeg), snapshot.model, 1)
    table = coded.keypoints.table.copy()
    table[:, :3] *= max(small.size) / max(coded.size)
    return replace(small, keypoints=Keypoints(table), vectors=coded.vectors, descriptors=None)


def _united(hits: Iterable[Hit]) -> tuple[Interval, ...]:
    """Join appearances that touch, as those of an item's several pictures do. They come in order of time."""
    intervals: list[Interval] = []
    for hit in hits:
        start_s, end_s, best_s = (round(each or 0, 3) for each in (hit.start_s, hit.end_s, hit.best_s))
        new = Interval(start_s, end_s, best_s, hit.view or 0, hit.score, hit.outline_in_item)
        if intervals and new.start_s <= (old := intervals[-1]).end_s:
            best = max(old, new, key=lambda each: each.score)
            intervals[-1] = replace(best, start_s=old.start_s, end_s=max(old.end_s, new.end_s))
        else:
            intervals.append(new)
    return tuple(intervals)
