"""`db.scans`, as users call it. A folder and a server's URL both implement it."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from seenit.errors import InputError
from seenit.records.items import Item
from seenit.records.options import (
    MAX_PAGE,
    SearchRequest,
    check_flags,
    checked_count,
    checked_id,
    checked_label,
    checked_metadata,
    is_several,
)
from seenit.records.results import Box, Result
from seenit.scans.records import (
    Scan,
    ScanAssignment,
    ScanGroup,
    ScanKind,
    ScanSettings,
    ScanState,
    ScanSummary,
)

Named = int | Scan | ScanGroup | Iterable[int | Scan]


@dataclass(frozen=True)
class AssignRequest:
    """Say what some scans show: `item`, or else a new item with this label, uid and metadata."""

    scans: tuple[int, ...]
    item: int | None = None
    box: Box | None = None  # of the object in the first scan's photo; by default its outline
    learn: bool = True  # add that part of the photo to the item's pictures
    label: str | None = None
    uid: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


class BaseScans(ABC):
    """The log of what a server's visitors searched for. It is off until `configure` turns it on."""

    def configure(
        self,
        *,
        enabled: bool | None = None,
        pictures: bool | None = None,
        days: int | None = None,
        megabytes: int | None = None,
    ) -> ScanSettings:
        """Change the settings that are given. A running server follows them at once.

        Scans older than `days` are erased, and past `megabytes` first the pictures and then the oldest scans.
        """
        given = {"enabled": enabled, "pictures": pictures, "days": days, "megabytes": megabytes}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        checked = ScanSettings(**changes)
        kinds = {"enabled": bool, "pictures": bool, "days": int, "megabytes": int}
        return self.run_configure({name: kinds[name](getattr(checked, name)) for name in changes})

    def summary(self, top: int = 10) -> ScanSummary:
        """Count the scans and the misses, and name the `top` most scanned items."""
        return self.run_summary(min(checked_count(top, "`top`", 0), MAX_PAGE))

    def review(self, limit: int = 20) -> builtins.list[ScanGroup]:
        """Return the open misses and ambiguous answers, like ones together, the largest group first."""
        return self.run_review(min(checked_count(limit, "`limit`"), MAX_PAGE))

    def assign(
        self,
        scans: Named,
        item: int | Item | None = None,
        *,
        box: Sequence[float] | None = None,
        learn: bool = True,
        label: str | None = None,
        uid: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> ScanAssignment:
        """Say that scans, or a group, show `item`, or else a new item with this label, uid and metadata.

        The first kept photo among them is cropped to the object, or to `box`, and becomes a picture of the
        item, unless `learn` is false.
        """
        from seenit.media.photos import clipped_box

        check_flags(learn=learn)
        item_id = item.id if isinstance(item, Item) else None if item is None else checked_id(item)
        about = checked_label(label), checked_label(uid), checked_metadata(metadata)
        if item_id is not None and any(about):
            raise InputError("A label, a uid and metadata are for a new item: leave them or the item out.")
        if item_id is None and not learn:
            raise InputError("A new item needs a picture, so it must learn one.")
        whole = None if box is None else clipped_box(box, (2**31, 2**31))  # type: ignore[arg-type]
        return self.run_assign(AssignRequest(_ids_of(scans), item_id, whole, bool(learn), *about))

    def dismiss(self, scans: Named, *, unknown: bool = False) -> builtins.list[Scan]:
        """Take scans out of review. `unknown` says that they show nothing of the collection's."""
        check_flags(unknown=unknown)
        return self.run_mark(_ids_of(scans), "unknown" if unknown else "dismissed")

    def reopen(self, scans: Named) -> builtins.list[Scan]:
        """Put scans up for review, also ones that were answered. A picture that was learned stays."""
        return self.run_mark(_ids_of(scans), "open")

    def remove(self, scans: Named) -> int:
        """Erase these scans, and return how many there were."""
        return self.run_remove(_ids_of(scans))

    def clear(self) -> int:
        """Erase all scans, and return how many there were. The settings stay."""
        return self.run_remove(None)

    def content(self, scan: int | Scan) -> bytes:
        """Return a scan's photo as a JPEG, or its packet, if that was kept."""
        return self.run_content(*_ids_of([scan]))

    def __iter__(self) -> Iterator[Scan]:
        """Yield all scans, newest first."""
        before = None
        while page := self.page(before, MAX_PAGE):
            yield from page
            before = page[-1].id

    def list(self) -> builtins.list[Scan]:
        """Return all scans, newest first."""
        return builtins.list(self)

    # What a folder and a server each provide.

    def start(self) -> None:  # noqa: B027 (a server logs its own visitors)
        """Keep erasing what grows too old, even while nothing is noted, until `close`."""

    def note(self, kind: ScanKind, sent: bytes, request: SearchRequest, answer: Result | bytes) -> None:  # noqa: B027
        """Log a search, with its result or that as JSON. It neither waits nor fails."""

    def close(self) -> None:  # noqa: B027
        """Write what `note` has queued, and end the thread that does so."""

    @abstractmethod
    def settings(self) -> ScanSettings:
        """Return what the log keeps."""

    @abstractmethod
    def page(self, before: int | None, limit: int) -> builtins.list[Scan]:
        """Return the newest scans with ids below `before`."""

    @abstractmethod
    def run_configure(self, changes: Mapping[str, Any]) -> ScanSettings: ...

    @abstractmethod
    def run_summary(self, top: int) -> ScanSummary: ...

    @abstractmethod
    def run_review(self, limit: int) -> builtins.list[ScanGroup]: ...

    @abstractmethod
    def run_assign(self, request: AssignRequest) -> ScanAssignment: ...

    @abstractmethod
    def run_mark(self, ids: Sequence[int], state: ScanState) -> builtins.list[Scan]: ...

    @abstractmethod
    def run_remove(self, ids: Sequence[int] | None) -> int: ...

    @abstractmethod
    def run_content(self, scan_id: int) -> bytes: ...


def _ids_of(named: Any) -> tuple[int, ...]:
    several = named.scans if isinstance(named, ScanGroup) else named if is_several(named) else [named]
    ids = [each.id if isinstance(each, Scan) else checked_id(each, "A scan's id") for each in several]
    if not ids:
        raise InputError("Name at least one scan.")
    if wrong := [each for each in ids if not 0 < each < 2**63]:
        raise InputError(f"{wrong[0]} is not a scan's id.")
    return tuple(dict.fromkeys(ids))
