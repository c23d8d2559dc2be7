"""Under `jit`, random calls give the reference backend's result, or its error in the same words."""

import os
import random

import jax
import numpy as np
import pytest

import strew

from ..differential.calls import CALLS
from ..differential.draw import Draw
from ..support import BFLOAT16, assert_same

# Each call is compiled, which is what takes the time.
EXAMPLES = int(os.environ.get("STREW_TEST_EXAMPLES", 8))
NEEDS_VALUES = {"sparse_reshape", "dense_to_sparse", "unique", "lookup", "ragged_range"}
NEEDS_INDICES = {"sparse_fill_empty_rows", "sparse_coalesce", "ragged_to_dense", "ragged_gather"}
INDICES = {"indices", "segment_ids", "row_splits"}


def outcome(function):
    try:
        return function()
    except (IndexError, TypeError, ValueError) as error:
        return f"{type(error).__name__}: {error}"


def traceable(call):
    """The arrays to trace: the values, and the indices too if the call's options allow."""
    options = call.options
    concrete = (
        call.op in NEEDS_INDICES
        or "raise" in (options.get("mode", "raise"), options.get("reduce"))
        or None in (options.get("num_segments", 0), options.get("size", 0))
    )
    indices = INDICES | {"bincount": {"x"}, "multi_hot": {"values"}}.get(call.op, set())
    return {
        name: x.astype(x.dtype if x.dtype.isnative else x.dtype.newbyteorder())
        for name, x in call.arrays.items()
        if not (concrete and name in indices)
    }


def assert_close(got, want):
    if isinstance(want, tuple):
        assert len(got) == len(want)
        for got_part, want_part in zip(got, want, strict=True):
            assert_close(got_part, want_part)
        return
    got, want = np.asarray(got), np.asarray(want)
    if want.dtype.kind not in "fc" and want.dtype != BFLOAT16:
        assert_same(got, want)
        return
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    tolerance = 2e-2 if want.itemsize == 2 else 1e-4
    with np.errstate(all="ignore"):
        got, want = got.astype(complex), want.astype(complex)
        finite = np.isfinite(want)
        assert_same(np.isfinite(got), finite)
        np.testing.assert_allclose(got[finite], want[finite], tolerance, tolerance)
        assert_same(got.real[want.imag == 0] == np.inf, want.real[want.imag == 0] == np.inf)


@pytest.mark.parametrize(
    "make", [c for c in CALLS if c.__name__ not in NEEDS_VALUES], ids=lambda make: make.__name__
)
def test_jit(make):
    compared = 0
    for seed in range(EXAMPLES):
        call = make(Draw(random.Random(seed)))
        if any(x.dtype.kind in "mM" for x in call.arrays.values()) or not (
            traced := traceable(call)
        ):
            continue
        given = call.arrays | call.options

        def op(arrays, given=given, name=call.op):
            return getattr(strew, name)(**given | arrays)

        want = outcome(lambda op=op: op({"backend": "reference"}))
        with jax.enable_x64():
            got = outcome(lambda op=op, traced=traced: jax.jit(op)(traced))
        try:
            if not isinstance(got, str):
                # Only a cast's overflow goes unnoticed under a trace.
                if not (isinstance(want, str) and "cannot hold" in want):
                    assert_close(got, want)
                    compared += 1
            elif "JAX" not in got and "has no place for" not in got:
                assert got == want
        except AssertionError as error:
            error.add_note(f"seed {seed}: {call}")
            raise
    assert compared >= EXAMPLES // 4
