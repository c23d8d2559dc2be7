"""Weights, several reductions and `Segments` under torch and JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import strew

IDS = np.array([[0, 2, 0], [7, 2, 0]])
RNG = np.random.default_rng(0)
DATA = RNG.normal(size=(2, 2, 3, 2))


@pytest.mark.parametrize("reduce", ["sum", "mean", "var", "std"])
@pytest.mark.parametrize("shape", [IDS.shape, DATA.shape])
@pytest.mark.parametrize("skip_nan", [False, True])
def test_weighted_gradients_are_right_in_torch_and_the_same_in_jax(reduce, shape, skip_nan):
    data, weights = DATA.copy(), np.random.default_rng(1).random(shape) + 1
    data[0, 1, 0] = np.nan  # It is dropped.
    data[1, 0, 0, 0] = np.nan if skip_nan else 0

    def function(x, w):
        options = {"axis": 1, "mode": "drop", "ddof": 0.5, "skip_nan": skip_nan, "default_value": 0}
        return strew.segment_reduce(x, IDS, 3, reduce=reduce, weights=w, **options)

    tensors = [torch.tensor(x, requires_grad=True) for x in (data, weights)]
    assert torch.autograd.gradcheck(function, tensors, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, tensors, fast_mode=True)
    expected = torch.autograd.grad((loss := function(*tensors).square().sum()), tensors)
    with jax.enable_x64():
        value, got = jax.value_and_grad(lambda *a: (function(*a) ** 2).sum(), (0, 1))(data, weights)
    np.testing.assert_allclose(value, loss.item())
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def summarise(x, s):
    mean, top = strew.segment_reduce(x, s, reduce=("mean", "max"))
    return (
        strew.gather(mean + top, s, default_value=0) * strew.segment_reduce(x, s, weights=x)[0]
    ).sum()


def test_segments_are_an_argument_of_a_jitted_or_exported_function():
    x, traces = jnp.array([1.0, 2, 4, 8]), []
    jitted = jax.jit(lambda x, s: traces.append(0) or summarise(x, s))
    examples = [strew.Segments(ids, 2, mode="drop") for ids in ([0, 1, 1, 0], [1, 0, 5, 0])]
    exported = jax.export.deserialize(jax.export.export(jitted)(x, examples[0]).serialize())
    for s in examples:
        assert jitted(x, s) == exported.call(x, s) == summarise(np.asarray(x), s)
    assert len(traces) == 1
    returned = jax.jit(lambda s: s)(examples[1])
    assert returned.order.tolist() == [1, 3, 0]


def test_a_dropped_entry_of_a_segments_gets_no_gradient_in_torch():
    x = torch.tensor([1.0, 2, 4, 8], dtype=torch.float64, requires_grad=True)
    s = strew.Segments([1, 0, 5, 0], 2, mode="drop")
    assert torch.autograd.gradcheck(lambda x: summarise(x, s), [x])
    compiled = torch.compile(summarise, backend="aot_eager", fullgraph=True)
    assert compiled(x, s) == summarise(x, s)
    assert torch.autograd.grad(compiled(x, s), x)[0][2] == 0
