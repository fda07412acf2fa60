"""One pass of a search: a shortlist, and attempts to verify its candidates while they are promising."""

from collections.abc import Sequence
from dataclasses import dataclass

from seenit.codes.query import Query
from seenit.index.scoring import candidates_for
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot
from seenit.records.results import StoredView
from seenit.search.compact import with_signature
from seenit.verify.match import Match
from seenit.verify.things import is_keyframe, show_one_thing
from seenit.verify.verifier import Verifier

_SPARE_CANDIDATES = 30  # beyond the hits asked for; the last of them shows what chance alone scores
_LEAST_TRIES, _PATIENCE, PATIENCE_AFTER_MATCH = 2, 5, 2  # failures in a row before giving up
_WORTH_A_TRY, STANDS_OUT, _SECOND_OBJECT = 1.6, 3.0, 5.0  # times the score of chance
_CROWDED = 3.0  # a score that chance seldom gives the last candidate, which is then worth verifying
_RELATIVES = 8  # that are heard as rivals before one that is not the item counts as a failure
VIEWS_OF_AN_ITEM = 3  # that are placed; more would say nothing new
_PLAUSIBLE = -1.0  # odds from which a placement may well stand, if it has no rival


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
    verifier, chance = Verifier(query, snapshot.model, snapshot.thumbnail), chance_score(candidates)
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
            if not promising or has_enough or failures == PATIENCE_AFTER_MATCH:
                break
        elif failures == patience or (failures >= _LEAST_TRIES and candidate.score < _WORTH_A_TRY * chance):
            break
        reference = snapshot.references([candidate.view_id])[0]
        view = reference.view
        siblings = [
            other for other in matched if other.item_id == view.item_id and show_one_thing(other, view)
        ]
        if len(siblings) >= (1 if is_keyframe(view) else VIEWS_OF_AN_ITEM):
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


def chance_score(candidates: Sequence[CandidateView]) -> float:
    """Return a score that unrelated views reach, or 0 if there are too few to tell."""
    return candidates[-1].score if len(candidates) >= _SPARE_CANDIDATES else 0.0


def _reaches_the_end(verifier: Verifier, snapshot: IndexSnapshot, last: CandidateView) -> bool:
    """Say whether so many views match, or are related, that they fill the shortlist."""
    if last.score <= _CROWDED:
        return False
    return any(
        match.is_related for match in verifier.verify(snapshot.references([last.view_id])[0], closely=False)
    )


def outstanding(
    query: Query, snapshot: IndexSnapshot, wanted: int, without: Sequence[int] = ()
) -> list[CandidateView]:
    """Return the first few of a shortlist, if they are far above chance or lead a crowd."""
    candidates = shortlist_for(query, snapshot, wanted, without)
    bar = STANDS_OUT * min(chance_score(candidates), _CROWDED)
    return [each for each in candidates[:5] if each.score > bar]


def turned_like(match: Match, query: Query, snapshot: IndexSnapshot) -> Query:
    """Return the query, its mirror image or its negative: the one in which `match` was found."""
    if match.mirrored:
        return query.in_mirror(snapshot.model)
    negative = query.in_negative(snapshot.model) if match.negative else None
    return query if negative is None else negative
