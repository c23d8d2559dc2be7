"""Bins, windows, ranks and sparse rows beside their peers: `python -m benchmarks.features`."""

import boost_histogram as bh
import fast_histogram
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse

import strew

from . import race
from .workloads.case import Case, draw_ids, generator

K, M = 1_000, 1_000_000


def histogram(count, *bins):
    points = list(generator().normal(size=(len(bins), count)))
    limits, axes = [(-3.0, 3.0)] * len(bins), [bh.axis.Regular(n, -3, 3) for n in bins]

    def ours():
        cells = strew.Segments.from_bins(*points, bins=bins, range=limits)
        return cells.counts.reshape(cells.shape)

    def boost(threads):
        return bh.Histogram(*axes).fill(*points, threads=threads).values()

    peers = {
        "boost-histogram": lambda: boost(None),
        "with threads": lambda: boost(strew.get_num_threads()),
        "fast-histogram": (
            (lambda: fast_histogram.histogram1d(*points, bins[0], limits[0]))
            if len(bins) == 1
            else (lambda: fast_histogram.histogram2d(*points, bins, limits))
        ),
    }
    return Case(ours, peers)


def binned_mean(count, bins):
    x, y = generator().random((2, count))
    edges = np.linspace(0, 1, bins + 1) ** 2

    def ours():
        return strew.segment_reduce(y, strew.Segments.from_bins(x, bins=edges), reduce="mean")

    def boost(threads):
        table = bh.Histogram(bh.axis.Variable(edges), storage=bh.storage.Weight())
        table.fill(x, weight=y, threads=threads)
        return table.values() / bh.Histogram(*table.axes).fill(x, threads=threads).values()

    def in_one_pass():  # This storage takes no threads.
        table = bh.Histogram(bh.axis.Variable(edges), storage=bh.storage.Mean())
        return table.fill(x, sample=y).values()

    peers = {"boost-histogram": in_one_pass, "with threads": lambda: boost(strew.get_num_threads())}
    return Case(ours, peers)


WINDOWS = {
    "rolling mean of 20": (
        lambda x, ids: strew.segment_rolling(x, ids, window=20),
        lambda x: x.rolling_mean(20, min_samples=1),
        lambda g: g.rolling(20, min_periods=1).mean(),
    ),
    "rolling max of 500": (
        lambda x, ids: strew.segment_rolling(x, ids, window=500, reduce="max"),
        lambda x: x.rolling_max(500, min_samples=1),
        lambda g: g.rolling(500, min_periods=1).max(),
    ),
    "exponential mean": (
        lambda x, ids: strew.segment_scan(x, ids, reduce="mean", decay=0.9),
        lambda x: x.ewm_mean(alpha=0.1),
        lambda g: g.ewm(alpha=0.1).mean(),
    ),
    "rank": (strew.segment_rank, lambda x: x.rank(), lambda g: g.rank()),
    "shift by 1": (strew.segment_shift, lambda x: x.shift(1), lambda g: g.shift(1)),
    "shift by 7": (
        lambda x, ids: strew.segment_shift(x, ids, periods=7),
        lambda x: x.shift(7),
        lambda g: g.shift(7),
    ),
}


def by_group(name, count, groups):
    ours, in_polars, in_pandas = WINDOWS[name]
    x, ids = generator().normal(size=count), draw_ids(count, groups)
    table, frame = pl.DataFrame({"x": x, "id": ids}), pd.DataFrame({"x": x, "id": ids})
    peers = {"Polars": lambda: table.select(in_polars(pl.col("x")).over("id"))["x"]}
    if groups <= K or name.startswith(("rank", "shift")):  # Its windows take seconds for more.
        peers["pandas"] = lambda: in_pandas(frame.groupby("id", sort=False)["x"])

    def adapt(peer, result):
        is_grouped = peer == "pandas" and result.index.nlevels > 1
        return (result.droplevel(0).sort_index() if is_grouped else result).to_numpy()

    return Case(lambda: ours(x, ids), peers, adapt=adapt)


def sparse_rows(rows, columns, per_row, clusters):
    rng, ids = generator(), draw_ids(rows, clusters)
    shape, density = (rows, columns), per_row / columns
    matrix = scipy.sparse.random_array(shape, density=density, format="csr", dtype="f4", rng=rng)

    def by_product():
        places = ids.astype("i4"), np.arange(rows, dtype="i4")
        members = scipy.sparse.csr_array((np.ones(rows, "f4"), places), (clusters, rows))
        return (members @ matrix).toarray()

    return Case(lambda: strew.segment_reduce(matrix, ids, clusters), {"SciPy": by_product})


SETS = {
    "Bins": {
        "histogram, 10M into 100": lambda: histogram(10 * M, 100),
        "histogram, 10M into 256 x 256": lambda: histogram(10 * M, 256, 256),
        "binned mean, 10M into 200 uneven bins": lambda: binned_mean(10 * M, 200),
    },
    "Windows": {
        f"{name}, 3M in {groups // K}k groups": lambda n=name, g=groups: by_group(n, 3 * M, g)
        for name in WINDOWS
        for groups in (K, 100 * K)
    },
    "Sparse rows": {
        "100k x 20k with 100 a row, into 30": lambda: sparse_rows(100 * K, 20 * K, 100, 30),
        "500k x 2k with 10 a row, into 500": lambda: sparse_rows(500 * K, 2 * K, 10, 500),
    },
}

if __name__ == "__main__":
    race.main(__doc__, SETS)
