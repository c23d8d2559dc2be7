"""Time the wasm backend beside TensorFlow.js's, in Node: `python -m benchmarks.wasm`."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import strew

from . import timing
from .workloads.case import draw_coordinates, draw_ids, draw_values

FOLDER = Path(__file__).parent / "tfjs"
ROUNDS = 9
START_UP = """
import time, numpy
started = time.perf_counter()
import strew
strew.one_hot([0], 1, backend="wasm")
print(time.perf_counter() - started)
"""


def workloads():
    """Name, op, inputs, the shape or depth, and strew's further arguments."""
    square = (2048, 2048)
    points = draw_coordinates(4_000_000, square, dtype=np.int32), draw_values(4_000_000)
    yield "scatter_nd, 4M points into 2048 x 2048", "scatter_nd", points, square, {}
    rows = draw_ids(500_000, 50_000, dtype=np.int32)[:, None], draw_values(500_000, 64)
    yield "scatter_nd, 500k x 64 rows into 50k", "scatter_nd", rows, (50_000, 64), {}
    square = (4096, 4096)
    cells = np.unique(draw_coordinates(1_000_000, square, dtype=np.int32), axis=0)
    entries = cells, draw_values(len(cells))
    yield "sparse_to_dense, 1M sorted into 4096 x 4096", "sparse_to_dense", entries, square, {}
    ids = (draw_ids(100_000, 256, dtype=np.int32),)
    yield "one_hot, 100k x 256", "one_hot", ids, 256, {"dtype": "int32"}
    tall = (1_000_000, 1000)
    entries = draw_coordinates(2_000_000, tall, "sorted", np.int32), draw_values(2_000_000)
    name = "sparse_fill_empty_rows, 2M sorted, 1M rows"
    yield name, "sparse_fill_empty_rows", entries, tall, {"default_value": 0}


def compare(ask, folder, op, inputs, size, options):
    """The median seconds of strew and of TensorFlow.js, after checking that they agree."""
    tensors = [strew.tensor(x) for x in inputs]

    def ours():
        return getattr(strew, op)(*tensors, size, **options)

    files = []
    for n, x in enumerate(inputs):
        x.tofile(path := folder / f"input{n}")
        files.append({"path": str(path), "dtype": x.dtype.name, "shape": x.shape})
    result = ours()
    results = result if isinstance(result, tuple) else (result,)
    paths = [str(folder / f"output{n}") for n in range(len(results))]
    ask(op=op, inputs=files, size=size, save=paths)
    for path, expected in zip(paths, results, strict=True):
        if not np.array_equal(np.fromfile(path), expected.numpy().ravel()):
            raise SystemExit(f"{op}: TensorFlow.js disagrees with strew")
    del result, results, expected
    samples = [(timing.once(ours), ask()["seconds"]) for _ in range(ROUNDS)]
    return map(statistics.median, zip(*samples, strict=True))


def main():
    install = ["npm", "install", "--silent", "--no-package-lock"]
    subprocess.run(install, cwd=FOLDER, check=True)
    strew.set_backend("wasm")
    print(f"{timing.hardware()}\n")
    print("| Workload | strew, ms | TensorFlow.js, ms | Ratio |\n| --- | --: | --: | --: |")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["node", "serve.js"], cwd=FOLDER, **pipes) as node:

        def ask(**request):
            print(json.dumps(request), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        ratios = []
        for name, *workload in workloads():
            with tempfile.TemporaryDirectory() as folder:
                ours, theirs = compare(ask, Path(folder), *workload)
            ratios.append(theirs / ours)
            print(f"| {name} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {ratios[-1]:.2f} |")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}")
    starts = [float(subprocess.check_output([sys.executable, "-c", START_UP])) for _ in range(5)]
    print(f"From import to the first result: {statistics.median(starts):.2f} s")


if __name__ == "__main__":
    main()
