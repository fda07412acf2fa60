"""The two sides of a comparison: the last minute of the query, and a part of a stored video."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from sqlite3 import Connection

import cv2
import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import LimitError
from seenit.features.geometry import carry_points
from seenit.jit.arrays import F32, F64, U8
from seenit.media.photos import Box, Photo, read_photo
from seenit.media.video import Video
from seenit.store.snapshots import StoredSnapshot
from seenit.video.clips.registering import (
    CORNERS,
    Registration,
    indices_from_shares,
    register,
    resampled,
    shares_from_pixels,
    texture_of,
)
from seenit.video.filmstrips import read_filmstrip, shrunk
from seenit.video.overlays import under
from seenit.video.records import Keyframe
from seenit.video.storage import read_video_record

PROBE_S = 0.5  # between two frames whose features may be searched for
_FEATURES = 500
_SIDE = 160  # pixels of the query's frames, as they are kept
_FRAME_S = 1 / 32  # no more of them are kept than this allows
_WINDOW_S, _OVERLAP_S = 5.0, 1.5
_HISTORY_S = 60.0  # how far back a stretch can be followed from where something first proves it
_BLACK = 24  # the brightest that a letterbox gets
_MARKED = 0.1  # of a plain frame's area
_BEYOND = 0.05  # of a frame's sides
_ONE_VIEW = 0.6  # the similarity of two frames between which only people have moved
_FINER = 1.5  # pixels of the query to one of a filmstrip, so that interpolation blurs little


@dataclass(eq=False)
class ProbeFrame:
    """A frame of the query at its full size. It is described only if it is needed."""

    time_s: float
    number: int
    photo: Photo
    model: Model

    @cached_property
    def query(self) -> Query:
        return Query.from_photo(self.photo, self.model, _FEATURES)

    @cached_property
    def _texture(self) -> F32:
        return texture_of(shrunk(self.photo.grey))

    def resembles(self, other: "ProbeFrame") -> bool:
        """Say whether both show one scene from one place."""
        return register(self._texture, other._texture, np.eye(3), reach=4).similarity >= _ONE_VIEW


@dataclass(frozen=True, eq=False)
class Reel:
    """The query's frames up to the end of the window that is being searched."""

    times: F64
    pictures: list[U8]
    size: tuple[int, int]  # of a full frame
    region: Box  # the part of it that the pictures show
    start_s: float  # of the window
    end_s: float
    probes: list[ProbeFrame]  # within the window

    def nearest(self, time_s: float | F64) -> np.ndarray:
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, time_s)

    def is_plain(self, start_s: float, end_s: float) -> bool:
        """Say whether the frames between two times show one colour, but for a logo or a few words."""
        some = self.pictures[int(self.nearest(start_s)) : int(self.nearest(end_s)) + 1 : 4]
        return all((np.abs(each - np.median(each)) > _BLACK).mean() < _MARKED for each in some)

    @property
    def shares_from_query(self) -> F64:
        """The map from a full frame's pixels to shares of the part that is searched."""
        x, y, width, height = self.region
        return shares_from_pixels((width, height)) @ np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]])

    @cached_property
    def between_bars(self) -> F64:
        """The warp that lays a whole picture on what black bars leave of the window's frames."""
        lit = np.max(self.pictures[int(self.nearest(self.start_s)) :: 6], axis=0) > _BLACK
        left, top, width, height = cv2.boundingRect(lit.view(np.uint8))
        size, low = np.array(lit.shape[::-1]), np.array([left, top])
        high = low + np.array([width, height])
        if min(width, height) < 16:
            return np.eye(3)
        return _onto((low + (low > 0)) / size - 0.5, (high - (high < size)) / size - 0.5)  # edges are mixed


