"""A call that is repeated takes a short cut, which must do all that the adapter does."""

import sys

import pytest

import strew
from strew._backends.cpu import _native

from .torch_cases import CASES, IDS, WILD_GRID, draw, torch

# isort: split
from strew._interop.torch.shortcuts import describe
from strew.torch_scatter import segment_sum_csr

X = torch.arange(10.0).reshape(5, 2)


@pytest.fixture(autouse=True, params=["by C functions", "by capsule"])
def reading(request):
    _native.accept_tensors(describe() | ({"exchange": None} if "capsule" in request.param else {}))
    with strew.use_backend("cpu"):
        yield
    _native.accept_tensors(describe())


def learnt(function, *arguments, **options):
    return [function(*arguments, **options) for _ in range(40)][-1]


def python_calls(function):
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(frame.f_code) if event == "call" else None)
    try:
        function()
    finally:
        sys.setprofile(None)
    return len(calls) - 1


def test_a_small_call_runs_no_python_at_any_size():
    learnt(strew.segment_reduce, X, IDS, 3)
    x, ids = torch.ones(9, 4), torch.arange(9)
    assert python_calls(lambda: strew.segment_reduce(x, ids, 11)) == 0
    assert python_calls(lambda: strew.segment_reduce(x[:, ::2], ids, 11)) == 0
    assert x.untyped_storage().resizable()


def test_values_and_gradients_are_those_of_the_reference_backend():
    for name, (function, shapes) in CASES.items():
        inputs = draw(shapes, torch.float32)
        with strew.use_backend("reference"):
            want = function(*inputs)
            wanted = torch.autograd.grad(want, inputs, grad := torch.rand_like(want))
        for _ in range(4):
            found = torch.autograd.grad(got := function(*inputs), inputs, grad)
        torch.testing.assert_close((got, found), (want, wanted), rtol=0, atol=0, msg=name)


@pytest.mark.parametrize("reduce", [None, "sum", "mean"])
def test_the_lean_node_takes_dropped_ids_of_several_axes(reduce):
    def function(x):
        if reduce is None:
            return strew.gather(x, WILD_GRID, mode="drop", out=None)
        return strew.segment_reduce(x, WILD_GRID, 3, reduce=reduce, mode="drop")

    (x,) = draw([(2, 3, 2)])
    with strew.use_backend("reference"):
        wanted = torch.autograd.grad(want := function(x), x, grad := torch.rand_like(want))
    got = learnt(function, x)
    assert type(got.grad_fn).__name__ == "StrewRowsBackward"
    torch.testing.assert_close(torch.autograd.grad(got, x, grad), wanted, rtol=0, atol=0)


@pytest.mark.parametrize("sparse_grad", [False, True])
def test_a_sum_of_bags_has_the_gradient_of_embedding_bag(sparse_grad):
    table, ids, grad = X.clone().requires_grad_(), torch.tensor([0, 0, 1, 2, 2]), X[:3] + 1
    sums = learnt(strew.sparse_segment_reduce, table, IDS, ids, 3, sparse_grad=sparse_grad)
    (found,) = torch.autograd.grad(sums, table, grad)
    theirs = torch.nn.functional.embedding_bag(IDS, table, torch.tensor([0, 2, 3]), mode="sum")
    assert (type(sums.grad_fn).__name__, found.is_sparse) == ("StrewBagsBackward", sparse_grad)
    assert torch.equal(found.to_dense(), torch.autograd.grad(theirs, table, grad)[0])


@pytest.mark.parametrize("shape", [(5,), (5, 2)])
@pytest.mark.filterwarnings("ignore:Please use `torch.vmap`")  # From gradcheck in torch 2.6.
def test_weighted_bags_have_first_and_second_derivatives(shape):
    def function(table, weights):
        return strew.sparse_segment_reduce(table, IDS, IDS.flip(0), 3, weights=weights)

    inputs = draw([(4, 2), shape])
    assert type(learnt(function, *inputs).grad_fn).__name__ == "StrewBagsBackward"
    assert torch.autograd.gradcheck(function, inputs, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, inputs)


@pytest.mark.parametrize("mode", ["raise", "drop"])
def test_segments_keep_their_mode(mode):
    segments, (x,) = strew.Segments(IDS, 3 if mode == "raise" else 2, mode=mode), draw([(5,)])
    total = learnt(lambda: strew.gather(strew.segment_reduce(x, segments), segments))
    kept = 3 if mode == "raise" else 0
    assert torch.autograd.grad(total.sum(), x)[0].tolist() == [kept, 2, kept, kept, 2]


def test_views_and_lazy_signs():
    x = torch.arange(12.0)
    assert learnt(strew.gather, x[4:], IDS).tolist() == [6, 4, 6, 6, 4]
    assert strew.gather(x[1::3], IDS).tolist() == [7, 1, 7, 7, 1]
    assert strew.gather(torch._neg_view(x), IDS).tolist() == [-2, 0, -2, -2, 0]
    learnt(strew.gather, x * 1j, IDS)
    assert strew.gather((x * 1j).conj(), IDS)[0] == -2j
    assert learnt(strew.gather, x.bfloat16(), IDS).dtype == torch.bfloat16
    assert learnt(strew.reshape, x, (3, 4))._base is x


def test_what_has_no_plain_memory_is_left_to_the_adapter():
    learnt(strew.gather, X, IDS)
    assert strew.gather(torch._efficientzerotensor(5, 2), IDS).sum() == 0
    with pytest.raises(ValueError, match="is on device meta"):
        strew.gather(X.to("meta"), IDS)
    with pytest.raises(TypeError, match="has layout"):
        strew.gather(X.to_sparse(), IDS)
    with pytest.raises(IndexError, match=r"indices\[0\] is 5"):
        strew.gather(X, IDS + 3)


def test_out_tells_autograd_and_never_takes_a_gradient_silently():
    table = X.clone()
    assert learnt(strew.scatter_update, table, IDS, X, out=table) is table
    assert (table._version, table[2].tolist()) == (40, [6, 7])
    assert strew.scatter_update(table, IDS, X.clone().requires_grad_(), out=table).requires_grad


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*torch.jit.*")
def test_traces_and_tangents_see_the_call():
    def function(x):
        return strew.gather(x, IDS)

    learnt(function, X)
    assert torch.equal(torch.jit.trace(function, X)(-X), -X[IDS])
    assert torch.equal(torch.fx.experimental.proxy_tensor.make_fx(function)(X)(-X), -X[IDS])
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(function(forward_ad.make_dual(X, -X))).tangent
    assert torch.equal(tangent, -X[IDS])


def test_grad_modes():
    x = torch.nn.Parameter(X.clone())
    assert learnt(strew.gather, x, IDS).requires_grad
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert not strew.gather(x, IDS).requires_grad


@pytest.mark.parametrize("length", [(1 << 14) - 1, 1 << 14])
@pytest.mark.parametrize("skipped", [0, 2])
def test_pointers_pass_gradients_only_to_their_ranges_at_any_length(length, skipped):
    src, pointers = torch.ones(length, requires_grad=True), torch.tensor([skipped, 5, length])
    sums = learnt(segment_sum_csr, src, pointers)
    (found,) = torch.autograd.grad(sums, src, torch.tensor([2.0, 3.0]))
    assert found.tolist() == [0] * skipped + [2] * (5 - skipped) + [3] * (length - 5)
