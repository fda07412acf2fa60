"""The one patch descriptor: histograms of gradient directions on a 4×4 grid, in the manner of RootSIFT.

A patch is given by a frame: a row (x, y, ux, uy, vx, vy) with its centre and its two axes, in pixels of
the full picture. The axes of a round keypoint are as long as its scale. Kernels work on 16 patches at once.
"""

import numpy as np

from seenit.features.blobs import parabola_peak
from seenit.features.keypoints import Keypoints
from seenit.features.pyramid import FIRST_BLUR, STEPS, Pyramid
from seenit.jit.arrays import F32, I64, aligned_floats, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, floor, gather_pairs, load, splat, sqrt, store, truncate

DIMENSIONS = 128  # row of cells, column of cells, direction
_SIDE = 16  # gradients across a patch
_SPACING = 1.2  # between them, in axis lengths
_BLUR = 0.55  # of the level that is sampled, in spacings
_TURN_SIDE = 9  # the same for the smaller patch that gives a keypoint its angle
_TURN_SPACING = 1.45
_TURN_BINS = 24
_RUNGS, _BANDS = 6, 32  # by which patches are sorted


def _pooling_weights() -> F32:
    """Return (4, _SIDE): each gradient's share in the cells along one axis, fading towards the rim."""
    at = (np.arange(_SIDE) + 0.5) / _SIDE - 0.5
    centres = (np.arange(4)[:, None] - 1.5) * 0.22
    weights = np.maximum(0, 1 - np.abs(at - centres) / 0.25)
    return (weights * np.exp(-0.5 * (at / 0.5) ** 2)).astype(np.float32)


