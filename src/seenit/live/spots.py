"""What passes between the part of a device that follows things and the part that looks for them.

It is a table of plain numbers either way, so that the two may run in different workers.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from seenit.features.surfaces import Homography, inverted, moved, product, through_corners
from seenit.jit.arrays import F32, F64, Bool

MAX_POINTS = 48  # that carry an outline
_HEAD = 24
ROW = _HEAD + 2 * MAX_POINTS  # numbers for each spot


@dataclass(frozen=True, eq=False)
class Spotting:
    """A view at one place in a frame. One without points says that the view is not there after all."""

    view: int
    item: int
    label: int  # equal for views that their label makes one thing, and otherwise 0
    corners: Annotated[F64, 2]  # (4, 2) of the thing, in the item's picture
    score: float
    inliers: int
    age_s: float  # since it was verified
    frame_from_item: Homography
    xy: Annotated[F32, 2]  # (N, 2) matched points, in the frame

    def carried(self, motion: Homography, xy: Annotated[F32, 2]) -> "Spotting":
        return replace(self, frame_from_item=product(motion, self.frame_from_item), xy=xy)

    def refuted(self) -> "Spotting":
        return replace(self, xy=np.zeros((0, 2), np.float32))

    def covers(self, xy: Annotated[F32, 2]) -> Bool:
        unit = moved(xy, inverted(product(self.frame_from_item, through_corners(self.corners))))
        return (np.abs(unit[:, 0] - 0.5) <= 0.5) & (np.abs(unit[:, 1] - 0.5) <= 0.5)

    def holds_most(self, xy: Annotated[F32, 2]) -> bool:
        return bool(2 * self.covers(xy).sum() > len(xy))

    def repeats(self, other: "Spotting") -> bool:
        """Say whether the two are one thing in one place: the same item or label, and overlapping."""
        same = self.item == other.item or (self.label != 0 and self.label == other.label)
        return same and (other.holds_most(self.xy) or self.holds_most(other.xy))


def to_numbers(spots: list[Spotting]) -> F64:
    table = np.zeros((len(spots), ROW))
    for at, each in enumerate(spots):
        row = table[at]
        row[0], row[1], row[2], row[3] = each.view, each.item, each.label, each.score
        row[4], row[5], row[6] = each.inliers, each.age_s, len(each.xy)
        row[7:15] = each.corners.ravel()
        row[15:_HEAD], row[_HEAD : _HEAD + each.xy.size] = each.frame_from_item.ravel(), each.xy.ravel()
    return table.ravel()


def from_numbers(numbers: F64) -> list[Spotting]:
    return [_spot_in(numbers[start : start + ROW]) for start in range(0, len(numbers) - ROW + 1, ROW)]


def _spot_in(row: F64) -> Spotting:
    count, corners = min(max(int(row[6]), 0), MAX_POINTS), row[7:15].copy().reshape(4, 2)
    h, xy = row[15:_HEAD].copy().reshape(3, 3), row[_HEAD : _HEAD + 2 * count].astype(np.float32)
    return Spotting(
        int(row[0]), int(row[1]), int(row[2]), corners, row[3], int(row[4]), row[5], h, xy.reshape(count, 2)
    )
