"""What each of the judge's scorers learns from: marked placements, as they would be in many collections."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from seenit.codes.model import ModelPart
from seenit.search.decide import HOPELESS, with_rivals
from seenit.training.exams import FOOTAGE, MADE_UP
from seenit.training.network import Example, Scorer, calibrated, fit_network
from seenit.training.sitting import Marked, Sheet
from seenit.verify.evidence import N_PAIRS
from seenit.verify.judge import KINSHIP, SCORERS, score
from seenit.verify.verifier import WORTH_A_LOOK

_MADE_UP_WEIGHT = 700.0  # of all made-up questions together, in real ones
_FOOTAGE_WEIGHT = 1500.0  # as much as all the real photos, none of which is footage
_FOOTAGE_PRIOR = 0.5  # log-odds: relatives are rarer in footage than in these exams
_SMALL_SET = 100  # questions; those of a smaller set count up to half as much again
# What each other collection weighs, beside the whole one. An item is absent as often as present.
_UNLABELLED, _NO_RELATIVE = 0.5, 1.5
_FAMILY = 4.0  # made-up families are small, and a real one has many more members to be mistaken for
_ONLY_RELATIVE, _CLOSEST_ALONE = 0.3, 0.15  # an item with no relative stored is seldom asked about by one


def fit_scorers(sheets: Sequence[Sheet], rng: Generator) -> ModelPart:
    """Fit the kinship scorer, and the scorers of each sight that the sheets have."""
    weights = _weights_of(sheets)
    kin = [
        (each.match.measures[:N_PAIRS], bool(each.right), weights[sheet] * share)
        for sheet in sheets
        for each, share in _shares([replace(each, right=each.akin) for each in sheet.marked])
    ]
    scorers = {KINSHIP: fit_network(SCORERS[KINSHIP], kin, rng)}

    def fit(name: str, examples: Iterable[Example]) -> None:
        scorers[name] = fit_network(SCORERS[name], list(examples), rng)

    for sight in dict.fromkeys(sheet.sight for sheet in sheets):
        seen = [sheet for sheet in sheets if sheet.sight == sight]
        filmed = _weights_of([sheet for sheet in seen if not sheet.is_finer])
        fit(
            f"{sight}_in_footage",
            (each for sheet in filmed for each in _alone(_in_footage(sheet), filmed[sheet])),
        )
        scorers[f"{sight}_in_footage"][2][-1] += _FOOTAGE_PRIOR
        seen = [sheet for sheet in seen if sheet.kind != FOOTAGE]
        fit(sight, (each for sheet in seen for each in _alone(sheet.marked, weights[sheet])))
        marks = {sheet: weighed(sheet, scorers[KINSHIP], scorers[sight]) for sheet in seen}
        name = f"{sight}_among_rivals"
        collections = (
            (each, weights[sheet] * share)
            for sheet in seen
            for each, share in _collections(marks[sheet], sheet)
        )
        fit(name, (example for each in collections for example in _among_rivals(*each)))
        real = [sheet for sheet in seen if sheet.kind != MADE_UP] or seen
        answers = (
            _answer(each, scorers[name])
            for sheet in real
            for each in (marks[sheet], _absent(marks[sheet], sheet))
        )
        scorers[name] = calibrated(scorers[name], [answer for answer in answers if answer])
    return {
        f"{name}.{array}": values
        for name, scorer in scorers.items()
        for array, values in zip(("scaling", "hidden", "output"), scorer, strict=True)
    }


def _weights_of(sheets: Sequence[Sheet]) -> dict[Sheet, float]:
    counts = Counter((sheet.kind, sheet.sight) for sheet in sheets)
    return {sheet: _weight_of(sheet.kind, counts[sheet.kind, sheet.sight]) for sheet in sheets}


def _weight_of(kind: str, n_questions: int) -> float:
    if kind in (MADE_UP, FOOTAGE):
        return (_MADE_UP_WEIGHT if kind == MADE_UP else _FOOTAGE_WEIGHT) / n_questions
    return min(max(_SMALL_SET / n_questions, 1), 1.5)


def _alone(marked: Sequence[Marked], weight: float) -> Iterator[Example]:
    return ((each.match.measures, bool(each.right), weight * share) for each, share in _shares(marked))


def _in_footage(sheet: Sheet) -> list[Marked]:
    """In footage the same background is the same shot, so a placement that may be on one is left out."""
    return [each for each in sheet.marked if each.right or each.akin is not None]


def _absent(marked: Sequence[Marked], sheet: Sheet) -> list[Marked]:
    return [each for each in marked if each.label not in sheet.answers]


def _answer(marked: Sequence[Marked], scorer: Scorer) -> tuple[float, bool] | None:
    """Return the best odds among a question's placements and whether that one is right, if that is known."""
    rows = [row for row, each in enumerate(marked) if each.match.odds > HOPELESS]
    if not rows:
        return None
    odds = [score(measures, *scorer) for measures in with_rivals([each.match for each in marked], rows)]
    right = marked[rows[int(np.argmax(odds))]].right
    return None if right is None else (max(odds), right)


