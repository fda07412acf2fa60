"""The sound of a stretch of a video file, as stereo samples without gaps."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import Container, InputContainer

from seenit.jit.arrays import F32
from seenit.media.clocks import SteadyClock, may_restart
from seenit.media.containers import open_video_file

_RUN_UP_S = 2.0  # sound may lie this far before its picture in the file
_WARM_UP_S = 0.3  # a decoder needs the packets just before
_JITTER_S = 0.04  # a stamp that is off by less is rounded, and no gap
_PACKETS_A_SECOND = 40  # assumed for those that do not say how long they are


def sound_stream(container: Container) -> av.AudioStream | None:
    """Return the track that a player would choose, of those that can be decoded."""
    streams = [each for each in container.streams.audio if each.codec_context and each.codec_context.rate]
    return max(streams, key=lambda each: bool(each.disposition & av.stream.Disposition.default), default=None)


def read_sound(
    path: str | os.PathLike[str], start_s: float, count: int, rate: int, steady: bool
) -> Iterator[F32]:
    """Yield (2, n) blocks of exactly `count` samples in all. What the file lacks is silence."""
    done = 0
    with Path(path).open("rb") as file, open_video_file(file) as container:
        for time_s, block in _blocks(container, start_s, start_s + count / rate, rate, steady):
            at = min(round((time_s - start_s) * rate), count)
            yield from _silence(at - done, rate)
            done = max(done, at)
            if (block := block[:, done - at : count - at]).size:
                done += block.shape[1]
                yield block
    yield from _silence(count - done, rate)


def _silence(count: int, rate: int) -> Iterator[F32]:
    for start in range(0, count, rate):
        yield np.zeros((2, min(rate, count - start)), np.float32)


def _blocks(
    container: InputContainer, start_s: float, end_s: float, rate: int, steady: bool
) -> Iterator[tuple[float, F32]]:
    """Yield resampled blocks with their times."""
    kind, resampler, next_s = None, av.AudioResampler(), -np.inf
    for time_s, frame in _frames(container, start_s, end_s, steady):
        # A broadcast changes between stereo and surround as it goes.
        now = frame.format.name, frame.layout.name, frame.sample_rate
        if now != kind or abs(time_s - next_s) > _JITTER_S:
            kind, resampler, next_s = now, av.AudioResampler("fltp", "stereo", rate), time_s
        frame.pts = None
        for resampled in resampler.resample(frame):
            yield next_s, np.asarray(resampled.to_ndarray(), np.float32)
            next_s += resampled.samples / rate


def _frames(
    container: InputContainer, start_s: float, end_s: float, steady: bool
) -> Iterator[tuple[float, av.AudioFrame]]:
    if (stream := sound_stream(container)) is None:
        return
    origin_s, tick_s = (container.start_time or 0) / av.time_base, float(stream.time_base or 1)
    clock = SteadyClock(tick_s, _PACKETS_A_SECOND) if may_restart(container) and not steady else None
    if start_s > _RUN_UP_S and not clock:
        with contextlib.suppress(av.FFmpegError):
            container.seek(round((origin_s + start_s - _RUN_UP_S) * av.time_base))
    time_s = 0.0
    with contextlib.suppress(av.FFmpegError, IndexError):  # as for the picture, what can be read is used
        for packet in container.demux(stream):
            if clock:
                clock.restamp(packet)
            if packet.pts is not None:
                time_s = packet.pts * tick_s - origin_s
            if time_s > end_s + _WARM_UP_S:
                return
            if time_s + (packet.duration or 1 / tick_s) * tick_s > start_s - _WARM_UP_S:
                with contextlib.suppress(av.FFmpegError):
                    for frame in stream.decode(packet):
                        time_s = time_s if frame.pts is None else frame.pts * tick_s - origin_s
                        yield time_s, frame
                        time_s += frame.samples / frame.sample_rate
