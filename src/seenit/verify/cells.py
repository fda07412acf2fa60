"""Laying one picture on another, and comparing them cell by cell.

A homography is right only for a flat thing, so the rest of the alignment comes from block matching, coarse
to fine. That flow is smoothed: it follows a bend or some depth, and cannot hide a different word.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.features.blobs import parabola_peak
from seenit.features.geometry import local_affine, scaling
from seenit.features.patches import sample_patches
from seenit.features.pyramid import Pyramid
from seenit.jit.arrays import F32, F64, I64, U8, aligned_floats, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, load, splat, sqrt, store
from seenit.media.photos import Box

# The planes of a comparison. Correlations are zero-normalised; `STRICT` is the one that allows no slip.
VISIBLE, STRICT, FINE, MEDIUM, COARSE, FLOW_X, FLOW_Y = range(7)
ITEM, SEEN = 7, 12  # each picture's five planes start here:
CONTRAST, TONE, RED, GREEN, BLUE = range(5)
GRAIN, GRAIN_CONTRAST = (
    17,
    19,
)  # along x and along y: the gradients' correlation; then their size in each picture
N_PLANES = 23

SAMPLES = 8  # across a cell
_REACH = 2  # samples by which a block is shifted, at most
_SHIFTS = 2 * _REACH + 1
_NOISE = 1.0  # variance of a blank patch, in squared tones
_SLIP_COST = 0.01  # correlation for each squared sample of shift, so that an edge does not slide along itself


@dataclass(frozen=True, eq=False)
class Appearance:
    """The pixels of a picture's `region`."""

    pyramid: Pyramid
    rgb: Annotated[U8, 3]  # (h, w, 3)
    region: Box

    @classmethod
    def of(cls, grey: U8, rgb: U8, size: tuple[int, int]) -> "Appearance":
        """Return that of a picture of `size`, from its thumbnail."""
        return cls(Pyramid.of(grey, (0, 0), max(size) / max(grey.shape)), rgb, (0, 0, size[0], size[1]))

    @property
    def pixel(self) -> float:
        """The side of one of these pixels, in those of the full picture."""
        return self.region[2] / self.rgb.shape[1]


@dataclass(frozen=True, eq=False)
class CellGrid:
    """Cells laid over an item. The one in row r and column c has its corner at (c, r) of the grid."""

    item_from_grid: Annotated[F64, 2]
    shape: tuple[int, int]  # rows and columns


def compare_cells(
    item: Appearance, seen: Appearance, seen_from_item: F64, grid: CellGrid, negative: bool
) -> F32:
    """Return the (N_PLANES, rows, columns) comparison. A `negative` has light and dark exchanged."""
    cells = np.zeros((N_PLANES, *grid.shape), np.float32)
    blocks = aligned_floats(2 * (SAMPLES + 2 * _REACH) ** 2 * WIDTH).reshape(2, -1)
    pictures = _for_kernel(item, grid.item_from_grid), _for_kernel(seen, seen_from_item @ grid.item_from_grid)
    _compare(pictures[0], pictures[1], -1.0 if negative else 1.0, blocks, cells)
    return cells


Sampled = tuple[F32, I64, U8, F64]  # a pyramid's pixels and octaves, the colours, and `pyramid_from_grid`


def _for_kernel(picture: Appearance, picture_from_grid: F64) -> Sampled:
    pyramid = picture.pyramid
    (x, y), zoom = pyramid.origin, pyramid.zoom
    pyramid_from_picture = scaling(1 / zoom, 1 / zoom, -x / zoom, -y / zoom)
    rgb = for_kernel(picture.rgb, np.uint8)
    return pyramid.pixels, pyramid.octaves, rgb, pyramid_from_picture @ picture_from_grid


@kernel
def _compare(item: Sampled, seen: Sampled, sign: float, blocks: F32, cells: F32) -> None:
    for plane, span, stride, reach in (
        (COARSE, 4, 2, 2),
        (MEDIUM, 2, 2, 2),
        (FINE, 1, 1, 1),
        (STRICT, 1, 1, 0),
    ):
        pulls = _match_blocks(item, seen, sign, span, stride, reach, blocks, plane, cells)
        if reach:
            smooth(pulls, 0.8 * span + 0.5)
            for row in range(cells.shape[1]):
                for column in range(cells.shape[2]):
                    for axis in range(2):
                        pull, weight = pulls[axis, row, column], pulls[2 + axis, row, column]
                        cells[FLOW_X + axis, row, column] += pull / (weight + 0.001)
    _sample_colours(item, 0.0, ITEM, cells)
    _sample_colours(seen, 1.0, SEEN, cells)


