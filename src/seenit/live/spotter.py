"""The costly part of a device: it verifies what is followed, and looks for more in the rest of a frame.

Its source is what a search reads: a whole collection with thumbnails, or a cache that a server fills.
"""

from dataclasses import dataclass

import numpy as np

from seenit.codes.model import Model
from seenit.features.extract import MAX_FEATURES
from seenit.features.geometry import scaling
from seenit.features.surfaces import product
from seenit.index.snapshot import IndexSnapshot
from seenit.jit.arrays import Bool
from seenit.live.cache import Cache
from seenit.live.glances import Glance, glance_at
from seenit.live.spots import MAX_POINTS, Spotting
from seenit.live.windows import WINDOW_SIDE, FramePixels, Gaze, Window, head_on, is_hard, nearness
from seenit.search.attempts import is_promising
from seenit.search.decide import decide
from seenit.search.sightings import thing_corners, whole_placement
from seenit.verify.judge import judge_of
from seenit.verify.match import Match
from seenit.verify.verifier import Verifier
from seenit.wire.view_records import label_number

ViewSource = IndexSnapshot | Cache

_STILL_THERE = -4.0  # the odds that renew the trust in an outline
_OVERDUE_S = 0.55  # after which a thing that the whole frame does not confirm gets a window of its own
_RENEWALS = 2  # such windows in one look
_SHARED = 2.0  # the kinship from which matched features are surely on a view
_EXPLAINED = 0.04  # of a glance's side: features this near a matched one belong to its item
_REACH = 0.5  # and of the spread of its points, where few are matched
_VOTERS, _CLOSE_FEATURES = 500, 500
_CANDIDATES, _PATIENCE = 10, 3  # of a shortlist, and the strangers among them that are verified
_WORTH_VERIFYING = 2.0  # the least score in a shortlist
_SURE = 1.0  # the odds for a new label beside a rival, or in a window: a film has many chances to pass a bar


@dataclass(frozen=True, eq=False)
class Look:
    findings: list[Spotting]
    glances: list[Glance]  # of the whole frame, and perhaps a closer one at something unknown


class Spotter:
    gaze: Gaze
    related: list[Spotting]  # what the last look placed, whether or not it stood
    suggested: list[int]  # views to verify at the next look
    lead: Window | None  # the window in which they were suspected, if not the whole frame

    def __init__(self) -> None:
        related: list[Spotting] = []
        suggested: list[int] = []
        self.gaze, self.related, self.suggested, self.lead = Gaze(), related, suggested, None

    def look(
        self, frame: FramePixels, detail: FramePixels, followed: list[Spotting], source: ViewSource
    ) -> Look:
        """`frame` has at most 640 pixels a side. `detail` is the same frame, and may have more."""
        self.related, nothing = self.related[:0], followed[:0]
        everything = Window(scaling(frame.zoom, frame.zoom, 0.0, 0.0), 0.0)
        whole = glance_at(frame, frame.size, everything, MAX_FEATURES, False, source.model)
        findings = self._search(whole, followed, nothing, True, source)
        missed = [each for each in followed if not _is_among(each, findings)]
        for each in _worth_a_window(findings, missed, frame.zoom):
            glance = _closer(detail, Window(head_on(each, frame.zoom), 0.0), source.model)
            findings = self._search(glance, [each], nothing, False, source) + findings
        _cover(whole, findings, missed, frame.zoom)
        glances, window = [whole], self._next_window(frame, whole)
        if window is not None:
            close, known = _closer(detail, window, source.model), whole.xy[whole.explained]
            radius = 0.5 * _EXPLAINED * max(frame.size)
            close.explained[nearness(close.xy, known, np.ones(len(known), np.float32), radius) > 0] = True
            _cover(close, findings, missed, frame.zoom)
            self.suggested = [view for view in self.suggested if all(view != each.view for each in findings)]
            further = self._search(close, nothing, findings + missed, True, source)
            glances.append(close)
            for glance in glances:
                _cover(glance, further, further, frame.zoom)
            findings += further
        self.suggested, self.lead = self.suggested[:0], None
        return Look(findings, glances)

    def _next_window(self, frame: FramePixels, whole: Glance) -> Window | None:
        if self.lead is not None:
            return self.lead
        rows = np.flatnonzero(~whole.explained & (whole.contrasts > 0))
        weights = np.minimum(whole.contrasts[rows] / 2, 1.5) * (1 - 0.5 * whole.covered[rows])
        return self.gaze.next_window(frame, whole.xy[rows], weights.astype(np.float32))

    def _search(
        self,
        glance: Glance,
        followed: list[Spotting],
        shown: list[Spotting],
        widely: bool,
        source: ViewSource,
    ) -> list[Spotting]:
        """Verify the `followed` views and, if `widely`, others in what those leave unexplained.

        Anything new must beat what is `shown` already, as a window may hold a part that the two share.
        """
        verifier = Verifier(glance.query, source.model, source.thumbnail, filmed=True)
        tried: list[int] = []
        attempts: list[Match] = []
        for each in followed:
            attempts += _verify_once(verifier, each.view, tried, source)
        still_there = [
            m for m in attempts if _lies_as_followed(m, glance, followed) and m.odds > _STILL_THERE
        ]
        if widely:
            known = _beside(glance, still_there + [match for match in attempts if is_promising(match)])
            rest, strangers = glance.query[np.flatnonzero(~(known | glance.explained))[:_VOTERS]], 0
            for view in self.suggested:
                attempts += _verify_once(verifier, view, tried, source)
            for candidate in source.shortlist(rest, _CANDIDATES, tried):
                if candidate.score >= _WORTH_VERIFYING and strangers < _PATIENCE:
                    found = _verify_once(verifier, candidate.view_id, tried, source)
                    attempts += found
                    strangers += 0 if any(match.is_related for match in found) else 1
            if any(is_promising(match) for match in attempts):
                for each in shown:
                    if len(each.xy) and each.covers(glance.xy).any():
                        attempts += _verify_once(verifier, each.view, tried, source)
        self.related += [_spot_of(match, glance) for match in attempts if match.is_related]
        decision = decide(attempts, judge_of(source.model), still_there)
        is_doubtful = glance.is_close or decision.verdict == "ambiguous" or len(decision.related) > 0
        standing = [
            match
            for match in decision.matches
            if match.odds >= _SURE or not is_doubtful or _lies_as_followed(match, glance, followed)
        ]
        # What a known view shares is no news to the collection, even if that view is only a relative.
        glance.explained[_beside(glance, standing + [m for m in attempts if m.kinship > _SHARED])] = True
        findings = [_spot_of(match, glance) for match in standing]
        beaten = [_spot_of(match, glance) for match in still_there]
        views = [each.view for each in followed]
        return (
            [each.refuted() for each in beaten if not _is_among(each, findings)]
            + [each for each in findings if each.view in views]
            + [each for each in findings if each.view not in views]
        )


