import numpy as np
import pytest
import torch
from torch import tensor
from torch.nn import functional

import strew

from ..support import assert_same
from .support import assert_close, normal


def randn(*shape):
    return tensor(normal(*shape))


def test_scatter():
    """`x.scatter(dim, i, src)`"""
    x, i, src = randn(2, 4), tensor([[3, 0, 3], [1, 2, 0]]), randn(2, 3)
    assert_same(strew.scatter_along_axis(x, i, src, 1), x.scatter(1, i, src))
    x, i, src = torch.zeros(2, 2), tensor([[1]]), tensor([[5.0]])
    assert x.scatter(1, i, src).tolist() == [[0, 5], [0, 0]]
    assert strew.scatter_along_axis(x, i, src, 1).tolist() == [[0, 5], [0, 5]]


@pytest.mark.parametrize("r", ["sum", "prod", "mean", "amin", "amax"])
@pytest.mark.parametrize("options", [{}, {"include_self": False}])
def test_scatter_reduce(r, options):
    """`x.scatter_reduce(dim, i, src, r)`"""
    x, i, src = randn(2, 4), tensor([[3, 0, 3], [1, 1, 0]]), randn(2, 3)
    src[1, 1] = np.nan
    got = strew.scatter_along_axis(x, i, src, 1, reduce=r.removeprefix("a"), **options)
    assert_close(got, x.scatter_reduce(1, i, src, r, **options))


def test_scatter_reduce_floors_an_integer_mean():
    x, i, src = tensor([0]), tensor([0]), tensor([-3])
    assert_same(x.scatter_reduce(0, i, src, "mean"), [-2])
    assert_same(strew.scatter_along_axis(x, i, src, 0, reduce="mean"), [-1.5])


def test_index_add():
    """`x.index_add(0, i, src)`"""
    x, i, src = randn(3, 2), tensor([2, 0, 2, 2]), randn(4, 2)
    assert_close(strew.scatter_update(x, i, src, reduce="sum"), x.index_add(0, i, src))
    x, i, src = torch.zeros(1).half(), torch.zeros(4096).long(), torch.ones(4096).half()
    assert x.index_add(0, i, src).item() == 2048
    assert strew.scatter_update(x, i, src, reduce="sum").item() == 4096


@pytest.mark.parametrize("dim", [0, -1])
def test_index_select(dim):
    """`x.index_select(dim, i)`"""
    x, i = randn(3, 4), tensor([2, 0, 2])
    assert_same(strew.gather(x, i, axis=dim), x.index_select(dim, i))


def test_gather():
    """`x.gather(-1, i)`"""
    x, i = randn(2, 4), tensor([[3, 0, 3], [1, 2, 0]])
    assert_same(strew.gather(x, i, axis=-1, batch_dims=x.ndim - 1), x.gather(-1, i))
    assert_same(strew.gather(x, i, axis=-1), x[:, i])


@pytest.mark.parametrize(
    ("r", "empty"),
    [("sum", None), ("prod", None), ("max", -np.inf), ("min", np.inf), ("mean", np.nan)],
)
def test_segment_reduce(r, empty):
    """`segment_reduce(a, r, offsets=o)`"""
    a, o = randn(5, 2), tensor([0, 3, 3, 5])
    a[1, 1] = np.nan
    got = strew.segment_reduce(a, strew.Segments.from_row_splits(o), reduce=r, default_value=empty)
    assert_close(got, torch.segment_reduce(a, r, offsets=o))


def test_initial_is_not_a_default():
    a, o = tensor([1.0]), tensor([0, 1, 1])
    assert torch.segment_reduce(a, "sum", offsets=o, initial=5).tolist() == [6, 5]
    got = strew.segment_reduce(a, strew.Segments.from_row_splits(o), default_value=5)
    assert got.tolist() == [1, 5]


def test_embedding_bag():
    """`embedding_bag(i, table, o)`"""
    i, table, o, w = tensor([2, 0, 2, 1, 0]), randn(3, 2), tensor([0, 3, 3]), randn(5)
    bags = strew.Segments.from_row_splits([*o, len(i)])

    def ours(**options):
        return strew.sparse_segment_reduce(table, i, bags, **options)

    def theirs(**options):
        return functional.embedding_bag(i, table, o, **options)

    assert_close(ours(reduce="mean"), theirs())
    assert_close(ours(), theirs(mode="sum"))
    assert_close(ours(reduce="max"), theirs(mode="max"))
    assert_close(ours(weights=w), theirs(mode="sum", per_sample_weights=w))
    splits = tensor([0, 3, 3, 5])
    want = functional.embedding_bag(i, table, splits, mode="sum", include_last_offset=True)
    assert_close(
        strew.sparse_segment_reduce(table, i, strew.Segments.from_row_splits(splits)), want
    )
    ids = torch.where(i == 0, -1, tensor([0, 0, 0, 2, 2]))
    got = strew.sparse_segment_reduce(table, i, ids, len(o), reduce="mean", mode="drop")
    assert_close(got, theirs(padding_idx=0))
    table[0] = np.nan
    assert not theirs(mode="max").isnan().any()
    assert ours(reduce="max")[0].isnan().all()


def test_one_hot():
    """`one_hot(i, n)`"""
    i = tensor([[2, 0], [1, 1]])
    assert_same(strew.one_hot(i, 3, dtype="int64", mode="raise"), functional.one_hot(i, 3))
    with pytest.raises(RuntimeError):
        functional.one_hot(i, 2)
    with pytest.raises(IndexError):
        strew.one_hot(i, 2, dtype="int64", mode="raise")


def test_unique():
    """`unique(x, return_inverse=True)`"""
    x = tensor([3, 1, 3, 2])
    values, inverse = strew.unique(x)
    assert values.tolist() == [3, 1, 2]
    order = values.argsort()
    assert_same((values[order], order.argsort()[inverse]), torch.unique(x, return_inverse=True))
    nans = tensor([np.nan, np.nan])
    assert (len(torch.unique(nans)), len(strew.unique(nans)[0])) == (2, 1)
