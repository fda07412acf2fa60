"""The views that a device has been sent, which it searches without the collection."""

from typing import Annotated

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.index.shortlist import CandidateView
from seenit.index.snapshot import Reference
from seenit.jit.arrays import F32
from seenit.live.resemblance import columns_of, resemblance
from seenit.wire.stream import SKETCH_SIDE, Download
from seenit.wire.view_records import view_in

CAPACITY = 64  # views, about 2 MB
_ON_TRIAL = 16  # places kept for views that have yet to be seen
_TESTED = 96  # of a view's features, by which it is shortlisted
_CHANCE = 0.55


class CachedView:
    download: Download
    reference: Reference
    vectors: Annotated[F32, 2]  # of the features that are tested
    keypoints: Annotated[F32, 2]
    was_seen: bool

    def __init__(self, download: Download, model: Model) -> None:
        codes = download.codes
        rows = np.argsort(-codes.keypoints.table[:, 2])[:_TESTED]
        self.download, self.reference, self.was_seen = download, Reference(view_in(download), codes), False
        self.vectors = model.vocabulary.reconstruct(codes.words[rows], codes.residuals[rows])
        self.keypoints = codes.keypoints.table[rows]
        self.keypoints[:, :3] *= np.float32(SKETCH_SIDE / max(codes.size[0], codes.size[1]))


class Cache:
    """When it is full, the view seen longest ago leaves, or rather an old candidate that was never seen."""

    model: Model
    thumbnail: None  # a server sends no pixels
    capacity: int
    views: list[CachedView]  # the most recently used last
    forgotten: list[int]  # evicted views that are not yet reported to the collection

    def __init__(self, model: Model, capacity: int) -> None:
        views: list[CachedView] = []
        forgotten: list[int] = []
        self.model, self.capacity, self.views, self.forgotten = model, capacity, views, forgotten
        self.thumbnail = None

    def place_of(self, view: int) -> int:
        """Return -1 for a view that is not held."""
        for at, each in enumerate(self.views):
            if each.download.view == view:
                return at
        return -1

    def download(self, view: int) -> Download:
        return self.views[self.place_of(view)].download

    def use(self, view: int) -> None:
        used = self.views[self.place_of(view)]
        used.was_seen = True
        self.drop(view)
        self.views.append(used)

    def add(self, download: Download) -> bool:
        """Return whether a view that had been seen had to leave."""
        self.drop(download.view)
        self.views.append(CachedView(download, self.model))
        if len(self.views) <= self.capacity:
            return False
        unseen = [at for at, each in enumerate(self.views) if not each.was_seen]
        leaving = self.views[unseen[0] if len(unseen) > _ON_TRIAL else 0]
        self.drop(leaving.download.view)
        self.forgotten.append(leaving.download.view)
        return leaving.was_seen

    def drop(self, view: int) -> None:
        self.views = [each for each in self.views if each.download.view != view]

    def shortlist(self, query: Query, count: int, without: list[int]) -> list[CandidateView]:
        """So few views need no inverted file."""
        columns, seen = columns_of(query.vectors), query.keypoints.table
        views = [each for each in self.views if each.download.view not in without]
        scores = np.array(
            [resemblance(v.vectors, v.keypoints, columns, seen, _CHANCE)[0] for v in views], np.float64
        )
        return [CandidateView(views[at].download.view, scores[at]) for at in np.argsort(-scores)[:count]]

    def references(self, view_ids: list[int]) -> list[Reference]:
        return [self.views[self.place_of(view)].reference for view in view_ids]
