"""Checks on the arrays and numbers that users hand to `ITQ` and `HammingIndex`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seenit.errors import InputError, LimitError
from seenit.jit.arrays import F32, I64, U8

MAX_BITS = 65_536
_BYTE = np.dtype(np.uint8)  # comparing with the type would convert it each time
_INTEGERS = (int, np.integer)
_CHUNK_VALUES = 1 << 20  # 4 MB of float32 at a time


def checked_count(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, _INTEGERS) or value < least:
        raise InputError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def checked_bits(bits: Any) -> int:
    if checked_count(bits, "bits", 8) % 8:
        raise InputError(f"`bits` must be a multiple of 8, not {bits}.")
    if bits > MAX_BITS:
        raise LimitError(f"Codes can have at most {MAX_BITS:,} bits, not {bits:,}.")
    return int(bits)


def checked_codes(codes: ArrayLike, bits: int) -> U8:
    """Return (N, bits / 8) packed codes. A single code becomes one row."""
    rows = codes if type(codes) is np.ndarray else as_array(codes, "Codes")
    if rows.dtype != _BYTE or rows.ndim not in (1, 2) or rows.shape[-1] != bits // 8:
        raise InputError(
            f"Codes of {bits} bits are a uint8 array of shape (N, {bits // 8}), as ITQ.encode or "
            f"numpy.packbits makes them, not {rows.dtype} of shape {rows.shape}."
        )
    return rows if rows.ndim == 2 else rows[None]


def checked_ids(ids: ArrayLike) -> I64:
    """Return (N,) ids. A single id becomes one row."""
    values = np.atleast_1d(as_array(list(ids) if isinstance(ids, set | frozenset) else ids, "Ids"))
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        raise InputError(f"Ids must be a list of integers, not {values.dtype} of shape {values.shape}.")
    if values.size and values.max() > np.iinfo(np.int64).max:
        raise InputError(f"Ids must fit in a signed 64-bit integer, and {values.max()} does not.")
    return values.astype(np.int64, copy=False)


def checked_vectors(vectors: ArrayLike, dimensions: int | None = None) -> Any:
    """Return (N, d) rows without reading them, so that arrays on disk stay there. One vector is one row."""
    on_disk = isinstance(getattr(vectors, "dtype", None), np.dtype) and getattr(vectors, "ndim", 0) == 2
    rows: Any = vectors if on_disk else np.atleast_2d(as_array(vectors, "Vectors"))
    if rows.ndim != 2 or rows.dtype.kind not in "buif" or hasattr(rows, "toarray"):
        raise InputError(
            f"Vectors must be a dense array of real numbers of shape (N, d), not {type(vectors).__name__} "
            f"of {rows.dtype} and shape {rows.shape}."
        )
    if dimensions is not None and rows.shape[1] != dimensions:
        raise InputError(f"These vectors have {rows.shape[1]} dimensions, but {dimensions} are needed here.")
    return rows


def finite_chunks(rows: Any) -> Iterator[tuple[slice, F32]]:
    """Read checked vectors a few megabytes at a time, and refuse any that are not finite."""
    step = max(_CHUNK_VALUES // max(rows.shape[1], 1), 1)
    for start in range(0, rows.shape[0], step):
        span = slice(start, min(start + step, rows.shape[0]))
        with np.errstate(over="ignore"):
            chunk = np.asarray(rows[span], np.float32)
        if not np.isfinite(chunk).all():
            row = start + int(np.isfinite(chunk).all(axis=1).argmin())
            raise InputError(f"Row {row} of the vectors holds NaN or infinity: remove or repair it.")
        yield span, chunk


def as_array(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must form a regular array, with rows of one length.") from error
