"""The inverted file: for each word, the features of many views that have it.

A posting holds a view, a 64-bit residual for Hamming embedding, and a quantised angle and scale for weak
geometric consistency (Jégou, Douze and Schmid 2008).
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from seenit.codes.local import LocalCodes
from seenit.errors import CollectionError
from seenit.features.keypoints import Keypoints
from seenit.jit.arrays import I32, I64, U32, U64, Bool, read_only
from seenit.jit.kernels import kernel

Allocate = Callable[[str, tuple[int, ...], DTypeLike], np.ndarray]

POSE_BITS = 10  # of an entry: 6 for the angle, then 4 for the scale
MAX_VIEWS = 2 ** (32 - POSE_BITS)
_FEWEST_INDEXED, _MOST_INDEXED = 525, 750  # of a view that has more features
MAX_SPLIT_BITS = 8
UNSPLIT = 2**22  # postings, below which a search reads whole lists
_LIST_POSTINGS = 2**19  # from then on, lists are split until they are as short as in an index of this size
_MERGE_CHUNK = 2**20  # postings in memory at a time


@dataclass(frozen=True, eq=False)
class Postings:
    """An immutable set of P postings from V views.

    As it grows, each word's list is split by the lowest bits of the residuals. The vocabulary thus gets
    finer with the collection, and no stored code changes.
    """

    view_ids: I64  # (V,)
    sizes: I32  # (V,) postings of each view
    starts: I64  # (lists + 1,) the list of a word and some low bits is number `word << split_bits | low`
    residuals: U64  # (P,)
    entries: U32  # (P,) the view's row, above the feature's pose

    def __post_init__(self) -> None:
        for name, array in self.arrays().items():  # mapped or not, kernels see one kind of array
            object.__setattr__(self, name, read_only(array))

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @property
    def split_bits(self) -> int:
        return _split_bits(len(self.entries))

    @classmethod
    def build(cls, view_ids: I64, codes: Sequence[LocalCodes], n_words: int) -> "Postings":
        """Index the best of the `codes` of each view."""
        codes = [indexed(view) for view in codes]
        sizes = np.array([len(view) for view in codes], np.int32)
        postings = _PostingsWriter(np.asarray(view_ids, np.int64), sizes, n_words, None)
        if len(codes):
            words = np.concatenate([view.words for view in codes])
            if words.max(initial=0) >= n_words:
                raise CollectionError("Some stored features do not belong to the collection's model.")
            sides = np.repeat(np.array([max(view.size) for view in codes], np.float32), sizes)
            poses = poses_of(Keypoints(np.concatenate([view.keypoints.table for view in codes])), sides)
            entries = np.repeat(np.arange(len(codes), dtype=np.uint32), sizes) << np.uint32(POSE_BITS) | poses
            postings.write(0, n_words, words, np.concatenate([view.residuals for view in codes]), entries)
        return postings.finish()

    @classmethod
    def merge(
        cls, parts: Sequence["Postings"], keep: Sequence[Bool], allocate: Allocate | None = None
    ) -> "Postings":
        """Join the kept views of one or more `parts`, in bounded memory if `allocate` maps files."""
        view_ids = np.concatenate([part.view_ids[kept] for part, kept in zip(parts, keep, strict=True)])
        sizes = np.concatenate([part.sizes[kept] for part, kept in zip(parts, keep, strict=True)])
        n_words = (len(parts[0].starts) - 1) >> parts[0].split_bits
        postings = _PostingsWriter(view_ids, sizes, n_words, allocate)
        kept = np.concatenate(keep)
        new_rows = np.split(np.where(kept, np.cumsum(kept) - 1, -1), np.cumsum([len(k) for k in keep])[:-1])
        step = max(1, n_words * _MERGE_CHUNK // max(1, sum(len(part.entries) for part in parts)))
        for first in range(0, n_words, step):
            last = min(first + step, n_words)
            pieces = [part._renumbered(first, last, rows) for part, rows in zip(parts, new_rows, strict=True)]
            postings.write(first, last, *map(np.concatenate, zip(*pieces, strict=True)))
        return postings.finish()

    def _renumbered(self, first: int, last: int, new_rows: I64) -> tuple[np.ndarray, U64, U32]:
        """Return the words, residuals and entries of words `first` to `last`, but for views in row -1."""
        bounds = self.starts[:: 1 << self.split_bits][first : last + 1]
        words = np.repeat(np.arange(first, last, dtype=np.uint16), np.diff(bounds))
        residuals, entries = self.residuals[bounds[0] : bounds[-1]], self.entries[bounds[0] : bounds[-1]]
        if len(new_rows) and new_rows.min() >= 0:
            return words, residuals, entries + np.uint32(new_rows[0] << POSE_BITS)
        rows = new_rows[entries >> POSE_BITS]
        entries = rows.astype(np.uint32) << POSE_BITS | entries & (1 << POSE_BITS) - 1
        return words[rows >= 0], residuals[rows >= 0], entries[rows >= 0]


def indexed(codes: LocalCodes) -> LocalCodes:
    """Return the features of a view that get postings. The last quarter help only to verify it."""
    return codes[: min(max(len(codes) * 3 // 4, _FEWEST_INDEXED), _MOST_INDEXED)]


def poses_of(keypoints: Keypoints, side: float | np.ndarray) -> U32:
    """Pack each angle, in 64ths of a turn, above its scale, in half octaves of the picture's `side`."""
    angles = np.rint(keypoints.angle * np.float32(32 / np.pi)).astype(np.int32) & 63
    scales = np.clip(2 * np.log2(keypoints.scale / side) + 21, 0, 15).astype(np.int32)
    return (angles << 4 | scales).astype(np.uint32)


