"""Poses for the hits of a search."""

from dataclasses import replace
from typing import Any

import numpy as np

from seenit.features.pose import pose_of, tallness
from seenit.records.results import Hit
from seenit.search.sightings import thing_corners
from seenit.verify.match import Match
from seenit.verify.things import is_keyframe


def with_pose(hit: Hit, match: Match, size: tuple[int, int], fov: float) -> Hit:
    """Return a match's hit with its pose in a query of `size`, if a flat thing could have its outline."""
    if is_keyframe(match.reference.view):
        return hit
    pose = pose_of(np.array(hit.outline, np.float64), tallness(thing_corners(match)), size, fov, None)
    return hit if pose is None else replace(hit, pose=rounded(pose, 5))


def rounded(table: np.ndarray, digits: int) -> Any:
    """Return a 2-D array as a hit holds it."""
    return tuple(map(tuple, table.round(digits).tolist()))
