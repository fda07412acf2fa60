"""Tracks and queries as they travel in JSON."""

from dataclasses import dataclass, field, replace

from seenit.tracks.records import Selection, Space, Track, TrackOptions, TrackQuery


@dataclass(frozen=True)
class PlainTrack:
    """One object as one camera saw it. A sample is seconds, x and y; or seconds, longitude and latitude."""

    object: str
    samples: list[tuple[float, float, float]]
    camera: str = ""
    boxes: list[tuple[float, float, float, float]] | None = None  # left, top, width and height in the video

    @classmethod
    def of(cls, track: Track) -> "PlainTrack":
        boxes = None if track.boxes is None else list(map(tuple, track.boxes.tolist()))
        return cls(track.object, list(map(tuple, track.samples.tolist())), track.camera, boxes)

    def track(self) -> Track:
        return Track(self.object, self.samples, self.camera, self.boxes)


@dataclass(frozen=True)
class TrackSearch:
    """A query: `tracks`, or else a `selection` of stored ones. For a sketch, set `space.timed` to false."""

    tracks: list[PlainTrack] = field(default_factory=list)
    space: Space = field(default_factory=Space)
    selection: Selection | None = None
    options: TrackOptions = field(default_factory=TrackOptions)
    stored_in: int | None = None
    fps_assumed: bool = False

    @classmethod
    def of(cls, query: TrackQuery, options: TrackOptions) -> "TrackSearch":
        tracks = [replace(PlainTrack.of(track), boxes=None) for track in query.tracks]
        return cls(tracks, query.space, None, options, query.stored_in, query.fps_assumed)

    def query(self) -> TrackQuery | Selection:
        if self.selection is not None and not self.tracks:
            return self.selection
        tracks = [plain.track() for plain in self.tracks]
        return TrackQuery(tracks, self.space, None, self.stored_in, self.fps_assumed)
