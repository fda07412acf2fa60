"""How far a search goes: down the shortlist, into the mirror, and closer in on a crowded picture."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.codes.query import Query
from seenit.features.geometry import area_of, carry_points, corners_of, lie_on
from seenit.index.scoring import candidates_for
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot
from seenit.search.compact import with_signature
from seenit.verify.verifier import Match, Verifier

Examine = Callable[[Query, IndexSnapshot, Sequence[CandidateView], int, int], list[Match]]
"""Verifies candidates, as `verify_candidates` does."""

_SPARE_CANDIDATES = 30  # beyond the hits asked for; the last of them shows what chance alone scores
_LEAST_TRIES, _PATIENCE, _PATIENCE_AFTER_MATCH = 2, 5, 2  # failures in a row before giving up
_WORTH_A_TRY, _STANDS_OUT, _SECOND_OBJECT = 1.6, 3.0, 5.0  # times the score of chance
_CROWDED = 3.0  # a score that chance seldom gives the last candidate, which is then worth verifying
_MIRROR_FEATURES = 500
_MIRROR_LEAD = 1.4  # times the evidence of any plain attempt, which a mirrored one needs to replace it
_SURE_STRENGTH = 1.5
_SURE_COVERAGE, _SURE_EVIDENCE = 0.75, 30  # a match with neither may be a nearly symmetric thing in a mirror
_SMALL, _TINY = 0.08, 0.04  # of the picture; beside several small matches, or a tiny one, there may be others
_CLOSER_SIDE, _CLOSER_FEATURES = 1280, 5000
_TILE_CENTRES, _TILE_REACH = (0.17, 0.39, 0.61, 0.83), 0.18  # as shares of the picture


@dataclass(frozen=True, eq=False)
class Findings:
    query: Query  # whose features the attempts refer to
    candidates: list[CandidateView]
    attempts: list[Match]  # matched or not

    @property
    def matches(self) -> list[Match]:
        return [match for match in self.attempts if match.strength >= 1]


def verify_candidates(
    query: Query,
    snapshot: IndexSnapshot,
    candidates: Sequence[CandidateView],
    wanted: int,
    patience: int = _PATIENCE,
) -> list[Match]:
    """Verify down the shortlist for as long as it is promising. Return all attempts, matched or not."""
    verifier = Verifier(query, snapshot.model.vocabulary)
    chance = _chance(candidates)
    attempts: list[Match] = []
    matched: list[CandidateView] = []
    failures = 0
    for candidate in candidates:
        if matched:
            promising = candidate.score > min(_SECOND_OBJECT * chance, 0.5 * matched[-1].score)
            if not promising and _reaches_the_end(verifier, snapshot, candidates[-1]):
                chance, promising = 0.0, True  # the last candidate is no stranger, so it does not show chance
            has_enough = len(matched) > wanted and candidate.score < 0.8 * matched[0].score  # else, a rival?
            if not promising or has_enough or failures == _PATIENCE_AFTER_MATCH:
                break
        elif failures == patience or (failures >= _LEAST_TRIES and candidate.score < _WORTH_A_TRY * chance):
            break
        found = verifier.verify(snapshot.references([candidate.view_id])[0])
        attempts += found
        failures += 1
        if found and found[0].strength >= 1:
            matched.append(candidate)
            failures = 0
    return attempts


def find(
    query: Query, snapshot: IndexSnapshot, wanted: int, examine: Examine = verify_candidates
) -> Findings:
    """Look for about `wanted` of the snapshot's views in the query."""
    candidates = shortlist_for(query, snapshot, wanted)
    found = Findings(query, candidates, examine(query, snapshot, candidates, wanted, _PATIENCE))
    found = _in_mirror(found, snapshot, wanted, examine) or found
    return _from_closer(found, snapshot, wanted, examine) or found


def shortlist_for(query: Query, snapshot: IndexSnapshot, wanted: int) -> list[CandidateView]:
    count = wanted + _SPARE_CANDIDATES
    return with_signature(candidates_for(query, snapshot, count), query, snapshot, count)


