"""A packed collection in a device's memory: all of its index, and the details of the views lately needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.query import Query
from seenit.index.postings import POSE_BITS, Postings, indexed, poses_of, sort_into
from seenit.index.shortlist import CandidateView, shortlist
from seenit.index.snapshot import IndexSegment, Reference
from seenit.jit.arrays import I32, I64, U8, U16, U64
from seenit.records.results import StoredView
from seenit.scanner.details import ViewDetail
from seenit.scanner.models import DeviceModel
from seenit.scanner.sections import Sections, joined, require

INDEXED_FEATURES = 680  # of a view at most, which keeps it under 8 KB
MAX_CHUNK_VIEWS = 256
_SEGMENT_VIEWS = 1024  # so that sorting a segment needs little spare memory
_DETAILS = 192  # that are kept, at 120 KB each. One search may need half as many


def chunk_file(references: Sequence[Reference]) -> bytes:
    """Return the postings of some views, not yet sorted by word: the device does that."""
    views = [indexed(reference.codes)[:INDEXED_FEATURES] for reference in references]
    return joined(
        np.array([reference.view.id for reference in references], "<i8"),
        np.array([len(view) for view in views], "<i4"),
        np.concatenate([view.words for view in views]).astype("<u2"),
        np.concatenate([poses_of(view.keypoints, max(view.size)) for view in views]).astype("<u2"),
        np.concatenate([view.residuals for view in views]).astype("<u8"),
    )


@dataclass(frozen=True, eq=False)
class IndexChunk:
    view_ids: I64
    sizes: I32
    words: U16
    poses: U16
    residuals: U64

    @classmethod
    def read(cls, data: U8, n_words: int) -> "IndexChunk":
        sections = Sections(data)
        view_ids, sizes = sections.take().view(np.int64), sections.take().view(np.int32)
        words, poses = sections.take().view(np.uint16), sections.take().view(np.uint16)
        residuals = sections.take().view(np.uint64)
        require(0 < len(view_ids) == len(sizes) <= MAX_CHUNK_VIEWS)
        require(sizes.min() >= 0 and sizes.max() <= INDEXED_FEATURES and not (words >= n_words).any())
        require(sizes.sum() == len(words) == len(poses) == len(residuals))
        return cls(view_ids, sizes, words, poses, residuals)


class ViewDetails:
    """The most recently used come last. Stands in for `Thumbnails`."""

    held: list[ViewDetail]

    def __init__(self) -> None:
        held: list[ViewDetail] = []
        self.held = held

    def add(self, detail: ViewDetail) -> None:
        view = detail.reference.view.id
        self.held = [each for each in self.held[-_DETAILS:] if each.reference.view.id != view]
        self.held.append(detail)

    def use(self, view_id: int) -> ViewDetail | None:
        for detail in self.held:
            if detail.reference.view.id == view_id:
                self.add(detail)
                return detail
        return None


class PackedSnapshot:
    """An `IndexSnapshot` that cannot wait for the network. A view whose detail is lacking has no features.

    A search is therefore void if it leaves anything in `wanted`: fetch that, and search again.
    """

    model: DeviceModel
    segments: list[IndexSegment]
    thumbnail: ViewDetails
    wanted: list[int]
    _unsorted: list[IndexChunk]

    def __init__(self, model: DeviceModel) -> None:
        segments: list[IndexSegment] = []
        wanted: list[int] = []
        unsorted: list[IndexChunk] = []
        self.model, self.thumbnail = model, ViewDetails()
        self.segments, self.wanted, self._unsorted = segments, wanted, unsorted

    def add_chunk(self, data: U8) -> None:
        self._unsorted.append(IndexChunk.read(data, self.model.n_words))
        if sum(len(chunk.view_ids) for chunk in self._unsorted) >= _SEGMENT_VIEWS:
            self.settle()

    def settle(self) -> None:
        """Make the chunks that were added searchable."""
        if self._unsorted:
            self.segments.append(_segment_of(self._unsorted, self.model.n_words))
            self._unsorted = self._unsorted[:0]

    def shortlist(self, query: Query, count: int, without: Sequence[int] = ()) -> list[CandidateView]:
        asked = query.best(0) if self.wanted else query  # a void search should end soon
        return shortlist(asked, self.segments, self.model.vocabulary, count, without)

    def references(self, view_ids: Sequence[int]) -> list[Reference]:
        return [self._reference(view_id) for view_id in view_ids]

    def _reference(self, view_id: int) -> Reference:
        detail = self.thumbnail.use(view_id)
        if detail is not None:
            return detail.reference
        if view_id not in self.wanted:
            self.wanted.append(view_id)
        return Reference(
            StoredView(view_id, -1, (1, 1)), LocalCodes.from_columns((1, 1), np.zeros(0, np.uint8))
        )


def _segment_of(chunks: Sequence[IndexChunk], n_words: int) -> IndexSegment:
    n_views, total = sum(len(chunk.sizes) for chunk in chunks), sum(len(chunk.words) for chunk in chunks)
    view_ids, sizes = np.empty(n_views, np.int64), np.empty(n_views, np.int32)
    words, residuals, entries = (
        np.empty(total, np.int32),
        np.empty(total, np.uint64),
        np.empty(total, np.uint32),
    )
    row = start = 0
    for chunk in chunks:
        rows, end = np.arange(row, row + len(chunk.sizes)), start + len(chunk.words)
        view_ids[rows], sizes[rows] = chunk.view_ids, chunk.sizes
        words[start:end], residuals[start:end] = chunk.words, chunk.residuals
        entries[start:end] = np.repeat(rows, chunk.sizes) << POSE_BITS | chunk.poses & (1 << POSE_BITS) - 1
        row, start = row + len(rows), end
    starts, by_word = np.zeros(n_words + 1, np.int64), (np.empty_like(residuals), np.empty_like(entries))
    sort_into(words, residuals, entries, starts, *by_word)
    return IndexSegment(Postings(view_ids, sizes, starts, *by_word), np.ones(n_views, np.bool_))
