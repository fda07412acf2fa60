"""Parts of videos as a table, as a CMX 3600 edit list, and as an OpenTimelineIO timeline."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote

from seenit.errors import InputError
from seenit.footage.records import Excerpt, ExportFormat
from seenit.media.tables import write_table
from seenit.media.timecodes import Timebase

_TITLE = "seenit"
_COLUMNS = "file label start end best frame_rate start_s end_s best_s id".split()  # noqa: SIM905
_OPTIONAL_COLUMNS = ("note", "query_start_s", "query_end_s")
_RECORD_START = "01:00:00"  # where editors start a timeline


@dataclass(frozen=True)
class SourceVideo:
    """A video, as an editor knows it."""

    name: str
    label: str | None
    source: str | None
    duration_s: float | None
    timebase: Timebase | None  # None if it was added in format 1, and its file has gone

    @property
    def clock(self) -> Timebase:
        if self.timebase is None:
            raise InputError(f"The frame rate of {self.name} is not known: remove it and add it again.")
        return self.timebase


@dataclass(frozen=True)
class Cut:
    excerpt: Excerpt
    reel: SourceVideo

    @classmethod
    def of(cls, excerpt: Excerpt, reel: SourceVideo) -> Self:
        if reel.duration_s and excerpt.start_s >= reel.duration_s:
            raise InputError(f"{reel.name} ends at {reel.duration_s:g} s, before {excerpt.start_s:g} s.")
        return cls(excerpt, reel)

    @property
    def frames(self) -> range:
        """As in every editor, the out point is the first frame that is not shown."""
        first = self.reel.clock.frame_at(self.excerpt.start_s)
        end_s = min(self.excerpt.end_s, self.reel.duration_s or self.excerpt.end_s)
        return range(first, max(first + 1, self.reel.clock.frame_at(end_s)))

    @property
    def timecodes(self) -> list[str]:
        return [self.reel.clock.timecode_of(frame) for frame in (self.frames.start, self.frames.stop)]


def as_csv(cuts: Sequence[Cut]) -> bytes:
    more = [name for name in _OPTIONAL_COLUMNS if any(getattr(cut.excerpt, name) is not None for cut in cuts)]

    def row(cut: Cut) -> list[object]:
        excerpt, clock = cut.excerpt, cut.reel.timebase
        start, end = cut.timecodes if clock else (None, None)
        best = (
            clock.timecode_of(clock.frame_at(excerpt.best_s))
            if clock and excerpt.best_s is not None
            else None
        )
        cells = [cut.reel.name, cut.reel.label, start, end, best, clock and clock.rate]
        cells += [getattr(excerpt, name) for name in (*_COLUMNS[len(cells) :], *more)]
        return [round(cell, 3) if isinstance(cell, float) else cell for cell in cells]

    write_table(text := io.StringIO(), [*_COLUMNS, *more], map(row, cuts))
    return text.getvalue().encode("utf-8-sig", "backslashreplace")  # Excel needs the mark


def as_edl(cuts: Sequence[Cut]) -> bytes:
    if len(rates := sorted({cut.reel.clock.rate for cut in cuts})) > 1:
        raise InputError(
            f"An EDL has one frame rate, and these videos have {rates[0]:.5g} and {rates[-1]:.5g}: "
            "save them as OpenTimelineIO, or one at a time."
        )
    lines, at, drops = [f"TITLE: {_TITLE}"], 0, None
    for number, cut in enumerate(cuts, 1):
        if cut.reel.clock.drops != drops:
            drops = cut.reel.clock.drops
            lines += [f"FCM: {'DROP' if drops else 'NON-DROP'} FRAME", ""]
        record = _record_clock(cuts[0])
        placed = (record.timecode_of(record.first_frame + frame) for frame in (at, at + len(cut.frames)))
        at += len(cut.frames)
        # AX is the reel of a file, which editors find by the name below. B is picture and sound.
        lines.append(f"{number:03}  AX       B     C        {' '.join([*cut.timecodes, *placed])}")
        lines.append(f"* FROM CLIP NAME: {_one_line(cut.reel.name)}")
        lines += [f"* COMMENT: {_one_line(cut.excerpt.note)}", ""] if cut.excerpt.note else [""]
    return "\r\n".join([*lines, ""]).encode(errors="backslashreplace")


def as_otio(cuts: Sequence[Cut]) -> bytes:
    try:
        import opentimelineio as otio
    except ImportError:
        raise InputError(
            "OpenTimelineIO is not installed where the collection is: `pip install seenit[editors]` adds it."
        ) from None

    def span(clock: Timebase, frames: range) -> otio.opentime.TimeRange:
        start, length = (otio.opentime.RationalTime(each, clock.rate) for each in (frames.start, len(frames)))
        return otio.opentime.TimeRange(start, length)

    def clip_of(cut: Cut) -> otio.schema.Clip:
        reel, clock, excerpt = cut.reel, cut.reel.clock, cut.excerpt
        whole = range(clock.first_frame, max(cut.frames.stop, clock.frame_at(reel.duration_s or 0)))
        media = otio.schema.ExternalReference(_url_of(reel), span(clock, whole))
        clip = otio.schema.Clip(reel.name, media, span(clock, cut.frames))
        if excerpt.best_s is not None or excerpt.note:
            best = clock.frame_at(excerpt.start_s if excerpt.best_s is None else excerpt.best_s)
            clip.markers.append(
                otio.schema.Marker(excerpt.note or "Clearest", span(clock, range(best, best)))
            )
        return clip

    timeline = otio.schema.Timeline(_TITLE)
    timeline.tracks.append(otio.schema.Track("Hits", [clip_of(cut) for cut in cuts]))
    if cuts:
        record = _record_clock(cuts[0])
        timeline.global_start_time = otio.opentime.RationalTime(record.first_frame, record.rate)
    return otio.core.serialize_json_to_string(timeline).encode()


def _record_clock(first: Cut) -> Timebase:
    clock = first.reel.clock
    return Timebase(clock.rate, 0, f"{_RECORD_START}{';' if clock.drops else ':'}00")


def _url_of(reel: SourceVideo) -> str:
    """An uploaded file has only its name, by which an editor finds it beside the timeline."""
    path = Path(reel.source or "")
    return path.as_uri() if path.is_absolute() else quote(reel.name)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


WRITERS: dict[ExportFormat, Callable[[Sequence[Cut]], bytes]] = {
    "csv": as_csv,
    "edl": as_edl,
    "otio": as_otio,
}