def _chance(candidates: Sequence[CandidateView]) -> float:
    """Return a score that unrelated views reach, or 0 if there are too few to tell."""
    return candidates[-1].score if len(candidates) >= _SPARE_CANDIDATES else 0.0


def _reaches_the_end(verifier: Verifier, snapshot: IndexSnapshot, last: CandidateView) -> bool:
    """Say whether so many views match that they fill the shortlist."""
    if last.score <= _CROWDED:
        return False
    return any(match.strength >= 1 for match in verifier.verify(snapshot.references([last.view_id])[0]))


def _most_evidence(matches: Sequence[Match]) -> float:
    return max((match.evidence for match in matches), default=0.0)


def _in_mirror(plain: Findings, snapshot: IndexSnapshot, wanted: int, examine: Examine) -> Findings | None:
    """Search the mirror image, unless something has matched beyond doubt. Return it if it reads better."""
    best = max(plain.matches, key=lambda match: match.evidence, default=None)
    sure = best is not None and best.strength >= _SURE_STRENGTH  # it is that item; only the side is in doubt
    if best and sure and (best.coverage >= _SURE_COVERAGE or best.evidence >= _SURE_EVIDENCE):
        return None
    mirrored, needed = plain.query.in_mirror(snapshot.model), _MIRROR_LEAD * _most_evidence(plain.attempts)
    if best and sure:
        again = Verifier(mirrored, snapshot.model.vocabulary).verify(best.reference)
        if _most_evidence(again) < needed:
            return None
    candidates = shortlist_for(mirrored.best(_MIRROR_FEATURES), snapshot, wanted)
    if not candidates or candidates[0].score < _STANDS_OUT * _chance(candidates):
        return None
    found = Findings(plain.query, candidates, examine(mirrored, snapshot, candidates, wanted, 2))
    return found if _most_evidence(found.matches) > needed else None


def _from_closer(first: Findings, snapshot: IndexSnapshot, wanted: int, examine: Examine) -> Findings | None:
    """If only small things were found, extract again in more detail, and search between them tile by tile."""
    photo, matches = first.query.photo, first.matches
    if photo is None or not matches or any(match.reference.view.time_s is not None for match in matches):
        return None
    if max(map(_area, matches)) > (_SMALL if len(matches) > 1 else _TINY) * photo.region[2] * photo.region[3]:
        return None
    plain = Query.from_photo(photo.with_side(_CLOSER_SIDE), snapshot.model, _CLOSER_FEATURES)
    query = plain.in_mirror(snapshot.model) if matches[0].mirrored else plain
    found, tried = Findings(plain, first.candidates, []), set()
    unexplained = np.ones(len(plain.keypoints), np.bool_)

    def try_once(candidates: Sequence[CandidateView], patience: int, least_strength: float) -> None:
        fresh = [candidate for candidate in candidates if candidate.view_id not in tried]
        rows = np.flatnonzero(unexplained)
        for match in examine(query[rows], snapshot, fresh, wanted, patience) if fresh else ():
            tried.add(match.reference.view.id)
            if match.strength >= least_strength:
                found.attempts.append(replace(match, query_rows=rows[match.query_rows]))
                covered = lie_on(plain.keypoints.xy, match.query_from_item, match.reference.codes.size)
                unexplained[covered] = False

    views = dict.fromkeys(match.reference.view.id for match in matches)
    try_once([CandidateView(view, 1) for view in views], len(views), 1)
    places = (plain.keypoints.xy - photo.region[:2]) / photo.region[2:]
    for centre in itertools.product(_TILE_CENTRES, repeat=2):
        tile = query[unexplained & (np.abs(places - centre) < _TILE_REACH).all(1)]
        candidates = shortlist_for(tile, snapshot, wanted)
        promising = [each for each in candidates[:5] if each.score > _STANDS_OUT * _chance(candidates)]
        try_once(promising, 2, _SURE_STRENGTH)  # so many tries would let chance through a lower bar
    return found if found.matches else None


def _area(match: Match) -> float:
    return area_of(carry_points(corners_of((0, 0, *match.reference.codes.size)), match.query_from_item))
