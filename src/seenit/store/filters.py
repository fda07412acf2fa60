"""Which views of a segment a search may use: those not removed, and whose items pass its filter."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from sqlite3 import Connection

import numpy as np

from seenit.jit.arrays import F64, Bool
from seenit.records.options import Filter
from seenit.store.positions import near_or_unplaced
from seenit.store.segments import Segment
from seenit.store.sql import integers
from seenit.store.tags import tagged
from seenit.store.text_search import text_condition

_REMEMBERED_MASKS = 32


class SegmentFilter:
    """One segment's masks. Adding to the collection leaves them valid, and only an edit outdates them."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self._positions = segment.edits, segment.positions
        self._masks: OrderedDict[Hashable, Bool] = OrderedDict()
        self._lock = threading.Lock()

    def passing(self, connection: Connection, edits: int, wanted: Filter) -> Bool:
        """Mark the (V,) views that pass, as of the snapshot of `connection`, which has seen `edits` edits."""
        passing = np.ones(len(self.segment.items), bool)
        for key, values in wanted.where.items():
            passing &= self._remembered(edits, self._tagged, connection, key, values)
        if wanted.text:
            passing &= self._remembered(edits, self._with_text, connection, wanted.text)
        if wanted.near is not None:
            passing &= self._remembered(edits, self._near, connection, edits, wanted.near, wanted.radius_m)
        return passing

    def _remembered(
        self, edits: int, make: Callable[..., Bool], connection: Connection, *condition: Hashable
    ) -> Bool:
        with self._lock:
            mask = self._masks.pop((edits, condition), None)
            mask = self._masks[edits, condition] = make(connection, *condition) if mask is None else mask
            if len(self._masks) > _REMEMBERED_MASKS:
                self._masks.popitem(last=False)
            return mask

    def _tagged(self, connection: Connection, key: str, values: tuple[str, ...]) -> Bool:
        return self._among(connection, *tagged(key, values), "item")

    def _with_text(self, connection: Connection, text: str) -> Bool:
        condition, parameters = text_condition(text, in_sources=False)
        return self._among(connection, f"SELECT id FROM texts WHERE {condition}", parameters, "id")

    def _among(self, connection: Connection, query: str, parameters: list[str], column: str) -> Bool:
        items = self.segment.items
        span = int(items.min()), int(items.max())
        return np.isin(
            items, integers(connection, f"{query} AND {column} BETWEEN ? AND ?", [*parameters, *span])
        )

    def _near(self, connection: Connection, edits: int, origin: tuple[float, float], radius_m: float) -> Bool:
        if self._positions[0] != edits:
            known = (
                self._positions
                if self._positions[0] < edits
                else (self.segment.edits, self.segment.positions)
            )
            self._positions = edits, self._corrected(connection, *known)
        return near_or_unplaced(self._positions[1], origin, radius_m)

    def _corrected(self, connection: Connection, since_edit: int, positions: F64) -> F64:
        """Return `positions` with those of the items that have been edited since they were read."""
        query = "SELECT id, latitude, longitude FROM items WHERE edited > ? ORDER BY +id"
        edited = np.array(connection.execute(query, [since_edit]).fetchall(), float).reshape(-1, 3)
        ids = edited[:, 0].astype(np.int64)
        rows = np.flatnonzero(np.isin(self.segment.items, ids))
        if len(rows):
            positions = positions.copy()
            positions[rows] = edited[np.searchsorted(ids, self.segment.items[rows]), 1:]
        return positions
