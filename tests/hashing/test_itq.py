import itertools
import tracemalloc

import numpy as np
import pytest

from seenit import ITQ, HammingIndex, InputError
from seenit.hashing.hamming import pack_signs
from seenit.hashing.itq import learn_rotation, principal_directions


def anisotropic(count=1500, dimensions=48, seed=0):
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.standard_normal((dimensions, dimensions)))[0]
    spread = 1 / np.arange(1, dimensions + 1)
    return (rng.standard_normal((count, dimensions)) * spread @ basis + 3).astype(np.float32)


def centred(rows):
    return rows - rows.mean(axis=0)


def index_of(codes):
    index = HammingIndex(8 * codes.shape[1])
    index.add(codes)
    return index


def recall(vectors, found):
    truth = np.argsort(((vectors[: len(found), None] - vectors) ** 2).sum(axis=2))[:, :10]
    return np.mean([np.isin(wanted, got).mean() for wanted, got in zip(truth, found, strict=True)])


def test_principal_directions_are_the_leading_singular_vectors():
    rows = centred(anisotropic())
    expected = np.linalg.svd(rows, full_matrices=False)[2][:5]
    assert np.allclose(np.abs(expected @ principal_directions(rows, 5)), np.eye(5), atol=1e-3)


@pytest.mark.parametrize("bits", [8, 16, 40])
def test_each_step_is_the_papers_and_never_raises_the_loss(bits):
    rows = centred(anisotropic(dimensions=16)).astype(np.float64)
    rotations = [learn_rotation(rows, bits, np.random.default_rng(1), steps) for steps in range(12)]
    for before, after in itertools.pairwise(rotations):
        left, _, right = np.linalg.svd(rows.T @ np.where(rows @ before >= 0, 1, -1), full_matrices=False)
        assert np.allclose(after, left @ right, atol=1e-4)
        assert np.abs(rows @ after).sum() >= np.abs(rows @ before).sum()  # the loss is a constant minus this
        assert np.allclose(np.linalg.svd(after, compute_uv=False), 1, atol=1e-5)


def test_a_rotated_cube_is_turned_back():
    rng = np.random.default_rng(0)
    corners = rng.choice([-1.0, 1.0], (2000, 4))
    rows = corners @ np.linalg.qr(rng.standard_normal((4, 4)))[0]
    losses = [np.abs(np.abs(rows @ learn_rotation(rows, 4, rng)) - 1).max() for _ in range(8)]
    assert min(losses) < 1e-4


def test_codes_beat_plain_principal_bits_and_reranking_beats_both():
    vectors = anisotropic()
    itq = ITQ(bits=32).fit(vectors)
    codes, plain = (
        itq.encode(vectors),
        pack_signs(centred(vectors) @ principal_directions(centred(vectors), 32)),
    )
    plain_recall = recall(vectors, index_of(plain).search(plain[:80], 20)[1])
    itq_recall = recall(vectors, index_of(codes).search(codes[:80], 20)[1])
    reranked_recall = recall(vectors, index_of(codes).search_reranked(itq.project(vectors[:80]), 20)[1])
    assert plain_recall + 0.1 < itq_recall < reranked_recall


@pytest.mark.parametrize("form", ["numbers", "words", "tags"])
def test_labels_steer_the_codes_away_from_loud_irrelevant_directions(form):
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=1200)
    vectors = np.hstack(
        [rng.normal(0, 3, (1200, 28)), 2 * np.eye(4)[classes] + rng.normal(0, 0.3, (1200, 4))]
    )
    labels = {"numbers": classes, "words": np.array(list("abcd"))[classes], "tags": np.eye(4)[classes]}[form]

    def precision(itq):
        found = index_of(itq.encode(vectors[:1000])).search(itq.encode(vectors[1000:]))[1]
        return (classes[found] == classes[1000:, None]).mean()

    assert precision(ITQ(16, sample_size=800).fit(vectors[:1000], labels[:1000])) > 0.9
    assert precision(ITQ(16).fit(vectors[:1000])) < 0.5


