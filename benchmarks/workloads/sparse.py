"""Ops whose results are sparse."""

import numpy as np

import strew

from ..peers import in_tensorflow, numba, tf
from .case import Case, draw_ids, draw_values, generator


@numba.njit
def _place_entries(indices, values, cursors, out_indices, out_values, reverse_map):
    for i in range(len(values)):
        row = indices[i, 0]
        at = cursors[row]
        cursors[row] += 1
        out_indices[at, 0], out_indices[at, 1] = row, indices[i, 1]
        out_values[at] = values[i]
        reverse_map[i] = at


@numba.njit
def _lay_out_rows(indices, rows):
    cursors = np.zeros(rows, np.int64)
    for i in range(len(indices)):
        cursors[indices[i, 0]] += 1
    empty = cursors == 0
    total = 0
    for row in range(rows):
        cursors[row], total = total, total + max(cursors[row], 1)
    return cursors, empty, total


@numba.njit
def _add_defaults(cursors, empty, out_indices, out_values):
    for row in range(len(empty)):
        if empty[row]:
            at = cursors[row]
            out_indices[at, 0], out_indices[at, 1], out_values[at] = row, 0, 0


def fill_empty_rows(count, rows, pattern="sorted"):
    shape = (rows, 1000)
    indices = np.stack([draw_ids(count, rows, pattern), generator().integers(0, 1000, count)], 1)
    values = draw_values(count)

    def with_numba():
        cursors, empty, total = _lay_out_rows(indices, rows)
        out_indices, out_values = np.empty((total, 2), np.int64), np.empty(total, values.dtype)
        reverse_map = np.empty(count, np.int64)
        _add_defaults(cursors, empty, out_indices, out_values)
        _place_entries(indices, values, cursors, out_indices, out_values, reverse_map)
        return out_indices, out_values, empty, reverse_map

    peers = {
        "NumPy": lambda: strew.sparse_fill_empty_rows(
            indices, values, shape, 0, backend="reference"
        ),
        "Numba": with_numba,
        "TensorFlow": in_tensorflow(
            lambda i, v: tuple(
                tf.raw_ops.SparseFillEmptyRows(
                    indices=i, values=v, dense_shape=shape, default_value=0.0
                )
            ),
            indices,
            values,
        ),
    }
    read = indices.nbytes + values.nbytes
    return Case(lambda: strew.sparse_fill_empty_rows(indices, values, shape, 0), peers, read)
