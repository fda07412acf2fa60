"""The collection as users hold it. A folder and a server's URL both implement it, and answer alike."""

import builtins
import importlib
import inspect
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self, TypeAlias, TypeVar, Unpack

from seenit.errors import InputError, NotFoundError
from seenit.media.files import path_text, printable, source_of
from seenit.media.moments import Moment
from seenit.records.items import (
    AddReport,
    Changes,
    CheckReport,
    Info,
    Item,
    Origin,
    Outcome,
    Page,
    Progress,
    Upload,
)
from seenit.records.options import (
    MAX_PAGE,
    Coding,
    Filter,
    Kind,
    PageRequest,
    SearchKeywords,
    SearchRequest,
    Where,
    check_flags,
    checked_changes,
    checked_id,
    is_several,
)
from seenit.records.results import Result
from seenit.video.report_records import Presence, ReportPage, ReportRequest

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.ingest.preparing import Preparer
    from seenit.landmarks.base import BaseLandmarks
    from seenit.live.device import Watched
    from seenit.live.links import Link
    from seenit.live.sources import LiveSource
    from seenit.media.photos import Box, PhotoSource
    from seenit.places.base import BasePlaces
    from seenit.scans.base import BaseScans
    from seenit.tracks.base import BaseTracks
    from seenit.vectors.base import BaseVectors
    from seenit.video.records import Timeline

Sources: TypeAlias = "PhotoSource | Iterable[PhotoSource]"
Clip = str | os.PathLike[str] | bytes | BinaryIO
Target = int | str | Item
Api = TypeVar("Api")


class Capability(cached_property[Api]):
    """A property that registers a capability: its commands, routes and check are found by its name."""


def construct(module: str, class_name: str, /, **offered: Any) -> Any:
    """Import a class, and call it with those of the `offered` arguments that it names."""
    kind = getattr(importlib.import_module(module), class_name)
    return kind(**{name: offered[name] for name in inspect.signature(kind).parameters})


