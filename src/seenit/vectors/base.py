"""`db.vectors` as users hold it. A folder and a server's URL both implement it, and answer alike."""

import builtins
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seenit.errors import InputError
from seenit.hashing.vector_checks import checked_bits, checked_ids, checked_vectors, finite_chunks
from seenit.jit.arrays import I64, U8
from seenit.records.options import check_flags
from seenit.vectors.files import ArraySource, array_of
from seenit.vectors.records import (
    DEFAULT_SET,
    DEFAULT_TOP,
    MAX_NEIGHBOURS,
    Neighbours,
    VectorOptions,
    VectorsAdded,
    VectorSet,
    VectorsRemoved,
    checked_name,
)

_BATCH_ROWS = 1024  # are searched at a time, so that results start at once


@dataclass(frozen=True, eq=False)
class Addition:
    """The checked arguments of `add`."""

    vectors: np.ndarray  # (N, d)
    ids: I64 | None
    labels: np.ndarray | None
    bits: int | None
    codes: bool
    keep_copies: bool


class BaseVectors(ABC):
    """Named sets of your own vectors, as binary codes. Any array may be given as the path of a .npy file."""

    def add(
        self,
        vectors: ArraySource,
        name: str = DEFAULT_SET,
        *,
        ids: ArraySource | None = None,
        bits: int | None = None,
        labels: ArraySource | None = None,
        codes: bool = False,
        keep_copies: bool | None = None,
    ) -> VectorsAdded:
        """Add (N, d) vectors, all or none. Without `ids`, they are numbered on from the largest.

        The first call makes the set, and learns its codes from these vectors: `bits` long (by default one a
        dimension, up to 256), and following the `labels` if there are any. With `codes`, the set instead
        takes packed binary codes, here and in searches.

        A file that the set has numbered before, under any name, keeps those ids and is not added twice,
        unless `keep_copies` is true. For an array in memory that is the default.
        """
        check_flags(keep_copies=keep_copies)
        if codes and labels is not None:
            raise InputError("Labels guide the learning of codes, so they do not go with ready-made ones.")
        addition = Addition(
            _rows(vectors),
            None if ids is None else _ids(ids),
            None if labels is None else array_of(labels, "Labels"),
            None if bits is None else checked_bits(bits),
            codes,
            not isinstance(vectors, str | os.PathLike) if keep_copies is None else keep_copies,
        )
        return self.run_add(checked_name(name), addition)

    def search(
        self,
        vectors: ArraySource | None = None,
        name: str = DEFAULT_SET,
        *,
        like: ArraySource | None = None,
        **options: Any,
    ) -> builtins.list[Neighbours]:
        """Find the nearest codes to each of the vectors, or to each stored code whose id is in `like`.

        `options` are those of `VectorOptions`.
        """
        return [*self.stream(vectors, name, like=like, **options)]

    def stream(
        self,
        vectors: ArraySource | None = None,
        name: str = DEFAULT_SET,
        *,
        like: ArraySource | None = None,
        **options: Any,
    ) -> Iterator[Neighbours]:
        """Yield what `search` returns, searching a batch at a time."""
        name, wanted, queries = checked_name(name), VectorOptions(**options), queries_of(vectors, like)
        step = min(_BATCH_ROWS, MAX_NEIGHBOURS // (wanted.top or DEFAULT_TOP))
        for start in range(0, len(queries) or 1, step):
            for found in self.run_search(name, queries[start : start + step], wanted):
                yield found if like is not None or not start else replace(found, query=start + found.query)

    def encode(self, vectors: ArraySource, name: str = DEFAULT_SET) -> U8:
        """Return the (N, bits / 8) codes that the set gives these vectors, laid out as Faiss does."""
        return self.run_encode(checked_name(name), _rows(vectors))

    def remove(self, ids: ArraySource, name: str = DEFAULT_SET) -> VectorsRemoved:
        """Remove the codes with these ids. Unknown ids are passed over, unless none is known."""
        return self.run_remove(checked_name(name), _ids(ids))

    @abstractmethod
    def drop(self, name: str) -> VectorSet:
        """Remove a whole set, with what it has learned, and return what it was."""

    @abstractmethod
    def list(self) -> builtins.list[VectorSet]:
        """Return the sets, oldest first."""

    @abstractmethod
    def run_add(self, name: str, addition: Addition) -> VectorsAdded: ...

    @abstractmethod
    def run_search(self, name: str, queries: np.ndarray, options: VectorOptions) -> builtins.list[Neighbours]:
        """Search with one batch of (Q, d) rows, or of (Q,) stored ids."""

    @abstractmethod
    def run_encode(self, name: str, rows: np.ndarray) -> U8: ...

    @abstractmethod
    def run_remove(self, name: str, ids: I64) -> VectorsRemoved: ...


def queries_of(vectors: ArraySource | None, like: ArraySource | None) -> np.ndarray:
    """Return (Q, d) rows or (Q,) ids."""
    if vectors is None and like is not None:
        return _ids(like)
    if vectors is None or like is not None:
        raise InputError("Search either with vectors, or with the ids of stored ones.")
    rows = _rows(vectors)
    deque(finite_chunks(rows), 0)  # now, so that a bad row is named by its place among all of them
    return rows


def _rows(vectors: ArraySource) -> np.ndarray:
    rows = checked_vectors(array_of(vectors, "Vectors"))
    if not rows.shape[1]:
        raise InputError("These vectors have no dimensions.")
    return rows


def _ids(ids: ArraySource) -> I64:
    given: Any = list(ids) if isinstance(ids, set | frozenset | tuple) else ids
    has_flags = isinstance(given, list) and {bool, np.bool_} & set(map(type, given))
    if has_flags or isinstance(given, bytes | bytearray | memoryview):  # numpy would take them for numbers
        raise InputError(f"Ids must be whole numbers, not {ids!r:.80}.")
    return checked_ids(array_of(given, "Ids"))
