"""A small grey picture in a given number of bytes, for a match that features alone cannot confirm."""

import bisect
import functools
import io
import math

from PIL import Image

from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.media import pixels
from seenit.media.formats import MIN_SIDE, decoding
from seenit.media.photos import MAX_SIDE, Photo, read_photo

_SIDE_PER_ROOT_BYTE = 400 / math.sqrt(4000)  # a larger picture in the same bytes verifies no better
_QUALITIES = range(60, -1, -4)
_FORMATS = ("AVIF", "WEBP", "JPEG")  # a device may lack an encoder for the first
_NAME = "The packet's picture"


def encode_picture(grey: U8, budget: int) -> bytes | None:
    """Return the best AVIF that fits `budget` bytes, or None if none does or the picture is too narrow."""
    size = pixels.fit(grey.shape[::-1], min(round(_SIDE_PER_ROOT_BYTE * math.sqrt(budget)), MAX_SIDE))
    image = Image.fromarray(pixels.reduce(grey, size))
    if min(image.size) < MIN_SIDE:
        return None

    @functools.cache
    def encoded(quality: int) -> bytes:
        image.save(file := io.BytesIO(), "AVIF", quality=quality, speed=8, max_threads=1)
        return file.getvalue()

    first = bisect.bisect_left(_QUALITIES, True, key=lambda quality: len(encoded(quality)) <= budget)
    return encoded(_QUALITIES[first]) if first < len(_QUALITIES) else None


def decode_picture(data: bytes) -> Photo:
    """Read a picture, or raise `InputError`. A few bytes may claim any size, so that is checked first."""
    with decoding(_NAME, "AVIF, WebP or JPEG"):
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    if max(image.size) > MAX_SIDE:
        raise InputError(f"{_NAME} may have {MAX_SIDE} pixels a side, not {max(image.size):,}.")
    return read_photo(image)
