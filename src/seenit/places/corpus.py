"""The learned pictures as arrays, from which everything that a query reads is derived."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array

from seenit.jit.arrays import F32, I64, Bool
from seenit.places.graph import N_EVENTS, SETS, STARTS, Graph
from seenit.places.index import LEAST_PICTURES
from seenit.places.language import Estimates
from seenit.places.records import Normalisation
from seenit.places.sequence import NEAR_FRAMES

STRETCH = 10  # frames that are sampled together, so that each keeps its neighbours
_DENSE_EVENTS = 4096  # sets up to this size are multiplied as dense matrices


@dataclass(frozen=True, eq=False)
class Corpus:
    """N documents. A route's frames are consecutive."""

    counts: csr_array  # (N, events)
    rows: I64  # (N,) each one's row among all learned pictures
    places: I64  # (N,)
    routes: I64  # (N,) -1 for a picture that is on none

    @classmethod
    def of(cls, graphs: Sequence[Graph], places: I64, routes: I64) -> "Corpus":
        starts = np.cumsum([0] + [len(graph.events) for graph in graphs], dtype=np.int32)
        events = np.concatenate([graph.events for graph in graphs])
        values = np.concatenate([graph.counts for graph in graphs])
        counts = csr_array((values, events, starts), shape=(len(graphs), N_EVENTS))
        return cls(counts, np.arange(len(graphs)), places, routes)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: I64) -> "Corpus":
        return Corpus(self.counts[chosen], self.rows[chosen], self.places[chosen], self.routes[chosen])

    def graph(self, document: int) -> Graph:
        span = slice(*self.counts.indptr[document : document + 2])
        return Graph(self.counts.indices[span].astype(np.int32), self.counts.data[span])

    def sample(self, limit: int, rng: np.random.Generator) -> "Corpus":
        """Return up to `limit` documents, in short runs that are taken from each place and route in turn."""
        if len(self) <= limit:
            return self
        groups = np.where(self.routes >= 0, self.routes, -1 - self.places)
        runs = ranks_within(groups) // np.where(self.routes >= 0, STRETCH, LEAST_PICTURES)
        turns = np.where(self.routes >= 0, rng.permutation(runs.max() + 1)[runs], runs)
        return self[np.sort(np.argsort(turns, kind="stable")[:limit])]

    def merged(self, n_places: int) -> "Corpus":
        """Return a document for each place, with the summed counts of its pictures."""
        ones, places = np.ones(len(self), np.float32), np.arange(n_places)
        members = csr_array((ones, (self.places, np.arange(len(self)))), shape=(n_places, len(self)))
        return Corpus(members @ self.counts, np.full(n_places, -1), places, np.full(n_places, -1))

    def right_for(self, queries: "Corpus") -> Bool:
        """Return (M, N): whether each document shows each query's place, itself left out.

        Where a route's frame is a place of its own, the frames next to it stand in.
        """
        apart = np.abs(queries.rows[:, None] - self.rows)
        same = (queries.places[:, None] == self.places) & (apart > 0)
        on_route = (queries.routes[:, None] == self.routes) & (self.routes >= 0)
        return np.where(
            same.any(axis=1, keepdims=True), same, on_route & (apart > 0) & (apart <= NEAR_FRAMES)
        )

    def estimates(self, normalisation: Normalisation = "joint") -> Iterator[Estimates]:
        """Yield the probabilities of each set in turn."""
        by_event = self.counts.tocsc()
        for number, each in enumerate(SETS):
            counts = by_event[:, STARTS[number] : STARTS[number + 1]]
            if normalisation == "pair" and each.relation in ("left of", "top of"):
                other = number + (1 if each.relation == "left of" else -1)
                yield Estimates.pair(counts, counts + by_event[:, STARTS[other] : STARTS[other + 1]])
            else:
                yield Estimates.joint(counts)


def ranks_within(groups: I64) -> I64:
    """Return, for each element, how many of its group come before it."""
    order, ranks = np.argsort(groups, kind="stable"), np.empty_like(groups)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def summed_gains(shares: csc_array, gains: csc_array) -> F32:
    """Return (M, N): what each of M queries gains from each of N documents, within one set of events."""
    if shares.shape[1] <= _DENSE_EVENTS:
        return shares.toarray() @ gains.toarray().T
    return (shares @ gains.T).toarray()
