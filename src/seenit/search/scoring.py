"""The shortlist that a collection's model asks for."""

from collections.abc import Sequence

import numpy as np

from seenit.arrays import U16, Bool
from seenit.search.query import Query
from seenit.search.shelf import Shelf
from seenit.search.shortlist import Candidate
from seenit.search.spatial_votes import SpatialVoter
from seenit.search.tfidf import cosines, weighting_of

_RERANKED = 500  # as in Sivic and Zisserman (2009)


def candidates_for(query: Query, shelf: Shelf, count: int, without: Sequence[int] = ()) -> list[Candidate]:
    """Return up to `count` views, best first, leaving out those with the ids in `without`."""
    model, recipe = shelf.model, shelf.model.recipe
    if recipe.scoring == "hamming" and not recipe.stop_list and not recipe.spatial_votes:
        return shelf.shortlist(query, count, without)
    if not shelf.parts or not len(query.vectors):
        return []
    weighting = weighting_of(shelf.parts, model.n_words, recipe.scoring != "tf", recipe.stop_list)
    words = model.vocabulary.nearest_words(query.vectors)[:, 0]
    kept = ~weighting.stopped[words]
    query, words = query[kept], words[kept]
    first_count = max(count, _RERANKED) if recipe.spatial_votes else count
    if recipe.scoring == "hamming":
        candidates = shelf.shortlist(query, first_count, without)
    else:
        ids, scores = cosines(words, shelf.parts, weighting)
        rows = np.flatnonzero(~np.isin(ids, without))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:first_count]]
        candidates = list(map(Candidate, ids[rows].tolist(), scores[rows].tolist()))
    if recipe.spatial_votes:
        candidates = _with_votes(candidates, query, words, weighting.stopped, shelf)
    return candidates[:count]


def _with_votes(
    candidates: list[Candidate], query: Query, words: U16, stopped: Bool, shelf: Shelf
) -> list[Candidate]:
    """Rank by spatial votes. The first score, which is brought below 1, breaks ties."""
    voter = SpatialVoter(query.keypoints.xy, words, len(stopped))
    views = (reference.codes for reference in shelf.references([each.view_id for each in candidates]))
    voted = [
        Candidate(each.view_id, voter.votes(view[~stopped[view.words]]) + each.score / (1 + each.score))
        for each, view in zip(candidates, views, strict=True)
    ]
    return sorted(voted, key=lambda candidate: -candidate.score)
