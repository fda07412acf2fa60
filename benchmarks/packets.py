"""Accuracy against bytes: packets of features, of a signature and of both, beside a JPEG of equal size."""

import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2

import seenit
from benchmarks.common import Labelled, arguments, print_table, standard_collection, standard_queries
from seenit.codes.query import Query
from seenit.jit.arrays import U8
from seenit.media.photos import read_photo
from seenit.media.pixels import fit, reduce
from seenit.records.items import Upload
from seenit.records.options import SearchRequest
from seenit.records.results import Result
from seenit.wire.queries import decode_query, encode_query

BUDGETS = (128, 256, 512, 1024, 2048, 4096)
SETS = ("objects", "stockholm", "streets")
JPEG_QUALITIES = (12, 35)  # the better one counts, for each set and size
BEST = SearchRequest(top=1, unverified=True)

Curves = dict[str, dict[int, list[float]]]  # what is sent -> bytes -> top-1 for each of SETS


def top1(photos: Sequence[Labelled], results: Sequence[Result]) -> list[float]:
    right = [(p, bool(r.hits) and r.hits[0].label == p.label) for p, r in zip(photos, results, strict=True)]
    return [100 * statistics.mean(ok for p, ok in right if p.label and p.photo_set == name) for name in SETS]


def verdicts(photos: Sequence[Labelled], results: Sequence[Result]) -> list[int]:
    counts: Counter[str] = Counter()
    for photo, result in zip(photos, results, strict=True):
        verdict = result.verdict.replace("ambiguous", "match")
        if photo.label:
            counts[verdict if not result or result.hits[0].label == photo.label else "wrong"] += 1
        elif result and (photo.also is None or result.hits[0].label != photo.also):
            counts[f"unknown {verdict}"] += 1
    return [counts[key] for key in ("match", "likely", "none", "wrong", "unknown match", "unknown likely")]


def jpeg_within(grey: U8, budget: int, quality: int) -> bytes:
    """Return the largest grey JPEG of this quality that fits."""
    low, high, best = 24, max(grey.shape), b""
    while not best or high - low > 3:
        side = (low + high) // 2 if best else low
        options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        jpeg = cv2.imencode(".jpg", reduce(grey, fit(grey.shape[::-1], side)), options)[1].tobytes()
        low, high, best = (side, high, jpeg) if len(jpeg) <= budget or not best else (low, side, best)
    return best


def measure(db: seenit.Collection, photos: Sequence[Labelled]) -> Curves:
    queries = []
    for photo in photos:
        query = Query.from_photo(read_photo(photo.path), db.model)
        queries.append(Query(query.size, query.region, query.keypoints, query.vectors))  # without its pixels
    curves: Curves = {"features": {}, "signature": {}, "both": {}}
    rows = []
    for budget in BUDGETS:
        start = time.process_time()
        packets = [encode_query(query, db.model, budget) for query in queries]
        middle = time.process_time()
        results = [db.run_packet(packet, BEST) for packet in packets]
        times = [1000 * seconds / len(queries) for seconds in (middle - start, time.process_time() - middle)]
        curves["features"][budget] = top1(photos, results)
        rows.append([budget, *verdicts(photos, results), *(f"{ms:.1f}" for ms in times)])
    for level in (3, 2, 1):
        signed = [decode_query(encode_query(query, db.model, 900, level), db.model)[:0] for query in queries]
        size = round(statistics.mean(10 + len(q.signature) / 8 + 4 * (q.signature > 0).sum() for q in signed))
        results = [db.recognise(query, BEST) for query in signed]
        curves["signature"][size] = top1(photos, results)
        rows.append([f"level {level} signature, {size}", *verdicts(photos, results), "", ""])
    for budget, level in ((512, 3), (1024, 1), (2048, 1)):
        results = [db.run_packet(encode_query(query, db.model, budget, level), BEST) for query in queries]
        curves["both"][budget] = top1(photos, results)
    known = ["Known: `match`", "`likely`", "`none`", "wrong label"]
    print_table(["Bytes", *known, "Unknown: `match`", "`likely`", "Encode, ms", "Search, ms"], rows)
    return curves


def measure_jpegs(db: seenit.Collection, photos: Sequence[Labelled]) -> dict[int, list[float]]:
    known = [photo for photo in photos if photo.label]
    greys, curve = [read_photo(photo.path).grey for photo in known], {}
    for budget in BUDGETS[2:]:
        tries = [
            top1(known, [db.run_search(jpeg_within(grey, budget, quality), BEST) for grey in greys])
            for quality in JPEG_QUALITIES
        ]
        curve[budget] = list(map(max, *tries))
    return curve


def plot(curves: Curves, target: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 3.2), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, len(SETS), sharey=True)):
        for name, curve in curves.items():
            axes.plot(list(curve), [each[column] for each in curve.values()], "o-", label=name, markersize=4)
        axes.set_xscale("log", base=2)
        axes.set_xticks(BUDGETS, map(str, BUDGETS))
        axes.set(title=SETS[column], xlabel="bytes sent", ylabel="" if column else "top-1, %", ylim=(0, 102))
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    figure.savefig(target, dpi=100)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--plot", type=Path, help="draw the curves in this .png")
    parser.add_argument("--no-jpeg", action="store_true", help="leave out the JPEGs, which take longest")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    photos = standard_queries(options.data)
    with tempfile.TemporaryDirectory() as folder, seenit.Collection(Path(folder) / "db") as db:
        references = standard_collection(options.data)
        db.commit([db.prepare(Upload(photo.path, label=photo.label)) for photo in references])
        db.settle(wait=True)
        db.warm()
        curves = measure(db, photos) | ({} if options.no_jpeg else {"JPEG": measure_jpegs(db, photos)})
    rows = [
        [name, size, *(f"{x:.1f}%" for x in each)] for name in curves for size, each in curves[name].items()
    ]
    print_table(["Sent", "Bytes", *(f"`{name}`" for name in SETS)], rows)
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
