"""Telling cheaply whether two pictures are laid out alike, as copies and look-alikes are."""

import cv2
import numpy as np

from seenit.codes.local import LocalCodes
from seenit.features.pyramid import Pyramid

_SIDE = 32
_COMPARED = 300  # features of each picture
_SHARED = 0.12  # the least share in common: a half-size copy has 30%, and unrelated photos under 10%


def fingerprint(pyramid: Pyramid) -> int:
    """Return a signed 64-bit hash of the picture's lowest frequencies. Copies differ in a few bits."""
    octave = int((pyramid.octaves[1:, 1:3].min(1) >= 3 * _SIDE).sum())
    small = cv2.resize(pyramid.level(octave, 1), (_SIDE, _SIDE), interpolation=cv2.INTER_LINEAR)
    waves = cv2.dct(small)[:8, :8].ravel()
    return int(np.packbits(waves > np.sort(waves)[31]).view("<i8")[0])


def share_layout(first: bytes, second: bytes) -> bool:
    """Say whether two views' "local" channels have many of the same words at the same places."""
    a, b = (LocalCodes.from_bytes(channel)[:_COMPARED] for channel in (first, second))
    rows_a, rows_b = np.nonzero(a.words[:, None] == b.words)
    apart = np.abs(a.keypoints.xy[rows_a] / a.size - b.keypoints.xy[rows_b] / b.size).max(1, initial=0)
    return bool(np.count_nonzero(apart < 0.01) >= max(_SHARED * min(len(a), len(b)), 3))
