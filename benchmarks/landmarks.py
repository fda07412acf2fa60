"""Landmarks in tens of bits: accuracy by code length, escalation, unknown buildings and the cost of building.

python -m benchmarks.landmarks DATA_FOLDER [--plot docs/images/landmarks.png]
python -m benchmarks.landmarks DATA_FOLDER --build 2500 10000 100000
"""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import Labelled, arguments, photo_set, print_table, timed, use_one_thread
from benchmarks.landmark_baselines import Baselines
from benchmarks.landmark_growth import measure_growth, moved
from seenit.codes.query import Query
from seenit.collection.local import Collection
from seenit.evaluation.scores import average_precision
from seenit.landmarks import storage
from seenit.landmarks.records import LandmarkOptions, LandmarkResult
from seenit.landmarks.terms import bag_of, expected_bag, terms_of
from seenit.media.photos import read_photo
from seenit.records.items import Position, Upload
from seenit.records.options import SearchRequest
from seenit.records.results import Result

BITS = (8, 16, 24, 32, 48, 64)
LEARNED = {"pooled words": "pools", "boosted words": "words"}
BASELINES = {
    "whole vocabulary": Baselines.whole_vocabulary,
    "ITQ": Baselines.itq,
    "frequent words": Baselines.frequent_words,
    "random words": Baselines.random_words,
}
Curves = dict[str, np.ndarray]  # each method's (code lengths, 2) top-1 and mAP


@dataclass(frozen=True, eq=False)
class Town:
    """A photo set in a collection, with its queries described."""

    name: str
    collection: Collection
    references: list[Labelled]
    queries: list[tuple[Labelled, Query]]

    @classmethod
    def of(cls, data: Path, name: str, folder: Path) -> "Town":
        collection, references = Collection(folder / name), photo_set(data, name, "refs")
        uploads = (Upload(each.path, str(each.path), each.label, {}, each.position) for each in references)
        collection.commit([collection.prepare(upload) for upload in uploads])
        collection.landmarks.build(jobs=1)
        photos = photo_set(data, name, "queries")
        queries = [(photo, Query.from_photo(read_photo(photo.path), collection.model)) for photo in photos]
        return cls(name, collection, references, queries)

    def ask(self, positions: Sequence[Position] | None = None, **options) -> list[LandmarkResult]:
        """Each query comes from a device that has not been there before."""
        device, results = self.collection.landmarks.device, []
        for number, (photo, query) in enumerate(self.queries):
            device.directions.clear()
            position = positions[number] if positions else photo.position
            results.append(device.ask(query, position, LandmarkOptions(**options)))
        return results

    def right(self, results: Sequence[Result]) -> np.ndarray:
        """Judge by the file of the best hit, which works without labels too."""
        labels = {str(each.path): each.label for each in self.references}
        pairs = zip(results, self.queries, strict=True)
        return np.array([bool(r) and labels[r.hits[0].source] == photo.label for r, (photo, _) in pairs])

    def scores(self, rankings: Sequence[Sequence[str | None]]) -> tuple[float, float]:
        counts = Counter(each.label for each in self.references)
        pairs = list(zip(rankings, (photo.label for photo, _ in self.queries), strict=True))
        precisions = [
            average_precision([each == label for each in ranks], counts[label]) for ranks, label in pairs
        ]
        return np.mean([list(ranks[:1]) == [label] for ranks, label in pairs]), np.mean(precisions)


def learned_curves(town: Town) -> Curves:
    curves = {}
    for name, form in LEARNED.items():
        runs = [town.ask(bits=bits, codebook=form, escalate=False, top=1000) for bits in BITS]
        curves[name] = np.array([town.scores([[hit.label for hit in r.hits] for r in run]) for run in runs])
        up, down = (max(getattr(r, field) for r in runs[-1]) for field in ("code_bits", "codebook_bits"))
        sure = np.mean([result.confidence for result in runs[-1]])
        print(f"{name}: at most {up} bits up and {down:,} down; mean confidence {sure:.0%}")
    return curves


def baseline_curves(town: Town) -> Curves:
    """Ties are broken at random, since the order of the photos follows their labels."""
    vocabulary, rng = town.collection.model.vocabulary, np.random.default_rng(0)
    with town.collection.database.read() as connection:
        survey = storage.read_survey(connection)
        codes = storage.read_codes(connection, survey.photos.views)
    bags = np.stack([expected_bag(Query.from_codes(each, vocabulary), vocabulary) for each in codes])
    members = {region: survey.photos.regions == region for region in survey.tags}
    regions = {
        region: Baselines(bags[rows], survey.photos.labels[rows], rng) for region, rows in members.items()
    }
    asked = [
        (survey.regions_at(photo.position)[0], bag_of(terms_of(query, vocabulary), vocabulary))
        for photo, query in town.queries
    ]

    def ranking(method, region: int, bag: np.ndarray, bits: int) -> np.ndarray:
        scores = method(regions[region], bag, bits)
        return survey.photos.labels[members[region]][np.lexsort((rng.random(len(scores)), -scores))]

    return {
        name: np.array([town.scores([ranking(method, *each, bits) for each in asked]) for bits in BITS])
        for name, method in BASELINES.items()
    }


