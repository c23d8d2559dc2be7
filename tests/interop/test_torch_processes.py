"""Threads, workers and versions, each in a process of its own."""

import os
import sys

import pytest

import strew

from ..support import run_command, run_python
from .torch_cases import torch

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
UNSET = {"OMP_NUM_THREADS": "", "STREW_NUM_THREADS": ""}

LOADER = """
import os, numpy, torch, strew

def new_threads():
    before = len(os.listdir("/proc/self/task"))
    strew.gather(numpy.ones((4, 1000)), [1] * 4000, out=numpy.empty((4000, 1000)))
    return len(os.listdir("/proc/self/task")) - before

class Data(torch.utils.data.Dataset):
    segments = strew.Segments([0])  # This starts the backend before the worker knows what it is.

    def __len__(self):
        return 1

    def __getitem__(self, number):
        counts = [new_threads(), strew.get_num_threads()]
        strew.set_num_threads(2)
        return [*counts, new_threads(), int(strew.gather(torch.ones(4, 1000), [1] * 4000)[9, 9])]

if __name__ == "__main__":
    strew.gather(torch.ones(4, 1000), [1] * 4000)
    for start in "fork", "spawn":
        options = {"num_workers": 1, "multiprocessing_context": start, "timeout": 200}
        print(*torch.utils.data.DataLoader(Data(), None, **options))
"""


@linux
def test_a_loaders_worker_uses_one_thread_unless_told_otherwise(tmp_path):
    (script := tmp_path / "loader.py").write_text(LOADER)
    printed = run_command(script, timeout=400, **UNSET | {"OMP_NUM_THREADS": "2"})
    assert printed.splitlines() == ["[0, 1, 1, 1]"] * 2


@linux
def test_bound_openmp_threads_leave_strew_its_cores():
    code = """
        import numpy, os, time
        del os.environ["OMP_NUM_THREADS"]  # LLVM's runtime refuses an empty one.
        cores = os.sched_getaffinity(0)
        from strew._base.limits import usable_cores
        count = usable_cores()
        import torch, strew
        torch.ones(10**6).sum()  # Some runtimes bind their threads only when they first use them.
        print(len(os.sched_getaffinity(0)), strew.get_num_threads() == count)
        before = set(os.listdir("/proc/self/task"))
        strew.set_num_threads(2)
        strew.gather([[1.0] * 1000] * 4, [1] * 4000, out=numpy.empty((4000, 1000)))
        new, deadline = set(os.listdir("/proc/self/task")) - before, time.time() + 30
        while time.time() < deadline and cores not in map(os.sched_getaffinity, map(int, new)):
            time.sleep(0.01)
        print(cores in map(os.sched_getaffinity, map(int, new)))
    """
    settings = UNSET | {"OMP_PROC_BIND": "true", "OMP_PLACES": "threads"}
    assert run_python(code, **settings).splitlines() == ["1 True", "True"]


@linux
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs two cores")
def test_tensors_run_on_torchs_threads_but_never_in_a_forked_child():
    code = """
        import os, torch, strew
        table, rows = torch.rand(4, 1000), torch.ones(4000, dtype=torch.int64)
        want = table[rows] + 0
        before = len(os.listdir("/proc/self/task"))
        results = [strew.gather(table, rows, out=torch.empty(4000, 1000)) for _ in range(4)]
        new = len(os.listdir("/proc/self/task")) - before
        print(all(map(want.equal, results)), new, flush=True)
        if not os.fork():
            print((strew.gather(table, rows).numpy() == want.numpy()).all(), flush=True)
            os._exit(0)
        os.wait()
    """
    settings = UNSET | {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "PYTHONWARNINGS": "ignore"}
    assert run_python(code, **settings).splitlines() == ["True 0", "True"]


def test_an_old_torch_is_told_what_is_needed():
    code = """
        import torch, strew
        torch.__version__ = "2.4.1"
        try:
            strew.gather(torch.ones(2), [0])
        except ImportError as error:
            print(error)
        torch.__version__ = "2.6.0"
        print(strew.gather(torch.ones(2), [0]).tolist())
        class Model(torch.nn.Module):
            def forward(self, x):
                return strew.gather(x, [0])
        compiled = torch.compile(Model(), backend="eager")
        for trace in compiled, lambda x: torch.export.export(Model(), (x,)):
            try:
                trace(torch.ones(2))
            except Exception as error:
                print("need torch 2.11 or later, but this is 2.6.0" in str(error))
    """
    assert run_python(code, timeout=300).splitlines() == [
        "strew needs torch 2.6 or later, but this is 2.4.1.",
        "[1.0]",
        "True",
        "True",
    ]


@pytest.mark.skipif(torch.__version__ < (2, 11), reason="needs a newer torch")
def test_a_saved_export_loads_after_importing_strew_torch(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x, ids):
            return strew.segment_reduce(x, strew.Segments(ids, 2), reduce="max")

    program = torch.export.export(Model(), (torch.ones(3), torch.tensor([0, 0, 1])))
    torch.export.save(program, path := tmp_path / "model.pt2")
    code = """
        import sys, torch, strew.torch
        x = torch.tensor([1.0, 2, 3], requires_grad=True)
        result = torch.export.load(sys.argv[1]).module()(x, torch.tensor([1, 0, 0]))
        print(result.tolist(), torch.autograd.grad(result.sum(), x)[0].tolist())
    """
    assert run_python(code, path, timeout=300) == "[3.0, 1.0] [1.0, 0.0, 1.0]"
