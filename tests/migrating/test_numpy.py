import numpy as np
import pytest

import strew

from ..support import BFLOAT16, assert_same, f32
from .support import assert_close, assert_same_indices, from_end, normal


def added_at(x, indices, values):
    x = x.copy()
    np.add.at(x, indices, values)
    return x


def test_wrap_hides_an_index_that_from_end_leaves_to_be_refused():
    x, i = np.arange(3), np.array([4])
    assert strew.gather(x, i, mode="wrap").tolist() == [1]
    for bad in i, -i:
        with pytest.raises(IndexError):
            np.take(x, bad)
        with pytest.raises(IndexError):
            strew.gather(x, from_end(bad, 3))


def test_a_mask_becomes_positions():
    x, mask = np.zeros(3), np.array([False, True, True])
    got = strew.scatter_update(x, np.flatnonzero(mask)[..., None], 1, reduce="sum")
    assert_same(got, added_at(x, mask, 1))


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f4", "f8", "c8"])
@pytest.mark.parametrize("i", [[0, -1, 2, 0, -3], [[0, 1], [-1, 1]]])
def test_add_at(dtype, i):
    """`add.at(x, i, v)`"""
    i = np.array(i)
    x, v = (abs(50 * normal(*shape, 2)).astype(dtype) for shape in [(3,), i.shape])
    want = added_at(x, i, v)
    strew.scatter_update(x, from_end(i, 3)[..., None], v, reduce="sum", out=x)
    assert_same(x, want)


def test_add_at_takes_rows_where_strew_takes_coordinates():
    x, i = np.zeros((2, 2)), np.array([[0, 1], [1, 1]])
    assert added_at(x, i, 1).tolist() == [[1, 1], [3, 3]]
    assert strew.scatter_update(x, i, 1, reduce="sum").tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize(("dtype", "stall"), [(np.float16, 2048), (BFLOAT16, 256)])
def test_add_at_stalls_in_half_precision(dtype, stall):
    x, i, v = np.zeros(1, dtype), np.zeros(4096, int), np.ones(4096, dtype)
    assert added_at(x, i, v)[0] == stall
    assert strew.scatter_update(x, i, v, reduce="sum")[0] == 4096


def test_add_at_rounds_a_wider_value_after_adding():
    x, v = f32([-1]), np.array([1 + 2**-30])
    assert added_at(x, [0], v).tolist() == [2**-30]
    assert strew.scatter_update(x, [0], v, reduce="sum").tolist() == [0]


def test_add_at_with_a_tuple():
    """`add.at(x, (i, j), v)`"""
    x, i, j, v = normal(3, 4), np.array([0, -1, 0]), np.array([-1, 1, 3]), normal(3)
    points = np.stack([from_end(i, 3), from_end(j, 4)], -1)
    assert_same(strew.scatter_update(x, points, v, reduce="sum"), added_at(x, (i, j), v))
    x, pair = np.zeros((2, 2)), ([0, 0], [1, 1])
    assert added_at(x, pair, 1).tolist() == [[0, 2], [0, 0]]
    assert strew.scatter_update(x, pair, 1, reduce="sum").tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("axis", [0, -1])
def test_take(axis):
    """`take(x, i, axis)`"""
    x, i = normal(3, 4), np.array([[0, -1], [2, -3]])
    assert_same(strew.gather(x, from_end(i, x.shape[axis]), axis=axis), np.take(x, i, axis))
    assert_same(strew.gather(x.ravel(), from_end(i, 12)), np.take(x, i))
    for mode in "wrap", "clip":
        assert_same(
            strew.gather(x, 3 * i, axis=axis, mode=mode), np.take(x, 3 * i, axis, mode=mode)
        )


@pytest.mark.parametrize("i", [[[0, -1], [1, 1], [-4, 2]], [[1, -1]]])
def test_put_along_axis(i):
    """`put_along_axis(x, i, v, axis)`"""
    x, i, v = normal(3, 4), np.array(i), normal(3, 2)
    want = x.copy()
    np.put_along_axis(want, i, v, 1)
    strew.scatter_along_axis(x, from_end(i, 4), v, 1)
    assert_same(x, normal(3, 4))
    strew.scatter_along_axis(x, from_end(i, 4), v, 1, out=x)
    assert_same(x, want)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i4", "f4", "f8"])
def test_reduceat(dtype):
    """`add.reduceat(a, starts)`"""
    a, starts = np.arange(100, 112).reshape(6, 2).astype(dtype), [0, 3, 4]
    runs = strew.Segments.from_row_splits([*starts, len(a)])
    assert_close(strew.segment_reduce(a, runs, dtype=a[:0].sum().dtype), np.add.reduceat(a, starts))


def test_reduceat_of_an_empty_run():
    assert np.add.reduceat([5, 7], [0, 1, 1]).tolist() == [5, 7, 7]
    runs = strew.Segments.from_row_splits([0, 1, 1, 2])
    assert strew.segment_reduce([5, 7], runs).tolist() == [5, 0, 7]


@pytest.mark.parametrize("n", [2, 6])
def test_bincount(n):
    """`bincount(x, w, minlength=n)`"""
    x, w = np.array([3, 0, 3]), np.uint8([200, 1, 200])
    size = max(n, x.max() + 1)
    assert_same(strew.bincount(x, size), np.bincount(x, minlength=n))
    assert_same(strew.bincount(x, size, weights=w.astype(float)), np.bincount(x, w, minlength=n))
    assert_same(strew.bincount(x, weights=w), np.uint64([1, 0, 0, 400]))
    with pytest.raises(IndexError):
        strew.bincount(x, 2)


def test_unique():
    """`unique(x, True, True, True)`"""
    x = np.array([3, np.nan, 1, 3, 2, np.nan, 1])
    values, inverse, index, counts = strew.unique(x, return_index=True, return_counts=True)
    assert_same(values, [3, np.nan, 1, 2])
    assert_same(strew.unique(x)[1], inverse)
    order = np.argsort(values)
    got = values[order], index[order], np.argsort(order)[inverse], counts[order]
    assert_same(got, np.unique(x, True, True, True))


def test_reshape():
    """`reshape(x, shape)`"""
    x = normal(3, 4).T
    assert_same(strew.reshape(x, (-1, 2)), np.reshape(x, (-1, 2)))
    assert np.reshape(x, (-2, 2)).shape == (6, 2)
    with pytest.raises(ValueError, match="-1"):
        strew.reshape(x, (-2, 2))


def test_histogramdd():
    """`histogramdd(points, bins, weights=w)`"""
    points, w = np.random.default_rng(0).random((50, 3)), np.arange(50.0)
    want, edges = np.histogramdd(points, (2, 3, 4), weights=w)
    s = strew.Segments.from_bins(*points.T, bins=(2, 3, 4))
    assert_same(strew.segment_reduce(w, s).reshape(s.shape), want)
    assert_same(s.edges, tuple(edges))
    assert_same_indices(s.counts.reshape(s.shape), np.histogramdd(points, (2, 3, 4))[0])
    points[0, 0] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        np.histogramdd(points, 2)
    assert strew.Segments.from_bins(*points.T, bins=2).counts.sum() == 49
