"""Places: accuracy on `scenes` and `walk`, unknown places, and speed beside DINOv2-small.

Parts: scenes, unknown, methods, walk, corridor, buildings, growth, speed, scale.
`--neural` adds DINOv2 to scenes, unknown and walk.
"""

import hashlib
import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import seenit
from benchmarks.common import Labelled, arguments, distractors, photo_set, print_table, timed, use_one_thread
from benchmarks.corridor import Corridor
from seenit.codes import dinov2
from seenit.codes.model import Model
from seenit.evaluation.places import evaluate_places, mark
from seenit.media.photos import Photo, read_photo
from seenit.places import locating
from seenit.places.background import background_of
from seenit.places.base import BasePlaces
from seenit.places.building import build_index
from seenit.places.corpus import Corpus
from seenit.places.describing import Describer, Description
from seenit.places.graph import SETS, STARTS, Graph
from seenit.places.index import PlaceIndex
from seenit.places.index_files import FOLDER_NAME
from seenit.places.layout import Layouts
from seenit.places.records import Example, LocateOptions, Location, Settings
from seenit.records.options import DINOV2

WITHIN = 3  # frames, as is usual for this data set
GROUP = 5
INDOORS = ("Bedroom", "Kitchen", "LivingRoom", "Office", "Store")
RELATION_EVENTS = np.repeat([each.relation is not None for each in SETS], np.diff(STARTS))
WALKS = {
    "from the start": [*range(200)],
    "from midway": [*range(90, 200)],
    "with pauses": [frame for frame in range(200) for _ in range(9 if frame % 40 == 20 else 1)],
    "at changing speed": [
        *range(0, 60, 2),
        *np.repeat(range(60, 100), 2),
        *range(100, 160, 3),
        *range(160, 200),
    ],
    "backwards": [*range(199, -1, -1)],
    "carried off 3 times": [*range(100, 150), *range(50), *range(150, 200), *range(50, 100)],
}


@contextmanager
def learned(sources: object, **options: object) -> Iterator[BasePlaces]:
    with tempfile.TemporaryDirectory() as folder, seenit.open(folder) as collection:
        collection.places.learn(sources, **options)
        yield collection.places


def percent(part: float, whole: float) -> str:
    return f"{part / whole:.1%}"


def scenes(data: Path, with_neural: bool) -> None:
    queries, rows = [data / "scenes" / "queries.csv"], []
    with learned(data / "scenes" / "refs.csv", neural=with_neural) as places:
        for name, group in (("one picture", 1), ("groups of five", GROUP)):
            marks = evaluate_places(places, queries, group=group)
            rows.append(
                [name, marks.known, percent(marks.best, marks.known), percent(marks.placed, marks.known)]
            )
    print_table(["scenes", "queries", "likeliest is right", "answered and right"], rows)


def unknown(data: Path, with_neural: bool, seed: int) -> None:
    """Teach some kinds of scene, and ask about those and others."""
    references, queries = (photo_set(data, "scenes", kind) for kind in ("refs", "queries"))
    labels, rng = np.array([photo.label for photo in queries]), np.random.default_rng(seed)
    kinds = np.unique(labels)
    outdoors = np.setdiff1d(kinds, INDOORS)
    splits = {  # the kinds that are taught, and those that count as untaught
        "4 to 10 at random": [np.split(rng.permutation(kinds), [n]) for n in (4, 5, 6, 7, 8, 8, 9, 10)],
        "3 to 5 indoors; outdoors asked": [(rng.permutation(INDOORS)[:n], outdoors) for n in (3, 4, 5)],
        "4 to 10 outdoors; indoors asked": [(rng.permutation(outdoors)[:n], INDOORS) for n in (4, 7, 10)],
    }

    def shares(taught: Sequence[str], untaught: Sequence[str]) -> list[float]:
        with tempfile.TemporaryDirectory() as folder, seenit.open(folder) as collection:
            places, settings = collection.places, Settings(neural=DINOV2 if with_neural else None)
            places.configure(settings)
            places.put([Example(each.path, each.label) for each in references if each.label in taught], 1)
            known, strange = (
                [(places.locate(each.path).place, each.label) for each in queries if each.label in chosen]
                for chosen in (taught, untaught)
            )
        named = [np.mean([place is not None for place, _ in answers]) for answers in (known, strange)]
        return [*named, np.mean([place == label for place, label in known])]

    rows = []
    for name, chosen in splits.items():
        columns = np.transpose([shares(*split) for split in chosen])
        rows.append([name, *(f"{x.mean():.1%} ({x.min():.0%} to {x.max():.0%})" for x in columns)])
    print_table(["kinds taught", "taught: named", "untaught: named", "taught: named rightly"], rows)


