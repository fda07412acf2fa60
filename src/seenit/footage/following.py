"""Following a hit's outline through the frames of its video.

The thing, as the hit's best frame shows it, is verified in a frame every half second. From each frame in
which it is found, the tracker carries its outline both ways. So an outline cannot drift far, and any few
seconds can be followed without those that lie between them and the best frame.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.errors import InputError
from seenit.features.geometry import carry_points, is_plausible
from seenit.features.tracking import Tracker
from seenit.footage.records import FollowRequest, FrameOutline
from seenit.index.snapshot import MemorySnapshot, Reference
from seenit.jit.arrays import F32, F64, U8
from seenit.media.photos import read_photo
from seenit.media.playback import FootageFile
from seenit.media.transcoding import MAX_WATCHED_RATE, showing
from seenit.media.video import Frame
from seenit.search.decide import BAR
from seenit.verify.verifier import Verifier

_VERIFY_EVERY_S = 0.5
_TRUST_S = 1.5  # how long an outline is carried without being verified again
_POINTS = 64  # that carry it
_MARGIN = 0.1  # of the matched part's side: the pixels round it that describe its features
_NEAR = 0.01  # of the frame's side: a feature this near the matched part belongs to the thing


@dataclass(frozen=True, eq=False)
class _TrackedThing:
    """The thing in one frame, in the pixels of the reduced frames."""

    from_best: F64  # the homography from the best frame, at its full size
    xy: F32  # (N, 2) points on it


def follow(file: FootageFile, request: FollowRequest, model: Model) -> list[FrameOutline]:
    corners = np.array(request.outline, np.float64)
    on_thing = np.array(request.points or corners, np.float64)
    with file.open() as video:
        best = video.frame_at(request.best_s)
        size, reference = best.photo().size, _reference(best, on_thing, model)
        times, greys = [], []
        # The thing may be clear only just outside the span.
        span = max(0.0, request.start_s - _TRUST_S / 2), request.end_s + _TRUST_S / 2
        for frame, _ in showing(video, *span, MAX_WATCHED_RATE):
            times.append(frame.time_s)
            greys.append(frame.photo().grey)
    sums, weights = np.zeros((len(times), 4, 2)), np.zeros(len(times))
    anchors = _anchors(times, greys, best.time_s, reference, model) if reference else {}
    for start, anchor in anchors.items():
        for at, sighting in [(start, anchor), *_carried(times, greys, anchors, start)]:
            if _can_be_drawn(corners, sighting.from_best, on_thing):
                weight = 1 / (abs(times[at] - times[start]) + 1e-4)  # so two tracks blend without a jump
                zoom = np.divide(size, greys[at].shape[::-1])
                sums[at] += weight * zoom * carry_points(corners, sighting.from_best)
                weights[at] += weight
    first = max(0, bisect_right(times, request.start_s + 1e-3) - 1)
    return [
        FrameOutline(
            round(time_s, 6), tuple(map(tuple, (total / weight).round(1).tolist())) if weight else None
        )
        for time_s, total, weight in zip(times[first:], sums[first:], weights[first:], strict=True)
        if time_s < request.end_s - 1e-3
    ]


def _reference(best: Frame, on_thing: F64, model: Model) -> Reference | None:
    """Describe the part of the best frame that the points span, without the background round it."""
    hull = cv2.convexHull(on_thing.astype(np.float32))
    low, side = on_thing.min(0), np.ptp(on_thing, axis=0)
    try:
        photo = best.photo(box=(*(low - _MARGIN * side - 16), *((1 + 2 * _MARGIN) * side + 32)))
    except InputError:  # it lies outside the frame
        return None
    (reference,) = MemorySnapshot(model, [describe(photo, model)]).references([0])
    near, xy = _NEAR * max(photo.size), reference.codes.keypoints.xy.tolist()
    inside = np.array([cv2.pointPolygonTest(hull, point, True) > -near for point in xy], np.bool_)
    return replace(reference, codes=reference.codes[inside]) if inside.any() else None


def _anchors(
    times: Sequence[float], greys: Sequence[U8], best_s: float, reference: Reference, model: Model
) -> dict[int, _TrackedThing]:
    """Return where the thing is in those of the chosen frames in which it is verified."""
    steps = np.floor((np.array(times) - best_s + 1e-3) / _VERIFY_EVERY_S)  # the best frame is among them
    anchors = {}
    for at in np.unique(steps, return_index=True)[1].tolist():
        query = Query.from_photo(read_photo(greys[at]), model)
        matches = Verifier(query, model, filmed=True).verify(reference)
        if (match := max(matches, key=lambda each: each.score, default=None)) and match.odds >= BAR:
            rows = match.query_rows[:: max(1, len(match.query_rows) // _POINTS)]
            anchors[at] = _TrackedThing(match.query_from_item, query.keypoints.xy[rows])
    return anchors


def _carried(
    times: Sequence[float], greys: Sequence[U8], anchors: dict[int, _TrackedThing], start: int
) -> Iterator[tuple[int, _TrackedThing]]:
    """Track from one anchor, each way, until the next one or until the thing is lost."""
    for onwards in (range(start + 1, len(times)), range(start - 1, -1, -1)):
        tracker, sighting = Tracker(), anchors[start]
        tracker.advance(read_photo(greys[start]))
        for at in onwards:
            if at in anchors or abs(times[at] - times[start]) > _TRUST_S:
                break
            flow = tracker.advance(read_photo(greys[at]), sighting.xy)
            if (surface := flow.surface()) is None:
                break
            motion, following = surface
            sighting = _TrackedThing(motion @ sighting.from_best, flow.after[following])
            yield at, sighting


def _can_be_drawn(corners: F64, from_best: F64, on_thing: F64) -> bool:
    """A corner far outside the thing may pass the horizon, and would then be drawn on the wrong side."""
    centre = on_thing.mean(0, keepdims=True)
    depths = np.vstack([corners, centre]) @ from_best[2, :2] + from_best[2, 2]
    return is_plausible(from_best, centre.astype(np.float32)) and bool((depths[:4] / depths[4] > 0.1).all())
