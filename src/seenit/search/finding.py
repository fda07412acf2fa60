"""How far a search goes: down the shortlist, into the mirror and the negative, and closer in on a crowd."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.codes.query import Query
from seenit.features.geometry import area_of, carry_points, corners_of, lie_on
from seenit.index.scoring import candidates_for
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot
from seenit.search.compact import with_signature
from seenit.verify.match import Match
from seenit.verify.verifier import Verifier

_SPARE_CANDIDATES = 30  # beyond the hits asked for; the last of them shows what chance alone scores
_LEAST_TRIES, _PATIENCE, _PATIENCE_AFTER_MATCH = 2, 5, 2  # failures in a row before giving up
_WORTH_A_TRY, _STANDS_OUT, _SECOND_OBJECT = 1.6, 3.0, 5.0  # times the score of chance
_CROWDED = 3.0  # a score that chance seldom gives the last candidate, which is then worth verifying
_RELATIVES = 8  # that are heard as rivals before one that is not the item counts as a failure
_PLAUSIBLE = -1.0  # odds from which a placement may well stand, if it has no rival
_TURNED_FEATURES = 500  # that shortlist the mirror image or the negative
_TURNED_LEAD = (
    1.4  # times the evidence of any plain placement there: symmetry is common, and mirrors are rare
)
_SURE_ODDS, _SURE_EVIDENCE = 2.0, 30  # a match with neither may be a nearly symmetric thing in a mirror
_SMALL, _TINY = 0.08, 0.04  # of the picture; beside several small matches, or a tiny one, there may be others
_CLOSER_SIDE, _CLOSER_FEATURES = 1280, 5000
_TILE_CENTRES, _TILE_REACH = (0.17, 0.39, 0.61, 0.83), 0.18  # as shares of the picture


@dataclass(frozen=True, eq=False)
class Findings:
    query: Query  # whose features the attempts refer to
    candidates: list[CandidateView]
    attempts: list[Match]  # matched or not

    @property
    def plausible(self) -> list[Match]:
        return [match for match in self.attempts if is_plausible(match)]


def is_plausible(match: Match) -> bool:
    return match.odds > _PLAUSIBLE


def _is_sure(match: Match) -> bool:
    """The round or symmetric parts of a mirrored thing give good odds on little evidence."""
    return match.evidence >= (_SURE_EVIDENCE / 3 if match.odds >= _SURE_ODDS else _SURE_EVIDENCE)


def find(query: Query, snapshot: IndexSnapshot, wanted: int) -> Findings:
    """Look for about `wanted` of the snapshot's views in the query, and for their rivals."""
    candidates = shortlist_for(query, snapshot, wanted)
    found = Findings(query, candidates, verify_candidates(query, snapshot, candidates, wanted))
    if not any(map(_is_sure, found.attempts)):
        found.attempts.extend(_find_turned(query.in_mirror(snapshot.model), found, snapshot, wanted))
        if not found.plausible:
            found.attempts.extend(_find_turned(query.in_negative(snapshot.model), found, snapshot, wanted))
    return _from_closer(found, snapshot, wanted) or found


def shortlist_for(
    query: Query, snapshot: IndexSnapshot, wanted: int, without: Sequence[int] = ()
) -> list[CandidateView]:
    count = wanted + _SPARE_CANDIDATES
    return with_signature(candidates_for(query, snapshot, count, without), query, snapshot, count)


def verifier_for(query: Query, snapshot: IndexSnapshot) -> Verifier:
    return Verifier(query, snapshot.model, snapshot.thumbnail)


def verify_candidates(
    query: Query,
    snapshot: IndexSnapshot,
    candidates: Sequence[CandidateView],
    wanted: int,
    patience: int = _PATIENCE,
) -> list[Match]:
    """Verify down the shortlist for as long as it is promising. Return all attempts, matched or not.

    One keyframe stands for its video here: `video.appearances` goes on to the others.
    """
    verifier, chance = verifier_for(query, snapshot), _chance(candidates)
    attempts: list[Match] = []
    placed: list[CandidateView] = []  # those that matched or are related
    videos: set[int] = set()
    n_matched = failures = 0
    for candidate in candidates:
        if n_matched:
            promising = candidate.score > min(_SECOND_OBJECT * chance, 0.5 * placed[-1].score)
            if not promising and _reaches_the_end(verifier, snapshot, candidates[-1]):
                chance, promising = 0.0, True  # the last candidate is no stranger, so it does not show chance
            has_enough = n_matched > wanted and candidate.score < 0.8 * placed[0].score  # else, a rival?
            if not promising or has_enough or failures == _PATIENCE_AFTER_MATCH:
                break
        elif failures == patience or (failures >= _LEAST_TRIES and candidate.score < _WORTH_A_TRY * chance):
            break
        (reference,) = snapshot.references([candidate.view_id])
        if reference.view.item_id in videos:
            continue
        found = verifier.verify(reference)
        attempts += found
        failures += 1
        matched = any(map(is_plausible, found))
        if matched or (any(match.is_related for match in found) and len(placed) - n_matched < _RELATIVES):
            placed.append(candidate)
            n_matched, failures = n_matched + matched, 0
        if matched and reference.view.time_s is not None:
            videos.add(reference.view.item_id)
    return attempts


