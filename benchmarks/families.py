"""The verdict on families of look-alikes, with each query's item present and absent, beside the recipe.

The scorers are fitted again for every figure, without the labels or the kind of set that is asked about.
"""

import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.common import (
    PHOTO_SETS,
    Labelled,
    arguments,
    distractors,
    photo_set,
    print_table,
    use_one_thread,
)
from benchmarks.cut_shelves import CUT_SHELVES, write_cut_shelves
from seenit.codes.model import SHIPPED, VERDICT, Model, read_part
from seenit.codes.query import Query
from seenit.codes.views import View, describe
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import read_photo
from seenit.records.results import Result
from seenit.search.engine import recognise
from seenit.training.scorers import fit_scorers
from seenit.training.sitting import Sheet
from seenit.training.verdict import made_up_sheets, real_sheets
from seenit.verify.judge import DETECTOR
from seenit.wire.queries import decode_query, encode_query

FOLDS = 5
KINDS = (
    ("beer", "logos"),
    ("cartons", "shelves"),
    ("papers", "slides"),
    ("turntable",),
    ("objects",),
    ("streets", "stockholm", "delft"),
)
IN_A_SHOP = ("cartons", "shelves")  # other cartons stand beside the one in the hand, which is in the middle
WAYS = ("Cross-validated by label", "Its kind of set left out", "Without labels", "In 1,024 bytes")


@dataclass(frozen=True)
class Answer:
    sure: bool  # the verdict is `match`
    right: bool  # it has a hit with the right label
    wrong: bool
    confidence: float


class PhotoSet:
    def __init__(self, data: Path, name: str) -> None:
        self.name, self.folder = name, data / name if (data / name).is_dir() else data / "families" / name
        self.refs, self.queries = (photo_set(self.folder.parent, name, part) for part in ("refs", "queries"))
        self._folds = {
            label: at % FOLDS for at, label in enumerate(sorted({each.label for each in self.refs}))
        }

    def fold(self, label: str | None) -> int:
        return self._folds.get(label, 0)

    def without(self, fold: int) -> list[Labelled]:
        return [each for each in self.refs if self.fold(each.label) != fold]


@cache
def view_of(path: Path) -> View:
    return describe(read_photo(path), Model.shipped())


def snapshot_of(refs: Sequence[Labelled], model: Model, labelled: bool = True) -> MemorySnapshot:
    views = [view_of(each.path) for each in refs]
    return MemorySnapshot(model, views, labels=[each.label for each in refs] if labelled else ())


def marked(result: Result, refs: Sequence[Labelled], query: Labelled) -> Answer:
    def counts(outline: object) -> bool:
        if query.photo_set not in IN_A_SHOP or outline is None:
            return True
        x, y = (np.array(outline) - np.divide(result.query_size, 2)).T
        return abs(np.sign(x * np.roll(y, -1) - y * np.roll(x, -1)).sum()) == 4

    named = [(refs[hit.id].label, hit.outline) for hit in result.hits]
    right = any(label and label == query.label for label, _ in named)
    wrong = any(
        (not label or label not in (query.label, query.also)) and counts(outline) for label, outline in named
    )
    return Answer(result.verdict == "match", right, wrong, result.confidence)


def figures(present: Sequence[Answer], absent: Sequence[Answer]) -> np.ndarray:
    """Return named, misnamed and fooled, in per cent."""
    named = np.mean([each.sure and each.right and not each.wrong for each in present])
    misnamed = np.mean([each.sure and each.wrong for each in present])
    return 100 * np.array([named, misnamed, np.mean([each.wrong for each in absent])])


def cell(values: np.ndarray) -> str:
    return " / ".join(f"{value:.1f}" for value in np.atleast_1d(values))


def refitted(sheets: Sequence[Sheet], leaves_out: Callable[[Sheet], bool]) -> Model:
    scorers = fit_scorers([sheet for sheet in sheets if not leaves_out(sheet)], np.random.default_rng(0))
    return Model({**Model.shipped().parts, VERDICT: {**read_part(SHIPPED, VERDICT), **scorers}})


