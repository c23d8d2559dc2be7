"""Backends start on first use, while other threads fork, import plugins and start others."""

import os

import pytest

from ..support import require, run_python


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("name", ["cpu", "wasm", "reference"])
def test_a_fork_while_another_thread_starts_a_backend(name):
    require(name)
    code = """
        import os, signal, sys, threading, time, warnings, numpy as np, strew
        warnings.simplefilter("ignore")
        os.dup2(1, 2)
        name, starting, done = sys.argv[1], threading.Event(), False
        def notice(event, arguments):
            if event == "import" and arguments[0].startswith(f"strew._backends.{name}."):
                starting.set()
                time.sleep(0.01)
        def job():
            return strew.one_hot(np.arange(9000), 32, mode="wrap", backend=name).sum() == 9000
        def busy():
            while not done:
                job()
        sys.addaudithook(notice)
        thread = threading.Thread(target=busy)
        thread.start()
        starting.wait()
        if (child := os.fork()) == 0:
            signal.alarm(30)
            os._exit(0 if job() else 1)
        print(os.waitpid(child, 0)[1])
        done = True
        thread.join()
    """
    assert run_python(code, name) == "0"


def test_choosing_a_plugin_while_another_thread_imports_it(tmp_path):
    (tmp_path / "plug.py").write_text(
        "import __main__, time, strew\n"
        "__main__.importing.set()\n"
        "time.sleep(0.5)\n"
        "strew.register_kernel('Twice', 'plug')(lambda inputs, backend, attrs: inputs[0] * 2)\n"
        "strew.register_backend('other', object)\n"
        "strew.one_hot([0], 1)\n"
        "class Plug: pass\n"
        "strew.backends()\n"
    )
    metadata = tmp_path / "plug-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[strew.backends]\nplug = plug:Plug\n")
    code = """
        import sys, threading, strew
        sys.path.append(sys.argv[1])
        importing = threading.Event()
        threading.Thread(target=lambda: __import__("plug")).start()
        importing.wait()
        strew.set_backend("plug")
        print(strew.run_kernel("Twice", [[4]], {}))
    """
    assert run_python(code, tmp_path, timeout=60) == "[8]"


def test_two_factories_that_use_strew_start_at_once():
    code = """
        import threading, strew
        both = threading.Barrier(2)
        def factory():
            both.wait()
            return strew.one_hot([0], 1).dtype
        strew.register_backend("a", factory, 99)
        strew.register_backend("b", factory, 98)
        threads = [threading.Thread(target=strew.set_backend, args=[name]) for name in "ab"]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(strew.get_backend() in "ab")
    """
    assert run_python(code, timeout=60) == "True"


@pytest.mark.parametrize(
    ("ours", "openmp", "count"), [("", "5", 5), ("", "7,2", 7), ("3", "5", 3), ("", "many", None)]
)
def test_the_thread_count_follows_openmps_variable(ours, openmp, count):
    code = """
        import strew
        from strew._base.limits import usable_cores
        print(strew.get_num_threads(), usable_cores())
    """
    got, cores = run_python(code, STREW_NUM_THREADS=ours, OMP_NUM_THREADS=openmp).split()
    assert int(got) == (count or int(cores))
