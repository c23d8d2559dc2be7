"""Every float sum goes in runs of 128, and so stays close to the exact one at any length."""

import math

import numpy as np
import pytest

import strew

from ..support import assert_same, cpu_setup, f32, sum_in_runs, sums_in_runs

LENGTHS = [127, 128, 129, 256, 257, 128**2 - 1, 128**2, 128**2 + 1, 128**2 + 129]
beyond_webgl = pytest.mark.falls_back_on("webgl")


def draw(pattern, width=None, dtype="f4"):
    """A cell of each length, among many that are short or empty."""
    rng = np.random.default_rng(0)
    ids = np.r_[np.repeat(np.arange(len(LENGTHS)) * 7, LENGTHS), rng.integers(100, 900, 3000)]
    ids = np.sort(ids) if pattern == "sorted" else rng.permutation(ids)
    return ids, (rng.random((len(ids), width) if width else len(ids)) + 100).astype(dtype)


@pytest.mark.parametrize("pattern", ["sorted", "shuffled"])
@pytest.mark.parametrize(("width", "cells"), [(None, 900), (None, 400_000), (3, 900), (20, 900)])
def test_a_scatter_follows_the_rule(backend, pattern, width, cells):
    ids, x = draw(pattern, width)
    want = sums_in_runs(ids, x, cells)
    assert_same(strew.scatter_nd(ids, x, want.shape), want)
    assert_same(strew.segment_reduce(x, strew.Segments(ids, cells)), want)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("shrink", [0, 8, 14])
@pytest.mark.parametrize("pattern", ["sorted", "shuffled"])
@pytest.mark.parametrize(("width", "dtype"), [(None, "f4"), (None, "f8"), (2, "c8"), (24, "f4")])
def test_every_division_among_threads_follows_it(threads, shrink, pattern, width, dtype):
    ids, x = draw(pattern, width, dtype)
    want = sums_in_runs(ids, x, 900)
    with cpu_setup(None, threads, shrink):
        assert_same(strew.segment_reduce(x, ids, 900), want)
        assert_same(strew.segment_reduce(x, ids, 900, reduce=["sum"])[0], want)
        assert_same(strew.sparse_segment_reduce(x, np.arange(len(x)), ids, 900), want)


def test_a_value_that_is_in_the_cell_is_the_first(backend):
    ids, x = draw("shuffled")
    own = np.linspace(1, 2, 900, dtype="f4")
    want = sums_in_runs(np.r_[np.arange(900), ids], np.r_[own, x], 900)
    assert_same(strew.scatter_update(own, ids, x, reduce="sum"), want)


def test_bags_and_counts_with_weights_follow_it(backend):
    ids, x = draw("shuffled")
    table, rows = f32([[0.1, 3], [0.7, 5]]), ids % 2
    want = sums_in_runs(ids, table[rows] * x[:, None], 900)
    assert_same(strew.sparse_segment_reduce(table, rows, ids, 900, weights=x), want)
    assert_same(strew.bincount(ids, 900, weights=x), sums_in_runs(ids, x, 900))


@beyond_webgl
def test_what_is_skipped_or_dropped_is_no_term(backend):
    ids, x = draw("shuffled", 2)
    x[::3, 0], ids[::5] = np.nan, -1
    got = strew.segment_reduce(x, ids, 900, skip_nan=True, mode="drop")
    for column, sums in zip(x.T, got.T, strict=True):
        kept = (ids >= 0) & ~np.isnan(column)
        assert_same(sums, sums_in_runs(ids[kept], column[kept], 900))


@beyond_webgl
def test_duplicate_entries_follow_it(backend):
    x = np.full(1000, 0.1, "f4")
    assert strew.sparse_coalesce(np.zeros((1000, 2), int), x, (1, 1)).values[0] == sum_in_runs(x)


@beyond_webgl
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-6), ("f8", 1e-14)])
def test_sums_are_near_the_exact_ones(backend, dtype, tolerance):
    x = np.random.default_rng(0).normal(288, 10, 300_000).astype(dtype)
    ids, exact = np.zeros(len(x), int), math.fsum(x.tolist())
    assert float(strew.segment_reduce(x, ids)[0]) == pytest.approx(exact, tolerance)
    running = strew.segment_scan(x, ids)
    np.testing.assert_allclose(running, np.cumsum(x, dtype=np.longdouble), tolerance)
    assert math.fsum(strew.segment_softmax(x / 100, ids).tolist()) == pytest.approx(1, tolerance)


@beyond_webgl
def test_payments_add_up_to_the_cent(backend):
    total = strew.segment_reduce(np.full(200_000, 123_456.78), np.zeros(200_000, int))
    assert round(total[0], 2) == 24_691_356_000


@beyond_webgl
@pytest.mark.parametrize("width", [1, 20])
def test_a_mean_is_rounded_once(backend, width):
    x = np.random.default_rng(0).uniform(5_400_010, 5_400_012, (3000, width)).astype("f4")
    for ids in np.zeros(3000, int), strew.Segments(np.arange(3000) % 1):
        assert_same(strew.segment_reduce(x, ids, reduce="mean")[0], f32(x.mean(0, "f8")))
    assert strew.segment_reduce(f32([3e38, 3e38]), [0, 0], reduce="mean")[0] == f32(3e38)


@beyond_webgl
@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_a_value_whose_weight_is_zero_takes_no_part(backend, bad):
    names = "sum", "mean", "var"
    got = strew.segment_reduce([bad, 1, 3], [0, 0, 0], reduce=names, weights=[0, 1, 1])
    assert np.ravel(got).tolist() == [4, 2, 1]
