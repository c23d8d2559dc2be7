"""The adapter on fake CUDA tensors, which need no GPU, and raise where devices are mixed."""

import pytest

import strew

from ..support import raises_exactly
from . import torch_cases
from .fake_gpu import GPU, fake_gpu
from .torch_cases import CASES, torch

# isort: split
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from strew._interop.torch import eager, gradients, traced
from strew._interop.torch.convert import is_inexact
from strew._ops.segments import unchecked


@pytest.fixture(autouse=True)
def fake():
    with fake_gpu(shape_env=ShapeEnv()):
        yield


@pytest.mark.parametrize(
    "name", [name for name in CASES if name not in ("reshape", *torch_cases.DEFINED)]
)
def test_results_and_gradients_are_on_the_device(name, monkeypatch):
    """Without a GPU torch cannot run its autograd engine for one, so this calls the rules."""
    function, shapes = CASES[name]
    calls, run = [], traced.run

    def record(op, arguments):
        calls.append((op, dict(arguments), result := run(op, arguments)))
        return result

    with torch_cases.constants_on(GPU, monkeypatch), monkeypatch.context() as patch:
        patch.setattr(traced, "run", record)
        assert function(*[torch.empty(shape, device=GPU) for shape in shapes]).device == GPU
    op, arguments, result = calls[-1]
    wanted = {name for name, x in arguments.items() if is_inexact(x)}
    for name in op.arrays:
        if isinstance(x := arguments.get(name), list | int | float) and name != "row_splits":
            arguments[name] = torch.tensor(x, device=GPU)
    outputs = [x for x in eager.parts(result) if isinstance(x, torch.Tensor)]
    (result,) = filter(is_inexact, outputs)
    saved = gradients.Saved(
        **op.defaults | arguments, outputs=outputs, result=result, wanted=wanted
    )
    found = gradients.backward(op, saved, torch.ones_like(result))
    assert {x.device for x in found.values()} == {x.device for x in outputs} == {GPU}


def test_host_arguments_follow_the_tensor():
    x = torch.empty(3, device=GPU)
    assert strew.gather(x, torch.tensor(1)).device == GPU
    assert strew.segment_reduce([1, 2, 3], x.long(), 2).device == GPU
    assert strew.one_hot(x.long(), 4).device == GPU
    assert strew.segment_reduce(x, strew.Segments(x.long(), 2)).device == GPU


@pytest.mark.parametrize("other", ["cpu", "cuda:1"])
def test_mixed_devices_are_an_error(other):
    x, ids = torch.empty(3, device=GPU), torch.empty(3, dtype=torch.int64, device=other)
    message = f"x is on device cuda:0, but indices is on {other}. To move one, call .to(device)."
    with raises_exactly(ValueError, f"gather: {message}"):
        strew.gather(x, ids)
    with pytest.raises(ValueError, match=f"but out is on {other}"):
        strew.gather(x, [0], out=torch.empty(1, device=other))
    with pytest.raises(ValueError, match=rf"but row_splits\[1\] is on {other}"):
        strew.ragged_to_dense(x, [[0, 2], ids])


def test_mps_is_an_error():
    message = (
        "is on device mps:0, but strew takes only CPU and CUDA tensors. To copy it, call .cpu()."
    )
    with raises_exactly(ValueError, f"gather: x {message}"):
        strew.gather(torch.empty(3, device="mps:0"), [0])


def test_what_reads_on_the_host_says_so():
    with pytest.raises(
        ValueError, match="x is on device cuda:0, but this call reads it on the host"
    ):
        strew.tensor(torch.empty(3, device=GPU))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
def test_the_compiler_keeps_everything_on_the_device():
    x, ids = torch.empty(3, 2, device=GPU), torch.empty(3, dtype=torch.int64, device=GPU)
    given, seen = unchecked(ids, 2, False), []

    def step(x, ids):
        made = strew.Segments(ids, 2)
        table = strew.segment_reduce(x, made) + strew.segment_reduce(x, given, reduce="max")
        return strew.gather(table, made), strew.gather(table, [1, 0])

    def backend(graph, inputs):
        for node in graph.graph.find_nodes(op="call_function", target=torch.ops.strew.call):
            seen.extend(x.meta["example_value"].device for x in node.args[2])
            seen.extend(x.device for x in node.meta["example_value"])
        return graph

    torch.compiler.reset()
    results = torch.compile(step, backend=backend, fullgraph=True)(x, ids)
    assert {x.device for x in results} == set(seen) == {GPU}
