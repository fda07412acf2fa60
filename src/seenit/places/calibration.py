"""Where "unknown" begins, found from the learned pictures alone.

Each probe is asked twice: with only itself hidden, as a known place, and with all that shows its place
hidden, as an unknown one.
"""

from dataclasses import astuple

import numpy as np
from scipy.special import ndtr

from seenit.jit.arrays import F32, F64, Bool
from seenit.places.corpus import STRETCH, Corpus
from seenit.places.index import PlaceIndex, Scale, median_and_deviation

_BLENDS = (1.0, 0.3, 0.1, 0.03)
_REFUSED = 0.9  # the share of unknown probes that fall below the threshold, unless that costs too much
_KNOWN_ODDS = 4  # that a query is of a known place
_LEAST_PROBES = 6
_USUAL_PROBES = 20  # that the usual scale counts for
_OVERLAP_FRAMES = 64  # each way along a route, at most, that may show what a frame shows


def calibrate(
    index: PlaceIndex, corpus: Corpus, probes: Corpus, held_out: F32, unseen: F32
) -> tuple[Scale, float | None]:
    """Return the scale, and the share of probes that found their places. Readouts are (probes, C)."""
    blends = _BLENDS if len(index.readout_places) else _BLENDS[:1]
    known, unknown = [], []  # for each probe and blend: its best score; if known, -inf for a wrong answer
    for number, (row, right) in enumerate(zip(probes.rows, corpus.right_for(probes), strict=True)):
        likelihoods = index.likelihoods(probes.graph(number).shares())
        query = likelihoods, index.layouts[row], index.signatures[row]
        if right.any():
            matches = index.matches(*query, allowed=corpus.rows != row)
            trials = [index.scores(held_out[number], matches, blend) for blend in blends]
            known.append([scores.max() if right[scores.argmax()] else -np.inf for scores in trials])
        if (elsewhere := _elsewhere(index, row)).any():
            matches = index.matches(*query, allowed=elsewhere)
            unknown.append([index.scores(unseen[number], matches, blend).max() for blend in blends])
    hits, strangers = (np.reshape(each, (-1, len(blends))).T.astype(np.float64) for each in (known, unknown))
    if len(unknown) < _LEAST_PROBES:
        return index.scale, _accuracy(hits[0])
    thresholds, merits = zip(*map(_threshold, hits, strangers), strict=True)
    best = int(np.argmax(merits))
    typical, deviation = map(float, median_and_deviation(strangers[best]))
    spread = max(deviation, index.scale.spread / 5)
    scale = Scale(blends[best], thresholds[best], typical, spread)
    if index.method == "auto" and not len(index.readout_places):
        scale = _steadied(scale, index.scale, probes)
    return scale, _accuracy(hits[best])


def _steadied(measured: Scale, usual: Scale, probes: Corpus) -> Scale:
    """Pull a scale towards the usual one, the more so the fewer probes it rests on.

    Neighbouring frames err alike, so a stretch of route counts once.
    """
    count = len(np.unique(probes.rows[probes.routes >= 0] // STRETCH)) + np.sum(probes.routes < 0)
    weights = np.array([count, _USUAL_PROBES]) / (count + _USUAL_PROBES)
    return Scale(*(weights @ [astuple(measured), astuple(usual)]).tolist())


def _accuracy(hits: F64) -> float | None:
    return float(np.isfinite(hits).mean()) if len(hits) else None


def _elsewhere(index: PlaceIndex, row: int) -> Bool:
    """Mark the pictures of other places, less the frames of this one's route that overlap it.

    The overlap ends, each way, at the first frame whose layout agrees no better than most.
    """
    allowed = index.places != index.places[row]
    if index.routes[row] >= 0:
        first, last = index.reach[:, row]
        near = np.arange(max(first, row - _OVERLAP_FRAMES), min(last, row + _OVERLAP_FRAMES) + 1)
        agreement = index.layouts.agreement(index.layouts[row], near)
        apart = near[agreement <= np.median(agreement)]
        before = apart[apart < row].max(initial=near[0] - 1)
        after = apart[apart > row].min(initial=near[-1] + 1)
        allowed[before + 1 : after] = False
    return allowed


def _threshold(hits: F64, strangers: F64) -> tuple[float, float]:
    """Return the threshold, and the right answers that it gives for each unknown query.

    It refuses most unknowns. Where places look alike, as kinds of scene do, that would refuse many known
    ones too, and it is lowered for as long as that gains more than it loses.
    """
    highest = np.quantile(strangers, _REFUSED) + 1e-6
    levels = np.unique(np.append(hits[np.isfinite(hits) & (hits < highest)], highest))[::-1]
    leads, shortfalls = hits - levels[:, None], levels[:, None] - strangers
    # Plain counts peak beside any chance gap in the scores, so the level is chosen from blurred ones.
    blur = 1.06 * strangers.std() * len(strangers) ** -0.2 + 1e-9  # Silverman's rule
    level = levels[_merits(ndtr(leads / blur), ndtr(shortfalls / blur)).argmax()]
    return float(level), float(_merits(leads >= 0, shortfalls > 0).max())


def _merits(kept: np.ndarray, refused: np.ndarray) -> F64:
    """Weigh each level by how far it keeps each known probe, and refuses each unknown one."""
    return _KNOWN_ODDS * kept.sum(axis=1) / max(kept.shape[1], 1) + refused.mean(axis=1)
