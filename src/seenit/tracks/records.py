"""What goes into and comes out of the track search. Field names are those of `--json` and of HTTP."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from seenit.errors import InputError, LimitError, NotFoundError
from seenit.jit.arrays import F64
from seenit.records.options import check_flags, checked_id, checked_list
from seenit.records.results import Verdict

MAX_TOP = 10_000
MAX_QUERY_OBJECTS = 64
MAX_QUERY_CAMERAS = 16
MAX_QUERY_POINTS = 500_000
MAX_QUERY_VIDEO_S = 60.0
MAX_READ_POINTS = 2_000_000
MAX_MAGNITUDE = 1e11  # of a time in seconds or a coordinate
FrameSize = tuple[float, float]  # width and height


@dataclass(init=False, eq=False)
class Track:
    """One object as one camera saw it."""

    object: str
    samples: F64  # (N, 3): seconds, x, y, in time order. On the globe, x is longitude and y latitude.
    camera: str  # empty when unnamed
    boxes: F64 | None  # (N, 4): left, top, width and height at each sample, if it was found in a video

    def __init__(
        self, object: str | int, samples: ArrayLike, camera: str | int = "", boxes: ArrayLike | None = None
    ) -> None:
        rows = _rows(samples, 3, f"The samples of object {object} must be rows of time, x and y")
        self.object, self.camera = str(object), str(camera)
        order = rows[:, 0].argsort(kind="stable")
        self.samples, self.boxes = rows[order], None
        if boxes is not None:
            rule = f"The boxes of object {object} must be rows of left, top, width and height"
            if len(boxes := _rows(boxes, 4, rule)) != len(rows):
                raise InputError(f"{rule}, one for each sample.")
            self.boxes = boxes[order]


@dataclass(frozen=True)
class Space:
    """What the numbers of some tracks mean."""

    timed: bool = True  # false for a sketch or a planned route, whose times only give the order
    geographic: bool = False
    frame_size: FrameSize | None = None
    fps: float | None = None  # the rate at which frame numbers became seconds, if they did

    def __post_init__(self) -> None:
        size = self.frame_size
        if size is not None and not (len(size) == 2 and all(1e-6 < side < MAX_MAGNITUDE for side in size)):
            raise InputError(f"A frame size is a positive width and height, not {size}.")
        if self.fps is not None and not 1e-6 <= self.fps <= 1e9:
            raise InputError(f"A frame rate is a positive number of frames a second, not {self.fps}.")


@dataclass(frozen=True)
class CameraVideo:
    """The video in which one camera's tracks were found."""

    camera: str
    number: int  # its place among the recording's `sources`
    size: FrameSize
    duration_s: float
    offset_s: float = 0.0  # the time of the recording at which it starts
    note: str | None = None  # on what could not be tracked


@dataclass(frozen=True)
class Recording:
    """Tracks that were added together: one file, or one file for each camera."""

    id: int
    name: str
    sources: tuple[str, ...]
    independent: bool  # each object is an event of its own, whatever the clock says
    shared_ids: bool  # an id means the same object in all of its files
    space: Space
    cameras: tuple[str, ...] = ()
    objects: int = 0
    points: int = 0
    start_s: float = 0.0
    end_s: float = 0.0
    videos: tuple[CameraVideo, ...] = ()

    def video_of(self, camera: str | None = None) -> CameraVideo:
        """Return the video of a camera, or the first."""
        for video in self.videos:
            if camera in (None, video.camera):
                return video
        whose = f"Camera {camera!r} of {self.name}" if camera else self.name
        raise NotFoundError(f"{whose} has no footage: only tracks that were added as a video do.")


class TrackName(NamedTuple):
    """Whose a stored track is."""

    recording: int
    owner: tuple[str, ...]  # equal for the tracks of one object
    object: str
    camera: str
    source: str


@dataclass(frozen=True)
class Selection:
    """Part of a stored recording, named by its id, name or file. Empty fields select everything."""

    recording: int | str
    objects: Sequence[str | int] = ()
    cameras: Sequence[str | int] = ()
    start_s: float | None = None
    end_s: float | None = None

    def __post_init__(self) -> None:
        for name in ("objects", "cameras"):
            object.__setattr__(self, name, tuple(checked_list(getattr(self, name), f"`{name}`")))


@dataclass(frozen=True)
class TrackQuery:
    """Some objects moving at the same time. Only differences between its times matter."""

    tracks: Sequence[Track]
    space: Space = Space()
    name: str | None = None
    stored_in: int | None = None  # the recording that it was cut from, where it must not find itself
    fps_assumed: bool = False  # so its frames follow the rate of each recording that has one

    def __post_init__(self) -> None:
        if not self.tracks:
            raise InputError("The query holds no tracks.")
        if len({(track.object, track.camera) for track in self.tracks}) < len(self.tracks):
            raise InputError("The query holds two tracks of one object in one camera: join them.")
        for count, limit, what in (
            (self.n_objects, MAX_QUERY_OBJECTS, "objects"),
            (len({track.camera for track in self.tracks}), MAX_QUERY_CAMERAS, "cameras"),
            (sum(len(track.samples) for track in self.tracks), MAX_QUERY_POINTS, "points"),
        ):
            if count > limit:
                raise LimitError(
                    f"The query has {count:,} {what}, and the limit is {limit:,}: cut it down or, "
                    "if each object is a query of its own, give --independent."
                )

    @property
    def n_objects(self) -> int:
        return len({track.object for track in self.tracks})

    @property
    def span_s(self) -> tuple[float, float]:
        """The times of its first and last samples."""
        tracks = [track.samples for track in self.tracks]
        return min(float(each[0, 0]) for each in tracks), max(float(each[-1, 0]) for each in tracks)

    @classmethod
    def sketch(
        cls, *paths: ArrayLike, camera: str = "", geographic: bool = False, size: FrameSize | None = None
    ) -> "TrackQuery":
        """Make a query of paths without times, each given as (x, y) points in the order of travel."""
        tracks = []
        for number, path in enumerate(paths, 1):
            points = _rows(path, 2, f"Path {number} must be a list of x, y points")
            if not np.ptp(points, axis=0).any():
                raise InputError(f"Path {number} goes nowhere: give at least two different points.")
            tracks.append(Track(str(number), np.column_stack([np.arange(len(points)), points]), camera))
        return cls(tracks, Space(False, geographic, size), "sketch")