_POOLING = _pooling_weights()
_REACHES = np.array([np.flatnonzero(weights)[[0, -1]] + (0, 1) for weights in _POOLING])
_TURN_WINDOW = np.exp(-0.5 * ((np.arange(_TURN_SIDE) - _TURN_SIDE // 2) / 2.3) ** 2).astype(np.float32)
_TURNS = np.exp(2j * np.pi * np.arange(_TURN_BINS) / _TURN_BINS).astype(np.complex64)
MIRROR = np.arange(DIMENSIONS).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()
"""`descriptors[:, MIRROR]` describes the same keypoints in the mirrored picture."""
NEGATIVE = np.arange(DIMENSIONS).reshape(4, 4, 8)[::-1, ::-1].ravel()
"""Likewise with light and dark exchanged, which turns each keypoint half round."""


def frames_of(keypoints: Keypoints) -> F32:
    """Return the (N, 6) frames of round keypoints."""
    x, y, scale, angle = keypoints.table.T.copy()  # numpy is quick only on contiguous columns
    return _round_frames(x, y, scale, np.cos(angle), np.sin(angle))


def orient(pyramid: Pyramid, frames: F32) -> F32:
    """Return the (N,) direction of each patch's strongest gradients, in radians from its u towards its v."""
    return _orient(*kernel_arguments(pyramid, frames))


def describe_patches(pyramid: Pyramid, frames: F32) -> F32:
    """Return (N, 128) descriptors of unit length; zero for a flat patch. Edge pixels repeat outwards."""
    return _describe(*kernel_arguments(pyramid, frames))


def kernel_arguments(pyramid: Pyramid, frames: F32) -> tuple[F32, I64, F32, I64, F32]:
    """Return a pyramid's pixels and octaves, the frames in its pixels, their rows, and room for patches."""
    if frames.ndim != 2 or frames.shape[1] != 6 or not np.isfinite(frames).all():
        raise ValueError(f"frames must be (N, 6) and finite, got {frames.shape}")
    local, rows = _in_reading_order(
        for_kernel(frames, np.float32), pyramid.origin[0], pyramid.origin[1], pyramid.zoom, pyramid.octaves
    )
    return pyramid.pixels, pyramid.octaves, local, rows, aligned_floats((_SIDE + 2) ** 2 * WIDTH)


@kernel
def _round_frames(x: F32, y: F32, scale: F32, cosine: F32, sine: F32) -> F32:
    frames = np.empty((len(x), 6), np.float32)
    for row in range(len(x)):
        ux, uy = scale[row] * cosine[row], scale[row] * sine[row]
        frames[row, 0], frames[row, 1], frames[row, 2] = x[row], y[row], ux
        frames[row, 3], frames[row, 4], frames[row, 5] = uy, -uy, ux
    return frames


@kernel
def _in_reading_order(frames: F32, left: float, top: float, zoom: float, octaves: I64) -> tuple[F32, I64]:
    """Sort frames by level, and then downwards. Patches that follow each other then share the CPU's cache."""
    keys, ends = np.empty(len(frames), np.int64), np.zeros(_RUNGS * _BANDS + 1, np.int64)
    for row in range(len(frames)):
        area = abs(frames[row, 2] * frames[row, 5] - frames[row, 3] * frames[row, 4]) / zoom**2
        band = min(max((frames[row, 1] - top) / zoom / octaves[0, 2] * _BANDS, 0), _BANDS - 1)
        keys[row] = min(_rung(np.float32(area), _SPACING), _RUNGS - 1) * _BANDS + int(band)
        ends[keys[row] + 1] += 1
    for key in range(_RUNGS * _BANDS):
        ends[key + 1] += ends[key]
    local, rows = np.empty(frames.shape, np.float32), np.empty(len(frames), np.int64)
    for row in range(len(frames)):
        at = ends[keys[row]]
        rows[at], ends[keys[row]] = row, at + 1
        for column in range(6):
            origin = np.float32(left if column == 0 else top if column == 1 else 0)
            local[at, column] = (frames[row, column] - origin) / np.float32(zoom)
    return local, rows


@kernel(inline=True)
def _rung(area: np.float32, spacing: float) -> int:
    """Return the level, counted through all octaves, that suits a frame of this area."""
    return int(
        STEPS * np.log2(np.float32(min(max(np.sqrt(area) * spacing * _BLUR / FIRST_BLUR, 1), 1e9))) + 0.5
    )


@kernel
def sample_patches(
    pixels: F32, octaves: I64, frames: F32, side: np.int64, spacing: float, patch: F32
) -> None:
    """Fill `patch`, (side, side, 16), from the first 16 of `frames`. The last fills any spare lanes."""
    plan = np.empty((10 + 4 * side, WIDTH), np.float32)
    for lane in range(WIDTH):
        frame = frames[min(lane, len(frames) - 1)]
        rung = _rung(abs(frame[2] * frame[5] - frame[3] * frame[4]), spacing)
        octave = min(rung // STEPS, len(octaves) - 1)
        level = min(rung - octave * STEPS, STEPS)
        for column in range(6):
            plan[column, lane] = frame[column] * (1.0 if column < 2 else spacing) / (1 << octave)
        plan[6, lane] = octaves[octave, 0] + level * octaves[octave, 2] * octaves[octave, 3]
        plan[7, lane], plan[8, lane] = octaves[octave, 1] - 1, octaves[octave, 2] - 1
        plan[9, lane] = octaves[octave, 3]
    ux, uy = load(plan, 2 * WIDTH), load(plan, 3 * WIDTH)
    vx, vy = load(plan, 4 * WIDTH), load(plan, 5 * WIDTH)
    start, stride = load(plan, 6 * WIDTH), load(plan, 9 * WIDTH)
    last_x, last_y = load(plan, 7 * WIDTH), load(plan, 8 * WIDTH)
    for row in range(side):
        v = splat(row - (side - 1) / 2)
        row_x, row_y = load(plan, 0) + v * vx, load(plan, WIDTH) + v * vy
        for column in range(side):
            u = splat(column - (side - 1) / 2)
            x = min(max(row_x + u * ux, splat(0)), last_x)
            y = min(max(row_y + u * uy, splat(0)), last_y)
            left, top, place = floor(x), floor(y), (10 + 4 * column) * WIDTH
            at = start + top * stride + left
            store(plan, place, truncate(at))
            store(plan, place + WIDTH, truncate(at + stride))
            store(plan, place + 2 * WIDTH, x - left)
            store(plan, place + 3 * WIDTH, y - top)
        for column in range(side):  # an index comes sooner from memory than out of a vector
            place = (10 + 4 * column) * WIDTH
            top_left, top_right = gather_pairs(pixels, plan, place)
            bottom_left, bottom_right = gather_pairs(pixels, plan, place + WIDTH)
            across, down = load(plan, place + 2 * WIDTH), load(plan, place + 3 * WIDTH)
            upper = top_left + across * (top_right - top_left)
            lower = bottom_left + across * (bottom_right - bottom_left)
            store(patch, (row * side + column) * WIDTH, upper + down * (lower - upper))


@kernel(inline=True, borrows=True)
def gradient_at(patch: F32, side: np.int64, row: int, column: int) -> tuple[Lanes, Lanes]:
    """Return the gradient at one of the (side, side) inner samples of a patch."""
    pitch = (side + 2) * WIDTH
    at = (row + 1) * pitch + (column + 1) * WIDTH
    along_u = load(patch, at + WIDTH) - load(patch, at - WIDTH)
    along_v = load(patch, at + pitch) - load(patch, at - pitch)
    return along_u, along_v


@kernel
def _orient(pixels: F32, octaves: I64, frames: F32, rows: I64, patch: F32) -> F32:
    votes, angles = np.empty((_TURN_BINS, WIDTH), np.float32), np.empty(len(frames), np.float32)
    for first in range(0, len(frames), WIDTH):
        sample_patches(pixels, octaves, frames[first:], np.int64(_TURN_SIDE + 2), _TURN_SPACING, patch)
        votes[:] = 0
        for row in range(_TURN_SIDE):
            for column in range(_TURN_SIDE):
                gx, gy = gradient_at(patch, np.int64(_TURN_SIDE), row, column)
                weight = splat(_TURN_WINDOW[row] * _TURN_WINDOW[column])
                gx, gy = gx * weight, gy * weight
                least = splat(0.8) * sqrt(gx * gx + gy * gy)  # a gradient votes within 37° of itself
                for turn in range(_TURN_BINS):
                    vote = gx * splat(_TURNS[turn].real) + gy * splat(_TURNS[turn].imag) - least
                    store(votes, turn * WIDTH, load(votes, turn * WIDTH) + max(vote, splat(0)))
        for lane in range(min(WIDTH, len(frames) - first)):
            best, most = 0, votes[0, lane]
            for turn in range(_TURN_BINS):
                best = turn if votes[turn, lane] > most else best
                most = max(most, votes[turn, lane])
            offset = parabola_peak(votes[best - 1, lane], most, votes[(best + 1) % _TURN_BINS, lane])
            angles[rows[first + lane]] = (best + offset) * (2 * np.pi / _TURN_BINS)
    return angles


@kernel
def _describe(pixels: F32, octaves: I64, frames: F32, rows: I64, patch: F32) -> F32:
    descriptors = np.empty((len(frames), DIMENSIONS), np.float32)
    bins = np.empty((_SIDE, 8, WIDTH), np.float32)
    cells = np.empty((DIMENSIONS, WIDTH), np.float32)
    for first in range(0, len(frames), WIDTH):
        sample_patches(pixels, octaves, frames[first:], np.int64(_SIDE + 2), _SPACING, patch)
        cells[:] = 0
        for row in range(_SIDE):
            for column in range(_SIDE):
                gx, gy = gradient_at(patch, np.int64(_SIDE), row, column)
                _split_gradient(gx, gy, bins, column * 8 * WIDTH)
            _pool_row(bins, row, cells)
        total = splat(1e-3)
        for at in range(0, DIMENSIONS * WIDTH, WIDTH):
            total += load(cells, at)
        share = splat(1) / total
        for at in range(0, DIMENSIONS * WIDTH, WIDTH):
            store(cells, at, sqrt(load(cells, at) * share))
        for lane in range(min(WIDTH, len(frames) - first)):
            descriptor = descriptors[rows[first + lane]]
            for dimension in range(DIMENSIONS):
                descriptor[dimension] = cells[dimension, lane]
    return descriptors


@kernel(inline=True, borrows=True)
def _split_gradient(gx: Lanes, gy: Lanes, bins: F32, at: int) -> None:
    """Write a gradient as a sum of the two nearest of 8 directions, which needs no arctangent.

    Its length is first cut to its square root, so that one hard edge does not drown the rest.
    """
    zero, diagonal = splat(0), splat(2**0.5)
    gain = splat(1) / sqrt(abs(gx) + abs(gy) + splat(1))
    right, down = gx * gain, gy * gain
    left, up = zero - right, zero - down
    store(bins, at, max(right - abs(down), zero))
    store(bins, at + WIDTH, diagonal * max(min(right, down), zero))
    store(bins, at + 2 * WIDTH, max(down - abs(right), zero))
    store(bins, at + 3 * WIDTH, diagonal * max(min(left, down), zero))
    store(bins, at + 4 * WIDTH, max(left - abs(down), zero))
    store(bins, at + 5 * WIDTH, diagonal * max(min(left, up), zero))
    store(bins, at + 6 * WIDTH, max(up - abs(right), zero))
    store(bins, at + 7 * WIDTH, diagonal * max(min(right, up), zero))


@kernel(inline=True, borrows=True)
def _pool_row(bins: F32, row: int, cells: F32) -> None:
    """Add one row's `bins`, (_SIDE, 8, 16), to the `cells` that the row reaches."""
    for across in range(4):
        for half in range(0, 8, 4):  # four directions at once keep the CPU busy
            a = b = c = d = splat(0)
            for column in range(_REACHES[across, 0], _REACHES[across, 1]):
                weight, at = splat(_POOLING[across, column]), (column * 8 + half) * WIDTH
                a, b = a + weight * load(bins, at), b + weight * load(bins, at + WIDTH)
                c, d = c + weight * load(bins, at + 2 * WIDTH), d + weight * load(bins, at + 3 * WIDTH)
            for down in range(4):
                if _POOLING[down, row] > 0:
                    weight, at = splat(_POOLING[down, row]), ((down * 4 + across) * 8 + half) * WIDTH
                    for total in (a, b, c, d):
                        store(cells, at, load(cells, at) + weight * total)
                        at += WIDTH
