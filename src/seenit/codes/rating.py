"""How well a picture will be recognised, judged when it is added."""

from dataclasses import dataclass

import numpy as np

from seenit.features.extract import Features
from seenit.features.pyramid import STEPS, Pyramid
from seenit.jit.arrays import F32

_COARSE = 0.04  # of the diagonal: blobs of this scale outlast distance and blur
_BOLD, _CLEAR = 200, 3  # responses that outlast dim light and noise, and that are more than noise
_HALF_BOLD, _HALF_CLEAR = 0.8, 35  # amounts of such features at which a rating is halved
_GOOD = 0.7
_SMALL_SIDE = 160


@dataclass(frozen=True)
class Rating:
    score: float  # 0 to 1
    reason: str


def rate(features: Features, commonness: F32, size: tuple[int, int]) -> Rating:
    """Rate a picture of `size` by its features, and by the `commonness` of their words.

    A match needs some features that survive a poor photo, and enough different ones to be evidence.
    """
    scales, responses = features.keypoints.scale, features.responses
    distinct = np.clip(1 - 2 * commonness, 0.05, 1)
    if (spare := features.passed_over) is not None and len(spare):  # so a photo rates as it would as a page
        scales, responses = np.append(scales, spare[:, 2]), np.append(responses, spare[:, 3])
        distinct = np.append(distinct, np.full(len(spare), distinct.mean()))
    coarseness = (scales / np.hypot(*size) / _COARSE) ** 2
    bold = float((distinct * coarseness / (coarseness + 1) * responses / (responses + _BOLD)).sum())
    clear = float((distinct * responses / (responses + _CLEAR)).sum())
    score = bold**2 / (bold**2 + _HALF_BOLD**2) * clear**3 / (clear**3 + _HALF_CLEAR**3)
    return Rating(
        round(score, 3), "plenty of distinct detail" if score >= _GOOD else _weakness(features, size)
    )


def _weakness(features: Features, size: tuple[int, int]) -> str:
    responses, fine = features.responses, features.keypoints.scale < 2.2 * features.pyramid.zoom
    if max(size) < _SMALL_SIDE:
        return "too small: add a larger picture"
    if not len(responses):
        return "blank: there is nothing to recognise"
    if responses[fine].max(initial=0) < 0.15 * responses.max() and not _has_sharp_edge(features.pyramid):
        return "blurred: add a sharper picture"
    if responses.max() < 25:
        return "faint: add a picture with more light or contrast"
    if np.count_nonzero(responses > 10) < 150:
        return "plain: it has few distinct details, so show it large and head-on"
    return "only fine or repeated detail, which is lost at a distance"


def _has_sharp_edge(pyramid: Pyramid) -> bool:
    """Twice the blur halves a sharp edge's slope, and leaves a soft one's nearly as it was."""
    fine, coarse = (np.hypot(*np.gradient(pyramid.level(0, step))).max() for step in (0, STEPS))
    return bool(fine > 1.4 * coarse)
