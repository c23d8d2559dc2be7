"""Running a plan: choose the backend, fall back if it must, and hand over the result."""

from __future__ import annotations

import time
import traceback
from contextlib import suppress
from types import TracebackType
from typing import Any

import numpy as np
from numpy import ndarray

from .._base.casting import fit_strings
from .._base.dtypes import BOOL, DType
from .._base.encoded import Encoded, Prepared
from .._base.errors import BackendError, Declined, Fault
from .._base.limits import require_memory
from .._base.plans import CustomPlan, Plan
from . import excerpts, outputs, registry
from .backend import HELPER_PREFIX, Kernel
from .profile import Record
from .runner import Runner
from .scope import current
from .slot import Slot
from .storage import Stored, place
from .tensor import Tensor, stored, wrap

_NEVER_ADOPTED = Tensor, ndarray, list, tuple, int, float, type(None)
_DECLINED = object()
# The backends whose kernels have raised `Declined` for a plan, and why.
Refusals = tuple[tuple[Slot, str], ...]


class Call(Runner):
    """One op's run on a backend. Between its kernels, a device's arrays stay there, as `Stored`.

    Leaving the block lets go of all of them, even if an exception keeps the frames alive.
    """

    def __init__(self, op: str, backend: str | None = None, out: Any = None) -> None:
        self.op = op
        self.scope = current()
        self._named = backend
        self._home: Slot | None = None  # Where the first tensor or device array lives.
        self._gives_tensors = False
        self._held: list[Stored] = []
        self._out = out if out is None or type(out) is ndarray else self._adopt(out)

    def __enter__(self) -> Call:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for held in self._held:
            held.data = None
        if error is None:
            return
        traceback.clear_frames(trace)
        if isinstance(error, MemoryError) and not str(error).startswith(f"{self.op}:"):
            raise MemoryError(f"{self.op}: {str(error) or 'out of memory.'}") from None

    @property
    def slot(self) -> Slot:
        """The backend that was named, else that of the first tensor, else the current one."""
        if self._named is None:
            return self._home or registry.resolve(self.scope.backend)
        return registry.resolve(self._named)

    def take(self, x: Any) -> Any:
        """Take note of an input, which may decide the backend and the kind of the result."""
        if isinstance(x, Prepared):
            return x
        self._gives_tensors |= isinstance(x, Tensor)
        if isinstance(x := self._adopt(x), Tensor):
            self._home = self._home or stored(x, self.op).slot
        return x

    def _adopt(self, x: Any) -> Any:
        """One of a backend's own arrays as a tensor, with no copy. Anything else stays as it is."""
        if not isinstance(x, _NEVER_ADOPTED):
            for slot in self.slot, *registry.started():
                if (data := slot.method("adopt")(x)) is not None:
                    return wrap(Stored(data, slot))
        return x

    def resident(self, x: Any) -> Any:
        return self._hold(self._place(x, self.slot), self.slot)

    def fit_strings(self, name: str, x: Any, dtype: DType) -> tuple[Any, DType]:
        return fit_strings(self.op, name, self._place(x, registry.resolve("reference")), dtype)

    def is_costly_to_place(self, x: Any, dtype: DType, indices: Any) -> bool:
        array = excerpts.host_array(x)
        if array is None or not excerpts.is_much_more(8 * array.size, indices.shape[0], 0):
            return False
        on_host = self.slot.on_host or type(x) is type(indices) is ndarray
        return not (on_host and array.dtype == dtype and excerpts.is_plain(array))

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        return self._launch(plan, inputs, None)

    def finish(self, plan: Plan, *inputs: Any) -> Any:
        if self._out is None:
            return self._launch(plan, inputs, None)
        outputs.check(plan, self._out)
        outputs.write(self._out, self._launch(plan, inputs, self._out))

    def fused(self, plan: Plan, *inputs: Any) -> Any:
        """It never falls back, and never bypasses a kernel that has been registered."""
        slot = self.slot
        kernel = slot.kernels.get(plan.kernel)
        if kernel is None or kernel.declines(plan) or not slot.is_intact():
            return ()
        return self._launch(plan, inputs, None)

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        """Run it where its inputs are, or else on the host, which is not recorded as a fallback."""
        name, own = HELPER_PREFIX + kernel, self.slot
        plan = CustomPlan(kernel=name, op=self.op, shape=(), dtype=BOOL, nbytes=0, attrs=attrs)
        at_home = own.on_host or any(type(x) is not ndarray for x in inputs)
        for slot in [own] * at_home + [other for other in registry.fallbacks() if other is not own]:
            if slot.try_start() and (found := slot.kernels.get(name)):
                placed = tuple([self._place(x, slot, found.reads_encoded) for x in inputs])
                with suppress(Fault):  # The last of them, `reference`, words any error itself.
                    return self._hold(found.function(placed, slot.backend, plan), slot)
        raise BackendError(f"{self.op}: no backend has the kernel {name}.")

    def result(self, value: Any) -> Any:
        """Turn what the kernels gave into the kind of array that the user passed in."""
        if self._home is None and type(value) is ndarray:
            return value
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)([self.result(part) for part in value])
        if self._home is None or not isinstance(value, ndarray | Stored):
            return value.host() if isinstance(value, Stored) else value
        slot = self.slot if self._gives_tensors else self._home
        data = self._place(value, slot)
        if self._gives_tensors:
            return wrap(Stored(data, slot))
        return data if isinstance(data, ndarray) else slot.method("export")(data)

    def _launch(
        self, plan: Plan, inputs: tuple[Any, ...], out: Any, declined: Refusals = ()
    ) -> Any:
        slot, kernel, reason = self._route(plan, declined)
        started = time.perf_counter()
        plan, inputs = excerpts.shrink(self, plan, inputs, slot.on_host)
        if out is None:
            require_memory(self.op, plan.nbytes)
        try:
            result = self._hold(self._invoke(slot, kernel, plan, inputs, out), slot)
        except Fault as fault:
            traceback.clear_frames(fault.__traceback__)
            raise plan.explain(fault) from None
        except Declined as refusal:
            traceback.clear_frames(refusal.__traceback__)
            declined, result = (*declined, (slot, str(refusal))), _DECLINED
        if result is _DECLINED:  # Outside the handler, so that a later error does not cite this.
            return self._launch(plan, inputs, out, declined)
        if self.scope.profiles:
            slot.method("synchronize")()
            record = Record(self.op, plan.kernel, slot.name, reason, time.perf_counter() - started)
            for profile in self.scope.profiles:
                profile.records.append(record)
        return result

    def _invoke(
        self, slot: Slot, kernel: Kernel, plan: Plan, inputs: tuple[Any, ...], out: Any
    ) -> Any:
        placed = tuple([self._place(x, slot, kernel.reads_encoded) for x in inputs])
        if type(plan) is CustomPlan:
            if not kernel.is_registered:  # A built-in kernel would trust these attributes.
                raise ValueError(
                    f"run_kernel: {plan.kernel} is a step of an op, and runs only as part of one."
                )
            result = kernel.function(placed, slot.backend, plan.attrs)
            # A tensor must not change with the user's array.
            shared = self._gives_tensors and any(result is x for x in inputs)
            return np.array(result) if shared else result
        if out is not None:
            target, placed = outputs.direct_target(plan, out, slot, kernel, placed)
            if target is not None:
                return kernel.function(placed, slot.backend, plan, out=target)
            require_memory(self.op, plan.nbytes)
        return kernel.function(placed, slot.backend, plan)

    def _place(self, x: Any, slot: Slot, reads_encoded: bool = False) -> Any:
        if x is None or (type(x) is ndarray and slot.on_host):
            return x
        if isinstance(x, Encoded):
            return x if reads_encoded else place(x.plain(), slot)
        if isinstance(x, Tensor):
            x = stored(x, self.op)
        return x.on(slot) if isinstance(x, Stored) else place(x, slot)

    def _hold(self, result: Any, slot: Slot) -> Any:
        if type(result) is ndarray:
            return result
        if isinstance(result, tuple | list):
            return tuple([self._hold(part, slot) for part in result])
        if isinstance(result, ndarray | np.generic):
            return np.asanyarray(result)
        if not hasattr(result, "shape"):
            return result
        self._held.append(held := Stored(result, slot))
        return held

    def _route(self, plan: Plan, declined: Refusals) -> tuple[Slot, Kernel, str | None]:
        """The backend that runs the plan, its kernel, and the reason if it is a fallback."""
        own = self.slot
        kernel = own.kernels.get(plan.kernel)
        reason = kernel.declines(plan) if kernel else f"{own.name} has no {plan.kernel} kernel"
        reason = declined[0][1] if declined and reason is None else reason
        if kernel and reason is None:
            return own, kernel, None
        if self.scope.strict:
            raise BackendError(
                f"{self.op}: {plan.kernel} cannot run on {own.name}, "
                f"and strict mode forbids a fallback: {reason}."
            )
        for slot in filter(Slot.try_start, registry.fallbacks()):
            kernel = slot.kernels.get(plan.kernel)
            if kernel and kernel.declines(plan) is None and slot not in dict(declined):
                return slot, kernel, reason
        raise BackendError(f"{self.op}: {reason}, and no backend can stand in for it.")
