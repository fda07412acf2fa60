"""Which of a picture's blobs are worth storing: those that another photo of it will have too."""

import numpy as np

from seenit.jit.arrays import F32, I64

# Terms of the log odds that a blob is matched again, as a logistic fit on imitation photos ranks them.
_RANK = -0.6  # times the logarithm of its place in the detector's order
_BEST_SCALE, _SCALE = 3.85, -0.6  # in pixels of the pyramid: blur hurts finer ones, and perspective coarser
_MARGIN, _ROOMY = 0.27, 9  # for each scale from the picture's edge, beyond which lies another background


def by_repeatability(blobs: F32, region: tuple[float, float, float, float], zoom: float) -> I64:
    """Return the rows of the (N, 4) `blobs`, which come in the detector's order, likeliest first."""
    left, top, width, height = region
    x, y, scale, _ = blobs.T.copy()
    margins = np.minimum(
        width / 2 - np.abs(x - (left + width / 2)), height / 2 - np.abs(y - (top + height / 2))
    )
    merits = (
        _RANK * np.log(np.arange(len(blobs)) + 10)
        + _SCALE * np.log(scale / (zoom * _BEST_SCALE)) ** 2
        + _MARGIN * np.minimum(margins / scale, _ROOMY)
    )
    return np.argsort(-merits, kind="stable")
