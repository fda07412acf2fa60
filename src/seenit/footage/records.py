"""What is asked and told about footage. The field names are those of `--json` and of the HTTP API."""

import math
from dataclasses import dataclass
from typing import Literal

from seenit.errors import InputError, LimitError
from seenit.media.playback import PART_S
from seenit.records.results import Outline, Point

ExportFormat = Literal["csv", "edl", "otio"]
_LATEST_S = 1e9
_FARTHEST = 1e7  # pixels
_MOST_POINTS = 5000


def _check_times(start_s: object, end_s: object, *others: object) -> None:
    for time_s in (start_s, end_s, *(each for each in others if each is not None)):
        if isinstance(time_s, bool) or not hasattr(time_s, "__float__") or not 0 <= float(time_s) < _LATEST_S:
            raise InputError(f"A time in a video is a number of seconds from 0, not {time_s!r:.80}.")
    if end_s <= start_s:  # type: ignore[operator]
        raise InputError(f"A part of a video must end after it starts, unlike {start_s:g} to {end_s:g} s.")


@dataclass(frozen=True)
class Excerpt:
    """A part of a video in the collection. A hit in a video serves wherever one does."""

    id: int  # the video's item
    start_s: float
    end_s: float
    best_s: float | None = None
    note: str | None = None  # what is seen there
    query_start_s: float | None = None  # the part of a video query that it shows
    query_end_s: float | None = None

    def __post_init__(self) -> None:
        _check_times(self.start_s, self.end_s, self.best_s, self.query_start_s, self.query_end_s)


@dataclass(frozen=True)
class FollowRequest:
    """Where a thing is in one frame, and the few seconds through which to follow it."""

    best_s: float
    outline: Outline
    start_s: float
    end_s: float
    points: tuple[Point, ...] = ()  # on the thing itself, if the outline holds more

    def __post_init__(self) -> None:
        _check_times(self.start_s, self.end_s, self.best_s)
        numbers = (value for point in (*self.outline, *self.points) for value in point)
        if len(self.outline) != 4 or not all(
            math.isfinite(each) and abs(each) < _FARTHEST for each in numbers
        ):
            raise InputError("An outline is four corners, each X,Y in the video's pixels.")
        if self.end_s - self.start_s > PART_S + 1e-3 or len(self.points) > _MOST_POINTS:
            raise LimitError(f"One request follows up to {_MOST_POINTS:,} points for {PART_S:g} seconds.")


@dataclass(frozen=True)
class FrameOutline:
    """Where a thing is in one frame."""

    time_s: float
    outline: Outline | None  # None where it is hidden, out of view or too blurred to be sure of
