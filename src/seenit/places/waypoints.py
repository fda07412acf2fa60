"""Where the learned pictures lie, along their routes and on the globe, and so where an answer does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seenit.places.index import PlaceIndex
from seenit.places.records import Location

Waypoint = tuple[str | None, int, float | None, float | None]  # a route, step, latitude and longitude


class Waypoints:
    """Those of an index's pictures, in its order."""

    def __init__(self, index: PlaceIndex, waypoints: Sequence[Waypoint]) -> None:
        self._index = index
        self._routes = [each[0] for each in waypoints]
        self._steps = np.array([each[1] for each in waypoints], np.float64)
        self._positions = np.array([each[2:] for each in waypoints], np.float64)  # NaN where there is none

    def situate(self, location: Location, row: float) -> Location:
        """Add the route, `along` and position of a known place. On a route, `row` may lie between two."""
        if not location:
            return location
        nearest = round(row)
        if (route := self._routes[nearest]) is None:
            latitude, longitude = self._positions[nearest].tolist()
            return replace(location, position=None if np.isnan(latitude) else (latitude, longitude))
        first, last = self._index.reach[:, nearest]
        rows = np.arange(first, last + 1)
        start, step, end = np.interp([first, row, last], rows, self._steps[rows]).tolist()
        along = (step - start) / (end - start) if end > start else (row - first) / max(last - first, 1)
        location = replace(location, route=route, along=float(along))
        fixes = rows[~np.isnan(self._positions[rows, 0])]
        if not (len(fixes) and fixes[0] <= nearest <= fixes[-1]):
            return location
        # Steps may repeat, where they were never given.
        at, marks = (step, self._steps[fixes]) if np.diff(self._steps[fixes]).all() else (row, fixes)
        latitudes, longitudes = self._positions[fixes].T
        longitude = float(np.interp(at, marks, np.unwrap(longitudes, period=360)))
        longitude -= 360 * round(longitude / 360)
        return replace(location, position=(float(np.interp(at, marks, latitudes)), longitude))
