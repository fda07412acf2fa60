"""Hamming search and ITQ against Faiss, the paper's plot, and the precision of `search --similar`.

To hold both sides to AVX2: NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= FAISS_SIMD_LEVEL=AVX2.
"""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import faiss
import numpy as np

from benchmarks.common import (
    Labelled,
    arguments,
    best_ms,
    cpu_timed,
    distractors,
    photo_set,
    print_table,
    use_one_thread,
)
from seenit import ITQ, HammingIndex, Model
from seenit.codes.look import encode_look
from seenit.codes.views import describe
from seenit.features.extract import extract
from seenit.features.look import describe_look
from seenit.hashing.hamming import pack_signs
from seenit.hashing.itq import principal_directions
from seenit.index.snapshot import MemorySnapshot
from seenit.jit.arrays import F32, I64, U8
from seenit.media.photos import Photo, read_photo
from seenit.search.similar import look_alikes

SEARCHES = [  # codes, bits, and each (queries a call, k)
    *((1_000_000, bits, [(100, 10), (1, 10)]) for bits in (64, 72, 128)),
    (1_000_000, 256, [(100, 10), (1, 10), (100, 1000), (1, 1000)]),
    (1_000_000, 1024, [(100, 10), (1, 10)]),
    (1000, 64, [(100, 10), (1, 10)]),
    (1000, 256, [(100, 10), (1, 10)]),
]
PLOT_BITS = (16, 32, 64, 128, 256)
SEEDS = range(3)


