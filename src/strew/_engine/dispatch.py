"""Running a plan: choose the backend, fall back if it must, and hand over the result."""

from __future__ import annotations

import time
import traceback
from types import TracebackType
from typing import Any

import numpy as np
from numpy import ndarray

from .._base.errors import BackendError, Fault
from .._base.limits import UNCHECKED_BYTES, require_memory
from .._base.plans import CustomPlan, Plan
from . import outputs, registry
from .backend import Kernel
from .profile import Record
from .registry import resolved
from .scope import current
from .slot import Slot
from .storage import Stored, place
from .tensor import Tensor, stored, wrap


def run(plan: Plan, backend: str | None, out: Any, *inputs: Any) -> Any:
    """Run an op that is one kernel."""
    # The small call: NumPy in and out on a host backend, with nothing to move, check or record.
    scope = current()
    slot = resolved.get(scope.backend if backend is None else backend)
    if (
        slot
        and slot.on_host
        and out is None
        and not scope.profiles
        and plan.nbytes < UNCHECKED_BYTES
    ):
        for x in inputs:
            if type(x) is not ndarray:
                break
        else:
            kernel = slot.kernels.get(plan.kernel)
            if kernel and kernel.declines(plan) is None:
                try:
                    return kernel.function(inputs, slot.backend, plan)
                except Fault as fault:
                    raise plan.explain(fault) from None
                except MemoryError as error:
                    raise _naming(plan.op, error) from None
    with Call(plan.op, backend, *inputs) as call:
        return call.finish(plan, out, *inputs)


def _naming(op: str, error: MemoryError) -> MemoryError:
    text = str(error) or "out of memory."
    return error if text.startswith(f"{op}:") else MemoryError(f"{op}: {text}")


class Call:
    """One op's run. Between its kernels, values stay on the backend as `Stored` arrays.

    Leaving the block lets go of all of them, even if an exception keeps the frames alive.
    """

    def __init__(self, op: str, backend: str | None, *inputs: Any) -> None:
        self.op = op
        self.scope = current()
        homes = [stored(x, op).slot for x in inputs if isinstance(x, Tensor)]
        self.gives_tensors = bool(homes)
        if backend is None and homes:
            self.slot = homes[0]
        else:
            self.slot = registry.resolve(self.scope.backend if backend is None else backend)
        self._held: list[Stored] = []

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
        if isinstance(error, MemoryError):
            raise _naming(self.op, error) from None

    def require(self, nbytes: int) -> None:
        """Refuse work on the host that would not fit in memory."""
        require_memory(self.op, nbytes)

    def resident(self, x: Any) -> Any:
        """Move an input to the backend once, for several kernels."""
        return self._hold(self._place(x, self.slot), self.slot)

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        """Run a kernel. Gives a `Stored` array or a tuple of them; plain numbers pass through."""
        return self._launch(plan, inputs, None)

    def finish(self, plan: Plan, out: Any, *inputs: Any) -> Any:
        """Run the op's last kernel, and give its result to the user, in `out` if there is one."""
        if out is None:
            return self.result(self._launch(plan, inputs, None))
        outputs.check(plan, out)
        outputs.write(out, self._launch(plan, inputs, out))
        return out

    def result(self, value: Any) -> Any:
        """Turn what a kernel gave into the kind of array that the user passed in."""
        if isinstance(value, tuple):
            return tuple(map(self.result, value))
        if isinstance(value, ndarray):
            value = Stored(value, self.slot)
        if not isinstance(value, Stored):
            return value
        return wrap(Stored(value.on(self.slot), self.slot)) if self.gives_tensors else value.host()

    def _launch(self, plan: Plan, inputs: tuple[Any, ...], out: Any) -> Any:
        slot, kernel, reason = self._route(plan)
        if out is None:
            require_memory(self.op, plan.nbytes)
        started = time.perf_counter()
        try:
            result = self._invoke(slot, kernel, plan, inputs, out)
        except Fault as fault:
            traceback.clear_frames(fault.__traceback__)
            raise plan.explain(fault) from None
        if self.scope.profiles:
            if wait := getattr(slot.backend, "synchronize", None):
                wait()
            seconds = time.perf_counter() - started
            record = Record(self.op, plan.kernel, slot.name, reason, seconds)
            for profile in self.scope.profiles:
                profile._note(record, plan, slot.backend)
        return result

    def _invoke(
        self, slot: Slot, kernel: Kernel, plan: Plan, inputs: tuple[Any, ...], out: Any
    ) -> Any:
        placed = tuple(self._place(x, slot) for x in inputs)
        if isinstance(plan, CustomPlan):
            result = kernel.function(placed, slot.backend, plan.attrs)
            if self.gives_tensors and any(result is x for x in inputs):
                result = np.array(result)  # A tensor must not change with the user's array.
            return self._hold(result, slot)
        if out is not None:
            target, placed = outputs.direct_target(plan, out, slot, kernel, placed)
            if target is not None:
                return self._hold(kernel.function(placed, slot.backend, plan, target), slot)
            require_memory(self.op, plan.nbytes)
        return self._hold(kernel.function(placed, slot.backend, plan), slot)

    def _place(self, x: Any, slot: Slot) -> Any:
        if isinstance(x, Tensor):
            x = stored(x, self.op)
        return x.on(slot) if isinstance(x, Stored) else place(x, slot)

    def _hold(self, result: Any, slot: Slot) -> Any:
        if isinstance(result, tuple | list):
            return tuple(self._hold(part, slot) for part in result)
        if isinstance(result, np.generic):
            result = np.asarray(result)
        if not hasattr(result, "shape"):
            return result
        self._held.append(held := Stored(result, slot))
        return held

    def _route(self, plan: Plan) -> tuple[Slot, Kernel, str | None]:
        """The backend that runs the plan, its kernel, and the reason if it is a fallback."""
        reason = f"{self.slot.name} has no {plan.kernel} kernel"
        if kernel := self.slot.kernels.get(plan.kernel):
            if (declined := kernel.declines(plan)) is None:
                return self.slot, kernel, None
            reason = declined
        if self.scope.strict:
            raise BackendError(
                f"{self.op}: {plan.kernel} cannot run on {self.slot.name}, "
                f"and strict mode forbids a fallback: {reason}."
            )
        for slot in filter(Slot.try_start, registry.fallbacks()):
            kernel = slot.kernels.get(plan.kernel)
            if kernel and kernel.declines(plan) is None:
                return slot, kernel, reason
        raise BackendError(f"{self.op}: {reason}, and no backend can stand in for it.")
