"""Large pictures, small things in large photos, and documents. Times are CPU time, on one core.

python -m benchmarks.archives DATA [details posters pages slides memory] [--pages N] [--keep FOLDER]
"""

import statistics
import struct
import tempfile
import time
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import seenit
from benchmarks import archive_inputs as made
from benchmarks.common import (
    arguments,
    cpu_timed,
    photo_set,
    print_table,
    standard_collection,
    use_one_thread,
    write_listing,
)
from benchmarks.footprint import in_fresh_process
from seenit.media.formats import MAX_PAGES
from seenit.media.photos import read_photo
from seenit.records.results import Result

BOOK_PAGES = 500


def standard(data: Path, work: Path) -> seenit.Collection:
    db = seenit.Collection(work / "standard", create=True)
    db.add(write_listing(work, standard_collection(data)), jobs=1)
    db.warm()
    return db


def other_photos(data: Path) -> list[Path]:
    """Return photos that are not in the standard collection."""
    return sorted((data / "training").rglob("*.jpg"))


def stored_bytes(db: seenit.Collection) -> int:
    db.settle(wait=True)
    return db.info().disk_bytes


def details(data: Path, work: Path) -> None:
    """Squares a tenth of the side, at any angle, of three scans of 6,000×4,500. A fourth is absent."""
    rng, rows = np.random.default_rng(100), []
    groups = rng.permutation(other_photos(data))[:432].reshape(4, 108)
    scans = [made.mosaic(list(photos), 12, 500) for photos in groups]
    files = [made.jpeg(scan, 90) for scan in scans[:3]]
    queries = [(n, *made.turned_detail(scans[n], 600, rng)) for n in (0, 1, 2, 3) for _ in range(50)]
    with standard(data, work) as db:
        for detail in (None, 600):
            with seenit.Collection(work / f"scans-{detail}", create=True) as alone:
                empty = stored_bytes(alone)
                _, ms = cpu_timed(partial(alone.add, files, detail=detail, jobs=1))
            with seenit.Collection(work / f"scans-{detail}") as alone:
                size, views = stored_bytes(alone) - empty, alone.info().views
            ids, found, fooled = db.add(files, detail=detail, jobs=1).ids, 0, 0
            for number, query, centre in queries:
                hits = db.search(query).hits
                if number == 3:
                    fooled += bool(hits)
                elif hits and hits[0].id == ids[number]:
                    found += np.abs(np.mean(hits[0].outline_in_item, 0) - centre).max() < 10
            db.remove(ids)
            cost = views // 3, f"{size / 81e3:.1f}", f"{ms / 81:.1f}"
            rows.append((detail, f"{found} of 150", f"{fooled} of 50", *cost))
    print_table(["detail", "Found, within 10 px", "Absent, matched", "Views", "KB a MP", "ms a MP"], rows)


