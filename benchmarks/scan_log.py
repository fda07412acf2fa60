"""The scan log: what it costs a search, how it groups misses, and what a cropped scan teaches.

python -m benchmarks.scan_log DATA_FOLDER
"""

import csv
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import seenit
from seenit.records.options import SearchRequest


def main(data: Path) -> None:
    with (data / "objects" / "queries.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["label"]]
    objects = sorted({row["label"] for row in rows})[::2]
    rows = [row for row in rows if row["label"] in objects]
    photos, labels = (
        [(data / "objects" / row["file"]).read_bytes() for row in rows],
        [row["label"] for row in rows],
    )
    print(f"{len(photos)} phone photos of {len(set(labels))} objects, none of which the collection has")
    with tempfile.TemporaryDirectory() as scratch:
        with seenit.open(Path(scratch, "cropped"), create=True) as db:
            db.warm()
            log(db, photos)
            first = min(scan.id for scan in db.scans)
            group(db, labels, first)
            for label in objects[::2]:
                db.scans.assign(labels.index(label) + first, label=label)
            score("Learned by `assign`", db, photos, labels)
        with seenit.open(Path(scratch, "whole"), create=True) as db:
            for label in objects[::2]:
                db.add(photos[labels.index(label)], label=label)
            score("Learned whole", db, photos, labels)


def log(db: seenit.BaseCollection, photos: list[bytes]) -> None:
    for pictures in (False, True):
        db.scans.configure(enabled=True, pictures=pictures)
        started, noting = time.process_time(), 0.0
        for photo in photos:
            before = time.thread_time()
            db.scans.note("photo", photo, SearchRequest(), seenit.Result("none", 0.0))
            noting += time.thread_time() - before
        stored = db.scans.summary().stored_bytes
        noting, total = (1000 * each / len(photos) for each in (noting, time.process_time() - started))
        print(f"pictures={pictures}: {noting:.3f} ms to note, {total:.2f} in all, {stored // len(photos)} B")
        if not pictures:
            db.scans.clear()


def group(db: seenit.BaseCollection, labels: list[str], first: int) -> None:
    for attempt in ("first", "second"):
        started = time.process_time()
        db.scans.review(12)
        print(f"The {attempt} review: {time.process_time() - started:.2f} s")
    groups = [Counter(labels[scan.id - first] for scan in each.scans) for each in db.scans.review(1000)]

    def pairs(counts: list[int]) -> int:
        return sum(count * (count - 1) // 2 for count in counts)

    right, joined = sum(pairs([*each.values()]) for each in groups), pairs([each.total() for each in groups])
    print(f"{len(groups)} groups, {sum(len(each) > 1 for each in groups)} of them mixed")
    print(f"Pairs: {right} of {pairs([*Counter(labels).values()])} joined rightly, {joined - right} wrongly")


def score(name: str, db: seenit.BaseCollection, photos: list[bytes], labels: list[str]) -> None:
    known, marks = {item.label for item in db}, Counter[str]()
    for number, (photo, label) in enumerate(zip(photos, labels, strict=True)):
        if label not in known or number != labels.index(label):
            answers = {hit.label for hit in db.search(photo).hits}
            marks["known" if label in known else "absent"] += 1
            marks["named"] += label in answers
            marks["misnamed" if label in known else "fooled"] += bool(answers - {label})
    for label in known:  # alone, an item has no rival that shares its desk
        at = labels.index(label)
        for other in [n for n in range(max(0, at - 4), min(at + 6, len(labels))) if labels[n] != label]:
            marks["neighbours"] += 1
            marks["fooled alone"] += bool(db.search(photos[other], where={"label": label}, quick=True))
    print(f"{name}, {len(known)} items: {dict(marks)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
