"""An argument of the wrong kind, or an option that cannot apply, is refused and changes nothing."""

import numpy as np
import pytest

from seenit import Moment
from seenit.errors import InputError
from seenit.evaluation.scores import evaluate
from tests.pictures import jpeg

NO_IDS = [True, np.True_, 1.0, None, b"\x02", bytearray([1]), {1: 2}, [True], np.array([True, False]), [[1]]]


def test_only_whole_numbers_are_ids(db, photos):
    db.add(photos)
    before = db.list()
    calls = [db.remove, db.get, db.thumbnail, db.timeline, db.remove_ids, db.resolve]
    calls += [lambda id: db.edit(id, label="x"), lambda id: db.edit_all(id, label="x")]
    calls += [lambda id: db.replace(id, jpeg(9)), lambda id: db.lookup(ids=id)]
    calls += [lambda id: db.search(Moment(id, 0))]
    for call in calls:
        for mistake in NO_IDS:
            with pytest.raises(InputError):
                call(mistake)
    assert db.list() == before
    assert [item.id for item in db.remove(np.int64(1), np.array([2]))] == [1, 2]


def test_options_are_checked_and_none_is_ignored(db, photos):
    db.add(photos)
    before = db.list()
    (photos / "0.jpg").unlink()
    for call in [
        lambda: db.lookup(sources="a.jpg"),
        lambda: db.lookup(digests=b"ab"),
        lambda: db.add(photos, prune="no"),
        lambda: db.add(photos, jobs=True),
        lambda: db.add(photos, label="a", label_from="name"),
        lambda: db.add(jpeg(5), label_from="name"),
        lambda: db.add({str(photos / "1.jpg"): "label"}),
        lambda: db.replace(1, None),
        lambda: db.edit(1, position=b"\x01\x02"),
        lambda: db.edit(1, position=(True, False)),
        lambda: db.list(kind="videos"),
        lambda: db.list(text=0),
        lambda: db.list(near=(1, 2), radius="5"),
        lambda: db.search(jpeg(0), top=True),
        lambda: db.search(jpeg(0), similar=True, budget=500),
        lambda: db.watch([jpeg(0)], level=3),
        lambda: evaluate(db, b"q.csv"),
        lambda: evaluate(db, ""),
    ]:
        with pytest.raises(InputError):
            call()
    with pytest.raises(InputError, match="budget"):
        db.search(Moment(1, 0), budget=500)
    assert db.list() == before


@pytest.mark.parametrize("queries", ["q.csv", ["q.csv"]])
def test_one_path_is_not_taken_letter_by_letter(collection, photos, monkeypatch, queries):
    collection.add(photos, label_from="name")
    monkeypatch.chdir(photos)
    (photos / "q.csv").write_text("file,label\n1.jpg,1\n")
    assert [(each.query, each.grade) for each in evaluate(collection, queries).judgements] == [
        ("1.jpg", "right")
    ]
