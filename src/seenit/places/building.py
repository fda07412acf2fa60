"""From the learned pictures to an index: cross-validate, index, then calibrate "unknown"."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from seenit.jit.arrays import I64, U8
from seenit.places.background import profile
from seenit.places.calibration import calibrate
from seenit.places.corpus import Corpus, ranks_within
from seenit.places.familiarity import Trials, fit_familiarity
from seenit.places.graph import SETS
from seenit.places.index import Fit, PlaceIndex, ScoreScale, levelled, readout_places
from seenit.places.layout import Layouts
from seenit.places.readout import fit_readout
from seenit.places.records import Settings, Tuning
from seenit.places.tuning import Mixture, tune

_SAMPLE = 1500  # pictures at most for cross-validation and the readout, whose cost is cubic
_PROBES = 240  # how many of those are held out as queries


def build_index(
    names: list[str],
    ids: I64,
    corpus: Corpus,
    layouts: Layouts,
    signatures: U8,
    settings: Settings,
    background: Callable[[], U8],
) -> tuple[PlaceIndex, Tuning]:
    """The same pictures, in the same order, give the same index. `background` returns its profiles."""
    rng = np.random.default_rng(0)
    sample = corpus.sample(_SAMPLE, rng)
    asked = np.sort(rng.permutation(len(sample))[:_PROBES])
    documents, rivals = corpus, sample
    if settings.method == "places":
        # A picture cannot be left out of a merged document afterwards, so some are kept out from the start.
        asked = asked[ranks_within(sample.places)[asked] % 3 == 1]
        documents = corpus.merged(len(names))
        rivals = corpus[np.setdiff1d(corpus.rows, sample.rows[asked])].merged(len(names))
    mixture = tune(rivals, sample[asked], settings.normalisation)
    columns = readout_places(corpus.places, corpus.routes) if settings.method == "auto" else corpus.places[:0]
    readout = fit_readout(sample, mixture.smoothing, columns)
    familiarity, trials = (
        None,
        Trials(readout.held_out[asked], readout.unseen[asked], np.zeros(0, np.float32)),
    )
    if len(columns):
        profiles = np.stack([profile(sample.graph(each).shares()) for each in range(len(sample))])
        targets = (sample.places[:, None] == columns).astype(np.float32)
        familiarity, own = fit_familiarity(profiles, targets, background(), asked)
        trials = Trials(
            levelled(trials.held_out, own.held_out), levelled(trials.unseen, own.unseen), own.strangers
        )
    smoothing, weights = mixture.smoothing.astype(np.float32), mixture.weights.astype(np.float32)
    index = PlaceIndex(
        names,
        ids,
        corpus.places,
        corpus.routes,
        signatures,
        layouts,
        settings.method,
        mixture.index(documents, settings.normalisation),
        columns,
        readout.table,
        ScoreScale() if settings.method == "auto" else ScoreScale(threshold=0, typical=-0.1, spread=0.05),
        Fit(corpus.counts.sum(axis=0), smoothing, weights, readout.weights, readout.mean_gains),
        familiarity,
        columns,
    )
    trial = index
    if settings.method == "places":
        trial = replace(index, language=mixture.index(rivals, settings.normalisation))
    scale, accuracy = calibrate(trial, corpus, sample[asked], trials)
    return replace(index, scale=scale), _tuning(mixture, scale, accuracy)


def _tuning(mixture: Mixture, scale: ScoreScale, accuracy: float | None) -> Tuning:
    used = {SETS[number].name: number for number in np.flatnonzero(mixture.weights)}
    smoothing = {name: float(mixture.smoothing[number]) for name, number in used.items()}
    weights = {name: float(mixture.weights[number]) for name, number in used.items()}
    return Tuning(scale.threshold, smoothing, weights, accuracy)
