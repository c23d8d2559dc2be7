"""`Segments.from_bins`, keys of any shape, and the other forms of `segment_reduce`."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import strew
from strew._backends.reference.helpers import bin_ids

from ..support import assert_same, cpu_setup, instruction_sets

RNG = np.random.default_rng(0)
from_bins = strew.Segments.from_bins
EDGES = [
    np.linspace(-0.3, 0.7, 11),
    np.arange(-3, 4),
    np.sort(RNG.normal(size=40)),
    np.r_[-np.inf, 0, 0, 1e-300, 1, np.inf],
    np.logspace(-9, 9, 30),
    np.array([-1.7e308, 0, 1.7e308]),
    np.array([1.0, 1.0]),
]


def near(edges, dtype):
    with np.errstate(over="ignore"):
        edges = edges.astype(dtype)
        beside = np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)
        return np.r_[edges, *beside, RNG.normal(size=999), np.nan, np.inf, -np.inf].astype(dtype)


@pytest.mark.parametrize("edges", EDGES, ids=range(len(EDGES)))
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("right", [False, True])
def test_values_on_and_next_to_the_edges(edges, dtype, right):
    x = near(edges, dtype)
    want, _ = bin_ids("", x, edges.astype("f8"), right=right, closed=(not right,), dtype=int)
    for name in instruction_sets():
        with cpu_setup(name, 3, 12):
            assert_same(from_bins(x, bins=edges, right=right).ids, want)
    if not right:
        assert_same(from_bins(x, bins=edges).counts, np.histogram(x[x == x], edges)[0])
    elif len(set(edges)) == len(edges) and abs(edges).max() < 1e300:
        assert_same(want, pd.cut(x.astype("f8"), edges).codes.astype(int))


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u8"])
@pytest.mark.parametrize("limits", [None, (1, 7.3)])
def test_even_bins_are_numpys(dtype, limits):
    x, y = (RNG.integers(0, 90, (2, 5000)) / 10).astype(dtype)
    counts, edges = np.histogram(x, 21, limits)
    one = from_bins(x, bins=21, range=limits)
    assert_same((one.counts, *one.edges), (counts, edges))
    counts, edges = np.histogramdd((x, y), (21, [0, 2, 9]), (limits, None))
    two = pickle.loads(pickle.dumps(from_bins(x, y, bins=(21, [0, 2, 9]), range=(limits, None))))
    assert np.array_equal(two.counts.reshape(two.shape), counts)
    assert np.array_equal(two.edges[0], edges[0])


def test_times_large_integers_and_nulls():
    days = np.array(["2024-01-31T23", "NaT", "2024-02-01T00", "2025-01-01T00"], "M8[h]")
    for edges in (
        np.arange("2024-01", "2024-04", dtype="M8[M]"),
        ["2024-01-01", "2024-02-01", "2024-03-01"],
    ):
        assert from_bins(days, bins=edges).ids.tolist() == [0, -1, 1, -1]
    assert from_bins(days, bins=2).ids.tolist() == [0, -1, 0, 1]
    assert from_bins(2**60 + np.arange(3), bins=2**60 + np.array([1, 2, 9])).ids.tolist() == [
        -1,
        0,
        1,
    ]
    assert from_bins(pl.Series([1, None, 3]), bins=2, right=True).ids.tolist() == [0, -1, 1]
    assert from_bins([[1, np.inf], [np.nan, 3]], bins=2).ids.tolist() == [[0, -1], [-1, 1]]


def test_bins_on_dask_stay_lazy():
    x = RNG.random(20)
    lazy = da.from_array(x, 7)
    unread = from_bins(lazy.map_blocks(lambda _: 1 / 0, meta=x[:0]), bins=3, range=(0, 1))
    assert strew.segment_reduce(lazy, unread).shape == (3,)
    got = strew.segment_reduce(lazy, bins := from_bins(lazy, bins=[0, 0.5, 0.9]))
    np.testing.assert_allclose(got.compute(), np.histogram(x, bins.edges[0], weights=x)[0])
    assert_same(bins.counts, np.histogram(x, bins.edges[0])[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": ([0, 2, 1], 2)}, r"bins\[2\] is 1, but the edges must ascend"),
        ({"bins": 0}, "at least one bin"),
        ({"bins": 2**30}, "a grid of so many cells"),
        ({"bins": [1, 2, 3]}, "the values are 2 arrays"),
        ({"bins": 2, "range": [(1, 0), None]}, "must ascend"),
    ],
)
def test_bad_bins(options, message):
    with pytest.raises((MemoryError, ValueError), match=message):
        from_bins([1], [2], **options)


def test_keys_of_any_shape_and_missing_keys():
    grid = strew.Segments.from_keys([[7, np.nan], [3, 7]])
    assert grid.ids.tolist() == [[1, -1], [0, 1]]
    kept = strew.Segments.from_keys(
        [None, "b", "a", None], pl.Series([1, None, 1, 1]), dropna=False
    )
    assert kept.ids.tolist() == [2, 1, 0, 2]
    assert [key.tolist() for key in kept.keys] == [["a", "b", None], [1, None, 1]]
    assert_same(strew.Segments.from_keys([np.nan, 1], dropna=False).keys[0], [1, np.nan])


@pytest.mark.falls_back_on("webgl")
def test_several_quantiles_come_from_one_sort(backend):
    x, ids, q = RNG.normal(size=(500, 2)), RNG.integers(0, 2, 500), [0.9, 0, 0.25, 1]
    with strew.profile() as ran:
        got = strew.segment_reduce(x, ids, 3, reduce="quantile", q=q)
    assert len(ran.records) == 1
    assert_same(
        got, np.stack([strew.segment_reduce(x, ids, 3, reduce="quantile", q=one) for one in q])
    )
    np.testing.assert_allclose(got[:, 1], np.quantile(x[ids == 1], q, axis=0))


@pytest.mark.parametrize("shape", [(4, 1), (5,), (3, 1, 1), ()])
def test_weights_broadcast_to_the_data(shape):
    cube, regions, weights = RNG.random((3, 4, 5)), RNG.integers(0, 2, (4, 5)), RNG.random(shape)
    options = {"reduce": ("sum", "mean"), "axis": 1}
    want = strew.segment_reduce(cube, regions, weights=weights + 0 * cube, **options)
    assert_same(strew.segment_reduce(cube, regions, weights=weights.tolist(), **options), want)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", ["f4", "i1", "?"])
def test_a_sparse_matrix_counts_its_zeros(form, axis, dtype):
    dense = (RNG.integers(0, 99, (30, 30)) * (RNG.random((30, 30)) < 0.2)).astype(dtype)
    dense[0, 0] = np.nan if dtype == "f4" else 1
    options = {
        "reduce": ("sum", "mean", "var", "std"),
        "axis": axis,
        "mode": "drop",
        "skip_nan": True,
        "ddof": 1,
    }
    ids, matrix = RNG.integers(-1, 3, 30), scipy.sparse.coo_array(dense).asformat(form)
    for got, want in zip(
        *(strew.segment_reduce(x, ids, 4, **options) for x in (matrix, dense)), strict=True
    ):
        np.testing.assert_allclose(got, want, 1e-6, strict=True)


def test_large_unsigned_values_compare_exactly():
    for base in 2**60, 2**63:
        x, edges = (np.array([base + n for n in ns], "u8") for ns in ([1, 5, 10], [0, 3, 9]))
        assert strew.Segments.from_bins(x, bins=edges).ids.tolist() == [0, 1, -1]


def test_a_rule_gives_numpys_bins():
    x = np.random.default_rng(0).normal(size=200)
    found, (counts, edges) = strew.Segments.from_bins(x, bins="auto"), np.histogram(x, "auto")
    assert (found.counts.tolist(), found.edges[0].tolist()) == (counts.tolist(), edges.tolist())


def test_ranges_that_cannot_be_cut():
    with pytest.raises(TypeError, match="pair of limits"):
        strew.Segments.from_bins([1], bins=2, range=3)
    with pytest.raises(ValueError, match="too wide"):
        strew.Segments.from_bins([-1e308, 1e308], [0, 1], bins=2)


def test_times_and_edges_both_have_a_zone_or_neither():
    times = pd.Series(pd.date_range("2020-01-01 03:00", periods=2, tz="Asia/Tokyo"))
    days = pd.date_range("2020-01-01", periods=3, tz="Asia/Tokyo")
    assert strew.Segments.from_bins(times, bins=days).ids.tolist() == [0, 1]
    for x, edges in (times, days.tz_localize(None)), (times.dt.tz_localize(None), days):
        with pytest.raises(TypeError, match="only one has a time zone"):
            strew.Segments.from_bins(x, bins=edges)
