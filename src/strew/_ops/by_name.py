"""Running a kernel by its name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._base import dtypes
from .._base.plans import CustomPlan
from .._engine.dispatch import Call
from .arrays import as_array
from .fill_empty_rows import sparse_fill_empty_rows
from .one_hot import one_hot
from .reshape import reshape
from .scatter import scatter_nd, sparse_to_dense

# Built-in kernels trust their plans, so a call by name goes through the op that writes the plan.
_OPS: dict[str, Callable[..., Any]] = {
    "OneHot": one_hot,
    "Reshape": reshape,
    "ScatterNd": scatter_nd,
    "SparseFillEmptyRows": sparse_fill_empty_rows,
    "SparseToDense": sparse_to_dense,
}


def run_kernel(
    kernel_name: str,
    inputs: Sequence[Any] | Mapping[str, Any],
    attrs: Mapping[str, Any],
    backend: str | None = None,
) -> Any:
    """Run a kernel, with the same choice of backend, fallback and profiling as an op.

    For a built-in kernel, `inputs` and `attrs` are the arrays and the other arguments of its op.
    Any other kernel gets its inputs as a tuple, in order, and `attrs` as it is.

    >>> strew.run_kernel("ScatterNd", [[1, 1], [2, 3]], {"shape": (2,)})
    array([0, 5])
    """
    if op := _OPS.get(kernel_name):
        if isinstance(inputs, Mapping):
            return op(**inputs, **attrs, backend=backend)
        return op(*inputs, **attrs, backend=backend)
    named = (
        inputs if isinstance(inputs, Mapping) else {f"inputs[{n}]": x for n, x in enumerate(inputs)}
    )
    arrays = [as_array(kernel_name, name, x) for name, x in named.items()]
    dtype = arrays[0].dtype if arrays else dtypes.FLOAT32
    with Call(kernel_name, backend, *arrays) as call:
        return call.finish(
            CustomPlan(kernel_name, kernel_name, (), dtype, 0, None, attrs), None, *arrays
        )
