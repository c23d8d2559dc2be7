"""`groupby` of xarray's data, beside xarray's own."""

import dask
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.groupers import BinGrouper, SeasonGrouper, TimeResampler, UniqueGrouper

import strew

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # xarray's, of empty slices.


@pytest.fixture(autouse=True)
def plain_xarray():
    with xr.set_options(use_flox=False, use_numbagg=False), dask.config.set(scheduler="sync"):
        yield


def dataset():
    rng = np.random.default_rng(0)
    time = pd.date_range("2001-01-01", periods=40, freq="17D")
    heat = np.where(rng.random((3, 40, 4)) < 0.2, np.nan, rng.normal(size=(3, 40, 4)))
    heat[0, time.month == 3] = np.nan
    variables = {
        "heat": (("lat", "time", "lon"), heat, {"units": "K"}),
        "rain": (("time", "lon", "lat"), rng.random((40, 4, 3), "f4")),
        "hits": ("time", rng.integers(0, 3, 40, "i2")),
        "height": ("lon", rng.random(4)),
    }
    regions = [[0, 2, np.nan], [2, 2, 5], [0, np.nan, 5], [5, 0, 2]]
    coords = {
        "time": time,
        "lat": ("lat", [-60.0, 0.0, 30.0], {"axis": "Y"}),
        "region": (("lon", "lat"), regions, {"source": "map"}),
        "kind": ("time", rng.choice(["wet", "dry"], 40)),
        "rung": ("time", rng.permutation(40)),
        "model": "a",
    }
    return xr.Dataset(variables, coords, {"title": "cube"})


KEYS = {
    "month": "time.month",
    "strings": "kind",
    "regions": "region",
    "a dimension": "lat",
    "two": ["time.month", "kind"],
    "two apart": ["kind", "region"],
    "bins": {"lat": BinGrouper([-90, -80, 10, 90])},
    "resampling": {"time": TimeResampler("10D")},
    "labels": {"kind": UniqueGrouper(labels=["dry", "wet"])},
    "seasons": {"time": SeasonGrouper(["DJFM", "MAMJ", "JJAS"])},
}
CHUNKS = [None, {"time": 7, "lon": 3}, {"time": 13}]


def never(*_, **__):
    raise AssertionError("it was computed")


def lazily(call, data, chunks):
    with dask.config.set(scheduler=never):
        result = call(data if chunks is None else data.chunk(chunks).assign_coords(data.coords))
    assert dask.is_dask_collection(result) == (chunks is not None)
    return result.compute()


def same(got, want):
    """xarray's other coordinates depend on the reduction, and on whether flox is in use."""
    got, want = got.reset_coords(drop=True), want.reset_coords(drop=True)
    xr.testing.assert_allclose(got, want, atol=1e-6)
    xr.testing.assert_identical(xr.zeros_like(got), xr.zeros_like(want))


@pytest.mark.parametrize("chunks", CHUNKS, ids=str)
@pytest.mark.parametrize("key", KEYS)
def test_keys(key, chunks):
    data, by = dataset(), KEYS[key]
    for x in data.heat, data.rain, data[["heat", "rain"]]:
        for name in "mean", "count", "median":
            got = lazily(lambda x, name=name: getattr(strew.groupby(x, by), name)(), x, chunks)
            same(got, getattr(x.groupby(by), name)())


@pytest.mark.parametrize("chunks", CHUNKS, ids=str)
@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "var", "std", "min", "max", "count", "any", "all"]
)
def test_reductions(name, chunks):
    data = dataset().fillna(0) if name in ("any", "all") else dataset()
    got = lazily(lambda x: getattr(strew.groupby(x, "time.month"), name)(), data, chunks)
    same(got, want := getattr(data.groupby("time.month"), name)())
    assert set(got.coords) == {"month", "lat", "region", "model"}
    assert dict(got.dtypes) == dict(want.dtypes)


@pytest.mark.parametrize("chunks", [*CHUNKS, {"time": (22, 18)}], ids=str)
@pytest.mark.parametrize("q", [0.3, [0.1, 0.9]])
def test_quantiles_and_ends(q, chunks):
    heat = dataset().heat
    got = lazily(lambda x: strew.groupby(x, "time.year").quantile(q), heat, chunks)
    same(got, heat.groupby("time.year").quantile(q))
    got = lazily(lambda x: strew.groupby(x, "kind", order_by="rung").last(), heat, chunks)
    same(got, heat.sortby("rung").groupby("kind").last())


