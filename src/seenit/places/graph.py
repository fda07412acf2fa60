"""A picture's visual graph: how often each concept occurs, and each pair of concepts in each relation.

A concept, or a related pair, is an *event*. All sets of events share one range of numbers.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from seenit.codes.concepts import CONCEPTS
from seenit.jit.arrays import F32, I32, I64, Bool
from seenit.jit.kernels import kernel

Relation = Literal["left of", "top of", "inside"]

_BANDS = np.arange(CONCEPTS["bands"], dtype=np.int32)[:, None]
_WHOLE = np.zeros((1, 1), np.int32)


@dataclass(frozen=True)
class EventSet:
    """A concept set or, with a `relation` and a `second` kind of region, a relation set."""

    first: str
    relation: Relation | None = None
    second: str | None = None
    step: int = 1  # rows or columns between neighbours; more than 1 where adjacent regions overlap

    @property
    def name(self) -> str:
        return f"{self.first} {self.relation} {self.second}" if self.relation else self.first

    @property
    def partners(self) -> int:
        return CONCEPTS[self.second] if self.second else 1

    def pairs(self, grids: Mapping[str, I32]) -> tuple[I32, I32]:
        """Return two grids of the same area. Each region of the first is related to the one under it."""
        grid = grids[self.first]
        if self.relation == "left of":
            return grid[:, : -self.step], grid[:, self.step :]
        if self.relation == "top of":
            return grid[: -self.step], grid[self.step :]
        if self.second is None:
            return grid, _WHOLE
        return grid, _BANDS if self.second == "bands" else grids[self.second]


def _beside(kind: str, step: int = 1) -> list[EventSet]:
    return [EventSet(kind, "left of", kind, step), EventSet(kind, "top of", kind, step)]


_BANDED = "texture", "coarse texture", "edges", "gradients", "shapes", "sampled colour", "objects"
SETS = (
    *(EventSet(kind) for kind in (*_BANDED, "patch colour", "signature")),
    *(EventSet(kind, "inside", "bands") for kind in _BANDED),
    *_beside("edges", step=2),
    *_beside("patch colour"),
    EventSet("edges", "inside", "outlines"),
    EventSet("coarse keypoints", "inside", "outlines"),
    EventSet("keypoints"),
)
N_DENSE_SETS = len(SETS) - 2  # those before the keypoints', which a fast query lacks
STARTS = np.cumsum([0] + [CONCEPTS[each.first] * each.partners for each in SETS])  # each set's first event
N_EVENTS = int(STARTS[-1])
NEURAL_EVENTS = np.repeat([each.first in ("objects", "signature") for each in SETS], np.diff(STARTS))


@dataclass(frozen=True, eq=False)
class Graph:
    """The E events that occur in a picture."""

    events: I32  # (E,) ascending
    counts: F32  # (E,)

    @classmethod
    def of(cls, grids: Mapping[str, I32]) -> Self:
        """Count the events of every set whose kind of region is in `grids`."""
        histogram = np.zeros(N_EVENTS, np.uint16)
        for each, start in zip(SETS, STARTS, strict=False):
            if each.first in grids:
                first, second = map(np.ascontiguousarray, each.pairs(grids))
                _count(first, second, each.partners, histogram[start:])
        events = np.flatnonzero(histogram > 0).astype(np.int32)
        return cls(events, histogram[events].astype(np.float32))

    def __getitem__(self, rows: Bool | I64) -> "Graph":
        return Graph(self.events[rows], self.counts[rows])

    def joined(self, other: "Graph") -> "Graph":
        """Return the graph with the events of other sets added."""
        both = Graph(np.append(self.events, other.events), np.append(self.counts, other.counts))
        return both[np.argsort(both.events)]

    def shares(self) -> "Graph":
        """Return the graph with each set's counts summing to 1, so that sets weigh alike however dense."""
        bounds = np.searchsorted(self.events, STARTS)
        totals = np.diff(np.append(0, np.cumsum(self.counts, dtype=np.float64))[bounds])
        return Graph(self.events, (self.counts / np.repeat(totals, np.diff(bounds))).astype(np.float32))

    def to_bytes(self) -> bytes:
        """Deflate the gaps between events, then the counts, as 32-bit numbers split into planes of bytes."""
        numbers = np.concatenate([np.diff(self.events, prepend=0), self.counts]).astype("<u4")
        return zlib.compress(numbers.view(np.uint8).reshape(-1, 4).T.tobytes(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(4, -1)
        gaps, counts = np.ascontiguousarray(planes.T).view("<u4").reshape(2, -1)
        return cls(np.cumsum(gaps, dtype=np.int32), counts.astype(np.float32))


@kernel
def _count(first: I32, second: I32, partners: int, histogram: np.ndarray) -> None:
    height, width = first.shape
    under = np.arange(width) * second.shape[1] // width
    for y in range(height):
        partner = second[y * len(second) // height]
        for x in range(width):
            if first[y, x] >= 0:
                event = first[y, x] * partners + partner[under[x]]
                histogram[event] += histogram[event] < 0xFFFF
