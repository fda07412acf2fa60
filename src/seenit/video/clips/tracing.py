"""How far a line holds, and whether it proves anything.

Pictures that are alike prove only the scene. The footage is the same if it also changes in the same way:
things move alike once the camera's motion is taken out, or the camera takes the same path. A set, a logo, a
caption and a black frame never change, so they count for nothing.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from seenit.jit.arrays import F64, Bool
from seenit.video.clips.reels import ScaledReel, Strip
from seenit.video.clips.registering import Registration, register, resampled
from seenit.video.clips.timing import ALIKE, Line, carried, landmarks_of

SHORTEST_S = 0.9  # of the query
_WORSE = 0.3  # than the similarity where a trace starts, at which a picture no longer fits
_STRAY = 4.0  # pixels of a filmstrip by which the warp may jump, as in a shaking hand
_MISSES = 3  # pictures in a row; fewer may be a flash, or a cut that is timed a little wrong
_LAG = 2  # pictures between the two ends of a change
_COVERED = 0.5  # the squared difference at which, if it stays, something lies over the picture
_NOISE, _NOISE_OF_MOTION = 0.002, 0.02  # mean squared changes that mean nothing
_CAPTIONED = 0.08  # of the frame
_STILL = 0.2  # pixels of a filmstrip that a camera may seem to move
_AGREEING = 0.45  # the correlation of changes from which they speak for a line
_EDGE_S = 0.25  # a trace that comes this near to the query's start or end takes it in


@dataclass(frozen=True, eq=False)
class Trace:
    """A part of the query in which a line holds."""

    item_id: int
    line: Line
    start_s: float  # in the query
    end_s: float
    similarity: float
    misfit: float
    agreement: float  # how alike things move, from -1 to 1
    motion_s: float  # for how long they do so
    surplus_s: float
    travel: float  # how far the video's camera strays from its mean, in pixels of a filmstrip
    wobble: float  # and the warp
    jitter: float
    slip: float
    peak: float  # for keyframes alone: how much worse they fit at other times

    @property
    def proof(self) -> float:
        """Return how far it is shown to be the same footage. From 1 on it is."""
        if self.end_s - self.start_s < SHORTEST_S:
            return 0.0
        by_things = self.surplus_s / 0.15
        by_camera = max(self.jitter / (2.5 * self.slip + 0.03), self.travel / (20 * self.wobble + 0.3))
        return max(by_things, by_camera if not self.contradicted else 0.0, self.peak / 0.15, 0.0)

    @property
    def contradicted(self) -> bool:
        """Whether things move for much of the time, and not alike."""
        return self.surplus_s < -0.15 * (self.end_s - self.start_s)


@dataclass(frozen=True, eq=False)
class _Pair:
    row: int
    column: int
    fit: Registration


def trace(scaled: ScaledReel, strip: Strip, line: Line, from_s: float) -> Trace | None:
    """Follow a line both ways, but not back beyond `from_s` of the query."""
    reel, times, scaled = scaled.reel, line.in_query(strip.times), scaled.within_frame(line.warp)
    inside = np.flatnonzero((times > from_s - 0.03) & (times < reel.end_s - 0.01))
    if not len(inside):
        return None
    first = int(np.clip(strip.nearest(line.video_s), inside[0], inside[-1]))
    columns = reel.nearest(times)
    start = scaled.register(strip.texture(first), columns[first], line.warp)
    least = max(start.similarity - _WORSE, 0.9 * ALIKE)
    earlier = _follow(scaled, strip, columns, range(first - 1, inside[0] - 1, -1), line.warp, least)
    pairs = [
        *reversed(earlier),
        *_follow(scaled, strip, columns, range(first, inside[-1] + 1), line.warp, least),
    ]
    if not pairs:
        return None
    clear = _uncovered(scaled, strip, pairs)
    if clear.mean() < 1 - _CAPTIONED:  # which has pulled at the warps
        pairs = [
            replace(
                pair,
                fit=pair.fit._replace(
                    warp=scaled.register(clear * strip.texture(pair.row), pair.column, pair.fit.warp).warp
                ),
            )
            for pair in pairs
        ]
    changes = _Changes.of(scaled, strip, pairs, clear)
    low, high = changes.best_run(min(len(earlier), len(pairs) - 1)) if not strip.sparse else (0, len(pairs))
    pairs, changes = pairs[low:high], changes.between(low, high)
    if not pairs:
        return None
    spans = line.in_query(strip.spans)
    start_s, end_s = spans[pairs[0].row, 0], spans[pairs[-1].row, 1]
    if strip.sparse:
        start_s, end_s = _while_alike(scaled, strip, spans, pairs)
    # It reaches the query's edge if the next picture of the video lies beyond that.
    if pairs[0].row == inside[0] and start_s - from_s < _EDGE_S / min(line.speed, 1):
        start_s = max(from_s, spans[0, 0])
    if reel.end_s - end_s < _EDGE_S:
        end_s = min(reel.end_s, spans[-1, 1])
    marks = carried(landmarks_of(line.warp), np.array([pair.fit.warp for pair in pairs])) * scaled.pixels
    wobble, travel = changes.strays(marks)
    return Trace(
        strip.item_id,
        line,
        float(max(start_s, from_s)),
        float(min(end_s, reel.end_s)),
        float(np.median([pair.fit.similarity for pair in pairs])),
        float(np.median([pair.fit.misfit for pair in pairs])),
        *changes.summary(),
        travel if len(pairs) >= 4 else 0.0,
        wobble,
        *changes.unevenness(),
        _peak(scaled, strip, pairs) if strip.sparse else 0.0,
    )


def _follow(
    scaled: ScaledReel, strip: Strip, columns: np.ndarray, rows: range, warp: F64, least: float
) -> list[_Pair]:
    pairs: list[_Pair] = []
    marks, last, misses = landmarks_of(warp), warp, 0
    usual = carried(marks, warp)
    for row in rows:
        fit = scaled.register(strip.texture(row), columns[row], last, warp)
        seen = carried(marks, fit.warp)
        if fit.similarity >= least and np.abs((seen - usual) * scaled.pixels).max() < _STRAY:
            pairs.append(_Pair(row, columns[row], fit))
            last, misses, usual = fit.warp, 0, usual + 0.1 * (seen - usual)
        elif max(strip.texture(row).std(), scaled.texture(columns[row]).std()) > 0.25:  # else, both are plain
            misses += 1
            if misses >= (1 if strip.sparse else _MISSES):
                break
    return pairs


@dataclass(frozen=True, eq=False)
class _Changes:
    """What happens from each of N pairs to a later one, on both sides."""

    seconds: F64  # (N - lag,) of the video that each change stands for
    weights: F64  # how far it is more than noise, from 0 to 1
    agreements: F64
    bars: F64
    following: F64  # how far the video's camera moves, and the query's with it, from 0 to 1
    slips: F64  # the squared change of the warp
    shifts: F64  # (N - lag, 4, 2) the motion of the video's camera, in pixels; NaN across a cut
    lag: int

    @classmethod
    def of(cls, scaled: ScaledReel, strip: Strip, pairs: list[_Pair], clear: Bool) -> "_Changes":
        lag, own = 1 if strip.sparse else _LAG, [strip.texture(pair.row) for pair in pairs]
        shape = own[0].shape
        marks = landmarks_of(pairs[0].fit.warp)
        places = carried(marks, np.array([pair.fit.warp for pair in pairs])) * scaled.pixels
        rows, shifts = [], []
        for at, later in enumerate(pairs[lag:]):
            camera = register(own[at], own[at + lag], np.eye(3), reach=6)
            warp = camera.warp if camera.similarity >= 0.8 * ALIKE else np.eye(3)
            shift = (carried(marks, warp) - marks) * shape[::-1]
            shifts.append(shift if camera.similarity >= 0.8 * ALIKE else shift * np.nan)
            # Both meet halfway, so that interpolation blurs them alike.
            back = 2 * np.linalg.inv(warp / warp[2, 2] + np.eye(3))
            stored = resampled(own[at + lag], warp @ back, shape) - resampled(own[at], back, shape)
            asked = scaled.resampled(later.column, later.fit.warp @ warp @ back, shape)
            asked -= scaled.resampled(pairs[at].column, pairs[at].fit.warp @ back, shape)
            valid = clear & np.isfinite(stored + asked)
            stored, asked = stored[valid], asked[valid]
            energies = float(stored @ stored) + 1e-6, float(asked @ asked) + 1e-6
            noise = (len(stored) + 1) * (_NOISE + _NOISE_OF_MOTION * min(np.square(shift).mean(), 0.5))
            # A copy is often noisier than the video, so its changes must be larger to count alone.
            energy = max(energies[0], energies[1] / 4)
            seconds = min(strip.times[pairs[at + 1].row] - strip.times[pairs[at].row], 0.3)
            moved, slipped = np.square(shift).mean(), np.square(places[at + lag] - places[at]).mean()
            following = max(moved - 2 * slipped, 0) / (moved + _STILL**2)
            agreement = stored @ asked / np.sqrt(np.prod(energies))
            bar = 0.25 + 0.3 * max(energy / (energy + 8 * noise), min(moved / 0.3, 1))
            rows.append((seconds, energy**2 / (energy**2 + noise**2), agreement, bar, following, slipped))
        return cls(*np.reshape(rows, (-1, 6)).T, np.reshape(shifts, (-1, 4, 2)), lag)

    def best_run(self, at: int) -> tuple[int, int]:
        """Return the pairs round `at` in which changes agree. A jump cut within one scene ends them."""
        gains = self.weights * (self.agreements - 0.7 * self.bars) + 0.35 * self.following + 0.04
        totals, at = np.concatenate([[0], np.cumsum(gains)]), min(at, len(gains))
        low, high = int(totals[: at + 1].argmin()), at + int(totals[at:].argmax())
        return low + (low > 0), high + self.lag - (high < len(gains))

    def between(self, low: int, high: int) -> "_Changes":
        part = slice(low, max(high - self.lag, low))
        columns = (
            self.seconds,
            self.weights,
            self.agreements,
            self.bars,
            self.following,
            self.slips,
            self.shifts,
        )
        return _Changes(*(column[part] for column in columns), lag=self.lag)

    def summary(self) -> tuple[float, float]:
        """Return the mean agreement, and for how long there is any change to judge."""
        weights = self.weights * self.seconds
        return (
            float(weights @ self.agreements / (weights.sum() + 0.01)),
            float(weights.sum()),
            float(
                weights
                @ (self.agreements - self.bars * (1 - self.following * (self.agreements < self.bars))).clip(
                    max=np.maximum(self.agreements - self.bars, 0)
                )
            ),
        )

    def unevenness(self) -> tuple[float, float]:
        """Return how much the camera's motion changes from step to step, and how much the warp does."""
        known = np.isfinite(self.shifts).all((1, 2))
        if known.sum() < 4:
            return 0.0, 0.0
        shifts = self.shifts[known]
        return float(np.sqrt(np.square(shifts - shifts.mean(0)).mean())), float(
            np.sqrt(self.slips[known].mean())
        )

    def strays(self, marks: F64) -> tuple[float, float]:
        """Return how much the warp varies, and how much it would have if the query's camera stood still."""
        path = np.cumsum(np.nan_to_num(self.shifts), axis=0) / self.lag
        wobble, travel = (
            float(np.sqrt(each.var(0).sum(1).mean())) if len(each) else 0.0 for each in (marks, path)
        )
        return wobble, travel


