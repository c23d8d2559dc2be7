"""Repeating a call on a GPU without planning it again. Planning takes longer than most kernels.

A call that came down to one kernel, on its own arrays, is noted under its form: the sizes, dtypes
and device of its tensors, and its other arguments. The next of that form runs the kernel at once.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._backends.cuda.backend import module
from ..._base.dtypes import DType
from ..._base.errors import Declined, Fault
from ..._base.plans import Plan
from ..._declare import Arguments, Op
from ..._engine import registry, scope, shrinking
from ..._engine.backend import Kernel
from ..._engine.dispatch import Call
from ..._engine.storage import Stored
from ..._engine.tensor import Tensor as StrewTensor
from ..._engine.tensor import stored
from ..._ops.segments import Segments
from .compiler import is_plain

_MOST = 512
_SIMPLE = frozenset({str, int, bool, type(None), torch.dtype})


class _Note(NamedTuple):
    kernel: Kernel
    plan: Plan
    inputs: tuple[tuple[str, DType], ...]  # Each one's argument.
    dtype: torch.dtype


_notes: dict[Any, _Note] = {}
steps: ContextVar[Any] = ContextVar("strew.steps", default=None)  # Of the call being noted.


def form_of(op: Op, given: Arguments) -> tuple[Any, ...] | None:
    """None unless the call is on plain tensors, and nothing watches or records it."""
    now = scope.current()
    form: list[Any] = [op, registry.resolve(now.backend)]
    for name, x in given.items():
        if (kind := type(x)) is Tensor or kind is torch.nn.Parameter:
            if name not in op.arrays or x.layout is not torch.strided or x.is_neg() or x.is_conj():
                return None
            form += name, x.shape, x.dtype, x.device
        elif kind is Segments and len(x._placed) == 1:
            form += name, x._ids.shape, x._count, x._drops, *x._placed
        elif kind in _SIMPLE or (kind is tuple and all(type(n) is int for n in x)):
            form += name, kind, x
        elif kind is float:
            form += name, x.hex()  # Which tells -0.0 from 0.0, and finds NaN again.
        else:
            return None
    return None if now.profiles or not is_plain() else tuple(form)


def _tensor(x: Any) -> Any:
    return next(iter(x._placed.values())) if type(x) is Segments else x


def attempt(form: tuple[Any, ...] | None, given: Arguments) -> Tensor | None:
    """The result, with no gradient, or None if the op itself must run."""
    if (note := _notes.get(form)) is None:
        return None
    if registry.resolve("cuda").kernels.get(note.plan.kernel) is not note.kernel:
        return None
    wrap = module("arrays").DeviceArray
    try:
        inputs = tuple([wrap(_tensor(given[name]), dtype) for name, dtype in note.inputs])
        result: Tensor = (
            note.kernel.function(inputs, None, note.plan).bits.view(note.dtype).detach()
        )
    except (Declined, Fault):  # The op puts these into words.
        return None
    return result


class Watched(Call):
    """A call that lists its steps: each kernel's plan and inputs, and None for any other."""

    def _launch(self, plan: Plan, inputs: tuple[Any, ...], out: Any, declined: Any = ()) -> Any:
        arrays = [stored(x, self.op).data if isinstance(x, StrewTensor) else None for x in inputs]
        is_own = self.entry.name == "cuda" and self._route(plan, declined)[2] is None
        result = super()._launch(plan, inputs, out, declined)
        made = result.data if isinstance(result, Stored) else None
        is_own = is_own and not shrinking.has_many_segments(plan)
        steps.get().append((plan, arrays, made) if is_own else None)
        return result

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        steps.get().append(None)
        return super().helper(kernel, *inputs, **attrs)

    def compose(self, plan: Plan, compute: Callable[..., Any], **inputs: Any) -> Any:
        steps.get().append(None)
        return super().compose(plan, compute, **inputs)


def noting(form: tuple[Any, ...], given: Arguments, run: Callable[[], Any]) -> Any:
    token = steps.set(seen := list[Any]())
    try:
        result = run()
    finally:
        steps.reset(token)
    if len(seen) == 1 and seen[0] is not None and type(result) is Tensor:
        _note(form, given, result, *seen[0])
    return result


def _note(
    form: tuple[Any, ...], given: Arguments, result: Tensor, plan: Plan, arrays: Any, made: Any
) -> None:
    inputs = []
    tensors = {name: _tensor(x) for name, x in given.items() if isinstance(x, Tensor | Segments)}
    for array in arrays:
        # The same tensor under two names would not tell which of them the kernel takes.
        names = [
            name for name, x in tensors.items() if array is not None and _is_view(array.bits, x)
        ]
        if len(names) != 1:
            return
        inputs.append((names[0], array.dtype))
    if made is not None and _is_view(made.bits, result):
        if len(_notes) >= _MOST:
            _notes.clear()
        kernel = registry.resolve("cuda").kernels[plan.kernel]
        if not kernel.is_registered:
            _notes[form] = _Note(kernel, plan, tuple(inputs), result.dtype)


def _is_view(a: Tensor, b: Tensor) -> bool:
    return a.data_ptr() == b.data_ptr() and (a.shape, a.stride(), a.device) == (
        b.shape,
        b.stride(),
        b.device,
    )
