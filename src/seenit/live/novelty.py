"""The coding "auto": a few features at a time, from the parts of the scene that are new, and otherwise silence.

Each feature that is sent leaves a *mark*, which moves with the scene and makes its surroundings less worth
asking about. A new object has no marks, so it goes first; a scene full of marks is not worth a bit.
"""

import numpy as np

from seenit.arrays import F32, I64
from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.selection import choose, merits_of
from seenit.features.tracking import Flow
from seenit.live.sight import Sight
from seenit.wire.stream import ReportWriter

_RATE, _BURST = 1900, 3000  # bits a second, and bits that may be saved up
_FEATURE_BITS = 84  # about
_FEWEST, _MOST = 8, 16  # features in a report
_FAINTEST = 10.0  # detector response: below it are noise and the grain of a table
_CONTRAST = 0.25  # merit for each e-fold of response
_AIM = 2.0
_WORTH_ASKING = 2.0  # merit
_MARK, _MARK_RADIUS = 0.35, 0.08  # merit that a mark takes away, and its reach as a share of the frame's side
_MARK_LIFE_S = 60.0  # after which a part is asked about again, as the collection may have grown
_MAX_MARKS = 128
_SAME = 0.8  # cosine from which a feature is one that was sent before
_POOL = 200


class NoveltyCoder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._xy = np.zeros((0, 2), np.float32)  # of the marks, oldest first
        self._vectors = np.zeros((0, 64), np.float32)
        self._sent_s = np.zeros(0)
        self._credit, self._credited_s = float(_BURST), np.inf

    def points(self) -> F32:
        return self._xy

    def code(self, sight: Sight, flow: Flow) -> list[ReportWriter]:
        kept = np.flatnonzero(flow.found & (sight.time_s - self._sent_s < _MARK_LIFE_S))[-_MAX_MARKS:]
        self._xy, self._vectors, self._sent_s = flow.after[kept], self._vectors[kept], self._sent_s[kept]
        self._credit = min(self._credit + _RATE * max(sight.time_s - self._credited_s, 0), _BURST)
        self._credited_s = sight.time_s
        affordable = min(int(self._credit / _FEATURE_BITS), _MOST)
        if sight.explained is None or affordable < _FEWEST:
            return []
        new = sight.query[self._newest(sight, affordable)]
        if len(new.vectors) < _FEWEST:
            return []
        self._xy, self._vectors = (
            np.vstack([self._xy, new.keypoints.xy]),
            np.vstack([self._vectors, new.vectors]),
        )
        self._sent_s = np.append(self._sent_s, np.full(len(new.vectors), sight.time_s))
        report = ReportWriter()
        report.features(
            LocalCodes.of(new.size, new.keypoints, new.vectors, self._model.vocabulary), self._model
        )
        self._credit -= len(report.bits) + 8
        return [report]

    def _newest(self, sight: Sight, count: int) -> I64:
        """Return up to `count` rows of the frame's features that are worth asking about."""
        assert sight.explained is not None
        responses = sight.features.responses
        rows = np.flatnonzero(~sight.explained & (responses > _FAINTEST))[:_POOL]
        pool = sight.query[rows]
        merits = merits_of(pool.keypoints, pool.vectors, pool.region, self._model.vocabulary, _AIM)
        merits += _CONTRAST * np.log(responses[rows] / _FAINTEST)
        (x, y), (mark_x, mark_y) = (
            xy.T / (_MARK_RADIUS * max(pool.size)) for xy in (pool.keypoints.xy, self._xy)
        )
        merits -= _MARK * np.exp(-((x[:, None] - mark_x) ** 2) - (y[:, None] - mark_y) ** 2).sum(1)
        worthy = (merits > _WORTH_ASKING) & ((pool.vectors @ self._vectors.T).max(1, initial=0) < _SAME)
        pool = pool[worthy]
        return rows[worthy][choose(merits[worthy], pool.keypoints, pool.vectors, pool.region, count)]
