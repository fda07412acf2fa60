"""Searching with a photo or a video, or with very many."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, TYPE_CHECKING, Any, BinaryIO, Unpack

from seenit.errors import InputError
from seenit.media.files import naming, path_text
from seenit.media.moments import Moment
from seenit.media.virtual import VirtualPath
from seenit.records.options import Filter, SearchKeywords, SearchRequest, Where, checked_id
from seenit.records.recent import keep_photo
from seenit.records.results import Result

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.collection.adding import Sources
    from seenit.media.listing import Entry, Skipped
    from seenit.media.photos import Box, PhotoSource

Clip = str | os.PathLike[str] | bytes | BinaryIO
OnClipShare = Callable[[float], None]  # hears how much of a video is done, from 0 to 1


class BaseSearching(ABC):
    """How a collection is asked what a picture shows."""

    def search(
        self,
        photo: "PhotoSource | IO[bytes] | Moment",
        *,
        box: "Box | None" = None,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
        budget: int | None = None,
        progress: OnClipShare | None = None,
        **options: Unpack[SearchKeywords],
    ) -> Result:
        """Find the items that a photo shows, or that its `box` (x, y, width, height) shows.

        `options` are the fields of `SearchOptions`, such as `top`. Only items with the metadata in `where`,
        with `text` in their uid, label or metadata, and within `radius` metres (1,000 by default) of `near`
        (latitude, longitude), take part. With a `budget`,
        the photo is described here and no more than that many bytes are sent.

        A video gives a hit for each appearance. A frame can be the photo: `"clip.mp4@12.5"` for a file, or
        `Moment(item_id, 12.5)` for a video in this collection, whose file need no longer exist.
        A video as the query gives a hit for each stretch that it shares with a stored video, and calls
        `progress` with the share of it that is done.
        """
        from seenit.media.given import located, located_name

        request = _checked(
            SearchRequest(box=box, filter=Filter.of(where, near, radius, text), **options), budget
        )
        found = located_name(photo) if isinstance(photo, str) else located(photo)
        return self._search(request, budget, progress, found)

    def search_many(
        self,
        photos: "Sources | Iterable[Moment | Entry | Skipped]",
        *,
        box: "Box | None" = None,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
        budget: int | None = None,
        root: str | os.PathLike[str] | None = None,
        jobs: int | None = None,
        progress: OnClipShare | None = None,
        **options: Unpack[SearchKeywords],
    ) -> Generator[Result, None, None]:
        """`search` with each photo, on `jobs` cores or else all, and yield the results in order.

        `photos` is whatever `add` takes, with its `root`. It may be endless: only a few photos are read
        ahead. One that cannot be read gives a result that is false and has an `error`, and the rest go on.
        """
        from seenit.collection.streaming import search_each

        request = _checked(
            SearchRequest(box=box, filter=Filter.of(where, near, radius, text), **options), budget
        )
        return search_each(partial(self._search, request, budget, progress), photos, jobs, root)

    def _search(
        self, request: SearchRequest, budget: int | None, progress: OnClipShare | None, photo: Any
    ) -> Result:
        from seenit.media.given import fetched

        if isinstance(photo, VirtualPath):
            with fetched(photo) as content, naming(str(photo)):
                result = replace(self._answer(content, request, budget, progress), query=str(photo))
        else:
            result = self._answer(photo, request, budget, progress)
        keep_photo(result, photo)
        return result

    def _answer(
        self, photo: Any, request: SearchRequest, budget: int | None, progress: OnClipShare | None
    ) -> Result:
        """A `photo` that is an open file holds a video."""
        from seenit.ingest.sources import holds_video
        from seenit.media.locating import is_file_object
        from seenit.records.items import Upload

        if isinstance(photo, Moment):
            if not isinstance(photo.video, str | os.PathLike):
                if budget is not None:
                    raise InputError(
                        "A frame of a stored video is not sent anywhere, so it cannot have a budget."
                    )
                return self.run_moment(checked_id(photo.video), photo.time_s, request)
            photo = str(photo)
        if is_file_object(photo) or holds_video(Upload(photo)):
            if budget is not None:
                raise InputError("A video is searched where the collection is, so it cannot have a budget.")
            return self.run_clip(photo, request, progress=progress)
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

    def warm(self, similar: bool = False) -> None:  # noqa: B027 (a server needs none)
        """Load now whatever the first search would have to, or only what one with `similar` would."""

    # What a folder and a server each provide.

    @property
    @abstractmethod
    def model(self) -> "Model":
        """The collection's own copy of the model that made its codes."""

    @abstractmethod
    def run_search(self, photo: "PhotoSource", request: SearchRequest) -> Result:
        """`search`, with its options in one value."""

    @abstractmethod
    def run_moment(self, item_id: int, time_s: float, request: SearchRequest) -> Result:
        """Search with a frame of a stored video or, where its file is gone, with the keyframe for it."""

    @abstractmethod
    def run_clip(
        self,
        video: Clip,
        request: SearchRequest,
        longest_s: float | None = None,
        progress: OnClipShare | None = None,
    ) -> Result:
        """`search` with a video, which is refused if it lasts longer than `longest_s`."""

    @abstractmethod
    def run_packet(self, packet: bytes, request: SearchRequest) -> Result:
        """`search_packet`, with its options in one value."""


def _checked(request: SearchRequest, budget: int | None) -> SearchRequest:
    if request.similar and budget is not None:
        raise InputError("A search by overall look needs the photo itself, so it cannot have a budget.")
    return request
