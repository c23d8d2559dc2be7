"""`gather_dot`, and the forms of `sparse_segment_reduce` that graph layers need."""

import tracemalloc

import numpy as np
import pytest

import strew

from ..support import BFLOAT16, assert_same

RNG = np.random.default_rng(0)
TABLE, ROWS, IDS = RNG.normal(size=(6, 2, 3)), RNG.integers(0, 6, 40), RNG.integers(0, 4, 40)
pytestmark = pytest.mark.falls_back_on("webgl")


@pytest.mark.parametrize("dtypes", ["dd", "ff", "fd", "bb", "B?", "lf"])
def test_gather_dot_is_numpys(backend, dtypes):
    a, b = (abs(TABLE * 30).astype(dtype) for dtype in dtypes)
    got = strew.gather_dot(a, ROWS, b[:4], strew.Segments(IDS))
    assert got.dtype == (a[ROWS] * b[IDS]).sum(-1).dtype
    np.testing.assert_allclose(got, (a[ROWS].astype("f8") * b[IDS]).sum(-1), 1e-6)


def test_gather_dot_of_halves_and_of_complex_numbers():
    ones = np.ones((1, 999), BFLOAT16)
    assert_same(strew.gather_dot(ones, [0], ones, [0]), np.array([999], BFLOAT16))
    assert strew.gather_dot([[1j, 2]], [0], [[1j, 3]], [0]) == 5


def test_gather_dot_checks_both_indices_and_its_total(backend):
    table = np.array([[np.inf], [2]])
    assert strew.gather_dot(table, [0, 1], table, [2, 1], mode="drop").tolist() == [0, 4]
    with pytest.raises(IndexError, match=r"gather_dot: b_indices\[1\] is 2"):
        strew.gather_dot(table, [0, 1], table, [0, 2])
    with pytest.raises(ValueError, match="a_indices has 1 segments, but a has 2 rows"):
        strew.gather_dot(table, strew.Segments([0]), table, [0])
    with pytest.raises(OverflowError, match=r"result\[1\]"):
        strew.gather_dot([[1], [2**40]], [0, 1], [[2**40]], [0, 0])


@pytest.mark.parametrize(
    "shape", [(40, 1, 1), (40, 2, 1), (40, 1, 3), (40, 2, 3), (2, 3), (3,), ()]
)
@pytest.mark.parametrize("reduce", ["sum", "mean", "std"])
def test_weights_broadcast_to_the_rows(backend, shape, reduce):
    weights, out = RNG.random(shape), np.empty((4, 2, 3))
    strew.sparse_segment_reduce(TABLE, ROWS, IDS, reduce=reduce, weights=weights, out=out)
    want = strew.segment_reduce(TABLE[ROWS], IDS, reduce=reduce, weights=weights + 0 * TABLE[ROWS])
    np.testing.assert_allclose(out, want, 1e-12)


def test_several_reductions_of_rows_that_a_segments_lists(backend):
    rows, data = strew.Segments(ROWS - 1, 6, mode="drop"), TABLE + 1e9
    names = "sum", "max", "var", "std"
    got = strew.sparse_segment_reduce(data, rows, IDS, 5, reduce=names)
    kept = ROWS > 0
    assert_same(
        got, strew.segment_reduce(data[ROWS[kept] - 1], IDS[kept], 5, reduce=names, default_value=0)
    )
    with pytest.raises(IndexError, match=r"sparse_segment_reduce: indices\[0\] is 9"):
        strew.sparse_segment_reduce(data, [9], [0], reduce="var")


def test_dtype_casts_the_rows(backend):
    assert_same(
        strew.sparse_segment_reduce(np.uint8([200]), [0, 0], [0, 0], dtype="i4"), np.int32([400])
    )


@pytest.mark.caps_memory
@pytest.mark.parametrize("options", [{"reduce": "std"}, {"weights": np.ones((40_000, 1, 8), "f4")}])
def test_no_temporary_has_a_row_for_each_entry(options):
    table, rows = np.ones((100, 16, 8), "f4"), np.arange(40_000) % 100
    strew.trim()
    tracemalloc.start()
    strew.sparse_segment_reduce(table, rows, rows, **options)
    peak = tracemalloc.get_traced_memory()[1] + strew.memory().pooled_bytes
    tracemalloc.stop()
    assert peak < table[rows].nbytes / 4
