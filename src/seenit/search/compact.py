"""What a packet adds to a search: its signature's votes, and a guess if it is too short to verify."""

from collections.abc import Sequence

from seenit.codes.query import Query
from seenit.codes.revv import N_CELLS, Revv
from seenit.index.shortlist import CandidateView
from seenit.index.signatures import nearest_signatures
from seenit.index.snapshot import IndexSnapshot
from seenit.jit.arrays import U32
from seenit.records.results import Hit, StoredView
from seenit.verify.match import Match

_VOTES = 18  # that a correlation of 1 is worth: chance then varies about as much in both
_CHANCE = 0.075  # the correlation that the best of a thousand strangers reaches at level 1
_LEAD = 0.55  # votes over any rival, which a stranger has about once in a hundred queries
_LEAD_PER_FEATURE = 0.035  # among many features, a vote or two may be a shared logo
_TELLING_PAIRS = 6


def signature_votes(signature: U32, snapshot: IndexSnapshot, count: int) -> list[CandidateView]:
    """Return the views with the nearest signatures, scored on the scale of the shortlist."""
    nearest = nearest_signatures(signature, snapshot.segments, Revv.of(snapshot.model).weights, count)
    return [CandidateView(each.view_id, _VOTES * each.score) for each in nearest]


def chance_votes(signature: U32 | None) -> float:
    """Return the votes that a signature gives to strangers."""
    return 0.0 if signature is None else _VOTES * _CHANCE * (N_CELLS / len(signature)) ** 0.25


def with_signature(
    candidates: list[CandidateView], query: Query, snapshot: IndexSnapshot, count: int
) -> list[CandidateView]:
    """Add the votes of the query's signature, if it has one, to those of its features."""
    if query.signature is None:
        return candidates
    signed = signature_votes(query.signature, snapshot, count)
    least = signed[-1].score if len(signed) == count else 0.0  # what the views beyond those have, at most
    votes = {each.view_id: each.score for each in signed}
    votes |= {each.view_id: each.score + votes.get(each.view_id, least) for each in candidates}
    return [CandidateView(*pair) for pair in sorted(votes.items(), key=lambda pair: -pair[1])[:count]]


def likely(
    query: Query, snapshot: IndexSnapshot, candidates: Sequence[CandidateView], attempts: Sequence[Match]
) -> tuple[Hit, float] | None:
    """Return the best candidate and a confidence, if it is far ahead of all others and was not refuted."""
    needed = max(_LEAD, _LEAD_PER_FEATURE * len(query.keypoints))
    floor = chance_votes(query.signature)
    if not candidates or candidates[0].score < floor + needed:
        return None
    best = snapshot.references([candidates[0].view_id])[0].view
    if any(each.reference.view.item_id == best.item_id and _refutes(each) for each in attempts):
        return None
    rival = next((each.score for each in candidates[1:] if _is_rival(each, best, snapshot)), 0.0)
    lead = (candidates[0].score - max(rival, floor)) / needed
    if lead < 1:
        return None
    return best.to_hit(score=round(candidates[0].score, 3)), round(0.95 - 0.2 / lead**2, 3)


def _refutes(failure: Match) -> bool:
    """Say whether a placement failed for another reason than too few features: it may be a shared banner."""
    return len(failure.query_rows) >= _TELLING_PAIRS


def _is_rival(candidate: CandidateView, best: StoredView, snapshot: IndexSnapshot) -> bool:
    other = snapshot.references([candidate.view_id])[0].view
    return other.item_id != best.item_id and (other.label is None or other.label != best.label)
