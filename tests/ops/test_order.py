"""Scans, sorts and order statistics: cases worked by hand."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import strew

from ..support import STRINGS, assert_same, f32, i32, i64, on_the_host, raises_exactly

pytestmark = pytest.mark.falls_back_on("webgl")
NAN, INF = np.nan, np.inf
DAYS = np.array(["2020-01-03", "NaT", "2020-01-01", "2020-01-03"], "M8[D]")
ONE_SEGMENT = [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [5, 1, 7, 8, 0]),
        ({"exclusive": True}, [0, 0, 5, 1, 0]),
        ({"reverse": True}, [7, 8, 2, 7, 0]),
        ({"reduce": "prod"}, [5, 1, 10, 7, 0]),
        ({"reduce": "prod", "exclusive": True, "reverse": True}, [2, 7, 1, 1, 0]),
        ({"reduce": "min"}, [5, 1, 2, 1, 0]),
        ({"reduce": "max", "exclusive": True}, [0, 0, 5, 1, 0]),
        ({"reduce": "count"}, [1, 1, 2, 2, 0]),
        ({"reduce": "last", "exclusive": True}, [0, 0, 5, 1, 0]),
    ],
)
def test_scans_of_integers(backend, options, expected):
    data, ids = [5, 1, 2, 7, 9], [1, 0, 1, 0, -1]
    options = options | {"default_value": 0}
    assert_same(strew.segment_scan(data, ids, mode="drop", **options), i64(expected))
    segments = strew.Segments(ids, mode="drop")
    assert_same(strew.segment_scan(data, segments, **options), i64(expected))


@pytest.mark.parametrize(
    ("reduce", "skipping", "keeping"),
    [
        ("sum", [0, 3, 3, 5], [NAN] * 4),
        ("prod", [1, 3, 3, 6], [NAN] * 4),
        ("min", [NAN, 3, 3, 2], [NAN] * 4),
        ("max", [NAN, 3, 3, 3], [NAN] * 4),
        ("last", [NAN, 3, 3, 2], [NAN, 3, NAN, 2]),
        ("count", [0, 1, 1, 2], [1, 2, 3, 4]),
    ],
)
def test_a_skipped_entry_gets_the_result_so_far(backend, reduce, skipping, keeping):
    data, cast = f32([NAN, 3, NAN, 2]), i64 if reduce == "count" else f32
    for skip_nan, expected in (True, skipping), (False, keeping):
        got = strew.segment_scan(data, ONE_SEGMENT, reduce=reduce, skip_nan=skip_nan)
        assert_same(got, cast(expected), any_nan=True)


@pytest.mark.parametrize(
    "column",
    [
        np.ma.array([9, 4, 9, 1], mask=[1, 0, 1, 0]),
        pa.array([None, 4, None, 1]),
        pd.Series([None, 4, None, 1], dtype="Int64"),
        pl.Series([None, 4, None, 1]),
    ],
    ids=["masked", "Arrow", "pandas", "Polars"],
)
def test_nulls_are_skipped_or_refused(backend, column):
    assert_same(strew.segment_scan(column, ONE_SEGMENT, skip_nan=True), i64([0, 4, 4, 5]))
    names = "median", "max", "nunique", "most_frequent"
    got = strew.segment_reduce(column, ONE_SEGMENT, reduce=names, skip_nan=True)
    assert_same(got, (np.array([2.5]), i64([4]), i64([2]), i64([4])))
    assert strew.segment_argsort(column, ONE_SEGMENT).to_lists() == [[3, 1, 0, 2]]
    with pytest.raises(ValueError, match=r"^segment_scan: data\[0\] is (masked|null).*skip_nan"):
        strew.segment_scan(column, ONE_SEGMENT)


def test_a_scan_widens_integers_and_rounds_halves_once(backend):
    assert_same(strew.segment_scan(np.int8([100, 100]), [0, 0]), i64([100, 200]))
    assert strew.segment_scan([False, True, False], [0, 0, 0], dtype=bool).tolist() == [
        False,
        True,
        True,
    ]
    assert strew.segment_scan(np.ones(300, ml_dtypes.bfloat16), [0] * 300)[-1] == 300
    assert strew.segment_scan([1j, 1j], [0, 0], reduce="prod").tolist() == [1j, -1]
    assert_same(strew.segment_scan([0.0, -0.0], [0, 0], reduce="min"), np.array([0.0, -0.0]))


def test_a_scan_runs_along_any_axes(backend):
    data = np.arange(24.0).reshape(2, 2, 3, 2)
    got = strew.segment_scan(data, np.zeros((2, 3), int), axis=1)
    assert_same(got, data.reshape(2, 6, 2).cumsum(axis=1).reshape(data.shape))


def test_times(backend):
    def scan(data, **options):
        return strew.segment_scan(data, ONE_SEGMENT, **options)

    assert_same(scan(DAYS, reduce="min", skip_nan=True), DAYS[[0, 0, 2, 2]])
    assert_same(scan(DAYS, reduce="max"), DAYS[[0, 1, 1, 1]])
    assert_same(scan(DAYS, reduce="last", exclusive=True), DAYS[[1, 0, 1, 2]])
    assert_same(scan(DAYS - DAYS[2], skip_nan=True), np.array([2, 2, 2, 4], "m8[D]"))
    assert_same(scan(DAYS - DAYS[2]), np.array([2, "NaT", "NaT", "NaT"], "m8[D]"))
    assert strew.segment_argsort(DAYS, ONE_SEGMENT).to_lists() == [[2, 0, 3, 1]]
    assert strew.segment_argsort(DAYS, ONE_SEGMENT, descending=True).to_lists() == [[0, 3, 2, 1]]
    got = strew.segment_reduce(DAYS, ONE_SEGMENT, reduce=("nunique", "most_frequent"))
    assert_same(got, (i64([3]), DAYS[:1]))


@on_the_host
@pytest.mark.parametrize("dtype", STRINGS, ids=str)
def test_strings(backend, dtype):
    words, ids = np.array(["b", "ab", "b", "B", "z"], dtype), [0, 0, 0, 0, 2]
    assert strew.segment_argsort(words, ids).to_lists() == [[3, 1, 0, 2], [], [4]]
    assert (
        strew.segment_top_k(words, ids, k=1, default_value="").values[::2, 0].tolist()
        == words[[0, 4]].tolist()
    )
    assert strew.segment_reduce(words, ids, reduce="nunique").tolist() == [3, 0, 1]
    common = strew.segment_reduce(words, ids, reduce="most_frequent", default_value="none")
    assert common.astype("U9").tolist() == ["b", "none", "z"]
    previous = strew.segment_scan(words, ids, reduce="last", exclusive=True, default_value="")
    assert previous.astype("U9").tolist() == ["", "b", "ab", "b", ""]
    assert strew.Ragged.from_segment_ids(words, ids).values.tolist() == words.tolist()


@pytest.mark.parametrize("dtype", STRINGS, ids=str)
def test_distinct_strings_are_counted_with_no_fallback(backend, dtype):
    words = np.array([["a", "b"], ["a", "c"], ["", "b"], ["a", "d"]], dtype)
    got = strew.segment_reduce(words, ONE_SEGMENT, reduce="nunique", skip_nan=True)
    assert got.tolist() == [[2, 3]]


@on_the_host
@pytest.mark.parametrize("make", [list, pl.Series, pa.array, pd.Series])
def test_nulls_among_strings(backend, make):
    words, options = make([None, "b", None, "a"]), {"skip_nan": True}
    filled = strew.segment_scan(words, ONE_SEGMENT, reduce="last", default_value="", **options)
    assert filled.tolist() == ["", "b", "b", "a"]
    got = strew.segment_reduce(words, ONE_SEGMENT, reduce=("nunique", "most_frequent"), **options)
    assert [part.tolist() for part in got] == [[2], ["b"]]
    if make is list:
        assert strew.segment_argsort(words, ONE_SEGMENT).to_lists() == [[3, 1, 0, 2]]
        assert strew.segment_reduce(words, ONE_SEGMENT, reduce="most_frequent").tolist() == [None]


def test_the_sort_is_stable_and_puts_nan_last_in_both_directions(backend):
    data, ids = [-NAN, 0.0, 2.0, -0.0, -INF, NAN, 2.0, 5.0], [0] * 7 + [2]
    assert strew.segment_argsort(data, ids).to_lists() == [[4, 1, 3, 2, 6, 0, 5], [], [7]]
    got = strew.segment_argsort(data, ids, 2, descending=True, mode="drop")
    assert_same(got, (i64([2, 6, 1, 3, 4, 0, 5]), i64([0, 7, 7])))


def test_integers_sort_over_their_whole_range(backend):
    for data in i64([2**63 - 1, -(2**63), 0]), np.uint64([2**64 - 1, 0, 2**63]):
        assert strew.segment_argsort(data, [0, 0, 0]).to_lists() == [[1, 2, 0]]
        assert strew.segment_argsort(data, [0, 0, 0], descending=True).to_lists() == [[0, 2, 1]]


def test_top_k(backend):
    data, ids = f32([3, NAN, 1, 3, 8]), [0, 1, 0, 0, 1]
    top = strew.segment_top_k(data, ids, 3, k=2, default_value=-5)
    assert top._fields == ("values", "indices")
    assert_same(top, (f32([[3, 3], [8, NAN], [-5, -5]]), i64([[0, 3], [4, 1], [-1, -1]])))
    assert strew.segment_top_k(data, ids, k=1, largest=False).indices.tolist() == [[2], [4]]
    assert strew.segment_top_k(data, ids, k=0).values.shape == (2, 0)
    assert strew.segment_top_k([], [], 1, k=1).indices.tolist() == [[-1]]


def test_from_segment_ids(backend):
    rows, ids = i32([[1, 2], [3, 4], [5, 6], [7, 8]]), [2, 0, 9, 2]
    expected = rows[[1, 0, 3]], i64([0, 1, 1, 3])
    assert_same(strew.Ragged.from_segment_ids(rows, ids, 3, mode="drop"), expected)
    assert_same(strew.Ragged.from_segment_ids(rows, strew.Segments(ids, 3, mode="drop")), expected)
    with strew.profile() as profile:
        strew.Ragged.from_segment_ids(rows, ids, backend="reference")
    assert {record.backend for record in profile.records} == {"reference"}


@pytest.mark.parametrize(
    ("values", "median", "upper"),
    [
        ([1, 2, 4, 9], 3, 5.25),
        ([1, NAN, 2], NAN, NAN),
        ([INF, INF, 0], INF, INF),
        ([-INF, 0], -INF, -INF),
        ([-INF, INF], NAN, NAN),
        ([0, 1, 2, 3, INF], 2, 3),
        ([2.0**1023, 1.5 * 2.0**1023], 1.25 * 2.0**1023, 1.375 * 2.0**1023),
        ([-(2.0**1023), 2.0**1023], 0, 2.0**1022),
    ],
)
def test_quantiles_at_the_edges(backend, values, median, upper):
    got = strew.segment_reduce(values, [0] * len(values), reduce=("median", "quantile"), q=0.75)
    assert_same(got, (np.array([median], float), np.array([upper], float)), any_nan=True)


def test_order_statistics_take_the_options_of_any_reduction(backend):
    data, ids = np.array([[[1.0, 7.0], [NAN, 4.0]], [[2.0, 2.0], [5.0, 9.0]]]), [[0, 0], [0, 5]]
    options = {"axis": 1, "mode": "drop", "skip_nan": True, "default_value": -1, "dtype": "f4"}
    for reduce, expected in [
        ("median", f32([[4, -1], [2, -1]])),
        ("nunique", i64([[2, -1], [2, -1]])),
        ("most_frequent", f32([[1, -1], [2, -1]])),
    ]:
        out = np.empty_like(expected)
        assert strew.segment_reduce(data, ids, 2, reduce=reduce, out=out, **options) is out
        assert_same(out, expected)


def test_values_that_count_as_one(backend):
    names = "nunique", "most_frequent"
    got = strew.segment_reduce([1.0, -0.0, NAN, 0.0, -NAN], [0] * 5, reduce=names)
    assert_same(got, (i64([3]), np.array([-0.0])))
    got = strew.segment_reduce([1j, 1, NAN, 1, complex(0, NAN)], [0] * 5, reduce=names)
    assert_same(got, (i64([3]), np.array([1 + 0j])))


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (
            lambda: strew.segment_reduce([1], [0], reduce="quantile"),
            ValueError,
            'segment_reduce: q is None, but reduce="quantile" needs a number from 0 to 1.',
        ),
        (
            lambda: strew.segment_reduce([1], [0], reduce="quantile", q=50),
            ValueError,
            'segment_reduce: q is 50.0, but reduce="quantile" needs a number from 0 to 1.',
        ),
        (
            lambda: strew.segment_reduce([1], [0], reduce="median", q=0.5),
            ValueError,
            'segment_reduce: q is 0.5, but it goes only with reduce="quantile".',
        ),
        (
            lambda: strew.segment_reduce([1], [0], reduce="median", weights=[1]),
            ValueError,
            'segment_reduce: reduce is "median", but weights go only with "sum", "mean", "var" '
            'or "std".',
        ),
        (
            lambda: strew.segment_scan(DAYS, ONE_SEGMENT),
            TypeError,
            'segment_scan: reduce is "sum", but data of dtype datetime64[D] can only take "min", '
            '"max", "count" or "last".',
        ),
        (
            lambda: strew.segment_top_k([1j], [0], k=1),
            TypeError,
            "segment_top_k: data has dtype complex128, but complex numbers have no order.",
        ),
        (
            lambda: strew.segment_top_k([1, 2], [0, 3], 2, k=0),
            IndexError,
            "segment_top_k: segment_ids[1] is 3, but num_segments is 2. To skip such entries, "
            'pass mode="drop".',
        ),
        (
            lambda: strew.Ragged.from_segment_ids([1, 2], [0]),
            ValueError,
            "Ragged.from_segment_ids: segment_ids has shape (1,), but must have one id for each "
            "row of values, whose shape is (2,).",
        ),
    ],
)
def test_errors(backend, call, kind, message):
    with raises_exactly(kind, message):
        call()


def test_a_scan_needs_no_memory_for_segments_that_no_id_names(backend):
    ids = [2**62, 7, 2**62, -1]
    assert strew.segment_scan([1, 2, 3, 4], ids, mode="drop", default_value=0).tolist() == [
        1,
        2,
        4,
        0,
    ]
