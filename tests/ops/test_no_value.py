"""A result that has no value is NaN or NaT, or else the call asks for `default_value`."""

import ml_dtypes
import numpy as np
import pytest

import strew

from ..support import assert_same, i64, raises_exactly

pytestmark = pytest.mark.falls_back_on("webgl")
nan = np.nan
ADVICE = "has no value, and int64 has no NaN to show that. Pass default_value."


@pytest.mark.parametrize(
    "reduce", ["mean", "min", "max", "first", "last", "var", "median", "most_frequent", "skew"]
)
def test_an_empty_or_skipped_segment_is_nan(backend, reduce):
    got = strew.segment_reduce([nan, 1, 2], [0, 2, 2], reduce=reduce, skip_nan=True)
    assert np.isnan(got).tolist() == [True, True, False]


def test_identities_are_kept(backend):
    names = "sum", "prod", "count", "argmax", "logsumexp", "any", "all", "nunique", "mean"
    got = strew.segment_reduce([1.0], [1], reduce=names, default_value=9)
    assert [x[0] for x in got] == [0, 1, 0, -1, -np.inf, False, True, 0, 9]


def test_times_have_nat_and_float8_has_nan(backend):
    assert np.isnat(
        strew.segment_reduce(np.array(["NaT"], "M8[s]"), [0], reduce="max", skip_nan=True)
    )
    small = np.ones(1, ml_dtypes.float8_e4m3fn)
    assert np.isnan(strew.segment_reduce(small, [1], reduce="last").astype("f4")).tolist() == [1, 0]


def test_weights_that_sum_to_zero(backend):
    assert np.isnan(strew.segment_reduce([1, 2], [0, 0], reduce="mean", weights=[1, -1]))


@pytest.mark.parametrize("reduce", ["min", "max", "first", "last", "most_frequent"])
def test_integers_ask_for_a_default_only_if_one_is_needed(backend, reduce):
    extremes, out = i64([-(2**63), 2**63 - 1]), i64([5, 5])
    for _ in range(8):  # Repeated calls take a short cut.
        assert_same(strew.segment_reduce(i64([1, 2]), i64([0, 1]), 2, reduce=reduce), i64([1, 2]))
    assert_same(strew.segment_reduce(extremes, i64([0, 1]), 2, reduce=reduce), extremes)
    for options in {}, {"out": out}:
        with raises_exactly(ValueError, f"segment_reduce: result[0] {ADVICE}"):
            strew.segment_reduce(extremes, i64([1, 1]), 2, reduce=reduce, **options)
    assert out.tolist() == [5, 5]


def test_a_dropped_entry_has_no_value(backend):
    groups = strew.Segments.from_keys(["a", None, "a"])
    x = np.array([1.0, 2, 3])
    assert_same(x / strew.gather(strew.segment_reduce(x, groups), groups), [0.25, nan, 0.75])
    assert_same(strew.segment_scan(x, groups), [1, nan, 4])
    assert strew.gather([7], groups.ids, mode="drop").tolist() == [7, 0, 7]
    with raises_exactly(ValueError, f"gather: indices[1] {ADVICE}"):
        strew.gather([7], groups)
    with raises_exactly(ValueError, f"segment_scan: result[1] {ADVICE}"):
        strew.segment_scan([1, 2, 3], groups)


def test_nothing_so_far_and_padding(backend):
    assert_same(strew.segment_scan([1.0, 2], [0, 0], reduce="max", exclusive=True), [nan, 1])
    assert_same(strew.segment_top_k([1.0], [0], k=2).values, [[1, nan]])
    assert strew.segment_top_k([1, 2], [0, 0], k=2).values.tolist() == [[2, 1]]
    with raises_exactly(ValueError, f"segment_top_k: values[0, 1] {ADVICE}"):
        strew.segment_top_k([1], [0], k=2)
