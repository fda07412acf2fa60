"""From one frame that resembles a stored scene to the line that ties the query's clock to the video's.

A moving camera makes time and place hard to tell apart: a later frame looks like an earlier one, shifted. So
each frame is registered freely with each picture of the filmstrip, and the line is chosen along which the
pictures fit best and the warp stays the same.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seenit.features.geometry import carry_points
from seenit.jit.arrays import F32, F64
from seenit.video.clips.reels import ScaledReel, Strip
from seenit.video.clips.registering import CORNERS, Registration

ALIKE = 0.5  # the similarity from which two pictures may be the same
FASTEST = 2.0  # and the slowest is its inverse
WALK_S = 6.0  # how far from a keyframe its scene is followed
_SPEEDS = FASTEST ** (np.arange(-16, 17) / 16)
_ROWS_S, _ROW_S, _COLUMN_S = 1.6, 0.3, 0.06  # the band's reach in the video, and its steps on both sides
_SLACK_S, _CARRIED_SLACK_S = 0.56, 0.2  # how far a first guess may be out, and one from the last window
_STANDING, _LOST = 0.5, 1.5  # pixels of a filmstrip
_STEADY = 0.1  # pixels of a filmstrip by which registration itself wavers

# What a line costs, beside the mean misfit along it.
_WOBBLE = 0.12  # for each factor of e in how much the warp varies
_MOST_REGRET = 0.4
_SUPPORT = 0.04  # for each factor of e fewer pictures
_OTHER_SPEED = 0.03
_FRAMING = 0.06
_STRAYING = 0.01  # for each second from the guess


@dataclass(frozen=True, eq=False)
class Line:
    """`query_s` shows `video_s`, and a second of the query shows `speed` seconds of the video."""

    query_s: float
    video_s: float
    warp: F64  # from the video's frame to the query's, both in shares of their sides from the centre
    speed: float = 1.0

    def in_video(self, query_s: float) -> float:
        return self.video_s + self.speed * (query_s - self.query_s)

    def in_query(self, video_s: F64) -> F64:
        return self.query_s + (video_s - self.video_s) / self.speed

    def meets(self, other: "Line", within_s: float) -> bool:
        """Say whether another line starts on this one, and is mirrored or not as this one is."""
        near = abs(self.in_video(other.query_s) - other.video_s) < within_s
        return bool(near and np.linalg.det(self.warp) * np.linalg.det(other.warp) > 0)

    def at(self, query_s: float) -> "Line":
        return replace(self, query_s=query_s, video_s=self.in_video(query_s))


def landmarks_of(warp: F64) -> F64:
    """Return four points of the video's frame that lie well within what the query shows of it."""
    seen = carry_points(CORNERS, np.linalg.inv(warp)).clip(-0.5, 0.5)
    return seen.mean(0) + 0.6 * CORNERS * np.ptp(seen, axis=0)


def carried(points: F64, warps: F64) -> F64:
    """Carry (P, 2) points by each of (..., 3, 3) warps."""
    moved = np.swapaxes(warps[..., :2] @ points.T + warps[..., 2:], -1, -2)
    return moved[..., :2] / moved[..., 2:]


def _odd_framing(warps: F64) -> F64:
    """Say, from 0 to about 2, how unlike the usual ways of copying each of (..., 3, 3) warps is.

    A copy mostly shows the whole width or height, or the middle, and never what lies beyond the frame.
    """
    corners = carried(CORNERS, warps)
    low, high = corners.min(-2), corners.max(-2)
    off_centre = np.abs(low + high).sum(-1) / 2
    zoomed = np.abs(high - low - 1).min(-1)
    lopsided = np.minimum(np.abs(low + high) / 2, np.maximum(np.maximum(low + 0.5, 0.5 - high), 0)).sum(-1)
    return (off_centre / (off_centre + 0.02) + zoomed / (zoomed + 0.01) + lopsided / (lopsided + 0.03)) / 1.5


class Resemblance(NamedTuple):
    """The picture of a filmstrip that one frame most likely shows."""

    line: Line
    misfit: float
    still: bool  # the video's camera stands still there


