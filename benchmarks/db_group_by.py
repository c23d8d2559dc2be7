"""The ten group-by questions of the public db-benchmark: `python -m benchmarks.db_group_by`.

The table has 10 million rows, with K = 100. Its text keys are plain strings, and every contender
finds the groups again for each question.
"""

import functools

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa

import strew

from . import race
from .workloads.case import Case, generator

ROWS, K = 10_000_000, 100


@functools.cache
def tables():
    """The same columns for strew, Polars and DuckDB."""
    rng = generator()

    def words(count, digits):
        names = pa.array([f"id{n:0{digits}}" for n in range(1, count + 1)])
        return names.take(rng.integers(0, count, ROWS))

    columns = {"id1": words(K, 3), "id2": words(K, 3), "id3": words(ROWS // K, 10)}
    for name, largest in ("id4", K), ("id5", K), ("id6", ROWS // K), ("v1", 5), ("v2", 15):
        columns[name] = rng.integers(1, largest + 1, ROWS, np.int32)
    columns["v3"] = (rng.random(ROWS) * 100).round(6)
    arrow, database = pa.table(columns), duckdb.connect()
    database.from_arrow(arrow).create("x")
    return columns, pl.from_arrow(arrow).rechunk(), database


def question(keys, ours, in_polars, in_sql):
    """`ours` is given the columns and the groups."""
    columns, frame, database = tables()
    listed = ", ".join(keys)

    def with_strew():
        groups = strew.Segments.from_keys(*(columns[key] for key in keys), sort=False)
        return groups.keys, ours(columns, groups)

    def with_duckdb():
        query = f"SELECT {listed}, {in_sql} FROM x GROUP BY {listed}"
        database.execute(f"CREATE OR REPLACE TABLE answer AS {query}")

    def adapt(peer, result):
        """The results in ascending order, which does not depend on that of the groups."""
        result = database.table("answer").pl() if peer == "DuckDB" else result
        found = [x.explode() if x.dtype == pl.List else x for x in result.drop(keys)]
        return tuple(np.sort(x.cast(pl.Float64).to_numpy()) for x in found)

    peers = {"Polars": lambda: frame.lazy().group_by(keys).agg(in_polars).collect()}
    return Case(
        with_strew,
        peers | {"DuckDB": with_duckdb},
        adapt=adapt,
        adapt_ours=lambda result: tuple(np.sort(x, None).astype(float) for x in result[1]),
    )


def plain(keys, *pairs):
    """Each pair is a column and its reduction."""

    def ours(columns, groups):
        return [
            strew.segment_reduce(columns[name], groups, reduce=reduce, ddof=int(reduce == "std"))
            for name, reduce in pairs
        ]

    in_polars = [getattr(pl.col(name), reduce)().alias(name + reduce) for name, reduce in pairs]
    in_sql = ", ".join(f"{reduce.replace('std', 'stddev')}({name})" for name, reduce in pairs)
    return question(keys.split(), ours, in_polars, in_sql)


def spread():
    def ours(columns, groups):
        high = strew.segment_reduce(columns["v1"], groups, reduce="max")
        return [high - strew.segment_reduce(columns["v2"], groups, reduce="min")]

    return question(["id3"], ours, pl.max("v1") - pl.min("v2"), "max(v1) - min(v2)")


def largest_two():
    def ours(columns, groups):
        return [strew.segment_top_k(columns["v3"], groups, k=2).values]

    return question(["id6"], ours, pl.col("v3").top_k(2), "max(v3, 2)")


def correlation():
    def ours(columns, groups):
        v1, v2 = columns["v1"], columns["v2"]
        return [strew.segment_reduce(v1, groups, reduce="corr", other=v2) ** 2]

    return question(["id2", "id4"], ours, pl.corr("v1", "v2") ** 2, "pow(corr(v1, v2), 2)")


QUESTIONS = {
    "q1, sum by id1": lambda: plain("id1", ("v1", "sum")),
    "q2, sum by id1 and id2": lambda: plain("id1 id2", ("v1", "sum")),
    "q3, sum and mean by id3": lambda: plain("id3", ("v1", "sum"), ("v3", "mean")),
    "q4, three means by id4": lambda: plain("id4", *((f"v{n}", "mean") for n in (1, 2, 3))),
    "q5, three sums by id6": lambda: plain("id6", *((f"v{n}", "sum") for n in (1, 2, 3))),
    "q6, median and std by id4 and id5": lambda: plain("id4 id5", ("v3", "median"), ("v3", "std")),
    "q7, max less min by id3": spread,
    "q8, largest two by id6": largest_two,
    "q9, correlation by id2 and id4": correlation,
    "q10, sum and count by six keys": lambda: plain(
        "id1 id2 id3 id4 id5 id6", ("v3", "sum"), ("v1", "count")
    ),
}

if __name__ == "__main__":
    race.main(__doc__, {"db-benchmark": QUESTIONS})
