"""Memory that a backend holds for reuse goes back to the system once it lies idle."""

import sys

import pytest

from ..support import require, run_python

pytestmark = [
    pytest.mark.caps_memory,
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
]

SCRIPT = """
    import os, sys, time, warnings, numpy as np, strew
    from strew._backends.wasm import idle
    idle.IDLE_SECONDS = 0.2
    warnings.simplefilter("ignore", DeprecationWarning)  # For a fork beside threads.
    strew.set_backend(sys.argv[1])

    def status(field):
        with open("/proc/self/status") as file:
            return int(file.read().split(field + ":")[1].split()[0])

    def large():
        return strew.one_hot(strew.tensor([0]), 25_000_000, 2, 1)

    def settles(most_kilobytes, meanwhile=lambda: None):
        deadline = time.monotonic() + 30
        while status("VmRSS") > most_kilobytes or status("Threads") > threads:
            assert time.monotonic() < deadline, (status("VmRSS"), status("Threads"))
            meanwhile()
            time.sleep(0.02)

    kept = strew.one_hot(strew.tensor([1]), 2)
    threads, little = status("Threads"), status("VmRSS") + 30_000

    # A tensor that lives needs no thread, and one that is dropped later is noticed.
    held = large()
    settles(little + 100_000)
    del held
    assert status("VmRSS") > little and strew.memory().pooled_bytes >= 99_000_000
    if (child := os.fork()) == 0:
        large()
        settles(little)
        os._exit(0)
    # Small calls do not keep a large buffer.
    settles(little, lambda: strew.one_hot([0], 2))
    assert os.waitpid(child, 0)[1] == 0
    assert strew.memory().pooled_bytes < 1 << 18
    large()  # The process ends while this is pooled.
    print(kept.numpy())
"""


@pytest.mark.parametrize("name", ["cpu", "wasm"])
def test_an_idle_process_and_its_child_hand_their_pools_back(name):
    require(name)
    assert run_python(SCRIPT, name, STREW_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1") == "[[0. 1.]]"
