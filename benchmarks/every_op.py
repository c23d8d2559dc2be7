"""Each op, reduction and option beside the plain NumPy way: `python -m benchmarks.every_op`."""

import sys

import numpy as np

import strew

from . import small_calls, timing

SIZES = 1_000, 100_000, 3_000_000
TOTAL = "np.bincount(ids, values, size)"
TOP = "np.maximum.at(t := np.full(size, -np.inf, 'f4'), ids, values)"


def reduced(options, data="values", ids="ids, size"):
    return f"strew.segment_reduce({data}, {ids}, {options})"


# A contest is strew's statement, then NumPy's. Every segment has a value.
CONTESTS = small_calls.CONTESTS | {
    "prod": (reduced("reduce='prod'"), "np.multiply.at(r := np.ones(size, 'f4'), ids, values); r"),
    "max": (reduced("reduce='max'"), f"{TOP}; t"),
    "first": (
        reduced("reduce='first'"),
        "r = np.zeros(size, 'f4'); r[ids[::-1]] = values[::-1]; r",
    ),
    "last": (reduced("reduce='last'"), "r = np.zeros(size, 'f4'); r[ids] = values; r"),
    "count": (reduced("reduce='count'"), "np.bincount(ids, None, size)"),
    "argmax": (
        reduced("reduce='argmax'"),
        f"{TOP}; at = np.flatnonzero(values == t[ids])[::-1]; r = np.zeros(size, int); "
        "r[ids[at]] = at; r",
    ),
    "var": (
        reduced("reduce='var'"),
        f"n = np.bincount(ids); d = values - ({TOTAL} / n)[ids]; np.bincount(ids, d * d) / n",
    ),
    "logsumexp": (
        reduced("reduce='logsumexp'"),
        f"{TOP}; t + np.log(np.bincount(ids, np.exp(values - t[ids])))",
    ),
    "sum, skip_nan": (
        reduced("skip_nan=True"),
        "np.bincount(ids, np.where(values == values, values, 0))",
    ),
    "sum, mode=drop": (
        reduced("mode='drop'", ids="ids, size // 2"),
        f"{TOTAL}[: size // 2]",
    ),
    "sum, mode=wrap": (reduced("mode='wrap'", ids="ids, 7"), "np.bincount(ids % 7, values)"),
    "sum, dtype=": (reduced("dtype='f8'"), TOTAL),
    "sum, weights=": (reduced("weights=values"), "np.bincount(ids, values * values)"),
    "sum of int16": (reduced("", "short"), "np.add.at(r := np.zeros(size, 'i2'), ids, short); r"),
    "sum of complex64": (
        reduced("", "waves"),
        "np.add.at(r := np.zeros(size, 'c8'), ids, waves); r",
    ),
    "sum of a strided column": (reduced("", "values[::-1]"), "np.bincount(ids, values[::-1])"),
    "mean of rows": (
        reduced("reduce='mean', default_value=0", "rows", "few, len(rows)"),
        "np.add.at(r := np.zeros_like(rows), few, rows); "
        "r / np.maximum(np.bincount(few, None, len(rows)), 1)[:, None]",
    ),
    "sum, sorted ids": (reduced("", ids="ordered, size"), "np.add.reduceat(values, starts)"),
    "max, sorted ids": (
        reduced("reduce='max'", ids="ordered, size"),
        "np.maximum.reduceat(values, starts)",
    ),
    "gather, mode=clip": (
        "strew.gather(table[:9], ids, mode='clip')",
        "table[:9].take(ids, mode='clip')",
    ),
    "gather of int16": ("strew.gather(short, ids)", "short.take(ids)"),
    "gather of complex128": ("strew.gather(wide, ids)", "wide.take(ids)"),
    "gather, batch_dims=": (
        "strew.gather(rows, places, axis=1, batch_dims=1)",
        "np.take_along_axis(rows, places, 1)",
    ),
    "scatter_update": (
        "strew.scatter_update(table, ids, values)",
        "r = table.copy(); r[ids] = values; r",
    ),
    "one_hot, axis=0": (
        "strew.one_hot(classes, 8, axis=0)",
        "(np.arange(8)[:, None] == classes).astype('f4')",
    ),
    "one_hot of bools": (
        "strew.one_hot(classes, 8, dtype=bool)",
        "np.eye(8, dtype=bool).take(classes, 0)",
    ),
    "multi_hot": (
        "strew.multi_hot(classes, splits, 8)",
        "r = np.zeros((len(rows), 8), 'f4'); "
        "r[np.arange(len(rows)).repeat(np.diff(splits)), classes] = 1; r",
    ),
    "unique": ("np.sort(strew.unique(ids)[0])", "np.unique(ids, return_inverse=True)[0]"),
    "lookup": ("strew.lookup(ids, known)", "known.searchsorted(ids)"),
    "dense_to_sparse": ("strew.dense_to_sparse(classes).values", "classes[classes.nonzero()]"),
    "sparse_coalesce": (
        "strew.sparse_coalesce(points, values, rows.shape).values",
        "np.bincount(np.unique(down * 20 + across, return_inverse=True)[1], values)",
    ),
    "sparse_reshape": (
        "strew.sparse_reshape(points, rows.shape, (-1, 4)).indices",
        "np.stack(np.divmod(down * 20 + across, 4), 1)",
    ),
    "ragged_to_dense": (
        "strew.ragged_to_dense(values, splits)",
        "n = np.diff(splits); m = np.arange(n.max()) < n[:, None]; r = np.zeros(m.shape, 'f4'); "
        "r[m] = values; r",
    ),
    "ragged_gather": (
        "strew.ragged_gather(values, splits, few).values",
        "n = splits[few + 1] - splits[few]; e = n.cumsum(); "
        "values[np.arange(e[-1]) + (splits[few + 1] - e).repeat(n)]",
    ),
    "ragged_range": (
        "strew.ragged_range(0, classes).values",
        "e = classes.cumsum(); np.arange(e[-1]) - (e - classes).repeat(classes)",
    ),
    "Segments": ("strew.Segments(ids, size).order", "ids.argsort(kind='stable')"),
}


def inputs(count):
    given = small_calls.inputs(count, np.random.default_rng(0))
    values, known = given["values"], np.arange(given["size"])
    ordered = np.sort(given["ids"])
    more = {"short": (values * 99).astype("i2"), "waves": values * np.complex64(1j)}
    more |= {"known": known, "ordered": ordered, "starts": ordered.searchsorted(known)}
    return given | more | {"wide": values.astype("c16")}


def main():
    batches = [[inputs(count)] * max(1, 20_000 // count) for count in SIZES]
    print(f"{timing.hardware()}\n\nNumPy's time over strew's, by the number of values:\n")
    print("| Call |", " | ".join(f"{count:,}" for count in SIZES), "|\n| --- | --: | --: | --: |")
    for name, statements in CONTESTS.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            races = [
                small_calls.race(statements, *x) for x in zip(batches, (30, 9, 3), strict=True)
            ]
            print(f"| {name} |", " | ".join(f"{min(t[1:]) / t[0]:.1f}" for t in races), "|")


if __name__ == "__main__":
    strew.set_backend("cpu")
    main()
