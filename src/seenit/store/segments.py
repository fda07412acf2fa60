"""A segment: a run of views in the form that a search scans. It is made from SQLite, or by merging."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Self

import numpy as np

from seenit.codes.local import LOCAL, NO_FEATURES, LocalCodes
from seenit.codes.revv import REVV
from seenit.index.postings import Allocate, Postings
from seenit.jit.arrays import F64, I64, Bool
from seenit.store.segment_files import WRONG_LAYOUT, DamagedSegmentError, SegmentRecord
from seenit.store.sql import LAST_ID, integers, scalar

_OWNER = np.dtype([("view", np.int64), ("item", np.int64), ("position", np.float64, 2)])
_COPIED_ROWS = 8192


@dataclass(frozen=True, eq=False)
class Segment:
    """V views in the order of their ids. Every array has a row for each of `postings.view_ids`."""

    postings: Postings
    items: I64  # (V,) the item of each view
    positions: F64  # (V, 2) its latitude and longitude, or NaN
    planes: Mapping[str, np.ndarray]  # channel -> (V, width)
    has: Mapping[str, Bool]  # channel -> (V,)
    edits: int  # the collection's count of edits when the positions were read

    @classmethod
    def build(cls, connection: Connection, first_view: int, last_view: int, n_words: int) -> Self:
        """Index the views in a range of ids. This takes about 80 KB of memory a view."""
        from seenit.index.snapshot import planes_of  # brings OpenCV, which removing an item does not need

        owners = read_owners(connection, first_view, last_view)
        channels: dict[int, dict[str, bytes]] = {view: {} for view in owners["view"].tolist()}
        query = "SELECT view, channel, checksum, data FROM codes WHERE view BETWEEN ? AND ?"
        for view, channel, checksum, data in connection.execute(query, (first_view, last_view)):
            if zlib.crc32(data) == checksum:
                channels[view][channel] = data
            else:
                logging.getLogger("seenit").warning("Some stored codes are damaged: run `seenit check`.")
        local = [
            LocalCodes.from_bytes(each.pop(LOCAL)) if LOCAL in each else NO_FEATURES
            for each in channels.values()
        ]
        postings = Postings.build(owners["view"], local, n_words)
        planes, has = planes_of(list(channels.values()))
        return cls(
            postings, owners["item"].copy(), owners["position"].copy(), planes, has, read_edits(connection)
        )

    @classmethod
    def merge(cls, parts: Sequence["Segment"], owners: np.ndarray, edits: int, allocate: Allocate) -> Self:
        """Join neighbouring segments, keeping only the views that `owners` lists."""
        keep = [np.isin(part.postings.view_ids, owners["view"]) for part in parts]
        postings = Postings.merge(
            [part.postings for part in parts], keep, lambda name, *form: allocate(f"postings.{name}", *form)
        )
        samples = {name: plane for part in parts for name, plane in part.planes.items()}
        planes = {name: _new_plane(name, len(owners), plane, allocate) for name, plane in samples.items()}
        has = {name: np.zeros(len(owners), bool) for name in samples}
        done = 0
        for part, kept in zip(parts, keep, strict=True):
            for rows in np.array_split(np.flatnonzero(kept), len(kept) // _COPIED_ROWS + 1):
                for name, plane in part.planes.items():
                    planes[name][done : done + len(rows)] = plane[rows]
                    has[name][done : done + len(rows)] = part.has[name][rows]
                done += len(rows)
        return cls(postings, owners["item"], owners["position"], planes, has, edits)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], edits: int) -> Self:
        def group(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}

        try:
            postings = Postings(**group("postings."))
            return cls(
                postings, arrays["items"], arrays["positions"], _turned(group("plane.")), group("has."), edits
            )
        except (KeyError, TypeError):
            raise DamagedSegmentError(WRONG_LAYOUT) from None

    def arrays(self) -> dict[str, np.ndarray]:
        groups = {"postings": self.postings.arrays(), "plane": _turned(self.planes), "has": self.has}
        named = {f"{prefix}.{name}": array for prefix in groups for name, array in groups[prefix].items()}
        return {"items": self.items, "positions": self.positions, **named}


def _turned(planes: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Turn planes into what a file holds, or back: signatures lie column by column."""
    return {name: plane.T if name == REVV else plane for name, plane in planes.items()}


def _new_plane(name: str, n_views: int, like: np.ndarray, allocate: Allocate) -> np.ndarray:
    if name == REVV:
        return allocate(f"plane.{name}", (like.shape[1], n_views), like.dtype.type).T
    return allocate(f"plane.{name}", (n_views, like.shape[1]), like.dtype.type)


def gaps(records: Sequence[SegmentRecord]) -> list[tuple[int, int]]:
    """Return the ranges of view ids that these segments leave out. The last is the tail, and is endless."""
    firsts = [1, *(record.last_view + 1 for record in records)]
    lasts = [*(record.first_view - 1 for record in records), LAST_ID]
    return [(first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last]


def view_ids(connection: Connection, first_view: int, last_view: int, limit: int = -1) -> I64:
    query = "SELECT id FROM views WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?"
    return integers(connection, query, (first_view, last_view, limit))


def removed_ids(connection: Connection, record: SegmentRecord) -> I64:
    query = "SELECT view FROM removed_views WHERE view BETWEEN ? AND ?"
    return integers(connection, query, (record.first_view, record.last_view))


def read_owners(connection: Connection, first_view: int, last_view: int) -> np.ndarray:
    """Return the `view`, `item` and `position` of each view in a range of ids."""
    query = """
        SELECT views.id, item, latitude, longitude FROM views JOIN items ON items.id = item
        WHERE views.id BETWEEN ? AND ? ORDER BY views.id
    """
    rows = connection.execute(query, (first_view, last_view))
    return np.fromiter(((view, item, (north, east)) for view, item, north, east in rows), _OWNER)


def read_edits(connection: Connection) -> int:
    return scalar(connection, "SELECT edits FROM state")
