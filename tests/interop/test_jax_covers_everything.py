"""Every op and reduction works under a JAX trace, or is refused in so many words."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import strew
from strew._arguments.roles import Indices, Mode, Scalar, Size, Values
from strew._base.plans import Plan
from strew._base.reductions import REDUCERS
from strew._declare import OPS, composite, primitive
from strew._interop.jax.lowerings import LOWERINGS
from strew._interop.jax.reductions import combine
from strew._ops.gather import plan_take

from ..ops.test_misuse import CALLS as PUBLIC_CALLS
from ..ops.test_misuse import needed
from ..support import raises_exactly

X, IDS = np.array([1.0, 2.0, 4.0], np.float32), np.array([2, 0, 2], np.int32)
CALLS = PUBLIC_CALLS | {
    "ragged_to_sparse": (X, np.array([0, 3])),
    "sparse_to_ragged": (np.array([[1, 0], [0, 1], [1, 1]]), X, (2, 2)),
    # These have values to combine, so that no reduction can pass for another.
    "scatter_along_axis": (X + 2, IDS, X, 0),
    "scatter_nd": (IDS, X, 3),
    "ragged_from_segment_ids": (X, IDS),
    "top_positions": (X, IDS),
    "segment_scan": (X, IDS),
    "scatter_update": (X + 2, IDS, X),
    "segment_reduce": (X, IDS),
    "sparse_coalesce": (IDS, X, 3),
    "sparse_segment_reduce": (X, np.array([1, 0, 2]), IDS),
    "sparse_to_dense": (IDS, X, 3),
}
REFUSED = {name for name, op in OPS.items() if op.traits.needs_values}
CASES = [
    pytest.param(
        op, needed(name, reduce) | ({"reduce": reduce} if reduce else {}), id=f"{name}-{reduce}"
    )
    for name, op in OPS.items()
    if name not in REFUSED
    for reduce in (re.findall("'(.+?)'", op.roles["reduce"].hint) if "reduce" in op.roles else [""])
]


def refused(title):
    return raises_exactly(
        TypeError,
        f"{title}: this op needs its inputs' values, which a JAX trace does not have. "
        "Call it outside jit, grad and vmap, and pass its result in.",
    )


def test_each_kernel_is_lowered_or_its_op_is_refused():
    for name, op in OPS.items():
        assert op.kernel is None or (op.kernel in LOWERINGS) != (name in REFUSED), name


def test_the_cases_hold_each_reduction_that_an_op_offers():
    tried = {case.values[1].get("reduce") for case in CASES}
    assert REDUCERS.keys() <= tried


@pytest.mark.parametrize(("op", "options"), CASES)
def test_jit_gives_the_result_of_a_plain_call(op, options):
    given = dict(zip(op.positional, CALLS[op.name], strict=False)) | options
    if "other" in options:
        given["other"] = X**2
    if options.get("reduce") == "raise":
        given["indices"] = np.array([2, 0, 1])
    traced = {name: x for name, x in given.items() if op.roles[name].kind == "values"}
    if not traced:
        traced = {op.arrays[0]: given[op.arrays[0]]}
        given["mode"] = "drop"
    with jax.enable_x64():
        got = jax.jit(lambda traced: op.function(**given | traced))(traced)
    want = op.function(**given)
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for got_part, want_part in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        np.testing.assert_allclose(got_part, want_part, 1e-15, strict=True)


@pytest.mark.parametrize("name", sorted(REFUSED))
def test_a_refused_op_takes_no_tracer(name):
    op = OPS[name]
    given = dict(zip(op.positional, CALLS[name], strict=False))
    for array in op.arrays:
        with refused(op.title):
            jax.jit(lambda x, array=array: op.function(**given | {array: x}))(IDS)


def test_a_reduction_with_no_lowering_raises():
    with raises_exactly(NotImplementedError, 'JAX does not implement reduce="kurtosis".'):
        combine("kurtosis", IDS, X[:, None], 3)


def take(call, x: "Values", indices: "Indices") -> "object":
    return call.finish(plan_take(call.op, x, indices), indices, x)


def new_kernel(call, x: "Values") -> "object":
    return call.finish(Plan(kernel="Median", op=call.op, shape=(), dtype=x.dtype), x)


def new_helper(call, x: "Values") -> "object":
    return call.helper("Median", x)


def new_scalar(call, x: "Values", indices: "Indices", fill: "Scalar") -> "object":
    return call.finish(plan_take(call.op, x, indices, default=fill, mode="drop"), indices, x)


def centre(
    data: "Values", ids: "Indices", count: "Size", *, mode: "Mode" = "raise", backend=None
) -> "object":
    means = strew.segment_reduce(data, ids, count, reduce="mean", mode=mode, backend=backend)
    return data - strew.gather(means, ids, mode=mode, backend=backend)


@pytest.fixture
def declare():
    before = set(OPS)
    yield lambda body, decorator=None: (decorator or primitive())(body)
    for name in OPS.keys() - before:
        del OPS[name]


def test_a_primitive_of_known_kernels_needs_no_lowering(declare):
    function = declare(take)
    assert jax.jit(lambda x: function(x, IDS))(X).tolist() == [4, 1, 4]
    assert jax.grad(lambda x: function(x, IDS).sum())(X).tolist() == [1, 0, 2]


@pytest.mark.parametrize("body", [new_kernel, new_helper])
def test_an_unknown_kernel_is_refused(declare, body):
    with refused(body.__name__):
        jax.jit(declare(body))(X)


def test_a_traced_scalar_needs_no_lowering(declare):
    assert jax.jit(declare(new_scalar))(X, IDS + 1, 7.0).tolist() == [7, 2, 7]


def plain_centre(x, ids):
    same = (ids[:, None] == ids).astype(x.dtype)
    return x - same @ x / same.sum(1, keepdims=True)


TRANSFORMS = {
    "jit": lambda f, xs, ids: jax.jit(f)(xs[0], ids[0]),
    "grad": lambda f, xs, ids: jax.grad(lambda x: (f(x, ids[0]) ** 3).sum())(xs[0]),
    "vmap": lambda f, xs, ids: jax.vmap(f)(xs, ids),
    "all": lambda f, xs, ids: jax.jit(jax.vmap(jax.grad(lambda *a: (f(*a) ** 3).sum())))(xs, ids),
}


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_a_composite_needs_no_lowering(declare, transform):
    centred = declare(centre, composite)
    xs = jnp.asarray(np.random.default_rng(0).normal(size=(2, 5, 3)))
    ids = jnp.array([[0, 1, 0, 1, 0], [1, 1, 1, 0, 1]])
    got = transform(lambda x, ids: centred(x, ids, 2, mode="drop"), xs, ids)
    np.testing.assert_allclose(got, transform(plain_centre, xs, ids), atol=1e-5)


def test_a_refusal_within_a_composite_names_the_composite(declare):
    with pytest.raises(ValueError, match=r"^centre: num_segments comes from the largest id"):
        jax.jit(lambda x, ids: declare(centre, composite)(x, ids, None))(X, IDS)
