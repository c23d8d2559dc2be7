"""Running a kernel by its name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from .._arguments.arrays import as_array
from .._base import dtypes
from .._base.plans import CustomPlan
from .._declare import OPS
from .._engine.backend import HELPER_PREFIX
from .._engine.dispatch import Call

KernelResult: TypeAlias = Any  # An array or a tuple of them, as the kernel decides.


def run_kernel(
    kernel_name: str,
    inputs: Sequence[object] | Mapping[str, object],
    attrs: Mapping[str, object],
    backend: str | None = None,
) -> KernelResult:
    """Run a kernel, with the same choice of backend, fallback and profiling as an op.

    For a built-in kernel, `inputs` and `attrs` are the arrays and the other arguments of its op.
    Any other kernel gets its inputs as a tuple, in order, and `attrs` as it is.

    >>> strew.run_kernel("ScatterNd", [[1, 1], [2, 3]], {"shape": (2,)})
    array([0, 5])
    """
    if kernel_name == "SortIndices" or kernel_name.startswith(HELPER_PREFIX):
        raise ValueError(
            f"run_kernel: {kernel_name} is a step of an op, and runs only as part of one."
        )
    # Built-in kernels trust their plans, so a call by name goes through the kernel's op.
    if op := next((op.function for op in OPS.values() if op.kernel == kernel_name), None):
        if isinstance(inputs, Mapping):
            return op(**inputs, **attrs, backend=backend)
        return op(*inputs, **attrs, backend=backend)
    named = (
        inputs if isinstance(inputs, Mapping) else {f"inputs[{n}]": x for n, x in enumerate(inputs)}
    )
    with Call(kernel_name, backend) as call:
        arrays = [as_array(kernel_name, name, call.take(x)) for name, x in named.items()]
        dtype = arrays[0].dtype if arrays else dtypes.FLOAT32
        plan = CustomPlan(kernel=kernel_name, op=kernel_name, shape=(), dtype=dtype, attrs=attrs)
        return call.result(call.kernel(plan, *arrays))
