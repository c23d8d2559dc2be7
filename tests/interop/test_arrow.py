"""`Ragged.from_arrow` and `Ragged.to_arrow`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import strew

from ..support import assert_same, i64, raises_exactly, run_python


def arrow(rows, kind, container=pa.list_):
    """A slice, with other rows on both sides."""
    return pa.array(rows * 3, container(kind))[len(rows) : 2 * len(rows)]


def chunked(rows, kind):
    whole = arrow(rows, kind)
    return pa.chunked_array([whole[:1], whole[:0], whole[1:]])


LIST_COLUMNS = {
    "sliced": arrow,
    "large": lambda rows, kind: arrow(rows, kind, pa.large_list),
    "view": lambda rows, kind: arrow(rows, kind, pa.list_view),
    "chunked": chunked,
    "pandas on arrow": lambda *given: chunked(*given).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas of arrays": lambda *given: arrow(*given).to_pandas(),
    "pandas of lists": lambda rows, kind: pd.Series(rows, range(5, 5 + len(rows)), object),
    "polars": lambda *given: pl.from_arrow(chunked(*given), rechunk=False),
}
each_column = pytest.mark.parametrize("make", LIST_COLUMNS.values(), ids=LIST_COLUMNS)


@each_column
def test_a_null_row_is_empty(make):
    ragged = strew.Ragged.from_arrow(make([[2**60 + 1, 2], None, [], [3]], pa.int64()))
    assert_same(ragged, (i64([2**60 + 1, 2, 3]), i64([0, 2, 2, 2, 3])))
    assert ragged.values.flags.writeable


@each_column
@pytest.mark.parametrize("rows", [[], [None, None], [[], None]])
def test_no_values(make, rows):
    ragged = strew.Ragged.from_arrow(make(rows, pa.int64()))
    assert_same(ragged, (i64([]), np.zeros(len(rows) + 1, np.int64)))


@each_column
@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())], ids=str
)
def test_strings_are_variable_width(make, kind):
    values, _ = strew.Ragged.from_arrow(make([["é", ""], None, ["a\0", "é"]], kind))
    assert_same(values, np.array(["é", "", "a\0", "é"], np.dtypes.StringDType()))


@each_column
def test_a_null_value_is_an_error_that_names_it(make):
    with raises_exactly(
        ValueError,
        "Ragged.from_arrow: a[2][1] is null. A row may be null, but a value may not. "
        'To allow it, pass nulls="drop" or nulls="mask".',
    ):
        strew.Ragged.from_arrow(make([["a"], None, ["b", None]], pa.string()))


@each_column
def test_nan_is_a_value(make):
    values, _ = strew.Ragged.from_arrow(make([[np.nan, 1.0]], pa.float64()))
    assert_same(values, np.array([np.nan, 1.0]))


@each_column
def test_nested_lists_chain_to_ragged_to_dense(make):
    ragged = strew.Ragged.from_arrow(make([[[1], None, [2, 3]], None], pa.list_(pa.int64())))
    assert strew.ragged_to_dense(*ragged).tolist() == [[[1, 0], [0, 0], [2, 3]], [[0, 0]] * 3]
    assert ragged.to_arrow().to_pylist() == [[[1], [], [2, 3]], []]


def test_what_lies_under_a_null_row_is_skipped():
    hiding = pa.ListArray.from_arrays(
        [0, 1, 3, 4], [1, None, 3, 4], mask=pa.array([0, 1, 0], pa.int8()).cast("bool")
    )
    fixed = pa.array([[0, 0], [1, 2], None, [3, 4]], pa.list_(pa.int8(), 2))[1:]
    for wrap in (lambda x: x), pl.from_arrow:
        assert strew.Ragged.from_arrow(wrap(hiding)).to_lists() == [[1], [], [4]]
        assert strew.Ragged.from_arrow(wrap(fixed)).to_lists() == [[1, 2], [], [3, 4]]


def test_anything_that_exports_arrow_data():
    class Exporter:
        def __arrow_c_stream__(self, requested_schema=None):
            return pa.chunked_array([[[1], [2, 3]]]).__arrow_c_stream__(requested_schema)

    assert strew.Ragged.from_arrow(Exporter()).to_lists() == [[1], [2, 3]]


@pytest.mark.parametrize(
    "a", [pa.array([1]), pd.Series(["ab"]), pl.Series([1]), pa.table({"a": [[1]]}), [[1]]], ids=type
)
def test_other_things_are_refused(a):
    with pytest.raises(TypeError, match="must be a list column"):
        strew.Ragged.from_arrow(a)


@pytest.mark.parametrize(
    "values",
    [
        np.array([np.nan, 1, 2], "f2"),
        np.array([True, False, True]),
        np.arange(3).astype("M8[ns]"),
        np.arange(12, dtype="u1").reshape(3, 2, 2),
        np.zeros((3, 0), "f4"),
        np.array(["", "é", "a\0"], np.dtypes.StringDType()),
        np.array([b"", b"\xff", b"a\0"], object),
    ],
    ids=lambda values: f"{values.dtype}{values.shape}",
)
def test_round_trip(values):
    ragged = strew.Ragged(values, i64([0, 2, 2, 3]))
    array = ragged.to_arrow()
    array.validate(full=True)
    assert isinstance(array, pa.LargeListArray)
    assert_same(strew.Ragged.from_arrow(array), ragged)


def test_to_arrow_takes_any_layout_and_checks():
    swapped = np.arange(4, dtype=">i4")[::-2]
    assert strew.Ragged(swapped, [0, 0, 2]).to_arrow().to_pylist() == [[], [3, 1]]
    assert strew.Ragged(["a", "bc"], [0, 2]).to_arrow().to_pylist() == [["a", "bc"]]
    with pytest.raises(ValueError, match=r"row_splits\[1\] is 1, but there are 2 values"):
        strew.Ragged([1, 2], [0, 1]).to_arrow()
    with pytest.raises(TypeError, match="which Arrow cannot hold"):
        strew.Ragged([1j], [0, 1]).to_arrow()


def test_pandas_and_polars_need_no_pyarrow():
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd, polars as pl, strew
        for series, integers in (pd.Series, "Int64"), (pl.Series, pl.Int64):
            print(strew.Ragged.from_arrow(series([["a"], None])).to_lists())
            print(strew.bincount(series([1, None], dtype=integers), mode="drop"))
    """
    assert run_python(code).splitlines() == ["[['a'], []]", "[0 1]"] * 2


