"""A `DataArray` or a `Variable` stands for its `.data`."""

import numpy as np
import pandas as pd
import pytest

import strew
from strew._declare import OPS

from ..ops.test_misuse import CALLS, needed
from ..support import assert_same, unavailable

try:
    import dask
    import dask.array as da
    import xarray as xr
except ImportError:
    xr = None


@pytest.fixture(autouse=True)
def never_computes():
    if xr is None:
        unavailable("xarray or dask is not installed")

    def refuse(*args, **kwargs):
        raise AssertionError("computed eagerly")

    with dask.config.set(scheduler=refuse):
        yield


@pytest.mark.parametrize("name", [name for name in strew.__all__ if name in OPS])
def test_every_op_takes_them(name):
    op, function = OPS[name], getattr(strew, name)
    given = op.bind(CALLS[name], needed(name))
    plain = given | {n: np.array(given[n]) for n in op.arrays if n in given}
    for wrap in xr.DataArray, lambda x: xr.DataArray(x).variable:
        labelled = plain | {n: wrap(plain[n]) for n in op.arrays if n in given}
        assert_same(function(**labelled), function(**plain))


def test_one_that_dask_backs_stays_lazy():
    days = pd.date_range("2001-01-30", periods=4)
    x = xr.DataArray([1.0, 3.0, 2.0, 8.0], {"time": days}).chunk(time=3)
    month = x.time.dt.month - 1
    mean, high = strew.segment_reduce(x, month, reduce=("mean", "max"))
    weighted = strew.segment_reduce(x.data, month.chunk(), 2, weights=x.variable)
    top = strew.segment_top_k(x.chunk(time=-1), month, k=1)
    lazy = mean, high, weighted, strew.gather(xr.DataArray(mean), month), top.values
    assert all(isinstance(result, da.Array) for result in lazy)
    results = [result.tolist() for result in dask.compute(*lazy, scheduler="sync")]
    assert results == [[2, 5], [3, 8], [10, 68], [2, 2, 5, 5], [[3], [8]]]
    with pytest.raises(TypeError, match="unique: Dask arrays work only in"):
        strew.unique(x)
    with pytest.raises(TypeError, match="num_segments is lazy"):
        strew.segment_reduce([1], [0], month.chunk().max())


def test_options_levels_and_out():
    size, out = xr.DataArray(3), xr.DataArray(np.zeros(3, int))
    strew.segment_reduce([4], [1], size, default_value=xr.DataArray(7), out=out)
    assert out.data.tolist() == [7, 4, 7]
    levels = [xr.DataArray([0, 2]), xr.DataArray([0, 1, 2])]
    assert strew.ragged_to_dense([1, 2], levels, shape=(1, size, 1)).tolist() == [[[1], [2], [0]]]


def test_one_that_holds_a_pandas_array_keeps_its_nulls_and_categories():
    sizes = xr.DataArray(pd.Categorical(["large", None, "small"], ["small", "large"]))
    assert strew.Segments.from_keys(sizes).ids.tolist() == [1, -1, 0]
    assert strew.Segments(xr.DataArray(pd.Categorical([1, None])), mode="drop").ids.tolist() == [
        1,
        -1,
    ]
