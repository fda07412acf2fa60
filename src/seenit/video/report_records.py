"""Where photo items appear in videos. The field names are those of `--json` and of the HTTP API."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from seenit.records.options import Filter
from seenit.records.results import Outline


@dataclass(frozen=True)
class Interval:
    """One appearance, as a search for the item would give it."""

    start_s: float
    end_s: float
    best_s: float  # when it is clearest
    view: int  # the keyframe at `best_s`, which names its thumbnail
    score: float
    outline_in_item: Outline | None  # the thing's corners in that keyframe


@dataclass(frozen=True)
class Presence:
    """All the appearances of one photo item in one video."""

    id: int  # these four are the photo item's
    uid: str | None
    label: str | None
    source: str | None
    video: int  # the id of the video's item
    video_label: str | None
    video_source: str | None
    total_s: float
    intervals: tuple[Interval, ...]  # in order of time; none overlaps another
    complete: bool = True  # false if the video is not yet indexed to its end


@dataclass(frozen=True)
class ReportRequest:
    """Which things to look for, and in which videos. No ids means all."""

    items: tuple[int, ...] = ()
    videos: tuple[int, ...] = ()
    filter: Filter = field(default_factory=Filter)  # of the things
    after: int = 0  # the previous page's `next`


@dataclass(frozen=True)
class ReportPage:
    """What was found of the next few things. A report comes in pages, to be watched and stopped."""

    presences: tuple[Presence, ...]
    searched: int  # things, for this page
    total: int | None  # things in all; only the first page counts them
    next: int | None  # None on the last page


def in_steps(
    page_for: Callable[[ReportRequest], ReportPage],
    request: ReportRequest,
    progress: Callable[[int, int], None] | None,
) -> list[Presence]:
    """Ask for one page after another, and return all that they hold."""
    presences: list[Presence] = []
    searched = total = 0
    while True:
        page = page_for(request)
        presences += page.presences
        searched, total = searched + page.searched, page.total or total
        if progress:
            progress(searched, max(total, searched))
        if page.next is None:
            return presences
        request = replace(request, after=page.next)
