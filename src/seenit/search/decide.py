"""The third step of a search: hear the rivals of each placement, and give the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from seenit.features.geometry import carry_points, lie_on
from seenit.jit.arrays import F32, I64, Bool
from seenit.records.results import Verdict
from seenit.verify.judge import Judge
from seenit.verify.match import Match
from seenit.verify.rivals import measure_rivals, overlaps
from seenit.verify.things import is_keyframe, is_named, show_one_thing, things_of

# Odds are natural logarithms.
BAR = 0.25  # for a match: a chance of 56%, as a wrong answer costs more than none
HOPELESS = -5.0  # no rival's weakness makes up for less
_TIE = 0.7  # a rival within this of the leader cannot be ruled out
_FOLLOWER = 1.4  # for a further photo in a place that one explains already: it may be that thing, or its twin
_SURE = 3.0
_COPY = 1.0  # what a view's second placement needs by itself, or it may be a repeated pattern
_SILHOUETTE = 5.5  # evidence that the outlines of two plain things reach, whose pixels then agree too
_SAME_PART = 0.35  # of the smaller placement's agreement
_OVERLAID = 0.25  # of a placement's pairs, which put it at the place of another view of its item


@dataclass(frozen=True, eq=False)
class Decision:
    verdict: Verdict
    confidence: float
    matches: list[Match]  # best first, but each object of the query before a second item for any
    related: list[Match]  # one for each thing that shares a part, and is not it


def decide(attempts: Sequence[Match], judge: Judge, trusted: Sequence[Match] = ()) -> Decision:
    """Keep the placements whose odds pass the bar, and that no rival with another name beats.

    The `trusted` are known from elsewhere to be there, and need only beat their rivals.
    """
    heard = [match for match in attempts if match.is_related or match.odds > HOPELESS]
    if not heard:
        return Decision("none", 0.0, heard, heard)
    field, odds = _Field.of(heard), final_odds(heard, judge)
    order = sorted(range(len(heard)), key=lambda row: (-odds[row], heard[row].reference.view.id))
    final = [replace(heard[row], odds=float(odds[row])) for row in range(len(heard))]
    standing, n_tied = _standing(heard, odds, order, field, trusted)
    related = [final[row] for row in _related(heard, order, standing, field.things)]
    if not standing:
        return Decision("none", final[order[0]].chance, final[:0], related)
    standing = sorted(standing, key=lambda row: -final[row].score)
    best = field.things[standing[0]]
    confidence = max(final[row].chance for row in standing if field.things[row] == best) / n_tied
    matches = [final[row] for row in _one_for_each_place(final, standing, field)]
    return Decision("ambiguous" if n_tied > 1 else "match", confidence, matches, related)


@dataclass(frozen=True, eq=False)
class _Field:
    """How N placements stand to each other."""

    things: I64  # (N,)
    same_part: Annotated[Bool, 2]  # (N, N) two photos explain the same part of the query
    contest: Annotated[Bool, 2]  # and are of different things
    rivals: Annotated[Bool, 2]  # that both have names, so only one of them can be right

    @classmethod
    def of(cls, matches: Sequence[Match]) -> "_Field":
        views, shared = [match.reference.view for match in matches], overlaps(matches)
        things, own = things_of(views), np.diag(shared).copy()
        photos = np.array([not is_keyframe(view) for view in views])
        named = np.array([is_named(view) for view in views])
        same_part = shared >= _SAME_PART * np.minimum(own.reshape(-1, 1), own)
        same_part &= photos.reshape(-1, 1) & photos
        contest = same_part & (things.reshape(-1, 1) != things)
        return cls(things, same_part, contest, contest & named.reshape(-1, 1) & named)


def _standing(
    attempts: Sequence[Match], odds: F32, order: Sequence[int], field: _Field, trusted: Sequence[Match]
) -> tuple[list[int], int]:
    """Return the rows that stand, and the most names that are left to one part of the query."""
    standing: list[int] = []
    n_tied = 1
    for row in order:
        match = attempts[row]
        leaders = [other for other in standing if field.rivals[row, other]]
        if leaders:
            leader = attempts[leaders[0]]
            stands = odds[leaders[0]] - odds[row] < _TIE and match.odds > leader.odds - 3 * _TIE
            stands |= _is_grey_twin(match, leader)
        else:
            bar = _FOLLOWER if any(field.contest[row, other] for other in standing) else BAR
            stands = odds[row] >= bar or any(match is each for each in trusted)
        if stands and not any(_repeats(match, attempts[other]) for other in standing):
            standing.append(row)
            if leaders:
                tied = [field.things[other] for other in standing if field.rivals[leaders[0], other]]
                n_tied = max(n_tied, 1 + len(np.unique(np.array(tied))))
    return standing, n_tied


def _related(attempts: Sequence[Match], order: Sequence[int], standing: list[int], things: I64) -> list[int]:
    """Return the likeliest row of each thing that shares a part and does not stand, by evidence."""
    rows: list[int] = []
    for row in order:
        if attempts[row].is_related and all(things[other] != things[row] for other in standing + rows):
            rows.append(row)
    return sorted(rows, key=lambda row: -attempts[row].evidence)


def _one_for_each_place(matches: Sequence[Match], ranked: Sequence[int], field: _Field) -> list[int]:
    """Keep an item's best placement at each place. Further items there go last, to crowd out no object."""
    kept: list[int] = []
    leading: list[int] = []
    for row in ranked:
        if not any(
            _is_one_sighting(matches[row], matches[other], field.same_part[row, other]) for other in kept
        ):
            kept.append(row)
            if not any(_follows(matches, row, other, field) for other in leading):
                leading.append(row)
    return leading + [row for row in kept if row not in leading]


