"""Train a graph attention network with strew, and the same one in plain torch.

    python examples/graph_attention.py [cora.npz]

The file is `data/npz/cora.npz` of github.com/shchur/gnn-benchmark. Without one, the graph is a
random one of the same size. The model is that of Velickovic et al., "Graph Attention Networks".
"""

import argparse
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

import strew


class Graph(NamedTuple):
    """Edges sorted by target, each node's words as ragged rows, and each node's class."""

    sources: torch.Tensor
    targets: torch.Tensor
    words: torch.Tensor
    word_splits: torch.Tensor
    labels: torch.Tensor


def make_graph(edges, words, word_splits, labels):
    """Each edge goes both ways, and each node attends to itself."""
    nodes = len(labels)
    pairs = np.concatenate([edges, edges[:, ::-1], np.arange(nodes).repeat(2).reshape(-1, 2)])
    targets, sources = strew.sparse_coalesce(pairs, True, (nodes, nodes)).indices.T
    arrays = sources, targets, words, word_splits, labels
    return Graph(*(torch.from_numpy(x.astype(np.int64)) for x in arrays))


def read_graph(path):
    with np.load(path) as data:
        cited = strew.Ragged(data["adj_indices"], data["adj_indptr"]).to_sparse()
        edges = np.stack([cited.indices[:, 0], cited.values], axis=1)
        return make_graph(edges, data["attr_indices"], data["attr_indptr"], data["labels"])


def random_graph(nodes=2708, edges=5429, classes=7, vocabulary=1433, length=18):
    """Nodes tend to link within their class, and to use its words."""
    rng = np.random.default_rng(0)

    def near(anchors, limit, share):
        drawn = rng.integers(limit - classes, size=len(anchors))
        return np.where(
            rng.random(len(anchors)) < share, drawn + (anchors - drawn) % classes, drawn
        )

    starts = rng.integers(nodes, size=edges)
    pairs = np.stack([starts, near(starts, nodes, 0.8)], axis=1)
    words = near(np.arange(nodes).repeat(length), vocabulary, 0.3)
    return make_graph(pairs, words, np.arange(nodes + 1) * length, np.arange(nodes) % classes)


class WithStrew:
    """The model's sparse steps."""

    def __init__(self, graph):
        self.graph = graph
        self.neighbours = strew.Segments(graph.targets, len(graph.labels))
        self.documents = strew.Segments.from_row_splits(graph.word_splits)

    def take(self, x, nodes):
        return strew.gather(x, nodes)

    def embed(self, table, weights):
        return strew.sparse_segment_reduce(table, self.graph.words, self.documents, weights=weights)

    def softmax(self, scores):
        return strew.segment_softmax(scores, self.neighbours)

    def aggregate(self, x, weights):
        return strew.sparse_segment_reduce(x, self.graph.sources, self.neighbours, weights=weights)


class WithTorch:
    """The same steps in plain torch."""

    def __init__(self, graph):
        self.graph = graph

    def take(self, x, nodes):
        return x.index_select(0, nodes)

    def embed(self, table, weights):
        words, starts = self.graph.words, self.graph.word_splits[:-1]
        return F.embedding_bag(words, table, starts, mode="sum", per_sample_weights=weights)

    def softmax(self, scores):
        targets = self.graph.targets
        zeros = scores.new_zeros(len(self.graph.labels), scores.shape[1])
        lanes = targets[:, None].expand_as(scores)
        top = zeros.scatter_reduce(0, lanes, scores.detach(), "amax", include_self=False)
        powers = (scores - self.take(top, targets)).exp()
        return powers / self.take(zeros.scatter_add(0, lanes, powers), targets)

    def aggregate(self, x, weights):
        messages = (self.take(x, self.graph.sources) * weights[..., None]).flatten(1)
        lanes = self.graph.targets[:, None].expand_as(messages)
        return torch.zeros_like(x).flatten(1).scatter_add(0, lanes, messages).view_as(x)


def glorot(*shape):
    return torch.nn.Parameter(torch.nn.init.xavier_uniform_(torch.empty(shape)))


class Attention(torch.nn.Module):
    def __init__(self, steps, heads, width, dropout):
        super().__init__()
        self.steps, self.dropout = steps, torch.nn.Dropout(dropout)
        self.as_source, self.as_target = glorot(heads, width), glorot(heads, width)
        self.bias = torch.nn.Parameter(torch.zeros(heads * width))

    def forward(self, x):
        steps, graph = self.steps, self.steps.graph
        x = x.view(len(x), *self.as_source.shape)
        # One matrix product scores all the heads.
        sent, received = (
            x.flatten(1) @ torch.block_diag(*vectors).T
            for vectors in (self.as_source, self.as_target)
        )
        scores = steps.take(sent, graph.sources) + steps.take(received, graph.targets)
        weights = self.dropout(steps.softmax(F.leaky_relu(scores, 0.2)))
        return steps.aggregate(x, weights).flatten(1) + self.bias


class Network(torch.nn.Module):
    def __init__(self, steps, heads=8, width=8, dropout=0.6):
        super().__init__()
        graph = steps.graph
        classes, lengths = int(graph.labels.max()) + 1, graph.word_splits.diff()
        self.steps, self.dropout = steps, torch.nn.Dropout(dropout)
        self.shares = (1 / lengths).repeat_interleave(lengths)
        self.table = glorot(int(graph.words.max()) + 1, heads * width)
        self.projection = glorot(heads * width, classes)
        self.first = Attention(steps, heads, width, dropout)
        self.second = Attention(steps, 1, classes, dropout)

    def forward(self):
        x = F.elu(self.first(self.steps.embed(self.table, self.dropout(self.shares))))
        return self.second(self.dropout(x) @ self.projection)


def train(steps, epochs):
    """Learn from 20 nodes of each class, and give the accuracy on all the others."""
    torch.manual_seed(0)
    labels = steps.graph.labels
    order = torch.randperm(len(labels))
    known = torch.zeros(len(labels), dtype=torch.bool)
    for label in labels.unique():
        known[order[labels[order] == label][:20]] = True
    model = Network(steps)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005, weight_decay=5e-4)
    for _ in range(epochs):
        optimizer.zero_grad()
        F.cross_entropy(model()[known], labels[known]).backward()
        optimizer.step()
    with torch.no_grad():
        return float((model.eval()().argmax(1) == labels)[~known].float().mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graph", nargs="?", help="a graph in the format of cora.npz")
    parser.add_argument("--epochs", type=int, default=200)
    options = parser.parse_args()
    graph = read_graph(options.graph) if options.graph else random_graph()
    for name, steps in ("strew", WithStrew), ("torch", WithTorch):
        print(f"{name}: {train(steps(graph), options.epochs):.1%} accuracy")


if __name__ == "__main__":
    main()
