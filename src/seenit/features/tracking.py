"""The one tracker: points, keypoints and flat surfaces, carried from each frame of a video to the next."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.features.flow import FlowPyramid, flow_pyramid, follow_points
from seenit.features.geometry import is_plausible
from seenit.features.keypoints import Keypoints
from seenit.features.surfaces import Homography, fit_surface
from seenit.jit.arrays import F32, Bool
from seenit.media.photos import Photo

SIDE = 320  # pixels: frames are halved towards this, where blur and noise disturb least
_LEAST_POINTS = 6  # that can carry a surface
_RIGID = 1e6


@dataclass(frozen=True, eq=False)
class Flow:
    """Where N points went, in pixels of the full picture."""

    before: Annotated[F32, 2]  # (N, 2)
    after: Annotated[F32, 2]  # (N, 2)
    found: Bool  # (N,) false where a point was lost or left the frame
    tolerance: float  # pixels by which a point may stray from the surface that it lies on

    def __getitem__(self, rows: slice | Bool) -> "Flow":
        return Flow(self.before[rows], self.after[rows], self.found[rows], self.tolerance)

    def surface(self) -> tuple[Homography, Bool] | None:
        """Return the homography `after_from_before` that most points follow, and (N,) which do."""
        homography, following = fit_surface(self.before, self.after, self.found, self.tolerance, 1.0)
        if following.sum() < _LEAST_POINTS or not is_plausible(homography, self.before[following]):
            return None
        return homography, following

    def carry(self, keypoints: Keypoints) -> Keypoints:
        """Return the N keypoints that were at `before`, moved, and turned and scaled as the scene is."""
        similarity, following = fit_surface(self.before, self.after, self.found, self.tolerance, _RIGID)
        gain = complex(*similarity[:2, 0]) if following.sum() >= _LEAST_POINTS else 1
        return Keypoints.of(self.after, keypoints.scale * abs(gain), keypoints.angle + np.angle(gain))


def flow_between(last: FlowPyramid, now: FlowPyramid, xy: Annotated[F32, 2]) -> Flow:
    after, found = follow_points(last, now, xy)
    return Flow(xy, after, found, now.zoom)


class Tracker:
    """Remembers the last frame. Give it each frame in turn, with the points to follow from the one before."""

    def __init__(self) -> None:
        self._last: FlowPyramid | None = None

    def advance(self, photo: Photo, xy: np.ndarray | None = None) -> Flow:
        """Follow (N, 2) points into `photo`. All are lost on the first frame, or if the size changes."""
        left, top, *extent = map(float, photo.region)
        last, now = (
            self._last,
            flow_pyramid(photo.grey, (left, top), max(extent) / max(photo.grey.shape), SIDE),
        )
        self._last = now
        before = np.zeros((0, 2), np.float32) if xy is None else np.array(xy, np.float32, order="C")
        if last is None:
            return Flow(before, before, np.zeros(len(before), np.bool_), now.zoom)
        return flow_between(last, now, before)
