"""Which parts of a picture get views."""

import numpy as np
import pytest

from seenit.codes.tiling import tilings_of


def test_an_ordinary_photo_has_no_parts():
    assert not any(tilings_of(size) for size in [(4000, 3000), (1080, 2400), (600, 90), (16, 16)])
    assert not tilings_of((1000, 800), detail=400)


@pytest.mark.parametrize("seed", range(40))
def test_every_part_of_the_stated_size_or_more_lies_mostly_in_a_view_of_like_size(seed):
    rng = np.random.default_rng(seed)
    size = tuple(np.exp(rng.uniform(5, 9.6, 2)).astype(int).tolist())
    detail = int(rng.uniform(90, 900))
    levels = tilings_of(size, detail, is_page=seed % 4 == 0)
    regions = np.array([(0, 0, *size), *(region for level in levels for region in level.regions)])
    low, high = regions[:, :2], regions[:, :2] + regions[:, 2:]
    assert low.min() >= 0 and (high <= size).all()
    for side in np.geomspace(detail, max(*size, detail), 30):
        extent = np.minimum(side, size)
        corner = rng.uniform(0, size - extent)
        shared = (np.minimum(high, corner + extent) - np.maximum(low, corner)).clip(0).prod(1)
        near_in_size = regions[:, 2:].max(1) <= 4 * side
        assert (shared / np.minimum(extent.prod(), regions[:, 2:].prod(1)))[near_in_size].max() > 0.25


@pytest.mark.parametrize("size", [(1190, 1684), (1684, 1190), (1000, 1000), (1920, 1080), (800, 2300)])
def test_a_page_is_covered_by_a_few_strips(size):
    (level,) = tilings_of(size, is_page=True)
    covered = np.zeros(size, bool)
    for left, top, width, height in level.regions:
        covered[left : left + width, top : top + height] = True
    assert covered.all() and 3 <= len(level.regions) <= 7