def test_groups_that_lie_within_chunks_are_not_rechunked():
    heat = dataset().heat.chunk(time=(22, 18))
    layers = strew.groupby(heat, "time.year").median().data.dask.layers
    assert not any("rechunk" in name for name in layers)


@pytest.mark.parametrize("chunks", CHUNKS, ids=str)
def test_weights_broadcast_by_name(chunks):
    data = dataset()
    area = np.cos(np.deg2rad(data.lat))
    for name in "heat", "rain":
        got = lazily(lambda x, name=name: strew.groupby(x, "region")[name].mean(area), data, chunks)
        for region in got.region.values:
            want = data[name].weighted(area * (data.region == region)).mean(["lat", "lon"])
            np.testing.assert_allclose(got.sel(region=region), want, 1e-5)
        got = lazily(
            lambda x, name=name: strew.groupby(x, "kind")[name].sum("height"), data, chunks
        )
        np.testing.assert_allclose(got, (data[name] * data.height).groupby("kind").sum(), 1e-5)


@pytest.mark.parametrize("chunks", CHUNKS, ids=str)
def test_anomalies(chunks):
    heat = dataset().heat
    got = lazily(lambda x: x - strew.groupby(x, "time.month").transform("mean"), heat, chunks)
    groups = heat.groupby("time.month")
    xr.testing.assert_allclose(got.variable, (groups - groups.mean()).variable)
    assert got.coords.equals(heat.coords)
    got = lazily(lambda x: strew.groupby(x, "region").transform("count"), heat, chunks)
    counts = heat.groupby("region").count()
    np.testing.assert_array_equal(got[0, :, 0], counts.sel(region=0))
    assert got[2, :, 0].isnull().all()


ALONG = {
    "cumsum": (lambda g: g.cumsum(), lambda g: g.cumsum().fillna(0)),
    "ffill": (lambda g: g.ffill(), lambda g: g.ffill()),
    "cummax": (lambda g: g.cummax(), lambda g: g.cummax()),
    "shift": (lambda g: g.shift(2), lambda g: g.shift(2)),
    "rank": (lambda g: g.rank(), lambda g: g.rank()),
    "rolling": (lambda g: g.rolling(2, "std"), lambda g: g.rolling(2).std(ddof=0).droplevel(0)),
    "ewm": (lambda g: g.ewm(0.5), lambda g: g.ewm(alpha=0.5).mean().droplevel(0)),
}


@pytest.mark.parametrize("chunks", CHUNKS, ids=str)
@pytest.mark.parametrize("name", ALONG)
def test_along_entries(name, chunks):
    heat, (ours, theirs) = dataset().heat, ALONG[name]
    heat = heat.fillna(1) if name.startswith("cum") else heat
    got = lazily(lambda x: ours(strew.groupby(x, "kind", order_by="rung")), heat, chunks)
    assert (got.dims, got.attrs) == (heat.dims, heat.attrs)
    ordered = heat.sortby("rung")[1]
    want = theirs(ordered.to_pandas().groupby(ordered.kind.values)).sort_index()
    np.testing.assert_allclose(got[1], want, atol=1e-7)


def test_variables_that_are_not_numbers():
    data = dataset()
    data = data[["hits"]].assign(word=data.kind.variable, when=data.time.variable, note="text")
    ours, theirs = strew.groupby(data, "time.year"), data.groupby("time.year")
    for name in "min", "count":
        xr.testing.assert_equal(getattr(ours, name)(), getattr(theirs, name)())
    assert set(ours.mean()) == {"hits", "when", "note"}
    assert ours.first().word.values.tolist() == data.word.values[[0, 22]].tolist()
    assert ours.size().values.tolist() == [22, 18]
    assert repr(ours) == "<strew.GroupBy of a Dataset by 'year': 2 groups>"


def test_missing_keys_can_make_a_group():
    sizes = strew.groupby(dataset().heat, "region", dropna=False).size()
    np.testing.assert_array_equal([sizes.region, sizes], [[0, 2, 5, np.nan], [3, 4, 3, 2]])


