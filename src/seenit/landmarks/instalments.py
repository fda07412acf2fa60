"""A photo's features in instalments: which a device sends next, and what the server keeps of earlier ones."""

import secrets
import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.selection import choose, merits_of
from seenit.codes.vocabulary import Vocabulary
from seenit.errors import InputError
from seenit.features.keypoints import Keypoints
from seenit.jit.arrays import F64, I64, U8, Bool
from seenit.records.options import MIN_BUDGET
from seenit.wire.features import capacity
from seenit.wire.landmarks import RECEIPT_BITS
from seenit.wire.queries import begun_query, decode_query, filled_query

BUDGETS = 132, 280, 550, 1000, 2000, 4000  # bytes of features in all, after each instalment
_KEPT = 1024  # unfinished searches
_FRAME_BYTES = 7  # of a query packet
_GUIDED = 500  # bytes, up to which the codebooks guide the choice; if those fail, their guess may be wrong
_CHOICE = 4  # times the features that fit a budget, among which that choice is made


class Instalments:
    """The features of one photo. `worth` (N,) is how much each counts for the likeliest landmarks."""

    _query: Query
    _worth: F64 | None
    _vocabulary: Vocabulary
    _digest: int
    _is_sent: Bool
    _budget: int

    def __init__(self, query: Query, worth: F64 | None, vocabulary: Vocabulary, digest: int) -> None:
        self._query, self._worth, self._vocabulary, self._digest = query, worth, vocabulary, digest
        self.start_again()

    def start_again(self) -> None:
        self._is_sent, self._budget = np.zeros(len(self._query.vectors), np.bool_), 0

    def up_to(self, budget: int) -> U8:
        """Return a query packet of features not yet sent, which brings the total to `budget` bytes."""
        query, room, worth = self._query, max(budget - self._budget, MIN_BUDGET), self._worth
        count = capacity(8 * (room - _FRAME_BYTES), self._vocabulary.n_words)
        total, rows = int(self._is_sent.sum()) + count, np.arange(len(query.vectors))
        if worth is not None and budget <= _GUIDED:
            rows = _worthiest(worth, _CHOICE * total)
        some = query[rows]
        merits = merits_of(some.keypoints, some.vectors, some.region, self._vocabulary)
        rows = rows[choose(merits, some.keypoints, some.vectors, some.region, total)]
        rows = rows[~self._is_sent[rows]][:count]
        self._is_sent[rows], self._budget = True, budget
        return filled_query(begun_query(query, self._digest, 0), query[rows], self._vocabulary, room)


def _worthiest(worth: F64, count: int) -> I64:
    return np.sort(np.argsort(-worth, kind="stable")[:count])


class Receipts:
    """The packets of the latest unfinished searches, in memory only. Thread-safe."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[bytes, ...]] = {}
        self._lock = threading.Lock()

    def keep(self, packets: tuple[bytes, ...]) -> int | None:
        """Return a receipt that nobody can guess, unless the packets are more than is ever asked for."""
        if len(packets) >= len(BUDGETS) or sum(map(len, packets)) >= BUDGETS[-1]:
            return None
        with self._lock:
            self._kept[receipt := secrets.randbits(RECEIPT_BITS)] = packets
            if len(self._kept) > _KEPT:
                del self._kept[next(iter(self._kept))]
        return receipt

    def redeem(self, receipt: int) -> tuple[bytes, ...] | None:
        """Return what was kept, and forget it."""
        with self._lock:
            return self._kept.pop(receipt, None)


def joined(packets: Sequence[bytes], model: Model) -> Query:
    """Return the query that the instalments make together."""
    parts = [decode_query(packet, model) for packet in packets]
    if len({(part.size, part.region) for part in parts}) > 1:
        raise InputError("These features are of another photo than those that the receipt was for.")
    keypoints = Keypoints(np.vstack([part.keypoints.table for part in parts]))
    return replace(parts[0], keypoints=keypoints, vectors=np.vstack([part.vectors for part in parts]))
