"""Joins tracklets across crossings and hiding places, by motion, colour and size. The surest go first.

Time is counted in beats, so that the same settings suit people, cars and fish. A beat is how long the
scene's objects take to travel their own length: about a second for people.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from seenit.jit.arrays import F64, I64
from seenit.tracks.tracker.detection import ALONE, CENTRE, GIRTH, HEIGHT, LOOK, SIZE, TIME, Y
from seenit.tracks.tracker.shapes import UsualShape

_BEAT_S = 0.3, 1.0  # the least and the most
# Each round has a longest gap, a greatest cost, and the fewest detections of what it links.
_ROUNDS = (0.35, 2.0, 2), (0.7, 3.5, 3), (1.5, 5.0, 4), (3.0, 7.0, 4), (6.0, 9.0, 6), (2.0, 12.0, 6)
_VELOCITY_BEATS = 0.8  # of an end, to measure its velocity over
_LOOK_ROWS = 40  # and its look
_GROWTH = 0.2
_LEAST_SCATTER = 0.25  # of a look
_MISS, _WANDER, _SWERVE = (
    0.3,
    0.35,
    0.25,
)  # how far off a path may be: at once, for each beat, and of its length
_LOOK_WEIGHT = 4.0
_LEAVING = 3.0  # the cost of coming back after going out of the frame


class _Ends:
    """The first or the last moments of some tracks. Lengths are in pixels."""

    def __init__(
        self, tracks: list[F64], last: bool, beat_s: float, shape: UsualShape, frame: tuple[int, int]
    ) -> None:
        ends = [track[::-1] if last else track for track in tracks]
        self.time = np.array([end[0, TIME] for end in ends]) / beat_s
        motions = np.array([_motion(end, beat_s) for end in ends])
        self.place, self.velocity, self.known = motions[:, :2], motions[:, 2:4], motions[:, 4]
        usual = [end[:_LOOK_ROWS] for end in ends]
        self.look = np.array([np.average(end[:, LOOK], 0, 0.25 + end[:, ALONE]) for end in usual])
        self.seen = np.array([min(len(end) / 10, 1) for end in usual])
        girths = [np.median(end[:, GIRTH] / shape.height(end[:, Y] + end[:, HEIGHT] / 2)) for end in usual]
        self.bulk = np.log(girths) - np.log(shape.fill) / 2  # against the usual object's
        sizes = np.array([end[0, SIZE] for end in ends])
        self.side = shape.height(self.place[:, 1] + sizes[:, 1] / 2) * np.sqrt(shape.aspect)
        self.side *= np.exp(np.maximum(self.bulk, 0))
        self.at_edge = ((self.place - sizes / 2 < 2) | (self.place + sizes / 2 > np.subtract(frame, 2))).any(
            axis=1
        )


def link(tracks: list[F64], beat_s: float, shape: UsualShape, frame: tuple[int, int]) -> list[F64]:
    """Return the tracks that these tracklets make, in a frame of this width and height."""
    scatter = _scatter(tracks)
    for gap, most, fewest in _ROUNDS:
        if not (tracks := [track for track in tracks if len(track) >= fewest]):
            break
        tracks.sort(key=lambda track: track[0, TIME])
        ends, starts = (_Ends(tracks, last, beat_s, shape, frame) for last in (True, False))
        low, high = (np.searchsorted(starts.time, ends.time + after, "right") for after in (0, gap))
        earlier = np.repeat(np.arange(len(tracks)), high - low)
        later = np.concatenate([np.arange(*span) for span in zip(low, high, strict=True)])
        costs = _costs(ends, starts, earlier, later, scatter)
        tracks = _chained(tracks, earlier[costs < most], later[costs < most], costs[costs < most] - most)
    return tracks


def beat_of(tracks: list[F64]) -> float:
    """Return the seconds of a beat, given a scene's tracklets."""
    steps = [(track[4:], track[:-4]) for track in tracks if len(track) > 4]
    if not steps:
        return _BEAT_S[1]
    later, earlier = map(np.concatenate, zip(*steps, strict=True))
    lengths = np.hypot(*(later - earlier)[:, CENTRE].T) / later[:, SIZE].max(axis=1)
    pace = np.quantile(lengths / (later - earlier)[:, TIME], 0.7)  # above the median, as some stand still
    return float(np.clip(1 / (pace + 1e-6), *_BEAT_S))


