"""Scatters and encodings that build a dense array."""

import numpy as np

import strew

from ..peers import in_tensorflow, in_torch, jax, jitted, jnp, numba, scipy, tf, torch
from .case import Case, draw_coordinates, draw_ids, draw_values


@numba.njit
def _add_points(indices, values, out):
    for i in range(len(values)):
        out[indices[i, 0], indices[i, 1]] += values[i]
    return out


@numba.njit
def _add_points_3d(indices, values, out):
    for i in range(len(values)):
        out[indices[i, 0], indices[i, 1], indices[i, 2]] += values[i]
    return out


@numba.njit
def add_rows(ids, rows, out):
    for i in range(len(ids)):
        target, row = out[ids[i]], rows[i]
        for j in range(len(row)):
            target[j] += row[j]
    return out


@numba.njit
def _set_points(indices, values, out):
    for i in range(len(values)):
        out[indices[i, 0], indices[i, 1]] = values[i]
    return out


@numba.njit(parallel=True)
def _one_hot(ids, out):
    for i in numba.prange(len(ids)):
        out[i, ids[i]] = 1
    return out


def _flat(indices, shape):
    flat = indices[:, 0]
    for axis in range(1, len(shape)):
        flat = flat * shape[axis] + indices[:, axis]
    return flat


def points(count, shape, pattern="uniform"):
    indices, values = draw_coordinates(count, shape, pattern), draw_values(count)
    cells = int(np.prod(shape))
    loop = _add_points if len(shape) == 2 else _add_points_3d

    def with_numpy():
        out = np.zeros(cells, values.dtype)
        np.add.at(out, np.ravel_multi_index(indices.T, shape), values)
        return out.reshape(shape)

    peers = {
        "NumPy": with_numpy,
        "Numba": lambda: loop(indices, values, np.zeros(shape, values.dtype)),
        "PyTorch": in_torch(
            lambda i, v: torch.zeros(cells).scatter_add_(0, _flat(i, shape), v).view(shape),
            indices,
            values,
        ),
        "TensorFlow": in_tensorflow(lambda i, v: tf.scatter_nd(i, v, shape), indices, values),
        "JAX": jitted(
            lambda i, v: jnp.zeros(shape, v.dtype).at[tuple(i.T)].add(v), indices, values
        ),
    }
    if len(shape) == 2:
        peers["SciPy"] = _toarray(indices, values, shape)
    read = indices.nbytes + values.nbytes
    return Case(lambda: strew.scatter_nd(indices, values, shape), peers, read)


def _toarray(indices, values, shape):
    matrix = scipy.sparse.coo_array((values, tuple(indices.T.copy())), shape)
    return matrix.toarray


def rows(count, width, segments, pattern="uniform"):
    ids, values = draw_ids(count, segments, pattern), draw_values(count, width)
    shape = (segments, width)

    def with_numpy():
        out = np.zeros(shape, values.dtype)
        np.add.at(
            out.reshape(-1), (ids[:, None] * width + np.arange(width)).ravel(), values.ravel()
        )
        return out

    def with_scipy():
        ones = np.ones(count, values.dtype)
        return scipy.sparse.csc_array((ones, ids, np.arange(count + 1)), (segments, count)) @ values

    peers = {
        "NumPy": with_numpy,
        "SciPy": with_scipy,
        "Numba": lambda: add_rows(ids, values, np.zeros(shape, values.dtype)),
        "PyTorch": in_torch(lambda i, v: torch.zeros(shape).index_add_(0, i, v), ids, values),
        "TensorFlow": in_tensorflow(
            lambda i, v: tf.math.unsorted_segment_sum(v, i, segments), ids, values
        ),
        "JAX": jitted(lambda i, v: jax.ops.segment_sum(v, i, segments), ids, values),
    }
    return Case(lambda: strew.scatter_nd(ids, values, shape), peers, ids.nbytes + values.nbytes)


def densify(count, shape, pattern="sorted"):
    # Distinct indices, since the peers disagree about repeated ones.
    flat = draw_ids(count, int(np.prod(shape)), pattern)
    flat = flat[np.sort(np.unique(flat, return_index=True)[1])]
    indices, values = np.stack(np.unravel_index(flat, shape), axis=1), draw_values(len(flat))

    def with_numpy():
        out = np.zeros(shape, values.dtype)
        out[indices[:, 0], indices[:, 1]] = values
        return out

    peers = {
        "NumPy": with_numpy,
        "SciPy": _toarray(indices, values, shape),
        "Numba": lambda: _set_points(indices, values, np.zeros(shape, values.dtype)),
        "PyTorch": in_torch(
            lambda i, v: torch.zeros(shape).index_put_(tuple(i.T), v), indices, values
        ),
        "TensorFlow": in_tensorflow(
            lambda i, v: tf.raw_ops.SparseToDense(
                sparse_indices=i,
                output_shape=shape,
                sparse_values=v,
                default_value=0.0,
                validate_indices=False,
            ),
            indices,
            values,
        ),
        "JAX": jitted(
            lambda i, v: jnp.zeros(shape, v.dtype).at[tuple(i.T)].set(v), indices, values
        ),
    }
    read = indices.nbytes + values.nbytes
    return Case(lambda: strew.sparse_to_dense(indices, values, shape), peers, read)


def one_hot(count, depth):
    ids = draw_ids(count, depth)
    shape = (count, depth)

    def with_numpy():
        out = np.zeros(shape, np.float32)
        out[np.arange(count), ids] = 1
        return out

    peers = {
        "NumPy": with_numpy,
        "Numba": lambda: _one_hot(ids, np.zeros(shape, np.float32)),
        "PyTorch": in_torch(lambda i: torch.zeros(shape).scatter_(1, i[:, None], 1.0), ids),
        "TensorFlow": in_tensorflow(lambda i: tf.one_hot(i, depth), ids),
        "JAX": jitted(lambda i: jax.nn.one_hot(i, depth, dtype=jnp.float32), ids),
    }
    return Case(lambda: strew.one_hot(ids, depth), peers, ids.nbytes)
