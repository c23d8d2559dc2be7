import numpy as np
import pytest

import strew

from .torch_cases import IDS, REDUCTIONS, ROWS, WILD, WILD_GRID, draw, torch

F, close = torch.nn.functional, torch.testing.assert_close
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore:The .grad attribute of a Tensor"
)


def assert_sparse_form_of_dense(function, *inputs):
    sparse, dense = function(*inputs, sparse_grad=True), function(*inputs)
    close(sparse, dense, rtol=0, atol=0)
    grad = torch.rand_like(dense)
    got, want = (torch.autograd.grad(y, inputs, grad) for y in (sparse, dense))
    assert [x.is_sparse for x in got] == [True] + [False] * (len(inputs) - 1)
    close([x.to_dense() for x in got], want)


@pytest.mark.parametrize("mode", ["drop", "wrap", "clip"])
@pytest.mark.parametrize("shape", [(3,), (4, 2, 2), (70_000, 1)])
def test_gather(mode, shape):
    def function(x, default, **options):
        return strew.gather(x, WILD_GRID, mode=mode, default_value=default, **options)

    assert_sparse_form_of_dense(function, *draw([shape, ()]))


@pytest.mark.parametrize("reduce", [*REDUCTIONS, "sqrtn"])
@pytest.mark.parametrize("weights", [[], [(5,)], [(5, 2)]])
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_bags(reduce, weights, dtype):
    def function(x, w=None, **options):
        options |= {"reduce": reduce, "weights": w, "mode": "drop"}
        return strew.sparse_segment_reduce(x, ROWS, WILD, 4, **options)

    x, *rest = draw([(9, 2, 3), *weights], dtype)
    if dtype is torch.float64:
        assert_sparse_form_of_dense(function, x, *rest)
    else:
        (grad,) = torch.autograd.grad(function(x, *rest, sparse_grad=True).sum(), x)
        assert (grad.dtype, grad.is_sparse) == (dtype, True)


def test_sparse_adam_trains_as_it_does_with_embedding_bag():
    def trained(bags):
        (table,) = draw([(6, 3)])
        optimiser = torch.optim.SparseAdam([table], lr=0.1)
        for rows in ROWS, ROWS + 2, ROWS + 3:
            optimiser.zero_grad()
            bags(table, rows).square().sum().backward()
            optimiser.step()
        return table

    ids, offsets = torch.tensor([0, 0, 1, 1, 1]), torch.tensor([0, 2], dtype=torch.int32)
    close(
        trained(lambda x, i: strew.sparse_segment_reduce(x, i, ids, sparse_grad=True)),
        trained(lambda x, i: F.embedding_bag(i, x, offsets, mode="sum", sparse=True)),
    )


def test_a_dropped_index_lists_no_other_row():
    (x,) = draw([(6,)])
    strew.gather(x, [4, 9], mode="drop", sparse_grad=True).sum().backward()
    assert (x.grad.coalesce().indices().tolist(), x.grad.to_dense().sum()) == ([[4]], 1)


def test_it_does_nothing_where_no_gradient_is_taken():
    assert strew.gather(np.eye(2), [1], axis=1, sparse_grad=True).tolist() == [[0], [1]]
    assert strew.gather(torch.eye(2), [1], axis=1, sparse_grad=True).tolist() == [[0], [1]]


def test_what_torch_cannot_do_is_refused():
    (x,) = draw([(3, 3)])
    with pytest.raises(ValueError, match="gather: sparse_grad=True needs axis 0, but axis is 1"):
        strew.gather(x, IDS, axis=1, sparse_grad=True)
    for function in (
        torch.func.vmap(lambda x: strew.gather(x, IDS, sparse_grad=True)),
        torch.func.jacrev(lambda x: strew.gather(x, IDS, sparse_grad=True)),
    ):
        with pytest.raises(ValueError, match="torch cannot batch a sparse gradient"):
            function(x)


def test_tangents_are_dense():
    x = torch.arange(3.0)
    tangent = torch.func.jvp(lambda x: strew.gather(x, IDS, sparse_grad=True), (x,), (x,))[1]
    assert tangent.tolist() == IDS.tolist()


def test_a_compiled_function_leaves_the_graph_for_it():
    torch.compiler.reset()
    fast = torch.compile(lambda x, **o: strew.gather(x, IDS, **o).sin(), backend="aot_eager")
    assert_sparse_form_of_dense(fast, *draw([(3, 2)]))