def _follows(matches: Sequence[Match], row: int, other: int, field: _Field) -> bool:
    if field.same_part[row, other]:
        return not field.rivals[row, other]
    return field.things[row] == field.things[other] and _is_overlaid(matches[row], matches[other])


def final_odds(attempts: Sequence[Match], judge: Judge) -> F32:
    """Return the odds that the query shows each placement's item, now that all the others are known.

    Keyframes have no rivals: a video shows one thing many times, well and badly, and each time is an answer.
    """
    odds = np.array([match.odds for match in attempts], np.float32)
    photos = [row for row, match in enumerate(attempts) if not is_keyframe(match.reference.view)]
    if hopeful := [at for at, row in enumerate(photos) if attempts[row].odds > HOPELESS]:
        for number, measures in enumerate(with_rivals([attempts[row] for row in photos], hopeful)):
            row = photos[hopeful[number]]
            match = attempts[row]
            most = match.evidence - _SILHOUETTE if match.sight == "pixels" else np.inf
            odds[row] = min(judge.odds(match.sight, measures, "among_rivals"), most)
    return odds


def with_rivals(attempts: Sequence[Match], rows: Sequence[int]) -> list[F32]:
    """Return all the measures of the attempts in `rows`."""
    views = [match.reference.view for match in attempts]
    rivals = measure_rivals(attempts, things_of(views), [is_named(view) for view in views], rows)
    return [np.concatenate((attempts[row].measures, rivals[at])) for at, row in enumerate(rows)]


def _is_grey_twin(a: Match, b: Match) -> bool:
    """A grey copy matches, and has no colours to get wrong. So it must not beat its original on that."""
    if a.comparison is None or b.comparison is None or min(a.odds, b.odds) < _SURE:
        return False
    return a.comparison.item_is_grey != b.comparison.item_is_grey


def _repeats(match: Match, better: Match) -> bool:
    """Say whether a placement is another face of a better one of its view, or an echo of it."""
    if match.reference.view.id != better.reference.view.id:
        return False
    return match.odds < _COPY or _share_on(match, better) > 0.5


def _is_one_sighting(match: Match, better: Match, same_part: bool) -> bool:
    """Say whether two views of an item, such as two photos or two tiles of a scan, lie at one place."""
    a, b = match.reference.view, better.reference.view
    if a.item_id != b.item_id or a.id == b.id or is_keyframe(a):
        return False
    if same_part:
        return True
    return show_one_thing(a, b) and _is_overlaid(match, better)


def _is_overlaid(a: Match, b: Match) -> bool:
    return not is_keyframe(a.reference.view) and max(_share_on(a, b), _share_on(b, a)) > _OVERLAID


def _share_on(match: Match, other: Match) -> float:
    """Return the share of a placement's pairs that lie on the whole picture of another."""
    xy = carry_points(match.reference.codes.keypoints.xy[match.item_rows], match.query_from_item)
    return float(lie_on(xy, other.query_from_picture, other.reference.picture_size).mean())
