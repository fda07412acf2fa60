"""Copying a collection as it is at one moment, while others go on writing."""

import os
import shutil
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from seenit.errors import InputError
from seenit.folders import DATABASE_FILE, drafted
from seenit.store.database import Database
from seenit.store.segment_files import FOLDER_NAME, read_records


def back_up(database: Database, destination: str | os.PathLike[str]) -> None:
    """Write a copy that appears whole or not at all, and is itself a collection."""
    if Path(destination).expanduser().resolve().is_relative_to(database.folder.resolve()):
        raise InputError(f"A backup cannot go inside the collection {database.folder}.")
    with drafted(destination) as draft:
        (draft / FOLDER_NAME).mkdir()
        _copy(database, draft)


def _copy(database: Database, draft: Path) -> None:
    with ExitStack() as stack:
        with database.read() as connection:
            files = {}  # opened first: a merge may delete them while the database is copied
            for record in read_records(connection):
                with suppress(FileNotFoundError):  # the copy rebuilds it when first searched
                    path = database.folder / FOLDER_NAME / record.name
                    files[record.name] = stack.enter_context(path.open("rb"))
            failure = _copy_database(connection, draft / DATABASE_FILE)
        if failure:
            raise OSError(failure)
        for name, file in files.items():
            with (draft / FOLDER_NAME / name).open("wb") as copy:
                shutil.copyfileobj(file, copy)


def _copy_database(connection: sqlite3.Connection, path: Path) -> str | None:
    """Return what went wrong, if anything. Raised here, it would be blamed on the original."""
    try:
        with closing(sqlite3.connect(path)) as copy:
            connection.backup(copy)
    except sqlite3.OperationalError as error:
        return str(error)
    return None
