"""Integers that record what is done with them, as a program for csrc/native/shortcuts.cpp."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

# `Instruction` in csrc/native/program.h.
ADD, SUBTRACT, MULTIPLY, DIVIDE, EQUAL, UNEQUAL, LESS, NOT_LESS, EMPTY, CALL = range(10)


class Program:
    def __init__(self) -> None:
        self.registers: list[int] = []  # Their first values. The inputs come first.
        self.code: list[int] = []
        self.closed = False  # After it has written to `out`, a program may not fail.
        self._known: dict[object, Any] = {}

    def new(self, example: Any, signed: bool = False) -> Any:
        self.registers.append(0)
        return Symbol(self, len(self.registers) - 1, example, signed)

    def register(self, x: Any) -> int:
        if isinstance(x, Symbol):
            return x.register
        if (number := operator.index(x)) not in self._known:
            self._known[number] = len(self.registers)
            self.registers.append(number)
        return int(self._known[number])

    def emit(self, instruction: int, result: Symbol | int, *operands: Any) -> None:
        if self.closed:
            raise TypeError("The program has ended.")
        self.code += instruction, len(operands), *map(self.register, (result, *operands))

    def compute(self, instruction: int, function: Any, a: Any, b: Any) -> Any:
        key = instruction, self.register(a), self.register(b)
        if key not in self._known:
            signed = instruction == SUBTRACT or _may_be_negative(a) or _may_be_negative(b)
            self._known[key] = self.new(function(example(a), example(b)), signed)
            self.emit(instruction, self._known[key], a, b)
        return self._known[key]

    def test(self, true: int, function: Any, a: Any, b: Any) -> bool:
        """Compare, and have the program give up on any sizes that compare otherwise."""
        outcome: bool = function(example(a), example(b))
        numbers = [x for x in (a, b) if not isinstance(x, Symbol)]
        signed = any(isinstance(x, Symbol) and x.signed for x in (a, b))
        # No register holds 2^63, and no size is negative.
        settled = a is b or any(x >= 2**63 or (x < 0 and not signed) for x in numbers)
        if not settled and not (true == LESS and type(b) is int and b == 0 and not signed):
            key = true, self.register(a), self.register(b)
            if key not in self._known:
                self._known[key] = outcome
                self.emit(true if outcome else true + 1, 0, a, b)
        return outcome


def example(x: Any) -> int:
    """The value in the call that is being followed. A kernel's count is found when it is needed."""
    if isinstance(x, Symbol) and callable(x.example):
        x.example = x.example()
    return operator.index(x.example if isinstance(x, Symbol) else x)  # type: ignore[arg-type]


def _may_be_negative(x: Any) -> bool:
    return bool(x.signed if isinstance(x, Symbol) else x < 0)


def _arithmetic(instruction: int, function: Any, neutral: int) -> Any:
    def method(self: Symbol, other: Any) -> Any:
        same = type(other) is int and other == neutral
        return self if same else self.program.compute(instruction, function, self, other)

    return method


class Symbol:
    """An integer whose value an op can learn only by a test that the program repeats."""

    def __init__(self, program: Program, register: int, value: Any, signed: bool) -> None:
        self.program, self.register, self.signed = program, register, signed
        self.example: int | Callable[[], int] = value

    __add__ = __radd__ = _arithmetic(ADD, operator.add, 0)
    __sub__ = _arithmetic(SUBTRACT, operator.sub, 0)
    __mul__ = __rmul__ = _arithmetic(MULTIPLY, operator.mul, 1)
    __floordiv__ = _arithmetic(DIVIDE, operator.floordiv, 1)
    __array__ = __array_ufunc__ = None

    def __index__(self) -> int:
        """For a size that decides the op's layout, such as the coordinates in each index."""
        self.program.test(EQUAL, operator.eq, self, example(self))
        return example(self)

    def __abs__(self) -> Any:
        return self * -1 if self < 0 else self

    def __eq__(self, other: object) -> bool:
        return self.program.test(EQUAL, operator.eq, self, other)

    def __lt__(self, other: Any) -> bool:
        return self.program.test(LESS, operator.lt, self, other)

    def __gt__(self, other: Any) -> bool:
        return self.program.test(LESS, operator.lt, other, self)

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __bool__(self) -> bool:
        return self != 0
