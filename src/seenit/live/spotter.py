"""What a device shows: cached views, verified against its pixels now and then, and followed in between."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.features.geometry import lie_on
from seenit.features.tracking import Flow
from seenit.jit.arrays import F32, Bool
from seenit.live.cache import Cache
from seenit.records.results import Hit
from seenit.search.decide import decide
from seenit.search.engine import hit_of
from seenit.search.finding import is_plausible
from seenit.verify.judge import judge_of
from seenit.verify.match import Match
from seenit.verify.verifier import Verifier

_POINTS = 32  # that carry an outline
_TRUST_S = 1.5  # how long an outline is followed without being verified again
_STILL_THERE = -4.0  # the odds that renew that trust
_SHARED = 2.0  # the kinship from which matched features are surely on a cached view
_LOCAL_CANDIDATES = 3
_EXPLAINED = 0.025  # of the frame's side: features this near a matched one belong to its item
_LOCAL_FEATURES = 300


@dataclass(frozen=True, eq=False)
class TrackedItem:
    """One item in view."""

    match: Match  # as last verified, but with the placement of the latest frame
    xy: F32  # (N, 2) matched points, there too
    query: Query  # the frame in which it was verified
    verified_s: float

    @property
    def view(self) -> int:
        return self.match.reference.view.id

    def moved(self, flow: Flow) -> "TrackedItem | None":
        if (surface := flow.surface()) is None:
            return None
        motion, following = surface
        match = replace(self.match, query_from_item=motion @ self.match.query_from_item)
        return replace(self, match=match, xy=flow.after[following])

    def repeats(self, other: "TrackedItem") -> bool:
        """Say whether the two are one thing in one place: the same item or label, and overlapping."""
        a, b = self.match.reference.view, other.match.reference.view
        same = a.item_id == b.item_id or (a.label is not None and a.label == b.label)
        return same and (other.holds_most(self.xy) or self.holds_most(other.xy))

    def holds_most(self, points: F32) -> bool:
        return bool(lie_on(points, self.match.query_from_item, self.match.reference.codes.size).mean() > 0.5)


class Spotter:
    def __init__(self, model: Model, cache: Cache) -> None:
        self._model, self._cache = model, cache
        self.tracks: list[TrackedItem] = []

    def points(self) -> list[F32]:
        return [track.xy for track in self.tracks]

    def follow(self, flows: Sequence[Flow]) -> bool:
        """Move each track by the flow of its `points`. Return false if any was lost."""
        moved = [track.moved(flow) for track, flow in zip(self.tracks, flows, strict=True)]
        self.tracks = [track for track in moved if track]
        return all(moved)

    def forget(self, views: Sequence[int]) -> None:
        self.tracks = [track for track in self.tracks if track.view not in views]

    def hits(self) -> tuple[Hit, ...]:
        return tuple(hit_of(track.match, track.query) for track in self.tracks)

    def look(self, query: Query, suggested: Iterable[int], time_s: float) -> Bool:
        """Verify what is followed, then look for the `suggested` and other cached views in what is left.

        Return which of the query's features the items in view explain.
        """
        verifier = Verifier(query, self._model, filmed=True)
        followed = dict.fromkeys(track.view for track in self.tracks if track.view in self._cache)
        attempts = [match for view in followed for match in verifier.verify(self._cache[view])]
        still_there = [match for match in attempts if _is_still_there(match, query, self.tracks)]
        rest = query[~_explained(query, [*still_there, *filter(is_plausible, attempts)])].best(
            _LOCAL_FEATURES
        )
        for view in dict.fromkeys([*suggested, *self._cache.candidates(rest, _LOCAL_CANDIDATES)]):
            if view in self._cache and view not in followed:
                attempts += verifier.verify(self._cache[view])
        standing = decide(attempts, judge_of(self._model), still_there).matches
        beaten = {match.reference.view.id for match in still_there} - {
            match.reference.view.id for match in standing
        }
        trusted = [t for t in self.tracks if time_s - t.verified_s < _TRUST_S and t.view not in beaten]
        self.tracks = []
        for track in [*(_track_of(match, query, time_s) for match in standing), *trusted]:
            if track.view in self._cache and not any(map(track.repeats, self.tracks)):
                self.tracks.append(track)
                self._cache.use(track.view)
        # What a cached view shares is no news to the collection, even if that view is only a relative.
        return _explained(query, [*standing, *(match for match in attempts if match.kinship > _SHARED)])


def _is_still_there(match: Match, query: Query, tracks: Sequence[TrackedItem]) -> bool:
    """A weak match stands if it lies where its view has been followed to, or labels would flicker."""
    xy, view = query.keypoints.xy[match.query_rows], match.reference.view.id
    expected = any(track.view == view and track.holds_most(xy) for track in tracks)
    return expected and match.is_related and match.odds > _STILL_THERE


def _track_of(match: Match, query: Query, time_s: float) -> TrackedItem:
    rows = match.query_rows[:: max(1, round(len(match.query_rows) / _POINTS))]
    return TrackedItem(match, query.keypoints.xy[rows], replace(query, pyramid=None, photo=None), time_s)


def _explained(query: Query, matches: Sequence[Match]) -> Bool:
    """Say which features lie beside a matched one. An outline would hide whatever lies on top of its item."""
    cells = (query.keypoints.xy / (_EXPLAINED * max(query.size))).astype(np.intp)
    grid = np.zeros((round(1 / _EXPLAINED) + 2,) * 2, np.uint8)
    for match in matches:
        grid[tuple(cells[match.query_rows].T)] = 1
    return cv2.dilate(grid, np.ones((3, 3), np.uint8))[tuple(cells.T)] > 0
