"""How far a line holds, picture by picture."""

from dataclasses import dataclass

import numpy as np

from seenit.jit.arrays import F64
from seenit.video.clips.proof import ChangeSeries, Pair, proof_by_keyframes, uncovered
from seenit.video.clips.reels import ScaledReel, Strip
from seenit.video.clips.timing import ALIKE, Line, carried, landmarks_of

SHORTEST_S = 0.9  # of the query
_WORSE = 0.3  # than the similarity where a trace starts, at which a picture no longer fits
_FADING = 0.8  # the correlation by which pictures with little detail carry a trace on
_STRAY = 4.0  # pixels of a filmstrip by which the warp may jump, as in a shaking hand
_MISSES = 3  # pictures in a row; fewer may be a flash, or a cut that is timed a little wrong
_CAPTIONED = 0.08  # of the frame: so much that is covered pulls at the warps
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
    changes: ChangeSeries
    proof: float  # that it is the same footage, which it is from 1 on

    def covers(self, query_s: float) -> bool:
        return self.start_s - 0.1 <= query_s <= self.end_s + 0.1


def trace(scaled: ScaledReel, strip: Strip, line: Line, from_s: float) -> Trace | None:
    """Follow a line both ways, but not back beyond `from_s` of the query."""
    reel, times, scaled = scaled.reel, line.in_query(strip.times), scaled.within_frame(line.warp)
    inside = np.flatnonzero((times > from_s - 0.03) & (times < reel.end_s - 0.01))
    if not len(inside):
        return None
    first, columns = int(np.clip(strip.nearest(line.video_s), inside[0], inside[-1])), reel.nearest(times)
    start = scaled.register(strip.texture(first), columns[first], line.warp)
    least = max(start.similarity - _WORSE, 0.9 * ALIKE)
    earlier = _follow(scaled, strip, columns, range(first - 1, inside[0] - 1, -1), line.warp, least)
    later = _follow(scaled, strip, columns, range(first, inside[-1] + 1), line.warp, least)
    if not (pairs := earlier[::-1] + later):
        return None
    if (clear := uncovered(scaled, strip, pairs)).mean() < 1 - _CAPTIONED:
        for at, (row, column, fit) in enumerate(pairs):
            warp = scaled.register(clear * strip.texture(row), column, fit.warp).warp
            pairs[at] = Pair(row, column, fit._replace(warp=warp))
    changes = ChangeSeries.of(scaled, strip, pairs, clear)
    low, high = (0, len(pairs)) if strip.sparse else changes.best_run(min(len(earlier), len(pairs) - 1))
    pairs, changes = pairs[low:high], changes.between(low, high)
    if not pairs:
        return None
    spans, proof = line.in_query(strip.spans), changes.proof(line.speed)
    start_s, end_s = spans[pairs[0].row, 0], spans[pairs[-1].row, 1]
    if strip.sparse:
        start_s, end_s = _while_alike(scaled, strip, spans, pairs)
        proof = max(proof, 0.0 if changes.contradict else proof_by_keyframes(scaled, strip, pairs))
    if pairs[0].row == inside[0] and start_s - from_s < _EDGE_S / min(line.speed, 1):
        start_s = spans[0, 0]
    if reel.end_s - end_s < _EDGE_S:
        end_s = spans[-1, 1]
    start_s, end_s = float(max(start_s, from_s)), float(min(end_s, reel.end_s))
    similarity, misfit = np.median(
        [(pair.fit.similarity, pair.fit.misfit) for pair in pairs], axis=0
    ).tolist()
    return Trace(
        strip.item_id,
        line,
        start_s,
        end_s,
        similarity,
        misfit,
        changes,
        float(proof) * (end_s - start_s >= SHORTEST_S),
    )


def _follow(
    scaled: ScaledReel, strip: Strip, columns: np.ndarray, rows: range, warp: F64, least: float
) -> list[Pair]:
    pairs: list[Pair] = []
    marks, last, misses = landmarks_of(warp), warp, 0
    usual = carried(marks, warp)
    for row in rows:
        fit = scaled.register(strip.texture(row), columns[row], last, warp)
        seen = carried(marks, fit.warp)
        is_faint = pairs and fit.correlation >= _FADING  # but the same, as in a fade
        if (fit.similarity >= least or is_faint) and np.abs((seen - usual) * scaled.pixels).max() < _STRAY:
            pairs.append(Pair(row, columns[row], fit))
            last, misses, usual = fit.warp, 0, usual + 0.1 * (seen - usual)
        elif max(strip.texture(row).std(), scaled.texture(columns[row]).std()) > 0.25:  # else, both are plain
            misses += 1
            if misses >= (1 if strip.sparse else _MISSES):
                break
    return pairs


def _while_alike(scaled: ScaledReel, strip: Strip, spans: F64, pairs: list[Pair]) -> tuple[float, float]:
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
