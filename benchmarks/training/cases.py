"""The steps that are timed. Each takes a way of doing them and a batch, and gives its tensors."""

import functools
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import torch
import torch.nn.functional as F

import strew

from .ways import Strew


def molecules(count=50, channels=100):
    """About 20 atoms and 40 bonds each, so no two batches have the same shape."""
    sizes = torch.randint(10, 31, (count,))
    batch = torch.repeat_interleave(torch.arange(count), sizes)
    starts, atoms = (sizes.cumsum(0) - sizes)[batch], torch.arange(len(batch))
    partners = starts + (atoms - starts + 1) % sizes[batch]
    sources, order = torch.cat([atoms, partners]).sort()
    g = features(len(batch), sources, torch.cat([partners, atoms])[order], channels)
    g.batch, g.count, g.readout_grad = batch, count, torch.randn(count, channels)
    g.positions = torch.randn(len(batch), 3, requires_grad=True)
    return g


def graph(nodes, degree, *channels):
    nodes += int(torch.randint(nodes // 20, ()))
    pairs = torch.randint(nodes * nodes, (nodes * degree,)).unique()
    g = features(nodes, pairs % nodes, pairs // nodes, *channels)
    with warnings.catch_warnings(action="ignore"):
        coordinates, ones = torch.stack([g.targets, g.sources]), torch.ones(len(pairs))
        g.matrix = torch.sparse_coo_tensor(coordinates, ones, (nodes, nodes)).to_sparse_csr()
    order = torch.randperm(len(pairs))
    g.sources, g.targets = g.sources[order], g.targets[order]
    g.scores = torch.randn(len(pairs), channels[0], requires_grad=True)
    return g


def features(nodes, sources, targets, *channels):
    x, edges = (torch.randn(n, *channels, requires_grad=True) for n in (nodes, len(sources)))
    plain = {"plain_x": x.detach(), "plain_edges": edges.detach(), "grad": torch.randn_like(x)}
    return SimpleNamespace(x=x, edges=edges, sources=sources, targets=targets, nodes=nodes, **plain)


def readout(way, g):
    return torch.autograd.grad(way.mean(g.x, g.batch, g.count), g.x, g.readout_grad)


def message_sum(way, g):
    return torch.autograd.grad(way.sum(g.edges, g.targets, g.nodes), g.edges, g.grad)


def forward_sum(way, g):
    return way.sum(g.plain_edges, g.targets, g.nodes)


def forward_gather(way, g):
    return way.gather(g.plain_x, g.sources)


def filtered(way, g):
    return torch.autograd.grad(way.messages(g.x, g, g.edges), [g.x, g.edges], g.grad)


def neighbour_max(way, g):
    return torch.autograd.grad(way.neighbour_max(g.x, g), g.x, g.grad)


def attention(way, g):
    mixed = way.messages(g.x, g, way.softmax(g.scores, g.targets, g.nodes))
    return torch.autograd.grad(mixed, [g.x, g.scores], g.grad)


def max_pool(way, g):
    return torch.autograd.grad(way.max(g.edges, g.targets, g.nodes), g.edges, g.grad)


class Bonds(NamedTuple):
    sources: torch.Tensor
    targets: torch.Tensor


class Network(torch.nn.Module):
    """The energy of each molecule, from three layers of filters on distances, as in SchNet."""

    def __init__(self, channels=100, bases=20):
        super().__init__()
        self.centres = torch.linspace(0, 4, bases)
        self.filters = torch.nn.ModuleList(torch.nn.Linear(bases, channels) for _ in range(3))
        self.mixers = torch.nn.ModuleList(torch.nn.Linear(channels, channels) for _ in range(3))
        self.output = torch.nn.Linear(channels, 1)

    def forward(self, way, x, positions, sources, targets, batch, count):
        offsets = way.gather(positions, sources) - way.gather(positions, targets)
        distances = offsets.square().sum(1, keepdim=True).sqrt()
        bases = (-(distances - self.centres).square()).exp()
        bonds = Bonds(sources, targets)
        for filtering, mixing in zip(self.filters, self.mixers, strict=True):
            x = x + F.silu(mixing(way.messages(x, bonds, filtering(bases))))
        return way.sum(self.output(x), batch, count)


@functools.cache
def network():
    return Network()


@functools.cache
def compiled(way):
    return torch.compile(functools.partial(network(), way), dynamic=True, fullgraph=True)


def energy_under_inductor(way, g):
    energy = compiled(way)(g.plain_x, g.positions.detach(), g.sources, g.targets, g.batch, g.count)
    return torch.autograd.grad(energy.square().mean(), list(network().parameters()))


def energy_and_forces(way, g):
    energy = network()(way, g.plain_x, g.positions, g.sources, g.targets, g.batch, g.count)
    (forces,) = torch.autograd.grad(energy.sum(), g.positions, create_graph=True)
    loss = energy.square().mean() + forces.square().mean()
    return torch.autograd.grad(loss, list(network().parameters()))


@functools.cache
def table():
    return torch.randn(1_000_000, 64, requires_grad=True)


def bags(count=512):
    sizes = torch.randint(1, 40, (count,))
    ids = torch.repeat_interleave(torch.arange(count), sizes)
    rows, grad = torch.randint(len(table()), ids.shape), torch.randn(count, 64)
    return SimpleNamespace(rows=rows, ids=ids, offsets=sizes.cumsum(0) - sizes, grad=grad)


def sparse_bags(way, b):
    if isinstance(way, Strew):
        sums = strew.sparse_segment_reduce(table(), b.rows, b.ids, len(b.grad), sparse_grad=True)
    else:
        sums = F.embedding_bag(b.rows, table(), b.offsets, mode="sum", sparse=True)
    return torch.autograd.grad(sums, table(), b.grad)[0]


class Case(NamedTuple):
    title: str
    step: Callable
    draw: Callable
    batches: int = 16
    in_mean: bool = True  # Whole eager steps are shown apart.
    ways: tuple[str, ...] = ("strew", "index_add", "scatter_add", "torch_scatter")


PLAIN = ("strew", "index_add", "scatter_add")
CASES = [
    Case("Mean readout of 50 molecules, 1,000 x 100", readout, molecules),
    Case("Sum of their messages, 2,000 x 100", message_sum, molecules),
    Case("Forward only: a sum of 300 x 16", forward_sum, lambda: molecules(8, 16)),
    Case("Forward only: a gather of 300 x 16", forward_gather, lambda: molecules(8, 16)),
    Case("Messages with a weight for each channel, 2,000 x 100", filtered, molecules),
    Case("Neighbour maximum, 100,000 edges x 64", neighbour_max, lambda: graph(10_000, 10, 64), 3),
    Case(
        "Energy step of 50 molecules under inductor",
        energy_under_inductor,
        molecules,
        4,
        ways=PLAIN,
    ),
    Case("Graph attention, 15,000 edges x 8 x 8", attention, lambda: graph(3_000, 5, 8, 8), 3),
    Case("Max pooling of 64,000 points x 64", max_pool, lambda: graph(2_000, 32, 64), 3),
    Case("Large sum, 500,000 x 64", message_sum, lambda: graph(50_000, 10, 64), 2),
    Case("Energy and forces of 50 molecules", energy_and_forces, molecules, 4, False),
    Case("512 bags from a million rows, sparse gradient", sparse_bags, bags, 8, False, PLAIN[:2]),
]
