"""The recipe with many distractors: the collages of synthesis.py, made from its own RootSIFT features.

Encoding a hundred million descriptors one by one would take a quarter of an hour. Each feature has two
variants instead, and each use of it draws every part of its code from one or the other.
"""

from collections.abc import Sequence
from pathlib import Path

import faiss
import numpy as np

from benchmarks import peers
from benchmarks.synthesis import Layouts, variants

_TURNS = 32
_MIRROR = np.arange(128).reshape(4, 4, 8)[::-1][..., -np.arange(8)].ravel()  # SIFT's rows and angles, flipped


class Collages(Sequence):
    """The real items, and then distractors, which are laid out again whenever one is to be verified."""

    def __init__(self, real: list[peers.Sift], sources: list[peers.Sift], count: int) -> None:
        self._real, self._count = real, count
        tables, pool = [], []
        for sift in sources:
            mirrored = sift.xy * (-1, 1) + (sift.size[0], 0)
            tables += [np.pad(xy, ((0, 0), (0, 2))).astype(np.float32) for xy in (sift.xy, mirrored)]
            pool += [halves := sift.descriptors.astype(np.float16), halves[:, _MIRROR]]
        self.layouts = Layouts.of(tables, [sift.size for sift in sources for _ in range(2)])
        self.descriptors = np.concatenate(pool)

    def collage(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        return self.layouts.collage(np.random.default_rng(number))

    def __len__(self) -> int:
        return len(self._real) + self._count

    def __getitem__(self, number: int) -> peers.Sift:
        if number < len(self._real):
            return self._real[number]
        rows, table = self.collage(number)
        return peers.Sift(table[:, :2].copy(), self.descriptors[rows].astype(np.float32))


def grown_recipe(data: Path, references: Sequence[Path], sources: Sequence[Path], count: int) -> peers.Recipe:
    """Return the recipe with `references`, numbered from 0, and `count` distractors made from `sources`."""
    sifts = {path: peers.read_sift(path) for path in {*references, *sources}}
    training = [sifts[path].descriptors for path in sorted((data / "training").glob("*.jpg"))[::3]]
    recipe = peers.Recipe(np.concatenate(training))
    real = [sifts[path] for path in references]
    recipe.items = collages = Collages(real, [sifts[path] for path in sources], count)
    del sifts, training
    _add_collages(recipe.faiss, collages, range(len(real), len(collages)))
    for number, sift in enumerate(real):
        recipe.index(sift.descriptors, number)
    return recipe


def _add_collages(index: faiss.IndexIVFPQFastScan, collages: Collages, numbers: range) -> None:
    """Fill an empty index a few lists at a time: merging into a packed list twice corrupted the heap."""
    rng, plain = np.random.default_rng(0), _plain_twin(index)
    groups = _coarse_cells(collages.descriptors)
    chunks = (chunk for _ in range(2) for chunk in variants(collages.descriptors, groups, rng))
    codes = np.concatenate(list(map(plain.sa_encode, chunks)))  # each is two bytes of its list, then the rest
    uses = [collages.collage(number)[0].astype(np.int32) for number in numbers]
    owners, rows = np.repeat(np.array(numbers, np.int32), [len(each) for each in uses]), np.concatenate(uses)
    del uses
    half = np.int32(len(codes) // 2)
    rows += half * rng.integers(0, 2, len(rows), np.bool_)
    turns = (codes[:, 0] % _TURNS)[rows]
    for turn in range(_TURNS):
        chosen, plain = np.flatnonzero(turns == turn), _plain_twin(index)
        own, other = codes.take(rows[chosen], 0), codes.take((rows[chosen] + half) % len(codes), 0)
        swapped = rng.integers(0, 256, own.shape, np.uint8) & 0x11
        swapped[:, :2] = 0
        plain.add_sa_codes(own ^ (own ^ other) & swapped * 15, owners[chosen].astype(np.int64))
        index.merge_from(faiss.IndexIVFPQFastScan(plain), 0)


def _coarse_cells(descriptors: np.ndarray) -> np.ndarray:
    """Group the descriptors as coarsely as seenit's 128 cells do."""
    kmeans = faiss.Kmeans(128, 128, niter=10)
    kmeans.train(descriptors[:: len(descriptors) // 30_000 + 1].astype(np.float32))
    return np.concatenate(
        [kmeans.assign(chunk.astype(np.float32))[1] for chunk in np.array_split(descriptors, 100)]
    )


def _plain_twin(fast: faiss.IndexIVFPQFastScan) -> faiss.IndexIVFPQ:
    """Return an empty index with the same training, which takes ready-made codes."""
    plain = faiss.IndexIVFPQ(fast.quantizer, fast.d, fast.nlist, fast.pq.M, fast.pq.nbits)
    plain.pq, plain.by_residual, plain.is_trained = fast.pq, fast.by_residual, True
    return plain
