"""From two aligned pictures to what the change detector reads: 32 cues a cell, each of about unit size.

Cues are relative to the cells that plainly agree, so that the light, a colour cast and blur fall away.
"""

import numpy as np

from seenit.features.geometry import local_affine
from seenit.jit.arrays import F32, F64
from seenit.jit.kernels import kernel
from seenit.verify.cells import (
    BLUE,
    COARSE,
    CONTRAST,
    FINE,
    FLOW_X,
    FLOW_Y,
    GRAIN,
    GRAIN_CONTRAST,
    GREEN,
    ITEM,
    RED,
    SEEN,
    STRICT,
    TONE,
    VISIBLE,
    smooth,
)

CUES = (
    *("visible", "strict", "fine", "medium", "coarse"),
    *("item_detail", "seen_detail", "contrast_ratio", "agreeing", "disagreeing", "other_grain"),
    *("tone_error", "tone", "flow"),
    *(
        "item_saturation",
        "seen_saturation",
        "hue_clash",
        "colour_error",
        "raw_colour_error",
        "red",
        "same_grain",
    ),
    *("pairs", "pairs_nearby", "item_centre", "query_centre"),
    *("level", "item_colourful", "seen_colourful", "cast", "resolution", "negative", "evidence"),
)
N_CUES = len(CUES)
_DETAIL, _GRAIN = 6.0, 1.5  # the contrast and the gradient, in tones, at which a cell is half detailed


@kernel(fastmath=True)
def cues_of(cells: F32, pairs: F32, unit_from_grid: F64, whole: F32) -> F32:
    """Return (32, rows, columns) cues, which are 0 where a cell is not visible.

    `pairs` is (M, 3): x and y in the grid, and agreement. `unit_from_grid` is (2, 3, 3), and takes the grid
    to the item and to the query, each from -1 to 1. `whole` has the last three cues.
    """
    _, rows, columns = cells.shape
    cues, paired = np.zeros((N_CUES, rows, columns), np.float32), np.zeros((2, rows, columns), np.float32)
    for pair in range(len(pairs)):
        if 0 <= pairs[pair, 0] < columns and 0 <= pairs[pair, 1] < rows:
            row, column = int(pairs[pair, 1]), int(pairs[pair, 0])
            paired[0, row, column] = min(paired[0, row, column] + pairs[pair, 2], 1.5)
            paired[1, row, column] = min(paired[0, row, column], 1)
    smooth(paired[1:], 1.5)
    gain = _contrast_gain(cells)
    level, item_tone, seen_tone, item_mean, seen_mean, vividness, item_colour, seen_colour = _common_ground(
        cells, paired[1], gain
    )
    for row in range(rows):
        for column in range(columns):
            cell, cue = cells[:, row, column], cues[:, row, column]
            if not cell[VISIBLE]:
                continue
            item_detail, seen_detail = _details(cell, gain)
            both, a, b = min(item_detail, seen_detail), _chroma(cell, ITEM), _chroma(cell, SEEN)
            for plane in range(COARSE + 1):
                cue[plane] = cell[plane]
            cue[5], cue[6] = item_detail, seen_detail
            cue[7] = _clamp(np.log((cell[SEEN + CONTRAST] / gain + 2) / (cell[ITEM + CONTRAST] + 2)))
            cue[8], cue[9] = _goodness(cell) * both, 2 * (1 - max(cell[STRICT], cell[FINE])) * both
            cue[10], cue[20] = _grain(cell, gain)
            cue[11] = _clamp(((cell[SEEN + TONE] - seen_tone) / gain - cell[ITEM + TONE] + item_tone) / 60)
            cue[12], cue[13] = (
                cell[ITEM + TONE] / 128 - 1,
                _clamp(3 * _length(complex(cell[FLOW_X], cell[FLOW_Y]))),
            )
            cue[14], cue[15] = _clamp(4 * _length(a)), _clamp(4 * _length(b))
            cue[16] = _clamp(4 * np.sqrt(max(_length(a) * _length(b) - (b * a.conjugate()).real, 0)))
            cue[17] = _clamp(8 * _length(b - seen_mean - vividness * (a - item_mean)))
            cue[18], cue[19] = _clamp(4 * _length(b - a)), 3 * b.real
            cue[21], cue[22] = paired[0, row, column], 3 * paired[1, row, column]
            for picture in range(2):
                x, y, _, _, _, _ = local_affine(unit_from_grid[picture], column + 0.5, row + 0.5)
                cue[23 + picture] = max(1.2 - 2 * max(abs(x), abs(y)), 0)
            cue[25], cue[26], cue[27] = (
                _clamp(8 * (level - 0.85)),
                min(10 * item_colour, 1),
                min(10 * seen_colour, 1),
            )
            cue[28] = _clamp(4 * _length(seen_mean - vividness * item_mean))
            cue[29], cue[30], cue[31] = whole[0], whole[1], whole[2]
    return cues


