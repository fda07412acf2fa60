"""The coding "auto": a few features at a time from what is new in the scene, and otherwise silence.

The device remembers what it has sent. A feature that it sees again is a *mark*, which makes its surroundings
less worth asking about. A new object has no marks, so it goes first; a scene full of marks is worth nothing.
A new object also brings a crowd of unexplained features. Lone ones are the rims and shadows of known items.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.products import multiply
from seenit.codes.query import Query
from seenit.codes.selection import choose, merits_of
from seenit.codes.vocabulary import VECTOR_SIZE, Vocabulary
from seenit.features.keypoints import Keypoints
from seenit.jit.arrays import F32, F64, I64
from seenit.jit.kernels import kernel
from seenit.live.glances import Glance
from seenit.live.resemblance import columns_of
from seenit.live.windows import nearness
from seenit.wire.stream import SKETCH_SIDE, ReportWriter

_RATE, _BURST = 950, 3600  # bits a second, and bits that may be saved up
_FEATURE_BITS = 90  # roughly, for each feature that is sent
_FEWEST, _MOST = 4, 6  # features in a report
_CONTRAST = 0.3  # merit for each e-fold of response
_AIM = 2.0
_WORTH_ASKING = 2.5  # the least merit of a feature that is sent
_BUSY = 0.5  # and what a window must have more while something is shown, as it may be on its rim
_IDLE_THRIFT = 0.8  # while nothing is shown
_THRIFT = 1.1  # what that rises by as the saved bits run out, so that some are left for a new object
_CLOSE = 0.7  # merit that a window lacks: its features crowd, but are less often matched
_RELENTING, _LEAST_CLOSE = (
    0.3,
    0.1,
)  # what that loses with each report that shows nothing: the thing may be small
_MARK, _MARK_RADIUS = 0.3, 0.087  # merit lost beside a feature already sent, and the radius of that, in sides
_RISE, _MOST_RISE = 0.025, 1.3  # the threshold's rise for each sent feature in view, and its limit
_CROWD, _CROWD_RADIUS = 25, 0.122  # neighbours; a feature with fewer loses 1 of merit for each e-fold
_CLOSE_SCALE = 0.6  # a window is enlarged, so its finest features are blur and noise
_COVERED = 0.4  # merit lost within the outline of a known thing
_MEMORY_S, _MEMORY = 120.0, 512  # seconds and features; after them, what went unrecognised gets another try
_SAME = 0.8  # cosine from which a feature is one that was sent before


@dataclass(frozen=True, eq=False)
class Choice:
    """The features of a glance that are most worth asking about."""

    glance: Glance
    query: Query
    merit: float


class NoveltyCoder:
    sent: Annotated[F32, 2]  # vectors, oldest first
    sent_s: F64
    paid_s: float  # when the bits sent so far will have been earned
    in_vain: int  # reports since anything was last shown

    def __init__(self) -> None:
        self.sent, self.sent_s, self.paid_s = np.zeros((0, VECTOR_SIZE), np.float32), np.zeros(0), -np.inf
        self.in_vain = 0

    def restart(self) -> None:
        self.sent, self.sent_s = self.sent[:0], self.sent_s[:0]

    def pay(self, bits: int) -> None:
        self.paid_s += bits / _RATE

    def choose(
        self, glances: list[Glance], time_s: float, is_idle: bool, vocabulary: Vocabulary
    ) -> Choice | None:
        self.in_vain = self.in_vain if is_idle else 0
        self.paid_s = min(max(self.paid_s, time_s - _BURST / _RATE), time_s + _BURST / _RATE)
        affordable = min(int((time_s - self.paid_s) * _RATE / _FEATURE_BITS), _MOST)
        if affordable < _FEWEST:
            return None
        recent = np.flatnonzero(np.abs(time_s - self.sent_s) < _MEMORY_S)[-_MEMORY:]
        self.sent, self.sent_s = self.sent[recent], self.sent_s[recent]
        least = _WORTH_ASKING + (_IDLE_THRIFT if is_idle else _THRIFT) * (
            1 - (time_s - self.paid_s) * _RATE / _BURST
        )
        choices = [self._newest(glance, affordable, least, is_idle, vocabulary) for glance in glances]
        best = choices[np.argmax(np.array([choice.merit for choice in choices]))]
        if len(best.query.vectors) < _FEWEST:
            return None
        self.in_vain += 1
        self.sent = np.concatenate((self.sent, best.query.vectors))
        self.sent_s = np.concatenate((self.sent_s, np.full(len(best.query.vectors), time_s)))
        return best

    def _newest(
        self, glance: Glance, count: int, least: float, is_idle: bool, vocabulary: Vocabulary
    ) -> Choice:
        rows = np.flatnonzero(~glance.explained & (glance.contrasts > 0))
        pool = glance.query[rows]
        if len(rows) < _FEWEST:
            return Choice(glance, pool, -np.inf)
        xy, ones = pool.keypoints.xy.copy(), np.ones(len(rows) + len(self.sent), np.float32)
        side = SKETCH_SIDE if glance.is_close else max(pool.size[0], pool.size[1])
        marks = _marks(multiply(self.sent, columns_of(pool.vectors)))
        gains = np.array([1.0, 1.0, _CLOSE_SCALE if glance.is_close else 1.0, 1.0], np.float32)
        merits = merits_of(
            Keypoints(pool.keypoints.table * gains), pool.vectors, pool.region, vocabulary, 0.0
        )
        merits += np.float32(_CONTRAST) * glance.contrasts[rows]
        merits += np.log(np.minimum(nearness(xy, xy, ones, _CROWD_RADIUS * side) / np.float32(_CROWD), 1))
        merits -= np.float32(_MARK) * nearness(xy, xy[marks], ones, _MARK_RADIUS * side)
        handicap = max(_CLOSE - _RELENTING * self.in_vain, _LEAST_CLOSE) * glance.is_close
        merits -= np.float32(min(_RISE * len(marks), _MOST_RISE) + handicap - glance.window.promise)
        merits -= np.float32(_COVERED) * glance.covered[rows].astype(np.float32)
        merits -= np.float32(_AIM) * glance.off_centre[rows]
        merits[marks] = -np.inf
        worthy = np.flatnonzero(merits > least + _BUSY * (glance.is_close and not is_idle))
        pool = pool[worthy]
        chosen = choose(merits[worthy], pool.keypoints, pool.vectors, pool.region, count)
        merit = float(merits[worthy[chosen]].mean()) if len(chosen) >= _FEWEST else -np.inf
        return Choice(glance, pool[chosen], merit)


def report_of(choice: Choice, vocabulary: Vocabulary) -> ReportWriter:
    query, report = choice.query, ReportWriter()
    codes = LocalCodes.of(query.size, query.keypoints, query.vectors, vocabulary)
    report.features(codes, float(SKETCH_SIDE), vocabulary.n_words)
    return report


@kernel
def _marks(cosines: F32) -> I64:
    """Return the column of each sent feature that is in view again."""
    marks, count = np.empty(len(cosines), np.int64), 0
    for row in range(len(cosines)):
        best, most = -1, np.float32(_SAME)
        for column in range(cosines.shape[1]):
            if cosines[row, column] > most:
                best, most = column, cosines[row, column]
        marks[count], count = best, count + (best >= 0)
    return marks[:count]
