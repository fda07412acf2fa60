import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import seenit
from seenit.codes.model import Model
from seenit.errors import CollectionError, InputError, NotFoundError
from seenit.store import database
from seenit.system.folders import DATABASE_FILE
from tests.pictures import jpeg
from tests.store.inputs import add_views, searchable, view


def run_sql(folder, statement):
    with closing(sqlite3.connect(folder / DATABASE_FILE)) as connection:
        connection.executescript(statement)


def test_importing_the_package_and_its_facade_loads_no_numpy():
    code = "import sys, seenit; seenit.BaseCollection, seenit.Item; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_commits_are_durable_and_failures_are_undone(collection):
    with pytest.raises(KeyboardInterrupt), collection.database.write() as connection:
        settings = [
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")
        ]
        connection.execute("UPDATE state SET items = 7")
        raise KeyboardInterrupt
    assert settings == ["wal", 2]
    assert len(collection) == 0


def test_what_is_not_a_collection_is_refused_and_left_alone(folder, photos):
    with pytest.raises(NotFoundError, match="no collection"):
        seenit.open(folder, create=False)
    with pytest.raises(CollectionError, match="holds other files"):
        seenit.open(photos)
    with pytest.raises(CollectionError, match="is a file"):
        seenit.open(photos / "0.jpg")
    assert not folder.exists()
    assert len(list(photos.iterdir())) == 3


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 99", "upgrade seenit"), ("PRAGMA application_id = 1", "another program")],
)
def test_a_newer_or_foreign_file_is_refused(folder, statement, message):
    seenit.open(folder, create=True).close()
    run_sql(folder, statement)
    with pytest.raises(CollectionError, match=message):
        seenit.open(folder)


@pytest.mark.parametrize("kept_bytes", [0, 50, 9000])
def test_a_cut_off_file_is_called_damaged(folder, short_tail, kept_bytes):
    with seenit.open(folder) as collection:
        add_views(collection, range(5))
    path = folder / DATABASE_FILE
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(CollectionError, match="damaged"):
        seenit.open(folder).list()


def test_check_names_the_item_whose_codes_have_rotted(folder):
    with seenit.open(folder) as collection:
        ids = add_views(collection, [17, 18, 19])
    path, codes = folder / DATABASE_FILE, view(18).channels["local"]
    path.write_bytes(path.read_bytes().replace(codes, codes[:-1] + bytes([codes[-1] ^ 1])))

    with seenit.open(folder) as collection:
        (problem,) = collection.check().problems
        assert problem.startswith(f"Item {ids[1]} ")
        collection.remove(ids[1])
        assert collection.check()


def test_check_names_a_broken_page(folder):
    with seenit.open(folder) as collection:
        add_views(collection, [17, 18, 19])
    data = bytearray((folder / DATABASE_FILE).read_bytes())
    page = data.index(b"thumbnail 18") // 2048 * 2048
    data[page : page + 2048] = bytes(2048)
    (folder / DATABASE_FILE).write_bytes(data)
    with seenit.open(folder) as collection:
        assert "restore it from a backup" in collection.check().problems[0]


def test_a_read_only_folder_is_searched_and_never_written(folder, short_tail, monkeypatch):
    with seenit.open(folder) as collection:
        ids = add_views(collection, range(9)) + add_views(collection, range(3)) + add_views(collection, [1])
    next(folder.glob("segments/*")).unlink()
    before = {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}
    monkeypatch.setattr(database, "_writable", lambda path: False)  # permissions do not bind root

    with seenit.open(folder) as collection:
        assert searchable(collection) == ids
        assert "was missing" in collection.check().problems[0]
        with pytest.raises(CollectionError, match="read-only"):
            collection.add(jpeg(0))
    assert {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]} == before


def test_a_reader_of_a_read_only_folder_sees_what_its_owner_adds_later(folder, monkeypatch):
    seenit.open(folder, create=True).close()
    with monkeypatch.context() as patch:
        patch.setattr(database, "_writable", lambda path: False)
        reader = seenit.open(folder)
    with reader:
        assert searchable(reader) == []
        with seenit.open(folder) as owner:
            ids = add_views(owner, range(3))
        assert searchable(reader) == ids
        with seenit.open(folder) as owner:
            ids += add_views(owner, range(3))
            assert searchable(reader) == ids


def test_a_forked_child_cannot_write_through_its_parents_collection(collection, monkeypatch):
    monkeypatch.setattr(database.os, "getpid", lambda: -1)
    with pytest.raises(CollectionError, match="fork"):
        add_views(collection, [1])


def test_a_collection_keeps_its_own_model(folder, tmp_path):
    Model(Model.shipped().parts | {"mine": {"weights": np.arange(3)}}).save(tmp_path / "model.npz")
    seenit.open(folder, model=tmp_path / "model.npz").close()
    (tmp_path / "model.npz").unlink()

    with seenit.open(folder) as collection:
        assert collection.model.part("mine")["weights"].tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="another model"):
        seenit.open(folder, model=Model.shipped())
    with pytest.raises(CollectionError, match="closed"):
        collection.list()


def test_a_backup_never_overwrites(collection, folder, photos):
    for destination in (photos, photos / "0.jpg", folder, folder / "inside"):
        with pytest.raises(InputError):
            collection.backup(destination)
