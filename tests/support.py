"""Helpers that the tests share."""

import gc
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import strew
from strew._engine import registry

ROOT = Path(__file__).parent.parent
BACKENDS = ("reference", "cpu", "wasm", "webgl")

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype("f2"), BFLOAT16, np.dtype("f4"), np.dtype("f8")]
NUMBERS = [np.dtype(bool), *INTEGERS, *FLOATS, np.dtype("c8"), np.dtype("c16")]
FIXED_WIDTH = [*NUMBERS, np.dtype("M8[s]"), np.dtype("m8[ms]")]
STRINGS = [np.dtype("U"), np.dtype("S"), np.dtypes.StringDType(), np.dtype(object)]

# For tests of strings, which only the reference backend handles.
on_the_host = pytest.mark.falls_back_on("cpu", "wasm", "webgl")


def unavailable(reason):
    """Skip the test, except in CI, where everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(backend):
    try:
        registry.resolve(backend)
    except strew.BackendError as error:
        unavailable(str(error))


def live_storage():
    """What tensors hold, and what each device holds for any reason but reuse."""
    devices = {
        entry.name: count
        for entry in registry.started()
        if (count := getattr(entry.backend, "live_buffers", int)())
    }
    return strew.memory()[:3], devices


_settled = None


def settled_storage():
    """The same without garbage, which could otherwise be freed in the middle of a test.

    `pytest.raises` ties a test's frame, and so its tensors, into a cycle. Collecting is slow, so
    it is done only after a change.
    """
    global _settled
    if live_storage() != _settled:
        gc.collect()
        _settled = live_storage()
    return _settled


def f32(values):
    return np.array(values, np.float32)


def i32(values):
    return np.array(values, np.int32)


def i64(values):
    return np.array(values, np.int64)


def assert_same(got, want, any_nan=False):
    """Equal shapes, dtypes and bits. With `any_nan`, a NaN's sign and payload may differ."""
    if isinstance(want, tuple):
        assert len(got) == len(want)
        for got_part, want_part in zip(got, want, strict=True):
            assert_same(got_part, want_part, any_nan)
        return
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind in "OT":
        assert got.tolist() == want.tolist()
        return
    got, want = got.ravel(), want.ravel()
    if any_nan and (want.dtype.kind in "fc" or want.dtype == BFLOAT16):
        got, want = (x.view(x.real.dtype).copy() for x in (got, want))
        with np.errstate(invalid="ignore"):
            got[np.isnan(got)], want[np.isnan(want)] = np.nan, np.nan
    if got.tobytes() != want.tobytes():
        differs = got.view(f"V{got.itemsize}") != want.view(f"V{got.itemsize}")
        at = int(differs.argmax())
        raise AssertionError(
            f"{differs.sum()} differ; the first, {at}: {got[at]!r} != {want[at]!r}"
        )


def sum_in_runs(rows):
    """The rule for float sums, written out plainly: runs of 128, then their totals likewise."""
    totals = [np.add.accumulate(rows[n : n + 128])[-1] for n in range(0, len(rows), 128)]
    return totals[0] if len(totals) == 1 else sum_in_runs(np.array(totals))


def sums_in_runs(ids, rows, cells):
    sums = np.zeros((cells, *rows.shape[1:]), rows.dtype)
    np.add.at(sums, ids, rows)
    for cell in np.flatnonzero(np.bincount(ids) > 128):
        sums[cell] = sum_in_runs(rows[ids == cell])
    return sums


@contextmanager
def raises_exactly(kind, message):
    with pytest.raises(kind) as caught:
        yield
    assert str(caught.value) == message


def run_python(code, *arguments, timeout=120, **environment):
    """Run code in a new interpreter, and return what it printed."""
    return run_command("-c", textwrap.dedent(code), *arguments, timeout=timeout, **environment)


def run_command(*arguments, timeout=120, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@contextmanager
def cpu_setup(instruction_set=None, threads=None, shrink=0):
    """Configure the cpu backend. `shrink` divides its size thresholds by a power of two."""
    native = registry.resolve("cpu").backend.native
    before = native.instruction_set(), strew.get_num_threads()
    native.use_instruction_set(instruction_set or before[0])
    strew.set_num_threads(threads or before[1])
    native.shrink_thresholds(shrink)
    try:
        yield
    finally:
        native.shrink_thresholds(0)
        native.use_instruction_set(before[0])
        strew.set_num_threads(before[1])


def instruction_sets():
    require("cpu")
    return registry.resolve("cpu").backend.native.instruction_sets()


def in_lax(function):
    """A JAX function as other devices run it, which is also how it is exported."""
    import jax

    return lambda *arguments: jax.export.export(jax.jit(function))(*arguments).call(*arguments)
