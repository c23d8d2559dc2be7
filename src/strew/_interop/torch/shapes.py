"""The results of an op in a trace: empty tensors, made by the op's own `infer` rule."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor

from ..._arguments import float8
from ..._arguments.options import as_dtype
from ..._arguments.specs import Given, Spec, Unknown
from ..._base import dtypes
from ..._declare import Arguments, Op
from .convert import numpy_dtype


def infer(op: Op, arguments: Arguments) -> Any:
    def as_spec(name: str, x: Any) -> Any:
        if isinstance(x, list):
            return [as_spec(name, item) for item in x]
        if isinstance(x, Tensor):
            return Spec(tuple(x.shape), numpy_dtype(op.title, name, x.dtype))
        if isinstance(x, torch.SymInt) and name in op.roles and op.roles[name].kind == "scalar":
            return 0  # Only its type has a say in the result.
        return as_dtype(op.title, name, x) if name == "dtype" and x is not None else x

    @functools.cache
    def symbol(_: Unknown) -> Any:
        return torch.library.get_ctx().new_dynamic_size()

    def as_result(x: Any) -> Any:
        if isinstance(x, tuple):
            return tuple(map(as_result, x))
        if isinstance(x, Spec):
            name = float8.name_of(x.dtype) or dtypes.name(x.dtype)
            return torch.empty(as_result(x.shape), dtype=getattr(torch, name))
        return symbol(x) if isinstance(x, Unknown) else x

    assert op.traits.infer is not None
    given = {name: as_spec(name, x) for name, x in arguments.items()}
    return as_result(op.traits.infer(Given(**given, assume=assume)))


def assume(condition: Any) -> bool:
    """Whether it holds. If only values can tell, it is true, and the graph checks it."""
    from torch.fx.experimental import symbolic_shapes  # It takes long to import.

    if holds := symbolic_shapes.guard_or_true(condition):
        torch._check(condition)  # type: ignore[no-untyped-call]
    return holds
