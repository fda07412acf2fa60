"""Fit the constants of `landmarks.doubt`, by likelihood, beside the shipped ones.

No query of `stockholm` or `delft` is used, and no distractor. Towns are made of some reference photos of
those sets, and of `streets`. The other photos ask, with their neighbours and with strangers from `training`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks.common import arguments, photo_set, print_table, use_one_thread
from benchmarks.landmark_calibration import FOLDS, folds_of, views_of
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.index.snapshot import MemorySnapshot
from seenit.jit.arrays import F64, U8
from seenit.landmarks import doubt
from seenit.landmarks.instalments import BUDGETS, Instalments, joined
from seenit.landmarks.pools import learn_pools
from seenit.landmarks.records import POOL_BOOK_BITS
from seenit.landmarks.terms import bag_of, expected_bag, mean_bags, terms_of
from seenit.media.photos import read_photo
from seenit.records.options import SearchOptions
from seenit.search.engine import recognise
from seenit.wire.header import digest_of

NEIGHBOUR = 3  # the weight of an unknown building in the same town: the commonest and hardest stranger
VERIFIED = 6  # the most that the verifier may add, or the fit would take its every match for certain
Shown = tuple[str | None, Path | U8]  # a label, and a picture of it


@dataclass(frozen=True, eq=False)
class Step:
    """What the server knows after an instalment."""

    measures: F64  # (suspects, measures)
    truth: int  # the right suspect, or -1
    n_photos: int
    weight: float

    def likelihood(self, weights: F64) -> float:
        """A little of it is set aside for wrong labels, or a few such photos would flatten the fit."""
        chances = softmax(np.append(doubt.odds_of(self.measures, self.n_photos, weights), 0))
        return (1 - doubt.MISLED) * chances[self.truth] + doubt.MISLED * (1 if self.truth < 0 else 0.1)


def steps_in(known: Sequence[Shown], local: Sequence[Shown], strangers: Sequence[Shown]) -> Iterator[Step]:
    model, labels = Model.shipped(), [label for label, _ in known]
    town = MemorySnapshot(model, [describe(read_photo(photo), model) for _, photo in known], labels=labels)
    codes, vocabulary = [each.codes for each in town.references(range(len(known)))], model.vocabulary
    bags = np.stack([expected_bag(Query.from_codes(each, vocabulary), vocabulary) for each in codes])
    landmarks = np.unique(labels, return_inverse=True)[1]
    book, _ = learn_pools(bags, landmarks, mean_bags(bags, landmarks), POOL_BOOK_BITS)
    for number, (label, photo) in enumerate([*local, *strangers]):
        weight = NEIGHBOUR if number < len(local) and label not in labels else 1
        terms = terms_of(whole := Query.from_photo(read_photo(photo), model), vocabulary)
        instalments = Instalments(
            whole, book.worth(bag_of(terms, vocabulary))[terms].sum(1), vocabulary, digest_of(model, "local")
        )
        packets = [instalments.up_to(budget).tobytes() for budget in BUDGETS]
        for query in (joined(packets[: count + 1], model) for count in range(len(packets))):
            found = recognise(query, town, SearchOptions(top=doubt.SHORTLIST, unverified=True))
            views = [codes[hit.view] for hit in doubt.shortlist_of(found)]
            if suspects := doubt.suspects_of(query, found, views, model):
                names = [suspect.hits[0].label for suspect in suspects]
                truth = names.index(label) if label in names else -1
                yield Step(np.array([suspect.measures for suspect in suspects]), truth, len(known), weight)


def towns(data: Path, rng: np.random.Generator) -> Iterator[tuple[list[Shown], ...]]:
    """Yield the photos that a town has, those taken in it that ask, and those from elsewhere."""

    def shown(name: str, part: str = "refs") -> list[Shown]:
        return [(photo.label, photo.path) for photo in photo_set(data, name, part)]

    def some(photos: Sequence[Shown], count: int) -> list[Shown]:
        return [photos[row] for row in rng.choice(len(photos), count, replace=False)]

    def split(photos: Sequence[Shown], fold: int) -> tuple[list[Shown], list[Shown]]:
        folds = folds_of(np.unique([label for label, _ in photos], return_inverse=True)[1])
        kept, held = (
            [photos[row] for row in np.flatnonzero(rows)] for rows in (folds != fold, folds == fold)
        )
        return kept, held

    stockholm, delft, streets = shown("stockholm"), shown("delft"), shown("streets")
    strangers: list[Shown] = [(None, path) for path in sorted((data / "training").rglob("*.jpg"))]
    for fold, size in zip(range(FOLDS), (8, 20, 40), strict=True):
        kept, held = split(delft, fold)
        yield kept, held, some(strangers, 50) + some(stockholm, 20)
        kept, held = split(stockholm, fold)
        names = rng.permutation(sorted({label for label, _ in stockholm}))[:size]
        for label, path in [each for each in held if each[0] in names]:
            grey = read_photo(path).grey
            held += [(label, view) for view in views_of(grey, grey, rng)[:2]]
        yield [each for each in kept if each[0] in names], held, some(strangers, 60) + some(delft, 20)
    yield streets, shown("streets", "queries"), some(strangers, 80) + some(stockholm, 20)
    yield streets[:12], shown("streets", "queries"), some(strangers, 40)


def main() -> None:
    data = arguments(__doc__).parse_args().data
    use_one_thread()
    steps = [step for town in towns(data, np.random.default_rng(0)) for step in steps_in(*town)]
    shares, bounds = [step.weight for step in steps], [(None, None)] * 3 + [(0, VERIFIED)]

    def loss(weights: F64) -> float:
        return -np.average([np.log(step.likelihood(weights)) for step in steps], weights=shares)

    rows = {"fitted": minimize(loss, doubt.WEIGHTS, bounds=bounds).x, "shipped": np.array(doubt.WEIGHTS)}
    print_table(["", "Weights", "Loss"], [[name, w.round(2), f"{loss(w):.4f}"] for name, w in rows.items()])


if __name__ == "__main__":
    main()
