"""A quick test of a few of a view's features against a frame's: how many agree in look and in geometry."""

from typing import Annotated

import numpy as np

from seenit.codes.products import multiply
from seenit.codes.vocabulary import VECTOR_SIZE
from seenit.jit.arrays import F32
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH

_SEEDS = 24  # of the closest pairs, that each propose a similarity
_OVERLAP = 2.0  # times their summed scales
_PARTNERS = 2  # that each of the view's features may have


def columns_of(vectors: Annotated[F32, 2]) -> Annotated[F32, 2]:
    """Lay (N, 64) vectors out so that `multiply` gives the cosines with them, and then some zeros."""
    columns = np.zeros((VECTOR_SIZE, (len(vectors) // WIDTH + 1) * WIDTH), np.float32)
    columns[:, : len(vectors)] = vectors.T
    return columns


def resemblance(
    vectors: Annotated[F32, 2],
    keypoints: Annotated[F32, 2],
    columns: Annotated[F32, 2],
    seen: Annotated[F32, 2],
    chance: float,
) -> tuple[float, float]:
    """Return the best support for a similarity from `keypoints` to those `seen`, and that map's zoom.

    A pair counts from the cosine `chance` on, and as a whole one at 0.25 more.
    """
    return _support(multiply(vectors, columns), keypoints.copy(), seen.copy(), chance)


@kernel(fastmath=True)
def _support(cosines: F32, item: F32, seen: F32, chance: float) -> tuple[float, float]:
    pairs, count = np.empty((_PARTNERS * len(item), 7)), 0  # weight, the two rows, and the similarity
    for row in range(len(item)):
        for _ in range(_PARTNERS):
            best, most = -1, np.float32(chance)
            for other in range(len(seen)):
                if cosines[row, other] > most:
                    best, most = other, cosines[row, other]
            if best < 0:
                break
            zoom, turn = seen[best, 2] / item[row, 2], seen[best, 3] - item[row, 3]
            pairs[count, 0], pairs[count, 1], pairs[count, 2] = (most - chance) / 0.25, row, best
            pairs[count, 3], pairs[count, 4], pairs[count, 5] = zoom * np.cos(turn), zoom * np.sin(turn), zoom
            pairs[count, 6], cosines[row, best], count = pairs[count, 0], 0, count + 1
    top, top_zoom, taken = 0.0, 1.0, np.zeros(len(seen) + len(item), np.int64)
    counted = np.empty(len(item), np.int64)
    for attempt in range(1, min(count, _SEEDS) + 1):
        seed = 0
        for pair in range(count):
            seed = pair if pairs[pair, 6] > pairs[seed, 6] else seed
        pairs[seed, 6] = -1
        real, imaginary, zoom = pairs[seed, 3], pairs[seed, 4], pairs[seed, 5]
        a, b, support = int(pairs[seed, 1]), int(pairs[seed, 2]), 0.0
        n_counted = 0
        for pair in range(count):
            c, d = int(pairs[pair, 1]), int(pairs[pair, 2])
            dx, dy = item[c, 0] - item[a, 0], item[c, 1] - item[a, 1]
            du, dv = real * dx - imaginary * dy, imaginary * dx + real * dy
            miss = (seen[d, 0] - seen[b, 0] - du) ** 2 + (seen[d, 1] - seen[b, 1] - dv) ** 2
            turned = (pairs[pair, 3] - real) ** 2 + (pairs[pair, 4] - imaginary) ** 2
            near = miss < (8 * zoom) ** 2 + 0.35**2 * (du * du + dv * dv) and turned < (0.5 * zoom) ** 2
            if near and taken[d] != attempt and taken[len(seen) + c] != attempt:
                taken[d] = taken[len(seen) + c] = attempt
                company = 1.0  # patches that overlap agree by one chance, and share one count
                for other in counted[:n_counted]:
                    apart = np.sqrt((item[c, 0] - item[other, 0]) ** 2 + (item[c, 1] - item[other, 1]) ** 2)
                    company += max(1 - apart / (_OVERLAP * (item[c, 2] + item[other, 2])), 0.0)
                counted[n_counted], n_counted = c, n_counted + 1
                support += min(pairs[pair, 0], 1.0) / company
        if support > top:
            top, top_zoom = support, zoom
    return top, top_zoom
