"""The way from the public functions to their bodies, for Python and for TorchScript.

TorchScript cannot compile a call of strew, but it can call an operator. So each body is also
registered as one, below which autograd sees the ops that the body calls. Python calls the body
directly, which is quicker. Saved scripts hold these names and schemas, so they must not change.
"""

# mypy: disable-error-code="no-any-return"

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.jit import is_scripting  # type: ignore[attr-defined]

from . import _by_index, _by_ranges, _statistics

_library: Any = torch.library.Library("strew_scatter", "DEF")  # type: ignore[no-untyped-call]


def _register(body: Callable[..., Any], parameters: str, result: str = "Tensor") -> None:
    # "CONSERVATIVE" tells TorchScript that the operator may write to `out` and return it.
    _library.define(f"{body.__name__}({parameters}) -> {result}", alias_analysis="CONSERVATIVE")
    _library.impl(body.__name__, body, "CompositeImplicitAutograd")


_INDEXED = "Tensor src, Tensor index, int dim, Tensor? out, int? dim_size"
_RANGES = "Tensor src, Tensor indptr, Tensor? out"
_register(_by_index.reduce, f"str op, {_INDEXED}, str how")
_register(_by_index.extreme, f"str op, {_INDEXED}, str how", "(Tensor, Tensor)")
_register(_by_index.gather_by_index, "Tensor src, Tensor index, Tensor? out")
_register(_by_ranges.reduce_ranges, f"str op, {_RANGES}, str how")
_register(_by_ranges.extreme_of_ranges, f"str op, {_RANGES}, str how", "(Tensor, Tensor)")
_register(_by_ranges.gather_by_ranges, _RANGES)
_register(
    _statistics.softmax, "Tensor src, Tensor index, int dim, int? dim_size, bool log, float eps"
)
_register(_statistics.logsumexp, f"{_INDEXED}, float eps")
_register(_statistics.std, f"{_INDEXED}, bool unbiased")


def reduce(
    op: str,
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    how: str,
) -> Tensor:
    if is_scripting():
        return torch.ops.strew_scatter.reduce(op, src, index, dim, out, dim_size, how)
    return _by_index.reduce(op, src, index, dim, out, dim_size, how)


def extreme(
    op: str,
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    how: str,
) -> tuple[Tensor, Tensor]:
    if is_scripting():
        return torch.ops.strew_scatter.extreme(op, src, index, dim, out, dim_size, how)
    return _by_index.extreme(op, src, index, dim, out, dim_size, how)


def gather_by_index(src: Tensor, index: Tensor, out: Tensor | None) -> Tensor:
    if is_scripting():
        return torch.ops.strew_scatter.gather_by_index(src, index, out)
    return _by_index.gather_by_index(src, index, out)


def reduce_ranges(op: str, src: Tensor, indptr: Tensor, out: Tensor | None, how: str) -> Tensor:
    if is_scripting():
        return torch.ops.strew_scatter.reduce_ranges(op, src, indptr, out, how)
    return _by_ranges.reduce_ranges(op, src, indptr, out, how)


def extreme_of_ranges(
    op: str, src: Tensor, indptr: Tensor, out: Tensor | None, how: str
) -> tuple[Tensor, Tensor]:
    if is_scripting():
        return torch.ops.strew_scatter.extreme_of_ranges(op, src, indptr, out, how)
    return _by_ranges.extreme_of_ranges(op, src, indptr, out, how)


def gather_by_ranges(src: Tensor, indptr: Tensor, out: Tensor | None) -> Tensor:
    if is_scripting():
        return torch.ops.strew_scatter.gather_by_ranges(src, indptr, out)
    return _by_ranges.gather_by_ranges(src, indptr, out)


def softmax(
    src: Tensor, index: Tensor, dim: int, dim_size: int | None, log: bool, eps: float
) -> Tensor:
    if is_scripting():
        return torch.ops.strew_scatter.softmax(src, index, dim, dim_size, log, eps)
    return _statistics.softmax(src, index, dim, dim_size, log, eps)


def logsumexp(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, eps: float
) -> Tensor:
    if is_scripting():
        return torch.ops.strew_scatter.logsumexp(src, index, dim, out, dim_size, eps)
    return _statistics.logsumexp(src, index, dim, out, dim_size, eps)


def std(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, unbiased: bool
) -> Tensor:
    if is_scripting():
        return torch.ops.strew_scatter.std(src, index, dim, out, dim_size, unbiased)
    return _statistics.std(src, index, dim, out, dim_size, unbiased)
