"""Time `strew.torch_scatter` beside the original: `python -m benchmarks.torch_scatter`."""

import argparse
import functools
import statistics
import time
import timeit

import torch
import torch_scatter as original

import strew
import strew.torch_scatter as ours

from . import timing

# The shape of the values, and the number of groups along their first axis.
SIZES = {
    "300x16": ((300, 16), 20),
    "2000x64": ((2_000, 64), 1_000),
    "50000x64": ((50_000, 64), 5_000),
    "1000000": ((1_000_000,), 50_000),
}
FULL = ", full index"  # An index of the values' own shape.
ALIASES = "scatter", "segment_coo", "segment_csr"  # By default these are the sums.
NAMES = [name for name in ours.__all__ if name not in ALIASES and "add" not in name]
NAMES += [f"scatter_{name}{FULL}" for name in ("sum", "mean", "max", "softmax")]


def inputs(name, shape, groups):
    """The values, and the other arguments of that function."""
    torch.manual_seed(0)
    index = torch.randint(groups, shape if name.endswith(FULL) else shape[:1])
    src = torch.randn((groups, *shape[1:]) if name.startswith("gather") else shape)
    if name.startswith("scatter"):
        return src, {"index": index, "dim": 0, "dim_size": groups}
    index = index.sort().values
    if name.endswith("csr"):
        return src, {"indptr": torch.searchsorted(index, torch.arange(groups + 1))}
    return src, {"index": index} | ({} if name == "gather_coo" else {"dim_size": groups})


def forward_and_backward(function, src, grad):
    result = function(src)
    return torch.autograd.grad(result[0] if isinstance(result, tuple) else result, src, grad)


def least_cpu_times(calls, rounds):
    """Each call's least processor time, which a busy machine disturbs less than the clock."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for label, call in calls.items():
            count = max(1, int(timing.LEAST_SAMPLE / best[label]))
            spent = timeit.timeit(call, timer=time.process_time, number=count)
            best[label] = min(best[label], spent / count)
    return best


def speedup(name, size, backward, measure):
    src, arguments = inputs(name, *SIZES[size])
    functions = {
        label: functools.partial(getattr(library, name.removesuffix(FULL)), **arguments)
        for label, library in {"strew": ours, "original": original}.items()
    }
    want = functions["original"](src)
    torch.testing.assert_close(functions["strew"](src), want, rtol=1e-4, atol=1e-4)
    if backward:
        grad = torch.randn_like(want[0] if isinstance(want, tuple) else want)
        run = functools.partial(forward_and_backward, src=src.requires_grad_(), grad=grad)
        calls = {label: functools.partial(run, f) for label, f in functions.items()}
    else:
        calls = {label: functools.partial(f, src) for label, f in functions.items()}
    times = measure(calls)
    return times["original"] / times["strew"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the functions whose names hold one of these")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--cpu-time", action="store_true", help="one thread, by processor time")
    options = parser.parse_args()
    if options.cpu_time:
        strew.set_num_threads(1)
    measure = least_cpu_times if options.cpu_time else timing.interleaved
    measure = functools.partial(measure, rounds=options.rounds)
    torch.set_num_threads(strew.get_num_threads())
    print(f"{timing.hardware()}, torch {torch.__version__}, torch_scatter {original.__version__}")
    print("The original's time over strew's: forward / forward and backward.\n")
    print(
        "| Function | " + " | ".join(options.sizes) + " |\n| --- |" + " --: |" * len(options.sizes)
    )
    rows = []
    for name in NAMES:
        if not options.names or any(part in name for part in options.names):
            row = [speedup(name, s, b, measure) for s in options.sizes for b in (False, True)]
            rows.append(row)
            show(name, row)
    show(
        "Geometric mean", [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
    )


def show(title, ratios):
    cells = [f"{a:.2f} / {b:.2f}" for a, b in zip(ratios[::2], ratios[1::2], strict=True)]
    print(f"| {title} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
