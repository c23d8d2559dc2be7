import numpy as np
import pytest
import scipy.sparse

import strew

from ..support import STRINGS, assert_same, f32, i32, on_the_host


def test_a_repeated_index_keeps_the_last_value(backend):
    result = strew.sparse_to_dense([[1, 0], [0, 1], [1, 0]], f32([1, 2, 3]), (2, 2), -1)
    assert_same(result, f32([[-1, 2], [3, -1]]))


def test_indices_and_values_may_be_scalars(backend):
    assert_same(strew.sparse_to_dense(2, np.int32(7), (3,)), i32([0, 0, 7]))
    assert_same(strew.sparse_to_dense([0, 2], np.int32(7), 3), i32([7, 0, 7]))


@pytest.mark.parametrize("default", [np.nan, np.inf, 1e30, -0.0, 0.0])
def test_the_default_leaves_given_values_exact(backend, default):
    assert_same(strew.sparse_to_dense([1], f32([0.1]), (2,), default), f32([default, 0.1]))


def test_large_integers_survive(backend):
    values = i32([16777217, 2147483647])
    assert_same(strew.sparse_to_dense([0, 1], values, (2,)), values)


def test_raise_names_the_first_repeat(backend):
    with pytest.raises(ValueError, match=r"sparse_to_dense: indices\[3\] repeats indices\[1\]"):
        strew.sparse_to_dense([0, 2, 1, 2, 0], f32([1] * 5), (3,), reduce="raise")


def test_raise_ignores_dropped_indices_and_sees_wrapped_ones(backend):
    values = f32([1, 2, 3])
    result = strew.sparse_to_dense([5, 5, 1], values, (2,), reduce="raise", mode="drop")
    assert_same(result, f32([0, 3]))
    with pytest.raises(ValueError, match="repeats"):
        strew.sparse_to_dense([0, 3, 1], values, (2,), reduce="raise", mode="wrap")


def test_a_bad_index_comes_before_a_repeat(backend):
    with pytest.raises(IndexError):
        strew.sparse_to_dense([0, 0, 9], f32([1, 2, 3]), (2,), reduce="raise")


@on_the_host
@pytest.mark.parametrize("dtype", STRINGS, ids=str)
def test_strings_are_never_cut_short(backend, dtype):
    result = strew.sparse_to_dense([1], np.array(["a"], dtype), (2,), "a longer default")
    assert result.dtype.kind == dtype.kind
    assert result.tolist() == np.array(["a longer default", "a"], dtype).tolist()


@pytest.mark.parametrize("dtype", STRINGS, ids=str)
def test_the_default_string_is_empty(dtype):
    result = strew.sparse_to_dense([1], np.array(["a"], dtype), (2,))
    assert result.tolist() == np.array(["", "a"], dtype).tolist()


def test_dates_move(backend):
    result = strew.sparse_to_dense([1], np.array(["2020-01-02"], "M8[D]"), (2,), "NaT")
    assert_same(result, np.array(["NaT", "2020-01-02"], "M8[D]"))


@pytest.mark.parametrize("order", ["tocsr", "tocsc"])
def test_matches_scipy(backend, order):
    matrix = scipy.sparse.random_array((700, 900), density=0.05, dtype="f4", random_state=0)
    matrix = getattr(matrix, order)().tocoo()
    result = strew.sparse_to_dense(np.stack(matrix.coords, axis=1), matrix.data, matrix.shape)
    assert_same(result, matrix.toarray())
