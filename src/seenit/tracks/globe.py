"""Longitude and latitude on a plane."""

import math

import numpy as np

from seenit.jit.arrays import F64, I64
from seenit.store.positions import EARTH_RADIUS_M

DATE_LINE = -180.0
_EDGES = [DATE_LINE, -30.0, 75.0, -90.0, 0.0, 130.0]  # over open sea first


def western_edge(samples: F64, bounds: I64) -> float:
    """Choose the meridian at which to cut the globe open: one that the tracks cross least."""
    if np.ptp(samples[:, 1]) < 180:
        return DATE_LINE

    def crossings(edge: float) -> int:
        jumps = np.abs(np.diff((samples[:, 1] - edge) % 360)) > 180
        return int(np.delete(jumps, bounds[1:-1] - 1).sum())

    return min(_EDGES, key=crossings)


def on_plane(samples: F64, bounds: I64, edge: float) -> F64:
    """Project (N, 3) seconds, longitude and latitude by Mercator, to metres at the equator. y runs south.

    Each track starts east of the meridian `edge`, and runs on without a jump if it crosses that.
    """
    longitude = samples[:, 1] - 360 * ((samples[:, 1] - edge) // 360)
    laps = np.cumsum(np.round(np.diff(longitude, prepend=longitude[0]) / 360))
    longitude -= 360 * (laps - laps[bounds[:-1]].repeat(np.diff(bounds)))
    latitude = np.radians(np.clip(samples[:, 2], -89.9, 89.9))
    east, south = np.radians(longitude), -np.arcsinh(np.tan(latitude))
    return np.column_stack([samples[:, 0], east * EARTH_RADIUS_M, south * EARTH_RADIUS_M])


def metres_a_unit(samples: F64) -> float:
    """Return how long a unit of that plane really is, near some samples."""
    return math.cos(math.radians(np.clip(samples[:, 2].mean(), -89.9, 89.9)))
