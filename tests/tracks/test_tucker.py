import numpy as np
import pytest
import tensorly
from tensorly.decomposition import tucker

import seenit

TENSOR = np.random.default_rng(0).normal(size=(8, 4, 3, 30))


@pytest.mark.parametrize(
    ("shape", "ranks"), [((9, 7), (3, 3)), ((6, 5, 7), (3, 2, 4)), ((4, 3, 5, 3, 4), (2, 3, 2, 2, 3))]
)
def test_it_agrees_with_tensorly(shape, ranks):
    tensor = np.random.default_rng(len(shape)).normal(size=shape)
    core, factors = tucker(tensor, list(ranks), n_iter_max=0, init="svd")

    ours = seenit.hosvd(tensor, ranks)

    np.testing.assert_allclose(ours.reconstruct(), tensorly.tucker_to_tensor((core, factors)), atol=1e-10)
    for our, their in zip(ours.factors, factors, strict=True):
        np.testing.assert_allclose(abs(our.T @ their), np.eye(our.shape[1]), atol=1e-10)


@pytest.mark.parametrize("shape", [(5,), (1, 1), (30, 2), (8, 4, 3, 30)])
def test_without_truncation_it_is_exact(shape):
    tensor = np.random.default_rng(1).normal(size=shape)
    np.testing.assert_allclose(seenit.hosvd(tensor).reconstruct(), tensor, atol=1e-10)


def test_some_modes_can_be_decomposed_alone():
    model = seenit.hosvd(TENSOR)
    expected = np.einsum("abcd,jb,kc->ajkd", model.core, model.factors[1], model.factors[2])
    np.testing.assert_allclose(model.project(TENSOR, [0, 3]), expected, atol=1e-10)


def test_a_part_is_rebuilt_from_the_rows_of_the_factors():
    part = seenit.hosvd(TENSOR).reconstruct(slice(2, 6), [3, 0], [1])
    np.testing.assert_allclose(part, TENSOR[2:6][:, [3, 0]][:, :, [1]], atol=1e-10)


def test_a_part_does_not_have_the_factors_of_the_whole():
    tensor = np.zeros((2, 2, 2))
    tensor[0, 0, 0], tensor[1, 0, 1] = 1, 2
    assert seenit.hosvd(tensor).factors[0][:, 0].tolist() == [0, 1]
    assert seenit.hosvd(tensor[:, :, 0]).factors[0][:, 0].tolist() == [1, 0]


def test_truncation_loses_no_more_than_the_discarded_singular_values():
    model = seenit.hosvd(TENSOR, [None, 4, None, None], energy=0.8)
    discarded = [
        (values[rank:] ** 2).sum()
        for values, rank in zip(model.singular_values, model.core.shape, strict=True)
    ]

    assert model.core.shape[1] == 4
    assert max(discarded) <= 0.2 * (TENSOR**2).sum()
    assert 0 < ((model.reconstruct() - TENSOR) ** 2).sum() <= sum(discarded)


@pytest.mark.parametrize(
    "arguments", [([],), ([[np.nan]],), (["a"],), (TENSOR, [2, 2]), (TENSOR, [2, 2, 0, 2]), (TENSOR, None, 0)]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(seenit.InputError):
        seenit.hosvd(*arguments)
