"""torch and JAX give the same gradients, at special values too, and the exact ones where known."""

import math
import os
from fractions import Fraction

import jax
import numpy as np
import pytest

import strew

from .torch_cases import torch

NAN, INF = math.nan, math.inf
DRAWS = int(os.environ.get("STREW_TEST_EXAMPLES", 25))
# Each call draws from one pool, so that NaNs do not drown every other special value.
POOLS = [
    [0.5, -1.5, 2, 3],
    [0.0, -0.0, 2, -3],
    [INF, -INF, 0.0, 1, -2],
    [-INF, -INF, 1],
    [NAN, 1, 2, 0.0, INF],
]
EXTREMES = [1e200, -1e200, 1e-200, 1e-200, 3, 0.0]
# Into 4 cells, of which 1 stays empty and 3 gets one value.
IDS, WILD = np.array([2, 0, 2, 2, 0, 3, 2]), np.array([2, 0, 2, -1, 0, 3, 9])
ROWS, SPLITS = np.array([1, 1, 0, 2, 5, 0, 2]), np.array([0, 3, 3, 7])
PAIRS = np.stack([IDS, IDS % 2], 1)
REDUCTIONS = ["sum", "mean", "prod", "min", "max", "first", "last"]
CASES = {}


def case(name, function, *shapes):
    CASES[name] = function, shapes


def add_reduction(r):
    drop = {"reduce": r, "mode": "drop"}
    case(
        f"scatter_nd-{r}",
        lambda u, d: strew.scatter_nd(WILD, u, 4, default_value=d, **drop),
        (7,),
        (),
    )
    case(f"update-{r}", lambda x, u: strew.scatter_update(x, WILD, u, **drop), (4,), (7,))
    case(
        f"along_axis-{r}",
        lambda x, u: strew.scatter_along_axis(x, WILD, u, 0, include_self=False, **drop),
        (4,),
        (7,),
    )
    case(f"coalesce-{r}", lambda v: strew.sparse_coalesce(PAIRS, v, (4, 2), reduce=r).values, (7,))


def add_statistic(r):
    case(
        f"segment_reduce-{r}",
        lambda x: strew.segment_reduce(x, WILD, 4, reduce=r, axis=1, mode="drop"),
        (2, 7),
    )
    case(
        f"skip_nan-{r}",
        lambda x, d: strew.segment_reduce(
            x, IDS, 4, reduce=r, skip_nan=True, ddof=1, default_value=d
        ),
        (7, 2),
        (),
    )


def add_bag(r):
    drop = {"reduce": r, "mode": "drop"}
    case(f"bag-{r}", lambda x: strew.sparse_segment_reduce(x, ROWS, WILD, 4, **drop), (3, 2))
    case(
        f"weights-{r}",
        lambda x, w: strew.sparse_segment_reduce(x, ROWS, WILD, 4, weights=w, **drop),
        (3, 2),
        (7,),
    )


def add_softmax(mode, log):
    ids, options = IDS if mode == "raise" else WILD, {"mode": mode, "log": log, "axis": -1}
    case(f"softmax-{mode}-{log}", lambda x: strew.segment_softmax(x, ids, 4, **options), (2, 7))


for reduce in REDUCTIONS:
    add_reduction(reduce)
for reduce in [*REDUCTIONS, "var", "std", "logsumexp"]:
    add_statistic(reduce)
for reduce in [*REDUCTIONS, "sqrtn"]:
    add_bag(reduce)
for mode, log in ("raise", False), ("drop", False), ("drop", True), ("wrap", True), ("clip", False):
    add_softmax(mode, log)
case("gather", lambda x, d: strew.gather(x, WILD, mode="drop", default_value=d), (4, 2), ())
case("gather_nd", lambda x: strew.gather_nd(x, PAIRS), (4, 2))
case("one_hot", lambda on, off: strew.one_hot(WILD, 4, on, off, mode="drop"), (), ())
case("bincount", lambda w: strew.bincount(WILD, 4, weights=w, mode="drop"), (7,))
case("reshape", lambda x: strew.reshape(x, -1), (2, 3))
case("sparse_to_dense", lambda v, d: strew.sparse_to_dense(PAIRS, v, (4, 2), d), (7,), ())
case("fill", lambda v, d: strew.sparse_fill_empty_rows(PAIRS, v, (4, 2), d).values, (7,), ())
case(
    "ragged_to_dense-left",
    lambda v, d: strew.ragged_to_dense(v, SPLITS, d, shape=(3, 3), side="left"),
    (7,),
    (),
)
case("ragged_to_dense", lambda v, d: strew.ragged_to_dense(v, SPLITS, d, shape=(3, 3)), (7,), ())
case("ragged_gather", lambda v: strew.ragged_gather(v, SPLITS, [2, 0, 2]).values, (7,))


def by_torch(function):
    def gradients(inputs, grad):
        tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
        return [
            x.numpy() for x in torch.autograd.grad(function(*tensors), tensors, torch.tensor(grad))
        ]

    return gradients