def _split_bits(n_postings: int) -> int:
    return 0 if n_postings < UNSPLIT else min(int(math.log2(n_postings // _LIST_POSTINGS)), MAX_SPLIT_BITS)


class _PostingsWriter:
    """Fills new postings, a range of words at a time."""

    def __init__(self, view_ids: I64, sizes: I32, n_words: int, allocate: Allocate | None) -> None:
        if len(view_ids) > MAX_VIEWS or len(view_ids) != len(sizes):
            raise ValueError(
                f"postings hold up to {MAX_VIEWS} views, got {len(view_ids)} with {len(sizes)} codes"
            )
        total = int(sizes.sum(dtype=np.int64))
        self._split_bits = _split_bits(total)
        layout: dict[str, tuple[int, DTypeLike]] = {
            "view_ids": (len(view_ids), np.int64),
            "sizes": (len(view_ids), np.int32),
            "starts": ((n_words << self._split_bits) + 1, np.int64),
            "residuals": (total, np.uint64),
            "entries": (total, np.uint32),
        }
        allocate = allocate or (lambda name, shape, dtype: np.empty(shape, dtype))
        self._arrays = {
            name: np.asarray(allocate(name, (size,), dtype)) for name, (size, dtype) in layout.items()
        }
        self._arrays["view_ids"][:], self._arrays["sizes"][:], self._arrays["starts"][:] = view_ids, sizes, 0

    def write(self, first: int, last: int, words: np.ndarray, residuals: U64, entries: U32) -> None:
        bits = self._split_bits
        starts = self._arrays["starts"][first << bits : (last << bits) + 1]
        if starts[0] + len(words) > len(self._arrays["entries"]):
            raise CollectionError("A part of the index is damaged; `seenit check` rebuilds it.")
        lists = (words.astype(np.int32) - first) << bits | residuals.astype(np.int32) & (1 << bits) - 1
        sort_into(lists, residuals, entries, starts, self._arrays["residuals"], self._arrays["entries"])

    def finish(self) -> Postings:
        return Postings(**self._arrays)


@kernel
def sort_into(
    lists: I32, residuals: U64, entries: U32, starts: I64, to_residuals: U64, to_entries: U32
) -> None:
    """Sort postings by list, stably, from `starts[0]` on, and fill in the other `starts`."""
    cursors = np.zeros(len(starts), np.int64)
    for number in lists:
        cursors[number] += 1
    for number in range(len(starts) - 1):
        starts[number + 1] = starts[number] + cursors[number]
        cursors[number] = starts[number]
    for posting, number in enumerate(lists):
        to_residuals[cursors[number]], to_entries[cursors[number]] = residuals[posting], entries[posting]
        cursors[number] += 1
