"""Photos as a viewer shows them, decoded no larger and in no more colour than is asked for."""

import io
import math
import os
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image

from seenit.arrays import U8
from seenit.errors import InputError
from seenit.media import exif, pixels
from seenit.media.files import unreadable
from seenit.media.formats import MIN_SIDE, Jpeg, check_size, decoding, open_photo
from seenit.media.pixels import Box, Size

__all__ = ["Box", "Photo", "PhotoSource", "read_photo", "thumbnail"]

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

_UNNAMED = "The picture"


class Photo:
    """An upright, reduced picture. Pixels are decoded when first used, which may raise `InputError`.

    To get grey and colour from one decode, use `rgb` before `grey`.
    """

    name: str | None  # the file's path
    size: Size  # of the full upright picture
    region: Box  # the part of the full picture that the pixels cover

    def __init__(self, stored: Jpeg | Image.Image | U8, name: str | None, max_side: int, box: Box | None):
        self._stored = stored
        self._tags = stored.header if isinstance(stored, Jpeg) else stored
        if isinstance(self._tags, np.ndarray):
            self._orientation, stored_size = 1, (self._tags.shape[1], self._tags.shape[0])
        else:
            self._orientation, stored_size = exif.orientation(self._tags), self._tags.size
        check_size(stored_size, name or _UNNAMED)
        self.name = name
        self.size = pixels.turned_size(stored_size, self._orientation)
        self.region = (0, 0, *self.size) if box is None else _clipped(box, self.size)
        self._reduced_size = pixels.fit(self.region[2:], max_side)
        # Not `cached_property`, which before Python 3.12 would make all threads decode in turn.
        self._grey: U8 | None = None
        self._colour: tuple[U8, U8 | None] | None = None

    @property
    def grey(self) -> U8:
        """(h, w) luma."""
        if self._grey is None:
            luma_only = self._colour is None and isinstance(self._stored, Jpeg)
            self._grey = _grey(self._decode(colour=False) if luma_only else self._flattened()[0])
        return self._grey

    @property
    def rgb(self) -> U8:
        """(h, w, 3), with any transparency laid on a contrasting background."""
        picture = self._flattened()[0]
        return picture if picture.ndim == 3 else cast(U8, cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB))

    @property
    def alpha(self) -> U8 | None:
        """(h, w) opacity, or None for an opaque picture."""
        return None if isinstance(self._stored, Jpeg) else self._flattened()[1]

    @property
    def position(self) -> tuple[float, float] | None:
        """Latitude and longitude from EXIF, in degrees."""
        return None if isinstance(self._tags, np.ndarray) else exif.position(self._tags)

    def _flattened(self) -> tuple[U8, U8 | None]:
        if self._colour is None:
            picture = self._decode(colour=True)
            self._colour = pixels.flatten(picture) if picture.shape[2:] == (4,) else (picture, None)
        return self._colour

    def _decode(self, colour: bool) -> U8:
        """Return the region, reduced and then turned upright: grey, RGB or premultiplied RGBA."""
        x, y, width, height = pixels.stored_box(self.region, self.size, self._orientation)
        size = pixels.turned_size(self._reduced_size, self._orientation)
        stored, step = self._stored, 1.0
        if isinstance(stored, Jpeg):
            stored, step = stored.decode(max(width, height) / max(size), colour)
        if isinstance(stored, Image.Image):
            with decoding(self.name or _UNNAMED, stored.format or "picture"):
                stored = pixels.from_image(stored)
        if stored.shape[2:] == (4,):  # or the colour under transparent pixels would bleed into the edges
            stored = cast(U8, cv2.cvtColor(stored, cv2.COLOR_RGBA2mRGBA))
        window = (x / step, y / step, width / step, height / step)
        return pixels.upright(pixels.reduce(stored, size, window), self._orientation)


def read_photo(source: PhotoSource, max_side: int = 640, box: Box | None = None) -> Photo:
    """Open a file, its bytes, a Pillow image, or a grey, RGB or RGBA array.

    The pixels cover `box`, or the whole picture, and are reduced to at most `max_side` a side.
    """
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        try:
            with Path(name).open("rb") as file:
                return Photo(open_photo(file, name), name, max_side, box)
        except OSError as error:
            raise unreadable(name, error) from error
    if isinstance(source, bytes | bytearray | memoryview):
        return Photo(open_photo(io.BytesIO(source), _UNNAMED), None, max_side, box)
    if isinstance(source, Image.Image):
        check_size(source.size, _UNNAMED)
        with decoding(_UNNAMED, source.format or "picture"):
            source.load()  # a TIFF turns itself upright as it loads
        return Photo(source, None, max_side, box)
    if isinstance(source, np.ndarray):
        return Photo(pixels.from_array(source), None, max_side, box)
    raise InputError(f"A photo is a path, bytes, a Pillow image or an array, not {type(source).__name__}.")


def thumbnail(photo: Photo, max_side: int = 256) -> bytes:
    """Return a small JPEG of the photo."""
    rgb = photo.rgb
    small = pixels.reduce(rgb, pixels.fit((rgb.shape[1], rgb.shape[0]), max_side))
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 78])
    return jpeg.tobytes()


def _grey(picture: U8) -> U8:
    # Copied, because Pillow's arrays are read-only, for which numba would compile every kernel again.
    return picture.copy() if picture.ndim == 2 else cast(U8, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))


def _clipped(box: Box, size: Size) -> Box:
    """Return the whole pixels of `box` that lie inside the picture."""
    if len(box) != 4 or not all(map(math.isfinite, box)) or min(box[2:]) <= 0:
        raise InputError(f"A box is X,Y,W,H in pixels, with W and H above zero, not {tuple(box)}.")
    x, y, width, height = box
    left, top = max(0, round(x)), max(0, round(y))
    right, bottom = round(min(size[0], x + width)), round(min(size[1], y + height))
    if min(right - left, bottom - top) < MIN_SIDE:
        raise InputError(
            f"The box {x:g},{y:g},{width:g},{height:g} must cover at least {MIN_SIDE}×{MIN_SIDE} pixels "
            f"of the picture, which is {size[0]}×{size[1]}."
        )
    return left, top, right - left, bottom - top
