"""From a video to the views that are stored of it. No collection is needed, so this can run anywhere."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from typing import BinaryIO, Self

from seenit.codes.model import Model
from seenit.codes.views import View, features_of, view_of
from seenit.features.extract import MAX_FEATURES
from seenit.media.photos import Box, thumbnail
from seenit.media.video import Frame, Video
from seenit.video.filmstrips import FilmstripChunk
from seenit.video.overlays import OverlayFinder
from seenit.video.shots import steps_of
from seenit.video.stable_regions import MARGIN, track_regions
from seenit.video.stretches import Stretch, stretches_of

Watch = Callable[[float], None]  # is told the share of the video that has been read

BATCH_SECONDS = 2.0  # of indexing work in one batch
_FEATURES_A_SECOND, _FEWEST_FEATURES = 500, 350  # where keyframes are dense, each needs fewer
_THUMBNAIL_QUALITY = 60
_RUN_UP_S = 1.0  # a cut is judged against the frames before it
_TOLD_FRAMES = 25  # between two reports of progress


@dataclass(frozen=True, eq=False)
class KeyframeBatch:
    """Some keyframes, and what is known of the video so far."""

    views: list[View]
    cuts: list[float]  # the `start_s` of those that open a shot
    filmstrip: list[FilmstripChunk]
    reached_s: float  # where the next batch begins
    overlays: list[Box] | None  # None if too little has been seen
    damage: str | None
    last: bool


class KeyframeReader:
    """An open video that yields its keyframes."""

    def __init__(
        self, source: str | os.PathLike[str] | BinaryIO, name: str | None, threads: int, model: Model
    ) -> None:
        self._video, self._model = Video(source, name, threads), model
        self.name, self.duration_s = self._video.name, self._video.duration_s
        self.position = self._video.position

    def batches(self, start_s: float = 0.0, watch: Watch | None = None) -> Iterator[KeyframeBatch]:
        """Read on from 0, or from where an earlier batch reached."""
        video, overlays = self._video, OverlayFinder()
        views: list[View] = []
        cuts: list[float] = []
        strip: list[FilmstripChunk] = []
        started = time.monotonic()
        for stretch in read_stretches(video, start_s, MARGIN * self._model.recipe.tracking, watch):
            overlays.watch(stretch)
            views.append(describe_stretch(stretch, self._model))
            cuts += [stretch.start_s] * stretch.opens_shot
            strip += stretch.filmstrip.chunks()
            if time.monotonic() - started >= BATCH_SECONDS:
                yield KeyframeBatch(
                    views, cuts, strip, stretch.end_s, overlays.boxes(), video.damage, last=False
                )
                views, cuts, strip, started = [], [], [], time.monotonic()
        yield KeyframeBatch(views, cuts, strip, video.reached_s, overlays.boxes(), video.damage, last=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._video.close()


def read_stretches(
    video: Video, start_s: float = 0.0, margin: int = 0, watch: Watch | None = None
) -> Iterator[Stretch]:
    """Yield the stretches from `start_s` on, which is 0 or where an earlier one ended."""

    def frames() -> Iterator[Frame]:
        for number, frame in enumerate(video.frames(max(0.0, start_s - _RUN_UP_S))):
            if watch and number % _TOLD_FRAMES == 0:
                watch(video.share_read)
            yield frame

    steps = steps_of(frames(), lambda: video.reached_s)
    return stretches_of(dropwhile(lambda step: step.end_s <= start_s, steps), margin)


def feature_count(stretch: Stretch) -> int:
    wanted = round(_FEATURES_A_SECOND * (stretch.end_s - stretch.start_s))
    return min(max(wanted, _FEWEST_FEATURES), MAX_FEATURES)


def describe_stretch(stretch: Stretch, model: Model) -> View:
    frame, photo = stretch.key.frame, stretch.key.frame.photo()
    jpeg = thumbnail(photo, quality=_THUMBNAIL_QUALITY)
    if model.recipe.tracking:
        features = track_regions(stretch, model.recipe, MAX_FEATURES).features
    else:
        features = features_of(photo, model.recipe, feature_count(stretch))
    view = view_of(photo, features, jpeg, model)
    return replace(view, time_s=frame.time_s, start_s=stretch.start_s, end_s=stretch.end_s)
