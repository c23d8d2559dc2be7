import numpy as np
import pytest

import strew

from ..support import assert_same, f32, i32, on_the_host

X = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("indices", [1, [1, 0, 1], [[0], [1]], []])
def test_gather_is_take(backend, axis, indices):
    expected = np.asarray(X.take(np.array(indices, int), axis))
    assert_same(strew.gather(X, indices, axis=axis), expected)


@pytest.mark.parametrize("batch_dims", [1, -1])
def test_each_batch_has_its_own_indices(backend, batch_dims):
    result = strew.gather(X, [[3], [0]], axis=2, batch_dims=batch_dims)
    assert_same(result, i32([[[3], [7], [11]], [[12], [16], [20]]]))


def test_modes(backend):
    x, indices = f32([10, 20, 30]), [-1, 4]
    assert_same(strew.gather(x, indices, mode="wrap"), f32([30, 20]))
    assert_same(strew.gather(x, indices, mode="clip"), f32([10, 30]))
    assert_same(strew.gather(x, indices, mode="drop", default_value=np.nan), f32([np.nan] * 2))
    assert_same(strew.gather(f32([]), indices, mode="drop"), f32([0, 0]))
    with pytest.raises(IndexError, match=r"gather: indices\[0\] is -1, but axis 0 of shape \(3,\)"):
        strew.gather(x, indices)


def test_indices_are_checked_even_if_nothing_is_taken(backend):
    with pytest.raises(IndexError):
        strew.gather(np.zeros((0, 3), "f4"), [3], axis=1)


@on_the_host
def test_strings(backend):
    assert strew.gather(["a"], [0, 1], mode="drop", default_value="none").tolist() == ["a", "none"]


def test_variable_width_strings_too_long_to_be_stored_inline():
    texts = ["a" * 40, "b" * 300]
    x = np.array(texts, np.dtypes.StringDType())
    assert strew.gather(x, [1, 0]).tolist() == texts[::-1]
    assert strew.sparse_to_dense([2, 0], x, 3, "c" * 50).tolist() == [texts[1], "c" * 50, texts[0]]


def test_gather_nd(backend):
    assert_same(strew.gather_nd(X, [1, 2]), X[1, 2])
    assert_same(strew.gather_nd(X, [[1, 2, 3], [0, 0, 1]]), i32([23, 1]))
    assert_same(strew.gather_nd(X, [[2, 3], [0, 1]], batch_dims=1), i32([11, 13]))
    assert_same(strew.gather_nd(X, np.zeros((2, 0), int)), np.stack([X, X]))


def test_gather_nd_names_the_axis_past_the_batch(backend):
    with pytest.raises(IndexError, match=r"indices\[1, 1\] is 4, but axis 2 .* has size 4"):
        strew.gather_nd(X, [[0, 0], [0, 4]], batch_dims=1)


@pytest.mark.parametrize("options", [{"axis": 3}, {"batch_dims": 1}, {"axis": 1, "batch_dims": 1}])
def test_axes_that_do_not_fit(options):
    with pytest.raises(ValueError, match="gather: "):
        strew.gather(X, [[9], [9], [9]], **options)
