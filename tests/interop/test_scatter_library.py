"""`strew.torch_scatter`, against values worked by hand and loops of plain torch."""

import doctest
import io
import itertools
from math import e, inf, log, nan

import pytest
import torch
from torch import tensor
from torch.autograd import gradcheck, gradgradcheck

import strew
import strew.torch_scatter as ts

from ..support import run_python

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.:DeprecationWarning")

SRC, INDEX, INDPTR = [5, 2, 5, -3, -4], tensor([0, 0, 0, 2, 2]), tensor([0, 3, 3, 5])
DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
DTYPES += [torch.int8, torch.int16, torch.int32, torch.int64]
PLAIN = {
    "sum": torch.sum,
    "mul": torch.prod,
    "mean": torch.mean,
    "min": torch.min,
    "max": torch.max,
    "std": lambda x: x.std() if len(x) > 1 else x.new_zeros(()),
    "logsumexp": lambda x: x.logsumexp(0),
}
# For values of shape (2, 5, 3), along axis 1.
INDEX_SHAPES = [(5,), (1,), (1, 5), (2, 5), (2, 1), (1, 5, 3), (2, 5, 1), (2, 5, 3)]


def same(got, want):
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)


def normal(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def integers(limit, shape):
    return torch.randint(limit, shape, generator=torch.Generator().manual_seed(0))


def first(result):
    return result[0] if isinstance(result, tuple) else result


def arguments(name):
    """The function of that name, and what it takes after `src` for a result of a given size."""
    function = getattr(ts, name)
    if name.endswith("csr"):
        return function, (tensor([1, 1, 2, 4, 5, 7]) if "gather" in name else INDPTR,), {}
    if name.endswith("coo"):
        return function, (INDEX,), {} if "gather" in name else {"dim_size": 4}
    return function, (INDEX, 0), {"dim_size": 4}


@pytest.mark.parametrize("dtype", DTYPES)
def test_worked_values(dtype):
    src = tensor(SRC, dtype=dtype)
    results = {"sum": [12, 0, -7], "add": [12, 0, -7], "min": [2, 0, -4], "max": [5, 0, -3]}
    results["mean"] = [4, 0, -3.5 if dtype.is_floating_point else -4]
    results["mul"] = [50, 1, 12]
    for reduce, values in results.items():
        want = tensor(values, dtype=dtype)
        same(ts.scatter(src, INDEX, reduce=reduce), want)
        same(first(getattr(ts, f"scatter_{reduce}")(src, INDEX)), want)
        if reduce == "mean" and not dtype.is_floating_point:
            want[2] = -3  # The segment functions round toward zero.
        for family, where in ("coo", INDEX), ("csr", INDPTR):
            same(getattr(ts, f"segment_{family}")(src, where, reduce=reduce), want)
            if reduce != "mul":
                same(first(getattr(ts, f"segment_{reduce}_{family}")(src, where)), want)
    spread = tensor([5, 5, 5, 7, 7], dtype=dtype)
    same(ts.gather_coo(tensor([5, 6, 7], dtype=dtype), INDEX), spread)
    same(ts.gather_csr(tensor([5, 6, 7], dtype=dtype), INDPTR), spread)


def test_an_integer_mean_does_not_overflow():
    src = torch.full((300,), 100, dtype=torch.int8)
    same(ts.scatter_mean(src, torch.zeros(300, dtype=torch.int32)), src[:1])


@pytest.mark.parametrize("name", ["scatter_max", "segment_max_coo", "segment_max_csr"])
def test_the_first_tie_gets_the_position_and_the_whole_gradient(name):
    src, where = tensor(SRC, dtype=torch.float32), INDPTR if "csr" in name else INDEX

    def top(x):
        return getattr(ts, name)(x, where)

    assert top(src)[1].tolist() == [0, 5, 3]
    assert top(src.requires_grad_())[1].tolist() == [0, 5, 3]
    assert torch.autograd.grad(top(src)[0].sum(), src)[0].tolist() == [1, 0, 0, 1, 0]
    assert torch.func.grad(lambda x: top(x)[0].sum())(src).tolist() == [1, 0, 0, 1, 0]


@pytest.mark.parametrize("grad", [False, True])
def test_extremes_skip_nan_and_keep_infinities(grad):
    src = tensor([nan, 1, nan, -inf], requires_grad=grad)
    values, positions = ts.scatter_max(src, tensor([0, 0, 1, 2]))
    assert (values.tolist(), positions.tolist()) == ([1, 0, -inf], [1, 4, 3])


@pytest.mark.parametrize("shape", INDEX_SHAPES)
@pytest.mark.parametrize("expanded", [False, True])
def test_broadcast_indices(shape, expanded):
    src, index = normal(2, 5, 3), integers(3, shape)
    full = ts.utils.broadcast(index, src, -2)
    index = full if expanded else index
    got = {name: getattr(ts, f"scatter_{name}")(src, index, -2, dim_size=4) for name in PLAIN}
    shares, logs = ts.scatter_softmax(src, index, 1), ts.scatter_log_softmax(src, index, 1)
    for a, group, b in itertools.product(range(2), range(4), range(3)):
        members = (full[a, :, b] == group).nonzero()[:, 0]
        values = src[a, members, b]
        for name, plain in PLAIN.items():
            want = plain(values).item() if len(values) else name == "mul"
            assert first(got[name])[a, group, b].item() == pytest.approx(float(want))
        assert got["max"][1][a, group, b] == (members[values.argmax()] if len(values) else 5)
        torch.testing.assert_close(shares[a, members, b], values.softmax(0))
        torch.testing.assert_close(logs[a, members, b], values.log_softmax(0))
    assert ts.scatter_sum(src, index, 1).shape == (2, index.max() + 1, 3)


@pytest.mark.parametrize("indptr", [[[1, 3, 3, 4]], [[1, 3, 3, 4], [0, 0, 2, 5]], [[0, 1, 4, 5]]])
def test_batched_pointers_that_leave_values_out(indptr):
    src, indptr = normal(2, 5, 3), tensor(indptr)
    sums, (tops, places) = ts.segment_csr(src, indptr), ts.segment_max_csr(src, indptr)
    spread, want = ts.gather_csr(sums, indptr, torch.full_like(src, 9)), torch.full_like(src, 9)
    for batch, row in enumerate(indptr.expand(2, -1).tolist()):
        for n, (start, end) in enumerate(itertools.pairwise(row)):
            part = src[batch, start:end]
            torch.testing.assert_close(sums[batch, n], part.sum(0))
            same(tops[batch, n], part.amax(0) if len(part) else src.new_zeros(3))
            same(places[batch, n], part.argmax(0) + start if len(part) else tensor([5] * 3))
            want[batch, start:end] = sums[batch, n]
    same(spread, want)


def test_gathers():
    assert ts.gather_csr(tensor([7, 8]), tensor([1, 3, 4])).tolist() == [0, 7, 7, 8]
    src = tensor([[1, 2], [3, 4]])
    assert ts.gather_coo(src, tensor([[0, 0, 1]])).tolist() == [[1, 1, 2], [3, 3, 4]]
    out = torch.zeros(2, 1, dtype=torch.int64)
    assert ts.gather_coo(src, tensor([[1], [0]]), out) is out
    assert out.tolist() == [[2], [3]]


@pytest.mark.parametrize("leading", [(), (2,)])
@pytest.mark.parametrize(
    ("name", "want"),
    [
        ("scatter_sum", [15, 3, -4]),
        ("scatter_mul", [150, 3, 36]),
        ("scatter_mean", [5, 3, -2]),
        ("scatter_max", [5, 3, 3]),
        ("scatter_min", [2, 3, -4]),
        ("scatter_logsumexp", [log(e**3 + 2 * e**5 + e**2), 3, log(e**3 + e**-3 + e**-4)]),
    ],
)
def test_out_accumulates(name, want, leading):
    src, out = tensor(SRC).double().expand(*leading, -1), torch.full((*leading, 3), 3.0).double()
    assert first(getattr(ts, name)(src, INDEX, out=out)) is out
    torch.testing.assert_close(out, tensor(want, dtype=out.dtype).expand_as(out))
    inputs = normal(*leading, 5).requires_grad_(), (normal(*leading, 3) + 0.1).requires_grad_()
    assert gradcheck(lambda x, y: first(getattr(ts, name)(x, INDEX, out=y.clone())), inputs)


def test_other_uses_of_out():
    src = tensor(SRC, dtype=torch.float32)
    assert ts.scatter_max(src, INDEX, out=tensor([5.0, -1, -9]))[1].tolist() == [5, 5, 3]
    assert ts.segment_csr(src, INDPTR, torch.ones(3)).tolist() == [12, 0, -7]
    assert ts.segment_max_csr(src, INDPTR, torch.full((3,), 9.0))[0].tolist() == [5, 0, -3]
    out = tensor([2.0, 0, 0.5])
    torch.testing.assert_close(ts.scatter_std(src, INDEX, out=out), tensor([2.0, 0, 1]))
    torch.testing.assert_close(out, tensor([8.0, 0, 1]))


def test_options_of_the_statistics():
    src, index = tensor([1.0, 1.0, 3.0], dtype=torch.float64), tensor([0, 0, 1])
    assert ts.scatter_logsumexp(src, index, eps=1.0).tolist() == pytest.approx(
        [1 + log(3), 3 + log(2)]
    )
    assert ts.scatter_log_softmax(src, index, eps=1.0).exp().tolist() == pytest.approx(
        [1 / 3, 1 / 3, 1 / 2]
    )
    assert ts.scatter_logsumexp(tensor([-inf, inf]), tensor([0, 2])).tolist() == [0, 0, inf]
    biased = ts.scatter_std(tensor([1, 5, 2]), index, unbiased=False)
    torch.testing.assert_close(biased, tensor([2.0, 0]))


@pytest.mark.parametrize("shape", [(0, 3), (5, 0)])
@pytest.mark.parametrize("reduce", ["sum", "mul", "mean", "max"])
def test_empty_values(shape, reduce):
    src, want = (
        torch.ones(shape, requires_grad=True),
        torch.full((2, shape[1]), float(reduce == "mul")),
    )
    index = torch.zeros(shape, dtype=torch.int64)
    for result in (
        ts.scatter(src, index, 0, dim_size=2, reduce=reduce),
        ts.segment_coo(src, index.sum(1), dim_size=2, reduce=reduce),
        ts.segment_csr(src, tensor([0, 0, 0]), reduce=reduce),
    ):
        same(result, want)
        assert torch.autograd.grad(result.sum(), src)[0].shape == shape
    assert ts.scatter(src, index, 0, reduce=reduce).numel() == 0


@pytest.mark.parametrize("name", [name for name in ts.__all__ if "add" not in name])
def test_first_and_second_derivatives(name):
    function, args, options = arguments(name)
    src = normal(5, 2).requires_grad_()
    for check in gradcheck, gradgradcheck:
        assert check(lambda x: first(function(x, *args, **options)), src, fast_mode=True)


def with_gradient(function, src, *args, **options):
    result = function(src, *args, **options)
    return result, torch.autograd.grad(first(result).square().sum(), src)


@pytest.mark.parametrize("name", ts.__all__)
def test_torchscript(name):
    function, args, options = arguments(name)
    src, scripted = normal(5, 2).requires_grad_(), torch.jit.script(function)
    for _ in range(3):  # TorchScript optimizes after it has watched a call.
        same(
            with_gradient(scripted, src, *args, **options),
            with_gradient(function, src, *args, **options),
        )


def test_a_saved_script_sees_what_is_written_to_out():
    def twice(src, index):
        out = torch.zeros(3)
        before = out + 1
        ts.scatter_add(src, index, out=out)
        ts.scatter_add(src, index, out=out)
        return before, out + 1

    file = io.BytesIO(torch.jit.script(twice).save_to_buffer())
    loaded = torch.jit.load(file)
    for _ in range(3):
        assert [x.tolist() for x in loaded(tensor(SRC).float(), INDEX)] == [[1] * 3, [25, 1, -13]]


def many(src, index, indptr):
    count, full = indptr.shape[0] - 1, torch.stack([index, index.flip(0)], 1)
    return torch.cat(
        [
            ts.scatter_mean(src, index, 0, dim_size=count),
            ts.scatter_sum(src, index, 0, out=src[:count] * 2),
            ts.scatter_max(src, full, 0, dim_size=count)[0],
            ts.scatter_softmax(src, index, 0, dim_size=count),
            ts.segment_csr(src, indptr, reduce="min"),
            ts.gather_coo(src, index),
        ]
    )


def test_one_compiled_graph_serves_other_sizes_and_checks_indices():
    compiled = torch.compile(many, fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for args in (INDEX, INDPTR), (integers(4, (7,)), tensor([1, 2, 2, 4, 6])):
            src = normal(len(args[0]), 2).clone().requires_grad_()
            torch.testing.assert_close(
                with_gradient(compiled, src, *args), with_gradient(many, src, *args)
            )
        with pytest.raises(IndexError):
            compiled(src, args[0] + 1, args[1])
        with pytest.raises(ValueError, match=r"indptr\[4\] is 8"):
            compiled(src, args[0], args[1] + 2)


def test_compiling_with_sizes_that_depend_on_values():
    def unsized(src, index):
        return ts.scatter_max(src, index[:, 0], 0), ts.scatter_sum(src, index, 0)

    compiled = torch.compile(unsized, fullgraph=True, backend="aot_eager")
    for limit in 2, 9:
        args = normal(5, 2), integers(limit, (5, 2))
        same(compiled(*args), unsized(*args))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_trace_holds_no_index():
    traced = torch.jit.trace(many, (normal(5, 2), INDEX, INDPTR), check_trace=False)
    args = normal(5, 2), INDEX.flip(0), tensor([1, 2, 4, 4])
    same(traced(*args), many(*args))


@pytest.mark.parametrize("name", [name for name in ts.__all__ if "csr" not in name])
@pytest.mark.parametrize("bad", [-1, 5])
def test_indices_are_checked(name, bad):
    options = {} if "gather" in name else {"dim_size": 5}
    with pytest.raises(IndexError, match=rf"^{name}: index\[1\] is {bad}, but its axis has size 5"):
        getattr(ts, name)(normal(5), tensor([0, bad, 0, 0, 0]), **options)
    # The bad index must not reach the cells of the other row.
    with pytest.raises(IndexError, match=rf"^{name}: index\[0, 4\] is {bad}"):
        getattr(ts, name)(normal(2, 5), tensor([[0, 0, 0, 0, bad], [0] * 5]), **options)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ts.scatter(x, INDEX, reduce="median"), ValueError, "reduce is 'median'"),
        (lambda x: ts.scatter(x, INDEX, 1), IndexError, "no axis 1"),
        (lambda x: ts.scatter(x, INDEX[:3]), ValueError, "does not broadcast"),
        (lambda x: ts.scatter(x, x), TypeError, "index must hold integers"),
        (lambda x: ts.scatter(x, -INDEX), IndexError, r"index\[3\] is -2, but cannot be negative"),
        (lambda x: ts.scatter(x, INDEX, dim_size=-1), ValueError, "dim_size is -1"),
        (lambda x: ts.scatter(x, INDEX, out=x.float()), ValueError, "out has dtype"),
        (lambda x: ts.scatter(x, INDEX, out=x[None]), ValueError, "out has shape"),
        (lambda x: ts.scatter_softmax(INDEX, INDEX), ValueError, "must be floating point"),
        (lambda x: ts.segment_csr(x, tensor([0, 6])), ValueError, r"\[1\] is 6, but must be from"),
        (lambda x: ts.segment_csr(x, tensor([-1, 5])), ValueError, r"indptr\[0\] is -1"),
        (
            lambda x: ts.segment_csr(x, tensor([0, 4, 2, 5])),
            ValueError,
            r"\[2\] is 2, but must not",
        ),
        (lambda x: ts.segment_csr(x, INDPTR[None]), ValueError, "indptr has 2 axes"),
        (lambda x: ts.segment_csr(x, INDPTR.float()), TypeError, "indptr must hold integers"),
        (lambda x: ts.segment_csr(x, INDPTR, x), ValueError, "out has size 5"),
        (lambda x: ts.gather_csr(x, INDPTR), ValueError, "indptr has 3 ranges"),
        (lambda x: ts.gather_csr(x[:2], tensor([0, 9, 2])), ValueError, r"indptr\[1\] is 9"),
    ],
)
def test_misuse(call, error, message):
    with pytest.raises(error, match=message):
        call(normal(5))


