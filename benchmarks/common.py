"""What the benchmarks share: the public data sets, timing and tables."""

import argparse
import csv
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

PHOTO_SETS = ("objects", "streets", "stockholm")


@dataclass(frozen=True)
class Labelled:
    """A photo of a set. A query without a label is an unknown, in whose background `also` may be visible."""

    path: Path
    label: str | None
    photo_set: str
    position: tuple[float, float] | None = None
    also: str | None = None


def arguments(description: str | None) -> argparse.ArgumentParser:
    """Return a parser that takes the folder of data sets."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=lambda text: Path(text).resolve(), help="the folder of data sets")
    return parser


def photo_set(data: Path, name: str, kind: str) -> list[Labelled]:
    """Return a set's "refs" or "queries"."""
    with (data / name / f"{kind}.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [
        Labelled(
            data / name / row["file"],
            row["label"] or None,
            name,
            (float(row["lat"]), float(row["lon"])) if row["lat"] else None,
            row.get("also") or None,
        )
        for row in rows
    ]


def distractors(data: Path) -> list[Labelled]:
    return [Labelled(path, None, "distractors") for path in sorted((data / "distractors").glob("*.jpg"))]


def standard_collection(data: Path) -> list[Labelled]:
    """Return the 1,305 references that the headline figures are measured against."""
    return [photo for name in PHOTO_SETS for photo in photo_set(data, name, "refs")] + distractors(data)


def standard_queries(data: Path) -> list[Labelled]:
    return [photo for name in PHOTO_SETS for photo in photo_set(data, name, "queries")]


def write_listing(folder: Path, photos: Iterable[Labelled]) -> Path:
    """Write the list from which `add` takes photos with their labels, and return its path."""
    from seenit.media.tables import write_table

    listing = folder / "references.csv"
    write_table(listing, ["file", "label"], ([str(each.path.resolve()), each.label] for each in photos))
    return listing


def folder_bytes(folder: Path | str) -> int:
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def keeping_bytecode(folder: Path) -> dict[str, str]:
    """Return an environment in which Python keeps its bytecode, as an install has it, below `folder`."""
    return os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """Return what `work` returns, and the milliseconds that it took."""
    start = time.perf_counter()
    return work(), 1000 * (time.perf_counter() - start)


def cpu_timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """Like `timed`, in CPU milliseconds of all threads, which other programs disturb least."""
    start = time.process_time()
    return work(*arguments), 1000 * (time.process_time() - start)


def best_ms(work: Callable[[], object], repeats: int = 5) -> float:
    return min(timed(work)[1] for _ in range(repeats))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def use_one_thread() -> None:
    """Hold OpenCV, BLAS and OpenMP to one thread. Call it after importing the libraries that use them."""
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)
