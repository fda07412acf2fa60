"""How far a search goes: down the shortlist, into the mirror and the negative, and closer in on a crowd."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.codes.query import Query
from seenit.features.geometry import area_of, carry_points, corners_of, lie_on
from seenit.index.scoring import candidates_for
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot
from seenit.jit.arrays import Bool
from seenit.records.results import StoredView
from seenit.search.compact import with_signature
from seenit.verify.match import Match
from seenit.verify.things import is_keyframe, show_one_thing
from seenit.verify.verifier import Verifier

_SPARE_CANDIDATES = 30  # beyond the hits asked for; the last of them shows what chance alone scores
_LEAST_TRIES, _PATIENCE, _PATIENCE_AFTER_MATCH = 2, 5, 2  # failures in a row before giving up
_WORTH_A_TRY, _STANDS_OUT, _SECOND_OBJECT = 1.6, 3.0, 5.0  # times the score of chance
_CROWDED = 3.0  # a score that chance seldom gives the last candidate, which is then worth verifying
_RELATIVES = 8  # that are heard as rivals before one that is not the item counts as a failure
_VIEWS_OF_AN_ITEM = 3  # that are placed; more would say nothing new
_PLAUSIBLE = -1.0  # odds from which a placement may well stand, if it has no rival
_TURNED_FEATURES = 500  # that shortlist the mirror image or the negative
_TURNED_LEAD = 1.4  # times the evidence of any plain placement: symmetry is common, and mirrors are rare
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
        return [match for match in self.attempts if is_promising(match)]


def is_promising(match: Match) -> bool:
    return match.odds > _PLAUSIBLE


def _is_sure(match: Match) -> bool:
    """The round or symmetric parts of a mirrored thing give good odds on little evidence."""
    return match.evidence >= (_SURE_EVIDENCE / 3 if match.odds >= _SURE_ODDS else _SURE_EVIDENCE)


def find(query: Query, snapshot: IndexSnapshot, wanted: int) -> Findings:
    """Look for about `wanted` of the snapshot's views in the query, and for their rivals."""
    candidates = shortlist_for(query, snapshot, wanted)
    found = Findings(query, candidates, verify_candidates(query, snapshot, candidates, wanted))
    if not any(_is_sure(match) for match in found.attempts):
        found.attempts.extend(_find_turned(query.in_mirror(snapshot.model), found, snapshot, wanted))
        if not found.plausible:
            found.attempts.extend(_find_turned(query.in_negative(snapshot.model), found, snapshot, wanted))
    _look_past_crowds(found, snapshot, wanted)
    return _from_closer(found, snapshot, wanted)


def shortlist_for(
    query: Query, snapshot: IndexSnapshot, wanted: int, without: Sequence[int] = ()
) -> list[CandidateView]:
    count = wanted + _SPARE_CANDIDATES
    return with_signature(candidates_for(query, snapshot, count, without), query, snapshot, count)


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
    verifier, chance = Verifier(query, snapshot.model, snapshot.thumbnail), _chance(candidates)
    attempts: list[Match] = []
    placed: list[CandidateView] = []  # those that matched or are related
    matched: list[StoredView] = []
    n_items = failures = 0
    for candidate in candidates:
        if matched:
            promising = candidate.score > min(_SECOND_OBJECT * chance, 0.5 * placed[-1].score)
            if not promising and _reaches_the_end(verifier, snapshot, candidates[-1]):
                chance, promising = 0.0, True  # the last candidate is no stranger, so it does not show chance
            has_enough = n_items > wanted and candidate.score < 0.8 * placed[0].score  # else, a rival?
            if not promising or has_enough or failures == _PATIENCE_AFTER_MATCH:
                break
        elif failures == patience or (failures >= _LEAST_TRIES and candidate.score < _WORTH_A_TRY * chance):
            break
        reference = snapshot.references([candidate.view_id])[0]
        view = reference.view
        siblings = [
            other for other in matched if other.item_id == view.item_id and show_one_thing(other, view)
        ]
        if len(siblings) >= (1 if is_keyframe(view) else _VIEWS_OF_AN_ITEM):
            continue
        found = verifier.verify(reference)
        attempts += found
        failures += 1
        if any(is_promising(match) for match in found):
            matched.append(view)
            n_items += len(siblings) == 0
        elif not any(match.is_related for match in found) or len(placed) - len(matched) >= _RELATIVES:
            continue
        placed.append(candidate)
        failures = 0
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


