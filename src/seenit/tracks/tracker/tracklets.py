"""Chains detections from frame to frame, only as far as there is no doubt."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from seenit.jit.arrays import F64
from seenit.tracks.tracker.detection import CENTRE, GIRTH, SIZE, TIME

_REACH = 0.5  # from where an object is expected, in its own widths and heights
_FIRST_REACH = 1.5  # while its speed is unknown
_THINNEST = 0.5  # a thin object counts as this share of its length across
_SWERVE = 0.7  # and a fast one as larger, by this share of its step
_CLEAR_BY = 0.25  # how much further any other pairing must be
_MOST_GROWTH = 1.35  # in height, or its square in width, from one frame to the next


class _Chain:
    def __init__(self, row: F64) -> None:
        self.rows, self.velocity = [row], np.zeros(2)

    def extend(self, row: F64) -> None:
        self.rows.append(row)
        earlier = self.rows[-5:][0]
        self.velocity = (row[CENTRE] - earlier[CENTRE]) / (row[TIME] - earlier[TIME])


def tracklets(frames: Iterable[F64]) -> Iterator[F64]:
    """Yield runs of detections that are surely of one object, given those of each frame in turn."""
    chains: list[_Chain] = []
    for found in frames:
        pairs = _pairs(chains, found) if chains and len(found) else {}
        yield from (np.array(chain.rows) for at, chain in enumerate(chains) if at not in pairs)
        for at, column in pairs.items():
            chains[at].extend(found[column])
        begun = [_Chain(row) for column, row in enumerate(found) if column not in pairs.values()]
        chains = [chains[at] for at in pairs] + begun
    yield from (np.array(chain.rows) for chain in chains)


def _pairs(chains: list[_Chain], found: F64) -> dict[int, int]:
    last = np.array([chain.rows[-1] for chain in chains])
    moved = np.array([chain.velocity for chain in chains]) * (found[0, TIME] - last[:, TIME, None])
    sizes = (last[:, None, SIZE] + found[:, SIZE]) / 2
    sizes = (
        np.maximum(sizes, sizes.max(axis=2, keepdims=True) * _THINNEST)
        + _SWERVE * np.hypot(*moved.T)[:, None, None]
    )
    apart = np.linalg.norm(((last[:, CENTRE] + moved)[:, None] - found[:, CENTRE]) / sizes, axis=2)
    growth = np.minimum(
        (np.abs(np.log(last[:, None, SIZE] / found[:, SIZE])) * (0.5, 1)).max(axis=2),
        3 * np.abs(np.log(last[:, None, GIRTH] / found[:, GIRTH])),  # what turns changes its box alone
    )
    pairs = {}
    for at, column in zip(*linear_sum_assignment(np.minimum(apart, 2 * _FIRST_REACH)), strict=True):
        near = apart[at, column] + _CLEAR_BY
        if (
            apart[at, column] < (_REACH if len(chains[at].rows) > 1 else _FIRST_REACH)
            and (apart[at] < near).sum() + (apart[:, column] < near).sum() == 2
            and growth[at, column] < np.log(_MOST_GROWTH)
        ):
            pairs[int(at)] = int(column)
    return pairs
