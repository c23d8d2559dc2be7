"""Whole training steps of stock PyG models, with and without strew: `python -m benchmarks.pyg`."""

import argparse
import copy
import resource
import statistics
import subprocess
import sys
import warnings

import numpy as np
import torch
from torch.nn import functional
from torch_geometric import nn, utils

import strew
import strew.pyg

from . import timing
from .workloads.case import draw_ids

WIDTH = 64
LAYERS = {
    "GCN": lambda: nn.GCNConv(WIDTH, WIDTH),
    "SAGE": lambda: nn.SAGEConv(WIDTH, WIDTH),
    "GIN": lambda: nn.GINConv(torch.nn.Linear(WIDTH, WIDTH)),
    "GAT": lambda: nn.GATConv(WIDTH, WIDTH // 4, heads=4),
    "Transformer": lambda: nn.TransformerConv(WIDTH, WIDTH // 4, heads=4),
}


def power_law(nodes=100_000, edges=1_000_000):
    """Distinct edges, both of whose ends have degrees that fall off as a power of their rank."""
    rng = np.random.default_rng(0)
    ends = [rng.permutation(nodes)[(rng.random(edges) ** 3 * nodes).astype(int)] for _ in range(2)]
    distinct = utils.coalesce(torch.tensor(np.stack(ends)))
    return nodes, distinct[:, torch.randperm(distinct.shape[1])]


def molecules(count=128, atoms=24):
    starts = torch.arange(count).repeat_interleave(atoms + 1) * atoms
    return count * atoms, utils.to_undirected(torch.randint(atoms, (2, len(starts))) + starts)


def steps(name, nodes, edges, ways):
    """A step of training for each way, from the same weights. It returns its loss."""
    torch.manual_seed(0)
    stock = torch.nn.ModuleList([LAYERS[name](), LAYERS[name]()])
    x, labels = torch.randn(nodes, WIDTH), torch.randint(WIDTH, (nodes,))

    def make(way):
        model, graph = copy.deepcopy(stock), edges
        model = strew.pyg.accelerate(model) if way == "strew" else model
        graph = utils.to_torch_csr_tensor(edges.flip(0), size=nodes) if way == "CSR" else graph
        optimiser = torch.optim.Adam(model.parameters(), 1e-3)

        def step():
            optimiser.zero_grad()
            loss = functional.cross_entropy(model[1](model[0](x, graph).relu(), graph), labels)
            loss.backward()
            optimiser.step()
            return loss.item()

        return step

    return {way: make(way) for way in ways}


def peak_megabytes(name, way):
    """What two steps add to the peak of a new process."""
    code = f"from benchmarks.pyg import *; report_peak({name!r}, {way!r})"
    return float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", code]))


def report_peak(name, way):
    step = steps(name, *power_law(), [way])[way]
    with open("/proc/self/statm") as file:
        before = int(file.read().split()[1]) * resource.getpagesize()
    step(), step()
    with open("/proc/self/status") as file:
        peak = next(int(line.split()[1]) for line in file if line.startswith("VmHWM"))
    print((1024 * peak - before) / 1e6)


def models(title, graph, ways, options):
    print(f"\n{title}: {graph[0]} nodes, {graph[1].shape[1]} edges")
    ratios = {way: [] for way in ways[1:]}
    for name in options.only:
        contenders = steps(name, *graph, ways)
        losses = {way: step() for way, step in contenders.items()}
        np.testing.assert_allclose(losses["strew"], losses["stock"], 1e-4)
        times = timing.interleaved(contenders, options.rounds * (1 if "CSR" in ways else 7))
        line = f"{name:12} {times['strew'] * 1e3:8.1f} ms"
        for way, found in ratios.items():
            found.append(times[way] / times["strew"])
            line += f"  {found[-1]:5.2f}x {way}"
        if options.memory and "CSR" in ways:
            line += "  peak MB: {:.0f} against {:.0f}".format(
                *(peak_megabytes(name, w) for w in ways[:2])
            )
        print(line, flush=True)
    print(", ".join(f"{statistics.geometric_mean(x):.2f}x {way}" for way, x in ratios.items()))


def kernels():
    nodes, edges = power_law()
    x, pattern = torch.randn(nodes, WIDTH), utils.to_torch_csr_tensor(edges, size=nodes)
    rows, columns = utils.to_edge_index(pattern)[0]
    table, bags = torch.randn(200_000, 96), torch.arange(60_000).repeat_interleave(13)
    picks, weights = torch.tensor(draw_ids(len(bags), len(table), "zipf")), torch.rand(len(bags))
    halves, offsets = table.bfloat16(), torch.arange(0, len(bags), 13)
    for title, ours, theirs in (
        (
            "gather_dot against sampled_addmm",
            lambda: strew.gather_dot(x, rows, x, columns),
            lambda: torch.sparse.sampled_addmm(pattern, x, x.T, beta=0).values(),
        ),
        (
            "bags against embedding_bag",
            lambda: strew.sparse_segment_reduce(table, picks, bags, len(offsets)),
            lambda: functional.embedding_bag(picks, table, offsets, mode="sum"),
        ),
        (
            "weighted bags of bfloat16 against those of float32",
            lambda: strew.sparse_segment_reduce(halves, picks, bags, len(offsets), weights=weights),
            lambda: strew.sparse_segment_reduce(table, picks, bags, len(offsets), weights=weights),
        ),
    ):
        torch.testing.assert_close(ours().float(), theirs(), rtol=0.05, atol=0.1)
        times = timing.interleaved({"strew": ours, "peer": theirs}, 15)
        print(f"{title}: {times['peer'] / times['strew']:.2f}x ({times['strew'] * 1e3:.1f} ms)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=LAYERS, default=list(LAYERS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", action="store_true", help="also measure each step's peak")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(timing.hardware())
    kernels()
    if options.only:
        models("A power-law graph", power_law(), ["strew", "stock", "CSR"], options)
        models("A batch of molecules", molecules(), ["strew", "stock"], options)


if __name__ == "__main__":
    main()
