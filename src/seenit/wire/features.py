"""Local features in about 90 bits each: a word, its residual and a coarse place, as a set without order."""

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.vocabulary import VECTOR_SIZE
from seenit.features.extract import MAX_FEATURES
from seenit.features.keypoints import Keypoints
from seenit.media.photos import Box
from seenit.wire.bits import BitReader, BitWriter, sorted_bits

Widths = tuple[int, int, int, int, int]  # bits for x, y, scale, angle and the residual
COARSE: Widths = 6, 6, 4, 4, VECTOR_SIZE  # enough for a query to be verified by its pairs
UNPLACED: Widths = 0, 0, 4, 4, VECTOR_SIZE  # enough for votes
SKETCHED: Widths = 6, 6, 4, 4, 16  # enough to tell whether a view is worth fetching
PLACED: Widths = 8, 8, 5, 5, VECTOR_SIZE  # enough for a view to be probed and outlined
FINE: Widths = 9, 9, 6, 6, VECTOR_SIZE  # the same, in the stream's first edition

_SCALE_OCTAVES, _SMALLEST_SCALE = 6, 1 / 640  # of the region's longer side
COUNT_BITS = 10


def capacity(bits: int, n_words: int) -> int:
    """Return how many coarse features fit into `bits`."""
    each = COARSE[0] + COARSE[1] + COARSE[2] + COARSE[3] + COARSE[4]
    count = min(max(bits, 0) // each, MAX_FEATURES)
    while count and COUNT_BITS + count * each + sorted_bits(count, n_words) > bits:
        count -= 1
    return count


def write_features(writer: BitWriter, codes: LocalCodes, region: Box, widths: Widths, n_words: int) -> None:
    """Write features in the order of their words. Their places are shares of `region`."""
    count = len(codes.words)
    order = np.sort(codes.words.astype(np.int64) * count + np.arange(count)) % max(count, 1)
    table = codes.keypoints.table[order].astype(np.float64)
    writer.field(count, COUNT_BITS)
    writer.sorted(codes.words[order], n_words)
    unsent = np.uint64(VECTOR_SIZE - widths[4])
    writer.fields(codes.residuals[order] << unsent >> unsent, widths[4])
    smallest = max(region[2], region[3]) * _SMALLEST_SCALE
    _write_shares(writer, (table[:, 0] - region[0]) / region[2], widths[0])
    _write_shares(writer, (table[:, 1] - region[1]) / region[3], widths[1])
    _write_shares(writer, np.log2(table[:, 2] / smallest) / _SCALE_OCTAVES, widths[2])
    _write_shares(writer, table[:, 3] / (2 * np.pi) % 1, widths[3])


def read_features(
    reader: BitReader, size: tuple[int, int], region: Box, widths: Widths, n_words: int
) -> LocalCodes:
    count = reader.field(COUNT_BITS)
    words = reader.sorted(count, n_words).astype(np.uint16)
    residuals, table = reader.fields(count, widths[4]), np.empty((count, 4), np.float32)
    smallest = max(region[2], region[3]) * _SMALLEST_SCALE
    table[:, 0] = _read_shares(reader, count, widths[0]) * region[2] + region[0]
    table[:, 1] = _read_shares(reader, count, widths[1]) * region[3] + region[1]
    table[:, 2] = np.exp2(_read_shares(reader, count, widths[2]) * _SCALE_OCTAVES) * smallest
    table[:, 3] = _read_shares(reader, count, widths[3]) * 2 * np.pi
    return LocalCodes(size, Keypoints(table), words, residuals)


def _write_shares(writer: BitWriter, shares: np.ndarray, width: int) -> None:
    writer.fields(np.minimum(np.maximum(shares * (1 << width), 0), (1 << width) - 1), width)


def _read_shares(reader: BitReader, count: int, width: int) -> np.ndarray:
    return (reader.fields(count, width) + 0.5) / (1 << width)
