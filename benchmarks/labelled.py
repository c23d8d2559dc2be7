"""`strew.groupby` beside each library's own: `python -m benchmarks.labelled`.

xarray has flox and numbagg. Every time includes finding the groups and labelling the result.
"""

import functools

import numpy as np
import pandas as pd
import polars as pl
import xarray as xr

import strew

from . import race
from .workloads.case import Case, draw_ids, generator

ROWS = 5_000_000


@functools.cache
def cube():
    """Ten years of days, on 72 x 144 float32 cells of which a tenth are missing."""
    rng, time = generator(), pd.date_range("2010-01-01", "2019-12-31")
    values = rng.random((len(time), 72, 144), np.float32)
    values[:, rng.random((72, 144)) < 0.1] = np.nan
    regions = np.kron(rng.integers(0, 40, (9, 18)), np.ones((8, 8)))
    regions[regions > 30] = np.nan
    coords = {"time": time, "lat": np.linspace(-89, 89, 72), "region": (("lat", "lon"), regions)}
    return xr.DataArray(values, coords, ("time", "lat", "lon"))


def reduction(by, name):
    return (
        lambda x: getattr(strew.groupby(x, by), name)(),
        lambda x: getattr(x.groupby(by), name)(),
    )


def anomalies(by):
    return (
        lambda x: x - strew.groupby(x, by).transform("mean"),
        lambda x: (groups := x.groupby(by)) - groups.mean(),
    )


def weighted_by_hand(x):
    area = np.cos(np.deg2rad(x.lat)).astype(np.float32)
    return (x * area).groupby("region").sum() / (x.notnull() * area).groupby("region").sum()


CUBES = {
    "monthly mean": reduction("time.month", "mean"),
    "monthly std": reduction("time.month", "std"),
    "yearly maximum": reduction({"time": xr.groupers.TimeResampler("YS")}, "max"),
    "regional mean": reduction("region", "mean"),
    "weighted regional mean": (
        lambda x: strew.groupby(x, "region").mean(np.cos(np.deg2rad(x.lat))),
        weighted_by_hand,
    ),
    "monthly anomalies": anomalies("time.month"),
    "day-of-year anomalies": anomalies("time.dayofyear"),
}


def on_cube(name, chunks):
    x, (ours, theirs) = cube(), CUBES[name]
    x = x if chunks is None else x.chunk(chunks).assign_coords(x.coords)
    return Case(lambda: ours(x).compute(), {"xarray": lambda: theirs(x).compute()}, tolerance=1e-5)


@functools.cache
def tables():
    rng, words = generator(), pd.array([f"city {n}" for n in range(2_000)], "str")
    columns = {"city": words.take(draw_ids(ROWS, len(words), "zipf"))}
    columns |= {"shop": draw_ids(ROWS, 100_000), "day": rng.integers(0, 7, ROWS)}
    frame = pd.DataFrame(columns | {"price": rng.random(ROWS), "items": rng.integers(1, 9, ROWS)})
    return frame, pl.from_pandas(frame).rechunk()


SUMMARY = {"low": ("price", "min"), "mean": ("price", "mean"), "sold": ("items", "sum")}
# For each: the keys, the call on strew's or pandas' groups, and Polars' expression.
TABLES = {
    "mean by 2k strings": ("city", lambda g: g[["price"]].mean(), pl.mean("price")),
    "three results by 100k integers": (
        "shop",
        lambda g: g.agg(**SUMMARY),
        [getattr(pl.col(x), how)().alias(name) for name, (x, how) in SUMMARY.items()],
    ),
    "median by two keys": (["city", "day"], lambda g: g[["price"]].median(), pl.median("price")),
    "each row's group mean": ("shop", lambda g: g[["price"]].transform("mean"), pl.mean("price")),
    "each row's running sum": ("shop", lambda g: g[["price"]].cumsum(), pl.cum_sum("price")),
}


def on_table(name, library):
    (frame, table), (by, call, expression) = tables(), TABLES[name]
    if library == "pandas":
        return Case(
            lambda: call(strew.groupby(frame, by)), {library: lambda: call(frame.groupby(by))}
        )

    def in_polars():
        if name.startswith("each"):
            return table.select(expression.over(by))
        return table.lazy().group_by(by).agg(expression).sort(by).collect()

    def numbers(result):
        return result.select(pl.selectors.numeric()).to_numpy()

    return Case(
        lambda: call(strew.groupby(table, by)),
        {library: in_polars},
        adapt=lambda _, x: numbers(x),
        adapt_ours=numbers,
    )


SETS = {
    "xarray": {name: functools.partial(on_cube, name, None) for name in CUBES},
    "Dask": {f"{n}, lazy": functools.partial(on_cube, n, {"time": 365}) for n in CUBES},
    **{
        library: {f"{n} in {library}": functools.partial(on_table, n, library) for n in TABLES}
        for library in ("pandas", "Polars")
    },
}

if __name__ == "__main__":
    race.main(__doc__, SETS)
