"""Running a plan: choose the backend, fall back if it must, and hand over the result."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType
from typing import Any

import numpy as np
from numpy import ndarray

from .._base.casting import fit_strings
from .._base.dtypes import BOOL, DType
from .._base.encoded import Encoded, Prepared
from .._base.errors import BackendError, Declined, Fault, worded_for
from .._base.limits import UNCHECKED_BYTES, require_device_memory, require_memory
from .._base.plans import CustomPlan, Plan
from . import outputs, registry, shrinking
from .backend import HELPER_PREFIX, Kernel
from .backend_entry import BackendEntry
from .profile import Record
from .runner import Runner
from .scope import current
from .storage import Stored, place
from .tensor import Tensor, stored, wrap

_NEVER_ADOPTED = Tensor, ndarray, list, tuple, int, float, type(None)
_DECLINED = object()
# The backends whose kernels have raised `Declined` for a plan, and why.
Refusals = tuple[tuple[BackendEntry, str], ...]


class Call(Runner):
    """One op's run on a backend. Between its kernels, a device's arrays stay there, as `Stored`.

    Leaving the block lets go of all of them, even if an exception keeps the frames alive.
    """

    def __init__(self, op: str, backend: str | None = None, out: Any = None) -> None:
        self.op = op
        self.scope = current()
        self._named = backend
        self._home: BackendEntry | None = None  # Where the first tensor or device array lives.
        self._gives_tensors = False
        self._held: list[Stored] = []
        self._out = out if out is None or type(out) is ndarray else self._adopt(out)
        self.has_out = out is not None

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
    def entry(self) -> BackendEntry:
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
            self._home = self._home or stored(x, self.op).entry
        return x

    def _adopt(self, x: Any) -> Any:
        """One of a backend's own arrays as a tensor, with no copy. Anything else stays as it is."""
        if not isinstance(x, _NEVER_ADOPTED):
            for entry in self.entry, *registry.started():
                if (data := entry.method("adopt")(x)) is not None:
                    return wrap(Stored(data, entry))
        return x

    def resident(self, x: Any) -> Any:
        return self._hold(self._place(x, self.entry), self.entry)

    def fit_strings(self, name: str, x: Any, dtype: DType) -> tuple[Any, DType]:
        return fit_strings(self.op, name, self._place(x, registry.resolve("reference")), dtype)

    def is_costly_to_place(self, x: Any, dtype: DType, indices: Any) -> bool:
        array = shrinking.host_array(x)
        if array is None or not shrinking.is_much_more(8 * array.size, indices.shape[0], 0):
            return False
        on_host = self.entry.on_host or type(x) is type(indices) is ndarray
        return not (on_host and array.dtype == dtype and shrinking.is_plain(array))

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        return self._launch(plan, inputs, None)

    def finish(self, plan: Plan, *inputs: Any) -> Any:
        if self._out is None:
            return self._launch(plan, inputs, None)
        outputs.check(plan, self._out)
        outputs.write(self._out, self._launch(plan, inputs, self._out))

    def compose(self, plan: Plan, compute: Callable[..., Any], **inputs: Any) -> Any:
        entry = self.entry
        stays = self._home is entry and entry.method("computes_elementwise")()
        stays = stays and not any(getattr(x, "dtype", BOOL).kind in "mM" for x in inputs.values())

        def operand(x: Any) -> Any:
            if x is None or isinstance(x, Prepared):
                return x
            if stays:
                return entry.method("to_operand")(self._place(x, entry))
            return self._place(x, registry.resolve("reference"))

        require_memory(self.op, plan.nbytes)
        with np.errstate(all="ignore"), worded_for(self.op):
            result = compute(entry.name, **{name: operand(x) for name, x in inputs.items()})
        result = self._hold(entry.method("from_operand")(result) if stays else result, entry)
        if self._out is None:
            return result
        outputs.check(plan, self._out)
        outputs.write(self._out, result)

    def fused(self, plan: Plan, *inputs: Any) -> Any:
        """It never falls back, and never bypasses a kernel that has been registered."""
        entry = self.entry
        kernel = entry.kernels.get(plan.kernel)
        if kernel is None or kernel.declines(plan) or not entry.is_intact():
            return ()
        return self._launch(plan, inputs, None)

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        """Run it where its inputs are, or else on the host. Strict mode allows that."""
        name, own = HELPER_PREFIX + kernel, self.entry
        plan = CustomPlan(kernel=name, op=self.op, shape=(), dtype=BOOL, nbytes=0, attrs=attrs)
        at_home = own.on_host or any(type(x) is not ndarray for x in inputs)
        for entry in [own] * at_home + [
            other for other in registry.fallbacks() if other is not own
        ]:
            if entry.try_start() and (found := entry.kernels.get(name)):
                started = time.perf_counter()
                placed = tuple([self._place(x, entry, found.reads_encoded) for x in inputs])
                with suppress(Fault):  # The last of them, `reference`, words any error itself.
                    result = self._hold(found.function(placed, entry.backend, plan), entry)
                    if at_home and entry is not own and own.method("computes_elementwise")():
                        self._record(kernel, entry, "this step is the host's", started)
                    return result
        raise BackendError(f"{self.op}: no backend has the kernel {name}.")

    def result(self, value: Any) -> Any:
        """Turn what the kernels gave into the kind of array that the user passed in."""
        if self._home is None and type(value) is ndarray:
            return value
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)([self.result(part) for part in value])
        if self._home is None or not isinstance(value, ndarray | Stored):
            return value.host() if isinstance(value, Stored) else value
        entry = self.entry if self._gives_tensors else self._home
        data = self._place(value, entry)
        if self._gives_tensors:
            return wrap(Stored(data, entry))
        return data if isinstance(data, ndarray) else entry.method("export")(data)

    def _launch(
        self, plan: Plan, inputs: tuple[Any, ...], out: Any, declined: Refusals = ()
    ) -> Any:
        entry, kernel, reason = self._route(plan, declined)
        started = time.perf_counter()
        plan, inputs = shrinking.shrink(self, plan, inputs, entry.on_host)
        if out is None and plan.nbytes >= UNCHECKED_BYTES:
            require_device_memory(self.op, plan.nbytes, entry.method("memory_limit")())
        try:
            result = self._hold(self._invoke(entry, kernel, plan, inputs, out), entry)
        except Fault as fault:
            traceback.clear_frames(fault.__traceback__)
            raise plan.explain(fault) from None
        except Declined as refusal:
            traceback.clear_frames(refusal.__traceback__)
            declined, result = (*declined, (entry, str(refusal))), _DECLINED
        if result is _DECLINED:  # Outside the handler, so that a later error does not cite this.
            return self._launch(plan, inputs, out, declined)
        self._record(plan.kernel, entry, reason, started)
        return result

    def _record(self, kernel: str, entry: BackendEntry, reason: str | None, started: float) -> None:
        if self.scope.profiles:
            entry.method("synchronize")()
            record = Record(self.op, kernel, entry.name, reason, time.perf_counter() - started)
            for profile in self.scope.profiles:
                profile.records.append(record)

    def _invoke(
        self, entry: BackendEntry, kernel: Kernel, plan: Plan, inputs: tuple[Any, ...], out: Any
    ) -> Any:
        placed = tuple([self._place(x, entry, kernel.reads_encoded) for x in inputs])
        if type(plan) is CustomPlan:
            if not kernel.is_registered:  # A built-in kernel would trust these attributes.
                raise ValueError(
                    f"run_kernel: {plan.kernel} is a step of an op, and runs only as part of one."
                )
            result = kernel.function(placed, entry.backend, plan.attrs)
            # A tensor must not change with the user's array.
            shared = self._gives_tensors and any(result is x for x in inputs)
            return np.array(result) if shared else result
        if out is not None:
            target, placed = outputs.direct_target(plan, out, entry, kernel, placed)
            if target is not None:
                return kernel.function(placed, entry.backend, plan, out=target)
            require_memory(self.op, plan.nbytes)
        return kernel.function(placed, entry.backend, plan)

    def _place(self, x: Any, entry: BackendEntry, reads_encoded: bool = False) -> Any:
        if x is None or (type(x) is ndarray and entry.on_host):
            return x
        if isinstance(x, Encoded):
            return x if reads_encoded else place(x.plain(), entry)
        if isinstance(x, Tensor):
            x = stored(x, self.op)
        return x.on(entry) if isinstance(x, Stored) else place(x, entry)

    def _hold(self, result: Any, entry: BackendEntry) -> Any:
        if type(result) is ndarray:
            return result
        if isinstance(result, tuple | list):
            return tuple([self._hold(part, entry) for part in result])
        if isinstance(result, ndarray | np.generic):
            return np.asanyarray(result)
        if not hasattr(result, "shape"):
            return result
        self._held.append(held := Stored(result, entry))
        return held

    def _route(self, plan: Plan, declined: Refusals) -> tuple[BackendEntry, Kernel, str | None]:
        """The backend that runs the plan, its kernel, and the reason if it is a fallback."""
        own = self.entry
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
        for entry in filter(BackendEntry.try_start, registry.fallbacks()):
            kernel = entry.kernels.get(plan.kernel)
            if kernel and kernel.declines(plan) is None and entry not in dict(declined):
                return entry, kernel, reason
        raise BackendError(f"{self.op}: {reason}, and no backend can stand in for it.")
