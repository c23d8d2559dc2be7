import numpy as np
import pytest

import strew

from ..support import BFLOAT16, FIXED_WIDTH, INTEGERS, assert_same, f32, i32, raises_exactly

inexact_on_webgl = pytest.mark.falls_back_on("webgl")


def test_duplicates_sum_onto_zero(backend):
    assert_same(strew.scatter_nd([2, 0, 2], f32([1, 5, 3]), (4,)), f32([5, 0, 4, 0]))


def test_indices_address_slices(backend):
    updates = i32([[[1, 2], [3, 4]], [[10, 20], [30, 40]]])
    result = strew.scatter_nd([[[0, 1], [1, 0]], [[0, 1], [0, 0]]], updates, (2, 2, 2))
    assert_same(result, i32([[[30, 40], [11, 22]], [[3, 4], [0, 0]]]))


def test_a_scalar_update_goes_to_every_index(backend):
    result = strew.scatter_nd([1, 1, 0], np.int32(4), (3, 2))
    assert_same(result, i32([[4, 4], [8, 8], [0, 0]]))


def test_indices_of_no_coordinates_address_the_whole_array(backend):
    result = strew.scatter_nd(np.zeros((2, 0), int), f32([[1, 2], [3, 4]]), (2,))
    assert_same(result, f32([4, 6]))


@pytest.mark.parametrize(
    ("reduce", "expected"),
    [
        ("sum", [-3, 9, 5]),
        ("mean", [-1, 9, 5]),
        ("min", [-4, 9, 5]),
        ("max", [3, 9, 5]),
        ("first", [-2, 9, 5]),
        ("last", [-4, 9, 5]),
        pytest.param("prod", [24, 9, 5], marks=inexact_on_webgl),
    ],
)
def test_the_default_stays_out_of_the_reduction(backend, reduce, expected):
    result = strew.scatter_nd(
        [0, 2, 0, 0], f32([-2, 5, 3, -4]), (3,), reduce=reduce, default_value=9
    )
    assert_same(result, f32(expected))


@pytest.mark.parametrize("updates", [1, 40, 4000])
def test_a_cell_that_reduces_to_the_identity_is_not_taken_for_empty(backend, updates):
    ids = np.zeros(updates, int)
    result = strew.scatter_nd(ids, np.float32(-np.inf), (20,), reduce="max", default_value=np.nan)
    assert_same(result, f32([-np.inf] + [np.nan] * 19))


@inexact_on_webgl
def test_an_empty_product_is_one(backend):
    assert_same(strew.scatter_nd([1], f32([3]), (2,), reduce="prod"), f32([1, 3]))


@pytest.mark.parametrize("width", [(), (5,), (64,)])
def test_float_sums_are_those_of_numpy_bit_for_bit(backend, width):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 300, 20_000)
    updates = f32(rng.normal(size=(20_000, *width)) * 10.0 ** rng.integers(-3, 4, (20_000, *width)))
    expected = np.zeros((300, *width), np.float32)
    np.add.at(expected, ids, updates)
    assert_same(strew.scatter_nd(ids, updates, expected.shape), expected)


@pytest.mark.parametrize(("reduce", "zero"), [("min", -0.0), ("max", 0.0)])
def test_extremes_propagate_nan_and_order_the_zeros(backend, reduce, zero):
    updates = f32([np.nan, 1, 1, np.nan, 0.0, -0.0, -0.0, 0.0])
    result = strew.scatter_nd([0, 0, 1, 1, 2, 2, 3, 3], updates, (4,), reduce=reduce)
    assert_same(result, f32([np.nan, np.nan, zero, zero]))


@inexact_on_webgl
def test_dtype_widens_a_sum_that_would_stall(backend):
    updates = f32([2**24, 1, 1])
    assert_same(strew.scatter_nd([0, 0, 0], updates, (1,)), f32([2**24]))
    assert_same(strew.scatter_nd([0, 0, 0], updates, (1,), dtype="f8"), np.array([2.0**24 + 2]))


@inexact_on_webgl
@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
def test_halves_accumulate_in_float32(backend, dtype):
    result = strew.scatter_nd(np.zeros(4096, int), np.ones(4096, dtype), (1,))
    assert_same(result, np.array([4096], dtype))


@inexact_on_webgl
@pytest.mark.parametrize(
    ("reduce", "expected"),
    [("sum", [1, 1, 0]), ("max", [1, 1, 0]), ("prod", [0, 1, 0]), ("min", [0, 1, 0])],
)
def test_bools_reduce_by_or_and_and(backend, reduce, expected):
    updates = np.array([1, 0, 1, 1, 0], bool)
    result = strew.scatter_nd([0, 0, 1, 1, 2], updates, (3,), reduce=reduce)
    assert_same(result, np.array(expected, bool))


@inexact_on_webgl
def test_the_mean_of_integers_is_float64_and_does_not_wrap(backend):
    result = strew.scatter_nd([0, 0], np.int8([127, 126]), (2,), reduce="mean", default_value=0.25)
    assert_same(result, np.array([126.5, 0.25]))


