import numpy as np
import pytest

import strew

from ..support import assert_same, run_python
from .torch_cases import CASES, GRID, IDS, PAIRS, ROWS, SPLITS, WILD, draw, torch

# isort: split
from torch.utils.flop_counter import FlopCounterMode

# torch's compiler sets off warnings within itself, which it hides unless they are errors.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore:The .grad attribute of a Tensor"
)

# Compiling is slow, so each reduction is traced once, and each op with one or two of them.
CHOSEN = [
    name
    for name in CASES
    if name.startswith(("segment_reduce-axis", "scan-axis"))
    or name.endswith(("-sqrtn", "-max-True", "-last-False", "skip_nan-var"))
    or name in ("scatter_nd-prod", "sparse_to_dense-last", "coalesce-mean", "bag-heads-max")
    or not {"sum", "mean", "prod", "min", "max", "first", "last", "var", "std", "logsumexp"}
    & set(name.split("-"))
]


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, **{"backend": "aot_eager", "fullgraph": True} | options)


def assert_same_both_ways(function, fast, *inputs):
    got, want = fast(*inputs), function(*inputs)
    torch.testing.assert_close(got, want, rtol=0, atol=0)
    floats = [x for x in inputs if getattr(x, "requires_grad", False)]
    grad = torch.rand_like(want)
    torch.testing.assert_close(*(torch.autograd.grad(y, floats, grad) for y in (got, want)))


@pytest.mark.parametrize("name", CHOSEN)
def test_one_graph_gives_the_same_values_and_gradients(name):
    function, shapes = CASES[name]
    assert_same_both_ways(function, compiled(function), *draw(shapes))


def test_the_graph_knows_each_results_shape_and_dtype():
    def function(x):
        results = [
            strew.segment_reduce(IDS, IDS, 4, reduce="mean"),
            strew.segment_reduce(x, IDS, 4, reduce="argmax"),
            strew.segment_reduce(x * 1j, IDS, 4, reduce="var"),
            strew.segment_reduce(
                x, IDS, 4, reduce="max", default_value=-np.inf, dtype=torch.bfloat16
            ),
            strew.scatter_nd(IDS, 1, 4, dtype=np.uint8),
            strew.scatter_nd(IDS, 0.1, 4, dtype="float32"),
            strew.scatter_update(IDS, IDS, 1, reduce="mean"),
            strew.segment_softmax(IDS, IDS),
            strew.one_hot(GRID, 3),
            strew.one_hot(GRID, 3, True, False, axis=0),
            strew.multi_hot(IDS, SPLITS, 3, dtype=torch.int8),
            strew.multi_hot([], SPLITS * 0, 3),
            strew.gather([x[1], 0.1], [0, 1]),
            strew.bincount(GRID, 4),
            strew.lookup(GRID, IDS),
            strew.sparse_reshape(PAIRS, (2, 3), (3, -1, 1)).indices,
            strew.sparse_to_dense(*strew.sparse_coalesce(PAIRS, x[:4], (2, 3))),
            strew.gather(x, np.array([1, 0])),
        ]
        return results, [(tuple(result.shape), result.dtype) for result in results]

    x = torch.arange(5.0)
    got, want = compiled(function)(x), function(x)
    torch.testing.assert_close(got[0], want[0], rtol=0, atol=0, equal_nan=True)
    assert got[1] == want[1]


def test_one_compile_serves_every_size_and_every_segments():
    def function(x, w, rows, segments):
        scores = strew.segment_softmax(w, segments)
        total = strew.sparse_segment_reduce(x, rows, segments, weights=scores)
        return strew.scatter_nd(rows, strew.gather(total, rows), (x.shape[0] + 1, x.shape[1]))

    fast = compiled(function, dynamic=True)
    for n, stance in (2, "default"), (3, "fail_on_recompile"):
        x, w = draw([(n + 4, 16 + n), (5 * n,)])
        with torch.compiler.set_stance(stance):
            segments = strew.Segments(IDS.repeat(n), n + 5)
            assert_same_both_ways(function, fast, x, w, ROWS.repeat(n), segments)


