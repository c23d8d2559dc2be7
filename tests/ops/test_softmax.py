import numpy as np
import pytest
import scipy.special

import strew

from ..support import assert_same, f32

pytestmark = pytest.mark.falls_back_on("webgl")


@pytest.mark.parametrize(("dtype", "spread"), [("f4", 1), ("f4", 40), ("f8", 1), ("f8", 300)])
def test_against_scipy(backend, dtype, spread):
    rng = np.random.default_rng(0)
    # Multiples of 1/64, so that subtracting the maximum is exact and only exp and log round.
    data = (np.round(rng.normal(1000, spread, (600, 5)) * 64) / 64).astype(dtype)
    ids = np.arange(600) % 60
    wide, info = data.astype(float).reshape(10, 60, 5), np.finfo(dtype)
    close = np.testing.assert_allclose
    expected = scipy.special.softmax(wide, axis=0).reshape(600, 5)
    close(strew.segment_softmax(data, ids), expected, 5 * info.eps, 2 * info.smallest_subnormal)
    expected = scipy.special.log_softmax(wide, axis=0).reshape(600, 5)
    close(strew.segment_softmax(data, ids, log=True), expected, 5 * info.eps, 5 * info.eps)


def test_infinities_and_nans_stay_in_their_own_segment(backend):
    data, ids = f32([-np.inf, -np.inf, -np.inf, 3, np.nan, 1]), [0, 0, 1, 1, 2, 2]
    assert_same(strew.segment_softmax(data, ids), f32([0, 0, 0, 1, np.nan, np.nan]), any_nan=True)
    expected = f32([-np.inf, -np.inf, -np.inf, 0, np.nan, np.nan])
    assert_same(strew.segment_softmax(data, ids, log=True), expected, any_nan=True)


def test_integers_give_float64(backend):
    assert_same(strew.segment_softmax([3, 3], strew.Segments([1, 1])), np.array([0.5, 0.5]))


def test_bad_ids_and_dtypes(backend):
    with pytest.raises(IndexError, match=r"segment_softmax: segment_ids\[0\] is -1"):
        strew.segment_softmax(f32([1]), [-1])
    with pytest.raises(TypeError, match="real numbers"):
        strew.segment_softmax([1j], [0])


@pytest.mark.parametrize("log", [False, True])
def test_a_dropped_entry_gives_nothing_and_changes_nothing(backend, log):
    data, ids = f32([1, np.nan, 2, np.inf, 5]), [0, -1, 0, 2, 1]
    kept = strew.segment_softmax(data[::2], ids[::2], log=log)
    want = np.insert(kept, [1, 2], -np.inf if log else 0)
    assert_same(strew.segment_softmax(data, ids, 2, log=log, mode="drop"), want)
    assert_same(strew.segment_softmax(data, ids, 0, log=log, mode="drop"), want[[1] * 5])
    with pytest.raises(IndexError, match=r'segment_ids\[1\] is -1.* pass mode="drop"'):
        strew.segment_softmax(data, ids, 2)


@pytest.mark.parametrize(("mode", "ids"), [("wrap", [-2, 3, 0, -1]), ("clip", [-2, 3, 0, 1])])
def test_along_an_axis_and_with_a_mode(backend, mode, ids):
    data = np.random.default_rng(0).normal(size=(2, 4, 3))
    want = scipy.special.softmax(data.reshape(2, 2, 2, 3), axis=1).reshape(data.shape)
    np.testing.assert_allclose(strew.segment_softmax(data, ids, 2, axis=-2, mode=mode), want)
