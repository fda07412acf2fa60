"""Taking the shake out of a copy that was filmed off a screen, by the screen's edge and the room round it."""

from dataclasses import replace

import cv2
import numpy as np

from seenit.features.geometry import carry_points
from seenit.video.clips.reels import Reel, ScaledReel
from seenit.video.clips.registering import CORNERS, indices_from_shares, register
from seenit.video.clips.timing import ALIKE, Line

_INSIDE = 0.94  # of the frame's sides: what lies beyond includes its edge
_LEAST_ROOM = 0.2  # of the query's area


def steadied(scaled: ScaledReel, line: Line) -> Reel | None:
    """Return the window as a camera on a tripod would have seen it, if there is a room to go by."""
    reel = scaled.reel
    start, middle = int(reel.nearest(reel.start_s)), int(reel.nearest(line.query_s))
    room = np.ones_like(scaled.texture(middle))
    to_room = indices_from_shares(room.shape[::-1]) @ np.linalg.inv(scaled.query_from_part)
    screen = carry_points(_INSIDE * CORNERS, to_room @ line.warp).clip(-1e4, 1e4)
    cv2.fillConvexPoly(room, screen.round().astype(np.int32), 0)
    if room.mean() < _LEAST_ROOM or middle < start:
        return None
    template, pictures = room * scaled.texture(middle), reel.pictures.copy()
    size = pictures[middle].shape[::-1]
    to_pixels = indices_from_shares(size) @ scaled.query_from_part
    for columns in (range(middle + 1, len(pictures)), range(middle - 1, start - 1, -1)):
        warp = np.eye(3)
        for column in columns:
            fit = register(template, room * scaled.texture(column), warp, np.eye(3))
            warp = fit.warp if fit.similarity >= ALIKE else warp
            flags, sampling = (
                cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
                to_pixels @ warp @ np.linalg.inv(to_pixels),
            )
            pictures[column] = cv2.warpPerspective(
                pictures[column], sampling, size, None, flags, cv2.BORDER_REPLICATE
            )  # type: ignore
    return replace(reel, times=reel.times[start:], pictures=pictures[start:])
