"""Laying one very small picture on another, by inverse compositional Lucas-Kanade with a homography.

Coordinates are shares of a picture's sides from its centre, so a warp holds at any resolution.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from seenit.jit.arrays import F32, F64, U8
from seenit.jit.kernels import kernel

CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2

_SMOOTHING, _SURROUND, _NEIGHBOURHOOD = 0.6, 2.0, 9  # pixels of a filmstrip
_STORED_BLUR = 0.3  # that a filmstrip has already, and a finer picture lacks
_FAINT = 3.0  # grey levels of contrast that may be noise
_BORDER = 1.5  # pixels of a filmstrip, in which the filters see what lies beyond the picture
_FEWEST_POINTS = 40
_LEAST_DETAIL = 0.12  # with less, as with a logo on black, a good fit says little
_HOPELESS = 0.15  # the similarity from which no step is taken
_DETAILED = 0.6  # where the template has less energy it counts for less, as a caption may lie there
_ROUNDS = 5
_SETTLED = 0.003  # of the picture's sides
_OUTLIER, _NOISE = 0.5, 0.04  # squared differences


def texture_of(grey: U8, scale: float = 1.0) -> F32:
    """Return local contrast, which light and gamma hardly alter. `scale` is pixels to a filmstrip's one."""
    lit = grey.astype(np.float32)
    smoothing = _SMOOTHING if scale == 1 else math.hypot(_SMOOTHING, _STORED_BLUR)
    fine, coarse = (
        cv2.GaussianBlur(lit, (side := 2 * round(2 * sigma * scale) + 1, side), sigma * scale)
        for sigma in (smoothing, _SURROUND)
    )
    detail, side = fine - coarse, round(_NEIGHBOURHOOD * scale) | 1
    return detail / np.sqrt(cv2.blur(detail * detail, (side, side)) + np.float32(_FAINT**2))


class Registration(NamedTuple):
    warp: F64  # 3×3, from the template to the picture
    correlation: float
    misfit: float  # the mean logarithm of their squared differences, so a caption only adds a constant
    detail: float  # the share of the template that is seen, and has detail in both

    @property
    def similarity(self) -> float:
        """The correlation, as far as there is enough detail to go by."""
        return self.correlation * min(self.detail / _LEAST_DETAIL, 1)


def register(
    template: F32, picture: F32, warp: F64, other: F64 | None = None, reach: int = 0, scale: float = 1.0
) -> Registration:
    """Refine a warp. If it fits badly, first try the `other`, shifted by up to `reach` pixels."""
    best, other = warp.copy(), np.ascontiguousarray(warp if other is None else other)
    measures = _register(template, picture, best, other, reach, _BORDER * scale)
    return Registration(best, *measures)


def resampled(picture: F32, warp: F64, shape: tuple[int, ...], scale: float = 1.0) -> F32:
    """Return the picture as it lies on a template of this shape, with NaN where it does not reach."""
    return _resampled(picture, np.array(warp, np.float64), shape[0], shape[1], _BORDER * scale)


def shares_from_pixels(size: tuple[float, float]) -> F64:
    return np.array([[1 / size[0], 0, -0.5], [0, 1 / size[1], -0.5], [0, 0, 1]])


def indices_from_shares(size: tuple[int, ...]) -> F64:
    """Return the map to OpenCV's pixels, whose centres are whole numbers."""
    return np.array([[size[0], 0, (size[0] - 1) / 2], [0, size[1], (size[1] - 1) / 2], [0, 0, 1]])


@kernel(inline=True, fastmath=True)
def _sample(picture: F32, warp: F64, u: float, v: float, border: float) -> tuple[bool, float]:
    height, width = picture.shape
    depth = 1 / (warp[2, 0] * u + warp[2, 1] * v + warp[2, 2])
    x = ((warp[0, 0] * u + warp[0, 1] * v + warp[0, 2]) * depth + 0.5) * width - 0.5
    y = ((warp[1, 0] * u + warp[1, 1] * v + warp[1, 2]) * depth + 0.5) * height - 0.5
    if not (border <= x < width - 1 - border and border <= y < height - 1 - border):
        return False, 0.0
    left, top = int(x), int(y)
    upper = picture[top, left] + (x - left) * (picture[top, left + 1] - picture[top, left])
    lower = picture[top + 1, left] + (x - left) * (picture[top + 1, left + 1] - picture[top + 1, left])
    return True, upper + (y - top) * (lower - upper)


@kernel(fastmath=True)
def _resampled(picture: F32, warp: F64, height: int, width: int, border: float) -> F32:
    seen = np.full((height, width), np.nan, np.float32)
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            inside, value = _sample(picture, warp, (x + 0.5) / width - 0.5, (y + 0.5) / height - 0.5, border)
            if inside:
                seen[y, x] = value
    return seen


