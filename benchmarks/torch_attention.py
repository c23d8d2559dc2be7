"""Time forward plus backward of graph attention: `python -m benchmarks.torch_attention`."""

import argparse

import torch
import torch.nn.functional as F

import strew
from examples.graph_attention import Network, WithStrew, WithTorch, random_graph, read_graph

from . import timing


class WithIndexAdd(WithTorch):
    """torch's other way to sum messages. Which is faster depends on the graph."""

    def aggregate(self, x, weights):
        messages = self.take(x, self.graph.sources) * weights[..., None]
        return torch.zeros_like(x).index_add(0, self.graph.targets, messages)


CONTENDERS = {"strew": WithStrew, "scatter_add": WithTorch, "index_add": WithIndexAdd}


def whole_model(steps):
    torch.manual_seed(0)
    model = Network(steps)
    parameters = list(model.parameters())
    return lambda: torch.autograd.grad(F.cross_entropy(model(), steps.graph.labels), parameters)


def attention_alone(steps):
    """The softmax and the weighted sum of a layer with 8 heads of 8."""
    torch.manual_seed(0)
    x = torch.randn(len(steps.graph.labels), 8, 8, requires_grad=True)
    scores = torch.randn(len(steps.graph.targets), 8, requires_grad=True)
    grad = torch.randn_like(x)
    return lambda: torch.autograd.grad(steps.aggregate(x, steps.softmax(scores)), [x, scores], grad)


def compare(name, workload, graph, rounds):
    contenders = {label: workload(steps(graph)) for label, steps in CONTENDERS.items()}
    gradients = []
    for function in contenders.values():
        torch.manual_seed(1)  # The same dropout for all.
        gradients.append(function())
    for theirs in gradients[1:]:
        torch.testing.assert_close(gradients[0], theirs, rtol=1e-3, atol=1e-5)
    times = timing.interleaved(contenders, rounds)
    ours, best = times.pop("strew"), min(times, key=times.get)
    theirs = times[best]
    print(f"| {name} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} (`{best}`) | {theirs / ours:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", help="a graph in the format of cora.npz")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--small", action="store_true", help="leave out the large graph")
    options = parser.parse_args()
    torch.set_num_threads(strew.get_num_threads())
    print(f"{timing.hardware()}, torch {torch.__version__}\n")
    print("| Forward and backward | strew, ms | torch, ms | Ratio |\n| --- | --: | --: | --: |")
    graphs = [read_graph(options.graph) if options.graph else random_graph()]
    if not options.small:
        graphs.append(random_graph(20_000, 150_000))
    for graph in graphs:
        size = f"{len(graph.labels):,} nodes, {len(graph.targets):,} edges"
        compare(f"Whole model, {size}", whole_model, graph, options.rounds)
        compare(f"Attention alone, {size}", attention_alone, graph, options.rounds)


if __name__ == "__main__":
    main()