def _motion(end: F64, beat_s: float) -> list[float]:
    """Return the place and velocity at the first row, and how well the velocity is known, from 0 to 1."""
    times = (end[:_LOOK_ROWS, TIME] - end[0, TIME]) / beat_s
    near = np.abs(times) <= _VELOCITY_BEATS
    times, places = times[near], end[:_LOOK_ROWS][near, CENTRE]
    spread = times - times.mean()
    velocity = spread @ places / (spread @ spread + 1e-3)
    return [
        *(places.mean(axis=0) - velocity * times.mean()),
        *velocity,
        np.ptp(times) / _VELOCITY_BEATS + 1e-3,
    ]


def _scatter(tracks: list[F64]) -> float:
    """Return how much the look of one object usually changes in this scene."""
    halves = (np.array_split(track[: 2 * _LOOK_ROWS, LOOK], 2) for track in tracks if len(track) >= 16)
    changes = [np.sqrt(np.mean((first.mean(axis=0) - second.mean(axis=0)) ** 2)) for first, second in halves]
    return max(float(np.median(changes)) if changes else 0, _LEAST_SCATTER)


def _costs(ends: _Ends, starts: _Ends, a: I64, b: I64, scatter: float) -> F64:
    """Return roughly minus the log-likelihood that each track `a` goes on as its `b`."""
    gap, side = starts.time[b] - ends.time[a], (ends.side[a] + starts.side[b]) / 2
    known = np.minimum(ends.known[a], starts.known[b])
    share = (ends.known[a] / (ends.known[a] + starts.known[b]))[:, None]
    velocity = share * ends.velocity[a] + (1 - share) * starts.velocity[b]
    speed = np.hypot(*velocity.T)
    miss = np.hypot(*(starts.place[b] - ends.place[a] - velocity * gap[:, None]).T)
    spread = side * (_MISS + _WANDER * gap) + _SWERVE * speed * gap
    turn = np.hypot(*(ends.velocity[a] - starts.velocity[b]).T) / (side * (0.8 + 0.5 * gap) + 0.3 * speed)
    unlike = np.mean((ends.look[a] - starts.look[b]) ** 2, axis=1) / scatter**2
    seen = np.minimum(ends.seen[a], starts.seen[b])
    growth = (ends.bulk[a] - starts.bulk[b]) / _GROWTH
    return (
        0.5 * (miss / spread) ** 2
        + 2 * np.log(spread / (side * _MISS))
        + 0.5 * known * turn**2
        + _LOOK_WEIGHT * (0.3 + 0.7 * seen) * np.log1p(unlike / 2)
        + np.log1p(0.5 * growth**2)
        + _LEAVING * (ends.at_edge[a] & starts.at_edge[b]) * np.minimum(gap, 2)
    )


def _chained(tracks: list[F64], earlier: I64, later: I64, costs: F64) -> list[F64]:
    """Choose the cheapest set of links, whose `costs` are below zero, and join the tracks along them."""
    count, each = len(tracks), np.arange(len(tracks))
    # Each track may also end, at no cost. The solver takes a zero for no edge, so all costs are shifted.
    graph = coo_array(
        (np.append(costs, np.zeros(count)) - 1, (np.append(earlier, each), np.append(later, each + count)))
    )
    following = min_weight_full_bipartite_matching(graph.tocsr())[1]
    chained = []
    for at in np.setdiff1d(each, following).tolist():
        chain = [at]
        while following[chain[-1]] < count:
            chain.append(following[chain[-1]])
        chained.append(np.concatenate([tracks[member] for member in chain]))
    return chained
