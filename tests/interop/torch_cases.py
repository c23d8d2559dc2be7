"""Calls of every differentiable op, shared by the tests of gradients and of compilation.

A case is a function of floating tensors, and their shapes. Integer arguments are made in advance.
"""

import os
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

import strew

try:
    import torch
except ImportError:
    if os.environ.get("CI"):
        raise
    pytest.skip("torch is not installed", allow_module_level=True)

T = torch.tensor
IDS, WILD = T([2, 0, 2, 2, 0]), T([2, -1, 2, 7, 0])  # Into 4 cells, of which 1 stays empty.
ROWS = T([1, 1, 0, 2, 1], dtype=torch.int32)
PAIRS, WILD_PAIRS = T([[1, 2], [0, 1], [1, 2], [1, 0]]), T([[1, 2], [0, 3], [1, 2], [-1, 0]])
GRID, WILD_GRID = T([[0, 2, 0], [1, 1, 2]]), T([[0, 5, 0], [-1, 1, 2]])
SPLITS = T([0, 2, 2, 5])
HOLES = T([[0, np.nan], [0, np.nan], [np.nan, 0], [0, 0], [0, np.nan]])
GAPS = T([[0, np.nan], [0, np.nan], [np.nan, 0], [0, 0], [0, 0]])
SEGMENTS = strew.Segments(IDS, 4)
EVERY = torch.arange(5)
REDUCTIONS = ["sum", "mean", "prod", "min", "max", "first", "last"]
CASES = {}


def case(name, function, *shapes):
    CASES[name] = function, shapes


def add_reduction(r):
    case(
        f"scatter_nd-{r}",
        lambda u, d: strew.scatter_nd(
            WILD_PAIRS, u, (2, 3, 2), reduce=r, default_value=d, mode="drop"
        ),
        (4, 2),
        (),
    )
    case(f"scatter_nd-scalar-{r}", lambda u: strew.scatter_nd(IDS, u, (4, 2), reduce=r), ())
    case(
        f"sparse_to_dense-{r}",
        lambda v, d: strew.sparse_to_dense(WILD_PAIRS, v, (2, 3), d, reduce=r, mode="wrap"),
        (4,),
        (),
    )
    case(f"coalesce-{r}", lambda v: strew.sparse_coalesce(PAIRS, v, (2, 3), reduce=r).values, (4,))
    for keeps in True, False:
        options = {"reduce": r, "include_self": keeps, "mode": "drop"}
        case(
            f"scatter_update-{r}-{keeps}",
            lambda x, u, o=options: strew.scatter_update(x, WILD, u, **o),
            (4, 2),
            (5, 2),
        )
        case(
            f"along_axis-{r}-{keeps}",
            lambda x, u, o=options: strew.scatter_along_axis(x, WILD_GRID, u, -1, **o),
            (2, 4),
            (2, 3),
        )


def add_statistic(r):
    case(
        f"segment_reduce-{r}",
        lambda x, d: strew.segment_reduce(x, SEGMENTS, reduce=r, default_value=d, ddof=0.5),
        (5, 2),
        (),
    )
    case(
        f"segment_reduce-axis-{r}",
        lambda x: strew.segment_reduce(
            x, WILD_GRID, 3, reduce=r, axis=1, mode="drop", default_value=0
        ),
        (2, 2, 3),
    )
    case(
        f"segment_reduce-skip_nan-{r}",
        lambda x, d: strew.segment_reduce(
            x + HOLES, IDS, 4, reduce=r, skip_nan=True, default_value=d
        ),
        (5, 2),
        (),
    )


def add_scan(r):
    case(f"scan-{r}", lambda x: strew.segment_scan(x, SEGMENTS, reduce=r), (5, 2))
    case(
        f"scan-axis-{r}",
        lambda x, d: strew.segment_scan(
            x, WILD_GRID, 3, reduce=r, axis=1, exclusive=True, mode="drop", default_value=d
        ),
        (2, 2, 3),
        (),
    )
    case(
        f"scan-skip_nan-{r}",
        lambda x: strew.segment_scan(
            x + GAPS, IDS, 4, reduce=r, reverse=True, skip_nan=True
        ).nan_to_num(),
        (5, 2),
    )


def add_bag(r):
    case(
        f"bag-{r}",
        lambda x, d: strew.sparse_segment_reduce(x, ROWS, SEGMENTS, reduce=r, default_value=d),
        (3, 2),
        (),
    )
    case(
        f"bag-weights-{r}",
        lambda x, w: strew.sparse_segment_reduce(x, WILD, IDS, 4, reduce=r, weights=w, mode="drop"),
        (3, 2),
        (5,),
    )
    case(
        f"bag-heads-{r}",
        lambda x, w: strew.sparse_segment_reduce(
            x, ROWS, WILD, 4, reduce=r, weights=w, mode="clip"
        ),
        (3, 2, 2),
        (5, 2),
    )


