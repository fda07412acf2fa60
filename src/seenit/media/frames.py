"""A decoded frame as a player shows it, converted only when its pixels are used."""

import math
import struct

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type

from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.media import pixels
from seenit.media.photos import MAX_SIDE, Photo
from seenit.media.pixels import Box, Size

_ORIENTATIONS = {0: 1, 1: 8, 2: 3, 3: 6}  # quarter turns anticlockwise -> EXIF orientation
_LUMA_FIRST = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p", "nv12"}  # 8 bits a sample
HALF_CHROMA = {"yuv420p", "yuvj420p"}
FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG; otherwise black is 16 and white 235
# Colour matrices, numbered as in ITU-T H.273.
_CONVERTIBLE = {0, 1, 2, 4, 5, 6, 7, 9}  # FFmpeg refuses the others
_YCGCO, _BT2020 = 8, 9
_RGB_FROM_YCGCO = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]])


class Frame:
    """One decoded frame. It costs nothing more until the pixels of its `photo` are used."""

    has_luma = True

    def __init__(
        self, frame: av.VideoFrame, time_s: float, pixel_aspect: float = 1.0, name: str = "The video"
    ) -> None:
        self._frame, self._name = frame, name
        self.time_s = time_s  # from the start of the file, as a player's clock shows it
        self.size = (round(frame.width * pixel_aspect), frame.height)  # before turning
        self.orientation = _orientation(frame)
        self._is_ycgco = frame.colorspace == _YCGCO and frame.format.name.startswith("yuv")
        if frame.colorspace not in _CONVERTIBLE:
            frame.colorspace = _BT2020  # the nearest to most of the rare ones; luma is the same in any case

    def photo(self, max_side: int = MAX_SIDE, box: Box | None = None) -> Photo:
        """Return the frame upright and with square pixels. Its `grey` needs no colour conversion."""
        return Photo(self, None, max_side, box, is_still=False)

    def position(self) -> tuple[float, float] | None:
        return None

    def sample(self, window: Box, size: Size, colour: bool) -> U8:
        stretch = self.size[0] / self._frame.width
        window = (window[0] / stretch, window[1], window[2] / stretch, window[3])
        try:
            return self._colours(window, size) if colour else self._luma(window, size)
        except av.FFmpegError as error:
            kind = self._frame.format.name
            raise InputError(f"{self._name} has pixels of a kind that cannot be read ({kind}).") from error

    def held(self, reduction: float) -> "Frame":
        return self

    def _colours(self, window: Box, size: Size) -> U8:
        frame = self._frame
        if self._is_ycgco:
            return _from_ycgco(frame, window, size)
        if frame.format.name in HALF_CHROMA and 4 * math.prod(size) <= frame.width * frame.height:
            return _reduced_colours(frame, window, size)
        return pixels.reduce(frame.to_ndarray(format="rgb24"), size, window)  # type: ignore[arg-type]

    def _luma(self, window: Box, size: Size) -> U8:
        frame = self._frame
        if frame.format.name not in _LUMA_FIRST:
            return pixels.reduce(frame.to_ndarray(format="gray"), size, window)  # type: ignore[arg-type]
        small = pixels.reduce(plane_of(frame, 0), size, window)
        if frame.color_range == FULL_RANGE:
            return small
        return cv2.addWeighted(small, 255 / 219, small, 0, -16 * 255 / 219)  # type: ignore[return-value]


def plane_of(frame: av.VideoFrame, number: int) -> U8:
    """Return a plane of 8-bit samples, without copying it."""
    plane = frame.planes[number]
    return np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore[arg-type]


def _orientation(frame: av.VideoFrame) -> int:
    """Read the display matrix, whose `rotation` alone takes a mirror image for a half turn."""
    try:
        # Not `frame.side_data`, which makes a cycle, so that frames would wait for the garbage collector.
        matrix = SideDataContainer(frame).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    except ValueError:  # the frame also has data of a kind that is newer than PyAV
        return _ORIENTATIONS[round(frame.rotation / 90) % 4]
    if matrix is None:
        return 1
    x_to_x, x_to_y, y_to_x, y_to_y = struct.unpack_from("2i4x2i", bytes(matrix))
    if abs(x_to_y) > abs(x_to_x):
        return pixels.orientation_of(True, y_to_x < 0, x_to_y < 0)
    return pixels.orientation_of(False, x_to_x < 0, y_to_y < 0)


def _reduced_colours(frame: av.VideoFrame, window: Box, size: Size) -> U8:
    """Reduce the planes first, so that there is less to convert."""
    half = (window[0] / 2, window[1] / 2, window[2] / 2, window[3] / 2)
    planes = [pixels.reduce(plane_of(frame, n), size, part) for n, part in enumerate([window, half, half])]
    small = av.VideoFrame.from_ndarray(np.stack(planes), "yuv444p")
    small.colorspace, small.color_range = frame.colorspace, frame.color_range
    return np.ascontiguousarray(small.to_ndarray(format="rgb24"), np.uint8)


def _from_ycgco(frame: av.VideoFrame, window: Box, size: Size) -> U8:
    """No other matrix comes near this one's colours."""
    whole = frame.reformat(format="yuv444p")
    planes = np.dstack([pixels.reduce(plane_of(whole, number), size, window) for number in range(3)])
    black, span = (0, 255) if whole.color_range == FULL_RANGE else (16, 219)
    rgb = (planes - np.array([black, 128, 128])) @ _RGB_FROM_YCGCO.T * (255 / span)
    return rgb.round().clip(0, 255).astype(np.uint8)
