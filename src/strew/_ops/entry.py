"""The way into every public op."""

from __future__ import annotations

import functools
import reprlib
from collections.abc import Callable
from math import prod
from numbers import Number
from sys import modules
from typing import Any, TypeVar, cast

from numpy import ndarray

from .._engine.registry import resolved
from .._engine.scope import current
from . import frameworks
from .lists import check_depth
from .shortcuts import FORMS, Recipes, ungrouped

Function = TypeVar("Function", bound=Callable[..., Any])

_FLAGS = (
    "binary",
    "include_self",
    "log",
    "preserve_short",
    "return_counts",
    "return_index",
    "skip_empty",
    "skip_nan",
)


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
            slot = resolved.get(scope.backend)
            if slot is not None and (shortcut := slot.shortcut) is not None and not scope.profiles:
                result = shortcut(recipes, form, args, kwargs)
                if result is None and len(args) == 2 and (plain := ungrouped(*args)):
                    result = shortcut(recipes, form, plain, kwargs)
                if result is not None:
                    return result
        try:
            if kwargs:
                _check_keywords(function, kwargs)
            if (adapter := frameworks.adapter_for(args, kwargs)) is not None:
                return adapter.call(function, args, kwargs)
            return function(*args, **kwargs)
        except RecursionError:
            for name, value in frameworks.all_arguments(function, args, kwargs).items():
                check_depth(frameworks.title(function), name, value)
            raise

    op.__module__ = "strew"
    return cast(Function, op)


def _check_keywords(function: Callable[..., Any], kwargs: dict[str, Any]) -> None:
    """Refuse a collection where one name or one flag is due."""
    for name, value in kwargs.items():
        if name in ("mode", "reduce", "backend") and not isinstance(
            value, (str, Number, type(None))
        ):
            due = "a string"
        elif name in _FLAGS and prod(getattr(value, "shape", ())) != 1:
            due = "True or False"
        else:
            continue
        raise TypeError(
            f"{frameworks.title(function)}: {name} must be {due}, not {reprlib.repr(value)}."
        )
