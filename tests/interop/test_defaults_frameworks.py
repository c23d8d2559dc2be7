"""torch, JAX and Dask have the defaults, the accuracy and the reductions of a plain call."""

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import torch

import strew

from ..support import assert_same, f32, i64

ONE = np.zeros(3, int)


def test_weighted_gradients_work_in_float64():
    x = torch.tensor([1e7, 1e7 + 1, 1e7 + 1], requires_grad=True)
    strew.segment_reduce(x, ONE, reduce="var", weights=torch.ones(3)).backward()
    torch.testing.assert_close(x.grad, torch.tensor([-4, 2, 2]) / 9)


@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize("dtype", ["Int64", "Float64"])
def test_null_weights_are_skipped_beside_a_gradient(reduce, dtype):
    x, weights = torch.ones(3, requires_grad=True), pd.array([1, None, 0], dtype)
    strew.segment_reduce(x, ONE, reduce=reduce, weights=weights, skip_nan=True).backward()
    assert x.grad.tolist() == [1, 0, 0]


def test_a_sparse_gradient_lists_no_dropped_row():
    table = torch.ones(3, 2, requires_grad=True)
    strew.gather(table, [-1, 7], mode="drop", sparse_grad=True).sum().backward()
    assert table.grad._nnz() == 0


@pytest.mark.parametrize("compiled", [False, True])
def test_torch_has_no_value_for_a_dropped_entry(compiled):
    spread = torch.compile(strew.gather, backend="aot_eager") if compiled else strew.gather
    groups = strew.Segments([0, -1], mode="drop")
    assert spread(torch.ones(1, requires_grad=True), groups).isnan().tolist() == [False, True]
    with pytest.raises(ValueError, match=r"gather: indices\[1\] has no value"):
        spread(torch.tensor([1]), groups)


def test_a_traced_quantile_finds_its_place():
    x = np.r_[np.zeros(99_000), np.full(1000, 1000)].astype("f4")
    got = jax.jit(
        lambda x: strew.segment_reduce(x, np.zeros(len(x), int), reduce="quantile", q=0.99)
    )(x)
    np.testing.assert_allclose(got, np.quantile(x.astype("f8"), 0.99), 1e-5)


def test_a_traced_running_product_stays_zero():
    x = f32([0, 1, *[1e30] * 6])
    assert not jax.jit(lambda x: strew.segment_scan(x, np.zeros(8, int), reduce="prod"))(x).any()


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_a_traced_dtype_is_not_narrowed(dtype):
    with pytest.raises(ValueError, match="jax_enable_x64"):
        jax.jit(lambda x: strew.segment_reduce(x, ONE, dtype=dtype))(jnp.arange(3))


def test_traced_sums_and_gradients_are_accurate():
    x, ids = np.full(500_000, 0.1, "f4"), np.zeros(500_000, "i4")
    total = jax.jit(lambda x, ids: strew.segment_reduce(x, ids, 1, mode="drop"))(x, ids)
    slope = jax.jit(jax.grad(lambda t: (strew.gather(t, ids) * x).sum()))(jnp.ones(1))
    np.testing.assert_allclose([total[0], slope[0]], 50_000, 2e-6)


def lazy(x, size=1):
    return da.from_array(np.asarray(x), size)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_dask_totals_are_exact_or_refused(size):
    big = 2**62
    assert strew.segment_reduce(lazy([big, big, -big], size), ONE).compute() == big
    assert strew.segment_reduce(lazy([big, big, 0], size), ONE, reduce="prod").compute() == 0
    assert_same(strew.segment_reduce(lazy([True] * 3, size), ONE).compute(), i64([3]))
    assert strew.scatter_nd(ONE, lazy(np.int8([100, 100, -100]), size), 1).compute() == 100
    for x in i64([1, big, big]), i64([1, big, big]).view("m8[s]"):
        with pytest.raises(OverflowError, match=r"result\[1\] does not fit"):
            strew.segment_reduce(lazy(x, size), [0, 1, 1]).compute()


def test_dask_has_no_value_where_a_plain_call_has_none():
    assert np.isnan(strew.segment_reduce(lazy([1.0]), [1], reduce="mean").compute()[0])
    assert strew.segment_reduce(lazy([1, 2]), [0, 1], reduce="max").compute().tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"result\[0\] has no value"):
        strew.segment_reduce(lazy([1]), [1], reduce="max").compute()
    assert np.isnan(strew.gather(lazy([1.0]), strew.Segments([0, -1], mode="drop")).compute()[1])
    with pytest.raises(IndexError, match=r"indices\[1\] is 7"):
        strew.one_hot(lazy([-1, 7]), 5).compute()


def test_dask_runs_definitions_with_masks_and_times():
    x = np.ma.array([1.0, 9, 2, 7, 4], mask=[0, 1, 0, 0, 0])
    options = {"reduce": ("skew", "mean", "all"), "skip_nan": True}
    got = strew.segment_reduce(da.from_array(x, 2), lazy([0] * 5, 2), 1, **options)
    np.testing.assert_allclose(da.compute(*got), strew.segment_reduce(x, [0] * 5, **options))
    spans = np.array([1, 2, 6], "m8[s]")
    assert strew.segment_reduce(lazy(spans), ONE, reduce="mean").compute() == spans.mean()
    assert strew.segment_reduce(lazy(spans, 3), ONE, reduce="median").compute() == spans[1]


def test_dask_ignores_a_value_whose_weight_is_zero():
    options = {"reduce": ("sum", "mean", "var"), "weights": [0, 1, 1]}
    got = strew.segment_reduce(lazy([np.inf, 1, 3]), ONE, **options)
    assert np.ravel(da.compute(*got)).tolist() == [4, 2, 1]
