"""Under `jit`, random calls give the reference backend's result, or its error in the same words."""

import itertools
import os
import random
import re
from operator import attrgetter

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
NEEDS_VALUES |= {"unique_strings", "lookup_strings", "lookup_in_vocabulary"}
NEEDS_INDICES = {"sparse_fill_empty_rows", "sparse_coalesce", "ragged_to_dense", "ragged_gather"}
SIZED_BY_DROPS = {"segment_argsort", "Ragged.from_segment_ids"}
INDICES = {"indices", "segment_ids", "row_splits"}
SCALARS = {"default_value", "on_value", "off_value"}
UNCHECKED_CAST = re.compile(
    r"TypeError: \w+: (\w+) has dtype \w+, and a JAX trace cannot check that its values fit "
    r"(?:bool|u?int\d+|b?float\d+)\. Convert it first, with astype\."
)


def outcome(function):
    try:
        return function()
    except (IndexError, OverflowError, TypeError, ValueError) as error:
        return f"{type(error).__name__}: {error}"


def traceable(call):
    """What to trace: the values and scalars, and the indices too if the call's options allow."""
    options = call.options
    concrete = (
        call.op in NEEDS_INDICES
        or (call.op in SIZED_BY_DROPS and options["mode"] == "drop")
        or "raise" in (options.get("mode", "raise"), options.get("reduce"))
        or None in (options.get("num_segments", 0), options.get("size", 0))
    )
    indices = INDICES | {
        "bincount": {"x"},
        "multi_hot": {"values"},
        "gather_dot": {"a_indices", "b_indices"},
    }.get(call.op, set())
    scalars = {name: x for name, x in options.items() if name in SCALARS and x is not None}
    return {
        name: x if type(x) is int or x.dtype.isnative else x.astype(x.dtype.newbyteorder())
        for name, x in (call.arrays | scalars).items()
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


def drawn(make):
    """Seeds and their calls, without those that hold times or nothing to trace."""
    for seed in itertools.count():
        call = make(Draw(random.Random(seed)))
        traced = traceable(call)
        if traced and not any(
            np.result_type(x).kind in "mM" for x in (call.arrays | traced).values()
        ):
            yield seed, call


def compare(call):
    """Gives "result" or "error" for what agreed, or "excused" for a difference in docs/jax.md."""

    def op(arguments):
        return attrgetter(call.op)(strew)(**call.arrays | call.options | arguments)

    def under_jit(traced):
        with jax.enable_x64():
            return outcome(lambda: jax.jit(op)(traced))

    want, traced = outcome(lambda: op({"backend": "reference"})), traceable(call)
    got = under_jit(traced)
    # An argument whose cast needs its values is closed over, and the rest are still traced.
    while isinstance(got, str) and (refusal := UNCHECKED_CAST.fullmatch(got)):
        del traced[refusal[1]]
        if not traced:
            return "excused"
        got = under_jit(traced)
    if str(want).startswith("OverflowError") or re.search(
        "cannot check that each|traces row_splits", str(got)
    ):
        return "unchecked"
    if not isinstance(want, str):
        assert not isinstance(got, str), got
        assert_close(got, want)
        return "result"
    if "row_splits" in traced and want.startswith("ValueError: multi_hot: row_splits["):
        return "excused"  # Traced splits are not checked.
    if not isinstance(got, str):
        # A traced value overflows a narrower float unnoticed.
        overflow = re.match(
            r"ValueError: \w+: (\w+).*, which (b?float|complex)\d+ cannot hold", want
        )
        assert overflow and overflow[1] in traced, want
        return "excused"
    if re.fullmatch(
        r'IndexError: \w+: mode="(wrap|clip)" has no place for \w+ in a size of 0\.', got
    ):
        # The same error, which cannot quote a traced index.
        assert re.match(r"IndexError: .* (is|has size) 0\.", want), want
    else:
        assert got == want
    return "error"


@pytest.mark.parametrize(
    "make", [c for c in CALLS if c.__name__ not in NEEDS_VALUES], ids=lambda make: make.__name__
)
def test_jit(make):
    outcomes = []
    for seed, call in itertools.islice(drawn(make), 8 * EXAMPLES):
        try:
            outcomes.append(compare(call))
        except AssertionError as error:
            error.add_note(f"seed {seed}: {call}")
            raise
        if outcomes.count("result") == EXAMPLES:
            break
    assert outcomes.count("result") == EXAMPLES
    assert outcomes.count("excused") <= len(outcomes) // 8