def corridor(data: Path, seed: int) -> None:
    """Learn 36 m of rendered corridors. Join each a third along, in another lane and dimmer light."""
    posters, rows = [read_photo(photo.path, 128).rgb for photo in distractors(data)[::25]], []
    steps, counts = 0.3 * np.arange(120), {}
    for number in range(3):
        hall, other = (Corridor(posters, 10 * seed + 2 * number + each) for each in (0, 1))
        with learned(hall.walk(steps, -0.3, 0), route=True) as places:
            walks = {f"{x} m aside": (hall, x - 0.3) for x in (0.2, 0.4, 0.6, 0.8)}
            for name, (seen, aside) in (walks | {"another corridor": (other, 0.0)}).items():
                answers = list(map(places.follow(), seen.walk(steps[40:] + 0.09, aside, 1, light=0.8)))
                for frame, answer in enumerate(answers, 40):
                    right = seen is hall and abs(int(answer.best.rpartition("@")[2]) - frame) <= 2
                    error = abs(119 * answer.along - frame - 0.3) if answer and right else np.nan
                    marks = right, right and bool(answer), bool(answer) and not right, error
                    counts.setdefault(name, []).append(marks)
    for name, marks in counts.items():
        *shares, errors = np.transpose(marks)
        error = f"{np.nanmedian(errors):.2f}" if np.isfinite(errors).any() else ""
        rows.append([name, *(f"{each.mean():.1%}" for each in shares), error])
    print_table(["within 2 frames", "likeliest", "answered", "answered wrongly", "`along`: frames off"], rows)


def buildings(data: Path) -> None:
    """Places seen from other viewpoints, where the photo engine has something to verify."""
    rows = []
    for name in ("streets", "stockholm", "delft"):
        with learned(data / name / "refs.csv", route=False) as places:
            for fast in (True, False):
                marks = evaluate_places(places, [data / name / "queries.csv"], fast=fast)
                shares = (percent(part, marks.known) for part in (marks.best, marks.placed))
                rows.append(
                    [name, "graph" if fast else "fused", *shares, f"{marks.refused} of {marks.unknown}"]
                )
    print_table(["set", "query", "likeliest is right", "answered and right", "unknowns refused"], rows)


def growth(data: Path) -> None:
    """Learn the last few references one at a time, and compare with tuning and indexing all of them."""
    rows = []
    for name in ("stockholm", "scenes"):
        references, queries = photo_set(data, name, "refs"), [data / name / "queries.csv"]
        runs = _groups(references, len(references))
        # Whole buildings, which are then new places; or a few pictures of each kind of scene.
        late = [each for run in runs[::13] for each in run] if name == "stockholm" else references[::13]
        with tempfile.TemporaryDirectory() as folder:
            with seenit.open(folder) as collection:
                places = collection.places
                places.put([Example(each.path, each.label) for each in references if each not in late])
                places.tuning()
                ms = np.median(
                    [timed(partial(places.learn, each.path, place=each.label))[1] for each in late]
                )
                grown = evaluate_places(places, queries)
            shutil.rmtree(Path(folder, FOLDER_NAME))
            with seenit.open(folder) as collection:
                whole_ms, whole = (
                    timed(collection.places.tuning)[1],
                    evaluate_places(collection.places, queries),
                )
        shares = (percent(each.best, each.known) for each in (grown, whole))
        rows.append([name, f"{len(late)} of {len(references)}", f"{ms:.0f}", f"{whole_ms:.0f}", *shares])
    print_table(
        ["set", "learned singly", "ms each", "ms to index all", "likeliest is right", "indexed"], rows
    )


def index_of(
    graphs: Sequence[Graph], layouts: Sequence[np.ndarray], labels: Sequence[str], settings: Settings
) -> PlaceIndex:
    """Build in memory what `learn` builds, so that pictures are described once for all variants."""
    names, places = np.unique(labels, return_inverse=True)
    corpus, count = Corpus.of(graphs, places, np.full(len(graphs), -1)), len(graphs)
    no_signatures = np.zeros((count, 0), np.uint8)
    return build_index(
        names.tolist(),
        np.arange(count) + 1,
        corpus,
        Layouts.of(layouts),
        no_signatures,
        settings,
        partial(background_of, Model.shipped()),
    )[0]