class BaseCollection(ABC):
    """Items that can be recognised in photos. Any number of threads may share one."""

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
        """
        from seenit.ingest.batches import add_all
        from seenit.ingest.sources import gather

        check_flags(prune=prune, moved=moved, overwrite=overwrite)
        origin = Origin(overwrite=bool(overwrite))
        defaults = Upload(None, None, label, metadata, position, origin=origin)  # type: ignore[arg-type]
        gathered = gather(sources, defaults, label_from, self.source_prefix)
        self._begin_adding()
        return add_all(self, gathered, prune, moved, jobs, progress)

    def replace(self, item_id: int, photo: "PhotoSource") -> Outcome:
        """Give an item another picture. It keeps its id, label and metadata, and `add` will not undo it."""
        from seenit.ingest.disks import Disks
        from seenit.ingest.sources import with_digest

        # An upload without a photo would keep the old picture, so None is refused as an empty file.
        upload = Upload(b"" if photo is None else photo, item=checked_id(item_id))
        if isinstance(photo, str | os.PathLike):
            source, stamp = self.source_prefix + source_of(photo), Disks(self).stamp(photo)
            upload = with_digest(replace(upload, source=source, stamp=stamp))
        return self.put(upload)

    def put(self, upload: Upload) -> Outcome:
        """Store one upload, or raise the reason why not."""
        prepared = self.prepare(upload)
        return prepared if isinstance(prepared, Outcome) else self.commit([prepared])[0]

    def preparer(self, jobs: int, expected: int = 0) -> "Preparer":
        """Return what prepares uploads for `jobs` threads, of which about `expected` are to come."""
        from seenit.ingest.preparing import Preparer

        return Preparer(self)

    @property
    def source_prefix(self) -> str:
        """What precedes the paths of this machine's files in sources: its name, if a server is elsewhere."""
        return ""

    def warm(self, similar: bool = False) -> None:  # noqa: B027
        """Load now whatever the first search would have to, or only what one with `similar` would."""

    def _begin_adding(self) -> None:  # noqa: B027 (a served collection exists)
        """Make the collection, if there is none yet."""

    def settle(self) -> None:  # noqa: B027 (a server sees to this itself)
        """Write the latest commits into index segments."""

    def search(
        self,
        photo: "PhotoSource | Moment",
        *,
        box: "Box | None" = None,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        budget: int | None = None,
        **options: Unpack[SearchKeywords],
    ) -> Result:
        """Find the items that a photo shows, or that its `box` (x, y, width, height) shows.

        `options` are the fields of `SearchOptions`, such as `top`. Only items with the metadata in `where`,
        and within `radius` metres (1,000 by default) of `near` (latitude, longitude), take part. With a
        `budget`, the photo is described here and no more than that many bytes are sent.

        A video gives a hit for each appearance. A frame can be the photo: `"clip.mp4@12.5"` for a file, or
        `Moment(item_id, 12.5)` for a video in this collection, whose file need no longer exist.
        A video as the query gives a hit for each stretch that it shares with a stored video.
        """
        request = SearchRequest(box=box, filter=Filter.of(where, near, radius), **options)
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
        **options: Unpack[SearchKeywords],
    ) -> Result:
        """`search`, for the bytes that `seenit.encode` made."""
        request = SearchRequest(box=None, filter=Filter.of(where, near, radius), **options)
        return self.run_packet(packet, request)

    def watch(
        self, source: "LiveSource", *, coding: Coding = "auto", level: int = 1, **filters: Any
    ) -> Generator["Watched", None, None]:
        """Yield, frame by frame, the items in view of a camera (its number), a video file or a stream's URL.

        Any iterable of pictures will do too. A camera or stream drops frames rather than fall behind.
        `coding` says how frames are encoded, `level` how large a signature is in the codings
        other than "auto", and `filters` are `where`, `near` and `radius`.
        """
        from seenit.live.device import watch
        from seenit.wire.stream import Style

        wanted, style = Filter.of(**filters), Style(coding, checked_id(level, "`level`"))
        if coding == "auto" and level != 1:
            raise InputError(
                "The coding 'auto' has no levels: choose another coding, or leave the level out."
            )
        return watch(source, self.model, style, lambda: self.link(wanted))

    def appearances(
        self,
        items: Target | Iterable[Target] = (),
        *,
        videos: Target | Iterable[Target] = (),
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> builtins.list[Presence]:
        """Report when each photo item is seen in each video, and for how long in all. No file is needed.

        `items` and `videos` are ids or labels, and by default all. The filters choose among the photo items.
        `progress` is told how many items have been looked for, and of how many.
        """
        from seenit.video.report_records import in_steps

        ids = (tuple(self._ids_of([each])) for each in (items, videos))
        return in_steps(self.run_report, ReportRequest(*ids, filter=Filter.of(where, near, radius)), progress)

    def remove(self, *targets: Target | Iterable[Target]) -> builtins.list[Item]:
        """Remove items by id (an int) or by label (a str), and return them. If one is unknown, none goes."""
        return self.remove_ids(self._ids_of(targets))

    def edit(self, item_id: int, **changes: Unpack[Changes]) -> Item:
        """Change an item's `label`, `metadata` or `position`. What is left out is kept, and None clears.

        Metadata is laid over the item's own, and a value of None deletes its key.
        """
        return self.edit_all(checked_id(item_id), **changes)[0]

    def edit_all(
        self, *targets: Target | Iterable[Target], **changes: Unpack[Changes]
    ) -> builtins.list[Item]:
        """`edit` items by id (an int) or by label (a str), and return them. All change, or none does."""
        return self.edit_ids(self._ids_of(targets), checked_changes(changes))

    def _ids_of(self, targets: Iterable[Any]) -> builtins.list[int]:
        ids: builtins.list[int] = []
        for target in chain.from_iterable(each if is_several(each) else [each] for each in targets):
            if not isinstance(target, str):
                ids.append(target.id if isinstance(target, Item) else checked_id(target))
            elif labelled := self._labelled(target):
                ids += [item.id for item in labelled]
            else:
                raise NotFoundError(f"No item has the label {target!r}.")
        return builtins.list(dict.fromkeys(ids))

    def resolve(self, typed: str) -> builtins.list[Item]:
        """Return the items that a person means by an id, a label or a file's path.

        Where a number is both one item's id and another's label, `id:12` and `label:12` tell them apart.
        """
        if not isinstance(typed, str | os.PathLike):
            raise InputError(f"An id, a label or a path must be given as text, not as {typed!r:.80}.")
        labelled = self._labelled(typed := printable(os.fspath(typed)))
        if not labelled and typed.startswith("label:"):
            labelled = self._labelled(typed.removeprefix("label:"))
        digits = typed.removeprefix("id:")
        numbered = self.lookup(ids=[int(digits)]) if digits.isdecimal() and len(digits) < 19 else []
        if labelled and numbered and labelled != numbered:
            raise InputError(f"{typed} is both an id and a label: write id:{digits} or label:{typed}.")
        if found := labelled or numbered or self.lookup(sources=[self.source_prefix + source_of(typed)]):
            return found
        raise NotFoundError(f"No item has the id, label or file {typed!r}.")

    def get(self, item_id: int) -> Item:
        for item in self.lookup(ids=[item_id]):
            return item
        raise NotFoundError(f"There is no item {item_id}.")

    def items(
        self,
        *,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
        kind: Kind | None = None,
    ) -> Iterator[Item]:
        """Yield the items that pass the filters, oldest first, fetching a page at a time.

        `text` must occur, in any letter case, in the label, a value of the metadata, or the name of the file
        or its folder; with a slash in it, anywhere in the path. `near` leaves out items without a position.
        """
        request = PageRequest(Filter.of(where, near, radius), text, after=0, limit=MAX_PAGE, kind=kind)
        while request.after is not None:
            page = self.page(request)
            yield from page.items
            request = replace(request, after=page.next)

    def list(self, **filters: Any) -> builtins.list[Item]:
        """Return all that `items` yields."""
        return builtins.list(self.items(**filters))

    def _labelled(self, label: str) -> builtins.list[Item]:
        return self.list(where={"label": label})

    def __iter__(self) -> Iterator[Item]:
        return self.items()

    def __len__(self) -> int:
        return self.page(PageRequest(limit=1)).total or 0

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
    def timeline(self, item_id: int) -> "Timeline":
        """Return a video's shots and keyframes."""

    @abstractmethod
    def run_packet(self, packet: bytes, request: SearchRequest) -> Result:
        """`search_packet`, with its options in one value."""

    @abstractmethod
    def link(self, wanted: Filter) -> "Link":
        """Open the connection that `watch` streams over."""

    @abstractmethod
    def lookup(
        self, *, ids: Sequence[int] = (), sources: Sequence[str] = (), digests: Sequence[str] = ()
    ) -> builtins.list[Item]:
        """Return the items that have any of these ids, sources or content digests, oldest first."""

    @abstractmethod
    def page(self, request: PageRequest) -> Page:
        """Return one page of a listing."""

    @abstractmethod
    def edit_ids(self, ids: Sequence[int], changes: Changes) -> builtins.list[Item]:
        """Make one change to these items in one transaction, and return them."""

    @abstractmethod
    def remove_ids(self, ids: Sequence[int]) -> builtins.list[Item]:
        """Remove these items in one transaction, and return them. If one is unknown, none goes."""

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
    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Copy the collection as it is at one moment to a new folder. Others may go on writing."""

    @abstractmethod
    def close(self) -> None:
        """Release files and connections."""


def _is_clip(query: "PhotoSource") -> bool:
    from seenit.ingest.sources import holds_video

    return holds_video(Upload(query))


CAPABILITIES = [name for name, member in vars(BaseCollection).items() if isinstance(member, Capability)]
