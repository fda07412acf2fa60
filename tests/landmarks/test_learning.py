"""Partitioning, boosting and pooling, on planted data."""

import numpy as np
import pytest

from seenit.landmarks import decoding, partition, teacher
from seenit.landmarks.boosting import boost, learn_words, weights_of
from seenit.landmarks.pools import learn_pools
from seenit.landmarks.terms import mean_bags
from tests.landmarks.town import at

TERMS = 5000


def planted(n_landmarks, each, seed):
    """Each landmark has 150 terms of its own, which a photo shows in part, among common and stray ones."""
    own = np.random.default_rng(0).choice(np.arange(200, TERMS), (n_landmarks, 150))
    rng, landmarks = np.random.default_rng(seed), np.arange(n_landmarks).repeat(each)
    chances = np.full((len(landmarks), TERMS), 0.03)
    chances[:, :200] = 0.6
    np.put_along_axis(chances, own[landmarks], 0.5, axis=1)
    return 3 * (rng.random(chances.shape) < chances).astype(np.float32), landmarks


def words_for(n_landmarks, capacity=88):
    bags, landmarks = planted(n_landmarks, 8, seed=1)
    return learn_words(bags, landmarks, mean_bags(bags, landmarks), capacity)[0]


def test_boosting_matches_a_plain_loop_over_triples():
    rng = np.random.default_rng(0)
    asked, known, right = rng.uniform(0.05, 0.9, (6, 20)), rng.uniform(0.05, 0.9, (4, 20)), np.arange(6) % 4

    def loss(terms):
        total = 0
        for query, rival in ((q, r) for q in range(6) for r in range(4) if r != right[q]):
            fires, own, other = asked[query, terms], known[right[query], terms], known[rival, terms]
            total += np.prod(fires * (other / own) ** 0.5 + (1 - fires) * ((1 - other) / (1 - own)) ** 0.5)
        return total / 12

    expected = []
    for _ in range(5):
        expected.append(min(set(range(20)) - set(expected), key=lambda term: loss([*expected, term])))
    chosen, losses = boost(asked.astype(np.float32), right, known.astype(np.float32), 5)
    assert chosen.tolist() == expected
    assert losses[-1] == pytest.approx(loss(expected), rel=1e-4)


def test_a_shorter_book_is_a_prefix_without_repeats():
    longer = words_for(12, 41).terms.tolist()
    assert words_for(12, 40).terms.tolist() == longer[:40]
    assert len(set(longer)) == 41


def test_an_easy_region_gets_a_shorter_code():
    easy, hard = words_for(2), words_for(12)
    assert easy.first_bits < hard.first_bits / 2


def test_boosted_words_beat_random_and_frequent_ones_on_held_out_photos():
    (bags, landmarks), (queries, truth) = planted(12, 8, seed=1), planted(12, 20, seed=2)

    def accuracy(terms):
        weights = weights_of(mean_bags(bags, landmarks), terms)
        return np.mean([decoding.word_evidence(bag[terms] > 0, weights).argmax() for bag in queries] == truth)

    random, frequent = np.random.default_rng(0).choice(TERMS, 48), np.argsort(-bags.sum(0))[:48]
    assert accuracy(words_for(12, 48).terms) > 0.3 + max(accuracy(random), accuracy(frequent))


def test_pools_are_sure_of_their_landmarks_and_not_of_strangers():
    (bags, landmarks), (queries, truth) = planted(8, 5, seed=1), planted(16, 10, seed=2)
    book, owners = learn_pools(bags, landmarks, mean_bags(bags, landmarks), 16_000)
    chances = np.array(
        [decoding.posterior([decoding.pool_evidence(row, owners)])[0] for row in book.scores(queries)]
    )
    known = truth < 8
    assert (chances[known].argmax(1) == truth[known]).all()
    assert np.median(chances[known].max(1)) > 0.97
    assert np.mean(chances[~known].max(1) > 0.97) < 0.05


def test_a_landmark_with_many_sides_gets_a_pool_for_each():
    (bags, sides), (queries, truth) = planted(6, 7, seed=1), planted(6, 5, seed=2)
    book, owners = learn_pools(bags, sides // 2, mean_bags(bags, sides // 2), 16_000)
    assert owners.tolist() == [0, 0, 1, 1, 2, 2]
    assert len(set(zip(book.scores(queries).argmax(1), truth, strict=True))) == 6


def sets_of(groups):
    return sorted(sorted(rows.tolist()) for rows in groups)


def test_distant_towns_are_split_but_not_one_across_the_meridian():
    positions = [at(east, origin=(-16.8, 180)) for east in (-200, -50, 50, 200)] + [at(0), at(300)]
    assert sets_of(partition.districts(np.array(positions))) == [[0, 1, 2, 3], [4, 5]]


def test_neighbours_are_split_where_they_stop_looking_alike():
    positions, landmarks = np.array([at(25 * step) for step in range(20)]), (np.arange(20) >= 7).astype(int)
    parts = partition.regions(positions, landmarks, np.zeros((20, 20)), size=1, limit=1)
    assert sets_of(parts) == [list(range(7)), list(range(7, 20))]


def test_the_number_of_regions_follows_the_geography():
    rng = np.random.default_rng(0)
    positions = np.array([at(600 * (n // 10) + rng.normal(0, 40), rng.normal(0, 40)) for n in range(50)])
    parts = partition.regions(positions, np.arange(50), np.zeros((50, 50)), size=16, limit=16)
    assert sets_of(parts) == np.arange(50).reshape(5, 10).tolist()


def test_districts_are_bounded_unless_all_lie_at_one_spot():
    rng = np.random.default_rng(0)
    positions = np.array([at(*rng.normal(0, 500, 2)) for _ in range(3000)] + [at(0)] * 1500)
    districts = list(partition.districts(positions))
    assert sorted(np.concatenate(districts).tolist()) == list(range(4500))
    assert sum(len(rows) > partition.DISTRICT_PHOTOS for rows in districts) == 1


def test_photos_without_labels_follow_those_like_them_but_do_not_chain():
    alike = np.zeros((7, 7), np.float32)
    for a, b, weight in ((0, 1, 1), (2, 3, 1), (3, 4, 0.1), (4, 5, 0.5), (5, 6, 1)):
        alike[a, b] = alike[b, a] = weight
    landmarks = teacher.landmarks_of(["tower", *[None] * 6], alike)
    assert [np.flatnonzero(landmarks == each).tolist() for each in landmarks[[0, 2, 5]]] == [
        [0, 1],
        [2, 3],
        [4, 5, 6],
    ]
