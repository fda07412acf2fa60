"""The kernels that compare pixels, against slow references and planted answers."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from seenit.features.pyramid import Pyramid
from seenit.verify import cells as planes
from seenit.verify.cells import Appearance, CellGrid, compare_cells, smooth
from seenit.verify.changes import CONTEXT_LAYER, DILATIONS, N_ROWS, detect_changes
from seenit.verify.comparison import CHANGED, MEAN, PEAK, SUM, PixelComparison, pool
from seenit.verify.judge import CLIP, score
from tests.pictures import picture

GRID = CellGrid(np.diag([16.0, 16, 1]), (15, 20))
INNER = slice(2, -2), slice(2, -2)


def appearance(rgb):
    return Appearance(Pyramid.of(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)), rgb, (0, 0, *rgb.shape[1::-1]))


def compared(seen, homography=None, negative=False):
    homography = np.eye(3) if homography is None else homography
    return compare_cells(appearance(picture(0)), appearance(seen), homography, GRID, negative)


@pytest.mark.parametrize("shape", [(2, 2), (7, 30), (32, 16)])
@pytest.mark.parametrize("sigma", [0.9, 3.7])
def test_smoothing_is_a_gaussian_filter(shape, sigma):
    values = np.random.default_rng(0).random((3, *shape), np.float32)
    expected = ndimage.gaussian_filter(values, sigma, mode="constant", truncate=2, axes=(1, 2))

    smooth(values, sigma)

    assert np.allclose(values, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_flow_follows_a_bend_that_the_homography_misses(seed):
    x, y = np.meshgrid(np.arange(320, dtype=np.float32), np.arange(240, dtype=np.float32))
    amplitude = np.random.default_rng(seed).uniform(-8, 8)
    bend = np.float32(amplitude) * np.sin(np.float32(np.pi / 320) * x)

    cells = compared(cv2.remap(picture(0), x, y - bend, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))

    assert np.median(np.abs(16 * cells[planes.FLOW_Y] - bend[8::16, 8::16])[INNER]) < 0.6
    assert np.median(cells[planes.STRICT][INNER]) > 0.95


def test_other_print_does_not_correlate_and_the_flow_does_not_hide_it():
    seen = picture(0)
    seen[80:160, 96:192] = picture(1)[80:160, 96:192]

    strict = compared(seen)[planes.STRICT]

    assert strict[5:10, 6:12].mean() < 0.4 and np.median(strict[:, 14:]) > 0.97


def test_a_negative_correlates_when_it_is_declared():
    assert np.median(compared(255 - picture(0), negative=True)[planes.STRICT]) > 0.9
    assert np.median(compared(255 - picture(0))[planes.STRICT]) < 0


def test_colours_are_cell_means_and_what_lies_outside_is_not_visible():
    cells = compared(picture(0)[:, 160:].copy(), np.array([[1.0, 0, -160], [0, 1, 0], [0, 0, 1]]))

    means = picture(0).reshape(15, 16, 20, 16, 3).mean((1, 3))
    assert np.abs(cells[planes.SEEN + planes.GREEN] - means[..., 1])[:, 11:].mean() < 6
    assert not cells[planes.VISIBLE, :, :9].any() and cells[planes.VISIBLE, 1:-1, 11:-1].all()


def test_a_placement_behind_the_camera_sees_nothing():
    cells = compared(picture(0), np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, -1]]))

    assert np.isfinite(cells).all() and not cells[planes.VISIBLE].any()


def slow_detector(cues, weights):
    rows = iter(weights.astype(np.float64))
    visible = cues[0, ..., None]

    def layer(inputs):
        return next(rows) + inputs @ np.array([next(rows) for _ in range(inputs.shape[-1])])

    def pooled(active):
        return np.concatenate([active.sum((0, 1)) / (visible.sum() + 1), active.max((0, 1))])

    def neighbours(active, step):
        padded, (height, width) = np.pad(active, ((step, step), (step, step), (0, 0))), visible.shape[:2]
        return np.dstack(
            [padded[y * step :][:height, x * step :][:, :width] for y in range(3) for x in range(3)]
        )

    inputs = np.moveaxis(cues, 0, -1)
    state = layer(np.dstack([layer(inputs), layer(inputs)]).clip(0)) * visible
    for number, step in enumerate(DILATIONS):
        active = state.clip(0)
        context = layer(pooled(active)) if number == CONTEXT_LAYER else 0
        state = (state + context + layer(neighbours(active, step))) * visible
    odds = layer(layer(pooled(state.clip(0))).clip(0))[0]
    chances = np.exp(layer(state.clip(0))[..., :4])
    return np.moveaxis(chances / chances.sum(2, keepdims=True) * visible, -1, 0), odds


@pytest.mark.parametrize("shape", [(2, 2), (3, 32), (32, 5), (17, 23)])
def test_the_change_detector_equals_a_slow_network(shape):
    rng = np.random.default_rng(shape)
    weights, cues = (
        rng.normal(0, 0.1, (N_ROWS, 16)).astype(np.float32),
        rng.standard_normal((32, *shape), np.float32),
    )
    cues[0] = 1
    cues *= rng.random(shape) < 0.8

    chances, odds = detect_changes(cues, weights)

    expected = slow_detector(cues, weights)
    assert np.allclose(chances, expected[0], atol=1e-4) and odds == pytest.approx(expected[1], abs=1e-4)


def test_pooling():
    values, weights = both = np.random.default_rng(0).random((2, 9, 11), np.float32)
    measures = np.empty(3, np.float32)

    pool(both, np.array([(MEAN, 0, 1), (SUM, 0, 1), (PEAK, 0, 1)]), measures)

    products = values * weights
    peak = ndimage.gaussian_filter(products, 0.9, mode="constant", truncate=2).max()
    assert measures == pytest.approx([products.sum() / (weights.sum() + 0.5), products.sum(), peak], rel=1e-4)


def test_a_scorer_equals_a_slow_network():
    rng = np.random.default_rng(0)
    measures, hidden, output = (rng.standard_normal(shape, np.float32) for shape in (9, (10, 21), 22))
    scaling = rng.uniform(0.1, 1, (3, 9)).astype(np.float32)

    inputs = ((np.arcsinh(measures / scaling[0]) - scaling[1]) / scaling[2]).clip(-CLIP, CLIP)
    expected = (inputs @ hidden[:-1] + hidden[-1]).clip(0) @ output[:-1] + output[-1]
    assert score(measures, scaling, hidden, output) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_differences_are_the_connected_parts_of_the_changed_cells(seed):
    errors = np.zeros((4, 15, 20), np.float32)
    errors[CHANGED] = np.random.default_rng(seed).random((15, 20)) < 0.2

    boxes = PixelComparison(np.eye(3), errors, np.zeros(0)).differences((0, 0, 20, 15))

    parts = cv2.connectedComponentsWithStats(errors[CHANGED].astype(np.uint8))[2][1:]
    assert sorted(boxes) == sorted(map(tuple, parts[:, :4].tolist()))
