"""A whole search: shortlist, verify, decide."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from seenit.codes.query import Query
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot
from seenit.records.options import SearchOptions
from seenit.records.results import Hit, Result, StoredView
from seenit.search.attempts import Findings, shortlist_for
from seenit.search.closer import look_closer
from seenit.search.compact import likely
from seenit.search.finding import find
from seenit.search.parts import decide_by_wholes
from seenit.search.posing import with_pose
from seenit.search.sightings import Sighting, paired_points
from seenit.search.similar import similar_result
from seenit.verify.judge import judge_of
from seenit.verify.match import Match

DEPTH = 10  # hits that a search looks for at first, however few or many are asked for
_DEEPER = 10  # times as many in each further round


def recognise(query: Query, snapshot: IndexSnapshot, options: SearchOptions | None = None) -> Result:
    """Say which of the snapshot's items the query shows, and where. `top` only cuts the list of hits."""
    return conclude(query, snapshot, options or SearchOptions(), partial(find, query, snapshot))


def conclude(
    query: Query, snapshot: IndexSnapshot, options: SearchOptions, findings: Callable[[int], Findings]
) -> Result:
    """Give the verdict on the `findings` of a search for so many hits."""
    if options.similar:
        return similar_result(query, snapshot, options.top)
    found = findings(DEPTH)
    decision = decide_by_wholes(found.attempts, judge_of(snapshot.model), query.region)
    matches = _with_deeper(snapshot, options.top, findings, found, decision.matches)
    if not matches and not options.quick and (places := look_closer(query, snapshot, DEPTH)):
        decision = places[0][0]
        matches = [(match, asked) for place, asked in places for match in place.matches][: options.top]
        found = replace(found, query=places[0][1])
    hits = [hit_of(match, asked, options.points) for match, asked in matches]
    if options.pose:
        hits = [
            with_pose(hit, match, query.size, options.fov)
            for hit, (match, _) in zip(hits, matches, strict=True)
        ]
    if not hits and not query.photo and (guess := likely(query, snapshot, found.candidates, found.attempts)):
        hits, decision = [guess[0]], replace(decision, verdict="likely", confidence=guess[1])
    if options.unverified:
        further = shortlist_for(query, snapshot, options.top) if options.top > DEPTH else []
        hits += _unverified(snapshot, found.candidates + further, hits, options.top - len(hits))
    related = tuple(hit_of(match, found.query, options.points) for match in decision.related[: options.top])
    return Result(decision.verdict, decision.confidence, tuple(hits), query_size=query.size, related=related)


def _with_deeper(
    snapshot: IndexSnapshot,
    top: int,
    findings: Callable[[int], Findings],
    found: Findings,
    standing: Sequence[Match],
) -> list[tuple[Match, Query]]:
    """While a round finds all that it looks for, keep that many and let a deeper one add to the rest."""
    depth, matches = DEPTH, [(match, found.query) for match in standing]
    # A family whose members beat each other fills a round too, and more of them would only cost time.
    while min(len(matches), depth) < top and len(found.plausible) >= depth and len(matches) >= depth / 2:
        judged = [match.reference.view for match in (*(match for match, _ in matches), *found.plausible)]
        kept, rest, depth = matches[:depth], matches[depth:], depth * _DEEPER
        found = findings(depth)
        standing = decide_by_wholes(found.attempts, judge_of(snapshot.model), found.query.region).matches
        new = (each for each in standing if not any(_is_same(each.reference.view, old) for old in judged))
        rest += [(match, found.query) for match in new]
        matches = kept + sorted(rest, key=lambda pair: -pair[0].score)
    return matches[:top]


def _is_same(a: StoredView, b: StoredView) -> bool:
    """Say whether two views are of one item or page, or one appearance in a video."""
    if a.item_id != b.item_id or a.start_s is None or b.start_s is None:
        return a.item_id == b.item_id and a.page == b.page
    return a.start_s < (b.end_s or 0) and b.start_s < (a.end_s or 0)


def hit_of(match: Match, query: Query, with_points: bool = False) -> Hit:
    """Turn a match into what the user sees."""
    seen = Sighting.of(match, query)
    points = np.hstack(paired_points(match, query)).round(1).tolist() if with_points else ()
    return match.reference.view.to_hit(
        verified=True,
        score=seen.score,
        inliers=seen.inliers,
        mirrored=seen.mirrored,
        outline=tuple(seen.outline),
        outline_in_item=tuple(seen.outline_in_item),
        points=tuple(map(tuple, points)),
        differences=tuple(seen.differences),
    )


def _unverified(
    snapshot: IndexSnapshot, candidates: Sequence[CandidateView], hits: Sequence[Hit], count: int
) -> list[Hit]:
    """Return the best `count` candidates that are not among `hits`, one an item."""
    others: dict[int, Hit] = {}
    shown = {hit.id for hit in hits}
    for candidate in candidates:
        if len(others) >= count:
            break
        view = snapshot.references([candidate.view_id])[0].view
        if view.item_id not in shown:
            others.setdefault(view.item_id, view.to_hit(score=round(candidate.score, 3)))
    return list(others.values())
