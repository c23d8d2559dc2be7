"""Struct and extension columns give the same arrays from every library."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import strew

from ..support import assert_same, i64


def pandas_from_parquet(x):
    file = io.BytesIO()
    pq.write_table(pa.table({"x": x}), file)
    return pd.read_parquet(file).x


TYPED = {
    "array": lambda x: x,
    "sliced": lambda x: pa.concat_arrays([x[1:], x, x])[len(x) - 1 : 2 * len(x) - 1],
    "chunked": lambda x: pa.chunked_array([x[:1], x[:0], x[1:]]),
    "pandas on arrow": lambda x: pd.Series(pd.arrays.ArrowExtensionArray(x)),
    "polars": pl.from_arrow,
    "polars chunked": lambda x: pl.from_arrow(pa.chunked_array([x, x]), rechunk=False)[len(x) :],
}
EVERY = {**TYPED, "pandas objects": pandas_from_parquet}
ENCODED = {
    "dictionary": lambda x: pa.DictionaryArray.from_arrays(np.arange(len(x)), x),
    "run ends": lambda x: pa.RunEndEncodedArray.from_arrays(np.arange(len(x)) + 1, x),
}
typed = pytest.mark.parametrize("make", TYPED.values(), ids=TYPED)
every = pytest.mark.parametrize("make", EVERY.values(), ids=EVERY)
POINTS = pa.array([{"y": 1, "x": 0.5}, {"y": 2, "x": np.nan}, {"y": 3, "x": 4.0}])
POINTS = POINTS.cast(pa.struct([("y", pa.int64()), ("x", pa.float64())]))
COORDINATES = np.array([[1, 0.5], [2, np.nan], [3, 4]])


def read(column):
    return strew.gather(column, np.arange(len(column)))


def in_lists(x):
    return pa.ListArray.from_arrays([0, 1, None, len(x)], x)


@every
def test_a_struct_of_numbers_is_a_last_axis(make):
    assert_same(read(make(POINTS)), COORDINATES, any_nan=True)
    values, splits = strew.Ragged.from_arrow(make(pa.ListArray.from_arrays([0, 2, 2, 3], POINTS)))
    assert_same(values, COORDINATES, any_nan=True)
    assert_same(splits, i64([0, 2, 2, 3]))
    pairs = make(pa.ListArray.from_arrays([0, 1, 2, 3], POINTS))
    assert_same(read(pairs), COORDINATES[:, None], any_nan=True)


@typed
def test_a_null_struct_or_field_is_dropped_as_an_index(make):
    pairs = make(pa.array([{"i": 0, "j": 1}, None, {"i": 1, "j": None}, {"i": 1, "j": 0}]))
    assert_same(strew.scatter_nd(pairs, 1, (2, 2), mode="drop"), i64([[0, 1], [1, 0]]))


@every
def test_a_null_struct_or_field_is_named(make):
    point = {"x": 0.0, "y": 1.0}
    with pytest.raises(ValueError, match=r"\[1, 0\] is null"):
        read(make(pa.array([point, None])))
    with pytest.raises(ValueError, match=r"a\[1\]\[0\]\[1\] is null"):
        strew.Ragged.from_arrow(make(pa.array([[point], [{"x": 0.0, "y": None}]])))


@every
@pytest.mark.parametrize("field", ["a", [1], {"z": 1}, pd.Timestamp(0), pd.Timedelta(0)], ids=type)
def test_other_structs_are_refused(make, field):
    structs = pa.array([{"x": 1, "y": field}] * 2)
    with pytest.raises(TypeError, match="field 'y' is not a number"):
        read(make(structs))
    with pytest.raises(TypeError, match="field 'y' is not a number"):
        strew.Ragged.from_arrow(make(in_lists(structs)))


def test_dicts_are_read_by_key_and_must_have_the_same_keys():
    assert_same(read(pd.Series([{"b": 1, "a": 2}, {"a": 3, "b": 4}])), i64([[1, 2], [4, 3]]))
    with pytest.raises(TypeError, match=r"fields \['a'\], but also"):
        read(pd.Series([{"a": 1}, {"a": 1, "b": 2}]))


STORED = np.arange(72).reshape(3, 2, 3, 4)


def tensors(permutation, mask=None):
    kind = pa.fixed_shape_tensor(pa.int64(), STORED.shape[1:], permutation=permutation)
    flat = pa.FixedSizeListArray.from_arrays(STORED.ravel(), 24, mask=mask)
    return pa.ExtensionArray.from_storage(kind, flat)


@typed
@pytest.mark.parametrize("permutation", [None, [2, 0, 1], [0, 2, 1]])
def test_tensors_have_their_logical_shape(make, permutation):
    want = np.stack([tensor.transpose(permutation or [0, 1, 2]) for tensor in STORED])
    assert_same(read(make(tensors(permutation))), want)
    assert_same(strew.Ragged.from_arrow(make(in_lists(tensors(permutation)))).values, want)
    holed = make(tensors(permutation, pa.array([False, True, False])))
    values, splits = strew.Ragged.from_arrow(holed)
    assert_same(values, np.concatenate(want[::2]))
    assert_same(splits, i64([0, 1, 1, 2]) * want.shape[1])
    with pytest.raises(ValueError, match=r"\[1, 0, 0, 0\] is null"):
        read(holed)


FLAGS = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 1, -2], pa.int8()))


@typed
def test_bool8_is_bools(make):
    want = np.array([False, True, True])
    assert_same(read(make(FLAGS)), want)
    assert_same(strew.Ragged.from_arrow(make(in_lists(FLAGS))).values, want)
    assert_same(read(make(pa.StructArray.from_arrays([FLAGS], ["on"]))), want[:, None])


def opaque(x):
    return pa.ExtensionArray.from_storage(pa.opaque(x.type, "unit", "maker"), x)


@typed
def test_other_extensions_are_their_storage(make):
    numbers = opaque(pa.array([2, None, 0]))
    assert_same(strew.bincount(make(numbers), mode="drop"), i64([1, 0, 1]))
    assert_same(read(make(opaque(POINTS))), COORDINATES, any_nan=True)
    rows = opaque(pa.LargeListArray.from_arrays([0, 2, 2, 3], opaque(pa.array([5, 6, 7]))))
    assert strew.Ragged.from_arrow(make(rows)).to_lists() == [[5, 6], [], [7]]


@pytest.mark.parametrize(
    "x", [POINTS, FLAGS, tensors([2, 0, 1])], ids=["struct", "bool8", "tensor"]
)
def test_scalars_tables_and_encodings(x):
    want = read(x)
    for make in ENCODED.values():
        assert_same(read(make(x)[1:]), want[1:], any_nan=True)
    assert_same(read(pa.table({"a": x, "b": x})), np.stack([want, want], 1), any_nan=True)
    assert_same(strew.tensor(x[2]).numpy(), want[2, ...])
    assert_same(read(pa.chunked_array([], x.type)), want[:0])


def test_a_table_of_unlike_columns_is_refused():
    with pytest.raises(ValueError, match=r"columns of shapes \(3,\) and \(3, 2\)"):
        read(pa.table({"a": POINTS, "b": FLAGS}))