def test_the_example_in_the_docstring():
    assert doctest.testmod(ts) == (0, 3)


def test_standing_in_under_the_other_name():
    code = """
        import sys, strew.torch_scatter
        sys.modules["torch_scatter"] = strew.torch_scatter
        from torch_scatter.composite.softmax import scatter_softmax
        from torch_scatter.testing import devices, dtypes, tensor
        from torch_scatter.utils import broadcast
        src = tensor([[1, 1]], dtypes[0], devices[0])
        print(scatter_softmax(src, broadcast(src[0].long(), src, 1)).tolist())
    """
    assert run_python(code).strip() == "[[0.5, 0.5]]"


@pytest.mark.falls_back_on("webgl")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64, torch.int8])
def test_every_backend_gives_the_same_bits(backend, dtype):
    src, indptr = (normal(2, 40, 3) * 3).to(dtype), tensor([[2, 2, 21, 39], [0, 1, 40, 40]])

    def results():
        by_index = [ts.scatter_min(src, integers(9, s), 1) for s in [(40,), (2, 40), (2, 40, 3)]]
        return (
            by_index,
            ts.segment_max_csr(src, indptr),
            ts.segment_max_csr(src[0], indptr[0].int()),
        )

    got = results()
    with strew.use_backend("reference"):
        same(got, results())


