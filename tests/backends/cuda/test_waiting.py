"""Calls that must not wait for the GPU, so that a CUDA graph can capture them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import strew

from ...interop.fake_gpu import GPU, fake_gpu, torch

REDUCTIONS = "sum", "mean", "prod", "max", "last", "count", "argmin", "var", "logsumexp"


def calls(x, ids, mode):
    """With a given size and a mode other than "raise", or with ids that a `Segments` holds."""
    size = 4
    for reduce in REDUCTIONS:
        yield strew.segment_reduce(x, ids, size, reduce=reduce, mode=mode)
    yield strew.segment_reduce(x, ids, size, reduce="mean", weights=x, skip_nan=True, mode=mode)
    yield (table := strew.segment_reduce(x, ids, size, mode=mode))
    yield strew.gather(table, ids, mode=mode)
    yield strew.segment_softmax(x, ids, size, mode=mode)
    if mode != "raise":
        yield strew.segment_softmax(x, ids, 10**9, mode=mode)
        yield strew.scatter_nd(ids, x, (1000, 2), mode=mode)
        yield strew.scatter_update(table, ids, x, reduce="min", mode=mode)
        yield strew.sparse_segment_reduce(table, ids, ids, size, reduce="sqrtn", mode=mode)
        yield strew.one_hot(ids, size, mode=mode)
        yield strew.bincount(ids, size, mode=mode)


@pytest.mark.parametrize("mode", ["drop", "wrap", "clip", "raise"])
def test_no_value_is_read_and_no_tensor_is_made_elsewhere(mode, monkeypatch):
    """A fake tensor has no values to read, and goes with no tensor of another device."""
    from torch._subclasses.fake_tensor import DataDependentOutputException

    from strew._backends.cuda import arrays, grouping
    from strew._backends.cuda.programs.launch import Program

    launched = set()

    def launch(program, lanes, **arguments):
        program.check(arguments)
        launched.update(x.device for x in arguments.values() if isinstance(x, torch.Tensor))

    monkeypatch.setattr(Program, "__call__", launch)
    monkeypatch.setattr(arrays, "current_device", lambda: GPU)
    with fake_gpu():
        x = arrays.empty((5, 2), np.dtype("f4"), GPU)
        ids = arrays.empty((5,), np.dtype("i8"), GPU)
        if mode == "raise":
            with pytest.raises(DataDependentOutputException):
                strew.segment_reduce(x, ids, 4)
            grouping.remember(ids.bits, 4, False)
        assert {result.device for result in calls(x, ids, mode)} == launched == {GPU}


needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@needs_a_gpu
@pytest.mark.parametrize("mode", ["drop", "raise"])
def test_a_cuda_graph_replays_the_calls(mode, device):
    x, ids = torch.rand(5, 2, device=device), torch.tensor([2, 0, 2, 2, 0], device=device)
    ids = strew.Segments(ids, 4) if mode == "raise" else ids
    list(calls(x, ids, mode))  # Compile first.
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = list(calls(x, ids, mode))
    x.uniform_()
    graph.replay()
    torch.testing.assert_close(captured, list(calls(x, ids, mode)), rtol=0, atol=0)


@needs_a_gpu
def test_more_than_2_to_the_31_threads(device):
    if torch.cuda.mem_get_info(device)[0] < 12 << 30:
        pytest.skip("it needs 12 GiB of GPU memory")
    rows = 2**21 + 2
    x = torch.zeros(rows, 1024, dtype=torch.float16, device=device)
    x[-1] = 3
    ids = torch.arange(rows, device=device) // 2
    assert strew.gather(x, ids[-1:] * 2 + 1).tolist() == [[3] * 1024]
    assert strew.segment_reduce(x, ids)[-1].tolist() == [3] * 1024
    assert strew.gather(x[-1:], ids * 0)[-1].tolist() == [3] * 1024


@needs_a_gpu
@pytest.mark.filterwarnings("ignore")
def test_compiling_to_cuda_graphs_leaves_out_the_calls(device):
    def step(x, ids):
        return strew.segment_reduce(x * 2, ids, 4).sum(1) + 1

    fast = torch.compile(step, mode="reduce-overhead")
    for _ in range(4):
        x, ids = torch.rand(5, 2, device=device), torch.randint(4, (5,), device=device)
        torch.testing.assert_close(fast(x, ids), step(x, ids))


@needs_a_gpu
def test_a_segments_serves_another_stream(device):
    ids = torch.randint(1000, (5_000_000,), device=device)
    ones, want = torch.ones(len(ids), device=device), ids.bincount().float()
    torch.cuda.synchronize()
    segments = strew.Segments(ids, 1000)
    with torch.cuda.stream(torch.cuda.Stream()):
        got = strew.segment_reduce(ones, segments)
        del segments
    torch.zeros(20_000_000, dtype=torch.int64, device=device)
    torch.cuda.synchronize()
    assert torch.equal(got, want)


def test_a_profile_reaches_a_backward_pass_on_another_thread(device):
    x = torch.ones(3, device=device, requires_grad=True)
    loss = strew.segment_reduce(x, [0, 0, 1]).sum()
    with strew.profile() as p, ThreadPoolExecutor(1) as pool:
        pool.submit(loss.backward).result()
    assert [(r.kernel, r.backend) for r in p.records] == [("Gather", "cuda")]
