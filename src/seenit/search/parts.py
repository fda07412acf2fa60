"""When a part of a picture or page may speak for the whole."""

from collections.abc import Sequence

import numpy as np

from seenit.features.geometry import carry_points, corners_of
from seenit.media.photos import Box
from seenit.search.decide import Decision, decide
from seenit.verify.judge import Judge
from seenit.verify.match import Match

_SURE = 2.0  # odds from which a part stands by itself
_IN_VIEW = 0.8  # of each side of a picture, from which the query shows it whole


def decide_by_wholes(attempts: Sequence[Match], judge: Judge, region: Box) -> Decision:
    """Decide, but where the query's `region` shows a whole page, let no doubtful part of it stand in.

    One strip of a slide may hold only what the slide shares with others.
    """
    while True:
        decision = decide(attempts, judge)
        doubted = {each.reference.view.whole for each in decision.matches if _is_doubtful(each, region)}
        if not doubted:
            return decision
        attempts = [
            each
            for each in attempts
            if not (each.reference.view.region and each.reference.view.whole in doubted)
        ]


def _is_doubtful(match: Match, region: Box) -> bool:
    view = match.reference.view
    if not (view.region and view.picture_size) or match.odds >= _SURE:
        return False
    corners = carry_points(corners_of((0, 0, *view.picture_size)) - view.region[:2], match.query_from_item)
    seen = np.clip(corners, region[:2], np.add(region[:2], region[2:]))
    return bool((np.ptp(seen, axis=0) >= _IN_VIEW * np.ptp(corners, axis=0)).all())
