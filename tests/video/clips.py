"""Small videos with known contents."""

from fractions import Fraction

import av
import cv2
import numpy as np

from tests.pictures import picture

RATE = 12
POSTER = picture(99)
POSTER_BOX = (100, 70, 128, 96)


def pan(seed, count, speed=3):
    """Frames of a camera that moves along a scene of its own."""
    scene = np.hstack([picture(10 * seed + part) for part in range(2 + count * speed // 320)])
    return [scene[:, speed * number :][:, :320].copy() for number in range(count)]


def with_poster(frames):
    x, y, width, height = POSTER_BOX
    for frame in frames:
        frame[y : y + height, x : x + width] = cv2.resize(
            POSTER, (width, height), interpolation=cv2.INTER_AREA
        )
    return frames


def broadcast(frames):
    """Add black bars, a channel's logo and a running clock."""
    for number, frame in enumerate(frames):
        frame[:20] = frame[-20:] = 0
        frame[26:74, 250:314] = cv2.resize(picture(77), (64, 48), interpolation=cv2.INTER_AREA)
        frame[196:216, 6:90] = 0
        cv2.putText(
            frame, f"12:41:{number // RATE:02}", (10, 212), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255,) * 3
        )
    return frames


def programme():
    """Five shots of 2 s. The poster is up from 2 to 4 s, and from 8.5 s to the end."""
    last = pan(5, 24)
    return pan(1, 24) + with_poster(pan(2, 24)) + pan(3, 24) + pan(4, 24) + last[:6] + with_poster(last[6:])


def write(path, frames, codec="libx264", times_ms=None, aspect=None, rotation=0, **options):
    with av.open(str(path), "w", options=options) as container:
        height, width = frames[0].shape[:2]
        quick = {"preset": "ultrafast", "g": "12"} if codec == "libx264" else {"qmax": "4"}
        stream = container.add_stream(codec, RATE, quick, width=width, height=height, thread_count=1)
        unit = stream.codec_context.time_base = Fraction(1, 1000 if times_ms else RATE)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if rotation:
            stream.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts, frame.time_base = times_ms[number] if times_ms else number, unit
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def times(result):
    return sorted((round(hit.start_s, 2), round(hit.end_s, 2)) for hit in result.hits)
