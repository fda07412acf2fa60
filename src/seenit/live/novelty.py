"""The coding "auto": a few features at a time from what is new in the scene, and otherwise silence.

The device remembers what it has sent. A feature that it sees again is a *mark*, which makes its surroundings
less worth asking about. A new object has no marks, so it goes first; a scene full of marks is worth nothing.
A new object also brings a crowd of unexplained features. Lone ones are the rims and shadows of known items.
"""

import cv2
import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.selection import choose, merits_of
from seenit.codes.vocabulary import VECTOR_SIZE
from seenit.features.tracking import Flow
from seenit.jit.arrays import F32, I64, Bool
from seenit.live.observation import Observation
from seenit.wire.stream import ReportWriter

_RATE, _BURST = 1850, 4000  # bits a second, and bits that may be saved up
_FEATURE_BITS = 85  # roughly, for each feature that is sent
_FEWEST, _MOST = 6, 20  # features in a report
_FAINT, _NOISE = 10.0, 1.0  # detector responses of faint texture in good light, and of sensor noise
_RANGE = 25  # a dim scene has faint features this many times weaker than its strong ones
_CONTRAST = 0.1  # merit for each e-fold of response
_AIM = 2.0
_WORTH_ASKING = 2.1  # the least merit of a feature that is sent
_MARK, _MARK_RADIUS = 0.4, 0.05  # merit lost beside a feature already sent, and the radius of that, in sides
_RISE, _MOST_RISE = 0.025, 1.3  # the threshold's rise for each sent feature in view, and its limit
_CROWD = 25  # neighbours; a feature with fewer loses 1 of merit for each e-fold
_GRID, _CROWD_CELLS = 64, 3.2  # for counting neighbours: cells along a side, and the blur in cells
_MEMORY_S, _MEMORY = 120.0, 512  # seconds and features; after them, what went unrecognised gets another try
_SAME = 0.8  # cosine from which a feature is one that was sent before


class NoveltyCoder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._sent = np.zeros((0, VECTOR_SIZE), np.float32)  # oldest first
        self._sent_s = np.zeros(0)
        self._paid_s = -np.inf  # when the bits sent so far will have been earned

    def restart(self) -> None:
        self._sent, self._sent_s = self._sent[:0], self._sent_s[:0]

    def points(self) -> F32:
        return np.zeros((0, 2), np.float32)

    def code(self, observation: Observation, flow: Flow) -> list[ReportWriter]:
        self._paid_s = max(self._paid_s, observation.time_s - _BURST / _RATE)
        affordable = min(int((observation.time_s - self._paid_s) * _RATE / _FEATURE_BITS), _MOST)
        if observation.explained is None or affordable < _FEWEST:
            return []
        recent = np.flatnonzero(observation.time_s - self._sent_s < _MEMORY_S)[-_MEMORY:]
        self._sent, self._sent_s = self._sent[recent], self._sent_s[recent]
        new = self._newest(observation, observation.explained, affordable)
        if len(new.vectors) < _FEWEST:
            return []
        self._sent = np.vstack([self._sent, new.vectors])
        self._sent_s = np.append(self._sent_s, np.full(len(new.vectors), observation.time_s))
        report, vocabulary = ReportWriter(), self._model.vocabulary
        report.features(LocalCodes.of(new.size, new.keypoints, new.vectors, vocabulary), self._model)
        self._paid_s += 8 * len(report.to_bytes([])) / _RATE
        return [report]

    def _newest(self, observation: Observation, explained: Bool, count: int) -> Query:
        """Return up to `count` of the frame's features that are worth asking about."""
        responses = observation.features.responses
        faint = np.clip(np.sort(responses)[-20:].sum() / 20 / _RANGE, _NOISE, _FAINT)
        rows = np.flatnonzero(~explained & (responses > faint))
        pool = observation.query[rows]
        marks = self._marks(pool)
        merits = merits_of(pool.keypoints, pool.vectors, pool.region, self._model.vocabulary, _AIM)
        merits += _CONTRAST * np.log(responses[rows] / faint) + np.log(np.minimum(_crowds(pool) / _CROWD, 1))
        x, y = pool.keypoints.xy.T / np.float32(_MARK_RADIUS * max(pool.size))
        merits -= _MARK * np.exp(-((x[:, None] - x[marks]) ** 2) - (y[:, None] - y[marks]) ** 2).sum(1)
        merits[marks] = -np.inf
        worthy = merits > _WORTH_ASKING + min(_RISE * len(marks), _MOST_RISE)
        pool = pool[worthy]
        return pool[choose(merits[worthy], pool.keypoints, pool.vectors, pool.region, count)]

    def _marks(self, pool: Query) -> I64:
        """Return the row of each sent feature that is in view again."""
        if not len(pool.vectors):
            return np.zeros(0, np.int64)
        cosines = self._sent @ pool.vectors.T
        return cosines.argmax(1)[cosines.max(1) > _SAME]


def _crowds(pool: Query) -> F32:
    """Count the features about each of a pool's, itself included, with a Gaussian weight."""
    cells = tuple((pool.keypoints.xy.T * (_GRID / max(pool.size))).astype(np.intp))
    counts = np.zeros((_GRID + 1, _GRID + 1), np.float32)
    np.add.at(counts, cells, 2 * np.pi * _CROWD_CELLS**2)
    return np.asarray(
        cv2.GaussianBlur(counts, (0, 0), _CROWD_CELLS, borderType=cv2.BORDER_CONSTANT), np.float32
    )[cells]