def _chance(candidates: Sequence[CandidateView]) -> float:
    """Return a score that unrelated views reach, or 0 if there are too few to tell."""
    return candidates[-1].score if len(candidates) >= _SPARE_CANDIDATES else 0.0


def _reaches_the_end(verifier: Verifier, snapshot: IndexSnapshot, last: CandidateView) -> bool:
    """Say whether so many views match, or are related, that they fill the shortlist."""
    if last.score <= _CROWDED:
        return False
    return any(
        match.is_related for match in verifier.verify(snapshot.references([last.view_id])[0], closely=False)
    )


def _find_turned(turned: Query | None, plain: Findings, snapshot: IndexSnapshot, wanted: int) -> list[Match]:
    """Return the placements in a mirror image or negative, if they read clearly better than plain ones."""
    if turned is None or not len(turned.vectors):
        return []
    candidates = shortlist_for(turned.best(_TURNED_FEATURES), snapshot, wanted)
    to_beat = (
        plain.candidates[0].score * min(_TURNED_FEATURES / len(turned.vectors), 1) if plain.candidates else 0
    )
    if not candidates or candidates[0].score < max(_STANDS_OUT * _chance(candidates), to_beat):
        return []
    found = verify_candidates(turned, snapshot, candidates, wanted, _PATIENCE_AFTER_MATCH)
    most = max((match.evidence for match in plain.attempts), default=0.0)
    return found if any(match.evidence > _TURNED_LEAD * most for match in found) else []


def _from_closer(first: Findings, snapshot: IndexSnapshot, wanted: int) -> Findings | None:
    """If only small things were found, extract again in more detail, and search between them tile by tile."""
    photo, matches = first.query.photo, first.plausible
    if photo is None or not matches or any(match.reference.view.time_s is not None for match in matches):
        return None
    if max(map(_area, matches)) > (_SMALL if len(matches) > 1 else _TINY) * photo.region[2] * photo.region[3]:
        return None
    plain = Query.in_colour(photo.with_side(_CLOSER_SIDE), snapshot.model, _CLOSER_FEATURES)
    query = turned_like(max(matches, key=lambda match: match.score), plain, snapshot)
    found, tried = Findings(plain, first.candidates, []), set[int]()
    unexplained = np.ones(len(plain.keypoints), np.bool_)

    def try_once(candidates: Sequence[CandidateView], patience: int) -> None:
        fresh = [candidate for candidate in candidates if candidate.view_id not in tried]
        rows = np.flatnonzero(unexplained)
        for match in verify_candidates(query[rows], snapshot, fresh, wanted, patience) if fresh else ():
            found.attempts.append(replace(match, query_rows=rows[match.query_rows]))
            tried.add(match.reference.view.id)
            if is_plausible(match):
                unexplained[lie_on(plain.keypoints.xy, match.query_from_item, match.reference.codes.size)] = (
                    False
                )

    views = dict.fromkeys(
        match.reference.view.id
        for match in (*matches, *first.attempts)
        if match.is_related or is_plausible(match)
    )
    try_once([CandidateView(view, 1) for view in views], len(views))
    places = (plain.keypoints.xy - photo.region[:2]) / photo.region[2:]
    for centre in itertools.product(_TILE_CENTRES, repeat=2):
        tile = query[unexplained & (np.abs(places - centre) < _TILE_REACH).all(1)]
        candidates = shortlist_for(tile, snapshot, wanted)
        try_once([each for each in candidates[:5] if each.score > _STANDS_OUT * _chance(candidates)], 2)
    return found if found.plausible else None


def turned_like(match: Match, query: Query, snapshot: IndexSnapshot) -> Query:
    """Return the query, its mirror image or its negative: the one in which `match` was found."""
    if match.mirrored:
        return query.in_mirror(snapshot.model)
    return (match.negative and query.in_negative(snapshot.model)) or query


def _area(match: Match) -> float:
    return area_of(carry_points(corners_of((0, 0, *match.reference.codes.size)), match.query_from_item))
