"""A whole search: shortlist, verify, decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.arrays import F64
from seenit.features.geometry import carry_points, corners_of
from seenit.search.decide import Judge, decide
from seenit.search.lookalikes import Finding, contest
from seenit.search.query import Query
from seenit.search.results import Hit, Outline, Result
from seenit.search.shelf import Shelf
from seenit.search.shortlist import Candidate, shortlist
from seenit.search.similar import similar_result
from seenit.search.verify import Match, Verifier

_SPARE_CANDIDATES = 30  # beyond the hits asked for; the last of them shows what chance alone scores
_PATIENCE = 5  # failures in a row before giving up, while nothing has matched
_PATIENCE_AFTER_MATCH = 2
_STANDS_OUT = 3.0  # times the score of chance
_MIRROR_FEATURES = 500
_MIRROR_LEAD = 1.4  # times the evidence of any plain attempt, which a mirrored one needs to replace it
_SURE_COVERAGE = 0.5  # a match with less may be a nearly symmetric thing in a mirror


@dataclass(frozen=True)
class SearchOptions:
    top: int = 10  # hits at most
    unverified: bool = False  # append the best of the other candidates
    similar: bool = False  # look for pictures that look alike instead
    points: bool = False  # give each hit its matched points


def recognise(query: Query, shelf: Shelf, options: SearchOptions | None = None) -> Result:
    """Say which of the shelf's items the query shows, and where."""
    options = options or SearchOptions()
    if options.similar:
        return similar_result(query, shelf, options.top)
    candidates = shortlist(query, shelf.parts, shelf.model.vocabulary, options.top + _SPARE_CANDIDATES)
    attempts = verify_candidates(query, shelf, candidates, options.top)
    attempts = _with_mirror(query, shelf, attempts, options.top)
    decision = decide(attempts, _judge(query, shelf))
    hits = [hit_of(match, query, options.points) for match in decision.matches[: options.top]]
    if options.unverified:
        hits += _unverified(shelf, candidates, hits, options.top - len(hits))
    return Result(decision.verdict, decision.confidence, tuple(hits), query_size=query.size)


def verify_candidates(
    query: Query, shelf: Shelf, candidates: Sequence[Candidate], wanted: int, patience: int = _PATIENCE
) -> list[Match]:
    """Verify down the shortlist for as long as it is promising. Return all attempts, matched or not."""
    verifier = Verifier(query, shelf.model.vocabulary)
    chance = _chance(candidates)
    attempts: list[Match] = []
    matched: list[Candidate] = []
    failures = 0
    for candidate in candidates:
        if matched:
            promising = candidate.score > min(_STANDS_OUT * chance, 0.5 * matched[-1].score)
            has_enough = len(matched) > wanted and candidate.score < 0.8 * matched[0].score  # else, a rival?
            if not promising or has_enough or failures == _PATIENCE_AFTER_MATCH:
                break
        elif failures == patience:
            break
        found = verifier.verify(shelf.references([candidate.view_id])[0])
        attempts += found
        failures += 1
        if found and found[0].strength >= 1:
            matched.append(candidate)
            failures = 0
    return attempts


def hit_of(match: Match, query: Query, with_points: bool = False) -> Hit:
    """Turn a match into what the user sees."""
    codes = match.reference.codes
    points = np.hstack([query.keypoints.xy[match.query_rows], codes.keypoints.xy[match.item_rows]])
    return replace(
        match.reference.hit,
        verified=True,
        score=round(match.evidence, 2),
        inliers=len(points),
        mirrored=match.mirrored,
        outline=_outline((0, 0, *codes.size), match.query_from_item, points[:, 2:]),
        outline_in_item=_outline(query.region, np.linalg.inv(match.query_from_item), points[:, :2]),
        points=tuple(map(tuple, points.astype(np.float64).round(1).tolist())) if with_points else (),
    )


def _outline(box: tuple[float, float, float, float], homography: F64, matched: np.ndarray) -> Outline:
    """Carry a box's corners. One at or beyond the horizon is first drawn in towards the `matched` points."""
    corners, centre = corners_of(box), matched.mean(0)
    depths = (corners @ homography[2, :2] + homography[2, 2]) / (
        centre @ homography[2, :2] + homography[2, 2]
    )
    reach = 0.9 / np.maximum(1 - depths, 0.9)
    carried = carry_points(centre + reach[:, None] * (corners - centre), homography)
    return tuple((x, y) for x, y in carried.round(1).tolist())


def _chance(candidates: Sequence[Candidate]) -> float:
    """Return a score that unrelated views reach, or 0 if there are too few to tell."""
    return candidates[-1].score if len(candidates) >= _SPARE_CANDIDATES else 0.0


def _with_mirror(query: Query, shelf: Shelf, attempts: list[Match], wanted: int) -> list[Match]:
    """Search the mirror image too, unless something has matched beyond doubt. Keep the better reading."""
    best = max((match for match in attempts if match.strength >= 1), key=_evidence, default=None)
    if best and best.coverage >= _SURE_COVERAGE:
        return attempts
    mirrored, vocabulary = query.in_mirror(shelf.model), shelf.model.vocabulary
    if (
        best
        and max(map(_evidence, Verifier(mirrored, vocabulary).verify(best.reference)), default=0)
        < best.evidence
    ):
        return attempts
    candidates = shortlist(
        mirrored.best(_MIRROR_FEATURES), shelf.parts, vocabulary, wanted + _SPARE_CANDIDATES
    )
    if not candidates or candidates[0].score < _STANDS_OUT * _chance(candidates):
        return attempts
    in_mirror = verify_candidates(mirrored, shelf, candidates, wanted, patience=2)
    strongest = max((match.evidence for match in in_mirror if match.strength >= 1), default=0)
    return in_mirror if strongest > _MIRROR_LEAD * max(map(_evidence, attempts), default=0) else attempts


def _evidence(match: Match) -> float:
    return match.evidence


def _judge(query: Query, shelf: Shelf) -> Judge:
    def judge(first: Match, second: Match) -> Finding:
        a, b = (shelf.thumbnail(match.reference.hit.view or 0) for match in (first, second))
        return contest(query.photo, first, a, second, b) if query.photo and a and b else "unclear"

    return judge


def _unverified(shelf: Shelf, candidates: Sequence[Candidate], hits: Sequence[Hit], count: int) -> list[Hit]:
    """Return the best `count` candidates that are not among `hits`, one an item."""
    others: dict[int, Hit] = {}
    shown = {hit.id for hit in hits}
    for candidate, reference in zip(
        candidates, shelf.references([c.view_id for c in candidates]), strict=True
    ):
        if reference.hit.id not in shown:
            others.setdefault(reference.hit.id, replace(reference.hit, score=round(candidate.score, 3)))
    return list(others.values())[:count]
