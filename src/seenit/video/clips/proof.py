"""Whether pictures that are alike are the same footage.

Likeness proves only the scene. The footage is the same if it also changes in the same way: things move alike
once the camera's motion is taken out, or the camera takes the same path. A set, a logo, a caption and a black
frame never change, so they count for nothing. Distances are pixels of a filmstrip. A proof of 1 is enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import cv2
import numpy as np

from seenit.jit.arrays import F64, Bool
from seenit.video.clips.reels import ScaledReel, Strip
from seenit.video.clips.registering import Registration, register, resampled
from seenit.video.clips.timing import ALIKE, carried, landmarks_of

_LAG = 2  # pictures between the two ends of a change
_LONGEST_S = 0.3, 0.75  # that one change stands for: in a filmstrip, and between keyframes
_CUT = 3.5  # times as much as another change, if it agrees: one cut places a still picture
_COVERED = 0.5  # the squared difference at which, if it stays, something lies over the picture
_BANDS = 0.27  # of the frame's height, at its top and bottom, where even what moves may be a caption
_NOISE, _NOISE_OF_MOTION = 0.002, 0.02  # mean squared changes that mean nothing
_STILL, _MOVING = 0.2, 0.55  # how far a fixed camera may seem to move in one change, and a moving one does

# The correlation that changes must exceed to count. Noise lowers it for faint changes even in the same
# footage, and a moving camera raises it even in another take. In hours, some strong changes agree by chance.
_FAINT_BAR, _MOVING_BAR, _STRONG_BAR = 0.25, 0.55, 0.77
_ENOUGH_S = 0.14  # of correlation above the bar
_CONTRADICTING = 0.12  # the mean shortfall from which no path of the camera makes up for it

_LEAST_TRAVEL = 0.4  # less may be large things that move before a fixed camera
_STEADIER, _SMOOTHER = 20, 2.6  # times by which the camera's path must exceed the warp's, and its jolts
_WAVERING = 0.15  # the most by which the warp changes in a step, if it follows a smooth path
_PEAK = 0.08  # of misfit


class Pair(NamedTuple):
    """A picture of the filmstrip, and the frame of the query that shows it."""

    row: int
    column: int
    fit: Registration


def uncovered(scaled: ScaledReel, strip: Strip, pairs: Sequence[Pair]) -> Bool:
    """Mark the pixels that no caption or logo hides, on either side."""
    some = [(strip.texture(pair.row), pair) for pair in pairs[:: len(pairs) // 9 + 1]]
    errors = [own - scaled.resampled(pair.column, pair.fit.warp, own.shape) for own, pair in some]
    usual = np.sort([cv2.blur(np.nan_to_num(each) ** 2, (3, 3)) for each in errors], axis=0)[len(errors) // 3]
    return cv2.dilate((usual > _COVERED).view(np.uint8), np.ones((3, 3), np.uint8)) == 0


@dataclass(frozen=True, eq=False)
class ChangeSeries:
    """What happens on both sides from each of some pairs to a later one. There are N such changes."""

    seconds: F64  # (N,) of the video that each stands for
    weights: F64  # how far it is more than noise, from 0 to 1
    agreements: F64  # the correlation of the two sides, without the camera's motion
    bars: F64
    shifts: F64  # (N, 4, 2) how the video's camera moves; NaN across a cut
    slips: F64  # (N, 4, 2) how the warp does, which is how far the query's camera fails to follow
    lag: int

    @classmethod
    def of(cls, scaled: ScaledReel, strip: Strip, pairs: Sequence[Pair], clear: Bool) -> "ChangeSeries":
        lag, marks = 1 if strip.sparse else _LAG, landmarks_of(pairs[0].fit.warp)
        places = carried(marks, np.array([pair.fit.warp for pair in pairs])) * scaled.pixels
        changes = [
            _change(scaled, strip, a, b, clear, marks) for a, b in zip(pairs, pairs[lag:], strict=False)
        ]
        seconds = np.diff(strip.times[[pair.row for pair in pairs]])[: len(changes)].clip(
            max=_LONGEST_S[strip.sparse]
        )
        weights, agreements, bars = np.reshape([change[:3] for change in changes], (-1, 3)).T
        shifts = np.reshape([change[3] for change in changes], (-1, 4, 2))
        return cls(seconds, weights, agreements, bars, shifts, places[lag:] - places[:-lag], lag)

    @property
    def _following(self) -> F64:
        """How far the video's camera moves, and the query's with it, from 0 to 1."""
        moved, slipped = (np.square(np.nan_to_num(each)).mean((1, 2)) for each in (self.shifts, self.slips))
        return np.maximum(moved - 2 * slipped, 0) / (moved + _STILL**2)

    def best_run(self, at: int) -> tuple[int, int]:
        """Return the pairs round `at` in which changes agree. A jump cut within one scene ends them."""
        gains = self.weights * (self.agreements - 0.65 * self.bars) + 0.35 * self._following + 0.05
        totals, at = np.concatenate([[0], np.cumsum(gains)]), min(at, len(gains))
        low, high = int(totals[: at + 1].argmin()), at + int(totals[at:].argmax())
        return low + (low > 0), high + self.lag - (high < len(gains))

    def between(self, low: int, high: int) -> "ChangeSeries":
        """Return the changes among those pairs."""
        part = slice(low, max(high - self.lag, low))
        columns = {each.name: getattr(self, each.name)[part] for each in fields(self) if each.name != "lag"}
        return ChangeSeries(**columns, lag=self.lag)

    @property
    def _surplus_s(self) -> float:
        """Where the camera is followed, a shortfall is put down to the blur of its motion."""
        margins = self.agreements - self.bars
        margins = np.where(margins < 0, np.minimum(margins + self._following * self.bars, 0), margins)
        is_shared_cut = np.isnan(self.shifts).any((1, 2)) & (margins > 0) & (self.lag > 1)
        return float((self.weights * self.seconds) @ np.where(is_shared_cut, _CUT * margins, margins))

    @property
    def contradict(self) -> bool:
        """Whether things move for much of the time, and not alike."""
        return bool(self._surplus_s < -_CONTRADICTING * self.seconds.sum())

    @property
    def wobble(self) -> float:
        """How far the warp strays from its mean."""
        return _spread(np.cumsum(self.slips, axis=0) / self.lag)

    def proof(self, speed: float) -> float:
        """Another speed is one more thing that chance can fit, so it takes more."""
        octaves = abs(float(np.log2(speed)))
        enough_s = _ENOUGH_S * max(speed, 1) * (1 + octaves)
        return max(
            self._surplus_s / enough_s, 0.0 if self.contradict else self._by_camera / (1 + 0.6 * octaves), 0.0
        )

    @property
    def _by_camera(self) -> float:
        """A smooth pan must be followed very closely. Jolts are rarely the same twice, so less closely."""
        known = np.isfinite(self.shifts).all((1, 2))
        if self.lag == 1 and known.sum() >= 2:  # keyframes: the camera must reach the same places
            reach, slip = (
                float(np.linalg.norm(each[known], axis=2).mean()) for each in (self.shifts, self.slips)
            )
            return min(reach / (_STEADIER * slip + 1), _WAVERING / (2 * slip + 1e-6))
        if known.sum() < 4:
            return 0.0
        travel = _spread(np.cumsum(self.shifts[known], axis=0) / self.lag)
        # Registration wavers from frame to frame, whereas another take drifts away.
        path = np.cumsum(self.slips, axis=0) / self.lag
        drift = _spread((path[2:] + path[1:-1] + path[:-2]) / 3)
        jolts, slip = _spread(self.shifts[known]), float(np.sqrt(np.square(self.slips[known]).sum(2).mean()))
        pace = float(np.linalg.norm(self.shifts[known], axis=2).mean())
        by_path = min(travel / (_STEADIER * drift + 0.1), (_WAVERING + 0.04 * pace) / (slip + 1e-6))
        return min(max(by_path, jolts / (_SMOOTHER * slip + 0.04)), travel / _LEAST_TRAVEL)


def _spread(points: F64) -> float:
    """Return the root mean square distance of (N, P, 2) points from their P means."""
    return float(np.sqrt(points.var(0).sum(1).mean())) if len(points) else 0.0


def _change(
    scaled: ScaledReel, strip: Strip, early: Pair, late: Pair, clear: Bool, marks: F64
) -> tuple[float, float, float, F64]:
    before, after, shape = strip.texture(early.row), strip.texture(late.row), clear.shape
    camera = register(before, after, np.eye(3), reach=6)
    is_cut = camera.similarity < 0.8 * ALIKE
    warp = np.eye(3) if is_cut else camera.warp / camera.warp[2, 2]
    shift = (carried(marks, warp) - marks) * shape[::-1]
    moved = min(float(np.square(shift).mean()) / _MOVING**2, 1.0)
    back = 2 * np.linalg.inv(warp + np.eye(3))  # both meet halfway, so that interpolation blurs them alike
    stored = resampled(after, warp @ back, shape) - resampled(before, back, shape)
    asked = scaled.resampled(late.column, late.fit.warp @ warp @ back, shape)
    asked -= scaled.resampled(early.column, early.fit.warp @ back, shape)
    counted = clear.copy()
    if moved < 0.5:  # what stays different in the middle, and moves, is not a caption but someone else
        band = round(_BANDS * shape[0])
        counted[band:-band] = True
    counted &= np.isfinite(stored + asked)
    stored, asked = stored[counted], asked[counted]
    energies = float(stored @ stored) + 1e-6, float(asked @ asked) + 1e-6
    noise = (len(stored) + 1) * (_NOISE + _NOISE_OF_MOTION * min(float(np.square(shift).mean()), 0.5))
    energy = max(energies[0], energies[1] / 4)  # a copy is often noisier, so its changes count for less
    strength = energy / (energy + 10 * noise)
    bar = _FAINT_BAR + max(strength * (_STRONG_BAR - _FAINT_BAR), moved * (_MOVING_BAR - _FAINT_BAR))
    agreement = float(stored @ asked) / (energies[0] * energies[1]) ** 0.5
    return energy**2 / (energy**2 + noise**2), agreement, bar, shift * np.nan if is_cut else shift


def proof_by_keyframes(scaled: ScaledReel, strip: Strip, pairs: Sequence[Pair]) -> float:
    """Without a filmstrip, keyframes must fit much better at their times than half a second or more away."""
    reel, rises = scaled.reel, []
    for pair in pairs:
        times = reel.times[pair.column] + np.array([-1, -0.5, 0.5, 1])
        columns = reel.nearest(times[(times >= reel.times[0]) & (times < reel.end_s)])
        fits = [
            scaled.register(strip.texture(pair.row), column, pair.fit.warp, reach=4) for column in columns
        ]
        misfits = [fit.misfit for fit in fits if fit.similarity >= ALIKE]
        rises += [(min(misfits) - pair.fit.misfit) / (_PEAK + 0.3 * pair.fit.misfit)] if misfits else []
    return float(np.median(rises) * len(rises) / (len(rises) + 1)) if rises else 0.0
