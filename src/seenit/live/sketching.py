"""Which of a view's features the collection sends down: a sketch about a matched one, or those that show."""

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.features.keypoints import Keypoints
from seenit.wire.stream import SKETCH_SIDE

_FINEST = 1.6  # the scale, in the device's pixels, below which a feature is seldom found again
_REACH = 130.0  # of its pixels, from the matched feature


def sketch_of(
    codes: LocalCodes, asked: Query, count: int, sent: set[int], vocabulary: Vocabulary
) -> LocalCodes:
    """Return features near the one that is most like any `asked`, in a square of `SKETCH_SIDE`.

    They are others than the rows in `sent`, which they are added to.
    """
    cosines = np.einsum("nd,md->nm", vocabulary.reconstruct(codes.words, codes.residuals), asked.vectors)
    own, theirs = np.unravel_index(
        np.argmax(cosines - 0.1 * vocabulary.commonness[codes.words, None]), cosines.shape
    )
    table = codes.keypoints.table.copy()
    table[:, :3] *= SKETCH_SIDE / max(codes.size)
    zoom = asked.keypoints.scale[theirs] / table[own, 2]
    apart = ((table[:, :2] - table[own, :2]) ** 2).sum(1) * (zoom / _REACH) ** 2
    order = np.argsort(apart - _merits(codes, zoom, vocabulary), kind="stable")
    rows = order[~np.isin(order, list(sent))][:count]
    sent.update(rows.tolist())
    return LocalCodes(
        (SKETCH_SIDE, SKETCH_SIDE), Keypoints(table[rows]), codes.words[rows], codes.residuals[rows]
    )


def showing_at(codes: LocalCodes, zoom: float, count: int, vocabulary: Vocabulary) -> LocalCodes:
    """Return the features likeliest to be found by a device that sees the view's sketch at this `zoom`."""
    return codes[np.argsort(-_merits(codes, zoom, vocabulary), kind="stable")[:count]]


def _merits(codes: LocalCodes, zoom: float, vocabulary: Vocabulary) -> np.ndarray:
    scales = codes.keypoints.scale * (zoom * SKETCH_SIDE / max(codes.size))
    too_fine, too_coarse = np.maximum(np.log2(_FINEST / scales), 0), np.maximum(np.log2(scales / 8), 0)
    ranks = np.log(np.arange(len(codes)) + 30)
    return -0.7 * ranks - 3 * too_fine - too_coarse - 0.7 * vocabulary.commonness[codes.words]
