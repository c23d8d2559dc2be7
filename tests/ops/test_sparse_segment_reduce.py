import numpy as np
import pytest
import scipy.sparse

import strew

from ..support import assert_same, f32

TABLE = f32([[1, 2], [10, 20], [100, 200]])
beyond_webgl = pytest.mark.falls_back_on("webgl")


@pytest.mark.parametrize(
    ("reduce", "plain", "weighted"),
    [
        ("sum", 112, 304),
        ("mean", 28, f32(304) / f32(7)),
        pytest.param("sqrtn", 56, f32(304) / f32(5), marks=beyond_webgl),
        pytest.param("max", 100, 300, marks=beyond_webgl),
        pytest.param("first", 100, 300, marks=beyond_webgl),
    ],
)
def test_bags(backend, reduce, plain, weighted):
    for weights, expected in (None, plain), ([3, 4, 0, 0], weighted):
        options = {"reduce": reduce, "weights": weights, "default_value": -1}
        result = strew.sparse_segment_reduce(TABLE, [2, 0, 0, 1], [1] * 4, 3, **options)
        assert_same(result, f32([[-1, -1], [expected, 2 * expected], [-1, -1]]))


def test_a_zero_divisor_gives_zero(backend):
    options = {"reduce": "mean", "weights": [1, -1], "default_value": 5}
    result = strew.sparse_segment_reduce(TABLE, [0, 1], [0, 0], 2, **options)
    assert_same(result, f32([[0, 0], [5, 5]]))


def test_each_head_has_its_own_weight(backend):
    data = f32([[[1, 2], [3, 4]]])
    result = strew.sparse_segment_reduce(data, [0, 0], [0, 0], weights=[[1, 10], [1, 0]])
    assert_same(result, f32([[[2, 4], [30, 40]]]))


def test_mode_governs_indices_and_ids(backend):
    result = strew.sparse_segment_reduce(
        TABLE, [0, 3, 1], [0, 0, -1], 1, reduce="mean", mode="drop"
    )
    assert_same(result, f32([[1, 2]]))
    with pytest.raises(IndexError, match=r": indices\[1\] is 3, but axis 0 of shape \(3, 2\)"):
        strew.sparse_segment_reduce(TABLE, [0, 3], [-1, 0], 1)


def test_segments_give_the_same_bits_and_the_same_errors(backend):
    rng = np.random.default_rng(0)
    data, weights = f32(rng.normal(size=(30, 16))), f32(rng.normal(size=200))
    indices, ids = rng.integers(0, 30, (2, 200))
    expected = strew.sparse_segment_reduce(data, indices, ids, weights=weights)
    assert_same(
        strew.sparse_segment_reduce(data, indices, strew.Segments(ids), weights=weights), expected
    )
    indices[77] = 30
    with pytest.raises(IndexError, match=r"indices\[77\] is 30"):
        strew.sparse_segment_reduce(data, indices, strew.Segments(ids))


@beyond_webgl
def test_a_complex_sparse_matrix_times_a_dense_one(backend):
    matrix = scipy.sparse.random_array((20, 30), density=0.3, dtype=complex, random_state=0)
    dense = np.arange(90).reshape(30, 3) * (1 - 2j)
    result = strew.sparse_segment_reduce(dense, matrix.col, matrix.row, 20, weights=matrix.data)
    np.testing.assert_allclose(result, matrix @ dense)


def test_weights_that_do_not_fit():
    with pytest.raises(ValueError, match=r"weights has shape \(1, 3\)"):
        strew.sparse_segment_reduce(TABLE, [0], [0], weights=[[1, 2, 3]])
    with pytest.raises(ValueError, match=r"weights\[0\] is 0.5, which int64 cannot hold"):
        strew.sparse_segment_reduce([1], [0], [0], weights=[0.5])


@pytest.mark.falls_back_on("webgl")
def test_any_byte_but_zero_is_true(backend):
    odd = np.uint8([2, 128, 0]).view(bool)
    weighted = strew.sparse_segment_reduce(odd, [0, 1, 2], [0, 1, 2], weights=odd[[1, 0, 0]])
    assert_same(weighted, np.array([True, True, False]))
    for reduce in "sum", "prod", "min", "max":
        assert_same(strew.scatter_nd([0, 0, 1], odd, 2, reduce=reduce), np.array([True, False]))
    assert strew.segment_reduce(odd, [0, 0, 1]).tolist() == [2, 0]
