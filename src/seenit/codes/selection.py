"""Which of a query's features are worth their bits, when only a few can be sent."""

import numpy as np

from seenit.codes.vocabulary import Vocabulary
from seenit.features.keypoints import Keypoints
from seenit.jit.arrays import F32, I64
from seenit.jit.kernels import kernel
from seenit.media.photos import MAX_SIDE, Box

# Terms of the log odds that a feature is matched, rounded from a logistic fit on imitation photos.
_RANK, _COMMONNESS, _FIT, _MARGIN = -0.4, -1.0, 5.0, 0.25
_BEST_SCALE, _SCALE = 3.0, -1.1  # the ideal scale at MAX_SIDE: blur hurts finer, perspective coarser
_ROOMY = 9  # scales from the frame's edge, beyond which a patch is whole
AIMED = 7.0  # the penalty on squared distance from the centre, since people aim at their subject
_CROWDING, _CROWD_RADIUS, _REPEATING = 0.5, 0.04, 0.5  # penalties for lying near or resembling a chosen one
_POOL = 4  # the choice is made among this many times the features wanted


def merits_of(
    keypoints: Keypoints, vectors: F32, region: Box, vocabulary: Vocabulary, aim: float = AIMED
) -> F32:
    """Return (N,) log odds, less a constant, that features in the detector's order will be matched."""
    words = vocabulary.nearest_words(vectors, n_cells=1)[:, 0]
    centroids = vocabulary.reconstruct(words, np.zeros(len(words), np.uint64), 0)
    left, top, width, height = region
    across = np.abs((keypoints.table[:, 0] - left) / width - 0.5)
    down = np.abs((keypoints.table[:, 1] - top) / height - 0.5)
    margins = np.minimum((0.5 - across) * width, (0.5 - down) * height) / keypoints.scale
    merits = (
        _RANK * np.log(np.arange(len(words)) + 10)
        + _SCALE * np.log(keypoints.scale * (MAX_SIDE / _BEST_SCALE / max(width, height))) ** 2
        + _COMMONNESS * vocabulary.commonness[words]
        + _FIT * (vectors * centroids).sum(1)  # near a centroid, the word is stable
        + _MARGIN * np.minimum(margins, _ROOMY)
        - aim * (across**2 + down**2)
    )
    return merits.astype(np.float32)


def choose(merits: F32, keypoints: Keypoints, vectors: F32, region: Box, count: int) -> I64:
    """Return the rows of the best `count` features, best first, preferring those that tell something new."""
    pool = np.argsort(-merits, kind="stable")[: _POOL * count]
    xy = keypoints.xy[pool] / np.float32(_CROWD_RADIUS * max(region[2:]))
    return pool[_choose(merits[pool], xy.T.copy(), vectors[pool].T.copy(), min(count, len(pool)))]


@kernel(fastmath=True)
def _choose(merits: F32, xy: F32, columns: F32, count: int) -> I64:
    chosen, cosines = np.empty(count, np.int64), np.empty(len(merits), np.float32)
    zero, one = np.float32(0), np.float32(1)
    for turn in range(count):
        best = 0
        for row in range(len(merits)):
            best = row if merits[row] > merits[best] else best
            cosines[row] = 0
        chosen[turn], merits[best] = best, -1e30
        for axis in range(len(columns)):
            own = columns[axis, best]
            for row in range(len(merits)):
                cosines[row] += own * columns[axis, row]
        x, y = xy[0, best], xy[1, best]
        for row in range(len(merits)):
            crowding = one / (one + (xy[0, row] - x) ** 2 + (xy[1, row] - y) ** 2) ** 2
            likeness = min(max((cosines[row] - np.float32(0.5)) / np.float32(0.3), zero), one)
            merits[row] -= np.float32(_CROWDING) * crowding + np.float32(_REPEATING) * likeness
    return chosen
