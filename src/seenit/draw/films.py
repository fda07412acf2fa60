"""A video of watched frames, with their outlines and labels."""

import contextlib
import os
from collections.abc import Callable, Iterator
from fractions import Fraction

import av
import numpy as np

from seenit.draw.canvas import TEXT, Canvas, accent
from seenit.draw.wording import name_of
from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.live.device import Watched
from seenit.media.files import check_replaceable, writing

_CODECS = {".mp4": "h264", ".mov": "h264", ".mkv": "h264", ".webm": "libvpx"}
_OPTIONS = {"h264": {"preset": "veryfast", "crf": "21"}, "libvpx": {"deadline": "realtime", "b": "2M"}}
_SIGNATURE = "Drawn by seenit"
_TICK = Fraction(1, 1000)  # seconds


def draw_watched(watched: Watched, caption: str) -> U8:
    rgb = watched.photo.rgb
    canvas = Canvas(rgb.shape[1], rgb.shape[0])
    canvas.paste(rgb, 0, 0)
    outlines = [np.array(hit.outline) * (rgb.shape[1] / watched.photo.size[0]) for hit in watched.hits]
    for hit, corners in zip(watched.hits, outlines, strict=True):
        canvas.outline(corners, accent(hit.id))
    for hit, corners in zip(watched.hits, outlines, strict=True):
        x, y = corners[corners[:, 1].argmin()].round().astype(int).tolist()
        canvas.pill(name_of(hit), x - 20, y - 30, accent(hit.id))
    canvas.pill(caption, 0, len(rgb), TEXT, size=12)
    return canvas.pixels


@contextlib.contextmanager
def filming(target: str | os.PathLike[str]) -> Iterator[Callable[[U8, float], None]]:
    """Yield what adds an RGB picture at a time in seconds. The file is complete however the block ends."""
    with writing(target) as path:
        if (codec := _CODECS.get(path.suffix.lower())) is None:
            raise InputError(f"The name of a video must end in {', '.join(_CODECS)}, unlike {target}.")
        check_replaceable(path, _SIGNATURE.encode())
        file = path.open("wb")
    with file, av.open(file, "w") as container:
        container.metadata["comment"] = _SIGNATURE
        stream = container.add_stream(codec, rate=30, options=_OPTIONS[codec])
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.time_base, last_tick = _TICK, -1

        def add(picture: U8, time_s: float) -> None:
            nonlocal last_tick
            if last_tick < 0:
                encoder.height, encoder.width = (side // 2 * 2 for side in picture.shape[:2])
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            last_tick = max(round(time_s / _TICK), last_tick + 1)
            frame.pts, frame.time_base = last_tick, _TICK
            with writing(path):
                container.mux(stream.encode(frame))

        try:
            yield add
        finally:
            if last_tick >= 0:
                container.mux(stream.encode(None))
