"""Which segments to merge next."""

from collections.abc import Collection, Sequence

from seenit.index.postings import MAX_VIEWS
from seenit.store.segment_files import SegmentRecord

MAX_SEGMENT_BYTES = 3 * 2**30  # bounds the time and spare disk that one merge needs
MAX_MERGED_SEGMENTS = 64  # each is an open file
# A search pays for each segment, and a merge for each view that it rewrites. A segment takes in all newer
# ones once they are this share of it, which leaves N views in about log(N) / log(1 + 1 / share) segments.
_SHARE_AT_REST, _SHARE_WHEN_BUSY = 0.125, 1.0
_QUICK_VIEWS = 4096  # merging so few takes milliseconds


def next_merge(
    records: Sequence[SegmentRecord], busy: bool, stale: Collection[int] = ()
) -> Sequence[SegmentRecord]:
    """Return the neighbouring segments to rewrite as one, or none if all is in order.

    When `busy`, more views are on their way, and would soon undo the work of a thorough merge. Otherwise
    a segment that has lost a view, or whose id is among the `stale`, is rewritten: it holds something erased.
    """
    for start, oldest in enumerate(records):
        run = _fitting(records[start : start + MAX_MERGED_SEGMENTS])
        newer = sum(record.live for record in run[1:])
        share = _SHARE_WHEN_BUSY if busy and oldest.live + newer > _QUICK_VIEWS else _SHARE_AT_REST
        if len(run) > 1 and newer >= share * oldest.live:
            return run
    return [record for record in records if not busy and (record.removed or record.id in stale)][:1]


def _fitting(records: Sequence[SegmentRecord]) -> Sequence[SegmentRecord]:
    """Return as many of the first records as one segment can hold."""
    size = views = 0
    for count, record in enumerate(records):
        size, views = size + record.live_bytes, views + record.live
        if size > MAX_SEGMENT_BYTES or views > MAX_VIEWS:
            return records[:count]
    return records
