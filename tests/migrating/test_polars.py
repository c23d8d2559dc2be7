import numpy as np
import polars as pl
import pytest

import strew

from .support import assert_equal_values

# Group "c" has only a null.
DF = pl.DataFrame({"k": list("babacbb"), "v": [4.0, 1.0, None, 3.0, None, 2.0, 5.0]})
S, V = strew.Segments.from_keys(DF["k"]), DF["v"]


def test_labelled():
    """`df.group_by("k").mean()`"""
    assert strew.groupby(DF, "k").mean().equals(DF.group_by("k").mean().sort("k"))


def test_group_by():
    """`df.group_by("k", maintain_order=True)`"""
    df = pl.DataFrame({"k": ["b", None, "a", "b"]})
    want = df.group_by("k", maintain_order=True).len().rows()
    s = strew.Segments.from_keys(df["k"], sort=False, dropna=False)
    assert list(zip(s.keys[0], s.counts, strict=True)) == want


@pytest.mark.parametrize("r", ["sum", "count", "mean", "median", "min", "max", "var", "std"])
def test_agg(r):
    """`agg(col("v").mean())` and its like"""
    options = {"ddof": 1} if r in ("var", "std") else {}
    want = DF.group_by("k").agg(getattr(pl.col("v"), r)()).sort("k")["v"]
    assert_equal_values(strew.segment_reduce(V, S, reduce=r, skip_nan=True, **options), want)
    holed = pl.Series([1.0, np.nan, None])
    assert np.isnan(holed.sum())
    assert strew.segment_reduce(holed, [0, 0, 0], skip_nan=True).tolist() == [1]


def test_over():
    """`col("v").sum().over("k")`"""
    want = DF.select(pl.col("v").sum().over("k"))["v"]
    assert_equal_values(strew.gather(strew.segment_reduce(V, S, skip_nan=True), S), want)


def test_cum_sum():
    """`col("v").cum_sum().over("k")`"""
    got, want = strew.segment_scan(V, S, skip_nan=True), DF.select(pl.col("v").cum_sum().over("k"))
    gaps = want["v"].is_null().to_numpy()
    assert_equal_values(got[~gaps], want["v"].drop_nulls())
    assert got[gaps].tolist() == [4, 0]


def test_lists():
    """`agg(col("v"))`"""
    df = DF.fill_null(0)
    want = df.group_by("k").agg(pl.col("v")).sort("k")["v"]
    assert strew.Ragged.from_segment_ids(df["v"], S).to_lists() == want.to_list()
    with pytest.raises(ValueError, match="null"):
        strew.Ragged.from_segment_ids(V, S)


def test_split():
    """`x.str.split(",")`"""
    x = pl.Series(["a,,b", "c", "", None])
    got, want = strew.string_split(x, ",", skip_empty=False).to_ragged(), x.str.split(",").to_list()
    assert got.to_lists() == [*want[:2], [], []]
    assert want[2:] == [[""], None]
