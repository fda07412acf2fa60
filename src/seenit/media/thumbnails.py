"""Reading the thumbnails that seenit has stored."""

import cv2
import numpy as np

from seenit.jit.arrays import U8


def decode_thumbnail(jpeg: bytes | None) -> U8 | None:
    """Return its RGB pixels, if there is one that can be read."""
    rgb = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB) if jpeg else None
    return None if rgb is None else np.asarray(rgb, np.uint8)
