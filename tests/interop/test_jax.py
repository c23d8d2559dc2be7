"""JAX arrays in and out, and what a trace can and cannot do."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import strew

from ..differential.draw import REDUCTIONS
from ..support import BFLOAT16, assert_same, f32, i32, in_lax, raises_exactly, run_python

NAN, INF = np.nan, np.inf
STATISTICS = ("count", "argmin", "argmax", "var", "std", "logsumexp")


def assert_jax(got, want):
    assert isinstance(got, jax.Array)
    assert_same(got, want, any_nan=True)


@pytest.mark.falls_back_on("webgl")
def test_any_jax_input_gives_a_jax_result(backend):
    assert_jax(strew.scatter_nd(jnp.array([2, 0, 2]), [1.0, 5.0, 3.0], (3,)), f32([5, 0, 4]))
    assert_jax(strew.gather(x=jnp.array([7, 8]), indices=[1]), i32([8]))
    halves = jnp.ones(300, jnp.bfloat16)
    assert_jax(strew.segment_reduce(halves, np.zeros(300, int)), np.array([300], BFLOAT16))
    splits = [jnp.array([0, 2]), jnp.array([0, 1, 3])]
    assert_jax(strew.ragged_to_dense([1, 2, 3], splits), i32([[[1, 0], [2, 3]]]))


def test_tuples_keep_their_type_and_shapes_stay_python():
    sparse = strew.dense_to_sparse(jnp.array([[0, 7], [8, 0]]))
    assert type(sparse) is strew.Sparse
    assert_jax(sparse.indices, i32([[0, 1], [1, 0]]))
    assert sparse.shape == (2, 2)
    assert {type(size) for size in sparse.shape} == {int}
    values, inverse = strew.unique(jnp.array([7, 3, 7]))
    assert_jax(values, i32([7, 3]))
    assert_jax(inverse, i32([0, 1, 0]))


def test_a_tensor_wins_and_strings_stay_numpy():
    assert isinstance(strew.gather(strew.tensor([1]), jnp.array([0])), strew.Tensor)
    assert_same(strew.gather(["a", "b"], jnp.array([1])), np.array(["b"]))


def test_a_result_never_changes_with_an_input():
    x = np.zeros(1 << 12, np.float32)
    x = x[-x.ctypes.data % 64 // 4 :][:1024]  # Aligned, so that JAX could adopt it.
    result = strew.reshape(x, jnp.array([2, -1]))
    x[:] = 1
    assert not result.any()


def test_the_result_stays_on_the_inputs_device():
    code = """
        import jax, strew
        x = jax.device_put(jax.numpy.arange(3), jax.devices()[1])
        print(strew.one_hot(x, 3).devices() == x.devices())
    """
    flags = "--xla_force_host_platform_device_count=2"
    assert run_python(code, XLA_FLAGS=flags, JAX_PLATFORMS="cpu") == "True"


def test_index_outputs_follow_the_integer_width():
    def flatten():
        return strew.sparse_reshape(jnp.array([[1, 2], [2**16, 0]]), (2**17, 2**16), (-1,))

    with raises_exactly(
        ValueError,
        "sparse_reshape: result.indices[1, 0] is 4294967296, which int32 cannot hold. "
        'For 64 bits, call jax.config.update("jax_enable_x64", True).',
    ):
        flatten()
    with jax.enable_x64():
        assert_jax(flatten().indices, np.array([[2**16 + 2], [2**32]], np.int64))


def test_out():
    ids, out = jnp.array([1]), np.ones((1, 2), np.float32)
    assert strew.one_hot(ids, 2, out=out) is out
    assert_same(out, f32([[0, 1]]))
    with pytest.raises(TypeError, match="out is a JAX array"):
        strew.one_hot([1], 2, out=jnp.zeros((1, 2)))
    with pytest.raises(ValueError, match="cannot write to out"):
        jax.jit(lambda ids: strew.one_hot(ids, 2, out=out))(ids)


@pytest.mark.parametrize(
    ("function", "kind", "advice"),
    [
        (lambda x, i: strew.segment_reduce(x, i, mode="drop"), ValueError, "Pass num_segments"),
        (lambda x, i: strew.segment_softmax(x, i), ValueError, "Pass num_segments"),
        (lambda x, i: strew.bincount(i, mode="drop"), ValueError, "Pass size"),
        (lambda x, i: strew.one_hot(i, i[0]), TypeError, "depth is traced.*static_argnames"),
        (lambda x, i: strew.reshape(x, (1, i[0])), TypeError, "shape is traced"),
        (lambda x, i: strew.unique(i), TypeError, "Call it outside jit"),
        (lambda x, i: strew.sparse_coalesce(i, x, (3,)), ValueError, "Make indices outside"),
        (lambda x, i: strew.gather(["a"], i, mode="clip"), TypeError, "JAX cannot trace"),
        (lambda x, i: strew.gather(x, x, mode="clip"), TypeError, "must be integers"),
        (lambda x, i: strew.scatter_update(i, [0], 1.5), ValueError, "int32 cannot hold"),
        (lambda x, i: strew.gather(x, [0, 2**32]), IndexError, r"indices\[1\] is 4294967296"),
    ],
)
def test_what_a_trace_cannot_do_is_an_error_with_advice(function, kind, advice):
    with pytest.raises(kind, match=advice):
        jax.jit(function)(jnp.ones(2), jnp.array([0, 1]))


@pytest.mark.parametrize(
    ("mode", "want"), [("drop", [1, 0, 0]), ("wrap", [1, 4, 2]), ("clip", [3, 0, 4])]
)
def test_a_negative_index_is_out_of_range(mode, want):
    scatter = jax.jit(lambda i: strew.scatter_nd(i, f32([1, 2, 4]), (3,), mode=mode))
    assert_jax(scatter(jnp.array([0, -1, 4])), f32(want))


def test_each_coordinate_is_checked_against_its_own_dimension():
    scatter = jax.jit(lambda i: strew.scatter_nd(i, 1, (2, 2), mode="drop"))
    assert_jax(scatter(jnp.array([[0, 2], [1, -1], [2**30, 0], [1, 1]])), i32([[0, 0], [0, 1]]))


@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize("reduce", REDUCTIONS + STATISTICS)
def test_every_reduction_under_vmap(reduce, skip_nan):
    data = f32([[[3, 1], [NAN, 1], [3, -INF], [5, -INF], [9, NAN]], np.arange(10).reshape(5, 2)])
    ids = i32([[0, 0, 2, 2, 7], [1, -1, 1, 0, 1]])

    def op(data, ids):
        options = {"reduce": reduce, "skip_nan": skip_nan, "default_value": -2}
        return strew.segment_reduce(data, ids, 3, mode="drop", **options)

    got, want = jax.vmap(op)(data, ids), np.stack(list(map(op, data, ids)))
    assert got.dtype == (np.int32 if want.dtype == np.int64 else np.float32)
    np.testing.assert_allclose(got, want, 1e-6)


def test_halves_accumulate_in_float32():
    total = jax.jit(lambda x: strew.segment_reduce(x, np.zeros(4000, int)))
    assert_jax(total(jnp.ones(4000, jnp.float16)), np.array([4000], np.float16))


def test_variance_is_stable_under_a_large_mean():
    variance = jax.jit(lambda x: strew.segment_reduce(x, np.zeros(3000, int), reduce="var"))
    np.testing.assert_allclose(variance(jnp.tile(jnp.arange(3.0), 1000) + 1e7), [2 / 3], 1e-5)


def test_in_lax_the_softmax_of_a_traced_id_out_of_range_is_nan():
    softmax = in_lax(lambda x, ids: strew.segment_softmax(x, ids, 2))
    got = softmax(f32([1e30, 1e30, -INF, 5]), i32([0, 0, 1, 2]))
    assert_jax(got, f32([0.5, 0.5, 0, NAN]))


def test_segments_serve_under_a_trace():
    segments = strew.Segments(jnp.array([1, 0, 1]), 3)
    assert_jax(jax.jit(lambda x: strew.segment_reduce(x, segments))(f32([1, 2, 3])), f32([2, 4, 0]))


def test_traced_scalars():
    encode = jax.jit(lambda on, off: strew.one_hot([1], 2, on, off))
    assert_jax(encode(5, 2), f32([[2, 5]]))
    assert_jax(encode(np.int8(5), np.int8(2)), np.array([[2, 5]], np.int8))
    pad = jax.vmap(lambda fill: strew.sparse_to_dense([0], [1.0], (2,), fill))
    assert_jax(pad(f32([7, 8])), f32([[1, 7], [1, 8]]))


@pytest.mark.parametrize(("reduce", "want"), [("argmax", 1), ("argmin", 0)])
@pytest.mark.parametrize("data", [np.uint32([1, 2**31]), np.int8([-128, 127]), np.bool_([0, 1])])
def test_positions_compare_integers_in_their_own_dtype(data, reduce, want):
    assert_jax(jax.jit(lambda x: strew.segment_reduce(x, [0, 0], reduce=reduce))(data), i32([want]))


def test_what_comes_from_concrete_indices_stays_concrete_under_jit():
    ids = jnp.array([2, 0, 2])

    @jax.jit
    def chains(x):
        return (
            strew.sparse_to_dense(*strew.sparse_coalesce(ids, x, (3,))),
            strew.ragged_to_dense(*strew.ragged_gather(x, [0, 1, 3], [1, 0])),
            strew.segment_reduce(x, strew.unique(ids)[1]),
        )

    assert_same(chains(f32([1, 2, 4])), (f32([2, 0, 5]), f32([[2, 4], [1, 0]]), f32([5, 2])))


def test_left_padding_under_jit():
    def pad(x, default):
        return strew.ragged_to_dense(x, [0, 3, 4], default, shape=(-1, 2), side="left")

    assert_same(jax.jit(pad)(f32([1, 2, 3, 4]), 9.0), f32([[2, 3], [9, 4]]))


def test_concrete_row_splits_of_any_byte_order():
    encode = jax.jit(lambda x: strew.multi_hot(x, np.array([0, 1, 2], ">i4"), 2, mode="drop"))
    assert_jax(encode(i32([1, 0])), f32([[0, 1], [1, 0]]))


@pytest.mark.parametrize(("reduce", "want"), [("max", [0, 1]), ("prod", [3, 1]), ("var", [-1, 1])])
def test_strict_promotion_settings_are_no_obstacle(reduce, want):
    def first(x, ids):
        return strew.segment_reduce(x, ids, 2, reduce=reduce, mode="drop")[0]

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert_jax(jax.jit(jax.grad(first))(f32([1, 3]), i32([0, 0])), f32(want))