def test_many_ranges_on_threads(threads):
    threads(3)
    indptr = integers(40, (30_000,)).cumsum(0)
    src = integers(1000, (int(indptr[-1]) + 7,))
    totals = torch.cat([tensor([0]), src.cumsum(0)])
    same(ts.segment_csr(src, indptr), totals[indptr].diff())
    same(
        ts.gather_csr(indptr[1:], indptr)[indptr[0] :], indptr[1:].repeat_interleave(indptr.diff())
    )
    indptr[20_000] = 0
    with pytest.raises(ValueError, match=r"^segment_csr: indptr\[20000\] is 0"):
        ts.segment_csr(src, indptr)


@pytest.mark.parametrize(
    ("values", "want"),
    [([2, 3, 4], [12, 8, 6]), ([2, 0, 4], [0, 8, 0]), ([1e-30, 1e-30, 1], [1e-30, 1e-30, 0])],
)
def test_a_products_gradient_at_zeros_and_underflow(values, want):
    src = tensor(values, dtype=torch.float32, requires_grad=True)
    ts.scatter_mul(src, tensor([0, 0, 0])).backward()
    torch.testing.assert_close(src.grad, tensor(want).float(), rtol=1e-6, atol=0)


def test_the_gradient_of_a_small_deviation_from_a_large_mean():
    src = tensor([1e7, 1e7, 1e7 + 1, 5, 5, 1], requires_grad=True)
    ts.scatter_std(src, tensor([0, 0, 0, 1, 1, 2])).sum().backward()
    torch.testing.assert_close(src.grad, tensor([-1, -1, 2, 0, 0, 0]) / 12**0.5)


def test_logsumexp_of_a_long_group():
    src = torch.full((100_000,), -0.1).index_fill(0, tensor([0]), 0)
    got = ts.scatter_logsumexp(src, torch.zeros_like(src).long())
    torch.testing.assert_close(got, src.double().logsumexp(0, True).float(), rtol=2e-7, atol=0)


@pytest.mark.parametrize("name", ["scatter_max", "scatter_mul", "scatter_std", "segment_min_csr"])
def test_forward_mode_and_vmap(name):
    function, args, options = arguments(name)

    def call(x):
        return first(function(x, *args, **options))

    src = normal(5, 2).requires_grad_()
    assert gradcheck(call, src, check_forward_ad=True, check_batched_grad=True, fast_mode=True)
    same(torch.vmap(call, 1, 1)(src), call(src))
