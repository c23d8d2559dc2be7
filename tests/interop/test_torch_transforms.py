"""Forward mode and vmap, on every route by which torch can ask for them."""

import pytest

import strew

from .torch_cases import CASES, GRID, IDS, ROWS, SPLITS, draw, torch

forward_ad, func, functional = torch.autograd.forward_ad, torch.func, torch.autograd.functional
close = torch.testing.assert_close
X, ONE_SEGMENT = torch.arange(1.0, 6.0), torch.zeros(3, dtype=torch.int64)
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning",
    "ignore:.*torch.jit.*",
    "ignore:The .grad attribute of a Tensor",
    "ignore:Please use `torch.vmap`",
    "ignore:There is a performance drop",
)


@pytest.mark.parametrize("name", CASES)
def test_forward_and_batched_derivatives_match_finite_differences(name):
    function, shapes = CASES[name]
    checks = {"check_batched_grad": True, "fast_mode": True}
    forward = {"check_forward_ad": True, "check_batched_forward_grad": True}
    assert torch.autograd.gradcheck(function, draw(shapes), **checks, **forward)
    assert torch.autograd.gradgradcheck(function, draw(shapes), **checks, check_fwd_over_rev=True)


@pytest.mark.parametrize("name", ["segment_reduce-axis-prod", "bag-heads-sum", "gather-batch"])
def test_complex_tangents(name):
    function, shapes = CASES[name]
    inputs = draw(shapes, torch.complex128)
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, fast_mode=True)


@pytest.mark.parametrize("name", [n for n in CASES if not n.startswith(("free-", "scatter_nd-e"))])
def test_vmap_over_each_argument_equals_a_loop(name):
    function, shapes = CASES[name]
    batches = draw([(*shape, 3) for shape in shapes])
    for chosen in {*((n,) for n in range(len(shapes))), tuple(range(len(shapes)))}:
        given = [x if n in chosen else x[..., 0] for n, x in enumerate(batches)]
        got = func.vmap(function, tuple(-1 if n in chosen else None for n in range(len(given))))
        members = [
            function(*(x[..., k if n in chosen else 0] for n, x in enumerate(batches)))
            for k in range(3)
        ]
        close(got(*given), torch.stack(members), rtol=0, atol=0, equal_nan=True)


FOLDED = {
    "segment_reduce": lambda x: strew.segment_reduce(x, IDS, 3, reduce="max", default_value=0),
    "weighted": lambda x: strew.segment_reduce(
        x, IDS, 3, reduce="mean", default_value=0, weights=x[:, 0]
    ),
    "softmax": lambda x: strew.segment_softmax(x, IDS, 3),
    "scan": lambda x: strew.segment_scan(x, IDS, 3),
    "from_segment_ids": lambda x: strew.Ragged.from_segment_ids(x, IDS, 3).values,
    "gather": lambda x: strew.gather(x, GRID),
    "gather by batched indices": lambda x: strew.gather(X, (x * 2).long()),
    "gather with both batched": lambda x: strew.gather(x, (x * 2).long()),
    "gather_nd": lambda x: strew.gather_nd(x, GRID[..., None]),
    "scatter_nd": lambda x: strew.scatter_nd(IDS, x, (3, 2)),
    "scatter_update": lambda x: strew.scatter_update(x, IDS, x),
    "scatter_along_axis": lambda x: strew.scatter_along_axis(x, IDS[:, None], x[0], 0),
    "sparse_to_dense": lambda x: strew.sparse_to_dense(IDS, x[:, 0], 3, reduce="sum"),
    "bincount": lambda x: strew.bincount(IDS, 3, weights=x[:, 0]),
    "bags": lambda x: strew.sparse_segment_reduce(x, ROWS, IDS, 3, weights=x[:, 0]),
    "heads": lambda x: strew.sparse_segment_reduce(x, ROWS, IDS, 3, weights=x),
    "ragged_to_dense": lambda x: strew.ragged_to_dense(x, SPLITS),
    "ragged_gather": lambda x: strew.ragged_gather(x, SPLITS, IDS).values,
}


@pytest.mark.parametrize("name", FOLDED)
def test_vmap_folds_the_batch_into_one_call(name):
    function, (batch,) = FOLDED[name], draw([(4, 5, 2)])
    with strew.profile() as one:
        function(batch[0])
    with strew.profile() as four:
        got = func.vmap(function)(batch)
    close(got, torch.stack(list(map(function, batch))), rtol=0, atol=0)
    assert len(four.records) == len(one.records)


def test_an_error_under_vmap_is_that_of_one_member():
    with pytest.raises(ValueError, match=r"must match data's shape \(4,\) from axis 0"):
        func.vmap(lambda x: strew.segment_reduce(x, IDS, 3))(torch.ones(5, 4))
    with pytest.raises(ValueError, match="gather_nd: indices has 2 coordinates each"):
        func.vmap(lambda x: strew.gather_nd(x, [[0, 0]]))(torch.ones(5, 4))


