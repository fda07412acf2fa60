"""Pictures as they are stored, before they are cropped, reduced and turned upright."""

import io
import math
from collections.abc import Iterator
from typing import Protocol, cast

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from seenit.jit.arrays import U8
from seenit.media import exif, pixels
from seenit.media.formats import check_missing, check_size, decoding
from seenit.media.pixels import Box, Size

_STRIP_PIXELS = 250_000  # small enough to stay in the cache
_LARGE_PIXELS = 16 * _STRIP_PIXELS
_NEAR_ENOUGH = 1.1  # a tenth less resolution is worth a quarter of the memory
_END_MARKER = b"\xff\xd9"  # of a JPEG


class StoredPicture(Protocol):
    """A JPEG, a decoded picture or a frame of video."""

    size: Size  # before turning
    orientation: int  # as in EXIF
    has_luma: bool  # it is opaque, and grey alone is cheaper than colour

    def position(self) -> tuple[float, float] | None: ...

    def sample(self, window: Box, size: Size, colour: bool) -> U8:
        """Return `window` reduced to `size`, in a new array: grey, RGB or premultiplied RGBA."""

    def held(self, reduction: float) -> "StoredPicture":
        """Return the picture in memory, for many samples that each reduce it about this much, or more."""


class Decoded:
    """A picture that is already in memory."""

    has_luma = False

    def __init__(self, picture: Image.Image | np.ndarray, name: str, orientation: int = 1) -> None:
        self._image, self.orientation = None, orientation
        if isinstance(picture, Image.Image):
            check_size(picture.size, name)
            with decoding(name, picture.format or "picture"):
                self._image, picture = picture, pixels.from_image(picture)
        self._pixels = pixels.from_array(picture)
        self.size = (self._pixels.shape[1], self._pixels.shape[0])
        check_size(self.size, name)

    def position(self) -> tuple[float, float] | None:
        return None if self._image is None else exif.position(self._image)

    def sample(self, window: Box, size: Size, colour: bool) -> U8:
        part, window = pixels.cut(self._pixels, window)
        return pixels.reduce(_premultiplied(part), size, window)

    def held(self, reduction: float) -> StoredPicture:
        return self


