"""Running an op's body with tracers as its arrays. Whatever is concrete runs on the engine."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._arguments.arrays import host, is_nested
from ..._base.dtypes import Array, DType
from ..._base.errors import worded_for
from ..._base.no_value import advice
from ..._base.plans import Plan
from ..._declare import Arguments, Op
from ..._engine import registry
from ..._engine.dispatch import Call
from ..._engine.runner import Runner
from ..._ops.segments import Segments
from .arrays import WIDEN, any_traced, cast, narrow, require_concrete


def needs_values(op: str) -> TypeError:
    return TypeError(
        f"{op}: this op needs its inputs' values, which a JAX trace does not have. "
        "Call it outside jit, grad and vmap, and pass its result in."
    )


class Trace(Runner):
    """One op's run under `jit`, `grad` or `vmap`."""

    def __init__(self, op: Op, lowerings: dict[str, Any]) -> None:
        self.op, self._record, self._lowerings = op.title, op, lowerings
        self._arguments: Arguments = {}
        self._scalars: Arguments = {}  # The traced ones. Plans hold zeros in their place.
        self._unused: set[str] = set()  # Those of them that no lowering has asked for.

    def run(self, given: Arguments) -> Any:
        ready = set()
        for name, x in given.items():
            if not any_traced(x):
                continue
            role = self._record.roles[name]
            if role.kind == "scalar":
                self._scalars[name] = x = jnp.asarray(x)
                zero = np.zeros(x.shape, x.dtype)
                given[name] = zero.item() if x.weak_type and not x.shape else zero
            elif role.kind == "splits" and is_nested(x):
                self.require_known(name, x)
            elif role.is_array:
                given[name] = x if isinstance(x, Segments) else jnp.asarray(x)
                ready.add(name)
            else:
                raise TypeError(
                    f"{self.op}: {name} is traced, but JAX must know it in advance. "
                    "Pass a Python value, and name it in jit's static_argnames."
                )
        self._arguments = {n: host(x) for n, x in self._record.read(given, ready).items()}
        self._unused = set(self._scalars)
        dtype = self._arguments.get("dtype")
        if dtype is not None and dtype.kind in "iufc" and narrow(dtype).itemsize < dtype.itemsize:
            raise ValueError(f"{self.op}: dtype is {dtype}, which JAX would narrow. {WIDEN}")
        result = self._record.body(self, **self._arguments)
        is_empty = getattr(result, "size", None) == 0
        if self._unused and not is_empty:
            raise needs_values(self.op)  # The result would hold the zero.
        return result

    def on_host(self, *inputs: Any, method: Any = Call.kernel, **attrs: Any) -> Any:
        """Run a plan, or a helper, on the engine."""
        with Call(self.op, registry.best_on_host().name) as call:
            return call.result(method(call, *inputs, **attrs))

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        # The op's scalars are for its last kernel, so this one runs without them.
        return Trace(self._record, self._lowerings).finish(plan, *inputs)

    def finish(self, plan: Plan, *inputs: Any) -> Any:
        if not (self._scalars or any_traced(inputs)):
            return self.on_host(plan, *inputs)
        if plan.kernel not in self._lowerings:
            raise needs_values(self.op)
        result = self._lowerings[plan.kernel](self, plan, *inputs)
        return result if isinstance(result, tuple) else result.reshape(plan.shape)

    def finish_with_values(
        self, plan: Plan, inputs: tuple[Any, ...], placeholders: Any, count: Any
    ) -> Any:
        raise self._asks_for_default(placeholders[0].dtype)

    def compose(self, plan: Plan, compute: Any, **inputs: Any) -> Any:
        if "default" in inputs:
            inputs["default"] = self.scalar(inputs["default"])
        with worded_for(self.op):
            return compute(None, **inputs)

    def require_values(self, marks: Any, blank: int, dtype: DType, name: str = "result") -> None:
        if any_traced(marks):
            raise self._asks_for_default(dtype)
        super().require_values(marks, blank, dtype, name)

    def _asks_for_default(self, dtype: DType) -> ValueError:
        return ValueError(
            f"{self.op}: a JAX trace cannot check that each place of the result has a value, and "
            f"{advice(narrow(dtype))}"
        )

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        if not (any_traced(inputs) or (self._scalars and "default" in attrs)):
            return self.on_host(kernel, *inputs, method=Call.helper, **attrs)
        x = inputs[0]
        match kernel:
            case "Cast":
                return cast(self.op, attrs["name"], x, attrs["dtype"])
            case "CheckCast" | "CheckIndices":
                return None  # The lowering that reads the tracer refuses what it cannot check.
            case "CheckLabels":
                why, way = 'mode="raise" checks each index', 'Pass mode="drop", "clip" or "wrap".'
                require_concrete(self.op, "indices", x, why, way)
            case "CheckSplits" if self._record.kernel == "MultiHot":
                return x, None  # No shape comes from the splits, and the lowering checks them.
            case "CheckSplits":
                self.require_known(attrs["name"], x)
            case "SelectRows":
                self.require_known("indices", inputs)
            case "Rearrange":
                x = jnp.broadcast_to(x, attrs["broadcast"])
                return x.transpose(attrs["order"]).reshape(attrs["shape"])
            case "PickCutRuns":
                return inputs  # It only saves memory, which XLA does by itself.
            case "Resize":
                piece, default = attrs["piece"], attrs["default"]
                common = (slice(None), *map(slice, map(min, piece, x.shape[1:])))
                resized = jnp.full((len(x), *piece), self.scalar(default))
                return resized.at[common].set(self.values(x, default.dtype)[common])
        raise needs_values(self.op)

    def count_ids(self, name: str, ids: Any, instead: str) -> int:
        why = f"{instead} comes from the largest {'id' if name.endswith('ids') else 'value'}"
        require_concrete(self.op, name, ids, why, f"Pass {instead}.")
        return super().count_ids(name, ids, instead)

    def require_known(self, name: str, indices: Any) -> None:
        why = "the result's shape comes from the indices' values"
        advice = f"Make {name} outside jit and vmap, and close over it."
        require_concrete(self.op, name, indices, why, advice)

    def values(self, x: Any, dtype: DType, then: "DType | None" = None) -> Any:
        """A kernel's input as a JAX array, cast to `dtype` with checks and to `then` without."""
        names = [name for name, role in self._record.roles.items() if role.kind == "values"]
        # If a helper has made `x`, it is from the last of them, such as the updates.
        name = next((name for name in names if self._arguments.get(name) is x), names[-1])
        return cast(self.op, name, x, dtype).astype(narrow(dtype if then is None else then))

    def scalar(self, planned: Array, name: str = "default_value") -> Any:
        """The scalar that a plan holds, or the tracer that it stands in for."""
        self._unused.discard(name)
        return cast(self.op, name, self._scalars.get(name, planned), planned.dtype)
