import math

import numpy as np
import pytest

import strew

from .torch_cases import CASES, IDS, ROWS, draw, torch

NAN, INF = math.nan, math.inf
COMPLEX = [
    name
    for name in CASES
    if name.startswith(("scatter_nd", "segment_reduce", "gather", "bag", "scatter_update-prod"))
    and not any(
        word in name
        for word in ("min", "max", "logsumexp", "median", "quantile", "top_k", "free-scan")
    )
    and not (name.startswith("bag-") and name.count("-") == 2 and name.endswith(("mean", "sqrtn")))
]


def gradient(function, values, dtype=torch.float64):
    x = torch.tensor(values, dtype=dtype, requires_grad=True)
    result = function(x)
    result.backward(torch.ones_like(result))
    assert x.grad.dtype == dtype
    return x.grad.tolist()


@pytest.mark.parametrize("name", CASES)
def test_first_and_second_derivatives_match_finite_differences(name):
    function, shapes = CASES[name]
    assert torch.autograd.gradcheck(function, draw(shapes))
    assert torch.autograd.gradgradcheck(function, draw(shapes), fast_mode=True)


@pytest.mark.parametrize("name", COMPLEX)
def test_complex_derivatives(name):
    function, shapes = CASES[name]
    if name.endswith(("var", "std")):
        shapes = shapes[:1]  # Their default is real.
        function = lambda x, f=function, rest=CASES[name][1][1:]: f(x, *[0.0 for _ in rest])  # noqa: E731
    assert torch.autograd.gradcheck(function, draw(shapes, torch.complex128), fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_narrow_floats_follow_float64(dtype):
    for name, (function, shapes) in CASES.items():
        narrow = draw(shapes, dtype)
        wide = [x.detach().double().requires_grad_() for x in narrow]
        got, want = (torch.autograd.grad(function(*xs).sum(), xs) for xs in (narrow, wide))
        torch.testing.assert_close([g.double() for g in got], want, atol=0.03, rtol=0.02, msg=name)


def test_ties_share_the_gradient():
    def top(x):
        return strew.segment_reduce(x, [0, 0, 0, 1, 1, 2, 2], reduce="max", default_value=3)

    assert gradient(top, [3, 1, 3, -INF, -INF, NAN, 5]) == [0.5, 0, 0.5, 0.5, 0.5, 1, 0]


def test_x_ties_with_an_update_only_if_it_is_included():
    def update(keeps):
        return lambda x: strew.scatter_update(x, [0], [2.0], reduce="min", include_self=keeps)

    assert gradient(update(True), [2, 7]) == [0.5, 1]
    assert gradient(update(False), [2, 7]) == [0, 1]


def test_values_that_a_cast_rounds_together_are_tied():
    def top(x):
        return strew.segment_reduce(x, [0, 0], reduce="max", dtype=torch.float16)

    assert gradient(top, [1, 1.0001]) == [0.5, 0.5]


def test_prod_is_right_at_zeros():
    def prod(x):
        return strew.segment_reduce(x, [0, 0, 0, 1, 1, 1, 2, 2, 2, 3], reduce="prod")

    values = [2.0, 0, 3, 0, 0, 5, 0, 0, 0, 0]
    assert gradient(prod, values) == [0, 6, 0, 0, 0, 0, 0, 0, 0, 1]
    x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(prod, [x])


def test_prod_survives_a_result_that_underflows():
    got = gradient(
        lambda x: strew.segment_reduce(x, [0, 0], reduce="prod"), [2**-100] * 2, torch.float32
    )
    assert got == [2**-100] * 2


@pytest.mark.parametrize(("reduce", "want"), [("first", [1, 0, 0]), ("last", [0, 0, 1])])
def test_only_the_winner_gets_any_even_among_equals(reduce, want):
    assert gradient(lambda x: strew.scatter_nd([1, 1, 1], x, 2, reduce=reduce), [4, 4, 4]) == want


@pytest.mark.parametrize(
    "reduce", ["sum", "mean", "prod", "max", "last", "var", "std", "logsumexp"]
)
def test_a_dropped_nan_gets_zero_and_spoils_nothing(reduce):
    def total(ids):
        return lambda x: strew.segment_reduce(x, ids, 1, reduce=reduce, mode="drop")

    assert gradient(total([0, 9, 0]), [1, NAN, 3])[::2] == gradient(total([0, 0]), [1, 3])
    assert gradient(total([0, 9, 0]), [1, NAN, 3])[1] == 0


def test_degenerate_segments_give_zeros():
    assert gradient(lambda x: strew.segment_reduce(x, [0, 0], reduce="std"), [2, 2]) == [0, 0]
    assert gradient(lambda x: strew.segment_reduce(x, [0] * 3, reduce="std"), [0.1] * 3) == [0] * 3
    assert gradient(lambda x: strew.segment_softmax(x, [0, 0]), [-INF, -INF]) == [0, 0]

    def mean(w):
        return strew.sparse_segment_reduce([1.0, 2.0], [0, 1], [0, 0], reduce="mean", weights=w)

    assert gradient(mean, [1, -1]) == [0, 0]


def test_variance_is_stable_under_a_large_mean():
    got = gradient(
        lambda x: strew.segment_reduce(x, [0, 0], reduce="var"), [2**23, 2**23 + 1], torch.float32
    )
    assert got == [-0.5, 0.5]


def test_the_weights_gradient_over_many_blocks():
    x, w = draw([(3, 2, 4096), (100, 2)])
    rows, ids = ROWS.repeat(20), IDS.repeat(20)
    ours = strew.sparse_segment_reduce(x, rows, strew.Segments(ids, 4), weights=w)
    theirs = x.new_zeros(4, 2, 4096).index_add(0, ids, x[rows] * w[..., None])
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), [x, w]) for y in (ours, theirs))
    )


