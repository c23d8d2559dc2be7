"""Small calls run no Python once their form is known, and mean what the op means."""

import numpy as np
import pytest

import strew
from strew._declare import Op

from ..support import assert_same, require


@pytest.fixture(autouse=True)
def on_cpu():
    require("cpu")
    with strew.use_backend("cpu", strict=True):
        yield


CALLS = [
    "gather(rows, ids, axis=0)",
    "gather(rows, ids, axis=1, mode='clip')",
    "gather(x, ids, out=room)",
    "gather(room[::-1], points[:, 1], out=room)",
    "unique(points[:, 0])",
    "gather(x, ids + 3, mode='drop', default_value=np.float32(2))",
    "gather_nd(rows, points)",
    "scatter_nd(points, x, rows.shape, reduce='mean', default_value=-0.0)",
    "scatter_nd(ids, x, shape=[n], dtype=np.float64)",
    "sparse_to_dense(ids, x, n)",
    "scatter_update(room, ids, x, reduce='sum', out=room)",
    "scatter_along_axis(rows, points, rows[:, :2].copy(), 1)",
    "segment_reduce(x, ids)",
    "segment_reduce(x, ids, np.int64(n), reduce='count')",
    "segment_reduce(x, segments, reduce='var', ddof=0.5, skip_nan=True)",
    "segment_reduce(rows, ids, reduce='argmax', axis=1)",
    "segment_softmax(rows, segments, log=True)",
    "sparse_segment_reduce(rows, ids, ids, weights=x)",
    "bincount(ids, weights=x)",
    "one_hot(ids, depth=n, axis=0, dtype='u1')",
    "unique(ids, return_counts=True)",
    "ragged_to_dense(x, np.array([0, 2, n]))",
]


def evaluate(call, n):
    rng = np.random.default_rng(n)
    ids, x = rng.integers(0, n, n), rng.random(n, "f4")
    names = {"n": n, "ids": ids, "x": x, "room": x.copy(), "rows": rng.random((n, n), "f4")}
    names |= {"points": rng.integers(0, n, (n, 2)), "segments": strew.Segments(ids, n), "np": np}
    return eval(f"strew.{call}", {"strew": strew}, names)


@pytest.mark.parametrize("call", CALLS)
def test_a_known_form_runs_without_python_at_sizes_never_seen(call, monkeypatch):
    with strew.use_backend("reference"):
        expected = {n: evaluate(call, n) for n in (23, 40)}
    for n in [5, 6] * 40:
        evaluate(call, n)
    monkeypatch.setattr(Op, "run", None)
    for n, result in expected.items():
        assert_same(evaluate(call, n), result)


def learn(function):
    for _ in range(80):
        function()


def test_a_small_call_on_a_large_table_runs_without_python(monkeypatch):
    table, ids = np.arange(3 << 20, dtype="u4").reshape(-1, 3), np.uint16([7, 1, 7])
    learn(lambda: strew.gather(table, ids))
    monkeypatch.setattr(Op, "run", None)
    assert_same(strew.gather(table, ids), table[ids])


def test_errors_are_left_to_the_op():
    ids, ones = np.array([0, 5]), np.ones(2)
    learn(lambda: strew.scatter_nd(ids, ones, (6,)))
    with pytest.raises(IndexError, match=r"indices\[1\] is 5"):
        strew.scatter_nd(ids, ones, (2,))
    with pytest.raises(ValueError, match="updates has shape"):
        strew.scatter_nd(ids, np.ones(3), (6,))
    with pytest.raises(ValueError, match="negative"):
        strew.scatter_nd(ids, ones, (-6,))
    with pytest.raises(MemoryError, match="scatter_nd"):
        strew.scatter_nd(ids, ones, (2**50,))
    with pytest.raises(TypeError, match="multiple values"):
        strew.scatter_nd(ids, ones, (6,), shape=(6,))
    learn(lambda: strew.scatter_nd(ids, ones, (6,), dtype="i4"))
    with pytest.raises(ValueError, match="cannot hold"):
        strew.scatter_nd(ids, ones / 2, (6,), dtype="i4")
    segments = strew.Segments(ids)
    learn(lambda: strew.segment_reduce(ones, segments, 6))
    with pytest.raises(ValueError, match="the Segments has 6"):
        strew.segment_reduce(ones, segments, 7)


def test_out_is_left_as_it_was_after_an_error_and_may_overlap_an_input():
    x, ids, out = np.arange(4.0), np.array([3, 2, 1, 0]), np.zeros(4)
    learn(lambda: strew.gather(x, ids, out=out))
    with pytest.raises(IndexError):
        strew.gather(x, np.array([0, 0, 0, 4]), out=out)
    assert_same(out, x[::-1])
    for _ in range(41):
        strew.gather(x, ids, out=x)
    assert_same(x, out)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        strew.gather(x, ids, out=out)


def test_the_coordinates_in_each_index_are_never_taken_from_another_call():
    x = np.arange(8).reshape(2, 2, 2)
    for depth in [1] * 40 + [2, 3, 1, 0] * 20:
        assert_same(strew.gather_nd(x, np.ones((1, depth), int)), x[(1,) * depth][None])


def test_profiles_and_replaced_kernels_turn_short_cuts_off():
    ids, ones = np.array([0, 5]), np.ones(2)
    learn(lambda: strew.scatter_nd(ids, ones, (6,)))
    with strew.profile() as profile:
        strew.scatter_nd(ids, ones, (6,))
    assert len(profile.records) == 1
    strew.register_kernel("ScatterNd", "cpu")(lambda inputs, backend, attrs: np.zeros(1))
    try:
        assert strew.scatter_nd(ids, ones, (6,)).shape == (1,)
    finally:
        strew.unregister_kernel("ScatterNd", "cpu")
