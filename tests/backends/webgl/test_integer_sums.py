"""Integer sums, against Python's integers."""

import numpy as np
import pytest

import strew
from strew._backends.webgl import scatter
from strew._base.errors import Fault, Problem

from ...support import INTEGERS, assert_same


def extremes(rng, shape, dtype):
    """Values whose sums and products often end just inside or just outside the dtype's range."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    root = 1 << 4 * dtype.itemsize
    choices = [0, 0, 1, 1, 2, high, high - 1, high // 2 + 1, root, root - 1]
    choices += [low, -1, -1, -high, -root] * (low < 0)
    return np.array(choices, dtype)[rng.integers(0, len(choices), shape)]


def first_misfit(exact, dtype):
    misfits = np.flatnonzero((exact < np.iinfo(dtype).min) | (exact > np.iinfo(dtype).max))
    return misfits[0] if len(misfits) else None


@pytest.fixture
def faults(monkeypatch):
    """The position of each overflow that the shaders find."""
    positions, reduce = [], scatter.reduce

    def spy(*arguments):
        try:
            return reduce(*arguments)
        except Fault as fault:
            assert fault.problem is Problem.OVERFLOW
            positions.append(fault.position)
            raise

    monkeypatch.setattr(scatter, "reduce", spy)
    return positions


def check(faults, exact, dtype, op, *arguments, **options):
    """The op gives the exact result, or names its first element that does not fit."""
    if (position := first_misfit(exact, dtype)) is None:
        assert_same(op(*arguments, **options), exact.astype(dtype))
        return True
    with pytest.raises(OverflowError):
        op(*arguments, **options)
    assert faults.pop() == position
    return False


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_a_total_is_exact_or_an_error(gl, faults, dtype, weighted):
    rng, fitted = np.random.default_rng(0), set()
    for _ in range(40):
        ids, values = rng.integers(0, 2, 3), extremes(rng, (3, 2), dtype)
        weights = extremes(rng, 3, dtype) if weighted else np.ones(3, dtype)
        exact = np.zeros((2, 2), object)
        np.add.at(exact, ids, values.astype(object) * weights.astype(object)[:, None])
        call = strew.sparse_segment_reduce, values, np.arange(3), ids, 2
        fitted.add(check(faults, exact, dtype, *call, weights=weights if weighted else None))
    assert fitted == {False, True}


@pytest.mark.parametrize("dtype", ["i1", "i4", "i8"])
def test_only_the_result_counts(gl, dtype):
    high = np.iinfo(dtype).max
    values = np.array([high] * 5 + [-high] * 5 + [7], dtype)
    ids = np.zeros(11, int)
    assert strew.scatter_nd(ids, values, (1,)).tolist() == [7]
    weights = np.array([high] * 10 + [3], dtype)
    assert strew.sparse_segment_reduce(values, range(11), ids, weights=weights).tolist() == [21]


def test_products_that_sum_to_2_to_the_128_are_an_error(gl):
    low = np.full(4, -(2**63))
    with pytest.raises(OverflowError):
        strew.sparse_segment_reduce(low, range(4), [0] * 4, weights=low)


@pytest.mark.parametrize(("rows", "packed"), [(3, False), (3, True), (3000, False)])
@pytest.mark.parametrize("dtype", list(map(np.dtype, ["i1", "u2", "i4", "u8", "i8"])), ids=str)
def test_an_update_in_place_that_overflows_changes_nothing(gl, faults, dtype, rows, packed):
    rng = np.random.default_rng(0)
    for _ in range(10):
        x, updates = extremes(rng, (rows, 2), dtype), extremes(rng, (2, 2), dtype)
        ids, exact, target = (
            rng.integers(0, rows, 2),
            x.astype(object),
            strew.tensor(x, packed=packed),
        )
        np.add.at(exact, ids, updates.astype(object))
        call = strew.scatter_update, target, ids, updates
        if not check(faults, exact, dtype, *call, reduce="sum", out=target):
            assert_same(target, x)


@pytest.mark.parametrize(("cells", "run"), [(3, 140_000), (2_200_000, 140_000), (70_000, 20_000)])
@pytest.mark.parametrize(
    ("dtype", "value"),
    [("i1", -127), ("u1", 255), ("i4", -1), ("i4", 127 << 24), ("u8", 2**40 - 1)],
)
def test_sums_carry_before_a_float_would_round(gl, dtype, value, cells, run):
    ids = np.arange(150_001) // run
    wide = "u8" if dtype[0] == "u" else "i8"
    expected = np.bincount(ids, minlength=cells).astype(wide) * np.array(value, wide)
    assert_same(strew.scatter_nd(ids, np.array(value, dtype), (cells,), dtype=wide), expected)


def test_a_sum_of_signed_bytes_that_rounds_and_then_shrinks_is_noticed(gl):
    values = np.repeat(np.int32([127 << 24, -127 << 24]), 140_001)
    result = strew.scatter_nd(np.zeros(len(values), int), values, (70_000,))
    assert not result.any()


@pytest.mark.parametrize(
    ("source", "dtype", "updates", "looks"),
    [
        ("?", "i1", 127, False),
        ("?", "i1", 128, True),
        ("i4", "i8", 999, False),
        ("i8", "i8", 2, True),
    ],
)
def test_totals_are_looked_at_only_if_they_could_overflow(gl, calls, source, dtype, updates, looks):
    draws = calls("draw")
    strew.scatter_nd(np.arange(updates) % 2, np.ones(updates, source), (2,), dtype=dtype)
    assert any(d.variant.fragment == "overflowed" for (d,) in draws) == looks


def test_bools_multiply_as_any_dtype(gl):
    flags = np.array([True, True, True, False])
    result = strew.scatter_nd([0, 0, 1, 1], flags, (3,), reduce="prod", dtype="i8")
    assert_same(result, np.int64([1, 0, 1]))