def _look_past_crowds(found: Findings, snapshot: IndexSnapshot, wanted: int) -> None:
    """Many pictures of one thing may fill the shortlist, so ask again with the features elsewhere."""
    query, latest = found.query, found.plausible
    unexplained = np.ones(len(query.keypoints), np.bool_)
    for _ in range(wanted):
        photos = [match for match in latest if not is_keyframe(match.reference.view)]
        if len(photos) < _VIEWS_OF_AN_ITEM or photos[0].mirrored or photos[0].negative:
            return
        for match in photos:
            unexplained[match.query_rows] = False
        best = max(photos, key=lambda match: match.score)
        unexplained &= ~lie_on(query.keypoints.xy, best.query_from_item, best.reference.codes.size)
        tried = [match.reference.view.id for match in found.attempts]
        candidates = _outstanding(query[np.flatnonzero(unexplained)], snapshot, wanted, tried)
        more = (
            verify_candidates(query, snapshot, candidates, wanted, _PATIENCE_AFTER_MATCH)
            if candidates
            else latest[:0]
        )
        found.attempts.extend(more)
        latest = [match for match in more if is_promising(match)]


def _outstanding(
    query: Query, snapshot: IndexSnapshot, wanted: int, without: Sequence[int] = ()
) -> list[CandidateView]:
    """Return the first few of a shortlist, if they are far above chance or lead a crowd."""
    candidates = shortlist_for(query, snapshot, wanted, without)
    bar = _STANDS_OUT * min(_chance(candidates), _CROWDED)
    return [each for each in candidates[:5] if each.score > bar]


def _from_closer(first: Findings, snapshot: IndexSnapshot, wanted: int) -> Findings:
    """If only small things were found, extract again in more detail, and search between them tile by tile."""
    photo, matches = first.query.photo, first.plausible
    if photo is None or not matches or any(is_keyframe(match.reference.view) for match in matches):
        return first
    left, top, width, height = photo.region
    if max(_area(match) for match in matches) > (_SMALL if len(matches) > 1 else _TINY) * width * height:
        return first
    plain = Query.in_colour(photo.with_side(_CLOSER_SIDE), snapshot.model, _CLOSER_FEATURES)
    query = turned_like(max(matches, key=lambda match: match.score), plain, snapshot)
    found = Findings(plain, first.candidates, matches[:0])
    unexplained = np.ones(len(plain.keypoints), np.bool_)
    views: list[int] = []
    for match in matches + first.attempts:
        if (match.is_related or is_promising(match)) and match.reference.view.id not in views:
            views.append(match.reference.view.id)
    known = [CandidateView(view, 1) for view in views]
    _try_once(found, query, unexplained, snapshot, known, wanted, len(known))
    x, y = (plain.keypoints.xy[:, 0] - left) / width, (plain.keypoints.xy[:, 1] - top) / height
    for across in _TILE_CENTRES:
        for down in _TILE_CENTRES:
            inside = (np.abs(x - across) < _TILE_REACH) & (np.abs(y - down) < _TILE_REACH)
            candidates = _outstanding(query[np.flatnonzero(unexplained & inside)], snapshot, wanted)
            _try_once(found, query, unexplained, snapshot, candidates, wanted, _PATIENCE_AFTER_MATCH)
    return found if found.plausible else first


def _try_once(
    found: Findings,
    query: Query,
    unexplained: Bool,
    snapshot: IndexSnapshot,
    candidates: Sequence[CandidateView],
    wanted: int,
    patience: int,
) -> None:
    """Add the placements of new candidates among the `unexplained` features, and clear those matched."""
    tried = [match.reference.view.id for match in found.attempts]
    if not (fresh := [candidate for candidate in candidates if candidate.view_id not in tried]):
        return
    rows = np.flatnonzero(unexplained)
    for match in verify_candidates(query[rows], snapshot, fresh, wanted, patience):
        found.attempts.append(replace(match, query_rows=rows[match.query_rows]))
        if is_promising(match):
            unexplained &= ~lie_on(
                found.query.keypoints.xy, match.query_from_item, match.reference.codes.size
            )


def turned_like(match: Match, query: Query, snapshot: IndexSnapshot) -> Query:
    """Return the query, its mirror image or its negative: the one in which `match` was found."""
    if match.mirrored:
        return query.in_mirror(snapshot.model)
    negative = query.in_negative(snapshot.model) if match.negative else None
    return query if negative is None else negative


def _area(match: Match) -> float:
    return area_of(carry_points(corners_of(match.reference.codes.region), match.query_from_item))
