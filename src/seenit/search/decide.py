"""The third step of a search: which matches stand, and the verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seenit.records.results import Verdict
from seenit.verify.lookalikes import Resemblance
from seenit.verify.verifier import Match

Judge = Callable[[Match, Match], Resemblance]

_SAME_PART = 0.35  # of the smaller match's features, used by both
_CONTENDER = 0.5  # of the leader's evidence, from which a rival gets a closer look
_TIE = 0.75  # and from which it is named too, if that look settles nothing
_PARTIAL = 0.75  # coverage


@dataclass(frozen=True, eq=False)
class Decision:
    verdict: Verdict
    confidence: float
    matches: list[Match]  # best first


def decide(attempts: Sequence[Match], judge: Judge | None = None) -> Decision:
    """Keep the matches that are strong enough and that no rival beats. `judge` tells look-alikes apart.

    Rivals have different labels and claim the same part of the query.
    Videos and items without labels are never rivals.
    """
    pending = sorted((match for match in attempts if match.strength >= 1), key=_rank)
    standing: list[Match] = []
    n_tied = 1  # the most labels that are left to one part of the query
    while pending:
        claims = [match for match in pending if match is pending[0] or _rivals(match, pending[0])]
        winners = _settle(claims, judge)
        losers = [match for match in claims if match not in winners]
        pending = [match for match in pending if match not in claims and not _follows(match, losers, winners)]
        standing += winners
        n_tied = max(n_tied, len({match.reference.view.label for match in winners}))
    if not standing:
        return Decision(
            "none", _confidence(max((m.strength for m in attempts if m.strength < 1), default=0)), []
        )
    _order_unlabelled(standing, judge)
    n_claims = len({match.reference.view.label for match in standing if _rivals(match, standing[0])}) + 1
    confidence = _confidence(standing[0].strength) / max(n_claims, n_tied)
    return Decision("ambiguous" if n_tied > 1 else "match", confidence, standing)


def _rank(match: Match) -> tuple[float, int]:
    return -match.evidence, match.reference.view.id


def _confidence(strength: float) -> float:
    return strength**6 / (0.25 + strength**6) if strength >= 1 else 0.5 * strength**6


def _same_part(a: Match, b: Match) -> bool:
    shared = np.intersect1d(a.query_rows, b.query_rows, assume_unique=True)
    return len(shared) >= _SAME_PART * min(len(a.query_rows), len(b.query_rows))


def _rivals(a: Match, b: Match) -> bool:
    labels = a.reference.view.label, b.reference.view.label
    stills = a.reference.view.time_s is None and b.reference.view.time_s is None
    return stills and None not in labels and labels[0] != labels[1] and _same_part(a, b)


def _follows(match: Match, losers: Sequence[Match], winners: Sequence[Match]) -> bool:
    """Say whether `match` is another picture of a label that has just lost this part of the query."""
    label = match.reference.view.label
    return all(label != winner.reference.view.label for winner in winners) and any(
        label == loser.reference.view.label and _same_part(match, loser) for loser in losers
    )


def _settle(claims: list[Match], judge: Judge | None) -> list[Match]:
    """Return those of the rivals for one part of the query, best first, that cannot be ruled out."""
    leaders = claims[:1]
    templates: list[Match] = []
    for challenger in claims[1:]:
        leader = leaders[0]
        if challenger.evidence < _CONTENDER * claims[0].evidence:
            break
        same_label = challenger.reference.view.label == leader.reference.view.label
        resembles = "unclear" if same_label or judge is None else judge(leader, challenger)
        close = challenger.evidence >= _TIE * leader.evidence
        if resembles == "second" and challenger.coverage >= _TIE * leader.coverage:
            leaders = [challenger]
        elif resembles == "neither" and close and _only_template(leader, challenger):
            templates += [leader, challenger]
        elif same_label or (resembles != "first" and close):
            leaders.append(challenger)
    return [] if leaders[0] in templates else leaders


def _only_template(a: Match, b: Match) -> bool:
    """Say whether two designs match by the frame that they share, and by nothing else."""
    shared = np.intersect1d(a.query_rows, b.query_rows, assume_unique=True)
    return max(a.coverage, b.coverage) < _PARTIAL and len(shared) >= 0.7 * len(a.query_rows)


def _order_unlabelled(standing: list[Match], judge: Judge | None) -> None:
    """Look-alikes without labels both stand, but the right one should come first."""
    if judge is None or len(standing) < 2:
        return
    a, b = standing[:2]
    labels, stills = {a.reference.view.label, b.reference.view.label}, a.reference.view.time_s is None
    alike = b.evidence >= _TIE * a.evidence and min(a.coverage, b.coverage) >= _PARTIAL and _same_part(a, b)
    if None in labels and stills and alike and judge(a, b) == "second":
        standing[:2] = b, a