def ask_family(family: PhotoSet, by_fold: Sequence[Model], by_kind: Model) -> dict[object, list[Answer]]:
    """Return the answers for each way of asking, with the item present and absent, and with one relative."""
    answers = defaultdict(list)
    for fold, model in enumerate(by_fold):
        snapshots = {
            (way, present): (refs, snapshot_of(refs, by_kind if way == WAYS[1] else model, way != WAYS[2]))
            for present, refs in ((True, family.refs), (False, family.without(fold)))
            for way in WAYS
        }
        for asked in (each for each in family.queries if family.fold(each.label) == fold):
            query = Query.in_colour(read_photo(asked.path), model)
            packet = decode_query(encode_query(query, model, 1024), model)
            for key, (refs, snapshot) in snapshots.items():
                answers[key].append(
                    marked(recognise(packet if key[0] == WAYS[3] else query, snapshot), refs, asked)
                )
            refs, snapshot = snapshots[WAYS[0], False]
            alone = [refs[each.view_id] for each in snapshot.shortlist(query, 1)]
            answers["alone"].append(marked(recognise(query, snapshot_of(alone, model)), alone, asked))
    return answers


def ask_standard(
    data: Path, sets: dict[str, PhotoSet], models: dict[str, Callable[[str, int], Model]]
) -> None:
    refs = [each for name in PHOTO_SETS for each in sets[name].refs] + distractors(data)
    snapshot, answers = snapshot_of(refs, Model.shipped()), defaultdict(list)
    for name in PHOTO_SETS:
        for asked in sets[name].queries:
            query = Query.in_colour(read_photo(asked.path), Model.shipped())
            for way, model_for in models.items():
                snapshot.model = model_for(name, sets[name].fold(asked.label))
                answers[way, name if asked.label else None].append(
                    marked(recognise(query, snapshot), refs, asked)
                )
    rows = [
        [
            way,
            *(
                cell(100 * np.mean([each.sure and each.right for each in answers[way, name]]))
                for name in PHOTO_SETS
            ),
            f"{sum(each.wrong for each in answers[way, None])} of {len(answers[way, None])}",
        ]
        for way in models
    ]
    print_table(
        ["Standard collection", *(f"`{name}`" for name in PHOTO_SETS), "Unknowns with a wrong hit"], rows
    )


def sweep_recipe(data: Path, families: Sequence[PhotoSet]) -> None:
    """The recipe names its best candidate. It gives no outline, so any wrong label counts against it."""
    recipe, found = peers.Recipe(peers.training_descriptors(data)), defaultdict(list)
    for family in families:
        sifts = {each.path: peers.read_sift(each.path) for each in (*family.refs, *family.queries)}
        for fold in (None, *range(FOLDS)):
            refs = family.refs if fold is None else family.without(fold)
            recipe.faiss.reset()
            recipe.items.clear()
            for each in refs:
                recipe.add(sifts[each.path])
            for asked in (each for each in family.queries if fold in (None, family.fold(each.label))):
                best, inliers = recipe.search(sifts[asked.path])
                found[family.name, fold is None].append(
                    (best is not None and refs[best].label == asked.label, inliers)
                )
    rows = []
    for least in (10, 15, 20, 30, 50, 80, 120):
        answers = {
            key: [Answer(n >= least, right, n >= least and not right, 0) for right, n in pairs]
            for key, pairs in found.items()
        }
        rows.append(
            [
                least,
                cell(
                    np.mean(
                        [figures(answers[each.name, True], answers[each.name, False]) for each in families], 0
                    )
                ),
            ]
        )
    print_table(["The recipe's least inliers", "Named / misnamed / fooled"], rows)


