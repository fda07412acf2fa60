"""The chance that some features show each landmark, and whether more of them could change the answer."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.jit.arrays import F64
from seenit.landmarks.agreement import agreement
from seenit.landmarks.instalments import BUDGETS
from seenit.records.results import Hit, Result

SHORTLIST = 8  # photos that are compared with the features
# A multinomial logit on the measures of `_suspect`. `python -m benchmarks.landmark_doubt` fits it.
WEIGHTS = 4.66, 3.77, -1.86, 6.0
MISLED = 0.02  # the chance that good evidence misleads, as when a neighbour is in the picture
_FEWEST_PHOTOS = 16  # near a position, of the towns that the weights were fitted on
# For each of `BUDGETS`: the chance that names a landmark, and that below which more features hardly ever do.
# The bar starts higher, since a few features agree by luck more often, and more of them are cheap.
_SURE = 0.9, 0.9, 0.8, 0.8, 0.8, 0.8
_HOPELESS = 0.0, 0.0, 0.0, 0.002, 0.005, 1.0
_ENOUGH = 500  # bytes, from which the verifier's own bar will do
_PLAIN = 2.0  # agreement that the verifier can judge: if it finds only a shared part, the chances are even


@dataclass(frozen=True, eq=False)
class Suspect:
    """A label, or an item without one, that the features may show."""

    hits: list[Hit]  # its photos on the shortlist, best first
    measures: F64
    refuted: bool


def shortlist_of(found: Result) -> list[Hit]:
    """Return the best photos of a search that lists unverified ones too, each once."""
    firsts: dict[int | None, Hit] = {}
    for hit in found.hits[:SHORTLIST]:
        firsts.setdefault(hit.view, hit)
    return list(firsts.values())


def suspects_of(query: Query, found: Result, codes: Sequence[LocalCodes], model: Model) -> list[Suspect]:
    """Compare a query with the `codes` of the shortlist."""
    scored = zip(
        (agreement(query, each, model.vocabulary) for each in codes), shortlist_of(found), strict=True
    )
    groups: dict[Hashable, list[tuple[float, Hit]]] = {}
    for score, hit in sorted(scored, key=lambda pair: -pair[0]):
        groups.setdefault(_name_of(hit), []).append((score, hit))
    return [_suspect(group, len(query.vectors), found) for group in groups.values()]


def odds_of(measures: F64, n_photos: int, weights: Sequence[float] | F64 = WEIGHTS) -> F64:
    """Return suspects' log odds against an unknown building. The more photos, the more agree by luck."""
    return measures @ np.asarray(weights) - np.log(max(n_photos, _FEWEST_PHOTOS))


def verdict_on(found: Result, suspects: Sequence[Suspect], n_photos: int, budget: int) -> Result:
    """Name what is sure enough after `budget` bytes of features, among `n_photos` near the position."""
    bar, chances = _SURE[_step_of(budget)], _chances(suspects, n_photos)
    verified = tuple(hit for hit in found.hits if hit.verified)
    sure = [row for row in np.argsort(-chances, kind="stable") if chances[row] >= bar]
    names = {_name_of(suspects[row].hits[0]) for row in sure}
    best = float(chances.max(initial=0))
    if confirmed := tuple(hit for hit in verified if _name_of(hit) in names):
        return replace(found, verdict="match", confidence=best, hits=confirmed)
    if found.verdict == "match" and (found.confidence >= bar or budget >= _ENOUGH):  # even in a turned photo
        return replace(found, hits=verified)
    if sure:
        hits = (
            replace(hit, score=round(float(chances[row]), 4)) for row in sure for hit in suspects[row].hits
        )
        related = tuple(hit for hit in found.related if _name_of(hit) not in names)
        return replace(found, verdict="likely", confidence=best, hits=tuple(hits), related=related)
    if found.verdict == "ambiguous" and budget >= BUDGETS[-1]:
        return replace(found, hits=verified)
    return replace(found, verdict="none", confidence=max(best, found.confidence if verified else 0), hits=())


def is_open(chance: float, budget: int) -> bool:
    """Say whether more features may yet name what has this chance after `budget` bytes."""
    return chance >= _HOPELESS[_step_of(budget)]


def _step_of(budget: int) -> int:
    return max(0, sum(budget >= each for each in BUDGETS) - 1)


def _suspect(group: Sequence[tuple[float, Hit]], n_features: int, found: Result) -> Suspect:
    hits, best = [hit for _, hit in group], group[0][0]
    verified = found.confidence * any(hit.verified for hit in hits)
    related = _name_of(hits[0]) in map(_name_of, found.related)
    measures = 1, np.log(best + 0.1), np.log(max(n_features, 4) / 40), verified
    return Suspect(hits, np.array(measures), related and best >= _PLAIN)


def _chances(suspects: Sequence[Suspect], n_photos: int) -> F64:
    """Labels are each other's rivals. Photos without one may all show the same building."""
    if not suspects:
        return np.zeros(0)
    odds = np.exp(odds_of(np.array([suspect.measures for suspect in suspects]), n_photos))
    labelled = np.array([isinstance(_name_of(suspect.hits[0]), str) for suspect in suspects])
    chances = (1 - MISLED) * odds / (1 + np.where(labelled, odds[labelled].sum(), odds))
    return np.minimum(chances, [0.5 if suspect.refuted else 1 for suspect in suspects])


def _name_of(hit: Hit) -> str | int:
    """A video's label does not name the things in it."""
    return hit.id if hit.label is None or hit.best_s is not None else hit.label
