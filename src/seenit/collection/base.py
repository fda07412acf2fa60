"""The collection as users hold it. A folder and a server's URL both implement it, and answer alike."""

import builtins
import importlib
import inspect
import os
import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self, TypeAlias, TypeVar, Unpack

from seenit.collection.catalogue import BaseCatalogue, Target
from seenit.errors import InputError, NotFoundError
from seenit.media.files import path_text, source_of
from seenit.media.moments import Moment
from seenit.records.groups import GroupingProgress, ItemAlignment, ItemGroup
from seenit.records.items import (
    AddReport,
    CheckReport,
    Info,
    Origin,
    Outcome,
    Progress,
    Upload,
)
from seenit.records.options import (
    DEFAULT_FOV,
    Coding,
    Filter,
    SearchKeywords,
    SearchRequest,
    Where,
    check_flags,
    checked_fov,
    checked_id,
    checked_uid,
)
from seenit.records.outlines import checked_outline
from seenit.records.packs import OnPacked, PackReport
from seenit.records.results import Result
from seenit.video.report_records import Presence, ReportPage, ReportRequest

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.footage.base import BaseFootage
    from seenit.ingest.preparing import Preparer
    from seenit.landmarks.base import BaseLandmarks
    from seenit.live.device import Watched
    from seenit.live.links import Link
    from seenit.live.sources import LiveSource
    from seenit.media.photos import Box, PhotoSource
    from seenit.packing.layout import PackedFile
    from seenit.places.base import BasePlaces
    from seenit.scans.base import BaseScans
    from seenit.tracks.base import BaseTracks
    from seenit.vectors.base import BaseVectors
    from seenit.video.records import Timeline

Sources: TypeAlias = "PhotoSource | Iterable[PhotoSource]"
Clip = str | os.PathLike[str] | bytes | BinaryIO
Api = TypeVar("Api")


class Capability(cached_property[Api]):
    """A property that registers a capability: its commands, routes and check are found by its name."""


def construct(module: str, class_name: str, /, **offered: Any) -> Any:
    """Import a class, and call it with those of the `offered` arguments that it names."""
    kind = getattr(importlib.import_module(module), class_name)
    return kind(**{name: offered[name] for name in inspect.signature(kind).parameters})


