"""Look for cliffs, beside NumPy alone: `python -m benchmarks.sweep`."""

import itertools

import numpy as np

import strew

from . import timing
from .workloads.case import draw_coordinates, draw_ids, draw_values

SIZES = (10**3, 10**4, 10**5, 10**6, 10**7)
# Index and value dtypes.
DTYPES = (("i8", "f4"), ("i4", "f4"), ("i8", "f8"), ("i4", "i4"), ("i8", "i8"))


def at(ufunc, shape, start, ids, values):
    out = np.full(shape, start, values.dtype) if start else np.zeros(shape, values.dtype)
    ufunc.at(out.reshape(-1), ids, values)
    return out


def assigned(shape, dtype, where, values):
    out = np.zeros(shape, dtype)
    out[where] = values
    return out


def contests(n, index, dtype):
    """For n values in all: a name, strew's call and NumPy's."""
    # Whole numbers, whose sums are the same in any order.
    values = np.floor(draw_values(n) * 100).astype(dtype)
    few, many = draw_ids(n, 100, dtype=index), draw_ids(n, n // 4, dtype=index)
    square = (int(n**0.5),) * 2
    points, rows = draw_coordinates(n, square, dtype=index), values.reshape(-1, 20)
    row_ids, columns = draw_ids(len(rows), len(rows), dtype=index), np.arange(20)
    small = (few % 8)[: n // 8]
    yield (
        "segment_reduce sum, 100 segments",
        lambda: strew.segment_reduce(values, few, 100),
        lambda: at(np.add, 100, 0, few, values),
    )
    yield (
        "segment_reduce max, n/4 segments",
        lambda: strew.segment_reduce(values, many, n // 4, reduce="max", default_value=0),
        lambda: at(np.maximum, n // 4, 0, many, values),
    )
    yield (
        "segment_reduce sum, rows of 20",
        lambda: strew.segment_reduce(rows, row_ids, len(rows)),
        lambda: at(np.add, rows.shape, 0, (row_ids[:, None] * 20 + columns).ravel(), values),
    )
    yield (
        "scatter_nd, points",
        lambda: strew.scatter_nd(points, values, square),
        lambda: at(np.add, square, 0, np.ravel_multi_index(points.T, square), values),
    )
    yield (
        "sparse_to_dense, 1-D",
        lambda: strew.sparse_to_dense(many, values, (n,)),
        lambda: assigned(n, dtype, many, values),
    )
    yield "gather, 1-D", lambda: strew.gather(values, many), lambda: values.take(many)
    yield "gather, rows of 20", lambda: strew.gather(rows, row_ids), lambda: rows.take(row_ids, 0)
    yield (
        "one_hot, depth 8",
        lambda: strew.one_hot(small, 8, dtype=dtype),
        lambda: assigned((len(small), 8), dtype, (np.arange(len(small)), small), 1),
    )
    yield (
        "bincount, 100 bins",
        lambda: strew.bincount(few, 100),
        lambda: np.bincount(few, None, 100),
    )


def sweep():
    ratios = {}
    for n, (index, dtype) in itertools.product(SIZES, DTYPES):
        for name, ours, theirs in contests(n, index, dtype):
            if not np.array_equal(ours(), theirs()):
                raise SystemExit(f"{name}: NumPy disagrees with strew")
            times = timing.interleaved({"strew": ours, "NumPy": theirs}, 3 if n > 10**6 else 7, 0)
            ratios.setdefault(name, {}).setdefault(n, []).append(times["NumPy"] / times["strew"])
    print("NumPy's time over strew's, for the worst of the dtypes:\n")
    print("| Op |", " | ".join(f"10^{len(str(n)) - 1}" for n in SIZES), "|")
    print("| --- |" + " --: |" * len(SIZES))
    for name, by_size in ratios.items():
        print(f"| {name} |", " | ".join(f"{min(found):.1f}" for found in by_size.values()), "|")


def reused_segments():
    print("\n| Row sum over unsorted ids | Ids, ms | Segments, ms |\n| --- | --: | --: |")
    for count, width, segments in (
        (500_000, 64, 50_000),
        (10**6, 20, 300_000),
        (2 * 10**6, 3, 10**5),
    ):
        data, ids = draw_values(count, width), draw_ids(count, segments)
        calls = {
            name: lambda data=data, given=given, n=segments: strew.segment_reduce(data, given, n)
            for name, given in {"ids": ids, "grouped": strew.Segments(ids, segments)}.items()
        }
        plain, grouped = timing.interleaved(calls, 11, 0).values()
        print(
            f"| {count:,} x {width} into {segments:,} | {plain * 1e3:.1f} | {grouped * 1e3:.1f} |"
        )


if __name__ == "__main__":
    strew.set_backend("cpu")
    print(f"{timing.hardware()}\n")
    sweep()
    reused_segments()
