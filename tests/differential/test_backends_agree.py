"""Every backend gives the reference backend's bits, or its error in the same words."""

from inspect import signature
from operator import attrgetter

import numpy as np
import pytest
from hypothesis import given, note
from hypothesis import strategies as st

import strew

from ..support import (
    BACKENDS,
    assert_same,
    cpu_setup,
    instruction_sets,
    live_storage,
    require,
    settled_storage,
)
from .calls import CALLS
from .coverage import must_run
from .draw import Draw

each_op = pytest.mark.parametrize("make", CALLS, ids=lambda make: make.__name__)


def computes(call):
    dtypes = {x.dtype.name for name, x in call.arrays.items() if name in ("x", "updates")}
    casts = len(dtypes) > 1 or call.options.get("dtype") or "weights" in call.arrays
    reduces = call.options.get("reduce") not in (None, "first", "last", "raise")
    return bool(
        casts
        or reduces
        or call.options.get("skip_nan")
        or call.op in ("gather_dot", "segment_softmax")
    )


def attempt(call, backend, resident=False, out=None, strict=True):
    arrays = call.arrays
    options = call.options if out is None else call.options | {"out": out}
    with strew.use_backend(backend, strict=strict and must_run(backend, call)), strew.tidy():
        if resident:
            arrays = {name: strew.tensor(array) for name, array in arrays.items()}
        # Required arguments go by position, as the cpu backend's short cuts need them.
        op, named = attrgetter(call.op)(strew), arrays | options
        positional = [p for p in signature(op).parameters.values() if p.kind is not p.KEYWORD_ONLY]
        required = [p.name for p in positional if p.default is p.empty]
        required += ["num_segments"] * ("num_segments" in named)
        try:
            result = op(*[named.pop(name) for name in required], **named)
        except (IndexError, OverflowError, TypeError, ValueError) as error:
            return f"{type(error).__name__}: {error}"
        return tuple(map(np.array, result)) if isinstance(result, tuple) else np.array(result)


def compare(draw, call, backend, expected):
    out = None
    if call.takes_out and not isinstance(expected, str) and draw.chance(4):
        out = np.ones_like(expected)
    before = {name: array.copy() for name, array in call.arrays.items()}
    got = attempt(call, backend, draw.chance(3), out)
    if isinstance(expected, str) or isinstance(got, str):
        assert isinstance(got, str), expected
        assert isinstance(expected, str), got
        assert got == expected
        assert got.split(": ")[1] == call.op
    else:
        # IEEE 754 leaves open which NaN arithmetic gives. Moves must keep every bit.
        assert_same(got, expected, any_nan=computes(call))
    for name, array in call.arrays.items():
        assert_same(array, before[name])


@each_op
@given(random=st.randoms(use_true_random=True))
def test_cpu_at_every_instruction_set_and_thread_count(make, random):
    draw = Draw(random)
    note(str(call := make(draw)))
    expected = attempt(call, "reference")
    for name in instruction_sets():
        with cpu_setup(name, draw.pick(1, 2, 3, 8), shrink=draw.pick(0, 7, 11, 16)):
            compare(draw, call, "cpu", expected)


@each_op
@pytest.mark.parametrize("name", [name for name in BACKENDS if name != "cpu"])
@given(random=st.randoms(use_true_random=True))
def test_other_backends(name, make, random):
    require(name)
    draw, before = Draw(random), settled_storage()
    note(str(call := make(draw)))
    compare(draw, call, name, attempt(call, "reference"))
    del call  # A Vocabulary among its options keeps a table on the backend.
    assert live_storage() == before
