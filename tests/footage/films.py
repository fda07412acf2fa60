"""Small videos whose frames say their numbers, and whose sound says the time."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np

from tests.video.clips import POSTER, pan

NTSC = Fraction(30000, 1001)
POSTER_SIZE = (128, 96)


def numbered(count, size=(96, 48)):
    """Twelve stripes spell each frame's number. Below them the left half is red, to show any turning."""
    for number in range(count):
        frame = np.zeros((2, 12, 3), np.uint8)
        frame[0] = 255 * (number >> np.arange(12) & 1)[:, None]
        frame[1, :6] = (200, 40, 40)
        yield cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST)


def number_of(rgb):
    stripes = cv2.resize(rgb, (12, 2), interpolation=cv2.INTER_AREA)[0].mean(1)
    return int((stripes > 128) @ (1 << np.arange(12)))


def chirp(times_s):
    return 0.5 * np.sin(2 * np.pi * (150 + 20 * times_s) * times_s)


def poster_box(time_s):
    """Where `moving_poster` has it, from 1 to 6 s."""
    return (20 + round(32 * (time_s - 1)), 40 + round(14 * (time_s - 1)), *POSTER_SIZE)


def moving_poster(rate=12):
    """Seven seconds of a pan, over which a poster moves the other way."""
    frames = pan(1, 7 * rate, speed=1)
    for number in range(rate, 6 * rate):
        x, y, width, height = poster_box(number / rate)
        frames[number][y : y + height, x : x + width] = cv2.resize(
            POSTER, POSTER_SIZE, interpolation=cv2.INTER_AREA
        )
    return frames


def film(path, frames, rate=25, codec="mpeg4", sound=None, layout="stereo", tags=(), **options):
    frames = list(frames)
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        height, width = frames[0].shape[:2]
        options = {"g": "30"} | ({"preset": "ultrafast"} if codec == "libx264" else {"qmax": "3"}) | options
        picture = container.add_stream(codec, rate, options, width=width, height=height, thread_count=1)
        track = sound and container.add_stream(sound, 48_000, layout=layout)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts, frame.time_base = number, 1 / Fraction(rate)
            container.mux(picture.encode(frame))
            if track:
                samples = np.arange(*(round(48_000 * each / rate) for each in (number, number + 1)))
                block = av.AudioFrame.from_ndarray(chirp(samples / 48_000)[None].astype("f4"), "fltp", "mono")
                block.sample_rate, block.pts, block.time_base = 48_000, int(samples[0]), Fraction(1, 48_000)
                container.mux(track.encode(block))
        for stream in filter(None, (picture, track)):
            container.mux(stream.encode())
    return path


def decoded(source):
    """Return the times and pixels of all frames, as a decoder that knows nothing of seenit gives them."""
    with av.open(io.BytesIO(source) if isinstance(source, bytes) else str(source)) as container:
        frames = list(container.decode(video=0))
        return [frame.time for frame in frames], [frame.to_ndarray(format="rgb24") for frame in frames]


def heard(source):
    """Return the left channel, and its rate."""
    with av.open(io.BytesIO(source) if isinstance(source, bytes) else str(source)) as container:
        frames = list(container.decode(audio=0))
        return np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].sample_rate
