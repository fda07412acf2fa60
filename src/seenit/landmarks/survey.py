"""The geotagged photos at one moment, and which regions a position may belong to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seenit.jit.arrays import F64, I64, Bool
from seenit.landmarks.records import REACH_M
from seenit.records.items import Position
from seenit.store.positions import EARTH_RADIUS_M, distance_m, near_or_unplaced
from seenit.wire.landmarks import MAX_REGIONS

UNASSIGNED = 0  # in place of a region's id
_BORDER_M = 150.0  # a position may be 100 m off, and so may a geotag be somewhat


@dataclass(frozen=True, eq=False)
class Photos:
    """N geotagged photos."""

    views: I64  # (N,)
    positions: F64  # (N, 2)
    labels: np.ndarray  # (N,) of str or None
    regions: I64  # (N,) ids, or UNASSIGNED

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: I64 | Bool) -> "Photos":
        return Photos(self.views[rows], self.positions[rows], self.labels[rows], self.regions[rows])

    def around(self, position: Position) -> "Photos":
        """Return those within reach of a position, nearest first."""
        near = self[near_or_unplaced(self.positions, position, REACH_M)]
        return near[np.argsort(distance_m(near.positions, position), kind="stable")]


@dataclass(frozen=True, eq=False)
class Survey:
    photos: Photos
    tags: dict[int, int]  # of each region, by its id
    outdated: frozenset[int]  # regions that have lost a photo
    region_size: int | None  # None before the first build
    edits: int  # the collection's count of them

    @cached_property
    def is_current(self) -> bool:
        return not self.outdated and bool(self.photos.regions.all())

    def regions_at(self, position: Position) -> list[int]:
        """Return the region of the nearest photo, and then those just over its borders."""
        near = self.photos.around(position)
        near = near[near.regions != UNASSIGNED]
        distances = distance_m(near.positions, position)
        bordering = near.regions[distances <= distances.min(initial=REACH_M) + _BORDER_M]
        return list(dict.fromkeys(bordering.tolist()))[:MAX_REGIONS]

    def changed_at(self, position: Position) -> bool:
        """Say whether photos within reach have come or gone since their regions were learned."""
        near = [] if self.is_current else self.photos.around(position).regions.tolist()
        return not {UNASSIGNED, *self.outdated}.isdisjoint(near)

    def changed_in(self, regions: Sequence[int]) -> bool:
        """Say the same of anywhere in or near these regions."""
        if self.is_current or not self.outdated.isdisjoint(regions):
            return not self.is_current
        members = points_of(self.photos.positions[np.isin(self.photos.regions, regions)])
        new = points_of(self.photos.positions[self.photos.regions == UNASSIGNED])
        return bool(((new > members.min(0) - REACH_M) & (new < members.max(0) + REACH_M)).all(1).any())

    def radius_at(self, position: Position) -> float:
        """Return the metres within which to verify: enough to cover all photos of the position's regions."""
        members = self.photos.positions[np.isin(self.photos.regions, self.regions_at(position))]
        return float(distance_m(members, position).max(initial=REACH_M)) + 1


def groups_of(numbers: I64) -> list[I64]:
    """Return the rows that have each of the `numbers`, in the order of those."""
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else []


def points_of(positions: F64) -> F64:
    """Turn (..., 2) latitudes and longitudes into (..., 3) metres from the Earth's centre, with no seams."""
    latitude, longitude = np.moveaxis(np.radians(positions), -1, 0)
    across = np.cos(latitude)
    axes = across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)
    return EARTH_RADIUS_M * np.stack(axes, axis=-1)
