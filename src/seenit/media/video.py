"""Frames of a video file as a player shows them, converted only when they are used.

with Video("clip.mp4") as video:
    for frame in video.frames():
        if is_new(frame.photo(max_side=64).grey):
            describe(frame.photo())
"""

import contextlib
import itertools
import math
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, Self

import av

from seenit.errors import InputError, LimitError
from seenit.media.animated_frames import WebpAnimation, is_webp, opaque
from seenit.media.clocks import SteadyClock, from_keyframe_before, may_restart
from seenit.media.containers import open_video_file
from seenit.media.exif import recorded_position
from seenit.media.files import unreadable
from seenit.media.formats import check_size
from seenit.media.frames import Frame
from seenit.media.virtual import open_file
from seenit.system.cancelling import check_cancelled
from seenit.system.threads import usable_cores

__all__ = ["Frame", "Video"]

_ANIMATIONS = ("gif", "apng")
_POSITION = re.compile(r"([+-]\d\d(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?![\d.])")  # ISO 6709, in degrees
_CLOCK_SLACK_S = 1e-3  # so that a time printed to the millisecond names its own frame


class Video:
    """An open video file, for one thread at a time. `threads` is for FFmpeg's decoder.

    By default it has one for each megapixel of a frame, as far as there are cores.
    """

    name: str
    duration_s: float | None  # None if the file does not say, or once its clock is seen to restart
    frame_rate: float  # frames a second, on average
    megapixels: float  # of a frame
    damage: str | None  # set by `frames`: a sentence on what could not be read
    reached_s: float = 0.0  # when the last frame that was decoded ends
    steady = False  # set this if the clock is known never to restart, so that any file is sought by it
    seek_megapixels = math.inf  # the most that `frames` may decode before it reaches its start
    seek_bytes = math.inf  # and the most that it may read, where it cannot seek by the clock

    def __init__(
        self, source: str | os.PathLike[str] | BinaryIO, name: str | None = None, threads: int | None = None
    ):
        named = isinstance(source, str | os.PathLike)
        self.name, self.damage = name or (str(source) if named else "The video"), None
        self._threads = threads
        with contextlib.ExitStack() as stack:
            try:
                self._file: BinaryIO = stack.enter_context(open_file(source)) if named else source  # type: ignore
            except OSError as error:
                raise unreadable(self.name, error) from error
            self._webp = WebpAnimation(self._file, self.name) if is_webp(self._file) else None
            if self._webp:
                self.duration_s, self.frame_rate = self._webp.duration_s, self._webp.frame_rate
                self.megapixels = math.prod(self._webp.size) / 10**6
            else:
                self._open()
                stack.callback(lambda: self._container.close())
                self._start_s = (self._container.start_time or 0) / av.time_base
                self._tick_s = float(self._stream.time_base or 1)
                self.duration_s = (self._container.duration or 0) / av.time_base or None
                self.frame_rate = float(self._stream.average_rate or self._stream.guessed_rate or 25)
            self._resources = stack.pop_all()

    @property
    def stream(self) -> av.VideoStream | None:
        """What FFmpeg knows of the picture, and through it of the file. None for a WebP."""
        return None if self._webp else self._stream

    @property
    def position(self) -> tuple[float, float] | None:
        """Latitude and longitude, if the camera noted them."""
        tags = {} if self._webp else self._container.metadata
        found = _POSITION.match(tags.get("com.apple.quicktime.location.ISO6709") or tags.get("location", ""))
        return recorded_position(float(found[1]), float(found[2])) if found else None

    @property
    def share_read(self) -> float:
        """How far decoding has come, from 0 to 1: by the clock, or else by the file's bytes."""
        return min(
            self.reached_s / self.duration_s if self.duration_s else self._file.tell() / self._bytes, 1
        )

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        """Yield the frame that is showing at `start_s`, and all that follow and can be decoded."""
        showing, frames = None, self._frames_from_before(start_s)
        for passed, frame in enumerate(frames):
            if passed * self.megapixels > self.seek_megapixels:
                raise self._too_far(start_s)
            if frame.time_s > start_s + _CLOCK_SLACK_S:
                yield from [showing, frame] if showing else [frame]
                yield from frames
                return
            showing = frame
        if showing is None:
            raise InputError(f"{self.name} has no frame that can be decoded.")
        if start_s <= self.reached_s:
            yield showing

    def frame_at(self, time_s: float) -> Frame:
        """Return the frame that a player shows at this time."""
        for frame in self.frames(time_s) if 0 <= time_s < 1e9 else ():
            return frame
        raise InputError(f"{self.name} has no frame at {time_s:g} s.")

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> None:
        try:
            self._bytes = self._file.seek(0, os.SEEK_END)
            self._file.seek(0)
            self._container = open_video_file(self._file)
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{self.name} is not a video that seenit reads, or its index is missing."
            ) from error
        self._stream = self._main_stream()
        decoder = self._stream.codec_context
        self.megapixels = decoder.width * decoder.height / 10**6
        decoder.thread_type = "AUTO"
        decoder.thread_count = self._threads or min(math.ceil(self.megapixels), usable_cores())
        self._at_start = True

    def _main_stream(self) -> av.VideoStream:
        cover = av.stream.Disposition.attached_pic
        streams = [each for each in self._container.streams.video if each.codec_context is not None]
        if not (streams := [each for each in streams if not each.disposition & cover]):
            raise InputError(f"{self.name} holds no video that seenit can decode.")
        # An animated AVIF has a still of the same size too.
        stream = max(
            streams, key=lambda each: (each.codec_context.width * each.codec_context.height, each.frames)
        )
        check_size((stream.codec_context.width, stream.codec_context.height), self.name)
        return stream

    def _frames_from_before(self, time_s: float) -> Iterator[Frame]:
        """Seek, and go back further if that lands too late, as it can in a file with no index.

        Where the clock may restart, a stamp does not tell the time, so the packets before it are read.
        """
        if self._webp:
            yield from self._webp_frames(self._webp)
            return
        is_animation = self._container.format.name in _ANIMATIONS  # each frame is drawn over all before it
        by_reading = is_animation or (may_restart(self._container) and not self.steady)
        for margin_s in (0, 2, 20, 200, time_s):
            target_s = max(0, time_s - margin_s)
            if target_s and not by_reading:
                with contextlib.suppress(av.FFmpegError):  # then decoding carries on from where it is
                    self._container.seek(round((self._start_s + target_s) * av.time_base))
            elif not self._at_start:  # not every container can seek to its very first frame
                self._container.close()
                self._open()
            self._at_start, frames = False, self._decoded(0 if is_animation else target_s, by_reading)
            first = next(frames, None)
            if first and (first.time_s <= time_s + _CLOCK_SLACK_S or not target_s):
                yield first
                yield from frames
                return

    def _too_far(self, time_s: float) -> LimitError:
        return LimitError(f"{self.name} has no point to start decoding from near {time_s:g} s.")

    def _webp_frames(self, animation: WebpAnimation) -> Iterator[Frame]:
        try:
            for time_s, frame in animation.frames():
                check_cancelled()
                self.reached_s = time_s + 1 / self.frame_rate
                yield Frame(frame, time_s, name=self.name)
            self.reached_s = animation.duration_s
        except (OSError, EOFError):
            self.damage = f"{self.name} is damaged at {self.reached_s:.1f} s."

    def _decoded(self, skipped_s: float, by_reading: bool) -> Iterator[Frame]:
        aspect, time_s = float(self._stream.sample_aspect_ratio or 1), -math.inf
        self.damage = None
        packets = self._packets()
        if skipped_s and by_reading:
            if self._bytes > self.seek_bytes:
                packets = self._within_reach(packets, skipped_s)
            packets = from_keyframe_before(packets, (self._start_s + skipped_s) / self._tick_s)
        elif skipped_s and may_restart(self._container):  # such files have no index of keyframes
            packets = itertools.dropwhile(lambda packet: not packet.is_keyframe, packets)
        is_animation = self._container.format.name in _ANIMATIONS
        is_uneven = is_animation or self._container.metadata.get("major_brand") == "avis"
        for packet in itertools.chain(packets, [None]):  # None flushes the decoder
            try:
                decoded = self._stream.decode(packet)
            except av.FFmpegError:
                self.damage = self.damage or f"{self.name} is damaged at {max(0, time_s):.1f} s."
                continue
            for frame in decoded:
                stamp_s = -math.inf if frame.pts is None else self._seconds(frame.pts, self._stream)
                # Time never runs backwards, whatever the file says.
                time_s = stamp_s if stamp_s > time_s else max(0.0, time_s + 1 / self.frame_rate)
                shown_s = frame.duration * self._tick_s if is_uneven else 0
                self.reached_s = time_s + (shown_s or 1 / self.frame_rate)
                yield Frame(opaque(frame) if is_animation else frame, time_s, aspect, self.name)
        if not self.damage:  # a player holds the last frame until the file ends
            self.reached_s = max(self.reached_s, self.duration_s or 0)

    def _within_reach(self, packets: Iterator[av.Packet], time_s: float) -> Iterator[av.Packet]:
        for packet in packets:
            if (packet.pos or 0) > self.seek_bytes:
                raise self._too_far(time_s)
            yield packet

    def _packets(self) -> Iterator[av.Packet]:
        """Yield the video's packets, and note if the file, sound included, ends before it says it does."""
        end_s, clock = (
            0.0,
            SteadyClock(self._tick_s, self.frame_rate) if may_restart(self._container) else None,
        )
        # PyAV raises IndexError at the end of a file in which a stream has begun late.
        with contextlib.suppress(av.FFmpegError, IndexError):
            for packet in self._container.demux():
                check_cancelled()
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end_s = max(end_s, self._seconds(stamp + (packet.duration or 0), packet.stream))
                if packet.size and packet.stream is self._stream:
                    if clock:
                        clock.restamp(packet)
                        if clock.restarted:  # FFmpeg took the length from the first and the last stamp
                            self.duration_s = None
                    yield packet
        if self.duration_s and end_s < self.duration_s - max(0.5, 2 / self.frame_rate):
            self.damage = f"{self.name} is cut off: it ends at {end_s:.1f} s of {self.duration_s:.1f} s."

    def _seconds(self, stamp: int, stream: av.stream.Stream) -> float:
        return float(stamp * (stream.time_base or 0)) - self._start_s
