import numpy as np
import pytest
import xarray as xr
from flox import groupby_reduce, groupby_scan
from flox.xarray import xarray_reduce

import strew

from .support import assert_equal_values

A = np.array([[4, 1, np.nan, 3, 2, 8], [5, 6, 7, 0, 9, 1]])
BY = np.array([30, 10, 30, 10, 30, 20])
S = strew.Segments.from_keys(BY)


def test_labelled():
    """`xarray_reduce(cube, by, func="mean")`, or `cube.groupby(by).mean()`"""
    cube = xr.DataArray(A, {"by": ("x", BY)}, ("y", "x"), "heat")
    for want in xarray_reduce(cube, "by", func="mean"), cube.groupby("by").mean():
        xr.testing.assert_allclose(strew.groupby(cube, "by").mean(), want)


@pytest.mark.parametrize(
    "func",
    ["sum", "mean", "max", "var", "count", "nansum", "nanmean", "nanmin", "nanstd", "nanmedian"],
)
def test_reduce(func):
    """`groupby_reduce(a, by, func=r)`"""
    want, groups = groupby_reduce(A, BY, func=func)
    options = {"reduce": func.removeprefix("nan"), "skip_nan": func.startswith(("nan", "count"))}
    assert_equal_values(strew.segment_reduce(A, S, axis=-1, **options), want)
    assert_equal_values(S.keys[0], groups)


def test_expected_groups():
    """With `expected_groups=e, fill_value=f`"""
    e = np.array([10, 15, 30])
    want, _ = groupby_reduce(A[1], BY, func="sum", expected_groups=e[::-1], fill_value=-1)
    got = strew.segment_reduce(A[1], strew.lookup(BY, e), 3, axis=-1, default_value=-1, mode="drop")
    assert_equal_values(got, want)


def test_bins():
    """With `expected_groups=edges, isbin=True`"""
    edges = np.array([10, 12, 20, 40])
    want, _ = groupby_reduce(A[1], BY, func="sum", expected_groups=edges, isbin=True, fill_value=0)
    bins = strew.Segments.from_bins(BY, bins=edges, right=True)
    assert_equal_values(strew.segment_reduce(A[1], bins, axis=-1), want)


def test_two_keys():
    """`groupby_reduce(a, by, by2, func=r)`"""
    by2 = np.array([0, 1, 1, 1, 0, 0])
    want, first, second = groupby_reduce(A[1], BY, by2, func="sum", fill_value=0)
    s = strew.Segments.from_keys(BY, by2)
    cells = strew.lookup(s.keys[0], first), strew.lookup(s.keys[1], second)
    assert (want.shape, s.num_segments) == ((3, 2), 4)
    assert_equal_values(strew.segment_reduce(A[1], s, axis=-1), want[cells])


@pytest.mark.parametrize("func", ["nancumsum", "ffill", "bfill"])
def test_scan(func):
    """`groupby_scan(a, by, func="nancumsum")`"""
    options = {} if func == "nancumsum" else {"reduce": "last", "reverse": func == "bfill"}
    got = strew.segment_scan(A, S, axis=-1, skip_nan=True, **options)
    assert_equal_values(got, groupby_scan(A, BY, func=func))
