"""Looking closer at a part of a frame: enlarged for a small thing, and stretched for a slanted one.

Features are found down to about a pixel in scale, and are matched up to about 50° from head-on. Simulating
another viewpoint, as ASIFT does (Morel and Yu 2009), doubles both. A device has time for one at each look.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.features.flow import halved
from seenit.features.geometry import local_affine
from seenit.features.surfaces import Homography, affine, inverted, product
from seenit.jit.arrays import F32, F64, U8
from seenit.jit.kernels import kernel
from seenit.live.spots import Spotting

WINDOW_SIDE = 416  # pixels
DETAIL_SIDE = 1280  # pixels of a frame that a window can use
_SITE = 0.17  # the radius, in sides of the frame, within which features make a crowd
_LEAST_CROWD = 6.0  # features that are worth a closer look
_SLANTED, _SMALL = 1.45, 190  # the ratio of foreshortening, and a diagonal in pixels
_STRETCH = 2.0
_MOST_ZOOM = 2.2
_TURNS = np.array(
    [0.0, 0.0, 0.15, 0.0, -0.15, 0.5]
)  # of a stretch from the likeliest direction, in half turns
_SQUEEZED = 0.2  # the anisotropy of gradients from which a slant is likelier than not
_WEARINESS, _RECOVERY = 0.12, 0.97  # what a look takes from its site's appeal, and what is left of that later
_REMEMBERED = 32
_PROMISE = 0.0, 0.8  # of an enlargement, and of a stretch where the gradients clearly call for it


@dataclass(frozen=True, eq=False)
class FramePixels:
    """A frame, reduced."""

    grey: Annotated[U8, 2]
    rgb: Annotated[U8, 3] | None  # needed only where views have thumbnails
    zoom: float  # the width of its pixels in those of the full frame

    @property
    def size(self) -> tuple[float, float]:
        return self.grey.shape[1] * self.zoom, self.grey.shape[0] * self.zoom

    def through(self, frame_from_window: Homography, width: int, height: int) -> "FramePixels":
        """Return what an affine window shows."""
        h = product(affine(1 / self.zoom, 0.0, 0.0, 0.0, 1 / self.zoom, 0.0), frame_from_window)
        colour = self.rgb
        rgb = None if colour is None else _sample(colour, h, width, height)
        grey = self.grey
        while min(h[0, 0] ** 2 + h[1, 0] ** 2, h[0, 1] ** 2 + h[1, 1] ** 2) > 3 and min(grey.shape) > 1:
            grey, h = halved(grey), product(affine(0.5, 0.0, 0.0, 0.0, 0.5, 0.0), h)
        plane = grey.reshape(grey.shape[0], grey.shape[1], 1)
        return FramePixels(_sample(plane, h, width, height).reshape(height, width), rgb, 1.0)


@dataclass(frozen=True, eq=False)
class Window:
    frame_from_window: Homography
    promise: float  # the log odds that its features are matched, less those of the whole frame's


class Gaze:
    """Chooses where to look closer: at crowds of unexplained features, each in several ways in turn."""

    sites: Annotated[F32, 2]  # (N, 2) of the last looks, the latest last
    turn: int

    def __init__(self) -> None:
        self.sites, self.turn = np.zeros((0, 2), np.float32), 0

    def next_window(self, frame: FramePixels, xy: Annotated[F32, 2], weights: F32) -> Window | None:
        """Choose, given the unexplained features and how much each counts."""
        width, height = frame.size
        radius = _SITE * max(width, height)
        crowds = nearness(xy, xy, weights, radius)
        if len(xy) == 0 or crowds.max() < _LEAST_CROWD:
            return None
        off_centre = (xy[:, 0] / width - 0.5) ** 2 + (xy[:, 1] / height - 0.5) ** 2
        fresh = (_RECOVERY ** np.arange(len(self.sites))[::-1]).astype(np.float32)
        weariness = _WEARINESS * nearness(xy, self.sites, fresh, 1.5 * radius)
        best = np.argmax(np.log(crowds + 1e-6) - 4 * off_centre - weariness)
        x, y, spread = _settle(xy, weights, float(xy[best, 0]), float(xy[best, 1]), 1.5 * radius)
        site = np.array([[x, y]], np.float32)
        if nearness(site, self.sites[-1:], np.ones(1, np.float32), 1.5 * radius)[0] == 0:
            self.turn = int(nearness(site, self.sites, np.ones(len(self.sites), np.float32), radius)[0])
        self.sites = np.concatenate((self.sites[-_REMEMBERED:], site))
        turn, self.turn = self.turn, self.turn + 1
        angle, squeeze = _squeeze(frame.grey, x / frame.zoom, y / frame.zoom, spread / frame.zoom)
        is_slanted = squeeze > _SQUEEZED
        if (turn % 3 == 2) if is_slanted else (turn % 2 == 0):
            step = frame.zoom / _MOST_ZOOM
            return Window(_centred(step, 0.0, 0.0, step, x, y), _PROMISE[0])
        off = _TURNS[(turn - turn // 3 if is_slanted else turn // 2) % len(_TURNS)]
        angle += np.pi * off
        step = min(max(5.5 * spread / WINDOW_SIDE, frame.zoom / 1.5), frame.zoom)
        cos, sin = step * np.cos(angle), step * np.sin(angle)
        promise = _PROMISE[1] * (min(squeeze / _SQUEEZED, 2.0) - 1) - 2 * abs(off)
        return Window(_centred(cos / _STRETCH, -sin, sin / _STRETCH, cos, x, y), promise)


def is_hard(spot: Spotting, zoom: float) -> bool:
    """Say whether a thing is so slanted or so small that a window shows it much better than the frame."""
    finest, coarsest = _steps(spot)
    return coarsest > _SLANTED * finest or _diagonal(spot) / finest < _SMALL * zoom


def head_on(spot: Spotting, zoom: float) -> Homography:
    """Return the `frame_from_window` that undoes a thing's slant, and enlarges it if it is small."""
    x, y = float(spot.xy[:, 0].mean()), float(spot.xy[:, 1].mean())
    _, _, a, b, c, d = local_affine(inverted(spot.frame_from_item), x, y)
    finest, coarsest = _steps(spot)
    step = _diagonal(spot) / WINDOW_SIDE
    gain = min(max(step, finest * zoom / _MOST_ZOOM), 1.2 * finest * zoom) / (finest * coarsest)
    return _centred(gain * d, -gain * b, -gain * c, gain * a, x, y)