def test_bit_j_is_the_sign_of_value_j_as_in_faiss():
    vectors = anisotropic(100)
    itq = ITQ(16).fit(vectors)
    expected = [sum(1 << j for j in range(16) if row[j] >= 0) for row in itq.project(vectors)]
    assert itq.encode(vectors).view("<u2").ravel().tolist() == expected


def test_a_seed_and_a_reload_give_the_same_codes(tmp_path):
    vectors = anisotropic()
    itq = ITQ(16, seed=3).fit(vectors)
    itq.save(tmp_path / "encoder")
    loaded = ITQ.load(tmp_path / "encoder")
    assert np.array_equal(loaded.encode(vectors), itq.encode(vectors))
    assert np.array_equal(ITQ(**loaded.get_params()).fit_transform(vectors), itq.encode(vectors))
    assert not np.array_equal(loaded.set_params(seed=4).fit_transform(vectors), itq.encode(vectors))


@pytest.mark.parametrize("unit", [2.0**-80, 2.0**80])
def test_the_unit_of_the_vectors_does_not_matter(unit):
    vectors = anisotropic(300)
    assert np.array_equal(ITQ(16).fit_transform(vectors * unit), ITQ(16).fit_transform(vectors))


def test_a_mapped_file_is_never_held_in_memory(tmp_path):
    np.save(tmp_path / "vectors.npy", np.tile(anisotropic(1000, 128).astype(np.float16), (150, 1)))
    vectors = np.load(tmp_path / "vectors.npy", mmap_mode="r")
    ITQ(8).fit(vectors[:100])  # loads the kernel
    tracemalloc.start()
    codes = ITQ(16, sample_size=2000).fit(vectors).encode(vectors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes / 2
    assert (codes[:1000] == codes[-1000:]).mean() > 0.999


def test_it_works_in_a_scikit_learn_pipeline():
    sklearn = pytest.importorskip("sklearn")
    vectors, scaler = anisotropic(200), sklearn.preprocessing.Normalizer()
    pipeline = sklearn.clone(sklearn.pipeline.make_pipeline(scaler, ITQ(16))).fit(vectors)
    assert np.array_equal(pipeline.transform(vectors), ITQ(16).fit_transform(scaler.fit_transform(vectors)))


def with_nan(vectors):
    vectors[1234, 5] = np.nan
    return vectors


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda x: ITQ(16, sample_size=20).fit(with_nan(x)), "Row 1234 .* NaN"),
        (lambda x: ITQ(16).fit(x).encode(with_nan(x)), "Row 1234 .* NaN"),
        (lambda x: ITQ(16).fit(x[:16]), "at least 17 rows"),
        (lambda x: ITQ(56).fit(x), "too many for vectors of 48"),
        (lambda x: ITQ(20).fit(x), "multiple of 8"),
        (lambda x: ITQ(16).fit(np.ones_like(x)), "all the same"),
        (lambda x: ITQ(16).fit(x[None]), r"shape \(N, d\)"),
        (lambda x: ITQ(16).fit([[1, 2], [3]]), "rows of one length"),
        (lambda x: ITQ(16).fit(np.zeros((20, 20_000))), "at most 16,384"),
        (lambda x: ITQ(16).fit(x, [1, 2]), "as many labels"),
        (lambda x: ITQ(16).fit(x, ["cat"] * len(x)), "at least two kinds"),
        (lambda x: ITQ(16).encode(x), "call `fit` first"),
        (lambda x: ITQ(16).fit(x).encode(x[:, :40]), "40 dimensions, but 48"),
        (lambda x: ITQ().set_params(bit=8), "no parameter `bit`"),
        (lambda x: ITQ.load(__file__), "not a file that ITQ.save wrote"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(anisotropic())
