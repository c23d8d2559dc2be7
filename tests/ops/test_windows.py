"""Shifts, ranks, running means and rolling reductions mean what they do in pandas."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import strew

from ..support import assert_same, i64

pytestmark = pytest.mark.falls_back_on("webgl")
RNG = np.random.default_rng(0)
IDS = np.r_[RNG.integers(0, 3, 900), 4]
X = np.where(RNG.random(901) < 0.2, np.nan, RNG.integers(0, 9, 901) + 0.5)
GROUPS = pd.Series(X).groupby(IDS)
ONE = np.zeros(4, int)


def assert_close(got, want):
    np.testing.assert_allclose(got, want, 1e-9, 1e-6)


@pytest.mark.parametrize("periods", [1, -1, 0, 3, -400])
def test_shift(backend, periods):
    assert_close(strew.segment_shift(X, IDS, periods=periods), GROUPS.shift(periods))


def test_a_null_arrives_as_no_value():
    column = pl.Series([1, None, 3, 4])
    assert strew.segment_shift(column, ONE, default_value=0).tolist() == [0, 1, 0, 3]
    assert strew.segment_shift(["a", "b"], [0, 0], periods=-1, default_value="").tolist() == [
        "b",
        "",
    ]
    for periods in 1, 2:
        with pytest.raises(ValueError, match=r"segment_shift: result\[0\] has no value"):
            strew.segment_shift([1, 2, 3, 4], ONE, periods=periods)


@pytest.mark.parametrize("ties", ["average", "min", "max", "first", "dense"])
@pytest.mark.parametrize("descending", [False, True])
def test_rank(backend, ties, descending):
    want = GROUPS.rank(ties, ascending=not descending)
    assert_close(strew.segment_rank(X, IDS, ties=ties, descending=descending), want)


@pytest.mark.parametrize(
    "column",
    [
        ["b", None, "a", "b"],
        pl.Series([2**60 + 1, None, 2**60, 2**60 + 1]),
        np.array([5, "NaT", 1, 5], "m8[s]"),
        pd.Categorical(["a", None, "b", "a"], ["b", "a"], ordered=True),
    ],
)
def test_ranks_of_other_values(column):
    assert_same(strew.segment_rank(column, ONE), [2.5, np.nan, 1, 2.5])


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_running_and_exponential_means(backend, dtype):
    options = {"reduce": "mean", "skip_nan": True}
    want = GROUPS.expanding().mean().droplevel(0).sort_index()
    assert_close(strew.segment_scan(X.astype(dtype), IDS, **options), want.astype(dtype))
    want = GROUPS.ewm(alpha=0.3).mean().droplevel(0).sort_index()
    assert_close(strew.segment_scan(X.astype(dtype), IDS, decay=0.7, **options), want.astype(dtype))


def test_decay(backend):
    assert strew.segment_scan([1, 0, 4], ONE[:3], decay=0.5, reverse=True).tolist() == [2, 2, 4]
    gap = np.r_[3.0, np.full(2000, np.nan)]
    assert_close(strew.segment_scan(gap, [0] * 2001, reduce="mean", decay=0.1, skip_nan=True), 3)


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max", "var", "std"])
@pytest.mark.parametrize(("window", "least"), [(1, 1), (4, 2), (200, 1), (10**6, 3)])
def test_rolling(backend, reduce, window, least):
    ddof = {"ddof": 1} if reduce in ("var", "std") else {}
    want = getattr(GROUPS.rolling(window, least), reduce)().droplevel(0).sort_index()
    options = {"window": window, "min_count": least, "reduce": reduce, "skip_nan": True}
    assert_close(strew.segment_rolling(X, IDS, **options, **ddof), want)


@pytest.mark.parametrize("reduce", ["sum", "max", "var", "count"])
@pytest.mark.parametrize(
    "window", [np.timedelta64(36, "h"), datetime.timedelta(40), pd.Timedelta("1D")]
)
def test_rolling_by_time(backend, reduce, window):
    days = RNG.integers(0, 3, len(X)).cumsum().astype("M8[D]")
    rolling = pd.Series(X, pd.DatetimeIndex(days)).groupby(IDS).rolling(pd.Timedelta(window), 0)
    want = rolling.var(0) if reduce == "var" else getattr(rolling, reduce)()
    got = strew.segment_rolling(
        X, IDS, window=window, by=days, reduce=reduce, skip_nan=True, min_count=0
    )
    assert_close(got[np.argsort(IDS, kind="stable")], want)


@pytest.mark.parametrize("large", [1e300, np.inf, np.nan])
def test_a_value_that_has_left_leaves_no_trace(backend, large):
    x = [0.5, large, 1e9 + 1, 1e9 + 3, 1e9 + 3]
    assert strew.segment_rolling(x, [0] * 5, window=2)[3:].tolist() == [1e9 + 2, 1e9 + 3]
    assert strew.segment_rolling(x, [0] * 5, window=2, reduce="var")[3:].tolist() == [1, 0]


def test_integers_and_times_are_exact(backend):
    big = i64([2**60 + 1, 2, 3, 4])
    assert_same(
        strew.segment_rolling(big, ONE, window=2, reduce="sum"), i64([2**60 + 1, 2**60 + 3, 5, 7])
    )
    times = big.view("M8[ns]")
    assert_same(strew.segment_rolling(times, ONE, window=2, reduce="max"), times[[0, 0, 2, 3]])
    with pytest.raises(OverflowError, match=r"^segment_rolling"):
        strew.segment_rolling(i64([2**62] * 4), ONE, window=2, reduce="sum")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window is 0, but must be above 0"),
        ({"window": 1.5}, "must be an integer"),
        ({"window": 2, "by": [1, 3, 2, 4]}, r"by\[2\] is missing, or is below"),
        ({"window": 2, "by": [1, np.nan, 2, 4]}, r"by\[1\] is missing"),
        ({"window": 2, "by": np.arange(4).astype("M8[D]")}, "must be a duration"),
        ({"window": 2, "ddof": 1}, "ddof goes only with"),
        ({"window": 2, "reduce": "count", "min_count": 2}, r"result\[0\] has no value"),
    ],
)
def test_bad_windows(backend, options, message):
    with pytest.raises((TypeError, ValueError), match=f"^segment_rolling: .*{message}"):
        strew.segment_rolling([1.0, 2, 3, 4], ONE, **options)


@pytest.mark.parametrize(("mode", "ranks"), [("wrap", [1, 2, 1, 2]), ("clip", [1, 1, 2, 3])])
def test_the_largest_unsigned_ids(backend, mode, ranks):
    ids = np.array([0, 2**64 - 1, 2, 2**63], np.uint64)
    assert strew.segment_rank([1, 2, 3, 4], ids, 3, mode=mode).tolist() == ranks


def test_only_a_whole_window_can_overflow():
    big, ids = 2**62, [0] * 5
    options = {"reduce": "sum", "window": 3, "min_count": 3, "default_value": 0}
    got = strew.segment_rolling([-big, big, big, -big, 1], ids, **options)
    assert got.tolist() == [0, 0, big, big, 1]
    with pytest.raises(OverflowError, match=r"segment_rolling: result\[3\] does not fit.*Cast"):
        strew.segment_rolling([-1, 0, big, big, 0], ids, **options)


def test_spans_of_any_length_or_unit():
    options = {"by": np.array(["2000", "2200"], "M8[ns]"), "reduce": "sum"}
    for window in datetime.timedelta.max, np.timedelta64(10**6, "D"):
        assert strew.segment_rolling([1, 2], [0, 0], window=window, **options).tolist() == [1, 3]
    with pytest.raises(TypeError, match="no fixed length"):
        strew.segment_rolling([1, 2], [0, 0], window=np.timedelta64(1, "M"), **options)