def enlargement_of(spot: Spotting) -> float:
    """Return the frame's pixels for each of the item's."""
    return 1 / _steps(spot)[0]


def _steps(spot: Spotting) -> tuple[float, float]:
    """Return the least and the most of the item's pixels that one of the frame's spans."""
    x, y = float(spot.xy[:, 0].mean()), float(spot.xy[:, 1].mean())
    _, _, a, b, c, d = local_affine(inverted(spot.frame_from_item), x, y)
    turning, flipping = np.sqrt((a + d) ** 2 + (b - c) ** 2), np.sqrt((a - d) ** 2 + (b + c) ** 2)
    return max(abs(turning - flipping) / 2, 1e-6), max((turning + flipping) / 2, 1e-6)


def _diagonal(spot: Spotting) -> float:
    return float(np.sqrt(((spot.corners[2] - spot.corners[0]) ** 2).sum()))


def _centred(xx: float, xy: float, yx: float, yy: float, x: float, y: float) -> Homography:
    half = WINDOW_SIDE / 2
    return affine(xx, xy, x - half * (xx + xy), yx, yy, y - half * (yx + yy))


def _settle(xy: F32, weights: F32, x: float, y: float, radius: float) -> tuple[float, float, float]:
    """Shift to the middle of a crowd. Return that, and the crowd's spread along its longer axis."""
    spread = radius
    for _ in range(3):
        dx, dy = xy[:, 0] - x, xy[:, 1] - y
        near = weights * np.maximum(1 - (dx * dx + dy * dy) / radius**2, 0)
        near = near / (near.sum() + 1e-9)
        x, y = x + float((near * dx).sum()), y + float((near * dy).sum())
        a, b, c = (near * dx * dx).sum(), (near * dx * dy).sum(), (near * dy * dy).sum()
        spread = float(np.sqrt((a + c) / 2 + np.sqrt(((a - c) / 2) ** 2 + b * b)))
    return x, y, spread


