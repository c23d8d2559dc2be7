import base64
import pickle
import warnings

import numpy as np
import pytest
import scipy.special

import strew

from ..support import assert_same, f32, i32, i64

statistic = pytest.mark.falls_back_on("webgl")


def test_segments_default_to_the_largest_id_plus_one(backend):
    assert_same(strew.segment_reduce(i32([1, 2, 3]), [2, 0, 2]), i64([2, 0, 4]))
    assert strew.segment_reduce(f32([]), []).shape == (0,)


def test_ids_cover_the_axes_from_axis_on(backend):
    data = np.arange(8, dtype=np.int32).reshape(2, 2, 2)
    assert_same(strew.segment_reduce(data, [[0, 1], [1, 1]]), i64([[0, 1], [12, 15]]))
    assert_same(strew.segment_reduce(data, [[0, 1], [1, 1]], axis=1), i64([[0, 6], [4, 18]]))
    assert_same(strew.segment_reduce(data, [0, 0], axis=-1), data.sum(-1, keepdims=True))


@statistic
def test_dropped_ids_do_not_count(backend):
    data, ids = f32([1, 100, 3, 100]), [0, -1, 0, 2]
    assert_same(strew.segment_reduce(data, ids, 2, reduce="mean", mode="drop"), f32([2, np.nan]))
    assert_same(strew.segment_reduce(data, ids, 2, reduce="count", mode="drop"), i64([2, 0]))


def test_count_has_the_shape_of_any_other_reduction_and_takes_any_data(backend):
    assert_same(
        strew.segment_reduce([["a", "b"]] * 2, [1, 1], reduce="count"), i64([[0, 0], [2, 2]])
    )


def test_special_values_stay_in_their_own_segment(backend):
    data, ids = f32([-np.inf, -np.inf, np.nan, 1, np.inf, 2, 3]), [0, 0, 1, 1, 2, 3, 3]
    assert_same(strew.segment_reduce(data, ids, reduce="max"), f32([-np.inf, np.nan, np.inf, 3]))
    assert_same(strew.segment_reduce(data, ids), f32([-np.inf, np.nan, np.inf, 5]), any_nan=True)


def test_the_error_names_num_segments(backend):
    with pytest.raises(IndexError, match=r"segment_ids\[1\] is 2, but num_segments is 2"):
        strew.segment_reduce(f32([1, 2]), [0, 2], 2)


@statistic
def test_positions_are_of_the_first_tie(backend):
    assert_same(strew.segment_reduce([4, 7, 7], [0, 0, 0], 2, reduce="argmax"), i64([1, -1]))
    data = np.array([2**64 - 2, 2**64 - 1, 2**64 - 1], np.uint64)
    assert_same(strew.segment_reduce(data, [0, 0, 1], reduce="argmax"), i64([1, 2]))
    assert_same(strew.segment_reduce([0.0, -0.0], [0, 0], reduce="argmin"), i64([0]))


@statistic
def test_std_is_stable_under_a_large_mean(backend):
    data = f32(5000 + 0.01 * (np.arange(3000) % 7))
    result = strew.segment_reduce(data, np.arange(3000) // 1000, reduce="std")
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, data.astype(float).reshape(3, -1).std(axis=1), rtol=1e-6)


@statistic
@pytest.mark.parametrize("level", [0.1, 1e15 + 0.25, 1e15j])
def test_var_does_not_drift_with_the_rounding_of_the_mean(backend, level):
    ids = np.arange(20_000) // 10_000
    steps = ids * (np.arange(20_000) % 2 * 2.0)
    result = strew.segment_reduce(level + steps, ids, reduce="var")
    assert result[0] == 0
    assert result[1] == pytest.approx(1, rel=1e-12)


@statistic
def test_logsumexp_at_the_extremes(backend):
    data = [1000, 1000, -np.inf, np.inf, 1, np.nan]
    result = strew.segment_reduce(data, [0, 0, 1, 2, 2, 3], 5, reduce="logsumexp")
    np.testing.assert_allclose(result, [1000 + np.log(2), -np.inf, np.inf, np.nan, -np.inf], 1e-15)


ORACLES = {
    **{name: getattr(np, name) for name in ("sum", "mean", "prod", "min", "max")},
    "first": lambda x: x[0],
    "last": lambda x: x[-1],
    "count": len,
    "var": lambda x: np.var(x, ddof=1),
    "std": lambda x: np.std(x, ddof=1),
    "logsumexp": scipy.special.logsumexp,
    "argmin": np.argmin,
    "argmax": np.argmax,
}