for reduce in REDUCTIONS:
    add_reduction(reduce)
for reduce in [*REDUCTIONS, "var", "std", "logsumexp", "median", "most_frequent"]:
    add_statistic(reduce)
for reduce in "sum", "prod", "min", "max", "last":
    add_scan(reduce)
for reduce in [*REDUCTIONS, "sqrtn"]:
    add_bag(reduce)

case("scatter_nd-lists", lambda u: strew.scatter_nd([[1], [1]], u, [2, 2], reduce="prod"), (2, 2))
case("scatter_nd-empty", lambda u, d: strew.scatter_nd([], u, (2, 2), default_value=d), (0,), ())
case("sparse_to_dense-raise", lambda v: strew.sparse_to_dense(1, v, 3, reduce="raise"), ())
case("scatter_update-constant", lambda x: strew.scatter_update(x, IDS, 0.1, reduce="prod"), (4,))
case("along_axis-flat", lambda x, u: strew.scatter_along_axis(x, IDS, u, None), (2, 2), (5,))
case(
    "along_axis-broadcast",
    lambda x, u: strew.scatter_along_axis(x, GRID[:, None], u, 2, reduce="last"),
    (1, 2, 3),
    (3,),
)
for reduce in "cov", "corr":
    case(
        reduce,
        lambda x, y, r=reduce: strew.segment_reduce(
            x, torch.zeros_like(IDS), 2, reduce=r, other=y, default_value=0
        ),
        (5, 2),
        (5, 2),
    )
case("gather_dot", lambda a, b: strew.gather_dot(a, IDS, b, ROWS), (3, 2, 3), (5, 2, 3))
case(
    "gather_dot-drop",
    lambda a: strew.gather_dot(a, WILD, a, strew.Segments(IDS, 4), mode="drop"),
    (4, 3),
)
for shape in (5, 1, 1), (5, 1, 3), (5, 2, 3), (3,):
    case(
        f"bag-{shape}",
        lambda x, w: strew.sparse_segment_reduce(x, ROWS, IDS, 3, weights=w),
        (5, 2, 3),
        shape,
    )
for reduce in "var", "std":
    case(
        f"bag-{reduce}",
        lambda x, r=reduce: strew.sparse_segment_reduce(x, EVERY, IDS, 4, reduce=r),
        (5, 2),
    )
    case(
        f"bag-weights-{reduce}",
        lambda x, w, r=reduce: strew.sparse_segment_reduce(
            x, EVERY, IDS // 9, 2, reduce=r, weights=w
        ),
        (5, 2, 3),
        (5, 2),
    )
for periods in 1, -2:
    case(
        f"shift-{periods}",
        lambda x, d, p=periods: strew.segment_shift(
            x, WILD, 3, periods=p, mode="drop", default_value=d
        ),
        (5, 2),
        (),
    )
for reduce, decay in ("mean", None), ("mean", 0.5), ("sum", 0.5):
    case(
        f"scan-{reduce}-{decay}",
        lambda x, r=reduce, d=decay: strew.segment_scan(
            x + GAPS, IDS, 4, reduce=r, decay=d, skip_nan=True, default_value=0
        ),
        (5, 2),
    )
DEFINED = ["cov", "corr", "skew", "rolling-mean", "rolling-max", "rolling-var"]
for reduce in "mean", "max", "var":
    case(
        f"rolling-{reduce}",
        lambda x, r=reduce: strew.segment_rolling(x, IDS, 4, window=2, reduce=r),
        (5, 2),
    )
