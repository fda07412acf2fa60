"""Making a collection's folder so that it survives a power cut. A client needs this too, for backups."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seenit.errors import CollectionError, InputError

DATABASE_FILE = "seenit.sqlite"  # a folder that holds this is a collection


@contextmanager
def drafted(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Lend a folder to write a backup into. It then appears at `destination` whole, or not at all."""
    target = Path(destination).expanduser().resolve()
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{target} already exists: name a new folder for the backup.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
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
