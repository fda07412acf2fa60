"""The Gaussian scale space of a grey picture."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.errors import LimitError
from seenit.jit.arrays import F32, I64, U8, aligned_floats, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes, load, splat, store

STEPS = 2  # levels per doubling of the blur
LEVELS = STEPS + 2  # an octave has one more at each end, for finding peaks across scale
FIRST_BLUR = 1.0  # standard deviation of an octave's first level, in that octave's pixels
_CAMERA_BLUR = 0.5
_SMALLEST_SIDE = 12
_TONES = (255 * ((np.arange(256) + 8) / 263) ** 0.6).astype(np.float32)  # lifts detail out of shadows
_MAX_FLOATS = 2**24  # patches are sampled at indices held in float32


@dataclass(frozen=True, eq=False)
class Pyramid:
    """Ever more blurred copies of a picture, halved in size at each octave.

    Pixel (x, y) of octave o has its centre at `origin + zoom * 2**o * (x, y)` in the full picture.
    """

    pixels: F32  # flat: octave after octave, each (LEVELS, height, stride), tones up to 255
    octaves: Annotated[I64, 2]  # (O, 4): start in `pixels`, width, height, stride
    origin: tuple[float, float]
    zoom: float

    @classmethod
    def of(cls, grey: U8, corner: tuple[float, float] = (0, 0), zoom: float = 1.0) -> "Pyramid":
        """Blur (h, w) `grey`, whose pixels are `zoom` wide and start at `corner` of the full picture."""
        height, width = grey.shape
        octaves: list[tuple[int, int, int, int]] = []
        end = 0
        while not octaves or min(width, height) >= _SMALLEST_SIDE:
            stride = -(-width // WIDTH) * WIDTH
            octaves.append((end, width, height, stride))
            end += LEVELS * height * stride
            width, height = (width + 1) // 2, (height + 1) // 2
        if end + 2 * octaves[0][3] > _MAX_FLOATS:
            raise LimitError(
                f"Reduce the {grey.shape[1]}×{grey.shape[0]} picture before extracting features."
            )
        pixels, table = aligned_floats(end + 2 * octaves[0][3]), np.array(octaves, np.int64)
        pixels[end:] = 0  # interpolation reads, with weight 0, a row past the last
        _build(for_kernel(grey, np.uint8), pixels, table, _TAPS, _RADII)
        return cls(pixels, table, (corner[0] + zoom / 2, corner[1] + zoom / 2), zoom)

    def level(self, octave: int, step: int) -> F32:
        """Return one (h, w) level, whose blur is `FIRST_BLUR * 2**(step / STEPS)` of its pixels."""
        start, width, height, stride = self.octaves[octave]
        return self.pixels[start + step * height * stride :][: height * stride].reshape(-1, stride)[:, :width]


def _gaussian_taps() -> tuple[F32, I64]:
    """Return the centre and one side of the filter that makes each level from the last, and its radius."""
    blurs = np.r_[_CAMERA_BLUR, FIRST_BLUR * 2 ** (np.arange(LEVELS) / STEPS)]
    sigmas = np.sqrt(np.diff(blurs**2))[:, None]
    radii = np.ceil(3 * sigmas).astype(np.int64)
    offsets = np.arange(WIDTH)
    taps = np.exp(-0.5 * (offsets / sigmas) ** 2) * (offsets <= radii)
    return (taps / (2 * taps.sum(1, keepdims=True) - 1)).astype(np.float32), radii.ravel()


_TAPS, _RADII = _gaussian_taps()


@kernel
def _build(grey: U8, pixels: F32, octaves: I64, taps: F32, radii: I64) -> None:
    row = np.zeros(octaves[0, 3] + 2 * WIDTH, np.float32)
    for octave in range(len(octaves)):
        start, width, height, stride = octaves[octave]
        size = height * stride
        if octave == 0:  # the unblurred picture borrows the second level's place
            for y in range(height):
                line, source = pixels[size + y * stride : size + (y + 1) * stride], grey[y]
                for x in range(width):
                    line[x] = _TONES[source[x]]
                line[width:] = 0
        for level in range(LEVELS):
            target = start + level * size
            if octave == 0 or level >= LEVELS - STEPS:
                previous = target - size if level else size
                _blur(pixels, previous, target, width, height, stride, taps[level], radii[level], row)
                continue
            above_stride = octaves[octave - 1, 3]
            above = octaves[octave - 1, 0] + (level + STEPS) * octaves[octave - 1, 2] * above_stride
            for y in range(height):
                line = pixels[target + y * stride : target + (y + 1) * stride]
                finer = pixels[above + 2 * y * above_stride :]
                for x in range(width):
                    line[x] = finer[2 * x]
                line[width:] = 0


@kernel(borrows=True)
def _blur(
    pixels: F32,
    source: int,
    target: int,
    width: int,
    height: int,
    stride: int,
    taps: F32,
    radius: int,
    row: F32,
) -> None:
    """Filter down the columns into `row`, then along it. Edge pixels repeat outwards.

    Four runs of a row are summed at once, to keep the CPU busy; at a row's end, some of them coincide.
    """
    last = stride - WIDTH
    for y in range(height):
        for first in range(0, stride, 4 * WIDTH):
            xs = first, min(first + WIDTH, last), min(first + 2 * WIDTH, last), min(first + 3 * WIDTH, last)
            sums = _weighted(pixels, source + y * stride, xs, taps[0])
            for tap in range(1, radius + 1):
                up, down = source + max(y - tap, 0) * stride, source + min(y + tap, height - 1) * stride
                sums = _plus_pair(sums, pixels, up, down, xs, taps[tap])
            _store_all(row, WIDTH, xs, sums)
        store(row, 0, splat(row[WIDTH]))
        store(row, WIDTH + width, splat(row[WIDTH + width - 1]))
        for first in range(0, stride, 4 * WIDTH):
            xs = first, min(first + WIDTH, last), min(first + 2 * WIDTH, last), min(first + 3 * WIDTH, last)
            sums = _weighted(row, WIDTH, xs, taps[0])
            for tap in range(1, radius + 1):
                sums = _plus_pair(sums, row, WIDTH - tap, WIDTH + tap, xs, taps[tap])
            _store_all(pixels, target + y * stride, xs, sums)


@kernel(inline=True)
def _weighted(array: F32, at: int, xs: tuple[int, ...], weight: float) -> tuple[Lanes, ...]:
    tap = splat(weight)
    return (
        tap * load(array, at + xs[0]),
        tap * load(array, at + xs[1]),
        tap * load(array, at + xs[2]),
        tap * load(array, at + xs[3]),
    )


@kernel(inline=True)
def _plus_pair(
    sums: tuple[Lanes, ...], array: F32, before: int, after: int, xs: tuple[int, ...], weight: float
) -> tuple[Lanes, ...]:
    tap = splat(weight)
    return (
        sums[0] + tap * (load(array, before + xs[0]) + load(array, after + xs[0])),
        sums[1] + tap * (load(array, before + xs[1]) + load(array, after + xs[1])),
        sums[2] + tap * (load(array, before + xs[2]) + load(array, after + xs[2])),
        sums[3] + tap * (load(array, before + xs[3]) + load(array, after + xs[3])),
    )


@kernel(inline=True)
def _store_all(array: F32, at: int, xs: tuple[int, ...], sums: tuple[Lanes, ...]) -> None:
    for run in range(4):
        store(array, at + xs[run], sums[run])
