"""A call on tracers, as a `Step`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._backends.compiled import abi
from ..._base.casting import cast_exactly
from ..._base.dtypes import INT32
from ..._declare import Arguments, Op
from ..._ops.segments import Segments, unchecked
from . import ffi
from .arrays import any_traced, at_most_32_bits, is_traced, narrow, to_jax
from .lowerings import LOWERINGS
from .native import NativeTrace
from .steps import Arrays, Step
from .trace import Trace


def call_op(op: Op, given: Arguments) -> Any:
    """Its traced arguments are arrays, or a `Segments`."""
    names = [name for name, x in given.items() if any_traced(x)]
    arrays = [jnp.asarray(getattr(given[name], "_ids", given[name])) for name in names]
    known = {name: x for name, x in given.items() if name not in names}
    groups = {n: (x._count, x._drops) for n in names if isinstance(x := given[n], Segments)}

    def arguments(arrays: Arrays) -> Arguments:
        own = dict(zip(names, arrays, strict=True))
        for name, (count, drops) in groups.items():
            own[name] = unchecked(ids := own[name], count, drops)
            own[name]._sorted = ids  # It is never grouped.
        return known | own

    # The kernels check the indices, so that the derivative need not.
    lenient = (
        {"reduce": "last"} if known.get("reduce", op.defaults.get("reduce")) == "raise" else {}
    )
    if (op.defaults | known).get("mode") == "raise":
        lenient["mode"] = "drop" if op.name == "segment_softmax" else "clip"

    def body(trace: Trace, *arrays: Any) -> Any:
        return trace.run(
            op, arguments(arrays) | (lenient if type(trace) is Trace and trace.is_checked else {})
        )

    indices = [n for n in names if op.roles[n].kind == "indices" and n not in groups and lenient]
    checked = [n for n, name in enumerate(names) if name in (*indices, "by")]
    return _as_step(op.title, body, lambda *own: op.function(**arguments(own)), arrays, checked)


def checked_cast(op: str, name: str, x: Any, dtype: Any) -> Any:
    if x.dtype == dtype:
        return x
    eager = partial(cast_exactly, op, name, dtype=dtype)
    return _as_step(op, lambda trace, x: trace.cast(name, x, dtype), eager, [x], [])


def _as_step(
    op: str,
    body: Callable[..., Any],
    eager: Callable[..., Any],
    arrays: Arrays,
    checked: Sequence[int],
) -> Any:
    """`body(trace, *arrays)`. `checked` are the places of the arrays that may be refused."""
    is_narrow = narrow(np.int64) == INT32
    make_native = partial(NativeTrace, op, LOWERINGS, is_narrow)
    make_portable = partial(Trace, op, LOWERINGS, is_narrow, False)
    example: list[Any] = []

    def first_run(*arrays: Any) -> None:
        example.append(body((make_portable if ffi.obstacle() else make_native)(), *arrays))

    with jax.enable_x64():
        jax.eval_shape(first_run, *[jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arrays])
    # What is made from concrete indices stays concrete, so that the next op can take it as such.
    paths, layout = jax.tree.flatten_with_path(example.pop())
    places = [n for n, (_, x) in enumerate(paths) if is_traced(x)]
    names = [f"result{jax.tree_util.keystr(paths[n][0])}" for n in places]
    leaves = [x for _, x in paths]
    results = [
        jax.ShapeDtypeStruct(x.shape, at_most_32_bits(x.dtype) if is_narrow else x.dtype)
        for x in map(leaves.__getitem__, places)
    ]

    def traced_parts(result: Any) -> list[Any]:
        return list(map(jax.tree.leaves(result).__getitem__, places))

    def compiled(make: Callable[[], Trace], *arrays: Any) -> Arrays:
        return (trace := make()).close(traced_parts(body(trace, *arrays)), names)

    def on_host(*arrays: Any) -> Arrays:
        return traced_parts(to_jax(op, eager(*arrays)))

    def tangent(arrays: Arrays, tangents: Arrays, made: Arrays) -> Arrays:
        moving = [n for n, t in enumerate(tangents) if t is not None]
        floats = [n for n, x in enumerate(results) if jnp.issubdtype(x.dtype, jnp.inexact)]
        if not floats:
            return [None] * len(results)
        if checked and is_traced(made[0]):
            # Even if only the gradient is used, the call must run, to refuse a bad index.
            (zero,) = _ZERO_AFTER(lax.stop_gradient(made[0]))
            arrays = [x + zero.astype(x.dtype) if n in checked else x for n, x in enumerate(arrays)]

        def in_lax(*own: Any) -> list[Any]:
            merged = [own[moving.index(n)] if n in moving else x for n, x in enumerate(arrays)]
            parts = traced_parts(body(Trace(op, LOWERINGS, is_narrow, True), *merged))
            return [jnp.asarray(parts[n]).astype(results[n].dtype) for n in floats]

        found = jax.jvp(in_lax, [arrays[n] for n in moving], [tangents[n] for n in moving])[1]
        return [found[floats.index(n)] if n in floats else None for n in range(len(results))]

    forms = on_host, partial(compiled, make_native), partial(compiled, make_portable), tangent
    for n, x in zip(places, Step(op, results, *forms)(*arrays) if places else [], strict=True):
        leaves[n] = x
    result = layout.unflatten(leaves)
    leaves.clear()  # The step must not keep tracers alive.
    return result


def _zero_after(x: Any) -> Arrays:
    def record(machine: Any) -> Any:
        return abi.cast(machine, np.zeros((), np.int8), INT32)

    return [ffi.launch(record, after=[x])]


_ZERO_AFTER = Step(
    "zero_after", [jax.ShapeDtypeStruct((), INT32)], lambda x: [0], _zero_after, lambda x: [0]
)
