"""Numbers that NumPy would keep as objects, or round, on their way into an array."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import strew

from ..support import assert_same, i64, raises_exactly

ODD = 2**53 + 1  # The first integer that float64 rounds.


@pytest.mark.parametrize(
    "x",
    [
        np.array([0, 1], object),
        np.array([np.True_, False], object),
        pd.Series([0.0, 1.5], dtype=object),
        [Decimal(0), Decimal(1)],
        pa.array([Decimal(0), Decimal(1)]),
        pl.Series([Decimal(0), Decimal(1)]),
    ],
    ids=type,
)
def test_objects_that_are_numbers_do_not_pass_for_strings(x):
    for call in (
        lambda: strew.dense_to_sparse(x),
        lambda: strew.gather(x, [5], mode="drop"),
        lambda: strew.segment_reduce(x, [0, 0], 2, reduce="last"),
        lambda: strew.ragged_to_dense(x, [0, 0, 2]),
        lambda: strew.lookup(x, [0, 1]),
    ):
        with pytest.raises(TypeError, match=r"\[0\] is .*, but dtype object is for strings"):
            call()


def test_nulls_do_not_hide_numbers_and_stay_among_strings():
    with pytest.raises(TypeError, match=r"x\[2\] is 1.5"):
        strew.gather(np.array([None, np.nan, 1.5], object), [0])
    assert strew.gather(np.array([np.nan, None, "a"], object), [2, 1]).tolist() == ["a", None]


def test_numbers_are_not_cast_to_objects():
    with pytest.raises(ValueError, match=r"data\[0\] is 1, which object cannot hold"):
        strew.segment_reduce([1], [0], 2, reduce="last", dtype=object)
    words = np.array(["a"], object)
    with pytest.raises(ValueError, match="default_value is 0, which object cannot hold"):
        strew.sparse_to_dense([0], words, 2, 0)
    assert np.isnan(strew.sparse_to_dense([0], words, 2, np.nan)[1])


@pytest.mark.parametrize(
    "x",
    [
        [[0.5, ODD]],
        [[1j, np.int64(ODD)]],
        [[np.nan, np.array(ODD)]],
        [[1, 2**70]],
        pd.DataFrame({"a": [0.5], "b": [ODD]}),
        pa.table({"a": [0.5], "b": [ODD]}),
        pl.DataFrame({"a": [0.5], "b": [ODD]}),
        pl.Series([{"a": 0.5, "b": ODD}]),
        pd.Series([[0.5, ODD]]),
    ],
    ids=type,
)
def test_an_integer_beside_floats_is_not_rounded(x):
    with pytest.raises(ValueError, match=r"gather: x\[0, 1\] is \d+, but no integer dtype holds"):
        strew.gather(x, [0])


def test_dtype_settles_what_such_numbers_become():
    assert_same(strew.segment_reduce([ODD, 1.0], [0, 1], dtype="i8"), i64([ODD, 1]))
    assert_same(strew.segment_reduce([ODD, 0.5], [0, 1], dtype="f8"), np.array([2.0**53, 0.5]))
    assert_same(strew.scatter_nd([0, 0], np.array([1, 2], object), 1, dtype="i8"), i64([3]))


@pytest.mark.parametrize("x", [[1, 0.5], [2**60, 0.5], [1, 1e300], [1, np.inf], [1, 2.0]])
def test_a_list_that_floats_hold_is_floats(x):
    assert_same(strew.reshape(x, -1), np.array(x))


def test_signed_and_unsigned_integers_stay_integers():
    signed, unsigned = i64([-1]), np.uint64([ODD])
    for x in (
        [signed, unsigned],
        pd.DataFrame({"a": signed, "b": unsigned}),
        pd.Series([signed, unsigned]),
    ):
        assert_same(strew.reshape(x, -1), i64([-1, ODD]))
    assert_same(strew.reshape(range(2**63 - 1, 2**63 + 1), -1), np.uint64([2**63 - 1, 2**63]))


def test_numbers_do_not_become_strings_or_times():
    with pytest.raises(ValueError, match="but other entries are strings"):
        strew.gather([np.array(1), "a"], [0])
    for x in pd.Series([i64([1]), np.array(["a"])]), pa.table({"a": [1], "b": np.ones(1, "m8[s]")}):
        with pytest.raises(TypeError, match=r"x\[0, 0\] is 1, but dtype object is for strings"):
            strew.gather(x, [0])


@pytest.mark.parametrize("make", [pa.array, pd.array, pl.Series])
def test_a_null_of_a_column_inside_a_list_does_not_become_nan(make):
    with raises_exactly(ValueError, "gather: x[1][0] is null. Fill or remove nulls first."):
        strew.gather([[1, 2], make([None, 3])], [0])


def test_pandas_na_in_a_list_is_a_null():
    assert_same(strew.gather([5, 6], [1, pd.NA], mode="drop"), i64([6, 0]))
    with pytest.raises(ValueError, match=r"x\[1\] is null"):
        strew.gather([1, pd.NA], [0])


def test_plain_arrays_and_scalars_are_checked_too():
    ids, numbers = i64([0]), np.array([5], object)
    with pytest.raises(TypeError, match="dtype object is for strings"):
        strew.sparse_to_dense(ids, numbers, 2)
    with pytest.raises(TypeError, match="dtype object is for strings"):
        strew.scatter_nd(ids, numbers, 2, reduce="last")
    with pytest.raises(ValueError, match="no integer dtype holds"):
        strew.sparse_to_dense(ids, 2**70, 2)


def test_a_known_dtype_takes_such_numbers_exactly():
    assert_same(strew.scatter_update(i64([0, 0]), [0, 1], [ODD, 1.0]), i64([ODD, 1]))
    assert_same(strew.tensor([ODD, 1.0], "i8").numpy(), i64([ODD, 1]))
    assert_same(strew.tensor([10**30], "f8").numpy(), np.array([1e30]))
