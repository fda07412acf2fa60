"""Channel logos and burnt-in clocks: small things near the rim that stay while the picture changes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from seenit.jit.arrays import F32, Bool
from seenit.media.pixels import Box

if TYPE_CHECKING:  # a search needs no video decoder
    from seenit.video.stretches import Stretch

_FEWEST_SCENES = 3
_TRAVEL = 12  # pixels of a proxy frame, after which a moving camera shows another scene
_EDGE = 24  # the Sobel response from which a pixel counts as an edge
_STAYS = 0.72  # the length of the mean edge direction, which is 1 for the same edge in every scene
_LARGEST = 0.08  # of the frame's area
_RIM = 0.25  # of its sides
_JOIN = 9  # pixels of a preview; this also takes in the digits that change beside those that stay


class OverlayFinder:
    """Averages the edges of different scenes. A fixed camera shows only one, so it has no overlays."""

    def __init__(self) -> None:
        self._directions: F32 | None = None  # (2, h, w) summed unit gradients
        self._scenes = 0
        self._camera = 0.0, 0.0

    def watch(self, stretch: "Stretch") -> None:
        key = stretch.key
        if not stretch.opens_shot and np.hypot(*np.subtract(key.camera, self._camera)) < _TRAVEL:
            return
        gradients = np.stack(cv2.spatialGradient(key.preview)).astype(np.float32)
        if self._directions is None or self._directions.shape != gradients.shape:
            self._directions, self._scenes = np.zeros_like(gradients), 0
        self._directions += gradients / np.maximum(cv2.magnitude(*gradients), _EDGE)
        self._scenes, self._camera = self._scenes + 1, key.camera

    def boxes(self) -> list[Box] | None:
        """Return the overlays, in shares of the frame's sides, or None if too little has been seen."""
        if self._directions is None or self._scenes < _FEWEST_SCENES:
            return None
        by_chance = 0.3 / self._scenes**0.5
        staying = cv2.magnitude(*self._directions) > (_STAYS + by_chance) * self._scenes
        staying[staying.mean(1) > 0.3] = staying[:, staying.mean(0) > 0.3] = False  # a letterbox's edges
        joined = cv2.dilate(staying.view(np.uint8), np.ones((_JOIN, _JOIN), np.uint8))
        count, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
        pixels = np.bincount(labels[staying], minlength=count)
        boxes = stats[:, :4] / np.tile(staying.shape[::-1], 2)
        dense = (pixels >= 20) & (pixels >= 0.08 * stats[:, 4])
        wanted = dense & (boxes[:, 2] * boxes[:, 3] < _LARGEST) & on_rim(boxes[:, :2] + boxes[:, 2:] / 2)
        return [(x, y, width, height) for x, y, width, height in boxes[wanted].round(4).tolist()]


def on_rim(xy: np.ndarray) -> Bool:
    """Tell which (N, 2) points, in shares of the frame's sides, lie where overlays are put."""
    return np.abs(xy - 0.5).max(1, initial=0) > 0.5 - _RIM


def under(xy: np.ndarray, boxes: Sequence[Box]) -> Bool:
    """Tell which (N, 2) points lie in any of the boxes."""
    table = np.reshape(boxes, (-1, 4))
    offsets = xy[:, None] - table[:, :2]
    return ((offsets >= 0) & (offsets <= table[:, 2:])).all(2).any(1)
