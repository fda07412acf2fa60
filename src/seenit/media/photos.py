"""Photos as a viewer shows them, decoded no larger and in no more colour than is asked for."""

import contextlib
import io
import math
import os
from collections.abc import Iterator
from typing import BinaryIO, cast

import cv2
import numpy as np
from PIL import Image

from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.media import exif, pixels
from seenit.media.files import UNNAMED, path_text, unreadable
from seenit.media.formats import HEAD_BYTES, MIN_SIDE, check_missing, decoded, identify, opened
from seenit.media.heif import missing_share
from seenit.media.locating import content_of, is_file_object
from seenit.media.moments import Moment
from seenit.media.pages import Pages, pdf_pages, tiff_pages
from seenit.media.pictures import Decoded, Jpeg, StoredPicture, from_decoder
from seenit.media.pixels import Box, Size
from seenit.media.virtual import VirtualPath, open_file

__all__ = ["Box", "Photo", "PhotoSource", "open_pages", "read_photo", "thumbnail"]

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_SIDE = 640  # pixels: the size at which pictures are described
_PAGE_SIDE = 2048  # and at which a page is held, when it is read as a photo


class Photo:
    """An upright, reduced picture. Pixels are decoded when first used, which may raise `InputError`.

    To get grey and colour from one decode, use `rgb` before `grey`.
    """

    name: str | None  # the file's path
    size: Size  # of the full upright picture
    region: Box  # the part of the full picture that the pixels cover
    is_still: bool  # false for one of a run of frames

    def __init__(
        self, stored: StoredPicture, name: str | None, max_side: int, box: Box | None, is_still: bool = True
    ) -> None:
        self._stored = stored
        self.name, self.is_still = name, is_still
        self.size = pixels.turned_size(stored.size, stored.orientation)
        self.region = (0, 0, *self.size) if box is None else clipped_box(box, self.size)
        self._reduced_size = pixels.fit(self.region[2:], max_side)
        # Not `cached_property`, which before Python 3.12 would make all threads decode in turn.
        self._grey: U8 | None = None
        self._colour: tuple[U8, U8 | None] | None = None

    @property
    def grey(self) -> U8:
        """(h, w) luma."""
        if self._grey is None:
            luma_only = self._colour is None and self._stored.has_luma
            picture = self._sample(colour=False) if luma_only else self._flattened()[0]
            self._grey = picture if picture.ndim == 2 else cast(U8, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        return self._grey

    @property
    def rgb(self) -> U8:
        """(h, w, 3), with any transparency laid on a contrasting background."""
        picture = self._flattened()[0]
        return picture if picture.ndim == 3 else cast(U8, cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB))

    @property
    def alpha(self) -> U8 | None:
        """(h, w) opacity, or None for an opaque picture."""
        return None if self._stored.has_luma else self._flattened()[1]

    @property
    def position(self) -> tuple[float, float] | None:
        """Latitude and longitude from EXIF, in degrees."""
        return self._stored.position()

    def with_side(self, max_side: int) -> "Photo":
        """Return the same region, reduced to another size."""
        return self.part(self.region, max_side)

    def at_side(self, side: int) -> "Photo":
        """`with_side`, but a smaller region is enlarged."""
        photo = self.with_side(side)
        photo._reduced_size = pixels.fit(self.region[2:], side, pixels.MOST_GAIN)
        return photo

    def part(self, box: Box, max_side: int = MAX_SIDE) -> "Photo":
        """Return another region of the same picture."""
        return Photo(self._stored, self.name, max_side, box, self.is_still)

    def held(self, reduction: float) -> "Photo":
        """Return the photo decoded once, for many parts that are each reduced about this much, or more."""
        return Photo(
            self._stored.held(reduction), self.name, max(self._reduced_size), self.region, self.is_still
        )

    def _flattened(self) -> tuple[U8, U8 | None]:
        if self._colour is None:
            picture = self._sample(colour=True)
            self._colour = pixels.flatten(picture) if picture.shape[2:] == (4,) else (picture, None)
        return self._colour

    def _sample(self, colour: bool) -> U8:
        """Reduce first, so that there is less to turn upright."""
        orientation = self._stored.orientation
        window = pixels.stored_box(self.region, self.size, orientation)
        size = pixels.turned_size(self._reduced_size, orientation)
        return pixels.upright(self._stored.sample(window, size, colour), orientation)


