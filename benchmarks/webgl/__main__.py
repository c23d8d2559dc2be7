"""Time the webgl backend: `python -m benchmarks.webgl`. Exits with 1 if it misses a target."""

import argparse
import importlib.util
import json
import statistics
from functools import partial
from pathlib import Path

import numpy as np

import strew
from strew._engine import registry

from .. import timing
from .browser import webgl_in_chromium

MOST_GROWTH = 15
LEAST_LEAD = 100  # Over TensorFlow.js, at 10^4 updates into 10^4 cells.
SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")
TFJS = Path(__file__).parent / "node_modules/@tensorflow"

# Each gives the op, its arrays and its options, for so many updates and as many cells.
WORKLOADS = {
    "scatter_nd, float32 sum": lambda n: scatter(n, "f4", "sum"),
    "scatter_nd, float32 sum, rows of 50": lambda n: scatter(n // 50, "f4", "sum", 50),
    "scatter_nd, float32 mean": lambda n: scatter(n, "f4", "mean"),
    "scatter_nd, float32 max": lambda n: scatter(n, "f4", "max"),
    "scatter_nd, int32 sum": lambda n: scatter(n, "i4", "sum"),
    "sparse_to_dense": lambda n: (strew.sparse_to_dense, *scatter(n, "f4", "last")[1:]),
    "one_hot, depth 50": lambda n: (strew.one_hot, [np.arange(n // 50) % 50], {"depth": 50}),
}


def scatter(count, dtype, reduce, *piece):
    rng = np.random.default_rng(0)
    # Whole numbers, so that peers which add in another order get the same sums.
    arrays = rng.integers(0, count, count, np.int32), rng.integers(-99, 99, (count, *piece))
    options = {"shape": (count, *piece), "reduce": reduce}
    return strew.scatter_nd, [arrays[0], arrays[1].astype(dtype)], options


def resident(backend, op, arrays, options):
    """A call whose inputs and result stay on the backend, and that waits until it is done."""
    tensors = [strew.tensor(x, backend=backend) for x in arrays]
    wait = getattr(registry.resolve(backend).backend, "synchronize", int)

    def call():
        with strew.use_backend(backend, strict=True):
            result = op(*tensors, **options)
        wait()
        return result

    require_equal(backend, call().numpy(), op(*arrays, **options, backend="cpu"))
    return call


def require_equal(name, got, expected):
    if not np.array_equal(got, expected):
        raise SystemExit(f"{name} disagrees with cpu")


def growth(rounds, largest):
    sizes = [10**power for power in range(4, largest + 1)]
    heads = " | ".join(f"10^{power}, ms" for power in range(4, largest + 1))
    print(f"| Workload | {heads} | Worst growth | `cpu` at 10^{largest}, ms |")
    print("| --- |" + " --: |" * (len(sizes) + 2))
    met = True
    for name, make in WORKLOADS.items():
        calls = {f"strew {size}": resident("webgl", *make(size)) for size in sizes}
        calls["strew cpu"] = resident("cpu", *make(sizes[-1]))
        *ours, cpu = timing.interleaved(calls, rounds).values()
        worst = max(np.divide(ours[1:], ours[:-1]))
        figures = [*(seconds * 1e3 for seconds in ours), worst, cpu * 1e3]
        print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)
        met &= worst <= MOST_GROWTH
    return met


def beside_torch(rounds):
    if not importlib.util.find_spec("torch") or not __import__("torch").cuda.is_available():
        print("PyTorch with CUDA is not installed, so it is left out.")
        return
    import torch

    def index_add(ids, updates):
        result = torch.zeros_like(updates).index_add_(0, ids, updates)
        torch.cuda.synchronize()
        return result

    print(f"CUDA device: {torch.cuda.get_device_name()}\n")
    print("| Workload | strew, ms | torch `index_add_`, ms |\n| --- | --: | --: |")
    for name in list(WORKLOADS)[:2]:
        op, arrays, options = WORKLOADS[name](10**7)
        ours = resident("webgl", op, arrays, options)
        theirs = partial(index_add, *(torch.from_numpy(x).cuda() for x in arrays))
        require_equal("torch", theirs().cpu().numpy(), ours().numpy())
        times = timing.interleaved({"strew": ours, "torch": theirs}, rounds)
        print(f"| {name} | {times['strew'] * 1e3:.2f} | {times['torch'] * 1e3:.2f} |")


def beside_tfjs(rounds):
    if not TFJS.exists():
        raise SystemExit("Run `npm install --no-package-lock` in benchmarks/webgl first.")
    with webgl_in_chromium() as backend:
        page, on_page = backend.driver.page, backend.worker.call
        for path in (
            TFJS / "tfjs-core/dist/tf-core.min.js",
            TFJS / "tfjs-backend-webgl/dist/tf-backend-webgl.min.js",
            Path(__file__).with_name("race.js"),
        ):
            on_page(partial(page.add_script_tag, path=path))
        facts = backend.driver.facts
        version = on_page(page.evaluate, "tf.version_core")
        print(f"{facts['browser']}, {facts['renderer']}, TensorFlow.js {version}\n")
        print("| Updates and cells | Op | strew, ms | TensorFlow.js, ms | Ratio |")
        print("| --: | --- | --: | --: | --: |")
        met = True
        for size in 10**3, 10**4:
            for name in "scatter_nd", "sparse_to_dense":
                ours, theirs = race(backend, name, size, rounds)
                print(f"| {size} | {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.0f} |")
                met &= size != 10**4 or theirs >= LEAST_LEAD * ours
    return met


def race(backend, name, size, rounds):
    """Record one call's GL commands, and replay them in turn with TensorFlow.js's op."""
    _, (ids, updates), _ = scatter(size, "f4", "sum")
    if name == "sparse_to_dense":
        # TensorFlow.js adds up a repeated index here, so the results would differ.
        ids = np.random.default_rng(0).permutation(size).astype(np.int32)
    op = getattr(strew, name)
    call = resident("webgl", op, [ids, updates], {"shape": (size,)})
    backend.driver.recording = commands = []
    call().numpy()
    backend.driver.recording = None
    task = {"name": name, "ids": ids.tolist(), "updates": updates.tolist(), "rounds": rounds}
    task["commands"] = json.dumps(commands)
    ours, theirs, result = backend.worker.call(backend.driver.page.evaluate, "t => race(t)", task)
    require_equal("TensorFlow.js", result, op(ids, updates, (size,), backend="cpu"))
    return statistics.median(ours), statistics.median(theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["growth", "tfjs"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--largest", type=int, choices=[5, 6, 7], default=6, help="a power of ten")
    options = parser.parse_args()
    print(timing.hardware())
    met = True
    if options.only != "tfjs":
        renderer = registry.resolve("webgl").backend.describe()["renderer"]
        print(f"\n{renderer}\n")
        met &= growth(options.rounds, options.largest)
        print()
        if any(word in renderer.lower() for word in SOFTWARE):
            print("The renderer is software, so PyTorch's CUDA ops are left out.")
        else:
            beside_torch(options.rounds)
    if options.only != "growth":
        print()
        met &= beside_tfjs(options.rounds)
    raise SystemExit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
