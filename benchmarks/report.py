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
    lines.append(f"| **Geometric mean** | | | | | **{mean_ratio(results):.2f}** |")
    return "\n".join(lines)


def draw_chart(results, path):
    import matplotlib

    matplotlib.use("svg")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "strew", "font.size": 9})
    from matplotlib import pyplot

    results = sorted(results, key=lambda result: result.ratio)
    figure, axes = pyplot.subplots(figsize=(8, 0.8 + 0.27 * len(results)), layout="constrained")
    bars = axes.barh([r.name for r in results], [r.ratio for r in results], color="#2f6f9f")
    axes.bar_label(bars, [f"{r.ratio:.1f}x {r.best}" for r in results], padding=3)
    axes.axvline(1, color="#c44", linewidth=1)
    axes.set_xlim(0, results[-1].ratio * 1.25)
    axes.set_xlabel("Speed relative to the fastest peer (red line)")
    axes.margins(y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
