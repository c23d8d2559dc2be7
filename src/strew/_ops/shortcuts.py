"""Teaching a backend's short cut what a set of options means.

A backend may run plain calls of a few ops without any Python, and so without a plan. It works out
the shapes itself, and takes all else from a recipe, made once from the plan of a one-element call.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine import scope
from .._engine.profile import Profile

# `Form` in csrc/native/shortcuts.cpp.
FORMS = ("scatter_nd", "sparse_to_dense", "segment_reduce", "gather", "one_hot", "bincount")
# The options that have no bearing on shapes.
_OPTIONS = {"reduce", "default_value", "mode", "dtype", "on_value", "off_value", "backend"}
_MOST_RECIPES = 256
_MOST_UNGROUPED_BYTES = 1 << 18


def ungrouped(data: Any, segments: Any) -> tuple[Any, Any, int] | None:
    """Data and a `Segments` as plain arguments, if the data is too small to gain from groups."""
    # Not `isinstance`, since the class's own module needs this one.
    if hasattr(segments, "_sorted") and data.nbytes <= _MOST_UNGROUPED_BYTES:
        return data, segments._ids, segments._count
    return None


class Recipes(dict[tuple[Any, ...], Any]):
    """One op's recipes, by (form, index dtype, value dtype, its class, name, value, ...).

    None means that such calls have no short cut.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __missing__(self, key: tuple[Any, ...]) -> Any:
        recipe = None
        options = dict(zip(key[4::2], key[5::2], strict=True))
        if options.keys() <= _OPTIONS and key[1].kind in "iu":
            # The op itself will raise any error again, for the user's own arguments.
            with contextlib.suppress(TypeError, ValueError, RuntimeError):
                recipe = self._learn(key[1], key[2], options)
        if len(self) >= _MOST_RECIPES:
            self.clear()
        self[key] = recipe
        return recipe

    def _learn(self, index_dtype: Any, dtype: Any, options: dict[str, Any]) -> Any:
        if dtype is not None and dtype.kind in "OSTU":
            return None
        indices, values = np.zeros(1, index_dtype), np.zeros(1, dtype)
        arguments = {
            "segment_reduce": (values, indices, 1),
            "gather": (values, indices),
            "one_hot": (indices, 1),
            "bincount": (indices, 1),
        }.get(self.function.__name__, (indices, values, (1,)))
        spy = _Spy()
        if options.setdefault("backend", None) not in (None, "cpu"):
            return None
        with scope.entered(scope.Scope("cpu", True, (spy,))):
            self.function(*arguments, **options)
        # The op may have converted the values, and a recipe must describe the array as it is given.
        return spy.recipe if spy.recipe and (dtype is None or spy.recipe[2] == dtype) else None


class _Spy(Profile):
    recipe: Any = None

    def _note(self, record: Any, plan: Any, backend: Any) -> None:
        self.recipe = backend.recipe(plan)
