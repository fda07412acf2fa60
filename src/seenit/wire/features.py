"""Local features in as few bits as verification can bear: a word, part of a residual and a coarse place."""

from dataclasses import dataclass

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.vocabulary import VECTOR_SIZE
from seenit.features.keypoints import Keypoints
from seenit.media.photos import Box
from seenit.wire.bits import BitReader, BitWriter, sorted_bits

MAX_FEATURES = 1000
_SCALE_OCTAVES, _SMALLEST_SCALE = 16 / 3, 1 / 512  # of the region's longer side
_COUNT_ORDER = 5


@dataclass(frozen=True)
class Precision:
    """How many bits each feature spends on what."""

    residual: int  # a multiple of 8
    extra: int = 0  # 0 to 3, added to the least for each of x, y, scale and angle

    @property
    def place(self) -> tuple[int, int, int, int]:
        return 6 + self.extra, 6 + self.extra, 4 + self.extra, 4 + self.extra

    def capacity(self, bits: int, n_words: int) -> int:
        """Return how many features `write_features` fits into `bits`."""
        each = self.residual + sum(self.place)
        count = min(max(bits, 0) // each, MAX_FEATURES)
        while count and count * each + sorted_bits(count, n_words) + len(self.preamble(count)) > bits:
            count -= 1
        return count

    def preamble(self, count: int, writer: BitWriter | None = None) -> BitWriter:
        writer = BitWriter() if writer is None else writer
        writer.number(count, _COUNT_ORDER)
        writer.field(self.residual // 8 - 1, 3)
        writer.field(self.extra, 2)
        return writer


def write_features(
    writer: BitWriter, codes: LocalCodes, region: Box, precision: Precision, n_words: int
) -> None:
    """Write features as a set, in order of word. Their places are relative to `region`."""
    codes = codes[np.argsort(codes.words, kind="stable")]
    precision.preamble(len(codes), writer)
    writer.sorted(codes.words, n_words)
    writer.fields(codes.residuals & np.uint64((1 << precision.residual) - 1), precision.residual)
    keypoints = codes.keypoints
    x, y = ((keypoints.xy - region[:2]) / region[2:]).T
    scale = np.log2(keypoints.scale / (max(region[2:]) * _SMALLEST_SCALE)) / _SCALE_OCTAVES
    for share, width in zip((x, y, scale, keypoints.angle / (2 * np.pi) % 1), precision.place, strict=True):
        writer.fields(np.clip(share * (1 << width), 0, (1 << width) - 1), width)


def read_features(
    reader: BitReader, size: tuple[int, int], region: Box, n_words: int
) -> tuple[LocalCodes, int]:
    """Return the features, and how many bits of their residuals are known."""
    count = reader.number(_COUNT_ORDER, MAX_FEATURES)
    precision = Precision(min(8 * reader.field(3) + 8, VECTOR_SIZE), reader.field(2))
    words = reader.sorted(count, n_words).astype(np.uint16)
    residuals = reader.fields(count, precision.residual)
    x, y, scale, angle = ((reader.fields(count, width) + 0.5) / (1 << width) for width in precision.place)
    keypoints = Keypoints.of(
        np.column_stack([x, y]) * region[2:] + region[:2],
        np.exp2(scale * _SCALE_OCTAVES) * max(region[2:]) * _SMALLEST_SCALE,
        angle * 2 * np.pi,
    )
    return LocalCodes(size, keypoints, words, residuals), precision.residual