class BaseCollection(BaseCatalogue):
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

    def add(
        self,
        sources: Sources,
        *,
        label: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        position: Sequence[float] | None = None,
        label_from: Literal["name", "folder"] | None = None,
        uid: str | int | None = None,
        uid_from: str | None = None,
        item: int | None = None,
        box: Sequence[float] | None = None,
        outline: Sequence[Sequence[float]] | None = None,
        detail: int | None = None,
        prune: bool = False,
        moved: bool = False,
        overwrite: bool = False,
        jobs: int | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> AddReport:
        """Add a file, a folder, a CSV list, bytes, a PIL image, an array, or a list of any of these.

        Files already added are skipped, changed ones replaced and moved ones followed. A file in a folder
        or list that cannot be read is reported as skipped; a photo given alone raises `InputError`.
        `label`, `metadata` and `position` go to every photo for which a list gives none. A rerun
        applies only what differs from the last time, so edits stay, unless you `overwrite` them. `prune` then
        removes the items whose files have gone from the given folders. `moved` also follows files from
        another machine, or from a disk that is not mounted. `jobs` is the number of cores to use, by default
        all. `progress` is called for each batch once it is safe on disk, and as each video advances.
        A video that was interrupted is carried on.

        Files with one `uid` are pictures of one item, which they join if it exists. `uid_from` is "name",
        "folder" or a column of a list. `item` is the id of an item that they join. Only what lies in a
        `box` (x, y, width, height) or an `outline` (points) is learned. Parts of a large picture as small as
        `detail` pixels will be found.
        """
        from seenit.ingest.batches import add_all
        from seenit.ingest.sources import gather

        check_flags(prune=prune, moved=moved, overwrite=overwrite)
        origin = Origin(overwrite=bool(overwrite))
        defaults = Upload(None, None, label, metadata, position, origin=origin)  # type: ignore[arg-type]
        into = None if item is None else self.get(checked_id(item)).id
        cut = checked_outline(outline, box)
        defaults = replace(defaults, uid=checked_uid(uid), into=into, outline=cut, detail=detail)
        gathered = gather(sources, defaults, label_from, self.source_prefix, uid_from)
        self._begin_adding()
        return add_all(self, gathered, prune, moved, jobs, progress)

    def replace(
        self,
        item_id: int,
        photo: "PhotoSource",
        *,
        picture: int | None = None,
        box: Sequence[float] | None = None,
        outline: Sequence[Sequence[float]] | None = None,
        name: str | None = None,
    ) -> Outcome:
        """Put a photo in the place of an item's `picture`, by default its first. `add` will not undo it.

        The item keeps its id, label and metadata. `name` becomes the source of a photo that is no file.
        """
        from seenit.ingest.disks import Disks
        from seenit.ingest.sources import with_digest

        # An upload without a photo would keep the old picture, so None is refused as an empty file.
        upload = Upload(
            b"" if photo is None else photo, name, item=checked_id(item_id), uploaded=name is not None
        )
        upload = replace(upload, picture=picture, outline=checked_outline(outline, box))
        if picture is not None and all(each.id != picture for each in self.get(item_id).pictures):
            raise NotFoundError(f"Item {item_id} has no picture {picture!r:.80}.")
        if isinstance(photo, str | os.PathLike):
            source, stamp = self.source_prefix + source_of(photo), Disks(self).stamp(photo)
            upload = with_digest(replace(upload, source=source, stamp=stamp, uploaded=False))
        return self.put(upload)

    def put(self, upload: Upload) -> Outcome:
        """Store one upload, or raise the reason why not."""
        prepared = self.prepare(upload)
        return prepared if isinstance(prepared, Outcome) else self.commit([prepared])[0]

    def preparer(self, jobs: int, expected: int = 0) -> "Preparer":
        """Return what prepares uploads for `jobs` threads, of which about `expected` are to come."""
        from seenit.ingest.preparing import Preparer

        return Preparer(self)

    def warm(self, similar: bool = False) -> None:
        """Load now whatever the first search would have to, or only what one with `similar` would."""

    def _begin_adding(self) -> None:
        """Make the collection, if there is none yet."""

    def settle(self) -> None:
        """Write the latest commits into index segments."""

    def search(
        self,
        photo: "PhotoSource | Moment",
        *,
        box: "Box | None" = None,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
        budget: int | None = None,
        **options: Unpack[SearchKeywords],
    ) -> Result:
        """Find the items that a photo shows, or that its `box` (x, y, width, height) shows.

        `options` are the fields of `SearchOptions`, such as `top`. Only items with the metadata in `where`,
        with `text` in their uid, label or metadata, and within `radius` metres (1,000 by default) of `near`
        (latitude, longitude), take part. With a `budget`,
        the photo is described here and no more than that many bytes are sent.

        A video gives a hit for each appearance. A frame can be the photo: `"clip.mp4@12.5"` for a file, or
        `Moment(item_id, 12.5)` for a video in this collection, whose file need no longer exist.
        A video as the query gives a hit for each stretch that it shares with a stored video.
        """
        request = SearchRequest(box=box, filter=Filter.of(where, near, radius, text), **options)
        if request.similar and budget is not None:
            raise InputError("A search by overall look needs the photo itself, so it cannot have a budget.")
        if isinstance(photo, Moment):
            if not isinstance(photo.video, str | os.PathLike):
                if budget is not None:
                    raise InputError(
                        "A frame of a stored video is not sent anywhere, so it cannot have a budget."
                    )
                return self.run_moment(checked_id(photo.video), photo.time_s, request)
            photo = str(photo)
        if _is_clip(photo):
            if budget is not None:
                raise InputError("A video is searched where the collection is, so it cannot have a budget.")
            return self.run_clip(photo, request)  # type: ignore[arg-type]
        return self.run_search(photo, request) if budget is None else self.run_within(budget, photo, request)

    def run_within(self, budget: int, photo: "PhotoSource", request: SearchRequest) -> Result:
        """`search` with a `budget`, and its other options in one value."""
        from seenit.wire.queries import encode

        model, started = self.model, time.perf_counter()
        packet = encode(photo, budget, box=request.box, model=model)
        result = self.run_packet(packet, replace(request, box=None))
        return replace(result, query=path_text(photo), ms=1000 * (time.perf_counter() - started))

    def search_packet(
        self,
        packet: bytes,
        *,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
        **options: Unpack[SearchKeywords],
    ) -> Result:
        """`search`, for the bytes that `seenit.encode` made."""
        request = SearchRequest(box=None, filter=Filter.of(where, near, radius, text), **options)
        return self.run_packet(packet, request)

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

    @property
    @abstractmethod
    def model(self) -> "Model":
        """The collection's own copy of the model that made its codes."""

    @abstractmethod
    def _open_capability(self, name: str) -> Any:
        """Import and construct this kind of collection's class for a capability."""

    @abstractmethod
    def prepare(self, upload: Upload) -> Any:
        """Do the slow part of storing an upload. `add` calls this from several threads.

        A video is stored as it is read, so for one this returns an `Outcome`, which is not to be committed.
        """

    @abstractmethod
    def commit(self, prepared: Sequence[Any]) -> builtins.list[Outcome]:
        """Make what `prepare` returned durable and searchable, with one outcome each, in order."""

    @abstractmethod
    def run_search(self, photo: "PhotoSource", request: SearchRequest) -> Result:
        """`search`, with its options in one value."""

    @abstractmethod
    def run_moment(self, item_id: int, time_s: float, request: SearchRequest) -> Result:
        """Search with a frame of a stored video or, where its file is gone, with the keyframe for it."""

    @abstractmethod
    def run_clip(self, video: Clip, request: SearchRequest, longest_s: float | None = None) -> Result:
        """`search` with a video, which is refused if it lasts longer than `longest_s`."""

    @abstractmethod
    def run_report(self, request: ReportRequest) -> ReportPage:
        """Return the next part of `appearances`."""

    @abstractmethod
    def run_groups(self, wanted: Filter) -> Iterator[GroupingProgress | ItemGroup]:
        """`groups`, as its progress and then each group."""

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
    def run_packet(self, packet: bytes, request: SearchRequest) -> Result:
        """`search_packet`, with its options in one value."""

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


def _is_clip(query: "PhotoSource") -> bool:
    from seenit.ingest.sources import holds_video

    return holds_video(Upload(query))


CAPABILITIES = [name for name, member in vars(BaseCollection).items() if isinstance(member, Capability)]
