"""A segment of over 4,096 values is totalled in float64. The oracle here is exact arithmetic."""

import math

import numpy as np
import pytest

import strew

from ..support import BFLOAT16, assert_same, cpu_setup, instruction_sets

no_shader = pytest.mark.falls_back_on("webgl")
# Two segments on either side of the limit, a short one, an empty one and a much longer one.
LENGTHS = [4096, 4097, 3, 0, 30_000]


def draw(dtype, *piece):
    rng = np.random.default_rng(0)
    ids = rng.permutation(np.repeat(np.arange(len(LENGTHS)), LENGTHS))
    data = 100 + rng.random((len(ids), *piece))
    return (data * (1 + 2j) if np.dtype(dtype).kind == "c" else data).astype(dtype), ids


def exact_sum(values):
    values = np.asarray(values, complex)
    return complex(math.fsum(values.real), math.fsum(values.imag))


def assert_rounded_once(got, exact):
    """No value of that dtype is nearer, give or take float64's own error."""
    for part, want in (np.real(got), exact.real), (np.imag(got), exact.imag):
        spacing = 2.0 ** (math.frexp(want)[1] - 8) if got.dtype == BFLOAT16 else np.spacing(part)
        assert abs(float(part) - want) <= 0.50001 * abs(float(spacing))


@pytest.mark.parametrize("dtype", ["f4", "c8", "f2", BFLOAT16])
def test_a_long_mean_is_rounded_once(backend, dtype):
    data, ids = draw(dtype, 2)
    means = strew.segment_reduce(data, ids, reduce="mean", default_value=7)
    for segment in 1, 4:
        exact = exact_sum(data[ids == segment, 1]) / LENGTHS[segment]
        assert_rounded_once(means[segment, 1], exact)
    assert means[3].tolist() == [7, 7]


def test_shorter_means_and_all_sums_keep_the_bits_of_add_at(backend):
    data, ids = draw("f4")
    sums = np.zeros(5, "f4")
    np.add.at(sums, ids, data)
    assert_same(strew.segment_reduce(data, ids), sums)
    means = strew.segment_reduce(data, ids, reduce="mean")
    assert_same(means[[0, 2]], sums[[0, 2]] / np.float32([4096, 3]))


@pytest.mark.parametrize("name", ["cpu", "reference"])
def test_ten_million_equal_values_are_their_own_mean(name):
    data, ids = np.full(10**7, 288.15, "f4"), np.zeros(10**7, "u1")
    assert strew.segment_reduce(data, ids, 1, reduce="mean", backend=name) == data[0]


def test_every_op_that_takes_a_mean(backend):
    data, ids = draw("f4")
    want = strew.segment_reduce(data, ids, reduce="mean")
    zeros, options = np.zeros(5, "f4"), {"reduce": "mean", "include_self": False}
    assert_same(strew.scatter_nd(ids, data, (5,), reduce="mean"), want)
    assert_same(strew.scatter_nd(ids, data, (10**6,), reduce="mean")[:5], want)
    assert_same(strew.scatter_nd(ids, data.astype("f8"), 5, reduce="mean", dtype="f4"), want)
    assert_same(strew.sparse_to_dense(ids, data, (5,), reduce="mean"), want)
    assert_same(strew.scatter_update(zeros, ids, data, **options), want)
    assert_same(strew.scatter_along_axis(zeros, ids, data, 0, **options), want)
    assert_same(strew.sparse_segment_reduce(data, np.arange(len(ids)), ids, reduce="mean"), want)
    assert_same(strew.segment_reduce(np.stack([data] * 2), ids, axis=1, reduce="mean")[1], want)
    wide = np.repeat(data[:, None], 16, 1)
    assert_same(strew.segment_reduce(wide, strew.Segments(ids), reduce="mean")[:, 9], want)
    assert strew.scatter_nd(ids, data[0], (5,), reduce="mean")[4] == data[0]


