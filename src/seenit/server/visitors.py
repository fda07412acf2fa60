"""A view of the collection for visitors, whose queries must not reveal indirectly what `access` hides."""

import builtins
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from seenit.collection.base import BaseCollection
from seenit.collection.local import Collection
from seenit.errors import NotFoundError
from seenit.landmarks.records import Bounds, Spot
from seenit.records.items import Item, Page, display_name
from seenit.records.options import Filter, PageRequest
from seenit.server.access import Access
from seenit.tracks.base import BaseTracks
from seenit.tracks.files import OnShare, ReadOptions, TrackFile
from seenit.tracks.records import Recording, Selection, Track, TrackOptions, TrackQuery, TrackResult

if TYPE_CHECKING:
    from seenit.live.links import Link
    from seenit.media.playback import FootageFile


class VisitedCollection:
    """Stands in for a collection in the routes that are open to visitors."""

    def __init__(self, collection: BaseCollection, access: Access) -> None:
        self._collection, self._access = collection, access

    def __getattr__(self, name: str) -> Any:
        return getattr(self._collection, name)

    @property
    def landmarks(self) -> "_VisitedLandmarks":
        return _VisitedLandmarks(self._collection)

    @property
    def tracks(self) -> BaseTracks:
        return _VisitedTracks(self._collection.tracks, self._access)

    def page(self, request: PageRequest) -> Page:
        """Keep `text` from matching paths, or a visitor could guess one letter by letter."""
        collection = self._folder() if request.text or request.filter.text else self._collection
        return collection.page(replace(request, in_sources=False))

    def lookup(
        self,
        *,
        ids: Sequence[int] = (),
        sources: Sequence[str] = (),
        digests: Sequence[str] = (),
        uids: Sequence[str] = (),
    ) -> list[Item]:
        """To a visitor, no item has a source or a digest."""
        return self._collection.lookup(ids=ids, uids=uids)

    def link(self, wanted: Filter) -> "Link":
        from seenit.live.links import LocalLink
        from seenit.live.responder import Responder

        return LocalLink(Responder(self._folder(), wanted, self._access.shown))

    def _folder(self) -> Collection:
        """Refuse a remote collection: it answers with the rights of our key, in a form not filtered here."""
        if not isinstance(self._collection, Collection):
            raise self._access.refusal("manage")
        return self._collection


class _VisitedLandmarks:
    def __init__(self, collection: BaseCollection) -> None:
        self._collection = collection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._collection.landmarks, name)

    def spots(self, bounds: Bounds | None = None) -> list[Spot]:
        """A spot without a label would be named after its file."""
        spots = self._collection.landmarks.spots(bounds)
        labels = {item.id: item.label for item in self._collection.lookup(ids=[spot.id for spot in spots])}
        return [replace(spot, name=display_name(spot.id, labels.get(spot.id), None)) for spot in spots]


class _VisitedTracks(BaseTracks):
    """Tracks on the globe are positions, and a recording cannot be asked for by its path."""

    def __init__(self, tracks: BaseTracks, access: Access) -> None:
        self._tracks, self._access = tracks, access

    def list(self) -> builtins.list[Recording]:
        published = "positions" in self._access.rights
        return [each for each in self._tracks.list() if published or not each.space.geographic]

    def find(self, recording: int | str) -> Recording:
        for each in self.list():
            if str(recording) in (str(each.id), each.name):
                found = self._tracks.find(recording)  # it handles a name that several recordings have
                if found.space.geographic:
                    self._access.require("positions")
                return found
        raise NotFoundError("No recording that the key to search may read has that id or name.")

    def read(self, selection: Selection, max_points: int | None = None) -> builtins.list[Track]:
        return self._tracks.read(replace(selection, recording=self.find(selection.recording).id), max_points)

    def run_search(self, query: TrackQuery, options: TrackOptions) -> TrackResult:
        if query.space.geographic:  # no other query meets the tracks on the globe
            self._access.require("positions")
        return self._tracks.run_search(query, options)

    def video_file(self, recording_id: int, number: int) -> "FootageFile":
        self._access.require("footage")
        return self._tracks.video_file(recording_id, number)

    def put(
        self, files: Sequence[TrackFile], options: ReadOptions, progress: OnShare | None = None
    ) -> Recording:
        raise self._access.refusal("manage")

    def delete(self, recording_id: int, objects: Sequence[str]) -> Recording:
        raise self._access.refusal("manage")
