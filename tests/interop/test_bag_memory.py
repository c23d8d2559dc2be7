"""Neither pass of `sparse_segment_reduce` makes a temporary of entries x channels."""

from functools import partial

import jax
import numpy as np
import pytest

import strew
from strew._interop.jax.arrays import ARITHMETIC as JAX_ARITHMETIC

from .torch_cases import torch

# isort: split
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from strew._interop.torch import ARITHMETIC as TORCH_ARITHMETIC

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")

BY_ROWS = ["max", "min", "prod", "first", "last"]
HEADS = {"unweighted": None, "by entry": (), "by head": (2,), "by value": (2, 5)}


@pytest.fixture
def narrow_slabs(monkeypatch):
    """Slabs then hold as much as a table, however small that is."""
    for arithmetic in TORCH_ARITHMETIC, JAX_ARITHMETIC:
        monkeypatch.setattr(arithmetic, "least_slab", 1)


def draw(heads, entries=14, shape=(5, 2, 5)):
    """With these defaults a slab has three columns, and so lies across two heads."""
    rng = np.random.default_rng(0)
    rows, ids = rng.integers(0, shape[0], entries), np.arange(entries) % 4
    floats = [rng.normal(size=shape)]
    floats += [] if heads is None else [rng.uniform(0.5, 2, (entries, *heads))]
    return rng.permutation(ids), rows, floats


def bags(reduce, ids, rows, **options):
    def function(x, weights=None):
        return strew.sparse_segment_reduce(
            x, rows, ids, 4, reduce=reduce, weights=weights, **options
        )

    return function


def in_plain_torch(reduce, ids, rows, x, weights=None):
    weights = torch.ones(len(ids)).double() if weights is None else weights
    weights = weights.reshape(*weights.shape, *[1] * (x.ndim - weights.ndim))

    def of_bag(values, w):
        if reduce == "var":
            mean = (w * values).sum(0) / w.sum(0)
            return (w * (values - mean) ** 2).sum(0) / w.sum(0)
        if reduce in ("first", "last"):
            return (values * w)[-(reduce == "last")]
        return getattr(values * w, {"max": "amax", "min": "amin"}.get(reduce, reduce))(0)

    return torch.stack([of_bag(x[rows[ids == n]], weights[ids == n]) for n in range(4)])


def tensors(floats):
    return [torch.tensor(x, requires_grad=True) for x in floats]


def gradients(function, inputs):
    return torch.autograd.grad(function(*inputs).sin().real.sum(), inputs)


@pytest.mark.parametrize("heads", HEADS)
@pytest.mark.parametrize("reduce", [*BY_ROWS, "var"])
def test_gradients_by_slabs_are_those_of_plain_torch(narrow_slabs, reduce, heads):
    ids, rows, floats = draw(HEADS[heads])
    ids[3] = -1
    want = gradients(lambda *xs: in_plain_torch(reduce, ids, rows, *xs), tensors(floats))
    function = bags(reduce, ids, rows, mode="drop")
    torch.testing.assert_close(gradients(function, tensors(floats)), want)
    if (
        heads != "by value"
        and reduce not in ("min", "last")
        and (reduce != "prod" or heads == "by head")
    ):
        with jax.enable_x64():
            got = jax.jit(jax.grad(lambda xs: jax.numpy.sin(function(*xs)).sum()))(floats)
        torch.testing.assert_close([torch.tensor(np.array(x)) for x in got], want)


@pytest.mark.parametrize("least", [1, 1000], ids=["several slabs", "one slab"])
@pytest.mark.parametrize("reduce", ["max", "prod", "first"])
def test_slabs_have_every_kind_of_derivative(monkeypatch, reduce, least):
    monkeypatch.setattr(TORCH_ARITHMETIC, "least_slab", least)
    ids, rows, floats = draw((2,), 12, (4, 2, 2))
    function, inputs = bags(reduce, ids, rows), tensors(floats)
    options = {"fast_mode": True, "check_batched_grad": True}
    torch.autograd.gradcheck(function, inputs, check_forward_ad=True, **options)
    torch.autograd.gradgradcheck(function, inputs, **options)
    want = torch.func.jacrev(lambda *xs: in_plain_torch(reduce, ids, rows, *xs), (0, 1))(*inputs)
    torch.testing.assert_close(torch.func.jacrev(function, (0, 1))(*inputs), want)


@pytest.mark.parametrize("reduce", ["sum", "prod", "last"])
def test_complex_weights(narrow_slabs, reduce):
    ids, rows, floats = draw((2,))
    floats = [x + 0.5j * x[::-1] for x in floats]
    floats[0] /= 4
    want = gradients(lambda *xs: in_plain_torch(reduce, ids, rows, *xs), tensors(floats))
    torch.testing.assert_close(gradients(bags(reduce, ids, rows), tensors(floats)), want)


@pytest.mark.parametrize("sparse", [False, True])
def test_an_infinity_that_is_not_last_has_no_gradient(sparse):
    x, weights = inputs = tensors([[[np.inf], [3.0]], [np.inf, 2.0]])
    result = bags("last", [0, 0], [0, 1], sparse_grad=sparse)(x, weights)
    got = torch.autograd.grad(result.sum(), inputs)
    assert [x.to_dense().tolist() for x in got] == [[[0], [2]], [0, 3]]