def escalation(town: Town, seeds: int = 3) -> None:
    full = [town.collection.recognise(query, SearchRequest()) for _, query in town.queries]
    photo_bytes = np.mean([photo.path.stat().st_size for photo, _ in town.queries])
    rows = [["full photo search", f"{town.right(full).mean():.1%}", f"{photo_bytes:,.0f}", "", "", ""]]
    for name, options in (
        ("default", {}),
        ("picture", {"picture": True}),
        ("words", {"codebook": "words"}),
        ("no escalation", {"escalate": False}),
    ):
        right, results, ms = [], [], 0.0
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            positions = [moved(photo.position, 100, rng) for photo, _ in town.queries]
            run, run_ms = timed(lambda: town.ask(positions, **options))  # noqa: B023
            right, results, ms = [*right, *town.right(run)], results + run, ms + run_ms
        likely = np.array([result.verdict == "likely" for result in results])
        sent = f"{np.mean([result.sent_bytes for result in results]):.0f}"
        unverified = f"{likely.mean():.0%}", f"{np.mean(np.array(right)[likely]):.1%}" if likely.any() else ""
        rows.append([name, f"{np.mean(right):.1%}", sent, *unverified, f"{ms / len(results):.0f}"])
    print_table(["positions moved", "top-1", "mean bytes up", "`likely`", "of those, right", "ms"], rows)


def strangers(town: Town, data: Path, count: int = 400) -> None:
    """Ask with unrelated photos, from each of the town's positions in turn."""
    spots, results = sorted({each.position for each in town.references}), []
    for number, path in enumerate(sorted((data / "distractors").iterdir())[-count:]):
        results.append(town.collection.landmarks.search(path, spots[number % len(spots)]))
    sent = np.mean([result.sent_bytes for result in results])
    print(f"Unrelated photos named: {sum(map(bool, results))} of {count}, at a mean of {sent:.0f} bytes up\n")


def two_photos_each(town: Town, folder: Path) -> None:
    town.collection.backup(folder / "two-each")
    with Collection(folder / "two-each") as collection:
        seen: Counter[str | None] = Counter()
        for item in collection.list():
            seen[item.label] += 1
            if seen[item.label] > 2:
                collection.remove(item.id)
        collection.landmarks.build(afresh=True, jobs=1)
        print("With two photos a building:")
        escalation(Town(town.name, collection, town.references, town.queries))


def without_labels(town: Town) -> None:
    """A set that is one region gets one position too, or else its many groups would be cut into several."""
    merged = (
        {"position": town.references[0].position} if len(town.collection.landmarks.regions()) == 1 else {}
    )
    for item in town.collection.list():
        town.collection.edit(item.id, label=None, **merged)
    report = town.collection.landmarks.build(afresh=True, jobs=1)
    landmarks = sum(region.landmarks for region in town.collection.landmarks.regions())
    scores = [town.right(town.ask(codebook=form, escalate=False)).mean() for form in LEARNED.values()]
    print(
        f"Without labels: {landmarks} groups in {report.regions} regions; top-1 {scores[0]:.1%} pooled,",
        end="",
    )
    print(f" {scores[1]:.1%} boosted, {town.right(town.ask()).mean():.1%} with escalation\n")


def unknown_buildings(town: Town, folder: Path) -> None:
    """Leave out every fifth building, in each of the five ways."""
    labels, rows = sorted({each.label for each in town.references}), []
    for first in range(5):
        gone = labels[first::5]
        town.collection.backup(folder / f"without-{first}")
        with Collection(folder / f"without-{first}") as collection:
            collection.remove(gone)
            collection.landmarks.build(afresh=True, jobs=1)
            asked = [each for each in town.queries if each[0].label in gone]
            results = Town(town.name, collection, town.references, asked).ask()
        verdicts = Counter(result.verdict for result in results)
        sent = f"{np.mean([result.sent_bytes for result in results]):.0f}"
        rows.append([f"{gone[0]}, {gone[1]}, ...", len(results), verdicts["match"], verdicts["likely"], sent])
    print_table(["left out", "queries", "`match`", "`likely`", "mean bytes up"], rows)


def plot(curves: dict[str, Curves], target: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 6.4), layout="constrained")
    for axes, (town, methods) in zip(figure.subplots(2, 2, sharex=True), curves.items(), strict=True):
        for column, (axis, measure) in enumerate(zip(axes, ("top-1", "mAP"), strict=True)):
            for name, curve in methods.items():
                style = "o-" if name in LEARNED else "k--" if name == "whole vocabulary" else ".:"
                axis.plot(BITS, curve[:, column], style, label=name)
            axis.set(title=f"{town}: {measure}", ylim=(0, 1.03), xticks=BITS, xlabel="bits up")
            axis.grid(alpha=0.3)
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(target, dpi=100)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--plot", type=Path, help="draw the curves in this file")
    parser.add_argument("--build", type=int, nargs="+", help="only time builds of so many synthetic photos")
    options, curves = parser.parse_args(), {}
    use_one_thread()
    with tempfile.TemporaryDirectory() as folder:
        if options.build:
            return measure_growth(options.data, Path(folder), sorted(options.build))
        for name in ("stockholm", "delft"):
            town = Town.of(options.data, name, Path(folder))
            print(f"## {name}: regions of {[each.landmarks for each in town.collection.landmarks.regions()]}")
            curves[name] = learned_curves(town) | baseline_curves(town)
            rows = [
                [method, *(f"{a:.1%}, {b:.2f}" for a, b in curve)] for method, curve in curves[name].items()
            ]
            print_table(["top-1, mAP", *(f"{bits} bits" for bits in BITS)], rows)
            escalation(town, seeds=3 if name == "stockholm" else 1)
            strangers(town, options.data)
            if name == "stockholm":
                two_photos_each(town, Path(folder))
                unknown_buildings(town, Path(folder))
            without_labels(town)
            town.collection.close()
    return plot(curves, options.plot) if options.plot else None


if __name__ == "__main__":
    main()
