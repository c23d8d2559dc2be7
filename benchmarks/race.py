"""The command line of a benchmark that times strew beside its peers, and prints a table."""

import argparse
import statistics

import numpy as np

from . import timing


def arrays(result):
    return [np.asarray(part) for part in (result if isinstance(result, tuple) else (result,))]


def check_equal(name, case):
    """Floats need only be close, since peers may add in another order. Gives the result's bytes."""
    expected = arrays(case.adapt_ours(case.ours()))
    for peer, function in case.peers.items():
        for got, want in zip(arrays(case.adapt(peer, function())), expected, strict=True):
            is_close = want.dtype.kind == "f" and got.shape == want.shape
            is_close = is_close and np.allclose(got, want, 1e-3, case.tolerance, equal_nan=True)
            if not (is_close or np.array_equal(got, want)):
                raise SystemExit(f"{name}: {peer} disagrees with strew")
    return sum(part.nbytes for part in expected)


def main(description, sets):
    """`sets` has, under each title, the functions that build a `Case`, by name."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="*", default=[""], help="words in the sets or workloads")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(f"{timing.hardware()}\n\n| Workload | strew, ms | Peers, ms | Ratio to the fastest |")
    print("| --- | --: | --- | --: |")
    for title, builders in sets.items():
        ratios = []
        for name, build in builders.items():
            if not any(word in f"{title} {name}" for word in options.only):
                continue
            check_equal(name, case := build())
            times = timing.interleaved({"strew": case.ours, **case.peers}, options.rounds)
            ours = times.pop("strew")
            ratios.append(min(times.values()) / ours)
            peers = ", ".join(f"{peer} {time * 1e3:.1f}" for peer, time in times.items())
            print(f"| {name} | {ours * 1e3:.1f} | {peers} | {ratios[-1]:.2f} |", flush=True)
        if len(ratios) > 1:
            mean = statistics.geometric_mean(ratios)
            print(f"| **{title}, geometric mean** | | | **{mean:.2f}** |")
