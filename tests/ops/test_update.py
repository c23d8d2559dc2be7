import tracemalloc

import numpy as np
import pytest

import strew

from ..support import assert_same, f32, i32, on_the_host


@pytest.mark.parametrize(
    ("reduce", "with_self", "without"),
    [("last", 4, 4), ("first", 9, 2), ("sum", 15, 6), ("mean", 5, 3), ("min", 2, 2), ("max", 9, 4)],
)
def test_x_is_the_first_operand_unless_it_is_left_out(backend, reduce, with_self, without):
    for include_self, expected in (True, with_self), (False, without):
        x = f32([7, 9])
        result = strew.scatter_update(x, [1, 1], [2, 4], reduce=reduce, include_self=include_self)
        assert_same(result, f32([7, expected]))
        assert_same(x, f32([7, 9]))


def test_indices_are_checked_even_if_x_wins(backend):
    with pytest.raises(IndexError, match=r"scatter_update: indices\[0\] is 2"):
        strew.scatter_update(f32([1, 2]), [2], 0, reduce="first")


@pytest.mark.parametrize("wrap", [np.array, strew.tensor])
def test_in_place_and_untouched_after_an_error(backend, wrap):
    x = wrap(i32([1, 2, 3]))
    assert strew.scatter_update(x, [0, 0], [10, 20], reduce="sum", out=x) is x
    with pytest.raises(IndexError):
        strew.scatter_update(x, [0, 3], [10, 20], reduce="sum", out=x)
    assert_same(x, i32([31, 2, 3]))


@pytest.mark.parametrize("name", ["cpu", "reference"])
def test_in_place_leaves_other_cells_alone(name):
    x = np.zeros(1 << 22, np.float32)
    strew.scatter_update(f32([0]), [0], 1, backend=name)
    strew.trim()
    tracemalloc.start()
    strew.scatter_update(x, [5], 1, reduce="sum", out=x, backend=name)
    strew.scatter_update(x, [5], x[5:6], out=x, backend=name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + strew.memory().pooled_bytes < x.nbytes / 100
    assert x[5] == x.sum() == 1


def test_updates_may_be_part_of_x_in_place(backend):
    x = i32([1, 2, 3])
    strew.scatter_update(x, [1, 2], x[:2], out=x)
    assert_same(x, i32([1, 1, 2]))


@pytest.mark.falls_back_on("webgl")
@pytest.mark.parametrize("count", [2, 70_000])
def test_updates_take_the_dtype_of_x(backend, count):
    ids, updates = np.zeros(count, int), np.ones(count)
    assert_same(strew.scatter_update(i32([1]), ids, updates, reduce="sum"), i32([count + 1]))
    updates[1] = 1.5
    with pytest.raises(ValueError, match=r"updates\[1\] is 1.5, which int32 cannot hold"):
        strew.scatter_update(i32([1]), ids, updates)


@on_the_host
def test_strings_widen_either_way(backend):
    assert strew.scatter_update(["a", "b"], [1], ["longer"]).tolist() == ["a", "longer"]
    assert strew.scatter_update(["longer", "b"], [1], "c").tolist() == ["longer", "c"]


@pytest.mark.parametrize(
    ("x", "indices", "updates", "axis"),
    [
        ((3, 4, 5), (3, 2, 5), (3, 2, 5), 1),
        ((3, 4, 5), (7, 4, 5), (5,), 0),
        ((3, 4, 5), (1, 4, 6), (3, 1, 6), -1),
        ((1, 4, 1), (3, 2, 5), (3, 2, 5), 1),
        ((3, 4), (9,), (9,), None),
    ],
)
def test_along_an_axis_indexes_as_numpy_does(backend, x, indices, updates, axis):
    rng = np.random.default_rng(0)
    x, updates = f32(rng.random(x)), f32(rng.random(updates))
    indices = rng.integers(0, x.size if axis is None else x.shape[axis], indices)
    expected = x.copy()
    np.put_along_axis(expected.ravel() if axis is None else expected, indices, updates, axis or 0)
    assert_same(strew.scatter_along_axis(x, indices, updates, axis), expected)


def test_along_an_axis_reduces(backend):
    result = strew.scatter_along_axis(i32([[1, 2], [3, 4]]), [[0, 0], [1, 0]], 10, 1, reduce="sum")
    assert_same(result, i32([[21, 2], [13, 14]]))


@pytest.mark.parametrize("rows", [1, 2])
def test_along_an_axis_names_the_position_as_given(backend, rows):
    with pytest.raises(IndexError, match=r"indices\[1, 0\] is 3, but axis 1 of shape"):
        strew.scatter_along_axis(np.zeros((rows, 3), "f4"), [[0, 0], [3, 0]], 1, 1)


@pytest.mark.parametrize(("indices", "updates"), [([0], 1), ([[0]] * 3, 1), ([[0]], [1, 2, 3])])
def test_along_an_axis_refuses_shapes_that_do_not_broadcast(indices, updates):
    with pytest.raises(ValueError, match=r"scatter_along_axis: .* has shape"):
        strew.scatter_along_axis(np.zeros((2, 2)), indices, updates, 1)
