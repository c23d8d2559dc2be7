"""strew's kernels inside JAX's programs, and the `lax` form that stands in for them elsewhere."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import strew

from ..support import assert_same, f32, i32, in_lax, run_python

X, IDS = f32([[1, 2], [4, 3], [5, 8]]), i32([2, 0, 2])


def pooled(x, ids, reduce="sum"):
    return strew.segment_reduce(x, ids, 3, reduce=reduce, default_value=0)


@pytest.mark.parametrize("reduce", ["sum", "mean", "max", "var"])
def test_both_passes_are_kernels_with_no_python(reduce):
    step = jax.value_and_grad(lambda x, ids: (pooled(x, ids, reduce) ** 2).sum())
    text = jax.jit(step).lower(X, IDS).as_text()
    assert set(re.findall(r"custom_call @\"?([\w.]+)", text)) == {f"strew_{strew.__version__}"}
    assert "stablehlo.scatter" not in text


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        (pooled, (X, IDS + 1)),
        (pooled, (X, IDS - 1)),
        (lambda i: strew.scatter_nd(i, 1.0, (3, 2)), (i32([[0, 1], [2, 2]]),)),
        (lambda i: strew.gather(X, i), (np.uint32([2**32 - 1]),)),
        (lambda i: strew.one_hot(i, 2), (IDS,)),
        (lambda i: strew.sparse_to_dense(i, X[:, 0], 3, reduce="raise"), (IDS,)),
        (lambda i: strew.sparse_segment_reduce(X, i, IDS, 3), (IDS + 1,)),
        (lambda i: strew.gather_dot(X * 1j, IDS, X, i), (IDS + 1,)),
        (lambda x, i: strew.scatter_along_axis(x, i, 1.0, 0), (X, i32([[3]]))),
        (lambda x: strew.scatter_nd(IDS, x, 3), (np.int8([100, 1, 100]),)),
        (lambda x: strew.segment_reduce(x, IDS), (i32([2e9, 1, 2e9]),)),
        (lambda i: strew.segment_reduce(i, i, 3, reduce="max"), (IDS,)),
        (lambda x: strew.segment_reduce(x, IDS, dtype="int8"), (IDS * 100,)),
        (lambda x: strew.segment_shift(x, IDS, periods=2), (IDS,)),
    ],
)
def test_an_error_has_the_words_of_an_eager_call(call, arguments):
    with pytest.raises((IndexError, OverflowError, ValueError)) as eager:
        call(*map(jnp.asarray, arguments))
    with pytest.raises(jax.errors.JaxRuntimeError, match=re.escape(str(eager.value))):
        jax.jit(call)(*arguments).block_until_ready()


def test_a_gradient_alone_still_refuses_a_bad_index():
    gradient = jax.grad(lambda x, ids: pooled(x, ids).sum())
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"segment_ids\[0\] is 3"):
        jax.jit(gradient)(X, IDS + 1).block_until_ready()
    with pytest.raises(ValueError, match='Pass mode="drop"'):
        in_lax(gradient)(X, IDS)


@pytest.mark.parametrize("run", [jax.jit, in_lax])
@pytest.mark.parametrize(
    ("reduce", "values", "want"),
    [
        ("var", i32([1700000001, 1700000002, 1700000003]), 2 / 3),
        ("std", f32([1e20, -1e20]), 1e20),
        ("mean", f32([3e38, 3e38]), 3e38),
        ("skew", i32([1700000001, 1700000001, 1700000004]), 0.5**0.5),
    ],
)
def test_no_64_bits_are_needed_for_right_moments(run, reduce, values, want):
    ids = np.zeros(len(values), int)
    assert_same(run(lambda x: strew.segment_reduce(x, ids, reduce=reduce))(values), f32([want]))


def test_the_gradient_of_a_huge_spread():
    spread = jax.grad(lambda x: strew.segment_reduce(x, [0, 0], reduce="std")[0])
    np.testing.assert_allclose(jax.jit(spread)(f32([1e20, -1e20])), [0.5, -0.5], 1e-6)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda x, i: strew.gather(x, i), 'Pass mode="drop"'),
        (lambda x, i: strew.sparse_to_dense(i, x[:, 0], 3, reduce="raise", mode="drop"), "another"),
        (lambda x, i: strew.segment_reduce(i, IDS), 'Pass dtype="int32" to let it wrap'),
        (lambda x, i: strew.segment_scan(i, IDS, reduce="prod"), 'Pass dtype="int32"'),
        (lambda x, i: strew.segment_reduce(x, IDS, dtype="float16"), "with astype"),
        (lambda x, i: strew.segment_reduce(i, IDS, reduce="max"), "default_value"),
    ],
)
def test_lax_refuses_what_it_could_get_wrong_unseen(call, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        in_lax(call)(X, IDS)


def test_lax_takes_the_totals_that_must_fit():
    assert_same(
        in_lax(lambda x: strew.segment_reduce(x, IDS))(np.int8([100, 1, 100])), i32([1, 0, 200])
    )
    assert_same(in_lax(lambda x: strew.segment_reduce(x, IDS, dtype="int32"))(IDS), i32([0, 0, 4]))


def attention(x, ids):
    scores = strew.gather_dot(x, ids, x, ids[::-1], mode="drop") / 20
    shares = strew.segment_softmax(scores, ids, 3, mode="drop")
    return (
        strew.sparse_segment_reduce(x, ids[::-1], ids, 3, weights=shares, mode="drop") ** 2
    ).sum()


def plain_attention(x, ids):
    weights = jnp.exp((x[ids] * x[ids[::-1]]).sum(1) / 20)
    shares = weights / jax.ops.segment_sum(weights, ids, 3)[ids]
    return (jax.ops.segment_sum(shares[:, None] * x[ids[::-1]], ids, 3) ** 2).sum()


EDGES = i32([[2, 0, 2, 1, 0], [1, 1, 1, 0, 2]])
TRANSFORMS = {
    "hessian": lambda f: jax.jit(jax.hessian(f))(X, EDGES[0]),
    "eager hessian": lambda f: jax.hessian(f)(X, EDGES[0]),
    "jvp": lambda f: jax.jvp(lambda x: f(x, EDGES[0]), [X], [X + 1])[1],
    "grad of vmap": lambda f: jax.jit(jax.grad(lambda x: jax.vmap(f, (None, 0))(x, EDGES).sum()))(
        X
    ),
    "checkpoint": lambda f: jax.jit(jax.grad(jax.checkpoint(f)))(X, EDGES[0]),
    "scan": lambda f: jax.grad(
        lambda x: jax.lax.scan(lambda c, i: (c + f(x, i), 0), 0.0, EDGES)[0]
    )(X),
    "export": lambda f: in_lax(jax.vmap(jax.grad(f), (None, 0)))(X, EDGES),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_compose(name):
    got, want = map(TRANSFORMS[name], (attention, plain_attention))
    np.testing.assert_allclose(got, want, 1e-4, 1e-4)


def test_shards():
    code = """
        import jax, numpy as np, strew
        mesh = jax.make_mesh((2,), ("edges",), (jax.sharding.AxisType.Auto,))
        x, ids = np.float32([1, 2, 4]), np.int32([0, 1, 2, 2])
        def local(x, ids):
            return jax.lax.psum(strew.sparse_segment_reduce(x, ids, ids, 3, reduce="max"), "edges")
        specs = {"in_specs": (jax.P(), jax.P("edges")), "out_specs": jax.P()}
        shared = jax.shard_map(local, mesh=mesh, **specs)
        print(jax.jit(jax.grad(lambda x: (shared(x, ids) ** 2).sum()))(x))
        spread = jax.device_put(ids, jax.NamedSharding(mesh, jax.P("edges")))
        print(jax.jit(jax.grad(lambda x, i: strew.gather(x, i).sum()))(x, spread))
    """
    flags = "--xla_force_host_platform_device_count=2"
    assert run_python(code, XLA_FLAGS=flags, JAX_PLATFORMS="cpu") == "[2. 4. 8.]\n[1. 1. 2.]"


def test_an_export_needs_no_strew_and_names_its_limit():
    export = jax.export.export(jax.jit(lambda x: strew.segment_reduce(x, [0, 0, 1])))
    assert "custom_call" not in export(X).mlir_module()
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("3, n"), np.float32)
    with pytest.raises(TypeError, match="data has a symbolic shape"):
        export(rows)


def test_segments_made_before_jax_is_imported():
    code = """
        import strew
        groups = strew.Segments([0, 1, 0])
        import jax
        print(jax.jit(strew.segment_reduce)(jax.numpy.ones(3), groups))
    """
    assert run_python(code) == "[2. 1.]"


def test_lax_stands_in_for_a_handler_that_jax_refuses():
    code = """
        import jax, strew, strew._cli
        def refuse(*_, **__):
            raise RuntimeError("another version")
        jax.ffi.register_ffi_target = refuse
        print(jax.jit(lambda x: strew.segment_reduce(x, [0, 0]))(jax.numpy.ones(2)))
        strew._cli.info()
    """
    printed = run_python(code)
    assert printed.startswith("[2.]")
    assert re.search(r"jax.jit on the CPU: lax, because JAX .* \(another version\)", printed)


def test_a_gradient_alone_still_refuses_times_out_of_order():
    gradient = jax.grad(lambda x, by: strew.segment_rolling(x, IDS, window=2, by=by).sum())
    with pytest.raises(jax.errors.JaxRuntimeError, match="by is missing, or is below"):
        jax.jit(gradient)(X, i32([1, 0, 0])).block_until_ready()


@pytest.mark.parametrize(("reduce", "want"), [("sum", [1.5, 1, 1]), ("mean", [4 / 3, 1, 2 / 3])])
def test_a_decay_has_a_gradient_in_32_bits(reduce, want):
    gradient = jax.grad(lambda x: strew.segment_scan(x, IDS, reduce=reduce, decay=0.5).sum())
    with jax.enable_x64(False):
        np.testing.assert_allclose(jax.jit(gradient)(X[:, 0]), want, rtol=1e-6)


def test_integers_in_lax_are_safe_or_refused():
    with jax.enable_x64(False):
        with pytest.raises(ValueError, match="gather_dot: a sum may not fit int32"):
            in_lax(lambda x: strew.gather_dot(x, IDS, x, IDS))(i32(X))
        rolled = in_lax(lambda x: strew.segment_rolling(x, IDS, window=2, reduce="count"))
        assert rolled(X[:, 0]).tolist() == [1, 1, 2]


@pytest.mark.parametrize(
    "call",
    [
        lambda ids, _: strew.Segments(ids, 3),
        lambda ids, _: strew.Segments.from_keys(ids),
        lambda ids, _: strew.Segments.from_bins(ids, bins=[0, 1, 2]),
        lambda _, groups: groups.counts,
        lambda _, groups: groups.order,
        lambda ids, _: strew.segment_reduce(X, IDS, reduce="quantile", q=[ids[0] / 2]),
    ],
)
def test_what_needs_values_names_the_tracer(call):
    with pytest.raises(TypeError, match=r"^(Segments|segment_reduce)\S*: "):
        jax.jit(call)(IDS, strew.Segments(IDS))
