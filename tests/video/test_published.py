"""The parts of Video Google, each against its definition, and together as the preset."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import seenit
from benchmarks.ranking import normalised_rank
from seenit.cli.app import run
from seenit.codes.local import LocalCodes
from seenit.codes.recipe import PRESETS, Recipe
from seenit.codes.views import features_of
from seenit.codes.vocabulary_training import learn_vocabulary
from seenit.features.affine import DETECTORS, extract_regions
from seenit.features.extract import Features, pyramid_of
from seenit.features.keypoints import Keypoints
from seenit.index.postings import Postings
from seenit.index.snapshot import IndexSegment
from seenit.index.spatial_votes import NEIGHBOURS, SpatialVoter
from seenit.index.tfidf import cosines, weighting_of
from seenit.media.photos import read_photo
from seenit.video.stable_regions import averaged
from tests.pictures import jpeg, picture
from tests.video.clips import POSTER, times

N_WORDS = 200


def codes_of(words, rng):
    keypoints = Keypoints(rng.uniform(1, 99, (len(words), 4)).astype(np.float32))
    return LocalCodes((100, 100), keypoints, np.asarray(words, np.uint16), np.zeros(len(words), np.uint64))


def parts_of(documents, rng):
    halves = np.array_split(np.arange(len(documents)), 2)
    postings = [Postings.build(ids, [codes_of(documents[i], rng) for i in ids], N_WORDS) for ids in halves]
    return [IndexSegment(each, np.ones(len(each.view_ids), bool)) for each in postings]


@pytest.mark.parametrize(("ranks", "expected"), [((1, 2, 3), 0), ((2, 5, 9), 1 / 3), ((8, 9, 10), 0.7)])
def test_normalised_rank(ranks, expected):
    assert normalised_rank(np.isin(np.arange(1, 11), ranks)) == pytest.approx(expected)


@pytest.mark.parametrize("stop_list", [False, True])
def test_the_inverted_file_gives_the_dense_cosine(stop_list):
    rng = np.random.default_rng(0)
    documents = [[0, *rng.integers(0, N_WORDS, rng.integers(40, 200))] for _ in range(30)]
    counts = np.array([np.bincount(words, minlength=N_WORDS) for words in documents])
    parts = parts_of(documents, rng)

    weighting = weighting_of(parts, N_WORDS, idf=True, stop_list=stop_list)
    ids, scores = cosines(np.array(documents[3][:30]), parts, weighting)

    idf = np.log(30 / (counts > 0).sum(0)) * ~weighting.stopped
    dense, asked = (
        counts / counts.sum(1, keepdims=True) * idf,
        np.bincount(documents[3][:30], None, N_WORDS) * idf,
    )
    assert weighting.weights[0] == 0
    assert ids.tolist() == list(range(30))
    assert scores == pytest.approx(dense @ asked / np.linalg.norm(dense, axis=1) / np.linalg.norm(asked))
    by_frequency = weighting.stopped[np.argsort(counts.sum(0), kind="stable")]
    assert by_frequency.tolist() == [stop_list] * 20 + [False] * 170 + [stop_list] * 10


def slow_votes(query, view):
    def neighbours(codes):
        apart = np.linalg.norm(codes.keypoints.xy[:, None] - codes.keypoints.xy, axis=2)
        return np.argsort(apart, axis=1)[:, 1 : NEIGHBOURS + 1]

    near_query, near_view = (
        [np.bincount(codes.words[rows], minlength=N_WORDS) for rows in neighbours(codes)]
        for codes in (query, view)
    )
    matches = zip(*np.nonzero(query.words[:, None] == view.words), strict=True)
    return sum(np.minimum(near_query[a], near_view[b]).sum() for a, b in matches)


@pytest.mark.parametrize(("count", "n_words"), [(1, 1), (10, 3), (80, 12), (200, N_WORDS)])
def test_spatial_votes_count_each_neighbour_once(count, n_words):
    rng = np.random.default_rng(count)
    query, view = (codes_of(rng.integers(0, n_words, count), rng) for _ in range(2))

    assert SpatialVoter(query.keypoints.xy, query.words, N_WORDS).votes(view) == slow_votes(query, view)


def test_the_same_words_in_other_places_get_far_fewer_votes():
    rng = np.random.default_rng(0)
    query, shuffled = codes_of(np.arange(N_WORDS), rng), codes_of(np.arange(N_WORDS), rng)
    voter = SpatialVoter(query.keypoints.xy, query.words, N_WORDS)

    assert voter.votes(query) == N_WORDS * NEIGHBOURS > 8 * voter.votes(shuffled)


def test_short_and_noisy_tracks_are_dropped_and_the_rest_averaged():
    rng = np.random.default_rng(0)
    seen = rng.normal(0, 0.01, (5, 12, 128)).astype(np.float32)
    seen[:, 5] *= 10
    key = Features(Keypoints(np.arange(48, dtype=np.float32).reshape(12, 4)), seen[0], np.ones(12), None)
    firsts = [0, 0, 0, 1, 2]  # region 0 lasts for three frames, and region 1 for four

    tracks = averaged(
        key, [(np.arange(first, 12), frame[first:]) for first, frame in zip(firsts, seen, strict=True)]
    )

    assert (tracks.features.keypoints.xy[:, 0] / 4).tolist() == [1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert tracks.features.descriptors[0] == pytest.approx(seen[:4, 1].mean(0), abs=1e-7)
    assert len(tracks.deviations) == 49


def test_the_vocabulary_plays_down_directions_that_vary_within_tracks():
    rng = np.random.default_rng(0)
    noisy = np.arange(128) // 32 % 3 == 0  # the outer rows of cells, which a mirror swaps
    noise = (rng.normal(size=(2000, 128)) * np.where(noisy, 10, 1)).astype(np.float32)

    part = learn_vocabulary(rng.normal(size=(1000, 128)).astype(np.float32), noise, rng, words_per_cell=64)

    gains = np.linalg.norm(part["projection"], axis=1)
    assert gains[noisy].max() < 0.2 * gains[~noisy].min()


@pytest.mark.parametrize("detector", ["shape-adapted", "maximally-stable"])
def test_regions_follow_a_slant_that_round_blobs_do_not(detector):
    grey = cv2.resize(picture(3), (480, 480))[..., 1]
    slanted = cv2.resize(grey, (140, 480), interpolation=cv2.INTER_AREA)

    def right_pairs(name):
        a, b = (
            extract_regions(each, (0, 0, *each.shape[::-1]), 500, None, [name]) for each in (grey, slanted)
        )
        nearest = (b.descriptors @ a.descriptors.T).argmax(1)
        return (np.abs(a.keypoints.xy[nearest] * (140 / 480, 1) - b.keypoints.xy).max(1) < 4).sum()

    assert right_pairs(detector) > 1.2 * right_pairs("blobs")


def test_a_stable_region_has_the_shape_of_its_ellipse():
    grey = cv2.ellipse(np.full((400, 400), 200, np.uint8), (150, 220), (40, 15), 30, 0, 360, 40, -1)

    (frame, *_), _ = DETECTORS["maximally-stable"](pyramid_of(grey), 10)

    _, (long, short), (direction, _) = np.linalg.svd(frame[2:].reshape(2, 2))
    assert frame[:2] == pytest.approx((150.5, 220.5), abs=0.5)
    assert long / short == pytest.approx(40 / 15, rel=0.15)
    assert np.degrees(np.arctan(direction[1] / direction[0])) == pytest.approx(30, abs=2)


@pytest.mark.parametrize("shape", [(16, 16), (16, 3000), (300, 300)])
def test_blank_and_tiny_pictures_have_no_regions(shape):
    assert not len(features_of(read_photo(np.zeros(shape, np.uint8)), PRESETS["video-google"]).keypoints)


def test_a_recipe_survives_a_file_and_an_unknown_one_is_refused():
    recipe = PRESETS["video-google"]

    assert seenit.Model.from_bytes(seenit.Model({"recipe": recipe.to_part()}).to_bytes()).recipe == recipe
    assert seenit.Model.shipped().recipe == Recipe()
    with pytest.raises(seenit.InputError, match="does not have"):
        replace(recipe, detectors=("corners",))


def test_the_preset_is_trained_on_footage_and_finds_appearances_and_photos(master, tmp_path, monkeypatch):
    monkeypatch.setattr("seenit.codes.vocabulary_training._SAMPLE", 5000)
    path = tmp_path / "footage.model"
    assert run(["train", str(master), "--preset", "video-google", "-o", str(path)]) == 0
    model = seenit.Model.load(path)
    features = features_of(read_photo(POSTER), model.recipe)

    words = model.vocabulary.nearest_words(model.vocabulary.project(features.descriptors, features.kinds))

    assert set(features.kinds) == {0, 1}
    assert (words[:, 0] * 2 // model.n_words == features.kinds).all()
    with seenit.open(tmp_path / "archive", model=path) as archive:
        assert not archive.search(POSTER)
        (photo,) = archive.add(jpeg(0)).ids
        assert [hit.id for hit in archive.search(picture(0)[20:, 30:]).hits] == [photo]
        archive.add(master)
        assert np.allclose(times(archive.search(POSTER)), [(2, 4), (8.5, 10)], atol=0.5)
        assert not archive.search(picture(500))