def weighed(sheet: Sheet, kinship: Scorer, alone: Scorer) -> list[Marked]:
    """Return the placements that a search would go on to decide among, with their odds."""
    kept = []
    for each in sheet.marked:
        measures = each.match.measures
        match = replace(each.match, kinship=score(measures[:N_PAIRS], *kinship), odds=score(measures, *alone))
        if (match.kinship > WORTH_A_LOOK or sheet.sight == "pairs") and (
            match.is_related or match.odds > HOPELESS
        ):
            kept.append(replace(each, match=match))
    return kept


def _collections(marked: list[Marked], sheet: Sheet) -> Iterator[tuple[list[Marked], float]]:
    """Yield what the question would meet in other collections, each with its weight."""
    absent = _absent(marked, sheet)
    n_relatives = len({each.label for each in absent if each.akin})
    for kept, weight in (
        (marked, 1.0),
        (absent, _ONLY_RELATIVE if n_relatives == 1 else _FAMILY if n_relatives > 2 else 1.0),
    ):
        yield kept, weight
        yield [unlabelled(each) for each in kept], weight * _UNLABELLED
    yield [each for each in marked if each.label in sheet.answers], _NO_RELATIVE
    if absent:
        closest = max(absent, key=lambda each: each.match.evidence).match.reference.view.item_id
        yield [each for each in absent if each.match.reference.view.item_id == closest], _CLOSEST_ALONE


def unlabelled(marked: Marked) -> Marked:
    """Without labels, each picture of the right thing is an answer, unless it was placed by chance."""
    match, view = marked.match, marked.match.reference.view
    right = marked.right and (match.kinship > 1 or None)
    match = replace(match, reference=replace(match.reference, view=replace(view, label=None)))
    return replace(marked, match=match, label=str(view.id), right=right)


def _among_rivals(marked: list[Marked], weight: float) -> Iterator[Example]:
    shares = {marked.index(each): share for each, share in _shares(marked) if each.match.odds > HOPELESS}
    if shares:
        for row, measures in zip(
            shares, with_rivals([each.match for each in marked], list(shares)), strict=True
        ):
            yield measures, bool(marked[row].right), weight * shares[row]


def _shares(marked: Sequence[Marked]) -> Iterator[tuple[Marked, float]]:
    """Weigh the placements of one question, so that it counts about the same however many it has.

    A right label needs only its best placements to pass. A much weaker one may be chance, and is left out.
    """
    wrong = np.array([each.match.evidence for each in marked if each.right is False])
    right: dict[str | None, list[Marked]] = defaultdict(list)
    for each in marked:
        if each.right:
            right[each.label].append(each)
        elif each.right is False:
            yield each, float((wrong >= each.match.evidence / 2).sum()) ** -0.7
    for placements in right.values():
        squares = np.array([each.match.evidence for each in placements]) ** 2
        for each, square in zip(placements, squares, strict=True):
            if square >= squares.max() / 8:
                yield each, square / squares.sum()
