"""Following a keyframe's regions through the frames beside it (Sivic and Zisserman 2003).

Regions are detected in every frame, and the tracker says where each should be. Those that are not found
again are dropped. The others get the mean of their descriptors, and the deviations from it are the noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.codes.recipe import Recipe
from seenit.codes.views import features_of
from seenit.features.extract import Features
from seenit.features.keypoints import Keypoints
from seenit.features.tracking import Tracker
from seenit.jit.arrays import F32, I64
from seenit.media.photos import Photo
from seenit.video.stretches import Stretch

MARGIN = 2  # frames on each side of a keyframe
_SHORTEST_TRACK = 4  # frames, where the shot has so many
_NOISIEST = 0.1  # the share of tracks that is dropped for varying most
_NEAREST = 4  # detections that are considered for each region
_ALIKE = 0.9  # the cosine between descriptors that confirms a pair


@dataclass(frozen=True, eq=False)
class StableRegions:
    features: Features  # the keyframe's regions that last, with their mean descriptors
    deviations: F32  # (M, 128) of all their sightings from those means


def track_regions(stretch: Stretch, recipe: Recipe, count: int) -> StableRegions:
    photo = stretch.key.frame.photo()
    key = features_of(photo, recipe, count)
    sightings = [(np.arange(len(key.descriptors)), key.descriptors)]
    for side in (stretch.before, stretch.after):
        sightings += _follow(key, photo, [step.frame.photo() for step in side], recipe, count)
    return averaged(key, sightings)


def averaged(key: Features, sightings: Sequence[tuple[I64, F32]]) -> StableRegions:
    """Combine what each frame saw: some of `key`'s rows, and their (n, 128) descriptors there."""
    lengths, sums = np.zeros(len(key.descriptors), np.float32), np.zeros_like(key.descriptors)
    for rows, descriptors in sightings:
        lengths[rows] += 1
        sums[rows] += descriptors
    means = sums / lengths[:, None]
    owners = np.concatenate([rows for rows, _ in sightings])
    deviations = np.concatenate([descriptors for _, descriptors in sightings]) - means[owners]
    variances = np.bincount(owners, (deviations**2).sum(1), len(lengths)) / lengths
    kept = np.flatnonzero(lengths >= min(_SHORTEST_TRACK, len(sightings)))
    kept = np.sort(kept[np.argsort(variances[kept], kind="stable")[: len(kept) - int(_NOISIEST * len(kept))]])
    return StableRegions(replace(key, descriptors=means)[kept], deviations[np.isin(owners, kept)])


def _follow(
    key: Features, start: Photo, photos: Sequence[Photo], recipe: Recipe, count: int
) -> Iterator[tuple[I64, F32]]:
    tracker, expected = Tracker(), key.keypoints
    tracker.advance(start)
    for photo in photos:
        expected = tracker.advance(photo, expected.xy).carry(expected)
        seen = features_of(photo, recipe, count * 3 // 2)  # a region is not lost by slipping down the ranks
        rows, found = _found_again(key, expected, seen)
        yield rows, seen.descriptors[found]


def _found_again(key: Features, expected: Keypoints, seen: Features) -> tuple[I64, I64]:
    """Pair regions of one kind that agree in place, size and look, one to one."""
    from scipy.spatial import KDTree

    if len(seen.descriptors) < _NEAREST or not len(expected):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    apart, near = KDTree(seen.keypoints.xy).query(expected.xy, _NEAREST)
    scales = expected.scale[:, None]
    fits = (apart < scales + 2 * seen.pyramid.zoom) & (
        np.abs(np.log2(seen.keypoints.scale[near] / scales)) < 0.5
    )
    if key.kinds is not None and seen.kinds is not None:
        fits &= seen.kinds[near] == key.kinds[:, None]
    likeness = np.einsum("nd,nkd->nk", key.descriptors, seen.descriptors[near]) * fits
    best, found = likeness.max(1), near[np.arange(len(near)), likeness.argmax(1)]
    rows = np.argsort(-best, kind="stable")[: np.count_nonzero(best > _ALIKE)]
    rows = rows[np.unique(found[rows], return_index=True)[1]]
    return rows, found[rows]
