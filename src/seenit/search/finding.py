"""How far a search goes: down the shortlist, into the mirror and the negative, and on to finer features."""

import numpy as np

from seenit.codes.query import Query
from seenit.features.geometry import lie_on
from seenit.index.snapshot import IndexSnapshot
from seenit.search.attempts import (
    PATIENCE_AFTER_MATCH,
    STANDS_OUT,
    VIEWS_OF_AN_ITEM,
    Findings,
    chance_score,
    is_promising,
    outstanding,
    shortlist_for,
    verify_candidates,
)
from seenit.search.finer import with_finer_features
from seenit.verify.match import Match
from seenit.verify.things import is_keyframe

_TURNED_FEATURES = 500  # that shortlist the mirror image or the negative
_TURNED_LEAD = 1.4  # times the evidence of any plain placement: symmetry is common, and mirrors are rare
_SURE_ODDS, _SURE_EVIDENCE = 2.0, 30  # a match with neither may be a nearly symmetric thing in a mirror


def find(query: Query, snapshot: IndexSnapshot, wanted: int) -> Findings:
    """Look for about `wanted` of the snapshot's views in the query, and for their rivals."""
    candidates = shortlist_for(query, snapshot, wanted)
    found = Findings(query, candidates, verify_candidates(query, snapshot, candidates, wanted))
    if not any(_is_sure(match) for match in found.attempts):
        found.attempts.extend(_find_turned(True, found, snapshot, wanted))
        if not found.plausible:
            found.attempts.extend(_find_turned(False, found, snapshot, wanted))
    _look_past_crowds(found, snapshot, wanted)
    return with_finer_features(found, snapshot, wanted)


def _is_sure(match: Match) -> bool:
    """The round or symmetric parts of a mirrored thing give good odds on little evidence."""
    return match.evidence >= (_SURE_EVIDENCE / 3 if match.odds >= _SURE_ODDS else _SURE_EVIDENCE)


def _find_turned(mirrored: bool, plain: Findings, snapshot: IndexSnapshot, wanted: int) -> list[Match]:
    """Return the placements in a mirror image or negative, if they read clearly better than plain ones."""
    few = _turned(plain.query.best(_TURNED_FEATURES), mirrored, snapshot)
    if few is None or not len(few.vectors):
        return []
    candidates = shortlist_for(few, snapshot, wanted)
    to_beat = (
        plain.candidates[0].score * len(few.vectors) / len(plain.query.vectors) if plain.candidates else 0
    )
    if not candidates or candidates[0].score < max(STANDS_OUT * chance_score(candidates), to_beat):
        return []
    turned = _turned(plain.query, mirrored, snapshot)
    assert turned is not None
    found = verify_candidates(turned, snapshot, candidates, wanted, PATIENCE_AFTER_MATCH)
    most = max((match.evidence for match in plain.attempts), default=0.0)
    return found if any(match.evidence > _TURNED_LEAD * most for match in found) else []


def _turned(query: Query, mirrored: bool, snapshot: IndexSnapshot) -> Query | None:
    return query.in_mirror(snapshot.model) if mirrored else query.in_negative(snapshot.model)


def _look_past_crowds(found: Findings, snapshot: IndexSnapshot, wanted: int) -> None:
    """Many pictures of one thing may fill the shortlist, so ask again with the features elsewhere."""
    query, latest = found.query, found.plausible
    unexplained = np.ones(len(query.keypoints), np.bool_)
    for _ in range(wanted):
        photos = [match for match in latest if not is_keyframe(match.reference.view)]
        if len(photos) < VIEWS_OF_AN_ITEM or photos[0].mirrored or photos[0].negative:
            return
        for match in photos:
            unexplained[match.query_rows] = False
        best = max(photos, key=lambda match: match.score)
        unexplained &= ~lie_on(query.keypoints.xy, best.query_from_item, best.reference.codes.size)
        tried = [match.reference.view.id for match in found.attempts]
        candidates = outstanding(query[np.flatnonzero(unexplained)], snapshot, wanted, tried)
        more = (
            verify_candidates(query, snapshot, candidates, wanted, PATIENCE_AFTER_MATCH)
            if candidates
            else latest[:0]
        )
        found.attempts.extend(more)
        latest = [match for match in more if is_promising(match)]
