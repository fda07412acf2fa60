"""What is said about a file that cannot be read or written."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from seenit.errors import InputError

UNNAMED = "The picture"  # in messages, for one that came as bytes or pixels


def unreadable(name: object, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist.")
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder, not a file.")
    return InputError(f"{name} cannot be read: {_cause(error)}.")


@contextlib.contextmanager
def writing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Make the folder of a file that is about to be written, and explain any failure to write it."""
    path = Path(target)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        raise InputError(f"{path} cannot be written: {_cause(error)}.") from error


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
