"""Time the cpu backend beside its peers: `python -m benchmarks.cpu`."""

import argparse
import statistics
import sys
from pathlib import Path

import strew

from . import peers, report, timing
from .floor import Floor
from .race import check_equal
from .workloads.sets import SETS


def cold_call(case):
    strew.trim()
    return timing.once(case.ours)


def measure(name, case, floor, rounds):
    written = check_equal(name, case)
    cold = statistics.median(cold_call(case) for _ in range(3))
    times = timing.interleaved({"strew": case.ours, **case.peers}, rounds)
    return report.Result(
        name, times.pop("strew"), cold, floor.seconds(case.read_bytes, written), times
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, action="append", help="by default, all sets")
    parser.add_argument("--only", default="", help="run the workloads whose name contains this")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--output", type=Path, default=Path("build/benchmark"), help="a folder")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    strew.set_backend("cpu")
    floor = Floor()
    sections = [f"{timing.hardware()}; {floor}.\n{peers.versions()}."]
    measured = {}
    for title in options.set or SETS:
        chosen = {name: build for name, build in SETS[title].items() if options.only in name}
        results = []
        for number, (name, build) in enumerate(chosen.items(), 1):
            print(f"[{title} {number}/{len(chosen)}] {name}: ", end="", file=sys.stderr, flush=True)
            results.append(result := measure(name, build(), floor, options.rounds))
            times = {"strew": result.ours, **result.peers}
            listed = ", ".join(f"{who} {report.milliseconds(time)}" for who, time in times.items())
            print(f"{result.ratio:.2f}x ({listed} ms)", file=sys.stderr)
        if results:
            sections.append(report.table(results))
            measured[title] = results
    report.draw_chart(measured, options.output / "performance.svg")
    text = "\n\n".join(sections)
    (options.output / "results.md").write_text(f"{text}\n")
    print(f"\n{text}\n\nThe tables and the chart are in {options.output}.")


if __name__ == "__main__":
    main()
