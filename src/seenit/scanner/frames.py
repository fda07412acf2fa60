"""A picture as a browser hands it over. It stands in for a `Photo`, whose decoders a device does not need."""

from typing import Annotated

import numpy as np

from seenit.jit.arrays import F32, I64, U8
from seenit.jit.kernels import kernel
from seenit.media.pixels import MOST_GAIN, Box, Size, fit


class CameraFrame:
    """Upright RGBA pixels, which are reduced when first used."""

    size: Size
    region: Box
    is_still: bool
    _rgba: Annotated[U8, 3]
    _reduced_size: Size
    _rgb: Annotated[U8, 3]
    _grey: Annotated[U8, 2]

    def __init__(self, rgba: U8, max_side: int) -> None:
        height, width, _ = rgba.shape
        self.size, self.region = (width, height), (0.0, 0.0, float(width), float(height))
        self.is_still, self._rgba, self._reduced_size = True, rgba, fit(self.size, max_side)
        self._rgb, self._grey = np.empty((0, 0, 3), np.uint8), np.empty((0, 0), np.uint8)

    @property
    def rgb(self) -> U8:
        """(h, w, 3), with any transparency laid on white."""
        if not self._rgb.size:
            self._rgb = _on_white(self._reduced())
        return self._rgb

    @property
    def grey(self) -> U8:
        """(h, w) luma."""
        if not self._grey.size:
            self._grey = _luma(self.rgb)
        return self._grey

    def with_side(self, max_side: int) -> "CameraFrame":
        return CameraFrame(self._rgba, max_side)

    def at_side(self, side: int) -> "CameraFrame":
        frame = self.with_side(side)
        frame._reduced_size = fit(self.size, side, MOST_GAIN)
        return frame

    def _reduced(self) -> U8:
        if self._reduced_size == self.size:
            return self._rgba
        across, down = _taps(self.size[0], self._reduced_size[0]), _taps(self.size[1], self._reduced_size[1])
        return _resample(self._rgba, across, down)


def _taps(length: int, new_length: int) -> tuple[I64, F32]:
    """Return the pixels under each new one's tent filter, and their weights."""
    step = length / new_length
    centres = ((np.arange(new_length) + 0.5) * step - 0.5).reshape(-1, 1)
    reach = max(step, 1.0)
    pixels = np.floor(centres - reach) + 1 + np.arange(int(np.ceil(2 * reach)))
    weights = np.maximum(1 - np.abs(pixels - centres) / reach, 0)
    weights /= weights.sum(1).reshape(-1, 1)
    return np.clip(pixels, 0, length - 1).astype(np.int64), weights.astype(np.float32)


@kernel
def _resample(rgba: U8, across: tuple[I64, F32], down: tuple[I64, F32]) -> U8:
    (columns, column_weights), (rows, row_weights) = across, down
    lines, line = rgba.reshape(len(rgba), -1), np.empty(4 * rgba.shape[1], np.float32)
    reduced = np.empty((len(rows), len(columns), 4), np.uint8)
    for y in range(len(rows)):
        line[:] = 0.5
        for tap in range(rows.shape[1]):
            source, weight = lines[rows[y, tap]], row_weights[y, tap]
            for at in range(len(line)):
                line[at] += weight * np.float32(source[at])
        for x in range(len(columns)):
            red = green = blue = alpha = np.float32(0)
            for tap in range(columns.shape[1]):
                at, weight = 4 * abs(columns[x, tap]), column_weights[x, tap]
                red, green = red + weight * line[at], green + weight * line[at + 1]
                blue, alpha = blue + weight * line[at + 2], alpha + weight * line[at + 3]
            for channel, value in enumerate((red, green, blue, alpha)):
                reduced[y, x, channel] = np.int32(value)
    return reduced


@kernel
def _on_white(rgba: U8) -> U8:
    rgb = np.empty((rgba.shape[0], rgba.shape[1], 3), np.uint8)
    source, target = rgba.reshape(-1, 4), rgb.reshape(-1, 3)
    for pixel in range(len(source)):
        for channel in range(3):
            target[pixel, channel] = source[pixel, channel]
        if source[pixel, 3] < 255:
            for channel in range(3):
                target[pixel, channel] = 255 - (255 - source[pixel, channel]) * source[pixel, 3] // 255
    return rgb


@kernel
def _luma(rgb: U8) -> U8:
    grey = np.empty((rgb.shape[0], rgb.shape[1]), np.uint8)
    source, target = rgb.reshape(-1, 3), grey.reshape(-1)
    for pixel in range(len(source)):
        target[pixel] = (
            9798 * source[pixel, 0] + 19235 * source[pixel, 1] + 3735 * source[pixel, 2] + 16384 >> 15
        )
    return grey
