"""Local features in about 90 bits each: a word, its residual and a coarse place, as a set without order."""

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.vocabulary import VECTOR_SIZE
from seenit.features.extract import MAX_FEATURES
from seenit.features.keypoints import Keypoints
from seenit.media.photos import Box
from seenit.wire.bits import BitReader, BitWriter, sorted_bits

Widths = tuple[int, int, int, int]  # bits for x, y, scale and angle
COARSE: Widths = 6, 6, 4, 4  # enough for a query to be verified by its pairs
UNPLACED: Widths = 0, 0, 4, 4  # enough for votes
FINE: Widths = 9, 9, 6, 6  # enough for a view to be probed and outlined

_SCALE_OCTAVES, _SMALLEST_SCALE = 6, 1 / 640  # of the region's longer side
COUNT_BITS = 10


def capacity(bits: int, n_words: int) -> int:
    """Return how many coarse features fit into `bits`."""
    each = VECTOR_SIZE + sum(COARSE)
    count = min(max(bits, 0) // each, MAX_FEATURES)
    while count and COUNT_BITS + count * each + sorted_bits(count, n_words) > bits:
        count -= 1
    return count


def write_features(writer: BitWriter, codes: LocalCodes, region: Box, widths: Widths, n_words: int) -> None:
    """Write features in the order of their words. Their places are shares of `region`."""
    codes = codes[np.argsort(codes.words, kind="stable")]
    writer.field(len(codes), COUNT_BITS)
    writer.sorted(codes.words, n_words)
    writer.fields(codes.residuals, VECTOR_SIZE)
    keypoints = codes.keypoints
    x, y = ((keypoints.xy - region[:2]) / region[2:]).T
    scale = np.log2(keypoints.scale / (max(region[2:]) * _SMALLEST_SCALE)) / _SCALE_OCTAVES
    for share, width in zip((x, y, scale, keypoints.angle / (2 * np.pi) % 1), widths, strict=True):
        writer.fields(np.clip(share * (1 << width), 0, (1 << width) - 1), width)


def read_features(
    reader: BitReader, size: tuple[int, int], region: Box, widths: Widths, n_words: int
) -> LocalCodes:
    count = reader.field(COUNT_BITS)
    words = reader.sorted(count, n_words).astype(np.uint16)
    residuals = reader.fields(count, VECTOR_SIZE)
    x, y, scale, angle = ((reader.fields(count, width) + 0.5) / (1 << width) for width in widths)
    keypoints = Keypoints.of(
        np.column_stack([x, y]) * region[2:] + region[:2],
        np.exp2(scale * _SCALE_OCTAVES) * max(region[2:]) * _SMALLEST_SCALE,
        angle * 2 * np.pi,
    )
    return LocalCodes(size, keypoints, words, residuals)
