import numpy as np
import pytest
from numpy_groupies import aggregate_np as aggregate

import strew

from ..support import assert_same
from .support import assert_close, normal

IDS = np.array([2, 0, 2, 0, 3, 2])
FUNCTIONS = ["sum", "prod", "mean", "min", "max", "first", "last", "var", "std", "argmin", "argmax"]


@pytest.mark.parametrize("func", [*FUNCTIONS, "len"])
def test_aggregate(func):
    """`aggregate(ids, a, func, size, fill_value)`"""
    a, reduce = normal(6), "count" if func == "len" else func
    got = strew.segment_reduce(a, IDS, 5, reduce=reduce, default_value=7)
    assert_close(got, aggregate(IDS, a, func, 5, 7))
    a[[0, 4]] = np.nan
    got = strew.segment_reduce(a, IDS, 5, reduce=reduce, default_value=7, skip_nan=True)
    assert_close(got, aggregate(IDS, a, "nan" + func, 5, 7))


@pytest.mark.parametrize("func", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_an_empty_group_with_no_fill_value(func, dtype):
    a = np.arange(6, dtype=dtype)
    if dtype == "i8" and func in ("min", "max", "first", "last"):
        with pytest.raises(ValueError, match="Pass default_value"):
            strew.segment_reduce(a, IDS, reduce=func)
    else:
        assert_close(strew.segment_reduce(a, IDS, reduce=func), aggregate(IDS, a, func))


@pytest.mark.parametrize("func", ["argmin", "argmax"])
def test_the_position_of_a_nan(func):
    assert aggregate([0, 0], [1, np.nan], func).tolist() == [-1]
    assert strew.segment_reduce([1, np.nan], [0, 0], reduce=func).tolist() == [1]


@pytest.mark.parametrize("func", ["mean", "var"])
@pytest.mark.parametrize("dtype", ["?", "u1"])
def test_moments_of_narrow_integers_need_no_dtype(func, dtype):
    a = np.array([200, 0, 250, 90, 1, 255]).astype(dtype)
    assert_close(strew.segment_reduce(a, IDS, reduce=func), aggregate(IDS, a, func))


def test_coordinates():
    """`aggregate(ids, a, size=shape)` with 2-D `ids`"""
    ids, a = np.array([[0, 0, 1], [2, 2, 0]]), np.array([1.0, 2.0, 4.0])
    assert_same(strew.scatter_nd(ids.T, a, (2, 3)), aggregate(ids, a, size=(2, 3)))
