"""Where a photo was taken, to judge by the geotagged items that it matched."""

import math
from collections.abc import Sequence

from seenit.records.items import Position

_METRES_A_DEGREE = 111_195.0
_SAME_PLACE_M = 500.0


def estimate(weighted: Sequence[tuple[Position, float]]) -> tuple[Position, float]:
    """Return the mean of the positions around the first, and their root-mean-square metres from it.

    Those further off, such as a poster of the same building in another town, are left out.
    """
    (latitude, longitude), _ = weighted[0]
    narrowing = math.cos(math.radians(latitude))
    near = []
    for (north, east), weight in weighted:
        offset = complex(((east - longitude + 180) % 360 - 180) * narrowing, north - latitude)
        if abs(offset) * _METRES_A_DEGREE <= _SAME_PLACE_M:
            near.append((offset, max(weight, 1e-9)))
    total = sum(weight for _, weight in near)
    mean = sum(offset * weight for offset, weight in near) / total
    spread = math.sqrt(sum(abs(offset - mean) ** 2 * weight for offset, weight in near) / total)
    east = (longitude + mean.real / narrowing + 180) % 360 - 180
    return (round(latitude + mean.imag, 7), round(east, 7)), round(spread * _METRES_A_DEGREE, 1)
