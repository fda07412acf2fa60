"""Telling a copy of a picture from a look-alike, by laying one thumbnail on the other."""

from dataclasses import dataclass

import cv2
import numpy as np

from seenit.jit.arrays import F32, U8

_SKETCH_SIDE = 32
_PRINT_BLUR, _COLOUR_BLUR = 0.8, 1.5  # in pixels of each plane
# What saving again may change: some of the 255 levels anywhere, and a share of the contrast nearby.
_PRINT_NOISE = 6.5, 0.13
_RESIZED_PRINT_NOISE = 8.5, 0.22  # fine print also aliases differently at each size
_COLOUR_NOISE = 6.0, 0.2
# Noise is spread over all detail. So where the rest agrees very well, less is needed to stand out.
_DETAIL, _STANDS_OUT, _FAINTEST = 20.0, 6.0, 0.5
_GREY = 7.0  # the most colour that a grey part has
_TELLING_AREA = 0.0012  # of the picture: a search needs this much other print, or other colour


@dataclass(frozen=True)
class Difference:
    """The shares of a picture in which another differs by more than a copy would."""

    print: float
    colour: float
    hue: float  # the part of `colour` where neither picture is grey
    faint: bool  # a spot stands out from the noise, though perhaps too weakly to count in `print`

    @property
    def is_none(self) -> bool:
        return self.print == self.colour == 0 and not self.faint

    @property
    def is_telling(self) -> bool:
        """Whether a search can go by it. It lets a grey copy match, so a lack of colour does not count."""
        return max(self.print, self.hue) >= _TELLING_AREA


def decode(thumbnail: bytes) -> U8 | None:
    pixels = cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_COLOR)
    return None if pixels is None else np.asarray(pixels, np.uint8)


def sketch_of(pixels: U8) -> U8:
    """Return a few values by which to put many look-alikes in order."""
    return np.asarray(cv2.resize(pixels, (_SKETCH_SIDE,) * 2, interpolation=cv2.INTER_AREA), np.uint8).ravel()


def same_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Say whether one size is the other scaled, give or take rounding."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= 1.5 * max(*first, *second)


def difference(first: U8, second: U8, resized: bool) -> Difference:
    """Compare two decoded thumbnails pixel by pixel, so that a small change is not averaged away.

    `resized` says that they were made from pictures of different sizes.
    """
    height, width = np.minimum(first.shape[:2], second.shape[:2]).tolist()
    (print_a, colour_a), (print_b, colour_b) = (_planes(each, (width, height)) for each in (first, second))
    noise = _RESIZED_PRINT_NOISE if resized else _PRINT_NOISE
    change, contrast = _change(print_a, print_b, _PRINT_BLUR, noise)
    on_detail = change[contrast > _DETAIL]
    usual = float(np.percentile(on_detail, 98)) if on_detail.size else 1.0
    faint = bool(change.max() > max(_STANDS_OUT * usual, _FAINTEST))
    other_colour = _change(colour_a, colour_b, _COLOUR_BLUR, _COLOUR_NOISE)[0] > 1
    other_colour = other_colour[..., 0] | other_colour[..., 1]
    coloured = [np.hypot(each[..., 0], each[..., 1]) > _GREY for each in (colour_a, colour_b)]
    other_hue = other_colour & coloured[0] & coloured[1]
    return Difference(_share(change > 1), _share(other_colour), _share(other_hue), faint)


def _share(mask: np.ndarray) -> float:
    return int(np.count_nonzero(mask)) / mask.size


def _planes(pixels: U8, size: tuple[int, int]) -> tuple[F32, F32]:
    """Return the brightness at `size`, and the two planes of colour at half of it, as JPEG keeps them."""
    planes = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb).astype(np.float32)
    half = (size[0] + 1) // 2, (size[1] + 1) // 2
    brightness = cv2.resize(planes[..., 0], size, interpolation=cv2.INTER_AREA)
    colour = cv2.resize(planes, half, interpolation=cv2.INTER_AREA)[..., 1:]
    return np.asarray(brightness, np.float32), np.asarray(colour, np.float32) - 128


def _change(first: F32, second: F32, blur: float, noise: tuple[float, float]) -> tuple[F32, F32]:
    """Return each pixel's change as a multiple of what `noise` allows, and the contrast round it."""
    spread = cv2.morphologyEx((first + second) / 2, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    contrast = np.asarray(spread, np.float32)
    change = np.abs(cv2.GaussianBlur(first - second, (0, 0), blur)) / (noise[0] + noise[1] * contrast)
    return np.asarray(change, np.float32), contrast
