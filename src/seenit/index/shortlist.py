"""The first step of a search: the views most worth verifying, by votes from the inverted file.

Votes get burstiness weighting (Jégou, Douze and Schmid 2009), and the best views are then scored by weak
geometric consistency (the same authors, 2008).
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.index.probes import ProbePlan
from seenit.index.scan import VOTE, list_lengths, scan
from seenit.jit.arrays import F32, I32, I64
from seenit.jit.kernels import kernel

if TYPE_CHECKING:
    from seenit.index.snapshot import IndexSegment

_BURST = 0.7  # how strongly a feature is discounted for its popularity
_DAMP = 0.05  # the popularity below which that stops mattering
_NORM = 0.3  # how strongly a view is discounted for its number of features
# Most pictures are upright, so a peak counts for less if it turns the view. The last window lies about 0°.
_TURN_PRIOR = np.array([0.85, *[0.7] * 13, 0.85, 1], np.float32)
_FINALISTS = 200  # views of each segment that are scored by weak geometric consistency


@dataclass(frozen=True)
class CandidateView:
    view_id: int
    score: float


@dataclass(frozen=True, eq=False)
class Votes:
    """What the V views of one segment of the index say of a probe plan."""

    view_ids: I64  # (V,)
    sizes: I32  # (V,) their features
    votes: Annotated[np.ndarray, VOTE]  # each feature's best match in each view
    popularity: F32  # (N,) the weight of each feature's votes; over all segments, the collection's
    n_read: int  # postings

    @classmethod
    def cast(cls, plan: ProbePlan, segment: "IndexSegment", without: Collection[int] = ()) -> "Votes":
        postings, allowed = segment.postings, segment.allowed
        if without:
            allowed = allowed & ~np.isin(postings.view_ids, np.array(list(without)))
        return cls(postings.view_ids, postings.sizes, *scan(plan, postings, allowed, segment.checksums))

    def finalists(self, popularity: F32, count: int) -> "Votes":
        """Keep only the views with the most votes: `count`, and more. A shard sends only these."""
        rows, totals = _total_votes(self.votes, _burstiness_weights(popularity), len(self.view_ids))
        if len(rows) > (most := max(count, _FINALISTS)):
            rows = rows[np.argpartition(-totals * _length_norm(self.sizes[rows]), most)[:most]]
        votes = _votes_for(self.votes, rows, len(self.view_ids))
        return replace(self, view_ids=self.view_ids[rows], sizes=self.sizes[rows], votes=votes)

    def best(self, popularity: F32, count: int) -> list[CandidateView]:
        """Return the segment's best views. With one `popularity`, scores compare across segments."""
        few = self.finalists(popularity, count)
        scores = _weak_geometric_consistency(
            few.votes, _burstiness_weights(popularity), len(few.view_ids)
        ) * _length_norm(few.sizes)
        order = np.argsort(few.view_ids, kind="stable")
        order = order[np.argsort(-scores[order], kind="stable")[:count]]
        return [CandidateView(int(few.view_ids[row]), float(scores[row])) for row in order]


def shortlist(
    query: Query,
    segments: Sequence["IndexSegment"],
    vocabulary: Vocabulary,
    count: int,
    without: Collection[int] = (),
) -> list[CandidateView]:
    """Return up to `count` views, best first, leaving out the ids in `without`."""
    plan = plan_for(query, segments, vocabulary, count_postings(segments))
    return elect([Votes.cast(plan, segment, without) for segment in segments], count)


def plan_for(
    query: Query, segments: Sequence["IndexSegment"], vocabulary: Vocabulary, n_postings: int
) -> ProbePlan:
    """Plan the search of `segments`, which are all or a shard of a collection with `n_postings`."""
    plan = ProbePlan.of(query, vocabulary, n_postings)
    lengths = np.zeros(len(plan.words), np.int64)
    for segment in segments:
        lengths += list_lengths(plan.words, segment.postings, segment.checksums)
    return plan.wary_of_crowds(lengths, count_postings(segments) / vocabulary.n_words)


def count_postings(segments: Sequence["IndexSegment"]) -> int:
    return sum(len(segment.postings.entries) for segment in segments)


def elect(polls: Sequence[Votes], count: int) -> list[CandidateView]:
    """Return the best `count` views of all the segments that voted on one plan, wherever they lie."""
    if not polls:
        return []
    popularity = np.zeros_like(polls[0].popularity)
    for poll in polls:
        popularity += poll.popularity
    candidates = [candidate for poll in polls for candidate in poll.best(popularity, count)]
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.view_id))[:count]


def _burstiness_weights(popularity: F32) -> F32:
    """Discount bursts across views: a feature that matches many of them says little about any."""
    return ((popularity + _DAMP) ** -_BURST).astype(np.float32)


def _length_norm(sizes: I32) -> np.ndarray:
    """A view with more features collects more votes by chance."""
    return (np.maximum(sizes, 100).astype(np.float32) / 1000) ** -_NORM


@kernel
def _total_votes(votes: np.ndarray, weights: F32, n_views: int) -> tuple[I64, F32]:
    """Return the rows that have votes, and their totals."""
    places = np.zeros(n_views, np.int32)
    rows, totals, count = np.empty(len(votes), np.int64), np.zeros(len(votes), np.float32), 0
    for vote in votes:
        if places[vote.row] == 0:
            rows[count] = vote.row
            count += 1
            places[vote.row] = count
        totals[places[vote.row] - 1] += vote.weight * weights[vote.feature]
    return rows[:count], totals[:count]


@kernel
def _votes_for(votes: np.ndarray, rows: I64, n_views: int) -> np.ndarray:
    """Return the votes for `rows`, which are numbered anew."""
    places = np.zeros(n_views, np.int32)
    for place, row in enumerate(rows):
        places[row] = place + 1
    kept, count = np.empty(len(votes), VOTE), 0
    for vote in votes:
        kept[count] = vote
        kept[count].row = places[vote.row] - 1
        count += places[vote.row] > 0
    return kept[:count]


@kernel
def _weak_geometric_consistency(votes: np.ndarray, weights: F32, n_views: int) -> F32:
    """Return the peak of each view's histogram of rotation and scale change, over 45° and two octaves."""
    grids = np.zeros((n_views, 257 + 16), np.float32)
    for vote in votes:
        grids[vote.row, vote.pose] += vote.weight * weights[vote.feature]
    scores = np.zeros(n_views, np.float32)
    for row, grid in enumerate(grids):
        for cell in range(16):
            grid[256 + cell] = grid[cell]  # turns wrap round
        best = np.float32(0)
        for cell in range(256):
            peak = grid[cell] + grid[cell + 1] + grid[cell + 16] + grid[cell + 17]
            best = max(best, _TURN_PRIOR[cell >> 4] * peak)
        scores[row] = best
    return scores
