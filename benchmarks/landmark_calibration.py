"""Fit the constants of `landmarks.boosting` and `landmarks.decoding`, by likelihood, beside the shipped ones.

Only reference photos, and strangers from `training`, are used. Regions are learned without some of them,
which then ask: warped for `stockholm`, whose photos of a building are much alike, and as they are for
`delft`. The line for words depends on the shipped firing constants, so run this again after changing those.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize

from benchmarks.common import arguments, photo_set, print_table, use_one_thread
from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.features.geometry import carry_points
from seenit.features.warps import random_view
from seenit.jit.arrays import F32, F64, I64, U8
from seenit.landmarks import boosting, decoding
from seenit.landmarks.pools import learn_pools
from seenit.landmarks.records import POOL_BOOK_BITS, WORD_BOOK_BITS
from seenit.landmarks.survey import groups_of
from seenit.landmarks.terms import bag_of, expected_bag, mean_bags, terms_of
from seenit.media.photos import read_photo
from seenit.wire.codebooks import WordBook

FOLDS, WARPS = 3, 3
REGION_SIZES = (4, 12, 25)
STRANGERS = 60  # other buildings that ask in each region, and as many unrelated photos
SURE = 0.9
UNKNOWN = -1  # in place of a landmark's number


@dataclass(frozen=True, eq=False)
class Trial:
    """A region of L landmarks, and what Q photos that it was not learned from make of its codebooks."""

    truth: I64  # (Q,)
    own: F32  # (known, C) candidate terms' weights in each known photo's landmark
    usual: F32  # (C,) and in the region
    floor: float  # the weight of any term
    fired: np.ndarray  # (known, C)
    words: F64  # (Q, L) raw evidence
    scores: F64  # (Q, pools)
    owners: I64

    @classmethod
    def of(cls, bags: F32, landmarks: I64, asking: F32, shown: I64) -> "Trial":
        names, numbers = np.unique(landmarks, return_inverse=True)
        truth = np.where(np.isin(shown, names), np.searchsorted(names, shown), UNKNOWN)
        means, known = mean_bags(bags, numbers), truth != UNKNOWN
        terms, capacity = boosting.candidate_terms(means), WordBook.capacity(WORD_BOOK_BITS, bags.shape[1])
        firing = (
            means[:, terms][truth[known]],
            means[:, terms].mean(0),
            means.mean(),
            asking[known][:, terms] > 0,
        )
        book, weights = boosting.learn_words(bags, numbers, means, capacity)
        words = np.array([decoding.word_evidence(bag[book.terms] > 0, weights, (1, 0)) for bag in asking])
        pools, owners = learn_pools(bags, numbers, means, POOL_BOOK_BITS)
        return cls(truth, *firing, words, pools.scores(asking), owners)

    def firing_loss(self, constants: F64) -> float:
        own, region, anywhere = constants
        clutter = region * self.usual + anywhere * self.floor
        chances = boosting.firing(self.own * (own / boosting.FIRING[0]), clutter)
        return -np.log(np.where(self.fired, chances, 1 - chances)).mean()

    def chances(self, form: str, line: F64) -> F64:
        """Return (Q, L + 1), the last being an unknown building's. `line` is followed by a trust."""
        if form == "words":
            evidence = line[0] * self.words + line[1]
        else:
            evidence = np.array([decoding.pool_evidence(each, self.owners, line[:2]) for each in self.scores])
        known = np.array([decoding.posterior([each], line[2:])[0] for each in evidence])
        return np.column_stack([known, 1 - known.sum(1)]).clip(1e-12)

    def loss(self, form: str, line: F64) -> float:
        """Strangers weigh as much as the decoder expects them to."""
        losses = -np.log(self.chances(form, line)[np.arange(len(self.truth)), self.truth])
        return np.dot(
            (losses[self.truth == UNKNOWN].mean(), losses[self.truth != UNKNOWN].mean()),
            (decoding.UNKNOWN, 1 - decoding.UNKNOWN),
        )


