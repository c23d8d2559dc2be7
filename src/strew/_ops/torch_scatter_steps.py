"""Internal ops: steps of `strew.torch_scatter` that would take many of torch's own."""

from __future__ import annotations

from math import prod
from typing import Any

from .._arguments import specs
from .._arguments.roles import Flag, Indices, Int, Mode, OptionalSize, Size, Values
from .._arguments.specs import Spec
from .._base.dtypes import INT32, INT64
from .._base.indexing import Indexing, check_integers
from .._declare import OPS, internal
from .._engine.runner import Runner
from .segment_reduce import segment_reduce


@internal(differentiable=False, infer=lambda a: Spec((*a.indptr.shape[:-1], a.length), INT32))
def range_ids(call: Runner, indptr: Indices, length: Size) -> Any:
    """For pointers [..., K], the range that each of `length` positions is in, or -1 for none.

    Unlike row splits, pointers may start and end anywhere from 0 to `length`. The ranges are
    numbered across the batches, in int32, which the number of pointers must fit.
    """
    check_integers(call.op, "indptr", indptr.dtype)
    if not indptr.shape or prod(indptr.shape) >= 2**31:
        raise ValueError(f"{call.op}: indptr must have an axis, and fewer than 2^31 entries.")
    return call.helper("RangeIds", call.cast("indptr", indptr, INT64), length=length)


def _infer_cell_ids(a: specs.Given) -> Any:
    cells = prod(a.index.shape[: a.dim]) * a.size * prod(a.index.shape[a.dim + 1 :])
    return Spec(a.index.shape, INT32 if a.assume(cells < 2**31) else INT64)


@internal(differentiable=False, infer=_infer_cell_ids)
def cell_ids(call: Runner, index: Indices, dim: Int, size: Size, mode: Mode = "raise") -> Any:
    """Each entry's flat position in an array of the index's shape, but with that size on `dim`.

    The entry gives its place on `dim`. The result is int32, if that is enough.
    """
    check_integers(call.op, "index", index.dtype)
    layout = {"batches": prod(index.shape[:dim]), "lanes": prod(index.shape[dim + 1 :])}
    rule = Indexing.of(
        index, **layout, group=index.shape[dim], dims=(size,), mode=mode, bound="dim_size"
    )
    dtype = INT32 if rule.cells < 2**31 else INT64
    return call.helper("ResolveIds", index, indexing=rule, dtype=dtype)[0]


def _infer_winners(a: specs.Given) -> Any:
    size = specs.size_of(a.count if a.size is None else a.size)
    shape = (*a.data.shape[: a.dim], size, *a.data.shape[a.dim + 1 :])
    return a.data.reshaped(*shape), Spec(shape)


@internal(infer=_infer_winners)
def winners(
    call: Runner,
    data: Values,
    ids: Indices,
    count: OptionalSize,
    axis: Int,
    dim: Int,
    size: OptionalSize,
    largest: Flag,
    mode: Mode,
) -> Any:
    """Each segment's first extreme that is not NaN, and its position along `dim`.

    The ids are 1-D, or number the cells of a result that has that size on `dim`. An empty segment
    gives zero and the length of `dim`.
    """
    reduce = "argmax" if largest else "argmin"
    options = {"reduce": reduce, "axis": axis, "skip_nan": True, "mode": mode}
    picks = OPS[segment_reduce.__name__].body(call, data, ids, count, **options)
    end, size = axis + len(ids.shape), picks.shape[axis] if size is None else size
    shape = (*data.shape[:dim], size, *data.shape[dim + 1 :])
    if not 0 <= axis <= dim < end or prod(shape[axis:end]) != picks.shape[axis]:
        raise ValueError(f"{call.op}: the arguments do not fit each other.")
    return call.helper("TakeWinners", data, picks, axis=axis, dim=dim, end=end, shape=shape)
