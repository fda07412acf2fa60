"""What a search reads: one consistent snapshot of some views, on disk or in memory."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from seenit.codes.local import LOCAL, LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import REVV, plane_of
from seenit.codes.views import View
from seenit.index.checksums import BlockChecksums
from seenit.index.postings import Postings
from seenit.index.shortlist import CandidateView, shortlist
from seenit.jit.arrays import I64, Bool
from seenit.records.results import StoredView


@dataclass(frozen=True, eq=False)
class IndexSegment:
    """The index of V views. Every array has a row for each of `postings.view_ids`."""

    postings: Postings
    allowed: Bool  # (V,) false for views that were removed or are filtered out
    planes: Mapping[str, np.ndarray] = field(default_factory=dict)  # see `planes_of`
    has: Mapping[str, Bool] = field(default_factory=dict)  # (V,) which views have that channel
    checksums: BlockChecksums | None = None  # if so, it must verify the lists of `postings` that are read

    @classmethod
    def of(
        cls,
        view_ids: I64,
        codes: Sequence[LocalCodes],
        n_words: int,
        channels: Sequence[Mapping[str, bytes]] = (),
    ) -> "IndexSegment":
        """Index views in memory."""
        return cls(
            Postings.build(view_ids, codes, n_words), np.ones(len(codes), np.bool_), *planes_of(channels)
        )


@dataclass(frozen=True, eq=False)
class Reference:
    """A stored view with its local codes, as verification needs it."""

    view: StoredView
    codes: LocalCodes

    @property
    def picture_size(self) -> tuple[int, int]:
        """That of the picture or page, of which the view may show a part."""
        size = self.view.picture_size
        return self.codes.size if size is None else (size[0], size[1])


class IndexSnapshot(Protocol):
    @property
    def model(self) -> Model: ...

    @property
    def segments(self) -> Sequence[IndexSegment]: ...

    def shortlist(self, query: Query, count: int, without: Collection[int] = ()) -> list[CandidateView]:
        """Return up to `count` views, best first, leaving out the ids in `without`."""

    def references(self, view_ids: Sequence[int]) -> list[Reference]:
        """Return these views, in this order."""

    def thumbnail(self, view_id: int) -> bytes | None:
        """Return a small JPEG of the view, if there is one."""


class MemorySnapshot:
    """Views held in memory, with their places in the list as ids. Without `items`, each is its own item."""

    def __init__(
        self,
        model: Model,
        views: Sequence[View],
        items: Sequence[int] = (),
        labels: Sequence[str | None] = (),
    ) -> None:
        self.model = model
        self._views = views
        self._references, whole = [], 0
        for number, (item, view) in enumerate(zip(items or range(len(views)), views, strict=True)):
            whole = whole if view.region else number
            stored = StoredView(
                number,
                item,
                view.size,
                labels[number] if labels else None,
                page=view.page,
                region=view.region,
                picture_size=view.picture_size,
                whole=whole,
            )
            self._references.append(Reference(stored, LocalCodes.from_bytes(view.channels[LOCAL])))
        codes = [reference.codes for reference in self._references]
        channels = [view.channels for view in self._views]
        self.segments = [IndexSegment.of(np.arange(len(views)), codes, model.n_words, channels)]

    def shortlist(self, query: Query, count: int, without: Collection[int] = ()) -> list[CandidateView]:
        return shortlist(query, self.segments, self.model.vocabulary, count, without)

    def references(self, view_ids: Sequence[int]) -> list[Reference]:
        return [self._references[view_id] for view_id in view_ids]

    def thumbnail(self, view_id: int) -> bytes | None:
        return self._views[view_id].thumbnail


def planes_of(channels: Sequence[Mapping[str, bytes]]) -> tuple[dict[str, np.ndarray], dict[str, Bool]]:
    """Stack each view's channels of fixed size into an `IndexSegment`'s `planes` and `has`.

    A plane is (V, bytes) uint8, except that of the signatures, which `plane_of` lays out for scanning.
    """
    widths = {name: len(code) for view in channels for name, code in view.items() if name != LOCAL}
    planes: dict[str, np.ndarray] = {
        name: np.frombuffer(b"".join(view.get(name, bytes(width)) for view in channels), np.uint8).reshape(
            -1, width
        )
        for name, width in widths.items()
    }
    if REVV in planes:
        planes[REVV] = plane_of(planes[REVV])
    return planes, {name: np.array([name in view for view in channels]) for name in widths}
