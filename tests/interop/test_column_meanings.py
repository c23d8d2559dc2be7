"""Ordered categories, time zones, decimals, dates and nulls keep their meaning."""

import datetime
import pickle
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import strew

from ..support import assert_same

LEVELS, GRADES, IDS = ["low", "mid", "high"], ["mid", "high", None, "low", "mid"], [0, 0, 0, 1, 1]
ORDERED = pd.Series(pd.Categorical(GRADES, LEVELS, ordered=True))
each_library = pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])


@pytest.mark.parametrize(
    "column", [ORDERED, pl.Series(GRADES, dtype=pl.Enum(LEVELS)), pa.array(ORDERED)]
)
def test_ordered_categories_compare_in_their_order(column):
    assert strew.segment_top_k(column, IDS, k=1).values.tolist() == [["high"], ["mid"]]
    assert strew.segment_argsort(column, IDS).to_lists() == [[0, 1, 2], [3, 4]]
    got = strew.segment_reduce(column, IDS, reduce=("min", "max", "argmax"), skip_nan=True)
    assert [x.tolist() for x in got] == [["mid", "low"], ["high", "mid"], [1, 4]]
    running = strew.segment_scan(column, IDS, reduce="max", skip_nan=True)
    assert running.tolist() == ["mid", "high", "high", "low", "mid"]
    with pytest.raises(ValueError, match=r"values\[0, 2\] has no value"):
        strew.segment_top_k(column, IDS, k=3)


def test_an_op_that_cannot_keep_their_order_refuses():
    sizes = pd.Series(pd.Categorical([1, 2], [2, 1], ordered=True))
    assert strew.segment_reduce(sizes, [0, 0], reduce="max") == 1
    for call in (
        lambda: strew.scatter_nd([0, 0], sizes, 1, reduce="max"),
        lambda: strew.segment_reduce(sizes, [0, 0], reduce="median"),
        lambda: strew.segment_reduce(dd.from_pandas(sizes, 1), [0, 0], reduce="max"),
        lambda: strew.segment_top_k(dd.from_pandas(sizes, 1), [0, 0], k=1),
    ):
        with pytest.raises(TypeError, match="is an ordered categorical"):
            call()


@pytest.mark.parametrize("make", [pd.Series, pl.from_pandas, pa.array])
def test_keys_keep_their_time_zone(make):
    days = pd.Series(pd.to_datetime(["2024-03-02", "2024-03-01", None]).tz_localize("Asia/Tokyo"))
    groups = strew.Segments.from_keys(make(days), [1, 1, 1])
    for keys in groups.keys, pickle.loads(pickle.dumps(groups)).keys:
        assert [str(x)[:25] for x in keys[0]] == [f"2024-03-0{n} 00:00:00+09:00" for n in (1, 2)]


@each_library
def test_decimals_are_cast_by_dtype(make):
    prices = make([Decimal("19.99"), Decimal("0.01"), None])
    assert strew.segment_reduce(prices, [0, 1, 1], dtype="f8", skip_nan=True).tolist() == [
        19.99,
        0.01,
    ]
    with pytest.raises(TypeError, match='dtype="float64"'):
        strew.segment_reduce(prices[:2], [0, 0])
    with pytest.raises(ValueError, match="int64 cannot hold"):
        strew.segment_reduce(prices[:2], [0, 0], dtype="i8")


@each_library
def test_dates_are_times(make):
    dates = make([datetime.date(2024, 5, 1), None, datetime.date(1900, 1, 2)])
    got = strew.segment_reduce(dates, [0, 0, 0], reduce="min", skip_nan=True)
    assert_same(got, np.array(["1900-01-02"], "M8[D]"))


@pytest.mark.parametrize("make", [list, pd.array, pl.Series, pa.array])
@pytest.mark.parametrize("known", [["b", "", "a"], [5, 0, 7]])
def test_a_null_is_looked_up_as_unknown_and_sorts_last(make, known):
    column = make([known[2], None, known[0]])
    assert strew.lookup(column, known, default_value=9).tolist() == [2, 9, 0]
    top = strew.segment_top_k(column, [0, 0, 0], k=3, default_value=known[1])
    assert top.indices[0, 2] == 1
    assert top.values[0, :2].tolist() == sorted(known[::2], reverse=True)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(GRADES),
        pd.Series(GRADES, dtype="category"),
        pl.Series(GRADES, dtype=pl.Categorical),
    ],
)
def test_strings_are_reduced_by_their_positions(column):
    names = "first", "last", "nunique", "most_frequent", "count"
    got = strew.segment_reduce(column, IDS, 3, reduce=names, skip_nan=True, default_value="-")
    want = [["mid", "low", "-"], ["high", "mid", "-"], [2, 2, 0], ["mid", "low", "-"], [2, 2, 0]]
    assert [x.tolist() for x in got] == want
    with pytest.raises(ValueError, match=r"data\[2\] is null.*skip_nan=True"):
        strew.segment_reduce(column, IDS, reduce="first")


def test_times_in_two_units_must_all_fit():
    with pytest.raises(ValueError, match=r"data\[0\] is 9999.*cannot hold"):
        strew.segment_reduce([np.datetime64("9999"), np.datetime64(1, "ns")], [0, 0], reduce="max")


def test_byte_swapped_strings():
    words = np.array(["b", "ab", "b"], ">U2")
    assert strew.unique(words)[0].tolist() == ["b", "ab"]
    assert strew.lookup(words, words[1:]).tolist() == [1, 0, 1]
    assert strew.segment_reduce(words, [0, 0, 1], reduce="last").tolist() == ["ab", "b"]
    assert strew.segment_reduce(words, [0, 0, 0], reduce="most_frequent").tolist() == ["b"]
    assert strew.segment_scan(words, [0, 0, 1], reduce="last").tolist() == words.tolist()
    assert strew.segment_argsort(words, [0, 0, 0]).to_lists() == [[1, 0, 2]]
    assert strew.Segments.from_keys(words).ids.tolist() == [1, 0, 1]
    assert strew.string_split(words, "a").values.tolist() == ["b"] * 3
    assert strew.string_ngrams(words, [0, 3], [3]).to_lists() == [["b ab b"]]
    assert_same(
        strew.string_to_hash_bucket(words, 99), strew.string_to_hash_bucket(words.tolist(), 99)
    )
    assert strew.scatter_update(words, [0], words[1:2]).tolist() == ["ab", "ab", "b"]
    assert strew.dense_to_sparse(words, "b").values.tolist() == ["ab"]
    assert strew.gather(words, [1, 5], mode="drop", default_value="xyz").tolist() == ["ab", "xyz"]


@pytest.mark.falls_back_on("webgl")
def test_floats_are_looked_up_among_complex_numbers(backend):
    assert strew.lookup([2.0, 3.0], strew.Vocabulary([1j, 2, 3 + 1j])).tolist() == [1, -1]
