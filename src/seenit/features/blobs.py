"""The default detector: peaks of the Hessian's determinant across position and scale."""

import numpy as np

from seenit.features.pyramid import FIRST_BLUR, LEVELS, STEPS, Pyramid
from seenit.jit.arrays import F32, I64, aligned_floats, for_kernel
from seenit.jit.kernels import kernel, lowest_bit
from seenit.jit.lanes import WIDTH, greater, load, splat, store

_FAINTEST = 0.3  # response, in squared grey levels
_BORDER = 3  # pixels of an octave
_EDGE_PENALTY = 0.12  # as in Harris's detector: blobs longer than about 2.5 times their width score nothing
_EVENNESS = 0.7  # 0 ranks by response alone; 1 gives every cell of the grid a like share
_GRID = 10  # cells along the longer side


def find_blobs(pyramid: Pyramid) -> F32:
    """Return (N, 4) blobs, in no order: x, y and scale in pixels of the full picture, and response."""
    stride = pyramid.octaves[0, 3]
    rows = aligned_floats((3 * LEVELS + 2) * (stride + 2 * WIDTH)).reshape(3 * LEVELS + 2, -1)
    rows[:] = 0
    responses = rows[2:].reshape(3, LEVELS, -1)  # the last three rows of every level
    blobs = np.empty((pyramid.octaves[0, 1] * pyramid.octaves[0, 2] // 12 + 64, 4), np.float32)
    place = np.float32(pyramid.origin[0]), np.float32(pyramid.origin[1]), np.float32(pyramid.zoom)
    return blobs[: _find_peaks(pyramid.pixels, pyramid.octaves, place, responses, rows[:2], blobs)]


def best_blobs(blobs: F32, count: int) -> F32:
    return blobs.take(best_rows(blobs, count), axis=0)


def best_rows(blobs: F32, count: int) -> I64:
    """Return the rows of the `count` blobs likeliest to be found again, best first.

    Large blobs gain, as they outlast blur and distance. So do those in quiet parts of the picture, or one
    patch of gravel would take the place of everything else.
    """
    # Sorting one integer per blob is several times quicker than an argsort, and settles ties.
    return np.sort(_ranking_keys(for_kernel(blobs, np.float32)))[::-1][:count] & 0xFFFFFFFF


@kernel
def _ranking_keys(blobs: F32) -> I64:
    """Return the bits of each blob's merit, above its row."""
    keys, busyness = np.empty(len(blobs), np.int64), np.zeros(_GRID**2)
    left = top = np.float32(np.inf)
    right = bottom = np.float32(-np.inf)
    for row in range(len(blobs)):
        left, right = min(left, blobs[row, 0]), max(right, blobs[row, 0])
        top, bottom = min(top, blobs[row, 1]), max(bottom, blobs[row, 1])
    per_pixel, total = np.float32(_GRID / (max(right - left, bottom - top) + 1)), 0.0
    for row in range(len(blobs)):
        keys[row] = int((blobs[row, 1] - top) * per_pixel) * _GRID + int((blobs[row, 0] - left) * per_pixel)
        keys[row] = min(max(keys[row], 0), _GRID**2 - 1)
        busyness[keys[row]] += blobs[row, 3]
        total += blobs[row, 3]
    for cell in range(_GRID**2):
        busyness[cell] = (busyness[cell] + 0.1 * total / _GRID**2) ** -_EVENNESS
    for row in range(len(blobs)):
        merit = np.float32(blobs[row, 3] * blobs[row, 2] * np.float32(busyness[keys[row]]))
        keys[row] = np.int64(merit.view(np.int32)) << 32 | row
    return keys


@kernel(borrows=True)
def _find_peaks(
    pixels: F32, octaves: I64, place: tuple[np.float32, ...], responses: F32, columns: F32, blobs: F32
) -> int:
    (left, top, zoom), count = place, 0
    pitch = responses.shape[2]
    for octave in range(len(octaves)):
        start, width, height, stride = octaves[octave]
        for y in range(_BORDER - 1, height - _BORDER + 1):
            for level in range(LEVELS):
                row = start + (level * height + y) * stride
                _respond(pixels, row, stride, level, responses, (y % 3 * LEVELS + level) * pitch + WIDTH)
            if y <= _BORDER:
                continue
            for level in range(1, LEVELS - 1):
                above = ((y + 1) % 3 * LEVELS + level) * pitch + WIDTH
                middle = ((y + 2) % 3 * LEVELS + level) * pitch + WIDTH
                below = (y % 3 * LEVELS + level) * pitch + WIDTH
                _column_peaks(responses, (above, middle, below), pitch, stride, columns)
                for x in range(0, stride, WIDTH):
                    beside = max(load(columns, pitch + WIDTH + x - 1), load(columns, pitch + WIDTH + x + 1))
                    peaks = greater(load(responses, middle + x), max(load(columns, WIDTH + x), beside))
                    while peaks:
                        at = x + lowest_bit(peaks)
                        peaks &= peaks - 1
                        if _BORDER <= at < width - _BORDER and count < len(blobs):
                            dx, dy, step, response = _refine(responses, y - 1, level, WIDTH + at)
                            blobs[count, 0] = np.float32((at + dx) * (1 << octave)) * zoom + left
                            blobs[count, 1] = np.float32((y - 1 + dy) * (1 << octave)) * zoom + top
                            blobs[count, 2] = (
                                np.float32(FIRST_BLUR)
                                * np.exp2(np.float32(octave + (level + step) / STEPS))
                                * zoom
                            )
                            blobs[count, 3] = response
                            count += 1
    return count


@kernel(inline=True, borrows=True)
def _respond(pixels: F32, row: int, stride: int, level: int, responses: F32, target: int) -> None:
    """Write one row of the determinant, times blur⁴ so that levels can be compared (Lindeberg 1998)."""
    gain = splat(FIRST_BLUR**4 * np.exp2(4 * level / STEPS))
    for x in range(0, stride, WIDTH):
        at, up, down = row + x, row + x - stride, row + x + stride
        twice = splat(2) * load(pixels, at)
        xx = load(pixels, at - 1) + load(pixels, at + 1) - twice
        yy = load(pixels, up) + load(pixels, down) - twice
        xy = load(pixels, down + 1) - load(pixels, down - 1) + load(pixels, up - 1) - load(pixels, up + 1)
        determinant, trace = xx * yy - splat(1 / 16) * xy * xy, xx + yy
        store(responses, target + x, gain * (determinant - splat(_EDGE_PENALTY) * trace * trace))


@kernel(inline=True, borrows=True)
def _column_peaks(responses: F32, rows: tuple[int, int, int], pitch: int, stride: int, columns: F32) -> None:
    """For the middle of three `rows`, write the best of each response's 8 neighbours in y and level to the
    first half of `columns`, and the best of all 9 to the second.
    """
    above, middle, below = rows
    for x in range(0, stride, WIDTH):
        rival = max(splat(_FAINTEST), max(load(responses, above + x), load(responses, below + x)))
        for at in (x - pitch, x + pitch):
            outer = max(load(responses, above + at), load(responses, below + at))
            rival = max(rival, max(outer, load(responses, middle + at)))
        store(columns, WIDTH + x, rival)
        store(columns, pitch + WIDTH + x, max(rival, load(responses, middle + x)))


@kernel(inline=True, borrows=True)
def _refine(responses: F32, y: int, level: int, x: int) -> tuple[float, float, float, float]:
    """Fit parabolas round a peak. Return its offsets in x, y and level, and its response."""
    above, middle, below = (y + 2) % 3, y % 3, (y + 1) % 3
    centre = responses[middle, level, x]
    dx = parabola_peak(responses[middle, level, x - 1], centre, responses[middle, level, x + 1])
    dy = parabola_peak(responses[above, level, x], centre, responses[below, level, x])
    step = parabola_peak(responses[middle, level - 1, x], centre, responses[middle, level + 1, x])
    return dx, dy, step, centre


@kernel(inline=True)
def parabola_peak(before: float, centre: float, after: float) -> float:
    """Return where, from -0.5 to 0.5, a parabola through three values peaks. `centre` is the largest."""
    return 0.5 * (after - before) / max(2 * centre - before - after, 1e-9)
