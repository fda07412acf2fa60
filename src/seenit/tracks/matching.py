"""Matches a query with one part of the index, by time or by route."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seenit.errors import LimitError
from seenit.jit.arrays import F64, I64, Bool
from seenit.tracks import timed
from seenit.tracks.assignment import Grouping
from seenit.tracks.index import Part
from seenit.tracks.routes import Passes, nearest_passes, trace_path
from seenit.tracks.sampling import MAX_TICKS, find_runs
from seenit.tracks.windows import MIN_OVERLAP, cut_pieces

MAX_PIECES = 1024
PASSES_A_TRACK = 2048  # kept for each track of a query by route that has several
COMBINATIONS = 256  # of those, kept after each further track


class Probe(NamedTuple):
    """A query of T tracks, in the coordinates of one part."""

    samples: F64  # (N, 3), the earliest at time 0
    bounds: I64  # (T + 1,) into `samples`
    objects: I64  # (T,) numbered from 0
    cameras: I64  # (T,) numbered from 0
    allowed: Bool  # (query cameras, stored cameras): which may stand for which
    shiftable: bool
    prune: bool


class Matches(NamedTuple):
    """H candidates for hits."""

    distances: F64  # (H,)
    starts_s: F64  # (H,)
    ends_s: F64  # (H,)
    tracks: I64  # (H, T) the stored track for each of the query's
    warped: Bool  # (H,)

    @classmethod
    def none(cls, n_tracks: int) -> "Matches":
        return cls(
            np.empty(0), np.empty(0), np.empty(0), np.empty((0, n_tracks), np.int64), np.empty(0, bool)
        )

    @classmethod
    def joined(cls, several: "list[Matches]") -> "Matches":
        return several[0] if len(several) == 1 else cls(*map(np.concatenate, zip(*several, strict=True)))

    def take(self, rows: I64) -> "Matches":
        return Matches._make([column.take(rows, 0) for column in self])


def match_by_time(probe: Probe, part: Part, count: int, ceiling: float = np.inf) -> Matches:
    """Return up to `count` moments when stored objects were within `ceiling` of the query's, in step."""
    step_s, runs = part.layout.step_s, find_runs(probe.samples, probe.bounds)
    if len(runs) > MAX_PIECES + 1:
        raise LimitError(
            f"The query's tracks break into {len(runs) - 1:,} stretches, and the limit is {MAX_PIECES:,}."
        )
    times, ends = probe.samples[:, 0], runs.tolist()
    duration_s = max(times.item(end - 1) for end in ends[1:])
    longest_s = max(times.item(end - 1) - times.item(start) for start, end in pairwise(ends))
    if MIN_OVERLAP * longest_s / step_s > part.runs.longest + 2 or duration_s / step_s > 4 * MAX_TICKS:
        return Matches.none(len(probe.objects))
    pieces = cut_pieces(probe.samples, runs, step_s, part.runs.basis, probe.shiftable)
    firsts = runs.searchsorted(probe.bounds)  # each track's first piece
    tracks = np.arange(len(probe.objects)).repeat(firsts[1:] - firsts[:-1])
    weights = np.add.reduce(pieces.means[:, :, 0], 1, np.float64)
    weight = sum(weights.tolist())
    sizes = int(probe.objects.max()) + 1, len(probe.allowed)
    grouping = Grouping(
        probe.objects[tracks], probe.cameras[tracks], weights, probe.allowed, *sizes, probe.shiftable
    )
    scenes = part.by_object if grouping.n_objects == 1 else part.by_recording
    cell = 2**60 if part.layout.independent else round(duration_s / step_s) + 1
    found = timed.Found.empty(count, len(tracks), ceiling**2 * weight)
    timed.scan(pieces, grouping, part.runs, scenes, cell, probe.prune, found)
    timed.refine(pieces, grouping, part.runs, found)
    used = (found.runs[:, 0] >= 0).nonzero()[0]
    matched = found.runs.take(used, 0).take(firsts[:-1], 1)
    starts_s = part.zero_s[matched[:, 0]] + found.ticks[used] * step_s
    distances = np.sqrt(found.costs[used] / weight)
    return Matches(
        distances, starts_s, starts_s + duration_s, part.run_tracks[matched], np.zeros(len(matched), bool)
    )


