"""Ops whose results are sparse."""

import numpy as np

import strew

from ..peers import in_tensorflow, in_torch, numba, pd, scipy, tf, torch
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


def coalesce(count, shape, pattern="uniform"):
    columns = [draw_ids(count, shape[0], pattern)]
    columns += [
        np.random.default_rng(axis).integers(0, shape[axis], count) for axis in range(1, len(shape))
    ]
    indices, values = np.stack(columns, axis=1), draw_values(count)

    def with_numpy():
        cells, inverse = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
        return np.stack(np.unravel_index(cells, shape), axis=1), np.bincount(inverse, values)

    def with_torch(i, v):
        sparse = torch.sparse_coo_tensor(i, v, shape, check_invariants=False).coalesce()
        return sparse.indices().T, sparse.values()

    def adapt(peer, result):
        return (np.stack(result.tocoo().coords, axis=1), result.data) if peer == "SciPy" else result

    peers = {"NumPy": with_numpy, "PyTorch": in_torch(with_torch, np.stack(columns), values)}
    if len(shape) == 2:
        peers["SciPy"] = scipy.sparse.coo_array((values, tuple(columns)), shape).tocsr
    read = indices.nbytes + values.nbytes
    return Case(lambda: strew.sparse_coalesce(indices, values, shape)[:2], peers, read, adapt)


def unique(count, distinct, pattern="uniform"):
    x = generator().integers(0, 2**62, distinct)[draw_ids(count, distinct, pattern)]

    def adapt(peer, result):
        """Renumber by first appearance."""
        values, inverse = map(np.asarray, result)
        inverse, order = pd.factorize(inverse)
        return values[order], inverse

    peers = {
        "NumPy": lambda: np.unique(x, return_inverse=True),
        "pandas": lambda: pd.factorize(x)[::-1],
        "PyTorch": in_torch(lambda t: torch.unique(t, sorted=False, return_inverse=True), x),
        "TensorFlow": in_tensorflow(tf.unique, x),
    }
    return Case(lambda: strew.unique(x), peers, x.nbytes, adapt)