@kernel(fastmath=True, borrows=True)
def _contrast_gain(cells: F32) -> float:
    """Return how much more contrast the query has than the item, where they agree."""
    total, logs = 1e-3, 0.0
    for row in range(cells.shape[1]):
        for column in range(cells.shape[2]):
            cell = cells[:, row, column]
            contrast = cell[ITEM + CONTRAST]
            weight = cell[VISIBLE] * (_goodness(cell) * contrast / (contrast + 8) + 1e-4)
            total, logs = total + weight, logs + weight * np.log((cell[SEEN + CONTRAST] + 1) / (contrast + 1))
    return np.exp(logs / total)


@kernel(fastmath=True, borrows=True)
def _common_ground(
    cells: F32, nearby: F32, gain: float
) -> tuple[float, float, float, complex, complex, float, float, float]:
    """Average over the agreeing cells near pairs.

    Return their correlation; each picture's tone; each one's chroma; how much more the query's chroma varies;
    and each one's saturation.
    """
    total, level, item_tone, seen_tone, item_squares, seen_squares, products = (
        1e-9,
        0.0,
        0.0,
        0.0,
        0.0,
        0.0,
        0.0,
    )
    item_mean = seen_mean = 0j
    for row in range(cells.shape[1]):
        for column in range(cells.shape[2]):
            cell = cells[:, row, column]
            weight = cell[VISIBLE] * (
                _goodness(cell) * min(_details(cell, gain)) * (nearby[row, column] + 0.02) + 1e-6
            )
            a, b = _chroma(cell, ITEM), _chroma(cell, SEEN)
            total, level = total + weight, level + weight * max(cell[STRICT], cell[FINE])
            item_tone, seen_tone = (
                item_tone + weight * cell[ITEM + TONE],
                seen_tone + weight * cell[SEEN + TONE],
            )
            item_mean, seen_mean = item_mean + weight * a, seen_mean + weight * b
            item_squares += weight * (a * a.conjugate()).real
            seen_squares += weight * (b * b.conjugate()).real
            products += weight * (b * a.conjugate()).real
    share = 1 / total
    item_mean, seen_mean = item_mean * share, seen_mean * share
    covariance = products * share - (seen_mean * item_mean.conjugate()).real
    vividness = (covariance + 1e-3) / (item_squares * share - _length(item_mean) ** 2 + 1e-3)
    return (
        level * share,
        item_tone * share,
        seen_tone * share,
        item_mean,
        seen_mean,
        min(max(vividness, 0.4), 1.6),
        np.sqrt(item_squares * share),
        np.sqrt(seen_squares * share),
    )


@kernel(inline=True, borrows=True)
def _goodness(cell: F32) -> float:
    return min(max((cell[STRICT] - 0.5) / 0.35, 0), 1)


@kernel(inline=True, borrows=True)
def _details(cell: F32, gain: float) -> tuple[float, float]:
    item, seen = cell[ITEM + CONTRAST] ** 2, cell[SEEN + CONTRAST] ** 2
    return item / (item + _DETAIL**2), seen / (seen + (_DETAIL * gain) ** 2 + 1)


@kernel(inline=True, borrows=True)
def _grain(cell: F32, gain: float) -> tuple[float, float]:
    """Return how far the gradients differ along the worse axis, and agree along it, where both have some."""
    other, same = 0.0, 1.0
    for axis in range(2):
        weaker = min(cell[GRAIN_CONTRAST + axis], cell[GRAIN_CONTRAST + 2 + axis] / gain) ** 2
        detail = weaker / (weaker + _GRAIN**2)
        other, same = max(other, detail * (1 - cell[GRAIN + axis])), min(same, detail * cell[GRAIN + axis])
    return _clamp(2 * other), same


@kernel(inline=True, borrows=True)
def _chroma(cell: F32, first: int) -> complex:
    """Return opponent chromaticity: its angle is the hue, and its length the saturation, less in the dark."""
    red, green, blue = cell[first + RED], cell[first + GREEN], cell[first + BLUE]
    return complex(2 * red - green - blue, 3**0.5 * (green - blue)) * (1 / (red + green + blue + 60))


@kernel(inline=True)
def _length(value: complex) -> float:
    return np.sqrt(value.real**2 + value.imag**2)


@kernel(inline=True)
def _clamp(value: float) -> float:
    return min(max(value, -2), 2)
