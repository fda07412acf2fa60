"""From descriptions to an answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.arrays import F32, F64, I64
from seenit.places.atlas import Atlas, best_of
from seenit.places.describing import Description
from seenit.places.records import Candidate, LocateOptions, Location
from seenit.places.sequence import NEAR_FRAMES, Belief
from seenit.search.query import Query

Verify = Callable[[Query, Sequence[int]], dict[int, int]]
"""Returns the inliers of those of the pictures, given by id, in which the photo engine finds the query."""

_VERIFIED = 3  # pictures of the best scores, and as many of the likeliest graphs
_EXPECTED = 32  # pictures that a sequence adds to the shortlist
_MAPPED = ("gradients", "shapes", "outlines", "edges", "sampled colour", "patch colour", "objects")


@dataclass(frozen=True, eq=False)
class Evidence:
    scores: F32  # (N,) for each learned picture
    inliers: dict[int, int]  # by id


def weigh(atlas: Atlas, description: Description, verify: Verify, expected: I64 | None = None) -> Evidence:
    shares = description.graph.shares()
    likelihoods = atlas.likelihoods(shares)
    matches = atlas.matches(likelihoods, description.layout, description.signature, expected=expected)
    scores = atlas.scores(atlas.readout(shares), matches, atlas.scale.blend)
    if description.local is None or atlas.method != "auto":
        return Evidence(scores, {})
    rows = np.union1d(best_of(scores, _VERIFIED), best_of(likelihoods, _VERIFIED))
    ids = atlas.ids[rows].tolist()
    inliers = verify(description.local, ids)
    scores[rows] += atlas.scale.spread * np.log2(1 + np.array([inliers.get(each, 0) for each in ids]) / 4)
    return Evidence(scores, inliers)


def locate(
    atlas: Atlas, descriptions: Iterable[Description], verify: Verify, options: LocateOptions
) -> Location:
    """Answer for one picture, or for several of one place, whose scores are averaged."""
    pictures, places = np.zeros(len(atlas.ids), np.float32), np.zeros(len(atlas.names), np.float32)
    peaks, blank, inliers, maps = [], True, dict[int, int](), dict[str, list[list[int]]]()
    for description in descriptions:
        evidence = weigh(atlas, description, verify)
        pictures, places = pictures + evidence.scores, places + atlas.pooled(evidence.scores)
        peaks.append(float(evidence.scores.max()))
        blank = blank and description.blank
        inliers |= evidence.inliers
        maps = maps or _maps(description, options)
    if atlas.method == "pictures":  # as published: one document must explain the whole group
        places = atlas.pooled(pictures)
    candidates = _candidates(atlas, places / len(peaks), Evidence(pictures, inliers), options.top)
    best = candidates[0]
    # The threshold was set on each picture's own best score, which a group's shared best falls short of.
    shortfall = sum(peaks) / len(peaks) - best.score
    threshold = atlas.scale.threshold - shortfall if options.threshold is None else options.threshold
    known = best.score >= threshold and not blank
    return Location(
        best.place if known else None, best.place, best.score, threshold, candidates, concepts=maps
    )


def follow(atlas: Atlas, description: Description, verify: Verify, options: LocateOptions) -> Location:
    """Answer for the next frame of a sequence. Scores are probabilities."""
    belief = Belief(atlas, options.trail or "")
    evidence = weigh(atlas, description, verify, belief.expected(_EXPECTED))
    chances, trail = belief.update(None if description.blank else evidence.scores)
    of_places = np.bincount(atlas.places, chances, len(atlas.names))
    candidates = list(_candidates(atlas, of_places, evidence, options.top))
    best = candidates[0]
    here = min(_chance_near(atlas, chances, int(of_places.argmax())), 1)
    candidates[0] = replace(best, score=here)
    threshold = 0.5 if options.threshold is None else options.threshold
    place, maps = best.place if here >= threshold else None, _maps(description, options)
    return Location(place, best.place, here, threshold, tuple(candidates), concepts=maps, trail=trail)


def _chance_near(atlas: Atlas, chances: F64, place: int) -> float:
    """Return the chance of being at a place, or within a few frames of it on a route."""
    rows = np.flatnonzero(atlas.places == place)
    near = np.clip(rows[:, None] + np.arange(-NEAR_FRAMES, NEAR_FRAMES + 1), *atlas.reach[:, rows, None])
    return float(chances[np.unique(near)].sum())


def _candidates(atlas: Atlas, of_places: np.ndarray, evidence: Evidence, top: int) -> tuple[Candidate, ...]:
    places = best_of(of_places, top)
    rows = np.flatnonzero(np.isin(atlas.places, places))
    rows = rows[np.argsort(evidence.scores[rows], kind="stable")]
    # A place's best picture comes last, and so is the one that is kept.
    pictures = dict(zip(atlas.places[rows].tolist(), atlas.ids[rows].tolist(), strict=True))
    return tuple(
        Candidate(
            atlas.names[each], float(of_places[each]), pictures[each], evidence.inliers.get(pictures[each], 0)
        )
        for each in places.tolist()
    )


def _maps(description: Description, options: LocateOptions) -> dict[str, list[list[int]]]:
    return {
        name: description.grids[name].tolist()
        for name in _MAPPED
        if options.concepts and name in description.grids
    }
