"""What one picture has round the part that it shares with another: more of it, a frame, or a collage."""

from typing import Literal

import cv2
import numpy as np

from seenit.jit.arrays import F64, U8
from seenit.verify.retouching import paper_of

Surround = Literal["more", "blank", "frame", "others"]

_STEPS = np.linspace(0.04, 0.96, 48)[:, None]  # along a side
_ACROSS = np.array([-6.0, -3.0, -1.5, 1.5])[:, None, None]  # pixels, outwards
_FEWEST_STEPS = 12
_SEAM, _SEAM_TONES = 2.0, 5.0  # a seam's step in tone: times that within, and this much more
_OTHERS = 0.25  # of the shared part: detail beyond a seam that is more than a caption
_PLAIN, _BLANK = 0.55, 0.7  # of a frame; and of a margin that has no seam, and may be an empty sky


def surround_of(grey: U8, outline: F64) -> Surround:
    """Look beyond each side of the other picture's (4, 2) `outline`, which is in these pixels.

    A crop leaves no trace in its original. A picture that was pasted or photographed has a seam round it.
    """
    found: Surround = "more"
    size, centre = np.array(grey.shape[::-1]), outline.mean(0)
    for start, end in zip(outline, np.roll(outline, -1, 0), strict=True):
        outward = (end - start)[::-1] * (1, -1) / (np.hypot(*(end - start)) + 1e-9)
        outward *= np.sign(outward @ (start - centre))
        points = start + _STEPS * (end - start) + _ACROSS * outward
        inside = ((points > 0) & (points < size)).all((0, 2))
        if np.count_nonzero(inside) < _FEWEST_STEPS:
            continue
        xy = (points[:, inside] - 0.5).astype(np.float32)
        tones = cv2.remap(grey, xy[..., 0], xy[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        within, across = np.sort(np.abs(tones[1::2].astype(np.float32) - tones[::2]))
        if across[len(across) // 3] < _SEAM * within[len(within) // 2] + _SEAM_TONES:
            continue
        rows, columns = np.ogrid[: size[1] : 2, : size[0] : 2]
        beyond = grey[::2, ::2][(columns - start[0]) * outward[0] + (rows - start[1]) * outward[1] > 2]
        plain = paper_of(beyond)[0] if beyond.size else 1.0
        if 4 * beyond.size * (1 - plain) > _OTHERS * cv2.contourArea(outline.astype(np.float32)):
            return "others"
        found = "frame" if plain > _PLAIN else found
    if found == "more":
        within = cv2.fillConvexPoly(np.zeros_like(grey), outline.round().astype(np.int32), [1])
        if (beyond := grey[within == 0]).size and paper_of(beyond)[0] > _BLANK:
            return "blank"
    return found
