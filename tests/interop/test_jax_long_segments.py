"""Under a trace, long float32 segments do not drift, with or without 64-bit numbers."""

import jax
import numpy as np
import pytest

import strew

N = 600_000
# Two long segments, a short one, an empty one and dropped entries, in ids that have a period.
IDS = np.where(np.arange(N) % 4 == 0, 3, 0).astype(np.int32)
IDS[1:300:2], IDS[2:20:4] = 1, 7


@pytest.fixture(params=[False, True], ids=["32 bits", "64 bits"])
def tolerance(request):
    with jax.enable_x64(request.param):
        yield 1e-6


@pytest.mark.parametrize("reduce", ["mean", "logsumexp", "var"])
def test_statistics(reduce, tolerance):
    def statistic(x, ids):
        return strew.segment_reduce(x, ids, 4, reduce=reduce, mode="drop")

    x = np.where(np.arange(N) % 7 == 0, 289.15, 288.15).astype(np.float32)
    got, want = np.asarray(jax.jit(statistic)(x, IDS)), statistic(x.astype(float), IDS)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got[[0, 2, 3]], want[[0, 2, 3]], tolerance)
    np.testing.assert_allclose(got[1], want[1], 1e-5)


@pytest.mark.parametrize("weights", [None, np.full(N, 0.3, np.float32)], ids=["plain", "weighted"])
def test_sqrtn(weights, tolerance):
    def pooled(table, ids):
        options = {"reduce": "sqrtn", "mode": "drop", "weights": weights}
        return strew.sparse_segment_reduce(table, ids * 0, ids, 4, **options)

    got = np.asarray(jax.jit(pooled)(np.float32([288.15]), IDS))
    np.testing.assert_allclose(got[[0, 3]], 288.15 * np.bincount(IDS)[[0, 3]] ** 0.5, tolerance)


def test_a_softmax_sums_to_one(tolerance):
    x = np.where(np.arange(N) % 7 == 0, 1, 0).astype(np.float32)
    shares = jax.jit(lambda x, ids: strew.segment_softmax(x, ids, 4, mode="drop"))(x, IDS)
    sums = np.bincount(IDS, np.asarray(shares, float))
    np.testing.assert_allclose(sums[[0, 3, 7]], [1, 1, 0], tolerance)
