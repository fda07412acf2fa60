import numpy as np
import pytest

import seenit
from seenit.errors import InputError, NotFoundError
from seenit.records.options import Filter, PageRequest
from seenit.store.positions import distance_m
from seenit.store.views import removed_among
from tests.pictures import jpeg
from tests.store.inputs import add_views, found, searchable, view


def removed_views(collection, views):
    with collection.database.read() as connection:
        return removed_among(connection, views)


def test_removed_items_never_return_and_ids_are_never_reused(folder, photos):
    with seenit.open(folder) as collection:
        old = collection.add(photos).ids
        assert [item.id for item in collection.remove(old[2], old[0])] == [old[0], old[2]]
    with seenit.open(folder) as collection:
        assert found(collection, 0) == found(collection, 2) == []
        new = collection.add([photos / "2.jpg", photos / "0.jpg"]).ids
        assert min(new) > max(old)
        assert [found(collection, seed) for seed in range(3)] == [[new[1]], [old[1]], [new[0]]]


def test_removal_is_all_or_nothing(collection):
    add_views(collection, [1, 2], label="a")
    (other,) = add_views(collection, [3], label="b")
    for unknown in (99, 2**70, "c", "3"):
        with pytest.raises(NotFoundError):
            collection.remove("a", unknown)
    assert len(collection.remove(["a", 1])) == 2
    assert searchable(collection) == [other]


def test_a_typed_name_may_be_an_id_a_label_or_a_path(collection, tmp_path):
    add_views(collection, [1], source=str(tmp_path / "a.jpg"))
    add_views(collection, [2], label="1")
    for typed, meant in {"2": 2, "id:1": 1, "label:1": 2, str(tmp_path / "a.jpg"): 1}.items():
        assert [item.id for item in collection.resolve(typed)] == [meant]
    with pytest.raises(InputError, match="both an id and a label"):
        collection.resolve("1")


def test_an_edit_changes_only_what_it_names(collection):
    (item,) = add_views(collection, [1], label="a", metadata={"x": 1, "y": 2}, position=(1, 2))

    edited = collection.edit(item, metadata={"x": None, "z": np.int64(3)})
    assert (edited.label, edited.metadata, edited.position) == ("a", {"y": 2, "z": 3}, (1, 2))
    assert edited == collection.get(item)

    cleared = collection.edit(item, label=None, metadata=None, position=None)
    assert (cleared.label, cleared.metadata, cleared.position) == (None, {}, None)
    with pytest.raises(InputError):
        collection.edit(item, colour="red")
    with pytest.raises(NotFoundError):
        collection.edit(99, label="b")


@pytest.mark.parametrize("newest_first", [False, True])
def test_pages_cover_every_item_once(collection, newest_first):
    ids = add_views(collection, range(6))
    first = collection.page(PageRequest(limit=3, newest_first=newest_first))
    last = collection.page(PageRequest(limit=3, newest_first=newest_first, after=first.next))
    assert [item.id for item in first.items + last.items] == sorted(ids, reverse=newest_first)
    assert (first.total, last.next) == (6, None)


def test_text_is_found_in_any_case_and_stays_text(collection):
    ids = add_views(collection, [1], label="CRÈME") + add_views(collection, [2], metadata={"by": "O'Neil 5%"})
    for text, expected in {
        "crème": ids[:1],
        "o'neil": ids[1:],
        "%": ids[1:],
        "_": [],
        "' OR 1 --": [],
    }.items():
        assert [item.id for item in collection.items(text=text)] == expected


def test_filters_apply_before_the_shortlist_is_cut(collection):
    described = collection.prepare(seenit.records.items.Upload(jpeg(0)))
    collection.commit([described] * 100)
    (wanted,) = collection.add(jpeg(0, size=(240, 180)), metadata={"shelf": 7}).ids

    assert found(collection, 0, where={"shelf": "7"}) == [wanted]
    assert found(collection, 0, where={"shelf": 8}) == []


def test_near_keeps_unplaced_items_in_searches_only_and_crosses_the_date_line(collection):
    places = [(0, 179.999), (0, -179.999), (0, 179.9), None]
    ids = [add_views(collection, [1], position=place)[0] for place in places]
    assert searchable(collection, Filter.of(near=(0, 180))) == [ids[0], ids[1], ids[3]]
    assert searchable(collection, Filter.of(near=(0, 180), radius=12_000)) == ids
    assert [item.id for item in collection.items(near=(0, -179.999), radius=10)] == [ids[1]]


def test_distances_match_known_arcs():
    quarter = 10_007_557
    assert distance_m([(90, 0), (0, 90), (0, 180)], (0, 0)) == pytest.approx([quarter, quarter, 2 * quarter])


@pytest.mark.parametrize(
    "bad",
    [
        {"radius": 5},
        {"near": (0, 0), "radius": -1},
        {"near": (0,)},
        {"where": "a=b"},
        {"where": dict.fromkeys(map(str, range(999)))},
    ],
)
def test_bad_filters_are_refused(collection, bad):
    with pytest.raises(InputError):
        collection.search(jpeg(0), **bad)


def test_an_item_can_gain_timed_views_and_they_all_go_with_it(collection, short_tail):
    video, photo = add_views(collection, [1, 2])
    views = [collection.append_views(video, [view(seed, time_s=seed)])[0] for seed in range(3, 12)]
    with collection.snapshot() as snapshot:
        assert [each.view.time_s for each in snapshot.references(views)] == list(range(3, 12))
    assert collection.thumbnail(video, views[0]) == b"thumbnail 3"
    with pytest.raises(NotFoundError):
        collection.thumbnail(photo, views[0])
    assert removed_views(collection, views) == set()

    collection.remove(video)

    assert removed_views(collection, [*views, collection.get(photo).view]) == set(views)
    assert searchable(collection) == [photo]


def test_info_counts_what_is_left(collection):
    ids = add_views(collection, [1, 2, 3], label="a") + add_views(collection, [4], position=(0, 0))
    collection.remove(ids[0])
    info = collection.info()
    assert (info.items, info.views, info.labels, info.positioned) == (3, 3, 1, 1)
    assert info.channels == {"local": 3, "extra": 2}
    assert info.thumbnail_bytes == 3 * len(b"thumbnail 1")