@inexact_on_webgl
def test_complex_products(backend):
    result = strew.scatter_nd([0, 0], np.complex64([1 + 2j, 3 - 1j]), (2,), reduce="prod")
    assert_same(result, np.complex64([5 + 5j, 1]))


@pytest.mark.parametrize("dtype", FIXED_WIDTH, ids=str)
@pytest.mark.parametrize(("reduce", "winners"), [("first", [1, 0]), ("last", [1, 2])])
def test_overwrites_move_every_bit(backend, dtype, reduce, winners):
    noise = np.random.default_rng(1).integers(
        0, 2 if dtype.kind == "b" else 256, 9 * dtype.itemsize
    )
    updates = noise.astype(np.uint8).view(dtype).reshape(3, 3)
    assert_same(strew.scatter_nd([1, 0, 1], updates, (2, 3), reduce=reduce), updates[winners])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_any_integer_dtype_indexes_without_overflow(backend, dtype):
    result = strew.scatter_nd(np.array([[100, 120]], dtype), f32([1]), (101, 121))
    assert result[100, 120] == result.sum() == 1


@pytest.mark.parametrize(
    ("mode", "expected"), [("drop", [0, 1, 0]), ("wrap", [0, 101, 10]), ("clip", [10, 1, 100])]
)
def test_modes(backend, mode, expected):
    result = strew.scatter_nd([1, -1, 2**32], f32([1, 10, 100]), (3,), mode=mode)
    assert_same(result, f32(expected))


def test_each_coordinate_is_checked_against_its_own_axis(backend):
    advice = 'To skip such updates, pass mode="drop".'
    message = f"scatter_nd: indices[0, 1] is 5, but axis 1 of shape (3, 3) has size 3. {advice}"
    with raises_exactly(IndexError, message):
        strew.scatter_nd([[0, 5]], f32([1]), (3, 3))
    with pytest.raises(IndexError, match=r"indices\[0, 1\] is -1, but axis 1 .* has size 3"):
        strew.scatter_nd([[1, -1]], f32([1]), (3, 3))
    with pytest.raises(IndexError, match=r"indices\[0, 0\] is 3, but axis 0 .* has size 3"):
        strew.scatter_nd([[3, 0]], f32([1]), (3, 3))


@pytest.mark.parametrize("index", [2**32 + 1, -(2**63), 2**64 - 1])
def test_a_huge_index_does_not_wrap_into_range(backend, index):
    with pytest.raises(IndexError, match=rf"indices\[0\] is {index},"):
        strew.scatter_nd([index], f32([1]), (3,))


@pytest.mark.parametrize("reduce", ["sum", "first"])
def test_the_first_of_many_bad_indices_is_named(backend, reduce):
    ids = np.arange(300_000)
    ids[[123_456, 200_000, 299_999]] = -7, -8, -9
    with pytest.raises(IndexError, match=r"indices\[123456\] is -7"):
        strew.scatter_nd(ids, np.float32(1), (300_000,), reduce=reduce)


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_nothing_fits_an_axis_of_size_zero(backend, mode):
    with pytest.raises(IndexError, match="has size 0"):
        strew.scatter_nd([0], f32([1]), (0,), mode=mode)


def test_indices_are_checked_even_if_the_slices_are_empty(backend):
    with pytest.raises(IndexError):
        strew.scatter_nd([4], np.zeros((1, 0), np.float32), (4, 0))


def test_no_updates_give_the_default(backend):
    assert_same(strew.scatter_nd([], f32([]), (2, 2), default_value=3), f32([[3, 3], [3, 3]]))
    assert_same(strew.scatter_nd([], np.zeros((0, 2), np.float32), (1, 2)), f32([[0, 0]]))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([9], [1, 2], (3,)), {}, r"updates has shape \(2,\), .* need \(1,\)"),
        (([[9, 9]], [1], (3,)), {}, "2 coordinates each"),
        ((9, 1, (3,)), {}, "at least one axis"),
        (([9], [1], (-3,)), {}, "may not be negative"),
        (([9], [1], (3,)), {"reduce": "raise"}, "reduce is 'raise', but must be"),
        (([9], [1], (3,)), {"mode": "skip"}, "mode is 'skip', but must be"),
        (([9], [1], (3,)), {"default_value": [1, 2]}, "must be a scalar"),
    ],
)
def test_a_misfit_is_reported_before_a_bad_index(backend, arguments, options, message):
    with pytest.raises(ValueError, match=f"scatter_nd: .*{message}"):
        strew.scatter_nd(*arguments, **options)


@pytest.mark.parametrize(
    ("updates", "reduce"), [(["a"], "sum"), ([1j], "max"), (np.array([1], "M8[s]"), "min")]
)
def test_reductions_that_a_dtype_lacks(updates, reduce):
    with pytest.raises(TypeError, match=f'reduce is "{reduce}", but updates of dtype'):
        strew.scatter_nd([0], updates, (1,), reduce=reduce)
