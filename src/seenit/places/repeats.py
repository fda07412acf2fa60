"""Pictures that were learned more than once.

Each file keeps its own row, so that it can change or go by itself, but the index takes a picture once. One
that is held out would otherwise find its twin, and the threshold of "unknown" would be set for twins.
"""

from collections import defaultdict
from collections.abc import Sequence

Picture = tuple[int, str, str | None, bytes]  # its id, place, route and digest


def repeats(pictures: Sequence[Picture]) -> set[int]:
    """Return the ids that the index leaves out.

    A route stays whole, since its steps count, unless a later one holds all of its pictures.
    """
    superseded, seen, left_out = _superseded_routes(pictures), set(), set()
    for picture, place, route, digest in sorted(pictures, key=lambda each: (each[2] is None, each[0])):
        if route in superseded or (route is None and (place, digest) in seen):
            left_out.add(picture)
        else:
            seen.add((place, digest))
    return left_out


def _superseded_routes(pictures: Sequence[Picture]) -> set[str]:
    holders, digests, latest = defaultdict(set), defaultdict(set), dict[str, int]()
    for picture, _, route, digest in pictures:
        if route is not None:
            holders[digest].add(route)
            digests[route].add(digest)
            latest[route] = max(picture, latest.get(route, 0))
    return {
        route
        for route, own in digests.items()
        if any(latest[other] > latest[route] for other in set.intersection(*(holders[each] for each in own)))
    }
