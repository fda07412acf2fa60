"""Pictures of results: a query with its hits outlined, and two photos with their matched points."""

from collections.abc import Callable
from pathlib import PurePath

import numpy as np

from seenit.draw.appearances import TILE_WIDTH, contact_sheet
from seenit.draw.canvas import BACKGROUND, CARD, DIFFERENCE, MARGIN, MUTED, Canvas, Colour, accent, scaled_to
from seenit.draw.regions import picture_of
from seenit.draw.wording import details_of, likeness_of, metadata_text, name_of
from seenit.features.geometry import corners_of
from seenit.jit.arrays import U8
from seenit.media.photos import Box, PhotoSource, read_photo
from seenit.records.results import Hit, Result

Thumbnails = Callable[[int, int | None], bytes]  # an item's id and view -> JPEG, as `Collection.thumbnail`

_VERDICTS: dict[str, tuple[str, Colour]] = {
    "match": ("Match", accent(0)),
    "likely": ("Likely", accent(2)),
    "ambiguous": ("Ambiguous", accent(1)),
    "none": ("No match", MUTED),
}
_HEADER = 64
_CARD_WIDTH = 300
_GAP = 10
_MOST_CARDS, _MOST_TILES = 12, 199
_MOST_LINES = 60  # between matched points; more would hide the pictures


