"""Answers a query from the parts of an index: chooses how to match, drops repeats, and judges the hits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seenit.errors import LimitError
from seenit.jit.arrays import F64, I64, Bool
from seenit.jit.kernels import kernel
from seenit.tracks.globe import metres_a_unit, on_plane
from seenit.tracks.hits import hits_of
from seenit.tracks.index import Part
from seenit.tracks.matching import Matches, Probe, match_by_route, match_by_time
from seenit.tracks.pruning import SLACK
from seenit.tracks.records import TrackOptions, TrackQuery, TrackResult, qualified
from seenit.tracks.sampling import bounds_of
from seenit.tracks.verdict import RIVAL_RANK, MotionEvidence, MotionJudge

WARP_FACTOR = 2.0  # where both kinds of match compete, a warped one counts as this many times as far
IN_STEP_HITS = 10  # matches in step compete for only this many of the top ranks
MAX_CAMERA_MAPS = 100_000


class Ranking(NamedTuple):
    """The best matches, nearest first, before they are given names."""

    matches: Matches
    parts: I64  # (H,) whose tracks each one numbers
    probes: dict[int, tuple[Probe, float]]  # for each part that was searched, see `_probe`


def search(parts: Sequence[Part], query: TrackQuery, options: TrackOptions) -> TrackResult:
    ranking = rank(parts, query, replace(options, top=RIVAL_RANK) if options.top < RIVAL_RANK else options)
    if not len(ranking.parts):
        return TrackResult((), query.name)
    judge, seen = MotionJudge(), evidence_of(parts, query, options, ranking)
    tolerance = float(judge.tolerance(seen))
    limit = tolerance if options.max_distance is None else float(options.max_distance)
    n_verified = int(ranking.matches.distances.searchsorted(limit, "right"))
    count = min(len(ranking.parts) if options.unverified else n_verified, options.top)
    return TrackResult(
        hits_of(parts, query, ranking.matches, ranking.parts, n_verified, count),
        query.name,
        verdict="match" if n_verified else "none",
        confidence=judge.confidence(seen, tolerance),
        max_distance=limit,
        nearest=seen.distance,
    )


def evidence_of(
    parts: Sequence[Part], query: TrackQuery, options: TrackOptions, ranking: Ranking
) -> MotionEvidence:
    """Measure the query against the recording of its nearest match."""
    part = parts[ranking.parts[0]]
    scale = part.scales[part.recordings[ranking.matches.tracks[0, 0]]]
    probe, unit = ranking.probes[int(ranking.parts[0])]
    by_route = bool(ranking.matches.warped[0])
    if by_route and _by_time(part, query, options):
        unit *= WARP_FACTOR  # which only ranks it, and must not hide a journey with a stop
    return MotionEvidence.of(ranking.matches.distances, probe, scale, unit, by_route)


def rank(parts: Sequence[Part], query: TrackQuery, options: TrackOptions) -> Ranking:
    found, probes, nearest = [], {}, np.empty(0)
    for number, part in enumerate(parts):
        if _is_comparable(part, query):
            probes[number] = _probe(part, query, options)
            found.append(_match_part(part, query, options, *probes[number], nearest))
            if number + 1 < len(parts):
                nearest = np.sort(np.concatenate([nearest, found[-1].distances]))
    matches = Matches.joined(found or [Matches.none(len(query.tracks))])
    best = matches.distances.argsort(kind="stable")[: options.top]
    owners = np.array(list(probes), np.int64).repeat([len(each.distances) for each in found])
    return Ranking(matches.take(best), owners[best], probes)


def _is_comparable(part: Part, query: TrackQuery) -> bool:
    together = query.n_objects == 1 or not part.layout.independent
    return together and part.layout.space.geographic == query.space.geographic


def _match_part(
    part: Part, query: TrackQuery, options: TrackOptions, probe: Probe, unit: float, nearest: F64
) -> Matches:
    """`nearest` has the distances that earlier parts gave, in order, which this one's have to beat."""
    probes = [probe, _backwards(probe)] if options.ignore_direction else [probe]
    by_time = _by_time(part, query, options)
    matches = Matches.joined([_match(each, part, by_time, options.top, nearest / unit) for each in probes])
    if query.stored_in is not None:
        matches = matches.take(np.flatnonzero(~_is_query_itself(matches, part, query)))
    matches = _without_repeats(matches, part, query.n_objects > 1)
    matches.distances[:] *= unit
    return matches


def _by_time(part: Part, query: TrackQuery, options: TrackOptions) -> bool:
    return query.space.timed and part.layout.space.timed and not options.ignore_speed


def _match(probe: Probe, part: Part, by_time: bool, top: int, nearest: F64) -> Matches:
    """Recordings are matched in step. Independent tracks are journeys, whose pauses should not count."""
    top = max(top, IN_STEP_HITS)
    count = 3 * top + 3  # a hit may also fill the cells before and after its own
    ceiling = _ceiling(nearest, top) if probe.prune else np.inf
    if not by_time:
        return match_by_route(probe, part, count, ceiling, paced=False)
    if not part.layout.independent:
        return match_by_time(probe, part, count)
    count = min(count, (top + 1) * part.most_cameras)
    warped = match_by_route(probe, part, count, ceiling / WARP_FACTOR, paced=True)
    warped.distances[:] *= WARP_FACTOR
    ceiling = min(_ceiling(np.sort(warped.distances), IN_STEP_HITS), _ceiling(nearest, IN_STEP_HITS))
    return Matches.joined([match_by_time(probe, part, IN_STEP_HITS + 1, ceiling), warped])


