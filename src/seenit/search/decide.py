"""The third step of a search: hear the rivals of each placement, and give the verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from seenit.features.geometry import carry_points, lie_on
from seenit.jit.arrays import F32, I64
from seenit.records.results import Verdict
from seenit.verify.judge import Judge
from seenit.verify.match import Match
from seenit.verify.rivals import measure_rivals, overlaps

# Odds are natural logarithms.
BAR = 0.25  # for a match: a chance of 56%, as a wrong answer costs more than none
HOPELESS = -5.0  # no rival's weakness makes up for less
_TIE = 0.7  # a rival within this of the leader cannot be ruled out
_FOLLOWER = 1.4  # for a further photo in a place that one explains already: it may be that thing, or its twin
_SURE = 3.0
_COPY = 1.0  # what a view's second placement needs by itself, or it may be a repeated pattern
_SILHOUETTE = 5.5  # evidence that the outlines of two plain things reach, whose pixels then agree too
_SAME_PART = 0.35  # of the smaller placement's agreement


@dataclass(frozen=True, eq=False)
class Decision:
    verdict: Verdict
    confidence: float
    matches: list[Match] = field(default_factory=list)  # best first
    related: list[Match] = field(default_factory=list)  # one for each thing that shares a part, and is not it


def decide(attempts: Sequence[Match], judge: Judge, trusted: Collection[Match] = ()) -> Decision:
    """Keep the placements whose odds pass the bar, and that no rival with another label beats.

    The `trusted` are known from elsewhere to be there, and need only beat their rivals.
    """
    attempts = [match for match in attempts if match.is_related or match.odds > HOPELESS]
    if not attempts:
        return Decision("none", 0.0)
    odds, things, shared = final_odds(attempts, judge), things_of(attempts), overlaps(attempts)
    same_part = shared >= _SAME_PART * np.minimum.outer(shared.diagonal(), shared.diagonal())
    named = np.array([_is_named(match) for match in attempts])
    photos = np.array([not _is_keyframe(match) for match in attempts])
    contest = same_part & (things[:, None] != things) & np.outer(photos, photos)
    rivals = contest & np.outer(named, named)
    order = sorted(range(len(attempts)), key=lambda row: (-odds[row], attempts[row].reference.view.id))
    standing: list[int] = []
    n_tied = 1  # the most labels that are left to one part of the query
    for row in order:
        leader = next((other for other in standing if rivals[row, other]), None)
        if leader is None:
            stands = (
                odds[row] >= (_FOLLOWER if contest[row, standing].any() else BAR) or attempts[row] in trusted
            )
        else:
            stands = odds[leader] - odds[row] < _TIE and attempts[row].odds > attempts[leader].odds - 3 * _TIE
            stands |= _is_grey_twin(attempts[row], attempts[leader])
        if stands and not any(_repeats(attempts[row], attempts[other]) for other in standing):
            standing.append(row)
            if leader is not None:
                n_tied = max(n_tied, 1 + len({things[other] for other in standing if rivals[leader, other]}))
    final = [replace(match, odds=each) for match, each in zip(attempts, odds.tolist(), strict=True)]
    others = {things[row]: final[row] for row in reversed(order) if attempts[row].is_related}
    related = [match for thing, match in others.items() if thing not in things[standing]]
    related.sort(key=lambda match: -match.evidence)
    if not standing:
        return Decision("none", final[order[0]].chance, [], related)
    standing.sort(key=lambda row: -final[row].score)
    confidence = max(final[row].chance for row in standing if things[row] == things[standing[0]]) / n_tied
    return Decision(
        "ambiguous" if n_tied > 1 else "match", confidence, [final[row] for row in standing], related
    )


def final_odds(attempts: Sequence[Match], judge: Judge) -> F32:
    """Return the odds that the query shows each placement's item, now that all the others are known.

    Keyframes have no rivals: a video shows one thing many times, well and badly, and each time is an answer.
    """
    odds = np.array([match.odds for match in attempts], np.float32)
    photos = [row for row, match in enumerate(attempts) if not _is_keyframe(match)]
    if hopeful := [at for at, row in enumerate(photos) if attempts[row].odds > HOPELESS]:
        for at, measures in zip(
            hopeful, with_rivals([attempts[row] for row in photos], hopeful), strict=True
        ):
            match = attempts[photos[at]]
            most = match.evidence - _SILHOUETTE if match.sight == "pixels" else np.inf
            odds[photos[at]] = min(judge.odds(f"{match.sight}_among_rivals", measures), most)
    return odds


def with_rivals(attempts: Sequence[Match], rows: Sequence[int]) -> list[F32]:
    """Return all the measures of the attempts in `rows`."""
    rivals = measure_rivals(attempts, things_of(attempts), [_is_named(match) for match in attempts], rows)
    return [np.concatenate([attempts[row].measures, more]) for row, more in zip(rows, rivals, strict=True)]


def things_of(attempts: Sequence[Match]) -> I64:
    """Return numbers that are equal for the pictures of one item, or of one label."""
    numbers: dict[str | int | None, int] = {}
    names = (
        match.reference.view.label if _is_named(match) else match.reference.view.item_id for match in attempts
    )
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def _is_keyframe(match: Match) -> bool:
    return match.reference.view.time_s is not None


def _is_named(match: Match) -> bool:
    """A video's label does not name the things in it."""
    return match.reference.view.label is not None and not _is_keyframe(match)


def _is_grey_twin(a: Match, b: Match) -> bool:
    """A grey copy matches, and has no colours to get wrong. So it must not beat its original on that."""
    if not (a.comparison and b.comparison) or min(a.odds, b.odds) < _SURE:
        return False
    return a.comparison.item_is_grey != b.comparison.item_is_grey


def _repeats(match: Match, better: Match) -> bool:
    """Say whether a placement is another face of a better one of its view, or an echo of it."""
    if match.reference.view.id != better.reference.view.id:
        return False
    codes = match.reference.codes
    xy = carry_points(codes.keypoints.xy[match.item_rows], match.query_from_item)
    return match.odds < _COPY or bool(lie_on(xy, better.query_from_item, codes.size).mean() > 0.5)
