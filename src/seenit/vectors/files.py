"""The arrays that users give: in memory, or as .npy files."""

import hashlib
import os
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from seenit.errors import InputError
from seenit.hashing.vector_checks import as_array, finite_chunks
from seenit.media.saving import read_array

ArraySource: TypeAlias = ArrayLike | str | os.PathLike[str]


def array_of(source: ArraySource, what: str) -> np.ndarray:
    """Return an array of numbers or text. `what` starts a sentence about it."""
    array = read_array(Path(source)) if isinstance(source, str | os.PathLike) else as_array(source, what)
    if array.dtype.kind == "O" and all(isinstance(value, str) for value in array.flat):  # as pandas has text
        return array.astype(str)
    if array.dtype.kind in "OV":
        raise InputError(f"{what} must be a plain array, without objects, records or numbers beyond 64 bits.")
    return array


def digest_of(rows: np.ndarray) -> bytes:
    """Identify (N, d) rows by their values, whatever the layout of the file that they came from."""
    digest = hashlib.sha256(str(rows.shape).encode())
    for _, chunk in finite_chunks(rows):
        digest.update(np.ascontiguousarray(chunk, "<f4").data)
    return digest.digest()
