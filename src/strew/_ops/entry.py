"""The way into every public op."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import frameworks

Function = TypeVar("Function", bound=Callable[..., Any])


def public(function: Function) -> Function:
    """Make an op on NumPy arrays and tensors take the arrays of other frameworks too."""

    @functools.wraps(function)
    def op(*args: Any, **kwargs: Any) -> Any:
        if (adapter := frameworks.adapter_for(args, kwargs)) is not None:
            return adapter.call(function, args, kwargs)
        return function(*args, **kwargs)

    op.__module__ = "strew"
    return cast(Function, op)