def test_errors_name_their_cause():
    data = dataset()
    flipped = data.region.sortby("lat", ascending=False)
    frame = dask.dataframe.from_pandas(pd.DataFrame({"k": [1]}))
    for error, words, call in [
        (KeyError, "no variable 'zone'", lambda: strew.groupby(data, "zone")),
        (KeyError, "no variable 'time.moon'", lambda: strew.groupby(data.heat, "time.moon")),
        (ValueError, "labels along 'lat' differ", lambda: strew.groupby(data, flipped)),
        (ValueError, "along 'lat' differ", lambda: strew.groupby(data, "kind").mean(flipped)),
        (TypeError, "a name or a DataArray", lambda: strew.groupby(data, np.arange(40))),
        (ValueError, "first argument is weights", lambda: strew.groupby(data, "kind").sum("time")),
        (TypeError, "in the variable 'kind'", lambda: strew.groupby(data.kind, "rung").mean()),
        (TypeError, "Dask DataFrame. Call .compute", lambda: strew.groupby(frame, "k")),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("days", [45, 365])
def test_wide_slices_are_merged_across_chunks(days):
    time = pd.date_range("2003-06-01", periods=800)
    x = xr.DataArray(np.random.default_rng(0).random((800, 70)), {"time": time}, ("time", "cell"))
    for name in "mean", "count":
        got = getattr(strew.groupby(x.chunk(time=days), "time.dayofyear"), name)()
        same(got.compute(), getattr(x.groupby("time.dayofyear"), name)())


def cube(values, keys=(1, 1, 2), **coords):
    return xr.DataArray(values, {"k": ("r", list(keys)), **coords}, "r")


def test_a_dimension_is_never_taken_for_weights():
    with pytest.raises(ValueError, match="'lat' is a dimension"):
        strew.groupby(dataset(), "kind").heat.sum("lat")


@pytest.mark.parametrize(
    "values",
    [
        pd.array([2**60 + 1, 3, None], "Int64"),
        pd.array([True, False, None], "boolean"),
        pd.Categorical(["high", "mid", None], ["low", "mid", "high"], True),
        pd.DatetimeIndex(["2020-01-16", "2020-01-15", None], tz="Asia/Tokyo").array,
    ],
)
def test_pandas_dtypes_keep_their_meaning(values):
    g = strew.groupby(cube(values), "k")
    for got, rows in [
        (g.max(), [0, 2]),
        (g.last(), [1, 2]),
        (g.transform("min"), [1, 1, 2]),
        (g.shift(), [2, 0, 2]),
        (g.cummax(), [0, 0, 2]),
        (g.ffill(), [0, 1, 2]),
    ]:
        want = cube(values[rows], rows).data  # xarray holds times with a zone as objects.
        pd.testing.assert_series_equal(pd.Series(got.data), pd.Series(want))
    grid = strew.groupby(cube(values, j=("r", [0, 1, 1])), ["k", "j"]).max()
    assert grid.to_numpy()[0].tolist() == list(values[:2])
    assert grid[1].isnull().all()


def test_too_few_values_have_no_result():
    x = cube([1.0, 3.0, 5.0])
    g = strew.groupby(x, "k")
    np.testing.assert_equal(g.rolling(2, "count").data, [np.nan, 2, np.nan])
    assert g.var(ddof=2).isnull().all()
    assert g.rolling(2, "var", ddof=2).isnull().all()


def test_a_variable_with_no_grouped_dimension_is_one_value():
    g = strew.groupby(dataset(), "kind")
    xr.testing.assert_equal(g["height"].sum(), g.sum()["height"])
    assert (g.rank()["height"] == 1).all()


def test_regions_within_chunks_are_not_rechunked():
    regions = xr.DataArray(np.kron([[3, 1], [0, 2]], np.ones((2, 2))), dims=("y", "x"), name="r")
    x = xr.DataArray(np.arange(48.0).reshape(4, 4, 3), dims=("y", "x", "t"))
    got = strew.groupby(x.chunk(2), regions).quantile([0.25, 0.5])
    assert not any("rechunk" in name for name in got.data.dask.layers)
    xr.testing.assert_equal(got, strew.groupby(x, regions).quantile([0.25, 0.5]))


def test_sizes_stay_lazy():
    def sizes(data):
        return strew.groupby(data.heat, "kind").transform("size")

    xr.testing.assert_equal(lazily(sizes, dataset(), CHUNKS[1]), sizes(dataset()))