@statistic
@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize("reduce", ORACLES)
def test_each_reduction_against_a_loop(backend, reduce, skip_nan):
    rng = np.random.default_rng(3)
    data, ids = rng.normal(size=(2, 40, 3)), rng.integers(0, 12, 40)
    data[rng.random(data.shape) < 0.3] = np.nan
    expected = np.full((2, 13, 3), 7.0)
    for block, segment, column in np.ndindex(expected.shape):
        values = data[block, :, column]
        (chosen,) = np.nonzero((ids == segment) & ~(np.isnan(values) & skip_nan))
        if len(chosen):
            with warnings.catch_warnings(action="ignore"):
                answer = ORACLES[reduce](values[chosen])
            expected[block, segment, column] = chosen[answer] if "arg" in reduce else answer
    options = {"axis": 1, "default_value": 7, "skip_nan": skip_nan, "ddof": 1}
    result = strew.segment_reduce(data, ids, 13, reduce=reduce, **options)
    np.testing.assert_allclose(result, expected, rtol=1e-13)


@statistic
def test_the_variance_of_complex_numbers_is_real(backend):
    assert_same(strew.segment_reduce(np.complex64([1j, 2 - 1j]), [0, 0], reduce="var"), f32([2]))


@pytest.mark.parametrize("width", [1, 32])
@pytest.mark.parametrize("reduce", ["sum", pytest.param("mean", marks=statistic), "max", "first"])
def test_segments_give_the_same_bits_as_their_ids(backend, reduce, width):
    rng = np.random.default_rng(0)
    data, ids = f32(rng.normal(size=(500, width))), rng.integers(0, 40, 500)
    expected = strew.segment_reduce(data, ids, 50, reduce=reduce)
    segments = strew.Segments(ids, 50)
    ids[:] = -1  # It has its own copy.
    for grouped in segments, pickle.loads(pickle.dumps(segments)):
        assert_same(strew.segment_reduce(data, grouped, reduce=reduce), expected)


def test_segments_from_row_splits_keep_empty_rows(backend):
    segments = strew.Segments.from_row_splits([0, 0, 1, 1])
    assert_same(strew.segment_reduce(i32([5]), segments), i64([0, 5, 0]))


@pytest.mark.parametrize(
    ("ids", "where"), [([0, 3], "1"), ([-1, 0], "0"), ([[1, 0], [7, 0]], "1, 0")]
)
def test_segments_check_their_ids(ids, where):
    with pytest.raises(IndexError, match=rf"Segments: segment_ids\[{where}\] .* num_segments is 3"):
        strew.Segments(ids, 3)


def test_segments_refuse_floats_and_another_count():
    with pytest.raises(TypeError, match="must be integers"):
        strew.Segments([0.0], 1)
    with pytest.raises(ValueError, match="num_segments is 3, but the Segments has 2"):
        strew.segment_reduce([1], strew.Segments([1]), 3)


def test_a_pickled_segments_of_the_first_format_opens():
    stored = base64.b64decode(
        "gASVvAAAAAAAAACMDnN0cmV3Ll9waWNrbGVzlIwLc2VnbWVudHNfdjGUk5SMFm51bXB5Ll9jb3JlLm11bHRpYXJy"
        "YXmUjAxfcmVjb25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRhcnJheZSTlEsAhZRDAWKUh5RSlChLAUsDhZRoBowFZHR5"
        "cGWUk5SMAmk0lImIh5RSlChLA4wBPJROTk5K/////0r/////SwB0lGKJQwwBAAAAAAAAAAEAAACUdJRiSwOGlFKU"
        "Lg=="
    )
    assert strew.segment_reduce([1, 2, 3], pickle.loads(stored)).tolist() == [2, 4, 0]


@statistic
@pytest.mark.parametrize("dtype", ["M8[D]", "m8[ns]"])
def test_skip_nan_leaves_out_nat(backend, dtype):
    data, ids = np.array(["NaT", 3, 5, "NaT", "NaT"], dtype), [0, 0, 0, 0, 1]
    for reduce, want in ("first", [3, "NaT"]), ("last", [5, "NaT"]):
        got = strew.segment_reduce(data, ids, reduce=reduce, skip_nan=True)
        assert_same(got, np.array(want, dtype))
    assert strew.segment_reduce(data, ids, reduce="count", skip_nan=True).tolist() == [2, 0]


@pytest.mark.falls_back_on("cpu", "wasm", "webgl")
@pytest.mark.parametrize("null", [None, np.nan])
@pytest.mark.parametrize("boxed", [False, True])
def test_skip_nan_leaves_out_the_nulls_among_strings(backend, null, boxed):
    dtype = object if boxed else np.dtypes.StringDType(na_object=null)
    data, ids = np.array([null, "a", "b", null, null], dtype), [0, 0, 0, 0, 1]
    for reduce, want in ("first", ["a", ""]), ("last", ["b", ""]), ("count", [2, 0]):
        (got,) = strew.segment_reduce(data, ids, reduce=[reduce], skip_nan=True, default_value="")
        assert got.tolist() == want
