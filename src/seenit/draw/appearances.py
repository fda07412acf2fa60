"""A contact sheet: the query, and the best keyframe of each appearance with the thing outlined."""

from collections.abc import Sequence

import numpy as np

from seenit.draw.canvas import CARD, MARGIN, MUTED, Canvas, accent, scaled_to, sheet
from seenit.draw.wording import details_of, name_of
from seenit.jit.arrays import U8
from seenit.records.results import Hit

TILE_WIDTH, TILE_HEIGHT = 336, 252  # of the room for a picture
_TITLE, _LINE = 35, 19  # the caption's heights
_COLUMNS = 4


def contact_sheet(query: U8, hits: Sequence[Hit], thumbnails: Sequence[U8]) -> U8:
    """Lay out the query and the hits: photos first, then each video's in order of time."""
    height = max(scaled_to(each, TILE_WIDTH, TILE_HEIGHT).shape[0] for each in thumbnails)
    lines = 2 if any(hit.query_start_s is not None for hit in hits) else 1  # a clip's hits have two times
    tiles = [_tile(scaled_to(query, TILE_WIDTH, height), height, "Query", [], lines)]
    order = sorted(zip(hits, thumbnails, strict=True), key=lambda pair: _place(pair[0]))
    for hit, thumbnail in order:
        details = details_of(hit).split(", ", lines - 1)
        tiles.append(_tile(_outlined(hit, thumbnail, height), height, name_of(hit), details, lines))
    return sheet(tiles, _COLUMNS)


def _place(hit: Hit) -> tuple[bool, bool, int, float]:
    return not hit.verified, hit.start_s is not None, hit.id, hit.start_s or 0


def _outlined(hit: Hit, thumbnail: U8, height: int) -> U8:
    picture = scaled_to(thumbnail, TILE_WIDTH, height)
    canvas = Canvas(picture.shape[1], picture.shape[0])
    canvas.paste(picture, 0, 0)
    if hit.outline_in_item and hit.item_size:
        corners = np.array(hit.outline_in_item) * picture.shape[1] / hit.item_size[0]
        canvas.dim_outside([corners])
        canvas.outline(corners, accent(0))
    return canvas.pixels


def _tile(picture: U8, height: int, title: str, details: list[str], lines: int) -> U8:
    caption = _TITLE + _LINE * lines
    canvas, left = Canvas(TILE_WIDTH + MARGIN, height + caption + MARGIN), MARGIN // 2
    canvas.rounded(left, 0, TILE_WIDTH, height + caption, 4, CARD)
    canvas.paste(picture, left + (TILE_WIDTH - picture.shape[1]) // 2, (height - picture.shape[0]) // 2)
    canvas.text(title, left + 10, height + 23, 16, bold=True)
    for number, line in enumerate(details):
        canvas.text(line, left + 10, height + 44 + _LINE * number, 14, MUTED)
    return canvas.pixels
