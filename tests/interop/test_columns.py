"""Columns of Arrow, pandas and Polars as the arguments of ops."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import strew
from strew._arguments.arrays import as_indices

from ..support import assert_same, i64, raises_exactly

IDS = [2, None, 0, 2]
NULL_IDS = {
    "list": IDS,
    "arrow": pa.array([None, 9, *IDS], pa.uint8())[2:],
    "chunked": pa.chunked_array([IDS[:1], [], IDS[1:]], pa.uint64()),
    "dictionary": pa.chunked_array([pa.array(x).dictionary_encode() for x in (IDS[:2], IDS[2:])]),
    "null in the dictionary": pa.array(IDS).dictionary_encode("encode"),
    "run ends": pc.run_end_encode(pa.array([1, *IDS]))[1:],
    "pandas": pd.Series(IDS, [7, 6, 5, 4], "UInt16"),
    "pandas objects": pd.Series([2, pd.NA, 0, 2], dtype=object),
    "pandas on arrow": pd.Series(IDS, dtype="int32[pyarrow]"),
    "categorical": pd.Series(pd.Categorical(IDS, [5, 2, 0])),
    "index": pd.Index(IDS, "Int64"),
    "polars": pl.concat([pl.Series([1, 2]), pl.Series(IDS[1:])], rechunk=False)[1:],
    "polars int128": pl.Series(IDS, dtype=pl.Int128),
}
X = i64([1, 2, 4, 8])
DROPPING = {
    "scatter_nd": lambda i, **o: strew.scatter_nd(i, X, (3,), **o),
    "sparse_to_dense": lambda i, **o: strew.sparse_to_dense(i, X, (3,), **o),
    "scatter_update": lambda i, **o: strew.scatter_update(X, i, X, **o),
    "scatter_along_axis": lambda i, **o: strew.scatter_along_axis(X, i, X, 0, **o),
    "gather": lambda i, **o: strew.gather(X, i, default_value=-5, **o),
    "gather_nd": lambda i, **o: strew.gather_nd(np.ones((3,) * 4), i, **o),
    "one_hot": lambda i, **o: strew.one_hot(i, 3, **o),
    "segment_reduce": lambda i, **o: strew.segment_reduce(X, i, **o),
    "listed indices": lambda i, **o: strew.sparse_segment_reduce(X, i, [0, 0, 1, 1], **o),
    "listed ids": lambda i, **o: strew.sparse_segment_reduce(X, [0, 1, 2, 3], i, **o),
    "multi_hot": lambda i, **o: strew.multi_hot(i, [0, 2, 4], 3, **o),
    "bincount": strew.bincount,
}


@pytest.mark.parametrize("ids", NULL_IDS.values(), ids=NULL_IDS)
def test_a_null_id_is_named_or_dropped(ids):
    with raises_exactly(
        ValueError, 'segment_reduce: segment_ids[1] is null. To skip nulls, pass mode="drop".'
    ):
        strew.segment_reduce(X, ids)
    assert_same(strew.segment_reduce(X, ids, mode="drop"), i64([4, 0, 9]))
    with raises_exactly(ValueError, "Segments: segment_ids[1] is null."):
        strew.Segments(ids)


@pytest.mark.parametrize("op", DROPPING.values(), ids=DROPPING)
def test_every_op_with_a_mode(op):
    assert_same(op(pa.array(IDS), mode="drop"), op([2, -1, 0, 2], mode="drop"))
    for mode in "raise", "wrap", "clip":
        with pytest.raises(ValueError, match=r"\[1\] is null"):
            op(pa.array(IDS), mode=mode)


@pytest.mark.parametrize(
    "ids",
    [
        pa.nulls(2),
        pa.nulls(2, pa.int8()).dictionary_encode(),
        pd.Categorical([None, None]),
        pd.Series([None, None]),
        pl.Series([None, None]),
    ],
    ids=type,
)
def test_only_nulls(ids):
    assert_same(strew.bincount(ids, 1, mode="drop"), i64([0]))


def test_ids_beside_a_null_are_not_rounded():
    big = 2**60 + 1
    for ids in pa.array([None, big]), pd.array([None, big]), pl.Series([None, big]):
        assert_same(as_indices("op", "ids", ids, "drop"), i64([-1, big]))


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series([0, None]),
        pd.Categorical(["a", None]),
        pa.array([0.0, None]),
        pl.Series([True, None]),
    ],
    ids=type,
)
def test_other_dtypes_never_become_ids(ids):
    with pytest.raises(TypeError, match="must be integers"):
        strew.bincount(ids, mode="drop")


COLUMNS = {"row": [0, 1, 1], "column": [1, None, 0]}
PAIRS = [[0, 1], [1, None], [1, 0]]


@pytest.mark.parametrize(
    "indices",
    [
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        pa.array(PAIRS, pa.list_(pa.int8(), 2)),
        pd.DataFrame(COLUMNS).astype({"row": "uint64", "column": "Int8"}),
        pd.MultiIndex.from_frame(pd.DataFrame(COLUMNS, dtype="Int64")),
        pd.Series(PAIRS),
        pl.DataFrame(COLUMNS),
        pl.Series(PAIRS),
    ],
    ids=type,
)
def test_coordinates(indices):
    with pytest.raises(ValueError, match=r"indices\[1, 1\] is null"):
        strew.scatter_nd(indices, 1, (2, 2))
    assert_same(strew.scatter_nd(indices, 1, (2, 2), mode="drop"), i64([[0, 1], [1, 0]]))


def test_list_columns_as_arrays():
    vectors = pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int64(), 2))
    assert_same(strew.segment_reduce(vectors.drop_null(), [0, 0]), i64([[4, 6]]))
    assert_same(strew.gather_nd(np.eye(5) + 1, vectors, mode="drop"), np.array([1.0, 0, 1]))
    with pytest.raises(ValueError, match=r"not rectangular: row 1 .*Ragged\.from_arrow"):
        strew.gather(pa.array([[1, 2], [3]]), [0])


WORDS = ["b", "é", "b", ""]
STRING_COLUMNS = {
    "sliced": lambda words: pa.array([None, *words])[1:],
    "large": lambda words: pa.chunked_array([words[:1], words[1:]], pa.large_string()),
    "view": lambda words: pa.array(words, pa.string_view()),
    "dictionary": lambda words: pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (words[:1], words[1:])]
    ),
    "pandas": pd.Series,
    "pandas objects": lambda words: pd.Series(words, dtype=object),
    "pandas python": lambda words: pd.array(words, "string[python]"),
    "categorical": pd.Categorical,
    "polars": pl.Series,
    "polars categorical": lambda words: pl.Series(words, dtype=pl.Categorical),
    "polars enum": lambda words: pl.Series(words, dtype=pl.Enum(["", "é", "b"])),
}


@pytest.mark.parametrize("make", STRING_COLUMNS.values(), ids=STRING_COLUMNS)
def test_strings(make):
    values, inverse = strew.unique(make(WORDS))
    assert (values.tolist(), inverse.tolist()) == (["b", "é", ""], [0, 1, 0, 2])
    assert strew.lookup(make(WORDS), ["", "b"]).tolist() == [1, -1, 1, 0]
    with raises_exactly(ValueError, "unique: x[2] is null. Fill or remove nulls first."):
        strew.unique(make(["b", "é", None]))


@pytest.mark.parametrize("make", [pa.array, pd.array, pl.Series])
def test_null_data_is_refused_in_any_mode(make):
    with pytest.raises(ValueError, match=r"data\[1\] is null"):
        strew.segment_reduce(make([1.5, None]), [0, 0], mode="drop")


def test_data_keeps_its_dtype():
    columns = pa.array([1], pa.int8()), pd.array([1], "Int8"), pl.Series([1], dtype=pl.Int8)
    for data in *columns, pa.chunked_array(columns[:1]).dictionary_encode():
        assert_same(strew.gather(data, [0]), np.ones(1, np.int8))
    assert_same(strew.gather(pa.chunked_array([], pa.int8()), []), np.ones(0, np.int8))
    assert_same(strew.gather([5, 3], pa.scalar(1)), i64(3))


@pytest.mark.parametrize("make", [pd.Series, pa.array, pl.Series])
def test_times_with_a_zone_are_read_in_utc(make):
    times = pd.Series(pd.to_datetime(["2020-01-01T02:00+02:00"])).dt.as_unit("us")
    column = make(times.dt.tz_convert("Europe/Athens"))
    assert_same(strew.gather(column, [0]), np.array(["2020-01-01"], "M8[us]"))


def test_polars_strings_are_not_padded_or_cut():
    column = pl.Series(["a\0", "a"])
    assert strew.lookup(column, ["a", "a\0"]).tolist() == [1, 0]
    assert strew.unique(column)[0].dtype == object


@pytest.mark.parametrize("unit", ["M8[ns]", "M8[s]", "m8[us]"])
def test_equal_rows_that_hold_nat_are_one_group(unit):
    times = np.array(["NaT", 5, "NaT", "NaT"], object).astype(unit)
    frame = pd.DataFrame({"time": times, "word": ["a", "a", "a", "b"], "x": np.nan})
    for columns in ["time", "word"], ["time", "x", "word"], ["word", "time", "x"]:
        assert_same(strew.unique(frame[columns], axis=0)[1], i64([0, 1, 0, 2]))


@pytest.mark.parametrize(
    "missing",
    [
        lambda: pd.NaT,
        lambda: np.datetime64("NaT", "s"),
        lambda: np.timedelta64("NaT", "ns"),
        lambda: np.float32("nan"),
    ],
)
def test_nat_among_objects_equals_itself(missing):
    def objects(*items):
        return np.fromiter(items, object)

    x = objects(missing(), "a", missing(), np.datetime64(5, "s"), np.timedelta64(5, "s"))
    assert_same(strew.unique(x)[1], i64([0, 1, 0, 2, 3]))
    assert_same(strew.lookup(x, objects("a", missing())), i64([1, 0, 1, -1, -1]))
    for default in pd.NaT, objects(missing()).reshape(()):
        assert_same(strew.dense_to_sparse(x, default_value=default).indices, i64([[1], [3], [4]]))
    assert len(strew.dense_to_sparse(x).indices) == 5
