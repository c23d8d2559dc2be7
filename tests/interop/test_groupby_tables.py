"""`groupby` of tables, beside each library's own."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import strew

SHAPES = [(0, 60, 4), (1, 200, 40), (2, 9, 1), (3, 0, 3)]  # A seed, the rows and the keys.
KEYS = ["word", "code", "day", "level", "real", ["word", "code"], ["level", "day"]]
NUMBERS = ["f8", "f4", "i4", "flag", "maybe"]


@pytest.fixture(params=SHAPES, ids=str)
def frame(request):
    seed, rows, groups = request.param
    rng = np.random.default_rng(seed)

    def keys():
        return rng.integers(0, groups, rows)

    def with_gaps(x):
        return pd.Series(x).mask(rng.random(rows) < (0.25 if groups > 1 else 0))

    days = pd.Timestamp("2024-03-09", tz="Asia/Tokyo") + pd.to_timedelta(keys(), "D")
    levels = pd.Categorical.from_codes(keys() % 3, ["low", "mid", "high", "none"], ordered=True)
    columns = {
        "word": with_gaps(pd.array([f"w{n}" for n in keys()], "str")),
        "code": keys() - 1,
        "day": with_gaps(days),
        "level": with_gaps(levels),
        "real": with_gaps(keys() / 2),
        "f8": with_gaps(rng.normal(size=rows)),
        "f4": with_gaps(rng.integers(1, 9, rows).astype("f4") / 4),
        "i4": rng.integers(-1, 2, rows, "i4"),
        "flag": rng.random(rows) < 0.5,
        "maybe": with_gaps(pd.array(rng.integers(0, 3, rows), "Int64")),
        "time": pd.Timestamp("2024") + pd.to_timedelta(rng.permutation(rows), "h"),
    }
    return pd.DataFrame(columns).set_axis(rng.integers(0, 9, rows))


def same_in_pandas(got, want, **options):
    check = pd.testing.assert_frame_equal if want.ndim == 2 else pd.testing.assert_series_equal
    check(got, want, rtol=1e-5, atol=1e-6, **{"check_dtype": len(want) > 0} | options)


@pytest.mark.parametrize("dropna", [True, False])
@pytest.mark.parametrize("by", KEYS, ids=str)
def test_pandas_keys(frame, by, dropna):
    ours, theirs = strew.groupby(frame, by, dropna=dropna), frame.groupby(by, dropna=dropna)
    same_in_pandas(ours[["f8", "i4"]].sum(), theirs[["f8", "i4"]].sum())
    same_in_pandas(ours.size(), theirs.size())
    same_in_pandas(ours.count(), theirs.count())
    same_in_pandas(ours["i4"].transform("max"), theirs["i4"].transform("max"))
    assert repr(ours).endswith(f": {len(theirs.size())} groups>")


@pytest.mark.parametrize(
    "name",
    [
        "sum",
        "prod",
        "mean",
        "var",
        "std",
        "min",
        "max",
        "first",
        "last",
        "median",
        "nunique",
        "any",
        "all",
        "skew",
    ],
)
def test_pandas_reductions(frame, name):
    others = ["day", "level", "word"] if name in ("min", "max", "first", "last", "nunique") else []
    for column in NUMBERS + others + ["day"] * (name in ("mean", "median")):
        want = getattr(frame.groupby("code")[column], name)()
        got = getattr(strew.groupby(frame, "code")[column], name)()
        if column == "day" and name in ("mean", "median"):
            assert got.dtype == want.dtype and not (abs(got - want) > pd.Timedelta(1, "ms")).any()
        else:
            same_in_pandas(
                got, want, **{"check_dtype": False} if name == "skew" or column == "f4" else {}
            )


@pytest.mark.parametrize("order_by", [None, "time", ["i4", "time"]])
@pytest.mark.parametrize("name", ["cumsum", "cummin", "cummax", "ffill", "shift", "rank", "first"])
def test_pandas_along_rows(frame, name, order_by):
    plain = frame.reset_index(drop=True)
    ordered = plain if order_by is None else plain.sort_values(order_by, kind="stable")
    for column in ["f8", "f4", "i4", "maybe"] + ["time", "day", "level"] * (name != "cumsum"):
        if column in ("day", "level") and name.startswith(("cum", "rank")):
            continue  # pandas refuses these, or is misled by their gaps.
        want = getattr(ordered.groupby("word")[column], name)()
        want = want if name == "first" else want.sort_index().set_axis(frame.index)
        same_in_pandas(
            getattr(strew.groupby(frame, "word", order_by=order_by)[column], name)(), want
        )


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "std", "count"])
def test_pandas_windows(frame, name):
    frame = frame.reset_index(drop=True)
    ours, theirs = strew.groupby(frame, "code")["f8"], frame.groupby("code")["f8"]

    def same(got, want):
        np.testing.assert_allclose(
            got, want.droplevel(0).sort_index() if len(want) else want, atol=1e-7
        )

    same(ours.rolling(3, name), getattr(theirs.rolling(3), name)())
    same(ours.rolling(3, name, min_count=1), getattr(theirs.rolling(3, min_periods=1), name)())
    same(ours.ewm(0.3), theirs.ewm(alpha=0.3).mean())
    span, timed = datetime.timedelta(hours=9), frame.sort_values(["code", "time"])
    want = getattr(timed.set_index("time").groupby("code")["f8"].rolling(span), name)()
    got = strew.groupby(frame, "code", order_by="time")["f8"].rolling(span, name)
    np.testing.assert_allclose(got[timed.index], want, atol=1e-7)


def test_pandas_forms(frame):
    ours, theirs = strew.groupby(frame, "word"), frame.groupby("word")
    named = {"top": ("f8", "max"), "n": ("i4", "size"), "latest": ("day", "last")}
    same_in_pandas(ours.agg(**named), theirs.agg(**named))
    same_in_pandas(pickle.loads(pickle.dumps(ours)).f8.sum(), theirs.f8.sum())
    if len(frame):
        same_in_pandas(ours[["f8"]].quantile([0.1, 0.5]), theirs[["f8"]].quantile([0.1, 0.5]))
    same_in_pandas(strew.groupby(frame.f8, frame.word).mean(), frame.f8.groupby(frame.word).mean())
    for key in frame.code, frame.code.to_numpy(), frame.code + 1, frame.time.dt.to_period("D"):
        numbers = frame[["code", "f8"] if len(frame) else ["f8"]]
        same_in_pandas(strew.groupby(numbers, key).sum(), numbers.groupby(key).sum())
    indexed = frame.set_index("code")[["f8"]]
    same_in_pandas(strew.groupby(indexed, "code").sum(), indexed.groupby("code").sum())
    arrow = frame[["word", "f8", "maybe", "day"]].convert_dtypes(dtype_backend="pyarrow")
    same_in_pandas(strew.groupby(arrow, "word").max(), arrow.groupby("word").max())
    weighted = (frame.f8 * frame.f4).groupby(frame.word).sum()
    weighted /= frame.f4.where(frame.f8.notna()).groupby(frame.word).sum()
    np.testing.assert_allclose(ours["f8"].mean("f4"), weighted, 1e-6)
    pairs = [x.f8.cov(x.i4) if x.f8.count() > 1 else np.nan for _, x in theirs]
    np.testing.assert_allclose(ours["f8"].cov("i4"), pairs, atol=1e-12)


def in_arrow(frame):
    """With NaN beside the nulls."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    for name in "f8", "real":
        marked = pc.if_else(pa.array(np.arange(len(frame)) % 17 == 5), np.nan, table[name])
        table = table.set_column(table.column_names.index(name), name, marked)
    return table


