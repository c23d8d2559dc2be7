"""`segment_reduce` beside flox, on a cluster whose workers cannot hold the input.

Run as `python -m benchmarks.dask_flox`. The chunks are read from files, in the tasks that use them.
"""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import dask.array as da
import flox
import numpy as np
import pandas as pd

import strew

from .dask_cluster import local_client, peak_memory
from .timing import hardware, once

MIB = 2**20
# Dask slows a worker above 70% of its limit, and imports alone take much of that.
WORKERS, LIMIT = 2, 400 * MIB
ROWS, CHUNKS, FILES = 2**21, 96, 5
# On ids in no order, flox's "flox" and "numba" engines are several times slower than this one.
ENGINES = ("numpy",)


def read(folder: Path, name: str, block_id: tuple[int]) -> np.ndarray:
    return np.load(folder / f"{name}-{block_id[0] % FILES}.npy")


def column(folder: Path, name: str, draw) -> da.Array:
    """A few files, each read as many chunks, so that the benchmark needs little disk."""
    for number in range(FILES):
        np.save(folder / f"{name}-{number}.npy", chunk := draw(ROWS))
    return da.map_blocks(partial(read, folder, name), chunks=((ROWS,) * CHUNKS,), meta=chunk[:0])


def by_flox(data, ids, segments, reduce, engine) -> np.ndarray:
    # A RangeIndex tells flox that the ids need no factorizing.
    return flox.groupby_reduce(
        data,
        ids,
        func=reduce,
        expected_groups=pd.RangeIndex(segments),
        method="map-reduce",
        engine=engine,
    )[0].compute()


def by_strew(data, ids, segments, reduce) -> np.ndarray:
    return strew.segment_reduce(data, ids, segments, reduce=reduce).compute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--engines", nargs="+", default=ENGINES, help="flox's engines to time")
    parser.add_argument("--reduce", nargs="+", default=["sum"])
    parser.add_argument("--segments", nargs="+", type=int, default=[1000])
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    print(f"{hardware()}, flox {flox.__version__}")
    print(f"{ROWS * CHUNKS * 16 // MIB} MiB of input, {WORKERS} workers of {LIMIT // MIB} MiB")
    with tempfile.TemporaryDirectory() as name, local_client(WORKERS, LIMIT) as client:
        data = column(Path(name), "data", rng.random)
        workers = client.run(os.getpid)
        cases = {}
        for reduce, segments in product(options.reduce, options.segments):
            ids = column(Path(name), f"ids{segments}", partial(rng.integers, 0, segments))
            contenders = {"strew": partial(by_strew, data, ids, segments, reduce)}
            for engine in options.engines:
                contenders[f"flox ({engine})"] = partial(
                    by_flox, data, ids, segments, reduce, engine
                )
            cases[f"{reduce}, {segments} segments"] = contenders
        # strew goes first once, so that this peak is its alone.
        answers = {case: contenders["strew"]() for case, contenders in cases.items()}
        print(f"Peak of a worker, strew alone: {peak_memory(client) // MIB} MiB")
        for case, contenders in cases.items():
            times = {who: [] for who in contenders}
            for _ in range(options.rounds):
                for who, function in contenders.items():
                    times[who].append(once(partial(check, function, answers[case])))
            print(
                case,
                *(f"{who} {statistics.median(t):.2f} s" for who, t in times.items()),
                sep=" | ",
            )
        print(f"Peak of a worker, with flox: {peak_memory(client) // MIB} MiB")
        assert client.run(os.getpid) == workers, "a worker passed its limit and was restarted"


def check(function, answer: np.ndarray) -> None:
    np.testing.assert_allclose(function(), answer, rtol=1e-9)


if __name__ == "__main__":
    main()
