"""Ops that copy rows."""

import numpy as np

import strew

from ..peers import in_tensorflow, in_torch, jitted, numba, tf, torch
from .case import Case, draw_ids, draw_values


@numba.njit(parallel=True)
def _take_rows(table, indices, out):
    for i in numba.prange(len(indices)):
        target, row = out[i], table[indices[i]]
        for j in range(len(row)):
            target[j] = row[j]
    return out


@numba.njit(parallel=True)
def _pad_rows(values, splits, out):
    for i in numba.prange(len(out)):
        target, row = out[i], values[splits[i] : splits[i + 1]]
        for j in range(len(row)):
            target[j] = row[j]
    return out


def gather_rows(count, rows, width, pattern="uniform"):
    table, indices = draw_values(rows, width), draw_ids(count, rows, pattern)
    peers = {
        "NumPy": lambda: table.take(indices, axis=0),
        "Numba": lambda: _take_rows(table, indices, np.empty((count, width), table.dtype)),
        "PyTorch": in_torch(lambda t, i: t.index_select(0, i), table, indices),
        "TensorFlow": in_tensorflow(tf.gather, table, indices),
        "JAX": jitted(lambda t, i: t[i], table, indices),
    }
    read = indices.nbytes + len(np.unique(indices)) * table[0].nbytes
    return Case(lambda: strew.gather(table, indices), peers, read)


def pad(rows, longest):
    lengths = draw_ids(rows, longest + 1)
    splits = np.concatenate([[0], np.cumsum(lengths)])
    values, shape = draw_values(splits[-1]), (rows, longest)

    def with_numpy():
        out = np.zeros(shape, values.dtype)
        out[np.arange(longest) < lengths[:, None]] = values
        return out

    padded = torch.ops.aten._jagged_to_padded_dense_forward
    peers = {
        "NumPy": with_numpy,
        "Numba": lambda: _pad_rows(values, splits, np.zeros(shape, values.dtype)),
        "PyTorch": in_torch(lambda v, s: padded(v, [s], [longest]), values, splits),
        "TensorFlow": in_tensorflow(
            lambda v, s: tf.RaggedTensor.from_row_splits(v, s, validate=False).to_tensor(),
            values,
            splits,
        ),
    }
    return Case(lambda: strew.ragged_to_dense(values, splits), peers, values.nbytes + splits.nbytes)