case("skew", lambda x: strew.segment_reduce(x, torch.zeros_like(IDS), 1, reduce="skew"), (5, 2))
case(
    "quantile",
    lambda x: strew.segment_reduce(x, SEGMENTS, reduce="quantile", q=0.3, default_value=0),
    (5, 2),
)
case("top_k", lambda x, d: strew.segment_top_k(x, SEGMENTS, k=2, default_value=d).values, (5,), ())
case("from_segment_ids", lambda x: strew.Ragged.from_segment_ids(x, SEGMENTS).values, (5, 2))
case("softmax", lambda x: strew.segment_softmax(x, SEGMENTS), (5, 2))
case("softmax-log", lambda x: strew.segment_softmax(x, GRID, 3, log=True), (2, 3, 2))
case(
    "softmax-drop",
    lambda x: strew.segment_softmax(x, WILD_GRID, 3, axis=1, mode="drop"),
    (2, 2, 3, 2),
)
case("softmax-wrap", lambda x: strew.segment_softmax(x, WILD, 4, axis=-1, mode="wrap"), (2, 5))
case("gather", lambda x: strew.gather(x, WILD_GRID, axis=1, mode="wrap"), (2, 3, 2))
case("gather-scalar", lambda x: strew.gather(x, 1, axis=-1), (2, 3))
case(
    "gather-batch",
    lambda x, d: strew.gather(x, WILD_GRID, axis=2, batch_dims=-1, mode="drop", default_value=d),
    (2, 2, 3),
    (),
)
case(
    "gather_nd",
    lambda x, d: strew.gather_nd(x, WILD_PAIRS, mode="drop", default_value=d),
    (2, 3, 2),
    (),
)
case("gather-batch-scalar", lambda x: strew.gather(x, ROWS[:2], axis=1, batch_dims=1), (2, 3))
case("gather_nd-one", lambda x: strew.gather_nd(x, [1, 2]), (2, 3))
case("gather_nd-batch", lambda x: strew.gather_nd(x, GRID[..., None], batch_dims=1), (2, 3))
case("one_hot", lambda on, off: strew.one_hot(WILD_GRID, 3, on, off, axis=1, mode="drop"), (), ())
case("bincount", lambda w: strew.bincount(WILD_GRID, 3, weights=w, mode="drop"), (2, 3))
case("reshape", lambda x: strew.reshape(x, (3, -1)), (2, 3))
case("to_dense", lambda v, d: strew.ragged_to_dense(v, SPLITS, d, shape=(-1, 2, -1)), (5, 2), ())
case(
    "to_dense-nested",
    lambda v, d: strew.ragged_to_dense(v, [T([0, 1, 3]), SPLITS], d, shape=(2, 2, 2, 3)),
    (5, 2),
    (),
)
case("to_ragged", lambda v: strew.Sparse(PAIRS, v, (2, 3)).to_ragged().values, (4,))

# The shapes of these results depend on values.
case(
    "free-segment_reduce",
    lambda x: strew.segment_reduce(x, IDS, reduce="mean", default_value=0),
    (5,),
)
case("free-median", lambda x: strew.segment_reduce(x, IDS, reduce="median", default_value=0), (5,))
case("free-scan", lambda x: strew.segment_scan(x, IDS, reduce="max"), (5,))
case("free-top_k", lambda x: strew.segment_top_k(x, IDS, k=2, default_value=0).values, (5,))
case("free-group", lambda x: strew.Ragged.from_segment_ids(x, WILD, 4, mode="drop").values, (5,))
case("free-softmax", lambda x: strew.segment_softmax(x, IDS), (5,))
case("free-softmax-clip", lambda x: strew.segment_softmax(x, WILD, mode="clip", log=True), (5,))
case("free-fill", lambda v, d: strew.sparse_fill_empty_rows(PAIRS, v, (4, 3), d).values, (4,), ())
case("free-dense_to_sparse", lambda x: strew.dense_to_sparse(x * GRID).values, (2, 3))
case("free-unique", lambda x: strew.unique(strew.gather(x, IDS, axis=1), axis=1)[0], (2, 3))
case(
    "to_dense-left",
    lambda v, d: strew.ragged_to_dense(
        v, [T([0, 1, 3]), SPLITS], d, shape=(3, 2, 2, 3), side="left"
    ),
    (5, 2),
    (),
)
case("free-to_dense", lambda v: strew.ragged_to_dense(v, SPLITS), (5,))
case("free-ragged_gather", lambda v: strew.ragged_gather(v, SPLITS, IDS).values, (5, 2))
case("free-ragged_range", lambda s, d: strew.ragged_range(s, 5, d).values, (2,), ())
case("free-to_sparse", lambda v: strew.Ragged(v, SPLITS).to_sparse().values, (5, 2))


def draw(shapes, dtype=torch.float64):
    torch.manual_seed(0)  # Also for what gradgradcheck and the test draw afterwards.
    return [(torch.rand(s, dtype=dtype) + 0.5).requires_grad_() for s in shapes]


@contextmanager
def constants_on(device, monkeypatch):
    """Have the cases use copies of their constant tensors on that device."""
    with monkeypatch.context() as patch:
        for name, x in list(globals().items()):
            if isinstance(x, torch.Tensor):
                patch.setitem(
                    globals(), name, torch.tensor(x.tolist(), dtype=x.dtype, device=device)
                )
        patch.setitem(globals(), "T", partial(torch.tensor, device=device))
        yield
