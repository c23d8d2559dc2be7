import warnings

import numpy as np
import pytest
import torch
from torch import tensor

import strew
import strew.torch_scatter

from ...support import assert_same
from ..support import assert_close, normal

with warnings.catch_warnings():
    # torch_scatter uses torch.jit.script, which torch deprecates.
    warnings.simplefilter("ignore", DeprecationWarning)
    import torch_scatter

IDS = tensor([2, 0, 2, 0, 2])
REDUCTIONS = [("sum", "sum"), ("mul", "prod"), ("mean", "mean"), ("min", "min"), ("max", "max")]


@pytest.fixture
def src():
    return tensor(normal(5, 5))


def test_the_stand_in(src):
    """`import torch_scatter`"""
    ours, both = strew.torch_scatter, (strew.torch_scatter, torch_scatter)
    assert_same(ours.scatter_max(src, IDS), torch_scatter.scatter_max(src, IDS))
    src, i = tensor([-np.inf]), tensor([0])
    assert [x.scatter_max(src, i)[0].item() for x in both] == [-np.inf, 0]
    assert_same(
        torch.cat([x.scatter_softmax(src, i) for x in both]), np.float32([0, np.nan]), any_nan=True
    )
    src = tensor([np.nan, 1, np.inf])
    results = [x.scatter_logsumexp(src, tensor([0, 0, 1])) for x in both]
    assert_same(results[0], np.float32([np.nan, np.inf]), any_nan=True)
    assert results[1].tolist() == [1, torch.finfo().max]


@pytest.mark.parametrize(("r", "reduce"), REDUCTIONS)
@pytest.mark.parametrize("dim", [0, -1])
def test_scatter(src, r, reduce, dim):
    """`scatter(src, i, dim, dim_size=n, reduce=r)`"""
    empty = None if r in ("sum", "mul") else 0
    got = strew.segment_reduce(src, IDS, 4, axis=dim, reduce=reduce, default_value=empty)
    assert_close(got, torch_scatter.scatter(src, IDS, dim, dim_size=4, reduce=r))


def test_the_default_axes(src):
    assert torch_scatter.scatter(src, IDS).shape == (5, 3)
    assert strew.segment_reduce(src, IDS).shape == (3, 5)


def test_scatter_floors_an_integer_mean():
    src, i = tensor([-1, -2]), tensor([0, 0])
    assert_same(torch_scatter.scatter(src, i, reduce="mean"), [-2])
    assert_same(strew.segment_reduce(src, i, reduce="mean"), [-1.5])


def test_scatter_adds_into_out(src):
    want = torch_scatter.scatter(src, IDS, 0, out=torch.ones(3, 5))
    assert_close(strew.scatter_update(torch.ones(3, 5), IDS, src, reduce="sum"), want)
    assert_close(strew.segment_reduce(src, IDS, out=torch.ones(3, 5)), want - 1)


@pytest.mark.parametrize("r", ["min", "max"])
def test_scatter_skips_nan_in_an_extreme(r):
    src, i = tensor([np.nan, 1, np.nan]), tensor([0, 0, 1])
    got = strew.segment_reduce(src, i, reduce=r, skip_nan=True, default_value=0)
    assert_same(got, torch_scatter.scatter(src, i, reduce=r))
    along = strew.scatter_along_axis(torch.zeros(2), i, src, 0, reduce=r, include_self=False)
    assert along.isnan().all()


@pytest.mark.parametrize(("r", "reduce"), REDUCTIONS)
def test_an_index_of_the_sources_shape(src, r, reduce):
    """`scatter` with `i` of `src`'s shape"""
    i = tensor(np.random.default_rng(0).integers(0, 4, (5, 5)))
    start = torch.ones(4, 5) if r == "mul" else torch.zeros(4, 5)
    got = strew.scatter_along_axis(start, i, src, 0, reduce=reduce, include_self=False)
    assert_close(got, torch_scatter.scatter(src, i, 0, dim_size=4, reduce=r))
    assert strew.segment_reduce(src, i, 4, reduce=reduce).shape == (4,)


@pytest.mark.parametrize(("r", "sign"), [("max", -1), ("min", 1)])
def test_extremes(r, sign):
    """`scatter_max`, `scatter_min`"""
    theirs = getattr(torch_scatter, f"scatter_{r}")
    src, i = tensor([np.nan, 3, 1, 3, 1, np.nan]), tensor([0, 0, 0, 0, 0, 2])
    values = strew.segment_reduce(src, i, reduce=r, skip_nan=True, default_value=0)
    places = strew.segment_reduce(src, i, reduce="arg" + r, skip_nan=True, default_value=len(src))
    assert_same((values, places), theirs(src, i))
    src, i = sign * tensor([np.inf, torch.finfo().max]), tensor([0, 1])
    assert [part.tolist() for part in theirs(src, i)] == [[0, 0], [2, 2]]
    assert_same(strew.segment_reduce(src, i, reduce=r), src)


def test_std(src):
    """`scatter_std`"""
    got = strew.segment_reduce(src, IDS, reduce="std", ddof=1, default_value=0)
    assert_close(got, torch_scatter.scatter_std(src, IDS, 0))
    src, i = tensor([5.0, 0.0, 2.0]).double(), tensor([0, 1, 1])
    theirs = torch_scatter.scatter_std(src, i).tolist()
    assert theirs == pytest.approx([0, (2 / (1 + 1e-6)) ** 0.5], rel=1e-12)
    assert_same(strew.segment_reduce(src, i, reduce="std", ddof=1), [np.nan, 2**0.5], any_nan=True)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("dim", [0, -1])
def test_softmax(src, log, dim):
    """`scatter_softmax`, `scatter_log_softmax`"""
    theirs = torch_scatter.scatter_log_softmax if log else torch_scatter.scatter_softmax
    with pytest.raises(ValueError, match="floating point"):
        theirs(IDS, IDS)
    assert strew.segment_softmax(IDS, IDS, log=log).dtype == torch.float64
    assert_close(strew.segment_softmax(src, IDS, axis=dim, log=log), theirs(src, IDS, dim))


def test_softmax_of_a_segment_that_is_all_minus_infinity():
    src, i = tensor([-np.inf]), tensor([0])
    assert torch_scatter.scatter_softmax(src, i).isnan().all()
    assert strew.segment_softmax(src, i).item() == 0
    assert_same(strew.segment_softmax(src, i, log=True), torch_scatter.scatter_log_softmax(src, i))
