"""Time the cpu backend beside its peers: `python -m benchmarks.cpu`."""

import argparse
import statistics
import sys

import numpy as np

import strew

from . import peers, timing
from .workloads.sets import SETS


def arrays(result):
    return [np.asarray(part) for part in (result if isinstance(result, tuple) else (result,))]


def check_equal(name, case):
    """Floats need only be close, since peers may add in another order."""
    expected = arrays(case.ours())
    for peer, function in case.peers.items():
        for got, want in zip(arrays(case.adapt(peer, function())), expected, strict=True):
            close = want.dtype.kind == "f" and np.allclose(got, want, rtol=1e-2, atol=1e-6)
            if got.shape != want.shape or not (close or np.array_equal(got, want)):
                raise SystemExit(f"{name}: {peer} disagrees with strew")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the workloads whose name contains this")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    strew.set_backend("cpu")
    print(f"{timing.hardware()}\n{peers.versions()}\n")
    print("| Workload | strew, ms | Fastest peer | ms | Ratio |\n| --- | --: | --- | --: | --: |")
    ratios = []
    for name, build in SETS["standard"].items():
        if options.only in name:
            case = build()
            check_equal(name, case)
            times = timing.interleaved({"strew": case.ours, **case.peers}, options.rounds)
            ours = times.pop("strew")
            best = min(times, key=times.get)
            theirs = times[best]
            ratios.append(theirs / ours)
            print(f"| {name} | {ours * 1e3:.1f} | {best} | {theirs * 1e3:.1f} | {ratios[-1]:.2f} |")
            print({peer: round(time * 1e3, 1) for peer, time in times.items()}, file=sys.stderr)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
