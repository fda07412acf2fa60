"""The things of a collection, and searching as if some were not there."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from seenit.groups.storage import Inventory
from seenit.jit.arrays import I64
from seenit.records.results import StoredView
from seenit.store.snapshots import StoredSnapshot
from seenit.store.sql import integers

_WHOLE_VIEWS = """
    SELECT views.id, item, page, label, uid FROM views JOIN items ON items.id = item
    WHERE region_x IS NULL AND time_s IS NULL ORDER BY item, views.id
"""


def things_in(snapshot: StoredSnapshot) -> list[list[int]]:
    """Return the whole views of each thing that passes the snapshot's filter, in the order of their items."""
    allowed = set(Inventory.of(snapshot).rows["view"].tolist())
    things: dict[Hashable, list[int]] = {}
    for view, item, page, label, uid in snapshot.connection.execute(_WHOLE_VIEWS):
        if view in allowed:
            by_label = label is not None and uid is None and page is None
            things.setdefault(label if by_label else (item, page), []).append(view)
    return list(things.values())


def keyframes_in(snapshot: StoredSnapshot) -> I64:
    return integers(snapshot.connection, "SELECT id FROM views WHERE time_s IS NOT NULL")


class Stage:
    """A snapshot of its own, from which views can be hidden. Keyframes are, since a video is no rival."""

    def __init__(self, snapshot: StoredSnapshot, keyframes: I64) -> None:
        segments = [replace(each, allowed=each.allowed.copy()) for each in snapshot.segments]
        self.snapshot = StoredSnapshot(snapshot.model, segments, snapshot.connection)
        self._hide(keyframes)

    def views_of_picture(self, view: StoredView) -> I64:
        query = "SELECT id FROM views WHERE picture = ? AND page IS ?"
        return integers(self.snapshot.connection, query, (view.picture, view.page))

    def views_of_thing(self, view: StoredView) -> I64:
        """Return the views for which `show_one_thing` holds with this one."""
        query = """
            SELECT views.id FROM views JOIN items ON items.id = views.item WHERE views.item IN (
                SELECT ?1 UNION SELECT item FROM tags WHERE key = 'label' AND value = ?2
            ) AND (items.id = ?1 OR uid IS NULL OR ?3 IS NULL)
            AND (page IS NULL OR ?4 IS NULL OR (page = ?4 AND items.id = ?1))
        """
        return integers(self.snapshot.connection, query, (view.item_id, view.label, view.uid, view.page))

    @contextmanager
    def without(self, view_ids: I64) -> Iterator[StoredSnapshot]:
        hidden = self._hide(view_ids)
        try:
            yield self.snapshot
        finally:
            for segment, rows in zip(self.snapshot.segments, hidden, strict=True):
                segment.allowed[rows] = True

    def _hide(self, view_ids: I64) -> list[I64]:
        """Return the rows that this has hidden in each segment."""
        hidden = []
        for segment in self.snapshot.segments:
            held = segment.postings.view_ids
            rows = np.searchsorted(
                held, view_ids[view_ids <= (held[-1] if len(held) else 0)].astype(held.dtype)
            )
            rows = rows[np.isin(held[rows], view_ids) & segment.allowed[rows]]
            segment.allowed[rows] = False
            hidden.append(rows)
        return hidden