def reliability(answers: Sequence[Answer], target: Path | None) -> None:
    confidence, right = np.array([(each.confidence, not each.wrong) for each in answers if each.sure]).T
    edges = (0.56, 0.7, 0.8, 0.9, 0.97, 1.0)
    bins = np.digitize(confidence, edges[1:-1])
    points = np.array(
        [
            (confidence[bins == at].mean(), right[bins == at].mean(), (bins == at).sum())
            for at in range(len(edges) - 1)
        ]
    )
    rows = [
        [f"{edges[at]} to {edges[at + 1]}", int(count), f"{said:.1%}", f"{true:.1%}"]
        for at, (said, true, count) in enumerate(points)
    ]
    print_table(["Confidence", "Matches", "Mean confidence", "Right"], rows)
    sure = right[confidence >= 0.9]
    print(f"Of {len(sure)} matches at 90% or more, {sure.mean():.1%} are right.\n")
    if target:
        import matplotlib.pyplot as plt

        _, axes = plt.subplots(figsize=(4.2, 4), layout="constrained")
        axes.plot((0.4, 1), (0.4, 1), ":", color="grey")
        axes.errorbar(*points.T[:2], np.sqrt(points[:, 1] * (1 - points[:, 1]) / points[:, 2]), marker="o")
        axes.set(xlabel="Confidence of a match", ylabel="Share that is right")
        plt.savefig(target, dpi=110)


def report(data: Path, sheets: Sequence[Sheet], plot: Path | None) -> None:
    sets = {name: PhotoSet(data, name) for kind in KINDS for name in kind}
    families = [sets[name] for name in sorted(sets) if sets[name].folder.parent != data]

    def set_of(sheet: Sheet) -> str:
        return "shelves" if sheet.kind == CUT_SHELVES else sheet.kind

    def fold_of(sheet: Sheet) -> int:
        known = sets.get(set_of(sheet))
        return known.fold(sheet.group) if known else zlib.crc32(sheet.group.encode()) % FOLDS

    sheets = [sheet for sheet in sheets if sheet.sight != "probes"]
    by_fold = [refitted(sheets, lambda sheet, fold=fold: fold_of(sheet) == fold) for fold in range(FOLDS)]
    sheets = [sheet for sheet in sheets if sheet.sight == "pixels"]
    by_kind = {}
    for kind in KINDS:
        by_kind |= dict.fromkeys(kind, refitted(sheets, lambda sheet, kind=kind: set_of(sheet) in kind))
    answers = {each.name: ask_family(each, by_fold, by_kind[each.name]) for each in families}
    table = {
        f"`{name}`": [
            *(figures(given[way, True], given[way, False]) for way in WAYS),
            100 * np.mean([each.wrong for each in given["alone"]]),
        ]
        for name, given in answers.items()
    }
    table["Mean"] = [np.mean(column, 0) for column in zip(*table.values(), strict=True)]
    print_table(
        ["Set", *WAYS, "Fooled by one relative"], [[name, *map(cell, row)] for name, row in table.items()]
    )
    reliability(
        [each for given in answers.values() for present in (True, False) for each in given[WAYS[0], present]],
        plot,
    )
    ways = {
        "As shipped": lambda name, fold: Model.shipped(),
        WAYS[0]: lambda name, fold: by_fold[fold],
        WAYS[1]: lambda name, fold: by_kind[name],
    }
    ask_standard(data, sets, ways)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--plot", type=Path, help="where to draw the reliability curve")
    parser.add_argument("--only", choices=("seenit", "recipe"))
    options = parser.parse_args()
    use_one_thread()
    data, model, detector = options.data, Model.shipped(), read_part(SHIPPED, VERDICT)[DETECTOR]
    families = [PhotoSet(data, folder.name) for folder in sorted((data / "families").iterdir())]
    if options.only != "recipe":
        photos = [read_photo(path).rgb for path in sorted((data / "training").iterdir())]
        folders = [PhotoSet(data, name).folder for kind in KINDS for name in kind] + [data / "distractors"]
        with tempfile.TemporaryDirectory() as scratch:
            real = real_sheets([*folders, write_cut_shelves(data, Path(scratch))], model, detector, 0)
        report(data, made_up_sheets(photos, model, detector, 0) + real, options.plot)
    if options.only != "seenit":
        sweep_recipe(data, families)


if __name__ == "__main__":
    main()