def in_polars(frame):
    levels = pl.col("level").cast(pl.String).cast(pl.Enum(frame.level.cat.categories.tolist()))
    return pl.from_arrow(in_arrow(frame)).with_columns(levels)


def same_in_polars(got, want):
    polars.testing.assert_frame_equal(got, want, rel_tol=1e-5, abs_tol=1e-6)


@pytest.mark.parametrize("by", KEYS, ids=str)
def test_polars_keys(frame, by):
    table, sign = in_polars(frame), pl.col("i4") > 0
    same_in_polars(strew.groupby(table, sign).size(), table.group_by(sign).len().sort("i4"))
    same_in_polars(
        strew.groupby(table, by).size(), table.group_by(by).len().sort(by, nulls_last=True)
    )


@pytest.mark.parametrize(
    "name",
    [
        "sum",
        "prod",
        "mean",
        "var",
        "std",
        "min",
        "max",
        "first",
        "last",
        "median",
        "nunique",
        "count",
    ],
)
def test_polars_reductions(frame, name):
    table, theirs = in_polars(frame), {"prod": "product", "nunique": "n_unique"}.get(name, name)
    names = [n for n in NUMBERS if n != "flag" or name not in ("prod", "var", "std")]
    names += ["day", "level", "real"] * (
        name in ("min", "max", "first", "last", "nunique", "count")
    )
    want = (
        table.group_by("word").agg(getattr(pl.col(names), theirs)()).sort("word", nulls_last=True)
    )
    same_in_polars(getattr(strew.groupby(table, "word")[names], name)(), want)


