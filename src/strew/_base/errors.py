"""The exceptions of the library, and the record by which a kernel reports bad values."""

from __future__ import annotations

import enum

import numpy as np


class BackendError(RuntimeError):
    """A backend cannot start, or cannot run a kernel that strict mode requires of it."""

    __module__ = "strew"


class SettingError(BackendError, ValueError):
    """An environment variable has a bad value. No other backend quietly takes over."""


class Problem(enum.IntEnum):
    """What a kernel found wrong. The numbers are those of `Problem` in csrc/kernels/abi.h."""

    BAD_INDEX = 1
    BAD_SOURCE_INDEX = 2
    REPEATED_INDEX = 3
    NO_ROWS = 4
    NEGATIVE_ROW = 5
    ROW_PAST_END = 6
    INPUT_CHANGED = 7
    NO_MEMORY = 8


class Fault(Exception):
    """A kernel's report of a bad value. The kernel's plan words it, so all backends read alike.

    `position` counts elements of the offending array in row-major order.
    """

    def __init__(self, problem: int, position: int = 0, value: int = 0) -> None:
        super().__init__(problem, position, value)
        self.problem = Problem(problem)
        self.position = position
        self.value = value


def element(name: str, shape: tuple[int, ...], position: int) -> str:
    """Name an element as a user would index it, such as `indices[3, 1]`."""
    if not shape:
        return name
    return f"{name}[{', '.join(str(i) for i in np.unravel_index(position, shape))}]"


def one_of(choices: tuple[str, ...]) -> str:
    """List the valid values of an option."""
    quoted = [f'"{choice}"' for choice in choices]
    return f"{', '.join(quoted[:-1])} or {quoted[-1]}"