def test_segments_made_inside():
    def function(x, ids):
        return strew.segment_reduce(x, strew.Segments(ids, 4))

    (x,) = draw([(5, 16)])
    for ids in IDS, IDS.sort().values:
        assert_same_both_ways(function, compiled(function), x, ids)
    returned = compiled(lambda ids: strew.Segments(ids + 0, 4))(IDS)
    torch.testing.assert_close(strew.segment_reduce(x, returned), function(x, IDS))


class Grouping(torch.nn.Module):
    def __init__(self, make):
        super().__init__()
        self.make = make

    def forward(self, x, ids, splits):
        segments = self.make(ids, splits)
        means = strew.segment_reduce(x, segments, reduce="mean")
        return strew.segment_softmax(x, segments) * strew.gather(means, segments, default_value=0)


MAKERS = {
    "ids": lambda ids, splits: strew.Segments(ids, 3),
    "symbolic count": lambda ids, splits: strew.Segments(ids, splits.shape[0]),
    "no count": lambda ids, splits: strew.Segments(ids),
    "drop": lambda ids, splits: strew.Segments(ids, 2, mode="drop"),
    "row splits": lambda ids, splits: strew.Segments.from_row_splits(splits),
}
RECORDERS = {
    "compile": lambda model, inputs: compiled(model, dynamic=True),
    "compile in pieces": lambda model, inputs: compiled(model, fullgraph=False),
    "export": lambda model, inputs: torch.export.export(model, inputs).module(),
    "strict export": lambda model, inputs: torch.export.export(model, inputs, strict=True).module(),
    "jit.trace": torch.jit.trace,
    "make_fx": lambda model, inputs: torch.fx.experimental.proxy_tensor.make_fx(model)(*inputs),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.*")
@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("recorder", RECORDERS)
def test_no_trace_keeps_the_ids_of_its_example(recorder, maker):
    model, (x,) = Grouping(MAKERS[maker]), draw([(5, 2)])
    recorded = RECORDERS[recorder](model, (x, IDS, SPLITS))
    for ids, splits in (IDS, SPLITS), (ROWS.long() // 2, torch.tensor([0, 1, 4, 5])):
        assert_same_both_ways(model, recorded, x, ids, splits)


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.*")
@pytest.mark.parametrize("recorder", ["export", "jit.trace", "make_fx"])
def test_keys_are_not_grouped_in_a_trace(recorder):
    model = Grouping(lambda ids, splits: strew.Segments.from_keys(ids))
    with pytest.raises(TypeError, match="from_keys: a trace would keep the groups of its example"):
        RECORDERS[recorder](model, (torch.ones(5), IDS, SPLITS))


def test_segments_made_under_a_dispatch_mode_outlive_it():
    with FlopCounterMode(display=False):
        segments = strew.Segments(IDS, 3)
    assert strew.segment_reduce(np.arange(5), segments).tolist() == [5, 0, 5]


def test_float8():
    def function(x):
        return strew.gather(strew.scatter_update(x, IDS[:2], x[:2]), IDS)

    x = torch.arange(5.0).to(torch.float8_e4m3fn)
    assert compiled(function)(x).float().tolist() == [0, 1, 0, 0, 1]


def test_without_fullgraph_a_size_that_depends_on_values_breaks_the_graph():
    def function(x):
        x = strew.segment_reduce(x * 2, IDS) + strew.segment_reduce(x, strew.Segments(IDS))
        return strew.segment_reduce(x, strew.Segments.from_row_splits(SPLITS.clamp(max=3)))

    assert_same_both_ways(function, compiled(function, fullgraph=False), *draw([(5,)]))


def test_strings_and_nulls_break_the_graph():
    def words(ids):
        return strew.gather(["a", "b", "c"], ids), strew.one_hot(ids, 3, "yes", "no")

    assert_same(compiled(words, fullgraph=False)(IDS), words(IDS))

    def function(x):
        return strew.gather(x * 2, [1, None], mode="drop")

    assert_same_both_ways(function, compiled(function, fullgraph=False), *draw([(5,)]))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.*")
def test_jit_trace_records_the_op_and_not_its_result():
    def function(x, ids):
        return strew.reshape(strew.scatter_nd(ids, x, (x.shape[0],), reduce="max"), (-1, 1))

    traced = torch.jit.trace(function, (torch.zeros(3), IDS[:3]))
    assert_same_both_ways(function, traced, *draw([(5,)], torch.float32), IDS)


def test_out():
    x = torch.zeros(4)
    assert compiled(lambda x: strew.scatter_update(x, IDS, 1, reduce="sum", out=x))(x) is x
    assert x.tolist() == [2, 0, 3, 0]


def test_a_bad_index_raises_when_the_graph_runs():
    fast = compiled(lambda x, indices: strew.gather(x, indices))
    assert fast(torch.arange(4), IDS).tolist() == IDS.tolist()
    with pytest.raises(IndexError, match=r"gather: indices\[1\] is -1"):
        fast(torch.arange(4), WILD)


def test_export():
    class Pool(torch.nn.Module):
        def forward(self, x, ids):
            return strew.segment_reduce(x, ids, 3, reduce="max")

    program = torch.export.export(Pool(), (torch.zeros(5), IDS))
    assert program.module()(torch.arange(5.0), IDS).nan_to_num(-1).tolist() == [4, -1, 3]


def test_inductor_where_the_first_call_of_the_process_is_compiled(tmp_path):
    code = """
        import torch, torch._inductor.config, strew

        # Probing instruction sets and precompiling headers would take minutes.
        torch._inductor.config.cpp.vec_isa_ok = False
        torch._inductor.config.cpp_cache_precompile_headers = False

        @torch.compile(fullgraph=True)
        def function(x, ids):
            return strew.segment_reduce(x.T * 2, ids, 3, reduce="max", default_value=-torch.inf)

        x, ids = torch.tensor([[1.0, 5, 5], [4, 3, 2]], requires_grad=True), torch.tensor([0, 2, 2])
        result = function(x, ids)
        result.backward(torch.ones(3, 2))
        with torch.compiler.set_stance("fail_on_recompile"):
            function(x, ids)
        print(result.tolist(), x.grad.tolist())
    """
    settings = {"TORCHINDUCTOR_COMPILE_THREADS": "1", "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    assert run_python(code, timeout=600, **settings) == (
        "[[2.0, 8.0], [-inf, -inf], [10.0, 6.0]] [[2.0, 1.0, 1.0], [2.0, 2.0, 0.0]]"
    )


def test_a_vocabulary_is_compiled_and_exported():
    vocabulary = strew.Vocabulary([7, 5])

    class Encode(torch.nn.Module):
        def forward(self, ids):
            return strew.lookup(ids, vocabulary) + 1

    exported = torch.export.export(Encode(), (torch.tensor([0, 0, 0]),)).module()
    for encode in Encode(), torch.compile(Encode(), backend="aot_eager", fullgraph=True), exported:
        assert encode(torch.tensor([5, 6, 7])).tolist() == [2, 0, 1]


@pytest.mark.parametrize("name", ["gather", "gather_dot"])
def test_a_segments_whose_count_is_a_tensor_picks_rows(name):
    def function(x, ids, count):
        rows = strew.Segments(ids, count)
        return strew.gather(x, rows) if name == "gather" else strew.gather_dot(x, rows, x, ids)

    (x,), fast = draw([(4, 2)]), compiled(function)
    assert_same_both_ways(function, fast, x, IDS, torch.tensor(4))
    with pytest.raises(RuntimeError, match="assertion failed"):
        fast(x, IDS, torch.tensor(5))


def test_the_shape_of_a_sparse_array_may_be_a_tensor():
    def function(indices, values, shape):
        filled = strew.sparse_fill_empty_rows(indices, values, shape, 0.5)
        return filled.values, strew.sparse_reshape(indices, shape, (-1,))[0]

    inputs = torch.tensor([[2, 1], [0, 0]]), torch.tensor([1.0, 2.0]), torch.tensor([3, 2])
    torch.testing.assert_close(compiled(function)(*inputs), function(*inputs))
