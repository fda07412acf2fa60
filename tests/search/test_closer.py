"""The closer look at a large still."""

import numpy as np
import pytest

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.index.snapshot import MemorySnapshot
from seenit.media import pixels
from seenit.media.photos import read_photo
from seenit.records.options import SearchOptions
from seenit.search import closer
from seenit.search.engine import recognise
from tests.pictures import cover
from tests.search.test_verdict import carton

POSTERS = [cover(seed) for seed in range(3)]


@pytest.fixture(scope="module")
def snapshot():
    model = Model.shipped()
    return MemorySnapshot(model, [describe(read_photo(each), model) for each in (*POSTERS, carton(0))])


@pytest.fixture(scope="module")
def wall():
    return np.vstack(
        [np.hstack([cover(100 + 4 * row + n, (750, 600)) for n in range(4)]) for row in range(2)]
    )


def search(snapshot, wall, posters, box=None, **options):
    scene = wall.copy()
    for (x, y), poster in posters.items():
        small = pixels.reduce(poster, pixels.fit(poster.shape[1::-1], 150))
        scene[y : y + small.shape[0], x : x + small.shape[1]] = small
    query = Query.in_colour(read_photo(scene, box=box), snapshot.model)
    return recognise(query, snapshot, SearchOptions(points=True, **options))


def test_each_small_poster_is_found_once_in_the_photos_own_pixels(snapshot, wall):
    posters = {(1200, 560): POSTERS[1], (2600, 200): POSTERS[2]}
    assert not search(snapshot, wall, posters, quick=True)

    result = search(snapshot, wall, posters)

    assert result.verdict == "match" and sorted(hit.id for hit in result.hits) == [1, 2]
    for hit, corner in zip(sorted(result.hits, key=lambda hit: hit.id), posters, strict=True):
        assert hit.outline[0] == pytest.approx(corner, abs=3)
        points = np.array(hit.points)
        assert np.median(np.abs(points[:, :2] - corner - 0.3 * points[:, 2:])) < 2


def test_it_stays_within_the_box_and_names_no_stranger(snapshot, wall):
    posters = {(100, 100): POSTERS[0], (1500, 500): cover(50)}
    assert not search(snapshot, wall, posters, box=(400, 0, 2600, 1200))


def test_what_was_seen_well_enough_gets_no_second_chance(snapshot, monkeypatch):
    monkeypatch.setattr(closer, "find", lambda *_: pytest.fail("a large relative was searched again"))
    large = np.kron(carton(9), np.ones((4, 4, 1), np.uint8))
    assert closer.look_closer(Query.in_colour(read_photo(large), snapshot.model), snapshot, 10) == []
