"""Gradients under JAX: the contract's rules by hand, and the rest against finite differences."""

import jax
import numpy as np
import pytest
from jax.test_util import check_grads

import strew

from ..support import assert_same, f32, i32, in_lax

NAN, INF = np.nan, np.inf
IDS = i32([0, 2, 0, 7, 2, 0])


def gradient(function, x):
    return jax.grad(lambda x: function(x).sum())(f32(x))


@pytest.mark.parametrize(
    ("reduce", "data", "want"),
    [
        ("max", [5, -INF, 5, 9, -INF, 1], [0.5, 0.5, 0.5, 0, 0.5, 0]),
        ("min", [5, NAN, 5, 0, 2, 1], [0, 1, 0, 0, 0, 1]),
        ("prod", [2, 0, 0, NAN, 0, 3], [0, 0, 6, 0, 0, 0]),
        ("prod", [2, INF, 4, 0, 5, 3], [12, 5, 6, 0, INF, 8]),
        ("first", [1, 1, 1, 1, 1, 1], [1, 1, 0, 0, 0, 0]),
        ("last", [1, 1, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1]),
        ("std", [4, 1, 4, NAN, 3, 4], [0, -0.5, 0, 0, 0.5, 0]),
        ("logsumexp", [0, -INF, -INF, NAN, -INF, 0], [0.5, 0, 0, 0, 0, 0.5]),
    ],
)
def test_rules(reduce, data, want):
    got = gradient(lambda x: strew.segment_reduce(x, IDS, 3, reduce=reduce, mode="drop"), data)
    np.testing.assert_array_equal(got, f32(want))


def test_second_derivatives_of_prod_are_right_at_zeros():
    hessian = jax.hessian(lambda x: strew.segment_reduce(x, [0, 0, 0], reduce="prod")[0])
    np.testing.assert_array_equal(hessian(f32([0, 0, 3])), [[0, 3, 0], [3, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(
    ("reduce", "include_self", "want"),
    [
        ("max", True, ([0.5, 1], [0.5, 0])),
        ("max", False, ([0, 1], [1, 0])),
        ("first", True, ([1, 1], [0, 0])),
        ("last", True, ([0, 1], [0, 1])),
        ("prod", True, ([0, 1], [0, 25])),
    ],
)
def test_x_is_an_operand_like_any_other(reduce, include_self, want):
    def total(x, updates):
        options = {"reduce": reduce, "include_self": include_self}
        return strew.scatter_update(x, [0, 0], updates, **options).sum()

    np.testing.assert_array_equal(jax.grad(total, (0, 1))(f32([5, 6]), f32([5, 0])), want)


def test_a_softmax_of_only_minus_infinity_has_no_gradient():
    got = gradient(lambda x: strew.segment_softmax(x, [0, 0, 1, 1])[::2], [-INF, -INF, 0, 0])
    np.testing.assert_array_equal(got, [0, 0, 0.25, -0.25])


def test_in_lax_an_id_out_of_range_marks_only_its_own_entry_of_a_softmax():
    @in_lax
    def both(x, ids, grad):
        shares, back = jax.vjp(lambda x: strew.segment_softmax(x, ids, 1), x)
        return shares, *back(grad)

    got = both(f32([1, INF, 1]), i32([0, -1, 0]), f32([1, NAN, 0]))
    np.testing.assert_array_equal(got, [[0.5, NAN, 0.5], [0.25, 0, -0.25]])


def test_dropped_entries_and_zero_divisors_give_no_nan():
    def total(data, weights):
        options = {"reduce": "sqrtn", "weights": weights, "mode": "drop"}
        return strew.sparse_segment_reduce(data, [0, 1, 0, 5], [0, 9, 1, 0], 3, **options).sum()

    got = jax.grad(total, (0, 1))(f32([3, NAN]), f32([2, 1, 0, NAN]))
    np.testing.assert_array_equal(np.concatenate(got), [1, 0, 0, 0, 0, 0])


def test_sparse_and_ragged_ops_with_concrete_indices():
    entries = jax.numpy.array([[2, 1], [0, 3], [2, 1]])

    def filled(values, default):
        return strew.sparse_fill_empty_rows(entries, values, (4, 4), default).values @ f32(range(5))

    assert_same(jax.grad(filled, (0, 1))(f32([7, 8, 9]), 0.0), (f32([2, 0, 3]), f32(5)))

    def coalesced(values):
        return strew.sparse_to_dense(*strew.sparse_coalesce(entries, values, (4, 4), reduce="max"))

    assert_same(gradient(coalesced, [7, 8, 7]), f32([0.5, 1, 0.5]))
    cut = gradient(lambda x: strew.ragged_to_dense(x, [0, 3, 4], shape=(2, 2)), [1, 2, 3, 4])
    assert_same(cut, f32([1, 1, 0, 1]))
    picked = gradient(lambda x: strew.ragged_gather(x, [0, 1, 3], [1, 1]).values, [1, 2, 3])
    assert_same(picked, f32([0, 2, 2]))


def listed(reduce):
    return lambda x, y: strew.sparse_segment_reduce(
        x, IDS[::-1], IDS, 4, reduce=reduce, weights=y, default_value=y[0, 0], mode="drop"
    )


def statistic(reduce):
    return lambda x, y: strew.segment_reduce(
        x, IDS, 4, reduce=reduce, ddof=1, mode="drop", default_value=0
    )


SMOOTH = {
    "scatter_nd": lambda x, y: strew.scatter_nd(IDS, x, (3, 2), reduce="prod", mode="clip"),
    "scatter_update": lambda x, y: strew.scatter_update(x, IDS, y, reduce="mean", mode="drop"),
    "along_axis": lambda x, y: strew.scatter_along_axis(
        x, IDS[:, None], y, 0, reduce="sum", mode="wrap"
    ),
    "gather": lambda x, y: strew.gather(x, IDS, mode="drop", default_value=y[0, 0]),
    "softmax": lambda x, y: strew.segment_softmax(x, IDS) + strew.segment_softmax(y, IDS, log=True),
    "bincount": lambda x, y: strew.bincount(IDS, weights=x[:, 0]),
    **{f"weighted {reduce}": listed(reduce) for reduce in ("mean", "sqrtn", "max")},
    **{reduce: statistic(reduce) for reduce in ("std", "logsumexp")},
}


@pytest.mark.parametrize("name", SMOOTH)
def test_against_finite_differences(name):
    x, y = np.random.default_rng(0).uniform(1, 2, (2, 6, 2))
    with jax.enable_x64():
        check_grads(jax.jit(SMOOTH[name]), (x, y), order=1)
