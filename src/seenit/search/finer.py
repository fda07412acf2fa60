"""A second pass with finer features: after small things, a faint lead, or nothing among very many photos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.features.geometry import area_of, lie_on
from seenit.index.shortlist import CandidateView, count_postings
from seenit.index.snapshot import IndexSnapshot
from seenit.jit.arrays import Bool
from seenit.media.photos import Photo
from seenit.search.attempts import (
    PATIENCE_AFTER_MATCH,
    Findings,
    is_promising,
    outstanding,
    shortlist_for,
    turned_like,
    verify_candidates,
)
from seenit.verify.match import Match
from seenit.verify.placing import Placer, ViewFeatures
from seenit.verify.things import is_keyframe

FAINT = 12.0  # evidence, below which it is features that a placement lacks, and not agreement of its pixels
_LEAD = -1.5  # the kinship from which such a placement is worth more of them
_ENOUGH_ODDS, _ENOUGH_EVIDENCE = 1.0, 7.0  # for a faint one to stand as it is
_REFUTED = -3.0  # odds at which its pixels have already spoken against it
_CONVINCING = 1.75  # odds that the second pass needs: any look-alike gains from a second chance
_FURTHER_LEADS = 3  # from the shortlist of the finer features
_MANY_POSTINGS = 2**24  # about 30,000 photos
_FINER_SIDE, _FINER_FEATURES = 960, 2500

_SMALL, _TINY = 0.08, 0.04  # of the picture; beside several small matches, or a tiny one, there may be others
_SETTLED = 2.0  # odds from which a small thing that is not faint needs no second look
_CROWD_SIDE, _CROWD_FEATURES = 1280, 5000
_TILE_CENTRES, _TILE_REACH = (0.17, 0.39, 0.61, 0.83), 0.18  # as shares of the picture


def with_finer_features(first: Findings, snapshot: IndexSnapshot, wanted: int) -> Findings:
    photo, matches = first.query.photo, first.plausible
    if photo is None or any(is_keyframe(match.reference.view) for match in matches):
        return first
    small = (_SMALL if len(matches) > 1 else _TINY) * photo.region[2] * photo.region[3]
    if matches and all(area_of(match.corners) <= small for match in matches):
        return _among_small_things(first, photo, snapshot, wanted)
    if any(_says_enough(match) for match in first.attempts):
        return first
    if not any(_is_lead(match) for match in first.attempts) and not _may_be_drowned(first, photo, snapshot):
        return first
    leads = _views_of([match for match in first.attempts if _is_lead(match) and match.odds > _REFUTED])
    query = finer_query(photo, snapshot.model)
    placed = [match.reference.view.id for match in first.attempts]
    leads += shortlist_for(query, snapshot, wanted, placed)[:_FURTHER_LEADS]
    attempts = verify_candidates(query, snapshot, leads, wanted, len(leads))
    convincing = [match for match in attempts if match.odds >= _CONVINCING and _is_lead(match)]
    is_better = _best_score(convincing) > _best_score(first.attempts)
    return Findings(query, first.candidates, attempts) if is_better else first


def finer_query(photo: Photo, model: Model) -> Query:
    """Enlarging pays even where it adds no detail, as the detector then reaches finer scales."""
    return Query.in_colour(photo.at_side(_FINER_SIDE), model, _FINER_FEATURES)


def _may_be_drowned(first: Findings, photo: Photo, snapshot: IndexSnapshot) -> bool:
    """Among very many photos, chance votes can keep a hard view from being tried at all."""
    if not photo.is_still or not first.candidates or count_postings(snapshot.segments) < _MANY_POSTINGS:
        return False
    return not is_keyframe(snapshot.references([first.candidates[0].view_id])[0].view)


def _says_enough(match: Match) -> bool:
    return match.evidence > (_ENOUGH_EVIDENCE if match.odds > _ENOUGH_ODDS else FAINT)


def _is_lead(match: Match) -> bool:
    is_plain = not (match.mirrored or match.negative or is_keyframe(match.reference.view))
    return is_plain and match.kinship > _LEAD


def _best_score(attempts: Sequence[Match]) -> float:
    return max((match.score for match in attempts), default=0.0)


def _views_of(attempts: Sequence[Match]) -> list[CandidateView]:
    views: list[int] = []
    for match in attempts:
        if match.reference.view.id not in views:
            views.append(match.reference.view.id)
    return [CandidateView(view, 1) for view in views]


def _among_small_things(first: Findings, photo: Photo, snapshot: IndexSnapshot, wanted: int) -> Findings:
    """Keep what is settled, try the rest again, and search between them tile by tile."""
    matches, n_first = first.plausible, len(first.query.keypoints)
    finer = Query.in_colour(photo.with_side(_CROWD_SIDE), snapshot.model, _CROWD_FEATURES)
    plain = finer.after(first.query)
    query = turned_like(max(matches, key=lambda match: match.score), plain, snapshot)
    unexplained = np.ones(len(plain.keypoints), np.bool_)
    for match in matches:
        if match.odds >= _SETTLED and match.evidence >= FAINT:
            unexplained &= ~_on(match, plain)
    settled = [match for match in first.attempts if unexplained[match.query_rows].mean() < 0.5]
    unexplained[:n_first] = False
    found = Findings(plain, first.candidates, [_sharpened(match, plain, snapshot) for match in settled])
    known = _views_of(
        [
            match
            for match in matches + first.attempts
            if (match.is_related or is_promising(match)) and not any(match is each for each in settled)
        ]
    )
    _try_once(found, query, unexplained, snapshot, known, wanted, len(known), len(settled))
    left, top, width, height = photo.region
    x, y = (plain.keypoints.xy[:, 0] - left) / width, (plain.keypoints.xy[:, 1] - top) / height
    for across in _TILE_CENTRES:
        for down in _TILE_CENTRES:
            inside = (np.abs(x - across) < _TILE_REACH) & (np.abs(y - down) < _TILE_REACH)
            candidates = outstanding(query[np.flatnonzero(unexplained & inside)], snapshot, wanted)
            _try_once(
                found, query, unexplained, snapshot, candidates, wanted, PATIENCE_AFTER_MATCH, len(settled)
            )
    return found if found.plausible else first


def _sharpened(match: Match, plain: Query, snapshot: IndexSnapshot) -> Match:
    """Give a match a truer outline, from the finer features on it."""
    if not is_promising(match):
        return match
    placer = Placer(
        turned_like(match, plain[np.flatnonzero(_on(match, plain))], snapshot), snapshot.model.vocabulary
    )
    view = ViewFeatures.of(match.reference, snapshot.model.vocabulary)
    return replace(match, query_from_item=placer.refitted(match, view))


def _try_once(
    found: Findings,
    query: Query,
    unexplained: Bool,
    snapshot: IndexSnapshot,
    candidates: Sequence[CandidateView],
    wanted: int,
    patience: int,
    n_settled: int,
) -> None:
    """Add the placements of new candidates among the `unexplained` features, and clear those matched."""
    tried = [match.reference.view.id for match in found.attempts[n_settled:]]
    if not (fresh := [candidate for candidate in candidates if candidate.view_id not in tried]):
        return
    rows = np.flatnonzero(unexplained)
    for match in verify_candidates(query[rows], snapshot, fresh, wanted, patience):
        found.attempts.append(replace(match, query_rows=rows[match.query_rows]))
        if is_promising(match):
            unexplained &= ~_on(match, found.query)


def _on(match: Match, query: Query) -> Bool:
    return lie_on(query.keypoints.xy, match.query_from_item, match.reference.codes.size)
