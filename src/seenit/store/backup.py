"""Copying a collection as it is at one moment, while others go on writing."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from seenit.errors import InputError
from seenit.store.connecting import connect
from seenit.store.database import Database
from seenit.store.footage import copy_file, sweep
from seenit.store.segment_files import FOLDER_NAME, forget, read_records, stale_ids
from seenit.system.folders import DATABASE_FILE, drafted, scratch_folder
from seenit.system.kept_files import FOOTAGE_FOLDER, copy_kept


def back_up(database: Database, destination: str | os.PathLike[str], footage: bool = True) -> None:
    """Write a copy that appears whole or not at all, and is itself a collection."""
    if Path(destination).expanduser().resolve().is_relative_to(database.folder.resolve()):
        raise InputError(f"A backup cannot go inside the collection {database.folder}.")
    with drafted(destination) as draft:
        _copy_with_segments(database, draft)
        if footage:
            copy_kept(draft, partial(copy_file, database.folder))


def _copy_with_segments(database: Database, draft: Path) -> None:
    with _copy_of(database, draft) as copy:
        (draft / FOLDER_NAME).mkdir()
        stale, left_out = stale_ids(copy), []
        for record in read_records(copy):
            if not record.removed and record.id not in stale:  # or it still holds something erased
                with suppress(FileNotFoundError):  # merged since, or lost
                    name = Path(FOLDER_NAME, record.name)
                    shutil.copyfile(database.folder / name, draft / name)
                    continue
            left_out.append(record)
        forget(copy, left_out)  # the copy indexes their views when it is first used


def exported(backup: Callable[[Path], None]) -> BinaryIO:
    """Return the database file of a new `backup`, open. It leaves the disk when it is closed."""
    with scratch_folder(Path(tempfile.gettempdir()), "backup") as scratch:
        backup(scratch / "copy")
        return (scratch / "copy" / DATABASE_FILE).open("rb")


@contextmanager
def _copy_of(database: Database, folder: Path) -> Iterator[sqlite3.Connection]:
    database.copy_to(folder / DATABASE_FILE)
    try:
        with closing(connect(folder / DATABASE_FILE)) as copy:
            copy.execute("DELETE FROM removals")  # it would outlive its grace there
            (folder / FOOTAGE_FOLDER).mkdir()
            sweep(copy, folder)  # forgets the videos that only they referred to
            (folder / FOOTAGE_FOLDER).rmdir()
            yield copy
            copy.executescript(
                "UPDATE erasures SET flushed = made, compacted = made; PRAGMA journal_mode = WAL;"
            )
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from error
