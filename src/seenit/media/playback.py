"""What a player needs to know of a video file."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seenit.media.timecodes import Timebase

if TYPE_CHECKING:
    from seenit.media.video import Video

PART_S = 4.0  # the length of what is converted at a time
CLIP_MARK = "A clip saved by seenit"
_SEEK_MEGAPIXELS = 4000  # a minute of full HD between two keyframes of the codec, or 7 minutes of 640×480
_SEEK_BYTES = 2 * 10**9
_SAME_LENGTH_S = 1.0
_SAME_START_S = 0.03  # browsers differ on whether their clock counts from a file's first stamp

# What some browser plays. One that does not says so, except of sound, so those codecs are ones that all play.
_MEDIA_TYPES = {"mov": "video/mp4", "matroska": "video/webm"}
_PICTURES = {"h264", "hevc", "vp8", "vp9", "av1"}
_SOUNDS = {"aac", "mp3", "opus", "vorbis", "flac"}
_TURNS = {"video/mp4": (1, 3, 6, 8), "video/webm": (1,)}  # EXIF orientations


@dataclass(frozen=True)
class FootageFile:
    path: str | os.PathLike[str]
    name: str = "The video"  # the file's own, which a kept copy does not have
    duration_s: float | None = None  # as found by reading all of it

    def open(self) -> "Video":
        """Open it so that reaching any moment takes bounded work."""
        from seenit.media.video import Video

        video = Video(self.path, self.name)
        video.seek_megapixels, video.seek_bytes = _SEEK_MEGAPIXELS, _SEEK_BYTES
        # A file's stated length runs from its first stamp to its last, which a restart would upset.
        if self.duration_s and video.duration_s:
            video.steady = abs(self.duration_s - video.duration_s) < _SAME_LENGTH_S
        return video


@dataclass(frozen=True)
class Playback:
    """A video file. The field names are those of `--json` and of the HTTP API."""

    name: str | None  # the file's own
    size: tuple[int, int]  # width and height as a player shows it
    duration_s: float | None
    frame_rate: float
    timecode: str  # of its first frame
    sound: bool
    direct: bool  # a browser may be able to play the file as it is
    part_s: float = PART_S


def describe(file: FootageFile) -> Playback:
    with file.open() as video:
        first, sound = next(video.frames()), sound_codec(video)
        timebase = timebase_of(video, first.time_s)
        direct = (
            video.stream is not None
            and first.orientation in _TURNS.get(media_type_of(video) or "", ())
            and video.stream.codec_context.codec.canonical_name in _PICTURES
            and (sound is None or sound in _SOUNDS)
            and abs(video.stream.container.start_time or 0) < _SAME_START_S * 1e6  # type: ignore[attr-defined]
        )
        about = first.photo().size, file.duration_s or video.duration_s, video.frame_rate
        return Playback(file.name, *about, timebase.timecode_of(timebase.first_frame), bool(sound), direct)


def media_type_of(video: "Video") -> str | None:
    """Return the type under which browsers know the file's container, if they do."""
    return _MEDIA_TYPES.get(video.stream.container.format.name.split(",")[0]) if video.stream else None


def sound_codec(video: "Video") -> str | None:
    from seenit.media.sound import sound_stream

    stream = sound_stream(video.stream.container) if video.stream else None
    return stream.codec_context.codec.canonical_name if stream else None


def timebase_of(video: "Video", first_s: float) -> Timebase:
    """A camera's timecode is a tag of the picture, of the file, or of a track of its own."""
    holders = [video.stream, video.stream.container, *video.stream.container.streams] if video.stream else []
    tags = (value for each in holders for key, value in each.metadata.items() if key.lower() == "timecode")  # type: ignore[attr-defined]
    return Timebase(video.frame_rate, first_s, next(tags, None))
