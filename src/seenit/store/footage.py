"""Keeping videos that have no file of their own to go back to.

A file is put in place before its row is committed, and deleted after its row has gone, both under the
writer's lock. So a kill can leave a file without a row, which the next sweep deletes, but never the reverse.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, BinaryIO

from seenit.errors import CollectionError, InputError
from seenit.system.folders import scratch_folder, sync_folder
from seenit.system.kept_files import FOOTAGE_FOLDER, kept_path, referrers

if TYPE_CHECKING:
    from seenit.store.database import Database

_CHUNK_BYTES = 1 << 20
_SPARE_BYTES = 50_000_000  # left free, so that the database can still be written


@dataclass(frozen=True)
class StagedCopy:
    """A whole copy of a video, on the collection's disk but not yet part of it."""

    path: Path
    target: Path
    size: int

    def keep(self, connection: Connection) -> None:
        """Make it part of the collection, in a transaction that also refers to it."""
        if self.path.exists():
            _delete_unlisted(connection, self.target.parent)
            self.path.replace(self.target)  # also over an equal file, which may be damaged
            sync_folder(self.target.parent)
        connection.execute("INSERT OR IGNORE INTO footage VALUES (?, ?)", (self.target.name, self.size))


@contextmanager
def staged(database: "Database", file: BinaryIO, digest: str) -> Iterator[StagedCopy]:
    """Copy an open file, without holding any lock. Unless the copy is kept, it is deleted."""
    if (target := kept_path(database.folder, digest)) is None:
        raise InputError(f"A video's digest is its SHA-256 in hex, not {digest!r:.80}.")
    database.require_writable()
    with database.explained():
        target.parent.mkdir(exist_ok=True)
        sync_folder(database.folder)
        size = file.seek(0, os.SEEK_END)
        if size + _SPARE_BYTES > shutil.disk_usage(target.parent).free:
            raise CollectionError(
                f"The disk of {database.folder} has no room to keep a video of {size / 1e6:,.0f} MB."
            )
    with database.explained(), scratch_folder(target.parent, "upload") as scratch:
        (scratch / "begun").touch()  # after a kill, only a folder that holds something is cleared away
        copy = StagedCopy(scratch / "video", target, size)
        if _copied(file, copy.path) != digest:
            raise InputError("The video does not have the digest that it came with: send it again.")
        try:
            yield copy
        except Exception:
            if not copy.path.exists():  # its transaction may have been undone
                with suppress(CollectionError), database.write() as connection:
                    _delete_unlisted(connection, target.parent)
            raise


def _copied(file: BinaryIO, path: Path) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    with path.open("xb") as copy:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
            copy.write(chunk)
        copy.flush()
        os.fsync(copy.fileno())
    file.seek(0)
    return digest.hexdigest()


def kept_file(folder: Path, digest: str | None) -> Path | None:
    """Return a kept video of the collection in `folder`, if it is there."""
    path = kept_path(folder, digest or "")
    return path if path and path.is_file() else None


def copy_file(folder: Path, digest: str, target: Path) -> bool:
    """Copy a kept video, and say whether it was there."""
    if path := kept_file(folder, digest):
        with suppress(FileNotFoundError):
            shutil.copyfile(path, target)
            return True
    return False


def sweep(connection: Connection, folder: Path) -> None:
    """Delete the videos that nothing refers to. Call it under the writer's lock, outside a transaction."""
    if (folder / FOOTAGE_FOLDER).is_dir():
        unused = (
            f"digest NOT IN (SELECT {column} FROM {table} WHERE {column} IS NOT NULL)"
            for table, column in referrers(connection)
        )
        connection.execute(f"DELETE FROM footage WHERE {' AND '.join(unused)}")
        delete_strays(connection, folder)


def delete_strays(connection: Connection, folder: Path) -> None:
    """Delete the files that have no row, whole or half copied. Call it under the writer's lock."""
    if (kept := folder / FOOTAGE_FOLDER).is_dir():
        _delete_unlisted(connection, kept)
        with scratch_folder(kept, "sweep"):  # which clears away those of killed processes
            pass


def _delete_unlisted(connection: Connection, kept: Path) -> None:
    listed = {digest for (digest,) in connection.execute("SELECT digest FROM footage")}
    for path in kept.iterdir():
        if path.name not in listed and kept_path(kept.parent, path.name):
            with suppress(
                PermissionError
            ):  # Windows deletes no file that is being played: a later sweep will
                path.unlink()


def faults(database: "Database") -> dict[str, str]:
    """Read every kept video, and return what is wrong with each that is not whole, by its digest."""
    found = {}
    for digest in _digests(database):
        try:
            with (kept_path(database.folder, digest) or Path()).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                    found[digest] = "is damaged"
        except OSError as error:
            found[digest] = "is missing" if isinstance(error, FileNotFoundError) else "cannot be read"
    return {digest: found[digest] for digest in _digests(database) if digest in found}  # not removed since


def _digests(database: "Database") -> list[str]:
    with database.read() as connection:
        return [digest for (digest,) in connection.execute("SELECT digest FROM footage")]