def _ceiling(distances: F64, top: int) -> float:
    """Return a distance past which nothing is among the `top`, even if one of those is the query itself."""
    return distances[top] * SLACK + 1e-9 if len(distances) > top else np.inf


def _probe(part: Part, query: TrackQuery, options: TrackOptions) -> tuple[Probe, float]:
    """Put the query in a part's coordinates. Also returns what one of their units is in the query's."""
    samples, unit = np.concatenate([track.samples for track in query.tracks], dtype=np.float64), 1.0
    bounds = bounds_of([len(track.samples) for track in query.tracks])
    if query.space.geographic:
        samples, unit = on_plane(samples, bounds, part.layout.edge), metres_a_unit(samples)
    elif query.space.frame_size and part.layout.space.frame_size:
        scale = np.divide(part.layout.space.frame_size, query.space.frame_size)
        samples, unit = samples * [1, *scale], 1 / math.sqrt(scale.prod())
    if query.fps_assumed and query.space.fps and part.layout.space.fps:
        samples[:, 0] *= query.space.fps / part.layout.space.fps
    samples -= part.origin
    samples[:, 0] -= samples[:, 0].min()
    objects = list(dict.fromkeys(track.object for track in query.tracks))
    cameras = list(dict.fromkeys(track.camera for track in query.tracks))
    allowed = _allowed_cameras(part, [""] * len(cameras) if options.any_camera else cameras)
    if len(options.recordings):
        allowed &= np.isin(part.camera_recordings, options.recordings)
    probe = Probe(
        samples,
        bounds,
        np.array([objects.index(track.object) for track in query.tracks]),
        np.array([cameras.index(track.camera) for track in query.tracks]),
        allowed,
        options.ignore_position,
        not options.exhaustive,
    )
    return probe, unit


def _allowed_cameras(part: Part, names: list[str]) -> Bool:
    """A name ties a camera to its namesake, in the recordings that have one. Elsewhere any camera may do."""
    allowed, free = np.ones((len(names), len(part.camera_names)), bool), 0
    for row, name in zip(allowed, names, strict=True):
        if name and (namesakes := part.camera_names == name).any():
            row[:] = namesakes | ~np.isin(part.camera_recordings, part.camera_recordings[namesakes])
        else:
            free += 1
    if math.perm(part.most_cameras, free) > MAX_CAMERA_MAPS:
        raise LimitError(
            f"There are too many ways to pair {free} unnamed cameras with {part.most_cameras} stored ones: "
            "name some of the query's cameras as the stored ones are named."
        )
    return allowed


def _backwards(probe: Probe) -> Probe:
    rows = np.concatenate(
        [np.arange(end - 1, start - 1, -1) for start, end in np.c_[probe.bounds[:-1], probe.bounds[1:]]]
    )
    samples = probe.samples[rows]
    samples[:, 0] = samples[:, 0].max() - samples[:, 0]
    return probe._replace(samples=samples)


def _is_query_itself(matches: Matches, part: Part, query: TrackQuery) -> Bool:
    """Tell which matches use an object of a query that was cut from the store, at the query's own time."""
    own = {
        (query.stored_in, track.object.removeprefix(qualified("", track.camera)), track.camera)
        for track in query.tracks
    }
    start_s, end_s = query.span_s
    tracks, places = np.unique(matches.tracks, return_inverse=True)
    names = [part.names[track] for track in tracks]
    is_own = np.array([(name.recording, name.object, name.camera) in own for name in names], bool)
    uses_own = np.isin(part.objects[tracks], part.objects[tracks[is_own]])[places].any(axis=1)
    return uses_own & (part.layout.independent | ((matches.starts_s <= end_s) & (matches.ends_s >= start_s)))


def _without_repeats(matches: Matches, part: Part, several_objects: bool) -> Matches:
    """Non-maximum suppression in time, within each scene. An independent object is one event."""
    scenes = (part.recordings if several_objects else part.objects)[matches.tracks[:, 0]]
    order = np.lexsort((matches.starts_s, matches.distances, scenes))
    kept = _first_of_overlaps(order, scenes, matches.starts_s, matches.ends_s, part.layout.independent)
    return matches.take(order[kept])


@kernel
def _first_of_overlaps(order: I64, scenes: I64, starts_s: F64, ends_s: F64, always: bool) -> Bool:
    kept = np.ones(len(order), np.bool_)
    for i in range(len(order)):
        ours, j = order[i], i - 1
        while j >= 0 and kept[i] and scenes[order[j]] == scenes[ours]:
            overlap = starts_s[ours] <= ends_s[order[j]] and starts_s[order[j]] <= ends_s[ours]
            kept[i] = not (kept[j] and (always or overlap))
            j -= 1
    return kept
