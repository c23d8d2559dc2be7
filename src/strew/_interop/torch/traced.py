"""Calling an op as a torch operator, for a trace or a transform. `torch.compile` traces this."""

from __future__ import annotations

from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor

from ..._arguments.roles import Numbers
from ..._declare import Arguments, Op
from ..._ops.segments import Segments
from ..._ops.vocabulary import Vocabulary
from . import autograd, devices, eager, graph_groups, literals, operator  # noqa: F401 (`operator` registers strew::call.)
from .lists import list_to_tensor

_KEEPS_NUMBERS = get_args(Numbers)[1].read  # This role tells a Python number from an array.


def accepts(op: Op, arguments: Arguments) -> bool:
    """Whether a graph can carry every array. It cannot carry strings, nulls or columns."""
    names = [name for name, role in op.roles.items() if role.is_array or role.kind == "scalar"]
    return all(x is None or _is_numeric(x) for name, x in arguments.items() if name in names)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(_is_numeric(item) for item in value)
    if isinstance(value, Vocabulary):
        return value._holds_numbers
    return isinstance(value, (Tensor, int, float, complex, range, Segments, np.ndarray, np.generic))


def as_operands(op: Op, arguments: Arguments) -> Arguments | None:
    """Outside a trace, all that an eager call takes can be read now. None if there are strings."""
    operands = dict(arguments)
    for name, x in arguments.items():
        if name in op.arrays and not isinstance(x, Tensor | Vocabulary | int | float | None):
            try:
                operands[name] = autograd.as_own_tensor(op, name, x, arguments)
            except TypeError:
                return None
        elif name in op.roles and op.roles[name].kind != "scalar" and isinstance(x, np.generic):
            operands[name] = x.item()
    return operands if accepts(op, operands) else None


def run(op: Op, arguments: Arguments) -> Any:
    if op.traits.infer is None:
        raise NotImplementedError(f"{op.title}: strew has no shape rule by which to trace it.")
    # With its options spelled out, a saved program does not depend on later defaults.
    options = {name: x for name, x in op.defaults.items() if name != "out" and x is not None}
    operands = options | {name: _as_operand(op, name, x) for name, x in arguments.items()}
    if (device := devices.find(op, arguments)) is not None:
        operands |= {
            n: devices.as_operand(x, device) for n, x in operands.items() if n in op.arrays
        }
    if not torch.compiler.is_dynamo_compiling():
        operands |= graph_groups.passed_on(operands)
    outputs = torch.ops.strew.call(op.name, *literals.encode(operands))
    if op.container is not None and "shape" in op.container._fields:
        outputs = [*outputs[:-1], tuple(outputs[-1].shape[1:])]
    return eager.assemble(op, outputs)


def _as_operand(op: Op, name: str, value: Any) -> Any:
    """Lists and numbers that stand for arrays become tensors, of the dtype NumPy would choose."""
    if isinstance(value, Vocabulary):
        return value.values.copy()  # A graph holds arrays, and not tables.
    if name not in op.arrays or not isinstance(value, (list, tuple, range, int, float, complex)):
        return value
    if isinstance(value, (list, tuple)) and eager.has_levels(op, name, value):
        return [_as_operand(op, name, splits) for splits in value]
    role = op.roles[name]
    if role.read is _KEEPS_NUMBERS and isinstance(value, (int, float)):
        return value
    tensor = list_to_tensor(op.title, name, value)
    return tensor.long() if tensor.numel() == 0 and role.kind != "values" else tensor
