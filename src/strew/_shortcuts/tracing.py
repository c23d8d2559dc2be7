"""Deriving a short cut, by running an op and the cpu backend's callers on symbols."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._backends import cpu, reference
from .._backends.compiled import abi
from .._backends.cpu import _native
from .._base.dtypes import BOOL, DType, Shape
from .._base.limits import UNCHECKED_BYTES
from .._base.plans import CustomPlan, Plan
from .._declare import Arguments, Op
from .._engine import outputs, shrinking
from .._engine.backend import HELPER_PREFIX
from .._engine.runner import Runner
from .._ops.segments import Segments, unchecked
from .symbols import CALL, EMPTY, Program, example

# Larger inputs gain from a Segments' groups, and must not be read twice by a program that gives up.
_SMALL_INPUT_BYTES = 1 << 20


def derive(op: Op, given: Arguments) -> tuple[Any, ...] | None:
    """A program for calls of this form, or None if the op does anything that a program cannot."""
    try:
        tracer, arguments = Tracer(op.title), op.read(given)
        # The inputs take their registers in the order in which the C++ reads them.
        for name, value in given.items():
            kind = op.roles[name].kind if name in op.roles else name
            if isinstance(value, np.ndarray | Segments):
                _require(name == "out" or arguments[name] is value)
                arguments[name] = tracer.input(value)
            elif kind == "size" and value is not None:
                arguments[name] = tracer.new(arguments[name])
            elif kind == "shape" and value is not None:
                arguments[name] = tuple(tracer.new(size, True) for size in arguments[name])
        tracer.out = arguments.pop("out", None)
        tracer.has_out = tracer.out is not None
        result = op.body(tracer, **arguments)
        layout = tracer.layout(result) if tracer.out is None else None
    except Exception:  # If the call itself is at fault, the op is about to say so.
        return None
    return tracer.registers, tracer.code, tracer.dtypes, tracer.kept, layout, tracer.most_bytes


def _require(condition: object) -> None:
    if not condition:
        raise TypeError("This call has no short cut.")


class Traced:
    """An array whose sizes and address are symbols."""

    __array__ = None

    def __init__(self, shape: Shape, dtype: DType, address: Any, made: int | None = None) -> None:
        self.shape, self.dtype, self.address = shape, dtype, address
        self.made = made  # Its place among the arrays that the program makes, if it is one.

    def __getitem__(self, part: slice) -> Traced:
        (size,), start = self.shape, part.start or 0
        _require(part.step is None and start >= 0 and (part.stop or -1) < 0 and size > start)
        address = self.address + start * self.dtype.itemsize
        return Traced((size + (part.stop or 0) - start,), self.dtype, address)


class Tracer(Program, Runner):
    """Stands in for the engine before an op, and for the cpu backend before its kernels."""

    def __init__(self, op: str) -> None:
        super().__init__()
        self.op = op
        self.out: Any = None
        self.dtypes: list[DType] = []  # Of the arrays that the program makes.
        self.kept: list[Any] = []  # The constant arrays whose addresses it holds.
        self.most_bytes = 2**63 - 1  # Of the inputs.
        self._input_bytes = 0
        self._examples: list[Any] = []
        self._pending: list[tuple[list[Any], list[int]]] = []

    def input(self, x: Any) -> Any:
        if isinstance(x, Segments):
            # A program made for ids with no -1 gives up on one, and the other kind serves both.
            segments = unchecked(self.input(x._ids), self.new(x._count), x._drops)
            segments._sorted, self.most_bytes = segments._ids, _SMALL_INPUT_BYTES
            return segments
        self._examples.append(x := np.require(x, requirements=["C", "A"]))  # As C++ has it.
        self._input_bytes += x.nbytes
        address = self.new(x.ctypes.data)
        return Traced(tuple(map(self.new, x.shape)), x.dtype, address)

    def layout(self, result: Any) -> Any:
        """How to build the result: a tuple's type and parts, an array's place, or ~register."""
        if isinstance(result, tuple):
            return type(result), *map(self.layout, result)
        if not isinstance(result, Traced):
            return ~self.register(result)
        if result.made is None:
            result = self._copy(result, self.empty(result.shape, result.dtype))
        return result.made

    def kernel(self, plan: Plan, *inputs: Any, **out: Any) -> Any:
        kernel = cpu.KERNELS[plan.kernel]
        _require(kernel.declines(plan) is None and (out or plan.nbytes < UNCHECKED_BYTES))
        _require(not shrinking.has_many_segments(plan))
        return kernel.function(inputs, self, plan, **out)

    def fused(self, plan: Plan, *inputs: Any) -> Any:
        return () if cpu.KERNELS[plan.kernel].declines(plan) else self.kernel(plan, *inputs)

    def finish(self, plan: Plan, *inputs: Any) -> Any:
        if self.out is None:
            return self.kernel(plan, *inputs)
        outputs.check_fit(plan, self.out)
        kernel, start = cpu.KERNELS[plan.kernel], example(self.out.address)
        # An input either is `out`, which is part of the call's form, or does not overlap it.
        for n, x in enumerate(inputs):
            _require(
                n == kernel.in_place or not isinstance(x, Traced) or example(x.address) != start
            )
        if kernel.in_place is not None and example(inputs[kernel.in_place].address) == start:
            self.out = inputs[kernel.in_place]
        result = self.kernel(plan, *inputs, **({"out": self.out} if kernel.writes_out else {}))
        if result is not self.out:
            self._copy(result, self.out)
        self.closed = True

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        name, traced = HELPER_PREFIX + kernel, any(isinstance(x, Traced) for x in inputs)
        plan = CustomPlan(kernel=name, op=self.op, shape=(), dtype=BOOL, attrs=attrs)
        found = cpu.KERNELS.get(name) if traced else None
        return (found or reference.KERNELS[name]).function(inputs, self, plan)

    def empty(self, shape: Shape, dtype: DType) -> Traced:
        _require(prod(map(example, shape)) * dtype.itemsize < UNCHECKED_BYTES)
        self._examples.append(array := np.empty(tuple(map(example, shape)), dtype))
        self.emit(EMPTY, address := self.new(array.ctypes.data), *shape)
        self.dtypes.append(dtype)
        return Traced(shape, dtype, address, len(self.dtypes) - 1)

    def untouched_zeros(self, shape: Shape, dtype: DType) -> None:
        _require(False)

    def head(self, array: Traced, rows: int) -> Traced:
        return Traced((rows, *array.shape[1:]), array.dtype, array.address)

    def rows(self, array: Any, count: int, width: int) -> tuple[Any, int]:
        return array, width * array.dtype.itemsize

    def call(self, *arguments: Any) -> Any:
        words, count = [self._word(x) for x in abi.flat(arguments)], list[int]()
        self._pending.append((words, count))
        self.emit(CALL, result := self.new(lambda: self._run_pending() or count[0]), *words)
        return result

    def _word(self, x: Any) -> Any:
        if isinstance(x, np.ndarray):
            _require(x.dtype.isnative and not x.dtype.hasobject)
            self.kept.append(x := np.array(x, order="C"))
            return x.ctypes.data
        return x.address if isinstance(x, Traced) else 0 if x is None else x

    def _copy(self, source: Traced, target: Traced) -> Traced:
        code, count = abi.type_code(source.dtype), prod(source.shape)
        self.call(abi.CONVERT, code, code, count, source, target)
        return target

    def _run_pending(self) -> int:
        """The op needs a count, such as that of the distinct values, so kernels must run."""
        self.most_bytes = _SMALL_INPUT_BYTES
        _require(self._input_bytes <= self.most_bytes and not self.closed)
        while self._pending:
            words, count = self._pending.pop(0)
            count.append(_native.call(*map(example, words)))
        return 0
