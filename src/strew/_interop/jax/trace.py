"""Running an op's body with tracers as its arrays. This runner writes its kernels in `lax`."""

import copy
from typing import Any

import jax.numpy as jnp

from ..._arguments.arrays import host
from ..._base import dtypes
from ..._base.casting import cast_exactly
from ..._base.dtypes import Array, DType
from ..._base.errors import worded_for
from ..._base.no_value import advice
from ..._base.plans import Plan
from ..._declare import Arguments, Op
from ..._engine import registry
from ..._engine.dispatch import Call
from ..._engine.runner import Runner
from ..._ops.segments import Segments
from .arrays import (
    any_traced,
    at_most_32_bits,
    is_traced,
    narrow,
    narrowed,
    require_concrete,
    require_numbers,
    running,
)
from .bounds import can_hold, require_no_overflow


def needs_values(op: str) -> TypeError:
    return TypeError(
        f"{op}: this op needs its inputs' values, which a JAX trace does not have. "
        "Call it outside jit, grad and vmap, and pass its result in."
    )


class Trace(Runner):
    """One op's run, with the ops that it is made of. Whatever is concrete runs on the engine.

    It refuses what `lax` could get wrong unseen, unless `is_checked`: then the call's kernels check
    it, and this run only finds the derivative. `is_narrow` means that x64 is off for the user.
    """

    def __init__(
        self, op: str, lowerings: dict[str, Any], is_narrow: bool, is_checked: bool
    ) -> None:
        self.op, self.is_narrow, self.is_checked = op, is_narrow, is_checked
        self._lowerings, self.widest_float = lowerings, narrow(dtypes.FLOAT64)
        self._arguments: Arguments = {}
        self._names = ["values"]  # Those of the op's arrays of values.

    def run(self, op: Op, given: Arguments) -> Any:
        own, ready = copy.copy(self), [name for name, x in given.items() if any_traced(x)]
        own.op, own._names = op.title, [n for n, role in op.roles.items() if role.kind == "values"]
        given = given | {
            n: jnp.asarray(given[n]) for n in ready if not isinstance(given[n], Segments)
        }
        own._arguments = {n: host(x) for n, x in op.read(given, ready).items()}
        token = running.set(own)
        try:
            return op.body(own, **own._arguments)
        finally:
            running.reset(token)

    def close(self, arrays: list[Any], names: list[str]) -> list[Any]:
        """The results, of these names, as the step gives them."""
        return arrays

    def refuse_any(self, marks: Any, name: str, fact: str) -> bool:
        """As `Arithmetic.refuse_any`."""
        return self.is_checked

    def on_host(self, *inputs: Any, method: Any = Call.kernel, **attrs: Any) -> Any:
        """Run a plan, or a helper, on the engine."""
        with Call(self.op, registry.best_on_host().name) as call:
            return call.result(method(call, *inputs, **attrs))

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        if not any_traced(inputs):
            return self.on_host(plan, *inputs)
        if plan.kernel not in self._lowerings:
            raise needs_values(self.op)
        if not self.is_checked and self._arguments.get("dtype") is None:
            require_no_overflow(plan, inputs, self.is_narrow)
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
            f"{advice(at_most_32_bits(dtype) if self.is_narrow else dtype)}"
        )

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        if not any_traced(inputs):
            return self.on_host(kernel, *inputs, method=Call.helper, **attrs)
        x = inputs[0]
        match kernel:
            case "CheckCast":
                return self.cast(attrs["name"], x, attrs["dtype"])
            case "CheckIndices":
                return None  # The lowering that reads the tracer refuses what it cannot check.
            case "CheckLabels":
                why, way = 'mode="raise" checks each index', 'Pass mode="drop", "clip" or "wrap".'
                require_concrete(self.op, "indices", x, why, way)
            case "CheckSplits" if self.op == "multi_hot":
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
        # If a helper has made `x`, it is from the last of them, such as the updates.
        name = next((n for n in self._names if self._arguments.get(n) is x), self._names[-1])
        return self._as_jax(name, x, dtype).astype(narrow(dtype if then is None else then))

    def scalar(self, planned: Array, name: str = "default_value") -> Any:
        return self._as_jax(name, planned, planned.dtype)

    def cast(self, name: str, x: Any, dtype: DType) -> Any:
        return self._as_jax(name, x, dtype) if is_traced(x) else super().cast(name, x, dtype)

    def _as_jax(self, name: str, x: Any, dtype: DType) -> Any:
        """As a JAX array of `dtype`, refusing a cast that only a tracer's values could justify."""
        require_numbers(self.op, name, dtype)
        if not is_traced(x):
            x = cast_exactly(self.op, name, x, dtype)
            if self.is_narrow and not self.is_checked:
                narrowed(self.op, name, x, at_most_32_bits(dtype))
            return jnp.asarray(dtypes.convert(x, narrow(dtype)))
        if not (self.is_checked or can_hold(dtype, x.dtype)):
            raise TypeError(
                f"{self.op}: {name} has dtype {dtypes.name(x.dtype)}, and a JAX trace cannot "
                f"check that its values fit {dtypes.name(dtype)}. Convert it first, with astype."
            )
        return x.astype(narrow(dtype))
