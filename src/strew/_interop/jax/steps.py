"""The one JAX primitive. Where it is compiled decides whether it is strew's kernels or `lax`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import ffi

Arrays = Sequence[Any]


@dataclass(frozen=True, eq=False)
class Step:
    """A function from arrays to arrays, in each of its forms.

    The compiled forms are traced with 64-bit numbers, whatever the user has chosen. Nothing
    differentiates them, so those numbers never leave them.
    """

    name: str
    results: Sequence[Any]  # Each has a shape and a dtype.
    eager: Callable[..., Arrays]  # Of NumPy arrays.
    native: Callable[..., Arrays]  # For the CPU.
    portable: Callable[..., Arrays]  # For other devices, and for export.
    # (inputs, their tangents, results) -> the results' tangents. None stands for zeros.
    tangent: Callable[[Arrays, Arrays, Arrays], Arrays] | None = None
    # (inputs, the result's cotangent) -> the cotangent of the one input that is None.
    transpose: Callable[[Arrays, Any], Any] | None = None

    def __call__(self, *arrays: Any) -> Any:
        arrays = tuple(lax.convert_element_type(x, x.dtype) for x in arrays)  # None is weak.
        # Within `shard_map`, the operands must vary along the same axes of the mesh.
        varying = [_varying(x) for x in arrays]
        missing = [tuple(frozenset.union(*varying) - own) for own in varying]
        cast = [
            lax.pcast(x, m, to="varying") if m else x for x, m in zip(arrays, missing, strict=True)
        ]
        return _primitive.bind(*cast, step=self)

    def __repr__(self) -> str:
        return self.name


def _varying(x: Any) -> frozenset[Any]:
    kind = jax.typeof(x)
    return frozenset(
        kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else kind.vma
    )


@contextmanager
def own_promotion() -> Iterator[None]:
    """A user's stricter settings are meant for the user's own arithmetic."""
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


def _as_results(step: Step, form: Callable[..., Arrays], *arrays: Any) -> list[Any]:
    pairs = zip(form(*arrays), step.results, strict=True)
    return [jnp.asarray(x).astype(like.dtype).reshape(like.shape) for x, like in pairs]


def _run(*arrays: Any, step: Step) -> Any:
    devices = [x.devices() for x in arrays if getattr(x, "committed", False)]
    device = next((only for (only, *more) in devices if not more), None)
    return [
        jax.device_put(x, device) for x in _as_results(step, step.eager, *map(np.asarray, arrays))
    ]


def _describe(*kinds: Any, step: Step) -> Any:
    whole = kinds[0].sharding.update(spec=jax.P())
    return [kinds[0].update(x.shape, x.dtype, False, sharding=whole) for x in step.results]


def _lower(on_cpu: bool, context: Any, *arrays: Any, step: Step) -> Any:
    # An exported program may run where strew is not installed.
    is_exported = context.module_context.lowering_parameters.for_export
    form = step.native if on_cpu and not is_exported and not ffi.obstacle() else step.portable
    plain = [jax.core.ShapedArray(x.shape, x.dtype) for x in context.avals_in]
    own = context.replace(avals_in=plain)
    with jax.enable_x64(), own_promotion():
        results = mlir.lower_fun(partial(_as_results, step, form))(own, *arrays)
    context.set_tokens_out(own.tokens_out)
    return results


def _differentiate(arrays: Arrays, tangents: Arrays, *, step: Step) -> Any:
    results, found = step(*arrays), [None] * len(step.results)
    if step.tangent is not None:
        with own_promotion():
            found = list(
                step.tangent(arrays, [None if type(t) is ad.Zero else t for t in tangents], results)
            )
    pairs = zip(results, found, strict=True)
    return results, [ad.Zero(jax.typeof(x).to_tangent_aval()) if t is None else t for x, t in pairs]


def _transpose(cotangents: Arrays, *arrays: Any, step: Step) -> Any:
    known = [None if ad.is_undefined_primal(x) else x for x in arrays]
    assert step.transpose is not None
    found = None if type(cotangents[0]) is ad.Zero else step.transpose(known, cotangents[0])
    return [found if x is None else None for x in known]


def _batch(arrays: Arrays, axes: Sequence[int | None], *, step: Step) -> Any:
    """The kernels take the examples one after another, and `lax` takes them together."""
    arrays = [
        x if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(arrays, axes, strict=True)
    ]
    mapped = [n for n, axis in enumerate(axes) if axis is not None]
    size, in_axes = len(arrays[mapped[0]]), [None if axis is None else 0 for axis in axes]
    results = [jax.ShapeDtypeStruct((size, *x.shape), x.dtype) for x in step.results]

    def example(arrays: Arrays, own: Arrays) -> list[Any]:
        return [own[mapped.index(n)] if n in mapped else x for n, x in enumerate(arrays)]

    def eager(*arrays: Any) -> Arrays:
        found = [
            step.eager(*example(arrays, [arrays[n][i, ...] for n in mapped])) for i in range(size)
        ]
        return [np.array([each[n] for each in found]) for n in range(len(results))]

    def native(*arrays: Any) -> Any:
        each = partial(_as_results, step, step.native)
        return lax.map(lambda own: each(*example(arrays, own)), [arrays[n] for n in mapped])

    def tangent(arrays: Arrays, tangents: Arrays, results: Arrays) -> Any:
        return jax.vmap(step.tangent, (in_axes, in_axes, 0))(list(arrays), list(tangents), results)

    def transpose(arrays: Arrays, cotangent: Any) -> Any:
        found = jax.vmap(step.transpose, (in_axes, 0))(list(arrays), cotangent)
        return found if [x is None for x in arrays].index(True) in mapped else found.sum(0)

    portable = jax.vmap(partial(_as_results, step, step.portable), tuple(in_axes))
    rules = step.tangent and tangent, step.transpose and transpose
    return Step(step.name, results, eager, native, portable, *rules)(*arrays), [0] * len(results)


_primitive = Primitive("strew")
_primitive.multiple_results = True
_primitive.def_impl(_run)
_primitive.def_abstract_eval(_describe)
mlir.register_lowering(_primitive, partial(_lower, False))
mlir.register_lowering(_primitive, partial(_lower, True), platform="cpu")
ad.primitive_jvps[_primitive] = _differentiate
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
