"""Time this strew against another: `python -m benchmarks.release FOLDER`.

The folder holds the other's package, built. The two run in processes that take turns.
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

from . import timing


def serve():
    """Answer each line, which names a workload, with the seconds that it takes."""
    from .workloads.sets import SETS

    builders, built = {name: x for chosen in SETS.values() for name, x in chosen.items()}, {}
    print("\t".join(builders), flush=True)
    for name in map(str.strip, sys.stdin):
        if name not in built:
            built = {name: builders[name]().ours}
        print(timing.interleaved({"strew": built[name]}, 1, 0.003)["strew"], flush=True)


def start(folder):
    command = sys.executable, "-c", "from benchmarks.release import serve; serve()"
    environment = os.environ | ({"PYTHONPATH": str(folder)} if folder else {})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=environment, **pipes)


def ask(process, name):
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", default=[""], help="words in the workloads' names")
    parser.add_argument("--rounds", type=int, default=7)
    options, ratios = parser.parse_args(), []
    with start(None) as ours, start(options.folder) as theirs:
        names, _ = (process.stdout.readline().strip().split("\t") for process in (ours, theirs))
        for name in (name for name in names if any(word in name for word in options.only)):
            turns = [(ask(ours, name), ask(theirs, name)) for _ in range(options.rounds)]
            new, old = map(statistics.median, zip(*turns, strict=True))
            ratios.append(old / new)
            print(f"{old / new:5.2f}x {new * 1e3:8.3f} ms  {name}", flush=True)
    print(f"Geometric mean {statistics.geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
