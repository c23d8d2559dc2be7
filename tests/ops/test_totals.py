"""Totals of bools and integers are wide, and one that does not fit is an error."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import strew

from ..support import INTEGERS, assert_same, i64, raises_exactly

beyond_webgl = pytest.mark.falls_back_on("webgl")


@beyond_webgl
@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS], ids=str)
def test_a_total_has_the_dtype_of_numpys(backend, dtype):
    x, ids = np.full(300, 100).astype(dtype), np.zeros(300, int)
    assert_same(strew.segment_reduce(x, ids), x.sum(keepdims=True))
    assert_same(strew.bincount(ids, weights=x), x.sum(keepdims=True))
    assert_same(strew.segment_scan(x, ids), x.cumsum())
    assert_same(strew.segment_reduce(x[:4], ids[:4], reduce="prod"), x[:4].prod(keepdims=True))


def test_dtype_bool_is_or(backend):
    assert strew.segment_reduce([True, True, False], [0, 0, 1], dtype=bool).tolist() == [1, 0]


def test_only_the_result_counts(backend):
    x = np.int8([100, 100, -100])
    assert_same(strew.scatter_nd([0, 0, 0], x, 1), np.int8([100]))
    assert_same(strew.segment_reduce(i64([2**62, 2**62, -(2**62)]), [0, 0, 0]), i64([2**62]))


CALLS = {
    "scatter_nd": lambda x, ids, out: strew.scatter_nd(ids, x, 2, out=out),
    "scatter_update": lambda x, ids, out: strew.scatter_update(out, ids, x, reduce="sum", out=out),
    "segment_reduce": lambda x, ids, out: strew.segment_reduce(x, ids, out=out),
    "sparse_segment_reduce": lambda x, ids, out: strew.sparse_segment_reduce(x, ids, ids, out=out),
    "sparse_to_dense": lambda x, ids, out: strew.sparse_to_dense(ids, x, 2, reduce="sum", out=out),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_overflow_names_its_cell_and_leaves_out_alone(backend, name):
    ids, out = i64([0, 1, 1]), i64([7, 7])
    for _ in range(8):  # Repeated calls take a short cut.
        CALLS[name](i64([1, 1, 1]), ids, out.copy())
    with pytest.raises(OverflowError, match=rf"^{name}: result\[1\] does not fit int64"):
        CALLS[name](i64([1, 2**62, 2**62]), ids, out)
    assert out.tolist() == [7, 7]


@beyond_webgl
def test_durations_overflow(backend):
    years, ids = np.full(400, 365, "m8[D]").astype("m8[ns]"), np.zeros(400, int)
    advice = "does not fit timedelta64[ns]. Cast the values to a coarser unit."
    with raises_exactly(OverflowError, f"segment_reduce: result[0] {advice}"):
        strew.segment_reduce(years, ids)
    with raises_exactly(OverflowError, f"segment_scan: result[292] {advice}"):
        strew.segment_scan(years, ids)


@pytest.mark.parametrize("name", ["reference", "cpu", "wasm"])
@given(data=st.data(), dtype=st.sampled_from(INTEGERS), reduce=st.sampled_from(["sum", "prod"]))
def test_a_total_is_exact_or_refused(name, data, dtype, reduce):
    limits = np.iinfo(dtype)
    near = st.sampled_from([limits.min, limits.max, limits.max // 2, 0, 1, 2, max(limits.min, -1)])
    values = data.draw(st.lists(near, min_size=1, max_size=6))
    exact = sum(values) if reduce == "sum" else math.prod(values)
    for options in {"reduce": reduce}, {"reduce": [reduce]}:
        arguments = np.array(values, dtype), [0] * len(values)
        options |= {"dtype": dtype, "backend": name}
        if limits.min <= exact <= limits.max:
            assert np.ravel(strew.segment_reduce(*arguments, **options)).tolist() == [exact]
        else:
            with pytest.raises(OverflowError):
                strew.segment_reduce(*arguments, **options)
