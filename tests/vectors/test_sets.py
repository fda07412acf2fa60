"""Sets of vectors in a collection, in a folder and over HTTP."""

import io
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import numpy as np
import pytest

import seenit
from seenit import ITQ, CollectionError, HammingIndex, InputError, LimitError, NotFoundError
from seenit.server.keys import Keys
from seenit.vectors import base, searching, storage
from seenit.vectors.records import VectorSet

ROWS = np.random.default_rng(0).standard_normal((300, 40))
PACKED = np.random.default_rng(1).integers(256, size=(300, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(storage, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(storage, "_BLOCKS_AT_ONCE", 3)


def table(found):
    return [each.distances for each in found], [each.ids for each in found]


def test_a_set_answers_as_the_library_does(db, monkeypatch):
    monkeypatch.setattr(base, "_BATCH_ROWS", 4)
    ids, itq, index = 2**62 - 7 * np.arange(300), ITQ(32).fit(ROWS), HammingIndex(32)
    index.add(codes := itq.encode(ROWS), ids)

    assert db.vectors.add(ROWS, ids=ids, bits=32).added == 300

    assert np.array_equal(db.vectors.encode(ROWS), codes)
    assert [each.query for each in db.vectors.search(ROWS[:9])] == [*range(9)]
    assert [each.query for each in db.vectors.search(like=ids[:9])] == ids[:9].tolist()
    for found, expected in [
        (db.vectors.search(ROWS[:9], top=3), index.search(codes[:9], 3)),
        (db.vectors.search(like=ids[:9]), index.search(codes[:9])),
        (db.vectors.search(ROWS[:9], radius=9), index.search_radius(codes[:9], 9)),
        (db.vectors.search(ROWS[:9], radius=9, top=200), index.search_radius(codes[:9], 9)),
        (db.vectors.search(ROWS[:4], rerank=True), index.search_reranked(itq.project(ROWS[:4]))),
    ]:
        assert table(found) == tuple([row.tolist() for row in part] for part in expected)


def test_changes_reach_a_reader_that_has_the_set_in_memory(db, local):
    index, rng = HammingIndex(24), np.random.default_rng(2)
    with seenit.open(local.database.folder) as reader:
        for step in range(12):
            if step % 3 == 2:
                gone = rng.choice(index.ids, 40)
                assert db.vectors.remove(gone).removed == index.remove(gone)
            else:
                more = PACKED[rng.integers(300, size=50)]
                assert db.vectors.add(more, codes=True).first_id == index.add(more)[0]
            assert table(reader.vectors.search(PACKED[:5]))[1] == index.search(PACKED[:5])[1].tolist()
        db.vectors.drop("default")
        db.vectors.add(PACKED[:1].tolist(), codes=True)
        assert reader.vectors.search(PACKED[0].tolist())[0].ids == [0]


def test_a_file_is_added_once_under_any_name(db, tmp_path):
    def add(name, **options):
        np.save(tmp_path / name, ROWS)
        after = db.vectors.add(tmp_path / name, **options)
        return after.first_id, after.added, after.codes

    db.vectors.add(ROWS[:100])
    assert add("rows.npy") == (100, 300, 400)
    assert add("renamed.npy") == (100, 0, 400)
    db.vectors.remove([107])
    assert add("rows.npy") == (100, 1, 400)
    assert db.vectors.search(like=[107])[0].ids[:2] == [7, 107]
    assert add("rows.npy", keep_copies=True) == (400, 300, 700)
    assert db.vectors.add(ROWS).added == 300


@pytest.mark.parametrize(("n", "d", "bits"), [(1, 384, 256), (2, 64, 64), (50, 384, 256), (256, 300, 256)])
def test_a_few_rows_make_a_set_that_serves_later_ones_too(local, n, d, bits):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((400, d))

    assert local.vectors.add(rows[:n]).bits == bits
    local.vectors.add(rows[n:])

    found = local.vectors.search(rows + rng.normal(0, 0.2, rows.shape), top=1)
    assert [each.ids[0] for each in found] == [*range(400)]


def test_a_few_dimensions_or_labelled_rows_make_a_set_too(db):
    corners = np.vstack([np.eye(3), -np.eye(3)])
    db.vectors.add(corners, "corners")

    assert db.vectors.search(corners[0], "corners")[0].ids[::5] == [0, 3]
    assert db.vectors.add(ROWS[:20], "labelled", labels=np.arange(20) % 3).bits == 16


def test_names_are_only_text(db, local):
    names = ["../../out", "a/b?c=1#d%20", "'; DROP TABLE vector_sets; --", "<b>Größe</b>", "CON", "con"]
    for name in names:
        db.vectors.add(PACKED, name, codes=True)

    assert db.vectors.list() == [VectorSet(name, 300, 24, None) for name in names]
    assert (db.info().vector_sets, db.info().vector_codes) == (6, 1800)
    assert [path.name for path in local.database.folder.parent.iterdir()] == ["shop"]
    assert [db.vectors.drop(name).name for name in names] == names
    assert not db.vectors.list()


def test_mistakes_are_explained_and_lose_nothing(db, monkeypatch):
    monkeypatch.setattr(base, "_BATCH_ROWS", 4)
    monkeypatch.setattr(searching, "MAX_NEIGHBOURS", 500)
    vectors, holed = db.vectors, np.vstack([ROWS[:9], np.full(40, np.nan)])
    vectors.add(ROWS)
    for error, message, call in [
        (InputError, "Row 9", lambda: vectors.add(holed)),
        (InputError, "Row 9", lambda: vectors.search(holed)),
        (InputError, "id 5 is already", lambda: vectors.add(ROWS[:2], ids=[900, 5])),
        (InputError, "given twice", lambda: vectors.add(ROWS, "new", ids=[1] * 300)),
        (InputError, "plain array", lambda: vectors.add([[None]])),
        (InputError, "no dimensions", lambda: vectors.add([])),
        (InputError, "one line", lambda: vectors.add(ROWS, "a\0")),
        (InputError, "either", lambda: vectors.search(ROWS, like=1)),
        (InputError, "Re-ranking needs", lambda: vectors.search(like=1, rerank=True)),
        (LimitError, "200 characters", lambda: vectors.add(ROWS, "a" * 201)),
        (LimitError, "at most 100,000", lambda: vectors.search(ROWS, top=2**70)),
        (LimitError, "smaller one", lambda: vectors.search(ROWS, radius=2**70)),
        (NotFoundError, "only 'default'", lambda: vectors.search(ROWS, "other")),
        (NotFoundError, "id 777", lambda: vectors.search(like=777)),
        (NotFoundError, "none of these", lambda: vectors.remove([777])),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert vectors.list() == [VectorSet("default", 300, 40, 40)]


def test_sets_are_in_a_backup(db, tmp_path):
    db.vectors.add(ROWS, "clips")
    db.backup(tmp_path / "copy")

    with seenit.open(tmp_path / "copy") as copy:
        assert copy.vectors.search(ROWS[:5], "clips") == db.vectors.search(ROWS[:5], "clips")
        assert copy.check()


def run_sql(collection, script):
    with closing(sqlite3.connect(collection.database.path)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE vector_blocks SET codes = zeroblob(length(codes)) WHERE id = 2",
        "UPDATE vector_blocks SET ids = 'text' WHERE id = 2",
        "DELETE FROM vector_blocks WHERE id = 2",
        "UPDATE vector_encoders SET data = zeroblob(length(data))",
        "UPDATE vector_sets SET bits = 48",
    ],
)
def test_damage_is_named_and_never_searched(local, damage):
    local.vectors.add(ROWS, "clips")
    run_sql(local, damage)

    assert "'clips' is damaged" in local.check().problems[0]
    with pytest.raises(CollectionError, match="'clips' is damaged"):
        local.vectors.search(ROWS[0], "clips")
    local.vectors.drop("clips")
    assert local.check()


def test_first_adds_side_by_side_share_one_encoder(local):
    def add(start):
        return local.vectors.add(ROWS[start : start + 100], ids=range(start, start + 100))

    with ThreadPoolExecutor(3) as pool:
        assert max(each.codes for each in pool.map(add, (0, 100, 200))) == 300

    assert [each.distances for each in local.vectors.search(ROWS, top=1)] == [[0]] * 300


def test_forms_take_json_but_neither_paths_nor_pickle(local, serve, tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    np.save(pickled := io.BytesIO(), np.array([{}]))
    with httpx.Client(base_url=f"{serve()}/v1", transport=httpx.HTTPTransport()) as client:
        added = client.post("vectors?codes=true", data={"vectors": "[[1], [7]]", "ids": "[10, 20]"})
        found = client.post("vectors/search", data={"vectors": "[6]"})
        texts = [str(tmp_path / "rows.npy"), f'"{tmp_path / "rows.npy"}"', "[" * 5000, "[[1], 2]", '["a"]']
        refused = [client.post("vectors?name=new", data={"vectors": text}) for text in texts]
        refused += [client.post("vectors", files={"vectors": each}) for each in (pickled.getvalue(), b"")]

    assert added.json()["added"] == 2
    assert found.json() == [{"query": 0, "ids": [20, 10], "distances": [1, 3]}]
    assert [reply.status_code for reply in refused] == [400] * 7


def test_the_key_to_search_changes_nothing(local, serve):
    local.vectors.add(ROWS)
    keys = Keys(search="s" * 16, manage="m" * 16)
    with seenit.open(serve(keys=keys), key=keys.search) as db:
        assert db.vectors.search(ROWS[3])[0].ids[0] == 3
        assert len(db.vectors.encode(ROWS)) == 300
        vectors = db.vectors
        for change in (lambda: vectors.add(ROWS), lambda: vectors.remove(1), lambda: vectors.drop("default")):
            with pytest.raises(seenit.RemoteError, match="only search"):
                change()


def test_what_only_numpy_would_take_for_an_id_removes_nothing(local):
    local.vectors.add(np.eye(8, dtype=np.uint8), codes=True)
    for mistake in (True, [True, False], [2, True], {True, 2}, b"\x02", bytearray(b"\x02"), 2.0):
        with pytest.raises(seenit.InputError):
            local.vectors.remove(mistake)
    assert local.vectors.list()[0].codes == 8
