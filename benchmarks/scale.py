"""Accuracy, time and memory as synthetic distractors join the standard collection, up to a million.

The million needs 20 GB of disk and about 20 minutes of CPU. Sizes that do not fit are left out.
"""

import functools
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import seenit
from benchmarks import common, footprint, synthesis
from benchmarks.common import Labelled, print_table, timed
from seenit.codes.local import LocalCodes
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.index.probes import ProbePlan
from seenit.index.shortlist import Votes, count_postings
from seenit.index.snapshot import IndexSegment
from seenit.media.photos import read_photo
from seenit.records.items import Upload

SIZES = (10_000, 100_000, 1_000_000)
RECIPE_SIZE = 100_000
PARTS = ("accuracy", "footprint", "realism", "recipe")
_ITEM_BYTES, _SPARE_BYTES = 20_000, 5e9  # on disk; the spare is for a merge
_TURN = 25  # queries that one system answers before the next, so that all meet the same noise

Answer = tuple[Labelled, list[str | None], float]  # a query, the labels of its sure hits, and milliseconds
Search = Callable[[Path], list[str | None]]


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="numbers of distractors")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="keep the collections here, and use those that are there")
    options = parser.parse_args()
    common.use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        folders = build(options.data, options.keep or Path(scratch), options.sizes)
        if "accuracy" in options.parts:
            report_accuracy(options.data, folders)
        if "recipe" in options.parts:
            size = max(size for size in folders if size <= RECIPE_SIZE)
            report_recipe(options.data, folders[size], size)
        if "realism" in options.parts:
            report_realism(options.data)
        if "footprint" in options.parts:
            report_footprint(options.data, folders)


@functools.cache
def synthesiser(data: Path) -> synthesis.Synthesiser:
    return synthesis.Synthesiser.from_photos(synthesis.source_photos(data), seenit.Model.shipped())


def build(data: Path, home: Path, sizes: Sequence[int]) -> dict[int, Path]:
    """Return the folder for each number of distractors, from 0. Each grows from a copy of the one before."""
    references, folders = common.standard_collection(data), {0: home / "0"}
    with seenit.Collection(folders[0], create=True) as db:
        for each in references[len(db) :]:
            db.put(Upload(each.path, str(each.path), each.label, position=each.position))
    for size in sorted(sizes):
        if not (folder := home / str(size)).exists():
            if shutil.disk_usage(home).free < size * _ITEM_BYTES + _SPARE_BYTES:
                print(f"There is no room on the disk for {size:,} distractors.\n")
                break
            shutil.copytree(folders[max(folders)], folder)
        with seenit.Collection(folder) as db:
            if missing := len(references) + size - len(db):
                seconds = timed(functools.partial(synthesiser(data).fill, db, missing))[1] / 1000
                print(f"Making and storing {missing:,} distractors took {seconds:.0f} s.\n", flush=True)
        folders[size] = folder
    return folders


def warm_up(db: seenit.Collection) -> None:
    """Read the whole index once, as a server has that has run for a while."""
    db.warm()
    with db.snapshot() as snapshot:
        for part in snapshot.segments:
            if part.checksums:
                part.checksums.verify_whole(*part.postings.arrays().values())


def searching(db: seenit.BaseCollection) -> Search:
    def search(path: Path) -> list[str | None]:
        result = db.search(path)
        return [None] * (result.verdict == "ambiguous") + [hit.label for hit in result.hits]

    return search


def ask_in_turns(systems: dict[str, Search], queries: list[Labelled]) -> dict[str, list[Answer]]:
    answers = defaultdict(list)
    for start in range(0, len(queries), _TURN):
        for name, search in systems.items():
            turn = queries[start : start + _TURN]
            answers[name] += [(query, *timed(functools.partial(search, query.path))) for query in turn]
    return answers


def print_answers(answers: dict[str, list[Answer]]) -> None:
    """Times are also given as multiples of the first system's."""
    rows, first = [], None
    for name, given in answers.items():
        right = defaultdict(list)
        for query, labels, _ in given:
            right[query.label and query.photo_set].append(labels[:1] == [query.label])
        wrong = sum(not query.label and bool(set(labels) - {query.also or ""}) for query, labels, _ in given)
        times = [ms for _, _, ms in given]
        figures = statistics.mean(times), statistics.median(times), np.percentile(times, 95)
        first = first or figures
        rows.append(
            [
                name,
                *(f"{statistics.mean(right[photo_set]):.1%}" for photo_set in common.PHOTO_SETS),
                f"{wrong} of {len(right[None])}",
                *(f"{ms:.1f} ({ms / base:.1f}×)" for ms, base in zip(figures, first, strict=True)),
            ]
        )
    sets = (f"`{name}`" for name in common.PHOTO_SETS)
    print_table(["", *sets, "Unknowns with a wrong hit", "Mean, ms", "Median, ms", "95%, ms"], rows)


