"""Distances on the Earth."""

import math
from sqlite3 import Connection

import numpy as np
from numpy.typing import ArrayLike

from seenit.jit.arrays import F64, Bool
from seenit.records.items import Position

EARTH_RADIUS_M = 6_371_008.8


def distance_m(positions: ArrayLike, origin: ArrayLike) -> F64:
    """Return the great-circle distances between (..., 2) latitudes and longitudes, which broadcast."""
    there, here = np.radians(positions), np.radians(origin)
    halves = np.sin((there - here) / 2) ** 2
    haversine = halves[..., 0] + np.cos(there[..., 0]) * np.cos(here[..., 0]) * halves[..., 1]
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def near_or_unplaced(positions: F64, origin: Position, radius_m: float) -> Bool:
    """Mark which of the (N, 2) positions lie within the radius, or are NaN."""
    south, north = _latitudes(origin, radius_m)
    passing = np.isnan(positions[:, 0])
    rows = np.flatnonzero((positions[:, 0] >= south) & (positions[:, 0] <= north))
    passing[rows] = distance_m(positions[rows], origin) <= radius_m
    return passing


def near_condition(connection: Connection, origin: Position, radius_m: float) -> tuple[str, list[float]]:
    """Return SQL that keeps the `items` within the radius, with its parameters."""
    connection.create_function("distance_m", 4, lambda *both: float(distance_m(both[:2], both[2:])))
    near = "latitude BETWEEN ? AND ? AND distance_m(latitude, longitude, ?, ?) <= ?"
    return near, [*_latitudes(origin, radius_m), *origin, radius_m]


def _latitudes(origin: Position, radius_m: float) -> tuple[float, float]:
    reach = math.degrees(radius_m / EARTH_RADIUS_M)
    return origin[0] - reach, origin[0] + reach
