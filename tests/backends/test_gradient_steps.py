"""The kernels of gradients give the reference backend's bits, however their work is divided."""

import numpy as np
import pytest

import strew
from strew._ops.gradient_steps import count_winners, sum_matches

from ..support import assert_same, cpu_setup, instruction_sets, require

SETUPS = [("cpu", name, threads) for name in instruction_sets() for threads in (1, 3)]


def calls(dtype, piece):
    rng = np.random.default_rng(0)
    ids, rows = rng.integers(-1, 7, 600, np.int32), rng.integers(-1, 41, 600)
    left, right, values = (rng.normal(size=(n, *piece)).astype(dtype) for n in (8, 40, 40))
    specials, odds = [-np.inf, -0.0, 0.0, 1, np.inf, np.nan], [0.3, 0.2, 0.2, 0.28, 0.01, 0.01]
    keys, own = (rng.choice(specials, (n, *piece), p=odds).astype(dtype) for n in (40, 600))
    results = []
    for largest in True, False:
        for table, listed in (keys, rows), (own, None):
            best, ties = count_winners(ids, table, listed, 8, largest)
            results += best, ties, sum_matches(table, listed, best, ids, left)
            results += [sum_matches(best, ids, table, listed, np.resize(values, table.shape))]
    weights = rng.normal(size=(600, *piece[:1])).astype(dtype)
    return *results, strew.sparse_segment_reduce(right, rows, ids, 8, weights=weights, mode="drop")


@pytest.mark.parametrize(("name", "instruction_set", "threads"), [*SETUPS, ("wasm", None, None)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_same_bits(name, instruction_set, threads, dtype):
    require(name)
    for piece in (), (0,), (2, 0), (3,), (8,), (100,), (2, 8), (3, 19):
        with strew.use_backend("reference"):
            want = calls(dtype, piece)
        with cpu_setup(instruction_set, threads, shrink=12), strew.use_backend(name, strict=True):
            assert_same(calls(dtype, piece), want, any_nan=True)


def test_worked_by_hand():
    table, rows, ids = np.array([[1.0, 5], [1, np.nan], [0, 7]]), [0, 1, 2, 9], [1, 1, 1, 0]
    best, ties = count_winners(ids, table, rows, 2, True)
    assert_same(best, np.array([[-np.inf, -np.inf], [1, np.nan]]))
    assert ties.tolist() == [[0, 0], [2, 1]]
    shares = sum_matches(table, rows, best, ids, np.array([[9.0, 9], [2, 3]]))
    assert shares.tolist() == [[2, 0], [2, 3], [0, 0]]


def test_shapes_that_do_not_fit_never_reach_a_kernel():
    with pytest.raises(ValueError, match="sum_matches: the arguments do not fit"):
        sum_matches(np.ones((2, 3)), [0], np.ones((2, 2)), [0], np.ones((2, 2)))
    with pytest.raises(ValueError, match="count_winners: the arguments do not fit"):
        count_winners([0, 0, 0], np.ones(2), None, 1, True)
