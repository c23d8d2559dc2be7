"""Ctrl-C, at every point where Python could deliver it and at random moments."""

import itertools
import sys

import numpy as np
import pytest

import strew

from ..support import BACKENDS, assert_same, f32, require, run_python


def was_interrupted(job, step):
    """Interrupt the job's n-th entry to a function or return from a built-in, if it has one."""
    steps = itertools.count()

    def hook(frame, event, _):
        if event in ("call", "c_return") and next(steps) == step:
            raise KeyboardInterrupt

    try:
        sys.setprofile(hook)
        job()
    except KeyboardInterrupt:
        strew.trim()  # While the traceback still holds what the job had in hand, as in a REPL.
    finally:
        sys.setprofile(None)
    return next(steps) > step


def ops(held):
    sums = strew.segment_reduce(held, [1, 0, 1], 2)
    strew.sparse_fill_empty_rows([[0], [1]], sums, (2,), 0).values.numpy()


def growth_and_trimming(held):
    strew.tensor(np.zeros(1 << 16))
    strew.trim()


@pytest.mark.falls_back_on("webgl")
@pytest.mark.parametrize("job", [ops, growth_and_trimming])
def test_an_interrupt_at_any_step_loses_and_leaks_nothing(backend, job, monkeypatch):
    # Python itself drops an interrupt that lands in a finaliser.
    monkeypatch.setattr(sys, "unraisablehook", lambda _: None)
    job(strew.tensor(f32([0, 0, 0])))
    for step in itertools.count():
        scrap, held = strew.tensor(np.ones(99)), strew.tensor(f32([1, 2, step]))
        del scrap  # Leaves a hole below `held`.
        if not was_interrupted(lambda held=held: job(held), step):
            break
        assert_same(strew.segment_reduce(held, [1, 0, 1], 2), f32([2, 1 + step]))
    assert step > 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize("name", BACKENDS)
def test_real_signals_leave_the_engine_usable(name):
    require(name)
    code = """
        import random, signal, sys, time, numpy as np, strew
        strew.set_backend(sys.argv[1])
        sys.unraisablehook = lambda _: None
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        ids = np.arange(3000) % 7
        def job():
            sums = strew.segment_reduce(strew.tensor(np.ones((3000, 8), "f4")), ids, 7)
            return strew.gather(sums, ids).numpy()
        expected, rng, interrupted = job(), random.Random(0), 0
        for _ in range(150):
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 2e-3))
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    job()
                # The timer reads zero a moment before its signal arrives.
                time.sleep(0.05)
            except KeyboardInterrupt:
                interrupted += 1
            assert np.array_equal(job(), expected)
        print(interrupted > 50)
    """
    assert run_python(code, name) == "True"