def posters(data: Path, work: Path) -> None:
    """Covers and paintings of 250 px in busy scenes of 12 megapixels. Absent ones are beer labels."""
    rng, rows = np.random.default_rng(200), []
    scenes = [made.mosaic(list(rng.choice(other_photos(data), 48, False)), 8, 500) for _ in range(8)]
    known = [each for n, each in enumerate(photo_set(data, "objects", "refs")) if n % 4]
    absent = photo_set(data, "families/beer", "refs")[:40]
    near = [each for each in photo_set(data, "objects", "queries") if not (each.label or each.also)][:30]

    def in_scenes(photos: Sequence, side: int = 250) -> list[tuple[str | None, bytes]]:
        return [(p.label, made.with_poster(scenes[n % 8], p.path, side, rng)) for n, p in enumerate(photos)]

    def enlarged(path: Path) -> bytes:
        picture = Image.fromarray(read_photo(path, 4000).rgb)
        return made.jpeg(picture.resize([side * 4000 // max(picture.size) for side in picture.size]), 85)

    sets = {
        "Posters of 250 px": in_scenes(known),
        "Absent posters": in_scenes(absent),
        "Unknown objects, enlarged": [(None, enlarged(each.path)) for each in near],
        "Posters of 1,500 px": in_scenes(known[:10], 1500),
    }
    with standard(data, work) as db:
        for name, queries in sets.items():
            for quick in (True, False):
                timed = [cpu_timed(partial(db.search, query, quick=quick)) for _, query in queries]
                named = [[hit.label for hit in result.hits] for result, _ in timed]
                right = sum(labels[:1] == [label] for labels, (label, _) in zip(named, queries, strict=True))
                wrong = sum(bool(set(ls) - {label}) for ls, (label, _) in zip(named, queries, strict=True))
                rows.append((name, len(queries), quick, right, wrong, round(median_ms(timed))))
    print_table(["Queries", "Count", "quick", "Right", "With a wrong hit", "Median ms"], rows)


def median_ms(timed: Sequence[tuple[Result, float]]) -> float:
    return statistics.median(ms for _, ms in timed)


def kept_photo(work: Path, number: int, part: str, desks: Sequence[Path]) -> Path:
    if not (path := work / f"{part}-{number}.jpg").exists():
        path.write_bytes(made.phone_photo(number, part, desks))
    return path


def pages(data: Path, work: Path, count: int, asked: int) -> None:
    """Books of 500 pages, all with one layout. Absent pages are further pages of the same kind."""
    desks, rows = other_photos(data), []
    with seenit.Collection(work / f"pages-{count}", create=True) as db:
        if not db.info().items:
            db.warm()
            books = {n: made.book(range(n, min(n + BOOK_PAGES, count))) for n in range(0, count, BOOK_PAGES)}
            started = time.process_time()
            for first, book in books.items():
                db.add(book, metadata={"first": first}, jobs=1)
            size, rate = stored_bytes(db), count / (time.process_time() - started)
            print(f"{rate:.1f} pages a second, {size / count / 1000:.0f} KB a page\n")
        db.warm()
        rng = np.random.default_rng(300)
        for part in made.PARTS:
            numbers = [*rng.choice(count, asked, False).tolist(), *range(count, count + asked)]
            timed = [cpu_timed(db.search, kept_photo(work, number, part, desks)) for number in numbers]
            named = [[hit.metadata["first"] + hit.page - 1 for hit in result.hits] for result, _ in timed]
            right = sum(found[:1] == [number] for found, number in zip(named, numbers, strict=True))
            wrong = sum(bool(set(found) - {n}) for found, n in zip(named[:asked], numbers, strict=False))
            times = (round(median_ms(half)) for half in (timed[:asked], timed[asked:]))
            rows.append((part, asked, right, wrong, sum(map(bool, named[asked:])), *times))
    print_table(
        ["Photo of", "Count", "Right", "With a wrong hit", "Absent, matched", "ms", "Absent, ms"], rows
    )


def slides(data: Path, work: Path) -> None:
    """Real frames of lecture slides. Each half of the slides is one PDF, and the other half is absent."""
    references, queries = (photo_set(data, "families/slides", kind) for kind in ("refs", "queries"))
    rows = []
    for as_pdf in (True, False):
        right = wrong = fooled = present = absent = 0
        for half in (references[::2], references[1::2]):
            labels = [each.label for each in half]
            with seenit.Collection(tempfile.mkdtemp(dir=work), create=True) as db:
                first, *rest = pictures = [Image.open(each.path).convert("RGB") for each in half]
                first.save(work / "slides.pdf", save_all=True, append_images=rest)
                ids = db.add(work / "slides.pdf" if as_pdf else pictures, jobs=1).ids
                for query in queries:
                    hits = db.search(query.path).hits
                    named = [labels[hit.page - 1 if as_pdf else ids.index(hit.id)] for hit in hits[:1]]
                    if query.label in labels:
                        present, right = present + 1, right + (named == [query.label])
                        wrong += named not in ([], [query.label])
                    else:
                        absent, fooled = absent + 1, fooled + bool(named)
        rows.append(("One PDF" if as_pdf else "An item each", present, right, wrong, absent, fooled))
    print_table(["Slides as", "Present", "Right", "Wrong", "Absent", "Matched"], rows)


def peak_of_adding(folder: Path, file: Path, detail: int | None) -> tuple[str, int, str]:
    """Return the outcome, the process's peak in MB, and the seconds."""
    with seenit.Collection(folder, create=True) as db:
        db.add(np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8))
        report, ms = cpu_timed(partial(db.add, [file], detail=detail, jobs=1))
    (peak,) = (line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return report.outcomes[0].status, int(peak.split()[1]) // 1000, f"{ms / 1000:.2f}"


def memory(data: Path, work: Path, count: int) -> None:
    row, largest = made.mosaic(other_photos(data)[:40], 40, 500), Image.new("RGB", (20_000, 12_500))
    for top in range(0, largest.height, row.height):
        largest.paste(row, (0, top))
    largest.save(work / "250.jpg", quality=85)
    largest.save(work / "250.tif")
    del largest
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 13_000, 8, 2, 0, 0, 0)
    chunk = struct.pack(">I17sI", 13, header, zlib.crc32(header))
    (work / "260.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\0IDAT")
    (work / "long.pdf").write_bytes(made.book([0] * (MAX_PAGES + 1)))
    (work / f"{count}.pdf").write_bytes(made.book(range(count)))
    cases = [("250.jpg", 2000), ("250.jpg", 400), ("250.tif", 2000), (f"{count}.pdf", None)]
    rows = [
        (
            name,
            detail,
            *in_fresh_process(peak_of_adding, Path(tempfile.mkdtemp(dir=work)), work / name, detail),
        )
        for name, detail in [*cases, ("260.png", None), ("long.pdf", None)]
    ]
    print_table(["File", "detail", "Outcome", "Peak MB", "Seconds"], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("parts", nargs="*", default=["details", "posters", "pages", "slides", "memory"])
    parser.add_argument("--pages", type=int, default=5000, help="in the collection that is searched")
    parser.add_argument("--asked", type=int, default=50, help="photos of each kind, and as many absent")
    parser.add_argument("--long", type=int, default=2000, help="pages of the PDF whose memory is measured")
    parser.add_argument("--keep", type=Path, help="a folder in which collections are kept for the next run")
    given = parser.parse_args()
    use_one_thread()
    parts = {"details": details, "posters": posters, "slides": slides}
    parts["pages"] = partial(pages, count=given.pages, asked=given.asked)
    parts["memory"] = partial(memory, count=given.long)
    with tempfile.TemporaryDirectory() as scratch:
        (work := given.keep or Path(scratch)).mkdir(exist_ok=True)
        for name in given.parts:
            parts[name](given.data, work)


if __name__ == "__main__":
    main()
