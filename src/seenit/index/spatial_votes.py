"""Spatial consistency (Sivic and Zisserman 2003): matches vote for the matches beside them.

A match is a pair of regions with the same word. Each other match whose ends are among the 15 nearest regions
of its ends gives it a vote. A neighbour counts once, or repeated texture would vote quadratically.
"""

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.jit.arrays import F32, I64, U16
from seenit.jit.kernels import kernel

NEIGHBOURS = 15


class SpatialVoter:
    """Counts the votes of views for one query of N regions."""

    def __init__(self, xy: F32, words: U16, n_words: int) -> None:
        apart = (xy[:, None, 0] - xy[:, 0]) ** 2 + (xy[:, None, 1] - xy[:, 1]) ** 2
        np.fill_diagonal(apart, np.inf)
        self._neighbours = np.ascontiguousarray(np.argsort(apart, axis=1)[:, : min(NEIGHBOURS, len(xy) - 1)])
        self._words, self._n_words = words.astype(np.int64), n_words

    def votes(self, view: LocalCodes) -> int:
        if max(view.words.max(initial=0), self._words.max(initial=0)) >= self._n_words:
            raise ValueError("the words do not belong to the vocabulary")
        x, y = np.ascontiguousarray(view.keypoints.xy.T)
        return _count_votes(self._words, self._neighbours, view.words.astype(np.int64), x, y, self._n_words)


@kernel
def _count_votes(asked: I64, neighbours: I64, words: I64, x: F32, y: F32, n_words: int) -> int:
    first, following = np.full(n_words, -1, np.int32), np.empty(len(words), np.int32)  # regions by word
    for region, word in enumerate(words):
        following[region], first[word] = first[word], region
    voted = np.full(len(words), -1, np.int64)  # the last match that each region voted for
    votes = match = 0
    for region in range(len(asked)):
        twin = first[asked[region]]
        while twin >= 0:
            for neighbour in neighbours[region]:
                other = first[asked[neighbour]]
                while other >= 0 and (
                    other == twin or voted[other] == match or not _is_near(twin, other, x, y)
                ):
                    other = following[other]
                if other >= 0:
                    voted[other] = match
                    votes += 1
            twin, match = following[twin], match + 1
    return votes


@kernel(inline=True)
def _is_near(region: int, other: int, x: F32, y: F32) -> bool:
    x0, y0 = x[region], y[region]
    apart = (x[other] - x0) ** 2 + (y[other] - y0) ** 2
    nearer = 0  # the region itself is one of them
    for each in range(len(x)):
        nearer += (x[each] - x0) ** 2 + (y[each] - y0) ** 2 < apart
    return nearer <= NEIGHBOURS
