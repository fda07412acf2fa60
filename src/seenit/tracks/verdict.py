"""Decides how near a stored motion must be to count as the query's, from the scale of both.

Every term is a length that the data gives, so the answer is the same in pixels, metres or shares of a frame.
"""

import math
from typing import NamedTuple

import numpy as np

from seenit.jit.arrays import F64, I64
from seenit.jit.kernels import kernel
from seenit.tracks.matching import Probe
from seenit.tracks.sampling import Scale

RIVAL_RANK = 3  # of the hit that stands for chance; the second may be a companion or a copy of the first
_LEAST_ROOM = 0.04  # of the size: on a busy route the rival is a match as well
_MOST_JITTER = 0.03  # of the scene: wider zigzags are the motion itself
_MOST_STRAYING = 0.4  # of the query's spread; an object that stands in its middle is one spread away
_LEAST_POINTS, _LEAST_SKETCH_POINTS = 6, 12  # of a track, to tell its jitter from its corners
_ROUNDING = 1e-5  # of the scene, as the index holds float32
_SUREST = 0.999


class MotionEvidence(NamedTuple):
    """What is known of a query and its nearest hits. Lengths are in the units of a hit's distance."""

    distance: float  # of the nearest hit
    rival: float  # of the hit at `RIVAL_RANK`, or infinity
    spread: float  # of the query's points about the middle of their track
    jitter: float  # the part of that which changes from one point to the next
    scene: float  # these two are the `Scale` of the nearest hit's recording
    stride: float
    n_points: int
    n_objects: int
    by_route: bool

    @classmethod
    def of(cls, distances: F64, probe: Probe, scale: Scale, unit: float, by_route: bool) -> "MotionEvidence":
        """`unit` is what one unit of `probe` and `scale` is in those of the `distances`."""
        least_points = _LEAST_SKETCH_POINTS if by_route else _LEAST_POINTS
        spread, jitter = _spread_and_jitter(probe.samples, probe.bounds, least_points)
        rival = float(distances[RIVAL_RANK - 1]) if len(distances) >= RIVAL_RANK else math.inf
        spread, jitter, scene, stride = (unit * length for length in (spread, jitter, *scale))
        counts = len(probe.samples), int(probe.objects.max()) + 1
        return cls(float(distances[0]), rival, spread, jitter, scene, stride, *counts, by_route)


class MotionJudge(NamedTuple):
    """The settings that `python -m benchmarks.tracks DATA --only verdicts --fit` fits."""

    in_step: float = 0.076  # the share of the size by which a motion may stray
    by_route: float = 0.065  # less, since warping hides what lies along the way
    scene_power: float = 0.4  # the size is a weighted geometric mean of the scene and the query's spread
    rival_power: float = 0.22
    company_power: float = 0.28  # the mean over several objects hides one that strays
    jitter_margin: float = 3.3  # for the error of an estimate from few points
    steepness: float = 7.6

    def tolerance(self, seen: MotionEvidence) -> float:
        """Return the distance at which a hit is as likely to be the query's motion as to be chance.

        The fields of `seen` may also be arrays, for many queries at once.
        """
        spread = (seen.spread**2 + seen.stride**2 + (_ROUNDING * seen.scene) ** 2) ** 0.5
        size = spread ** (1 - self.scene_power) * seen.scene**self.scene_power
        room = np.minimum(np.maximum(seen.rival / size, _LEAST_ROOM), 1) ** self.rival_power
        share = np.where(seen.by_route, self.by_route, self.in_step) / seen.n_objects**self.company_power
        straying = np.minimum(share * room * size, _MOST_STRAYING * spread)
        margin = 1 + self.jitter_margin / seen.n_points**0.5
        jitter = margin * np.minimum(seen.jitter, _MOST_JITTER * seen.scene)
        return (straying**2 + jitter**2 + (_ROUNDING * seen.scene) ** 2) ** 0.5

    def confidence(self, seen: MotionEvidence, tolerance: float) -> float:
        """Return the probability that the motion happened, if one in four of those asked for did."""
        log_odds = self.steepness * math.log(tolerance / max(seen.distance, _ROUNDING * tolerance))
        return min((1 + math.tanh(log_odds / 2)) / 2, _SUREST)


@kernel
def _spread_and_jitter(samples: F64, bounds: I64, least_points: int) -> tuple[float, float]:
    """Return two root mean squares over all points.

    Jitter is read from how far each point lies off the line between its neighbours. Under white noise the
    mean product of two such offsets in a row is minus the variance, while a bend makes it positive.
    """
    spread = jitter = 0.0
    for track in range(len(bounds) - 1):
        first, count = bounds[track], bounds[track + 1] - bounds[track]
        products = 0.0
        for axis in range(1, 3):
            mean = before = 0.0
            for i in range(first, first + count):
                mean += samples[i, axis] / count
            for i in range(first, first + count):
                spread += (samples[i, axis] - mean) ** 2
            for i in range(first + 1, first + count - 1):
                span_s = samples[i + 1, 0] - samples[i - 1, 0]
                share = (samples[i, 0] - samples[i - 1, 0]) / span_s if span_s > 0 else 0.5
                offset = samples[i, axis] - (1 - share) * samples[i - 1, axis] - share * samples[i + 1, axis]
                products, before = products + offset * before, offset
        if count >= least_points:
            jitter += count * max(-products, 0.0) / (count - 3)
    return math.sqrt(spread / len(samples)), math.sqrt(jitter / len(samples))
