import numpy as np
import pandas as pd
import pytest

import strew

from .support import assert_equal_values

# Group "c" has only a missing value, and one row has no key.
DF = pd.DataFrame(
    {"k": ["b", "a", "b", None, "a", "c", "b", "b"], "v": [4, 1, np.nan, 9, 3, np.nan, 2, 4]}
)
G, S, V = DF.groupby("k")["v"], strew.Segments.from_keys(DF["k"]), DF["v"]


def test_labelled():
    """`df.groupby("k")`"""
    pd.testing.assert_frame_equal(strew.groupby(DF, "k").mean(), DF.groupby("k").mean())


@pytest.mark.parametrize("sort", [True, False])
def test_groupby(sort):
    """`df.groupby(["k", "j"])`"""
    df = DF.assign(j=[1, 1, 0, 0, 1, 0, 1, 0])
    g, s = df.groupby(["k", "j"], sort=sort), strew.Segments.from_keys(df["k"], df["j"], sort=sort)
    assert list(zip(*s.keys, strict=True)) == g.size().index.tolist()
    assert_equal_values(s.counts, g.size())
    assert_equal_values(s.ids, g.ngroup().fillna(-1))


@pytest.mark.parametrize(
    "r",
    [
        "sum",
        "prod",
        "count",
        "nunique",
        "mean",
        "median",
        "min",
        "max",
        "first",
        "last",
        "var",
        "std",
    ],
)
def test_agg(r):
    """`g.agg(r)`"""
    options = {"ddof": 1} if r in ("var", "std") else {}
    assert_equal_values(strew.segment_reduce(V, S, reduce=r, skip_nan=True, **options), G.agg(r))
    for narrow in pd.Series([True, True]), pd.Series([100, 100], dtype="int8"):
        want = narrow.groupby([0, 0]).sum()
        assert_equal_values(strew.segment_reduce(narrow, [0, 0]), want)


def test_transform():
    """`g.transform("sum")`"""
    got = strew.gather(strew.segment_reduce(V, S, skip_nan=True), S)
    assert_equal_values(got, G.transform("sum"))


def test_cumsum():
    """`g.cumsum()`"""
    got, want = strew.segment_scan(V, S, skip_nan=True), G.cumsum().to_numpy()
    gaps = np.isnan(want)
    assert_equal_values(got[~gaps], want[~gaps])
    assert_equal_values(got[gaps], [4, np.nan, 0])


def test_ffill_and_shift():
    """`g.ffill()`, `g.shift(n)`"""
    assert_equal_values(strew.segment_scan(V, S, reduce="last", skip_nan=True), G.ffill())
    for n in 1, 2, -1:
        assert_equal_values(strew.segment_shift(V, S, periods=n), G.shift(n))
    assert_equal_values(pd.Series([5, 6]).groupby([0, 0]).shift(), [np.nan, 5])
    assert strew.segment_shift([5, 6], [0, 0], default_value=0).tolist() == [0, 5]


def in_place(by_group):
    return by_group.droplevel(0).reindex(DF.index)


def test_rolling():
    """`g.rolling(n).mean()`"""
    got = strew.segment_rolling(V, S, window=2, min_count=2, skip_nan=True)
    assert_equal_values(got, in_place(G.rolling(2).mean()))


def test_ewm():
    """`g.ewm(alpha=a).mean()`"""
    got = strew.segment_scan(V, S, reduce="mean", decay=1 - 0.3, skip_nan=True)
    assert_equal_values(got, in_place(G.ewm(alpha=0.3).mean()))


def test_nlargest():
    """`g.nlargest(k)`"""
    top, want = strew.segment_top_k(V, S, k=2), G.nlargest(2)
    found = top.indices >= 0
    assert not found.all()
    assert_equal_values(top.values[found], want)
    assert_equal_values(top.indices[found], want.index.get_level_values(1))


def test_factorize():
    """`factorize(x)`"""
    x = np.array([7, np.nan, 3, 7])
    values, codes = strew.unique(x)
    for got, want in zip((codes, values), pd.factorize(x, use_na_sentinel=False), strict=True):
        assert_equal_values(got, want)
    assert pd.factorize(x)[0][1] == -1


def test_get_indexer():
    """`Index(vocabulary).get_indexer(x)`"""
    x = ["b", "z", "a"]
    assert_equal_values(strew.lookup(x, ["a", "b"]), pd.Index(["a", "b"]).get_indexer(x))
    with pytest.raises(pd.errors.InvalidIndexError):
        pd.Index(["a", "a"]).get_indexer(x)
    assert strew.lookup(x, ["a", "a"]).tolist() == [-1, -1, 0]