def ask(index: PlaceIndex, descriptions: Sequence[Description]) -> Location:
    return locating.locate(index, descriptions, lambda *_: {}, LocateOptions())[0]


def methods(data: Path) -> None:
    """The paper's four combinations, with and without relations, and an SVM; all without the photo engine."""
    references, queries = (photo_set(data, "scenes", kind) for kind in ("refs", "queries"))
    describer = Describer(Model.shipped())
    seen = {photo: describer.describe(read_photo(photo.path), fast=True) for photo in references + queries}
    labels, layouts = [photo.label for photo in references], [seen[photo].layout for photo in references]
    whole = [seen[photo].graph for photo in references]
    variants = [graph[~RELATION_EVENTS[graph.events]] for graph in whole], whole
    rows = []
    for method in ("pictures", "places", "auto"):
        indexes = [index_of(graphs, layouts, labels, Settings(method)) for graphs in variants]
        for size in (1, GROUP):
            groups = _groups(queries, size)
            right = [
                sum(ask(index, [seen[each] for each in group]).best == group[0].label for group in groups)
                for index in indexes
            ]
            rows.append([method, size, *(percent(each, len(groups)) for each in right)])
    graphs, truth = [seen[photo].graph for photo in references + queries], [photo.label for photo in queries]
    rows.append(["tuned SVM", 1, *(_svm(graphs, labels, truth, relations) for relations in (False, True))])
    print_table(["method", "pictures a query", "concepts", "concepts and relations"], rows)


def _groups(photos: Sequence[Labelled], size: int) -> list[list[Labelled]]:
    runs = [list(run) for _, run in itertools.groupby(photos, lambda photo: photo.label)]
    return [run[start : start + size] for run in runs for start in range(0, len(run), size)]


def _svm(graphs: Sequence[Graph], labels: Sequence[str], truth: Sequence[str], relations: bool) -> str:
    """Choose C and the kernel, Hellinger or its Gaussian, by five-fold cross-validation on the references."""
    from sklearn.model_selection import cross_val_score
    from sklearn.svm import SVC

    shares = [graph[relations | ~RELATION_EVENTS[graph.events]].shares() for graph in graphs]
    counts = Corpus.of(shares, np.zeros(len(graphs), int), np.zeros(len(graphs), int)).counts
    roots = np.sqrt(counts[:, np.unique(counts.indices)].toarray())
    linear, n = roots @ roots.T, len(labels)
    distances = np.diag(linear)[:, None] + np.diag(linear) - 2 * linear
    kernels = [linear, *(np.exp(-gamma * distances / distances.mean()) for gamma in (0.25, 0.5, 1, 2, 4))]
    trials = [(kernel, SVC(kernel="precomputed", C=cost)) for kernel in kernels for cost in (1, 10, 100)]
    kernel, svm = max(trials, key=lambda each: cross_val_score(each[1], each[0][:n, :n], labels).mean())
    return percent(np.sum(svm.fit(kernel[:n, :n], labels).predict(kernel[n:, :n]) == truth), len(truth))


def walk(data: Path, with_neural: bool, mapped: str) -> None:
    """Queries are given as bytes, so that their names cannot tell."""
    frames = {
        name: sorted((data / "walk" / name).glob("*.jpg"))
        for name in ("day_right", "day_left", "night_right")
    }
    lights = [[path.read_bytes() for path in paths] for name, paths in frames.items() if name != mapped]
    names = [path.name for path in frames[mapped]]

    def marked(places: BasePlaces, locate: object, order: Sequence[int], photos: Sequence[bytes]):
        return mark([(names[frame], locate(photos[frame])) for frame in order], places.list(), WITHIN)

    rows = []
    with learned(data / "walk" / mapped, neural=with_neural) as places:
        askers = {"single frames": lambda: places.locate}
        askers["single frames, fast"] = lambda: partial(places.locate, fast=True)
        askers |= dict.fromkeys(WALKS, places.follow)
        for name, asker in askers.items():
            marks = [marked(places, asker(), WALKS.get(name, range(200)), photos) for photos in lights]
            rows.append(
                [name, *(percent(part, each.known) for each in marks for part in (each.best, each.placed))]
            )
    print_table(["walk", "day: likeliest", "answered", "night: likeliest", "answered"], rows)
    rows = []
    for first in (0, 100):
        with learned(frames[mapped][first : first + 100], neural=with_neural) as places:
            for name, locate in (("single frames", places.locate), ("sequence", places.follow())):
                marks = marked(places, locate, range(200), lights[0])
                shares = percent(marks.placed, marks.known), percent(marks.refused, marks.unknown)
                rows.append([f"{first}–{first + 99}", name, *shares])
    print_table(["frames mapped", "day", "mapped half: placed", "other half: unknown"], rows)


