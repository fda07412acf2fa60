import random
import shutil

import numpy as np
import pytest

import seenit
from seenit.codes.local import LocalCodes
from seenit.index.postings import Postings
from seenit.records.items import Upload
from seenit.records.options import Filter
from seenit.store import merge_policy
from seenit.store.segment_files import SegmentRecord
from seenit.store.segments import Segment
from seenit.store.uploads import Described
from tests.pictures import jpeg
from tests.store.inputs import add_views, found, searchable, view

pytestmark = pytest.mark.usefixtures("short_tail")
HERE, THERE = (59.0, 18.0), (60.0, 18.0)


def assert_holds_exactly(collection, seeds):
    """Compare each part with one built afresh. `seeds` maps each live item to its view's seed."""
    views = {item.view: view(seeds[item.id]) for item in collection}
    with collection.snapshot() as snapshot:
        for part in snapshot.segments:
            ids = part.postings.view_ids[part.allowed]
            codes = [LocalCodes.from_bytes(views[each].channels["local"]) for each in ids]
            expected = Postings.build(ids, codes, snapshot.model.n_words).arrays()
            for name, array in Postings.merge([part.postings], [part.allowed]).arrays().items():
                assert np.array_equal(array, expected[name]), name
            for row in np.flatnonzero(part.allowed):
                has = "extra" in part.has and part.has["extra"][row]
                stored = part.planes["extra"][row].tobytes() if has else None
                assert stored == views[part.postings.view_ids[row]].channels.get("extra")
    assert searchable(collection) == sorted(seeds)


@pytest.mark.parametrize("seed", range(3))
def test_any_history_leaves_what_a_dictionary_would_hold(folder, seed):
    rng = random.Random(seed)
    handles = [seenit.open(folder, create=True), seenit.open(folder)]
    seeds, shelves, places = {}, {}, {}
    for _ in range(70):
        collection = rng.choice(handles)
        step = (
            rng.choice(["add", "add", "add", "remove", "replace", "edit", "lose", "reopen"])
            if seeds
            else "add"
        )
        item = rng.choice(sorted(seeds)) if seeds else None
        snapshot, place, new = rng.choice("ab"), rng.choice([HERE, THERE, None]), rng.randrange(10**6)
        if step == "add":
            upload, fresh = (
                Upload(None, metadata={"shelf": snapshot}, position=place),
                range(new, new + new % 9),
            )
            for each, outcome in zip(
                fresh, collection.commit([Described(upload, [view(s)]) for s in fresh]), strict=True
            ):
                seeds[outcome.id], shelves[outcome.id], places[outcome.id] = each, snapshot, place
        elif step == "remove":
            for removed in collection.remove(*rng.sample(sorted(seeds), min(len(seeds), rng.choice([1, 8])))):
                del seeds[removed.id]
        elif step == "replace":
            collection.commit([Described(Upload(None, item=item), [view(new)])])
            seeds[item] = new
        elif step == "edit":
            collection.edit(item, metadata={"shelf": snapshot}, position=place)
            shelves[item], places[item] = snapshot, place
        elif step == "lose":
            for path in sorted(folder.glob("segments/*.segment"))[:1]:
                path.unlink(missing_ok=True)
        else:
            handles.pop(0).close()
            handles.append(seenit.open(folder))
        reader = rng.choice(handles)
        passing = [each for each in sorted(seeds) if shelves[each] == "a" and places[each] != THERE]
        assert searchable(reader) == sorted(seeds)
        assert searchable(reader, Filter.of({"shelf": "a"}, HERE)) == passing
        listed = [each.id for each in reader.items(where={"shelf": "a"}, near=HERE)]
        assert listed == [each for each in passing if places[each]]
    for collection in handles:
        assert_holds_exactly(collection, seeds)
        assert collection.check()
        collection.close()


@pytest.mark.parametrize(("busy", "most_segments", "most_rewrites"), [(True, 14, 12), (False, 9, 26)])
def test_segments_stay_few_and_views_are_rewritten_rarely(busy, most_segments, most_rewrites):
    def record(views, name):
        return SegmentRecord(0, 0, 0, views, 0, 0, 10_000 * views, 0, name)

    def merge_all(busy):
        rewritten = 0
        while run := merge_policy.next_merge(records, busy):
            start, views = records.index(run[0]), sum(each.views for each in run)
            records[start : start + len(run)] = [record(views, run[0].layout)]
            rewritten += views
        return rewritten

    records, rewritten, flushes = [], 0, 4000
    for number in range(flushes):
        records.append(record(256, str(number)))
        rewritten += merge_all(busy)
        assert len(records) <= most_segments
    assert rewritten / (256 * flushes) <= most_rewrites
    merge_all(busy=False)
    assert len(records) <= 7  # four of them as large as can be
    assert max(each.size for each in records) <= merge_policy.MAX_SEGMENT_BYTES


def test_a_single_add_writes_no_segment(collection, folder):
    add_views(collection, range(10))
    before = set(folder.glob("segments/*"))
    (new,) = collection.add(jpeg(0)).ids
    assert set(folder.glob("segments/*")) == before
    assert found(collection, 0) == [new]


def test_the_space_of_removed_items_is_given_back(folder):
    with seenit.open(folder) as collection:
        collection.commit([Described(Upload(None), [view(19, thumbnail=bytes(50_000))])] * 60)
    with seenit.open(folder) as collection:
        full, segment_bytes = collection.info().disk_bytes, next(folder.glob("segments/*")).stat().st_size
        collection.remove(*range(1, 51))
    with seenit.open(folder) as collection:
        assert collection.info().disk_bytes < full - 50 * 50_000
        assert sum(path.stat().st_size for path in folder.glob("segments/*")) < segment_bytes
        collection.remove(*collection)
    assert not list(folder.glob("segments/*"))


def test_searches_and_writes_go_on_during_a_merge(collection, monkeypatch):
    ids = add_views(collection, range(5))
    merge, during = Segment.merge, []

    def interrupted(*arguments):
        if not during:
            collection.remove(ids[0])
            during.extend(searchable(collection))
        return merge(*arguments)

    monkeypatch.setattr(Segment, "merge", interrupted)
    with collection.snapshot() as earlier:
        ids += add_views(collection, range(5, 10))
        assert [
            each.view.item_id for each in earlier.references(earlier.segments[0].postings.view_ids.tolist())
        ] == ids[:5]

    assert during == searchable(collection) == ids[1:]
    assert collection.info().segments == 1


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGE = [flip_a_byte, lambda path: path.write_bytes(b""), lambda path: shutil.rmtree(path.parent)]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("repair", ["search", "check", "merge"])
def test_a_damaged_segment_is_rebuilt(folder, damage, repair):
    with seenit.open(folder) as collection:
        seeds = dict(zip(add_views(collection, range(5)), range(5), strict=True))
    damage(next(folder.glob("segments/*")))

    with seenit.open(folder) as collection:
        if repair == "check":
            report = collection.check()
            assert (bool(report), len(report.repairs)) == (True, 1)
        if repair == "merge":
            seeds |= zip(add_views(collection, range(5, 10)), range(5, 10), strict=True)
        assert_holds_exactly(collection, seeds)
        assert collection.check().repairs == ()
