"""Open-set calibration: the threshold below which a place is "unknown", from the learned pictures alone.

Each probe is asked twice. Leaving out only itself gives a genuine score, and leaving out all that shows its
place gives an impostor score. Where places have a familiarity, the background's pictures are strangers too.
"""

from dataclasses import astuple

import numpy as np
from scipy.special import ndtr

from seenit.jit.arrays import F32, F64, Bool
from seenit.places.corpus import STRETCH, Corpus
from seenit.places.familiarity import Trials
from seenit.places.index import PlaceIndex, ScoreScale, median_and_deviation

_BLENDS = (1.0, 0.3, 0.1, 0.03)
_REFUSED = 0.9  # the share of unknown probes that fall below the threshold, unless that costs too much
_KNOWN_ODDS = 4  # the prior odds that a query is of a known place
_MOST_LOST = 0.135, 0.04  # the share of known probes that may be refused, without DINOv2 and with it
_TOLERANCE = 0.05  # by which a blend may refuse more of them than that, and than every other blend
_LEAST_FAMILIARITY = 0.15  # of a known place, however unlike each other its few pictures are
_LEAST_PROBES = 6
_PRIOR_PROBES = 20  # the weight of the default scale as a prior, in probes
_OVERLAP_FRAMES = 64  # each way along a route, at most, that may show what a frame shows


def calibrate(
    index: PlaceIndex, corpus: Corpus, probes: Corpus, trials: Trials
) -> tuple[ScoreScale, float | None]:
    """Return the scale, and the share of probes that found their places."""
    blends = _BLENDS if len(index.readout_places) else _BLENDS[:1]
    known, found, unknown = [], [], []  # for each probe and blend: its best score, or whether that is right
    for number, (row, right) in enumerate(zip(probes.rows, corpus.right_for(probes), strict=True)):
        likelihoods = index.likelihoods(probes.graph(number).shares())
        query = likelihoods, index.layouts[row], index.signatures[row]
        if right.any():
            matches = index.matches(*query, allowed=corpus.rows != row)
            tried = [index.scores(trials.held_out[number], matches, blend) for blend in blends]
            known.append([scores.max() for scores in tried])
            found.append([right[scores.argmax()] for scores in tried])
        if (elsewhere := _elsewhere(index, row)).any():
            matches = index.matches(*query, allowed=elsewhere)
            unknown.append([index.scores(trials.unseen[number], matches, blend).max() for blend in blends])
    tops, correct, impostors = (
        np.reshape(each, (-1, len(blends))).T.astype(np.float64) for each in (known, found, unknown)
    )
    genuine = np.where(correct, tops, -np.inf)
    if len(unknown) < _LEAST_PROBES:
        return index.scale, _accuracy(genuine[0])
    thresholds, utilities = zip(*map(_threshold, genuine, impostors), strict=True)
    if index.familiarity is not None:
        lost = _MOST_LOST[index.familiarity.neural]
        thresholds = tuple(
            _open_set_threshold(tops[n], impostors[n], lost, trials.strangers, blend)
            for n, blend in enumerate(blends)
        )
        # A blend is no use if its chance matches force a threshold that refuses many more known probes.
        refused = (tops < np.array(thresholds)[:, None]).sum(axis=1) / max(len(known), 1)
        utilities = tuple(np.where(refused > max(refused.min(), lost) + _TOLERANCE, -np.inf, utilities))
    best = int(np.argmax(utilities))
    typical, deviation = map(float, median_and_deviation(impostors[best]))
    spread = max(deviation, index.scale.spread / 5)
    scale = ScoreScale(blends[best], thresholds[best], typical, spread)
    if index.method == "auto" and not len(index.readout_places):
        scale = _shrunk(scale, index.scale, probes)
    return scale, _accuracy(genuine[best])


def _shrunk(measured: ScoreScale, usual: ScoreScale, probes: Corpus) -> ScoreScale:
    """Shrink a measured scale towards the default one, the more so the fewer probes it rests on.

    Neighbouring frames have correlated errors, so a stretch of route counts once.
    """
    count = len(np.unique(probes.rows[probes.routes >= 0] // STRETCH)) + np.sum(probes.routes < 0)
    weights = np.array([count, _PRIOR_PROBES]) / (count + _PRIOR_PROBES)
    return ScoreScale(*(weights @ [astuple(measured), astuple(usual)]).tolist())


def _accuracy(genuine: F64) -> float | None:
    return float(np.isfinite(genuine).mean()) if len(genuine) else None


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


def _open_set_threshold(genuine: F64, impostors: F64, lost: float, strangers: F32, blend: float) -> float:
    """Refuse most impostors, if that costs at most `lost` of the genuine, and most strangers anyway."""
    affordable = np.quantile(genuine, lost) if len(genuine) else np.inf
    least = max(float(np.quantile(strangers, _REFUSED)), _LEAST_FAMILIARITY) + blend * ScoreScale.typical
    return float(max(min(np.quantile(impostors, _REFUSED), affordable), least))


def _threshold(genuine: F64, impostors: F64) -> tuple[float, float]:
    """Return the threshold, and the best utility that any threshold up to the strictest reaches.

    It refuses most unknowns. Where places look alike, as kinds of scene do, that would refuse many known
    ones too, and it is lowered for as long as that gains more than it loses.
    """
    highest = np.quantile(impostors, _REFUSED) + 1e-6
    levels = np.unique(np.append(genuine[np.isfinite(genuine) & (genuine < highest)], highest))[::-1]
    leads, shortfalls = genuine - levels[:, None], levels[:, None] - impostors
    # Raw counts would overfit chance gaps in the scores, so a Gaussian kernel smooths them.
    bandwidth = 1.06 * impostors.std() * len(impostors) ** -0.2 + 1e-9  # Silverman's rule
    level = levels[_utilities(ndtr(leads / bandwidth), ndtr(shortfalls / bandwidth)).argmax()]
    return float(level), float(_utilities(leads >= 0, shortfalls > 0).max())


def _utilities(kept: np.ndarray, refused: np.ndarray) -> F64:
    """Return each level's true accept rate, weighted by the prior odds, plus its true reject rate."""
    return _KNOWN_ODDS * kept.sum(axis=1) / max(kept.shape[1], 1) + refused.mean(axis=1)
