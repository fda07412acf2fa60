"""Poses for the hits of a search."""

from dataclasses import replace
from typing import Any

import numpy as np

from seenit.features.pose import pose_of
from seenit.records.results import Hit


def with_pose(hit: Hit, size: tuple[int, int], fov: float) -> Hit:
    """Return the hit with its pose in a query of `size`, if a flat thing could have its outline."""
    if hit.outline is None or hit.item_size is None:
        return hit
    pose = pose_of(np.array(hit.outline, np.float64), hit.item_size[1] / hit.item_size[0], size, fov, None)
    return hit if pose is None else replace(hit, pose=rounded(pose, 5))


def rounded(table: np.ndarray, digits: int) -> Any:
    """Return a 2-D array as a hit holds it."""
    return tuple(map(tuple, table.round(digits).tolist()))
