"""Copying a collection as it is at one moment, while others go on writing."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from seenit.errors import CollectionError, InputError
from seenit.store.database import FILE_NAME, Database
from seenit.store.files import sync_folder
from seenit.store.segment_files import FOLDER_NAME, read_records


def back_up(database: Database, destination: str | os.PathLike[str]) -> None:
    """Write a copy that appears whole or not at all, and is itself a collection."""
    target = Path(destination).expanduser().resolve()
    if target.is_relative_to(database.folder.resolve()):
        raise InputError(f"A backup cannot go inside the collection {database.folder}.")
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{target} already exists: name a new folder for the backup.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            draft = Path(scratch, "draft")
            (draft / FOLDER_NAME).mkdir(parents=True)
            _copy(database, draft)
            if target.exists():
                target.rmdir()
            draft.rename(target)
        sync_folder(target.parent)
    except OSError as error:
        raise CollectionError(f"The backup to {target} failed: {error.strerror or error}.") from error


def _copy(database: Database, draft: Path) -> None:
    with ExitStack() as stack:
        with database.read() as connection:
            files = {}  # opened first: a merge may delete them while the database is copied
            for record in read_records(connection):
                with suppress(FileNotFoundError):  # the copy rebuilds it when first searched
                    path = database.folder / FOLDER_NAME / record.name
                    files[record.name] = stack.enter_context(path.open("rb"))
            failure = _copy_database(connection, draft / FILE_NAME)
        if failure:
            raise OSError(failure)
        for name, file in files.items():
            with (draft / FOLDER_NAME / name).open("wb") as copy:
                shutil.copyfileobj(file, copy)
                copy.flush()
                os.fsync(copy.fileno())
    sync_folder(draft / FOLDER_NAME)
    sync_folder(draft)


def _copy_database(connection: sqlite3.Connection, path: Path) -> str | None:
    """Return what went wrong, if anything. Raised here, it would be blamed on the original."""
    try:
        with closing(sqlite3.connect(path)) as copy:
            copy.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            connection.backup(copy)
    except sqlite3.OperationalError as error:
        return str(error)
    return None
