"""A segment that is not in memory has the pages of a search requested all at once."""

import mmap

import numpy as np
import pytest

from seenit.index.checksums import BLOCK_BYTES, BlockChecksums, block_checksums
from seenit.jit.arrays import read_only
from seenit.system import paging

BLOCK_WORDS = BLOCK_BYTES // 8


def test_blocks_are_requested_once_until_a_quarter_have_been():
    words, requests = read_only(np.arange(40 * BLOCK_WORDS, dtype=np.uint64)), []
    checksums = BlockChecksums(words, read_only(block_checksums(words)), requests.append)
    array = words[2 * BLOCK_WORDS :]

    for blocks in ([[5, 6.5], [0.9, 1.1]], [[6, 8]], [[20, 30]], [[30, 31]]):
        spans = (np.array([*blocks, [0, 0]]) * BLOCK_WORDS).astype(np.int64)
        checksums.verify(array, spans[:, 0], spans[:, 1])

    assert [(each // BLOCK_BYTES).tolist() for each in requests] == [[2, 3, 7, 8], [9], [*range(22, 32)]]


@pytest.mark.skipif(not hasattr(mmap, "MADV_WILLNEED"), reason="this system takes no advice")
def test_near_pages_are_requested_together_and_only_if_they_are_not_in_memory(monkeypatch):
    asked = []

    class Mapping(mmap.mmap):
        def madvise(self, advice, start, length):
            super().madvise(advice, start, length)
            asked.append((start // mmap.PAGESIZE, length // mmap.PAGESIZE))

    mapped = np.frombuffer(Mapping(-1, 100 * mmap.PAGESIZE), np.uint64).reshape(-1)
    offsets = np.array([0, 1, 4, 8, 50, 51, 52, 53, 99]) * mmap.PAGESIZE

    paging.request_pages(mapped, offsets)
    assert asked == []
    monkeypatch.setattr(paging, "_waits_for_disk", lambda *_: True)
    paging.request_pages(mapped, offsets)
    assert asked == [(0, 5), (8, 1), (50, 4), (99, 1)]
