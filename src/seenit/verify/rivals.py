"""Weighing a placement against the others in the same part of the query.

What several different items explain equally well is a template, and is evidence for none of them. Where
they explain it unequally, the cells say which is right. Two pictures of one thing also overlap, so nothing
here is a verdict: a fitted scorer weighs these measures, and is told whether labels set the items apart.
"""

from collections.abc import Sequence

import numpy as np

from seenit.features.geometry import local_affine
from seenit.jit.arrays import F32, F64, I64
from seenit.jit.kernels import kernel
from seenit.verify.comparison import CHANGED, MEAN, ON_THING, PEAK, PixelComparison, pool
from seenit.verify.evidence import PAIRS
from seenit.verify.match import Match
from seenit.verify.measures import AGAINST, EITHER, FOR, Measures

OVERLAP = 0.15  # of the smaller placement's agreement, from which two claim the same part of the query
_DUELS = 3  # the closest rivals are compared cell by cell
_NOBODY = -8.0  # the odds of a rival that does not exist

_DUEL: Measures = {  # of the worst duel
    "cosine_lead": FOR,
    **{
        f"{what}_{how}": direction
        for what in ("print", "colour", "change")
        for how, direction in (("lead", FOR), ("won", FOR), ("lost", AGAINST))
    },
    "both_changed": AGAINST,
}
RIVALS: Measures = {
    "odds": FOR,
    "labelled": EITHER,
    "own_share": FOR,  # of its agreement, which no rival has
    "own_evidence": FOR,
    "their_share": AGAINST,
    "crowd": AGAINST,
    "most_shared": AGAINST,
    "evidence_lead": FOR,
    "rival_evidence": AGAINST,
    "odds_lead": FOR,
    "rival_odds": EITHER,
    "friend_odds": FOR,  # another picture of the same item or label
    "lead_elsewhere": FOR,
    "friends": FOR,  # how many other pictures of it are placed, wherever they lie, if only faintly
    "crisp_change": AGAINST,  # where the rest agrees as only the same print does, blur excuses no difference
    "neither": AGAINST,  # a rival fails in the same place, and in another way: that is the telling part
    **_DUEL,
}
_N_RIVALS = len(RIVALS)
_CRISP = list(PAIRS).index("crisp_pairs")
_BOTH, _PRINT_WON, _PRINT_LOST = map(list(_DUEL).index, ("both_changed", "print_won", "print_lost"))
_DIRECTIONS = np.array(list(_DUEL.values()), np.float32)
# A duel's planes are a loss, a gain and their difference for each of three errors, and then these:
_BOTH_CHANGED, _ON_BOTH, _ON_EITHER = 9, 10, 11
_TABLE = np.array(
    [
        *(
            (how, 3 * error + plane, _ON_EITHER if error == CHANGED else _ON_BOTH)
            for error in range(3)
            for how, plane in ((MEAN, 2), (PEAK, 1), (PEAK, 0))
        ),
        (PEAK, _BOTH_CHANGED, _ON_EITHER),
    ]
)


def overlaps(matches: Sequence[Match]) -> F32:
    """Return the (N, N) agreement that each two placements have on the same query features."""
    return _overlaps(_spread_out(matches, [match.agreement for match in matches]))


def measure_rivals(
    matches: Sequence[Match], things: I64, labelled: Sequence[bool], wanted: Sequence[int]
) -> F32:
    """Return the `RIVALS` measures of the `wanted` matches. Those with equal `things` show one thing."""
    agreements = _spread_out(matches, [match.agreement for match in matches])
    cosines, shared = _spread_out(matches, [match.cosines for match in matches]), _overlaps(agreements)
    facts = np.array([(match.odds, match.evidence, match.kinship) for match in matches], np.float32)
    views = np.array([match.reference.view.id for match in matches])
    measures = np.empty((len(wanted), _N_RIVALS), np.float32)
    for row, own in enumerate(wanted):
        rivals = _measure_crowd(own, agreements, shared, facts, things, views, measures[row])
        measures[row, 1] = 1 if labelled[own] else 0
        worst, unlike = np.where(_DIRECTIONS > 0, 0.3, 0.0).astype(np.float32), 0.0
        for rank, rival in enumerate(rivals[np.argsort(-shared[own][rivals], kind="stable")[:_DUELS]]):
            weights = np.minimum(agreements[own], agreements[rival])
            duel = _fought(matches[own].comparison, matches[rival].comparison)
            duel[0] = weights @ (cosines[own] - cosines[rival]) / (weights.sum() + 2)
            worst = np.minimum(worst * _DIRECTIONS, duel * _DIRECTIONS) * _DIRECTIONS if rank else duel
            unlike = max(unlike, min(4 * duel[_BOTH] * min(duel[_PRINT_WON], duel[_PRINT_LOST]) ** 0.5, 1))
        comparison = matches[own].comparison
        changed = 0 if comparison is None else np.count_nonzero(comparison.errors[CHANGED] > 0.3)
        crisp_change = matches[own].measures[_CRISP] ** 4 * np.log1p(changed)
        measures[row, 14], measures[row, 15], measures[row, 16:] = crisp_change, crisp_change * unlike, worst
    return measures