def reels_of(video: Video, model: Model, box: Box | None, longest_s: float) -> Iterator[Reel]:
    """Read a video once, and yield overlapping windows of it. With a `box`, only that part is looked at."""
    refusal = LimitError(
        f"{video.name} is longer than {longest_s / 60:g} minutes, the limit for a query: search it in parts."
    )
    if (video.duration_s or 0) > longest_s + 1:
        raise refusal
    kept: deque[tuple[float, U8]] = deque()
    probes: deque[ProbeFrame] = deque()
    start_s, count = 0.0, 0
    size, region = (0, 0), (0.0, 0.0, 0.0, 0.0)

    def reel(end_s: float) -> Reel:
        times, pictures = zip(*kept, strict=True)
        return Reel(np.array(times), list(pictures), size, region, start_s, end_s, list(probes))

    for decoded in video.frames():
        if decoded.time_s > longest_s + 1:
            raise refusal
        if kept and decoded.time_s - kept[-1][0] < _FRAME_S:
            continue
        small = decoded.photo(_SIDE, box)
        if kept and (decoded.time_s >= start_s + _WINDOW_S or small.region != region):
            yield reel(decoded.time_s)
            start_s = decoded.time_s - _OVERLAP_S
            while kept and (kept[0][0] < min(start_s - _HISTORY_S, kept[-1][0]) or small.region != region):
                kept.popleft()
            while probes and (probes[0].time_s < start_s + PROBE_S or not kept):
                probes.popleft()
        size, region = small.size, small.region
        kept.append((decoded.time_s, small.grey))
        if decoded.time_s >= (probes[-1].time_s + PROBE_S - 0.02 if probes else PROBE_S / 2):
            probes.append(ProbeFrame(decoded.time_s, count, decoded.photo(box=box), model))
            count += 1
    if not count:
        probes.append(ProbeFrame(decoded.time_s, 0, decoded.photo(box=box), model))
    yield reel(video.reached_s)


class ScaledReel:
    """A part of a reel's frames, at the scale at which it lies on a filmstrip.

    Black bars and the room round a screen are cut off, since their edges would drown the detail beside them.
    """

    def __init__(self, reel: Reel, size: tuple[int, int], query_from_part: F64) -> None:
        self.reel, self._size = reel, size  # of whole frames
        self.pixels = np.divide(size, _FINER)  # of the filmstrip, along the query's sides
        self.query_from_part, self._inwards = query_from_part, np.linalg.inv(query_from_part)
        corners = carry_points(CORNERS, query_from_part) * size
        width, height = (max(round(np.linalg.norm(corners[at] - corners[0])), 8) for at in (1, 3))
        self._part_size = width, height
        self._sampling = (
            indices_from_shares(size) @ query_from_part @ np.linalg.inv(indices_from_shares((width, height)))
        )
        self._is_whole = np.allclose(query_from_part, np.eye(3))
        self._textures: dict[int, F32] = {}

    @staticmethod
    def size_for(warp: F64, shape: tuple[int, ...]) -> tuple[int, int]:
        """Return the size that the query's frames need for this warp. Similar warps get the same."""
        local = (warp[:2, :2] - np.outer(warp[:2, 2], warp[2, :2]) / warp[2, 2]) / warp[2, 2]
        sides = _FINER / np.maximum(np.linalg.norm(local / (shape[1], shape[0]), axis=1), 1e-9)
        width, height = np.exp2(np.rint(8 * np.log2(sides.clip(12, 2 * _SIDE))) / 8).round().astype(int)
        return int(width), int(height)

    def within_frame(self, warp: F64) -> "ScaledReel":
        """Return only the part that shows the video's frame, if the query shows much else."""
        seen = carry_points(CORNERS, np.linalg.inv(warp) @ self.query_from_part)
        if not 0.5 + _BEYOND < np.abs(seen).max() < np.inf:
            return self
        low, high = seen.min(0).clip(-0.5, 0.4), seen.max(0).clip(-0.4, 0.5)
        part = warp @ _onto(low, high)
        is_sound = (high - low).min() > 0.05 and np.abs(carry_points(CORNERS, part)).max() < 1
        return ScaledReel(self.reel, self._size, part) if is_sound else self

    def grey(self, column: int) -> U8:
        grey = cv2.resize(self.reel.pictures[column], self._size, interpolation=cv2.INTER_AREA)
        if not self._is_whole:
            flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
            grey = cv2.warpPerspective(
                grey, self._sampling, self._part_size, None, flags, cv2.BORDER_REPLICATE
            )
        return grey  # type: ignore[return-value]

    def texture(self, column: int) -> F32:
        if column not in self._textures:
            self._textures[column] = texture_of(self.grey(column), _FINER)
        return self._textures[column]

    def register(
        self, template: F32, column: int, warp: F64, other: F64 | None = None, reach: int = 0
    ) -> Registration:
        starts = self._inwards @ warp, None if other is None else self._inwards @ other
        fit = register(template, self.texture(column), *starts, reach, _FINER)
        return fit._replace(warp=self.query_from_part @ fit.warp)

    def resampled(self, column: int, warp: F64, shape: tuple[int, ...], grey: bool = False) -> F32:
        """Lay a frame's texture, or its grey, on a picture of the filmstrip."""
        picture = self.grey(column).astype(np.float32) if grey else self.texture(column)
        return resampled(picture, self._inwards @ warp, shape, _FINER)


