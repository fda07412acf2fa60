"""How well and how fast `groups` finds edited copies, beside its peers; false groups; and growth.

The settings were chosen on the even-numbered `distractors`, and `--half 1` reports on the others.
"""

import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

import seenit
from benchmarks import common, edits, synthesis
from benchmarks.common import cpu_timed, print_table
from seenit.groups.finding import GroupFinder
from seenit.media.photos import read_photo
from seenit.training import designs

PARTS = ("edits", "families", "growth")
_PEERS = {
    "CNN": "imagededup CNN",
    "PDQ": "PDQ, 8 forms",
    **{name: name for name in ("PHash", "DHash", "AHash", "WHash")},
}
_PRECISION = 0.995
_FAMILIES = ("beer", "cartons", "logos", "papers", "shelves", "slides", "turntable")
_SIZES = (10_000, 100_000)
_SAMPLE, _TURNS = 3000, 10  # synthetic items that are timed at each size


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--half", type=int, choices=(0, 1), default=1)
    parser.add_argument("--peers", type=Path, help="a Python that can run group_peers.py")
    parser.add_argument("--keep", type=Path, help="keep the files here, and use those that are there")
    options = parser.parse_args()
    common.use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        home = options.keep or Path(scratch)
        if not (pile := home / f"pile{options.half}").exists():
            photos = [each.path for each in common.distractors(options.data)]
            edits.write_pile(photos[options.half :: 2], pile, options.half)
        if "edits" in options.parts:
            report_edits(pile, Path(scratch), options.peers)
        if "families" in options.parts:
            header = ["Set", "Pictures", "Groups", "Pairs joined", "Wrongly", "Of the true pairs"]
            print_table(header, family_rows(options.data, Path(scratch)))
        if "growth" in options.parts:
            report_growth(options.data, pile, home)


def joined_in(groups: Sequence[seenit.ItemGroup], ids: Sequence[int]) -> np.ndarray:
    """Return an (N, N) matrix of the pairs of `ids` that share a group."""
    numbers = {item: number for number, group in enumerate(groups, 1) for item in group.ids}
    which = np.array([numbers.get(item, -item) for item in ids])
    return np.asarray(which[:, None] == which)


def best_threshold(likeness: np.ndarray, true: np.ndarray) -> float:
    """Return the least likeness at which the pairs are still precise enough, or else the greatest."""
    order = np.argsort(-likeness)
    precision = np.cumsum(true[order]) / np.arange(1, len(order) + 1)
    ends = np.flatnonzero(np.diff(likeness[order], append=-np.inf) < 0)  # a threshold cannot split a tie
    return float(likeness[order][max(ends[precision[ends] >= _PRECISION], default=0)])


def report_edits(pile: Path, scratch: Path, peers_python: Path | None) -> None:
    names, originals, kinds = map(np.array, zip(*edits.read_truth(pile), strict=True))
    true, upper = originals[:, None] == originals, np.triu_indices(len(names), 1)
    with seenit.Collection(scratch / "warm", create=True) as db:  # loads the kernels
        db.add([pile / name for name in names[np.isin(originals, originals[:10])]], jobs=1)
        db.groups()
    with seenit.Collection(scratch / "edits", create=True) as db:
        report, adding_ms = cpu_timed(lambda: db.add([pile / name for name in names], jobs=1))
        groups, ms = cpu_timed(db.groups)
    joined = {"seenit": joined_in(groups, report.ids)}
    times = {"seenit": f"{ms / len(names):.1f}, after {adding_ms / len(names):.1f} to add"}
    if peers_python:
        script = Path(__file__).with_name("group_peers.py")
        subprocess.run([peers_python, script, pile, scratch / "peers.npz"], check=True, capture_output=True)
        with np.load(scratch / "peers.npz") as peers:
            for key, name in _PEERS.items():
                joined[name] = peers[key] >= best_threshold(peers[key][upper], true[upper])
                times[name] = f"{1000 * peers[f'{key} seconds'] / len(names):.1f}"
    rows = []
    for kind in edits.KINDS:
        pairs = true & np.outer(kinds == "original", kinds == kind)
        rows.append(
            [f"{kind} ({pairs.sum()})", *(f"{100 * each[pairs].mean():.1f}" for each in joined.values())]
        )
    found = [(each[upper], true[upper]) for each in joined.values()]
    rows.append([f"Recall, all {true[upper].sum():,} pairs", *(f"{100 * a[b].mean():.1f}" for a, b in found)])
    rows.append(["Precision", *(f"{100 * b[a].mean():.1f}" for a, b in found)])
    print_table([f"{len(names):,} files", *joined], [*rows, ["CPU ms a file", *times.values()]])
    kind_of = dict(zip(report.ids, kinds.tolist(), strict=True))
    print("Offered as the best copy:", Counter(kind_of[group.ids[0]] for group in groups).most_common(), "\n")


