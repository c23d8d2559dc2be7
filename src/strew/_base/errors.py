"""The exceptions of the library, and the record by which a kernel reports bad values."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .dtypes import DType, Shape


class BackendError(RuntimeError):
    """A backend cannot start, or cannot run a kernel that strict mode requires of it."""

    __module__ = "strew"


class SettingError(BackendError, ValueError):
    """An environment variable has a bad value. No other backend quietly takes over."""


class Declined(Exception):
    """A kernel finds from the values that the call is not for it. The message is the reason.

    The engine then falls back, as it does for a plan that the kernel declines.
    """


class Problem(enum.IntEnum):
    """What a kernel found wrong. The numbers are those of `Problem` in csrc/kernels/abi.h."""

    BAD_INDEX = 1
    BAD_SOURCE_INDEX = 2
    REPEATED_INDEX = 3
    INPUT_CHANGED = 4
    NO_MEMORY = 5
    UNKNOWN_REDUCTION = 6
    UNSURE = 7  # A helper kernel leaves this input to its NumPy version.
    OVERFLOW = 8  # The true value of an element of the output does not fit its dtype.
    NO_VALUE = 9  # An array holds the mark of a place that has no value.


class Fault(Exception):
    """A kernel's report of a bad value. The kernel's plan words it, so all backends read alike.

    `position` counts elements of the offending array in row-major order. For an overflow that is
    the output, and `position` is the first of its elements that does not fit.
    """

    def __init__(self, problem: int, position: int = 0, value: int = 0) -> None:
        super().__init__(problem, position, value)
        self.problem = Problem(problem)
        self.position = position
        self.value = value


def element(name: str, shape: Shape, position: int) -> str:
    """Name an element as a user would index it, such as `indices[3, 1]`."""
    return f"{name}{list(_index(shape, position)) or ''}"


def at_element(
    kind: type[Exception], op: str, name: str, shape: Shape, position: int, value: Any, fact: str
) -> Exception:
    """An error about one element, such as "gather: indices[3, 1] is 7, but ...".

    It has the fields `argument`, `position` (the element's index, as a tuple) and `value`.
    """
    return _located(kind, op, name, _index(shape, position), value, fact)


# The ops that have a `dtype` option, for the advice of an error. Their declarations add them.
TAKES_DTYPE: set[str] = set()


def overflow(op: str, shape: Shape, dtype: DType, position: int) -> Exception:
    """The error for the element of a result whose true value does not fit `dtype`."""
    wider = "float64" if dtype.itemsize == 8 else "int64"
    advice = f'Pass dtype="{wider}".' if op in TAKES_DTYPE else f"Cast the values to {wider}."
    advice = "Cast the values to a coarser unit." if dtype.kind == "m" else advice
    fact = f"does not fit {dtype}. {advice}"
    return at_element(OverflowError, op, "result", shape, position, None, fact)


def moved(error: Any, origin: Shape) -> Exception:
    """An `at_element` error about a part of an array, as one about the whole array."""
    index = tuple(i + start for i, start in zip(error.position, origin, strict=True))
    return _located(type(error), error._op, error.argument, index, error.value, error._fact)


def _located(
    kind: type[Exception], op: str, name: str, index: Shape, value: Any, fact: str
) -> Exception:
    error = kind(f"{op}: {name}{list(index) or ''} {fact}".rstrip())
    vars(error).update(argument=name, position=index, value=value, _op=op, _fact=fact)
    return error


def _index(shape: Shape, position: int) -> Shape:
    return tuple(map(int, np.unravel_index(position, shape))) if shape else ()


def one_of(choices: tuple[str, ...]) -> str:
    """List the valid values of an option."""
    quoted = [f'"{choice}"' for choice in choices]
    return f"{', '.join(quoted[:-1])} or {quoted[-1]}"


@contextmanager
def worded_for(op: str) -> Iterator[None]:
    """An error of the ops that make up this one begins with this one's name."""
    try:
        yield
    except (IndexError, MemoryError, OverflowError, TypeError, ValueError) as error:
        inner, _, rest = str(error).partition(": ")
        if inner.startswith(("segment_", "gather", "scatter_")):
            error.args = (f"{op}: {rest}",)
        raise