def _uncovered(scaled: ScaledReel, strip: Strip, pairs: list[_Pair]) -> Bool:
    """Mark the pixels that no caption or logo hides, on either side."""
    some = [(strip.texture(pair.row), pair) for pair in pairs[:: len(pairs) // 9 + 1]]
    errors = np.nan_to_num(
        np.square([own - scaled.resampled(pair.column, pair.fit.warp, own.shape) for own, pair in some])
    )
    usual = np.sort([cv2.blur(each, (3, 3)) for each in errors], axis=0)[len(errors) // 3]
    return cv2.dilate((usual > _COVERED).view(np.uint8), np.ones((3, 3), np.uint8)) == 0


def _peak(scaled: ScaledReel, strip: Strip, pairs: list[_Pair]) -> float:
    """Return how much better keyframes fit at their times than half a second or more away."""
    reel, rises = scaled.reel, []
    for pair in pairs:
        time_s = reel.times[pair.column]
        others = [at for at in time_s + np.array([-1, -0.5, 0.5, 1]) if reel.times[0] <= at < reel.end_s]
        fits = [
            scaled.register(strip.texture(pair.row), int(reel.nearest(at)), pair.fit.warp, reach=4)
            for at in others
        ]
        misfits = [fit.misfit for fit in fits if fit.similarity >= ALIKE]
        rises += [min(misfits) - pair.fit.misfit] if misfits else []
    return float(np.median(rises) * len(rises) / (len(rises) + 1)) if rises else 0.0


def _while_alike(scaled: ScaledReel, strip: Strip, spans: F64, pairs: list[_Pair]) -> tuple[float, float]:
    """Extend the outer keyframes through the frames that show their scenes, as far as the next keyframe."""
    reel, ends = scaled.reel, []
    for pair, step in ((pairs[0], -1), (pairs[-1], 1)):
        beyond = int(np.clip(pair.row + step, 0, len(spans) - 1))
        low_s, high_s = sorted([*spans[pair.row], *spans[beyond]])[::3]
        column, warp, row = pair.column, pair.fit.warp, pair.row
        while 0 <= column + step < len(reel.times) and low_s <= reel.times[column + step] < high_s:
            fit = scaled.register(strip.texture(row), column + step, warp, reach=2)
            if fit.similarity < ALIKE and row != beyond:
                fit, row = (
                    scaled.register(strip.texture(beyond), column + step, pair.fit.warp, reach=8),
                    beyond,
                )
            if fit.similarity < ALIKE:
                break
            column, warp = column + step, fit.warp
        ends.append(column)
    return reel.times[ends[0]], reel.times[ends[1] + 1] if ends[1] + 1 < len(reel.times) else reel.end_s