class Large:
    """A decoded picture that is converted and reduced a strip at a time, and so is never copied whole."""

    has_luma = False

    def __init__(self, image: Image.Image, name: str, orientation: int) -> None:
        self._image, self._name = image, name
        self.size, self.orientation = image.size, orientation
        whole = self._strips((0, 0, *image.size), 1) if pixels.is_deep(image) else ()
        self._peak = max((pixels.peak_of(np.asarray(strip)) for strip in whole), default=None)

    def position(self) -> tuple[float, float] | None:
        return exif.position(self._image)

    def sample(self, window: Box, size: Size, colour: bool) -> U8:
        x, y, width, height = window
        step = 2 ** int(math.log2(max(1, min(width / size[0], height / size[1]))))
        covered = int(x), int(y), math.ceil(x + width) - int(x), math.ceil(y + height) - int(y)
        with decoding(self._name, self._image.format or "picture"):
            small = [
                pixels.reduce(
                    _premultiplied(pixels.from_image(strip, self._peak)),
                    (strip.width // step, strip.height // step),
                )
                for strip in self._strips(covered, step)
            ]
        return pixels.reduce(
            np.concatenate(small), size, (x % 1 / step, y % 1 / step, width / step, height / step)
        )

    def held(self, reduction: float) -> StoredPicture:
        return self

    def _strips(self, window: Box, step: int) -> Iterator[Image.Image]:
        """Cut up a window, leaving out what does not fill a square of `step` pixels a side."""
        x, y, width, height = map(int, window)
        right, bottom = x + width - width % step, y + height - height % step
        rows = step * math.ceil(_STRIP_PIXELS / width / step)
        return (self._image.crop((x, top, right, min(top + rows, bottom))) for top in range(y, bottom, rows))


class Reduced:
    """A picture of `size`, of which a smaller copy is at hand. Each pixel of that is `step` wide and high."""

    def __init__(self, copy: StoredPicture, size: Size, step: int | None = None) -> None:
        self._copy, self.size = copy, size
        self.orientation, self.has_luma = copy.orientation, copy.has_luma
        self._steps = step or size[0] / copy.size[0], step or size[1] / copy.size[1]

    def position(self) -> tuple[float, float] | None:
        return self._copy.position()

    def sample(self, window: Box, size: Size, colour: bool) -> U8:
        x, y, width, height = (value / step for value, step in zip(window, 2 * self._steps, strict=True))
        width, height = min(width, self._copy.size[0] - x), min(height, self._copy.size[1] - y)
        return self._copy.sample((x, y, width, height), size, colour)

    def held(self, reduction: float) -> StoredPicture:
        return self


def from_decoder(image: Image.Image, name: str, orientation: int) -> StoredPicture:
    return (Large if image.width * image.height > _LARGE_PIXELS else Decoded)(image, name, orientation)


def _premultiplied(picture: U8) -> U8:
    """Without this, the colour under transparent pixels would bleed into the edges."""
    return cast(U8, cv2.cvtColor(picture, cv2.COLOR_RGBA2mRGBA)) if picture.shape[2:] == (4,) else picture


class Jpeg:
    """A JPEG, which is decoded at a half, a quarter or an eighth of its size when that is enough."""

    has_luma = True

    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name = data, name
        self._header = self._open()
        self._undecoded = [self._header]
        self.size, self.orientation = self._header.size, exif.orientation(self._header)
        check_size(self.size, name)
        if data.rfind(_END_MARKER, self._header.fp.tell()) < 0:  # type: ignore[union-attr]
            # With an end marker it decodes. Zeros are what an unfinished download has in place of its end.
            self._data, self._undecoded = data.rstrip(b"\0") + _END_MARKER, []
            check_missing(self._blank_share(), name)

    def position(self) -> tuple[float, float] | None:
        return exif.position(self._header)

    def sample(self, window: Box, size: Size, colour: bool) -> U8:
        image, step = self._decoded(max(window[2:]) / max(size), colour)
        x, y, width, height = (value / step for value in window)
        if image.width * image.height > _LARGE_PIXELS:
            return Large(image, self._name, 1).sample((x, y, width, height), size, colour)
        with decoding(self._name, "JPEG"):
            return pixels.reduce(pixels.from_image(image), size, (x, y, width, height))

    def held(self, reduction: float) -> StoredPicture:
        image, step = self._decoded(reduction * _NEAR_ENOUGH, colour=True)
        return Reduced(Large(image, self._name, self.orientation), self.size, step)

    def _decoded(self, reduction: float, colour: bool) -> tuple[Image.Image, int]:
        """Return the picture reduced by no more than this, and by how much."""
        image = self._undecoded.pop() if self._undecoded else self._open()
        step = max(step for step in (1, 2, 4, 8) if step == 1 or step <= reduction)
        with decoding(self._name, "JPEG"):
            image.draft(None if colour else "L", (self.size[0] // step, self.size[1] // step))
            image.load()
        return image, round(max(self.size) / max(image.size))

    def _blank_share(self) -> float:
        """Return the share of the rows that have no data, which the decoder leaves mid-grey."""
        image = self._open()
        with decoding(self._name, "JPEG"):
            image.draft("L", (self.size[0] // 8, self.size[1] // 8))
            rows = np.asarray(image).reshape(image.height, -1)
        blank = (rows.min(1) >= 127) & (rows.max(1) <= 128)  # CMYK is stored inverted
        return float(np.logical_and.accumulate(blank[::-1]).mean())

    def _open(self) -> JpegImagePlugin.JpegImageFile:
        with decoding(self._name, "JPEG"):
            image = JpegImagePlugin.JpegImageFile(io.BytesIO(self._data))
        image.decodermaxblock = len(self._data)  # one call, so the GIL is released throughout
        return image
