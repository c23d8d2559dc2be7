"""The workloads by name, in sets."""

from functools import partial

from . import dense, sparse

STANDARD = {
    "scatter_nd, 4M points into 2048 x 2048": partial(dense.points, 4_000_000, (2048, 2048)),
    "scatter_nd, 500k x 64 rows into 50k": partial(dense.rows, 500_000, 64, 50_000),
    "sparse_to_dense, 1M sorted into 4096 x 4096": partial(dense.densify, 1_000_000, (4096, 4096)),
    "one_hot, 100k x 256": partial(dense.one_hot, 100_000, 256),
    "sparse_fill_empty_rows, 2M sorted, 1M rows": partial(sparse.fill_empty_rows, 2_000_000, 10**6),
}

SETS = {"standard": STANDARD}