def _median_ms(works: Sequence[Callable[[Path], object]], paths: Sequence[Path]) -> list[float]:
    return np.median([[timed(partial(work, path))[1] for work in works] for path in paths], axis=0).tolist()


def speed(data: Path) -> None:
    """From a file to an answer, on one thread, interleaved. DINOv2's time is of one forward pass alone."""
    use_one_thread()
    with patch.object(dinov2, "usable_cores", lambda: 1):
        network = dinov2.load_network(DINOV2)
    pixels, rows = np.zeros((224, 224, 3), np.uint8), []
    network(pixels)
    sets = {
        "scenes": (
            data / "scenes" / "refs.csv",
            [photo.path for photo in photo_set(data, "scenes", "queries")][::10],
        ),
        "walk": (data / "walk" / "day_right", sorted((data / "walk" / "day_left").glob("*.jpg"))[::7]),
    }
    for name, (references, queries) in sets.items():
        with learned(references) as places:
            places.warm()
            works = (
                lambda _: network(pixels),
                partial(places.locate, fast=True),
                places.locate,
            )
            dino, *ours = _median_ms(works, queries)
        rows.append([name, f"{dino:.0f}", *(f"{ms:.1f} ({ms / dino:.2f})" for ms in ours)])
    print_table(["median ms", "DINOv2-small", "graph (`fast`)", "with the photo engine"], rows)


def scale(data: Path) -> None:
    """Graph queries against the 750 references of `scenes`, and against those and 9,250 crops of them."""
    references, rng = photo_set(data, "scenes", "refs"), np.random.default_rng(0)
    describer, pictures = Describer(Model.shipped()), [read_photo(photo.path).grey for photo in references]
    described = []
    for number, picture in zip(range(10_000), itertools.cycle(pictures)):
        if number >= len(pictures):
            top, bottom, left, right = rng.integers(1, 32, 4)
            picture = picture[top:-bottom, left:-right][:, :: rng.choice([1, -1])]
        description = describer.describe(read_photo(picture), fast=True)
        described.append((description.graph, description.layout, references[number % len(pictures)].label))
    columns = [zip(*described[:count], strict=True) for count in (750, 10_000)]
    indexes, build_ms = zip(*(timed(partial(index_of, *each, Settings())) for each in columns), strict=True)

    def locate(index: PlaceIndex, path: Path) -> Location:
        return ask(index, [describer.describe(read_photo(path), fast=True)])

    paths = [photo.path for photo in photo_set(data, "scenes", "queries")][::3]
    query_ms = _median_ms([partial(locate, index) for index in indexes], paths)
    rows = [[len(indexes[n].ids), f"{query_ms[n]:.1f}", f"{build_ms[n] / 1000:.1f}"] for n in (0, 1)]
    print_table(["pictures", "median ms a query", "seconds to tune and index"], rows)


def remembering(describe: Callable[..., Description]) -> Callable[..., Description]:
    """Describe each picture once: `walk` and `unknown` ask about each a dozen times."""
    seen: dict[tuple[bytes, bool], Description] = {}

    def describe_once(describer: Describer, photo: Photo, fast: bool = False) -> Description:
        if (key := (hashlib.sha256(photo.rgb.tobytes()).digest(), fast)) not in seen:
            seen[key] = describe(describer, photo, fast)
        return seen[key]

    return describe_once


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("parts", nargs="*", default=["scenes", "methods", "walk"])
    parser.add_argument("--neural", action="store_true")
    parser.add_argument("--map", choices=["day_right", "day_left"], default="day_right", help="of `walk`")
    parser.add_argument("--seed", type=int, default=1, help="of the splits of `unknown`, and of `corridor`")
    options = parser.parse_args()
    parts = {each.__name__: each for each in (methods, buildings, growth, speed, scale)} | {
        "scenes": partial(scenes, with_neural=options.neural),
        "unknown": partial(unknown, with_neural=options.neural, seed=options.seed),
        "walk": partial(walk, with_neural=options.neural, mapped=options.map),
        "corridor": partial(corridor, seed=options.seed),
    }
    describe, describe_once = Describer.describe, remembering(Describer.describe)
    for part in options.parts:
        untimed = part in ("scenes", "unknown", "walk")
        with patch.object(Describer, "describe", describe_once if untimed else describe):
            parts[part](options.data)


if __name__ == "__main__":
    main()
