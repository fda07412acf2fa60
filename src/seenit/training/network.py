"""Fitting one scorer: a network with one hidden layer, monotonic in every measure that has a direction."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from seenit.jit.arrays import F32
from seenit.verify.judge import CLIP
from seenit.verify.measures import Measures

Example = tuple[F32, bool, float]  # measures, the answer and a weight
Scorer = tuple[F32, F32, F32]  # as in `Judge`

_NETS, _UNITS = 4, 24  # nets that learn apart, and whose odds are averaged; hidden units of each
_STEPS, _BATCH, _RATE = 3000, 256, 0.01
_DECAY, _NOISE = 1e-3, 0.22  # on the weights; on the measures, in standard deviations
_HUMILITY = 0.65  # cross-validation shows that odds hold only this far for labels that were not learned from
_OFFERED = -1.0  # the odds from which an answer matters to calibration


def fit_network(directions: Measures, examples: Sequence[Example], rng: Generator) -> Scorer:
    """Minimise the log loss with Adam. Half of the units raise the odds and half lower them."""
    measures, answers, weights = map(np.array, zip(*examples, strict=True))
    scale = np.median(np.abs(measures), 0) + 0.05  # counts are compressed, and shares stay as they are
    squeezed = np.arcsinh(measures / scale)
    scaling = np.array([scale, squeezed.mean(0), squeezed.std(0) + 1e-3], np.float32)
    inputs = np.clip((squeezed - scaling[1]) / scaling[2], -CLIP, CLIP).astype(np.float32)
    signs = np.resize(np.array([1, -1], np.float32), _NETS * _UNITS)
    allowed = np.outer(list(directions.values()), signs)  # the sign that each weight must have, or 0
    start = (
        rng.normal(0, 0.5 / np.sqrt(len(allowed)), allowed.shape),
        0 * signs,
        0.3 + 0 * signs,
        np.zeros(_NETS),
    )
    parameters = hidden, biases, gains, offsets = [each.astype(np.float32) for each in start]
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    noise = _NOISE * rng.standard_normal((16 * _BATCH, len(allowed)), np.float32)
    for step, rows in enumerate(rng.choice(len(inputs), (_STEPS, _BATCH), p=weights / weights.sum()), 1):
        batch = inputs[rows] + noise[rng.integers(15 * _BATCH) :][:_BATCH]
        units = np.maximum(batch @ hidden + biases, 0)
        odds = (units * (gains * signs)).reshape(-1, _NETS, _UNITS).sum(2) + offsets
        errors = (np.tanh(odds / 2) / 2 + 0.5 - answers[rows, None]) / np.float32(_BATCH)
        by_unit = errors.repeat(_UNITS, 1) * signs
        back = by_unit * gains * (units > 0)
        slopes = (
            batch.T @ back + _DECAY * hidden,
            back.sum(0),
            (by_unit * units).sum(0) + _DECAY * gains,
            errors.sum(0),
        )
        for value, slope, mean, square in zip(parameters, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            value -= (
                _RATE * min(1, 2 - 2 * step / _STEPS) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            )
        hidden[hidden * allowed < 0] = 0
        np.maximum(gains, 0, out=gains)
    return scaling, np.vstack([hidden, biases]), np.append(gains * signs / _NETS, offsets.mean())


def calibrated(scorer: Scorer, answers: Sequence[tuple[float, bool]]) -> Scorer:
    """Stretch and shift a scorer's odds to fit how often a search's best placement is right (Platt scaling).

    The best of many placements is right less often than one taken at random with the same odds.
    """
    odds, right = np.reshape([answer for answer in answers if answer[0] > _OFFERED], (-1, 2)).T
    inputs, start = np.column_stack([odds, np.ones(len(odds))]), np.array([1.0, 0.0])
    line = start.copy()
    for _ in range(25):  # Newton's method, held near the start where there are few answers
        chances = np.tanh(inputs @ line / 2) / 2 + 0.5
        curvature = inputs.T * (chances * (1 - chances)) @ inputs + 5 * np.eye(2)
        line -= 0.5 * np.linalg.solve(curvature, inputs.T @ (chances - right) + 5 * (line - start))
    output = scorer[2] * np.float32(_HUMILITY * max(line[0], 0.1))
    output[-1] += _HUMILITY * line[1]
    return scorer[0], scorer[1], output
