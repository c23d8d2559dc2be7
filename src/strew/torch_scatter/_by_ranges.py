"""The bodies of the functions that take pointers."""

from math import prod
from typing import Literal

import torch
from torch import Tensor

from .. import gather
from .._interop.torch.compiler import is_plain
from . import _checks
from ._by_index import last_axis, repeats
from ._on_device import grouped
from ._reductions import combine, find_extreme
from ._segmentation import Segmentation
from ._steps import range_ids

# With fewer entries than this, reading the ends of the pointers costs more than it saves.
_FEW = 1 << 14


def reduce_ranges(op: str, src: Tensor, indptr: Tensor, out: Tensor | None, how: str) -> Tensor:
    how = _checks.strew_reduction(op, how)
    result = combine(op, _group(op, src, indptr, out), src, how)
    return result if out is None else out.copy_(result)


def extreme_of_ranges(
    op: str, src: Tensor, indptr: Tensor, out: Tensor | None, how: str
) -> tuple[Tensor, Tensor]:
    values, positions = find_extreme(_group(op, src, indptr, out), src, how)
    return values if out is None else out.copy_(values), positions


def gather_by_ranges(src: Tensor, indptr: Tensor, out: Tensor | None) -> Tensor:
    op = "gather_csr"
    dim, indptr, count = _line_up(op, src, indptr)
    if src.shape[dim] != count:
        raise ValueError(
            f"{op}: indptr has {count} ranges, but src has size {src.shape[dim]} on axis {dim}."
        )
    if out is not None:
        length = _checks.size_of_out(op, out, src, dim)
    else:
        length = _end(indptr) if indptr.numel() else 0
    ids, axis = _ids(op, indptr, length), dim + 1 - indptr.dim()
    table = src if axis == dim else src.flatten(axis, dim)
    result: Tensor = gather(table, ids, axis=axis, mode=_mode(src, indptr, length))
    if out is None:
        return result
    outside = (ids < 0).view(*ids.shape, *(1,) * (src.dim() - dim - 1))
    return out.copy_(torch.where(outside, out, result))


def _line_up(op: str, src: Tensor, indptr: Tensor) -> tuple[int, Tensor, int]:
    """The axis, the pointers as 1-D or for each batch of `src`, and the number of ranges."""
    dim = last_axis(op, "indptr", indptr, src)
    _checks.check_integers(op, "indptr", indptr)
    if dim:
        shared = all(repeats(indptr, a) for a in range(dim))
        indptr = indptr[(0,) * dim] if shared else indptr.expand(*src.shape[:dim], -1)
    return dim, indptr, max(indptr.shape[-1] - 1, 0)


def _group(op: str, src: Tensor, indptr: Tensor, out: Tensor | None) -> Segmentation:
    dim, indptr, count = _line_up(op, src, indptr)
    if out is not None:
        _checks.check_size_of_out(op, out, src, dim, count)
    ids = _ids(op, indptr, src.shape[dim])
    if indptr.dim() == 1:
        return Segmentation(ids, count, dim, dim, None, _mode(src, indptr, src.shape[dim]))
    cells = (*src.shape[:dim], count)
    return Segmentation(ids, prod(cells), 0, dim, cells, "drop")


def _end(indptr: Tensor) -> int:
    return max(int(indptr[-1] if indptr.dim() == 1 else indptr[..., -1].max()), 0)


def _mode(src: Tensor, indptr: Tensor, length: int) -> Literal["raise", "drop"]:
    """The mode for the pointers' ids. A large gradient is quicker if none is dropped."""
    if length < _FEW or not src.requires_grad:
        return "drop"
    if indptr.is_cpu and indptr.dim() == 1 and indptr.numel() and is_plain():
        return "raise" if int(indptr[-1]) - int(indptr[0]) == length else "drop"
    return "drop"


def _ids(op: str, indptr: Tensor, length: int) -> Tensor:
    try:
        ids: Tensor = range_ids(indptr, length)
    except ValueError as error:
        raise ValueError(op + str(error).removeprefix("range_ids")) from None
    return grouped(ids, indptr)
