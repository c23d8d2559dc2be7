"""The `out=` argument."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import dtypes
from .._base.errors import BackendError
from .._base.plans import Plan
from .backend import Kernel
from .backend_entry import BackendEntry
from .storage import Stored, place
from .tensor import Tensor, stored


def check(plan: Plan, out: Any) -> None:
    """Raise unless `out` can take the plan's result as it is."""
    if isinstance(out, Tensor):
        stored(out, plan.op)
    elif not isinstance(out, np.ndarray):
        raise TypeError(f"{plan.op}: out must be an array, not {type(out).__name__}.")
    elif not out.flags.writeable:
        raise ValueError(f"{plan.op}: out is read-only.")
    elif out.size and any(s == 0 and n > 1 for s, n in zip(out.strides, out.shape, strict=True)):
        raise ValueError(f"{plan.op}: out is a broadcast array, whose elements share memory.")
    elif hasattr(out, "mask"):
        raise ValueError(f"{plan.op}: out is a masked array, whose mask would hide the result.")
    check_fit(plan, out)


def check_fit(plan: Plan, out: Any) -> None:
    if out.shape != plan.shape:
        raise ValueError(f"{plan.op}: out has shape {out.shape}, but the result has {plan.shape}.")
    have, want = dtypes.native(out.dtype), plan.dtype
    wide_enough = have.kind == want.kind and have.kind in "US" and have.itemsize >= want.itemsize
    if have != want and not wide_enough:
        raise ValueError(
            f"{plan.op}: out has dtype {dtypes.name(have)}, but the result has {dtypes.name(want)}."
        )


def direct_target(
    plan: Plan, out: Any, entry: BackendEntry, kernel: Kernel, inputs: tuple[Any, ...]
) -> tuple[Any, tuple[Any, ...]]:
    """`out`'s storage if the kernel can write straight into it, else None; and its inputs."""
    target = stored(out, plan.op).data if isinstance(out, Tensor) else out
    if not kernel.writes_out or target.dtype != plan.dtype:
        return None, inputs
    if isinstance(target, np.ndarray):
        if not (entry.on_host and target.flags.c_contiguous and target.flags.aligned):
            return None, inputs
        target = np.asarray(target)
        overlaps = [n for n, x in enumerate(inputs) if np.may_share_memory(x, target)]
        if kernel.in_place in overlaps and _same_view(inputs[kernel.in_place], target):
            overlaps.remove(kernel.in_place)
            target = inputs[kernel.in_place]
        # Copy whichever is smaller: the inputs that overlap, or the result.
        if sum(inputs[n].nbytes for n in overlaps) > target.nbytes // 2:
            return None, inputs
        return target, tuple(x.copy() if n in overlaps else x for n, x in enumerate(inputs))
    if stored(out).entry is not entry:
        return None, inputs
    owner = entry.method("storage")
    overlaps = [n for n, x in enumerate(inputs) if owner(x)[0] is owner(target)[0]]
    in_place = overlaps == [kernel.in_place] and inputs[overlaps[0]] is target
    return target if in_place or not overlaps else None, inputs


def _same_view(a: Any, b: Any) -> bool:
    """Whether writing to `a` is writing to `b`."""
    return a is b or (a.dtype == b.dtype and a.__array_interface__ == b.__array_interface__)


def write(out: Any, result: Any) -> None:
    """Copy a result into `out`, unless the kernel wrote it there."""
    held = stored(out) if isinstance(out, Tensor) else None
    target = held.data if held else out
    if (result.data if isinstance(result, Stored) else result) is target:
        return
    if result.shape != out.shape:
        raise BackendError(f"The kernel gave shape {result.shape}, where {out.shape} was due.")
    if held and not isinstance(target, np.ndarray):
        source = result.on(held.entry) if isinstance(result, Stored) else place(result, held.entry)
        held.entry.method("assign")(target, source)
    elif not _same_view(values := result.host() if isinstance(result, Stored) else result, target):
        target[...] = values
