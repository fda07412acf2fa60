"""What the scan log says. The field names are those of `--json` and of the HTTP API."""

from dataclasses import dataclass
from typing import Literal

from seenit.errors import LimitError
from seenit.records.items import Item
from seenit.records.options import check_flags, checked_count
from seenit.records.results import Outline, Verdict

ScanKind = Literal["photo", "packet"]
ScanState = Literal["answered", "open", "assigned", "unknown", "dismissed"]

MAX_DAYS = 3650
MAX_MEGABYTES = 100_000


@dataclass(frozen=True)
class ScanSettings:
    """What the log keeps."""

    enabled: bool = False
    pictures: bool = False  # also keep each photo, reduced and without its EXIF, and each packet
    days: int = 30
    megabytes: int = 200

    def __post_init__(self) -> None:
        check_flags(enabled=self.enabled, pictures=self.pictures)
        for name, most in (("days", MAX_DAYS), ("megabytes", MAX_MEGABYTES)):
            if checked_count(getattr(self, name), f"`{name}`") > most:
                raise LimitError(f"The scan log's `{name}` can be at most {most:,}.")


@dataclass(frozen=True)
class Scan:
    """One search by a visitor. Nothing says who that was."""

    id: int
    time: float  # seconds since 1970
    kind: ScanKind
    verdict: Verdict
    confidence: float
    items: tuple[int, ...]  # the hits or, for `none`, the related items
    filtered: bool  # only some of the items were asked
    state: ScanState  # `answered` needs no review; `open` waits for it; the others are the owner's word
    item: int | None = None  # what it was assigned to
    learned: bool = False  # its photo became a picture of that item
    kept: bool = False  # its photo or packet is in the log
    size: tuple[int, int] | None = None  # of the kept photo
    outline: Outline | None = None  # where the object lies in the kept photo, once that is known


@dataclass(frozen=True)
class ScanGroup:
    """Open scans that seem to show one thing."""

    scans: tuple[Scan, ...]  # newest first
    suggestions: tuple[Item, ...] = ()  # what they may show, likeliest first
    matches_now: bool = False  # the newest kept one matches the first suggestion today


@dataclass(frozen=True)
class ScannedItem:
    item: Item
    scans: int


@dataclass(frozen=True)
class ScanSummary:
    """The log in figures."""

    settings: ScanSettings
    scans: int
    misses: int
    ambiguous: int
    miss_share: float | None  # of all scans; None if there are none
    open: int  # misses and ambiguous answers that wait for review
    stored_bytes: int
    since: float | None  # the time of the oldest scan
    most_scanned: tuple[ScannedItem, ...] = ()


@dataclass(frozen=True)
class ScanAssignment:
    """What `assign` did."""

    item: Item
    scans: tuple[int, ...]  # those that now count for the item
    created: bool = False  # the item is new
    picture: int | None = None  # the one that the item gained, if any
