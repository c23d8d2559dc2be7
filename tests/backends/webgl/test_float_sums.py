"""Float sums, which go in runs of 128."""

import math

import numpy as np
import pytest

import strew

from ...support import assert_same

RUN = 128
LENGTHS = [1, RUN - 1, RUN, RUN + 1, 2 * RUN, 2 * RUN + 1, RUN**2 - 1, RUN**2, RUN**2 + 1]


def sum_in_runs(rows):
    """The rule, for the values of one cell. `cumsum` adds one value at a time."""
    while len(rows) > 1:
        rows = np.stack([rows[at : at + RUN].cumsum(0)[-1] for at in range(0, len(rows), RUN)])
    return rows[0]


def sums(ids, values, cells):
    result = np.zeros((cells, *values.shape[1:]), values.dtype)
    for cell in np.unique(ids[ids >= 0]):
        result[cell] = sum_in_runs(values[ids == cell])
    return result


def noise(shape, dtype="f4"):
    real, imaginary = 288 + np.random.default_rng(0).normal(size=(2, *shape)) * 100
    return (real + 1j * imaginary if dtype == "c8" else real).astype(dtype)


def make_ids(kind):
    rng = np.random.default_rng(0)
    if kind == "skewed":
        return rng.zipf(1.3, 40_000) % 1000
    if kind == "hot":
        return np.where(rng.random(40_000) < 0.9, 7, rng.integers(-1, 1000, 40_000))
    ids = np.repeat(np.arange(len(LENGTHS)) * 3, LENGTHS)
    return ids if kind == "sorted" else rng.permutation(np.append(ids, [-1] * 500))


def most_read(reads):
    return max((data.nbytes for _, _, data in reads), default=0)


@pytest.mark.parametrize("kind", ["sorted", "shuffled", "skewed", "hot"])
@pytest.mark.parametrize(("cells", "width"), [(1000, 1), (1000, 5), (100_000, 1)])
def test_sums_follow_the_rule_and_stay_on_the_device(gl, calls, kind, cells, width):
    ids = make_ids(kind)
    values = noise((len(ids), width))
    reads = calls("read")
    result = strew.scatter_nd(strew.tensor(ids), strew.tensor(values), (cells, width), mode="drop")
    assert most_read(reads) == 4
    assert_same(result, sums(ids, values, cells))
    exact = [math.fsum(values[ids == cell, 0].tolist()) for cell in range(30)]
    np.testing.assert_allclose(result.numpy()[:30, 0], exact, rtol=1e-6)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_one_cell_that_takes_every_update(gl, length, dtype):
    ids, values = np.ones(length, int), noise((length,), dtype)
    assert_same(strew.scatter_nd(ids, values, (2,)), sums(ids, values, 2))


def test_the_runs_are_found_only_if_a_cell_is_long(gl, calls):
    draws = calls("draw")
    for length in RUN, RUN + 1:
        ids = np.repeat([0, 1, -1], [9, length, 5000])
        strew.scatter_nd(ids, np.float32(1), (3,), mode="drop")
        assert any(d.variant.fragment == "split_groups" for (d,) in draws) == (length > RUN)


@pytest.mark.parametrize("length", [RUN - 1, RUN, 2 * RUN - 1, 2 * RUN, RUN**2 - 1, RUN**2])
@pytest.mark.parametrize(("rows", "packed"), [(3, False), (3, True), (600_000, False)])
def test_a_value_that_is_in_the_cell_is_its_first(gl, calls, length, rows, packed):
    ids, values, x = np.ones(length, int), noise((length, 2)), noise((rows, 2)) * 1000
    target = strew.tensor(x, packed=packed)
    draws = calls("draw")
    strew.scatter_update(target, ids, values, reduce="sum", out=target)
    covered = [np.prod(d.target.size) for (d,) in draws if d.variant.vertex == "cover"]
    assert max(covered) < 40_000
    x[1] = sum_in_runs(np.concatenate([x[1:2], values]))
    assert_same(target, x)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize("length", [RUN - 1, RUN, RUN**2])
def test_negative_zeros_stay_negative_only_on_top_of_one(gl, length, dtype):
    ids, zero = np.zeros(length + 1, int), -np.zeros(1, dtype)
    assert_same(strew.scatter_update(zero, ids[1:], zero[0], reduce="sum"), zero)
    assert_same(strew.scatter_nd(ids, zero[0], (1,)), -zero)


@pytest.mark.parametrize("reduce", ["sum", "mean", "sqrtn"])
@pytest.mark.parametrize("dropped", ["segment", "row"])
def test_bags_and_their_weights_count_only_the_rows_that_they_keep(gl, reduce, dropped):
    ids = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, -1], [RUN, RUN + 1, 700, 500]))
    table, weights = noise((50, 2, 3)), noise((len(ids), 2)) / 100
    rows = np.arange(len(ids)) % 50
    expected = sums(ids, table[rows] * weights[..., None], 3)
    if reduce != "sum":
        divisors = sums(ids, weights, 3) if reduce == "mean" else np.sqrt(sums(ids, weights**2, 3))
        expected /= divisors[..., None]
    if dropped == "row":
        ids, rows = abs(ids), np.where(ids < 0, -1, rows)
    options = {"reduce": reduce, "weights": weights, "mode": "drop"}
    assert_same(strew.sparse_segment_reduce(table, rows, ids, 3, **options), expected)