@pytest.mark.parametrize("shape", [(5, 0, 3), (5, 2, 0)])
@pytest.mark.parametrize("reduce", BY_ROWS)
def test_rows_with_no_values(reduce, shape):
    ids, rows, floats = draw(shape[1:2], shape=shape)
    got = gradients(bags(reduce, ids, rows), tensors(floats))
    torch.testing.assert_close(got, [torch.zeros(x.shape).double() for x in floats])


class Largest(TorchDispatchMode):
    """Finds the most elements in any result of torch's operators, which here include strew's."""

    size = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        self.size = max(
            self.size, 0, *(x.numel() for x in tree_leaves(result) if torch.is_tensor(x))
        )
        return result


@pytest.mark.parametrize("heads", ["unweighted", "by entry", "by head"])
@pytest.mark.parametrize("reduce", [*BY_ROWS, "sum", "mean", "std"])
def test_torch_makes_nothing_larger_than_the_arguments(narrow_slabs, reduce, heads):
    ids, rows, floats = draw(HEADS[heads], 200, (5, 2, 4))
    with Largest() as largest:
        gradients(bags(reduce, ids, rows), tensors(floats))
    assert 200 <= largest.size <= 200 * 2


@pytest.mark.parametrize("reduce", ["max", "prod"])
def test_a_compiled_backward_pass_gathers_no_rows(narrow_slabs, reduce):
    from functorch.compile import aot_function, make_boxed_func

    sizes = []

    def measure(graph, _):
        made = tree_leaves([node.meta.get("val") for node in graph.graph.nodes])
        sizes.append(max(x.numel() for x in made if torch.is_tensor(x)))
        return make_boxed_func(graph)

    ids, rows, floats = draw((2,), 200)
    compiled = aot_function(lambda ids, rows, x, w: bags(reduce, ids, rows)(x, w), measure)
    got = gradients(partial(compiled, torch.tensor(ids), torch.tensor(rows)), tensors(floats))
    want = gradients(bags(reduce, ids, rows), tensors(floats))
    torch.testing.assert_close(got, want, rtol=0, atol=0)
    assert sizes == [200 * 2] * 2


def test_an_exported_gradient_holds_no_operator_of_its_own():
    class Gradient(torch.nn.Module):
        def forward(self, ids, rows, x):
            return gradients(bags("prod", ids, rows), [x.detach().requires_grad_()])

    ids, rows, floats = draw(None)
    inputs = tuple(map(torch.tensor, (ids, rows, *floats)))
    program = torch.export.export(Gradient(), inputs)
    assert "bag_gradients" not in str(program.graph)
    torch.testing.assert_close(program.module()(*inputs), Gradient()(*inputs))


@pytest.mark.parametrize("entries", [4, 14], ids=["one slab", "several slabs"])
@pytest.mark.parametrize("reduce", ["max", "prod"])
def test_a_compiler_is_told_the_dtypes_and_strides_of_the_gradients(narrow_slabs, reduce, entries):
    ids, rows, floats = draw((2,), entries)
    x, weights = (torch.tensor(x).float() for x in floats)
    grad = torch.ones(5, 2, 4).permute(2, 1, 0)
    arguments = reduce, torch.tensor(rows), torch.tensor(ids), False, x, weights, grad
    torch.library.opcheck(torch.ops.strew.bag_gradients, arguments, test_utils="test_faketensor")


@pytest.mark.parametrize("reduce", ["max", "first", "std"])
def test_jax_keeps_no_slab(narrow_slabs, reduce):
    ids, rows, floats = draw((), 4000, (50, 256))

    def loss(floats, ids, rows):
        return bags(reduce, ids, rows, default_value=0)(*floats).sum()

    program = jax.jit(jax.value_and_grad(loss)).lower(floats, ids, rows).compile()
    assert program.memory_analysis().temp_size_in_bytes < 4000 * 256 * 4 / 4


@pytest.mark.parametrize("place", [0, 1])
def test_jax_refuses_a_bad_index_from_within_its_loop(narrow_slabs, place):
    ids, rows, floats = draw(())
    (ids, rows)[place][2] = 9
    function = jax.jit(lambda ids, rows, *xs: bags("var", ids, rows, default_value=0)(*xs))
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"\[2\] is 9"):
        function(ids, rows, *floats).block_until_ready()


@pytest.mark.parametrize("transform", [jax.jit, lambda function: function], ids=["jit", "eager"])
@pytest.mark.parametrize("place", [0, 1], ids=["data", "weights"])
def test_jax_takes_slabs_of_an_argument_that_is_not_traced(narrow_slabs, place, transform):
    ids, rows, floats = draw((2,), 8)
    want = gradients(lambda *xs: in_plain_torch("var", ids, rows, *xs), tensors(floats))[place]

    def loss(x):
        return jax.numpy.sin(bags("var", ids, rows)(*floats[:place], x, *floats[place + 1 :])).sum()

    with jax.enable_x64():
        np.testing.assert_allclose(transform(jax.grad(loss))(floats[place]), want, atol=1e-12)
