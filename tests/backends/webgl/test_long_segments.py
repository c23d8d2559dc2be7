"""Means of segments that are too long for a total in float32."""

import numpy as np
import pytest

import strew
from strew._base.reductions import LONG_SEGMENT

from ...support import assert_same

LENGTHS = [LONG_SEGMENT, LONG_SEGMENT + 1]


def entries(length, dtype="f4"):
    """Segment 1 has `length` rows, segment 0 has a few, and more than either are dropped."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(np.repeat([0, 1, -1], [9, length, 5000]))
    return ids, (288 + rng.random((len(ids), 2))).astype(dtype)


def read_back(reads):
    """The most bytes that one call to the driver read."""
    return max((data.nbytes for _, _, data in reads), default=0)


def test_the_mean_of_many_copies_is_that_number(gl):
    value = np.float32(288.15)
    assert strew.scatter_nd(np.zeros(50_000, int), value, (1,), reduce="mean")[0] == value


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("dtype", ["f2", "f4", "c8"])
def test_only_a_long_segment_takes_the_inputs_off_the_device(gl, calls, length, dtype):
    ids, values = entries(length, dtype)
    options = {"shape": (3, 2), "reduce": "mean", "mode": "drop", "default_value": 7}
    reads = calls("read")
    result = strew.scatter_nd(strew.tensor(ids), strew.tensor(values, packed=True), **options)
    assert (read_back(reads) > 4) == (length > LONG_SEGMENT)
    assert (result.backend, result.packed) == ("webgl", dtype == "f4")
    assert_same(result, strew.scatter_nd(ids, values, **options, backend="reference"))


@pytest.mark.parametrize("length", [LONG_SEGMENT - 1, *LENGTHS])
@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize(("rows", "packed"), [(3, False), (3, True), (400_000, False)])
def test_an_update_in_place_counts_its_own_value(gl, length, include_self, rows, packed):
    ids, values = entries(length)
    if rows == 3:  # Then the number of updates alone decides whether a segment can be long.
        ids, values = ids[ids == 1], values[ids == 1]
    x = np.full((rows, 2), 5, "f4")
    options = {"reduce": "mean", "mode": "drop", "include_self": include_self}
    target = strew.tensor(x, packed=packed)
    strew.scatter_update(target, ids, values, **options, out=target)
    assert_same(target, strew.scatter_update(x, ids, values, **options, backend="reference"))


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("reduce", ["mean", "sqrtn"])
@pytest.mark.parametrize("dropped", ["segment", "row"])
def test_bags_count_only_the_rows_that_they_keep(gl, calls, length, weighted, reduce, dropped):
    ids, values = entries(length)
    rows = np.arange(len(ids))
    if dropped == "row":
        ids, rows = abs(ids), np.where(ids < 0, -1, rows)
    options = {"num_segments": 3, "reduce": reduce, "mode": "drop"}
    options["weights"] = values[:, 0] / 100 if weighted else None
    reads = calls("read")
    result = strew.sparse_segment_reduce(strew.tensor(values), rows, ids, **options)
    assert (read_back(reads) > 4) == (length > LONG_SEGMENT)
    expected = strew.sparse_segment_reduce(values, rows, ids, **options, backend="reference")
    assert_same(result, expected)