@dataclass(frozen=True)
class TrackOptions:
    """What to look for. By default position, speed, direction and the names of cameras all count."""

    top: int = 10
    ignore_position: bool = False  # the objects may be shifted together, once for each camera
    ignore_speed: bool = False  # only the routes count
    ignore_direction: bool = False  # the query may also run backwards
    any_camera: bool = False  # try the query's cameras against all stored ones, whatever their names
    max_distance: float | None = None  # what counts as a match, in place of what the data suggests
    recordings: Sequence[int] = ()  # search only those with these ids
    exhaustive: bool = False  # use no lower bounds: the same hits, more slowly
    unverified: bool = False  # also list the nearest of those that are too far to match

    def __post_init__(self) -> None:
        check_flags(**{field.name: getattr(self, field.name) for field in fields(self) if field.type is bool})
        ids = (checked_id(each, "A recording's id") for each in checked_list(self.recordings, "`recordings`"))
        object.__setattr__(self, "recordings", tuple(ids))
        if not 1 <= checked_id(self.top, "top") <= MAX_TOP:
            raise InputError(f"top must be from 1 to {MAX_TOP:,}, not {self.top}.")
        if self.max_distance is not None and not 0 <= self.max_distance < math.inf:
            raise InputError(f"The greatest distance must be zero or more, not {self.max_distance}.")


@dataclass(slots=True)  # frozen ones take three times as long to make
class Pairing:
    """A track of the query and the stored track that it matched."""

    query_object: str
    query_camera: str
    object: str
    camera: str
    source: str


class _Ranked:
    """What a search gives a hit in place of its cameras and pairs, which would be most of its cost."""

    __slots__ = ("_ranking", "_row")
    _ranking: list[tuple[str, str, list[TrackName]]]  # each query track's object and camera, and its matches
    _row: int


@dataclass(slots=True)
class TrackHit(_Ranked):
    """One time when stored objects moved like the query."""

    recording: int
    source: str  # the file that holds the match of the query's first track
    objects: dict[str, str]  # query id -> stored id
    cameras: dict[str, str]  # query camera -> stored camera
    start_s: float  # the stored time of the query's first sample
    end_s: float
    distance: float  # root mean square, in the query's units, or in metres on the globe
    warped: bool  # the routes were compared, and not the positions at each moment
    pairs: list[Pairing]  # one for each track of the query, in its order
    verified: bool = True  # it is near enough to match

    def selection(self) -> Selection:
        """Name what matched, to read it or to search by it."""
        objects, cameras = tuple(self.objects.values()), tuple(self.cameras.values())
        return Selection(self.recording, objects, cameras, self.start_s, self.end_s)


def _made_when_read(name: str, make: Callable[[list[Pairing]], object]) -> None:
    """Let a field of a hit stay unset until it is read, and then fill it from the hit's ranking."""
    slot = vars(TrackHit)[name]

    def read(hit: TrackHit) -> object:
        try:
            return slot.__get__(hit)
        except AttributeError:
            pairs = [Pairing(who, where, *names[hit._row][2:]) for who, where, names in hit._ranking]
            slot.__set__(hit, value := make(pairs))
            return value

    setattr(TrackHit, name, property(read, slot.__set__))


_made_when_read("pairs", list)
_made_when_read("cameras", lambda pairs: {pair.query_camera: pair.camera for pair in pairs})


@dataclass(frozen=True)
class TrackResult:
    """The answer to one query. It is true if anything moved like it."""

    hits: tuple[TrackHit, ...]  # nearest first
    query: str | None = None
    ms: float = 0.0
    verdict: Verdict = "none"  # or "match"
    confidence: float = 0.0  # 0 to 1, that the nearest stored motion is the query's, whatever `max_distance`
    max_distance: float | None = None  # the limit that was applied, if anything could be compared
    nearest: float | None = None  # the least distance, whether it is a hit or not

    def __bool__(self) -> bool:
        return self.verdict != "none"


def qualified(object: str, camera: str) -> str:
    """Name a query's object where its id is unique within its camera only."""
    return f"{camera}:{object}"


def _rows(values: ArrayLike, width: int, rule: str) -> F64:
    try:
        rows = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{rule}, all of them numbers.") from None
    if rows.ndim != 2 or rows.shape[1] != width or not len(rows):
        raise InputError(f"{rule}, not an array of shape {rows.shape}.")
    if not (np.abs(rows) < MAX_MAGNITUDE).all():
        raise InputError(f"{rule}, without NaN and smaller than {MAX_MAGNITUDE:g}.")
    return rows