def test_vmap_over_ids_and_over_a_sparse_result():
    ids = torch.stack([IDS, IDS.flip(0)])
    assert func.vmap(lambda i: strew.segment_reduce(X, i, 3))(ids).tolist() == [
        [7, 0, 8],
        [5, 0, 10],
    ]
    merged = func.vmap(lambda v: strew.sparse_coalesce(IDS[:, None], v, (3,)).values)
    assert merged(torch.stack([X, -X])).tolist() == [[7, 8], [-7, -8]]


class Pool(torch.nn.Module):
    def forward(self, x):
        return strew.segment_softmax(
            strew.segment_reduce(x * x, IDS, 3, reduce="mean", default_value=0) / 9, ONE_SEGMENT
        )


def plain(x):
    return (torch.zeros(3).index_add(0, IDS, x * x) / torch.tensor([18, 1, 27])).softmax(0)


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


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", fullgraph=True)


TRANSFORMS = {
    "grad": lambda f, x: func.grad(lambda x: f(x)[0])(x),
    "vmap": lambda f, x: func.vmap(f)(torch.stack([x, x + 1])),
    "vmap of grad": lambda f, x: func.vmap(func.grad(lambda x: f(x)[0]))(torch.stack([x, x + 1])),
    "jvp": lambda f, x: func.jvp(f, (x,), (x,))[1],
    "jacfwd": lambda f, x: func.jacfwd(f)(x),
    "duals": by_duals,
    "hessian": lambda f, x: func.hessian(f)(x),
}
EAGER = TRANSFORMS | {
    "jacfwd twice": lambda f, x: func.jacfwd(func.jacfwd(f))(x),
    "jacrev of jacfwd": lambda f, x: func.jacrev(func.jacfwd(f))(x),
    "jvp of vmap": lambda f, x: func.jvp(func.vmap(f), (x[None],), (x[None],))[1],
    "duals that require grad": lambda f, x: by_duals(f, x.clone().requires_grad_()),
    "vectorize": lambda f, x: functional.jacobian(f, x, vectorize=True),
    "vectorize forward": lambda f, x: functional.jacobian(
        f, x, vectorize=True, strategy="forward-mode"
    ),
    "vectorize twice": lambda f, x: functional.hessian(lambda x: f(x)[0], x, vectorize=True),
    "functionalize": lambda f, x: func.functionalize(f)(x),
}
TRACES = {
    "dispatch mode": under_a_dispatch_mode,
    "compile": compiled,
    "make_fx": lambda f: torch.fx.experimental.proxy_tensor.make_fx(f)(X + 1),
}
RECORDINGS = {
    "export": lambda: torch.export.export(Pool(), (X,)).module(),
    "jit.trace": lambda: torch.jit.trace(Pool(), X),
}


@pytest.mark.parametrize("transform", EAGER)
def test_a_transform_agrees_with_plain_torch(transform):
    close(EAGER[transform](Pool(), X), EAGER[transform](plain, X))


@pytest.mark.parametrize("trace", TRACES)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_trace_of_a_transform(trace, transform):
    model = Pool()
    traced = TRACES[trace](lambda x: TRANSFORMS[transform](model, x))
    close(traced(X), TRANSFORMS[transform](plain, X))


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("transform", ["grad", "vmap", "jvp", "jacfwd", "duals"])
def test_a_transform_of_a_recording(recording, transform):
    close(TRANSFORMS[transform](RECORDINGS[recording](), X), TRANSFORMS[transform](plain, X))


def test_transforms_take_all_that_an_eager_call_takes():
    def function(x):
        return strew.gather(x, [1, None, 2**70], mode="drop")

    assert by_duals(function, X).tolist() == [2, 0, 0]
    assert func.vmap(function)(X[None]).tolist() == [[2, 0, 0]]
    found = func.jvp(
        lambda x: x[:1] * strew.lookup(["b"], ["a", "b"], default_value=IDS[0]), (X,), (X,)
    )
    assert found[1].tolist() == [1]


def test_an_integer_result_has_no_tangent():
    assert by_duals(lambda x: strew.segment_reduce(x, IDS, 3, reduce="argmax"), X) is None


@pytest.mark.parametrize("fullgraph", [False, True])
@pytest.mark.parametrize("transform", ["grad", "vmap", "jvp"])
def test_a_compiled_transform_of_a_size_that_depends_on_values(transform, fullgraph):
    def function(x):
        return strew.segment_reduce(x * x, IDS, reduce="mean", default_value=0).sum(0, keepdim=True)

    torch.compiler.reset()
    options = {"backend": "aot_eager", "fullgraph": fullgraph}
    fast = torch.compile(lambda x: TRANSFORMS[transform](function, x), **options)
    if fullgraph and transform != "grad":
        with pytest.raises(RuntimeError, match="segment_reduce: torch cannot compile vmap or forw"):
            fast(X)
    else:
        close(fast(X), TRANSFORMS[transform](function, X))


def test_a_result_that_leaves_torch_does_not_lose_a_tangent():
    with pytest.raises(ValueError, match="segment_reduce: an argument has a tangent"):
        by_duals(lambda x: strew.segment_reduce(x, strew.tensor(IDS)), X)
