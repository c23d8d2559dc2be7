"""SciPy's sparse arrays and matrices, to and from `Sparse`."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from .._arguments.arrays import as_array, as_indices, host
from .._arguments.options import as_shape
from .._base import dtypes
from .._base.indexing import Indexing
from .._base.shapes import count_entries
from .._engine import registry
from .._engine.dispatch import Call
from .._ops.containers import Sparse
from .._ops.sparse import sparse_coalesce


def from_scipy(m: Any) -> Sparse[Any]:
    op = "Sparse.from_scipy"
    if not scipy.sparse.issparse(m):
        raise TypeError(f"{op}: m must be a SciPy sparse array or matrix, not {type(m).__name__}.")
    dtype, shape = dtypes.value_dtype(op, "m", m.dtype), as_shape(op, "shape", m.shape)
    entries = m.tocoo(copy=False)
    indices = np.stack(entries.coords, axis=1, dtype=np.int64)
    if m.format == "csr" and m.has_canonical_format:
        return Sparse(indices, entries.data.astype(dtype), shape)
    # SciPy adds up a repeated index, where `sparse_to_dense` would keep the last.
    coalesced: Sparse[Any] = sparse_coalesce(indices, entries.data, shape)
    return coalesced


def to_scipy(indices: Any, values: Any, shape: Any) -> Any:
    op = "Sparse.to_scipy"
    indices, values = host(as_indices(op, "indices", indices)), host(as_array(op, "values", values))
    if not (shape := as_shape(op, "shape", shape)):
        raise ValueError(f"{op}: shape is (), but SciPy needs at least one axis.")
    indexing = Indexing.of_entries(op, indices, shape)
    count_entries(op, indices.shape, shape, values.shape)
    dtype = dtypes.value_dtype(op, "values", values.dtype)
    if dtypes.kind(dtype) in ("string", "time") or dtypes.is_half(dtype):
        raise TypeError(f"{op}: values has dtype {dtypes.name(dtype)}, which SciPy cannot hold.")
    # The values are copied, because SciPy sorts and sums in place.
    with Call(op, registry.best_on_host().name) as call:
        split = call.helper("SplitEntries", indices, values, indexing=indexing)
        columns, values, ascends = call.result(split)
    # The constructor would check every index again.
    matrix = scipy.sparse.coo_array((values[:0], tuple(columns[:, :0])), shape=shape)
    matrix.data, matrix.coords = values, tuple(columns)
    matrix.has_canonical_format = ascends  # `tocsr` then neither sorts nor looks for repeats.
    return matrix