@pytest.mark.parametrize(
    ("given", "kept"),
    [("M8[10s]", "M8[s]"), ("M8[h]", "M8[s]"), (">M8[M]", "M8[D]"), ("m8[D]", "m8[s]")],
)
def test_times_take_a_unit_that_arrow_has(given, kept):
    times = i64([3]).astype(given)
    back = strew.Ragged.from_arrow(strew.Ragged(times, [0, 1]).to_arrow())
    assert_same(back.values, times.astype(kept))


@pytest.mark.parametrize(
    ("count", "dtype", "error"),
    [(2**40, "M8[D]", ValueError), (1, "m8[ps]", ValueError), (1, "m8[M]", TypeError)],
)
def test_times_that_arrow_would_change_are_refused(count, dtype, error):
    with pytest.raises(error, match=r"Ragged\.to_arrow: values.* cannot hold"):
        strew.Ragged(i64([count]).astype(dtype), [0, 1]).to_arrow()


def test_lists_of_lists_come_back_as_lists():
    rows = [[[1], [2, 3]], [], [[]]]
    ragged = strew.Ragged.from_arrow(pa.array(rows))
    assert ragged.to_lists() == rows
    with pytest.raises(ValueError, match="row_splits is a list of levels"):
        ragged.to_sparse()


def test_a_masked_value_in_a_row_is_a_null():
    with pytest.raises(ValueError, match=r"a\[0\]\[1\] is null"):
        strew.Ragged.from_arrow(pd.Series([np.ma.array([1, 2], mask=[0, 1])]))


NULLABLE = [
    ([[2**60 + 1, None], None, [None], [None, 3]], pa.int64()),
    ([[None, 1.5], [], [2.5]], pa.float32()),
    ([["é", None, ""], None, [None]], pa.string()),
    ([[None, b"a"], [b""]], pa.binary()),
    ([[True, None]], pa.bool_()),
    ([[1], [2]], pa.int8()),
]


@each_column
@pytest.mark.parametrize(("rows", "kind"), NULLABLE)
def test_null_values_are_dropped_or_masked(make, rows, kind):
    if (
        make is LIST_COLUMNS["pandas of arrays"]
        and pa.types.is_primitive(kind)
        and kind != pa.bool_()
    ):
        make = LIST_COLUMNS["pandas of lists"]  # `to_pandas` would turn these nulls into NaN.
    kept = [[item for item in row or [] if item is not None] for row in rows]
    dropped = strew.Ragged.from_arrow(make(rows, kind), nulls="drop")
    assert type(dropped.values) is np.ndarray
    assert dropped.to_lists() == kept
    masked = strew.Ragged.from_arrow(make(rows, kind), nulls="mask")
    assert masked.values.mask.tolist() == [item is None for row in rows for item in row or []]
    assert masked.values.dtype == dropped.values.dtype
    assert masked.to_lists() == masked.to_arrow().to_pylist() == [row or [] for row in rows]


def test_masked_values_are_skipped_by_a_reduction():
    values, splits = strew.Ragged.from_arrow(pa.array([[1, None, 3], [None]]), nulls="mask")
    rows = strew.Segments.from_row_splits(splits)
    assert strew.segment_reduce(values, rows, reduce="mean", skip_nan=True)[0] == 2


def test_only_whole_values_are_dropped():
    pairs = pa.list_(pa.list_(pa.int8(), 2))
    whole = strew.Ragged.from_arrow(pa.array([[None, [1, 2]], [None]], pairs), nulls="drop")
    assert whole.to_lists() == [[[1, 2]], []]
    with pytest.raises(ValueError, match=r'a\[0\]\[1\]\[0\] is null, .* pass nulls="mask"'):
        strew.Ragged.from_arrow(pa.array([[None, [None, 2]]], pairs), nulls="drop")
    nested = strew.Ragged.from_arrow(pa.array([[[None, 1], None], [[2, None]]]), nulls="drop")
    assert nested.to_lists() == [[[1], []], [[2]]]
    with pytest.raises(ValueError, match=r'nulls is .skip., but must be "raise", "drop" or "mask"'):
        strew.Ragged.from_arrow(pa.array([[1]]), nulls="skip")
