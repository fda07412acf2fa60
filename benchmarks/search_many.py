"""The rate of `search_many` beside the command line's, and its memory over a long stream.

python -m benchmarks.search_many DATA_FOLDER [--only rate|memory]
"""

import contextlib
import io
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from PIL import Image

import seenit
from benchmarks.common import arguments, print_table, standard_collection, standard_queries, write_listing
from seenit.cli.app import run
from seenit.system.threads import usable_cores

_TINY_ITEMS = 8


def rate(data: Path, folder: Path, n_queries: int | None, n_items: int | None, rounds: int) -> None:
    """Both run in this process and in turn, so neither pays for starting, and both meet the same load."""
    queries = standard_queries(data)[:n_queries]
    with seenit.open(folder / "shop") as db:
        db.add(write_listing(folder, standard_collection(data)[:n_items]))
        n_items = len(db)
    paths = [str(each.path) for each in queries]

    def command() -> None:
        with Path(os.devnull).open("w") as nowhere, contextlib.redirect_stdout(nowhere):
            run(["search", str(folder / "shop"), *paths, "--json"])

    def library() -> None:
        with seenit.open(folder / "shop") as db:
            db.warm()  # as the command does
            assert not any(result.error for result in db.search_many(iter(paths)))

    def one_by_one() -> None:
        with seenit.open(folder / "shop") as db:
            db.warm()
            for path in paths:
                db.search(path)

    ways = {"`seenit search`": command, "`search_many`": library, "`search` in a loop": one_by_one}
    library()
    times = [[_seconds(way) for way in ways.values()] for _ in range(rounds)]
    print(f"{len(paths)} photos, {n_items:,} items, {usable_cores()} cores, median of {rounds} rounds\n")
    rows = (
        [name, *(f"{len(paths) / statistics.median(each):.1f}" for each in zip(*its, strict=True))]
        for name, its in zip(ways, zip(*times, strict=True), strict=True)
    )
    print_table(["Way", "Photos a second", "Photos a second of CPU"], rows)


def _seconds(work: Callable[[], None]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def memory(data: Path, folder: Path, count: int, side: int) -> None:
    """Search with tiny photos, so that many take little time. Each is new bytes, and every 100th is bad.

    A sixth are in the collection, a sixth are not, and the rest are too blurred to hold much.
    """
    paths = [each.path for each in standard_collection(data)[: 6 * _TINY_ITEMS]]
    photos = [_tiny(path, side, side if at < 2 * _TINY_ITEMS else 2) for at, path in enumerate(paths)]

    def stream() -> Iterator[bytes]:
        for number, photo in zip(range(count), itertools.cycle(photos)):
            yield photo + bytes(20_000) if number % 100 else b"no photo"  # the size makes a leak show

    rows, found, failed = [], 0, 0
    with seenit.open(folder / "tiny") as db:
        db.add(photos[:_TINY_ITEMS])
        for done, result in enumerate(db.search_many(stream(), quick=True), 1):
            found, failed = found + bool(result), failed + bool(result.error)
            if done == count // 50 or done % (count // 5) == 0:
                resident = psutil.Process().memory_info().rss / 1e6
                rows.append([f"{done:,}", f"{found:,}", f"{failed:,}", f"{resident:.1f}"])
    print(f"Photos of {side} pixels a side, {_TINY_ITEMS} items, `quick`, {usable_cores()} cores\n")
    print_table(["Photos", "Matched", "Unreadable", "Resident MB"], rows)


def _tiny(path: Path, side: int, sharpness: int) -> bytes:
    with Image.open(path) as image:
        small = image.convert("RGB").resize((sharpness, sharpness)).resize((side, side))
    small.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["rate", "memory"])
    parser.add_argument("--queries", type=int, help="for the rate; by default all 397")
    parser.add_argument("--items", type=int, help="for the rate; by default all 1,305")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--count", type=int, default=50_000, help="of photos, for the memory")
    parser.add_argument("--side", type=int, default=16, help="of those photos, in pixels")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "memory":
            rate(options.data, Path(scratch), options.queries, options.items, options.rounds)
        if options.only != "rate":
            memory(options.data, Path(scratch), options.count, options.side)