def walk(scaled: ScaledReel, strip: Strip, guess: Line) -> Resemblance | None:
    """Follow the scene both ways from a guess, for as long as one frame resembles it."""
    column, first = int(scaled.reel.nearest(guess.query_s)), strip.nearest(guess.video_s)
    fits = _both_ways(
        lambda row, warp: scaled.register(strip.texture(row), column, warp, reach=4),
        np.flatnonzero(np.abs(strip.times - strip.times[first]) <= WALK_S),
        first,
        guess.warp,
    )
    if not fits:
        return None
    rows, warps = list(fits), np.array([fit.warp for fit in fits.values()])
    costs = [fit.misfit for fit in fits.values()] + _FRAMING * _odd_framing(warps)
    costs += _STRAYING * np.abs(strip.times[rows] - guess.video_s) + [
        max(0.2 - fit.detail, 0) * 5 for fit in fits.values()
    ]
    if fits[best := rows[costs.argmin()]].similarity < ALIKE:
        return None
    marks = carried(landmarks_of(fits[best].warp), warps) * scaled.pixels
    still = np.median(np.abs(marks - marks[costs.argmin()]).max((1, 2))) < _STANDING
    if not (still or strip.sparse):
        costs += _WOBBLE * _unlike_paths(
            scaled, strip.texture(best), column, fits[best].warp, strip.times[rows], warps
        )
        best = rows[costs.argmin()]
    return Resemblance(Line(guess.query_s, strip.times[best], fits[best].warp), fits[best].misfit, still)


def _both_ways(
    fit_at: Callable[[int, F64], Registration], places: np.ndarray, first: int, warp: F64
) -> dict[int, Registration]:
    """Register outwards from `first`, each time from the last warp, until the scene is lost."""
    fits: dict[int, Registration] = {}
    for some in (places[places >= first], places[places < first][::-1]):
        last, misses = fits[first].warp if first in fits else warp, 0
        for place in some.tolist():
            fit = fit_at(place, last)
            if fit.similarity >= 0.8 * ALIKE:
                fits[place], last, misses = fit, fit.warp, 0
            elif (misses := misses + 1) == 2:
                break
    return dict(sorted(fits.items()))


def _unlike_paths(scaled: ScaledReel, template: F32, column: int, warp: F64, times: F64, warps: F64) -> F64:
    """For each picture that one frame may show, say how badly the camera's path round it fits the query's."""
    reel = scaled.reel
    columns = np.unique(reel.nearest(reel.times[column] + np.arange(-7, 8) / 5))
    fits = _both_ways(lambda at, last: scaled.register(template, at, last, reach=4), columns, column, warp)
    if len(fits) < 4:
        return np.zeros(len(times))
    marks, speeds = landmarks_of(warp)[::2], _SPEEDS[::4]
    asked = carried(marks, np.array([fit.warp for fit in fits.values()]))  # where the marks go in the query
    stored = carried(carry_points(marks, warp), np.linalg.inv(warps).astype(float)).reshape(
        len(times), -1
    )  # and in the video
    when = times[:, None, None] + speeds[:, None] * (reel.times[list(fits)] - reel.times[column])
    path = np.stack([np.interp(when, times, each, np.nan, np.nan) for each in stored.T], -1)
    moved = path.reshape(len(times), -1, 2) @ warps[:, :, :2].swapaxes(1, 2) + warps[:, None, :, 2]
    expected = (moved[..., :2] / moved[..., 2:]).reshape(*when.shape, 2, 2)
    errors = np.square((expected - asked) * scaled.pixels).sum((-1, -2)) / 2
    # Where the path is lost, or the query is cut to another time, nothing is known.
    logs = np.log(np.fmin(errors, _LOST**2) + (2 * _STEADY) ** 2).mean(2)
    return (logs + 0.5 * (speeds != 1)).min(1)


def fit_line(scaled: ScaledReel, strip: Strip, guess: Line, known: bool = False) -> Line | None:
    """Return the best line near a guess. One that is `known` from the last window is only corrected."""
    reel, slack_s = scaled.reel, _CARRIED_SLACK_S if known else _SLACK_S * (1 + 2 * strip.sparse)
    reach_s = _ROWS_S * guess.speed * (1 + strip.sparse)
    middle_s = guess.in_video(_middle(guess.query_s, reel.times[0], reel.end_s))
    rows = _spaced(strip.times, middle_s - reach_s, middle_s + reach_s, _ROW_S * (1 + known))
    columns = _spaced(reel.times, guess.query_s - 2.5 * _ROWS_S, guess.query_s + 2.5 * _ROWS_S, _COLUMN_S)
    expected, times = guess.in_query(strip.times[rows]), reel.times[columns]
    misfits, alike = np.full((len(rows), len(columns)), 3.0), np.zeros((len(rows), len(columns)), bool)
    warps = np.tile(guess.warp, (len(rows), len(columns), 1, 1))
    for at, row in enumerate(rows):
        spread_s = slack_s + (0.1 if known else 0.55) * abs(expected[at] - guess.query_s)
        first, last = np.searchsorted(times, expected[at] + np.array([-spread_s, spread_s]))
        middle, template = min(max(np.searchsorted(times, expected[at]), first), last), strip.texture(row)
        for some in (range(middle, last), range(middle - 1, first - 1, -1)):
            warp = guess.warp
            for each in some:
                fit = scaled.register(template, columns[each], warp, guess.warp, reach=4 * (each == middle))
                if fit.similarity >= ALIKE:
                    warp = warps[at, each] = fit.warp
                    misfits[at, each], alike[at, each] = fit.misfit, True
    if not len(useful := np.flatnonzero(alike.any(1))):
        return None
    band = _Band(strip.times[rows][useful], times, misfits[useful], alike[useful], warps[useful])
    return band.best_line(guess, slack_s, scaled.pixels)


