"""Longitude and latitude on a plane."""

import math

import numpy as np

from seenit.arrays import F64
from seenit.store.positions import EARTH_RADIUS_M


def on_plane(samples: F64) -> F64:
    """Project (N, 3) seconds, longitude and latitude by Mercator, to metres at the equator. y runs south."""
    latitude = np.radians(np.clip(samples[:, 2], -89.9, 89.9))
    east, south = np.radians(samples[:, 1]), -np.arcsinh(np.tan(latitude))
    return np.column_stack([samples[:, 0], east * EARTH_RADIUS_M, south * EARTH_RADIUS_M])


def metres_a_unit(samples: F64) -> float:
    """Return how long a unit of that plane really is, near some samples."""
    return math.cos(math.radians(np.clip(samples[:, 2].mean(), -89.9, 89.9)))
