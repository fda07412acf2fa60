"""Moving points and patches by homographies, which are 3×3 and named `target_from_source`."""

import numpy as np

from seenit.jit.arrays import F32, F64, Bool, for_kernel
from seenit.jit.kernels import kernel

_FLATTEST = 5  # a surface seen 78° from head-on


def corners_of(box: tuple[float, float, float, float]) -> F64:
    """Return the (4, 2) corners of (x, y, w, h), from the top left, clockwise."""
    x, y, width, height = box
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], np.float64)


def scaling(x_gain: float, y_gain: float, x_shift: float, y_shift: float) -> F64:
    """Return the homography that scales each axis, and then shifts."""
    return np.array([[x_gain, 0.0, x_shift], [0.0, y_gain, y_shift], [0.0, 0.0, 1.0]])


def carry_points(points: np.ndarray, homography: np.ndarray) -> F64:
    """Move (N, 2) points."""
    moved = homography[:, :2] @ points.T + homography[:, 2:]  # numpy is slow along a short last axis
    return (moved[:2] / moved[2]).T


def for_opencv(homography: F64) -> F64:
    """Return the same map as OpenCV's warps want it, which count from a pixel's centre, not its corner."""
    corner_from_centre = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    return np.linalg.inv(corner_from_centre) @ homography @ corner_from_centre


def area_of(outline: F64) -> float:
    """Return the area inside four corners."""
    (ax, ay), (bx, by) = outline[2] - outline[0], outline[3] - outline[1]
    return abs(ax * by - ay * bx) / 2


def lie_on(points: np.ndarray, target_from_picture: F64, size: tuple[int, int]) -> Bool:
    """Say which of the target's (N, 2) `points` lie on a picture of `size` that is placed in it."""
    x, y = carry_points(points, np.linalg.inv(target_from_picture)).T
    return (x >= 0) & (x <= size[0]) & (y >= 0) & (y <= size[1])


def carry_frames(frames: F32, homography: F64) -> F32:
    """Move (N, 6) patch frames. One that falls behind the camera comes out as all zeros."""
    if frames.shape[1:] != (6,) or homography.shape != (3, 3):
        raise ValueError(
            f"expected (N, 6) frames and a 3×3 matrix, got {frames.shape} and {homography.shape}"
        )
    return _carry_frames(for_kernel(frames, np.float32), for_kernel(homography, np.float64))


def scales_of(frames: F32) -> F32:
    """Return the (N,) scales of the round keypoints that have the frames' areas."""
    return np.sqrt(np.abs(frames[:, 2] * frames[:, 5] - frames[:, 3] * frames[:, 4]))


def is_plausible(homography: F64, points: F32) -> bool:
    """Say whether a camera could give this map at (N, 2) `points`: in front, unflipped, not crushed flat."""
    return _is_plausible(for_kernel(homography, np.float64), for_kernel(points, np.float32))


@kernel
def _is_plausible(homography: F64, points: F32) -> bool:
    for row in range(len(points)):
        _, _, xx, xy, yx, yy = local_affine(homography, points[row, 0], points[row, 1])
        # For axes in the ratio r, the squares over the determinant come to r + 1 / r.
        if not xx * xx + xy * xy + yx * yx + yy * yy < (_FLATTEST + 1 / _FLATTEST) * (xx * yy - xy * yx):
            return False
    return True


@kernel
def _carry_frames(frames: F32, homography: F64) -> F32:
    carried = np.zeros(frames.shape, np.float32)
    for row in range(len(frames)):
        x, y, xx, xy, yx, yy = local_affine(homography, frames[row, 0], frames[row, 1])
        carried[row, 0], carried[row, 1] = x, y
        for axis in (2, 4):
            carried[row, axis] = xx * frames[row, axis] + xy * frames[row, axis + 1]
            carried[row, axis + 1] = yx * frames[row, axis] + yy * frames[row, axis + 1]
    return carried


@kernel(inline=True, borrows=True)
def local_affine(h: F64, x: float, y: float) -> tuple[float, float, float, float, float, float]:
    """Return where homography `h` takes (x, y), and its Jacobian there, row by row; zeros if behind."""
    depth = h[2, 0] * x + h[2, 1] * y + h[2, 2]
    gain = 1 / depth if depth > 1e-6 else 0.0
    u, v = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) * gain, (h[1, 0] * x + h[1, 1] * y + h[1, 2]) * gain
    xx, xy = (h[0, 0] - u * h[2, 0]) * gain, (h[0, 1] - u * h[2, 1]) * gain
    return u, v, xx, xy, (h[1, 0] - v * h[2, 0]) * gain, (h[1, 1] - v * h[2, 1]) * gain
