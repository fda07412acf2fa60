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

_ITEMS_AT_ONCE = 10_000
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
    for path in references:
        recipe.add(sifts[path])
    collages = Collages(recipe.items, [sifts[path] for path in sources], count)
    del sifts, training
    rng = np.random.default_rng(0)
    cells = _coarse_cells(collages.descriptors)
    plain = _plain_twin(recipe.faiss)
    first, second = (
        np.concatenate([plain.sa_encode(chunk) for chunk in variants(collages.descriptors, cells, rng)])
        for _ in range(2)
    )
    for start in range(len(references), len(collages), _ITEMS_AT_ONCE):
        numbers = range(start, min(start + _ITEMS_AT_ONCE, len(collages)))
        rows = [collages.collage(number)[0] for number in numbers]
        codes = np.concatenate(
            [_mixed(first[each], second[each], plain.coarse_code_size(), rng) for each in rows]
        )
        plain.add_sa_codes(codes, np.repeat(numbers, [len(each) for each in rows]))
        recipe.faiss.merge_from(faiss.IndexIVFPQFastScan(plain), 0)
        plain = _plain_twin(recipe.faiss)
    recipe.items = collages
    return recipe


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


def _mixed(first: np.ndarray, second: np.ndarray, n_cell_bytes: int, rng: np.random.Generator) -> np.ndarray:
    """Take each byte of (N, bytes) codes from either side, and the cell that leads them from one."""
    sides = rng.integers(0, 2, first.shape, np.bool_)
    sides[:, :n_cell_bytes] = sides[:, :1]
    return np.where(sides, first, second)