def read_photo(source: PhotoSource, max_side: int = MAX_SIDE, box: Box | None = None) -> Photo:
    """Open a file, its bytes, a Pillow image, a grey, RGB or RGBA array, or a moment (`clip.mp4@12.5`).

    The pixels cover `box`, or the whole picture, and are reduced to at most `max_side` a side. Of a document
    or an animation, this is the first page or frame.
    """
    with open_pages(source) as pages:
        stored = pages.read(0)
        if pages.is_document:  # its file is about to be closed
            stored = stored.held(max(stored.size) / _PAGE_SIDE)
        return Photo(stored, path_text(source), max_side, box)


@contextlib.contextmanager
def open_pages(source: PhotoSource) -> Iterator[Pages]:
    """Open what `read_photo` does, for all its pages."""
    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            name = os.fspath(source)
            if not isinstance(source, VirtualPath) and (moment := Moment.named(name)):
                pages = _one_page(Decoded(frame_pixels(moment), name))
            else:
                try:
                    pages = _pages(stack.enter_context(open_file(source)), name, stack)
                except OSError as error:
                    raise unreadable(name, error) from error
        elif isinstance(source, bytes | bytearray | memoryview):
            pages = _pages(io.BytesIO(source), UNNAMED, stack)
        elif is_file_object(source) and isinstance(content := content_of(source), bytes):
            pages = _pages(io.BytesIO(content), UNNAMED, stack)
        elif isinstance(source, Image.Image | np.ndarray):
            orientation = exif.orientation(source) if isinstance(source, Image.Image) else 1
            pages = _one_page(Decoded(source, UNNAMED, orientation))
        else:
            kind = type(source).__name__
            raise InputError(
                f"A photo is a path, an open file, bytes, a Pillow image or an array, not {kind}."
            )
        yield pages


def frame_pixels(moment: Moment) -> U8:
    """Return the (h, w, 3) frame of a video file at its full size."""
    from seenit.media.video import Video

    with Video(moment.video if isinstance(moment.video, os.PathLike) else str(moment.video)) as video:
        frame = video.frame_at(moment.time_s)
        return frame.photo(max(frame.size)).rgb


def thumbnail(photo: Photo, max_side: int = 256, quality: int = 78) -> bytes:
    """Return a small JPEG of the photo."""
    rgb = photo.rgb
    small = pixels.reduce(rgb, pixels.fit((rgb.shape[1], rgb.shape[0]), max_side))
    _, jpeg = cv2.imencode(
        ".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality]
    )
    return jpeg.tobytes()


def _pages(file: BinaryIO, name: str, stack: contextlib.ExitStack) -> Pages:
    head = file.read(HEAD_BYTES)
    kind = identify(head, name)  # before reading on, as what is no photo may be huge
    if not file.seekable():
        file = io.BytesIO(head + file.read())
    if kind == "PDF":
        return stack.enter_context(pdf_pages(file, name))
    return tiff_pages(file, name) if kind == "TIFF" else _one_page(_stored(file, kind, name))


def _one_page(stored: StoredPicture) -> Pages:
    return Pages(1, lambda _: stored)


def _stored(file: BinaryIO, kind: str, name: str) -> StoredPicture:
    file.seek(0)
    if kind == "JPEG":
        return Jpeg(file.read(), name)
    if kind in ("HEIC", "AVIF"):  # their decoders leave a missing tile blank, without a word
        file = io.BytesIO(data := file.read())
        check_missing(missing_share(data), name)
    image = opened(file, kind, name)
    if kind == "HEIC" and "tiling" in image.info:
        from seenit.media.tiles import Tiled

        with contextlib.suppress(Exception):  # libheif reads the unusual files, and names any damage
            return Tiled(data, image)
    orientation = exif.orientation(image)
    return from_decoder(decoded(image, kind, name), name, orientation)


def clipped_box(box: Box, size: Size) -> Box:
    """Return the whole pixels of `box` that lie inside the picture."""
    is_list = hasattr(box, "__len__") and not isinstance(box, str | bytes | bytearray)
    if not is_list or any(isinstance(each, bool) or not hasattr(each, "__float__") for each in box):
        raise InputError(f"A box is four numbers, X,Y,W,H in pixels, not {box!r:.80}.")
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
