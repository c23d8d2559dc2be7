"""The cuda backend beside torch's own ops, forward and backward: `python -m benchmarks.cuda`.

In Triton's interpreter it runs at tiny sizes, which shows only that it works.
"""

import argparse
import statistics
import time

import torch
from torch.nn.functional import embedding_bag

import strew
from strew._backends.cuda.arrays import current_device
from strew._backends.cuda.programs.launch import INTERPRETED
from strew._base.tables import format_table


def milliseconds(function, repeats):
    """The median time. The first call, which may compile, is left out on a GPU."""
    if INTERPRETED:
        started = time.perf_counter()
        function()
        return 1000 * (time.perf_counter() - started)
    function()
    times = []
    for _ in range(repeats):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        function()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return statistics.median(times)


def id_patterns(count, segments, device):
    uniform = torch.randint(segments, (count,), device=device)
    # Sizes fall off as a power of the rank, as degrees do in a graph.
    skewed = (torch.rand(count, device=device) ** 3 * segments).long().clamp(max=segments - 1)
    return {"uniform": uniform, "skewed": skewed, "sorted": uniform.sort().values}


def workloads(ids, segments, width):
    """Each one's name, its input, and its form in strew (given the ids to use) and in torch."""
    device = ids.device
    data = torch.randn(len(ids), width, device=device, requires_grad=True)
    table = torch.randn(segments, width, device=device, requires_grad=True)
    rows = torch.randint(segments, ids.shape, device=device)
    index = ids[:, None].expand(-1, width)
    # embedding_bag needs its entries grouped, and is not charged for that.
    ordered, order = ids.sort(stable=True)
    bagged, offsets = (
        rows[order],
        torch.searchsorted(ordered, torch.arange(segments, device=device)),
    )

    def zeros():
        return torch.zeros(segments, width, device=device)

    yield (
        "sum, index_add_",
        data,
        lambda by: strew.segment_reduce(data, by, segments),
        lambda: zeros().index_add_(0, ids, data),
    )
    yield (
        "max, scatter_reduce",
        data,
        lambda by: strew.segment_reduce(data, by, segments, reduce="max"),
        lambda: zeros().scatter_reduce(0, index, data, "amax", include_self=False),
    )
    yield (
        "bags, embedding_bag",
        table,
        lambda by: strew.sparse_segment_reduce(table, rows, by, segments),
        lambda: embedding_bag(bagged, table, offsets, mode="sum"),
    )


def both_ways(function, x, repeats, deterministic=False):
    """The time of the forward pass, and that of both passes."""
    torch.use_deterministic_algorithms(deterministic, warn_only=True)
    grad = torch.ones_like(function())
    forward = milliseconds(function, repeats)
    both = milliseconds(lambda: torch.autograd.grad(function(), x, grad), repeats)
    torch.use_deterministic_algorithms(False)
    return forward, both


def compare(ids, segments, width, repeats):
    grouped = strew.Segments(ids, segments)
    for name, x, ours, theirs in workloads(ids, segments, width):
        torch.testing.assert_close(ours(grouped), theirs(), rtol=1e-3, atol=0.1)
        times = [both_ways(lambda f=ours, by=by: f(by), x, repeats) for by in (ids, grouped)]
        times += [both_ways(theirs, x, repeats, deterministic) for deterministic in (False, True)]
        for passes, row in zip(("forward", "both"), zip(*times, strict=True), strict=True):
            raw, reused, atomics, exact = row
            ratios = f"{exact / raw:.2f}", f"{atomics / reused:.2f}"
            yield [name, passes, *(f"{t:.3f}" for t in row), *ratios]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=12 if INTERPRETED else 2_000_000)
    parser.add_argument("--segments", type=int, default=4 if INTERPRETED else 100_000)
    parser.add_argument("--widths", type=int, nargs="+", default=[2] if INTERPRETED else [1, 64])
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    strew.set_backend("cuda")
    torch.manual_seed(0)
    device = current_device()
    name = "Triton's interpreter, so these times mean nothing"
    print(f"{name if INTERPRETED else torch.cuda.get_device_name()}; torch {torch.__version__}")

    source = torch.zeros(64 * options.entries, device=device)
    target = torch.empty_like(source)
    copy = milliseconds(lambda: target.copy_(source), options.repeats)
    print(f"copy bandwidth, read and written: {2 * source.nbytes / copy / 1e6:.0f} GB/s")
    print("Times are in ms. The targets are 3 for deterministic/ids and 1 for atomics/Segments.")
    header = ["workload", "passes", "ids", "Segments", "atomics", "deterministic"]
    header += ["deterministic/ids", "atomics/Segments"]
    for pattern, ids in id_patterns(options.entries, options.segments, device).items():
        for width in options.widths:
            print(f"\n{pattern}: {options.entries} x {width} float32 into {options.segments}")
            print(
                format_table(header, list(compare(ids, options.segments, width, options.repeats)))
            )


if __name__ == "__main__":
    main()
