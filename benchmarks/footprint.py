"""What a collection costs a fresh process: opening, adding one photo, memory and a cold query, on Linux."""

import multiprocessing
import os
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import seenit
from benchmarks.common import timed, use_one_thread

T = TypeVar("T")


def in_fresh_process(work: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), use_one_thread) as pool:
        return pool.submit(work, *arguments).result()


def small_jobs(folders: Sequence[Path], photos: Sequence[Path]) -> list[tuple[float, float]]:
    """Return each collection's median milliseconds to open it for searching, and to add one photo."""
    times: list[list[tuple[float, float]]] = [[] for _ in folders]
    for photo in photos:
        for folder, measured in zip(folders, times, strict=True):
            db, opening = timed(partial(_opened, folder))
            with db:
                report, adding = timed(partial(db.add, photo.read_bytes()))
                db.remove(report.ids)
            measured.append((opening, adding))
    return [tuple(map(statistics.median, zip(*measured, strict=True))) for measured in times]


def memory(folder: Path, small: Path, photos: Sequence[Path]) -> dict[str, float]:
    """Search for `photos`, with the kernels loaded beforehand on a `small` collection."""
    _load_kernels(small)
    for path in folder.glob("segments/*"):  # into the page cache, but not into this process
        with path.open("rb") as file:
            while file.read(2**20):
                pass
    with _opened(folder) as db:
        mapped = _resident_mb("RssFile")
        figures = {"First query of a process, ms": timed(partial(db.search, photos[0]))[1]}
        figures["Mapped by one query, MB"] = _resident_mb("RssFile") - mapped
        private = max(_resident_mb("RssAnon") for _ in map(db.search, photos))
        return figures | {
            f"Mapped by {len(photos)} queries, MB": _resident_mb("RssFile") - mapped,
            "Private memory, MB": private,
        }


def cold(folder: Path, small: Path, photos: Sequence[Path]) -> dict[str, float]:
    """Search with none of the collection in the page cache. No other process may have it open."""
    _load_kernels(small)
    times = []
    for photo in photos:
        for path in filter(Path.is_file, folder.rglob("*")):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with seenit.open(folder, create=False) as db:
            times.append(timed(partial(db.search, photo))[1])
    return {"Cold query, ms": statistics.median(times)}


def _opened(folder: Path) -> seenit.Collection:
    db = seenit.Collection(folder, create=False)
    with db.snapshot():
        return db


def _load_kernels(small: Path) -> None:
    with seenit.open(small, create=False) as db:
        db.warm()


def _resident_mb(kind: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(kind)) / 1000