IN_POLARS = {
    "cumsum": (lambda g: g.cumsum(), lambda x: x.cum_sum()),
    "cummax": (lambda g: g.cummax(), lambda x: x.cum_max()),
    "ffill": (lambda g: g.ffill(), lambda x: x.forward_fill()),
    "shift": (lambda g: g.shift(-2), lambda x: x.shift(-2)),
    "rank": (lambda g: g.rank(), lambda x: x.rank()),
    "ewm": (lambda g: g.ewm(0.4), lambda x: x.ewm_mean(alpha=0.4)),
    "rolling sum": (lambda g: g.rolling(2, "sum"), lambda x: x.rolling_sum(2)),
    "rolling mean": (
        lambda g: g.rolling(3, min_count=1),
        lambda x: x.rolling_mean(3, min_samples=1),
    ),
    "transform": (lambda g: g.transform("mean"), lambda x: x.mean()),
}


@pytest.mark.parametrize("name", IN_POLARS)
def test_polars_along_rows(frame, name):
    table, (ours, theirs), names = in_polars(frame), IN_POLARS[name], ["f8", "f4", "i4", "maybe"]
    want = table.select(theirs(pl.col(names)).over("word", order_by="time"))
    same_in_polars(ours(strew.groupby(table, "word", order_by="time")[names]), want)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "var", "std", "min", "max", "first", "last", "nunique", "count"]
)
@pytest.mark.parametrize("by", ["word", "day", "real"])
def test_arrow(frame, by, name):
    table = in_arrow(frame)
    table = pa.concat_tables([table[:5], table[5:]])
    theirs = {"prod": "product", "var": "variance", "std": "stddev", "nunique": "count_distinct"}
    names = [n for n in NUMBERS if n != "flag" or name in ("sum", "min", "first", "count")]
    names += ["time"] * (name in ("min", "last"))
    want = table.group_by(by, use_threads=False).aggregate(
        [(n, theirs.get(name, name)) for n in names]
    )
    want = want.sort_by(by).rename_columns([by, *names])
    got = getattr(strew.groupby(table, by)[names], name)()
    assert got.schema.types == want.schema.types
    same_in_polars(pl.from_arrow(got), pl.from_arrow(want))


def test_totals_neither_wrap_nor_drift():
    frame = pd.DataFrame({"k": 0, "n": np.full(300_000, 2**30, "i4"), "x": np.float32(0.1)})
    for table in frame, pl.from_pandas(frame), pa.table(frame):
        sums = strew.groupby(table, "k").sum()
        assert np.asarray(sums["n"])[0] == 300_000 * 2**30
        assert np.asarray(sums["x"])[0] == pytest.approx(30_000, rel=1e-7)