def nearness(xy: Annotated[F32, 2], others: Annotated[F32, 2], weights: F32, radius: float) -> F32:
    """Sum the `weights` of the `others` about each point, fading to nothing at `radius`."""
    return _nearness(xy[:, 0].copy(), xy[:, 1].copy(), others.copy(), weights.copy(), float(radius))


@kernel(fastmath=True)
def _nearness(x: F32, y: F32, others: F32, weights: F32, radius: float) -> F32:
    sums, gain = np.zeros(len(x), np.float32), np.float32(1 / radius**2)
    for other in range(min(len(others), len(weights))):
        u, v, weight = others[other, 0], others[other, 1], weights[other]
        for row in range(len(x)):
            near = np.float32(1) - gain * ((x[row] - u) * (x[row] - u) + (y[row] - v) * (y[row] - v))
            sums[row] += weight * near * near if near > 0 else np.float32(0)
    return sums


@kernel(fastmath=True, borrows=True)
def _squeeze(grey: U8, x: float, y: float, spread: float) -> tuple[float, float]:
    """Return the direction of the strongest gradients nearby, which a slant steepens, and their lead."""
    reach, cosines, sines, total = int(1.7 * spread) + 4, 0.0, 0.0, 1e-9
    for row in range(max(int(y) - reach, 1), min(int(y) + reach, grey.shape[0] - 1), 2):
        for column in range(max(int(x) - reach, 1), min(int(x) + reach, grey.shape[1] - 1), 2):
            gx = float(grey[row, column + 1]) - float(grey[row, column - 1])
            gy = float(grey[row + 1, column]) - float(grey[row - 1, column])
            weight = max(reach**2 - (column - x) ** 2 - (row - y) ** 2, 0.0) / (gx * gx + gy * gy + 400)
            cosines, sines = cosines + weight * (gx * gx - gy * gy), sines + weight * 2 * gx * gy
            total += weight * (gx * gx + gy * gy)
    return np.arctan2(sines, cosines) / 2, np.sqrt(cosines**2 + sines**2) / total


@kernel(fastmath=True)
def _sample(pixels: U8, h: F64, width: int, height: int) -> U8:
    """Interpolate (h, w, channels) `pixels` at an affine map of a grid. Edge pixels repeat outwards."""
    rows, columns, channels = pixels.shape
    window = np.empty((height, width, channels), np.uint8)
    for row in range(height):
        for column in range(width):
            x = h[0, 0] * (column + 0.5) + h[0, 1] * (row + 0.5) + h[0, 2] - 0.5
            y = h[1, 0] * (column + 0.5) + h[1, 1] * (row + 0.5) + h[1, 2] - 0.5
            u = int(256 * min(x, columns - 1.0)) if x > 0 else 0
            v = int(256 * min(y, rows - 1.0)) if y > 0 else 0
            left, top, across, down = u >> 8, v >> 8, u & 255, v & 255
            right, bottom = left + (across > 0), top + (down > 0)
            for k in range(channels):
                upper = (256 - across) * pixels[top, left, k] + across * pixels[top, right, k]
                lower = (256 - across) * pixels[bottom, left, k] + across * pixels[bottom, right, k]
                window[row, column, k] = ((256 - down) * upper + down * lower + 32768) >> 16
    return window
