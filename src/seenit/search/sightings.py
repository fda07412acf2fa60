"""Where a match lies, as users are told it: the part of a hit that comes from the pixels."""

from dataclasses import dataclass

import numpy as np

from seenit.codes.query import Query
from seenit.features.geometry import carry_points, corners_of
from seenit.jit.arrays import F64
from seenit.records.results import Box, Point
from seenit.verify.match import Match

_AS_GOOD = 1.1  # times the homography's error, within which the perspective is taken for noise
_FEWEST_POINTS = 8


@dataclass(frozen=True, eq=False)
class Sighting:
    """The fields are those of `Hit`."""

    view: int
    score: float
    inliers: int
    mirrored: bool
    outline: list[Point]
    outline_in_item: list[Point]
    differences: list[Box]

    @classmethod
    def of(cls, match: Match, query: Query) -> "Sighting":
        (in_query, in_item), homography = paired_points(match, query), match.query_from_picture
        view, corners, far = match.reference.view, thing_corners(match), whole_placement(match, query)
        differences: list[Box] = []
        if match.comparison is not None:
            differences = match.comparison.differences(query.region)
        return cls(
            view.id,
            round(match.score, 2),
            len(in_query),
            match.mirrored,
            _outline(corners, far, in_item),
            _outline(corners_of(query.region), np.linalg.inv(homography), in_query),  # type: ignore[arg-type]
            differences,
        )


def thing_corners(match: Match) -> F64:
    """Return the (4, 2) corners of the thing in its whole picture or page."""
    outline, (width, height) = match.reference.view.outline, match.reference.picture_size
    return corners_of((0, 0, width, height)) if outline is None else _points(outline)


def whole_placement(match: Match, query: Query) -> F64:
    """Return the `query_from_picture` that places those corners best."""
    if match.reference.view.region is None:
        return match.query_from_picture
    in_query, in_item = paired_points(match, query)
    return _far_reaching(match.query_from_picture, in_item, in_query)


def paired_points(match: Match, query: Query) -> tuple[F64, F64]:
    """Return the (M, 2) matched points in the query, and in the whole picture or page."""
    region = match.reference.view.region  # a part's codes lie in its own frame
    in_item = match.reference.codes.keypoints.xy[match.item_rows].astype(np.float64)
    if region is not None:
        in_item += np.array([region[0], region[1]])
    return query.keypoints.xy[match.query_rows].astype(np.float64), in_item


def _points(outline: tuple[Point, ...]) -> F64:
    return np.array(outline, np.float64)


def _outline(corners: F64, homography: F64, matched: F64) -> list[Point]:
    return [(float(x), float(y)) for x, y in np.rint(10 * carried_corners(corners, homography, matched)) / 10]


def carried_corners(corners: F64, homography: F64, matched: F64) -> F64:
    """Carry corners. One at or beyond the horizon is first drawn in towards the `matched` points."""
    centre, tilt, depth = matched.sum(0) / len(matched), homography[2, :2], homography[2, 2]
    reach = 0.9 / np.maximum(1 - (corners @ tilt + depth) / (centre @ tilt + depth), 0.9)
    return carry_points(centre + reach.reshape(-1, 1) * (corners - centre), homography)


def _far_reaching(query_from_item: F64, in_item: F64, in_query: F64) -> F64:
    """Return the placement to use far beyond the matched points: an affine map, if that fits them as well.

    A trace of perspective that noise gives a small part would fling the whole picture's corners about.
    """
    errors = _misses(query_from_item, in_item, in_query)
    sure = np.argsort(errors, kind="stable")[: len(errors) * 4 // 5 + 1]
    if len(sure) < _FEWEST_POINTS:
        return query_from_item
    source, affine = np.column_stack((in_item[sure], np.ones(len(sure)))), np.eye(3)
    affine[:2] = in_query[sure].T @ source @ np.linalg.inv(source.T @ source + 1e-9 * np.eye(3))
    fits = _misses(affine, in_item, in_query)[sure].mean() <= _AS_GOOD * errors[sure].mean()
    return affine if fits else query_from_item


def _misses(query_from_item: F64, in_item: F64, in_query: F64) -> F64:
    return np.sqrt(((carry_points(in_item, query_from_item) - in_query) ** 2).sum(1))