def hamming_search(data: Path) -> None:
    """The libraries take turns, each making a run of calls with different queries. The best run counts."""
    print(f"numba: {os.environ.get('NUMBA_CPU_NAME', 'host')}; Faiss: {faiss.SIMDConfig.get_level_name()}\n")
    rng, rows = np.random.default_rng(0), []
    for count, bits, calls in SEARCHES:
        codes = np.frombuffer(rng.bytes(count * bits // 8), np.uint8).reshape(count, -1)
        ours, theirs = HammingIndex(bits), faiss.IndexBinaryFlat(bits)
        ours.add(codes)
        theirs.add(codes)
        for n_queries, k in calls:
            n_calls = 1 if n_queries * count > 1_000_000 else 25
            queries = rng.integers(256, size=(n_calls, n_queries, bits // 8), dtype=np.uint8)
            searches = (functools.partial(ours.search, threads=1), theirs.search)
            runs = [
                [_run(search, queries, k) for search in searches] for _ in range(3 if n_calls == 1 else 5)
            ]
            assert np.array_equal(runs[0][0][0], runs[0][1][0]), "the distances differ"
            our_ms, their_ms = np.min([[ms / n_calls for _, ms in turn] for turn in runs], axis=0)
            times = f"{our_ms:.3g}", f"{their_ms:.3g}", f"{their_ms / our_ms:.1f}×"
            rows.append((f"{count:,}", f"{bits:,}", n_queries, f"{k:,}", *times))
    print_table(["Codes", "Bits", "Queries", "k", "seenit, ms", "Faiss, ms", "Speed-up"], rows)


def _run(search: Callable, queries: U8, k: int) -> tuple[list, float]:
    return cpu_timed(lambda: [search(batch, k)[0] for batch in queries])


def itq_fit(data: Path) -> None:
    """Fit on the local descriptors of 900 photos, and look for the 10 true neighbours of the others'."""
    per_photo = [extract(read_photo(photo.path).grey, count=120).descriptors for photo in distractors(data)]
    base, queries = np.concatenate(per_photo[:900]), np.concatenate(per_photo[900:])[::4].copy()
    truth = faiss.knn(queries, base, 10)[1]
    print(f"{len(base):,} descriptors of {base.shape[1]} dimensions; {len(queries):,} queries\n")
    ITQ(8).fit(base[:100])  # loads the kernel
    rows = []
    for bits in (32, 64, 128):
        ours, theirs = ITQ(bits), faiss.ITQTransform(base.shape[1], bits, True)
        our_ms, their_ms = cpu_timed(ours.fit, base)[1], cpu_timed(theirs.train, base)[1]
        index = _index_of(ours.encode(base))
        found = (
            index.search(ours.encode(queries), 100)[1],
            _index_of(pack_signs(theirs.apply(base))).search(pack_signs(theirs.apply(queries)), 100)[1],
            index.search_reranked(ours.project(queries), 100)[1],
        )
        recalls = (f"{(ids[:, None] == truth[:, :, None]).any(axis=2).mean():.1%}" for ids in found)
        rows.append((bits, f"{our_ms:.0f}", f"{their_ms:.0f}", f"{their_ms / our_ms:.1f}×", *recalls))
    print_table(["Bits", "Fit, ms", "Faiss, ms", "Speed-up", "Recall", "Faiss's recall", "Re-ranked"], rows)


def _index_of(codes: U8) -> HammingIndex:
    index = HammingIndex(8 * codes.shape[1])
    index.add(codes)
    return index


class Scenes:
    """The references are shuffled, since ties go to the first and the list is in order of label."""

    def __init__(self, data: Path) -> None:
        references = photo_set(data, "scenes", "refs")
        shuffled = [references[row] for row in np.random.default_rng(0).permutation(len(references))]
        self.photos, self.labels, self.looks = self._read(shuffled)
        self.query_photos, self.query_labels, self.query_looks = self._read(
            photo_set(data, "scenes", "queries")
        )

    @staticmethod
    def _read(listed: list[Labelled]) -> tuple[list[Photo], np.ndarray, F32]:
        photos = [read_photo(photo.path) for photo in listed]
        looks = np.array([describe_look(photo.grey, photo.rgb) for photo in photos])
        return photos, np.array([photo.label for photo in listed]), looks

    def precision(self, found: I64) -> float:
        """Return the share of the (Q, k) references found that are scenes of their query's kind."""
        return float((self.labels[found] == self.query_labels[:, None]).mean())

    def precision_of_signs(self, projection: F32) -> float:
        mean = self.looks.mean(axis=0)
        codes, queries = (pack_signs((looks - mean) @ projection) for looks in (self.looks, self.query_looks))
        return self.precision(_index_of(codes).search(queries, 10)[1])

    def uncoded_precision(self) -> float:
        return self.precision(faiss.knn(self.query_looks, self.looks, 10)[1])


def paper_plot(data: Path, target: Path | None = None) -> None:
    scenes = Scenes(data)
    looks = scenes.looks
    principal = principal_directions(looks - looks.mean(axis=0), max(PLOT_BITS))
    methods: dict[str, Callable[[int, int], F32]] = {
        "CCA-ITQ (with labels)": lambda bits, seed: (
            ITQ(bits, seed=seed).fit(looks, scenes.labels).projection_
        ),
        "ITQ": lambda bits, seed: ITQ(bits, seed=seed).fit(looks).projection_,
        "PCA, random rotation": lambda bits, seed: ITQ(bits, iterations=0, seed=seed).fit(looks).projection_,
        "Random projections": lambda bits, seed: np.random.default_rng(seed).normal(
            size=(len(principal), bits)
        ),
        "PCA bits": lambda bits, seed: principal[:, :bits],
    }
    curves = {
        name: [
            np.mean([scenes.precision_of_signs(method(bits, seed)) for seed in SEEDS]) for bits in PLOT_BITS
        ]
        for name, method in methods.items()
    }
    rows = [(name, *(f"{value:.1%}" for value in curve)) for name, curve in curves.items()]
    print_table(["Precision of the top 10", *(f"{bits} bits" for bits in PLOT_BITS)], rows)
    if target:
        _draw(curves, scenes.uncoded_precision(), target)


def _draw(curves: dict[str, list[float]], uncoded: float, target: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for (name, curve), marker in zip(curves.items(), "Dos^v", strict=True):
        axes.plot(PLOT_BITS, curve, marker=marker, label=name)
    axes.axhline(uncoded, color="grey", linestyle=":", label="Uncoded descriptor")
    axes.set_xscale("log", base=2)
    axes.set_xticks(PLOT_BITS, map(str, PLOT_BITS))
    axes.set(
        xlabel="Bits", ylabel="Precision of the top 10", title="15 kinds of scene: 297 queries, 750 pictures"
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(target, dpi=110)


def similar(data: Path) -> None:
    scenes, model = Scenes(data), Model.shipped()
    views = [describe(photo, model) for photo in scenes.photos]
    snapshot = MemorySnapshot(model, views)
    found = np.array([[hit.id for hit in look_alikes(photo, snapshot, 10)] for photo in scenes.query_photos])
    photo = read_photo(photo_set(data, "objects", "queries")[0].path)
    row = (
        f"{scenes.precision(found[:, :1]):.1%}",
        f"{scenes.precision(found):.1%}",
        f"{scenes.uncoded_precision():.1%}",
        f"{best_ms(lambda: encode_look(photo, model), 50):.2f}",
    )
    print_table(["First hit", "Top 10", "Top 10, uncoded descriptor", "Coding a 640 px photo, ms"], [row])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["search", "fit", "plot", "similar"])
    parser.add_argument("--plot", type=Path, help="where to save the plot, such as docs/images/itq.png")
    options = parser.parse_args()
    plot = functools.partial(paper_plot, target=options.plot)
    parts = {"search": hamming_search, "fit": itq_fit, "plot": plot, "similar": similar}
    use_one_thread()
    for name in [options.only] if options.only else parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
