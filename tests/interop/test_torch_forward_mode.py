"""Forward mode is refused on every route, so that no tangent is silently zero."""

import pytest

import strew

from .torch_cases import IDS, torch

forward_ad, func = torch.autograd.forward_ad, torch.func
X = torch.arange(1.0, 6.0)
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore:.*torch.jit.*", "ignore:The .grad attribute of a Tensor"
)


class Pool(torch.nn.Module):
    def forward(self, x):
        return strew.segment_reduce(x * x, IDS, 3)


class Passing(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return operator(*args, **(kwargs or {}))


def by_duals(function, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(x, x))).tangent


def under_a_dispatch_mode(function):
    def counted(x):
        with Passing():
            return function(x)

    return counted


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", **options)


DERIVATIVES = {
    "jvp": lambda f, x: func.jvp(f, (x,), (x,))[1],
    "jacfwd": lambda f, x: func.jacfwd(f)(x),
    "duals": by_duals,
    "duals that require grad": lambda f, x: by_duals(f, x.clone().requires_grad_()),
    "hessian": lambda f, x: func.hessian(lambda x: f(x).sum())(x),
    "jvp of vmap": lambda f, x: func.jvp(func.vmap(f), (x[None],), (x[None],))[1],
}
TRACES = {
    "eager": lambda f: f,
    "dispatch mode": under_a_dispatch_mode,
    "compile": compiled,
    "make_fx": lambda f: torch.fx.experimental.proxy_tensor.make_fx(f),
}
RECORDINGS = {
    "compile": lambda: compiled(Pool()),
    "export": lambda: torch.export.export(Pool(), (X,)).module(),
    "jit.trace": lambda: torch.jit.trace(Pool(), X),
}


def refused():
    words = "segment_reduce: strew has gradients in reverse mode only"
    return pytest.raises(NotImplementedError, match=words)


@pytest.mark.parametrize("trace", TRACES)
@pytest.mark.parametrize("derivative", DERIVATIVES)
def test_a_trace_of_forward_mode(trace, derivative):
    # A compiled graph that needs gradients is refused by torch, before it runs.
    by_torch = (trace, derivative) == ("compile", "duals that require grad")
    with pytest.raises(NotImplementedError) if by_torch else refused():
        TRACES[trace](lambda x: DERIVATIVES[derivative](Pool(), x))(X)


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("derivative", ["jvp", "jacfwd", "duals"])
def test_forward_mode_of_a_recording(recording, derivative):
    recorded = RECORDINGS[recording]()
    assert recorded(X).tolist() == [29, 0, 26]
    with pytest.raises(RuntimeError, match="strew has gradients in reverse mode only"):
        DERIVATIVES[derivative](recorded, X)


@pytest.mark.parametrize("trace", ["eager", "dispatch mode", "compile"])
def test_an_op_that_no_tangent_reaches_is_allowed(trace):
    def function(x):
        return strew.reshape(x, (-1,)) * strew.gather(X, IDS)

    got = TRACES[trace](lambda x: DERIVATIVES["jvp"](function, x))(X)
    assert got.tolist() == (X * X[IDS]).tolist()


def test_a_result_that_leaves_torch_does_not_lose_a_tangent():
    with refused():
        by_duals(lambda x: strew.segment_reduce(x, strew.tensor(IDS)), X)
