"""Taking the arguments of a lazy call, without computing any of them."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from math import isnan
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.array.core import Array as GraphArray

from ..._arguments.arrays import (
    Masked,
    as_any_array,
    as_array,
    as_indices,
    as_skippable,
    refuse_hidden,
)
from ..._arguments.columns import is_column
from ..._base import dtypes
from ..._base.casting import cast_exactly
from ..._base.dtypes import Array, DType
from ..._base.encoded import Encoded
from ..._base.indexing import Indexing, check_integers
from ..._declare import Arguments, Op
from ..._engine import registry
from ..._engine.scope import current, use_backend
from ..._engine.tensor import Tensor
from ..._ops.segment_ids import mode_for
from ..._ops.segments import Segments, count_of
from .shuffles import require_one_order

FIND_SIZES = (
    "Call .compute_chunk_sizes() on it first, or on the .data of a DataArray. "
    "Beside a Dask Series, pass columns of the same DataFrame."
)


class Unknown(int):
    """A length that Dask does not know yet. Errors show it as Dask does."""

    def __repr__(self) -> str:
        return "nan"


class StandIn:
    """A Dask or NumPy array as an op's body sees it."""

    def __init__(self, name: str, array: Any) -> None:
        self.name, self.array, self.dtype = name, array, array.dtype
        self.shape = tuple(Unknown(2**31 - 1) if isnan(n) else int(n) for n in array.shape)
        self.unknown = {axis for axis, size in enumerate(array.shape) if isnan(size)}

    def require_sizes(self, op: str, but: int | None = None) -> None:
        """Raise if the length of any axis but that one is unknown."""
        if self.unknown - {but}:
            raise ValueError(
                f"{op}: {self.name} has shape {self.shape}, with chunks of unknown size that "
                f"cannot be lined up. {FIND_SIZES}"
            )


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


def is_frame(x: Any) -> bool:
    """Whether this is a Dask Series or DataFrame."""
    return hasattr(type(x), "to_dask_array") and x.ndim > 0


def _holds_lazy(x: Any) -> bool:
    if isinstance(x, list | tuple):
        return any(_holds_lazy(item) for item in x if type(item) not in (int, float, str))
    return bool(dask.is_dask_collection(x))


def refuse_lazy(op: str, name: str, value: Any) -> None:
    if _holds_lazy(value):
        raise TypeError(
            f"{op}: {name} is lazy, but is needed to build the graph. Call .compute() on it first."
        )


def read_arguments(op: Op, given: Arguments) -> tuple[Arguments, list[StandIn]]:
    """The arguments as the op's body takes them, and the arrays among them, indices first."""
    arguments = op.read(given, ready=op.arrays)
    for name in op.arrays:
        if isinstance(segments := arguments[name], Segments):
            if name == "indices" and "segment_ids" in op.roles:
                raise TypeError(
                    f"{op.title}: with Dask arrays, indices must be an array. Pass its .ids."
                )
            # Its sorted order would cross the chunks, so only its ids are used.
            arguments[name], arguments["mode"] = (
                segments._ids,
                mode_for(segments, arguments["mode"]),
            )
            if "num_segments" in arguments:
                arguments["num_segments"] = count_of(op.title, segments, arguments["num_segments"])
    arrays = _read_arrays(op, arguments)
    return arguments | {x.name: x for x in arrays}, arrays


def _read_arrays(op: Op, arguments: Arguments) -> list[StandIn]:
    def read(name: str, x: Any) -> Any:
        x = op.roles[name].read(op.title, name, x, arguments)
        if isinstance(x, Masked):
            return np.ma.MaskedArray(*x)
        return x.plain() if isinstance(x, Encoded) else x

    names = [name for name in op.arrays if name in op.required or arguments[name] is not None]
    names.sort(key=lambda name: op.roles[name].kind == "values")
    arrays, frames, lazy = {}, {}, []
    for name in names:
        if is_lazy(x := arguments[name]):
            arrays[name] = x
            lazy += [name] if x.ndim else []
        elif is_frame(x):
            frames[name] = x
        else:
            _require_plain(op.title, name, x)
            arrays[name] = read(name, x)
    # A gather's or a bag's table has rows of its own, which are paired with nothing.
    tables = op.traits.indexes_into.values()
    require_one_order(op.title, {name: arrays[name] for name in lazy if name not in tables})
    if frames:
        from .frames import read_together

        arrays |= read_together(op.title, frames, lazy, read)
    return [StandIn(name, arrays[name]) for name in names]


