"""Small calls beside NumPy's own way, on shapes never seen: `python -m benchmarks.small_calls`."""

import time

import numpy as np

import strew

from . import timing

# A contest is strew's statement, then the ways that NumPy's users know. The best of those counts.
CONTESTS = {
    "gather": ("strew.gather(table, ids)", "table[ids]", "table.take(ids)"),
    "gather, out=": ("strew.gather(table, ids, out=room)", "table.take(ids, out=room)"),
    "gather of rows, axis=0": ("strew.gather(rows, few, axis=0)", "rows.take(few, 0)"),
    "gather, axis=1": ("strew.gather(rows, columns, axis=1)", "rows.take(columns, 1)"),
    "gather_nd": ("strew.gather_nd(rows, points)", "rows[down, across]"),
    "scatter_nd": (
        "strew.scatter_nd(points, values, rows.shape)",
        "np.add.at(r := np.zeros(rows.shape, 'f4'), (down, across), values); r",
    ),
    "sparse_to_dense": (
        "strew.sparse_to_dense(ids, values, size)",
        "r = np.zeros(size, 'f4'); r[ids] = values; r",
    ),
    "scatter_update, out=": (
        "strew.scatter_update(table, ids, values, out=table)",
        "table[ids] = values; table",
    ),
    "scatter_update sum, out=": (
        "strew.scatter_update(sums, ids, zeros, reduce='sum', out=sums)",
        "np.add.at(sums, ids, zeros); sums",
    ),
    "scatter_along_axis, out=": (
        "strew.scatter_along_axis(rows, places, rows2, 1, out=rows)",
        "np.put_along_axis(rows, places, rows2, 1); rows",
    ),
    "segment_reduce sum": (
        "strew.segment_reduce(values, ids, size)",
        "np.add.at(r := np.zeros(size, 'f4'), ids, values); r",
        "np.bincount(ids, values, size)",
    ),
    "segment_reduce mean, Segments": (
        "strew.segment_reduce(values, segments, reduce='mean')",
        "np.bincount(ids, values, size) / np.bincount(ids)",
    ),
    "segment_reduce max, axis=1": (
        "strew.segment_reduce(rows, twenty, 4, reduce='max', axis=1)",
        "np.maximum.at(r := np.zeros((len(rows), 4), 'f4'), (slice(None), twenty), rows); r",
    ),
    "segment_softmax": (
        "strew.segment_softmax(values, ids, size)",
        "np.maximum.at(t := np.zeros(size, 'f4'), ids, values); e = np.exp(values - t[ids]); "
        "e / np.bincount(ids, e, size)[ids]",
    ),
    "sparse_segment_reduce, weights=": (
        "strew.sparse_segment_reduce(table, ids, ids, size, weights=values)",
        "np.bincount(ids, table[ids] * values, size)",
    ),
    "bincount": ("strew.bincount(ids)", "np.bincount(ids)"),
    "bincount, weights=": (
        "strew.bincount(ids, size, weights=values)",
        "np.bincount(ids, values, size)",
    ),
    "one_hot": (
        "strew.one_hot(classes, 8)",
        "np.eye(8, dtype='f4').take(classes, 0)",
        "r = np.zeros((len(classes), 8), 'f4'); r[np.arange(len(classes)), classes] = 1; r",
    ),
}
# These have no one-line equal in NumPy, so only their time is shown.
OTHERS = {
    "unique": "strew.unique(ids, return_counts=True)",
    "lookup": "strew.lookup(ids, few)",
    "multi_hot": "strew.multi_hot(ids, splits, size)",
    "reshape": "strew.reshape(rows, -1)",
    "dense_to_sparse": "strew.dense_to_sparse(ids)",
    "sparse_coalesce": "strew.sparse_coalesce(points, values, rows.shape)",
    "sparse_reshape": "strew.sparse_reshape(points, rows.shape, (-1, 4))",
    "sparse_fill_empty_rows": "strew.sparse_fill_empty_rows(points, values, rows.shape, 0)",
    "ragged_to_dense": "strew.ragged_to_dense(values, splits)",
    "ragged_gather": "strew.ragged_gather(values, splits, few)",
    "ragged_range": "strew.ragged_range(0, classes)",
    "gather with a list, planned in Python": "strew.gather(table, [1, 2, 3])",
    "segment_reduce of a strided array": "strew.segment_reduce(values[::-1], ids)",
}


def inputs(count, rng):
    """Arrays for calls on about `count` values."""
    size, height = count // 4, count // 20
    ids, values = rng.integers(0, size, count), rng.random(count, "f4")
    ids[-size:] = rng.permutation(size)
    down, across = rng.integers(0, height, count), rng.integers(0, 20, count)
    return {
        "size": size,
        "ids": ids,
        "values": values,
        "room": values.copy(),
        "zeros": values * 0,
        "table": rng.random(size, "f4"),
        "sums": rng.random(size, "f4"),
        "rows": rng.random((height, 20), "f4"),
        "rows2": rng.random((height, 20), "f4"),
        "places": rng.integers(0, 20, (height, 20)),
        "few": down[:height].copy(),
        "columns": across[:20].copy(),
        "twenty": across[:20] % 4,
        "down": down,
        "across": across,
        "points": np.stack([down, across], 1),
        "segments": strew.Segments(ids, size),
        "classes": ids % 8,
        "splits": np.linspace(0, count, height + 1).astype(int),
    }


def compiled(statement, names):
    """A function that runs the statement once on each set of inputs, and gives the last result."""
    *steps, result = statement.split("; ")
    used = [name for name in names if name in compile(statement, "", "exec").co_names]
    lines = [f"def run(batch):\n  for {', '.join(used)}, in batch:", *steps, f"last = {result}"]
    exec("\n    ".join(lines) + "\n  return last", scope := {"np": np, "strew": strew})
    return scope["run"], used


def race(statements, batch, rounds=200):
    """Each statement's least time per call, over rounds in which they take turns."""
    runs = []
    for statement in statements:
        function, used = compiled(statement, batch[0])
        runs.append((function, [[given[name] for name in used] for given in batch]))
    ours, *theirs = (function(arguments) for function, arguments in runs)
    if not all(np.allclose(ours, result, 1e-2, 1e-5) for result in theirs):
        raise SystemExit(f"NumPy disagrees with {statements[0]}")
    best = [np.inf] * len(runs)
    for _ in range(rounds):
        for n, (function, arguments) in enumerate(runs):
            started = time.perf_counter()
            function(arguments)
            best[n] = min(best[n], (time.perf_counter() - started) / len(batch))
    return best


def main():
    rng = np.random.default_rng(0)
    # Every call of a round has sizes of its own, and nothing is ever kept by size.
    batches = [[inputs(first + n, rng) for n in range(40)] for first in (200, 2000)]
    print(f"{timing.hardware()}\n")
    print("| Call | 200 values, us | NumPy, us | Ratio | Ratio at 2,000 |\n| --- |" + " --: |" * 4)
    for name, statements in CONTESTS.items():
        (ours, *theirs), (larger, *others) = (race(statements, batch) for batch in batches)
        figures = ours * 1e6, min(theirs) * 1e6, min(theirs) / ours, min(others) / larger
        print(f"| {name} |", " | ".join(f"{x:.2f}" for x in figures), "|")
    for name, statement in OTHERS.items():
        print(f"| {name} | {race([statement], batches[0])[0] * 1e6:.2f} | | | |")


if __name__ == "__main__":
    strew.set_backend("cpu")
    main()
