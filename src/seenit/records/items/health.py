"""What `info` and `check` tell of a whole collection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Info:
    """A collection in figures."""

    items: int
    views: int  # a photo has one, a video or a document many
    labels: int  # different ones
    positioned: int  # items with a position
    channels: dict[str, int]  # views that have each channel; the others are absent from that kind of search
    model: dict[str, str]  # the digest of each part
    segments: int
    disk_bytes: int  # everything, thumbnails included
    thumbnail_bytes: int
    format_version: int
    read_only: bool
    places: int = 0
    place_pictures: int = 0
    recordings: int = 0  # of tracks
    track_points: int = 0
    vector_sets: int = 0
    vector_codes: int = 0
    videos: int = 0  # among the items
    pictures: int = 0  # of the items
    kept_videos: int = 0  # uploaded ones, whose files are in the collection
    kept_bytes: int = 0


@dataclass(frozen=True)
class CheckReport:
    """What `check` found, a sentence each. It is true if no problem remains."""

    items: int
    problems: tuple[str, ...] = ()  # damage that remains
    repairs: tuple[str, ...] = ()  # damage that was put right

    def __bool__(self) -> bool:
        return not self.problems
