"""From a picture to what its regions look like: texture, gradients at three scales, and colour.

Every picture is first brought to about 65,000 pixels, in its own proportions. Regions form (h, w) grids.
"""

from typing import cast

import cv2
import numpy as np

from seenit.jit.arrays import F32, I32, U8
from seenit.jit.kernels import kernel
from seenit.media.pixels import Size, reduce

COLOURS = 64  # 8 hues × 2 saturations × 4 brightnesses
_CELL = 16  # pixels; a working picture's sides are multiples of this
_ORIENTATIONS = 8
_NOISE = 4.0  # a cell's gradients sum to this where there is only sensor noise, which is not amplified
_GREY_LEVELS = 6  # a picture whose channels differ by no more than this is grey


def grid_size(pixels: U8) -> Size:
    """Return the columns and rows of about 256 squares that cover a picture. Panoramas are squeezed."""
    stretch = min(max(pixels.shape[1] / pixels.shape[0], 1 / 3), 3) ** 0.5
    return round(16 * stretch), round(16 / stretch)


def working_picture(rgb: U8) -> tuple[U8, U8 | None]:
    """Return a picture at its working size as grey, and at an eighth of that as RGB unless it is grey."""
    columns, rows = grid_size(rgb)
    grey = reduce(cast(U8, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)), (_CELL * columns, _CELL * rows))
    samples = cast(U8, cv2.resize(rgb, (2 * columns, 2 * rows), interpolation=cv2.INTER_LINEAR))
    chroma = np.abs(samples[..., ::2].astype(np.int16) - samples[..., 1:2])
    return grey, samples if np.count_nonzero(chroma > _GREY_LEVELS) > chroma.size / 100 else None


def colours(samples: U8) -> I32:
    """Quantise (h, w, 3) RGB samples to 64 colours."""
    hue, saturation, brightness = cv2.cvtColor(samples, cv2.COLOR_RGB2HSV_FULL).transpose(2, 0, 1)
    vivid = saturation >= 64
    hue = (hue + np.uint8(16)) >> 5  # wraps round, so that red is one hue
    return ((hue * (saturation >= 16)) << 3 | vivid << 2 | brightness >> 6).astype(np.int32)


def colour_histograms(sampled: I32) -> F32:
    """Return the square roots of the colours' shares in each patch of 4×4 samples: (h / 4, w / 4, 64)."""
    rows, columns = sampled.shape[0] // 4, sampled.shape[1] // 4
    patch = np.arange(4 * rows)[:, None] // 4 * columns + np.arange(4 * columns) // 4
    bins = patch * COLOURS + sampled[: 4 * rows, : 4 * columns]
    counts = np.bincount(bins.ravel(), minlength=rows * columns * COLOURS)
    return np.sqrt(counts.astype(np.float32) / 16).reshape(rows, columns, COLOURS)


@kernel
def textures(grey: U8) -> I32:
    """Give each inner pixel 8 bits: which neighbours are clearly brighter (Wu and Rehg's CENTRIST)."""
    census = np.zeros((grey.shape[0] - 2, grey.shape[1] - 2), np.int32)
    for y in range(len(census)):
        row, centres = census[y], grey[y + 1, 1:]
        for neighbour in range(9):
            if neighbour != 4:
                others, bit = grey[y + neighbour // 3, neighbour % 3 :], 1 << neighbour - (neighbour > 4)
                for x in range(len(row)):
                    row[x] |= bit * (np.int32(others[x]) > np.int32(centres[x]) + 2)
    return census


def gradient_descriptors(grey: U8) -> tuple[F32, F32, F32]:
    """Return dense RootSIFT-like descriptors (Arandjelović and Zisserman 2012) of three sizes.

    (h / 4, w / 4, 32) for 8-pixel squares; (h / 8, w / 8, 128) for 32; (h / 16, w / 16, 72) for 48.
    """
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 0.7)
    across, down = cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)
    fine = cv2.pyrDown(_binned(*cv2.cartToPolar(across, down)))  # type: ignore[arg-type]
    middle = cv2.pyrDown(fine)
    return _blocks(fine, 2), _blocks(middle, 4), _blocks(cv2.pyrDown(middle), 3)  # type: ignore[arg-type]


def of_negative(descriptors: F32) -> F32:
    """Return what gradient descriptors would be with light and dark swapped: each direction is reversed."""
    halves = descriptors.reshape(-1, 2, _ORIENTATIONS // 2)
    return halves[:, ::-1].reshape(descriptors.shape)


@kernel(fastmath=True)
def _binned(magnitudes: F32, angles: F32) -> F32:
    """Sum the gradients of each 2×2 pixels by direction, sharing each between its two nearest bins."""
    cells = np.zeros((magnitudes.shape[0] // 2, magnitudes.shape[1] // 2, _ORIENTATIONS), np.float32)
    for y in range(2 * cells.shape[0]):
        for x in range(2 * cells.shape[1]):
            turn = angles[y, x] * np.float32(_ORIENTATIONS / (2 * np.pi))
            below = np.int32(turn)
            share = magnitudes[y, x] * (turn - np.float32(below))
            cells[y >> 1, x >> 1, below & _ORIENTATIONS - 1] += magnitudes[y, x] - share
            cells[y >> 1, x >> 1, below + 1 & _ORIENTATIONS - 1] += share
    return cells


@kernel(fastmath=True)
def _blocks(cells: F32, side: int) -> F32:
    """Join the `side` × `side` cells round each cell, as square roots of their shares of the total."""
    height, width, _ = cells.shape
    roots = np.sqrt(cells)
    blocks = np.empty((height, width, side * side * _ORIENTATIONS), np.float32)
    for y in range(height):
        for x in range(width):
            block, at = blocks[y, x], 0
            for dy in range(side):
                row = min(max(y + dy - (side - 1) // 2, 0), height - 1)
                for dx in range(side):
                    column = min(max(x + dx - (side - 1) // 2, 0), width - 1)
                    for direction in range(_ORIENTATIONS):
                        block[at + direction] = roots[row, column, direction]
                    at += _ORIENTATIONS
            total = np.float32(_NOISE * side * side)
            for at in range(len(block)):
                total += block[at] * block[at]
            scale = np.float32(1) / np.sqrt(total)
            for at in range(len(block)):
                block[at] *= scale
    return blocks
