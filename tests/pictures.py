"""Pictures that tests make for themselves."""

import functools

import cv2
import numpy as np
from skimage import data


@functools.cache
def sample(name):
    """One of scikit-image's photos, as RGB."""
    picture = getattr(data, name)()
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def cover(seed, size=(360, 500)):
    """A cover of coloured shapes that shares nothing with that of another seed."""
    rng = np.random.default_rng(seed)
    picture = cv2.resize(rng.integers(40, 220, (9, 7, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for reach in np.geomspace(60, 8, 260):
        corners = rng.uniform(0, size) + rng.uniform(-reach, reach, (4, 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return picture
