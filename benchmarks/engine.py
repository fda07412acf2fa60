"""seenit against its peers on the standard collection: accuracy, adding, searching and extraction."""

import statistics
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import faiss  # noqa: F401 (loaded before threads are limited)
import numpy as np
from PIL import Image

import seenit
from benchmarks import extraction, peers
from benchmarks.common import (
    PHOTO_SETS,
    Labelled,
    arguments,
    folder_bytes,
    print_table,
    standard_collection,
    standard_queries,
    timed,
    use_one_thread,
    write_listing,
)
from seenit.collection.base import BaseCollection
from seenit.media.photos import read_photo

SEENIT = "seenit"


@dataclass(frozen=True)
class Answer:
    query: Labelled
    labels: list[str | None]  # of the hits; none for no match
    sure: bool  # the verdict is `match`
    ms: float


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--no-peers", action="store_true", help="measure seenit alone, in under a minute")
    parser.add_argument("--asmk", action="store_true", help="add the `asmk` package, which has no wheels")
    options = parser.parse_args()
    others: dict[str, peers.Peer] = {}
    if not options.no_peers:
        training = peers.training_descriptors(options.data)
        others = {"The recipe": peers.Recipe(training)} | (
            {"`asmk`": peers.Asmk(training)} if options.asmk else {}
        )
    use_one_thread()
    references, queries = standard_collection(options.data), standard_queries(options.data)
    with tempfile.TemporaryDirectory() as name, seenit.open(Path(name) / "db", create=True) as db:
        db.warm()
        adding = add_all(db, others, references, Path(name))
        answers = ask_all(db, others, references, queries)
        large = ask_all(db, others, references, enlarged(queries, Path(name)))
        print_results(adding, answers, large)
        print_threads(db, queries)
        print_size(db, references, Path(name) / "db")
        print_strangers(db, references)
    if others:
        extraction.report(options.data)


def add_all(
    db: BaseCollection, others: dict[str, peers.Peer], references: list[Labelled], scratch: Path
) -> dict[str, float]:
    """Return each system's milliseconds a photo. The peers share one extraction; each is charged for it."""
    listing = write_listing(scratch, references)
    totals = defaultdict(float, {SEENIT: timed(partial(db.add, listing, jobs=1))[1]})
    with seenit.open(scratch / "second", create=True) as second:
        two_cores = timed(partial(second.add, listing, jobs=2))[1]
    print(f"seenit adds {totals[SEENIT] / two_cores:.2f} times faster on two cores than on one.\n")
    for reference in references if others else ():
        sift, extracting = timed(partial(peers.read_sift, reference.path))
        for name, peer in others.items():
            totals[name] += extracting + timed(partial(peer.add, sift))[1]
    return {name: total / len(references) for name, total in totals.items()}


def ask_all(
    db: BaseCollection, others: dict[str, peers.Peer], references: list[Labelled], queries: list[Labelled]
) -> dict[str, list[Answer]]:
    """The systems take turns of 25 queries, so that all meet the same noise and none starts cold."""
    answers = defaultdict(list)
    for turn in (queries[start : start + 25] for start in range(0, len(queries), 25)):
        for query in turn:
            result, ms = timed(partial(db.search, query.path))
            answers[SEENIT].append(
                Answer(query, [hit.label for hit in result.hits], result.verdict == "match", ms)
            )
        for query in turn if others else ():
            sift, extracting = timed(partial(peers.read_sift, query.path))
            for name, peer in others.items():
                (best, inliers), ms = timed(partial(peer.search, sift))
                sure = best is not None and inliers >= peers.LEAST_INLIERS
                answers[name].append(
                    Answer(query, [references[best].label] if sure else [], sure, extracting + ms)
                )
    return answers


