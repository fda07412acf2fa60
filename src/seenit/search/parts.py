"""When a part of a picture or page may speak for the whole."""

from collections.abc import Sequence

from seenit.features.geometry import carry_points, corners_of
from seenit.jit.arrays import F64
from seenit.media.photos import Box
from seenit.records.results import StoredView
from seenit.search.decide import Decision, decide
from seenit.verify.judge import Judge
from seenit.verify.match import Match
from seenit.verify.things import show_one_thing

_SURE = 2.0  # odds from which a part stands by itself
_IN_VIEW = 0.8  # of each side of a picture, from which the query shows it whole


def decide_by_wholes(attempts: Sequence[Match], judge: Judge, region: Box) -> Decision:
    """Decide, but where the query's `region` shows a whole page, let no doubtful part of it stand in.

    One strip of a slide may hold only what the slide shares with others.
    """
    heard = list(attempts)
    while True:
        decision = decide(heard, judge)
        doubted = [match.reference.view for match in decision.matches if _is_doubtful(match, region)]
        if not doubted:
            return decision
        heard = [
            match for match in heard if not any(_is_beside(match.reference.view, part) for part in doubted)
        ]


def _is_beside(view: StoredView, part: StoredView) -> bool:
    """Say whether a view is a part of the same picture or page."""
    return view.region is not None and view.item_id == part.item_id and show_one_thing(view, part)


def _is_doubtful(match: Match, region: Box) -> bool:
    if match.reference.view.region is None or match.odds >= _SURE:
        return False
    width, height = match.reference.picture_size
    corners = carry_points(corners_of((0, 0, width, height)), match.query_from_picture)
    return _is_in_view(corners[:, 0], region[0], region[2]) and _is_in_view(
        corners[:, 1], region[1], region[3]
    )


def _is_in_view(places: F64, start: float, length: float) -> bool:
    seen = min(places.max(), start + length) - max(places.min(), start)
    return bool(seen >= _IN_VIEW * (places.max() - places.min()))
