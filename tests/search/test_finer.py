"""The second pass, which a placement gets if it lacks only features."""

import cv2
import numpy as np
import pytest

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import read_photo
from seenit.search import finding, finer
from seenit.search.attempts import Findings
from seenit.search.engine import recognise
from tests.pictures import cover
from tests.search.test_verdict import page

MODEL = Model.shipped()


def snapshot_of(pictures):
    return MemorySnapshot(MODEL, [describe(read_photo(each), MODEL) for each in pictures])


def found(pixels, snapshot):
    return [hit.id for hit in recognise(Query.in_colour(read_photo(pixels), MODEL), snapshot).hits]


def far_off(seed, width):
    """A cover that is `width` pixels wide, before a wall that is as busy."""
    wall = np.hstack([cover(90 + seed), cover(91 + seed)])[:480, :640].copy()
    small = cv2.resize(cover(seed), (width, width * 4 // 3), interpolation=cv2.INTER_AREA)
    wall[200 : 200 + len(small), 300 : 300 + width] = small
    return wall


def test_things_too_far_off_for_the_first_pass_are_found(monkeypatch):
    snapshot, photos = (
        snapshot_of(map(cover, range(4))),
        [far_off(seed, width) for width in (45, 55) for seed in range(4)],
    )

    with_it = [found(photo, snapshot) for photo in photos]
    monkeypatch.setattr(finding, "with_finer_features", lambda first, *_: first)
    without = [found(photo, snapshot) for photo in photos]

    assert all(ids in ([], [number % 4]) for number, ids in enumerate(with_it))
    assert sum(map(len, with_it)) >= sum(map(len, without)) + 2


@pytest.mark.parametrize("width", [200, 300])
def test_a_page_too_small_to_read_gains_nothing_from_a_second_chance(width):
    snapshot = snapshot_of(map(page, range(4)))

    for seed in range(4, 8):
        assert not found(
            cv2.resize(page(seed), (width, width * 9 // 7), interpolation=cv2.INTER_AREA), snapshot
        )


def test_among_very_many_photos_it_needs_no_lead(monkeypatch):
    snapshot = snapshot_of(map(cover, range(3)))
    query = Query.in_colour(read_photo(far_off(1, 100)), MODEL)
    drowned = Findings(query, [CandidateView(0, 1.0)], [])

    assert not finer.with_finer_features(drowned, snapshot, 1).plausible
    monkeypatch.setattr(finer, "_MANY_POSTINGS", 100)
    assert [each.reference.view.id for each in finer.with_finer_features(drowned, snapshot, 1).plausible] == [
        1
    ]