def enlarged(queries: list[Labelled], folder: Path) -> list[Labelled]:
    """Save 20 queries at 12 megapixels, with enough grain to make them as large as a phone's, about 3 MB."""
    rng, large = np.random.default_rng(0), []
    for number, query in enumerate([query for query in queries if query.label][:200:10]):
        rgb = read_photo(query.path, 800).rgb
        rgb = cv2.resize(rgb, (4000, 3000) if rgb.shape[1] > rgb.shape[0] else (3000, 4000))
        grain = 3.5 * rng.standard_normal((*rgb.shape[:2], 1), np.float32)
        Image.fromarray((rgb + grain).clip(0, 255).astype(np.uint8)).save(
            folder / f"{number}.jpg", quality=92
        )
        large.append(Labelled(folder / f"{number}.jpg", query.label, query.photo_set))
    megabytes = statistics.mean(each.path.stat().st_size for each in large) / 1e6
    print(f"The large queries average {megabytes:.1f} MB.\n")
    return large


def print_results(
    adding: dict[str, float], answers: dict[str, list[Answer]], large: dict[str, list[Answer]]
) -> None:
    def times(name: str) -> list[float]:
        known, unknown = (
            [each for each in answers[name] if bool(each.query.label) == labelled]
            for labelled in (True, False)
        )
        groups = answers[name], known, unknown, large[name]
        return [
            adding[name],
            statistics.median(each.ms for each in answers[name]),
            *(statistics.mean(each.ms for each in group) for group in groups),
        ]

    rows = []
    for name, given in answers.items():
        right = [
            statistics.mean(
                each.sure and each.labels[0] == each.query.label
                for each in given
                if each.query.label and each.query.photo_set == photo_set
            )
            for photo_set in PHOTO_SETS
        ]
        unknowns = [each for each in given if not each.query.label]
        wrong = sum(
            any(label is None or label != each.query.also for label in each.labels) for each in unknowns
        )
        cells = [
            f"{ms:.1f}" if name == SEENIT else f"{ms:.0f} ({ms / ours:.1f}×)"
            for ms, ours in zip(times(name), times(SEENIT), strict=True)
        ]
        rows.append([name, *(f"{share:.1%}" for share in right), f"{wrong} of {len(unknowns)}", *cells])
    header = ["System", *(f"`{name}`" for name in PHOTO_SETS), "Unknowns with a wrong hit"]
    print_table(
        [*header, "Add, ms", "Median query, ms", "Mean, ms", "Known, ms", "Unknown, ms", "12 MP query, ms"],
        rows,
    )


def print_threads(db: BaseCollection, queries: list[Labelled]) -> None:
    totals = defaultdict(float)
    for start in range(0, len(queries), 50):
        paths = [query.path for query in queries[start : start + 50]]
        for count in (1, 2):
            with ThreadPoolExecutor(count) as pool:
                totals[count] += timed(lambda pool=pool, paths=paths: list(pool.map(db.search, paths)))[1]
    print(f"Two threads search {totals[1] / totals[2]:.2f} times faster than one.\n")


def print_size(db: seenit.Collection, references: list[Labelled], folder: Path) -> None:
    """What the folder has beyond that of one photo, which holds the model."""
    with seenit.open(folder.with_name("one"), create=True) as one:
        one.add(references[0].path)
    db.backup(folder.with_name("copy"))
    thumbnails = statistics.mean(len(db.thumbnail(item.id)) for item in db)
    each = (folder_bytes(folder.with_name("copy")) - folder_bytes(folder.with_name("one"))) / (len(db) - 1)
    print(
        f"A photo takes {(each - thumbnails) / 1000:.1f} KB, and {thumbnails / 1000:.1f} KB of thumbnail.\n"
    )


def print_strangers(db: BaseCollection, references: list[Labelled]) -> None:
    """Search for each distractor among all the other photos."""
    strangers = [each.path for each in references if each.photo_set == "distractors"]
    found = {}
    for path in strangers:
        (item,) = db.remove(db.resolve(str(path)))
        if result := db.search(path):
            found[path.stem] = result.hits[0].label or Path(result.hits[0].source).stem
        db.add(item.source)
    print(f"{len(found)} of {len(strangers)} distractors get a hit when taken out: {found}\n")


if __name__ == "__main__":
    main()
