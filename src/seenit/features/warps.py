"""Imitation photos of a picture, from which training learns how features vary."""

import cv2
import numpy as np

from seenit.features.geometry import carry_frames, corners_of, for_opencv, scales_of
from seenit.features.keypoints import Keypoints
from seenit.features.patches import frames_of
from seenit.jit.arrays import F32, F64, I64, U8


def random_view(grey: U8, rng: np.random.Generator) -> tuple[U8, F64]:
    """Return `grey` from another angle and in other light, and the 3×3 `view_from_picture`."""
    height, width = grey.shape
    corners = corners_of((0, 0, width, height)).astype(np.float32)
    turn, tilt = rng.uniform(-0.5, 0.5), rng.uniform(0, np.pi)
    squeeze = rotation(tilt) @ np.diag([1, rng.uniform(0.6, 1)]) @ rotation(-tilt)
    linear = rotation(turn) @ squeeze * np.exp2(rng.uniform(-0.6, 0.5))
    centre = corners.mean(0)
    moved = (corners - centre + rng.normal(0, 0.04, (4, 2)) * (width, height)) @ linear.T + centre
    view_from_picture = np.asarray(cv2.getPerspectiveTransform(corners, moved.astype(np.float32)), np.float64)
    warp = for_opencv(view_from_picture)
    view = cv2.warpPerspective(grey, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
    return _rephotograph(np.asarray(view, np.float32), rng), view_from_picture


def rotation(angle: float) -> F64:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _rephotograph(pixels: F32, rng: np.random.Generator) -> U8:
    """Add blur, a tone curve, uneven light, noise and JPEG's losses."""
    blurred = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.2, 1.3), sigmaY=rng.uniform(0.2, 1.3))
    light = cv2.resize(rng.uniform(0.5, 1.2, (6, 8)), pixels.shape[::-1], interpolation=cv2.INTER_CUBIC)
    toned = 255 * (blurred / 255) ** np.exp2(rng.uniform(-0.8, 0.8)) * light
    noisy = np.clip(toned + rng.normal(0, rng.uniform(0, 5), pixels.shape), 0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.uint8)


def same_keypoints(picture: Keypoints, view: Keypoints, view_from_picture: F64) -> tuple[I64, I64]:
    """Return the rows of `picture` and of `view` that were found at the same place, size and angle."""
    from scipy.spatial import KDTree

    if not len(picture) or not len(view):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    frames = carry_frames(frames_of(picture), view_from_picture)
    distances, rows = KDTree(view.xy).query(frames[:, :2])
    scales, turns = scales_of(frames), np.arctan2(frames[:, 3], frames[:, 2]) - view.angle[rows]
    same = (distances < scales) & (np.abs(np.log2(scales / view.scale[rows])) < 0.5) & (np.cos(turns) > 0.9)
    return np.flatnonzero(same), rows[same]
