import numpy as np
import pytest

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import CELLS_AT, N_CELLS, Revv, plane_of
from seenit.errors import InputError
from seenit.features.warps import random_view
from seenit.index.signatures import best_correlated, nearest_signatures
from seenit.media.photos import read_photo
from seenit.training import revv as revv_training
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.signatures import is_same_frame, read_propagated, write_propagated, write_signature
from tests.pictures import picture


def signatures(rng, count):
    """Random ones that are about 12 bits from each other, in the cells that they visit."""
    noise = np.packbits(rng.random((count, N_CELLS * 32)) < 0.25, axis=1).view(np.uint32)
    return (noise ^ np.uint32(0x5A5A5A5A)) * (rng.random((count, N_CELLS)) < 0.6)


def slow_score(a, b, weights):
    distances = [(x ^ y).bit_count() for x, y in zip(a.tolist(), b.tolist(), strict=True) if x and y]
    total = sum(weights[h] * (32 - 2 * h) for h in distances if h < 16)
    return total / (32 * np.sqrt(max(np.count_nonzero(a) * np.count_nonzero(b), 1)))


def signature_of(pixels, model):
    return Revv.of(model).sign(Query.from_photo(read_photo(pixels), model).vectors)


def correlate(signature, plane, weights):
    rows, scores = best_correlated(signature, plane, np.ones(len(plane), bool), weights, len(plane))
    return np.bincount(rows, scores, len(plane))


def test_the_best_allowed_views_are_kept_across_blocks():
    rng, weights = np.random.default_rng(0), Revv.of(Model.shipped()).weights
    kinds, picks, allowed = signatures(rng, 41), rng.integers(3, 41, 131_077), rng.random(131_077) < 0.9
    picks[[7, 131_071, 131_072, -1]], allowed[[7, 131_071, 131_072, -1]] = 0, (False, True, True, True)
    plane = np.asfortranarray(plane_of(kinds.view(np.uint8)).T[:, picks].T)
    expected = np.array([slow_score(kinds[0], each, weights) for each in kinds])[picks] * allowed
    rows, scores = best_correlated(kinds[0], plane, allowed, weights, 10)
    assert rows.tolist() == np.argsort(-expected, kind="stable")[:10].tolist()
    assert scores == pytest.approx(expected[rows], 1e-4)


@pytest.mark.parametrize("count", [1, 15, 16, 70])
@pytest.mark.parametrize("level", CELLS_AT)
def test_the_scan_agrees_with_a_slow_one(count, level):
    stored, n = signatures(np.random.default_rng(count), count + 1), CELLS_AT[level]
    stored[count // 2 + 1] = 0
    weights = Revv.of(Model.shipped()).weights
    scores = correlate(stored[0, :n], plane_of(stored[1:].view(np.uint8)), weights)
    assert scores == pytest.approx(
        [slow_score(stored[0, :n], each[:n], weights) for each in stored[1:]], 1e-4
    )


def test_the_worked_score_is_symmetric():
    pair = np.zeros((2, N_CELLS), np.uint32)
    pair[0, 1:3], pair[1, 2:4] = (7, 0x100), (0x10F, 9)
    plane, ones = plane_of(pair.view(np.uint8)), np.ones(16, np.float32)
    assert correlate(pair[0], plane, ones)[1] == correlate(pair[1], plane, ones)[0] == pytest.approx(24 / 64)


def test_signing_agrees_with_the_formulas():
    model = Model.shipped()
    cells, axes = (model.part("revv")[name].astype(float) for name in ("cells", "axes"))
    vectors = Query.from_photo(read_photo(picture(1)), model).vectors[:250]
    nearest = np.linalg.norm(vectors[:, None] - cells, axis=2).argmin(1)
    expected = np.zeros(N_CELLS, np.uint32)
    for cell in set(nearest):
        signs = (vectors[nearest == cell] - cells[cell]).mean(0) @ axes[cell] > 0
        expected[cell] = np.packbits(signs, bitorder="little").view("<u4")[0]
    assert np.bitwise_count(Revv.of(model).sign(vectors) ^ expected).sum() <= 1


def test_stored_signatures_survive_merges_and_removal(local):
    ids = [local.add(picture(seed)).outcomes[0].id for seed in range(12)]
    local.add([picture(seed) for seed in range(12, 24)])
    local.remove(ids[0])
    local.settle(wait=True)
    weights = Revv.of(local.model).weights
    with local.snapshot() as snapshot:
        for seed in (0, 5):
            found = nearest_signatures(
                signature_of(picture(seed), local.model), snapshot.segments, weights, 3
            )
            items = [each.view.item_id for each in snapshot.references([each.view_id for each in found])]
            assert (
                ids[0] not in items
                if seed == 0
                else items[0] == ids[5] and found[0].score > 2 * found[1].score
            )


def test_training_gives_a_part_that_finds_other_pictures():
    rng, shipped = np.random.default_rng(0), Model.shipped()
    part = revv_training.train_revv([picture(seed) for seed in range(100, 108)], shipped, rng)
    model = Model(shipped.parts | {"revv": part})
    plane = plane_of(np.array([signature_of(picture(seed), model) for seed in range(8)]).view(np.uint8))
    seen = signature_of(random_view(read_photo(picture(3)).grey, rng)[0], model)
    assert (np.diff(part["weights"]) <= 0).all()
    assert correlate(seen, plane, part["weights"]).argmax() == 3
    with pytest.raises(InputError, match="damaged"):
        Revv(part | {"axes": part["axes"][:5]})


def test_a_coarser_level_is_a_prefix_of_a_finer_one():
    signature, written = signatures(np.random.default_rng(0), 1)[0], {}
    for level in CELLS_AT:
        write_signature(writer := BitWriter(), signature, level)
        written[level] = BitReader.of(writer.to_bytes()).fields(len(writer), 1).tolist()
    assert len(written[1]) == N_CELLS + 32 * np.count_nonzero(signature)
    assert written[1][: len(written[2])] == written[2]
    assert written[2][: len(written[3])] == written[3]


def test_the_published_example_of_propagation():
    before, now = (np.array([bit == "1" for bit in mask]) for mask in ("11011101", "11110101"))
    held, writer = (before * np.arange(1, 9)).astype(np.uint32), BitWriter()
    kept = write_propagated(writer, held, now)
    assert kept.tolist() == [1, 2, 0, 4, 0, 6, 0, 8]
    assert read_propagated(BitReader.of(writer.to_bytes()), held).tolist() == kept.tolist()
    assert not is_same_frame(before, now)
    assert is_same_frame(before, now, 0.8)
    assert not is_same_frame(before, now & False)
