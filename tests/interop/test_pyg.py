"""An accelerated layer gives PyG's outputs and gradients, on strew's kernels."""

import copy
import pickle
import warnings

import pytest
import torch

with warnings.catch_warnings(action="ignore"):
    from torch_geometric import EdgeIndex, Index, nn

import strew
import strew.pyg
from strew import torch_scatter

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
torch.manual_seed(0)
EDGES = torch.randint(6, (2, 30))
SEVERAL = ["sum", "mean", "max", "min", "std", "var"]
LAYERS = {
    "GCN": lambda **o: nn.GCNConv(4, 3, **o),
    "SAGE": lambda **o: nn.SAGEConv(4, 3, **o),
    "SAGE of several": lambda **o: nn.SAGEConv(4, 3, SEVERAL, **o),
    "Graph": lambda **o: nn.GraphConv(4, 3, **o),
    "Graph of several": lambda **o: _graph_conv(**o),
    "GIN": lambda **o: nn.GINConv(torch.nn.Linear(4, 3), train_eps=True, **o),
    "LG": lambda **o: nn.LGConv(**o),
    "APPNP": lambda **o: nn.APPNP(2, 0.1, dropout=0.2, **o),
    "SG": lambda **o: nn.SGConv(4, 3, K=2, **o),
    "TAG": lambda **o: nn.TAGConv(4, 3, K=2, **o),
    "GAT": lambda **o: nn.GATConv(4, 3, heads=2, dropout=0.2, **o),
    "GAT with features": lambda **o: nn.GATConv(4, 3, heads=2, edge_dim=2, concat=False, **o),
    "Transformer": lambda **o: nn.TransformerConv(4, 3, heads=2, dropout=0.2, beta=True, **o),
    "Transformer with features": lambda **o: nn.TransformerConv(4, 3, heads=2, edge_dim=2, **o),
}
WEIGHTED = "GCN", "Graph", "LG", "APPNP", "SG", "TAG"
ATTENTION = "GAT", "Transformer"
BIPARTITE = "SAGE", "Graph", "GIN", *ATTENTION


def _graph_conv(**options):
    options["aggr_kwargs"] = {"mode": "proj", "mode_kwargs": {"in_channels": 4, "out_channels": 4}}
    return nn.GraphConv(4, 3, SEVERAL, **options)


def named(*families):
    return [name for name in LAYERS if name.split()[0] in families]


def outcome(layer, x, edges, **more):
    torch.manual_seed(1)
    result = layer(x, edges, **more)
    outputs = [result[0], result[1][1]] if isinstance(result, tuple) else [result]
    given = [*(x if isinstance(x, tuple) else [x]), *more.values(), *layer.parameters()]
    inputs = [x for x in given if getattr(x, "requires_grad", False)]
    loss = sum((x.double() ** 2 + x.double()).sum() for x in outputs)
    return outputs, torch.autograd.grad(loss, inputs, materialize_grads=True)


def draw(*shape, dtype=torch.float64):
    """Half are zeros, which tie."""
    return torch.randn(shape, dtype=dtype).relu().requires_grad_()


def compare(name, x, edges=EDGES, options=None, change=lambda layer: layer, tolerance=1e-9, **more):
    dtype = (x[0] if isinstance(x, tuple) else x).dtype
    stock = LAYERS[name](**options or {}).to(dtype)
    if "features" in name:
        more["edge_attr"] = draw(edges.shape[1], 2, dtype=dtype)
    ours = strew.pyg.accelerate(copy.deepcopy(stock))
    assert list(ours.state_dict()) == list(stock.state_dict())
    assert repr(ours) == repr(stock)
    with strew.profile() as ran:
        got = outcome(change(ours), x, edges, **more)
    torch.testing.assert_close(
        got, outcome(stock, x, edges, **more), rtol=tolerance, atol=tolerance
    )
    assert "SparseSegmentReduce" in [record.kernel for record in ran.records]


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
@pytest.mark.parametrize(
    "edges", [EDGES, EDGES[:, :0], EdgeIndex(EDGES, sparse_size=(7, 7))], ids=range(3)
)
def test_each_layer(name, flow, edges):
    compare(name, draw(7, 4), edges, {"flow": flow})


@pytest.mark.parametrize("name", named(*WEIGHTED))
@pytest.mark.parametrize("batch", [(), (2,)])
def test_edge_weights_and_batched_features(name, batch):
    compare(name, draw(*batch, 7, 4), edge_weight=(torch.rand(30).double() + 1).requires_grad_())


@pytest.mark.parametrize("name", named(*BIPARTITE))
def test_two_sets_of_nodes(name):
    compare(name, (draw(6, 4), draw(9, 4)))
    if not name.startswith("Transformer"):
        compare(name, (draw(6, 4), None), size=(6, 9))


@pytest.mark.parametrize("name", ["SAGE", "GIN", "GAT"])
def test_two_sets_of_nodes_in_the_other_flow(name):
    compare(name, (draw(7, 4), draw(7, 4)), options={"flow": "target_to_source"})


@pytest.mark.parametrize("name", named(*ATTENTION))
def test_attention_weights(name):
    compare(name, draw(7, 4), return_attention_weights=True)


@pytest.mark.parametrize("name", ["GCN", "SAGE", "GIN", "GAT", "Transformer"])
def test_autocast(name):
    with torch.autocast("cpu", torch.bfloat16):
        compare(name, draw(7, 4, dtype=torch.float32) / 4, tolerance=0.2)


@pytest.mark.parametrize("name", ["GCN", "SAGE of several", "GAT", "Transformer with features"])
@pytest.mark.parametrize("change", [copy.deepcopy, lambda layer: pickle.loads(pickle.dumps(layer))])
def test_it_survives_a_copy(name, change):
    compare(name, draw(7, 4), change=change)


