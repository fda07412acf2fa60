"""The footage of a motion hit, with its objects marked."""

import os
import tempfile
from pathlib import Path

import numpy as np

from seenit.draw.canvas import Canvas, accent
from seenit.draw.films import filming
from seenit.jit.arrays import F64
from seenit.media.video import Video
from seenit.tracks.base import FRAME_SIDE, BaseTracks
from seenit.tracks.records import Selection, Track, TrackHit

_MARGIN_S = 1.0  # before and after the hit
_SLACK_S = 0.1  # not every frame has a sample


def save_motion_clip(
    tracks: BaseTracks, hit: TrackHit, target: str | os.PathLike[str], camera: str | None = None
) -> None:
    """Write a hit of `db.tracks.search` as a video, with a box and a trail on each of its objects.

    `target` ends in .mp4, .mov, .mkv or .webm. The `camera` is by default the hit's first.
    """
    video = tracks.get(hit.recording).video_of(hit.pairs[0].camera if camera is None else camera)
    start_s = max(hit.start_s - _MARGIN_S, video.offset_s)
    end_s = min(hit.end_s + _MARGIN_S, video.offset_s + video.duration_s)
    names = list(hit.objects.values())
    marked = tracks.read(Selection(hit.recording, names, [video.camera], start_s - 1, end_s + 1))
    with tempfile.TemporaryDirectory(prefix="seenit-") as folder:
        plain = Path(folder, "plain.mp4")
        tracks.cut(hit.recording, video.number, start_s - video.offset_s, end_s - video.offset_s, plain)
        with Video(plain) as clip, filming(target) as add:
            for frame in clip.frames():
                rgb = frame.photo(FRAME_SIDE).rgb
                canvas = Canvas(rgb.shape[1], rgb.shape[0])
                canvas.paste(rgb, 0, 0)
                for track in marked:
                    span, scale = (hit.start_s, start_s + frame.time_s), rgb.shape[1] / video.size[0]
                    _mark(canvas, track, span, scale, names.index(track.object))
                add(canvas.pixels, frame.time_s)


def _mark(canvas: Canvas, track: Track, span: tuple[float, float], scale: float, number: int) -> None:
    """Draw the way that an object has come over this `span` of time, and its box at the end."""
    times, now_s = track.samples[:, 0], span[1]
    if len(trail := track.samples[(times >= span[0]) & (times <= now_s), 1:]) > 1:
        canvas.line(trail * scale, accent(number), 2)
    if track.boxes is not None and times[0] - _SLACK_S < now_s < times[-1] + _SLACK_S:
        box: F64 = scale * np.array([np.interp(now_s, times, column) for column in track.boxes.T])
        canvas.outline(box[:2] + box[2:] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), accent(number))
        canvas.pill(track.object, round(box[0]), round(box[1]) - 28, accent(number), 13)
