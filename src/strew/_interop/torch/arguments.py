"""An op's arguments by name, and its results as a flat list. `torch.compile` traces this file."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ..._ops.containers import Ragged, Sparse, SparseIndices
from ..._ops.fill_empty_rows import FilledRows

Op: TypeAlias = Callable[..., Any]
Arguments: TypeAlias = dict[str, Any]

INDICES = ("indices", "segment_ids", "row_splits")
VALUES = ("x", "data", "updates", "values", "weights", "vocabulary", "starts", "limits", "deltas")

_CONTAINERS: dict[str, Any] = {
    "dense_to_sparse": Sparse,
    "ragged_gather": Ragged,
    "ragged_range": Ragged,
    "ragged_to_sparse": Sparse,
    "sparse_coalesce": Sparse,
    "sparse_fill_empty_rows": FilledRows,
    "sparse_reshape": SparseIndices,
    "sparse_to_ragged": Ragged,
}


def bind(function: Op, args: tuple[Any, ...], kwargs: Arguments) -> Arguments:
    """The arguments that were given, by name. `inspect` would take longer than a small op."""
    code = function.__code__
    arguments = dict(zip(code.co_varnames[: code.co_argcount], args, strict=False))
    arguments.update(kwargs)
    if len(arguments) < len(args) + len(kwargs):
        function(*args, **kwargs)  # Too many, or one given twice: Python raises in its own words.
    return arguments


@functools.cache
def defaults(function: Op) -> Arguments:
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def holds_indices(op: str, name: str) -> bool:
    return name in INDICES or (op, name) in (("bincount", "x"), ("multi_hot", "values"))


def is_nested(name: str, value: Any) -> bool:
    """Whether this is several levels of row splits."""
    if name != "row_splits" or not isinstance(value, (list, tuple)) or not value:
        return False
    return isinstance(value[0], (list, tuple)) or len(getattr(value[0], "shape", ())) > 0


def parts(result: Any) -> tuple[Any, ...]:
    """A result's arrays, and its dense shape if it has one."""
    return tuple(result) if isinstance(result, tuple) else (result,)


def assemble(name: str, items: Sequence[Any]) -> Any:
    """The inverse of `parts`, for the op of that name."""
    if name in _CONTAINERS:
        return _CONTAINERS[name](*items)
    return items[0] if len(items) == 1 else tuple(items)
