"""The box or polygon round a thing in its picture, and how finely the picture is described."""

import math
from typing import Any

from seenit.errors import InputError, LimitError
from seenit.records.items import Polygon
from seenit.records.options import checked_count, is_several

MAX_CORNERS = 1000
MIN_DETAIL = 32  # pixels


def checked_outline(outline: Any = None, box: Any = None) -> Polygon | None:
    """Return a polygon, or a box (x, y, width, height) as one."""
    if box is not None:
        if outline is not None:
            raise InputError("Give a box or an outline, but not both.")
        sides = _numbers(box)
        if len(sides) != 4 or min(sides[2:]) <= 0:
            raise InputError(f"A box is X,Y,W,H in pixels, with W and H above zero, not {box!r:.80}.")
        x, y, width, height = sides
        outline = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
    if outline is None:
        return None
    points = [_numbers(point) for point in outline] if is_several(outline) else []
    if len(points) < 3 or any(len(point) != 2 for point in points):
        raise InputError(f"An outline is three or more points, each X and Y in pixels, not {outline!r:.80}.")
    if len(points) > MAX_CORNERS:
        raise LimitError(f"The outline has {len(points)} points, and the limit is {MAX_CORNERS}.")
    return tuple((round(x, 2), round(y, 2)) for x, y in points)


def checked_detail(detail: Any) -> int | None:
    if detail is not None and (detail := checked_count(detail, "`detail`", MIN_DETAIL)) >= 2**31:
        raise InputError(f"`detail` is a number of pixels, and no picture has {detail} a side.")
    return detail


def _numbers(values: Any) -> list[float]:
    """Return finite numbers, or nothing if any member is something else."""
    members = list(values) if is_several(values) else []
    if any(isinstance(each, bool | str) for each in members):
        return []
    try:
        numbers = [float(each) for each in members]
    except (TypeError, ValueError, OverflowError):
        return []
    return numbers if all(math.isfinite(each) and abs(each) < 2**30 for each in numbers) else []
