"""The table and the chart of a run."""

import statistics
from dataclasses import dataclass


@dataclass
class Result:
    """Times in seconds. `cold` is strew's first call after the buffer pool is emptied."""

    name: str
    ours: float
    cold: float
    floor: float
    peers: dict[str, float]

    @property
    def best(self):
        return min(self.peers, key=self.peers.get)

    @property
    def ratio(self):
        return self.peers[self.best] / self.ours

    @property
    def cold_ratio(self):
        return self.peers[self.best] / self.cold


def milliseconds(seconds):
    return f"{seconds * 1e3:.1f}" if seconds > 1e-4 else f"{seconds * 1e3:.4f}"


def mean_ratio(results):
    return statistics.geometric_mean(result.ratio for result in results)


def table(results):
    lines = [
        "| Workload | strew, ms | Cold, ms | Floor, ms | Fastest peer, ms | Ratio |",
        "| --- | --: | --: | --: | --- | --: |",
    ]
    for r in results:
        times = " | ".join(map(milliseconds, (r.ours, r.cold, r.floor)))
        lines.append(
            f"| {r.name} | {times} | {r.best}, {milliseconds(r.peers[r.best])} | {r.ratio:.2f} |"
        )
    cold = statistics.geometric_mean(result.cold_ratio for result in results)
    lines.append(
        f"| **Geometric mean** ({cold:.2f} cold) | | | | | **{mean_ratio(results):.2f}** |"
    )
    return "\n".join(lines)


def draw_chart(sets, path):
    """A row of dots for each set: one for each workload, and a ring for its cold call."""
    import matplotlib

    matplotlib.use("svg")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "strew", "font.size": 9})
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(8, 1.1 + 0.6 * len(sets)), layout="constrained")
    for row, results in enumerate(sets.values()):
        warm, cold = [r.ratio for r in results], [r.cold_ratio for r in results]
        dots = axes.scatter(warm, [row - 0.14] * len(warm), color="#2f6f9f", alpha=0.7)
        rings = axes.scatter(cold, [row + 0.14] * len(cold), color="none", edgecolors="#777")
    labels = [f"{name}\n{mean_ratio(rs):.1f}x on {len(rs)} workloads" for name, rs in sets.items()]
    axes.set_yticks(range(len(sets)), labels)
    axes.set_ylim(len(sets) - 0.5, -0.5)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="#c44", linewidth=1)
    axes.set_xlabel("Speed relative to the fastest peer (red line)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend([dots, rings], ["Repeated call", "Cold call"], loc="outside upper right", ncols=2)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
