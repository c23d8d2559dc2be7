"""The way into every public op."""

from __future__ import annotations

import functools
from collections.abc import Callable
from sys import modules
from typing import Any, TypeVar, cast

from numpy import ndarray

from .._engine.registry import direct
from .._engine.scope import current
from . import frameworks
from .shortcuts import FORMS, Recipes, ungrouped

Function = TypeVar("Function", bound=Callable[..., Any])


def public(function: Function) -> Function:
    """Make an op take the arrays of other frameworks too, and give it its short cut, if any."""
    has_shortcut = function.__name__ in FORMS
    form, recipes = FORMS.index(function.__name__) if has_shortcut else 0, Recipes(function)

    @functools.wraps(function)
    def op(*args: Any, **kwargs: Any) -> Any:
        if (
            has_shortcut
            and args
            and type(args[0]) is ndarray
            and not ("torch._dynamo" in modules and modules["torch"].compiler.is_dynamo_compiling())
        ):
            scope = current()
            slot = direct.get(scope.backend)
            if slot is not None and (shortcut := slot.shortcut) is not None and not scope.profiles:
                result = shortcut(recipes, form, args, kwargs)
                if result is None and len(args) == 2 and (plain := ungrouped(*args)):
                    result = shortcut(recipes, form, plain, kwargs)
                if result is not None:
                    return result
        if (adapter := frameworks.adapter_for(args, kwargs)) is not None:
            return adapter.call(function, args, kwargs)
        return function(*args, **kwargs)

    op.__module__ = "strew"
    return cast(Function, op)
