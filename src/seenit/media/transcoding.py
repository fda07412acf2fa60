"""A stretch of any video as H.264 and AAC in MP4: upright, with square pixels, and with none of its tags."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from heapq import merge
from itertools import chain
from typing import BinaryIO

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from seenit.errors import InputError, LimitError
from seenit.media.playback import CLIP_MARK, PART_S, FootageFile, sound_codec
from seenit.media.sound import read_sound
from seenit.media.video import Frame, Video

MAX_CLIP_S = 1800.0
MAX_WATCHED_RATE = 61  # frames a second; a screen shows no more
_TICKS = 120_000  # a second; a frame at any standard rate is a whole number of them
_SLACK_S = 1e-3
_AAC_SAMPLES = 1024  # in a packet
_BT709, _BT601 = 1, 6  # as ITU-T H.273 numbers them


@dataclass(frozen=True)
class _Profile:
    max_side: int
    max_rate: float
    encoder: dict[str, str]
    muxer: dict[str, str]
    sample_rate: int
    overlap: int  # samples that are encoded beyond each end and dropped, so that parts join without a click


_CLIP = _Profile(8192, math.inf, {"preset": "veryfast", "crf": "18"}, {}, 48_000, 0)
_PART = _Profile(
    1280,
    MAX_WATCHED_RATE,
    {"preset": "ultrafast", "crf": "25", "maxrate": "6M", "bufsize": "12M"},
    {"movflags": "empty_moov+default_base_moof+frag_custom"},
    32_000,  # at which a part is a whole number of packets
    2 * _AAC_SAMPLES,
)


def part(file: FootageFile, number: int) -> bytes:
    """Return the `PART_S` seconds from `number * PART_S` on, for Media Source Extensions. They start at 0."""
    _transcode(file, number * PART_S, (number + 1) * PART_S, target := io.BytesIO(), _PART)
    return target.getvalue()


def check_clip(start_s: float, end_s: float) -> None:
    if not 0 <= start_s < end_s:
        raise InputError(f"A clip must end after it starts, unlike {start_s:g} to {end_s:g} s.")
    if end_s - start_s > MAX_CLIP_S:
        raise LimitError(f"A clip can be {MAX_CLIP_S / 60:.0f} minutes long: save this one in pieces.")


def write_clip(file: FootageFile, start_s: float, end_s: float, target: BinaryIO) -> None:
    """Write the frames from `start_s` up to `end_s` at their full size."""
    check_clip(start_s, end_s)
    _transcode(file, start_s, end_s, target, _CLIP)


def showing(video: Video, start_s: float, end_s: float, max_rate: float) -> Iterator[tuple[Frame, float]]:
    """Yield the frames that show between two times, each with the time at which it stops showing."""
    frames = video.frames(start_s)
    if (last := next(frames, None)) is None:
        raise InputError(f"{video.name} has no frame at {start_s:g} s.")
    for frame in frames:
        if frame.time_s >= end_s - _SLACK_S:
            yield last, end_s
            return
        if frame.time_s - last.time_s >= 1 / max_rate - _SLACK_S:
            yield last, frame.time_s
            last = frame
    yield last, min(end_s, max(video.reached_s, start_s + _SLACK_S))


def _transcode(file: FootageFile, start_s: float, end_s: float, target: BinaryIO, profile: _Profile) -> None:
    with file.open() as video, _explained(file.name):
        known_s = file.duration_s or (video.duration_s if video.steady else None) or math.inf
        if start_s >= known_s:
            raise InputError(f"{video.name} has no frame at {start_s:g} s: it ends at {known_s:g} s.")
        end_s = min(end_s, known_s)
        frames = showing(video, start_s, end_s, profile.max_rate)
        first = next(frames)
        with av.open(target, "w", "mp4", container_options=profile.muxer) as output:
            output.metadata["comment"] = CLIP_MARK
            picture = _add_picture(output, first[0], video.frame_rate, profile)
            tracks = [_picture_packets(picture, chain([first], frames), start_s, profile)]
            if sound_codec(video):
                sound = output.add_stream(
                    "aac", profile.sample_rate, {"aac_coder": "fast"}, layout="stereo", bit_rate=128_000
                )
                tracks.append(_sound_packets(sound, file, start_s, end_s, video.steady, profile))
            for packet in merge(*tracks, key=lambda packet: (packet.dts or 0) * packet.time_base):
                output.mux(packet)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(
            f"{name} cannot be converted: {(error.strerror or 'it is damaged').lower()}."
        ) from error


def _add_picture(
    output: av.container.OutputContainer, first: Frame, frame_rate: float, profile: _Profile
) -> av.VideoStream:
    rate = Fraction(min(frame_rate, profile.max_rate)).limit_denominator(1001)
    stream = output.add_stream("libx264", rate or 1, profile.encoder)
    height, width = first.photo(profile.max_side).grey.shape
    coder = stream.codec_context
    coder.width, coder.height = width + width % 2, height + height % 2  # colour has half the resolution
    stream.time_base = coder.time_base = Fraction(1, _TICKS)
    coder.color_primaries = coder.color_trc = _BT709
    coder.colorspace = _BT601  # the matrix of OpenCV, which converts several times as fast as FFmpeg
    coder.color_range, coder.max_b_frames, coder.thread_count = ColorRange.MPEG, 0, 1
    return stream


def _picture_packets(
    stream: av.VideoStream, frames: Iterator[tuple[Frame, float]], start_s: float, profile: _Profile
) -> Iterator[av.Packet]:
    durations, tick = dict[int | None, int](), 0
    size = stream.codec_context.width, stream.codec_context.height

    def encoded(frame: av.VideoFrame | None) -> Iterator[av.Packet]:
        for packet in stream.encode(frame):
            packet.duration = durations.pop(packet.pts)
            yield packet

    for frame, until_s in frames:
        rgb = frame.photo(profile.max_side).rgb
        planes = cv2.cvtColor(
            rgb if rgb.shape[1::-1] == size else cv2.resize(rgb, size), cv2.COLOR_RGB2YUV_I420
        )
        converted = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")  # type: ignore[arg-type]
        converted.pts, converted.time_base = tick, Fraction(1, _TICKS)
        durations[tick] = max(1, round((until_s - start_s) * _TICKS) - tick)
        tick += durations[tick]
        yield from encoded(converted)
    yield from encoded(None)


def _sound_packets(
    stream: av.AudioStream, file: FootageFile, start_s: float, end_s: float, steady: bool, profile: _Profile
) -> Iterator[av.Packet]:
    rate, overlap = profile.sample_rate, profile.overlap
    count, fed = max(1, round((end_s - start_s) * rate)), 0
    blocks = read_sound(file.path, start_s - overlap / rate, count + 2 * overlap, rate, steady)
    for block in chain(blocks, [None]):
        frame = None
        if block is not None:
            frame = av.AudioFrame.from_ndarray(np.nan_to_num(block, posinf=0, neginf=0), "fltp", "stereo")
            frame.sample_rate, frame.pts, frame.time_base = rate, fed, Fraction(1, rate)
            fed += frame.samples
        for packet in stream.encode(frame):
            packet.pts = packet.dts = (packet.pts or 0) - overlap
            if not overlap or 0 <= packet.pts < count:
                yield packet
