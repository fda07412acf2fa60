"""What is stored of a picture's local features: 15 bytes each."""

import struct
from dataclasses import dataclass

import numpy as np

from seenit.codes.vocabulary import Vocabulary
from seenit.errors import InputError
from seenit.features.keypoints import Keypoints
from seenit.jit.arrays import F32, I64, U8, U16, U32, U64, Bool
from seenit.jit.kernels import kernel

LOCAL = "local"  # the model part, and the channel that it makes

_HEADER = struct.Struct("<II")  # width, height
_FEATURE_BYTES = 15
_POSITIONS = 4096  # steps along the longer side
_SCALE_STEPS = 24  # an octave; the 256 of them run from 1/2048 of the longer side upwards
_SCALES = np.exp2(np.arange(256) / _SCALE_STEPS - 11).astype(np.float32)
_ANGLE_STEP = np.float32(2 * np.pi / 256)


@dataclass(frozen=True, eq=False)
class LocalCodes:
    """The N features of one picture, best first."""

    size: tuple[int, int]  # the picture's width and height
    keypoints: Keypoints
    words: U16  # (N,)
    residuals: U64  # (N,)

    @classmethod
    def of(
        cls, size: tuple[int, int], keypoints: Keypoints, vectors: F32, vocabulary: Vocabulary
    ) -> "LocalCodes":
        """Quantise the (N, 64) `vectors` of `keypoints`."""
        words = vocabulary.nearest_words(vectors)
        return cls(size, keypoints, words[:, 0], vocabulary.residuals(vectors, words)[0][:, 0])

    @property
    def region(self) -> tuple[float, float, float, float]:
        """The whole picture, as a box."""
        return 0.0, 0.0, float(self.size[0]), float(self.size[1])

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: slice | Bool | I64) -> "LocalCodes":
        return LocalCodes(self.size, self.keypoints[rows], self.words[rows], self.residuals[rows])

    def to_bytes(self) -> bytes:
        """Write the size, then each column for all features, little-endian.

        The columns: residual (8 bytes); x and y (12 bits each) with scale (8); word (2 bytes); angle (1).
        """
        side = max(self.size)
        x, y = np.clip(self.keypoints.xy * (_POSITIONS / side), 0, _POSITIONS - 1).astype(np.uint32).T
        scale = np.clip(np.rint((np.log2(self.keypoints.scale / side) + 11) * _SCALE_STEPS), 0, 255)
        places = x | y << 12 | scale.astype(np.uint32) << 24
        angles = np.rint(self.keypoints.angle / _ANGLE_STEP).astype(np.int64) % 256
        columns = (
            self.residuals.astype("<u8"),
            places.astype("<u4"),
            self.words.astype("<u2"),
            angles.astype("u1"),
        )
        return _HEADER.pack(*self.size) + b"".join(column.tobytes() for column in columns)

    @classmethod
    def from_bytes(cls, data: bytes) -> "LocalCodes":
        count, spare = divmod(len(data) - _HEADER.size, _FEATURE_BYTES)
        if count < 0 or spare or 0 in (size := _HEADER.unpack_from(data)):
            raise InputError("A picture's stored features are damaged.")
        columns = bytearray(data[_HEADER.size :])  # writable, as numba compiles again for read-only arrays
        return cls.from_columns((size[0], size[1]), np.frombuffer(columns, np.uint8))

    @classmethod
    def from_columns(cls, size: tuple[int, int], columns: U8) -> "LocalCodes":
        """Read what `to_bytes` writes after the size."""
        count = len(columns) // _FEATURE_BYTES
        words = columns[12 * count : 14 * count].view(np.uint16)
        table = _keypoint_table(
            columns[8 * count : 12 * count].view(np.uint32), columns[14 * count :], max(size)
        )
        return cls(size, Keypoints(table), words, columns[: 8 * count].view(np.uint64))


@kernel
def _keypoint_table(places: U32, angles: U8, side: int) -> F32:
    table, step = np.empty((len(places), 4), np.float32), np.float32(side / _POSITIONS)
    for row, place in enumerate(places):
        table[row, 0], table[row, 1] = ((place & 0xFFF) + 0.5) * step, ((place >> 12 & 0xFFF) + 0.5) * step
        table[row, 2], table[row, 3] = _SCALES[place >> 24] * np.float32(side), angles[row] * _ANGLE_STEP
    return table


NO_FEATURES = LocalCodes(
    (1, 1), Keypoints(np.zeros((0, 4), np.float32)), np.zeros(0, np.uint16), np.zeros(0, np.uint64)
)
