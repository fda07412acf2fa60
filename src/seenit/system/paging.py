"""Reading scattered pages of a mapped file that is not yet in memory."""

import mmap
import sys

import numpy as np

_SAMPLES = 8
_GAP = 2  # pages that are quicker to read than to leave out


def request_pages(mapped: np.ndarray, offsets: np.ndarray) -> None:
    """Have the disk read the pages at these ascending byte `offsets` of a whole file, all at once.

    Left alone, the system would wait for each in turn, and read a hundred of its neighbours with it.
    """
    if sys.platform != "win32" and len(offsets) > _SAMPLES and _waits_for_disk(mapped, offsets):
        mapping = _mapping_of(mapped)
        pages = offsets // mmap.PAGESIZE
        breaks = np.flatnonzero(np.diff(pages) > _GAP + 1)
        firsts, lasts = pages[np.append(0, breaks + 1)], pages[np.append(breaks, -1)]
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
            mapping.madvise(mmap.MADV_WILLNEED, first * mmap.PAGESIZE, (last + 1 - first) * mmap.PAGESIZE)


def _waits_for_disk(mapped: np.ndarray, offsets: np.ndarray) -> bool:
    """Read a few of the pages, since asking for those that are in memory would only take time."""
    import resource

    before = resource.getrusage(resource.RUSAGE_SELF).ru_majflt
    mapped.view(np.uint8).take(offsets[:: len(offsets) // _SAMPLES])
    return resource.getrusage(resource.RUSAGE_SELF).ru_majflt > before


def _mapping_of(view: object) -> mmap.mmap:
    while not isinstance(view, mmap.mmap):
        view = view.obj if isinstance(view, memoryview) else view.base  # type: ignore[attr-defined]
    return view
