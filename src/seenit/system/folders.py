"""Making a collection's folder so that it survives a power cut. A client needs this too, for backups."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seenit.errors import CollectionError, InputError

DATABASE_FILE = "seenit.sqlite"  # a folder that holds this is a collection
_UNFINISHED, _IN_USE = ".seenit-unfinished", "in-use.lock"


@contextmanager
def drafted(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a folder to write a backup into. It then appears at `destination` whole, or not at all."""
    target = Path(destination).expanduser().resolve()
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{target} already exists: name a new folder for the backup.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target.parent, target.name) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            yield draft
            _sync_tree(draft)
            if target.exists():
                target.rmdir()
            draft.rename(target)
        sync_folder(target.parent)
    except OSError as error:
        raise CollectionError(f"The backup to {target} failed: {error.strerror or error}.") from error


@contextmanager
def scratch_folder(parent: Path, name: str) -> Iterator[Path]:
    """Yield a private folder. If the process is killed it stays, unhidden, until the next call."""
    for other in parent.glob(f"*{_UNFINISHED}"):
        with suppress(OSError):  # it is another user's, or has just gone
            # An empty one may be new, and about to be locked.
            is_filled = any(path.name != _IN_USE for path in other.iterdir())
            if is_filled and not other.is_symlink() and not is_locked(other / _IN_USE):
                shutil.rmtree(other)
    scratch = Path(tempfile.mkdtemp(_UNFINISHED, f"{name[:50]}-", parent))
    try:
        with locked(scratch / _IN_USE):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock file of one's own, which tells others that this process is alive."""
    import filelock  # slow to import

    try:
        with filelock.FileLock(path, thread_local=False):
            yield
    finally:
        with suppress(OSError):
            path.unlink()


def is_locked(path: Path) -> bool:
    import filelock

    try:
        with filelock.FileLock(path, timeout=0):
            return False
    except filelock.Timeout:
        return True


def sync_folder(folder: Path) -> None:
    """Make a folder's new entries survive a power cut. Windows needs no such step."""
    if os.name == "posix" and os.access(folder, os.R_OK):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _sync_tree(path: Path) -> None:
    if path.is_dir():
        for child in path.iterdir():
            _sync_tree(child)
        sync_folder(path)
    else:
        with path.open("r+b") as file:
            os.fsync(file.fileno())