@kernel
def _match_blocks(
    item: Sampled,
    seen: Sampled,
    sign: float,
    span: int,
    stride: int,
    reach: int,
    blocks: F32,
    plane: int,
    cells: F32,
) -> F32:
    """Correlate blocks of `span` cells a side, one every `stride`, and write the best score into `plane`.

    Return (4, rows, columns): the weighted shifts along x and y, in cells, and their weights.
    """
    _, rows, columns = cells.shape
    across = (columns + stride - 1) // stride
    count = across * ((rows + stride - 1) // stride)
    pulls = np.zeros((4, rows, columns), np.float32)
    grain = np.zeros((N_PLANES - GRAIN, WIDTH), np.float32)
    frames, scores = np.empty((2, WIDTH, 6), np.float32), np.empty((_SHIFTS**2 + 4, WIDTH), np.float32)
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            block = min(first + lane, count - 1)
            top, left = block // across * stride, block % across * stride
            x = min(max(left + stride / 2, span / 2), columns - span / 2)  # a block stays on the item
            y = min(max(top + stride / 2, span / 2), rows - span / 2)
            _frame_at(item[3], x, y, frames[0, lane])
            row, column = min(int(y), rows - 1), min(int(x), columns - 1)
            _frame_at(
                seen[3], x + cells[FLOW_X, row, column], y + cells[FLOW_Y, row, column], frames[1, lane]
            )
        spacing = span / SAMPLES
        sample_patches(item[0], item[1], frames[0], np.int64(SAMPLES), spacing, blocks[0])
        sample_patches(seen[0], seen[1], frames[1], np.int64(SAMPLES + 2 * reach), spacing, blocks[1])
        _correlate(blocks[0], blocks[1], reach, sign, scores)
        if not reach:
            _correlate_gradients(blocks[0], blocks[1], sign, grain)
        for lane in range(min(WIDTH, count - first)):
            top, left = (first + lane) // across * stride, (first + lane) % across * stride
            best, dx, dy, sharp_x, sharp_y = _best_shift(scores, lane, reach)
            trust = max(best - 0.4, 0) ** 2
            for row in range(top, min(top + stride, rows)):
                for column in range(left, min(left + stride, columns)):
                    cells[plane, row, column] = best
                    pulls[2, row, column], pulls[3, row, column] = trust * sharp_x, trust * sharp_y
                    pulls[0, row, column] = trust * sharp_x * dx * spacing
                    pulls[1, row, column] = trust * sharp_y * dy * spacing
                    for at in range(len(grain)):
                        cells[GRAIN + at, row, column] = grain[at, lane]
                    for at in range(2):
                        cells[ITEM + at, row, column] = scores[_SHIFTS**2 + at, lane]
                        cells[SEEN + at, row, column] = scores[_SHIFTS**2 + 2 + at, lane]
    return pulls


@kernel(inline=True, borrows=True)
def _frame_at(homography: F64, x: float, y: float, frame: F32) -> None:
    frame[0], frame[1], frame[2], frame[4], frame[3], frame[5] = local_affine(homography, x, y)


@kernel(borrows=True)
def _correlate(item: F32, seen: F32, reach: int, sign: float, scores: F32) -> None:
    """Fill `scores` with a row for each shift, and then each picture's contrast and mean tone."""
    share, side, mean = splat(1 / SAMPLES**2), SAMPLES + 2 * reach, splat(0)
    for at in range(0, SAMPLES**2 * WIDTH, WIDTH):
        mean += load(item, at) * share
    variance = splat(0)
    for at in range(0, SAMPLES**2 * WIDTH, WIDTH):
        centred = load(item, at) - mean
        store(item, at, centred)
        variance += centred * centred * share
    store(scores, _SHIFTS**2 * WIDTH, sqrt(variance))
    store(scores, (_SHIFTS**2 + 1) * WIDTH, mean)
    for down in range(2 * reach + 1):
        for right in range(2 * reach + 1):
            total = squares = products = splat(0)
            for row in range(SAMPLES):
                for column in range(SAMPLES):
                    tone = load(seen, ((row + down) * side + column + right) * WIDTH) - splat(128)
                    total += tone
                    squares += tone * tone
                    products += tone * load(item, (row * SAMPLES + column) * WIDTH)
            seen_variance = max(squares * share - total * total * share * share, splat(0))
            spread = sqrt((variance + splat(_NOISE)) * (seen_variance + splat(_NOISE)))
            store(scores, (down * _SHIFTS + right) * WIDTH, splat(sign) * products * share / spread)
            if down == reach and right == reach:
                store(scores, (_SHIFTS**2 + 2) * WIDTH, sqrt(seen_variance))
                store(scores, (_SHIFTS**2 + 3) * WIDTH, splat(128) + splat(sign) * total * share)


@kernel(borrows=True)
def _correlate_gradients(item: F32, seen: F32, sign: float, grain: F32) -> None:
    """Any two lines of small type correlate well, as dark bands. Their gradients along the line do not."""
    share = splat(1 / (SAMPLES * (SAMPLES - 1)))
    for axis in range(2):
        step, other = (WIDTH, SAMPLES * WIDTH) if axis == 0 else (SAMPLES * WIDTH, WIDTH)
        products = item_squares = seen_squares = splat(0)
        for line in range(SAMPLES):
            for at in range(line * other, line * other + (SAMPLES - 1) * step, step):
                a, b = load(item, at + step) - load(item, at), load(seen, at + step) - load(seen, at)
                products += share * a * b
                item_squares += share * a * a
                seen_squares += share * b * b
        noise = splat(_NOISE / 8)
        store(
            grain,
            axis * WIDTH,
            splat(sign) * products / sqrt((item_squares + noise) * (seen_squares + noise)),
        )
        store(grain, (2 + axis) * WIDTH, sqrt(item_squares))
        store(grain, (4 + axis) * WIDTH, sqrt(seen_squares))


@kernel(inline=True, borrows=True)
def _best_shift(scores: F32, lane: int, reach: int) -> tuple[float, float, float, float, float]:
    """Return the best correlation, its shift in samples, and how sharp its peak is along x and along y."""
    x, y, most = 0, 0, -np.inf
    for down in range(2 * reach + 1):
        for right in range(2 * reach + 1):
            score = scores[down * _SHIFTS + right, lane]
            score -= _SLIP_COST * ((down - reach) ** 2 + (right - reach) ** 2)
            if score > most:
                x, y, most = right, down, score
    best = scores[y * _SHIFTS + x, lane]
    if not reach:
        return best, 0.0, 0.0, 0.0, 0.0
    # At the rim of the search the missing neighbour mirrors the other, which leaves the shift whole.
    left, right_score = (
        scores[y * _SHIFTS + abs(x - 1), lane],
        scores[y * _SHIFTS + 2 * reach - abs(2 * reach - x - 1), lane],
    )
    above, below = (
        scores[abs(y - 1) * _SHIFTS + x, lane],
        scores[(2 * reach - abs(2 * reach - y - 1)) * _SHIFTS + x, lane],
    )
    dx = x - reach + min(max(parabola_peak(left, best, right_score), -0.5), 0.5)
    dy = y - reach + min(max(parabola_peak(above, best, below), -0.5), 0.5)
    return best, dx, dy, max(2 * best - left - right_score, 0.0), max(2 * best - above - below, 0.0)


@kernel(fastmath=True)
def smooth(planes: F32, sigma: float) -> None:
    """Blur (N, rows, columns) planes in place with a Gaussian of `sigma` cells. Beyond the rim is zero."""
    _, rows, columns = planes.shape
    radius = int(2 * sigma + 0.5)
    taps, total = np.empty(2 * radius + 1, np.float32), 0.0
    for tap in range(len(taps)):
        taps[tap] = np.exp(-0.5 * ((tap - radius) / sigma) ** 2)
        total += taps[tap]
    pitch = columns + radius
    size = (rows * pitch + WIDTH - 1) // WIDTH * WIDTH
    margin = radius * pitch + WIDTH  # zeros all round let both passes run straight through the rows
    padded = np.zeros((2, size + 2 * margin), np.float32)
    for plane in range(len(planes)):
        padded[0] = 0
        for row in range(rows):
            for column in range(columns):
                padded[0, margin + row * pitch + column] = planes[plane, row, column]
        for source, step in ((0, pitch), (1, 1)):
            for at in range(margin, margin + size, WIDTH):
                blurred = splat(0)
                for tap in range(len(taps)):
                    blurred += splat(taps[tap]) * load(padded[source], at + (tap - radius) * step)
                store(padded[1 - source], at, blurred * splat(1 / total))
        for row in range(rows):
            for column in range(columns):
                planes[plane, row, column] = padded[0, margin + row * pitch + column]


@kernel(borrows=True)
def _sample_colours(picture: Sampled, flow: float, first: int, cells: F32) -> None:
    """Average each cell's colour from 4×4 pixels, and mark the cells that both pictures cover."""
    _, octaves, rgb, homography = picture
    height, width, _ = rgb.shape
    zoom = width / octaves[0, 1]  # a small picture's pyramid is enlarged
    for row in range(cells.shape[1]):
        for column in range(cells.shape[2]):
            x, y, xx, xy, yx, yy = local_affine(
                homography,
                column + 0.5 + flow * cells[FLOW_X, row, column],
                row + 0.5 + flow * cells[FLOW_Y, row, column],
            )
            red = green = blue = inside = 0
            for sample in range(16):
                u, v = (sample % 4 - 1.5) / 4, (sample // 4 - 1.5) / 4
                across, down = (x + xx * u + xy * v + 0.5) * zoom, (y + yx * u + yy * v + 0.5) * zoom
                if 0 <= across < width and 0 <= down < height:
                    red += rgb[int(down), int(across), 0]
                    green += rgb[int(down), int(across), 1]
                    blue += rgb[int(down), int(across), 2]
                    inside += 1
            cells[first + RED, row, column] = red / 16
            cells[first + GREEN, row, column] = green / 16
            cells[first + BLUE, row, column] = blue / 16
            covered = inside == 16 and xx * yy != xy * yx
            cells[VISIBLE, row, column] = covered and (first == ITEM or cells[VISIBLE, row, column] > 0)
