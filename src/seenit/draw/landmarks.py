"""The patches of a photo on which a landmark codebook's words fired."""

from dataclasses import replace

import cv2
import numpy as np

from seenit.draw.canvas import BACKGROUND, MARGIN, MUTED, Canvas, accent, scaled_to
from seenit.draw.results import Thumbnails, draw_result, read_scaled
from seenit.draw.wording import cost_of
from seenit.jit.arrays import U8
from seenit.landmarks.records import LandmarkResult, Patch
from seenit.media.photos import PhotoSource

_TILE, _GAP = 56, 6
_ROWS = 2
_CIRCLE = np.column_stack([wave(np.linspace(0, 2 * np.pi, 32)) for wave in (np.cos, np.sin)])


def draw_patches(query: PhotoSource, result: LandmarkResult, thumbnails: Thumbnails, side: int = 800) -> U8:
    """Ring the patches in the query, a colour a word, and enlarge the weightiest below its answer."""
    picture, scale = read_scaled(query, side)
    ringed = Canvas(picture.shape[1], picture.shape[0])
    ringed.paste((picture * 0.75).astype(np.uint8), 0, 0)
    colours = {
        word: accent(n) for n, word in enumerate(dict.fromkeys(patch.word for patch in result.patches))
    }
    for patch in reversed(result.patches):
        ring = scale * (_CIRCLE * patch.radius + (patch.x, patch.y))
        ringed.line(ring, BACKGROUND, 3, closed=True)
        ringed.line(ring, colours[patch.word], 1, closed=True)
    hits = tuple(replace(hit, outline=None) for hit in result.hits[:3])
    above = draw_result(ringed.pixels, replace(result, hits=hits), thumbnails, side=side)
    canvas = Canvas(above.shape[1], above.shape[0] + 28 + _ROWS * (_TILE + _GAP) + MARGIN)
    canvas.paste(above, 0, 0)
    canvas.text(f"Where the codebook's words fired. {cost_of(result)}.", MARGIN, len(above) + 12, 14, MUTED)
    columns = (above.shape[1] - 2 * MARGIN + _GAP) // (_TILE + _GAP)
    for number, patch in enumerate(result.patches[: _ROWS * columns]):
        row, column = divmod(number, columns)
        x, y = MARGIN + column * (_TILE + _GAP), len(above) + 28 + row * (_TILE + _GAP)
        canvas.rounded(x, y, _TILE, _TILE, 2, colours[patch.word])
        canvas.paste(_cut(picture, patch, scale), x + 2, y + 2)
    return canvas.pixels


def _cut(picture: U8, patch: Patch, scale: float) -> U8:
    width = max(2, round(2 * patch.radius * scale))
    square = cv2.getRectSubPix(picture, (width, width), (patch.x * scale, patch.y * scale))
    return scaled_to(np.asarray(square, np.uint8), _TILE - 4, _TILE - 4)
