"""The picture on a hit's card, which shows where the query lies on a page or in a large picture."""

from collections.abc import Callable

import numpy as np

from seenit.draw.canvas import CARD, Canvas, Colour, scaled_to
from seenit.jit.arrays import U8
from seenit.media.photos import Box, read_photo
from seenit.records.results import Hit

_SIDE, _GAP = 300, 8


def picture_of(hit: Hit, thumbnails: Callable[[int, int | None], bytes], colour: Colour) -> U8:
    """Return the item's thumbnail. Of a large picture, the part that matched is shown above the whole."""
    whole = read_photo(thumbnails(hit.id, hit.view)).rgb
    if not (hit.outline_in_item and hit.item_size and (hit.page or hit.region)):
        return whole
    outline = np.array(hit.outline_in_item)
    whole = _outlined(whole, (0, 0, *hit.item_size), outline, colour)
    if hit.page or hit.region is None:
        return whole
    part = _outlined(read_photo(thumbnails(hit.id, hit.region_view)).rgb, hit.region, outline, colour)
    whole = scaled_to(whole, part.shape[1], _SIDE // 2)
    canvas = Canvas(part.shape[1], part.shape[0] + _GAP + whole.shape[0], CARD)
    canvas.paste(part, 0, 0)
    canvas.paste(whole, (part.shape[1] - whole.shape[1]) // 2, part.shape[0] + _GAP)
    return canvas.pixels


def _outlined(thumbnail: U8, shown: Box, outline: np.ndarray, colour: Colour) -> U8:
    """Mark an outline, in the picture's pixels, on a thumbnail of the part that is `shown`."""
    picture = scaled_to(thumbnail, _SIDE, _SIDE)
    canvas = Canvas(picture.shape[1], picture.shape[0])
    canvas.paste(picture, 0, 0)
    corners = (outline - shown[:2]) * np.divide(picture.shape[1::-1], shown[2:])
    canvas.dim_outside([corners])
    canvas.outline(corners, colour)
    return canvas.pixels
