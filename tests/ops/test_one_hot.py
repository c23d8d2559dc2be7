import numpy as np
import pytest

import strew

from ..support import assert_same, f32, i32, on_the_host


def test_the_default_is_float32(backend):
    assert_same(strew.one_hot([1], 2), f32([[0, 1]]))


def test_an_index_out_of_range_is_an_error_but_for_no_class(backend):
    assert_same(strew.one_hot([-1, 0], 2, 5, 3), f32([[3, 3], [5, 3]]))
    for bad in np.int8(2), np.int8(-2), np.uint8(255), np.uint64(2**64 - 1), 2**32:
        with pytest.raises(IndexError, match=rf"^one_hot: indices\[1\] is {bad}"):
            strew.one_hot(np.array([0, bad], np.asarray(bad).dtype), 2)
    assert_same(strew.one_hot([-2, 2**32, 0], 2, 5, 3, mode="drop"), f32([[3, 3], [3, 3], [5, 3]]))


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_the_new_axis_goes_anywhere(backend, axis):
    indices = np.array([[0, 3, 1], [2, 2, 0]])
    expected = np.moveaxis(np.eye(4, dtype=np.float32)[indices], -1, axis)
    assert_same(strew.one_hot(indices, 4, axis=axis), expected)


@pytest.mark.parametrize("dtype", ["u1", ">u8"])
def test_unsigned_labels_in_any_layout(backend, dtype):
    labels = (np.arange(400).reshape(20, 20) % 5).astype(dtype)[::-1, ::2]
    assert_same(strew.one_hot(labels, 300), np.eye(300, dtype="f4")[labels])


def test_integers_above_2_to_the_24_stay_exact(backend):
    assert_same(strew.one_hot(1, 2, 16777217, -16777219, dtype="i4"), i32([-16777219, 16777217]))
    assert_same(strew.one_hot(0, 2, 2**64 - 1, dtype="u8"), np.array([2**64 - 1, 0], np.uint64))


@pytest.mark.parametrize(
    ("on", "off", "dtype"),
    [
        (np.int8(1), 0, "i1"),
        (1, np.float64(0), "f8"),
        (np.int8(1), np.float32(0), "f4"),
        (True, False, "?"),
        (1 + 0j, 0, "c8"),
    ],
)
def test_values_with_a_dtype_decide_the_result(backend, on, off, dtype):
    assert_same(strew.one_hot([1], 2, on, off), np.array([[0, 1]], dtype))


@on_the_host
def test_strings(backend):
    assert strew.one_hot([1], 2, "yes", "n").tolist() == [["n", "yes"]]
    assert strew.one_hot([1], 2, "y", "never").tolist() == [["never", "y"]]
    assert strew.one_hot([1], 2, "yes").tolist() == [["", "yes"]]


def test_modes(backend):
    assert_same(strew.one_hot([-1, 3], 3, mode="wrap"), f32([[0, 0, 1], [1, 0, 0]]))
    assert_same(strew.one_hot([-1, 3], 3, mode="clip"), f32([[1, 0, 0], [0, 0, 1]]))
    with pytest.raises(IndexError, match=r"one_hot: indices\[1, 0\] is 3, but depth is 3"):
        strew.one_hot([[0], [3]], 3, mode="raise")


def test_empty_results(backend):
    assert strew.one_hot([-1, -1], 0).shape == (2, 0)
    assert strew.one_hot([], 3).shape == (0, 3)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"depth": -1}, ValueError),
        ({"depth": 2.0}, TypeError),
        ({"depth": 2, "on_value": 2**24 + 1}, ValueError),
        ({"depth": 2, "axis": 2}, ValueError),
        ({"depth": 2, "on_value": 0.5, "dtype": "i4"}, ValueError),
    ],
)
def test_bad_options(options, error):
    with pytest.raises(error, match="one_hot: "):
        strew.one_hot([0], **options)
