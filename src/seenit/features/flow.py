"""Pyramidal Lucas-Kanade flow, kept only where flowing back leads to the start (Kalal et al. 2010)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.jit.arrays import F32, I64, U8, Bool
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, add_up, load, splat, store

_REACH = 5  # pixels from a window's centre to its rim
_WINDOW = 2 * _REACH + 1
_PAD = _REACH + 3  # pixels that repeat a level's edge
_COARSEST = 64  # levels are added until the longer side is under this, which allows steps of a tenth of it
_ROUNDS, _SETTLED = 10, 0.02  # at each level, and the step in pixels that ends them
_DAMPING = 0.2  # squared grey levels a pixel: along fainter gradients, a point stays where it is expected
_FLAT = 0.1  # the same, below which a point is lost
_ROUND_TRIP = 0.7  # pixels of the first level by which a point may miss its start
_TAPER = np.array([0.5, 0.8, 1, 1, 1, 1, 1, 1, 1, 0.8, 0.5, 0, 0, 0, 0, 0], np.float32) / np.float32(9.6)


@dataclass(frozen=True, eq=False)
class FlowPyramid:
    """A grey frame, halved again and again."""

    pixels: F32  # flat: level after level, each with a margin
    levels: Annotated[I64, 2]  # (L, 4): where pixel (0, 0) lies in `pixels`, width, height, stride
    corner: tuple[float, float]  # of the first level, in the full picture
    zoom: float  # the width of its pixels there

    def fits(self, other: "FlowPyramid") -> bool:
        return bool(self.levels[0, 1] == other.levels[0, 1] and self.levels[0, 2] == other.levels[0, 2])


def flow_pyramid(grey: Annotated[U8, 2], corner: tuple[float, float], zoom: float, side: int) -> FlowPyramid:
    """Prepare (h, w) `grey`, whose pixels are `zoom` wide. Flow is found at no more than 1.5 times `side`."""
    while max(grey.shape) > 1.5 * side and min(grey.shape) >= 2:
        grey, zoom = halved(np.ascontiguousarray(grey)), 2 * zoom
    pixels, levels = _build(grey.copy())
    return FlowPyramid(pixels, levels, corner, zoom)


def follow_points(
    last: FlowPyramid, now: FlowPyramid, xy: Annotated[F32, 2]
) -> tuple[Annotated[F32, 2], Bool]:
    """Return where (N, 2) points of the full picture went, and which were found. The others stay."""
    if xy.shape[1] != 2:
        raise ValueError("points must be (N, 2)")
    after = xy.copy()
    if not last.fits(now):
        return after, np.zeros(len(xy), np.bool_)
    return after, _follow(last.pixels, last.levels, now.pixels, now.levels, now.corner, now.zoom, after)


@kernel
def halved(grey: U8) -> U8:
    small = np.empty((grey.shape[0] // 2, grey.shape[1] // 2), np.uint8)
    for y in range(len(small)):
        line, upper, lower = small[y], grey[2 * y], grey[2 * y + 1]
        for x in range(len(line)):
            line[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2
    return small


@kernel(fastmath=True)
def _build(grey: U8) -> tuple[F32, I64]:
    height, width = grey.shape
    levels, count, end = np.empty((32, 4), np.int64), 0, 0
    while True:
        stride = width + _PAD + WIDTH
        levels[count, 0], levels[count, 1] = end + _PAD * stride + _PAD, width
        levels[count, 2], levels[count, 3] = height, stride
        count, end = count + 1, end + (height + 2 * _PAD) * stride
        if max(width, height) < _COARSEST or min(width, height) < 2 * _WINDOW:
            break
        width, height = width // 2, height // 2
    pixels, sums = np.empty(end, np.float32), np.empty(levels[0, 3] + WIDTH, np.float32)
    for level in range(count):
        start, width, height, stride = levels[level]
        for y in range(height):
            line = pixels[start + y * stride :]
            if level:
                _halve(
                    pixels, levels[level - 1, 0] + 2 * y * levels[level - 1, 3], levels[level - 1, 3], sums
                )
                for x in range(width):
                    inner = sums[2 * x + 1] + sums[2 * x + 2]
                    line[x] = np.float32(1 / 64) * (sums[2 * x] + np.float32(3) * inner + sums[2 * x + 3])
            else:
                source = grey[y]
                for x in range(width):
                    line[x] = source[x]
            store(line, width, splat(line[width - 1]))
            for x in range(_PAD):
                pixels[start + y * stride - 1 - x] = line[0]
        top, bottom = start - _PAD, start - _PAD + (height - 1) * stride
        for y in range(1, _PAD + 1):
            for x in range(stride):
                pixels[top - y * stride + x] = pixels[top + x]
                pixels[bottom + y * stride + x] = pixels[bottom + x]
    return pixels, levels[:count]


@kernel(inline=True, borrows=True)
def _halve(pixels: F32, row: int, stride: int, sums: F32) -> None:
    """Weigh four rows as 1, 3, 3, 1, from one pixel left of the picture on."""
    for x in range(0, stride - _PAD - WIDTH + 2, WIDTH):
        at = row + x - 1
        inner = load(pixels, at) + load(pixels, at + stride)
        store(sums, x, load(pixels, at - stride) + splat(3) * inner + load(pixels, at + 2 * stride))


@kernel
def _follow(
    last: F32, last_levels: I64, now: F32, levels: I64, corner: tuple[float, float], zoom: float, xy: F32
) -> Bool:
    found, window = np.zeros(len(xy), np.bool_), np.zeros(3 * (_WINDOW + 2) * WIDTH, np.float32)
    for row in range(len(xy)):
        x, y = (xy[row, 0] - corner[0]) / zoom, (xy[row, 1] - corner[1]) / zoom
        if not (0 <= x <= levels[0, 1] and 0 <= y <= levels[0, 2]):
            continue
        u, v, there = _flow(last, last_levels, now, levels, x, y, window)
        if there and 0.5 <= u <= levels[0, 1] - 0.5 and 0.5 <= v <= levels[0, 2] - 0.5:
            home_x, home_y, back = _flow(now, levels, last, last_levels, u, v, window)
            if back and max(abs(home_x - x), abs(home_y - y)) < _ROUND_TRIP:
                found[row], xy[row, 0], xy[row, 1] = True, corner[0] + u * zoom, corner[1] + v * zoom
    return found


@kernel(borrows=True)
def _flow(
    source: F32, source_levels: I64, target: F32, levels: I64, x: float, y: float, window: F32
) -> tuple[float, float, bool]:
    """Follow one point from the coarsest level down. Coordinates count from the first level's corner."""
    dx = dy = firmness = 0.0
    plane = (_WINDOW + 2) * WIDTH
    for level in range(len(levels) - 1, -1, -1):
        dx, dy, stride = 2 * dx, 2 * dy, levels[level, 3]
        last_x, last_y = levels[level, 1] - 1.0, levels[level, 2] - 1.0
        u, v = min(max(x / (1 << level) - 0.5, 0.0), last_x), min(max(y / (1 << level) - 0.5, 0.0), last_y)
        xx, xy, yy, mean_x, mean_y = _template(source, source_levels[level, 0], stride, u, v, window)
        firmness = (xx + yy) / 2 - np.sqrt(((xx - yy) / 2) ** 2 + xy * xy)
        xx, yy = xx + _DAMPING, yy + _DAMPING
        for _ in range(_ROUNDS):
            dx, dy = min(max(u + dx, 0.0), last_x) - u, min(max(v + dy, 0.0), last_y) - v
            at, across, down = _window_at(levels[level, 0], stride, u + dx, v + dy)
            upper, along_x, along_y, total = _between(target, at, across), splat(0), splat(0), splat(0)
            for row in range(_WINDOW):
                lower = _between(target, at + (row + 1) * stride, across)
                error = upper + down * (lower - upper) - load(window, (row + 1) * WIDTH + 1)
                along_x += error * load(window, plane + row * WIDTH)
                along_y += error * load(window, 2 * plane + row * WIDTH)
                total += error * splat(_TAPER[row])
                upper = lower
            brighter = add_up(total * load(_TAPER, 0))  # a change of exposure moves nothing
            ex, ey = add_up(along_x) - brighter * mean_x, add_up(along_y) - brighter * mean_y
            gain = 1 / (xx * yy - xy * xy)
            step_x, step_y = gain * (yy * ex - xy * ey), gain * (xx * ey - xy * ex)
            dx, dy = dx - step_x, dy - step_y
            if not max(abs(step_x), abs(step_y)) > (5 * _SETTLED if level else _SETTLED):
                break
    return x + dx, y + dy, firmness > _FLAT