def test_backward_runs_strews_kernels_on_the_backend_of_the_forward_pass():
    (x,) = draw([(5,)])
    result = strew.segment_reduce(x, IDS, backend="reference")
    with strew.profile() as p:
        result.sum().backward()
    assert [(r.kernel, r.backend) for r in p.records] == [("Gather", "reference")]


def test_what_the_gradient_does_not_read_may_be_overwritten():
    def function(x):
        doubled = x * 2
        result = strew.segment_reduce(doubled, [0, 0, 1])
        doubled.zero_()
        return result.relu_()

    assert gradient(function, [1, 2, -3]) == [2, 2, 0]


def test_changed_indices_never_give_a_wrong_gradient():
    (x,) = draw([(2,)])
    array, tensor = np.array([0]), torch.tensor([0])
    from_array, from_tensor = strew.gather(x, array), strew.gather(x, tensor)
    array[0] = tensor[0] = 1
    assert torch.autograd.grad(from_array.sum(), x)[0].tolist() == [1, 0]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        from_tensor.sum().backward()


def test_gradients_flow_through_out():
    def in_place(x, u):
        y = x.clone()
        assert strew.scatter_update(y, IDS, u, reduce="prod", out=y) is y
        return y

    assert torch.autograd.gradcheck(in_place, draw([(4,), (5,)]))


def test_gradients_flow_through_lists_of_tensors():
    assert gradient(lambda x: strew.gather([x[1], x[0]], [0, 0]), [1, 2]) == [0, 2]
    assert gradient(lambda x: strew.Ragged.from_lists([x, [], x[:1]]).values, [1, 2]) == [2, 1]


def test_lists_that_mix_tensors_and_numbers_round_nothing():
    (x,) = draw([(2,)])
    assert strew.gather([x[0], 0.1], [1]).item() == 0.1
    assert strew.gather([torch.tensor(2**24 + 1), torch.tensor(0.5)], [0]).item() == 2**24 + 1
    assert gradient(lambda x: strew.gather([0.1, x[1]], [0, 1]), [1, 2]) == [0, 1]
    assert gradient(lambda x: strew.gather([[x[1], 3], [4, x[0]]], IDS[1:2]), [1, 2]) == [0, 1]
    with pytest.raises(ValueError, match=r"gather: x is not rectangular.*\(2,\) and \(1,\)"):
        strew.gather([x, x[:1]], [0])


def test_null_and_huge_indices_mean_what_they_mean_without_a_gradient():
    ids = [0, None, 2**70]
    assert gradient(lambda x: strew.segment_reduce(x, ids, 1, mode="drop"), [1, 2, 3]) == [1, 0, 0]
    assert gradient(lambda x: strew.bincount(ids, 1, weights=x, mode="drop"), [1] * 3) == [1, 0, 0]
    assert gradient(lambda x: strew.gather(x, [2**70], mode="clip"), [1, 2]) == [0, 1]
    assert gradient(lambda x: strew.bincount([], 1, weights=x), []) == []


def test_integer_results_have_no_gradient():
    (x,) = draw([(5,)])
    assert not strew.segment_reduce(x, IDS, reduce="argmax").requires_grad
    assert not strew.lookup(x, x).requires_grad
    assert [part.requires_grad for part in strew.unique(x)] == [True, False]


def test_torch_func():
    def function(x):
        return strew.segment_softmax(strew.segment_reduce(x, IDS, 4, reduce="prod"), [0, 0, 1, 1])

    (xs,) = draw([(3, 5)])
    torch.testing.assert_close(torch.func.vmap(function)(xs), torch.stack(list(map(function, xs))))
    want = torch.autograd.functional.jacobian(function, xs[0])
    torch.testing.assert_close(torch.func.jacrev(function)(xs[0]), want)


def test_segments_and_shapes_are_read_within_torch_func():
    def total(x, ids):
        column = strew.reshape(x, torch.tensor([-1, 1]))
        return strew.segment_reduce(column, strew.Segments(ids + 0, 3))[0, 0]

    assert torch.func.grad(total)(torch.ones(5), IDS).tolist() == [0, 1, 0, 0, 1]
    with pytest.raises(ValueError, match="Segments: segment_ids must be the same for all of vmap"):
        torch.func.vmap(total)(torch.ones(1, 5), IDS[None])
