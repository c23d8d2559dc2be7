import pickle

import numpy as np
import pytest
import scipy.sparse

import strew

from ..support import STRINGS, assert_same, f32, i64, on_the_host

pytestmark = pytest.mark.falls_back_on("webgl")


def test_coalesce_sorts_combines_and_keeps_zeros(backend):
    sparse = strew.sparse_coalesce([[1, 0], [0, 2], [1, 0]], f32([1, 5, -1]), [2, 3])
    assert_same(sparse[:2], (i64([[0, 2], [1, 0]]), f32([5, 0])))
    assert sparse.shape == (2, 3)


def test_coalesce_matches_scipy(backend):
    rng = np.random.default_rng(0)
    indices, values = rng.integers(0, 300, (60_000, 2)), rng.integers(1, 9, 60_000)
    expected = scipy.sparse.coo_array((values, indices.T), (300, 300)).tocsr().tocoo()
    sparse = strew.sparse_coalesce(indices, values, (300, 300))
    assert_same(sparse[:2], (i64(expected.coords).T, expected.data))


def test_coalesce_in_a_shape_beyond_64_bits(backend):
    big = 2**62
    indices = [[1, 0, big], [0, big, 0], [1, 0, 0], [0, big, 0]]
    sparse = strew.sparse_coalesce(indices, [1, 2, 3, 4], (big + 1,) * 3)
    assert sparse.indices.tolist() == [[0, big, 0], [1, 0, 0], [1, 0, big]]
    assert sparse.values.tolist() == [6, 3, 1]


def test_coalesce_names_the_first_repeat(backend):
    with pytest.raises(ValueError, match=r"sparse_coalesce: indices\[2\] repeats indices\[0\]"):
        strew.sparse_coalesce([5, 1, 5, 1], [1, 2, 3, 4], (6,), reduce="raise")


def test_sparse_reshape_beyond_32_bits(backend):
    result = strew.sparse_reshape([[2**30, 5]], (2**31, 2**31), (-1, 4))
    assert (result.indices.tolist(), result.shape) == ([[2**59 + 1, 1]], (2**60, 4))
    assert pickle.loads(pickle.dumps(result)).shape == result.shape
    with pytest.raises(ValueError, match="int64 cannot count"):
        strew.sparse_reshape([[0, 0]], (2**32, 2**32), (2**33, -1))


def test_dense_to_sparse_of_zeros_and_nans(backend):
    x = f32([[0, -0.0], [np.nan, 2]])
    assert_same(strew.dense_to_sparse(x)[:2], (i64([[1, 0], [1, 1]]), f32([np.nan, 2])))
    assert strew.dense_to_sparse(x, -np.nan).indices.tolist() == [[0, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize("shape", [(), (0, 3), (700,), (3, 1, 90), (40, 2, 3, 5)])
def test_dense_to_sparse_and_back(backend, shape):
    x = np.asarray(np.random.default_rng(0).integers(1, 4, shape), np.int32)
    sparse = strew.dense_to_sparse(x, 2)
    assert_same(sparse.indices, np.argwhere(x != 2))
    assert_same(strew.sparse_to_dense(*sparse, 2), x)


@on_the_host
@pytest.mark.parametrize("dtype", STRINGS, ids=str)
def test_dense_to_sparse_of_strings(backend, dtype):
    x = np.array(["", "a", "ab"], dtype)
    assert strew.dense_to_sparse(x).indices.tolist() == [[1], [2]]
    assert strew.dense_to_sparse(x, "abc").indices.tolist() == [[0], [1], [2]]