def report_accuracy(data: Path, folders: dict[int, Path]) -> None:
    queries, model = common.standard_queries(data), seenit.Model.shipped()
    described = [Query.from_photo(read_photo(query.path), model) for query in queries[::4]]
    with ExitStack() as stack:
        systems = {}
        for size, folder in folders.items():
            db = stack.enter_context(seenit.Collection(folder))
            warm_up(db)
            with db.snapshot() as snapshot:
                read = statistics.mean(postings_read(query, snapshot.segments, model) for query in described)
                total = count_postings(snapshot.segments)
            print(
                f"{size:,} distractors: a query reads {read / 1e6:.1f} of {total / 1e6:.0f} million postings."
            )
            systems[f"{size:,} distractors"] = searching(db)
        print()
        print_answers(ask_in_turns(systems, queries))


def postings_read(query: Query, parts: Sequence[IndexSegment], model: seenit.Model) -> int:
    plan = ProbePlan.of(query, model.vocabulary, count_postings(parts))
    return sum(Votes.cast(plan, part).n_read for part in parts)


def report_recipe(data: Path, folder: Path, size: int) -> None:
    """Compare on every third query, as the recipe is slow."""
    from benchmarks import grown_recipe, peers

    common.use_one_thread()
    references, queries = common.standard_collection(data), common.standard_queries(data)[::3]
    paths = [each.path for each in references]
    recipe = grown_recipe.grown_recipe(data, paths, synthesis.source_photos(data), size)

    def search(path: Path) -> list[str | None]:
        best, inliers = recipe.search(peers.read_sift(path))
        if best is None or inliers < peers.LEAST_INLIERS:
            return []
        return [references[best].label if best < len(references) else None]

    with seenit.Collection(folder) as db:
        warm_up(db)
        print_answers(
            ask_in_turns({f"seenit, {size:,}": searching(db), f"The recipe, {size:,}": search}, queries)
        )


def report_realism(data: Path) -> None:
    """Count the chance votes that real photos and collages of the same photos get from the queries."""
    model, paths = seenit.Model.shipped(), synthesis.source_photos(data)[::5]
    real = [LocalCodes.from_bytes(describe(read_photo(path), model).channels["local"]) for path in paths]
    maker, rng = synthesis.Synthesiser.from_photos(paths, model), np.random.default_rng(0)
    collages = [LocalCodes.from_bytes(maker.view(rng).channels["local"]) for _ in paths]
    queries = (Query.from_photo(read_photo(each.path), model) for each in common.standard_queries(data)[::8])
    plans = [ProbePlan.of(query, model.vocabulary) for query in queries]
    weights, rows = (0.0, 0.1, 0.2, 0.4), []
    for name, codes in (("Real photos", real), ("Collages", collages)):
        part = IndexSegment.of(np.arange(len(codes)), codes, model.n_words)
        polls = [Votes.cast(plan, part) for plan in plans]
        votes = np.concatenate([poll.votes["weight"] for poll in polls])
        counts = [sum(poll.n_read for poll in polls), *(np.count_nonzero(votes > least) for least in weights)]
        rows.append(
            [name, *(f"{1e6 * count / len(polls) / count_postings([part]):,.0f}" for count in counts)]
        )
    print_table(
        ["A query, for a million postings", "Read", *(f"Votes over {least}" for least in weights)], rows
    )


def report_footprint(data: Path, folders: dict[int, Path]) -> None:
    photos = [query.path for query in common.standard_queries(data)[::8]]
    columns = []
    jobs = footprint.in_fresh_process(footprint.small_jobs, list(folders.values()), photos[:15])
    for folder, (opening, adding) in zip(folders.values(), jobs, strict=True):
        disk = common.folder_bytes(folder) / 1e6
        figures = {"Disk, MB": disk, "Opening, ms": opening, "Adding one photo, ms": adding}
        figures |= footprint.in_fresh_process(footprint.memory, folder, folders[0], photos)
        columns.append(figures | footprint.in_fresh_process(footprint.cold, folder, folders[0], photos[:3]))
    rows = [
        [name, *(f"{column[name]:,.{int(column[name] < 100)}f}" for column in columns)] for name in columns[0]
    ]
    print_table(["Distractors", *(f"{size:,}" for size in folders)], rows)


if __name__ == "__main__":
    main()
