import gc
import threading
import tracemalloc

import numpy as np
import pytest

import strew

from ..support import assert_same, cpu_setup, instruction_sets, require, run_python, sums_in_runs

MEGABYTE = 1 << 20


@pytest.fixture(autouse=True)
def on_cpu():
    require("cpu")
    with strew.use_backend("cpu", strict=True):
        yield


def address(array):
    return array.__array_interface__["data"][0]


def large(value):
    return strew.scatter_nd(np.arange(9), np.float32(value), (MEGABYTE,), default_value=value)


def test_the_environment_forces_an_instruction_set():
    code = "from strew._cli import main; main(['info'])"
    for name in instruction_sets():
        assert f"instruction set: {name} " in run_python(code, STREW_CPU_ISA=name)
    assert "cpu: missing, because STREW_CPU_ISA is 'z80'" in run_python(code, STREW_CPU_ISA="z80")


def test_a_buffer_is_reused_without_its_old_contents():
    strew.trim()
    first = large(7)
    where = address(first)
    del first
    assert strew.memory().pooled_bytes >= 4 * MEGABYTE
    second = large(0)
    assert address(second) == where
    assert not second.any()
    del second
    strew.trim()
    assert strew.memory().pooled_bytes == 0


@pytest.mark.parametrize("hold", [lambda x: x[5:9][::2], memoryview, np.from_dlpack])
def test_a_buffer_is_not_reused_while_a_view_or_export_lives(hold):
    held = hold(large(7))
    gc.collect()
    others = [large(0) for _ in range(4)]
    assert (np.asarray(held) == 7).all()
    assert not any(other.any() for other in others)


def test_the_pool_keeps_to_its_cap():
    code = """
        import strew
        results = [strew.one_hot([0], 2**20) for _ in range(9)]
        del results
        print(strew.memory().pooled_bytes)
    """
    assert int(run_python(code, STREW_POOL_BYTES=str(10 * MEGABYTE))) == 8 * MEGABYTE


def test_contiguous_inputs_and_out_are_not_copied():
    ids, updates = np.arange(MEGABYTE), np.ones(MEGABYTE, np.float32)
    out = np.empty_like(updates)
    strew.trim()
    tracemalloc.start()
    strew.scatter_nd(ids, updates, out.shape, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + strew.memory().pooled_bytes < 2 * MEGABYTE  # Counters, but no copy of 4 MB.
    assert out.all()


def test_the_gil_is_released():
    code = """
        import sys, threading, numpy as np, strew
        ids, updates = np.arange(2**21), np.ones(2**21, "f4")
        strew.scatter_nd(ids, updates, ids.shape)
        sys.setswitchinterval(1000)  # Now only a release of the GIL lets another thread run.
        go, ran = threading.Event(), []
        threading.Thread(target=lambda: ran.append(go.wait())).start()
        go.set()
        for _ in range(50):
            strew.scatter_nd(ids, updates, ids.shape)
        print(ran)
    """
    assert run_python(code) == "[True]"


@pytest.mark.parametrize("pattern", ["uniform", "sorted", "nearly sorted", "hot"])
@pytest.mark.parametrize(("cells", "width"), [(700_000, 1), (1000, 1), (9000, 20), (300, 64)])
def test_large_inputs_give_the_same_bits_at_any_thread_count(pattern, cells, width):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, cells, 1_200_000 // width)
    if "sorted" in pattern:
        ids.sort()
    if pattern == "nearly sorted":
        ids[len(ids) // 3 + 5] = cells - 1
    if pattern == "hot":
        ids[rng.random(len(ids)) < 0.9] = 7
    updates = rng.normal(size=(len(ids), width)).astype(np.float32)
    expected = sums_in_runs(ids, updates, cells)
    for name in instruction_sets():
        for threads in (1, 2, 5):
            with cpu_setup(name, threads):
                assert_same(strew.scatter_nd(ids, updates, expected.shape), expected)


def test_calls_from_several_threads_share_the_pool():
    ids = np.random.default_rng(0).integers(0, 400_000, 400_000)
    expected, agreed = np.bincount(ids, minlength=400_000), []

    def work():
        for _ in range(5):
            agreed.append(np.array_equal(strew.scatter_nd(ids, 1, expected.shape), expected))

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert agreed == [True] * 20
