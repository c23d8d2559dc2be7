import numpy as np
import pytest

import strew

from ..support import assert_same, f32, i32, i64


def test_bincount(backend):
    assert_same(strew.bincount([3, 1, 3]), i64([0, 1, 0, 2]))
    assert_same(strew.bincount([3, 1, 3], binary=True), i64([0, 1, 0, 1]))
    assert_same(strew.bincount([1, 1], 3, weights=f32([0.5, 2])), f32([0, 2.5, 0]))
    assert_same(strew.bincount([]), i64([]))


def test_a_bad_value_does_not_reach_the_next_row(backend):
    assert_same(strew.bincount([[0, 2], [1, 1]], 2, mode="drop"), i64([[1, 0], [0, 2]]))
    with pytest.raises(IndexError, match=r"bincount: x\[0, 1\] is 2, but size is 2"):
        strew.bincount([[0, 2], [1, 1]], 2)


def test_binary_takes_no_weights():
    with pytest.raises(ValueError, match="only one of the two"):
        strew.bincount([0], weights=[1], binary=True)


def test_multi_hot(backend):
    assert_same(strew.multi_hot([2, 0, 2], [0, 0, 3], 3), f32([[0, 0, 0], [1, 0, 1]]))
    assert_same(
        strew.multi_hot([-1, 1], [0, 1, 2], 2, dtype="i4", mode="drop"), i32([[0, 0], [0, 1]])
    )
    assert_same(strew.multi_hot([1], [0, 1], 2, dtype=bool), np.array([[False, True]]))
    with pytest.raises(IndexError, match=r"multi_hot: values\[1\] is 2, but depth is 2"):
        strew.multi_hot([0, 2], [0, 1, 2], 2)
