"""Kernels against slow references, and what is learned against planted answers."""

import itertools

import numpy as np
import pytest

from seenit.codes.concepts import Codebook, Concepts, train_concepts
from seenit.codes.model import Model
from seenit.features import regions
from seenit.places.corpus import Corpus
from seenit.places.graph import SETS, Graph
from seenit.places.layout import Layouts
from seenit.places.readout import fit_readout
from seenit.places.tuning import tune
from tests.pictures import picture


def test_textures_compare_each_pixel_with_its_neighbours():
    grey = np.random.default_rng(0).integers(0, 256, (9, 40), np.uint8)
    others = [grey[y : y + 7, x : x + 38] for y, x in np.ndindex(3, 3) if (y, x) != (1, 1)]
    expected = sum((other > grey[1:-1, 1:-1].astype(int) + 2) << bit for bit, other in enumerate(others))
    assert np.array_equal(regions.textures(grey), expected)


def test_gradient_descriptors_hold_the_direction_and_not_the_contrast():
    ramp = np.tile(np.arange(64, dtype=np.uint8), (64, 1))
    for pixels, direction in ((2 * ramp, 0), (4 * ramp, 0), (np.ascontiguousarray(4 * ramp.T), 2)):
        cells = regions.gradient_descriptors(pixels)[1][3, 3].reshape(16, 8)
        assert cells[:, direction] == pytest.approx(0.25, abs=0.04)
        assert np.delete(cells, direction, axis=1).max() < 0.02


def test_a_codebook_finds_the_nearest_centroid():
    rng = np.random.default_rng(0)
    centroids, points = rng.random((1024, 8), np.float32) / 3, rng.random((5, 7, 8), np.float32) / 3
    distances = ((points[:, :, None] - centroids) ** 2).sum(axis=-1)
    chosen = np.take_along_axis(distances, Codebook(centroids, 1024)(points)[..., None], axis=2)[..., 0]
    assert chosen == pytest.approx(distances.min(axis=2), abs=2e-5)


