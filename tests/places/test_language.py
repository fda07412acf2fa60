"""The graph and its language model, on the worked examples of Pham, Mulhem and Maisonnasse's talk."""

import numpy as np
import pytest
from scipy.sparse import csc_array

from seenit.places.corpus import Corpus
from seenit.places.graph import SETS, STARTS, Graph
from seenit.places.language import Estimates, LanguageModel
from seenit.places.tuning import Mixture

KIND = "patch colour"
CONCEPT, LEFT, TOP = KIND, f"{KIND} left of {KIND}", f"{KIND} top of {KIND}"
NUMBERS = {each.name: number for number, each in enumerate(SETS)}
A = np.array([[1, 1, 1], [2, 2, 3], [4, 4, 3]], np.int32)
B = A[::-1]


def counts(graph, name):
    number = NUMBERS[name]
    own = graph[(graph.events >= STARTS[number]) & (graph.events < STARTS[number + 1])]
    pairs = zip(*np.divmod(own.events - STARTS[number], SETS[number].partners), strict=True)
    return dict(zip(pairs, own.counts, strict=True))


def corpus_of(*grids):
    return Corpus.of(
        [Graph.of({KIND: grid}) for grid in grids], np.arange(len(grids)), np.full(len(grids), -1)
    )


def log_likelihoods(corpus, query, names, smoothing=0.2, normalisation="joint"):
    """log P(query|d): the ratio that the postings give, and the collection's own likelihood added back."""
    weights = np.array([each.name in names for each in SETS], float)
    model = Mixture(np.full(len(SETS), smoothing), weights).index(corpus, normalisation)
    background = np.concatenate([each.collection for each in corpus.estimates(normalisation)])[query.events]
    used = (np.repeat(weights, np.diff(STARTS))[query.events] > 0) & (background > 0)
    return model.log_ratios(query, len(corpus)) + query.counts[used] @ np.log(background[used])


def test_the_graph_of_a_small_grid():
    graph = Graph.of({KIND: A})

    assert counts(graph, CONCEPT) == {(1, 0): 3, (2, 0): 2, (3, 0): 2, (4, 0): 2}
    assert counts(graph, LEFT) == {(1, 1): 2, (2, 2): 1, (2, 3): 1, (4, 3): 1, (4, 4): 1}
    assert counts(graph, TOP) == {(1, 2): 2, (1, 3): 1, (2, 4): 2, (3, 3): 1}


def test_the_likelihood_without_smoothing():
    documents = [[3, 5, 2]], [[3, 7]], [[4, 6]]  # P(c1) = 0.3 and P(c2) = 0.5; top of, 0.3; left of, 0.4
    sets = [Estimates.joint(csc_array(np.array(each, np.float32))) for each in documents]
    query = Graph(np.array([0, 1, 3, 5], np.int32), np.array([3, 6, 7, 5], np.float32))

    ratio = LanguageModel.of((each, 1e-9, 1.0) for each in sets).log_ratios(query, 1)
    background = np.concatenate([each.collection for each in sets])[query.events]

    assert np.exp(ratio[0] + query.counts @ np.log(background)) == pytest.approx(9.44784e-10, rel=1e-3)


@pytest.mark.parametrize(
    ("names", "normalisation", "expected"),
    [
        ([CONCEPT], "joint", [-12.320301, -12.320301]),
        ([LEFT, TOP], "joint", [-17.869033, -28.855156]),
        ([LEFT, TOP], "pair", [0, -8.047190]),
    ],
)
def test_only_relations_tell_a_picture_from_its_reflection(names, normalisation, expected):
    found = log_likelihoods(corpus_of(A, B), Graph.of({KIND: A}), names, normalisation=normalisation)
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("smoothing", [0.05, 0.5, 1])
def test_smoothed_probabilities_sum_to_one(smoothing):
    corpus = corpus_of(A, np.full((2, 2), 7, np.int32))
    queries = [Graph.of({KIND: np.array([[concept]], np.int32)}) for concept in (1, 2, 3, 4, 7)]
    chances = np.exp([log_likelihoods(corpus, query, [CONCEPT], smoothing) for query in queries])
    assert chances.min() > 0
    assert chances.sum(axis=0) == pytest.approx([1, 1], abs=1e-5)


def test_with_full_smoothing_all_documents_tie_at_zero():
    model = Mixture(np.ones(len(SETS)), np.ones(len(SETS))).index(corpus_of(A, B), "joint")
    assert model.log_ratios(Graph.of({KIND: A}), 2).tolist() == [0, 0]


@pytest.mark.parametrize(("height", "width"), [(1, 1), (1, 5), (4, 1), (6, 9)])
def test_only_neighbours_are_related(height, width):
    graph = Graph.of({KIND: np.random.default_rng(0).integers(0, 64, (height, width), np.int32)})
    assert sum(counts(graph, LEFT).values()) == height * (width - 1)
    assert sum(counts(graph, TOP).values()) == (height - 1) * width


def test_inside_relates_each_region_to_the_one_that_holds_it():
    keypoints = np.array([[5, -1, -1, 6], [-1, 5, 5, -1]], np.int32)
    graph = Graph.of({"coarse keypoints": keypoints, "outlines": np.array([[1, 2]], np.int32)})
    assert counts(graph, "coarse keypoints inside outlines") == {(5, 1): 2, (5, 2): 1, (6, 2): 1}


def test_a_groups_log_likelihood_is_the_sum_of_its_pictures():
    corpus, names = corpus_of(A, B, A.T), [CONCEPT, LEFT, TOP]
    group = Corpus.of([corpus.graph(0), corpus.graph(2)], np.zeros(2, int), np.full(2, -1)).merged(1).graph(0)
    apart = sum(log_likelihoods(corpus, corpus.graph(each), names) for each in (0, 2))
    assert log_likelihoods(corpus, group, names) == pytest.approx(apart, abs=1e-4)


@pytest.mark.parametrize("budget", [1500, 150])
def test_postings_give_the_scores_of_the_dense_formula(budget):
    rng = np.random.default_rng(1)
    documents = (rng.poisson(2, (30, 50)) * (rng.random((30, 50)) < rng.random(50))).astype(np.float32)
    documents[:, 0] = 0  # an event that the collection lacks is skipped
    query, holders = rng.integers(1, 5, 50).astype(np.float32), (documents > 0).sum(axis=0)
    limit = max(n for n in range(32) if holders[holders < n].sum() <= budget)
    used = (holders > 0) & (holders < limit)
    own, overall = documents / documents.sum(1, keepdims=True), documents.sum(0) / documents.sum()

    model = LanguageModel.of([(Estimates.joint(csc_array(documents)), 0.3, 2.0)])
    found = model.log_ratios(model.rarest(Graph(np.arange(50, dtype=np.int32), query), budget), 30)

    assert found == pytest.approx(
        2 * np.log(0.7 * own[:, used] / overall[used] + 0.3) @ query[used], abs=1e-3
    )


def test_a_graph_survives_storage():
    graph = Graph.of({"texture": np.zeros((200, 200), np.int32), "keypoints": np.array([[65535]], np.int32)})
    copy = Graph.from_bytes(graph.to_bytes())
    assert (copy.events.tolist(), copy.counts.tolist()) == (graph.events.tolist(), graph.counts.tolist())