def _require_plain(op: str, name: str, x: Any) -> None:
    if isinstance(x, Tensor):
        raise TypeError(
            f"{op}: {name} is a Tensor, which cannot be mixed with Dask arrays. "
            "Pass its .numpy() for a lazy result, or call .compute() on the Dask array."
        )
    if _holds_lazy(x):
        raise TypeError(
            f"{op}: {name} is lazy, but is a {type(x).__name__} and not a Dask array. "
            "Make one with dask.array.stack or dask.array.from_delayed."
        )


def read_indices(op: str, indexing: Indexing, chunk: Any) -> Array:
    """A chunk of indices, whose dtype may not be the one that Dask declared."""
    indices: Array = as_indices(op, indexing.name, chunk, indexing.mode)
    check_integers(op, indexing.name, indices.dtype)
    return indices


def count_ids(op: str, name: str, ids: Any) -> int:
    """The largest id plus one, or 0. It is capped to fit int64, far beyond any result's size."""
    may_hide = is_column(ids) or isinstance(ids, np.ma.MaskedArray)
    ids = as_indices(op, name, ids, "drop") if may_hide else np.asarray(ids)
    check_integers(op, name, ids.dtype)
    return min(max(0, int(ids.max()) + 1), 2**63 - 1) if ids.size else 0


def chunk_dtype(declared: DType) -> DType | None:
    """Numbers are always cast: after a join, a column that Dask calls int64 can hold floats."""
    return None if dtypes.kind(declared) in ("string", "time") else dtypes.native(declared)


def read_values(op: str, name: str, chunk: Any, cast: DType | None, skips: Any = None) -> Any:
    """A chunk of values. With `skips`, it is a masked array if any of them is masked or null.

    `skips` is None for an op that has no `skip_nan`.
    """
    array, mask = chunk, None
    if skips is not None and isinstance(array := as_skippable(op, name, chunk), Masked):
        if not skips:
            refuse_hidden(op, name, chunk, array)
        hidden, (array, mask) = array, array
        if array.dtype.kind == "O" or (cast is not None and array.dtype != cast):
            # What is hidden must not be checked, so a value that is shown takes its place.
            shown = array[~mask]
            array = hidden.filled(shown[0] if len(shown) else dtypes.zero(array.dtype))
            if cast is not None and not len(shown):
                array = np.zeros(array.shape, cast)
    if cast is None:
        array = as_array(op, name, array)
    else:
        array = cast_exactly(op, name, as_any_array(op, name, array), cast)
    if not array.dtype.isnative:
        array = array.astype(dtypes.native(array.dtype))
    return array if mask is None else np.ma.MaskedArray(array, mask)


def check_sizes(op: str, indices: StandIn, values: StandIn, axis: int) -> None:
    """Only the number of entries may be unknown, and then both arrays must be chunked alike."""
    indices.require_sizes(op, 0)
    values.require_sizes(op, axis if indices.unknown else None)
    if indices.unknown and values.shape:
        alike = values.unknown and indices.array.numblocks[0] == values.array.numblocks[axis]
        indices.require_sizes(op, 0 if alike else None)


def cast_dtype(op: str, name: str, source: DType, target: DType) -> DType:
    """The dtype that a cast gives to every chunk."""
    if target.kind in "mM" and np.datetime_data(target)[0] == "generic" and source.kind in "USTO":
        raise ValueError(
            f"{op}: dtype is {target}, whose unit would depend on the values of {name}. "
            "With Dask arrays, give the unit."
        )
    if target.kind not in "US":
        cast: DType = cast_exactly(op, name, np.empty(0, source), target).dtype
        return cast
    if source.kind != target.kind:
        raise ValueError(
            f"{op}: dtype is {dtypes.name(target)}, whose width would depend on the values of "
            f"{name}. With Dask arrays, pass StringDType or object."
        )
    return np.promote_types(source, target)