def draw_result(
    query: PhotoSource, result: Result, thumbnails: Thumbnails, box: Box | None = None, side: int = 800
) -> U8:
    """Show the query, `side` pixels long, with each hit outlined, beside the items that matched.

    If any of them is a video, make a contact sheet instead.
    """
    if any(hit.start_s is not None for hit in result.hits):
        return _draw_appearances(query, result, thumbnails, box)
    picture, scale = read_scaled(query, side)
    hits, like = result.hits[:_MOST_CARDS], _like(result)
    shown = _outlined(picture, scale, result.hits, box, like=like)
    tall = len(hits) <= 1
    height = max(picture.shape[0], 300 if tall else len(hits) * (84 + _GAP) - _GAP)
    canvas = Canvas(picture.shape[1] + _CARD_WIDTH + 3 * MARGIN, _HEADER + height + MARGIN)
    title = PurePath(result.query or "").name
    if result.verdict == "ambiguous":
        title = ": ".join(filter(None, [title, "the part that tells them apart cannot be seen"]))
    _header(canvas, result, title)
    canvas.paste(shown, MARGIN, _HEADER)
    left = picture.shape[1] + 2 * MARGIN
    if like:
        absent = "Not in the collection" if like.differences and result.complete else "No match"
        lines = [f"{absent}. Like this one,", f"but {likeness_of(like)}."]
        _tall_card(
            canvas, left, min(height, 400), like, read_photo(thumbnails(like.id, like.view)).rgb, lines, MUTED
        )
    elif not hits:
        canvas.rounded(left, _HEADER, _CARD_WIDTH, 64, 10, CARD)
        canvas.text("No item was recognised.", left + 16, _HEADER + 38, 15, MUTED)
    card_height = min(120, (height + _GAP) // max(1, len(hits)) - _GAP)
    for number, hit in enumerate(hits):
        thumbnail = picture_of(hit, thumbnails, accent(number))
        if tall:
            _tall_card(canvas, left, min(height, 400), hit, thumbnail, _small_print(hit), accent(0))
        else:
            _row_card(
                canvas, left, _HEADER + number * (card_height + _GAP), card_height, number, hit, thumbnail
            )
    return canvas.pixels


def draw_matches(item: PhotoSource, query: PhotoSource, result: Result, side: int = 700) -> U8:
    """Show two photos side by side, with lines between the points that matched."""
    (left, left_scale), (right, right_scale) = read_scaled(item, side), read_scaled(query, side)
    height, right_x = max(left.shape[0], right.shape[0]), left.shape[1] + 3 * MARGIN
    left_y, right_y = (_HEADER + (height - picture.shape[0]) // 2 for picture in (left, right))
    canvas = Canvas(max(420, right_x + right.shape[1] + MARGIN), _HEADER + height + MARGIN)
    like = _like(result)
    _header(
        canvas,
        result,
        f"Alike, but {likeness_of(like)}" if like else "".join(map(details_of, result.hits[:1])),
    )
    canvas.paste(left, MARGIN, left_y)
    canvas.paste(_outlined(right, right_scale, result.hits, None, named=False, like=like), right_x, right_y)
    for number, hit in enumerate(result.hits):
        points = np.reshape(hit.points, (-1, 2, 2))[:, ::-1]  # (N, item and query, x and y)
        pairs = points * [[left_scale], [right_scale]] + [(MARGIN, left_y), (right_x, right_y)]
        _join(canvas, pairs, accent(number))
    return canvas.pixels


def _draw_appearances(query: PhotoSource, result: Result, thumbnails: Thumbnails, box: Box | None) -> U8:
    picture, scale = read_scaled(query, TILE_WIDTH)
    hits = result.hits[:_MOST_TILES]
    keyframes = [read_photo(thumbnails(hit.id, hit.view)).rgb for hit in hits]
    tiles = contact_sheet(_outlined(picture, scale, (), box), hits, keyframes)
    canvas = Canvas(tiles.shape[1] + MARGIN, _HEADER + tiles.shape[0])
    _header(canvas, result, PurePath(result.query or "").name)
    canvas.paste(tiles, MARGIN // 2, _HEADER)
    return canvas.pixels


def read_scaled(source: PhotoSource, side: int) -> tuple[U8, float]:
    """Return a picture whose longest side is `side`, and its scale."""
    photo = read_photo(source, side)
    return scaled_to(photo.rgb, side, side), side / max(photo.size)


def _like(result: Result) -> Hit | None:
    """Return the closest related item, if nothing else is to be shown."""
    return None if result.hits else next(iter(result.related), None)


def _header(canvas: Canvas, result: Result, title: str) -> None:
    word, colour = _VERDICTS[result.verdict]
    edge = canvas.pill(word, MARGIN, 19, colour, size=17)
    canvas.text(title, edge + 14, 40, 17)


def _outlined(
    picture: U8,
    scale: float,
    hits: tuple[Hit, ...],
    box: Box | None,
    named: bool = True,
    like: Hit | None = None,
) -> U8:
    canvas = Canvas(picture.shape[1], picture.shape[0])
    canvas.paste(picture, 0, 0)
    outlines = {number: np.array(hit.outline) * scale for number, hit in enumerate(hits) if hit.outline}
    if outlines:
        canvas.dim_outside(list(outlines.values()))
    if like:
        canvas.dim_outside([np.array(like.outline) * scale])
        canvas.line(np.array(like.outline) * scale, MUTED, 2, True)
        for difference in like.differences:
            canvas.outline(corners_of(difference) * scale, DIFFERENCE)
    if box:
        canvas.line(corners_of(box) * scale, (255,) * 3, 2, True)
    for number, corners in reversed(outlines.items()):
        canvas.outline(corners, accent(number))
    for number, corners in reversed(outlines.items()) if named else ():
        x, y = corners[corners.sum(axis=1).argmin()].clip(0, picture.shape[1::-1])
        canvas.pill(name_of(hits[number]), int(x) - 10, int(y) - 14, accent(number))
    return canvas.pixels


def _tall_card(
    canvas: Canvas, x: int, height: int, hit: Hit, thumbnail: U8, lines: list[str], colour: Colour
) -> None:
    room = _CARD_WIDTH - 32
    text_height = 46 + 22 * len(lines)
    picture = scaled_to(thumbnail, room, height - text_height - 16)
    canvas.rounded(x, _HEADER, _CARD_WIDTH, 16 + picture.shape[0] + text_height, 10, CARD)
    canvas.paste(picture, x + (_CARD_WIDTH - picture.shape[1]) // 2, _HEADER + 16)
    _caption(canvas, hit, lines, x + 16, _HEADER + picture.shape[0] + 44, room, colour)


def _row_card(canvas: Canvas, x: int, y: int, height: int, number: int, hit: Hit, thumbnail: U8) -> None:
    side = min(height - 16, 96)
    picture = scaled_to(thumbnail, side, side)
    canvas.rounded(x, y, _CARD_WIDTH, height, 10, CARD)
    canvas.paste(picture, x + 8 + (side - picture.shape[1]) // 2, y + (height - picture.shape[0]) // 2)
    baseline = y + height // 2 + 6 - 11 * len(_small_print(hit))
    _caption(canvas, hit, _small_print(hit), x + side + 20, baseline, _CARD_WIDTH - side - 28, accent(number))


def _caption(
    canvas: Canvas, hit: Hit, lines: list[str], x: int, baseline: int, room: int, colour: Colour
) -> None:
    canvas.text(name_of(hit), x, baseline, 17, colour if hit.verified else MUTED, bold=True, room=room)
    for number, line in enumerate(lines, 1):
        canvas.text(line, x, baseline + 22 * number, 14, MUTED, room=room)


def _small_print(hit: Hit) -> list[str]:
    return [line for line in (details_of(hit), metadata_text(hit.metadata)) if line]


def _join(canvas: Canvas, pairs: np.ndarray, colour: Colour) -> None:
    """Mark (N, 2, 2) pairs of points, and join a sample of them with faint lines."""
    plain = canvas.pixels.copy()
    for pair in pairs[:: max(1, len(pairs) // _MOST_LINES)]:
        canvas.line(pair, colour)
    canvas.pixels[:] = 0.6 * canvas.pixels + 0.4 * plain
    for point in pairs.reshape(-1, 2):
        canvas.dot(point, 3, BACKGROUND)
        canvas.dot(point, 2, colour)
