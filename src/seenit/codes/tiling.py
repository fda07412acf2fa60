"""Which overlapping parts of a large picture, or of a page, get views of their own."""

import math
from dataclasses import dataclass

from seenit.media.photos import MAX_SIDE
from seenit.media.pixels import Size

Region = tuple[int, int, int, int]  # x, y, width, height

_REACH = 3  # a view finds parts down to this fraction of its side
_LEAST_TILE = 256  # pixels: a smaller one would show nothing more
_OVERLAP = 1 / 6  # of a tile, so that most of its smallest part lies in one
_STRETCH = 1.15  # a tile may grow by this much, to save a row or a column
_THIN = 3  # a picture that is this many times as long as it is wide is seldom seen whole
_BAND, _BAND_OVERLAP = 0.6, 0.15  # of a page's shorter side


@dataclass(frozen=True)
class Tiling:
    """Tiles of one size, spread evenly so that they cover a picture and overlap by at least `overlap`."""

    size: Size  # of the picture
    tile: Size
    overlap: float

    @classmethod
    def of_squares(cls, size: Size, side: float, overlap: float) -> "Tiling":
        width, height = (whole if whole <= _STRETCH * side else round(side) for whole in size)
        return cls(size, (width, height), overlap)

    @property
    def reduction(self) -> float:
        """By how much a tile is reduced when it is described."""
        return max(1, max(self.tile) / MAX_SIDE)

    @property
    def regions(self) -> list[Region]:
        lefts, tops = (self._starts(whole, side) for whole, side in zip(self.size, self.tile, strict=True))
        return [(left, top, *self.tile) for top in tops for left in lefts]

    def _starts(self, whole: int, side: int) -> list[int]:
        steps = math.ceil((whole - side) / (side - self.overlap)) if whole > side else 0
        return [round(step * (whole - side) / max(steps, 1)) for step in range(steps + 1)]


def tilings_of(size: Size, detail: int | None = None, is_page: bool = False) -> list[Tiling]:
    """Return the levels below the whole picture, coarsest first. Parts of `detail` pixels must be found."""
    longer, shorter = max(size), min(size)
    finest = longer if detail is None else max(_REACH * detail, _LEAST_TILE)
    if longer >= _THIN * shorter:
        finest = min(finest, max(2 * shorter, MAX_SIDE))
    if is_page and finest >= shorter and longer < _THIN * shorter:
        return [_bands(size)]
    if _STRETCH * finest >= longer:
        return []
    count = math.ceil(math.log(longer / finest, _STRETCH * _REACH))
    sides = (longer * (finest / longer) ** (level / count) for level in range(1, count + 1))
    return [Tiling.of_squares(size, side, _OVERLAP * side) for side in sides]


def _bands(size: Size) -> Tiling:
    """Three strips across a usual page. They have the pixels, and the features, that a paragraph needs."""
    width, height = size
    across = min(width, height, round(0.75 * max(size)))
    along = round(_BAND * across)
    return Tiling(size, (across, along) if height >= width else (along, across), _BAND_OVERLAP * across)


def suggested_detail(size: Size) -> int:
    """Return a round figure near a tenth of the longer side."""
    return int(float(f"{max(size) / 10:.1g}"))
