"""A whole search: shortlist, verify, decide."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seenit.codes.query import Query
from seenit.features.geometry import carry_points, corners_of
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot
from seenit.records.options import SearchOptions
from seenit.records.results import Hit, Outline, Result, StoredView
from seenit.search.compact import likely
from seenit.search.decide import Judge, decide
from seenit.search.finding import Examine, Findings, find, shortlist_for, verify_candidates
from seenit.search.similar import similar_result
from seenit.verify.lookalikes import Resemblance, tell_apart
from seenit.verify.verifier import Match

_DEPTH = 10  # hits that a search looks for at first, however few or many are asked for
_DEEPER = 10  # times as many in each further round


def recognise(
    query: Query,
    snapshot: IndexSnapshot,
    options: SearchOptions | None = None,
    examine: Examine = verify_candidates,
) -> Result:
    """Say which of the snapshot's items the query shows, and where. `top` only cuts the list of hits."""
    options = options or SearchOptions()
    if options.similar:
        return similar_result(query, snapshot, options.top)
    found = find(query, snapshot, _DEPTH, examine)
    decision = decide(found.attempts, _judge(found.query, snapshot))
    matches = _with_deeper(query, snapshot, options, examine, found, decision.matches)
    hits = [hit_of(match, asked, options.points) for match, asked in matches]
    if not hits and not query.photo and (guess := likely(query, snapshot, found.candidates, found.attempts)):
        hits, decision = [guess[0]], replace(decision, verdict="likely", confidence=guess[1])
    if options.unverified:
        further = shortlist_for(query, snapshot, options.top) if options.top > _DEPTH else []
        hits += _unverified(snapshot, found.candidates + further, hits, options.top - len(hits))
    return Result(decision.verdict, decision.confidence, tuple(hits), query_size=query.size)


def _with_deeper(
    query: Query,
    snapshot: IndexSnapshot,
    options: SearchOptions,
    examine: Examine,
    found: Findings,
    standing: Sequence[Match],
) -> list[tuple[Match, Query]]:
    """While a round finds all that it looks for, keep that many and let a deeper one add to the rest."""
    depth, matches = _DEPTH, [(match, found.query) for match in standing]
    while min(len(matches), depth) < options.top and len(found.matches) >= depth:
        judged = [match.reference.view for match in (*(match for match, _ in matches), *found.matches)]
        kept, rest, depth = matches[:depth], matches[depth:], depth * _DEEPER
        found = find(query, snapshot, depth, examine)
        standing = decide(found.attempts, _judge(found.query, snapshot)).matches
        new = (each for each in standing if not any(_is_same(each.reference.view, old) for old in judged))
        rest += [(match, found.query) for match in new]
        matches = kept + sorted(rest, key=lambda pair: -round(pair[0].evidence, 2))
    return matches[: options.top]


def _is_same(a: StoredView, b: StoredView) -> bool:
    """Say whether two views are one photo, or one appearance in a video."""
    if a.item_id != b.item_id or a.start_s is None or b.start_s is None:
        return a.id == b.id
    return a.start_s < (b.end_s or 0) and b.start_s < (a.end_s or 0)


def hit_of(match: Match, query: Query, with_points: bool = False) -> Hit:
    """Turn a match into what the user sees."""
    codes = match.reference.codes
    points = np.hstack([query.keypoints.xy[match.query_rows], codes.keypoints.xy[match.item_rows]])
    return match.reference.view.to_hit(
        verified=True,
        score=round(match.evidence, 2),
        inliers=len(points),
        mirrored=match.mirrored,
        outline=_outline((0, 0, *codes.size), match.query_from_item, points[:, 2:]),
        outline_in_item=_outline(query.region, np.linalg.inv(match.query_from_item), points[:, :2]),
        points=tuple(map(tuple, points.astype(np.float64).round(1).tolist())) if with_points else (),
    )


def _outline(box: tuple[float, float, float, float], homography: np.ndarray, matched: np.ndarray) -> Outline:
    """Carry a box's corners. One at or beyond the horizon is first drawn in towards the `matched` points."""
    corners, centre = corners_of(box), matched.mean(0)
    depths = (corners @ homography[2, :2] + homography[2, 2]) / (
        centre @ homography[2, :2] + homography[2, 2]
    )
    reach = 0.9 / np.maximum(1 - depths, 0.9)
    carried = carry_points(centre + reach[:, None] * (corners - centre), homography)
    return tuple((x, y) for x, y in carried.round(1).tolist())


def _judge(query: Query, snapshot: IndexSnapshot) -> Judge:
    def judge(first: Match, second: Match) -> Resemblance:
        a, b = (snapshot.thumbnail(match.reference.view.id) for match in (first, second))
        return tell_apart(query.photo, first, a, second, b) if query.photo and a and b else "unclear"

    return judge


def _unverified(
    snapshot: IndexSnapshot, candidates: Sequence[CandidateView], hits: Sequence[Hit], count: int
) -> list[Hit]:
    """Return the best `count` candidates that are not among `hits`, one an item."""
    others: dict[int, Hit] = {}
    shown = {hit.id for hit in hits}
    for candidate, reference in zip(
        candidates, snapshot.references([c.view_id for c in candidates]), strict=True
    ):
        if reference.view.item_id not in shown:
            others.setdefault(reference.view.item_id, reference.view.to_hit(score=round(candidate.score, 3)))
    return list(others.values())[:count]