def _middle(time_s: float, start_s: float, end_s: float) -> float:
    """Move a time away from the query's ends, so that the band round it is full."""
    margin_s = min(_ROWS_S, (end_s - start_s) / 2)
    return min(max(time_s, start_s + margin_s), end_s - margin_s)


def _spaced(times: F64, start_s: float, end_s: float, step_s: float) -> list[int]:
    chosen: list[int] = []
    for at in range(*np.searchsorted(times, [start_s, end_s])):
        if not chosen or times[at] - times[chosen[-1]] >= step_s:
            chosen.append(at)
    return chosen


@dataclass(frozen=True, eq=False)
class _Band:
    """R pictures of a filmstrip, each registered with some of C frames."""

    video_times: F64  # (R,)
    query_times: F64  # (C,)
    misfits: F64  # (R, C)
    alike: np.ndarray  # (R, C)
    warps: F64  # (R, C, 3, 3)

    def best_line(self, guess: Line, slack_s: float, pixels: F64) -> Line | None:
        offsets, speeds = (
            grid.ravel() for grid in np.meshgrid(np.arange(-slack_s, slack_s + 0.01, 0.04), _SPEEDS)
        )
        times = guess.query_s + offsets[:, None] + (self.video_times - guess.video_s) / speeds[:, None]
        places = np.interp(times, self.query_times, np.arange(len(self.query_times)))
        rows, nearest = np.arange(len(self.video_times)), np.rint(places).astype(int)
        inside = (times > self.query_times[0] - 0.03) & (times < self.query_times[-1] + 0.06)
        inside &= np.asarray(self.alike.any(0))[nearest]  # the query may be cut to something else
        weights = inside / (1 + np.square(times - guess.query_s))  # or to another time of this scene
        on = weights * self.alike[rows, nearest]
        count, total = (on > 0).sum(1), on.sum(1) + 1e-9

        # Between two frames the warp is interpolated, unless a cut lies there.
        before = places.astype(int)
        after = np.minimum(before + 1, len(self.query_times) - 1)
        smooth = self.alike[rows, before] & self.alike[rows, after]
        share = np.where(smooth, places - before, nearest - before).astype(np.float32)[..., None]
        marks = (carried(landmarks_of(guess.warp), self.warps) * pixels).astype(np.float32)
        marks = marks.reshape(*self.alike.shape, -1)
        seen = marks[rows, before] * (1 - share) + marks[rows, after] * share
        centre = np.einsum("lr,lrp->lp", on / total[:, None], seen)
        strays = np.square(seen - centre[:, None].astype(np.float32)).sum(2) / 4
        wobble = (np.log(strays + _STEADY**2) * on).sum(1) / total
        wobble = np.where(count > 1, wobble, 2 * np.log(1.5 * _STEADY))  # one picture cannot wobble

        best = np.where(self.alike, self.misfits, np.inf).min(1)
        regrets = np.minimum(self.misfits[rows, nearest] - best, _MOST_REGRET)
        costs = (regrets * weights).sum(1) / (weights.sum(1) + 1e-9) + _WOBBLE * wobble
        # A picture that is just like some frame belongs on the line more than one that only resembles it.
        merits = np.exp((best.min() - best) / (0.15 * best.min() + 0.01)) + 0.05
        costs += 0.06 / (count + 1e-3) - _SUPPORT * np.log((on > 0) @ merits + 1e-9)
        costs += _FRAMING * (_odd_framing(self.warps)[rows, nearest] * on).sum(1) / total
        change = np.abs(np.log2(speeds / guess.speed))
        costs += _OTHER_SPEED * (change + np.minimum(change / 0.06, 1)) + _STRAYING * np.abs(offsets)
        if not on[chosen := int(costs.argmin())].any():
            return None
        row = np.where(on[chosen] > 0, np.abs(times[chosen] - guess.query_s), np.inf).argmin()
        warp = self.warps[row, nearest[chosen, row]]
        return Line(float(times[chosen, row]), float(self.video_times[row]), warp, float(speeds[chosen]))
