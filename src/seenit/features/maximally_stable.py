"""Maximally stable regions (Matas et al. 2002), bright and dark, each as the ellipse with its moments."""

import cv2
import numpy as np

from seenit.features.blobs import best_rows
from seenit.features.pyramid import Pyramid
from seenit.jit.arrays import F32, F64, I32, I64
from seenit.jit.kernels import kernel

_DELTA = 2  # grey levels over which a region must hold
_SMALLEST, _LARGEST = 16, 0.04  # pixels, and share of the picture
_LONGEST = 6  # ratio of axes
_AXIS = 0.9  # of a patch, in the region's standard deviations
_SAME = 1.5  # nested regions this close in area, at one place, count as one


def find_maximally_stable(pyramid: Pyramid, count: int) -> tuple[F32, F32]:
    """Return up to `count` (N, 6) frames, not yet oriented, best first, and their (N,) responses."""
    level = pyramid.level(0, 0)
    detector = cv2.MSER.create(_DELTA, _SMALLEST, max(round(_LARGEST * level.size), _SMALLEST), 0.5, 0)
    regions = detector.detectRegions(cv2.convertScaleAbs(level))[0] if min(level.shape) >= 3 else ()
    if not len(regions):
        return np.empty((0, 6), np.float32), np.empty(0, np.float32)
    ends = np.cumsum([len(region) for region in regions])
    x, y, xx, xy, yy, steepness = _measure(np.concatenate(regions), ends, np.ascontiguousarray(level)).T
    root = np.sqrt(xx * yy - xy * xy)
    rows = np.flatnonzero(xx + yy < (_LONGEST + 1 / _LONGEST) * root)
    blobs = np.column_stack([x, y, np.sqrt(root), steepness])
    rows = _distinct(blobs, rows)
    rows = rows[best_rows(blobs[rows].astype(np.float32), count)]
    # The square root of a covariance is (itself + root * I) / √(trace + 2 * root).
    axes = np.column_stack([xx + root, xy, xy, yy + root]) * (_AXIS / np.sqrt(xx + yy + 2 * root))[:, None]
    frames = np.column_stack([blobs[:, :2] * pyramid.zoom + pyramid.origin, axes * pyramid.zoom])
    return frames[rows].astype(np.float32), steepness[rows].astype(np.float32)


def _distinct(blobs: F64, rows: I64) -> I64:
    """Of nested regions that differ little, keep the one with the steepest edge."""
    from scipy.spatial import KDTree

    x, y, scale, steepness = blobs[rows].T
    first, second = KDTree(np.column_stack([x, y])).query_pairs(3.0, output_type="ndarray").T
    alike = np.abs(np.log(scale[first] / scale[second])) < np.log(_SAME) / 2
    return np.delete(rows, np.where(steepness[first] < steepness[second], first, second)[alike])


@kernel
def _measure(points: I32, ends: I64, level: F32) -> F64:
    """Return each region's centre, covariance, and squared gradient for each pixel of its extent."""
    table = np.empty((len(ends), 6))
    height, width = level.shape
    for region in range(len(ends)):
        start = ends[region - 1] if region else 0
        sx = sy = sxx = sxy = syy = energy = 0.0
        for point in range(start, ends[region]):
            x, y = points[point, 0], points[point, 1]
            sx, sy, sxx, sxy, syy = sx + x, sy + y, sxx + x * x, sxy + x * y, syy + y * y
            energy += (level[y, min(x + 1, width - 1)] - level[y, max(x - 1, 0)]) ** 2
            energy += (level[min(y + 1, height - 1), x] - level[max(y - 1, 0), x]) ** 2
        n = ends[region] - start
        table[region, 0], table[region, 1] = sx / n, sy / n
        table[region, 2] = sxx / n - (sx / n) ** 2 + 1 / 12  # a pixel's own spread
        table[region, 3] = sxy / n - sx * sy / n**2
        table[region, 4] = syy / n - (sy / n) ** 2 + 1 / 12
        table[region, 5] = energy / n
    return table
