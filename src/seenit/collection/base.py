"""The collection as users hold it. A folder and a server's URL both implement it, and answer alike."""

import builtins
import importlib
import inspect
import os
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from seenit.collection.adding import BaseAdding
from seenit.collection.catalogue import Target
from seenit.collection.searching import BaseSearching, Clip
from seenit.errors import InputError
from seenit.records.forecasts import Forecast
from seenit.records.groups import GroupingProgress, ItemAlignment, ItemGroup
from seenit.records.items import (
    CheckReport,
    Info,
)
from seenit.records.options import (
    DEFAULT_FOV,
    Coding,
    Filter,
    Where,
    check_flags,
    checked_fov,
    checked_id,
)
from seenit.records.packs import OnPacked, PackReport
from seenit.records.rereading import RereadReport, RereadRequest
from seenit.records.steps import OnSteps, Steps, followed
from seenit.video.report_records import Presence, ReportPage, ReportRequest

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.footage.base import BaseFootage
    from seenit.landmarks.base import BaseLandmarks
    from seenit.live.device import Watched
    from seenit.live.links import Link
    from seenit.live.sources import LiveSource
    from seenit.packing.layout import PackedFile
    from seenit.places.base import BasePlaces
    from seenit.scans.base import BaseScans
    from seenit.tracks.base import BaseTracks
    from seenit.vectors.base import BaseVectors
    from seenit.video.records import Timeline

__all__ = ["CAPABILITIES", "BaseCollection", "Clip", "construct"]

Api = TypeVar("Api")


class Capability(cached_property[Api]):
    """A property that registers a capability: its commands, routes and check are found by its name."""


def construct(module: str, class_name: str, /, **offered: Any) -> Any:
    """Import a class, and call it with those of the `offered` arguments that it names."""
    kind = getattr(importlib.import_module(module), class_name)
    return kind(**{name: offered[name] for name in inspect.signature(kind).parameters})