@pytest.mark.parametrize("name", ["GCN", "SAGE of several", "GAT", "Transformer"])
def test_it_compiles_to_one_graph(name):
    def compiled(layer):
        torch.compiler.reset()
        return torch.compile(layer, backend="aot_eager", fullgraph=True)

    options = {"add_self_loops": False} if name in ("GCN", "GAT") else {}
    compare(name, draw(7, 4), options=options, change=compiled)


def test_to_hetero_and_torchscript():
    model, x = strew.pyg.accelerate(nn.GraphSAGE(4, 3, 2)), torch.randn(7, 4)
    torch.testing.assert_close(torch.jit.script(model.convs[0])(x, EDGES), model.convs[0](x, EDGES))
    mixed = nn.to_hetero(model, (["v"], [("v", "to", "v")]))
    assert set(strew.pyg.report(mixed).values()) == {None}
    with strew.profile() as ran:
        mixed({"v": x}, {("v", "to", "v"): EDGES})
    assert len(ran.records) == 2


class Doubling(nn.SAGEConv):
    def message(self, x_j):
        return 2 * x_j


def test_what_is_not_covered_takes_pygs_path():
    layers = {name: nn.SAGEConv(4, 3) for name in ("hook", "explain", "sparse")}
    layers |= {
        "subclass": Doubling(4, 3),
        "median": nn.SAGEConv(4, 3, "median"),
        "other": nn.GATv2Conv(4, 3),
    }
    stock, x = torch.nn.ModuleDict(layers), torch.randn(6, 4)
    ours = strew.pyg.accelerate(copy.deepcopy(stock))
    for model in stock, ours:
        model["hook"].register_message_forward_hook(lambda _, __, message: -message)
        model["explain"].explain, model["explain"]._edge_mask = True, torch.linspace(0, 1, 30)
    reasons = strew.pyg.report(ours)
    assert [name for name, reason in reasons.items() if reason is None] == ["sparse"]
    assert "subclass" in reasons["subclass"]
    with strew.profile() as ran:
        for name in layers:
            edges = torch.eye(6).to_sparse_csr() if name == "sparse" else EDGES
            assert torch.equal(ours[name](x, edges), stock[name](x, edges))
        assert not ran.records
        ours["explain"].explain = False
        ours["explain"](x, EDGES)
    assert ran.records


@pytest.mark.parametrize("how", ["class", "forward", "backward hook", "global hook"])
def test_a_patch_or_a_hook_is_never_passed_over(how, monkeypatch, request):
    stock, x = nn.SAGEConv(4, 3).double(), draw(6, 4)
    ours = strew.pyg.accelerate(copy.deepcopy(stock))
    if how == "class":
        monkeypatch.setattr(nn.SAGEConv, "message", lambda self, x_j: -x_j)
    elif how == "global hook":
        hook = torch.nn.modules.module.register_module_forward_hook(lambda _, __, y: y + 1)
        request.addfinalizer(hook.remove)
    for module in stock.aggr_module, ours.aggr_module:
        if how == "forward":
            module.forward = nn.aggr.MaxAggregation().forward
        elif how == "backward hook":
            module.register_full_backward_pre_hook(lambda _, grads: (-grads[0],))
    assert strew.pyg.report(ours)[""]
    torch.testing.assert_close(outcome(ours, x, EDGES), outcome(stock, x, EDGES))


def test_inputs_that_pyg_lets_pass():
    x = torch.cat([torch.randn(6, 4), torch.full((1, 4), torch.nan)]).requires_grad_()
    stock = nn.SAGEConv(4, 3, "std", root_weight=False)  # No edge reads the last node.
    ours = strew.pyg.accelerate(copy.deepcopy(stock))
    torch.testing.assert_close(
        outcome(ours, x, EDGES), outcome(stock, x, EDGES), rtol=1e-3, atol=1e-3
    )
    stock, more = nn.TransformerConv(4, 3, edge_dim=2), {"edge_attr": torch.randn(1, 2)}
    ours = strew.pyg.accelerate(copy.deepcopy(stock))
    torch.testing.assert_close(ours(x[:6], EDGES, **more), stock(x[:6], EDGES, **more))
    with pytest.raises(TypeError, match="not list"):
        strew.pyg.accelerate([stock])


def test_a_bad_edge_is_an_error():
    with pytest.raises(IndexError, match="is 5"):
        strew.pyg.accelerate(nn.SAGEConv(4, 3))(torch.ones(5, 4), torch.tensor([[0], [5]]))


def test_ops_take_pygs_indices():
    x, edges = draw(30, 2), EdgeIndex(EDGES, sparse_size=(6, 6))
    pointers = torch.tensor([0, 10, 30])
    for call, wrapped, plain in (
        (lambda i: strew.segment_reduce(x, i), edges[1], EDGES[1]),
        (lambda i: strew.segment_reduce(x, strew.Segments(i)), Index(EDGES[1]), EDGES[1]),
        (lambda i: strew.gather(x, i), edges, EDGES),
        (lambda i: strew.scatter_nd(i.t(), x, (6, 6, 2)), edges, EDGES),
        (lambda i: torch_scatter.scatter_max(x, i, 0)[0], edges[1], EDGES[1]),
        (lambda i: torch_scatter.scatter_mean(x, i, 0), edges[1], EDGES[1]),
        (lambda i: torch_scatter.scatter_softmax(x, i, 0), edges[1], EDGES[1]),
        (lambda i: torch_scatter.segment_csr(x, i), Index(pointers), pointers),
    ):
        got, want = call(wrapped), call(plain)
        assert torch.equal(got, want)
        assert torch.equal(*(torch.autograd.grad((y * y).sum(), x)[0] for y in (got, want)))