def slow_peaks(query, negative, other, level):
    top, left = (np.subtract(query.shape, other.shape) // 2).tolist()
    blocks = np.zeros((7, 25, -(-query.shape[0] // 8), -(-query.shape[1] // 4)))
    for dy, dx, y, x in itertools.product(range(7), range(25), *(range(0, n, 2) for n in query.shape)):
        row, column = y + dy - 3 - top, x + dx - 12 - left
        if 0 <= row < other.shape[0] and 0 <= column < other.shape[1] and query[y, x] and other[row, column]:
            straight, opposite = (
                int(each[y, x] ^ other[row, column]).bit_count() for each in (query, negative)
            )
            blocks[dy, dx, y // 8, x // 4] += max(0, 28 - min(straight, opposite + 2))
    if not level:
        shifts = blocks.reshape(7 * 25, -1)
        return (shifts.max(axis=0) + shifts[shifts.sum(axis=1).argmax()]) / 2 - shifts.mean(axis=0)
    peaks = [
        across.max(axis=0)
        + np.array([across[dx, :, column] for column, dx in enumerate(across.sum(axis=1).argmax(axis=0))]).T
        + across[across.sum(axis=(1, 2)).argmax()] / 2
        for across in blocks
    ]
    return (max(peaks, key=np.sum) / 2.5 - blocks.mean(axis=(0, 1))).ravel()


def test_a_negative_layout_is_that_of_the_negative_picture():
    concepts = Concepts(Model.shipped().part("concepts"))
    (_, layout, negative), inverted = concepts.read(picture(0)), concepts.read(255 - picture(0))[1]
    assert np.bitwise_count(negative ^ inverted).mean() < 1 < 20 < np.bitwise_count(layout ^ inverted).mean()


@pytest.mark.parametrize("level", [True, False])
def test_layouts_of_any_shape_agree_as_the_slow_search_says(level):
    rng = np.random.default_rng(0)
    layouts = [rng.integers(0, 2**64, shape, np.uint64) for shape in ((12, 14), (20, 4), (2, 40))]
    layouts[1][:5] = 0
    query = np.roll(layouts[0], (1, -3), (0, 1))
    query[0, :4] = 0
    negative = rng.integers(0, 2**64, query.shape, np.uint64)
    query[:, 8:], negative[:, 8:] = negative[:, 8:].copy(), query[:, 8:].copy()

    found = Layouts.of(layouts).agreement(
        query, np.tile(np.arange(3), 25), negative, level
    )  # more than one batch

    peaks = np.array([slow_peaks(query, negative, layout, level) for layout in layouts] * 25)
    weighed = peaks @ (1 / (peaks.std(axis=0) + 4))
    assert found == pytest.approx(weighed / weighed.sum() * peaks.sum() / (28 * 6 * 7), abs=1e-5)
    assert found[0] > 0.4 > 0.1 > found[1]


def test_trained_concepts_are_repeatable_and_usable():
    pictures = [picture(0), picture(1)[..., 0]]
    first, second = (train_concepts(pictures, Model({}), np.random.default_rng(3)) for _ in range(2))
    grids, layout, _ = Concepts(first).read(picture(0))
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert len(np.unique(grids["gradients"])) > 200
    assert len(np.unique(layout)) > 0.9 * layout.size


@pytest.fixture(scope="module")
def planted():
    """Three places that differ in their shapes only. Their textures vary as much, but at random."""
    rng, places = np.random.default_rng(0), np.repeat(np.arange(3), 12)
    grids = [
        {"shapes": rng.integers(8 * place, 8 * place + 24, (8, 8), np.int32)}
        | {"texture": rng.integers(0, 24, (8, 8), np.int32) + int(rng.integers(16))}
        for place in places
    ]
    return Corpus.of([Graph.of(each) for each in grids], places, np.full(36, -1))


@pytest.mark.parametrize(("telling", "idle"), [("shapes", "texture"), ("texture", "shapes")])
def test_cross_validation_favours_the_set_that_tells_places_apart(telling, idle):
    rng, places = np.random.default_rng(0), np.repeat(np.arange(10), 20)
    grids = [
        {kind: rng.integers(4 * look, 4 * look + 24, (8, 8), np.int32) for kind, look in looks}
        for looks in zip(
            ((telling, n) for n in places), ((idle, n) for n in rng.permutation(places)), strict=True
        )
    ]
    corpus = Corpus.of([Graph.of(each) for each in grids], places, np.full(200, -1))
    weights = dict(zip([each.name for each in SETS], tune(corpus, corpus, "joint").weights, strict=True))
    assert weights[telling] > 2 * weights[idle] > weights["edges"] == 0


def test_a_sample_takes_every_place_and_whole_stretches_of_route():
    places = np.concatenate([np.zeros(200, int), [1, 1, 1, 2], np.arange(3, 103)])
    graphs = [Graph.of({"shapes": np.zeros((1, 1), np.int32)})] * len(places)
    sample = Corpus.of(graphs, places, np.where(places > 2, 0, -1)).sample(90, np.random.default_rng(0))
    on_route = sample[np.flatnonzero(sample.routes == 0)]

    assert len(sample) == 90
    assert np.bincount(sample.places)[1:3].tolist() == [3, 1]
    assert len(on_route) >= 10
    assert sample.right_for(on_route).any(axis=1).mean() > 0.9


def test_the_readouts_table_scores_new_pictures(planted):
    readout = fit_readout(planted[np.flatnonzero(planted.rows % 4)], np.full(len(SETS), 0.5), np.arange(3))
    queries = [planted.graph(row).shares() for row in range(0, 36, 4)]
    scores = np.array([each.counts @ readout.table[each.events] + readout.table[-1] for each in queries])

    assert scores.argmax(axis=1).tolist() == planted.places[::4].tolist()
    assert scores.sum(axis=1) == pytest.approx(1, abs=0.05)
    assert np.abs(readout.unseen[:9, 0]).max() < 1e-3  # a place that is left out cannot be answered
