"""Where floats in a shader would round."""

import numpy as np
import pytest

import strew
from strew._backends.webgl.indexing import cell_ids
from strew._backends.webgl.numbers import convert, type_of
from strew._base import dtypes
from strew._base.indexing import Indexing

from ...support import BFLOAT16, FLOATS, INTEGERS, assert_same, f32, i32


def noise(count, dtype, seed=0):
    """Random bits, with runs of zeros and ones so that ties and short numbers are common."""
    rng = np.random.default_rng(seed)
    data = rng.integers(0, 256, count * dtype.itemsize, np.uint8)
    plain = rng.choice(np.uint8([0, 0, 128, 255]), len(data))
    return np.where(rng.random(len(data)) < 0.4, plain, data).view(dtype)


@pytest.mark.parametrize("reduce", ["sum", "min", "max", "first", "last"])
def test_large_int32_survive(gl, reduce):
    values = i32([16777217, 2147483647, -2147483648])
    assert_same(strew.scatter_nd([0, 1, 2], values, (3,), reduce=reduce), values)


@pytest.mark.parametrize("default", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max", "last"])
def test_a_default_leaves_the_values_exact(gl, reduce, default):
    result = strew.sparse_to_dense([1], f32([0.1]), (2,), default, reduce=reduce)
    assert_same(result, f32([default, 0.1]))


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "last"])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_nan_default_keeps_its_bits(gl, reduce, dtype):
    for nan in np.array([np.nan, -np.nan], dtype):
        result = strew.scatter_nd([1], np.ones(1, dtype), (2,), reduce=reduce, default_value=nan)
        assert result.tobytes() == np.array([nan, 1], dtype).tobytes()


@pytest.mark.parametrize("target", FLOATS, ids=str)
@pytest.mark.parametrize("source", INTEGERS + FLOATS, ids=str)
def test_casts_round_as_numpy_does(gl, source, target):
    x = noise(50_000, source)
    with np.errstate(invalid="ignore"):
        expected = dtypes.convert(x, target)
    assert_same(gl.download(gl.run(convert, gl.upload(x), target)), expected, any_nan=True)


@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)
def test_division_is_correctly_rounded(gl, dtype):
    a, b = noise(200_000, dtype, 1), noise(200_000, dtype, 2)
    inputs = {"totals": gl.upload(a), "divisors": gl.upload(b), "width": 1, "type": type_of(dtype)}
    got = gl.download(gl.run(lambda on: on.map("divide", len(a), dtype, **inputs)))
    with np.errstate(all="ignore"):
        assert_same(got, np.where(b == 0, 0, a / b), any_nan=True)


@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)
def test_square_roots_are_correctly_rounded(gl, dtype):
    x = np.abs(np.concatenate([noise(100_000, dtype), np.arange(5000, dtype=dtype)]))
    inputs = {"x": gl.upload(x), "type": type_of(dtype)}
    got = gl.download(gl.run(lambda on: on.map("root", len(x), dtype, **inputs)))
    with np.errstate(invalid="ignore"):
        assert_same(got, np.sqrt(x), any_nan=True)


def test_counts_pass_2_to_the_24(gl):
    assert strew.bincount(np.zeros(2**24 + 3, np.uint8), 2).tolist() == [2**24 + 3, 0]


@pytest.mark.parametrize("reduce", ["min", "max"])
@pytest.mark.parametrize("dtype", [np.dtype("f2"), BFLOAT16, "f4", "f8", "i8", "u8"], ids=str)
def test_extremes_see_every_bit(gl, dtype, reduce):
    values = noise(30_000, np.dtype(dtype))
    arguments = np.arange(30_000) // 3, values, (10_000,)
    with np.errstate(invalid="ignore"):
        expected = strew.scatter_nd(*arguments, reduce=reduce, backend="reference")
    assert_same(strew.scatter_nd(*arguments, reduce=reduce), expected)


@pytest.mark.parametrize("size", [3, 1000, 2**31 - 1])
@pytest.mark.parametrize("dtype", ["i8", "u8", "i4", "i1"])
def test_wrap_takes_the_remainder_of_all_64_bits(gl, dtype, size):
    x = noise(5000, np.dtype(dtype))
    indexing = Indexing.of(x, mode="wrap", dims=(size,), group=x.size, bound="size")
    ids = gl.download(gl.run(cell_ids, indexing, gl.upload(x)))
    assert ids.tolist() == [value % size for value in x.tolist()]


def test_a_wide_row_reaches_each_of_its_cells_once(gl):
    for width in 5, 255, 256, 1001:
        cells = 40_000 // width
        result = strew.scatter_nd(np.arange(0, cells, 3), np.float32(1), (cells, width))
        assert_same(result, np.tile(f32(np.arange(cells) % 3 == 0)[:, None], width))


def test_cells_past_2_to_the_24(gl):
    size = 2**24 + 10
    ids = np.array([2**24 + 1, 2**24 + 3, size - 1, 2**24 + 1])
    for reduce, first in ("sum", 5), ("last", 4):
        result = strew.scatter_nd(ids, f32([1, 2, 3, 4]), (size,), reduce=reduce)
        assert np.flatnonzero(result).tolist() == ids[:3].tolist()
        assert result[ids[:3]].tolist() == [first, 2, 3]
    strew.trim()


@pytest.mark.falls_back_on("webgl")
@pytest.mark.parametrize(
    ("values", "options", "reason"),
    [
        (["a"], {"reduce": "last"}, "strings do not fit in textures"),
        ([1.5], {}, "GL cannot add in float64"),
        (f32([2]), {"reduce": "prod"}, "GL's blending cannot multiply exactly"),
        ([2**60], {"reduce": "mean"}, "may round"),
    ],
)
def test_a_fallback_is_recorded_with_its_reason(gl, values, options, reason):
    with strew.profile() as p:
        result = strew.scatter_nd([0], strew.tensor(values), (1,), **options)
    assert reason in p.records[0].fallback
    assert result.backend == "webgl"
    assert result.numpy().tolist() == np.array(values).tolist()


@pytest.mark.falls_back_on("webgl")
def test_an_empty_result_may_have_any_axis(gl):
    assert strew.scatter_nd([2**35], f32([[]]), (2**36, 0)).shape == (2**36, 0)
    with pytest.raises(IndexError):
        strew.scatter_nd([2**36], f32([[]]), (2**36, 0))


def test_any_byte_but_zero_is_true(gl):
    mask, ids = np.uint8([2, 128, 0, 255]).view(bool), [0, 0, 1, 2]
    for reduce in "sum", "prod", "min", "max":
        assert_same(strew.scatter_nd(ids, mask, (3,), reduce=reduce), np.array([True, False, True]))
    assert_same(strew.scatter_nd(ids, mask, (3,), reduce="mean"), np.array([1.0, 0.0, 1.0]))
    assert_same(strew.scatter_nd(ids, mask, (3,), dtype="i4"), i32([2, 0, 1]))
    weighted = strew.sparse_segment_reduce(
        mask, [0, 1, 2, 3], [0, 1, 2, 3], weights=mask[[1, 0, 3, 2]]
    )
    assert_same(weighted, np.array([True, True, False, False]))
