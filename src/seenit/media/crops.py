"""A box or an outline, as a cell of a list or an option holds it."""

import re
from contextlib import suppress

from seenit.errors import InputError

Points = tuple[tuple[float, float], ...]

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_BETWEEN = re.compile(r"[\s,;()\[\]]+")


def read_crop(text: str, is_box: bool) -> Points | None:
    """Read `X,Y,W,H`, or `X,Y X,Y X,Y`. Return None for other text, such as an archive's "Box 12"."""
    parts = [part for part in _BETWEEN.split(text) if part]
    if len(parts) < 3 or not all(map(_NUMBER.fullmatch, parts)):
        return None
    numbers = list(map(float, parts))
    if not is_box:
        if len(numbers) < 6 or len(numbers) % 2:
            raise InputError(f"an outline is three or more points, such as 0,0 90,0 45,60, not {text[:40]!r}")
        return tuple(zip(numbers[::2], numbers[1::2], strict=True))
    if len(numbers) != 4 or min(numbers[2:]) <= 0:
        raise InputError(f"a box is X,Y,W,H in pixels, with W and H above zero, not {text[:40]!r}")
    x, y, width, height = numbers
    return (x, y), (x + width, y), (x + width, y + height), (x, y + height)


def typed_outline(text: str | None) -> Points | None:
    """Read an option that can only be an outline."""
    if not text:
        return None
    with suppress(InputError):
        if points := read_crop(text, is_box=False):
            return points
    raise InputError(f"An outline is three or more points, such as 0,0 90,0 45,60, not {text!r:.80}.")


def crop_cells(outline: Points | None) -> tuple[str | None, str | None]:
    """Return the cells `box` and `outline`, of which at most one has a value."""
    if outline is None:
        return None, None
    (left, top), (right, bottom) = outline[0], outline[2]
    if (
        outline == ((left, top), (right, top), (right, bottom), (left, bottom))
        and left < right
        and top < bottom
    ):
        return _joined(left, top, right - left, bottom - top), None
    return None, " ".join(_joined(*point) for point in outline)


def _joined(*numbers: float) -> str:
    return ",".join(f"{round(each, 2):.12g}" for each in numbers)
