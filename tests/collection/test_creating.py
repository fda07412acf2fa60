"""A collection is made by its first write, and a read of nothing is an error."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest

import seenit
from seenit.records.items import Upload
from seenit.store.connecting import connect, uri_of
from tests.pictures import jpeg
from tests.places.inputs import scene
from tests.store.inputs import add_views, found

WALK = [seenit.Track(1, [[0, 0, 0], [1, 5, 5]])]
CODES = np.eye(8, dtype=np.uint8)
READS = {
    "search": lambda db: db.search(jpeg(0)),
    "budget": lambda db: db.search(jpeg(0), budget=1000),
    "watch": lambda db: list(db.watch([jpeg(0)])),
    "len": len,
    "list": lambda db: db.list(),
    "info": lambda db: db.info(),
    "check": lambda db: db.check(),
    "backup": lambda db: db.backup(db.database.folder.with_name("copy")),
    "remove": lambda db: db.remove(1),
    "edit": lambda db: db.edit(1, label="Dune"),
    "landmarks": lambda db: db.landmarks.search(jpeg(0), (59, 18)),
    "build": lambda db: db.landmarks.build(),
    "places": lambda db: db.places.locate(jpeg(0)),
    "tracks": lambda db: db.tracks.search(seenit.TrackQuery.sketch([(0, 0), (5, 5)])),
    "vectors": lambda db: db.vectors.search(CODES, "codes"),
    "drop": lambda db: db.vectors.drop("codes"),
}
WRITES = {
    "items": lambda db: db.add(jpeg(0)),
    "views": lambda db: db.put(Upload(jpeg(0))),
    "places": lambda db: db.places.learn([scene("discs", 0), scene("discs", 1)], place="hall"),
    "recordings": lambda db: db.tracks.add_arrays("walk", WALK),
    "vector_sets": lambda db: db.vectors.add(CODES, "codes", codes=True),
}


@pytest.mark.parametrize("read", READS)
def test_a_read_of_nothing_is_an_error_and_makes_nothing(folder, read):
    with seenit.open(folder) as db, pytest.raises(seenit.NotFoundError, match="There is no collection at"):
        READS[read](db)
    assert not list(folder.parent.iterdir())


@pytest.mark.parametrize("counted", WRITES)
def test_the_first_write_of_any_capability_makes_it(folder, counted):
    with seenit.open(folder) as db:
        WRITES[counted](db)
    with seenit.open(folder, create=False) as db:
        assert getattr(db.info(), counted) == 1


def test_a_folder_of_photos_makes_it_but_a_mistyped_one_does_not(folder, photos, cli):
    assert cli("add", folder, photos / "typo").status
    assert not folder.exists()
    with seenit.open(folder) as db:
        db.warm()
        assert not folder.exists()
        db.add(photos)
        assert found(db, 1) == [2]


def test_create_makes_it_at_once(folder):
    with seenit.open(folder, create=True) as db:
        assert db.search(jpeg(0)).verdict == "none"


def test_a_handle_sees_the_collection_that_others_have_made_since(folder):
    handles = [seenit.open(folder) for _ in range(4)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda db: add_views(db, [1]), handles[1:]))
    assert len(handles[0]) == 3
    for db in handles:
        db.close()


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\nas\photos\shop"), "file:////nas/photos/shop"),
        (PureWindowsPath(r"C:\my shop #1"), "file:///C:/my%20shop%20%231"),
        (PurePosixPath("/what?/100%"), "file:///what%3F/100%25"),
    ],
)
def test_no_part_of_a_path_becomes_the_host_or_the_query_of_its_uri(path, uri):
    assert uri_of(path) == uri


def test_sqlite_opens_a_path_that_begins_with_two_slashes(tmp_path):
    connect(PurePosixPath(f"/{tmp_path}/file")).close()
    assert (tmp_path / "file").exists()


def test_an_old_sqlite_is_refused(folder, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(seenit.CollectionError, match=r"need SQLite 3\.35"):
        seenit.open(folder, create=True)
    assert not folder.exists()
