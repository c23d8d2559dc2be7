"""Recording the cpu backend's kernel calls as a program, which XLA runs by csrc/native/xla.cpp."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import jax
import numpy as np

from ... import __version__
from ..._backends.compiled import abi
from ..._base import dtypes
from ..._base.dtypes import DType, Shape
from ..._base.errors import BackendError
from ..._engine import registry
from .arrays import is_traced

# Compiled programs may be cached on disk, and hold the kernels' arguments as this version has them.
_TARGET = f"strew_{__version__}"
NUMBER, OPERAND, RESULT, SCRATCH = range(4)  # `Source` in csrc/native/xla.cpp.


@functools.cache
def obstacle() -> str | None:
    """Why the kernels cannot run inside JAX's programs, or None once they can."""
    try:
        handler = registry.resolve("cpu").backend.native.xla_handler
    except BackendError:
        return "the cpu backend is missing"
    try:
        jax.devices("cpu")  # Until it has started, JAX would put off refusing a handler.
        jax.ffi.register_ffi_target(_TARGET, handler, platform="cpu")
    except (AttributeError, RuntimeError) as error:
        return f"JAX {jax.__version__} does not take strew's handler ({error})"
    return None


@dataclass(eq=False)
class Made:
    """An array that the program makes."""

    shape: Shape
    dtype: DType


class Recorder:
    """A `Machine` that only takes notes. Its inputs are tracers or NumPy arrays."""

    def __init__(self) -> None:
        self.calls: list[list[Any]] = []

    def empty(self, shape: Shape, dtype: DType) -> Made:
        return Made(shape, dtype)

    def upload(self, array: Any) -> Any:
        return array

    def head(self, array: Any, rows: int) -> Any:
        """The count is not known yet, so the caller cuts the result."""
        return array

    def rows(self, array: Any, count: int, width: int) -> tuple[Any, int]:
        return array, width * array.dtype.itemsize

    def call(self, *arguments: Any) -> Any:
        self.calls.append(list(abi.flat(arguments)))


def launch(record: Callable[[Any], Any], messages: str = "", after: Sequence[Any] = ()) -> Any:
    """What `record(machine)` gives, as tracers. It runs once the arrays `after` are ready.

    If it makes nothing, the result is a number to wait for.
    """
    recorder = Recorder()
    given = record(recorder)
    parts = list(given) if isinstance(given, tuple) else [given]
    results = [x for x in parts if isinstance(x, Made)] or [Made((), dtypes.INT32)]
    arrays: dict[int, list[Any]] = {OPERAND: [], RESULT: results, SCRATCH: []}

    def place(x: Any) -> tuple[int, int]:
        if not (isinstance(x, Made | np.ndarray) or is_traced(x)):
            return NUMBER, int(x or 0)
        source = OPERAND if not isinstance(x, Made) else RESULT if x in results else SCRATCH
        if not any(own is x for own in arrays[source]):
            arrays[source].append(x)
        return source, [own is x for own in arrays[source]].index(True)

    calls = [
        n for call in recorder.calls for n in (len(call), *(n for x in call for n in place(x)))
    ]
    sizes = {n: [prod(x.shape) * x.dtype.itemsize for x in own] for n, own in arrays.items()}
    total, scratch = sum(map(sum, sizes.values())), sizes[SCRATCH]
    program = [
        total,
        len(results),
        *sizes[RESULT],
        len(scratch),
        *scratch,
        len(recorder.calls),
        *calls,
    ]
    operands = [
        x if is_traced(x) else np.ascontiguousarray(x, dtypes.native(x.dtype))
        for x in arrays[OPERAND]
    ]
    shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in results]
    made = _call(shapes, [*operands, *after], messages, program)
    if given is None:
        return made[0]
    found = [made[results.index(x)] if isinstance(x, Made) else x for x in parts]
    return tuple(found) if isinstance(given, tuple) else found[0]


def once_ready(arrays: Sequence[Any], after: Sequence[Any]) -> Any:
    """The same arrays, waiting for the others. XLA would drop a check that nothing awaits."""
    shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arrays]
    return _call(shapes, [*arrays, *after], "", [0, 0, 0, 0], {n: n for n in range(len(arrays))})


def _call(shapes: Any, operands: Any, messages: str, program: Any, aliases: Any = None) -> Any:
    run = jax.ffi.ffi_call(_TARGET, shapes, input_output_aliases=aliases)
    return run(*operands, messages=messages, program=np.array(program, np.int64))
