"""Reductions by segment."""

import numpy as np

import strew

from ..peers import (
    in_tensorflow,
    in_torch,
    jax,
    jitted,
    jnp,
    numba,
    numpy_groupies,
    pd,
    pl,
    scipy,
    tf,
    torch,
)
from .case import Case, draw_ids, draw_values


@numba.njit
def _add(ids, values, out):
    for i in range(len(ids)):
        out[ids[i]] += values[i]
    return out


@numba.njit
def _max_rows(ids, rows, out):
    for i in range(len(ids)):
        target, row = out[ids[i]], rows[i]
        for j in range(len(row)):
            target[j] = np.maximum(target[j], row[j])
    return out


@numba.njit(parallel=True)
def _sum_bags(table, indices, splits, out):
    for bag in numba.prange(len(out)):
        target = out[bag]
        for i in range(splits[bag], splits[bag + 1]):
            row = table[indices[i]]
            for j in range(len(row)):
                target[j] += row[j]
    return out


@numba.njit(fastmath=True)
def _softmax(ids, rows, top, total, out):
    for i in range(len(ids)):
        for j in range(rows.shape[1]):
            out[i, j] = np.exp(rows[i, j] - top[ids[i], j])
            total[ids[i], j] += out[i, j]
    for i in range(len(ids)):
        for j in range(rows.shape[1]):
            out[i, j] /= total[ids[i], j]
    return out


def sum_1d(count, segments, pattern="uniform"):
    # Zeros and ones, whose sums are exact in any order, even in a cell that gets millions.
    ids, values = draw_ids(count, segments, pattern), draw_values(count).round()
    series, groups = pd.Series(values), pd.Categorical.from_codes(ids, range(segments))
    table = pl.DataFrame({"id": ids, "value": values})

    def adapt(peer, result):
        return np.bincount(*result, segments) if peer == "Polars" else result

    peers = {
        "NumPy": lambda: np.bincount(ids, values, segments),
        "pandas": lambda: series.groupby(groups, observed=False).sum(),
        "Polars": lambda: table.group_by("id").sum().sort("id"),
        "Numba": lambda: _add(ids, values, np.zeros(segments, values.dtype)),
        "numpy_groupies": lambda: numpy_groupies.aggregate_nb(ids, values, size=segments),
        "PyTorch": in_torch(lambda i, v: torch.zeros(segments).scatter_add_(0, i, v), ids, values),
        "TensorFlow": in_tensorflow(
            lambda i, v: tf.math.unsorted_segment_sum(v, i, segments), ids, values
        ),
        "JAX": jitted(lambda i, v: jax.ops.segment_sum(v, i, segments), ids, values),
    }
    if pattern == "sorted":

        def with_reduceat():
            return np.add.reduceat(values, np.searchsorted(ids, np.arange(segments)))

        peers["NumPy"] = with_reduceat
    return Case(
        lambda: strew.segment_reduce(values, ids, segments),
        peers,
        ids.nbytes + values.nbytes,
        adapt,
    )


def max_rows(count, width, segments, pattern="uniform"):
    ids, values = draw_ids(count, segments, pattern), draw_values(count, width)
    shape, is_sorted = (segments, width), pattern == "sorted"
    frame = pd.DataFrame(values)

    def with_numpy():
        out = np.full(shape, -np.inf, values.dtype)
        np.maximum.at(
            out.reshape(-1), (ids[:, None] * width + np.arange(width)).ravel(), values.ravel()
        )
        return out

    def with_torch(i, v):
        return torch.full(shape, -np.inf).scatter_reduce_(0, i[:, None].expand_as(v), v, "amax")

    peers = {
        "NumPy": with_numpy,
        "pandas": lambda: frame.groupby(ids).max().reindex(range(segments), fill_value=0),
        "Numba": lambda: _max_rows(ids, values, np.full(shape, -np.inf, values.dtype)),
        "numpy_groupies": lambda: numpy_groupies.aggregate_nb(
            ids, values, "max", segments, 0, axis=0
        ),
        "PyTorch": in_torch(with_torch, ids, values),
        "TensorFlow": in_tensorflow(
            lambda i, v: tf.math.unsorted_segment_max(v, i, segments), ids, values
        ),
        "JAX": jitted(lambda i, v: jax.ops.segment_max(v, i, segments, is_sorted), ids, values),
    }
    return Case(
        lambda: strew.segment_reduce(values, ids, segments, reduce="max"),
        peers,
        ids.nbytes + values.nbytes,
        adapt=lambda peer, result: np.maximum(result, 0),  # Each has its own value for "empty".
        adapt_ours=np.nan_to_num,
    )


def bags(count, segments, rows, width, pattern="uniform"):
    table, indices = draw_values(rows, width), draw_ids(count, rows, pattern)
    ids = draw_ids(count, segments, "sorted")
    # The peers that take offsets are given them ready made.
    splits = np.searchsorted(ids, np.arange(segments + 1))
    matrix = scipy.sparse.csr_array(
        (np.ones(count, table.dtype), indices, splits), (segments, rows)
    )
    bag = torch.nn.functional.embedding_bag
    peers = {
        "SciPy": lambda: matrix @ table,
        "Numba": lambda: _sum_bags(
            table, indices, splits, np.zeros((segments, width), table.dtype)
        ),
        "PyTorch": in_torch(
            lambda t, i, s: bag(i, t, s, mode="sum", include_last_offset=True),
            table,
            indices,
            splits,
        ),
        "TensorFlow": in_tensorflow(
            lambda t, i, s: tf.sparse.segment_sum(t, i, s, segments), table, indices, ids
        ),
        "JAX": jitted(
            lambda t, i, s: jax.ops.segment_sum(t[i], s, segments, True), table, indices, ids
        ),
    }
    read = indices.nbytes + ids.nbytes + len(np.unique(indices)) * table[0].nbytes
    return Case(lambda: strew.sparse_segment_reduce(table, indices, ids, segments), peers, read)


def softmax(count, width, segments, pattern="uniform"):
    ids, values = draw_ids(count, segments, pattern), draw_values(count, width)
    shape = (segments, width)

    def with_numba():
        top = _max_rows(ids, values, np.full(shape, -np.inf, values.dtype))
        return _softmax(ids, values, top, np.zeros_like(top), np.empty_like(values))

    def with_torch(i, v):
        top = torch.full(shape, -np.inf).scatter_reduce_(0, i[:, None].expand_as(v), v, "amax")
        weights = (v - top.index_select(0, i)).exp_()
        return weights.div_(torch.zeros(shape).index_add_(0, i, weights).index_select(0, i))

    def with_tensorflow(i, v):
        weights = tf.exp(v - tf.gather(tf.math.unsorted_segment_max(v, i, segments), i))
        return weights / tf.gather(tf.math.unsorted_segment_sum(weights, i, segments), i)

    def with_jax(i, v):
        weights = jnp.exp(v - jax.ops.segment_max(v, i, segments)[i])
        return weights / jax.ops.segment_sum(weights, i, segments)[i]

    peers = {
        "Numba": with_numba,
        "PyTorch": in_torch(with_torch, ids, values),
        "TensorFlow": in_tensorflow(tf.function(with_tensorflow), ids, values),
        "JAX": jitted(with_jax, ids, values),
    }
    return Case(
        lambda: strew.segment_softmax(values, ids, segments), peers, ids.nbytes + values.nbytes
    )
