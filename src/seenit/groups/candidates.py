"""The views that a stored view may belong with, at a cost that hardly grows with the collection.

A search reads millions of postings, so as not to miss a faint match. Here every view is a query, and each
pair has two chances to meet, so a few short lists are enough.
"""

import math
from dataclasses import dataclass

import numpy as np

from seenit.codes.query import Query
from seenit.index.postings import MAX_SPLIT_BITS, poses_of
from seenit.index.probes import ProbePlan
from seenit.index.shortlist import Votes, count_postings, elect
from seenit.index.snapshot import IndexSnapshot
from seenit.jit.arrays import U16

QUERY_FEATURES = 400  # of a view, that ask
_MIRRORED_FEATURES = 160
_POSTINGS = 2**21  # lists are narrowed until they are as short as in an index of this size
_FLOOR = 0.42  # the least cosine of a vote
_SPARE = 12  # candidates; the last of them shows what chance scores
_LEAST_SCORE, _STANDS_OUT = 1.0, 2.0  # the second is times that of chance
_CROWDED = 5.0  # a score that is worth a look even if many views have it


@dataclass(frozen=True)
class GroupLead:
    view_id: int
    score: float
    mirrored: bool


def leads_for(query: Query, words: U16, snapshot: IndexSnapshot, known: int) -> list[GroupLead]:
    """Return the views that stand out from chance, best first, with room for `known` ones beside them.

    `words` are the stored ones of the query's features. The mirror image is always asked about too: that
    a picture has plain copies says nothing of whether it has mirrored ones.
    """
    model = snapshot.model
    flipped = query.best(_MIRRORED_FEATURES).in_mirror(model)
    leads = _ask(query.best(QUERY_FEATURES), words[:QUERY_FEATURES, None], snapshot, known)
    leads += _ask(flipped, model.vocabulary.nearest_words(flipped.vectors, 1, 1), snapshot, known)
    return sorted(leads, key=lambda lead: -lead.score)


def _ask(query: Query, words: U16, snapshot: IndexSnapshot, known: int) -> list[GroupLead]:
    residuals, offsets = snapshot.model.vocabulary.residuals(query.vectors, words)
    n_bits = math.ceil(math.log2(max(count_postings(snapshot.segments) / _POSTINGS, 1)))
    plan = ProbePlan(
        np.arange(len(words), dtype=np.int32),
        words.ravel(),
        residuals.ravel(),
        offsets[:, 0],
        np.full(len(words), (1 << min(n_bits, MAX_SPLIT_BITS)) - 1),
        poses_of(query.keypoints, max(query.size)),
        np.full(len(words), _FLOOR, np.float32),
    )
    best = elect([Votes.cast(plan, segment) for segment in snapshot.segments], known + _SPARE)
    chance = best[-1].score if len(best) == known + _SPARE else 0.0
    least = max(_LEAST_SCORE, min(_STANDS_OUT * chance, _CROWDED))
    return [GroupLead(each.view_id, each.score, query.mirrored) for each in best if each.score > least]
