"""Taking the arguments of a lazy call, without computing any of them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from math import isnan
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.array.core import Array as GraphArray

from ..._base import dtypes
from ..._base.dtypes import Array, DType, Shape
from ..._base.indexing import Indexing
from ..._engine import registry
from ..._engine.scope import current, use_backend
from ..._engine.tensor import Tensor
from ..._arguments.arrays import as_array, as_dtype, as_indices, as_values
from ..._arguments.options import check_indices


class _Unknown(int):
    """Stands in a planner for a length that Dask does not know yet."""

    def __repr__(self) -> str:
        return "nan"


UNKNOWN = _Unknown(2**31 - 1)


class Backend(NamedTuple):
    """The caller's choice of backend, carried to the threads and processes that run the tasks."""

    name: str | None
    strict: bool

    @staticmethod
    def chosen(name: str | None) -> Backend:
        scope = current()
        if name is not None:
            registry.find(name)
        return Backend(scope.backend if name is None else name, scope.strict)

    def entered(self) -> AbstractContextManager[None]:
        return nullcontext() if self.name is None else use_backend(self.name, self.strict)


def is_lazy(x: Any) -> bool:
    return isinstance(x, GraphArray)


def _holds_lazy(x: Any) -> bool:
    if isinstance(x, list | tuple):
        return any(_holds_lazy(item) for item in x if type(item) not in (int, float, str))
    return bool(dask.is_dask_collection(x))


def refuse_lazy(op: str, name: str, value: Any) -> None:
    """Reading such an option would compute it."""
    if _holds_lazy(value):
        raise TypeError(
            f"{op}: {name} is lazy, but is needed to build the graph. Call .compute() on it first."
        )


def as_inputs(op: str, mode: str, **arguments: Any) -> list[Any]:
    """The indices, which come first, and any values, each as a Dask array or a NumPy one."""
    readers: tuple[Callable[..., Any], ...] = partial(as_indices, mode=mode), as_array
    given = list(zip(arguments, arguments.values(), readers, strict=False))
    inputs = {name: _as_input(op, name, x, read) for name, x, read in given if not _is_frame(x)}
    if len(inputs) < len(given):
        from .frames import Frame, read_together

        frames = [Frame(name, x, read) for name, x, read in given if name not in inputs]
        arrays = [name for name, x in inputs.items() if is_lazy(x) and x.ndim]
        for frame, array in zip(frames, read_together(op, frames, arrays), strict=True):
            inputs[frame.name] = array
    return [inputs[name] for name in arguments]


def _is_frame(x: Any) -> bool:
    return hasattr(type(x), "to_dask_array") and x.ndim > 0


def _as_input(op: str, name: str, x: Any, convert: Callable[..., Any]) -> Any:
    """A Dask array, or else what `convert` makes of `x`."""
    if is_lazy(x):
        return x
    if isinstance(x, Tensor):
        raise TypeError(
            f"{op}: {name} is a Tensor, which cannot be mixed with Dask arrays. "
            "Pass its .numpy() for a lazy result, or call .compute() on the Dask array."
        )
    if not _holds_lazy(x):
        return convert(op, name, x)
    raise TypeError(
        f"{op}: {name} is lazy, but is a {type(x).__name__} and not a Dask array. "
        "Make one with dask.array.stack or dask.array.from_delayed."
    )


def read_indices(op: str, indexing: Indexing, chunk: Any) -> Array:
    """A chunk of indices, whose dtype may not be the one that Dask declared."""
    indices: Array = as_indices(op, indexing.name, chunk, indexing.mode)
    check_indices(op, indexing.name, indices.dtype)
    return indices


def unknown_sizes(op: str, name: str, x: Any) -> ValueError:
    return ValueError(
        f"{op}: {name} has shape {x.shape}, with chunks of unknown size that cannot be lined up. "
        "Call .compute_chunk_sizes() on it first."
    )


def shape_of(op: str, name: str, x: Any, open_axis: int | None = 0) -> Shape:
    """The shape for a planner. Only `open_axis`, which lists the entries, may be unknown."""
    if any(isnan(size) and axis != open_axis for axis, size in enumerate(x.shape)):
        raise unknown_sizes(op, name, x)
    return tuple(UNKNOWN if isnan(size) else int(size) for size in x.shape)


def paired_shapes(
    op: str, names: tuple[str, str], indices: Any, values: Any, axis: int = 0
) -> tuple[Shape, Shape]:
    """The shapes of indices and of their values, whose entries start at `axis`."""
    shapes = shape_of(op, names[0], indices), shape_of(op, names[1], values, axis)
    unknown = [any(size is UNKNOWN for size in shape) for shape in shapes]
    if any(unknown) and values.ndim:
        if not unknown[0]:
            raise unknown_sizes(op, names[1], values)
        if not unknown[1] or indices.numblocks[0] != values.numblocks[axis]:
            raise unknown_sizes(op, names[0], indices)
    return shapes


def source_dtype(op: str, name: str, x: Any, dtype: Any) -> DType:
    """The dtype that `as_values` gives each chunk of `x`."""
    source: DType = x.dtype
    if dtype is None:
        return source
    target = as_dtype(op, dtype)
    if target.kind in "mM" and np.datetime_data(target)[0] == "generic" and source.kind in "USTO":
        raise ValueError(
            f"{op}: dtype is {target}, whose unit would depend on the values of {name}. "
            "With Dask arrays, give the unit."
        )
    if target.kind not in "US":
        converted: DType = as_values(op, name, np.empty(0, source), dtype).dtype
        return converted
    if source.kind != target.kind:
        raise ValueError(
            f"{op}: dtype is {dtypes.name(target)}, whose width would depend on the values of "
            f"{name}. With Dask arrays, pass StringDType or object."
        )
    return np.promote_types(source, target)
