"""Query likelihood with Jelinek-Mercer smoothing, scored through postings.

Within one set of events, P(e|d) = (1 - λ) P_d(e) + λ P_D(e) for a document d of the collection D. So

    log P(e|d) / P_D(e) = log λ + log(1 + (1 - λ) P_d(e) / (λ P_D(e)))

of which the first term is the same for all documents, and the second, the *gain*, is 0 unless d holds e.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from seenit.jit.arrays import F32, I32, I64, U16, read_only
from seenit.jit.kernels import kernel
from seenit.places.graph import Graph

if TYPE_CHECKING:
    from scipy.sparse import csc_array


@dataclass(frozen=True, eq=False)
class Estimates:
    """The unsmoothed probabilities of one set's E events."""

    documents: "csc_array"  # (N, E) P_d
    collection: F32  # (E,) P_D

    @classmethod
    def joint(cls, counts: "csc_array") -> Self:
        """Normalise (N, E) counts over all of a set's events."""
        totals = np.bincount(counts.indices, counts.data, counts.shape[0]).astype(np.float32)
        overall = counts.sum(axis=0)
        return cls(_refilled(counts, counts.data / totals[counts.indices]), overall / max(overall.sum(), 1))

    @classmethod
    def pair(cls, counts: "csc_array", all_labels: "csc_array") -> Self:
        """Normalise each pair of concepts over its relations, whose counts sum to `all_labels`."""
        shares = counts.multiply(_refilled(all_labels, 1 / all_labels.data)).tocsc()
        return cls(shares, counts.sum(axis=0) / np.maximum(all_labels.sum(axis=0), 1))

    def gains(self, smoothing: float) -> "csc_array":
        """Return the (N, E) gains for λ = `smoothing`."""
        background = np.repeat(self.collection.astype(np.float32), np.diff(self.documents.indptr))
        return _refilled(self.documents, gain(self.documents.data, background, smoothing))


def gain(document: F32, collection: F32, smoothing: float | F32) -> F32:
    """Return the gains of events with these P_d and P_D."""
    return np.log1p(np.float32((1 - smoothing) / smoothing) * document / collection)


def _refilled(matrix: "csc_array", values: F32) -> "csc_array":
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """For each event, the documents that hold it."""

    starts: I64  # (events + 1,) where each event's postings begin
    documents: U16  # (postings,)
    gains: F32  # (postings,) times their set's weight
    penalties: F32  # (events,) log λ times the set's weight; 0 for an event that no document holds

    @classmethod
    def of(cls, sets: Iterable[tuple[Estimates, float, float]]) -> Self:
        """Index sets of events, in order, each with its λ and its weight."""
        columns = []
        for estimates, smoothing, weight in sets:
            gains = estimates.gains(smoothing)
            lengths = np.diff(gains.indptr)
            penalties = np.float32(weight * np.log(smoothing)) * (lengths > 0)
            columns.append(
                (lengths, gains.indices.astype(np.uint16), np.float32(weight) * gains.data, penalties)
            )
        lengths, *arrays = (np.concatenate(column) for column in zip(*columns, strict=True))
        return cls(np.append(0, np.cumsum(lengths, dtype=np.int64)), *arrays)

    def rarest(self, query: Graph, budget: int) -> Graph:
        """Leave out the commonest events, which tell least, so as to read at most `budget` postings."""
        lengths = self.starts[query.events + 1] - self.starts[query.events]
        if lengths.sum() <= budget:
            return query
        ascending = np.sort(lengths)
        return query[lengths < ascending[np.searchsorted(np.cumsum(ascending), budget, "right")]]

    def log_ratios(self, query: Graph, n_documents: int) -> F32:
        """Return log P(query|d) - log P(query|D) for each document, summed over sets with their weights."""
        events, counts = query.events, query.counts
        ratios = np.zeros(1 << 16, np.float32)  # room for any 16 bits, even those of a damaged file
        starts, documents, gains = read_only(self.starts), read_only(self.documents), read_only(self.gains)
        _add_gains(events, counts, starts, documents, gains, ratios)
        return ratios[:n_documents] + (counts * self.penalties[events]).sum()


@kernel(fastmath=True)
def _add_gains(events: I32, counts: F32, starts: I64, documents: U16, gains: F32, ratios: F32) -> None:
    for at in range(len(events)):
        first, last, count = starts[events[at]], starts[events[at] + 1], counts[at]
        holders, values = documents[first:last], gains[first:last]
        for posting in range(len(holders)):
            ratios[holders[posting]] += count * values[posting]
