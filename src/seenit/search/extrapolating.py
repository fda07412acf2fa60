"""From the placement of one part of a picture to that of the whole."""

import numpy as np

from seenit.features.geometry import carry_points
from seenit.jit.arrays import F64

_AS_GOOD = 1.1  # times the homography's error, within which the perspective is taken for noise
_FEWEST_POINTS = 8


def far_reaching(query_from_item: F64, in_item: np.ndarray, in_query: np.ndarray) -> F64:
    """Return the placement to use far beyond the matched points: an affine map, if that fits them as well.

    A trace of perspective that noise gives a small part would fling the whole picture's corners about.
    """
    errors = np.linalg.norm(carry_points(in_item, query_from_item) - in_query, axis=1)
    sure = errors <= np.quantile(errors, 0.8)
    if np.count_nonzero(sure) < _FEWEST_POINTS:
        return query_from_item
    source = np.column_stack([in_item, np.ones(len(in_item))])[sure]
    affine = np.linalg.lstsq(source, in_query[sure])[0]
    error = np.linalg.norm(source @ affine - in_query[sure], axis=1).mean()
    return np.vstack([affine.T, (0, 0, 1)]) if error <= _AS_GOOD * errors[sure].mean() else query_from_item
