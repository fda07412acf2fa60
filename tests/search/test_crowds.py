"""Many pictures of one thing give one hit at each place, and hide no other object."""

import numpy as np
import pytest
from PIL import Image

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import read_photo
from seenit.records.options import SearchOptions
from seenit.records.results import StoredView
from seenit.search.engine import recognise
from seenit.verify.things import things_of
from tests.pictures import cover

CROWD = 45  # more than a shortlist holds


@pytest.fixture(scope="module")
def views():
    turned = [Image.fromarray(cover(0)).rotate(angle / 2, expand=True) for angle in range(CROWD)]
    return [describe(read_photo(each), Model.shipped()) for each in (*turned, cover(1))]


def search(snapshot, left, right, **options):
    scene = np.full((500, 700, 3), 128, np.uint8)
    scene[:, :360], scene[100:350, 480:660] = left, right[::2, ::2]
    return recognise(Query.in_colour(read_photo(scene), snapshot.model), snapshot, SearchOptions(**options))


def test_an_item_with_many_pictures_is_one_hit_beside_the_second_object(views):
    snapshot = MemorySnapshot(Model.shipped(), views, items=[1] * CROWD + [2])

    assert [hit.id for hit in search(snapshot, cover(0), cover(1)).hits] == [1, 2]


def test_an_item_that_is_there_twice_is_two_hits(views):
    snapshot = MemorySnapshot(Model.shipped(), views, items=[1] * CROWD + [2])

    hits = search(snapshot, cover(0), cover(0)).hits

    assert [hit.id for hit in hits] == [1, 1]
    assert sorted(np.mean(hit.outline, 0)[0] for hit in hits) == pytest.approx([180, 570], abs=10)


@pytest.mark.parametrize("label", ["first", None])
def test_many_items_of_one_picture_leave_room_for_the_second_object(views, label):
    snapshot = MemorySnapshot(Model.shipped(), views, labels=[label] * CROWD + ["second"])

    result = search(snapshot, cover(0), cover(1), top=2)

    assert result.verdict == "match"
    assert {hit.label for hit in result.hits} == {label, "second"}


def test_which_views_show_one_thing():
    def things(*facts):
        return things_of([StoredView(n, size=(1, 1), **each) for n, each in enumerate(facts)]).tolist()

    assert things({"item_id": 1}, {"item_id": 2}, {"item_id": 1}) == [0, 1, 0]
    assert things({"item_id": 1, "label": "a"}, {"item_id": 2, "label": "a", "uid": "x"}) == [0, 0]
    assert things(*({"item_id": n, "label": "Untitled", "uid": str(n)} for n in (1, 2))) == [0, 1]
    assert things(*({"item_id": 1, "page": page} for page in (1, 2, 1))) == [0, 1, 0]
    assert things({"item_id": 1, "label": "a"}, {"item_id": 2, "label": "a", "time_s": 0.0}) == [0, 1]
