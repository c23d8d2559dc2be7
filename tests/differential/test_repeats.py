"""A call's result does not depend on the calls before it, or on whether it takes a short cut."""

import dataclasses
import inspect
import random
from operator import attrgetter

import numpy as np
import pytest

import strew

from ..support import FIXED_WIDTH, STRINGS, assert_same, require
from .calls import CALLS
from .draw import Draw
from .test_backends_agree import attempt, computes

# Equal as dtypes, and so as keys of a cache, but not the same.
ALIKE = [np.dtype("l"), np.dtype("q"), np.dtype("l", metadata={"unit": "m"})]
ALIKE += [np.dtype("l", metadata={"unit": "s"})]
DTYPES = [*FIXED_WIDTH, *STRINGS, *ALIKE, *(dtype.str for dtype in FIXED_WIDTH), float, "q"]


class SmallDraw(Draw):
    """Mostly the plain, small calls that have a short cut."""

    def layout(self, array):
        return super().layout(array) if self.chance(12) else array

    def count_and_piece(self, cells=1):
        return self.pick(0, 1, 3, 3, 9, 70), self.pick((), (), (), (1,), (3,), (2, 2))

    def dims(self, depth):
        return tuple(self.pick(1, 2, 5, 17) for _ in range(depth))


def variants(make, seed):
    """Calls with the same dtypes and options but other sizes, and with every `dtype=`."""
    call = make(SmallDraw(random.Random(seed)))
    yield call
    yield dataclasses.replace(
        call, arrays={n: x[:1] if x.ndim else x for n, x in call.arrays.items()}
    )
    doubled = {n: np.concatenate([x, x]) if x.ndim else x for n, x in call.arrays.items()}
    yield dataclasses.replace(call, arrays=doubled)
    if "dtype" in inspect.signature(attrgetter(call.op)(strew)).parameters and seed % 4 == 0:
        for dtype in DTYPES:
            options = call.options | {"dtype": dtype}
            options |= {"reduce": "last", "default_value": None} if "reduce" in options else {}
            yield dataclasses.replace(call, options=options)


def outcome(call, shortcuts):
    if shortcuts:
        return attempt(call, "cpu", strict=False)
    with strew.profile():  # A profile records kernels, so it turns short cuts off.
        return attempt(call, "cpu", strict=False)


def identity(dtype):
    return dtype.char, dtype.metadata


@pytest.mark.parametrize("make", CALLS, ids=lambda make: make.__name__)
def test_calls_repeated_in_any_order(make):
    require("cpu")
    calls = [call for seed in range(40) for call in variants(make, seed)]
    turns = [(call, attempt(call, "reference")) for call in calls] * 4
    random.Random(0).shuffle(turns)
    for number, (call, expected) in enumerate(turns):
        got = outcome(call, shortcuts=number % 5 > 0)
        if isinstance(expected, str) or isinstance(got, str):
            assert got == expected, call
            continue
        assert_same(got, expected, any_nan=computes(call))
        if isinstance(got, np.ndarray):
            assert identity(got.dtype) == identity(expected.dtype), call


@pytest.mark.parametrize("dtype", ["i1", "i4"])
def test_values_that_the_op_converts_are_converted_every_time(dtype):
    ids, values = np.arange(100_000), (np.arange(100_000) % 100).astype(dtype)
    for _ in range(4):
        got = strew.scatter_nd(ids, values, (len(ids),), reduce="last", dtype="m8[s]")
        assert_same(got, values.astype("m8[s]"))


IDS = np.array([0, 1])
KEEPING_THE_DTYPE = {
    "gather": lambda x: strew.gather(x, IDS),
    "gather with a list": lambda x: strew.gather(x, [0]),
    "scatter_nd": lambda x: strew.scatter_nd(IDS, x, (2,)),
    "scatter_nd with dtype": lambda x: strew.scatter_nd(IDS, IDS, (2,), dtype=x.dtype),
    "scatter_update": lambda x: strew.scatter_update(x, IDS, IDS),
    "segment_reduce": lambda x: strew.segment_reduce(x, IDS, reduce="max"),
    "sparse_segment_reduce": lambda x: strew.sparse_segment_reduce(x, IDS, IDS),
    "one_hot": lambda x: strew.one_hot(IDS, 2, x[0, ...], x[1, ...]),
    "fill_empty_rows": lambda x: strew.sparse_fill_empty_rows(IDS[:, None], x, (3,), 0).values,
    "unique": lambda x: strew.unique(x)[0],
}


@pytest.mark.parametrize("name", KEEPING_THE_DTYPE)
def test_a_result_has_its_own_inputs_dtype_and_not_an_equal_one(name):
    for dtype in [*ALIKE, *ALIKE[::-1]] * 3:
        assert identity(KEEPING_THE_DTYPE[name](np.ones(2, dtype)).dtype) == identity(dtype)