def _onto(low: F64, high: F64) -> F64:
    """Return the warp that lays a whole picture on the box between two corners."""
    (width, height), (x, y) = high - low, (low + high) / 2
    return np.array([[width, 0, x], [0, height, y], [0, 0, 1]])


def keyframes_between(connection: Connection, item_id: int, start_s: float, end_s: float) -> list[Keyframe]:
    """Return, in order, the keyframes whose stretches reach between two times."""
    query = """SELECT id, time_s, start_s, end_s FROM views
        WHERE time_s IS NOT NULL AND item = ? AND start_s <= ? AND end_s > ? ORDER BY start_s"""
    return [Keyframe(*row) for row in connection.execute(query, (item_id, end_s, start_s))]


class Strip:
    """A part of a stored video's filmstrip. Where it has none, its keyframes' thumbnails stand in."""

    def __init__(self, snapshot: StoredSnapshot, item_id: int, start_s: float, end_s: float) -> None:
        self.item_id, self.start_s, self.end_s = item_id, start_s, end_s
        connection, times = snapshot.connection, []
        spans: list[tuple[float, float]] = []
        self._pictures: list[U8] = []
        self._textures: dict[int, F32] = {}
        for chunk in read_filmstrip(connection, item_id, start_s, end_s):
            some, pictures = chunk.decoded()
            times += some.tolist()
            spans += zip(some, [*some[1:], chunk.end_s], strict=True)
            self._pictures += list(pictures)
        self.sparse = not times
        for keyframe in keyframes_between(connection, item_id, start_s, end_s) if self.sparse else ():
            if jpeg := snapshot.thumbnail(keyframe.view):
                times.append(keyframe.time_s)
                spans.append((keyframe.start_s, keyframe.end_s))
                self._pictures.append(shrunk(read_photo(jpeg).grey))
        self.times = np.array(times)
        self.spans = np.reshape(spans, (-1, 2))  # the time that each picture stands for
        record = read_video_record(connection, item_id)
        self._overlays = record.overlays if record else ()

    def nearest(self, time_s: float) -> int:
        return int(np.abs(self.times - time_s).argmin())

    @property
    def shape(self) -> tuple[int, ...]:
        """That of every texture, even if the video changes its own."""
        return self._pictures[0].shape

    def texture(self, row: int) -> F32:
        if row not in self._textures:
            picture = np.asarray(cv2.resize(self._pictures[row], self.shape[::-1]), np.uint8)
            self._textures[row] = texture_of(picture) * self._without_overlays
        return self._textures[row]

    @cached_property
    def _without_overlays(self) -> F32:
        """A logo would hold the registration still while the camera moves."""
        shares = (np.indices(self.shape)[::-1].reshape(2, -1).T + 0.5) / self.shape[::-1]
        hidden = under(shares, self._overlays).reshape(self.shape).view(np.uint8)
        return np.asarray(cv2.dilate(hidden, np.ones((3, 3), np.uint8)) == 0, np.float32)
