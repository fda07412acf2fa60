"""What a collection says about a video. The field names are those of `--json` and of the HTTP API."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Keyframe:
    view: int  # names its thumbnail
    time_s: float
    start_s: float  # of the stretch that it stands for
    end_s: float


@dataclass(frozen=True)
class Shot:
    """What lies between two cuts. Blank frames belong to no shot."""

    start_s: float
    end_s: float
    keyframes: tuple[Keyframe, ...]


@dataclass(frozen=True)
class Timeline:
    """A video, as far as it has been indexed."""

    id: int  # its item
    size: tuple[int, int] | None  # width and height as a player shows it
    duration_s: float | None  # None until it is complete, if the file does not say
    indexed_s: float
    complete: bool  # if not, `add` carries on from `indexed_s`
    playable: bool  # the collection has kept the file, or it is still where it was added from
    damage: str | None  # a sentence on what could not be read
    overlays: tuple[tuple[float, float, float, float], ...]  # logos and clocks: x, y, width, height in pixels
    shots: tuple[Shot, ...]