def _fought(ours: PixelComparison | None, theirs: PixelComparison | None) -> F32:
    """Return the `_DUEL` measures that pixels give."""
    duel = np.zeros(len(_DIRECTIONS), np.float32)
    if ours is not None and theirs is not None:
        theirs_from_ours = np.linalg.inv(theirs.query_from_grid) @ ours.query_from_grid
        pool(_duel(ours.errors, theirs.errors, theirs_from_ours), _TABLE, duel[1:])
    return duel


def _spread_out(matches: Sequence[Match], values: Sequence[F32]) -> F32:
    """Return a row for each match, with a column for each query feature."""
    table = np.zeros((len(matches), max(match.query_rows[-1] for match in matches) + 1), np.float32)
    for row, match in enumerate(matches):
        table[row][match.query_rows] = values[row]
    return table


@kernel(fastmath=True)
def _overlaps(agreements: F32) -> F32:
    shared = np.empty((len(agreements), len(agreements)), np.float32)
    for a in range(len(agreements)):
        for b in range(a + 1):
            total = np.float32(0)
            for feature in range(agreements.shape[1]):
                total += min(agreements[a, feature], agreements[b, feature])
            shared[a, b] = shared[b, a] = total
    return shared


@kernel(fastmath=True)
def _measure_crowd(
    own: int, agreements: F32, shared: F32, facts: F32, things: I64, views: I64, measures: F32
) -> I64:
    """Write the measures that come before the duels. Return the rivals.

    `facts` are odds, evidence and kinship.
    """
    theirs, rivals = np.zeros(agreements.shape[1], np.float32), np.empty(len(facts), np.int64)
    (odds, evidence, _), total, count = facts[own], shared[own, own], 0
    crowd = friends = most_shared = rival_evidence = 0.0
    rival_odds = friend_odds = odds_elsewhere = _NOBODY
    for other in range(len(facts)):
        overlapping = shared[own, other] >= OVERLAP * min(total, shared[other, other])
        if things[other] == things[own]:
            if views[other] != views[own]:
                friends += 1 / (1 + np.exp(-facts[other, 2]))
            if overlapping and views[other] != views[own]:
                friend_odds = max(friend_odds, facts[other, 0])
        elif not overlapping:
            odds_elsewhere = max(odds_elsewhere, facts[other, 0])
        else:
            rivals[count], count = other, count + 1
            crowd, most_shared = crowd + shared[own, other], max(most_shared, shared[own, other])
            rival_odds, rival_evidence = (
                max(rival_odds, facts[other, 0]),
                max(rival_evidence, facts[other, 1]),
            )
            for feature in range(len(theirs)):
                theirs[feature] = max(theirs[feature], agreements[other, feature])
    ours_alone = theirs_alone = 0.0
    for feature in range(len(theirs)):
        ours_alone += max(agreements[own, feature] - theirs[feature], 0)
        theirs_alone += max(theirs[feature] - agreements[own, feature], 0)
    measures[0], measures[2], measures[3] = odds, ours_alone / total, evidence * ours_alone / total
    measures[4], measures[5], measures[6] = theirs_alone / total, min(crowd / total, 4), most_shared / total
    measures[7], measures[8] = np.log(evidence / max(rival_evidence, 1)), rival_evidence
    measures[9], measures[10] = odds - rival_odds, rival_odds
    measures[11], measures[12], measures[13] = friend_odds, odds - odds_elsewhere, friends
    return rivals[:count]


@kernel(fastmath=True)
def _duel(ours: F32, theirs: F32, theirs_from_ours: F64) -> F32:
    """Return, on our grid, where each of two comparisons has the larger errors."""
    planes = np.zeros((_ON_EITHER + 1, ours.shape[1], ours.shape[2]), np.float32)
    for row in range(ours.shape[1]):
        for column in range(ours.shape[2]):
            x, y, _, _, _, _ = local_affine(theirs_from_ours, column + 0.5, row + 0.5)
            if not (0 < x < theirs.shape[2] and 0 < y < theirs.shape[1]):
                continue
            a, b, cell = ours[:, row, column], theirs[:, int(y), int(x)], planes[:, row, column]
            if a[ON_THING] and b[ON_THING]:
                for error in range(3):
                    lead = b[error] - a[error]
                    cell[3 * error], cell[3 * error + 1], cell[3 * error + 2] = (
                        max(-lead, 0),
                        max(lead, 0),
                        lead,
                    )
                cell[_BOTH_CHANGED] = min(a[CHANGED], b[CHANGED])
                cell[_ON_BOTH], cell[_ON_EITHER] = (
                    min(a[ON_THING], b[ON_THING]),
                    max(a[ON_THING], b[ON_THING]),
                )
    return planes
