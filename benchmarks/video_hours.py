"""Search time in the standard collection, and in the same with many hours of synthetic video.

The synthetic keyframes are collages (see `benchmarks.synthesis`), as dense and as large as the edited clips'.
Both collections also hold the tabletop clip. 100 hours take about 6 GB; a kept folder is used again.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, print_table, standard_collection, standard_queries, use_one_thread
from benchmarks.footage import TABLETOP, things
from benchmarks.synthesis import Synthesiser, source_photos
from seenit.codes.local import LocalCodes
from seenit.codes.views import View
from seenit.collection.local import Collection
from seenit.features.extract import MAX_FEATURES
from seenit.records.items import Upload
from seenit.store.uploads import Described

_KEYFRAME_S, _FEATURES = 0.85, 460
_VIDEO_S = 900


def fill(collection: Collection, data: Path, hours: float) -> None:
    collection.add([*(photo.path for photo in standard_collection(data)), data / TABLETOP])
    numbers = range(len(collection.list(kind="video")) - 1, round(hours * 3600 / _VIDEO_S))
    if not numbers:
        return
    synthesiser = Synthesiser.from_photos(source_photos(data), collection.model)
    for number in numbers:
        rng = np.random.default_rng(number)
        views = [
            _keyframe(synthesiser.view(rng, MAX_FEATURES), start_s)
            for start_s in np.arange(0, _VIDEO_S, _KEYFRAME_S)
        ]
        collection.commit([Described(Upload(None, label=f"synthetic {number}"), views, "video")])
    collection.settle(wait=True)


def _keyframe(view: View, start_s: float) -> View:
    channels = {"local": LocalCodes.from_bytes(view.channels["local"])[:_FEATURES].to_bytes()}
    return replace(view, channels=channels, time_s=start_s, start_s=start_s, end_s=start_s + _KEYFRAME_S)


def compare(small: Collection, large: Collection, paths: list[Path]) -> list[object]:
    """Return the median CPU time of each, from the best of two turns, and what they found."""
    ms, found, synthetic = np.full((len(paths), 2), np.inf), np.zeros((len(paths), 2), bool), 0
    for _ in range(2):
        synthetic = 0
        for row, column in np.ndindex(ms.shape):
            started = time.process_time()
            hits = (small, large)[column].search(paths[row]).hits
            ms[row, column] = min(ms[row, column], 1000 * (time.process_time() - started))
            found[row, column] = any(hit.source for hit in hits)
            synthetic += any(hit.source is None for hit in hits)
    before, after = np.median(ms, axis=0)
    return [f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}", *found.sum(0), synthetic]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the two collections")
    parser.add_argument("--hours", type=float, default=100)
    options = parser.parse_args()
    use_one_thread()
    data = options.data.absolute()
    with Collection(options.folder / "standard") as small, Collection(options.folder / "archive") as large:
        fill(small, data, 0)
        fill(large, data, options.hours)
        print(f"{large.info().views:,} views in {large.info().segments} segments\n")
        queries = {
            "Standard queries": [photo.path for photo in standard_queries(data)[::4]],
            "Photos of the objects on the table": [path for thing in things(data) for path in thing.photos],
        }
        header = ["", "ms", "ms with the hours", "Ratio", "Matched", "with the hours", "Synthetic hits"]
        print_table(
            header,
            ([f"{name} ({len(paths)})", *compare(small, large, paths)] for name, paths in queries.items()),
        )


if __name__ == "__main__":
    main()
