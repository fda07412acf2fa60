"""From a track's detections to a steady box in every frame, also where the object was hidden."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from seenit.jit.arrays import F64
from seenit.tracks.tracker.detection import CENTRE, GIRTH, HEIGHT, SIZE, TIME, WIDTH, X, Y

_SHORTEST_S = 0.5
_FEWEST_DETECTIONS = 6
_LEAST_TRAVEL = 0.8  # of its own length: flags, leaves and a clock's digits stay where they are
_MOSTLY = 0.8
_SIZE_S = 1.5  # either way, over which a size is taken to be steady
_BLUR_BEATS = 0.15
_ODD = 0.2, 0.08  # a box that is this far off in both height and girth is a part, or holds something else too


def travels(track: F64) -> bool:
    """Tell whether this is an object that went somewhere."""
    if len(track) < _FEWEST_DETECTIONS or np.ptp(track[:, TIME]) < _SHORTEST_S:
        return False
    extent = np.ptp(median_filter(track[:, CENTRE], (5, 1), mode="mirror"), axis=0)
    travel = np.hypot(*extent) / np.median(track[:, SIZE], axis=0).max()
    if travel < _LEAST_TRAVEL * max(1, 2 * _FEWEST_DETECTIONS / len(track)):
        return False
    # Flicker steps to and fro. So does someone who stands for long, but they are seen throughout, and go far.
    steps, intervals = np.diff(track[:, CENTRE], axis=0), np.diff(track[:, TIME])
    adjacent = intervals < 1.5 * np.median(intervals)
    onwards = (steps[1:] * steps[:-1])[adjacent[1:] & adjacent[:-1]].sum() > 0
    seen = intervals[adjacent].sum() / intervals.sum()
    return bool(onwards or (seen > _MOSTLY and travel > 3 * _LEAST_TRAVEL))


def smoothed(track: F64, clock: F64, beat_s: float) -> F64:
    """Return rows of time, centre, width and height, for each of the `clock`'s times within the track."""
    times = clock[np.searchsorted(clock, track[0, TIME]) : np.searchsorted(clock, track[-1, TIME]) + 1]
    step_s = float(np.median(np.diff(times)))
    window = min(2 * round(_SIZE_S / step_s) + 1, len(track))
    sizes = np.log(track[:, [HEIGHT, GIRTH]])
    whole = (np.abs(sizes - median_filter(sizes, (window, 1), mode="nearest")) < _ODD).any(axis=1)
    whole[[0, -1]] = True

    def filled(values: F64, rows: np.ndarray | slice, beats: float) -> F64:
        values = np.interp(times, track[rows, TIME], values[rows])
        blur = beats * beat_s / step_s
        rim = int(4 * blur) + 1  # mirrored through each end, so that the ends keep their speed
        padded = np.pad(values, rim, "reflect", reflect_type="odd")
        return gaussian_filter1d(padded, blur)[rim:-rim]

    every = slice(None)
    return np.column_stack(
        [
            times,
            filled(track[:, X], every, _BLUR_BEATS),
            filled(track[:, Y], whole, _BLUR_BEATS),
            filled(track[:, WIDTH], whole, 2 * _BLUR_BEATS),
            filled(track[:, HEIGHT], whole, 2 * _BLUR_BEATS),
        ]
    )
