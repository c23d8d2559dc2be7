"""The functions that were exported to the .pt2 files, and inputs for them.

The files were saved by earlier commits, so they never change. `dense` and `sparse` spell out the
defaults that they were saved with.
"""

import torch

import strew

GROUPED = strew.Segments([1, 0, 1, 1], 3)


def flatten(*results):
    """The tensors among the results. A dense shape is left out."""
    parts = [part for x in results for part in (x if isinstance(x, tuple) else [x])]
    return tuple(part for part in parts if isinstance(part, torch.Tensor))


def dense(x, ids):
    """Exported with a dynamic number of rows."""
    column = x[:, 0]
    return flatten(
        strew.scatter_nd(ids, x, (3, 2), reduce="mean", default_value=0.5, dtype=torch.float32),
        strew.sparse_to_dense(ids, column, (x.shape[0],), -1.5, reduce="sum"),
        strew.one_hot(ids, 3, 2.5, -1, axis=0, dtype="float64"),
        strew.scatter_update(x, ids, x * 2, reduce="max", include_self=False),
        strew.scatter_along_axis(x, ids[:, None], x, 0, reduce="sum"),
        strew.gather(x, ids, axis=1, mode="drop", default_value=0.25),
        strew.gather_nd(x, ids[:, None]),
        strew.segment_reduce(x, ids, 3, reduce="var", ddof=0.5, default_value=0),
        strew.segment_reduce(x, ids),
        strew.segment_softmax(x, ids, 3, log=True),
        strew.sparse_segment_reduce(x, ids, ids, 3, reduce="sqrtn", weights=column),
        strew.bincount(ids, 3, weights=column),
        strew.lookup(ids, [2, 1], default_value=7),
        strew.unique(ids, return_index=True, return_counts=True),
    )


def sparse(values, indices, splits):
    return flatten(
        strew.dense_to_sparse(values, 2.0),
        strew.multi_hot(indices[:, 1], splits, 2, dtype=int),
        strew.ragged_gather(values, splits, indices[:, 1]),
        strew.ragged_range(splits, 5, 2),
        strew.ragged_to_dense(values, [[0, 2], splits], -1.0),
        strew.Ragged(values, splits).to_sparse(),
        strew.Sparse(indices, values, (3, 2)).to_ragged(),
        strew.sparse_coalesce(indices, values, (3, 2), reduce="prod"),
        strew.sparse_fill_empty_rows(indices, values, (3, 2), 0.5),
        strew.sparse_reshape(indices, (3, 2), (2, -1)),
        strew.segment_reduce(values, GROUPED, reduce="mean", default_value=0),
    )


def grouped(x, ids):
    """Exported with `strict=True`, which makes the `Segments` a node of its own."""
    segments = strew.Segments(ids, 3)
    return strew.segment_reduce(x, segments), strew.segment_softmax(x, segments)


def defaults(x, counts, ids):
    """Its results depend on the defaults of the version that saved it."""
    return (
        strew.segment_reduce(x, ids, 3, reduce="mean"),
        strew.segment_reduce(counts, ids, 3),
        strew.segment_reduce(counts > 0, ids, 3),
        strew.bincount(ids, 3, weights=counts),
        strew.one_hot(ids, 2),
    )


def later(x, counts, ids):
    """The same for what came with commit d985eaf."""
    from strew import torch_scatter

    dropping = strew.Segments(ids, 2, mode="drop")
    return (
        strew.segment_reduce(counts, ids, 3, reduce="max"),
        strew.segment_scan(counts, dropping, reduce="prod"),
        strew.gather(x[:2], dropping),
        strew.segment_top_k(x, ids, 3, k=1).values,
        torch_scatter.scatter_sum(counts, ids, dim_size=3),
        torch_scatter.scatter_max(x, ids, dim_size=3)[0],
    )


def small():
    return (
        torch.tensor([1.0, 2, 4]),
        torch.tensor([5, 6, 7], dtype=torch.int32),
        torch.tensor([0, 0, 2]),
    )


def rows(count):
    x = torch.arange(1.0, 2 * count + 1, dtype=torch.float64).reshape(count, 2) / 4
    return x.requires_grad_(), torch.tensor([2, 0, 2, 1, 0, 2][:count])


def entries():
    values = torch.tensor([1.0, 2.0, 3.0, 4.0], requires_grad=True)
    return values, torch.tensor([[2, 1], [0, 0], [2, 0], [0, 1]]), torch.tensor([0, 1, 4])
