"""Marking the functions that pickles name, and the classes that are deep-copied through them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .fancy_indexing import MISHANDLES_STRINGS

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


def pickled(function: Function) -> Function:
    """Have pickles look for this function in `strew._pickles`, wherever it is defined."""
    function.__module__ = "strew._pickles"
    return function


def holds_strings(cls: Class) -> Class:
    """Keep `copy.deepcopy` of this class from older NumPy's, which crashes on StringDType."""
    if MISHANDLES_STRINGS:
        cls.__deepcopy__ = _deep_copy  # type: ignore[attr-defined]
    return cls


def _deep_copy(held: Any, memo: dict[int, Any]) -> Any:
    rebuild, parts = held.__reduce_ex__(4)[:2]
    return rebuild(*_copy_part(parts, memo))


def _copy_part(part: Any, memo: dict[int, Any]) -> Any:
    if type(part) is tuple:
        return tuple(_copy_part(item, memo) for item in part)
    if isinstance(part, np.ndarray) and part.dtype.kind == "T":
        return part.copy()
    return copy.deepcopy(part, memo)
