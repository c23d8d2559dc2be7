"""The functions that pickles name. Users' files refer to these: never move, rename or change one.

A new format gets a new function. The arguments are plain arrays and built-in values.
"""

from __future__ import annotations

from typing import Any

from ._base.dtypes import Array
from ._base.errors import BackendError
from ._engine import registry
from ._engine.tensor import Tensor, from_host
from ._ops.containers import SparseIndices
from ._ops.fill_empty_rows import FilledRows
from ._ops.segments import Segments


def tensor_v1(values: Array, backend: str, packed: bool) -> Tensor:
    """Rebuild a tensor on the backend that held it, or on the current one if that is missing."""
    try:
        return from_host(values, registry.resolve(backend), packed or None)
    except BackendError:
        return from_host(values, None)


def filled_rows_v1(*fields: Any) -> FilledRows[Any]:
    return FilledRows(*fields)


def sparse_indices_v1(indices: Any, shape: tuple[int, ...]) -> SparseIndices[Any]:
    return SparseIndices(indices, shape)


def segments_v1(ids: Array, num_segments: int) -> Segments:
    return Segments(ids, num_segments)
