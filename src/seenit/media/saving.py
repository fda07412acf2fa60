"""Writing a file so that a crash leaves the old one or the new one, and reading arrays back with care."""

import io
import math
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from seenit.errors import InputError, LimitError
from seenit.media.files import unreadable, writing
from seenit.system.folders import sync_folder


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole. Maps of the old file stay valid."""
    with writing(path) as target:
        scratch = target.parent / f".{uuid.uuid4().hex}.tmp"
        try:
            with scratch.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
            sync_folder(target.parent)
        finally:
            scratch.unlink(missing_ok=True)


def read_array(path: Path, name: str | None = None) -> np.ndarray:
    """Map a .npy file, so that it may be larger than memory. One that needs pickle is refused."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise unreadable(name or path, error) from error
    except Exception as error:  # a damaged header raises errors of many kinds
        raise InputError(
            f"{name or path} is not a whole .npy file of a plain array, as numpy.save writes."
        ) from error


def read_arrays(file: Path | io.BytesIO, what: str, max_bytes: float = math.inf) -> dict[str, np.ndarray]:
    """Read an .npz file that should be `what`, testing each array's checksum before it is parsed."""
    name = file if isinstance(file, Path) else "The file"
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) <= max_bytes:
                members = ((member, io.BytesIO(archive.read(member))) for member in archive.namelist())
                return {key.removesuffix(".npy"): np.lib.format.read_array(data) for key, data in members}
    except OSError as error:
        raise unreadable(name, error) from error
    except Exception as error:  # a damaged archive raises errors of many kinds
        raise InputError(f"{name} is damaged, or is not {what}.") from error
    raise LimitError(f"{name} is larger than {what} may be, {max_bytes / 2**20:.0f} MB.")
