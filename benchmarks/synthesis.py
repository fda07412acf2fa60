"""Any number of distractors, made from the real features of a few thousand photos.

A distractor is a collage of four windows, each cut at a random place from a random photo. They stay upright,
as real photos are, and features keep their layout within a window. No feature is copied as it is: each is
replaced by one of its *variants*, and the bits of seenit's residuals that were nearly a toss-up are drawn
anew.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.rating import Rating
from seenit.codes.views import PHOTO_FEATURES, View, features_of
from seenit.collection.local import Collection
from seenit.features.extract import MAX_FEATURES
from seenit.features.keypoints import Keypoints
from seenit.jit.arrays import F32, I64, U16, U64
from seenit.jit.kernels import kernel
from seenit.media.photos import read_photo
from seenit.records.items import Upload
from seenit.store.uploads import Described

SIZE = (640, 480)
N_VARIANTS = 8
_SOURCES = ("distractors", "training", "delft")  # none shows anything that a standard query does
_BLEND = 0.3  # of a related feature, added to make a variant
_TOSS_UP = 0.15 / 8  # of a unit offset's coordinate, whose usual size is 1/8: about 8 bits in 64
_CHUNK = 10_000  # features
_BATCH = 1024  # items a commit


def source_photos(data: Path) -> list[Path]:
    return [path for name in _SOURCES for path in sorted((data / name).rglob("*.jpg"))]


@dataclass(frozen=True, eq=False)
class Layouts:
    """Where the F features of P photos lie."""

    starts: I64  # (P + 1,) each photo's first row
    table: F32  # (F, 4) x and y as shares of the width and height, scale in pixels of `SIZE`, angle

    @classmethod
    def of(cls, tables: Sequence[F32], sizes: Sequence[tuple[int, int]]) -> "Layouts":
        """Take each photo's (N, 4) x, y, scale and angle, best feature first, and its width and height."""
        units = [np.array([*size, max(size) / max(SIZE), 1], np.float32) for size in sizes]
        return cls(np.cumsum([0, *map(len, tables)]), np.concatenate(list(map(np.divide, tables, units))))

    def collage(self, rng: np.random.Generator, count: int = MAX_FEATURES) -> tuple[I64, F32]:
        """Return the rows of one distractor's features, best first, and their new (N, 4) table."""
        return _collage(self.starts, self.table, rng.random((4, 3)), count)


def variants(vectors: F32, groups: np.ndarray, rng: np.random.Generator) -> Iterator[F32]:
    """Yield one variant of every row, in chunks: a blend with a random row of the same coarse group."""
    order = np.argsort(groups, kind="stable")
    counts = np.bincount(groups)
    firsts = np.cumsum(counts) - counts
    for start in range(0, len(vectors), _CHUNK):
        rows = slice(start, start + _CHUNK)
        related = order[firsts[groups[rows]] + rng.integers(counts[groups[rows]])]
        blended = vectors[rows].astype(np.float32) + _BLEND * vectors[related].astype(np.float32)
        yield blended / np.sqrt(np.einsum("nd,nd->n", blended, blended))[:, None]


@dataclass(frozen=True, eq=False)
class Synthesiser:
    """Makes seenit's views of distractors."""

    layouts: Layouts
    words: U16  # (F, N_VARIANTS)
    residuals: U64  # (F, N_VARIANTS)
    toss_ups: U64  # (F, N_VARIANTS) masks

    @classmethod
    def from_photos(cls, paths: Sequence[Path], model: Model) -> "Synthesiser":
        """Learn from the photos and their mirror images."""
        tables, sizes, described = [], [], []
        for path in paths:
            photo = read_photo(path)
            query = Query.from_features(photo, features_of(photo, model.recipe, to_store=True), model)
            for each in (query, query.in_mirror(model)):
                tables.append(each.keypoints.table)
                sizes.append(each.size)
                described.append(each.vectors)
        vocabulary, rng = model.vocabulary, np.random.default_rng(0)
        cells = np.concatenate([vocabulary.nearest_words(each, 1, 1)[:, 0] for each in described])
        cells //= vocabulary.words_per_cell
        vectors = np.concatenate(described)
        words, residuals, toss_ups = [], [], []
        for chunk in (chunk for _ in range(N_VARIANTS) for chunk in variants(vectors, cells, rng)):
            words.append(vocabulary.nearest_words(chunk))
            signs, offsets = vocabulary.residuals(chunk, words[-1])
            residuals.append(signs)
            toss_ups.append(np.packbits(np.abs(offsets) < _TOSS_UP, axis=2, bitorder="little").view("<u8"))
        columns = (
            np.concatenate(each).reshape(N_VARIANTS, -1).T.copy() for each in (words, residuals, toss_ups)
        )
        return cls(Layouts.of(tables, sizes), *columns)

    def view(self, rng: np.random.Generator, count: int = PHOTO_FEATURES) -> View:
        rows, table = self.layouts.collage(rng, count)
        chosen = rows * N_VARIANTS + rng.integers(N_VARIANTS, size=len(rows))
        flips = rng.bit_generator.random_raw(len(rows)) & self.toss_ups.take(chosen)
        codes = LocalCodes(
            SIZE, Keypoints(table), self.words.take(chosen), self.residuals.take(chosen) ^ flips
        )
        fingerprint = int(rng.integers(-(2**63), 2**63))
        return View(SIZE, {"local": codes.to_bytes()}, None, Rating(1.0, "synthetic"), fingerprint)

    def fill(self, collection: Collection, count: int, seed: int = 0) -> None:
        """Add `count` distractors in bulk. Each has a label of its own, so any hit on one is a wrong hit."""
        first = len(collection)
        rng = np.random.default_rng([seed, first])
        for start in range(first, first + count, _BATCH):
            numbers = range(start, min(start + _BATCH, first + count))
            collection.commit(
                [Described(Upload(None, label=f"synthetic {n}"), [self.view(rng)]) for n in numbers]
            )
        collection.settle(wait=True)


@kernel
def _collage(starts: I64, table: F32, draws: np.ndarray, most: int) -> tuple[I64, F32]:
    """Each row of the (4, 3) uniform `draws` chooses a window's photo, left and top."""
    rows, placed = np.empty(most, np.int64), np.empty((most, 4), np.float32)
    count = 0
    for rank in range(MAX_FEATURES):
        for window in range(4):
            photo = int(draws[window, 0] * (len(starts) - 1))
            row = starts[photo] + rank
            if row >= starts[photo + 1] or count == most:
                continue
            x, y = table[row, 0] - draws[window, 1] / 2, table[row, 1] - draws[window, 2] / 2
            if 0 <= x < 0.5 and 0 <= y < 0.5:
                placed[count, 0], placed[count, 1] = (
                    (x + window % 2 / 2) * SIZE[0],
                    (y + window // 2 / 2) * SIZE[1],
                )
                placed[count, 2], placed[count, 3] = table[row, 2], table[row, 3]
                rows[count] = row
                count += 1
    return rows[:count], placed[:count]