def made_up_families(data: Path, db: seenit.Collection) -> None:
    """Add packs, forms, pages, logos and codes whose relatives differ in some text or picture."""
    photos = [read_photo(path).rgb for path in sorted((data / "training").rglob("*.jpg"))[1::4]]
    genres, rng = (
        (designs.pack, designs.form, designs.page, designs.logo, designs.code),
        np.random.default_rng(2),
    )
    for number, genre in enumerate((*genres, designs.marked_photo) * 10):
        family, in_colour_alone = designs.family(genre, rng)
        for member, design in enumerate(family if not in_colour_alone else ()):
            db.add(design.render(photos), label=f"{number}-{member}")


def family_rows(data: Path, scratch: Path) -> Iterator[list[object]]:
    """Group each set's references and queries together. The labels only mark the answers."""
    for name in (*_FAMILIES, "objects", "stockholm", "made-up templates"):
        with seenit.Collection(scratch / name, create=True) as db:
            if name == "made-up templates":
                made_up_families(data, db)
            else:
                home = data / "families" if name in _FAMILIES else data
                photos = (each for kind in ("refs", "queries") for each in common.photo_set(home, name, kind))
                db.add(common.write_listing(scratch, (each for each in photos if each.label)), jobs=1)
            labels, groups = {item.id: item.label for item in db}, db.groups()
        pairs = [labels[a] == labels[b] for group in groups for a, b in combinations(group.ids, 2)]
        n_true = sum(count * (count - 1) // 2 for count in Counter(labels.values()).values())
        share = f"{sum(pairs) / n_true:.0%}" if n_true else ""
        yield [name, len(labels), len(groups), len(pairs), pairs.count(False), share]


def report_growth(data: Path, pile: Path, home: Path) -> None:
    """Put the pile among synthetic items. All of the pile asks, and a sample of the others, in turns."""
    names, originals, _ = map(np.array, zip(*edits.read_truth(pile), strict=True))
    collections = [_grown(data, [pile / name for name in names], home, size) for size in _SIZES]
    with collections[0] as small, collections[1] as large, small.snapshot() as a, large.snapshot() as b:
        runs, fixed_ms, real_ms, synthetic_ms = [], [], np.zeros(2), np.zeros(2)
        for snapshot in (a, b):
            run, ms = cpu_timed(GroupFinder, snapshot)
            run.use(snapshot)
            runs.append(run)
            fixed_ms.append(ms)
        order = runs[0].inventory.distinct()
        real, synthetic = order[order <= len(names)], order[order > len(names)][: _SAMPLE + 300]
        for run in runs:  # so that the kernels are loaded and the index is mapped
            _ask(run, synthetic[_SAMPLE:])
        for views, totals in ((real, real_ms), (synthetic[:_SAMPLE], synthetic_ms)):
            for turn in np.array_split(views, _TURNS):
                totals += [cpu_timed(_ask, run, turn)[1] for run in runs]
        rows = []
        for at, (size, run) in enumerate(zip(_SIZES, runs, strict=True)):
            groups, ms = cpu_timed(run.groups, run.inventory)
            joined = np.triu(joined_in(groups, range(1, len(names) + 1)), 1)
            true = np.triu(originals[:, None] == originals, 1)
            each = real_ms[at] / len(names), synthetic_ms[at] / _SAMPLE
            totals_s = [(fixed_ms[at] + ms + size * cost) / 1000 for cost in each]
            rows.append(
                [f"{size:,}", f"{joined[true].mean():.1%}", *(f"{x:.2f}" for x in (*each, *totals_s))]
            )
    header = [
        "Items",
        "Recall",
        "ms a file of the pile",
        "ms a synthetic item",
        "s, all like the pile",
        "s, none",
    ]
    print_table(header, rows)


def _ask(run: GroupFinder, view_ids: np.ndarray) -> None:
    for view_id in view_ids.tolist():
        run.ask(view_id)


def _grown(data: Path, files: Sequence[Path], home: Path, size: int) -> seenit.Collection:
    db = seenit.Collection(home / f"grown{size}", create=True)
    if len(db) < size:
        db.add(files, jobs=1)
        photos = [path for name in ("training", "delft") for path in sorted((data / name).rglob("*.jpg"))]
        synthesis.Synthesiser.from_photos(photos, db.model).fill(db, size - len(db))
    return db


if __name__ == "__main__":
    main()
