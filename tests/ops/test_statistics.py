"""`segment_reduce` with weights, missing values, times and several reductions at once."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import strew

from ..support import assert_same, i64

pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.falls_back_on("webgl")]
nan = np.nan


def test_weights_of_the_values_that_count_are_the_divisor():
    arguments = [nan, 2, 8], [0, 0, 0], 2
    options = {"weights": [5, 1, 3], "skip_nan": True, "default_value": -1}
    got = strew.segment_reduce(*arguments, reduce=("sum", "mean", "var", "std"), **options)
    assert np.array(got).tolist() == [[26, 0], [6.5, -1], [6.75, -1], [6.75**0.5, -1]]
    assert strew.segment_reduce(*arguments, reduce="var", ddof=1, **options)[0] == 9
    assert strew.segment_reduce(*arguments, reduce="mean", weights=[0, 1, 3])[0] == 6.5


@pytest.mark.parametrize("reduce", ["mean", "var", "std"])
def test_weights_that_sum_to_zero_give_the_default(reduce):
    got = strew.segment_reduce(
        [1.0, 2, 3, 4], [0, 0, 1, 1], reduce=reduce, weights=[0, 0, 1, -1], default_value=7
    )
    assert got.tolist() == [7, 7]


@pytest.mark.parametrize(
    ("data", "weights", "result"),
    [
        ("f4", "f8", "f4"),
        ("f2", "i8", "f2"),
        ("i1", "i4", "i8"),
        ("i8", "f4", "f8"),
        ("?", "u1", "u8"),
    ],
)
def test_the_dtype_of_a_weighted_sum(data, weights, result):
    got = strew.segment_reduce(np.ones(2, data), [0, 0], weights=np.array([100, 50], weights))
    assert_same(got, np.array([150], result))


@pytest.mark.parametrize("for_each_value", [False, True])
def test_a_weighted_cube_agrees_with_numpy(for_each_value):
    rng = np.random.default_rng(0)
    cube, regions = rng.normal(size=(11, 6, 7, 2)), rng.integers(0, 3, (6, 7))
    weights = rng.random(cube.shape if for_each_value else regions.shape)
    full = np.broadcast_to(weights if for_each_value else weights[..., None], cube.shape)
    sums, means = strew.segment_reduce(
        cube, regions, reduce=["sum", "mean"], axis=1, weights=weights
    )
    assert_same(sums, strew.segment_reduce(cube * full, regions, axis=1))
    for n in range(3):
        expected = np.average(cube[:, regions == n], 1, full[:, regions == n])
        np.testing.assert_allclose(means[:, n], expected, 1e-12)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"weights": [1, 1], "reduce": "max"}, ValueError, "weights go only with"),
        ({"weights": [1, 1], "reduce": ("sum", "count")}, ValueError, "weights go only with"),
        ({"weights": [1, 1, 1]}, ValueError, "weights has shape"),
        ({"weights": [1j, 1]}, TypeError, "must be real"),
        ({"weights": pa.array([1, None])}, ValueError, r"weights\[1\] is null"),
        ({"reduce": ("sum",), "out": np.zeros(1)}, ValueError, "out cannot take several"),
        ({"reduce": ("sum", "avg")}, ValueError, r"reduce\[1\] is 'avg'"),
        ({"reduce": ()}, ValueError, "reduce is"),
    ],
)
def test_refusals(options, error, words):
    with pytest.raises(error, match=words):
        strew.segment_reduce([1.0, 2.0], [0, 0], **options)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i1", "u8", "?"])
def test_several_reductions_are_one_kernel_with_the_bits_of_each(dtype):
    rng = np.random.default_rng(0)
    data, ids = (rng.random(9000) * 3).astype(dtype), rng.choice([0, 0, 0, 1, 3], 9000)
    names = "max", "sum", "argmin", "mean", "std", "count", "last", "prod", "logsumexp", "sum"
    with strew.profile() as profile:
        got = strew.segment_reduce(data, ids, reduce=names, default_value=0)
    assert len(profile.records) == 1
    assert got[1] is not got[-1]
    assert_same(
        got,
        tuple(strew.segment_reduce(data, ids, reduce=[name], default_value=0)[0] for name in names),
    )


HOLDERS = {
    "arrow": pa.array,
    "polars": pl.Series,
    "pandas": lambda values: pd.Series(values, dtype="Int64"),
    "masked": lambda values: np.ma.array(
        [v or 99 for v in values], mask=[v is None for v in values]
    ),
}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_nulls_are_skipped_and_the_dtype_and_positions_are_kept(holder):
    column, ids = holder([None, 2**60 + 1, 3, None]), [0, 0, 0, 1]
    got = strew.segment_reduce(
        column, ids, reduce=("max", "argmin", "count"), skip_nan=True, default_value=0
    )
    assert_same(got, (i64([2**60 + 1, 0]), i64([2, -1]), i64([2, 0])))
    assert strew.segment_reduce(holder([1, None, 3]), [0] * 3, reduce="mean", skip_nan=True) == 2
    weights = holder([1, None, 3])
    assert (
        strew.segment_reduce([2, 5, 6], [0] * 3, reduce="mean", weights=weights, skip_nan=True) == 5
    )
    assert strew.segment_reduce([1, 2, 4], holder([1, None, 1]), mode="drop").tolist() == [0, 5]
    with pytest.raises(ValueError, match=r"data\[0\] is (null|masked)"):
        strew.segment_reduce(column, ids)


def test_what_a_mask_hides_is_not_cast():
    data = np.ma.array([[1.0, nan], [1e30, 2]], mask=[[0, 1], [1, 0]])
    assert_same(strew.segment_reduce(data, [0, 0], skip_nan=True, dtype="i1"), np.int8([[1, 2]]))


@pytest.mark.falls_back_on("cpu", "wasm")
def test_null_strings_are_skipped():
    got = strew.segment_reduce(pa.array([None, "b", "c"]), [0] * 3, reduce="first", skip_nan=True)
    assert got.tolist() == ["b"]


@pytest.mark.parametrize("dtype", ["M8[D]", "m8[s]"])
def test_nat_behaves_as_nan_does(dtype):
    times, ids = np.array([5, 2, 7, "NaT", 2**63 - 1], dtype), [0, 0, 1, 1, 1]
    names = "min", "max", "argmin", "argmax"
    plain = np.array([2, "NaT"], dtype), np.array([5, "NaT"], dtype), i64([1, 3]), i64([0, 3])
    skipping = times[[1, 2]], times[[0, 4]], i64([1, 2]), i64([0, 4])
    for skip_nan, expected in (False, plain), (True, skipping):
        for name, result in zip(names, expected, strict=True):
            assert_same(strew.segment_reduce(times, ids, reduce=name, skip_nan=skip_nan), result)


def test_only_timedeltas_have_a_sum():
    spans = np.array([5, 2, 7, "NaT"], "m8[s]")
    assert_same(strew.segment_reduce(spans, [0, 0, 1, 1]), np.array([7, "NaT"], "m8[s]"))
    assert_same(strew.segment_reduce(spans, [0, 0, 1, 1], skip_nan=True), np.array([7, 7], "m8[s]"))
    with pytest.raises(TypeError, match='can only take "mean", "min", "max", "first" or "last"'):
        strew.segment_reduce(spans.view("M8[s]"), [0, 0, 1, 1])


@pytest.mark.parametrize("first", [1e9, 1e9 + 5, 1e9 + 1e4, 0.0])
def test_a_variance_is_accurate_however_far_out_the_first_value_lies(first):
    values = 1e9 + np.random.default_rng(0).normal(size=3000)
    values[0] = first
    exact = list(map(Fraction, values))
    mean = sum(exact) / len(exact)
    expected = float(sum((x - mean) ** 2 for x in exact) / len(exact))
    got = strew.segment_reduce(values, np.zeros(3000, int), reduce="var")
    assert abs(got[0] / expected - 1) < 2e-13


def test_a_variance_of_extreme_values():
    data = [1e200, -1e200, np.inf, 1, 1e308, 1e308, 3]
    got = strew.segment_reduce(data, [0, 0, 1, 1, 2, 2, 3], reduce="var")
    assert_same(got, np.array([np.inf, nan, 0, 0]), any_nan=True)


@given(rows=st.lists(st.tuples(st.none() | st.integers(0, 3), st.none() | st.integers(-99, 99))))
def test_columns_with_nulls_agree_with_pandas(rows):
    frame = pd.DataFrame(rows, columns=["key", "value"], dtype="Int64")
    names = "sum", "mean", "min", "max", "first", "last", "count", "var", "std"
    options = {"reduce": names, "skip_nan": True, "mode": "drop", "ddof": 1, "default_value": 0}
    got = strew.segment_reduce(frame.value, frame.key, 4, **options)
    expected = frame.dropna().groupby("key").value.agg(names).astype(float)
    for name, result in zip(names, got, strict=True):
        np.testing.assert_allclose(result, expected[name].reindex(range(4), fill_value=0), 1e-12)
