"""Upgrading format 1 happens whole or not at all, and only when no older seenit can go on writing."""

import shutil
import sqlite3
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import seenit
from benchmarks.durability import FORMAT_1, stored
from seenit.store import database, migrations
from seenit.store.database import Database
from tests.store.test_erasing import holders

KILLED = """
import os, sys
from seenit.store import database
connect, folder, statement = database.connect, *sys.argv[1:]
def dying(*arguments):
    connection = connect(*arguments)
    connection.execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk
    connection.set_trace_callback(lambda sql: statement in sql and os._exit(9))
    return connection
database.connect = dying
database.Database(folder)
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(FORMAT_1) as tar:
        tar.extractall(folder, filter="data")
    return folder / "collection"


@pytest.fixture
def old(original, tmp_path):
    return shutil.copytree(original, tmp_path / "old")


@pytest.mark.parametrize("statement", ["VACUUM", "CREATE TABLE erasures", "PRAGMA user_version = "])
def test_a_kill_leaves_the_old_format_whole(old, tmp_path, statement):
    whole, before = shutil.copytree(old, tmp_path / "whole"), stored(old)
    assert subprocess.run([sys.executable, "-c", KILLED, old, statement], check=False).returncode == 9
    assert stored(old) == before
    for folder in (old, whole):
        Database(folder).close()
    assert stored(old) == stored(whole)
    assert stored(old)[0] == 2


def test_a_step_cannot_commit_half_an_upgrade(old, tmp_path, monkeypatch):
    (step := tmp_path / "early.sql").write_text("DELETE FROM tags; COMMIT;")
    monkeypatch.setattr(migrations, "steps_to", lambda version: [step])
    before = stored(old)
    with pytest.raises(sqlite3.DatabaseError, match="not authorized"):
        Database(old)
    assert stored(old) == before


def test_it_is_not_upgraded_under_a_program_that_has_it_open(old, monkeypatch):
    monkeypatch.setattr(database, "_OTHERS_CLOSE_S", 0.05)
    with closing(sqlite3.connect(old / "seenit.sqlite")) as older:
        older.execute("SELECT * FROM state").fetchall()  # and now it is idle
        with pytest.raises(seenit.CollectionError, match="another program has it open: stop that one"):
            seenit.open(old)
        assert older.execute("PRAGMA user_version").fetchone() == (1,)
    with seenit.open(old) as db:
        assert db.info().format_version == 2


def test_of_many_that_open_it_at_once_one_upgrades_it(old):
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(Database, [old] * 4))
    assert sum(each.upgraded for each in opened) == 1
    for each in opened:
        each.close()


def test_a_read_only_one_is_refused_with_the_step_to_take(old, monkeypatch):
    monkeypatch.setattr(database, "_writable", lambda path: False)  # permissions do not bind root
    before = (old / "seenit.sqlite").read_bytes()
    with pytest.raises(seenit.CollectionError, match=r"older format 1 and is read-only.*`seenit info`"):
        seenit.open(old)
    assert (old / "seenit.sqlite").read_bytes() == before


def test_what_format_1_removed_is_erased(old):
    secret = b"left behind " * 8
    with closing(sqlite3.connect(old / "seenit.sqlite", isolation_level=None)) as older:
        older.execute("PRAGMA secure_delete = FAST")
        older.execute("INSERT INTO thumbnails VALUES (99999, 0, ?)", [secret * 500])
        older.execute("DELETE FROM thumbnails WHERE view = 99999")
        assert older.execute("SELECT sum(removed) FROM segments").fetchone() == (1,)
    assert holders(old, secret)
    segments = set(old.glob("segments/*"))
    seenit.open(old).close()
    assert not holders(old, secret)
    assert stored(old)[1]["removed_views"] == []
    assert segments.isdisjoint(old.glob("segments/*"))
