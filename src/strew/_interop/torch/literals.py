"""An op's arguments as those of the operator `strew::call`, and back.

Tensors and numbers may be symbolic, so they travel in lists. The rest is a Python literal, in which
a tuple such as ("tensor",) stands for the next item of one of those lists. Saved programs hold
these literals. `torch.compile` traces `encode`.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ... import __version__
from ..._base.reductions import REDUCERS
from ..._declare import Arguments

_FORMAT = 2  # The literals of version 0.1.0 record none.


def encode(arguments: Arguments) -> tuple[Any, ...]:
    """The literal, and the lists of tensors, ints and floats."""
    lists: dict[str, list[Any]] = {"tensor": [], "int": [], "float": []}
    fields = [f"'{name}': {_encode(x, lists)}" for name, x in arguments.items()]
    # The version keeps torch's disk cache from serving a backward graph made by other rules.
    return "{" + ", ".join(
        [f"'format': {_FORMAT}", *fields]
    ) + "}  # " + __version__, *lists.values()


def _encode(value: Any, lists: dict[str, list[Any]]) -> str:
    if isinstance(value, (np.ndarray, np.generic)):
        value = torch.as_tensor(value)
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join([_encode(item, lists) for item in value]) + "]"
    if isinstance(value, Tensor):
        kind = "tensor"
    elif isinstance(value, (float, torch.SymFloat)):
        kind = "float"
    elif isinstance(value, torch.SymInt) or (type(value) is int and not _is_huge(value)):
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


def _is_huge(number: int) -> bool:
    """In the compiler a symbol passes for an int, and a plain comparison would limit its range."""
    if not torch.compiler.is_dynamo_compiling():
        return number >= 2**63
    return torch.fx.experimental.symbolic_shapes.statically_known_true(number >= 2**63)


@functools.lru_cache(maxsize=512)
def _parse(literal: str) -> tuple[Arguments, Arguments]:
    """The arguments that are constants, and the templates of the others."""
    every = ast.literal_eval(literal)
    templates = {name: x for name, x in every.items() if isinstance(x, list | tuple)}
    return {name: x for name, x in every.items() if name not in templates}, templates


def decode(op: str, literal: str, tensors: Sequence[Any], ints: Any, floats: Any) -> Arguments:
    lists = {"tensor": iter(tensors), "int": iter(ints), "float": iter(floats)}
    constants, templates = _parse(literal)
    arguments = {name: _fill(template, lists) for name, template in templates.items()} | constants
    found = arguments.pop("format", 1)
    if found > _FORMAT:
        raise ValueError(f"{op}: this program was saved by a newer strew. Upgrade strew to run it.")
    return arguments if found == _FORMAT else _from_format_1(op, arguments)


def _from_format_1(op: str, arguments: Arguments) -> Arguments:
    """Spell out the defaults of version 0.1.0, and read its form of a `Segments`."""
    if grouping := arguments.pop("grouping", None):
        arguments["num_segments"] = grouping[0]
    if op == "one_hot":
        return {"mode": "drop"} | arguments
    if op not in ("segment_reduce", "segment_scan", "bincount"):
        return arguments
    reducer = REDUCERS[arguments.get("reduce", "sum")]
    lacks_default = op == "segment_scan" or (op == "segment_reduce" and reducer.empty is None)
    if lacks_default and arguments.get("default_value") is None:
        arguments["default_value"] = reducer.empty or 0
    given = [
        x.dtype for name in ("data", "weights") if isinstance(x := arguments.get(name), Tensor)
    ]
    are_integers = given and not any(x.is_floating_point or x.is_complex for x in given)
    if reducer.totals and are_integers and arguments.get("dtype") is None:
        arguments["dtype"] = functools.reduce(torch.promote_types, given)
    return arguments


def _fill(template: Any, lists: dict[str, Iterator[Any]]) -> Any:
    if isinstance(template, list):
        return [_fill(item, lists) for item in template]
    if not isinstance(template, tuple):
        return template
    if template[0] == "dtype":
        return getattr(torch, template[1].removeprefix("torch."))
    return next(lists[template[0]])