@kernel(inline=True, borrows=True)
def _template(
    source: F32, start: int, stride: int, u: float, v: float, window: F32
) -> tuple[float, float, float, float, float]:
    """Fill `window` with the pixels about (u, v) and their weighted gradients. Return their moments."""
    at, across, down = _window_at(start, stride, u, v)
    at, plane = at - stride - 1, (_WINDOW + 2) * WIDTH
    upper = _between(source, at, across)
    for row in range(_WINDOW + 2):
        lower = _between(source, at + (row + 1) * stride, across)
        store(window, row * WIDTH, upper + down * (lower - upper))
        upper = lower
    xx = xy = yy = sum_x = sum_y = splat(0)
    for row in range(_WINDOW):
        at, weight = (row + 1) * WIDTH + 1, load(_TAPER, 0) * splat(_TAPER[row])
        gx = splat(0.5) * (load(window, at + 1) - load(window, at - 1))
        gy = splat(0.5) * (load(window, at + WIDTH) - load(window, at - WIDTH))
        wx, wy = weight * gx, weight * gy
        store(window, plane + row * WIDTH, wx)
        store(window, 2 * plane + row * WIDTH, wy)
        xx, xy, yy, sum_x, sum_y = xx + wx * gx, xy + wx * gy, yy + wy * gy, sum_x + wx, sum_y + wy
    x, y = add_up(sum_x), add_up(sum_y)
    return add_up(xx) - x * x, add_up(xy) - x * y, add_up(yy) - y * y, x, y


@kernel(inline=True)
def _window_at(start: int, stride: int, u: float, v: float) -> tuple[int, Lanes, Lanes]:
    left, top = int(u), int(v)
    return start + (top - _REACH) * stride + left - _REACH, splat(u - left), splat(v - top)


@kernel(inline=True, borrows=True)
def _between(pixels: F32, at: int, share: Lanes) -> Lanes:
    left = load(pixels, at)
    return left + share * (load(pixels, at + 1) - left)