def by_jax(function, x64=True):
    jitted = jax.jit(lambda inputs, grad: jax.vjp(function, *inputs)[1](grad))

    def gradients(inputs, grad):
        with jax.enable_x64(x64):
            return [np.asarray(x) for x in jitted(inputs, grad)]

    return gradients


def by_jax_in_32_bits(function):
    return by_jax(function, x64=False)


@pytest.mark.parametrize("name", CASES)
def test_the_frameworks_agree(name):
    function, shapes = CASES[name]
    ours, theirs = by_torch(function), by_jax(function)
    # With extreme weights and data, these two overflow before they divide, in the result too.
    pools = POOLS if name in ("weights-mean", "weights-sqrtn") else [*POOLS, EXTREMES]
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        inputs = [np.array(random.choice(pools[seed % len(pools)], s), float) for s in shapes]
        grad = random.uniform(0.5, 2, function(*inputs).shape)
        for got, want in zip(ours(inputs, grad), theirs(inputs, grad), strict=True):
            atol = 0 if name.endswith("prod") else 1e-12
            np.testing.assert_allclose(got, want, 1e-9, atol, err_msg=f"{seed}: {inputs}")


def reduced(reduce):
    return lambda x: strew.segment_reduce(x, np.zeros(len(x), np.int32), 1, reduce=reduce)


@pytest.mark.parametrize("framework", [by_torch, by_jax])
@pytest.mark.parametrize(
    ("reduce", "table"),
    [
        (
            "prod",
            [
                ([1e-200, 1e-200, 1e200], [1, 1, 0]),
                ([1e200, -1e200, 1e-200], [-1, 1, -INF]),
                ([1e200, 1e200, 0], [0, 0, INF]),
                ([2, -INF, 3], [-INF, 6, -INF]),
                ([INF, 0, 3], [0, INF, NAN]),
                ([NAN, 2, 3], [6, NAN, NAN]),
            ],
        ),
        (
            "logsumexp",
            [
                ([NAN, 1], [NAN, NAN]),
                ([INF, 1], [NAN, NAN]),
                ([-INF, -INF], [0, 0]),
                ([1e300, 1e300], [0.5, 0.5]),
            ],
        ),
    ],
)
def test_exact_values(framework, reduce, table):
    gradients = framework(reduced(reduce))
    for values, want in table:
        np.testing.assert_allclose(gradients([np.array(values, float)], np.ones(1))[0], want, 1e-14)


@pytest.mark.parametrize("framework", [by_torch, by_jax])
def test_a_product_whose_partial_products_leave_the_dtype(framework):
    values = [1e200] * 3 + [1.4] * 3000 + [1e-200] * 3 + [1 / 1.4] * 3000
    exact = math.prod(Fraction(x) ** values.count(x) for x in set(values))
    want = {x: float(exact / Fraction(x)) for x in set(values)}
    (got,) = framework(reduced("prod"))([np.array(values)], np.ones(1))
    np.testing.assert_allclose(got, [want[x] for x in values], 1e-11)


@pytest.mark.parametrize("framework", [by_torch, by_jax, by_jax_in_32_bits])
@pytest.mark.parametrize("log", [False, True])
def test_the_gradient_of_a_long_softmax_does_not_drift(framework, log):
    n = 300_000
    ids, grad = np.zeros(n, np.int32), np.full(n, 0.1, np.float32)
    gradients = framework(lambda x: strew.segment_softmax(x, ids, 1, log=log))
    # The result's total is fixed, so each gradient is the difference of two equal terms.
    term = 0.1 if log else 0.1 / n
    assert abs(gradients([np.zeros(n, np.float32)], grad)[0]).max() < 5e-6 * term


@pytest.mark.parametrize("framework", [by_torch, by_jax])
@pytest.mark.parametrize("log", [False, True])
def test_padding_leaves_a_softmaxs_gradient_as_it_is(framework, log):
    def softmax(ids):
        return framework(lambda x: strew.segment_softmax(x, ids, 1, log=log, mode="drop"))

    (want,) = softmax([0, 0])([np.array([1.0, 2])], np.array([3.0, 5]))
    (got,) = softmax([0, -1, 0, 1])([np.array([1, NAN, 2, INF])], np.array([3, NAN, 5, INF]))
    np.testing.assert_allclose(got, [want[0], 0, want[1], 0], 1e-14)


@pytest.mark.parametrize("framework", [by_torch, by_jax])
def test_a_mean_with_tiny_or_huge_weights(framework):
    gradients = framework(
        lambda w: strew.sparse_segment_reduce([1.0, 5.0], [0, 1], [0, 0], reduce="mean", weights=w)
    )
    for size in 1e-200, 1e200:
        (got,) = gradients([np.full(2, size)], np.ones(1))
        np.testing.assert_allclose(got, [-1 / size, 1 / size], 1e-14)