class BaseCollection(BaseAdding, BaseSearching):
    """Items that can be recognised in photos. Any number of threads may share one."""

    @Capability
    def footage(self) -> "BaseFootage":
        """The files of its videos: outlines that follow a hit, clips, and times for editors."""
        return self._open_capability("footage")

    @Capability
    def landmarks(self) -> "BaseLandmarks":
        """Its geotagged photos, as regions with codebooks."""
        return self._open_capability("landmarks")

    @Capability
    def places(self) -> "BasePlaces":
        """Its scenes, rooms and routes."""
        return self._open_capability("places")

    @Capability
    def scans(self) -> "BaseScans":
        """Its log of what visitors searched for."""
        return self._open_capability("scans")

    @Capability
    def tracks(self) -> "BaseTracks":
        """Its recordings of how things moved."""
        return self._open_capability("tracks")

    @Capability
    def vectors(self) -> "BaseVectors":
        """Its sets of your own vectors."""
        return self._open_capability("vectors")

    def watch(
        self,
        source: "LiveSource",
        *,
        coding: Coding = "auto",
        level: int = 1,
        pose: bool = False,
        fov: float = DEFAULT_FOV,
        **filters: Any,
    ) -> Generator["Watched", None, None]:
        """Yield, frame by frame, the items in view of a camera (its number), a video file or a stream's URL.

        Any iterable of pictures will do too. A camera or stream drops frames rather than fall behind.
        `coding` says how frames are encoded, `level` how large a signature is in the codings
        other than "auto", and `filters` are `where`, `text`, `near` and `radius`.
        With `pose`, a flat thing's hit has one, for a camera that sees `fov` degrees across its longer side.
        """
        from seenit.live.device import watch
        from seenit.wire.stream import Style

        wanted, style = Filter.of(**filters), Style(coding, checked_id(level, "`level`"))
        if coding == "auto" and level != 1:
            raise InputError(
                "The coding 'auto' has no levels: choose another coding, or leave the level out."
            )
        check_flags(pose=pose)
        fov = checked_fov(fov)
        return watch(source, self.model, style, lambda: self.link(wanted), fov if pose else None)

    def appearances(
        self,
        items: Target | Iterable[Target] = (),
        *,
        videos: Target | Iterable[Target] = (),
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> builtins.list[Presence]:
        """Report when each photo item is seen in each video, and for how long in all. No file is needed.

        `items` and `videos` are ids or labels, and by default all. The filters choose among the photo items.
        `progress` is told how many items have been looked for, and of how many.
        """
        from seenit.video.report_records import in_steps

        wanted, among = (tuple(self._ids_of([each])) for each in (items, videos))
        return in_steps(
            self.run_report,
            ReportRequest(wanted, among, filter=Filter.of(where, near, radius, text)),
            progress,
        )

    def groups(
        self,
        *,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
        progress: Callable[[GroupingProgress], None] | None = None,
    ) -> builtins.list[ItemGroup]:
        """Find the items that belong together: copies, edits, and photos of one thing. Nothing is changed.

        The largest groups come first. `progress` is called a few times a second, and may raise to stop.
        """
        found = []
        for record in self.run_groups(Filter.of(where, near, radius, text)):
            if isinstance(record, ItemGroup):
                found.append(record)
            elif progress:
                progress(record)
        return found

    def forecast(
        self, *, jobs: int | None = None, progress: OnSteps | None = None, **filters: Any
    ) -> Forecast:
        """Say which things are weak or will be confused, and why. It needs no queries and no files.

        Only the items that pass the `filters` (`where`, `text`, `near` and `radius`) take part. `progress`
        is told how many things have been tried, and of how many, and may raise to stop. Nothing is changed.
        """
        from seenit.records.options import checked_count

        threads = None if jobs is None else checked_count(jobs, "`jobs`")
        return followed(self.run_forecast(Filter.of(**filters), threads), progress)

    def reread(
        self,
        *,
        look_in: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
        from_thumbnails: bool = False,
        model: "Model | str | os.PathLike[str] | None" = None,
        jobs: int | None = None,
        progress: OnSteps | None = None,
    ) -> RereadReport:
        """Describe all pictures anew from their files, as this version would. All else about them stays.

        An older shipped model gives way to the newest, and one that you trained only to the `model` that
        you name, which may be "shipped". Files that have moved are sought, by content, in the folders
        `look_in`. A picture without a file keeps its codes. For a new model it cannot, so the old one stays,
        unless `from_thumbnails` accepts the loss of detail. The report is false if the old model has stayed.
        """
        request = RereadRequest.of(model, look_in, from_thumbnails, jobs)
        return followed(self.run_reread(request), progress)

    def pack(
        self,
        folder: str | os.PathLike[str],
        *,
        name: str | None = None,
        progress: OnPacked | None = None,
        **filters: Any,
    ) -> PackReport:
        """Write a static site that scans in a visitor's browser, or bring an earlier one up to date.

        It holds no paths, positions or videos. `name` is its title, by default the collection's, and
        `filters` are `where`, `text`, `near` and `radius`.
        """
        from seenit.packing.writing import write_folder

        if name is not None and not isinstance(name, str):
            raise InputError(f"`name` is a text, not {name!r:.80}.")
        return write_folder(folder, self.run_pack(Filter.of(**filters), name, progress))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # What a folder and a server each provide.

    @abstractmethod
    def _open_capability(self, name: str) -> Any:
        """Import and construct this kind of collection's class for a capability."""

    @abstractmethod
    def run_report(self, request: ReportRequest) -> ReportPage:
        """Return the next part of `appearances`."""

    @abstractmethod
    def run_groups(self, wanted: Filter) -> Iterator[GroupingProgress | ItemGroup]:
        """`groups`, as its progress and then each group."""

    @abstractmethod
    def run_forecast(self, wanted: Filter, jobs: int | None = None) -> Iterator[Steps | Forecast]:
        """`forecast`, as its progress and then its answer."""

    @abstractmethod
    def run_reread(self, request: RereadRequest) -> Iterator[Steps | RereadReport]:
        """`reread`, as its progress and then its report."""

    @abstractmethod
    def run_pack(self, wanted: Filter, name: str | None, progress: OnPacked | None) -> Iterator["PackedFile"]:
        """Yield the files of a pack, its manifest last."""

    @abstractmethod
    def align(self, first: int, second: int) -> ItemAlignment:
        """Say how one item's picture lies on another's, and where they differ."""

    @abstractmethod
    def timeline(self, item_id: int) -> "Timeline":
        """Return a video's shots and keyframes."""

    @abstractmethod
    def link(self, wanted: Filter) -> "Link":
        """Open the connection that `watch` streams over."""

    @abstractmethod
    def thumbnail(self, item_id: int, view: int | None = None) -> bytes:
        """Return a JPEG of an item's first view, or of the `view` that a hit names."""

    @abstractmethod
    def info(self) -> Info:
        """Count what the collection holds."""

    @abstractmethod
    def check(self) -> CheckReport:
        """Read everything, rebuild damaged segments and name any damage to the database."""

    @abstractmethod
    def backup(self, destination: str | os.PathLike[str], *, footage: bool = True) -> None:
        """Copy the collection as it is at one moment to a new folder. Others may go on writing.

        Without `footage`, the copy lacks the files of kept videos, and `check` names them.
        """

    @abstractmethod
    def close(self) -> None:
        """Release files and connections."""


CAPABILITIES = [name for name, member in vars(BaseCollection).items() if isinstance(member, Capability)]
