"""Where local features lie.

All coordinates in seenit are pixels of the picture as a viewer shows it: full size and upright. x runs
right, y runs down, and (0, 0) is the top left corner of the top left pixel.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from seenit.jit.arrays import F32, I64, Bool


@dataclass(frozen=True, eq=False)
class Keypoints:
    """N oriented blobs."""

    table: Annotated[F32, 2]  # (N, 4), C order: x, y, scale, angle

    @classmethod
    def of(cls, xy: np.ndarray, scale: np.ndarray, angle: np.ndarray) -> Self:
        return cls(np.column_stack((xy, scale, angle)).astype(np.float32))

    @property
    def xy(self) -> F32:
        """(N, 2) pixels."""
        return self.table[:, :2]

    @property
    def scale(self) -> F32:
        """(N,) the blob's standard deviation in pixels."""
        return self.table[:, 2]

    @property
    def angle(self) -> F32:
        """(N,) radians, turning from +x towards +y."""
        return self.table[:, 3]

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | Bool | I64) -> "Keypoints":
        return Keypoints(np.ascontiguousarray(self.table[rows]))
