"""A closer look at a large still in which nothing was found, for things too small to show at first.

The photo is shortlisted tile by tile, at several times the usual resolution. Only the views that stand out
are placed. Each placement is then searched like a box that the user drew round it, rivals and all.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seenit.codes.query import Query
from seenit.codes.tiling import Tiling
from seenit.features.geometry import lie_on
from seenit.index.snapshot import IndexSnapshot
from seenit.media.formats import MIN_SIDE
from seenit.media.photos import MAX_SIDE, Box, Photo
from seenit.search.attempts import shortlist_for
from seenit.search.decide import Decision, decide
from seenit.search.finding import find
from seenit.verify.judge import judge_of
from seenit.verify.match import Match
from seenit.verify.things import is_keyframe
from seenit.verify.verifier import Verifier

_LEAST_GAIN = 2.0  # in resolution, for which another look is worth its time
_PIXELS = 3_000_000  # to which the photo is reduced, so that the cost is the same for any larger one
_OVERLAP = 0.1  # of a tile
_FEATURES = 2500  # of a tile: a small thing has only fine ones, which rank low
_LEADS = 2  # of each tile's shortlist
_PATIENCE = 6  # leads in a row that come to nothing
_KINSHIP = -1.0  # from which a placement is searched
_SMALL = 0.35  # of the photo's longer side; a larger thing was seen well enough, and gets no second chance
_MARGIN = 0.2  # of a thing's side, round it
_BAR = 1.5  # odds: many places are tried, so each must be surer than a whole photo need be
_MOST_BOXES = 12


def look_closer(query: Query, snapshot: IndexSnapshot, wanted: int) -> list[tuple[Decision, Query]]:
    """Return the verdict on each place that shows an item, surest first, with the features it refers to."""
    photo = query.photo
    if photo is None or not photo.is_still or not snapshot.segments:
        return []
    reduction = max(1.0, math.sqrt(photo.region[2] * photo.region[3] / _PIXELS))
    if max(photo.region[2:]) / MAX_SIDE < _LEAST_GAIN * reduction:
        return []
    places: list[tuple[Decision, Query]] = []
    sharp = None
    for box in _boxes(photo.held(reduction), reduction, snapshot):
        sharp = sharp or photo.held(reduction / 2)
        found = find(Query.in_colour(sharp.part(box), snapshot.model), snapshot, wanted)
        stills = [match for match in found.attempts if not is_keyframe(match.reference.view)]
        decision = decide(stills, judge_of(snapshot.model))
        if any(match.odds >= _BAR for match in decision.matches) and not any(
            _is_same_place(decision.matches[0], other.matches[0]) for other, _ in places
        ):
            places.append((decision, replace(found.query, region=query.region)))
    return sorted(places, key=lambda place: -place[0].matches[0].score)


def _boxes(photo: Photo, reduction: float, snapshot: IndexSnapshot) -> Iterator[Box]:
    """Yield a box round each small thing that may be an item, likeliest first."""
    left, top, width, height = map(int, photo.region)
    side, leads = MAX_SIDE * reduction, []
    for x, y, *size in Tiling.of_squares((width, height), side, _OVERLAP * side).regions:
        tile = Query.from_photo(photo.part((left + x, top + y, size[0], size[1])), snapshot.model, _FEATURES)
        tile = replace(tile, pyramid=None, photo=None, descriptors=None)  # placing needs none of them
        leads += [(candidate, tile) for candidate in shortlist_for(tile, snapshot, _LEADS)[:_LEADS]]
    boxes: list[Box] = []
    failures = 0
    for candidate, tile in sorted(leads, key=lambda lead: -lead[0].score):
        (reference,) = snapshot.references([candidate.view_id])
        failures += 1
        for match in Verifier(tile, snapshot.model).verify(reference, closely=False):
            if match.kinship < _KINSHIP or is_keyframe(reference.view):
                continue
            failures = 0
            corners = match.corners
            box = _around(corners, photo.region)
            if box and not any(_holds(other, corners.mean(0)) for other in boxes):
                boxes.append(box)
                yield box
        if failures >= _PATIENCE or len(boxes) >= _MOST_BOXES:
            return


def _is_same_place(match: Match, other: Match) -> bool:
    middle = match.corners.mean(0, keepdims=True)
    return bool(lie_on(middle, other.query_from_item, other.reference.codes.size)[0])


def _around(corners: np.ndarray, region: Box) -> Box | None:
    """Return a box with a margin, inside the region, if the corners are those of a small thing."""
    extent = np.ptp(corners, axis=0).max()
    low = np.maximum(corners.min(0) - _MARGIN * extent, region[:2])
    high = np.minimum(corners.max(0) + _MARGIN * extent, np.add(region[:2], region[2:]))
    if not (extent <= _SMALL * max(region[2:]) and (high - low).min() > 2 * MIN_SIDE):
        return None
    return low[0], low[1], high[0] - low[0], high[1] - low[1]


def _holds(box: Box, point: np.ndarray) -> bool:
    """Say whether a point lies in the middle of a box, where the thing is."""
    half = np.divide(box[2:], 2)
    return bool((np.abs(point - box[:2] - half) < half / (1 + 2 * _MARGIN)).all())
