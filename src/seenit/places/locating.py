"""From descriptions to an answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.codes.query import Query
from seenit.jit.arrays import F32, F64, I64, Bool
from seenit.places.describing import Description
from seenit.places.index import PlaceIndex, best_of
from seenit.places.records import Candidate, LocateOptions, Location
from seenit.places.sequence import NEAR_FRAMES, Belief

Verify = Callable[[Query, Sequence[int]], dict[int, int]]
"""Returns the inliers of those of the pictures, given by id, in which the photo engine finds the query."""

Answer = tuple[Location, float]
"""A location, and the row of its picture; on a route, it may lie between two."""

_VERIFIED = 3  # geometric verification takes this many pictures by score, and as many by likelihood
_RIVALS = 2  # and on a route, this many from elsewhere
_SIGHT = 15  # frames, beyond which a route seldom shows the same things
_EXPECTED = 32  # pictures that a sequence adds to the shortlist
_MAPPED = ("gradients", "shapes", "outlines", "edges", "sampled colour", "patch colour", "objects")


@dataclass(frozen=True, eq=False)
class Evidence:
    scores: F32  # (N,) for each learned picture
    inliers: dict[int, int]  # by id


def weigh(
    index: PlaceIndex, description: Description, verify: Verify, expected: I64 | None = None
) -> Evidence:
    shares = description.graph.shares()
    likelihoods = index.likelihoods(shares)
    matches = index.matches(
        likelihoods, description.layout, description.signature, None, expected, description.negative
    )
    scores = index.scores(index.readout(shares), matches, index.scale.blend)
    if description.local is None or index.method != "auto":
        return Evidence(scores, {})
    rows = np.union1d(best_of(scores, _VERIFIED), best_of(likelihoods, _VERIFIED))
    if index.routes[best := int(scores.argmax())] >= 0:
        rivals = np.flatnonzero(_apart(index, best, np.arange(len(scores))))
        rows = np.union1d(rows, rivals[best_of(scores[rivals], _RIVALS)])
    ids = index.ids[rows].tolist()
    inliers = verify(description.local, ids)
    support = np.log2(1 + np.array([inliers.get(each, 0) for each in ids]) / 4)
    # What also matches far along the route is a fitting, such as a door or a tile, and tells no place.
    common = support[_apart(index, int(rows[support.argmax()]), rows)].max(initial=0)
    scores[rows] += index.scale.spread * np.maximum(support - common, 0)
    return Evidence(scores, inliers)


def _apart(index: PlaceIndex, row: int, rows: I64) -> Bool:
    """Mark those of `rows` that are other places on the same route as `row`, and out of its sight."""
    on_route = (index.routes[rows] == index.routes[row]) & (index.routes[row] >= 0)
    return on_route & (np.abs(rows - row) > _SIGHT) & (index.places[rows] != index.places[row])


def locate(
    index: PlaceIndex, descriptions: Iterable[Description], verify: Verify, options: LocateOptions
) -> Answer:
    """Answer for one picture, or for several of one place, whose scores are averaged."""
    pictures, places = np.zeros(len(index.ids), np.float32), np.zeros(len(index.names), np.float32)
    peaks, blank, inliers, maps = [], True, dict[int, int](), dict[str, list[list[int]]]()
    for description in descriptions:
        evidence = weigh(index, description, verify)
        pictures, places = pictures + evidence.scores, places + index.pooled(evidence.scores)
        peaks.append(float(evidence.scores.max()))
        blank = blank and description.blank
        inliers |= evidence.inliers
        maps = maps or _maps(description, options)
    if index.method == "pictures":  # as published: one document must explain the whole group
        places = index.pooled(pictures)
    candidates = _candidates(index, places / len(peaks), Evidence(pictures, inliers), options.top)
    best = candidates[0]
    # The threshold was calibrated on single pictures. A group's mean is lower, so it is lowered as much.
    shortfall = sum(peaks) / len(peaks) - best.score
    threshold = index.scale.threshold - shortfall if options.threshold is None else options.threshold
    known = best.score >= threshold and not blank
    location = Location(
        best.place if known else None, best.place, best.score, threshold, candidates, concepts=maps
    )
    return location, _centroid(index, int(np.flatnonzero(index.ids == best.picture)[0]), pictures)


def _centroid(index: PlaceIndex, row: int, weights: np.ndarray) -> float:
    """Return where (N,) `weights` centre round a row of a route, taking as many frames before as after."""
    first, last = index.reach[:, row] if index.routes[row] >= 0 else (row, row)
    frames = min(NEAR_FRAMES, row - first, last - row)
    offsets = np.arange(-frames, frames + 1)
    heights = weights[row + offsets] - weights[row + offsets].min()
    return row + float(np.clip(offsets @ heights / max(heights.sum(), 1e-9), -1, 1))


def follow(index: PlaceIndex, description: Description, verify: Verify, options: LocateOptions) -> Answer:
    """Answer for the next frame of a sequence. Scores are probabilities."""
    belief = Belief(index, options.trail or "")
    evidence = weigh(index, description, verify, belief.expected(_EXPECTED))
    chances, trail = belief.update(None if description.blank else evidence.scores)
    of_places = np.bincount(index.places, chances, len(index.names))
    candidates = list(_candidates(index, of_places, evidence, options.top))
    best = candidates[0]
    here = min(_chance_near(index, chances, int(of_places.argmax())), 1)
    candidates[0] = replace(best, score=here)
    threshold = 0.5 if options.threshold is None else options.threshold
    place, maps = best.place if here >= threshold else None, _maps(description, options)
    location = Location(place, best.place, here, threshold, tuple(candidates), concepts=maps, trail=trail)
    own = np.flatnonzero(index.places == of_places.argmax())
    likeliest = own[np.lexsort((evidence.scores[own], chances[own] * (index.routes[own] >= 0)))[-1]]
    # The filter knows whole frames only, so the frame's own scores have an equal say in the fraction.
    return location, sum(_centroid(index, int(likeliest), each) for each in (chances, evidence.scores)) / 2


def _chance_near(index: PlaceIndex, chances: F64, place: int) -> float:
    """Return the chance of being at a place, or within a few frames of it on a route."""
    rows = np.flatnonzero(index.places == place)
    near = np.clip(rows[:, None] + np.arange(-NEAR_FRAMES, NEAR_FRAMES + 1), *index.reach[:, rows, None])
    return float(chances[np.unique(near)].sum())


def _candidates(
    index: PlaceIndex, of_places: np.ndarray, evidence: Evidence, top: int
) -> tuple[Candidate, ...]:
    places = best_of(of_places, top)
    rows = np.flatnonzero(np.isin(index.places, places))
    rows = rows[np.argsort(evidence.scores[rows], kind="stable")]
    # A place's best picture comes last, and so is the one that is kept.
    pictures = dict(zip(index.places[rows].tolist(), index.ids[rows].tolist(), strict=True))
    return tuple(
        Candidate(
            index.names[each], float(of_places[each]), pictures[each], evidence.inliers.get(pictures[each], 0)
        )
        for each in places.tolist()
    )


def _maps(description: Description, options: LocateOptions) -> dict[str, list[list[int]]]:
    return {
        name: description.grids[name].tolist()
        for name in _MAPPED
        if options.concepts and name in description.grids
    }