def match_by_route(probe: Probe, part: Part, count: int, ceiling: float, paced: bool) -> Matches:
    """Return up to `count` times when stored objects took the query's routes. If `paced`, duration counts."""
    found = []
    if len(probe.objects) > 1:  # any of a track's passes may turn out to suit the other tracks'
        n_passes, ceiling = max(count, PASSES_A_TRACK), np.inf
    else:
        n_passes = count
    for track, camera in enumerate(probe.cameras):
        samples = probe.samples[probe.bounds[track] : probe.bounds[track + 1]]
        path = trace_path(samples, part.layout.route_step, paced, probe.shiftable)
        allowed = probe.allowed[camera][part.route_cameras]
        passes = Passes.empty(n_passes, path.points.shape[1], ceiling)
        found.append(nearest_passes(path, part.routes, allowed, part.layout.independent, probe.prune, passes))
    if len(found) == 1:
        costs, routes, spans, _, n_points = found[0]
        tracks = part.route_tracks[routes][:, None]
        starts_s, ends_s = spans.T.copy()
        return Matches(np.sqrt(costs / n_points), starts_s, ends_s, tracks, np.ones(len(costs), bool))
    costs, rows = _combine(probe, part, found, max(count, COMBINATIONS))
    chosen = [(passes, rows[:, track]) for track, passes in enumerate(found)]
    tracks = np.array([part.route_tracks[passes.routes[row]] for passes, row in chosen]).T
    spans = np.array([passes.spans[row] for passes, row in chosen])
    distances = np.sqrt(costs / sum(passes.n_points for passes in found))
    return Matches(
        distances, spans[..., 0].min(axis=0), spans[..., 1].max(axis=0), tracks, np.ones(len(costs), bool)
    )


def _combine(probe: Probe, part: Part, found: list[Passes], width: int) -> tuple[F64, I64]:
    """Pick one pass for each track of the query, by beam search. Returns costs, (H,), and passes, (H, T)."""
    costs, rows = found[0].costs, np.arange(len(found[0].costs))[:, None]
    for track in range(1, len(found)):
        # Only passes that overlap the first track's can join it, which leaves few pairs to look at closely.
        held, new = np.nonzero(_together(part, found[0], rows[:, 0], found[track]))
        rows = np.column_stack([rows[held], new])
        costs = costs[held] + found[track].costs[new]
        for earlier in range(track):
            costs += _pair_costs(probe, part, found, rows, earlier, track)
        best = np.argsort(costs, kind="stable")[: min(np.isfinite(costs).sum(), width)]
        costs, rows = costs[best], rows[best]
    return costs, rows


def _together(part: Part, first: Passes, rows: I64, other: Passes) -> Bool:
    """Tell which of the passes `rows`, and which of `other`, happen in one scene at overlapping times."""
    scenes = part.objects if part.layout.independent else part.recordings
    ours, theirs = (scenes[part.route_tracks[routes]] for routes in (first.routes[rows], other.routes))
    spans = first.spans[rows]
    return (
        (ours[:, None] == theirs) & (spans[:, :1] <= other.spans[:, 1]) & (spans[:, 1:] >= other.spans[:, 0])
    )


def _pair_costs(probe: Probe, part: Part, found: list[Passes], rows: I64, a: int, b: int) -> F64:
    """Cost the passes of tracks `a` and `b`: infinite unless objects and cameras map one to one."""
    ours, theirs = (part.route_tracks[found[track].routes[rows[:, track]]] for track in (a, b))
    same_camera = probe.cameras[a] == probe.cameras[b]
    fits = (part.objects[ours] == part.objects[theirs]) == (probe.objects[a] == probe.objects[b])
    fits &= (part.cameras[ours] == part.cameras[theirs]) == same_camera
    costs = np.where(fits, 0.0, np.inf)
    if probe.shiftable and same_camera:  # what sharing one shift costs, split over the pairs of tracks
        weight = sum(found[track].n_points for track in np.flatnonzero(probe.cameras == probe.cameras[a]))
        apart = ((found[a].shifts[rows[:, a]] - found[b].shifts[rows[:, b]]) ** 2).sum(axis=1)
        costs += apart * found[a].n_points * found[b].n_points / weight
    return costs
