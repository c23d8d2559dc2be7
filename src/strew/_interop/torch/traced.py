"""Ops as nodes of a graph, for `torch.compile` and `torch.export`.

One operator, `strew::call`, serves them all. Its tensors and numbers may be symbolic, so they
travel in lists. The rest is a Python literal, in which a tuple such as ("tensor",) stands for the
next item of one of those lists.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor

from ... import __version__
from ..._arguments.roles import Numbers
from ..._declare import OPS, Arguments, Op
from ..._ops.segments import Segments
from ..._ops.vocabulary import Vocabulary
from . import eager, forward_mode, gradients
from .grouping import put_together, take_apart
from .lists import list_to_tensor
from .shapes import SHAPES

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


def run(op: Op, arguments: Arguments) -> Any:
    if op.name not in SHAPES:
        raise NotImplementedError(f"{op.title}: strew has no shape rule by which to trace it.")
    given = dict(arguments)
    if isinstance(segments := given.get("segment_ids"), Segments):
        # Its arrays become inputs of the graph, so that one compile serves every Segments.
        given["segment_ids"], given["grouping"] = take_apart(segments)
    if isinstance(vocabulary := given.get("vocabulary"), Vocabulary):
        given["vocabulary"] = vocabulary.values.copy()  # A graph holds arrays, and not tables.
    lists: dict[str, list[Any]] = {"tensor": [], "int": [], "float": []}
    fields = [f"'{n}': {_encode(_as_operand(op, n, x), lists)}" for n, x in given.items()]
    # The version keeps torch's disk cache from serving a backward graph made by other rules.
    literal = "{" + ", ".join(fields) + "}  # " + __version__
    outputs = torch.ops.strew.call(op.name, literal, *lists.values())
    if op.container is not None and "shape" in op.container._fields:
        outputs = [*outputs[:-1], tuple(outputs[-1].shape[1:])]
    return eager.assemble(op, outputs)


def _as_operand(op: Op, name: str, value: Any) -> Any:
    """Lists and numbers that stand for arrays become tensors, of the dtype NumPy would choose."""
    if name not in op.arrays or not isinstance(value, (list, tuple, range, int, float, complex)):
        return value
    if isinstance(value, (list, tuple)) and eager.has_levels(op, name, value):
        return [_as_operand(op, name, splits) for splits in value]
    role = op.roles[name]
    if role.read is _KEEPS_NUMBERS and isinstance(value, (int, float)):
        return value
    tensor = list_to_tensor(op.title, name, value)
    return tensor.long() if tensor.numel() == 0 and role.kind != "values" else tensor


def _encode(value: Any, lists: dict[str, list[Any]]) -> str:
    if isinstance(value, (np.ndarray, np.generic)):
        value = torch.as_tensor(value)
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join([_encode(item, lists) for item in value]) + "]"
    if isinstance(value, Tensor):
        kind = "tensor"
    elif isinstance(value, (float, torch.SymFloat)):
        kind = "float"
    elif isinstance(value, torch.SymInt) or (type(value) is int and value < 2**63):
        kind = "int"
    elif isinstance(value, torch.dtype):
        return f"('dtype', '{value}')"
    elif isinstance(value, np.dtype):
        return f"'{value.name}'"
    elif isinstance(value, type):
        return f"'{value.__name__}'"
    else:
        return repr(value)
    lists[kind].append(value)
    return f"('{kind}',)"


_parse = functools.lru_cache(maxsize=512)(ast.literal_eval)


def _decode(literal: str, tensors: Sequence[Any], ints: Any, floats: Any) -> Arguments:
    lists = {"tensor": iter(tensors), "int": iter(ints), "float": iter(floats)}
    return {name: _fill(template, lists) for name, template in _parse(literal).items()}


def _fill(template: Any, lists: dict[str, Iterator[Any]]) -> Any:
    if isinstance(template, list):
        return [_fill(item, lists) for item in template]
    if not isinstance(template, tuple):
        return template
    if template[0] == "dtype":
        return getattr(torch, template[1].removeprefix("torch."))
    return next(lists[template[0]])


def _complete(op: str, arguments: Arguments) -> Arguments:
    """With the defaults, and with a `Segments` as plain ids and their number."""
    if grouping := arguments.get("grouping"):
        arguments["num_segments"] = grouping[0]
    return OPS[op].defaults | arguments


def _as_tensors(result: Any) -> list[Tensor]:
    """An operator returns only tensors, so a dense shape travels as that of an empty one."""
    return [
        torch.empty((0, *x), dtype=torch.bool) if isinstance(x, tuple) else x
        for x in eager.parts(result)
    ]


@torch.library.custom_op("strew::call", mutates_args=(), device_types="cpu")
def _call(
    op: str, literal: str, tensors: list[Tensor], ints: list[int], floats: list[float]
) -> list[Tensor]:
    arguments = _decode(literal, tensors, ints, floats)
    if grouping := arguments.pop("grouping", None):
        arguments["segment_ids"] = put_together(arguments["segment_ids"], *grouping)
    return [x.contiguous() for x in _as_tensors(eager.run(OPS[op], arguments))]


@_call.register_fake
def _infer(op: str, literal: str, tensors: list[Tensor], ints: Any, floats: Any) -> list[Tensor]:
    arguments = _complete(op, _decode(literal, tensors, ints, floats))
    return _as_tensors(SHAPES[op](SimpleNamespace(**arguments)))


def _setup(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    # Everything is saved: the compiler drops what the backward graph does not read.
    ctx.op, ctx.literal, tensors, ctx.ints, ctx.floats = inputs
    ctx.count = len(tensors)
    ctx.save_for_backward(*tensors, *output)


def _backward(ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
    saved = ctx.saved_tensors
    tensors, outputs = saved[: ctx.count], saved[ctx.count :]
    arguments = _complete(ctx.op, _decode(ctx.literal, tensors, ctx.ints, ctx.floats))
    places = _decode(ctx.literal, [(n,) for n in range(ctx.count)], ctx.ints, ctx.floats)
    names = {place[0]: name for name, place in places.items() if isinstance(place, tuple)}
    wanted = {name for n, name in names.items() if ctx.needs_input_grad[2][n]}
    found = gradients.backward(OPS[ctx.op], arguments, outputs, grads, wanted)
    # torch takes an empty list for a list of tensors, whose gradients are a list too.
    numbers: list[Any] = [None if listed else [] for listed in (ctx.ints, ctx.floats)]
    return None, None, [found.get(names.get(n, "")) for n in range(ctx.count)], *numbers


_call.register_autograd(_backward, setup_context=_setup)
_differentiate = torch.library.get_kernel("strew::call", "AutogradCPU")


def _refuse_tangents(keys: Any, op: str, literal: str, tensors: list[Tensor], *numbers: Any) -> Any:
    """torch gives an operator with no forward rule a tangent of zeros, and no error.

    The check is part of the operator, so that it also guards a graph that was recorded earlier.
    """
    forward_mode.refuse_tangents(op, tensors)
    return _differentiate.call_boxed(keys, op, literal, tensors, *numbers)


_library: Any = torch.library.Library("strew", "FRAGMENT")  # type: ignore[no-untyped-call]
_library.impl("call", _refuse_tangents, "AutogradCPU", with_keyset=True)
