"""What goes into places and comes out. The field names are those of `--json` and of the HTTP API."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

from seenit.errors import InputError, LimitError
from seenit.records.items import Position
from seenit.records.options import check_flags, check_top, checked_position, checked_text

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource

MAX_GROUP = 1000
MAX_PICTURES = 65_536  # postings name a picture in 16 bits

Method = Literal["auto", "pictures", "places"]
Normalisation = Literal["joint", "pair"]


@dataclass(frozen=True)
class Settings:
    """How a collection learns its places.

    The methods `pictures` and `places` are the published language model alone, with a document for each
    picture or for each place. `auto` also weighs pictures against each other and checks their layouts.
    """

    method: Method = "auto"
    normalisation: Normalisation = "joint"  # of "left of" and "top of": over all pairs, or for each pair
    neural: str | None = None  # where DINOv2 comes from, if it is used: its name on the hub, or a folder

    def __post_init__(self) -> None:
        for value, choices in ((self.method, Method), (self.normalisation, Normalisation)):
            if value not in get_args(choices):
                raise InputError(f"Choose one of {', '.join(get_args(choices))}, not {value!r}.")


@dataclass(frozen=True, eq=False)
class Example:
    """One picture on its way in. It replaces any that has the same `source` and `time_s`."""

    photo: "PhotoSource | None"  # None keeps the picture that is there
    place: str
    source: str | None = None  # only a name: it is never opened
    time_s: float | None = None  # of a video's frame
    stamp: str | None = None  # its file's size and modification time
    route: str | None = None
    step: int = 0  # its order on the route
    position: Position | None = None  # in place of that in its EXIF

    def __post_init__(self) -> None:
        if not checked_text(self.place, "A place's name").strip():
            raise InputError("A place's name is empty.")
        for text in (self.source, self.stamp, self.route):
            checked_text(text or "", "A path")
        object.__setattr__(self, "position", checked_position(self.position))
        if not (0 <= self.step < 2**63 and math.isfinite(self.time_s or 0)):
            raise InputError(f"A frame cannot have the step {self.step} and the time {self.time_s}.")


@dataclass(frozen=True)
class Copy:
    """A learned picture that is the same as an example, but came from another file."""

    picture: int
    source: str


@dataclass(frozen=True)
class ExampleOutcome:
    skipped: str | None = None  # why the picture could not be read
    known: bool = False  # its place had this picture already
    copies: tuple[Copy, ...] = ()


@dataclass(frozen=True)
class LearnReport:
    """What one `learn` did."""

    learned: int = 0  # pictures
    unchanged: int = 0  # pictures that were there already
    places: int = 0  # that those pictures show
    routes: tuple[str, ...] = ()  # what was taken as a route
    skipped: tuple[str, ...] = ()  # a sentence for each file that could not be read
    moved: int = 0  # pictures whose files were renamed or moved, and which lost their old names


@dataclass(frozen=True)
class Place:
    name: str
    pictures: int
    picture: int  # the id of its first, which names a thumbnail
    route: str | None = None


@dataclass(frozen=True)
class Tuning:
    """What cross-validation chose."""

    threshold: float  # the least score of a known place
    smoothing: dict[str, float]  # λ, for each set of concepts or relations in use
    weights: dict[str, float]
    accuracy: float | None = None  # of the learned pictures, each held out in turn


@dataclass(frozen=True)
class LocateOptions:
    top: int = 5  # candidates to return
    fast: bool = False  # leave out the photo engine's keypoints and verification
    concepts: bool = False  # return the concept maps
    threshold: float | None = None  # in place of the calibrated one
    trail: str | None = None  # in a sequence: "" for its first frame, then the last answer's `trail`

    def __post_init__(self) -> None:
        check_top(self.top)
        check_flags(fast=self.fast, concepts=self.concepts)
        if self.threshold is not None and not abs(self.threshold) < 1e9:
            raise InputError(f"The threshold must be a number, not {self.threshold}.")


@dataclass(frozen=True)
class Candidate:
    place: str
    score: float
    picture: int  # the id of its picture that is most like the query
    inliers: int = 0  # features that the photo engine verified in that picture


@dataclass(frozen=True)
class Location:
    """Where a picture, a group of pictures or a frame was taken. It is true if the place is known."""

    place: str | None  # None if it is unknown
    best: str  # the likeliest place, even then
    score: float  # of `best`; in a sequence, the probability of being there or a few frames from it
    threshold: float  # the least score of a known place
    candidates: tuple[Candidate, ...] = ()  # `best`, then the runners-up
    query: str | None = None
    frame: int | None = None  # of a video or camera, counted from 0
    time_s: float | None = None
    ms: float = 0.0
    concepts: dict[str, list[list[int]]] = field(default_factory=dict, repr=False)  # rows; -1 is none
    trail: str | None = field(default=None, repr=False)  # all that a sequence remembers
    route: str | None = None  # that a known place lies on
    along: float | None = None  # how far along it, from 0 to 1
    position: Position | None = None  # of a known place, if its pictures have one

    def __bool__(self) -> bool:
        return self.place is not None


def check_group(count: int, options: LocateOptions) -> None:
    if not count:
        raise InputError("There is no picture to locate.")
    if count > MAX_GROUP:
        raise LimitError(f"A group has {count} pictures, and the limit is {MAX_GROUP}.")
    if count > 1 and options.trail is not None:
        raise InputError("A sequence takes one frame at a time, not a group.")
