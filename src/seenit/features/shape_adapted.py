"""Shape-adapted regions: Harris corners at the Laplacian's scale, each in the ellipse that makes it round.

After Mikolajczyk and Schmid (2002), as used by Sivic and Zisserman (2003).
"""

import cv2
import numpy as np

from seenit.features.blobs import best_blobs
from seenit.features.patches import gradient_at, kernel_arguments, sample_patches
from seenit.features.pyramid import FIRST_BLUR, LEVELS, STEPS, Pyramid
from seenit.jit.arrays import F32, I64, Bool
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, splat, store

_FAINTEST = 0.05  # cornerness, in squared grey levels
_HARRIS = 0.05
_BORDER = 3  # pixels of an octave
_SIDE, _SPACING = 11, 1.0  # gradients across the patch whose shape is measured, and axis lengths between them
_WINDOW = np.exp(-0.5 * ((np.arange(_SIDE) - _SIDE // 2) / 2.5) ** 2).astype(np.float32)
_ROUND = 0.95  # the ratio of eigenvalues at which adaptation ends
_MAX_ROUNDS = 15
_LONGEST = 6  # ratio of axes


def find_shape_adapted(pyramid: Pyramid, count: int) -> tuple[F32, F32]:
    """Return up to `count` (N, 6) frames, not yet oriented, best first, and their (N,) responses."""
    corners = best_blobs(_find_corners(pyramid), count * 5 // 4)
    frames = np.zeros((len(corners), 6), np.float32)
    frames[:, :2], frames[:, 2], frames[:, 5] = corners[:, :2], corners[:, 2], corners[:, 2]
    rows = np.flatnonzero(adapt(pyramid, frames))[:count]
    return frames[rows], corners[rows, 3]


def adapt(pyramid: Pyramid, frames: F32) -> Bool:
    """Reshape (N, 6) frames, keeping their areas, until their gradients are isotropic. Say which are."""
    settled, rows = np.zeros(len(frames), np.bool_), np.arange(len(frames))
    for _ in range(_MAX_ROUNDS):
        moments = np.empty((-(-len(rows) // WIDTH), 3, WIDTH), np.float32)
        pixels, octaves, local, order, patch = kernel_arguments(pyramid, frames[rows])
        _second_moments(pixels, octaves, local, patch, moments)
        rows = rows[order]
        uu, uv, vv = moments.transpose(1, 0, 2).reshape(3, -1)[:, : len(rows)]
        # For eigenvalues in the ratio r, the trace over the determinant's root comes to √r + 1 / √r.
        root = np.sqrt(np.maximum(uu * vv - uv * uv, 1e-12))
        trace = (uu + vv) / root
        settled[rows] = (trace > 1) & (trace <= _ROUND**0.5 + _ROUND**-0.5)
        # The inverse square root of a symmetric 2×2 matrix of determinant 1 is (adjugate + I) / √(trace + 2).
        step = np.array([[vv / root + 1, -uv / root], [-uv / root, uu / root + 1]]) / np.sqrt(trace + 2)
        axes = step.transpose(2, 0, 1) @ frames[rows, 2:].reshape(-1, 2, 2)
        slender = (axes**2).sum((1, 2)) >= (_LONGEST + 1 / _LONGEST) * np.abs(np.linalg.det(axes))
        going = ~settled[rows] & ~slender & (trace > 1)
        rows = rows[going]
        frames[rows, 2:] = axes[going].reshape(-1, 4)
    return settled


def _find_corners(pyramid: Pyramid) -> F32:
    """Return (N, 4) x, y, scale and cornerness."""
    found = [np.empty((0, 4), np.float32)]
    for octave in range(len(pyramid.octaves)):
        levels = [pyramid.level(octave, step) for step in range(LEVELS)]
        blurs = FIRST_BLUR * 2 ** (np.arange(LEVELS) / STEPS)
        laplacians = [
            cv2.Laplacian(level, -1, scale=blur**2) for level, blur in zip(levels, blurs, strict=True)
        ]
        for step in range(1, LEVELS - 1):
            cornerness = _cornerness(levels[step - 1], blurs[step - 1], blurs[step])
            peaks = (cornerness >= cv2.dilate(cornerness, np.ones((3, 3)))) & (cornerness > _FAINTEST**2)
            y, x = np.add(np.nonzero(peaks[_BORDER:-_BORDER, _BORDER:-_BORDER]), _BORDER)
            across_scale = np.abs([each[y, x] for each in laplacians[step - 1 : step + 2]])
            extreme = across_scale.argmax(0) == 1
            y, x, around = y[extreme], x[extreme], np.arange(-1, 2)[:, None]
            xy = np.stack([x + _vertex(cornerness[y, x + around]), y + _vertex(cornerness[y + around, x])], 1)
            scale, zoom = (
                blurs[step] * 2 ** (_vertex(across_scale[:, extreme]) / STEPS),
                pyramid.zoom * 2**octave,
            )
            found.append(
                np.column_stack([xy * zoom + pyramid.origin, scale * zoom, np.sqrt(cornerness[y, x])])
            )
    return np.concatenate(found).astype(np.float32)


def _cornerness(level: F32, blur: float, window: float) -> F32:
    dx, dy = (cv2.Sobel(level, -1, *order, ksize=1, scale=blur / 2) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (cv2.GaussianBlur(each, (0, 0), window) for each in (dx * dx, dx * dy, dy * dy))
    return xx * yy - xy * xy - np.float32(_HARRIS) * (xx + yy) ** 2


def _vertex(values: np.ndarray) -> np.ndarray:
    """Return where parabolas through (3, N) values peak, from the middle ones."""
    return 0.5 * (values[2] - values[0]) / np.maximum(2 * values[1] - values[0] - values[2], 1e-12)


@kernel
def _second_moments(pixels: F32, octaves: I64, frames: F32, patch: F32, moments: F32) -> None:
    """Fill (N / 16, 3, 16) `moments` with the weighted products of the gradients along u and v."""
    for first in range(0, len(frames), WIDTH):
        sample_patches(pixels, octaves, frames[first:], np.int64(_SIDE + 2), _SPACING, patch)
        uu = uv = vv = splat(0)
        for row in range(_SIDE):
            for column in range(_SIDE):
                along_u, along_v = gradient_at(patch, np.int64(_SIDE), row, column)
                weight = splat(_WINDOW[row] * _WINDOW[column])
                uu += weight * along_u * along_u
                uv += weight * along_u * along_v
                vv += weight * along_v * along_v
        store(moments, 3 * first, uu)
        store(moments, 3 * first + WIDTH, uv)
        store(moments, 3 * first + 2 * WIDTH, vv)
