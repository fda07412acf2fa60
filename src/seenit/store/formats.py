"""Telling a collection from other files, and making the tables of a new one."""

from collections.abc import Callable
from pathlib import Path
from sqlite3 import Connection

from seenit.errors import CollectionError
from seenit.store.migrations import FORMAT_VERSION
from seenit.store.sql import scalar
from seenit.store.troubles import DAMAGED
from seenit.system.folders import DATABASE_FILE

APPLICATION_ID = int.from_bytes(b"SEEN", "big")
_PAGE_BYTES = 2048  # the default of 4,096 wastes 1.3 KB more a photo at the ends of blobs


def require_unused(folder: Path) -> None:
    """Refuse to make a collection among other files."""
    if folder.exists() and not folder.is_dir():
        raise CollectionError(f"{folder} is a file, and a collection is a folder.")
    names = [path.name for path in folder.iterdir()] if folder.exists() else []
    foreign = any(not name.startswith((".", "lost+found", DATABASE_FILE)) for name in names)
    if foreign and not (folder / DATABASE_FILE).exists():  # if it does, another process has just made it
        raise CollectionError(f"{folder} is not a seenit collection: it holds other files.")


def format_of(connection: Connection, folder: Path) -> int:
    """Return a collection's format, or 0 for a blank file, and refuse anything else."""
    application, version = (
        scalar(connection, "PRAGMA application_id"),
        scalar(connection, "PRAGMA user_version"),
    )
    if application == 0 and scalar(connection, "SELECT 1 FROM sqlite_master") is None:
        if (folder / "segments").exists():
            raise CollectionError(f"The collection {folder} {DAMAGED.format('its file is empty')}.")
        return 0
    if application != APPLICATION_ID or version < 1:
        raise CollectionError(f"{folder} is not a seenit collection: another program made its file.")
    if version > FORMAT_VERSION:
        raise CollectionError(
            f"The collection {folder} has format {version}, and this seenit reads up to {FORMAT_VERSION}: "
            "upgrade seenit."
        )
    return version


def make_tables(connection: Connection, on_create: Callable[[Connection], None] | None) -> None:
    """Run the files of `schema/` in the order of their names, and `on_create`, in one transaction."""
    schemas = sorted((Path(__file__).parent / "schema").glob("*.sql"))
    connection.executescript(
        f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL;"
        "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
        + "\n".join(path.read_text("utf-8") for path in schemas)
    )
    if on_create is not None:
        on_create(connection)
    connection.execute("COMMIT")
