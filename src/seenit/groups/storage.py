"""Reading what grouping needs of a collection."""

from dataclasses import dataclass, replace
from sqlite3 import Connection

import numpy as np

from seenit.errors import CollectionError
from seenit.groups.ties import ComparedView
from seenit.jit.arrays import I64
from seenit.store.snapshots import StoredSnapshot
from seenit.store.sql import LAST_ID, integers, scalar

ROW = np.dtype(
    [
        ("view", np.int64),
        ("item", np.int64),
        ("same_as", np.int64),  # the first view that was made from the same file in the same way
        ("pixels", np.int64),
        ("bytes", np.int64),  # of its file, or 0 if that is not known
        ("modified", np.int64),  # that file's time, or 0
        ("is_page", np.bool_),
        ("is_video", np.bool_),
    ]
)
# A stamp starts with its file's size and time. A video is stood for by its first keyframe.
_WHOLE_VIEWS = """
    SELECT views.id, views.item,
        min(views.id) OVER (PARTITION BY coalesce(digest, views.id), page, outline),
        width * height, coalesce(CAST(stamp AS INTEGER), 0),
        coalesce(CAST(substr(stamp, instr(stamp, ':') + 1) AS INTEGER), 0),
        kind = 'document', time_s IS NOT NULL
    FROM views JOIN pictures ON pictures.id = picture
    WHERE region_x IS NULL
        AND (time_s IS NULL OR views.id = (SELECT min(id) FROM views AS own WHERE own.item = views.item))
    ORDER BY views.id
"""


@dataclass(frozen=True, eq=False)
class Inventory:
    """The whole pictures and pages that pass a filter."""

    rows: np.ndarray  # of ROW, by view
    _views: I64  # that column by itself, as a search in a strided one copies it

    @classmethod
    def of(cls, snapshot: StoredSnapshot) -> "Inventory":
        rows = _allowed(np.fromiter(snapshot.connection.execute(_WHOLE_VIEWS), ROW), snapshot)
        _, firsts, which = np.unique(rows["same_as"], return_index=True, return_inverse=True)
        rows["same_as"] = rows["view"][firsts][which]  # the filter may have left out the very first
        return cls(rows, rows["view"].copy())

    def still_in(self, snapshot: StoredSnapshot) -> "Inventory":
        """Leave out what has been removed since, so that it is never offered as the copy to keep."""
        rows = _allowed(self.rows, snapshot)
        return Inventory(rows, rows["view"].copy())

    def is_distinct(self, view_id: int) -> bool:
        at = int(np.searchsorted(self._views, view_id))
        return at < len(self._views) and bool(self._views[at] == view_id == self.rows["same_as"][at])

    def distinct(self) -> I64:
        """Return one still view of each content, the largest first, since those tend to be the originals."""
        rows = self.rows[(self.rows["view"] == self.rows["same_as"]) & ~self.rows["is_video"]]
        return rows["view"][np.lexsort((rows["modified"], -rows["pixels"]))]

    def standing(self, view_id: int, resaved: bool) -> tuple[int, ...]:
        """Order versions that look equally good: a larger file has lost less, and edits come later."""
        row = self.rows[np.searchsorted(self._views, view_id)]
        return int(row["bytes"]) * resaved, -int(row["modified"] or LAST_ID), -int(row["item"])


def _allowed(rows: np.ndarray, snapshot: StoredSnapshot) -> np.ndarray:
    allowed = [segment.postings.view_ids[segment.allowed] for segment in snapshot.segments]
    return rows[np.isin(rows["view"], np.concatenate([np.zeros(0, np.int64), *allowed]))]


def among(snapshot: StoredSnapshot, view_ids: I64) -> StoredSnapshot:
    """Return a snapshot in which only these views get votes."""
    segments = [
        replace(each, allowed=each.allowed & np.isin(each.postings.view_ids, view_ids))
        for each in snapshot.segments
    ]
    return StoredSnapshot(snapshot.model, segments, snapshot.connection)


def read_view(snapshot: StoredSnapshot, view_id: int) -> ComparedView | None:
    """Return None for a view that has been removed meanwhile, or is damaged, which `check` reports."""
    try:
        (reference,), thumbnail = snapshot.references([view_id]), snapshot.thumbnail(view_id)
    except CollectionError:
        return None
    fingerprint = scalar(snapshot.connection, "SELECT fingerprint FROM views WHERE id = ?", [view_id])
    return ComparedView(reference, fingerprint, thumbnail, snapshot.model)


def whole_views_of(connection: Connection, item_id: int, count: int) -> list[int]:
    query = "SELECT id FROM views WHERE item = ? AND region_x IS NULL ORDER BY id LIMIT ?"
    return integers(connection, query, [item_id, count]).tolist()
