"""Scans, sorts and order statistics under JAX's transforms, and their gradients at the edges."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import strew

from .torch_cases import torch

NAN = np.nan
IDS = np.array([1, 0, 1, 5, 1, 0, 1, 1, 0], np.int32)
# Ties, zeros and NaNs, in different segments of different columns.
DATA = np.array([[2, 3, 0, 7, 2, 3, 0, 5, 1], [4, NAN, 1, 2, 1, 6, 4, 3, 2]]).T
CALLS = {
    f"scan-{reduce}-{exclusive}": lambda x, ids, r=reduce, e=exclusive, **options: (
        strew.segment_scan(x, ids, 3, reduce=r, exclusive=e, reverse=e, default_value=8, **options)
    )
    for reduce in ("sum", "prod", "min", "max", "last", "count")
    for exclusive in (False, True)
} | {
    reduce: lambda x, ids, r=reduce, q=q, **options: strew.segment_reduce(
        x, ids, 3, reduce=r, q=q, default_value=8, **options
    )
    for reduce, q in {
        "median": None,
        "quantile": 0.3,
        "nunique": None,
        "most_frequent": None,
    }.items()
}


@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_jax_and_torch_agree_on_values_and_gradients(name, skip_nan):
    def call(x, ids):
        return CALLS[name](x, ids, skip_nan=skip_nan, mode="drop")

    data = np.nan_to_num(DATA) if "prod" in name and not skip_nan else DATA
    want = call(data, IDS)
    weights = np.random.default_rng(0).random(want.shape)

    @jax.jit
    def with_gradient(x, ids):
        result, pull = jax.vjp(lambda x: call(x, ids).astype(float), x)
        return result, *pull(weights)

    with jax.enable_x64():
        got, gradient = with_gradient(data, IDS)
    np.testing.assert_allclose(got, want)
    if want.dtype.kind == "f":
        x = torch.tensor(data, requires_grad=True)
        call(x, IDS).backward(torch.tensor(weights))
        np.testing.assert_allclose(x.grad, gradient, equal_nan=False)


def test_ties_share_the_gradient_of_a_running_maximum():
    x = torch.tensor([1.0, 1.0, 0.0, 2.0], requires_grad=True)
    strew.segment_scan(x, [0, 0, 0, 0], reduce="max").sum().backward()
    assert x.grad.tolist() == [2, 1, 0, 1]


def test_a_running_product_has_two_derivatives_at_zeros():
    x = torch.tensor([2.0, 0.0, 3.0, 0.0, 5.0, 0.0], dtype=torch.float64, requires_grad=True)
    for check in torch.autograd.gradcheck, torch.autograd.gradgradcheck:
        assert check(lambda x: strew.segment_scan(x, [0] * 6, reduce="prod"), x)


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1", "u4", "?"])
def test_jit_sorts_as_the_kernels_do(dtype):
    data = np.array([-0.0, NAN, 0.0, 1, -np.inf, 1e-40, -1, 0.0, 1])
    data = (data if dtype[0] == "f" else np.arange(9) % 4 - 1).astype(dtype)

    def sorts(x, ids, segments):
        return (
            strew.segment_argsort(x, ids, 3, mode="clip"),
            strew.segment_argsort(x, IDS, 3, descending=True, mode="drop"),
            strew.segment_top_k(x, segments, k=4, default_value=0),
            strew.Ragged.from_segment_ids(x, ids, 3, mode="wrap"),
        )

    arguments = data, IDS, strew.Segments(IDS, 3, mode="drop")
    jax.tree.map(np.testing.assert_array_equal, jax.jit(sorts)(*arguments), sorts(*arguments))


def test_jax_differentiates_top_k_and_maps_it_over_a_batch():
    def total(x):
        return strew.segment_top_k(x, [0, 0, 0, 1], 2, k=2).values.sum()

    batch = jnp.array([[1.0, 2.0, 3.0, 4.0], [3.0, 2.0, 1.0, 0.0]])
    assert jax.vmap(jax.grad(total))(batch).tolist() == [[0, 1, 1, 1], [1, 1, 0, 1]]


def test_jit_refuses_a_sort_whose_size_depends_on_traced_ids():
    with pytest.raises(ValueError, match=r"^segment_argsort: .* size comes from the ids"):
        jax.jit(lambda ids: strew.segment_argsort(DATA[:, 0], ids, 3, mode="drop"))(IDS)


def test_masks_and_several_reductions_beside_traced_ids():
    column = np.ma.array([1, 9, 2, 6], mask=[0, 1, 0, 0], dtype="i4")

    def call(ids):
        options = {"skip_nan": True, "mode": "drop"}
        found = strew.segment_reduce(column, ids, 1, reduce=("sum", "quantile"), q=0.75, **options)
        return *found, strew.segment_scan(column, ids, 1, default_value=0, **options)

    got = jax.jit(call)(np.zeros(4, np.int32))
    assert [part.tolist() for part in got] == [[9], [4], [1, 1, 3, 9]]


@pytest.mark.parametrize("reduce", ["var", "std", "cov", "rolling"])
def test_a_variance_with_too_few_values_spoils_no_gradient(reduce):
    def last(x):
        if reduce == "rolling":
            return strew.segment_rolling(x, [0, 1, 1], window=2, reduce="var", ddof=1)[-1]
        more = {"other": x} if reduce == "cov" else {}
        return strew.segment_reduce(x, [0, 1, 1], reduce=reduce, ddof=1, **more)[-1]

    x, want = np.float32([5, 1, 3]), np.array([0, -1, 1]) * (0.5**0.5 if reduce == "std" else 2)
    np.testing.assert_allclose(torch.func.grad(last)(torch.tensor(x)), want, rtol=1e-6)
    np.testing.assert_allclose(jax.grad(last)(jnp.asarray(x)), want, rtol=1e-6)
