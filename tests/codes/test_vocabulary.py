import io
import zipfile

import numpy as np
import pytest

from seenit.codes.kmeans import kmeans, nearest_centroids
from seenit.codes.local import LocalCodes
from seenit.codes.model import SHIPPED, Model
from seenit.codes.products import aligned, multiply
from seenit.errors import InputError
from seenit.features.extract import extract
from seenit.features.patches import MIRROR
from seenit.training.model import train_part
from tests.pictures import cover, sample


@pytest.fixture(scope="module")
def vocabulary():
    return Model.shipped().vocabulary


@pytest.fixture(scope="module")
def features():
    return extract(np.ascontiguousarray(sample("astronaut")[..., 1]), count=301)


def centroids():
    return Model.shipped().part("local")["words"].reshape(-1, 64) / 254


@pytest.mark.parametrize("shape", [(0, 5, 64), (1, 65, 128), (7, 128, 64), (10, 64, 256)])
def test_products_equal_numpys(shape):
    rng = np.random.default_rng(0)
    rows, matrix = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])

    assert multiply(rows, aligned(matrix)) == pytest.approx(rows @ matrix, abs=1e-4)


def test_words_are_the_nearest_centroids_of_the_nearest_cells(vocabulary, features):
    vectors = vocabulary.project(features.descriptors)
    distances = 1 - 2 * vectors @ centroids().T + (centroids() ** 2).sum(1)
    cells = Model.shipped().part("local")["cells"]
    far_cells = np.argsort(((vectors[:, None] - cells) ** 2).sum(2))[:, 3:]
    np.put_along_axis(distances.reshape(-1, 128, 128), far_cells[..., None], np.inf, axis=1)

    words = vocabulary.nearest_words(vectors, 5)

    found, expected = np.take_along_axis(distances, words.astype(int), 1), np.sort(distances)[:, :5]
    assert np.mean(np.abs(found - expected) < 1e-3) > 0.99  # cells that tie to a thousandth may swap


def test_residuals_are_signs_from_the_lowest_bit_up_and_each_bit_helps(vocabulary, features):
    vectors = vocabulary.project(features.descriptors)
    codes = LocalCodes.of((512, 512), features.keypoints, vectors, vocabulary)

    signs = np.packbits(vectors > centroids()[codes.words], axis=1, bitorder="little").view("<u8")
    cosines = [
        (vocabulary.reconstruct(codes.words, codes.residuals, n) * vectors).sum(1).mean() for n in (0, 16, 64)
    ]

    assert np.bitwise_count(signs[:, 0] ^ codes.residuals).sum() <= 2
    assert cosines[0] < cosines[1] < cosines[2] > 0.88


def test_vectors_are_mirrored_without_their_descriptors(vocabulary, features):
    mirrored = vocabulary.mirror(vocabulary.project(features.descriptors))

    assert mirrored == pytest.approx(vocabulary.project(features.descriptors[:, MIRROR]), abs=1e-4)


def test_codes_survive_storage(vocabulary, features):
    codes = LocalCodes.of(
        (512, 512), features.keypoints, vocabulary.project(features.descriptors), vocabulary
    )

    data = codes.to_bytes()
    back = LocalCodes.from_bytes(data)

    assert len(data) == 8 + 15 * 301
    assert (back.size, back.words.tolist(), back.residuals.tolist()) == (
        codes.size,
        codes.words.tolist(),
        codes.residuals.tolist(),
    )
    assert back.keypoints.xy == pytest.approx(codes.keypoints.xy, abs=0.07)
    assert back.keypoints.scale == pytest.approx(codes.keypoints.scale, rel=0.015)
    assert np.cos(back.keypoints.angle - codes.keypoints.angle).min() > 0.9999
    assert back.to_bytes() == data
    with pytest.raises(InputError, match="damaged"):
        LocalCodes.from_bytes(data[:-1])


def test_the_shipped_model_is_small_and_round_trips(tmp_path):
    Model.shipped().save(tmp_path / "model.npz")

    loaded = Model.load(tmp_path / "model.npz")

    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 5e6
    assert all(loaded.digest(name) == Model.shipped().digest(name) for name in Model.shipped().parts)


def test_what_is_no_model_is_refused(tmp_path):
    pickled = io.BytesIO()
    np.savez(pickled, **{"local/mean": np.array([{}])})
    zipfile.ZipFile(tmp_path / "empty.npz", "w").close()
    cut = {**Model.shipped().part("local"), "spreads": np.ones(5)}

    for data in (b"", b"not a zip", pickled.getvalue()):
        with pytest.raises(InputError, match="not a seenit model"):
            Model.from_bytes(data)
    with pytest.raises(InputError, match="not a seenit model"):
        Model.load(tmp_path / "empty.npz")
    with pytest.raises(InputError, match="damaged"):
        _ = Model({"local": cut}).vocabulary


def test_kmeans_recovers_planted_clusters():
    rng = np.random.default_rng(1)
    points = (np.repeat(10 * np.eye(2), 50, axis=0) + rng.normal(0, 0.1, (100, 2))).astype(np.float32)

    nearest = nearest_centroids(points, kmeans(points, 2, rng))

    assert len(set(nearest[:50])) == len(set(nearest[50:])) == 1 != len(set(nearest))


def test_training_is_reproducible_and_its_model_recognises(monkeypatch):
    from seenit import compare

    monkeypatch.setattr("seenit.codes.vocabulary_training._SAMPLE", 5000)
    pictures = [cover(seed) for seed in range(14)]

    first, second = (train_part("local", pictures, Model({})) for _ in range(2))

    assert first.to_bytes() == second.to_bytes()
    assert compare(cover(99), np.rot90(cover(99)), first).verdict == "match"
    assert compare(cover(99), cover(98), first).verdict == "none"


def test_hashes_are_the_signs_of_the_projections(vocabulary, features):
    vectors = vocabulary.project(features.descriptors)
    projected = vectors @ Model.shipped().part("local")["hashing"]

    bits = np.unpackbits(vocabulary.hash(vectors).T.copy().view(np.uint8), axis=1, bitorder="little")

    assert np.array_equal(bits[np.abs(projected) > 1e-3], (projected > 0)[np.abs(projected) > 1e-3])