def upright_warp(grey: U8, times: int, rng: np.random.Generator) -> U8:
    """Warp so many `times`, and turn the result back to within a few degrees of upright."""
    centre, view_from_picture = np.array(grey.shape[::-1]) / 2, np.eye(3)
    for _ in range(times):
        grey, warp = random_view(grey, rng)
        view_from_picture = warp @ view_from_picture
    top, bottom = carry_points(centre + np.array([(0, 0), (0, 50)]), view_from_picture)
    turn = cv2.getRotationMatrix2D(centre, rng.normal(0, 6) - np.degrees(np.arctan2(*(bottom - top))), 1)
    return cv2.warpAffine(grey, turn, grey.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def views_of(grey: U8, other: U8, rng: np.random.Generator) -> list[U8]:
    """Return an easy view, a hard one, and a hard one that is partly hidden by an `other` picture."""
    views, hidden = [upright_warp(grey, times, rng) for times in (1, 2, 2)], int(0.4 * grey.shape[1])
    side = np.s_[:, :hidden] if rng.random() < 0.5 else np.s_[:, -hidden:]
    views[-1][side] = cv2.resize(other, grey.shape[::-1])[side]
    return views


def asking_bags(pictures: Sequence[U8 | Path]) -> F32:
    model = Model.shipped()
    queries = (Query.from_photo(read_photo(picture), model) for picture in pictures)
    return np.stack([bag_of(terms_of(query, model.vocabulary), model.vocabulary) for query in queries])


def references(data: Path, name: str) -> tuple[list[U8], F32, I64, I64]:
    """Return a set's pictures, their bags as a collection has them, their landmarks and their folds."""
    photos, model = photo_set(data, name, "refs"), Model.shipped()
    pictures, bags, vocabulary = [read_photo(photo.path).grey for photo in photos], [], model.vocabulary
    for query in (Query.from_photo(read_photo(picture), model) for picture in pictures):
        codes = LocalCodes.of(query.size, query.keypoints, query.vectors, vocabulary)
        bags.append(expected_bag(Query.from_codes(codes, vocabulary), vocabulary))
    landmarks = np.unique([photo.label for photo in photos], return_inverse=True)[1]
    return pictures, np.stack(bags), landmarks, folds_of(landmarks)


def folds_of(landmarks: I64) -> I64:
    folds = np.zeros_like(landmarks)
    for rows in groups_of(landmarks):  # in runs, since photos that follow each other are alike
        folds[rows] = np.arange(len(rows)) * FOLDS // len(rows)
    return folds


def trials(data: Path, rng: np.random.Generator) -> Iterator[Trial]:
    pictures, bags, landmarks, folds = references(data, "stockholm")
    others, *delft = references(data, "delft")
    views = (views_of(picture, others[rng.integers(len(others))], rng) for picture in pictures)
    warps, shown = np.vstack([asking_bags(each) for each in views]), landmarks.repeat(WARPS)
    unrelated = asking_bags(sorted((data / "training").rglob("*.jpg")))

    def trial(bags: F32, landmarks: I64, asking: F32, shown: I64) -> Trial:
        asking = np.vstack([asking, rng.choice(unrelated, STRANGERS, replace=False)])
        return Trial.of(bags, landmarks, asking, np.append(shown, [UNKNOWN] * STRANGERS))

    for size in REGION_SIZES:
        order = rng.permutation(landmarks.max() + 1)
        for number, names in enumerate(np.split(order[: len(order) // size * size], len(order) // size)):
            inside = np.isin(landmarks, names)
            for fold in range(FOLDS) if size > 4 else [number % FOLDS]:  # as many trials of each size, about
                strangers = rng.choice(np.flatnonzero(~inside.repeat(WARPS)), STRANGERS, replace=False)
                asking = np.append(np.flatnonzero((inside & (folds == fold)).repeat(WARPS)), strangers)
                kept = inside & (folds != fold)
                yield trial(bags[kept], landmarks[kept], warps[asking], shown[asking])
    (bags, landmarks, folds), plain = delft, asking_bags(others)
    for kept in (side for fold in range(FOLDS) for side in (folds != fold, folds == fold)):
        asking = np.vstack([plain[~kept], warps[rng.choice(len(warps), STRANGERS, replace=False)]])
        yield trial(bags[kept], landmarks[kept], asking, np.append(landmarks[~kept], [UNKNOWN] * STRANGERS))


def fitted(name: str, loss: Callable[[F64], float], shipped: Sequence[float], start: Sequence[float]) -> list:
    best = minimize(loss, start, method="Nelder-Mead", options={"xatol": 2e-3, "fatol": 1e-5})
    numbers = (", ".join(f"{value:.2f}" for value in values) for values in (best.x, shipped))
    return [name, *numbers, f"{best.fun:.4f}", f"{loss(np.array(shipped)):.4f}"]


def reliability(runs: Sequence[Trial], form: str, line: Sequence[float]) -> list[str]:
    chances = [run.chances(form, line)[:, :-1] for run in runs]
    confidence, answer = (np.concatenate([pick(each, 1) for each in chances]) for pick in (np.max, np.argmax))
    truth = np.concatenate([run.truth for run in runs])
    known, sure, right = truth != UNKNOWN, confidence >= SURE, answer == truth
    shares = right[known], confidence[known], sure[known], right[known & sure], sure[~known]
    return [form, *(f"{share.mean():.1%}" for share in shares)]


def main() -> None:
    data = arguments(__doc__).parse_args().data
    use_one_thread()
    runs = list(trials(data, np.random.default_rng(0)))
    lines = {"words": decoding.WORD_LINE, "pools": decoding.POOL_LINE}
    lines = {form: line + decoding.TRUST[form] for form, line in lines.items()}

    def mean_of(loss: Callable[..., float], *given: str) -> Callable[[F64], float]:
        return lambda constants: np.mean([loss(run, *given, constants) for run in runs])

    rows = [fitted("firing", mean_of(Trial.firing_loss), boosting.FIRING, (0.5, 0.5, 0.5))]
    rows += [fitted(form, mean_of(Trial.loss, form), line, line) for form, line in lines.items()]
    print_table(["Constants", "Fitted", "Shipped", "Loss, fitted", "Loss, shipped"], rows)
    header = ["Shipped", "Top-1", "Mean confidence", "90% sure", "Of those, right", "Strangers 90% sure"]
    print_table(header, [reliability(runs, form, line) for form, line in lines.items()])


if __name__ == "__main__":
    main()
