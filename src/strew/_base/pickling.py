"""Marking the functions that pickles name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def pickled(function: Function) -> Function:
    """Have pickles look for this function in `strew._pickles`, wherever it is defined."""
    function.__module__ = "strew._pickles"
    return function
