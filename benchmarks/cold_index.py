"""The shortlist of a query with none of the index in memory, with and without requesting its pages at once.

The index is of random postings, in one segment: 6 GB for a million photos. It runs only on Linux.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import seenit
from benchmarks.common import arguments, photo_set, print_table
from seenit.codes.query import Query
from seenit.index.checksums import BlockChecksums
from seenit.index.postings import _FEWEST_INDEXED, POSE_BITS, Postings, _split_bits
from seenit.index.shortlist import shortlist
from seenit.index.snapshot import IndexSegment
from seenit.media.photos import read_photo
from seenit.store.segment_files import FOLDER_NAME, SegmentRecord, SegmentWriter, checksums_of, map_arrays

_FIELDS = ("view_ids", "sizes", "starts", "residuals", "entries")
_CHUNK = 2**21


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--photos", type=int, default=1_000_000)
    options = parser.parse_args()
    model = seenit.Model.shipped()
    paths = [each.path for each in photo_set(options.data, "objects", "queries")[:6]]
    queries = [Query.from_photo(read_photo(path), model) for path in paths]
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        record = random_segment(folder, options.photos, model.n_words)
        ask(folder, record, model, queries[:1], True)  # loads the kernels
        for requesting in (False, True):
            firsts = [ask(folder, record, model, [query], requesting)[0] for query in queries[:3]]
            later = [wall for wall, _ in ask(folder, record, model, queries, requesting)[1:]]
            wall, cpu = map(statistics.median, zip(*firsts, strict=True))
            label = "Requested at once" if requesting else "Left to the system"
            rows.append([label, f"{wall:.2f}", f"{cpu:.2f}", ", ".join(f"{each:.2f}" for each in later)])
    print_table(["Pages", "First query, s", "Of that on the CPU, s", "The next five, s"], rows)


def random_segment(folder: Path, photos: int, n_words: int) -> SegmentRecord:
    rng, count = np.random.default_rng(0), photos * _FEWEST_INDEXED
    arrays = {
        "view_ids": np.arange(photos),
        "sizes": np.full(photos, _FEWEST_INDEXED, np.int32),
        "starts": np.linspace(0, count, (n_words << _split_bits(count)) + 1).astype(np.int64),
    }
    draft = folder / "draft"
    with draft.open("w+b") as file:
        writer = SegmentWriter(file)
        for name, dtype, end in (
            ("residuals", np.uint64, 2**64),
            ("entries", np.uint32, photos << POSE_BITS),
        ):
            array, values = (
                writer.allocate(name, (count,), dtype),
                rng.integers(end, size=_CHUNK, dtype=dtype),
            )
            for start in range(0, count, _CHUNK):
                array[start : start + _CHUNK] = values[: count - start]
        record = SegmentRecord(1, 0, photos - 1, photos, 0, 0, *writer.finish(arrays))
    (folder / FOLDER_NAME).mkdir()
    draft.rename(folder / FOLDER_NAME / record.name)
    return record


def ask(
    folder: Path, record: SegmentRecord, model: seenit.Model, queries: list[Query], requesting: bool
) -> list[tuple[float, float]]:
    """Empty the page cache of the segment, and return each query's seconds on the clock and on the CPU."""
    with (folder / FOLDER_NAME / record.name).open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    arrays = map_arrays(folder, record, verify=False)
    plain = BlockChecksums(arrays["seal.words"], arrays["seal.checksums"])
    checksums = checksums_of(arrays) if requesting else plain
    postings = Postings(*(arrays[name] for name in _FIELDS))
    segment, times = IndexSegment(postings, np.ones(record.views, bool), {}, {}, checksums), []
    for query in queries:
        wall, cpu = time.perf_counter(), time.process_time()
        shortlist(query, [segment], model.vocabulary, 20)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return times


if __name__ == "__main__":
    main()
