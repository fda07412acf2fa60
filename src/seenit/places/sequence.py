"""A Bayes filter over where a camera is and how fast it moves along its route, from past frames only.

A state is a frame of a route with a speed, a place that is on no route, or "unknown". What the filter
remembers is a short text, its *trail*, so a server keeps nothing between frames.
"""

import base64

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F32, F64, I64
from seenit.places.index import PlaceIndex, Scale, best_of

NEAR_FRAMES = 2  # frames of a route that are at most this far apart count as the same place
_SPEEDS = np.arange(-5, 6)  # frames of the route for each frame of the camera
_SLIPS = {-1: 0.2, 0: 0.6, 1: 0.2}  # how far a step strays from its speed, which also covers fractions
_JUMP = 0.01  # the chance at each frame of a jump to anywhere (the kidnapped robot problem)
_LEAVE, _RETURN = 0.02, 0.05  # the chances of passing into the unknown, and out of it
_MAX_LOG_ODDS = 6.0  # caps one frame's log-odds, since successive frames have correlated errors
_MAX_LEAD = 2.0  # the lead in log-odds that the best frame keeps over others at that cap
_REMEMBERED = 128
_STATE = np.dtype([("picture", "<u4"), ("speed", "u1"), ("chance", "<f4")])  # picture 0 is "unknown"


def _speed_transitions() -> F64:
    """Return the chance of each speed after each other: mostly the same, but it may stop or turn at once."""
    apart = np.abs(_SPEEDS[:, None] - _SPEEDS)
    chances = np.select([apart == 0, apart == 1], [0.8, 0.08]) + 0.04 * _ANY_SPEED
    return chances / chances.sum(axis=1, keepdims=True)


_ANY_SPEED = 0.6 ** np.abs(_SPEEDS) / (0.6 ** np.abs(_SPEEDS)).sum()
_SPEED_TRANSITIONS = _speed_transitions()


class Belief:
    """Where the camera is expected at the next frame and then, once updated, where it is."""

    def __init__(self, index: PlaceIndex, trail: str) -> None:
        self._index = index
        rows = np.arange(len(index.ids))
        self._nodes = np.clip(rows, *index.reach)  # the row that stands for each picture's state
        past, chances, unknown = self._recalled(trail)
        self._moved = np.zeros((len(rows), len(_SPEEDS)), np.float32)
        first, last = index.reach[:, past, None]
        for slip, chance in _SLIPS.items():
            aim = past[:, None] + (_SPEEDS + slip) * (last > first)
            kept = chance * (1 - _JUMP - _LEAVE) * ((first <= aim) & (aim <= last))  # 0 past an end
            np.add.at(self._moved, (np.clip(aim, first, last), np.arange(len(_SPEEDS))), chances * kept)
        self._unknown = unknown * (1 - _RETURN) + (1 - unknown) * _LEAVE
        stands = self._nodes == rows
        self._anywhere = stands * (max(1 - self._unknown - self._moved.sum(), _JUMP / 2) / stands.sum())

    def _recalled(self, trail: str) -> tuple[I64, F64, float]:
        """Return the remembered rows, the chances of their next speeds, and that of "unknown"."""
        try:
            states = np.frombuffer(base64.urlsafe_b64decode(trail), _STATE)
        except ValueError:
            states = None
        if states is None or len(states) > _REMEMBERED + 1 or not _is_valid(states):
            raise InputError("That is not the `trail` of an earlier answer.")
        unknown = min(float(states["chance"][states["picture"] == 0].sum()), 1) if len(states) else 0.2
        order = np.argsort(self._index.ids)
        rows = order[np.searchsorted(self._index.ids, states["picture"], sorter=order) % len(order)]
        kept = self._index.ids[rows] == states["picture"]  # pictures may have been removed since
        return rows[kept], states["chance"][kept, None] * _SPEED_TRANSITIONS[states["speed"][kept]], unknown

    def expected(self, count: int) -> I64:
        """Return the rows of up to `count` pictures where the camera is likeliest to be now."""
        chances = self._moved.sum(axis=1)
        rows = best_of(chances, count)
        return rows[chances[rows] > 0]

    def update(self, scores: F32 | None) -> tuple[F64, str]:
        """Weigh in a frame's (N,) scores, if it shows anything. Return (N,) chances and the trail."""
        states = self._moved + np.outer(self._anywhere, _ANY_SPEED).astype(np.float32)
        if scores is not None:
            best = np.full(len(scores), -np.inf, np.float32)
            np.maximum.at(best, self._nodes, scores)
            states *= _likelihoods(best, self._index.scale)
        total = states.sum() + self._unknown
        chances = states.sum(axis=1, dtype=np.float64) / total
        rows = best_of(chances, _REMEMBERED)
        row, speed = np.divmod(best_of(states[rows].ravel(), _REMEMBERED), len(_SPEEDS))
        trail = np.zeros(len(row) + 1, _STATE)
        trail["picture"][1:], trail["speed"][1:] = self._index.ids[rows[row]], speed
        trail["chance"] = np.append(self._unknown, states[rows[row], speed]) / total
        return chances, base64.urlsafe_b64encode(trail.tobytes()).decode()


def _likelihoods(scores: F32, scale: Scale) -> F32:
    """Return (N, speeds) how much likelier each state makes a frame's (N,) `scores` than "unknown" does.

    A moving camera matches a new picture with each frame, so evidence adds up and a lower level will do. One
    that stands still repeats the same evidence, as a look-alike would, so it must pass the full threshold.
    """
    levels = np.array([min(scale.threshold, scale.typical), scale.threshold], np.float32)
    odds = (scores - levels[:, None]) / scale.spread  # moving, and standing still
    bounded = _MAX_LOG_ODDS * np.tanh(odds / _MAX_LOG_ODDS)
    behind = np.minimum(odds.max(axis=1, keepdims=True) - odds, _MAX_LEAD)
    likelihoods = np.exp(np.minimum(bounded, bounded.max(axis=1, keepdims=True) - behind))
    return likelihoods[(_SPEEDS == 0).astype(int)].T


def _is_valid(states: np.ndarray) -> bool:
    chances = states["chance"].astype(np.float64)
    return bool(np.all((states["speed"] < len(_SPEEDS)) & (chances >= 0)) and chances.sum() < 1.01)
