"""Estimating how long each file of an `add` will take. Only the proportions matter."""

import os
from collections.abc import Iterable
from contextlib import suppress

from seenit.ingest.sources import holds_video
from seenit.media.files import stamped_size
from seenit.media.virtual import VirtualPath
from seenit.records.items import Upload

_PHOTO_MS, _PHOTO_MS_A_MEGABYTE = 5.0, 10.0
_FRAME_MS, _FRAME_MS_A_MEGAPIXEL = 0.4, 2.3
_VIDEO_MS_A_MEGABYTE = 200.0  # of one that does not say how long it is


def efforts_of(uploads: Iterable[Upload]) -> dict[str | None, float]:
    """Return the milliseconds of one core that each file needs, by source."""
    return {each.source: _effort(each) for each in uploads if each.stamp and each.photo is not None}


def _effort(upload: Upload) -> float:
    megabytes = (stamped_size(upload.stamp) or 0) / 1e6
    if not (isinstance(upload.photo, os.PathLike) and holds_video(upload)):
        return _PHOTO_MS + _PHOTO_MS_A_MEGABYTE * megabytes
    if isinstance(upload.photo, VirtualPath):  # it would have to be fetched
        return _VIDEO_MS_A_MEGABYTE * megabytes
    from seenit.media.video import Video

    with suppress(Exception), Video(upload.photo, threads=1) as video:
        frame_ms = _FRAME_MS + _FRAME_MS_A_MEGAPIXEL * video.megapixels
        return (video.duration_s or 0) * video.frame_rate * frame_ms or _VIDEO_MS_A_MEGABYTE * megabytes
    return _PHOTO_MS  # it will be skipped
