"""Exact search among binary codes."""

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from seenit.errors import LimitError, NotFoundError
from seenit.hashing.hamming import as_words, pack_signs, weighted_distances
from seenit.hashing.hamming_lanes import LANES
from seenit.hashing.hamming_scan import UNLIMITED, nearest, scan
from seenit.hashing.hamming_table import CodeTable
from seenit.hashing.vector_checks import (
    checked_bits,
    checked_codes,
    checked_count,
    checked_ids,
    checked_vectors,
    finite_chunks,
)
from seenit.jit.arrays import F32, I32, I64, U8, U64
from seenit.system.threads import usable_cores

MAX_RESULTS = 200_000_000  # of one call: 2.4 GB of distances and ids
_BATCH_QUERIES = 256  # share one pass over the codes
_WORDS_PER_THREAD = 2_000_000  # fewer comparisons take less time than starting a thread
_RERANK_BITS = 1 << 22  # are unpacked at a time
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)

Answer = TypeVar("Answer")


class HammingIndex:
    """Binary codes with integer ids, searched exactly. Ties go to the code that was added first.

    Any number of threads may search it, also while another adds or removes.
    """

    def __init__(self, bits: int = 64) -> None:
        self._table = CodeTable.empty(checked_bits(bits))
        self._writing = threading.Lock()

    def __len__(self) -> int:
        return self._table.count

    def __repr__(self) -> str:
        return f"<HammingIndex of {len(self):,} codes of {self.bits} bits>"

    @property
    def bits(self) -> int:
        return self._table.bits

    @property
    def ids(self) -> I64:
        """A copy of the (N,) ids, in the order they were added."""
        table = self._table
        return table.read_only_ids[: table.count].copy()

    def add(self, codes: ArrayLike, ids: ArrayLike | None = None) -> I64:
        """Add (N, bits / 8) uint8 codes and return their ids, which by default count on from the largest."""
        rows = checked_codes(codes, self.bits)
        with self._writing:
            new_ids = self._table.ids_for(len(rows), None if ids is None else checked_ids(ids))
            if len(rows):
                self._table = self._table.extended(rows, new_ids)
        return new_ids

    def remove(self, ids: ArrayLike) -> int:
        """Remove the codes with these ids, and return how many there were."""
        with self._writing:
            table = self._table
            kept = np.flatnonzero(np.isin(table.read_only_ids[: table.count], checked_ids(ids), invert=True))
            if len(kept) < table.count:
                self._table = table.only(kept)
        return table.count - len(kept)

    def get(self, ids: ArrayLike) -> U8:
        """Return the (N, bits / 8) codes with these ids."""
        table, wanted = self._table, checked_ids(ids)
        positions = np.flatnonzero(np.isin(table.read_only_ids[: table.count], wanted))
        present = table.ids[positions]
        if len(missing := np.setdiff1d(wanted, present)):
            raise NotFoundError(f"The index has no code with the id {missing[0]}.")
        order = np.argsort(present)
        return table.codes(positions[order[np.searchsorted(present, wanted, sorter=order)]])

    def search(self, queries: ArrayLike, k: int = 10, threads: int | None = None) -> tuple[I32, I64]:
        """Return the (Q, k) distances and ids of the codes nearest to each query code, nearest first.

        A smaller index gives fewer columns. By default a large search uses every core.
        """
        table = self._table
        rows = checked_codes(queries, table.bits)
        if _is_small(table.count, rows, k, threads):
            shape = len(rows), k
            distances, ids = np.empty(shape, _INT32), np.empty(shape, _INT64)
            nearest.dispatcher(  # type: ignore[attr-defined]
                table.read_only_blocks, table.read_only_ids, table.count, rows.tobytes(), distances, ids
            )
            return distances, ids
        distances, positions = _nearest(table, rows, k, threads)
        return distances, table.ids.take(positions)

    def search_radius(
        self, queries: ArrayLike, radius: int, threads: int | None = None, max_results: int = MAX_RESULTS
    ) -> tuple[list[I32], list[I64]]:
        """Return, for each query, the distances and ids of all codes up to and including `radius` bits."""
        table = self._table
        words, blocks = as_words(checked_codes(queries, table.bits)), table.read_only_blocks
        radius = min(checked_count(radius, "radius", 0), table.bits)
        threads = _useful_threads(table, words, threads)
        distances: list[I32] = []
        ids: list[I64] = []
        room = max_results
        for start in range(0, len(words), threads * _BATCH_QUERIES):
            batches = _batches(words[start : start + threads * _BATCH_QUERIES], threads)
            tasks = [(blocks, 0, table.count, batch, table.count + 1, radius, room) for batch in batches]
            for offsets, found, positions in _run(scan, tasks, threads):
                room -= len(found)
                if len(offsets) == 1 or room < 0:
                    raise LimitError(f"That radius gives over {max_results:,} results: use a smaller one.")
                found_ids, spans = table.ids[positions], list(itertools.pairwise(offsets.tolist()))
                distances += [found[first:end] for first, end in spans]
                ids += [found_ids[first:end] for first, end in spans]
        return distances, ids

    def search_reranked(
        self, projected: ArrayLike, k: int = 10, candidates: int | None = None, threads: int | None = None
    ) -> tuple[F32, I64]:
        """Search with (Q, bits) unquantised queries from `ITQ.project`, which finds more true neighbours.

        The nearest `candidates` codes (10 k by default) are ordered by the summed size of the query's values
        at the bits that differ. Returns the (Q, k) such distances, and the ids.
        """
        table, rows, k = self._table, checked_vectors(projected, self.bits), checked_count(k, "k")
        candidates = 10 * k if candidates is None else checked_count(candidates, "candidates", k)
        shape = _result_shape(table, rows.shape[0], k)
        distances, ids = np.empty(shape, np.float32), np.empty(shape, np.int64)
        step = max(_RERANK_BITS // (table.bits * min(candidates, table.count + 1)), 1)
        for span, values in finite_chunks(rows):
            _, positions = _nearest(table, pack_signs(values), candidates, threads)
            for start in range(0, len(values), step):
                some = slice(start, start + step)
                weighted = weighted_distances(values[some], table.codes(positions[some]))
                distances[span][some], best = _smallest(weighted, positions[some], k)
                ids[span][some] = table.ids[best]
        return distances, ids

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index to one file. A crash leaves the earlier file whole."""
        self._table.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], mmap: bool = True) -> "HammingIndex":
        """Open a saved index at once by mapping it, or read it into memory. Only `save` changes the file."""
        return cls.of(CodeTable.load(path, mmap))

    @classmethod
    def of(cls, table: CodeTable) -> "HammingIndex":
        index = cls.__new__(cls)
        index._table, index._writing = table, threading.Lock()
        return index


def _is_small(count: int, queries: U8, k: int, threads: int | None) -> bool:
    """Say whether a search is so small that its checks would outweigh it, and plainly valid without them."""
    return (
        type(k) is int
        and 0 < k <= count
        and 0 < len(queries) <= _BATCH_QUERIES
        and count * queries.size < _WORDS_PER_THREAD
        and (threads is None or (type(threads) is int and threads > 0))
    )


def _nearest(table: CodeTable, queries: U8, k: int, threads: int | None) -> tuple[I32, I64]:
    """Return (Q, k) distances and positions. Threads share the queries or, if those are few, the codes."""
    shape = _result_shape(table, len(queries), checked_count(k, "k"))
    words, k = as_words(queries), shape[1]
    threads = _useful_threads(table, words, threads)
    if 0 in shape:
        return np.empty(shape, np.int32), np.empty(shape, np.int64)
    if threads == 1 and len(words) <= _BATCH_QUERIES:
        return _scan_span(table, words, k, 0, table.count)
    if len(words) >= 4 * threads:
        tasks = [(table, batch, k, 0, table.count) for batch in _batches(words, threads)]
        distances, positions = zip(*_run(_scan_span, tasks, threads), strict=True)
        return np.vstack(distances), np.vstack(positions)
    step = -(-table.count // (threads * LANES)) * LANES
    tasks = [
        (table, words, k, first, min(first + step, table.count)) for first in range(0, table.count, step)
    ]
    distances, positions = zip(*_run(_scan_span, tasks, threads), strict=True)
    return _smallest(np.hstack(distances), np.hstack(positions), k)


def _scan_span(table: CodeTable, words: U64, k: int, first: int, end: int) -> tuple[I32, I64]:
    _, distances, positions = scan(table.read_only_blocks, first, end, words, k, table.bits, UNLIMITED)
    return distances.reshape(len(words), -1), positions.reshape(len(words), -1)


def _result_shape(table: CodeTable, n_queries: int, k: int) -> tuple[int, int]:
    if n_queries * min(k, table.count) > MAX_RESULTS:
        raise LimitError(f"One search gives at most {MAX_RESULTS:,} results: use fewer queries at a time.")
    return n_queries, min(k, table.count)


def _smallest(distances: np.ndarray, positions: I64, k: int) -> tuple[np.ndarray, I64]:
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(positions, order, axis=1)


def _useful_threads(table: CodeTable, words: U64, threads: int | None) -> int:
    if threads is not None:
        threads = checked_count(threads, "threads")
    useful = table.count * words.size // _WORDS_PER_THREAD
    return 1 if useful < 2 else min(useful, threads or usable_cores())


def _batches(words: U64, threads: int) -> list[U64]:
    size = min(-(-len(words) // threads), _BATCH_QUERIES)
    return [words[start : start + size] for start in range(0, len(words), size)]


def _run(work: Callable[..., Answer], tasks: Sequence[tuple], threads: int) -> list[Answer]:
    if threads == 1:
        return [work(*task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda task: work(*task), tasks))
