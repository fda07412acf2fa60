"""The steps of the upgrade must end where a new collection starts."""

import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from seenit.store.database import Database


def tables_of(folder):
    """Every table, index and trigger, without comments, quotes and layout."""
    with closing(sqlite3.connect(folder / "seenit.sqlite")) as connection:
        rows = connection.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
    return {name: re.findall(r"\w+|[^\w\s\"]", re.sub(r"--.*", "", sql)) for name, sql in rows}


@pytest.mark.parametrize("had_vectors", [True, False])
def test_an_upgraded_collection_has_the_tables_of_a_new_one(tmp_path, had_vectors):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    if not had_vectors:
        with closing(sqlite3.connect(tmp_path / "collection/seenit.sqlite")) as old:
            old.executescript("DROP TABLE vector_blocks; DROP TABLE vector_encoders; DROP TABLE vector_sets;")
    Database(tmp_path / "collection").close()
    Database(tmp_path / "new", create=True).close()
    assert tables_of(tmp_path / "collection") == tables_of(tmp_path / "new")