@pytest.mark.parametrize("in_place", [False, True])
def test_the_value_in_x_counts_toward_the_length(backend, in_place):
    data, ids = draw("f4")
    x = np.full(5, 1e4, "f4")
    got = strew.scatter_update(x, ids, data, reduce="mean", out=x if in_place else None)
    for segment in 0, 4:
        exact = exact_sum([1e4, *data[ids == segment]]) / (LENGTHS[segment] + 1)
        assert_rounded_once(got[segment], exact)


@pytest.mark.parametrize("reduce", ["mean", "sqrtn"])
@pytest.mark.parametrize("weighted", [False, True])
def test_long_bags(backend, reduce, weighted):
    (table, _), (weights, ids) = draw("f4", 2, 3), draw("f4", 2)
    indices = np.arange(len(ids)) % 1000
    options = {"reduce": reduce, "weights": weights if weighted else None}
    got = strew.sparse_segment_reduce(table, indices, ids, **options)
    w = weights[ids == 4, 1].astype("f8") if weighted else np.ones(LENGTHS[4])
    divisor = math.fsum(w) if reduce == "mean" else math.sqrt(math.fsum(w * w))
    assert_rounded_once(got[4, 1, 2], exact_sum(table[indices[ids == 4], 1, 2] * w) / divisor)


@no_shader
def test_skipped_and_dropped_values_do_not_count(backend):
    data, ids = draw("f4")
    want = strew.segment_reduce(data, ids, reduce="mean")
    more, padded = np.append(data, np.float32([np.nan] * 2)), np.append(ids, [0, -1])
    options = {"reduce": "mean", "mode": "drop", "skip_nan": True}
    assert_same(strew.segment_reduce(more, padded, **options), want)
    coalesced = strew.sparse_coalesce(ids, data, (5,), reduce="mean")
    assert_same(coalesced.values, want[[0, 1, 2, 4]])


@no_shader
def test_a_long_softmax_and_logsumexp_do_not_drift(backend):
    logits, ids = np.random.default_rng(0).random(10**6, "f4"), np.zeros(10**6, "i4")
    total = math.fsum(np.exp(logits.astype("f8")))
    assert math.fsum(strew.segment_softmax(logits, ids)) == pytest.approx(1, abs=2e-7)
    logs = strew.segment_softmax(logits, ids, log=True)
    np.testing.assert_allclose(logs, logits.astype("f8") - math.log(total), 2e-7)
    assert_rounded_once(strew.segment_reduce(logits, ids, reduce="logsumexp")[0], math.log(total))


@pytest.mark.parametrize("dtype", ["f4", "c8", "f2"])
@pytest.mark.parametrize("piece", [(), (3,), (20,)])
@pytest.mark.parametrize("order", ["any", "sorted", "nearly sorted"])
def test_cpu_has_the_bits_of_reference_however_the_work_is_divided(dtype, piece, order):
    data, ids = draw(dtype, *piece)
    ids = ids * 300 if order == "any" else np.sort(ids) * 300
    ids[-7] = 0 if order == "nearly sorted" else ids[-7]
    rows, real = np.arange(len(ids)), data.real
    calls = [
        lambda: strew.segment_reduce(data, ids, reduce="mean", default_value=1),
        lambda: strew.segment_reduce(data, ids, reduce="mean", skip_nan=True),
        lambda: strew.segment_reduce(real, ids, reduce="logsumexp"),
        lambda: strew.segment_softmax(real, ids),
        lambda: strew.scatter_update(data[:1201], ids, data, reduce="mean"),
        lambda: strew.sparse_segment_reduce(data, rows, ids, reduce="mean"),
        lambda: strew.sparse_segment_reduce(data, rows, ids, reduce="sqrtn", weights=rows % 5),
    ]
    for call in calls:
        with strew.use_backend("reference"):
            want = call()
        for threads, shrink in (1, 0), (2, 7), (3, 11), (8, 16):
            with cpu_setup(instruction_sets()[-1], threads, shrink), strew.use_backend("cpu", True):
                assert_same(call(), want)
