"""Every op and reduction works on tensors, or is refused in so many words."""

import re

import numpy as np
import pytest

import strew
from strew._arguments.roles import Indices, Size, Values
from strew._declare import INTERNAL_OPS, OPS, composite, primitive
from strew._ops.gather import plan_take

from ..ops.test_misuse import CALLS as PUBLIC_CALLS
from ..ops.test_misuse import needed
from ..support import assert_same, raises_exactly
from .torch_cases import IDS, draw, torch

# isort: split
from torch.fx.experimental.proxy_tensor import make_fx

from strew._interop.torch.gradients.common import Cells
from strew._interop.torch.gradients.reductions import to_updates

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore:The .grad attribute of a Tensor"
)

CALLS = PUBLIC_CALLS | {
    "ragged_from_segment_ids": (np.ones(2), np.array([1, 0])),
    "top_positions": (np.ones(2), np.array([0, 0])),
    "ragged_to_sparse": (np.ones(2), np.array([0, 2])),
    "sparse_to_ragged": (np.array([[1, 0], [0, 1]]), np.ones(2), (2, 2)),
}
NO_SHAPE = ["reshape", *(name for name, op in OPS.items() if op.traits.of_text)]
CASES = [
    pytest.param(
        op, needed(name, reduce) | ({"reduce": reduce} if reduce else {}), id=f"{name}-{reduce}"
    )
    for name, op in OPS.items()
    for reduce in (re.findall("'(.+?)'", op.roles["reduce"].hint) if "reduce" in op.roles else [""])
]


def as_tensors(arguments):
    """Each float is different, so that no reduction has a tie."""
    given = [torch.tensor(x) if isinstance(x, np.ndarray) else x for x in arguments]
    places = [n for n, x in enumerate(given) if torch.is_tensor(x) and x.is_floating_point()]
    for n, x in zip(places, draw([given[n].shape for n in places]), strict=True):
        given[n] = x
    return given


def tensors_of(result):
    return [x for x in (result if isinstance(result, tuple) else [result]) if torch.is_tensor(x)]


def floats_of(result):
    return tuple(x for x in tensors_of(result) if x.is_floating_point())


def test_each_primitive_has_each_rule_or_is_declared_to_have_none():
    for name, op in (OPS | INTERNAL_OPS).items():
        if not op.is_composite and name != "reshape":
            assert (op.traits.infer is None) == op.traits.of_text, name
            assert (op.gradient is not None) == op.traits.differentiable, name


@pytest.mark.parametrize(("op", "options"), CASES)
def test_values_and_gradients(op, options):
    given = as_tensors(CALLS[op.name])
    arrays = [x.detach().numpy() if torch.is_tensor(x) else x for x in given]
    result = op.function(*given, **options)
    with torch.no_grad():
        assert_same(result, op.function(*arrays, **options))
    differentiable = any(getattr(x, "requires_grad", False) for x in given)
    if differentiable and any(x.is_floating_point() for x in tensors_of(result)):
        finite = [x.isfinite() for x in floats_of(result)]
        torch.autograd.gradcheck(
            lambda *xs: floats_of(op.function(*xs, **options))[0][finite[0]], given
        )


@pytest.mark.parametrize(("op", "options"), [c for c in CASES if c.values[0].name not in NO_SHAPE])
def test_a_trace_knows_the_shapes_and_dtypes(op, options):
    given, traced = as_tensors(CALLS[op.name]), []

    def function(*tensors):
        rest = iter(tensors)
        arguments = [next(rest) if torch.is_tensor(x) else x for x in given]
        traced.extend(tensors_of(op.function(*arguments, **options)))

    make_fx(function, tracing_mode="fake")(*tensors_of(tuple(given)))
    for got, want in zip(traced, tensors_of(op.function(*given, **options)), strict=True):
        assert got.dtype == want.dtype
        sizes = zip(got.shape, want.shape, strict=True)
        assert all(isinstance(a, torch.SymInt) or a == b for a, b in sizes)


def test_a_reduction_with_no_gradient_rule_raises():
    with pytest.raises(NotImplementedError, match='does not implement reduce="kurtosis"'):
        to_updates("kurtosis", Cells(IDS, 4, False), None, torch.ones(4))


def take(call, x: "Values", indices: "Indices") -> "object":
    return call.finish(plan_take(call.op, x, indices), indices, x)


def centre(data: "Values", ids: "Indices", count: "Size", *, backend=None) -> "object":
    means = strew.segment_reduce(data, ids, count, reduce="mean", backend=backend)
    return data - strew.gather(means, ids, backend=backend)


@pytest.fixture
def forgotten():
    yield primitive()(take)
    del OPS["take"]


@pytest.fixture
def centred():
    torch.compiler.reset()
    yield composite(centre)
    del OPS["centre"]


def test_a_primitive_with_no_rules_runs_but_refuses_a_gradient_and_a_trace(forgotten):
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    result = forgotten(x, IDS)
    assert result.tolist() == [3, 1, 3, 3, 1]
    with raises_exactly(NotImplementedError, "take: strew has no gradient for it in torch."):
        result.sum().backward()
    with raises_exactly(NotImplementedError, "take: strew has no shape rule by which to trace it."):
        make_fx(lambda x: forgotten(x, IDS))(x)


def assert_centres(function, rows):
    (x,), ids = draw([(rows, 3)]), torch.arange(rows) % 2
    got = function(x, ids)
    want = x - torch.stack([x[0::2].mean(0), x[1::2].mean(0)])[ids]
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(*(torch.autograd.grad((y**3).sum(), x) for y in (got, want)))


def test_a_composite_needs_no_rule(centred):
    assert_centres(lambda x, ids: centred(x, ids, 2), 5)


def test_one_compile_of_a_composite_serves_every_size(centred):
    options = {"backend": "aot_eager", "fullgraph": True, "dynamic": True}
    fast = torch.compile(lambda x, ids: centred(x, ids, x.shape[0] + 1), **options)
    assert_centres(fast, 5)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_centres(fast, 8)


@pytest.mark.parametrize("strict", [False, True])
def test_a_composite_is_exported(centred, strict):
    class Model(torch.nn.Module):
        def forward(self, x, ids):
            return centred(x, ids, x.shape[0] + 1)

    rows = {0: torch.export.Dim("rows")}
    inputs = (*draw([(5, 3)]), IDS)
    program = torch.export.export(Model(), inputs, dynamic_shapes=(rows, rows), strict=strict)
    assert_centres(program.module(), 8)
