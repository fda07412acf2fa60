"""What storing costs: adding on one and two cores, bytes a photo, and whether small jobs stay small.

python -m benchmarks.storage DATA_FOLDER
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks import common
from seenit.codes.local import LocalCodes
from seenit.codes.views import describe
from seenit.collection.local import Collection
from seenit.media.photos import read_photo
from seenit.records.items import Upload
from seenit.records.options import Filter
from seenit.store.uploads import Described

SIZES = (1_000, 50_000)
_ODD = 0x9E3779B97F4A7C15  # spreads consecutive numbers over all 64 bits


def add_all(folder: Path, photos: list[Path], jobs: int) -> None:
    with Collection(folder) as collection:  # closing waits for merges
        collection.add(photos, label_from="name", jobs=jobs)


def adding(scratch: Path, photos: list[Path]) -> None:
    rows = []
    for name, folder, jobs in (("one thread", "one", 1), ("two cores", "two", 2), ("a rerun", "two", 2)):
        cpu_s = time.process_time()
        _, ms = common.timed(lambda: add_all(scratch / folder, photos, jobs))  # noqa: B023
        rows.append(
            (name, f"{ms / len(photos):.2f}", f"{1000 * (time.process_time() - cpu_s) / len(photos):.2f}")
        )
    common.print_table([f"Adding {len(photos)} photos", "ms a photo", "CPU ms a photo"], rows)


def shares(scratch: Path, photos: list[Path]) -> None:
    with Collection(scratch / "one") as collection:
        info, model_bytes = collection.info(), len(collection.model.to_bytes())
        prepared = [collection.prepare(Upload(photo, str(photo))) for photo in photos[::4]]

        def read() -> None:
            with collection.snapshot() as snapshot:
                snapshot.references(range(1, 1000, 100))

        read_ms = common.best_ms(read, 200)
    cpu_s = time.process_time()
    with Collection(scratch / "prepared") as collection:
        for start in range(0, len(prepared), 64):
            collection.commit(prepared[start : start + 64])
    figures = {
        "KB a photo, without thumbnails": (info.disk_bytes - info.thumbnail_bytes) / 1000 / info.items,
        "of which the one copy of the model": model_bytes / 1000 / info.items,
        "KB a thumbnail": info.thumbnail_bytes / 1000 / info.items,
        "CPU ms to store a described photo": 1000 * (time.process_time() - cpu_s) / len(prepared),
        "ms for a snapshot and ten candidates": read_ms,
    }
    common.print_table(["The store's share", ""], [(name, f"{value:.2f}") for name, value in figures.items()])


def growth(folder: Path, photos: list[Path]) -> None:
    """Time the fixed costs. The items are synthetic, with 10 features each: only their number matters."""
    rows, unused = [], iter(photos)
    for size in SIZES:
        with Collection(folder, create=True) as collection:
            view = describe(read_photo(photos[0]), collection.model)
            channels = {"local": LocalCodes.from_bytes(view.channels["local"])[:10].to_bytes()}
            for start in range(len(collection), size, 1000):
                collection.commit(
                    [
                        Described(
                            Upload(
                                None, metadata={"shelf": n % 10}, position=(n % 997 / 1000, n % 991 / 1000)
                            ),
                            [replace(view, channels=channels, thumbnail=None, fingerprint=n * _ODD % 2**63)],
                        )
                        for n in range(start, start + 1000)
                    ]
                )
        works = (
            lambda collection: collection.add(next(unused)),
            lambda collection: take_snapshot(collection, Filter()),
            lambda collection: take_snapshot(collection, Filter.of({"shelf": 3}, (0.5, 0.5))),
        )
        rows.append(
            (size, *(f"{statistics.median(cold_ms(folder, work) for _ in range(7)):.1f}" for work in works))
        )
    common.print_table(["Items", "Open and add one, ms", "Open the index, ms", "The same, filtered"], rows)


def take_snapshot(collection: Collection, wanted: Filter) -> int:
    with collection.snapshot(wanted) as snapshot:
        return len(snapshot.segments)


def cold_ms(folder: Path, work: Callable[[Collection], object]) -> float:
    started = time.perf_counter()
    with Collection(folder) as collection:
        work(collection)
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    photos = [photo.path for photo in common.standard_collection(common.arguments(__doc__).parse_args().data)]
    common.use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        add_all(Path(scratch, "warm"), photos[:40], 1)
        adding(Path(scratch), photos)
        shares(Path(scratch), photos)
        growth(Path(scratch, "growing"), photos[-100:])


if __name__ == "__main__":
    main()
