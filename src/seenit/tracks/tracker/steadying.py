"""Measures how far a frame has shaken from the camera's usual view."""

import cv2
import numpy as np

from seenit.jit.arrays import F32, F64, U8

_GRID = 8  # a corner from each cell, so that no one object holds most of them
_LEAST_CORNER = 6e-5  # of `cornerMinEigenVal`; noise on a plain wall stays below it
_FEWEST_CORNERS = 8
_LEAST_AGREEING = 0.4  # of the corners
_UNNOTICED_PX = 0.2  # less is not worth the blur of warping


class Steadier:
    """Follows the corners of a picture of the empty scene into each frame, by Lucas and Kanade's method."""

    def __init__(self, scene: U8) -> None:
        self._scene = cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)
        self._corners = _corners(self._scene)  # type: ignore[arg-type]

    def frame_from_scene(self, frame: U8, gain: float) -> F64 | None:
        """Return a 2×3 similarity, or None if too few corners agree. The frame is `gain` times as bright."""
        if len(self._corners) < _FEWEST_CORNERS:
            return None
        grey = cv2.convertScaleAbs(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), alpha=1 / gain)
        found, followed, _ = cv2.calcOpticalFlowPyrLK(
            self._scene, grey, self._corners, self._corners.copy(), winSize=(13, 13), maxLevel=3
        )
        kept, needed = followed.ravel() == 1, max(_LEAST_AGREEING * len(found), _FEWEST_CORNERS / 2)
        if kept.sum() < needed:
            return None
        transform, agreeing = cv2.estimateAffinePartial2D(
            self._corners[kept], found[kept], ransacReprojThreshold=1, maxIters=100
        )
        return None if transform is None or agreeing.sum() < needed else np.asarray(transform, np.float64)


def displacement(transform: F64, frame: U8) -> float:
    """Return how far the corner of the frame that moves most has moved, in pixels."""
    height, width = frame.shape[:2]
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    return float(np.hypot(*(transform @ corners - corners[:2])).max())


def steadied(frame: U8, frame_from_scene: F64, scene: U8) -> U8:
    """Return the frame as the scene is seen. The `scene` fills the rim that has shaken out of view."""
    if displacement(frame_from_scene, frame) < _UNNOTICED_PX:
        return frame
    flags, result = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, scene.copy()
    cv2.warpAffine(frame, frame_from_scene, frame.shape[1::-1], result, flags, cv2.BORDER_TRANSPARENT)
    return result


def _corners(grey: U8) -> F32:
    strength = cv2.cornerMinEigenVal(grey, 5)
    height, width = (side // _GRID for side in grey.shape)
    if not height or not width:
        return np.empty((0, 2), np.float32)
    grid = strength[: height * _GRID, : width * _GRID].reshape(_GRID, height, _GRID, width)
    cells = grid.swapaxes(1, 2).reshape(_GRID * _GRID, -1)
    (rows, columns), (y, x) = np.divmod(np.arange(len(cells)), _GRID), np.divmod(cells.argmax(axis=1), width)
    corners = np.column_stack([columns * width + x, rows * height + y])
    return corners[cells.max(axis=1) > _LEAST_CORNER].astype(np.float32)
