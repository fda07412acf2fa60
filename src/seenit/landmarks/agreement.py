"""How well a few features of an upright photo agree with a stored one.

A building is not flat, and a dozen features seldom hold enough pairs for a homography. So pairs only have to
agree with each other, roughly, in direction and scale: spectral matching (Leordeanu and Hebert, 2005).
"""

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.features.keypoints import Keypoints
from seenit.jit.arrays import F32, F64, I64

_UPRIGHT = 0.87  # the cosine of the 30° by which paired features may differ in angle
_CHANCE, _COMMON, _RANGE = 0.45, 0.1, 0.3  # a pair counts from this cosine, or more for a common word
_SHARPNESS = 12  # of the softmax by which the repeats of a pattern share one vote
_PAIRS = 40
_TURN, _ZOOM = 0.25, 0.3  # the tolerance on the line between two features, in radians and in log length
_OVERLAP = 3  # patches overlap when nearer than this many times their summed scales


def agreement(query: Query, view: LocalCodes, vocabulary: Vocabulary) -> float:
    """Return about how many distinctive pairs of features bear each other out, less one."""
    if not len(view) or len(query.vectors) < 2:
        return 0.0
    partners, weights = _pairs(query, view, vocabulary)
    rows = np.argsort(-weights, kind="stable")[: min(_PAIRS, np.count_nonzero(weights))]
    if len(rows) < 2:
        return 0.0
    ours, theirs = query.keypoints[rows], view.keypoints[partners[rows]]
    (lines, overlap), (their_lines, their_overlap) = _lines(ours), _lines(theirs)
    overlap |= their_overlap
    change = np.log(np.where(overlap, 1, lines) / np.where(overlap, 1, their_lines))
    stretch = ((change.real - np.log(ours.scale / theirs.scale)) / _ZOOM) ** 2
    consistency = np.exp(-((change.imag / _TURN) ** 2) / 2 - (stretch + stretch.T) / 4) * ~overlap
    roots = np.sqrt(weights[rows] / np.sqrt(overlap.sum(1)))
    return max(0.0, float(np.linalg.eigvalsh(consistency * np.outer(roots, roots))[-1]))


def _pairs(query: Query, view: LocalCodes, vocabulary: Vocabulary) -> tuple[I64, F32]:
    """Return each query feature's nearest in the view at about its angle, and what that pair is worth."""
    cosines = query.vectors @ vocabulary.reconstruct(view.words, view.residuals).T
    upright = cosines * (_directions(query.keypoints) @ _directions(view.keypoints).T > _UPRIGHT)
    partners = upright.argmax(1)
    best = upright[np.arange(len(partners)), partners]
    closeness = (best - _CHANCE - _COMMON * vocabulary.commonness[view.words[partners]]) / _RANGE
    share = np.exp(_SHARPNESS * best) / np.exp(_SHARPNESS * cosines).sum(1)
    return partners, np.clip(closeness, 0, 1.5) * np.sqrt(share)


def _directions(keypoints: Keypoints) -> F32:
    return np.column_stack([np.cos(keypoints.angle), np.sin(keypoints.angle)])


def _lines(keypoints: Keypoints) -> tuple[F64, np.ndarray]:
    """Return the (N, N) lines between features, as complex numbers, and whether their patches overlap."""
    points = keypoints.xy @ np.array([1, 1j])
    lines = points[:, None] - points
    return lines, np.abs(lines) <= _OVERLAP * np.add.outer(keypoints.scale, keypoints.scale)
