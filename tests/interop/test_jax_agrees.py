"""Under `jit`, random calls give the reference backend's result, or its error in the same words.

The kernels give its bits. The `lax` form comes close, or else refuses.
"""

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
from ..support import BFLOAT16, assert_same, in_lax

# Each call is compiled, which is what takes the time.
EXAMPLES = int(os.environ.get("STREW_TEST_EXAMPLES", 8))
NEEDS_VALUES = {"sparse_reshape", "dense_to_sparse", "unique", "lookup", "ragged_range"}
NEEDS_VALUES |= {"unique_strings", "lookup_strings", "lookup_in_vocabulary"}
NEEDS_INDICES = {"sparse_fill_empty_rows", "sparse_coalesce", "ragged_to_dense", "ragged_gather"}
SIZED_BY_DROPS = {"segment_argsort", "Ragged.from_segment_ids"}
INDICES = {"indices", "segment_ids", "row_splits"}
SCALARS = {"default_value", "on_value", "off_value"}
# XLA does the elementwise steps of these, and flushes denormals.
COMPOSED = re.compile(
    "skew|cov|corr|segment_rolling|segment_scan.*(mean|decay)|gather_dot.*complex"
)
UNCHECKED_CAST = re.compile(
    r"TypeError: \w+: (\w+) has dtype \w+, and a JAX trace cannot check that its values fit "
    r"(?:bool|u?int\d+|b?float\d+)\. Convert it first, with astype\."
)


def outcome(function):
    try:
        return jax.block_until_ready(function())
    except jax.errors.JaxRuntimeError as error:
        return str(error)
    except (IndexError, OverflowError, TypeError, ValueError) as error:
        return f"{type(error).__name__}: {error}"


def traceable(call, native):
    """What to trace: the values and scalars, and the indices too if the call's options allow."""
    options = call.options
    concrete = (
        call.op in NEEDS_INDICES
        or (call.op in SIZED_BY_DROPS and options["mode"] == "drop")
        or (not native and "raise" in (options.get("mode", "raise"), options.get("reduce")))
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
        traced = traceable(call, False)
        if traced and not any(
            np.result_type(x).kind in "mM" for x in (call.arrays | traced).values()
        ):
            yield seed, call


def op_of(call):
    return lambda arguments: attrgetter(call.op)(strew)(**call.arrays | call.options | arguments)


def compare_kernels(call):
    op = op_of(call)
    want = outcome(lambda: op({"backend": "reference"}))
    with jax.enable_x64():
        got = outcome(lambda: jax.jit(op)(traceable(call, True)))
    if not isinstance(want, str):
        assert not isinstance(got, str), got
        is_composed = COMPOSED.search(str(call))
        for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
            assert_close(a, b) if is_composed else assert_same(
                np.asarray(a), np.asarray(b), any_nan=True
            )
        return "result"
    if not isinstance(got, str):
        assert not any(x.size for x in jax.tree.leaves(got)), want  # XLA runs nothing for these.
    elif not re.search("cannot hold|row_splits|: by\\[|has no place", want + got):
        assert got.partition(": ")[2] == want.partition(": ")[2]
    return "error"


def compare_lax(call):
    op = op_of(call)
    want, traced = outcome(lambda: op({"backend": "reference"})), traceable(call, False)

    def exported():
        with jax.enable_x64():
            return outcome(lambda: in_lax(op)(traced))

    got = exported()
    # An argument whose cast needs its values is closed over, and the rest are still traced.
    while isinstance(got, str) and (refusal := UNCHECKED_CAST.fullmatch(got)):
        del traced[refusal[1]]
        if not traced:
            return "refused"
        got = exported()
    if re.search("cannot check|traces row_splits|has no place for", str(got)):
        return "refused"
    if not isinstance(want, str):
        assert not isinstance(got, str), got
        assert_close(got, want)
        return "result"
    if isinstance(got, str):
        assert got == want
    elif want.startswith("OverflowError"):
        assert call.options["dtype"] is not None  # Which accepts a total that wraps.
    else:
        assert re.search(r"row_splits|: by\[", want), want
        assert not np.isfinite(np.asarray(got).astype(complex)).all() or not got.size
    return "error"


@pytest.mark.parametrize("compare", [compare_kernels, compare_lax])
@pytest.mark.parametrize(
    "make", [c for c in CALLS if c.__name__ not in NEEDS_VALUES], ids=lambda make: make.__name__
)
def test_jit(make, compare):
    outcomes, wanted = [], EXAMPLES if compare is compare_kernels else EXAMPLES // 3
    for seed, call in itertools.islice(drawn(make), 8 * EXAMPLES):
        try:
            outcomes.append(compare(call))
        except AssertionError as error:
            error.add_note(f"seed {seed}: {call}")
            raise
        if outcomes.count("result") == wanted:
            break
    assert outcomes.count("result") == wanted
