import numpy as np
import pandas as pd
import pytest

import strew

from ..support import FLOATS, STRINGS, assert_same, f32, i64

pytestmark = pytest.mark.falls_back_on("webgl")


def test_values_come_in_order_of_first_appearance(backend):
    result = strew.unique([7, 3, 7, 1], return_index=True, return_counts=True)
    assert_same(result, (i64([7, 3, 1]), i64([0, 1, 0, 2]), i64([0, 1, 3]), i64([2, 1, 1])))


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("c8"), np.dtype("c16")], ids=str)
def test_nans_are_one_value_and_so_are_zeros(backend, dtype):
    x = np.array([-0.0, np.nan, 0.0, -np.nan, np.inf]).astype(dtype)
    assert_same(strew.unique(x), (x[[0, 1, 4]], i64([0, 1, 0, 1, 2])))


@pytest.mark.parametrize("distinct", [10, 5000, 10**9])
def test_many_values_match_pandas(backend, distinct):
    x = np.random.default_rng(0).integers(0, distinct, 200_000) << 20
    assert_same(strew.unique(x), pd.factorize(x)[::-1])


def test_slices_along_an_axis(backend):
    x = i64([[1, 2, 1, 1], [3, 3, 3, 4]])
    assert_same(strew.unique(x, axis=1), (x[:, [0, 1, 3]], i64([0, 1, 0, 2])))
    assert_same(strew.unique(x[:0], axis=1), (x[:0, :1], i64([0] * 4)))


@pytest.mark.parametrize("dtype", STRINGS, ids=str)
def test_strings(backend, dtype):
    x = np.array(["b", "", "b", "ab"], dtype)
    assert_same(strew.unique(x), (x[[0, 1, 3]], i64([0, 1, 0, 2])))
    assert_same(strew.lookup(x, ["ab", "bb", "b"]), i64([2, -1, 2, 0]))


def test_lookup_gives_the_first_position_or_the_default(backend):
    assert_same(strew.lookup([[5, 9], [4, 5]], [4, 5, 4], default_value=3), i64([[1, 3], [0, 1]]))
    assert_same(strew.lookup([5], [], default_value=None), i64([-1]))
    assert_same(strew.lookup(f32([np.nan, -0.0]), [0, np.nan]), i64([1, 0]))


def test_lookup_across_dtypes_needs_exact_equality(backend):
    assert_same(strew.lookup(np.uint8([44, 255, 1]), [300, -1, 1.5, 1]), i64([-1, -1, 3]))
    assert_same(strew.lookup(f32([2**24]), [2**24 + 1, 2**24]), i64([1]))
    assert_same(strew.lookup([-1], np.array([2**64 - 1], np.uint64)), i64([-1]))
    days = np.array(["2020-01-01"], "M8[D]")
    assert_same(strew.lookup(days, np.array(["2020-01-01T12", "2020-01-01T00"], "M8[h]")), i64([1]))


def test_lookup_refuses_what_could_never_match():
    with pytest.raises(TypeError, match="can never equal"):
        strew.lookup(["1"], [1])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "m8[s]"])
@pytest.mark.parametrize("columns", [1, 2, 3, 7])
def test_integer_rows_of_any_range_match_numpy(backend, dtype, columns):
    rng, limits = np.random.default_rng(0), np.iinfo("i8" if dtype[0] == "m" else dtype)
    for low, high in (0, 3), (limits.min, limits.min + 90), (limits.max - 11, limits.max):
        x = rng.integers(low, high, (3000, columns), limits.dtype, endpoint=True)
        for last in x[0], limits.max, limits.min:  # An outlier that the first rows do not show.
            x[-1] = last
            _, first, inverse = np.unique(x, True, True, axis=0)
            order, rows = np.argsort(first), x.view(dtype)
            expected = rows[first[order]], np.argsort(order)[inverse.ravel()]
            assert_same(strew.unique(rows, axis=0), expected)
        assert_same(strew.unique(rows.T, axis=1)[1], expected[1])
