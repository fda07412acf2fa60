"""Telling what an editor lays on a picture from what makes it another picture.

A caption, a bar or a watermark is added to one of the two, and leaves the rest as it was. Two forms on one
template, or two books on one desk, each have something of their own in the same place.
"""

import cv2
import numpy as np
from cv2.typing import Rect

from seenit.jit.arrays import F32
from seenit.verify.retouching import PLAIN_TONES, ChangedPatch, Superposition, paper_of

_MOST_MARKED = 0.45  # of the shared part
_SPECK = 0.001  # of it, which a photo may differ in for no reason
_DOUBTFUL = 0.25  # of many letters, some fall on detail that hides how they were added
_MARGIN = 0.27  # of the height or width, within which bars lie
_BUSIER = 2.0  # times the other's variance, where ink has been added
_ONE_WAY = 0.75  # of the change in tone has one sign, under translucent ink
_STROKE = 0.06  # of the longer side: half the thickness from which a patch is a thing, and no writing
_PAPER = 0.25  # of a bar is plain
_LINE = 3  # times as long as it is thick
_LETTERING = 2000.0  # the variance of bold print, which photos seldom reach
_FITS = 0.1  # disagreement
_OTHER_TONES, _SHADED = 25, 0.25  # so much of what fits in detail may miss the usual tone by so much
_BAR = 0.6  # of the side, along which it runs


def marked_shares(both: Superposition) -> tuple[float, float] | None:
    """Return how much of each picture has been written on, or None if they differ in any other way."""
    if not both.patches:
        return 0.0, 0.0
    shared = np.count_nonzero(both.shared)
    if not both.is_photographic or sum(patch.area for patch in both.patches) > _MOST_MARKED * shared:
        return None
    change, frame = _change_of_tone(both), cv2.boundingRect(both.shared.view(np.uint8))
    if _is_shaded_otherwise(both, frame, change):
        return None
    writing: tuple[list[ChangedPatch], list[ChangedPatch]] = [], []
    inks: dict[str, list[ChangedPatch]] = {}
    bars, unexplained = [0, 0], 0
    for patch in both.patches:
        if (on := _bar_on(both, patch, frame)) is not None:
            bars[on] += patch.area
        elif ink := _ink_of(both, patch, frame, change):
            inks.setdefault(ink, []).append(patch)
        elif not both.has_paper and _is_line(patch, frame):  # outlined letters on a busy ground
            inks.setdefault("outlined", []).append(patch)
        else:
            unexplained += patch.area
    for patches in inks.values():
        busier = sum(patch.area * np.diff(_energies(both, patch))[0] for patch in patches)
        writing[int(busier > 0)].extend(patches)
    written = [sum(patch.area for patch in each) for each in writing]
    if all(writing) and _overlap(*writing):  # one text has taken the place of another
        unexplained += min(written)
    if unexplained > max(_SPECK * shared, _DOUBTFUL * max(written)):
        return None
    return (bars[0] + written[0]) / int(shared), (bars[1] + written[1]) / int(shared)


def _is_shaded_otherwise(both: Superposition, frame: Rect, change: F32) -> bool:
    """Two photos under one dense watermark agree in its letters, and in nothing between them."""
    x, y, width, height = frame
    middle = np.s_[y + height // 5 : y + height - height // 5 : 2, x : x + width : 2]
    rest = change[middle][both.shared[middle] & (both.disagreement[middle] < _FITS)]
    return bool(np.count_nonzero(np.abs(rest) > _OTHER_TONES) > _SHADED * rest.size)


def _bar_on(both: Superposition, patch: ChangedPatch, frame: Rect) -> int | None:
    """Return the picture, 0 or 1, in which a patch is a plain bar or corner, with or without text."""
    if not _in_margin(patch, frame) or max(np.divide(patch.box[2:], frame[2:])) < _BAR:
        return None
    plain, tones = zip(*(paper_of(each[patch.window][patch.mask]) for each in both.tones), strict=True)
    energy = _energies(both, patch)
    same_paper = min(plain) > 0.6 * max(plain) and abs(tones[0] - tones[1]) < 3 * PLAIN_TONES
    replaced = (same_paper or min(energy) > _LETTERING) and max(energy) < _BUSIER * min(energy)
    if max(plain) < _PAPER or replaced:  # one text by another
        return None
    return int(energy[1] > energy[0]) if min(plain) > _PAPER else int(plain[1] > plain[0])


def _ink_of(both: Superposition, patch: ChangedPatch, frame: Rect, change: F32) -> str | None:
    """Say how a patch adds strokes to one of the two, if it does. One mark does so in one way throughout."""
    if _half_thickness(patch) > _STROKE * max(frame[2:]):
        return None
    (first, second), moved = _energies(both, patch), change[patch.window][patch.mask]
    if abs(moved.sum()) > _ONE_WAY * np.abs(moved).sum():
        return "lighter" if moved.sum() > 0 else "darker"
    return "busier" if second > _BUSIER * first else "calmer" if first > _BUSIER * second else None


def _is_line(patch: ChangedPatch, frame: Rect) -> bool:
    thickness = max(2 * _half_thickness(patch), patch.area / max(patch.box[2:]))
    is_thin = _LINE * thickness < max(patch.box[2:]) and thickness < 2 * _STROKE * max(frame[2:])
    return is_thin and _in_margin(patch, frame)


def _energies(both: Superposition, patch: ChangedPatch) -> list[float]:
    return [float(each[patch.window][patch.mask].mean()) for each in both.variances]


def _overlap(first: list[ChangedPatch], second: list[ChangedPatch]) -> bool:
    """Say whether two sets of patches lie in the same lines."""
    spans = [
        (min(p.box[1] for p in each), max(p.box[1] + p.box[3] for p in each)) for each in (first, second)
    ]
    return max(spans[0][0], spans[1][0]) < min(spans[0][1], spans[1][1])


def _change_of_tone(both: Superposition) -> F32:
    """Return how much lighter the second is than the curve that relates the two elsewhere would make it."""
    fits = (both.shared & (both.disagreement < _FITS))[::3, ::3]
    first, second = (each[::3, ::3][fits] for each in both.tones)
    bins = first.astype(np.uint8) >> 4
    counts = np.bincount(bins, minlength=16)
    if not counts.any():
        return both.tones[1] - both.tones[0]
    knots = [np.bincount(bins, each, 16)[counts > 0] / counts[counts > 0] for each in (first, second)]
    curve = np.interp(np.arange(256), knots[0], knots[1]).astype(np.float32)
    return np.asarray(both.tones[1] - cv2.LUT(both.tones[0].astype(np.uint8), curve), np.float32)


def _in_margin(patch: ChangedPatch, frame: Rect) -> bool:
    """Say whether nearly all of a patch lies outside the middle of the frame."""
    (x, y, width, height), (left, top) = frame, patch.box[:2]
    rows = slice(max(round(y + _MARGIN * height) - top, 0), max(round(y + (1 - _MARGIN) * height) - top, 0))
    columns = slice(
        max(round(x + _MARGIN * width) - left, 0), max(round(x + (1 - _MARGIN) * width) - left, 0)
    )
    return bool(np.count_nonzero(patch.mask[rows, columns]) < 0.05 * patch.area)


def _half_thickness(patch: ChangedPatch) -> float:
    return float(cv2.distanceTransform(np.pad(patch.mask.view(np.uint8), 1), cv2.DIST_C, 3).max())
