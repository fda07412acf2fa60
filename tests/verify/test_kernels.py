import numpy as np
import pytest

from seenit.codes.local import LocalCodes
from seenit.features.geometry import carry_frames, carry_points
from seenit.features.keypoints import Keypoints
from seenit.features.patches import frames_of
from seenit.index.postings import POSE_BITS, Postings
from seenit.verify.alignment import guided_match, propose
from seenit.verify.evidence import SPREAD, independent_evidence, measure_spread
from seenit.verify.pairs import nearest_pairs


def keypoints(rng, count, low=-0.5, high=0.5, scale=0.005):
    return Keypoints.of(
        rng.uniform(low, high, (count, 2)), scale * rng.uniform(1, 2, count), rng.uniform(0, 6.28, count)
    )


def unit_vectors(rng, count):
    vectors = rng.standard_normal((count, 64), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def hashes(rng, count):
    return rng.integers(0, 2**64, (4, count), np.uint64)


@pytest.mark.parametrize("count", [3, 15, 64, 333])
def test_nearest_pairs_equal_brute_force(count):
    rng = np.random.default_rng(count)
    query, item = hashes(rng, 40), hashes(rng, count)
    query[:, 0] = item[:, -1]

    nearest, sureness = nearest_pairs(query, item)

    assert nearest.tolist() == np.bitwise_count(query[..., None] ^ item[:, None]).sum(0).argmin(1).tolist()
    assert sureness[0] == 1 and sureness[1:].max() < 0.2


@pytest.mark.parametrize("seed", range(8))
def test_a_planted_homography_is_recovered_from_few_true_pairs(seed):
    rng = np.random.default_rng(seed)
    turn = rng.uniform(0, 6.28)
    truth = (
        np.array([[np.cos(turn), -np.sin(turn), 0.1], [np.sin(turn), np.cos(turn), -0.1], [0.3, -0.2, 1.6]])
        / 1.6
    )
    item, item_vectors = frames_of(keypoints(rng, 300)), unit_vectors(rng, 300)
    query = np.vstack([carry_frames(item[:150], truth), frames_of(keypoints(rng, 400))])
    query[:, :2] += rng.normal(0, 0.001, (550, 2))
    query_vectors = np.vstack([item_vectors[:150], unit_vectors(rng, 400)])
    query_rows, item_rows = np.r_[150:330, :20], np.r_[rng.integers(300, size=180), :20]
    order = rng.permutation(200)

    homography, _ = propose(query, item, np.ones(200, np.float32), query_rows[order], item_rows[order])
    found, partners, _ = guided_match(
        homography, query, query_vectors, np.ones(550, bool), item, item_vectors
    )

    assert found.tolist() == partners.tolist() == list(range(150))
    assert carry_points(item[:, :2], homography) == pytest.approx(carry_points(item[:, :2], truth), abs=0.002)


def test_features_that_overlap_or_look_alike_count_once():
    rng, agreement, rows = np.random.default_rng(0), np.ones(30, np.float32), np.arange(30)
    apart = Keypoints.of(np.c_[rows * 100, rows], np.full(30, 2), np.zeros(30))
    distinct = hashes(rng, 30)

    assert independent_evidence(agreement, rows, apart.table, distinct) == pytest.approx(30)
    assert independent_evidence(agreement, rows, apart.table, distinct[:, rows * 0]) == pytest.approx(1)
    assert independent_evidence(agreement, rows, apart.table[rows * 0], distinct) == pytest.approx(1)


def test_a_dense_banner_has_the_coverage_of_its_area_and_little_breadth():
    rng, measures = np.random.default_rng(0), np.empty(len(SPREAD), np.float32)
    xy = np.vstack([rng.uniform(-1, (1, -0.52), (5000, 2)), rng.uniform(-1, 1, (1000, 2))]).astype(np.float32)
    on_banner = xy[:, 1] < -0.52

    measure_spread(xy, np.ones(2), on_banner.astype(np.float32), np.ones(len(xy), bool), measures)

    spread = dict(zip(SPREAD, measures, strict=True))
    assert spread["coverage"] == pytest.approx(0.25, abs=0.01)
    assert spread["agreeing"] == pytest.approx(on_banner.mean(), abs=0.01)
    assert spread["breadth"] == pytest.approx(xy[on_banner, 1].std() / xy[:, 1].std(), abs=0.01)
    assert spread["off_centre"] == pytest.approx(0.76, abs=0.01)


def random_codes(rng, count):
    words, residuals = rng.integers(0, 128, count, np.uint16), rng.integers(0, 2**64, count, np.uint64)
    return LocalCodes((640, 480), keypoints(rng, count, 0, 480, 2), words, residuals)


def contents(postings):
    lists = np.repeat(np.arange(len(postings.starts) - 1), np.diff(postings.starts))
    assert (
        lists
        == lists >> postings.split_bits << postings.split_bits
        | postings.residuals.astype(int) % 2**postings.split_bits
    ).all()
    views = postings.view_ids[postings.entries >> POSE_BITS]
    return sorted(
        zip(views.tolist(), (lists >> postings.split_bits).tolist(), postings.residuals.tolist(), strict=True)
    )


@pytest.mark.parametrize("seed", range(6))
def test_merged_postings_hold_just_the_kept_views(seed):
    rng = np.random.default_rng(seed)
    codes = {view: random_codes(rng, int(rng.integers(0, 40))) for view in range(100, 130)}
    groups = np.split(np.array(list(codes)), np.sort(rng.integers(0, 31, 3)))
    parts = [Postings.build(group, [codes[view] for view in group], 128) for group in groups]
    keep = [rng.random(len(group)) < rng.choice([0, 0.7, 1]) for group in groups]

    merged = Postings.merge(parts, keep)

    kept = [view for group, mask in zip(groups, keep, strict=True) for view in group[mask].tolist()]
    expected = [
        (view, *pair)
        for view in kept
        for pair in zip(codes[view].words.tolist(), codes[view].residuals.tolist(), strict=True)
    ]
    assert merged.view_ids.tolist() == kept
    assert contents(merged) == sorted(expected)
