"""Which segments to merge next."""

from collections.abc import Sequence

from seenit.store.segment_files import SegmentRecord

# A search pays for each segment, and a merge for each view that it rewrites. With each segment larger
# than all newer ones together, N views lie in at most log2(N) segments and are rewritten as many times.
MAX_SEGMENT_VIEWS = 262_144  # about 3 GB, which bounds the time and spare disk that one merge needs
MAX_MERGED_SEGMENTS = 64  # each is an open file
MAX_REMOVED_SHARE = 0.2
# Each segment costs a search about as much as a thousand views do, and a small merge takes milliseconds.
_EAGER_VIEWS, _EAGER_GROWTH = 4096, 1.125


def next_merge(records: Sequence[SegmentRecord]) -> Sequence[SegmentRecord]:
    """Return the neighbouring segments to rewrite as one, or none if all is in order."""
    for start, oldest in enumerate(records):
        stop, total = start + 1, oldest.live
        while (
            stop < min(len(records), start + MAX_MERGED_SEGMENTS)
            and total + records[stop].live <= MAX_SEGMENT_VIEWS
        ):
            total += records[stop].live
            stop += 1
        if stop > start + 1 and total >= (_EAGER_GROWTH if total <= _EAGER_VIEWS else 2) * oldest.live:
            return records[start:stop]
    return [record for record in records if record.removed > MAX_REMOVED_SHARE * record.views][:1]
