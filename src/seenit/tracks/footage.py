"""Videos among track files: tracking one, and deciding whether to keep it."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from seenit.errors import LimitError
from seenit.media.files import source_of
from seenit.tracks.files import OnShare, TrackFile
from seenit.tracks.wording import file_name

if TYPE_CHECKING:
    from seenit.media.video import Video
    from seenit.tracks.tracker.pipeline import TrackedVideo


def stays_in_place(file: TrackFile) -> bool:
    """Tell whether a video can be played from where it lies. The collection keeps a copy of any other."""
    return isinstance(file.content, Path) and source_of(file.content) == file.source


def digest_of(file: TrackFile) -> str:
    with file.open() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def tracked(file: TrackFile, progress: OnShare, longest_s: float) -> "TrackedVideo":
    """Track a video, telling `progress` what share of it has been read."""
    from seenit.media.video import Video
    from seenit.tracks.tracker.pipeline import track_video

    def report(video: "Video") -> None:
        if max(video.duration_s or 0, video.reached_s) > longest_s:
            raise LimitError(
                f"{video.name} is longer than the {longest_s:g} s that a query may be: "
                "cut it, or add it and search by some of its tracks."
            )
        progress(video.share_read)

    with file.open() as stream, Video(stream, file_name(file.source)) as video:
        return track_video(video, report)
