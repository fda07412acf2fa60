"""What `seenit vectors` keeps: a folder with a `HammingIndex` and the `ITQ` that made its codes."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from seenit.arrays import U8
from seenit.codes.hamming_index import HammingIndex
from seenit.codes.itq_encoder import ITQ
from seenit.errors import InputError, NotFoundError
from seenit.media.files import unreadable, writing

_INDEX, _ENCODER, _LOCK = "codes.hamming", "itq.npz", "writer.lock"


@dataclass(frozen=True)
class VectorFolder:
    index: HammingIndex
    encoder: ITQ | None  # None if the user brings ready-made codes

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / _INDEX).exists()

    @classmethod
    def load(cls, folder: Path) -> "VectorFolder":
        if not cls.exists(folder):
            raise NotFoundError(f"There is no vector index in {folder}: `seenit vectors add` makes one.")
        index = HammingIndex.load(folder / _INDEX)
        return cls(index, ITQ.load(folder / _ENCODER) if (folder / _ENCODER).exists() else None)

    def save(self, folder: Path) -> None:
        """Write the index last, since it is what makes the folder exist."""
        if self.encoder is None:
            (folder / _ENCODER).unlink(missing_ok=True)  # left by a first run that was cut off
        elif not self.exists(folder):
            self.encoder.save(folder / _ENCODER)
        self.index.save(folder / _INDEX)

    def codes_of(self, rows: np.ndarray) -> U8:
        return rows if self.encoder is None else self.encoder.encode(rows)


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Make the folder if it is new, and wait for other writers to finish."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, but the index, which is named first, is a folder.")
    with writing(folder / _LOCK) as lock, FileLock(lock):
        yield


def read_array(path: Path) -> np.ndarray:
    """Map a .npy file, so that it may be larger than memory."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise unreadable(path, error) from error
    except ValueError as error:
        raise InputError(
            f"{path} is not a whole .npy file of a plain array, as numpy.save writes."
        ) from error
