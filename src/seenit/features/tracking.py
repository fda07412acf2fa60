"""The one tracker: points, keypoints and flat surfaces, carried from each frame of a video to the next.

It is pyramidal Lucas-Kanade flow, kept only where flowing back leads to the start (Kalal et al. 2010).
"""

from dataclasses import dataclass

import cv2
import numpy as np

from seenit.features.geometry import is_plausible
from seenit.features.keypoints import Keypoints
from seenit.jit.arrays import F32, F64, U8, Bool
from seenit.media.photos import Photo
from seenit.media.pixels import fit, reduce

_SIDE = 320  # pixels: frames are reduced to this, which is four times quicker and nearly as exact
_WINDOW = (9, 9)
_LEVELS = 3  # above the first, which allows steps of a tenth of the frame
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_ROUND_TRIP = 0.7  # reduced pixels by which a point may miss its start
_LEAST_POINTS = 6  # that can carry a surface


@dataclass(frozen=True, eq=False)
class Flow:
    """Where N points went, in pixels of the full picture."""

    before: F32  # (N, 2)
    after: F32  # (N, 2)
    found: Bool  # (N,) false where a point was lost or left the frame
    tolerance: float  # pixels by which a point may stray from the surface that it lies on

    def __getitem__(self, rows: slice | Bool) -> "Flow":
        return Flow(self.before[rows], self.after[rows], self.found[rows], self.tolerance)

    def surface(self) -> tuple[F64, Bool] | None:
        """Return the homography `after_from_before` that most points follow, and (N,) which do."""
        before, after = self.before[self.found], self.after[self.found]
        if len(before) < _LEAST_POINTS:
            return None
        homography, agree = cv2.findHomography(before, after, cv2.RANSAC, self.tolerance, maxIters=100)
        if homography is None or agree.sum() < _LEAST_POINTS:
            return None
        following = self.found.copy()
        following[self.found] = agree.ravel()
        homography = np.asarray(homography, np.float64)
        return (homography, following) if is_plausible(homography, self.before[following]) else None

    def carry(self, keypoints: Keypoints) -> Keypoints:
        """Return the N keypoints that were at `before`, moved, and turned and scaled as the scene is."""
        gain = 1 + 0j
        if np.count_nonzero(self.found) >= _LEAST_POINTS:
            similarity, _ = cv2.estimateAffinePartial2D(
                self.before[self.found], self.after[self.found], ransacReprojThreshold=self.tolerance
            )
            gain = gain if similarity is None else complex(*similarity[:, 0]) or gain
        return Keypoints.of(self.after, keypoints.scale * abs(gain), keypoints.angle + np.angle(gain))


class Tracker:
    """Remembers the last frame. Give it each frame in turn, with the points to follow from the one before."""

    def __init__(self) -> None:
        self.pixels: U8 | None = None  # the last frame, reduced

    def advance(self, photo: Photo, xy: np.ndarray | None = None) -> Flow:
        """Follow (N, 2) points into `photo`. All are lost on the first frame, or if the size changes."""
        last, grey = self.pixels, photo.grey
        self.pixels = pixels = reduce(grey, fit((grey.shape[1], grey.shape[0]), _SIDE))
        before = np.zeros((0, 2), np.float32) if xy is None else np.asarray(xy, np.float32)
        zoom = np.array(photo.region[2:], np.float32) / np.array(pixels.shape[::-1], np.float32)
        tolerance = float(zoom.max())
        if last is None or last.shape != pixels.shape or not len(before):
            return Flow(before, before, np.zeros(len(before), np.bool_), tolerance)
        origin = np.array(photo.region[:2], np.float32) + zoom / 2  # OpenCV counts from a pixel's centre
        start = np.asarray((before - origin) / zoom, np.float32)
        end, there = _flow(last, pixels, start)
        home, back = _flow(pixels, last, end)
        inside = ((end >= 0) & (end <= np.array(pixels.shape[::-1]) - 1)).all(1)
        found = there & back & inside & (np.abs(home - start).max(1) < _ROUND_TRIP)
        return Flow(before, np.where(found[:, None], end * zoom + origin, before), found, tolerance)


def _flow(source: U8, target: U8, xy: F32) -> tuple[F32, Bool]:
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        source, target, xy, xy.copy(), winSize=_WINDOW, maxLevel=_LEVELS, criteria=_STOP
    )
    return np.asarray(moved, np.float32), status.ravel() > 0
