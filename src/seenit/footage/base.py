"""`db.footage`, as a folder and a server both offer it."""

import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, TypeAlias, cast, get_args

from seenit.errors import InputError
from seenit.footage.records import Excerpt, ExportFormat, FollowRequest, FrameOutline
from seenit.media.files import check_replaceable
from seenit.media.playback import CLIP_MARK, PART_S, Playback
from seenit.records.options import checked_id
from seenit.records.results import Hit, Result

Found: TypeAlias = Result | Iterable[Hit | Excerpt]
Destination: TypeAlias = str | os.PathLike[str]

# What only an earlier export of ours has near its start.
_MARKS = {"csv": b"file,label,start,end,", "edl": b"TITLE: seenit", "otio": b'"name": "seenit'}


class BaseFootage(ABC):
    """The files of a collection's videos, and what can be made of the hits in them."""

    def export(self, hits: Found, path: Destination) -> list[Excerpt]:
        """Save the hits in videos as a table (.csv), an edit list (.edl) or OpenTimelineIO (.otio).

        Return what was saved: they are in order of time, video by video.
        """
        from seenit.media.saving import replacing

        kind, excerpts = export_format(path), excerpts_of(hits)
        content = self.run_export(excerpts, kind)
        with replacing(path) as file:
            file.write(content)
        return excerpts

    def exported(self, hits: Found, format: ExportFormat = "csv") -> bytes:
        """Return what `export` would save."""
        if format not in get_args(ExportFormat):
            raise InputError(f"The format is csv, edl or otio, not {format!r:.80}.")
        return self.run_export(excerpts_of(hits), format)

    def save_clip(self, hit: Hit | Excerpt, path: Destination) -> None:
        """Save just the frames of a hit, with their sound, as an MP4 file that plays anywhere."""
        from seenit.media.saving import replacing

        if Path(path).suffix.lower() != ".mp4":
            raise InputError(f"A clip is saved as MP4, so {path} must end in .mp4.")
        excerpt = _one(hit)
        check_replaceable(path, CLIP_MARK.encode())  # above all, not the video that it comes from
        with replacing(path) as file:
            self.write_clip(excerpt, file)

    def save_clips(self, hits: Found, folder: Destination) -> list[Path]:
        """`save_clip` each hit in a video, named after the video and the time. Return the files."""
        excerpts, paths = excerpts_of(hits), dict[Path, Excerpt]()
        names = {item_id: self.about(item_id).name for item_id in {each.id for each in excerpts}}
        for excerpt in excerpts:
            path = Path(folder, clip_name(names[excerpt.id], excerpt.start_s, excerpt.end_s))
            if path in paths and paths[path].id != excerpt.id:  # two videos with one name
                path = path.with_stem(f"{path.stem}_item{excerpt.id}")
            paths[path] = excerpt
        for path, excerpt in paths.items():
            self.save_clip(excerpt, path)
        return list(paths)

    def follow(self, hit: Hit) -> Iterator[FrameOutline]:
        """Yield the hit's `outline_in_item` for each frame from its start to its end.

        Search with `points=True` if the query shows more than the thing, and the thing moves.
        """
        excerpt = _one(hit)
        if excerpt.best_s is None or not getattr(hit, "outline_in_item", None):
            raise InputError("That hit has no outline to follow.")
        points = tuple((x, y) for _, _, x, y in hit.points)
        for part in range(math.floor(excerpt.start_s / PART_S), math.ceil(excerpt.end_s / PART_S)):
            span = max(excerpt.start_s, part * PART_S), min(excerpt.end_s, (part + 1) * PART_S)
            request = FollowRequest(excerpt.best_s, hit.outline_in_item or (), *span, points)
            frames = self.run_follow(excerpt.id, request)
            # Each part opens with the frame that is showing, which the part before has had.
            yield from (each for each in frames if span[0] == excerpt.start_s or each.time_s > span[0] - 1e-3)

    @abstractmethod
    def about(self, item_id: int) -> Playback:
        """Describe a video's file. If the collection cannot reach it, that is a `NotFoundError`."""

    @abstractmethod
    def write_clip(self, excerpt: Excerpt, target: BinaryIO) -> None:
        """`save_clip`, into an open file."""

    @abstractmethod
    def run_export(self, excerpts: Sequence[Excerpt], format: ExportFormat) -> bytes:
        """`exported`, in the order given."""

    @abstractmethod
    def run_follow(self, item_id: int, request: FollowRequest) -> list[FrameOutline]:
        """`follow`, for a few seconds."""


def export_format(path: Destination) -> ExportFormat:
    """Return the format that a name asks for, unless saving there would destroy another kind of file."""
    if (kind := Path(path).suffix.lower()[1:]) not in get_args(ExportFormat):
        raise InputError(f"Times are saved as .csv, .edl or .otio, and {path} is none of these.")
    check_replaceable(path, _MARKS[kind])
    return cast(ExportFormat, kind)


def excerpts_of(hits: Found) -> list[Excerpt]:
    """Return the hits that lie in videos: video by video as they first occur, and then in order of time."""
    given = hits.hits if isinstance(hits, Result) else [hits] if isinstance(hits, Hit | Excerpt) else hits
    videos: dict[int, list[Excerpt]] = {}
    for hit in given:
        if not isinstance(hit, Hit | Excerpt):
            raise InputError(f"A part of a video is a hit or an Excerpt, not {hit!r:.80}.")
        if hit.start_s is not None:
            excerpt = Excerpt(**{field.name: getattr(hit, field.name, None) for field in fields(Excerpt)})  # type: ignore[arg-type]
            videos.setdefault(checked_id(hit.id), []).append(excerpt)
    return [each for video in videos.values() for each in sorted(video, key=lambda each: each.start_s)]


def clip_name(video: str | None, start_s: float, end_s: float) -> str:
    """Name a clip as in `news_0h01m02.50s-0h01m07.00s.mp4`, with nothing that a file system would refuse."""

    def clock(seconds: float) -> str:
        minutes, hundredths = divmod(round(100 * seconds), 6000)
        return f"{minutes // 60}h{minutes % 60:02}m{hundredths / 100:05.2f}s"

    stem = re.sub(r'[\x00-\x1f<>:"|?*]', "_", PureWindowsPath(video or "").stem).lstrip(". ")[:50]
    return f"{stem or 'clip'}_{clock(start_s)}-{clock(end_s)}.mp4"


def _one(hit: Hit | Excerpt) -> Excerpt:
    for excerpt in excerpts_of([hit]):
        return excerpt
    raise InputError("That hit is in a photo, not in a video.")
