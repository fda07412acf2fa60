"""The views that a device has been sent, which it searches without the collection."""

from collections.abc import Iterable

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import N_CELLS, REVV, Revv
from seenit.index.shortlist import shortlist
from seenit.index.signatures import nearest_signatures
from seenit.index.snapshot import IndexSegment, Reference
from seenit.wire.stream import Download, stamp_of_view

CAPACITY = 64  # views, about 2 MB
_ON_TRIAL = 16  # places kept for views that have yet to be seen
_WORTH_VERIFYING = 2.0  # the least shortlist score at which a cached view is verified


class Cache:
    """When it is full, the view seen longest ago leaves, or rather an old candidate that was never seen."""

    def __init__(self, model: Model, capacity: int = CAPACITY) -> None:
        self._model, self._capacity = model, capacity
        self._views: dict[int, Download] = {}  # the most recently used last
        self._seen: set[int] = set()
        self._index: IndexSegment | None = None
        self.forgotten: list[int] = []  # evicted views that are not yet reported to the collection

    def __contains__(self, view: int) -> bool:
        return view in self._views

    def __getitem__(self, view: int) -> Reference:
        return self._views[view].reference

    def stamps(self) -> dict[int, int]:
        return {view: stamp_of_view(self[view].view) for view in self._views}

    def use(self, view: int) -> None:
        self._views[view] = self._views.pop(view)
        self._seen.add(view)

    def add(self, download: Download) -> bool:
        """Return whether a view that had been seen had to leave."""
        n_seen = len(self._seen)
        self._views[download.reference.view.id], self._index = download, None
        if len(self._views) > self._capacity:
            unseen = [view for view in self._views if view not in self._seen]
            self.forgotten.append(unseen[0] if len(unseen) > _ON_TRIAL else next(iter(self._views)))
            self.drop(self.forgotten[-1:])
        return len(self._seen) < n_seen

    def drop(self, views: Iterable[int]) -> None:
        for view in views:
            self._views.pop(view, None)
            self._seen.discard(view)
            self._index = None

    def candidates(self, query: Query, count: int) -> list[int]:
        """Return the views worth verifying, by the query's votes and, if they have signatures, by those."""
        if not self._views or not len(query.keypoints):
            return []
        index = self._index = self._index or self._build()
        voted = shortlist(query, [index], self._model.vocabulary, count)
        found = [each for each in voted if each.score >= _WORTH_VERIFYING]
        if REVV in index.planes:
            revv = Revv.of(self._model)
            found += nearest_signatures(revv.sign(query.vectors), [index], revv.weights, 1)
        return [each.view_id for each in found]

    def _build(self) -> IndexSegment:
        views = sorted(self._views)
        signatures = (self._views[view].signature for view in views)
        channels = [
            {} if each is None else {REVV: each.astype("<u4").tobytes().ljust(4 * N_CELLS, b"\0")}
            for each in signatures
        ]
        return IndexSegment.of(
            np.array(views), [self[view].codes for view in views], self._model.n_words, channels
        )