@kernel(fastmath=True)
def _pair_up(
    template: F32, picture: F32, warp: F64, border: float, points: F32, step: int
) -> tuple[int, float]:
    """Fill the columns of `points` with u, v, both values and the gradient. Return count, correlation."""
    height, width = template.shape
    count, both, first, second = 0, 0.0, 1.0, 1.0
    for y in range(2, height - 2, step):
        v = (y + 0.5) / height - 0.5
        for x in range(2 + 2 * y % 3, width - 2, 3):  # a third of the pixels, evenly spread
            u = (x + 0.5) / width - 0.5
            inside, value = _sample(picture, warp, u, v, border)
            own = template[y, x]
            if inside and own != 0:  # a mask leaves zeros
                points[0, count], points[1, count], points[2, count], points[3, count] = u, v, own, value
                gx, gy = template[y, x + 1] - template[y, x - 1], template[y + 1, x] - template[y - 1, x]
                points[4, count], points[5, count] = gx * 0.5 * width, gy * 0.5 * height
                weight = min((own * own + gx * gx + gy * gy) / _DETAILED, 1.0)
                both += weight * own * value
                first, second = first + weight * own * own, second + weight * value * value
                count += 1
    return count, both / math.sqrt(first * second) if count * step >= _FEWEST_POINTS else 0.0


@kernel(fastmath=True)
def _step(points: F32, count: int, rows: F32) -> F64:
    """Solve the damped and robustly weighted normal equations for the eight numbers of a homography."""
    for at in range(count):
        u, v, error = points[0, at], points[1, at], points[3, at] - points[2, at]
        weight = np.float32(1) / np.sqrt(np.float32(1) + error * error * np.float32(1 / _OUTLIER))
        gx, gy = points[4, at] * weight, points[5, at] * weight
        rows[0, at], rows[1, at], rows[2, at] = gx * u, gx * v, gx
        rows[3, at], rows[4, at], rows[5, at] = gy * u, gy * v, gy
        rows[6, at], rows[7, at] = -(gx * u + gy * v) * u, -(gx * u + gy * v) * v
        rows[8, at] = error * weight
    system = np.empty((9, 9))
    for i in range(8):
        for j in range(i, 9):
            total = np.float32(0)
            for at in range(count):
                total += rows[i, at] * rows[j, at]
            system[i, j] = system[j, i] = total
    damping = 1 + 0.001 * (system[2, 2] + system[5, 5])
    for i in range(8):
        system[i, i] += damping
    for i in range(8):
        for j in range(8):
            if j != i:
                factor = system[j, i] / system[i, i]
                for k in range(i, 9):
                    system[j, k] -= factor * system[i, k]
    step = np.empty(8)
    for i in range(8):
        step[i] = system[i, 8] / system[i, i]
    return step


@kernel
def _compose(warp: F64, step: F64, moved: F64) -> None:
    """Put the inverse of a small `step` before `warp`."""
    for i in range(3):
        a, b, c = warp[i, 0], warp[i, 1], warp[i, 2]
        moved[i, 0] = a - a * step[0] - b * step[3] - c * step[6]
        moved[i, 1] = b - a * step[1] - b * step[4] - c * step[7]
        moved[i, 2] = c - a * step[2] - b * step[5]


@kernel(fastmath=True)
def _register(
    template: F32, picture: F32, warp: F64, other: F64, reach: int, border: float
) -> tuple[float, float, float]:
    height, width = template.shape
    most = height * (width // 3 + 1)
    points, rows = np.empty((6, most), np.float32), np.empty((9, most), np.float32)
    count, similarity = _pair_up(template, picture, warp, border, points, 1)
    if similarity < 0.7:
        shift, tried = np.zeros(8), np.empty((3, 3))
        for y in range(-reach, reach + 1, 2):
            for x in range(-reach, reach + 1, 2):
                shift[2], shift[5] = x / width, y / height
                _compose(other, shift, tried)
                count, found = _pair_up(template, picture, tried, border, points, 2 if reach else 1)
                if found > similarity:
                    similarity = found
                    _compose(other, shift, warp)
        count, similarity = _pair_up(template, picture, warp, border, points, 1)
    for _ in range(_ROUNDS):
        if similarity < _HOPELESS:
            break
        step = _step(points, count, rows)
        _compose(warp, step, warp)
        count, similarity = _pair_up(template, picture, warp, border, points, 1)
        largest = 0.0
        for i in range(8):
            largest = max(largest, abs(step[i]) * (1.0 if i in (2, 5) else 0.3))
        if largest < _SETTLED:
            break
    logs, weights, detailed = 0.0, 1e-6, 0.0
    for at in range(count if similarity >= _HOPELESS else 0):
        own, seen = points[2, at], points[3, at]
        weight = min(own * own + seen * seen, 0.5)
        logs += weight * np.log(np.float32(1) + (own - seen) * (own - seen) * np.float32(1 / _NOISE))
        weights += weight
        detailed += min(max(own * seen, 0.0), 0.05) / 0.05
    return similarity, logs / weights if similarity >= _HOPELESS else 3.0, detailed / most
