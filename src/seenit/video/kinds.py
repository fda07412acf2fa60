"""A snapshot's keyframes without its photos, or the other way round."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seenit.jit.arrays import I64
from seenit.store.snapshots import StoredSnapshot
from seenit.store.sql import AMONG, as_list, integers


def keyframe_ids(snapshot: StoredSnapshot, videos: Sequence[int] = ()) -> I64:
    """Return the keyframes of these videos, or of all."""
    query = "SELECT id FROM views WHERE time_s IS NOT NULL"
    if videos:
        return integers(snapshot.connection, f"{query} AND item {AMONG}", [as_list(videos)])
    return integers(snapshot.connection, query, [])


def narrowed(snapshot: StoredSnapshot, view_ids: I64, invert: bool = False) -> StoredSnapshot:
    """Return a snapshot of only these views, or of all others. It reads the segments in this process."""
    segments = (
        replace(each, allowed=each.allowed & np.isin(each.postings.view_ids, view_ids, invert=invert))
        for each in snapshot.segments
    )
    return StoredSnapshot(
        snapshot.model, [each for each in segments if each.allowed.any()], snapshot.connection
    )
