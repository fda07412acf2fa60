"""From a picture to its local features."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np

from seenit.features.blobs import best_blobs, find_blobs
from seenit.features.enlarging import enlarge
from seenit.features.keypoints import Keypoints
from seenit.features.patches import describe_patches, frames_of, orient
from seenit.features.pyramid import Pyramid
from seenit.features.repeatability import by_repeatability
from seenit.jit.arrays import F32, I64, U8, Bool

MAX_FEATURES = 1000
_SMALL_SIDE = 400  # smaller pictures are enlarged towards this, or their detail is too fine to detect
_MAX_ENLARGEMENT = 3


@dataclass(frozen=True, eq=False)
class Features:
    """N local features, best first, and the scale space that they came from."""

    keypoints: Keypoints
    descriptors: Annotated[F32, 2]  # (N, 128)
    responses: F32  # (N,) the detector's, in squared grey levels
    pyramid: Pyramid
    kinds: U8 | None = None  # (N,) which of several detectors found each
    passed_over: Annotated[F32, 2] | None = None  # (M, 4) good blobs, in whose place others are stored

    def __getitem__(self, rows: I64) -> "Features":
        kinds = None if self.kinds is None else self.kinds[rows]
        return Features(
            self.keypoints[rows], self.descriptors[rows], self.responses[rows], self.pyramid, kinds
        )


def pyramid_of(grey: U8, region: tuple[float, float, float, float] | None = None) -> Pyramid:
    """Build the scale space of `grey`, which covers `region` (x, y, w, h) of the full picture."""
    height, width = grey.shape
    left, top, across, down = (0.0, 0.0, float(width), float(height)) if region is None else region
    enlargement = min(_SMALL_SIDE / max(width, height), _MAX_ENLARGEMENT)
    if enlargement > 1:
        grey = enlarge(grey, (round(width * enlargement), round(height * enlargement)))
    return Pyramid.of(grey, (left, top), max(across, down) / max(grey.shape))


def extract(
    grey: U8,
    region: tuple[float, float, float, float] | None = None,
    count: int = MAX_FEATURES,
    mask: U8 | None = None,
    to_store: bool = False,
) -> Features:
    """Find and describe the best `count` features of `grey`. `mask` is 255 where they may lie.

    Those `to_store` are the likeliest to be matched again, of twice as many.
    """
    pyramid = pyramid_of(grey, region)
    whole = (0.0, 0.0, float(grey.shape[1]), float(grey.shape[0])) if region is None else region
    blobs = find_blobs(pyramid)
    if mask is not None:
        blobs = blobs[clear_of_mask(blobs, mask, whole)]
    table = best_blobs(blobs, 2 * count if to_store else count)
    passed_over = table[:0]
    if to_store:
        rows = by_repeatability(table, whole, pyramid.zoom)
        rest = rows[count:]
        table, passed_over = table.take(rows[:count], axis=0), table[rest[rest < MAX_FEATURES]]
    responses = table[:, 3].copy()
    table[:, 3] = 0
    keypoints = Keypoints(table)
    table[:, 3] = orient(pyramid, frames_of(keypoints))
    descriptors = describe_patches(pyramid, frames_of(keypoints))
    return Features(keypoints, descriptors, responses, pyramid, None, passed_over)


def clear_of_mask(blobs: F32, mask: U8, region: tuple[float, float, float, float]) -> Bool:
    """Tell which blobs have their core clear of the masked-out part, which looks different in every scene."""
    height, width = mask.shape
    zoom = region[2] / width
    clearance = cv2.distanceTransform((mask > 127).astype(np.uint8), cv2.DIST_L2, 3)
    x, y = np.clip((blobs[:, :2] - region[:2]) / zoom, 0, (width - 1, height - 1)).astype(np.intp).T
    return clearance[y, x] >= blobs[:, 2] / zoom
