"""The workloads by name, in sets."""

from . import dense, keys, moves, order, segment, sparse
from . import statistics as stats

K, M = 1_000, 1_000_000

STANDARD = {
    "scatter_nd, 4M points into 2048 x 2048": lambda: dense.points(4 * M, (2048, 2048)),
    "scatter_nd, 8 points into 4 x 4": lambda: dense.points(8, (4, 4)),
    "scatter_nd, 500k x 64 into 50k": lambda: dense.rows(500 * K, 64, 50 * K),
    "sparse_to_dense, 1M sorted into 4096 x 4096": lambda: dense.densify(M, (4096, 4096)),
    "one_hot, 100k x 256": lambda: dense.one_hot(100 * K, 256),
    "sparse_fill_empty_rows, 2M sorted, 1M rows": lambda: sparse.fill_empty_rows(2 * M, M),
    "segment_reduce sum, 10M into 1k": lambda: segment.sum_1d(10 * M, K),
    "segment_reduce max, 500k x 64 into 50k": lambda: segment.max_rows(500 * K, 64, 50 * K),
    "sparse_segment_reduce, 1M of 500k x 64 in 25k bags": lambda: segment.bags(
        M, 25 * K, 500 * K, 64
    ),
    "gather, 400k of 500k x 64": lambda: moves.gather_rows(400 * K, 500 * K, 64),
    "segment_softmax, 1M x 8 in 100k": lambda: segment.softmax(M, 8, 100 * K),
    "sparse_coalesce, 2M in 100k x 100k": lambda: sparse.coalesce(2 * M, (100 * K, 100 * K)),
    "unique, 4M with 200k distinct": lambda: sparse.unique(4 * M, 200 * K),
    "ragged_to_dense, 100k rows of 0 to 128": lambda: moves.pad(100 * K, 128),
}

VARIED = {
    "scatter_nd, 3M Zipf points into 150 x 200 x 100": lambda: dense.points(
        3 * M, (150, 200, 100), "zipf"
    ),
    "scatter_nd, 3M points, one hot cell": lambda: dense.points(3 * M, (1500, 1100), "hot"),
    "scatter_nd, 2M x 3 Zipf into 300k": lambda: dense.rows(2 * M, 3, 300 * K, "zipf"),
    "scatter_nd, 200k x 100 sorted into 30k": lambda: dense.rows(200 * K, 100, 30 * K, "sorted"),
    "sparse_to_dense, 1M unsorted into 3000 x 3000": lambda: dense.densify(
        M, (3000, 3000), "uniform"
    ),
    "one_hot, 3M x 5": lambda: dense.one_hot(3 * M, 5),
    "sparse_fill_empty_rows, 1.5M Zipf, 700k rows": lambda: sparse.fill_empty_rows(
        1500 * K, 700 * K, "zipf"
    ),
    "segment_reduce sum, 6M Zipf into 100k": lambda: segment.sum_1d(6 * M, 100 * K, "zipf"),
    "segment_reduce sum, 6M sorted into 200k": lambda: segment.sum_1d(6 * M, 200 * K, "sorted"),
    "segment_reduce max, 1M x 20, one hot cell": lambda: segment.max_rows(M, 20, 70 * K, "hot"),
    "sparse_segment_reduce, 700k Zipf of 200k x 100 in 90k bags": lambda: segment.bags(
        700 * K, 90 * K, 200 * K, 100, "zipf"
    ),
    "gather, 3M Zipf of 1M x 3": lambda: moves.gather_rows(3 * M, M, 3, "zipf"),
    "segment_softmax, 400k x 20 sorted in 30k": lambda: segment.softmax(
        400 * K, 20, 30 * K, "sorted"
    ),
    "segment_softmax, 1M x 4 Zipf in 100k": lambda: segment.softmax(M, 4, 100 * K, "zipf"),
    "sparse_coalesce, 1.5M Zipf in 5k x 300 x 40": lambda: sparse.coalesce(
        1500 * K, (5 * K, 300, 40), "zipf"
    ),
    "unique, 3M Zipf of 1M": lambda: sparse.unique(3 * M, M, "zipf"),
    "ragged_to_dense, 1M rows of 0 to 7": lambda: moves.pad(M, 7),
}

EVERYDAY = {
    "mean, 5M into 1k": lambda: stats.one_dimensional(5 * M, K, "mean"),
    "argmax, 5M into 1k": lambda: stats.one_dimensional(5 * M, K, "argmax"),
    "std, 5M into 1k": lambda: stats.one_dimensional(5 * M, K, "std"),
    "mean with NaNs, 5M into 1k": lambda: stats.one_dimensional(5 * M, K, "mean", nans=True),
    "float32 mean, 4M Zipf into 100k": lambda: stats.one_dimensional(
        4 * M, 100 * K, "mean", "f4", "zipf"
    ),
    "sum along the last axis, 365 x 40k into 50": lambda: stats.last_axis(365, 40 * K, 50, "sum"),
    "mean with NaNs along the last axis, 120 x 100k into 200": lambda: stats.last_axis(
        120, 100 * K, 200, "mean", "patches"
    ),
    "CSR times a vector, 200k rows of 1 to 30": lambda: stats.matrix_times_vector(200 * K, 30),
    "argmax of 1M rows of 1 to 8": lambda: stats.short_rows(M, 8, "argmax"),
    "sum of 1M rows of 1 to 8": lambda: stats.short_rows(M, 8, "sum"),
    **keys.EVERYDAY,
}

GROUP_BY = {
    "six statistics, 4M into 5k": lambda: stats.six_statistics(4 * M, 5 * K),
    "six statistics, 2M in groups of 5": lambda: stats.six_statistics(2 * M, 400 * K),
    "six statistics, 4M, one large group": lambda: stats.six_statistics(4 * M, 5 * K, "hot"),
    "weighted mean, 200 x 180 x 360 into 40": lambda: stats.weighted_cube(200, 180, 360, 40),
    "group-by, 3M with 5k string keys": lambda: stats.from_keys(3 * M, "string", 5 * K),
    "group-by, 2M with 400k string keys": lambda: stats.from_keys(2 * M, "string", 400 * K),
    "group-by, 3M with 8k pairs of integers": lambda: stats.from_keys(3 * M, "integers", 8 * K),
    "group-by, 2M with 400k pairs of integers": lambda: stats.from_keys(2 * M, "integers", 400 * K),
    "assembly of 4M entries with a kept pattern": lambda: stats.reassembly(500),
    **order.GROUP_BY,
}

SETS = {"standard": STANDARD, "varied": VARIED, "everyday": EVERYDAY, "group-by": GROUP_BY}
