"""Time steps of training beside plain torch and, where it is installed, torch_scatter.

Each contender goes through the same batches, which all differ in shape, and the contenders take
turns. A figure is the mean over the batches of the least time that any round took for each.
"""

import argparse
import math
import statistics
import time

import torch

import strew

from .. import timing
from . import ways
from .cases import CASES


def comparable(result):
    """A sparse gradient is compared by its entries, since it would be large if dense."""
    if isinstance(result, torch.Tensor) and result.is_sparse:
        return result.coalesce().indices(), result.coalesce().values()
    return result


def measure(case, contenders, rounds, clock):
    """Seconds for each step, by contender."""
    torch.manual_seed(0)
    batches = [case.draw() for _ in range(case.batches)]
    contenders = {name: way for name, way in contenders.items() if name in case.ways}
    ours, *others = (comparable(case.step(way, batches[0])) for way in contenders.values())
    for theirs in others:
        torch.testing.assert_close(ours, theirs, rtol=2e-3, atol=2e-3)
    least = {name: [math.inf] * len(batches) for name in contenders}
    for _ in range(rounds):
        for name, way in contenders.items():
            for number, batch in enumerate(batches):
                started = clock()
                case.step(way, batch)
                least[name][number] = min(least[name][number], clock() - started)
    return {name: statistics.mean(times) for name, times in least.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="run only the cases with one of these in the title"
    )
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine: one thread, by its CPU time"
    )
    options = parser.parse_args()
    clock = time.thread_time if options.cpu_time else time.perf_counter
    if options.cpu_time:
        strew.set_num_threads(1)
    torch.set_num_threads(strew.get_num_threads())
    print(f"{timing.hardware()}, torch {torch.__version__}\n")
    print("| Step | strew, us | Plain torch, us | Ratio | torch_scatter, us | Ratio |")
    print("| --- | --: | --: | --: | --: | --: |")
    contenders, ratios = ways.available(), []
    for case in CASES:
        if options.words and not any(word in case.title for word in options.words):
            continue
        times = measure(case, contenders, options.rounds, clock)
        ours, package = times.pop("strew"), times.pop("torch_scatter", None)
        plain = min(times.values())
        ratios += [plain / ours] * case.in_mean
        cells = [case.title, f"{ours * 1e6:,.1f}"]
        for theirs in plain, package:
            cells += [f"{theirs * 1e6:,.1f}", f"{theirs / ours:.2f}"] if theirs else ["", ""]
        print(f"| {' | '.join(cells)} |", flush=True)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\nBeside plain torch: geometric mean {mean:.2f}, least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