def _verify_once(verifier: Verifier, view: int, tried: list[int], source: ViewSource) -> list[Match]:
    if view in tried:
        return []
    tried.append(view)
    return verifier.verify(source.references([view])[0])


def _worth_a_window(findings: list[Spotting], missed: list[Spotting], zoom: float) -> list[Spotting]:
    """Return the things that the whole frame shows too poorly, those longest unconfirmed first."""
    overdue = [each for each in missed if each.age_s > _OVERDUE_S or is_hard(each, zoom)]
    order = np.argsort(np.array([-each.age_s for each in overdue], np.float64))
    hard = [each for each in findings if len(each.xy) and is_hard(each, zoom)]
    return ([overdue[row] for row in order] + hard)[:_RENEWALS]


def _closer(detail: FramePixels, window: Window, model: Model) -> Glance:
    pixels = detail.through(window.frame_from_window, WINDOW_SIDE, WINDOW_SIDE)
    return glance_at(pixels, detail.size, window, _CLOSE_FEATURES, True, model)


def _cover(glance: Glance, found: list[Spotting], missed: list[Spotting], zoom: float) -> None:
    """Where a thing is hardly matched, the features near its points are taken to be its own."""
    for at, each in enumerate(found + missed):
        if len(each.xy):
            inside = each.covers(glance.xy)
            glance.covered[inside] = True
            if at >= len(found) or is_hard(each, zoom):
                x, y, ones = each.xy[:, 0], each.xy[:, 1], np.ones(len(each.xy), np.float32)
                reach = _REACH * np.sqrt(x.var() + y.var()) + 4 * zoom
                glance.explained[inside & (nearness(glance.xy, each.xy, ones, reach) > 0)] = True


def _is_among(spot: Spotting, others: list[Spotting]) -> bool:
    return any(other.view == spot.view and (len(other.xy) == 0 or other.repeats(spot)) for other in others)


def _lies_as_followed(match: Match, glance: Glance, followed: list[Spotting]) -> bool:
    """A weak match stands if it lies where its view has been followed to, or labels would flicker."""
    view, xy = match.reference.view.id, glance.xy[match.query_rows]
    return match.is_related and any(each.view == view and each.holds_most(xy) for each in followed)


def _spot_of(match: Match, glance: Glance) -> Spotting:
    view, surest = match.reference.view, match.query_rows[np.argsort(-match.agreement)[: 2 * MAX_POINTS]]
    label = label_number(view) if view.uid is None and view.page is None else 0
    h = product(glance.window.frame_from_window, whole_placement(match, glance.query).copy())
    xy = glance.xy[surest[:: 1 + (len(surest) - 1) // MAX_POINTS].copy()]
    return Spotting(
        view.id, view.item_id, label, thing_corners(match), match.score, len(match.query_rows), 0.0, h, xy
    )


def _beside(glance: Glance, matches: list[Match]) -> Bool:
    """Say which features lie beside a matched one. An outline would hide whatever lies on top of its item."""
    xy, matched = glance.query.keypoints.xy.copy(), np.zeros(len(glance.xy), np.bool_)
    for match in matches:
        matched[match.query_rows] = True
    radius = _EXPLAINED * max(glance.query.size[0], glance.query.size[1])
    return nearness(xy, xy[matched], np.ones(len(xy), np.float32), radius) > 0
