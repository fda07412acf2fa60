from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seenit import HammingIndex, InputError, LimitError, NotFoundError
from seenit.hashing import hamming_index
from seenit.hashing.hamming import hamming_distances, pack_signs


def random_codes(count, bits, seed=0):
    return np.random.default_rng(seed).integers(256, size=(count, bits // 8), dtype=np.uint8)


def slow_distances(queries, codes):
    return np.unpackbits(queries[:, None] ^ codes[None], axis=2).sum(axis=2, dtype=int)


def index_of(codes, ids=None):
    index = HammingIndex(bits=8 * codes.shape[1])
    index.add(codes, ids)
    return index


def assert_exact(index, codes, ids, queries, k, threads=None):
    expected = slow_distances(queries, codes)
    order = np.argsort(expected, axis=1, kind="stable")[:, :k]
    distances, found = index.search(queries, k, threads)
    assert np.array_equal(found, ids[order])
    assert np.array_equal(distances, np.take_along_axis(expected, order, axis=1))


@pytest.mark.parametrize("bits", [8, 24, 64, 72, 128, 256, 1024, 3200])
@pytest.mark.parametrize(("count", "k"), [(0, 10), (3, 10), (64, 1), (65, 64), (3500, 10), (3500, 1000)])
def test_search_equals_brute_force_with_ties_in_order_of_adding(bits, count, k):
    codes = random_codes(count, bits)
    queries = np.vstack([random_codes(2, bits, 1), np.zeros((1, bits // 8), np.uint8), ~codes[:1]])
    assert_exact(index_of(codes), codes, np.arange(count), queries, k)
    assert np.array_equal(hamming_distances(queries[0], codes), slow_distances(queries[:1], codes)[0])


def test_queries_of_any_layout_give_the_same_results():
    codes, queries = random_codes(300, 72), random_codes(6, 144, 1)
    for some in (queries[::-2, ::2], np.asfortranarray(queries[:, :9]), np.broadcast_to(codes[0], (2, 9))):
        assert_exact(index_of(codes, -np.arange(300)), codes, -np.arange(300), some, 5)


@pytest.mark.parametrize("n_queries", [0, 1, 5, 600])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("k", [7, 400])
def test_threads_change_no_result(monkeypatch, n_queries, threads, k):
    monkeypatch.setattr(hamming_index, "_WORDS_PER_THREAD", 1)
    codes, queries = random_codes(700, 16), random_codes(n_queries, 16, 1)
    assert_exact(index_of(codes), codes, np.arange(700), queries, k, threads)


@pytest.mark.parametrize("radius", [0, 6, 24, 1000])
@pytest.mark.parametrize("threads", [1, 2])
def test_radius_search_includes_the_radius(monkeypatch, radius, threads):
    monkeypatch.setattr(hamming_index, "_WORDS_PER_THREAD", 1)
    codes = random_codes(600, 24)
    distances, ids = index_of(codes, 5 * np.arange(600)).search_radius(codes, radius, threads)
    for expected, found, found_ids in zip(slow_distances(codes, codes), distances, ids, strict=True):
        order = np.argsort(expected, kind="stable")[: (expected <= radius).sum()]
        assert np.array_equal(found_ids, 5 * order)
        assert np.array_equal(found, expected[order])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["add", "remove", "map", "read"]), st.integers(0, 200))))
def test_any_history_leaves_the_right_codes(tmp_path_factory, steps):
    path, index = tmp_path_factory.mktemp("index") / "codes", HammingIndex(72)
    codes, ids, n_added = random_codes(0, 72), np.arange(0), 0
    for step, (action, size) in enumerate(steps):
        if action == "add":
            more, new_ids = random_codes(size, 72, step), n_added + np.arange(size)
            assert np.array_equal(index.add(more), new_ids)
            codes, ids, n_added = np.vstack([codes, more]), np.append(ids, new_ids), n_added + size
        elif action == "remove":
            gone = np.random.default_rng(step).random(len(ids)) < size / 200
            assert index.remove([*ids[gone], -5]) == gone.sum()
            codes, ids = codes[~gone], ids[~gone]
        else:
            index.save(path)
            index = HammingIndex.load(path, mmap=action == "map")
    assert np.array_equal(index.ids, ids)
    assert np.array_equal(index.get(ids[::-1]), codes[::-1])
    assert_exact(index, codes, ids, random_codes(2, 72, 999), 20)


def test_changing_a_mapped_index_leaves_its_file_alone(tmp_path):
    index_of(random_codes(10, 64)).save(tmp_path / "codes")
    before = (tmp_path / "codes").read_bytes()
    index = HammingIndex.load(tmp_path / "codes")
    index.add(random_codes(3, 64, 1))
    assert (len(index), (tmp_path / "codes").read_bytes()) == (13, before)


def test_searches_stay_right_while_another_thread_writes():
    codes = random_codes(2000, 64)
    index = index_of(codes)

    def churn():
        for step in range(60):
            index.remove(index.add(random_codes(100, 64, step + 1))[::2])

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(churn)
        while not writer.done():
            assert index.search(codes[::100], k=1)[1].ravel().tolist() == list(range(0, 2000, 100))
        writer.result()
    assert len(index) == 2000 + 60 * 50


def test_reranking_orders_candidates_by_their_dot_product_with_the_query():
    codes = random_codes(300, 40)
    projected = np.random.default_rng(1).standard_normal((4, 40)).astype(np.float32)
    signs = np.unpackbits(codes, axis=1, bitorder="little") * 2.0 - 1
    expected = (np.abs(projected).sum(axis=1, keepdims=True) - projected @ signs.T) / 2
    index = index_of(codes, np.arange(300) - 7)

    distances, ids = index.search_reranked(projected, k=5, candidates=300)

    assert np.array_equal(ids, np.argsort(expected)[:, :5] - 7)
    assert np.allclose(distances, np.sort(expected)[:, :5], atol=1e-4)
    shortlist = index.search(pack_signs(projected), k=5)[1]
    assert np.array_equal(np.sort(index.search_reranked(projected, 5, 5)[1]), np.sort(shortlist))
    assert HammingIndex(40).search_reranked(projected)[1].shape == (4, 0)


def test_arrays_may_have_any_memory_order():
    codes = random_codes(200, 128)
    assert_exact(index_of(np.asfortranarray(codes)), codes, np.arange(200), codes[::-50], 3)
    assert index_of(codes).search(codes[17], k=1)[1].tolist() == [[17]]
    assert codes.flags.writeable


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda index: HammingIndex(bits=12), "multiple of 8"),
        (lambda index: HammingIndex(bits=1 << 20), "at most"),
        (lambda index: index.add(np.zeros((2, 64), np.uint8)), r"shape \(N, 8\)"),
        (lambda index: index.search(np.zeros((2, 8))), "not float64"),
        (lambda index: index.add(random_codes(2, 64), [7]), "2 codes but 1 ids"),
        (lambda index: index.add(random_codes(2, 64), [7, 7]), "7 is given twice"),
        (lambda index: index.add(random_codes(2, 64), [9, 1]), "1 is already"),
        (lambda index: index.add(random_codes(2, 64), ["a", "b"]), "integers"),
        (lambda index: index.add(random_codes(1, 64), [2**63]), "signed 64-bit"),
        (lambda index: index.search(random_codes(1, 64), k=0), "`k` must"),
        (lambda index: index.search(random_codes(1, 64), threads=0), "`threads` must"),
        (lambda index: index.search_radius(random_codes(1, 64), -1), "`radius` must"),
        (lambda index: index.search_reranked(np.full((1, 64), np.nan)), "NaN"),
        (lambda index: index.search_reranked(np.ones((1, 128))), "128 dimensions"),
    ],
)
def test_misuse_is_explained_and_changes_nothing(misuse, message):
    index = index_of(random_codes(3, 64))
    with pytest.raises(InputError, match=message):
        misuse(index)
    assert index.ids.tolist() == [0, 1, 2]


