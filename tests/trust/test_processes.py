"""Threads, forks and exits."""

import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import strew

from ..support import BACKENDS, assert_same, cpu_setup, f32, i32, require, run_python

each_backend = pytest.mark.parametrize("name", BACKENDS)
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def test_eight_threads_at_once(backend):
    def work(n):
        rng = np.random.default_rng(n)
        with strew.use_backend(backend, strict=True):
            for size in 5, 3000, 60_000:
                ids, data = rng.integers(0, 50, size), i32(rng.integers(0, 9, (size, 4)))
                expected = np.zeros((50, 4), np.int64)
                np.add.at(expected, ids, data)
                with strew.tidy():
                    sums = strew.segment_reduce(strew.tensor(data), ids, 50)
                    assert_same(strew.gather(sums, ids), expected[ids])
                    with pytest.raises(IndexError, match=f"is {50 + n},"):
                        strew.gather(sums, [50 + n])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@needs_fork
@each_backend
def test_fork_while_other_threads_are_in_calls(name):
    require(name)
    code = """
        import os, sys, threading, warnings, numpy as np, strew
        warnings.simplefilter("ignore")
        strew.set_backend(sys.argv[1])
        ids, done = np.arange(40_000), False
        def job():
            return strew.one_hot(ids, 32, mode="wrap").sum() == len(ids)
        def busy():
            while not done:
                job()
        job()
        thread = threading.Thread(target=busy)
        thread.start()
        outcomes = set()
        for _ in range(6):
            if (child := os.fork()) == 0:
                try:
                    os._exit(0 if job() else 1)
                except strew.BackendError:
                    os._exit(2)
            outcomes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        done = True
        thread.join()
        print(outcomes, job())
    """
    # A GL context does not survive a fork, so webgl raises instead of hanging.
    assert run_python(code, name, STREW_NUM_THREADS="3") == f"{{{2 * (name == 'webgl')}}} True"


def test_tensors_go_to_a_spawned_process_and_back(backend):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(
            strew.segment_reduce, (strew.tensor(f32([1, 2])), strew.Segments([1, 1]))
        )
    assert result.backend == backend
    assert_same(result, f32([0, 3]))


@each_backend
def test_a_clean_exit_with_tensors_alive(name):
    require(name)
    code = """
        import os, sys, strew
        os.dup2(1, 2)
        cycle = [strew.one_hot(strew.tensor([1], backend=sys.argv[1]), 10**6)]
        cycle.append(cycle)
        os.kept = cycle[0].numpy(), strew.reshape(cycle[0], -1)
    """
    assert run_python(code, name, PYTHONWARNINGS="error") == ""


RACED = {
    "scatter_nd": lambda ids, x, out: strew.scatter_nd(ids, x, out.shape, out=out),
    "mean": lambda ids, x, out: strew.segment_reduce(x, ids, len(out), reduce="mean", out=out),
    "in place": lambda ids, x, out: strew.scatter_update(out, ids, x, reduce="mean", out=out),
    "var": lambda ids, x, out: strew.segment_reduce(x, ids, len(out), reduce="var"),
    "softmax": lambda ids, x, out: strew.segment_softmax(x, ids, len(out)),
    "gather": lambda ids, x, out: strew.gather(x, ids, out=out),
    "bags": lambda ids, x, out: strew.sparse_segment_reduce(x, ids, ids, len(out), out=out),
    "wide bags": lambda ids, x, out: strew.sparse_segment_reduce(
        np.ones((len(x), 65)), ids, ids, len(x)
    ),
    "one_hot": lambda ids, x, out: strew.one_hot(ids, 3),
    "multi_hot": lambda ids, x, out: strew.multi_hot(ids, [0, len(ids)], len(ids)),
    "fill": lambda ids, x, out: strew.sparse_fill_empty_rows(ids[:, None], x, out.shape, 0),
    "coalesce": lambda ids, x, out: strew.sparse_coalesce(ids, x, out.shape),
    "to sparse": lambda ids, x, out: strew.dense_to_sparse(ids),
    "unique": lambda ids, x, out: strew.unique(ids.reshape(-1, 2), axis=0),
    "to dense": lambda ids, x, out: strew.ragged_to_dense(x[:-1], ids, shape=(-1, 2)),
}


@pytest.mark.parametrize("job", RACED.values(), ids=RACED)
def test_indices_that_change_during_a_call_cause_no_write_out_of_bounds(job):
    """Guards around `out` catch some such writes, and the AddressSanitizer run all of them."""
    require("cpu")
    size, running = 40_000, True
    ids, guarded = np.arange(size), np.full(3 * size, 7, np.float32)

    def meddle():
        rng = np.random.default_rng(0)
        while running:
            at = rng.integers(size)
            for value in rng.choice([-1, 0, size - 1, size, size + 9, 2**40]), at:
                ids[at] = value
                np.ones(20_000).sum()  # Lets go of the GIL for a moment.

    with ThreadPoolExecutor(1) as pool, cpu_setup(threads=2, shrink=4), strew.use_backend("cpu"):
        meddling = pool.submit(meddle)
        try:
            for _ in range(60):
                try:
                    job(ids, np.ones(size, np.float32), guarded[size : 2 * size])
                except (IndexError, ValueError):
                    continue
        finally:
            running = False
        meddling.result()
    assert (guarded[:size] == 7).all()
    assert (guarded[2 * size :] == 7).all()


@pytest.mark.caps_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_over_100_000_mixed_calls():
    code = """
        import numpy as np, strew
        names = strew.backends()
        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * 4096
        def calls(rounds):
            for n in rounds:
                name = {1: "reference", 2: "wasm", 3: "webgl"}.get(n % 50, "cpu")
                ids, x = np.arange(1 + n % 997) % 5, np.ones(1 + n % 997, "f4")
                with strew.use_backend(name if name in names else names[0]):
                    strew.segment_reduce(x, ids, 5 + n % 1009)
                    strew.gather(strew.tensor(x), ids * 0)
                    strew.one_hot(ids[::-1], 50, float(n))
                    strew.unique(ids)
                    try:
                        strew.sparse_fill_empty_rows(ids[:, None] - 1, x, (9,), 0)
                    except IndexError:
                        pass
            strew.trim()
        calls(range(3000))
        before = resident()
        calls(range(3000, 23_000))
        print(strew.memory().tensors, (resident() - before) // 2**20)
    """
    tensors, megabytes = map(int, run_python(code, timeout=900).split())
    assert tensors == 0
    assert megabytes < 8