def test_errors_name_their_cause():
    frame = pd.DataFrame({"k": [1, 1], "x": [1.0, 2.0], "text": ["a", "b"]})
    groups = strew.groupby(frame, "k")
    for error, words, call in [
        (KeyError, "no column 'kk' among 'k', 'x', 'text'", lambda: strew.groupby(frame, "kk")),
        (KeyError, "no column 'y'", lambda: groups["y"]),
        (ValueError, "index labels differ", lambda: strew.groupby(frame, frame.k[::-1])),
        (ValueError, "index labels differ", lambda: groups["x"].mean(frame.x[::-1])),
        (ValueError, "by has 3 rows", lambda: strew.groupby(frame, np.arange(3))),
        (TypeError, "in the column 'text', the values are of", groups.mean),
        (ValueError, "the reduction is 'average'", lambda: groups.agg(a=("x", "average"))),
        (ValueError, "needs one column of times", lambda: groups.rolling(pd.Timedelta("1D"))),
        (TypeError, "by is a TimeGrouper", lambda: strew.groupby(frame, pd.Grouper(freq="D"))),
        (TypeError, r"LazyFrame. Call .collect", lambda: strew.groupby(pl.LazyFrame(), "k")),
        (TypeError, "Segments.from_keys", lambda: strew.groupby(np.ones(2), "k")),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("keys", [[True, None, False, True], [Decimal(2), None, Decimal(1), 2]])
def test_pandas_objects_as_keys(keys):
    frame = pd.DataFrame({"k": keys, "v": [1, 2, 4, 8]})
    g = strew.groupby(frame, "k")
    assert g.sum().v.to_dict() == frame.groupby("k").sum().v.to_dict()
    assert g.segments.keys[0].tolist() == [keys[2], keys[0]]
    assert strew.groupby(frame, np.zeros(4, int)).k.max().tolist() == [keys[0]]
    assert strew.groupby(frame, np.zeros(4, int), order_by="k").v.first().tolist() == [4]


def test_an_expression_gives_all_its_columns_as_keys():
    frame = pl.DataFrame({"a": [0, 0], "b": [1, 2], "v": [1, 2]})
    assert strew.groupby(frame, pl.col("a", "b")).sum().equals(frame)
    with pytest.raises(ValueError, match="weights gives 2 columns"):
        strew.groupby(frame, "a").mean(pl.col("a", "b"))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_weights_count_as_repeats(make):
    g = strew.groupby(
        make({"k": [0, 1, 1, 2, 2], "v": [1.0, 2, 3, 1, 3], "w": [5.0, 1, 1, 0.5, 0.5]}), "k"
    )
    np.testing.assert_equal(np.asarray(g.var("w", ddof=1)["v"]), [0, 0.5, np.nan])
    assert np.asarray(g[["v", "w"]].mean("w")["w"]).tolist() == [5, 1, 0.5]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_tie_for_most_frequent_follows_order_by(make):
    g = strew.groupby(make({"k": [0, 0], "v": [7, 8], "o": [2, 1]}), "k", order_by="o")
    assert np.asarray(g.most_frequent()["v"]).tolist() == [8]


def test_windows_of_times_and_of_too_few_values():
    times = pd.date_range("2020", periods=3, tz="Asia/Tokyo")
    frame = pd.DataFrame({"k": 0, "t": times, "v": [1, 3, np.nan]})
    g = strew.groupby(frame, "k", order_by="t")
    pd.testing.assert_series_equal(g.t.rolling(2, "max", min_count=1), frame.t)
    want = frame[["t", "v"]].rolling("2D", on="t").sum()
    pd.testing.assert_frame_equal(g.rolling(pd.Timedelta("2D"), "sum"), want)
    assert g.v.var(ddof=2).isna().all()
    assert g.v.rolling(2, "var", ddof=2).isna().all()
    with pytest.raises(TypeError, match="column 't'"):
        g.t.rolling(2, "sum")
    holed = strew.groupby(frame.assign(t=frame.t.where(frame.v != 3)), "k", order_by="t")
    with pytest.raises(ValueError, match=r"order_by\[1\] is missing"):
        holed.rolling(pd.Timedelta("2D"))


def test_other_ways_to_name_columns():
    frame = pd.DataFrame({"k": [0, 0], "v": pd.arrays.SparseArray([1.0, 3.0])})
    g = strew.groupby(frame, "k")
    assert g[frame.columns[1:]].sum().v.tolist() == [4]
    assert g.agg(a=pd.NamedAgg("v", "mean")).a.tolist() == [2]
    assert g.v.mean([3, 1]).tolist() == [1.5]
    with pytest.raises(TypeError, match="by is None"):
        strew.groupby(frame, None)
    with pytest.raises(ValueError, match="repeat a name"):
        strew.groupby(pa.table({"k": [0]}), "k")["k"].count()
