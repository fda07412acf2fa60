"""The size and outline of the scene's usual object, learned from its blobs."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seenit.jit.arrays import F32, F64
from seenit.tracks.tracker.background import Blob

_FEWEST_BLOBS = 5
_SILHOUETTE = 16, 16


@dataclass(frozen=True)
class UsualShape:
    """On flat ground, an object's height in the picture is linear in the row on which it stands."""

    slope: float
    intercept: float
    heights: tuple[float, float]  # the least and the most that the line may give
    aspect: float  # width over height
    fill: float  # area over the square of the height
    silhouette: F32  # how often each part of its box is covered

    def height(self, bottom: ArrayLike) -> F64:
        return np.minimum(
            np.maximum(np.multiply(bottom, self.slope) + self.intercept, self.heights[0]), self.heights[1]
        )

    def at(self, bottom: float) -> tuple[float, float, float]:
        """Return the width, height and area of an object that stands on this row."""
        height = min(max(bottom * self.slope + self.intercept, self.heights[0]), self.heights[1])
        return self.aspect * height, height, self.fill * height**2


def learn_shape(blobs: Sequence[Blob], size: tuple[int, int]) -> UsualShape | None:
    """Fit the blobs that look like one whole object: specks, parts and groups are outliers."""
    whole = [blob for blob in blobs if min(blob.box) > 0 and blob.box[2] < size[0] and blob.box[3] < size[1]]
    if len(blobs := whole if len(whole) >= _FEWEST_BLOBS else blobs) < _FEWEST_BLOBS:
        return None
    heights, widths = np.array([blob.mask.shape for blob in blobs], float).T
    areas, bottoms = np.array([(blob.area, blob.box[3]) for blob in blobs], float).T
    sides = np.sqrt(areas)
    # Weighed by size, so that many specks do not outvote a few objects.
    line = np.array([0, np.quantile(sides, 0.5, weights=sides, method="inverted_cdf")])
    middle = np.average(bottoms, weights=sides)
    terms = np.column_stack([bottoms - middle, np.ones(len(blobs))])
    for tolerance in (0.5, 0.35, 0.25, 0.2, 0.15, 0.15):
        fitted = np.maximum(terms @ line, 1)
        weights = np.exp(-0.5 * (np.log(sides / fitted) / tolerance) ** 2) + 1e-9
        level = np.diag([weights.sum() * line[1] ** 2 / 4, 0])  # objects on one row say nothing of the slope
        line = np.linalg.solve(terms.T * weights @ terms + level, terms.T * weights @ sides)
    usual = np.flatnonzero(weights >= 0.5 * weights.max())
    tallness = float(np.median(heights[usual] / fitted[usual]))
    chosen = usual[:: len(usual) // 200 + 1]
    masks = [
        cv2.resize(blobs[at].mask.astype(np.float32), _SILHOUETTE, interpolation=cv2.INTER_AREA)
        for at in chosen
    ]
    return UsualShape(
        line[0] * tallness,
        (line[1] - line[0] * middle) * tallness,
        (0.6 * tallness * fitted[usual].min(), 1.6 * tallness * fitted[usual].max()),
        float(np.median(widths[usual] / heights[usual])),
        tallness**-2,
        np.mean(masks, axis=0, dtype=np.float32),
    )
