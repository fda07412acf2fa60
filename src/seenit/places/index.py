"""What a query reads: the learned pictures, indexed, and how it scores against each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seenit.hashing.hamming import hamming_distances
from seenit.jit.arrays import F32, I64, U8, U64, Bool
from seenit.places.familiarity import Familiarity
from seenit.places.graph import Graph
from seenit.places.language import LanguageModel
from seenit.places.layout import Layouts
from seenit.places.records import Method

_SHORTLIST = 128  # pictures whose layouts are compared
_POSTINGS = 1_000_000  # read at most, to make the shortlist
_UNRELATED = np.linspace(0.043, 0.083, 8)  # typical agreements of unrelated layouts: a prior for few pictures
_DEVIATIONS = 0.007, 0.022  # bounds on their deviation, which a shortlist of true matches would inflate
_GRAPH_WEIGHT = 0.08  # of one standard deviation of the graph's likelihood, in a match
_MOST_READOUTS = 500  # places; with more, the training sample holds too few pictures of each
LEAST_PICTURES = 3  # that a place needs for the readout to generalise from them
RIDGE = 0.3  # of the readout's regression


@dataclass(frozen=True)
class ScoreScale:
    """What scores mean in one index."""

    blend: float = 1.0  # the weight of a picture's match beside its place's readout
    threshold: float = 1.2  # the least score of a known place
    typical: float = 0.78  # the best score of a place that was never learned: its median
    spread: float = 0.2  # and its standard deviation


@dataclass(frozen=True, eq=False)
class Fit:
    """What tuning and indexing found, as far as it takes to add a few pictures without them."""

    totals: F32  # (events,) the counts of all indexed pictures
    smoothing: F32  # (sets,)
    weights: F32  # (sets,) in the language model
    readout_weights: F32  # (sets,)
    mean_gains: F32  # (dense events,)


@dataclass(frozen=True, eq=False)
class Recent:
    """The K pictures that were learned since the rest were indexed."""

    rows: I64  # (K,) ascending
    gains: F32  # (events, K) times their set's weight


@dataclass(frozen=True, eq=False)
class PlaceIndex:
    """N pictures of P places. A route's frames are consecutive."""

    names: list[str]  # (P,)
    ids: I64  # (N,)
    places: I64  # (N,)
    routes: I64  # (N,) -1 for a picture that is on none
    signatures: U8  # (N, 96), or (N, 0) without DINOv2
    layouts: Layouts
    method: Method
    language: LanguageModel  # of places for the method `places`, otherwise of pictures
    readout_places: I64  # (C,)
    readout_table: F32  # (dense events + 1, C)
    scale: ScoreScale
    fit: Fit
    familiarity: Familiarity | None  # if there is a readout
    familiar_places: I64  # those of `readout_places` that it was fitted on: all but recent ones
    recent: Recent | None = None

    def likelihoods(self, shares: Graph) -> F32:
        """Return (N,) log-likelihood ratios of a query for each picture, or for its place as a whole."""
        if self.method == "places":
            return self.language.log_ratios(shares, len(self.names))[self.places]
        if self.method == "auto":
            shares = self.language.rarest(shares, _POSTINGS)
        ratios = self.language.log_ratios(shares, len(self.ids))
        if self.recent is None:
            return ratios
        rows, count = self.recent.rows, len(self.recent.rows)
        # The last documents have no postings, and so hold the penalty that all pictures share.
        added = ratios[-count:] + shares.counts @ self.recent.gains[shares.events]
        return np.insert(ratios[:-count], rows - np.arange(count), added)

    def matches(
        self,
        likelihoods: F32,
        layout: U64,
        signature: U8 | None,
        allowed: Bool | None = None,
        expected: I64 | None = None,
        negative: U64 | None = None,
    ) -> F32:
        """Return (N,) how far each picture stands out as a view of the same things as the query.

        About 0 is unrelated, and 1 is a layout that agrees four standard deviations better than most.
        Pictures that are not `allowed` get -inf, and the `expected` ones are compared however unlikely.
        """
        rows = np.arange(len(self.ids)) if allowed is None else np.flatnonzero(allowed)
        matches = np.full(len(self.ids), -np.inf, np.float32)
        if self.method != "auto":
            matches[rows] = likelihoods[rows]
            return matches
        hints = (
            _GRAPH_WEIGHT * (likelihoods[rows] - likelihoods[rows].mean()) / (likelihoods[rows].std() + 1e-6)
        )
        if signature is not None and self.signatures.size:
            distances = hamming_distances(signature, self.signatures)[rows] / (4 * len(signature))
            # Measured from the 10th percentile, since some signatures are near even an unknown place.
            hints += np.quantile(distances, 0.1) - distances
        matches[rows] = hints
        likeliest = rows[best_of(hints, _SHORTLIST)]
        compared = likeliest if expected is None else np.append(likeliest, np.setdiff1d(expected, likeliest))
        agreement = self.layouts.agreement(layout, compared, negative, self.mostly_routes)
        # Scores are z-normalised for each query, since a change of light lowers all agreements.
        usual, deviation = median_and_deviation(np.append(agreement[: len(likeliest)], _UNRELATED))
        matches[compared] += np.maximum(agreement - usual, 0) / (4 * np.clip(deviation, *_DEVIATIONS))
        return matches

    def readout(self, shares: Graph) -> F32:
        """Return (C,) the scores of `readout_places`."""
        dense = np.searchsorted(shares.events, len(self.readout_table) - 1)
        rows = self.readout_table[shares.events[:dense]]
        readout = np.einsum("e,ec->c", shares.counts[:dense], rows) + self.readout_table[-1]
        if self.familiarity is None:
            return readout
        familiarities = readout.copy()
        familiarities[np.searchsorted(self.readout_places, self.familiar_places)] = self.familiarity(shares)
        return levelled(readout, familiarities)

    def scores(self, readout: F32, matches: F32, blend: float) -> F32:
        """Return (N,) each picture's match added to its place's readout."""
        of_places = np.zeros(len(self.names), np.float32)
        of_places[self.readout_places] = readout
        return of_places[self.places] + np.float32(blend) * matches

    def pooled(self, scores: F32) -> F32:
        """Return (P,) the best of each place's (N,) `scores`."""
        best = np.full(len(self.names), -np.inf, np.float32)
        np.maximum.at(best, self.places, scores)
        return best

    @cached_property
    def mostly_routes(self) -> bool:
        return bool(np.mean(self.routes >= 0) > 0.5)

    @cached_property
    def reach(self) -> I64:
        """(2, N): the first and last frame of each picture's route, or twice its place's first picture."""
        groups = np.where(self.routes >= 0, self.routes, -1 - self.places)
        _, first, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
        return np.stack([first[group], first[group] + (sizes[group] - 1) * (self.routes >= 0)])


def readout_places(places: I64, routes: I64) -> I64:
    """Return the places that get a column: all but a route's single frames, or none if that cannot help."""
    typical = np.flatnonzero(np.bincount(places) >= LEAST_PICTURES)
    columns = np.union1d(typical, places[routes < 0])
    return columns if len(typical) > 1 and len(columns) <= _MOST_READOUTS else columns[:0]


def levelled(readout: F32, familiarities: F32) -> F32:
    """Shift (..., C) readouts, which rank places, so that the first scores its familiarity."""
    return readout + np.take_along_axis(familiarities - readout, readout.argmax(axis=-1)[..., None], axis=-1)


def median_and_deviation(values: np.ndarray) -> tuple[np.float64, np.float64]:
    """The standard deviation is read from quantiles, so that a few true matches do not move it."""
    low, median, high = np.quantile(values, [0.16, 0.5, 0.84])
    return median, (high - low) / 2


def best_of(scores: np.ndarray, count: int) -> I64:
    """Return the positions of the `count` highest scores, highest first."""
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.lexsort((top, -scores[top]))]
