"""Features from any of the detectors, whose regions may be ellipses."""

from collections.abc import Callable, Sequence

import numpy as np

from seenit.features.blobs import best_blobs, find_blobs
from seenit.features.extract import Features, clear_of_mask, pyramid_of
from seenit.features.geometry import scales_of
from seenit.features.keypoints import Keypoints
from seenit.features.maximally_stable import find_maximally_stable
from seenit.features.patches import describe_patches, frames_of, orient
from seenit.features.pyramid import Pyramid
from seenit.features.shape_adapted import find_shape_adapted
from seenit.jit.arrays import F32, U8


def _find_round(pyramid: Pyramid, count: int) -> tuple[F32, F32]:
    blobs = best_blobs(find_blobs(pyramid), count)
    return frames_of(Keypoints.of(blobs[:, :2], blobs[:, 2], np.zeros(len(blobs)))), blobs[:, 3]


DETECTORS: dict[str, Callable[[Pyramid, int], tuple[F32, F32]]] = {
    "blobs": _find_round,
    "shape-adapted": find_shape_adapted,
    "maximally-stable": find_maximally_stable,
}


def extract_regions(
    grey: U8, region: tuple[float, float, float, float], count: int, mask: U8 | None, detectors: Sequence[str]
) -> Features:
    """Like `extract`, with the detectors taking turns. A keypoint has its ellipse's area and first axis."""
    pyramid = pyramid_of(grey, region)
    found = [DETECTORS[name](pyramid, count) for name in detectors]
    frames, responses = map(np.concatenate, zip(*found, strict=True))
    kinds = np.repeat(np.arange(len(found), dtype=np.uint8), [len(each) for each, _ in found])
    rows = np.argsort(np.concatenate([np.arange(len(each)) for each, _ in found]), kind="stable")
    if mask is not None:
        rows = rows[clear_of_mask(np.column_stack([frames[:, :2], scales_of(frames)])[rows], mask, region)]
    frames = _turned(frames[rows[:count]], pyramid)
    keypoints = Keypoints.of(frames[:, :2], scales_of(frames), np.arctan2(frames[:, 3], frames[:, 2]))
    return Features(
        keypoints, describe_patches(pyramid, frames), responses[rows[:count]], pyramid, kinds[rows[:count]]
    )


def _turned(frames: F32, pyramid: Pyramid) -> F32:
    """Turn each frame, within its ellipse, so that its first axis follows the strongest gradients."""
    angles = orient(pyramid, frames)[:, None]
    cos, sin, u, v = np.cos(angles), np.sin(angles), frames[:, 2:4], frames[:, 4:]
    return np.hstack([frames[:, :2], cos * u + sin * v, cos * v - sin * u])
