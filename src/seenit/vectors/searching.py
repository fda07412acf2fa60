"""Turning a user's rows into the codes of a set, and searching it with them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seenit.errors import InputError, LimitError
from seenit.hashing.hamming_index import HammingIndex
from seenit.hashing.itq_encoder import ITQ
from seenit.hashing.vector_checks import checked_bits, checked_codes
from seenit.jit.arrays import U8
from seenit.vectors.base import Addition
from seenit.vectors.records import DEFAULT_TOP, MAX_NEIGHBOURS, MAX_QUERIES, Neighbours, VectorOptions

_DEFAULT_BITS = 256
_MAX_PROJECTION = 2**27  # dimensions times bits: SQLite takes a gigabyte in one piece


@dataclass(frozen=True, eq=False)
class VectorCoder:
    bits: int
    encoder: ITQ | None  # None if the user brings ready-made codes

    @classmethod
    def learned_from(cls, first: Addition) -> "VectorCoder":
        n, d = first.vectors.shape
        if first.codes:
            return cls(checked_bits(first.bits or 8 * d), None)
        if first.bits is None and first.vectors.dtype == np.uint8:
            raise InputError(
                "Bytes may be packed codes or vectors: say that they are codes, or give the bits."
            )
        bits = first.bits or max(min(_DEFAULT_BITS, d) // 8 * 8, 8)
        if first.bits is None and first.labels is not None:  # classes give few directions anyway
            bits = max(min(bits, (n - 1) // 8 * 8), 8)
        if bits <= d and d * bits > _MAX_PROJECTION:
            raise LimitError(f"Dimensions times bits can be at most {_MAX_PROJECTION:,}: use fewer bits.")
        if first.labels is None and (n <= bits <= d or (first.bits is None and d < bits)):
            return cls(bits, ITQ.unlearned(first.vectors, bits))
        return cls(bits, ITQ(bits).fit(first.vectors, first.labels))

    def codes_of(self, rows: np.ndarray) -> U8:
        if self.encoder is not None:
            return self.encoder.encode(rows)
        is_bytes = rows.dtype.kind == "i" and rows.min(initial=0) >= 0 and rows.max(initial=0) < 256
        return checked_codes(rows.astype(np.uint8) if is_bytes else rows, self.bits)  # a list has no type


def search(
    index: HammingIndex, coder: VectorCoder, queries: np.ndarray, options: VectorOptions
) -> list[Neighbours]:
    """Search with (Q, d) rows, or with (Q,) stored ids."""
    top, radius, by_id = options.top or DEFAULT_TOP, options.radius, queries.ndim == 1
    if len(queries) > MAX_QUERIES or len(queries) * min(top, len(index)) > MAX_NEIGHBOURS:
        raise LimitError(
            f"One request takes {MAX_QUERIES:,} queries and gives {MAX_NEIGHBOURS:,} results: send fewer."
        )
    found: Any
    if options.rerank:
        if by_id or coder.encoder is None:
            raise InputError("Re-ranking needs the query's vector, which an id or a ready-made code lacks.")
        found = index.search_reranked(coder.encoder.project(queries), top, threads=options.jobs)
    else:
        codes = index.get(queries) if by_id else coder.codes_of(queries)
        if radius is not None and options.top is None:
            found = index.search_radius(codes, radius, options.jobs, MAX_NEIGHBOURS)
        else:
            found = index.search(codes, top, options.jobs)
    answers = []
    for query, distances, ids in zip(queries.tolist() if by_id else range(len(queries)), *found, strict=True):
        within = slice(None if radius is None else distances.searchsorted(min(radius, index.bits), "right"))
        answers.append(Neighbours(query, ids[within].tolist(), distances[within].tolist()))
    return answers
