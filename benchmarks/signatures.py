"""A scan of a million REVV signatures, beside Faiss's flat binary search of the same bits."""

import statistics
from functools import partial

import faiss
import numpy as np

from benchmarks.common import arguments, cpu_timed, distractors, photo_set, print_table
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import CELLS_AT, Revv, plane_of
from seenit.index.postings import Postings
from seenit.index.signatures import nearest_signatures
from seenit.index.snapshot import IndexSegment
from seenit.media.photos import read_photo

VIEWS, TOP = 1_000_000, 50


def main() -> None:
    data, model, rng = arguments(__doc__).parse_args().data, Model.shipped(), np.random.default_rng(0)
    revv = Revv.of(model)
    stored, queries = (
        np.array([revv.sign(Query.from_photo(read_photo(each.path), model).vectors) for each in photos])
        for photos in (distractors(data)[:200], photo_set(data, "objects", "queries")[::20])
    )
    signatures = stored[rng.integers(len(stored), size=VIEWS)]  # real masks, with the bits drawn afresh
    for block in np.split(signatures, 100):
        block[...] = (block > 0) * rng.integers(1, 2**32, block.shape, np.uint32)
    plane = plane_of(signatures.view(np.uint8))
    postings = Postings.build(np.arange(0), [], model.n_words)
    part = IndexSegment(
        Postings(**postings.arrays() | {"view_ids": np.arange(VIEWS)}), np.ones(VIEWS, bool), {"revv": plane}
    )
    faiss.omp_set_num_threads(1)
    rows = []
    for level, n_cells in CELLS_AT.items():
        flat = faiss.IndexBinaryFlat(32 * n_cells)
        flat.add(np.ascontiguousarray(signatures[:, :n_cells]).view(np.uint8))
        pairs = [
            (
                least_ms(partial(nearest_signatures, query[:n_cells], [part], revv.weights, TOP)),
                least_ms(partial(flat.search, query[None, :n_cells].view(np.uint8), TOP)),
            )
            for query in queries
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        rows.append([level, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}"])
    print(f"{VIEWS:,} signatures take {plane.nbytes / 1e6:.0f} MB.\n")
    print_table(["Level", "seenit, ms", "Faiss `IndexBinaryFlat`, ms", "Ratio"], rows)


def least_ms(work: partial) -> float:
    return min(cpu_timed(work)[1] for _ in range(3))


if __name__ == "__main__":
    main()
