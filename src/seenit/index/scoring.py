"""The shortlist that a collection's model asks for."""

from collections.abc import Sequence

import numpy as np

from seenit.codes.query import Query
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import IndexSnapshot
from seenit.index.spatial_votes import SpatialVoter
from seenit.index.tfidf import cosines, weighting_of
from seenit.jit.arrays import U16, Bool

_RERANKED = 500  # as in Sivic and Zisserman (2009)


def candidates_for(
    query: Query, snapshot: IndexSnapshot, count: int, without: Sequence[int] = ()
) -> list[CandidateView]:
    """Return up to `count` views, best first, leaving out those with the ids in `without`."""
    model, recipe = snapshot.model, snapshot.model.recipe
    if recipe.scoring == "hamming" and not recipe.stop_list and not recipe.spatial_votes:
        return snapshot.shortlist(query, count, without)
    if not snapshot.segments or not len(query.vectors):
        return []
    weighting = weighting_of(snapshot.segments, model.n_words, recipe.scoring != "tf", recipe.stop_list)
    words = model.vocabulary.nearest_words(query.vectors)[:, 0]
    kept = ~weighting.stopped[words]
    query, words = query[kept], words[kept]
    first_count = max(count, _RERANKED) if recipe.spatial_votes else count
    if recipe.scoring == "hamming":
        candidates = snapshot.shortlist(query, first_count, without)
    else:
        ids, scores = cosines(words, snapshot.segments, weighting)
        rows = np.flatnonzero(~np.isin(ids, without))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:first_count]]
        candidates = list(map(CandidateView, ids[rows].tolist(), scores[rows].tolist()))
    if recipe.spatial_votes:
        candidates = _with_votes(candidates, query, words, weighting.stopped, snapshot)
    return candidates[:count]


def _with_votes(
    candidates: list[CandidateView], query: Query, words: U16, stopped: Bool, snapshot: IndexSnapshot
) -> list[CandidateView]:
    """Rank by spatial votes. The first score, which is brought below 1, breaks ties."""
    voter = SpatialVoter(query.keypoints.xy, words, len(stopped))
    views = (reference.codes for reference in snapshot.references([each.view_id for each in candidates]))
    voted = [
        CandidateView(each.view_id, voter.votes(view[~stopped[view.words]]) + each.score / (1 + each.score))
        for each, view in zip(candidates, views, strict=True)
    ]
    return sorted(voted, key=lambda candidate: -candidate.score)
