"""A Bayes filter over where a camera is and how fast it moves along its route, from past frames only.

A state is a frame of a route with a speed, a place that is on no route, or "unknown". What the filter
remembers is a short text, its *trail*, so a server keeps nothing between frames.
"""

import base64

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F32, F64, I64
from seenit.places.index import PlaceIndex, best_of

NEAR_FRAMES = 2  # frames of a route that are at most this far apart count as the same place
_SPEEDS = np.arange(-5, 6)  # frames of the route for each frame of the camera
_SLIPS = {-1: 0.2, 0: 0.6, 1: 0.2}  # how far a step strays from its speed, which also covers fractions
_JUMP = 0.01  # the chance at each frame of a jump to anywhere (the kidnapped robot problem)
_LEAVE, _RETURN = 0.02, 0.05  # the chances of passing into the unknown, and out of it
_MAX_LOG_ODDS = 6.0  # caps one frame's log-odds, since successive frames have correlated errors
_MAX_LEAD = 2.0  # the lead in log-odds that the best frame keeps over others at that cap
_MAX_WEAK = 1.2  # log-odds below the threshold: less than a slip costs, so that a still view cannot add up
_WIDEST = 0.25  # spread of chance matches; a route that repeats itself measures a wider one
_LEAST_LEVEL = 0.55  # about two standard deviations of agreement: less is chance, whatever the rivals score
_OVERLAP = 6  # frames each way of the best one, which are no rivals to it
_LEAST_RIVALS = 16  # with fewer, the best of them says little about chance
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
            states *= _likelihoods(best, self._index)
        total = states.sum() + self._unknown
        chances = states.sum(axis=1, dtype=np.float64) / total
        rows = best_of(chances, _REMEMBERED)
        row, speed = np.divmod(best_of(states[rows].ravel(), _REMEMBERED), len(_SPEEDS))
        trail = np.zeros(len(row) + 1, _STATE)
        trail["picture"][1:], trail["speed"][1:] = self._index.ids[rows[row]], speed
        trail["chance"] = np.append(self._unknown, states[rows[row], speed]) / total
        return chances, base64.urlsafe_b64encode(trail.tobytes()).decode()


def _likelihoods(scores: F32, index: PlaceIndex) -> F32:
    """Return (N, speeds) how much likelier each state makes a frame's (N,) `scores` than "unknown" does.

    A camera that moves along a route matches a new picture with each frame, so evidence adds up and a lower
    level will do; below the threshold it has half the weight. One that stands still, or is on no route,
    repeats the same evidence, as a look-alike would, so it must pass the full threshold.
    """
    still = (scores - np.float32(index.scale.threshold)) / np.float32(index.scale.spread)
    spread = min(index.scale.spread, _WIDEST)
    moving = (scores - np.float32(_chance_level(scores, index, spread))) / np.float32(2 * spread)
    moving = np.minimum(moving, _MAX_WEAK) + np.maximum(still, 0)
    odds = np.stack([np.where(index.routes >= 0, moving, still), still])
    bounded = _MAX_LOG_ODDS * np.tanh(odds / _MAX_LOG_ODDS)
    behind = np.minimum(odds.max(axis=1, keepdims=True) - odds, _MAX_LEAD)
    likelihoods = np.exp(np.minimum(bounded, bounded.max(axis=1, keepdims=True) - behind))
    return likelihoods[(_SPEEDS == 0).astype(int)].T


def _chance_level(scores: F32, index: PlaceIndex, spread: float) -> float:
    """Return the score at which a moving camera's frame speaks neither for a picture nor against it.

    It follows the best rival from elsewhere, since night or another lane lowers all scores, and a corridor
    that only resembles the learned one raises them.
    """
    scale, best = index.scale, int(scores.argmax())
    first, last = np.clip([best - _OVERLAP, best + _OVERLAP], *index.reach[:, best])
    rivals = np.append(scores[:first], scores[last + 1 :])
    if index.method != "auto" or len(index.readout_places) or np.isfinite(rivals).sum() < _LEAST_RIVALS:
        return min(scale.threshold, scale.typical)
    return max(min(float(rivals.max()), scale.threshold) - spread, _LEAST_LEVEL)


def _is_valid(states: np.ndarray) -> bool:
    chances = states["chance"].astype(np.float64)
    return bool(np.all((states["speed"] < len(_SPEEDS)) & (chances >= 0)) and chances.sum() < 1.01)
