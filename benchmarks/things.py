"""Items with several pictures: what grouping and cropping do to accuracy, and a catalogue of 100,000."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import seenit
from benchmarks.common import Labelled, arguments, cpu_timed, photo_set, print_table, use_one_thread
from benchmarks.cut_shelves import carton_outlines
from benchmarks.families import Answer, figures, marked
from seenit.collection.base import BaseCollection
from seenit.media.tables import write_table
from seenit.records.items import Upload
from seenit.records.options import Filter, PageRequest
from seenit.store.uploads import Described


def answers(db: BaseCollection, query: Labelled, labels: list[str]) -> tuple[Answer, Answer, seenit.Result]:
    """Ask with the query's item present, and with it filtered out."""
    items = {item.id: item for item in db}
    present = db.search(query.path)
    absent = db.search(query.path, where={"label": [each for each in labels if each != query.label]})
    return marked(present, items, query), marked(absent, items, query), present


def scores(db: BaseCollection, queries: list[Labelled]) -> tuple[list[str], list[seenit.Result]]:
    labels = sorted({item.label for item in db})
    present, absent, results = zip(*(answers(db, query, labels) for query in queries), strict=True)
    return [f"{each:.1f}" for each in figures(present, absent)], list(results)


def grouping(data: Path, scratch: Path, step: int) -> None:
    """Only each building's first row has a title, as in a museum's list."""
    refs, queries = photo_set(data, "stockholm", "refs"), photo_set(data, "stockholm", "queries")[::step]
    first = {each.label: each for each in reversed(refs)}
    rows = ([str(each.path), each.label, each.label if first[each.label] is each else None] for each in refs)
    write_table(listing := scratch / "stockholm.csv", ["file", "label", "title"], rows)
    table = []
    for uid_from in (None, "label"):
        with seenit.open(scratch / f"stockholm-{uid_from}") as db:
            db.add(listing, uid_from=uid_from, jobs=1)
            shares, results = scores(db, queries)
            hits = [hit for result in results for hit in result.hits]
            titled = sum("title" in hit.metadata for hit in hits)
            table.append([uid_from or "none", len(db), len(queries), *shares, f"{titled} of {len(hits)}"])
    print_table(["Uids", "Items", "Queries", "Named", "Misnamed", "Fooled", "Hits with the title"], table)


def cropping(data: Path, scratch: Path, step: int) -> None:
    families = data / "families"
    refs, queries = photo_set(families, "shelves", "refs"), photo_set(families, "shelves", "queries")[::step]
    outlines = carton_outlines(data, scratch)
    cuts: dict[str, Callable[[Path], dict]] = {
        "Whole": lambda path: {},
        "A box round the matched pack shot": lambda path: {
            "box": outlines[path] and cv2.boundingRect(np.float32(outlines[path]))
        },
        "Its outline": lambda path: {"outline": outlines[path]},
        "The box of `suggest_outline`": lambda path: {"box": seenit.suggest_outline(path).box},
    }
    table = []
    for number, (name, cut) in enumerate(cuts.items()):
        with seenit.open(scratch / f"shelves-{number}") as db:
            for each in refs:
                db.add(each.path, uid=each.label, label=each.label, **cut(each.path))
            n_cut = sum(picture.outline is not None for item in db for picture in item.pictures)
            table.append([name, f"{n_cut} of {len(refs)}", len(queries), *scores(db, queries)[0]])
    print_table(["References", "Cut", "Queries", "Named", "Misnamed", "Fooled"], table)


def browsing(scratch: Path, size: int) -> None:
    """The rows are synthetic: a uid, a label, four facts and a position each, and a picture without views."""

    def row(n: int) -> Described:
        facts = {"shelf": "ABCDEFGHIJ"[n % 10], "price": f"{n % 500},50", "maker": f"Maker {n % 3001}"}
        facts["about"] = f"Stoneware with a blue glaze, number {n * 7919 % 100_003} of the bequest"
        about = f"/stock/{n // 100}/{n}.jpg", f"Vase {n}", facts, (n % 997 / 100, n % 991 / 100)
        return Described(Upload(None, *about, uid=f"W-{n}"), [])

    with seenit.open(scratch / "large") as db:
        for start in range(len(db) if db.database.exists else 0, size, 5000):
            db.commit([row(n) for n in range(start, min(start + 5000, size))])

        def page(**wanted: object) -> object:
            return db.page(PageRequest(Filter.of(**wanted), newest_first=True))

        works = {
            "The first page": page,
            "A page in the middle": partial(db.page, PageRequest(after=size // 2)),
            "`shelf=a`, a tenth of the items": partial(page, where={"shelf": "a"}),
            "Any of ten shelves, which is all": partial(page, where={"shelf": list("abcdefghij")}),
            "`shelf=a` and `price=10,50`": partial(page, where={"shelf": "a", "price": "10,50"}),
            "Text that all have": partial(page, text="glaze"),
            "Text that one has": partial(page, text="w-12345"),
            "Text that none has": partial(page, text="porcelain"),
            "Within 5 km": partial(page, near=(5, 5), radius=5000),
            "All keys, with 20 values each": db.facets,
            "The labels that hold a text": partial(db.facets, "label", "9999"),
            "An item by id": partial(db.get, size // 2),
            "An item by uid": partial(db.resolve, "W-777"),
        }
        times = {
            name: statistics.median(cpu_timed(work)[1] for _ in range(5)) for name, work in works.items()
        }
        print_table([f"{len(db):,} items", "ms of CPU"], [(name, f"{ms:.1f}") for name, ms in times.items()])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["grouping", "cropping", "browsing"])
    parser.add_argument("--step", type=int, default=1, help="use every so many queries")
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the collections for another run")
    options = parser.parse_args()
    use_one_thread()
    with tempfile.TemporaryDirectory() as name:
        scratch = options.keep or Path(name)
        for part in (grouping, cropping):
            if options.only in (None, part.__name__):
                part(options.data, scratch, options.step)
        if options.only in (None, "browsing"):
            browsing(scratch, options.items)


if __name__ == "__main__":
    main()