def test_an_unknown_id_is_named():
    with pytest.raises(NotFoundError, match="id 9"):
        index_of(random_codes(3, 64)).get([1, 9])


@pytest.mark.parametrize("count", [300, 20_000])
def test_too_many_results_are_refused(monkeypatch, count):
    monkeypatch.setattr(hamming_index, "MAX_RESULTS", 1000)
    monkeypatch.setattr(hamming_index, "_WORDS_PER_THREAD", 1)  # a small search is never near the real limit
    index, queries = index_of(random_codes(count, 64)), random_codes(5, 64)
    with pytest.raises(LimitError, match="radius"):
        index.search_radius(queries, 64, max_results=1000)
    with pytest.raises(LimitError, match="fewer queries"):
        index.search(queries, 300)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a file that"),
        (lambda data: data[:40], "not a file that"),
        (lambda data: data[:-3], "cut short"),
        (lambda data: data[:16] + b"\xff" * 8 + data[24:], "cut short"),
        (lambda data: data[:8] + b"\x02" + data[9:], "newer"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    path = tmp_path / "codes"
    index_of(random_codes(100, 64)).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        HammingIndex.load(path)


@pytest.mark.parametrize("at", [100, -5])
@pytest.mark.parametrize("mmap", [True, False])
def test_a_flipped_bit_in_a_code_or_an_id_is_noticed(tmp_path, at, mmap):
    path, codes = tmp_path / "codes", random_codes(100, 64)
    index_of(codes).save(path)
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)
    for use in (
        lambda index: index.search(codes),
        lambda index: index.add(codes),
        lambda index: index.save(path),
    ):
        with pytest.raises(InputError, match="damaged"):
            use(HammingIndex.load(path, mmap))


def test_paths_that_cannot_be_used_are_explained(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        HammingIndex.load(tmp_path / "absent")
    with pytest.raises(InputError, match="cannot be written"):
        HammingIndex().save(tmp_path)
