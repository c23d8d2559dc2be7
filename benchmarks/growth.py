"""Time the standard workloads at two sizes, ten times apart: `python -m benchmarks.growth`."""

import strew

from . import timing
from .floor import Floor
from .workloads import dense, moves, segment, sparse

K, M = 1_000, 1_000_000

# At scale 1, each streams 100 MB or more. The tables grow with the scale too.
WORKLOADS = {
    "scatter_nd, points": lambda s: dense.points(6 * M * s, (4096 * s, 4096)),
    "scatter_nd, rows": lambda s: dense.rows(500 * K * s, 64, 200 * K * s),
    "sparse_to_dense": lambda s: dense.densify(M * s, (5000 * s, 4096)),
    "one_hot": lambda s: dense.one_hot(100 * K * s, 256),
    "sparse_fill_empty_rows": lambda s: sparse.fill_empty_rows(2 * M * s, M * s),
    "segment_reduce sum, 1-D": lambda s: segment.sum_1d(10 * M * s, K),
    "sparse_segment_reduce": lambda s: segment.bags(M * s, 25 * K * s, 500 * K * s, 64),
    "gather": lambda s: moves.gather_rows(400 * K * s, 500 * K * s, 64),
    "ragged_to_dense": lambda s: moves.pad(150 * K * s, 128),
}


def main():
    strew.set_backend("cpu")
    small, large = (Floor(128 * M * s).seconds(s, s) for s in (1, 10))
    print(f"{timing.hardware()}\nFrom 128 MB to 1,280 MB, the floor grows {large / small:.1f}x.\n")
    print("| Workload | 1x, ms | 10x, ms | Growth |\n| --- | --: | --: | --: |")
    for name, build in WORKLOADS.items():
        calls = {"small": build(1).ours, "large": build(10).ours}
        small, large = timing.interleaved(calls, 7, 0).values()
        print(f"| {name} | {small * 1e3:.1f} | {large * 1e3:.1f} | {large / small:.1f} |")
        del calls
        strew.trim()


if __name__ == "__main__":
    main()
